"""Choosing the photos to fit, and saying what they cannot show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from preproc_guard.errors import ImageError, SideError
from preproc_guard.explain.figures import tensor_statistics
from preproc_guard.identify.first_layer import FirstLayers
from preproc_guard.identify.measure.buffers import Buffer, read_buffer
from preproc_guard.identify.photo_run import investigate
from preproc_guard.identify.photos_only.colors import SNAP
from preproc_guard.identify.photos_only.fitted_side import FittedSide
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.pixels.images import exif_orientation
from preproc_guard.probes.images import Photo
from preproc_guard.probes.probe import SourceSize
from preproc_guard.reports.model import Report
from preproc_guard.sides.base import Failure, Side
from preproc_guard.spec.resamplers import RESAMPLERS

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
        for subject in runner.subjects:
            if fitted_side := self.fitted_sides.get(subject.name):
                subject.applies_exif = fitted_side.applies_exif
        for subject in runner.subjects[1:]:
            investigate(runner, subject, self.photos)
        for subject in runner.subjects:
            if subject.name in self.fitted_sides:
                subject.failures.clear()

    def restate(self, report: Report, subjects: Sequence[ProbedSide], layers: FirstLayers) -> Report:
        """Keep only the figures that the real side gave, and say where the rest come from."""
        assert report.probes
        photo, statistics = self.photos[0], {}
        for subject in subjects:
            if isinstance(buffer := subject.run([photo])[0], Buffer):
                statistics[subject.name] = tensor_statistics(subject, buffer, layers, photo.name)
        sad = report.probes.sad.model_copy(update={"probes": None})
        origin = f"By a fit to {len(self.photos)} photo{'s' * (len(self.photos) > 1)}: "
        return report.model_copy(
            update={
                "findings": tuple(
                    f.model_copy(update={"evidence": origin + f.evidence}) for f in report.findings
                ),
                "probes": report.probes.model_copy(update={"sad": sad, "tensor_statistics": statistics}),
                "proof": None,
                "not_checked": (*self._gaps(), *report.not_checked),
                "undecided": (*report.undecided, *self._undecided()),
            }
        )

    def _gaps(self) -> Iterator[str]:
        yield (
            f"Sources of other sizes than {', '.join(map(str, self.sizes))}, and constants within {SNAP} "
            "grey levels: photos alone cannot show them. Dumps of `preproc-guard probes DIR` can."
        )
        for fitted_side in self.fitted_sides.values():
            label, fits = fitted_side.info.label, [fit for fit in fitted_side.fits.values() if fit.choice]
            plans = [fit.choice.plan for fit in fits if fit.choice]
            if not any(plan.pads for plan in plans):
                yield f"The pad in {label}: none of these photos has any."
            if len({(plan.x.source > plan.y.source) for plan in plans}) == 1:
                yield f"The geometry in {label} for photos of the other orientation."
            classes = [fit.choice.rivals for fit in fits if fit.choice and fit.choice.rivals]
            alike = frozenset.intersection(*classes) if classes else frozenset()
            if len({(RESAMPLERS[name].kernel, RESAMPLERS[name].antialias) for name in alike}) > 1:
                yield f"The resampler in {label}: at these photos' sizes, several kinds give the same pixels."
            if fitted_side.applies_exif is None:
                yield f"EXIF handling in {label}: none of these photos is tagged as turned."

    def _undecided(self) -> Iterator[str]:
        if not all(fitted_side.colors.order_is_shown for fitted_side in self.fitted_sides.values()):
            yield "The photos have too little colour to show the channel order. Add a colourful one."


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
