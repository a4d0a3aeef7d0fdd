"""The user's photos: finding those that `--images` names, and feeding one to a side."""

import glob
import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError
from preproc_guard.pixels.images import read_image
from preproc_guard.text import read_text
from preproc_guard.worker.images import InputImage


@dataclass(frozen=True)
class Photo(InputImage):
    file: Path
    rotated: bool = False
    """Whether its pixels have the EXIF orientation applied."""

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def has_tags(self) -> bool:
        return True

    def path(self) -> Path:
        return self.file

    def pixels(self) -> Array:
        return read_image(self.file, apply_exif=self.rotated)


IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"}
)

_MAX_LIST_BYTES = 256 << 20
_PATH_AT_START = re.compile(
    rf"(.*?(?:{'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))}))[\"']?(?=[\s,;]|$)", re.I
)


def find_photos(given: Iterable[str | PathLike[str]]) -> list[Photo]:
    """Files, folders (recursively), globs and lists in .txt files, in a stable order and without repeats."""
    files = [file for entry in given for file in _expand(Path(entry))]
    return [Photo(file) for file in dict.fromkeys(files)]


def _expand(entry: Path) -> list[Path]:
    if entry.is_file():
        return _listed(entry) if entry.suffix.lower() == ".txt" else [entry]
    if entry.is_dir():
        found = _images_among(_files_under(entry))
        if not found:
            raise ImageError(f"{entry} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}).")
        return found
    found = _images_among(map(Path, glob.iglob(str(entry), recursive=True)))  # noqa: PTH207
    if not found:
        raise ImageError(f"{entry}: no such file or folder.")
    return found


def _listed(listing: Path) -> list[Path]:
    lines = [
        line.strip() for line in read_text(listing, max_bytes=_MAX_LIST_BYTES, error=ImageError).splitlines()
    ]
    files = [_named_by(line, listing.parent) for line in lines if line and not line.startswith("#")]
    if not files:
        raise ImageError(f"{listing} lists no images.")
    return files


def _named_by(line: str, folder: Path) -> Path:
    """A line is a path, perhaps quoted or followed by a label or a model's other inputs.

    The toolkit reads paths from the list's folder. One that is missing is kept, to be reported as skipped.
    """
    up_to_suffix = _PATH_AT_START.match(line)
    names = [name.strip("\"'") for name in (line, *(up_to_suffix.groups() if up_to_suffix else ()))]
    places = [
        base / each for name in names for each in (name, name.replace("\\", "/")) for base in (folder, Path())
    ]
    return next(filter(os.path.isfile, places), folder / names[-1])


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Through links, but not round in a circle. Hidden folders hold tools' own copies."""
    real = folder.resolve()
    if real in above:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        logging.getLogger(__name__).warning("%s is left out: %s.", folder, error.strerror)
        return
    for entry in entries:
        if not entry.is_dir():
            yield folder / entry.name
        elif not entry.name.startswith(".") and entry.name != "__MACOSX":
            yield from _files_under(folder / entry.name, (*above, real))


def _images_among(paths: Iterable[Path]) -> list[Path]:
    named = (path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(path for path in named if not path.name.startswith(".") and path.is_file())
