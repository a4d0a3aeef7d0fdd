"""A folder of buffers, saved on another machine or at another time, as a side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from preproc_guard.errors import SideError
from preproc_guard.findings.collector import NotChecked, Topic
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import BASE_SIZE
from preproc_guard.probes.standard import INDISPENSABLE
from preproc_guard.sides.base import Failure, Role, SideInfo
from preproc_guard.sides.buffers.files import Dump, load_dump
from preproc_guard.sides.buffers.side import BufferSide
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.captures.choosing import Wanted, name_captures
from preproc_guard.sides.captures.format import SUFFIX
from preproc_guard.sides.pairing import pair_names, pair_probes
from preproc_guard.words import some
from preproc_guard.worker.images import InputImage

_WITNESSES = 6


class DumpSide(BufferSide):
    def __init__(
        self, folder: Path, label: str, role: Role, stated: Stated, photos: Sequence[Photo], wanted: Wanted
    ) -> None:
        files, form, gaps = _files(folder, photos), "folder of dumps", list[NotChecked]()
        self._captures: dict[Path, Path] = {}
        """By the name that a dump of the same image would have."""
        if captures := [file for file in files if file.suffix == SUFFIX]:
            named, gaps = name_captures(captures, [photo.file.name for photo in photos], wanted)
            self._captures = {Path(name + SUFFIX): file for name, file in named.items()}
            files, form = list(self._captures), "folder of captures"
        self._probes = pair_probes(files)
        self._keys = _photo_keys(photos)
        of_probes = set(self._probes.values())
        self._photos = pair_names([file for file in files if file not in of_probes], set(self._keys.values()))
        sizes = {name.rpartition("-")[2] for name in self._probes}
        answers_probes = any(not self._missing(size) for size in sizes)
        if not answers_probes and not self._photos:
            self._photos = pair_names(files, set(self._keys.values()))
        if not answers_probes and not self._photos:
            raise SideError(self._why_unusable(files, photos))
        info = SideInfo(label, form, answers_probes=answers_probes, picks_model=bool(captures))
        super().__init__(replace(info, not_checked=tuple(gaps)), role, stated)
        self.skip(Topic.SEQUENCE, f"Whether {self._noun} gives the same buffer twice: a dump shows one run.")

    def _file(self, image: InputImage) -> Path | None:
        if isinstance(image, Photo):
            file = self._photos.get(self._keys.get(image.file, ""))
        else:
            file = self._probes.get(image.name)
        return self._captures.get(file, file) if file else None

    def _name_dump(self, image: InputImage) -> str:
        return str(self._file(image))

    def _fetch(self, image: InputImage) -> Dump | Failure:
        if file := self._file(image):
            return load_dump(file)
        if not isinstance(image, Photo):
            size = image.name.rpartition("-")[2]
            return Failure(
                f"there is no dump of {image.name}. `preproc-guard probes DIR --source-size {size}` "
                "writes that probe."
            )
        if image.file not in self._keys:
            return Failure(f"several images are named {image.file.name}, so no dump can be paired with it.")
        return Failure(f"there is no dump named after {image.name}.", is_absent=True)

    def _witnesses(self, image: InputImage) -> Sequence[InputImage]:
        """One photo may be too flat to show a format. Once that is known, each speaks for itself."""
        if not isinstance(image, Photo) or self._has_answered:
            return super()._witnesses(image)
        others = [Photo(file) for file, key in self._keys.items() if key in self._photos]
        return [image, *(each for each in others if each.file != image.file)][:_WITNESSES]

    def _missing(self, size: object) -> list[str]:
        return [name for pattern in INDISPENSABLE if (name := f"{pattern}-{size}") not in self._probes]

    def _why_unusable(self, files: Sequence[Path], photos: Sequence[Photo]) -> str:
        if self._probes:
            return f"It lacks dumps of probes that every check needs: {_some(self._missing(BASE_SIZE))}."
        if not files:
            return "It is a folder with no dumps in it."
        held = f"It holds {_some([file.name for file in files])}"
        if photos:
            names = _some([photo.name for photo in photos])
            return f"{held}, and none is named after a probe or after one of --images ({names})."
        return (
            f"{held}, and none is named after a probe. For dumps of your own photos, give the photos with "
            "--images. Or write the probes with `preproc-guard probes DIR`, and dump each under its name."
        )


def _files(folder: Path, photos: Sequence[Photo]) -> list[Path]:
    inputs = {photo.file.resolve() for photo in photos}
    try:
        files = sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))
    except OSError as error:
        raise SideError(f"It cannot be read: {error.strerror}.") from error
    return [file for file in files if file.resolve() not in inputs]


def _photo_keys(photos: Sequence[Photo]) -> dict[Path, str]:
    """Each photo's stem, or its whole name where stems collide. Photos that share a name have none."""
    stems, names = Counter(each.name for each in photos), Counter(each.file.name for each in photos)
    unique = (photo for photo in photos if names[photo.file.name] == 1)
    return {photo.file: photo.name if stems[photo.name] == 1 else photo.file.name for photo in unique}


def _some(names: Sequence[str]) -> str:
    return some(names, 4)
