"""Running every side on the same probes, one source size at a time so that memory stays small."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from preproc_guard.arrays import Shape
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.first_layer import FirstLayers
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.probes.frames import FrameProbe, size_of
from preproc_guard.probes.patterns import EXIF, HOLDOUT, PER_SIZE, SOLIDS
from preproc_guard.probes.probe import BASE_SIZE, STANDARD_SIZES, Probe, SourceSize
from preproc_guard.sides.base import Failure
from preproc_guard.spec.camera import Camera

_WIDEST = SourceSize(600, 32)
_OTHER_ASPECT = SourceSize(299, 299)
Outputs = dict[str, dict[str, Buffer]]


class ProbeRunner:
    """The first subject is the reference."""

    def __init__(
        self,
        subjects: Sequence[ProbedSide],
        folder: Path,
        source_size: SourceSize | None,
        camera: Camera | None = None,
    ) -> None:
        """With a `camera`, the probes are its frames, and have its size alone."""
        self.subjects = subjects
        self.source_size = source_size
        self.camera = camera
        self.base = BASE_SIZE
        self.all_stats: dict[tuple[str, str], dict[Probe, DiffStats]] = {}
        """The first layers' differences on each probe, by the names of two sides."""
        self._folder = folder
        self._layers: FirstLayers | None = None
        self._base_outputs: Outputs = {}

    def probes(self, patterns: Iterable[str], size: SourceSize) -> list[Probe]:
        if self.camera and size == size_of(self.camera):
            return [FrameProbe(pattern, size, self._folder, self.camera) for pattern in patterns]
        return [Probe(pattern, size, self._folder) for pattern in patterns]

    def study_base(self, size: SourceSize | None = None) -> None:
        """At a size that every side is known to answer, else at one found by trying."""
        if size:
            self.base = size
            self._take_samples(self._scenes(size), {})
        else:
            self._choose_base()
        for subject in self.subjects:
            self._study_base_of(subject)
        self._align_undecided_colors()

    def study_sizes(self, layers: FirstLayers | None) -> None:
        """`layers` compares the sides on each probe. It can only be made once the base is known."""
        self._layers = layers
        self._take(self.probes([*SOLIDS, *PER_SIZE], self.base), self._base_outputs)
        self._base_outputs = {}
        if all(subject.resizes and not subject.is_random for subject in self.subjects):
            for size in self._sizes():
                self.visit(size)

    def visit(self, size: SourceSize) -> None:
        if any(size in subject.results or size in subject.failures for subject in self.subjects):
            return
        probes, outputs = self.probes(PER_SIZE, size), {}
        for subject in self.subjects:
            results = subject.run(probes)
            buffers = {p.pattern: r for p, r in zip(probes, results, strict=True) if isinstance(r, Buffer)}
            if len(buffers) == len(probes):
                outputs[subject.name] = buffers
            else:
                subject.failures[size] = next(r.reason for r in results if isinstance(r, Failure))
        self._take(probes, outputs)

    def repeat(self, subject: ProbedSide, sizes: Iterable[SourceSize]) -> None:
        for size in sizes:
            subject.study_again(self.probes(PER_SIZE, size))

    def repeat_solids(self, subject: ProbedSide) -> None:
        subject.study_solids_again(subject.run_all(self.probes(SOLIDS, self.base)))

    def _choose_base(self) -> None:
        """The usual size if every side resizes it. Else the camera's, else the model's own."""
        first = self._scenes(BASE_SIZE)
        for subject in self.subjects:
            subject.resizes = not self._keeps_size(subject, first[subject.name])
        results = first
        if any(isinstance(result, Failure) for result in first.values()) and self.source_size:
            results, self.base = self._scenes(self.source_size), self.source_size
        model = next(
            (r.shape for s in self.subjects if s.resizes and isinstance(r := results[s.name], Buffer)), None
        )
        stuck = [s for s in self.subjects if not s.resizes or isinstance(results[s.name], Failure)]
        if stuck and (model := model or next(filter(None, (s.model for s in self.subjects)), None)):
            self.base = SourceSize(model.width, model.height)
            results = self._scenes(self.base)
            if all(isinstance(result, Failure) for result in results.values()):
                # They may all turn the source first.
                self.base = self.base.turned()
                results = self._scenes(self.base)
            for subject in stuck:
                subject.resizes = False
        self._take_samples(results, first)

    def _take_samples(
        self, results: Mapping[str, Buffer | Failure], earlier: Mapping[str, Buffer | Failure]
    ) -> None:
        for subject in self.subjects:
            result = results[subject.name]
            if isinstance(result, Failure):
                at_first = earlier.get(subject.name)
                raise subject.failed("a probe image", at_first if isinstance(at_first, Failure) else result)
            subject.sample = result

    def _scenes(self, size: SourceSize) -> dict[str, Buffer | Failure]:
        scene, results = self.probes([HOLDOUT], size), {}
        for subject in self.subjects:
            result = results[subject.name] = subject.run(scene)[0]
            if (
                subject is self.subjects[0]
                and isinstance(result, Buffer)
                and not _has_size(result.shape, size)
            ):
                for other in self.subjects[1:]:
                    other.side.expect(result.shape)
        return results

    def _keeps_size(self, subject: ProbedSide, result: Buffer | Failure) -> bool:
        if isinstance(result, Failure) or not _has_size(result.shape, BASE_SIZE):
            return False
        other = subject.run(self.probes([HOLDOUT], _OTHER_ASPECT))[0]
        return isinstance(other, Buffer) and _has_size(other.shape, _OTHER_ASPECT)

    def _study_base_of(self, subject: ProbedSide) -> None:
        buffers = subject.run_all(self.probes([*SOLIDS, *PER_SIZE], self.base))
        # Sources of other shapes come between the repeats, to leave their traces in any stale pad.
        sizes = (_WIDEST, _OTHER_ASPECT, self.base, self.base)
        scenes = [self.probes([HOLDOUT], size)[0] for size in sizes]
        *results, tagged = subject.run([*scenes, *self.probes([EXIF], self.base)])
        others, repeats = (
            [each for each in part if isinstance(each, Buffer)] for part in (results[:2], results[2:])
        )
        subject.study_base(buffers, repeats, others)
        if subject.side.info.reads_files:
            subject.study_exif(buffers["ramp-x"], tagged)
            if isinstance(tagged, Failure) and not subject.resizes:
                # Only the tag can turn this one to the size that the side insists on.
                subject.study_exif(buffers["ramp-x"], subject.run(self.probes([EXIF], self.base.turned()))[0])
        self._base_outputs[subject.name] = buffers

    def _align_undecided_colors(self) -> None:
        """Feed a side that takes a bare array whichever order makes it agree, so that the rest is judged."""
        decided = [s for s in self.subjects if not s.side.info.color_undecided] or self.subjects[:1]
        wanted = decided[0].transform
        for subject in self.subjects:
            transform = subject.transform
            if subject in decided or not transform or not wanted or transform.mix.shape != wanted.mix.shape:
                continue
            if abs(transform.mix[:, ::-1] - wanted.mix).sum() < abs(transform.mix - wanted.mix).sum():
                subject.side.assume_array_order("bgr")
                subject.sample = subject.run_all(self.probes([HOLDOUT], self.base))[HOLDOUT]
                self._study_base_of(subject)

    def _sizes(self) -> list[SourceSize]:
        sizes = [*STANDARD_SIZES, *filter(None, [self.source_size])]
        height, width, _ = self.subjects[0].shape
        if not any(size.width < width and size.height < height for size in sizes):
            sizes.append(SourceSize(max(width * 3 // 4, 12) | 1, max(height * 2 // 3, 9) | 1))
        if not any(size.width > width and size.height > height for size in sizes):
            sizes.append(SourceSize(width * 10 // 7 | 1, height * 9 // 7 | 1))
        # Code often takes a short cut where there is nothing to resize.
        sizes.append(SourceSize(width, height))
        trace = self.subjects[0].results[self.base].trace
        if trace and (len(trace.x.picture) < width or len(trace.y.picture) < height) and height >= 32:
            sizes.append(SourceSize(width, height * 3 // 4))
        return sizes

    def _take(self, probes: Sequence[Probe], outputs: Mapping[str, Mapping[str, Buffer]]) -> None:
        answered = [subject for subject in self.subjects if subject.name in outputs]
        for index, subject in enumerate(answered):
            subject.study_size(probes[-1], outputs[subject.name])
            for other in answered[index + 1 :] if self._layers else ():
                all_stats = self.all_stats.setdefault((subject.name, other.name), {})
                for probe in probes:
                    assert self._layers
                    one, two = ((each, outputs[each.name][probe.pattern]) for each in (subject, other))
                    if tally := self._layers.tally(one, two):
                        all_stats[Probe(probe.pattern, probe.size, probe.folder)] = tally


def _has_size(shape: Shape, size: SourceSize) -> bool:
    return sorted(shape[:2]) == sorted(size)
