"""Choosing the photos to fit, and fitting each side that is known only by them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from preproc_guard.errors import ImageError, SideError
from preproc_guard.identify.measure.buffers import Buffer, read_buffer
from preproc_guard.identify.photo_run import investigate
from preproc_guard.identify.photos_only.fitted_side import FittedSide
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.pixels.images import exif_orientation
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import BASE_SIZE, Probe, SourceSize
from preproc_guard.sides.base import Failure, Output, Side

_LOOKED_AT = 60
_FITTED = 6


@dataclass(frozen=True)
class PhotosOnly:
    fitted_sides: dict[str, FittedSide]
    sizes: list[SourceSize]
    """Those at which every stand-in answers."""
    photos: list[Photo]

    def complete(self, runner: ProbeRunner) -> None:
        """Probe at each fitted size, and keep the real outputs for the replay to reproduce."""
        for probed in runner.sides:
            if fitted_side := self.fitted_sides.get(probed.name):
                probed.learn(applies_exif=fitted_side.applies_exif)
        for probed in runner.sides[1:]:
            investigate(runner, probed, self.photos)
        for probed in runner.sides:
            if probed.name in self.fitted_sides:
                probed.learn(failures={})


def fit_sides(sides: Mapping[str, Side], photos: Sequence[Photo]) -> PhotosOnly | None:
    """None if every side answers probes itself."""
    recorded = [side for side in sides.values() if not side.info.answers_probes]
    if not recorded:
        return None
    first = next(iter(sides.values()))
    if first.info.answers_probes and photos:
        _share_model_shape(first, photos[0], recorded)
    chosen = _varied(recorded, photos)
    fitted_sides: dict[str, FittedSide] = {}
    reference = None
    for name, side in sides.items():
        if side is first or side in recorded:
            try:
                fitted = FittedSide(side, chosen, reference)
            except SideError:
                if side in recorded:
                    raise
                continue
            reference = reference or fitted
            if side in recorded:
                fitted_sides[name] = fitted
    known = [fitted_side.by_size for fitted_side in fitted_sides.values()]
    sizes = [size for size in known[0] if all(size in each for each in known)]
    if not sizes:
        raise SideError("The two folders of dumps have no photo in common that could be recognised in both.")
    return PhotosOnly(fitted_sides, sizes, chosen)


def fall_back_to_photos(
    side: Side, photos: Sequence[Photo], sizes: Sequence[SourceSize], folder: Path
) -> None:
    """A program that decodes only JPEG answers no probe, but its outputs for photos can be fitted."""
    if not photos or not side.info.may_refuse_png:
        return
    with suppress(ImageError):
        tried = (
            Probe(HOLDOUT, size, folder) for size in (BASE_SIZE, *sizes, SourceSize.of(photos[0].pixels()))
        )
        if all(isinstance(side.answer(each), Failure) for each in tried) and isinstance(
            side.answer(photos[0]), Output
        ):
            side.learn(answers_probes=False)


def _share_model_shape(reference: Side, photo: Photo, others: Sequence[Side]) -> None:
    result = read_buffer(reference.run([photo])[0])
    if isinstance(result, Buffer):
        for side in others:
            side.expect(result.shape)


def _varied(recorded: Sequence[Side], photos: Sequence[Photo]) -> list[Photo]:
    """Dumped photos of as many shapes as possible, the extremes and a tagged one first."""
    shapes: dict[Photo, tuple[int, ...]] = {}
    reason = "No photos were given."
    for photo in photos:
        failures = [each for side in recorded if isinstance(each := side.run([photo])[0], Failure)]
        try:
            if failures:
                reason = f"{photo.file}: {failures[0].reason}"
            else:
                shapes[photo] = photo.pixels().shape[:2]
        except ImageError as error:
            reason = str(error)
        if len(shapes) == _LOOKED_AT:
            break
    if not shapes:
        raise SideError(f"None of the photos could be compared with its dump. {reason}")
    by_aspect = sorted(shapes, key=lambda photo: shapes[photo][1] / shapes[photo][0])
    tagged = [photo for photo in shapes if exif_orientation(photo.file) != "none"]
    largest = max(shapes, key=lambda photo: min(shapes[photo]))
    one_per_size = {shape: photo for photo, shape in shapes.items()}.values()
    return list(dict.fromkeys([largest, by_aspect[0], by_aspect[-1], *tagged[:1], *one_per_size, *shapes]))[
        :_FITTED
    ]
