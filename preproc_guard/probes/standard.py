"""The standard set of probes, as files for programs that run elsewhere."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2

from preproc_guard.errors import ImageError, PreprocGuardError
from preproc_guard.files import write_file
from preproc_guard.pixels.images import exif_orientation, read_image
from preproc_guard.probes.frames import FRAME_PATTERNS, FrameProbe, size_of
from preproc_guard.probes.patterns import EXIF, PER_SIZE, SOLIDS
from preproc_guard.probes.probe import BASE_SIZE, STANDARD_SIZES, Probe, SourceSize, rotated_jpeg
from preproc_guard.spec.camera import Camera
from preproc_guard.worker.images import PLAIN_FORMATS, encode_png

_JPEG_ERROR = 3
INDISPENSABLE = (*SOLIDS, *PER_SIZE)
"""The patterns that a side must answer at one size."""


def standard_probes(folder: Path, source_sizes: Sequence[SourceSize] = ()) -> Iterator[Probe]:
    """A source size gets every pattern, since it may be the only size that a program takes."""
    for size in dict.fromkeys([*STANDARD_SIZES, *source_sizes]):
        is_base = size == BASE_SIZE or size in source_sizes
        for pattern in (*INDISPENSABLE, EXIF) if is_base else PER_SIZE:
            yield Probe(pattern, size, folder)


def write_probes(
    folder: Path,
    source_sizes: Sequence[SourceSize] = (),
    file_format: str = "png",
    *,
    overwrite: bool = False,
    camera: Camera | None = None,
) -> int:
    """Frames of `camera` if one is given, else images. Returns how many files the set has.

    Nothing is written if a file with other content is in the way.
    """
    if folder.exists() and not folder.is_dir():
        raise PreprocGuardError(f"Cannot write the probes to {folder}: it is not a folder.")
    count, current = 0, set()
    for file, probe in _files(folder, source_sizes, file_format, camera):
        count += 1
        if file.is_file() and _is_current(file, probe):
            current.add(file)
        elif file.exists() and not overwrite:
            raise PreprocGuardError(
                f"{file} already exists, and is not that probe. Pass --force to replace it, "
                "or choose another folder."
            )
    for file, probe in _files(folder, source_sizes, file_format, camera):
        if file not in current:
            write_file(file, _encoded(probe, file.suffix), overwrite=True)
    return count


def _files(
    folder: Path, source_sizes: Sequence[SourceSize], file_format: str, camera: Camera | None
) -> Iterator[tuple[Path, Probe]]:
    if camera:
        frames = (FrameProbe(pattern, size_of(camera), folder, camera) for pattern in FRAME_PATTERNS)
        yield from ((folder / f"{probe.name}.{camera.format}", probe) for probe in frames)
        return
    for probe in standard_probes(folder, source_sizes):
        if probe.pattern != EXIF:
            yield folder / f"{probe.name}.{file_format}", probe
        elif file_format == "png":  # The other formats are for programs that decode no JPEG.
            yield folder / f"{probe.name}.jpg", probe


def _encoded(probe: Probe, suffix: str) -> bytes:
    if isinstance(probe, FrameProbe):
        return probe.frame.tobytes()
    if suffix == ".png":
        return encode_png(probe.pixels(), level=9)
    return {"jpg": rotated_jpeg, **PLAIN_FORMATS}[suffix[1:]](probe.pixels())


def _is_current(file: Path, probe: Probe) -> bool:
    """Compressed files are compared by their pixels, since their bytes vary with the libraries' versions."""
    try:
        if file.suffix[1:] in PLAIN_FORMATS or isinstance(probe, FrameProbe):
            content = _encoded(probe, file.suffix)
            return file.stat().st_size == len(content) and file.read_bytes() == content
        found = read_image(file, apply_exif=False)
    except (OSError, ImageError):
        return False
    if found.shape != probe.pixels().shape:
        return False
    if probe.pattern == EXIF:
        return (
            bool(cv2.absdiff(found, probe.pixels()).max() <= _JPEG_ERROR) and exif_orientation(file) != "none"
        )
    return bool((found == probe.pixels()).all())
