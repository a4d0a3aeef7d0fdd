"""Running every side on the same probes, one source size at a time so that memory stays small."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

from preproc_guard.arrays import Shape
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.first_layer import FirstLayers
from preproc_guard.identify.geometry import search_grids
from preproc_guard.identify.large_arrays import (
    BYTES_PER_INPUT_PIXEL,
    BYTES_PER_SOURCE_PIXEL,
    refuse_if_too_large,
)
from preproc_guard.identify.measure.buffers import Buffer, read_buffer
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.parallel import map_ahead
from preproc_guard.probes.frames import FrameProbe, size_of
from preproc_guard.probes.patterns import EXIF, HOLDOUT, PACKED, PACKED_PARTS, PER_SIZE, SOLIDS
from preproc_guard.probes.probe import BASE_SIZE, STANDARD_SIZES, Probe, SourceSize
from preproc_guard.progress import doing
from preproc_guard.sides.base import Failure
from preproc_guard.spec.camera import Camera

_WIDEST = SourceSize(600, 32)
_OTHER_ASPECT = SourceSize(299, 299)
_LANDSCAPE = BASE_SIZE.rotated()
# Sizes differ in cost, so with one ahead the sides often wait. Each holds some 50 MB up to this many pixels.
_SIZES_AHEAD, _SMALL_PIXELS = 3, 1 << 19
_BRIEF = (PACKED, *(each for each in PER_SIZE if each not in PACKED_PARTS))
Outputs = dict[str, dict[str, Buffer]]
_Results = list[Buffer | Failure]
_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")
_Answers = Generator[_Answer, None, None]


class _BaseAnswers(NamedTuple):
    buffers: dict[str, Buffer]
    repeats: list[Buffer]
    others: list[Buffer]
    tagged: Buffer | Failure


class ProbeRunner:
    """The first side is the reference."""

    def __init__(
        self,
        sides: Sequence[ProbedSide],
        folder: Path,
        source_sizes: Sequence[SourceSize] = (),
        camera: Camera | None = None,
    ) -> None:
        """With a `camera`, the probes are its frames, and have its size alone."""
        self.sides = sides
        self.source_sizes = tuple(source_sizes)
        self.camera = camera
        self.base = BASE_SIZE
        self.differences: dict[tuple[str, str], dict[Probe, DiffStats]] = {}
        """The first layers' differences on each probe, by the names of two sides."""
        self._folder = folder
        self._layers: FirstLayers | None = None
        self._base_outputs: Outputs = {}
        self._per_size: Sequence[str] = PER_SIZE

    def probes(self, patterns: Iterable[str], size: SourceSize) -> list[Probe]:
        if self.camera and size == size_of(self.camera):
            return [FrameProbe(pattern, size, self._folder, self.camera) for pattern in patterns]
        return [Probe(pattern, size, self._folder) for pattern in patterns]

    def study_base(self, size: SourceSize | None = None) -> None:
        """At a size that every side is known to answer, else at one found by trying."""
        refuse_if_too_large("sources", self.source_sizes, BYTES_PER_SOURCE_PIXEL)
        _refuse_huge_inputs(each.side.info.model_shape for each in self.sides)
        stated = {source: self._scenes(source) for source in self.source_sizes}
        if size:
            self.base = size
            self._take_samples(self._scenes(size), {}, ())
        else:
            self._choose_base()
        _refuse_huge_inputs(each.known.sample.shape for each in self.sides)
        for probed in self.sides:
            firsts = {source: results[probed.name] for source, results in stated.items()}
            probed.learn(
                at_stated_sizes={at: each for at, each in firsts.items() if isinstance(each, Buffer)}
            )
        with self._ahead(self._ask_base, self.sides) as answers:
            for probed, answer in zip(self.sides, answers, strict=True):
                self._study_base_of(probed, answer)
        self._align_undecided_colors()

    def study_sizes(self, layers: FirstLayers | None) -> None:
        """`layers` compares the sides on each probe. It can only be made once the base is known."""
        self._layers = layers
        self._take(self.probes([*SOLIDS, *PER_SIZE], self.base), self._base_outputs)
        outputs, self._base_outputs = self._base_outputs, {}
        if any(probed.known.is_random for probed in self.sides):
            return
        resizing = {probed.known.resizes for probed in self.sides}
        if resizing == {True} and self._may_pack(outputs):
            self._per_size = _BRIEF
        del outputs
        sizes = self._sizes() if resizing == {True} else self.source_sizes if resizing == {False} else ()
        self.probe_size(*sizes)

    def probe_size(self, *sizes: SourceSize) -> None:
        known = {size for each in self.sides for size in (*each.known.results, *each.known.failures)}
        wanted = [size for size in dict.fromkeys(sizes) if size not in known]
        doubtful = []
        with self._ahead(self._ask_size, map(self._drawn, wanted)) as answers:
            for probes, results in answers:
                self._study_size(probes, results)
                if not self._is_understood(probes[0].size) and self._per_size == _BRIEF:
                    doubtful.append((probes, results))
        # Such a size may take another path, on which the channels mix.
        for probes, results in doubtful:
            parts, more = self._ask_size(self.probes(PACKED_PARTS, probes[0].size))
            self._study_size([*parts, *probes], [[*a, *b] for a, b in zip(more, results, strict=True)])

    def _may_pack(self, base_outputs: Outputs) -> bool:
        """Three probes for each size tell as much as five, if the base shows that they do."""
        infos = [each.side.info for each in self.sides]
        is_free = not self.camera and all(each.takes_any_image and each.answers_probes for each in infos)
        if not is_free or not self._is_understood(self.base):
            return False
        packed = self.probes([PACKED], self.base)
        return all(
            each.keeps_channels_apart(each.run(packed)[0], base_outputs[each.name]) for each in self.sides
        )

    def _is_understood(self, size: SourceSize) -> bool:
        """By a known resampler, on each side that answered. The search is done while the sides are busy."""
        found = [search_grids(each.known).get(size) for each in self.sides if size in each.known.results]
        return all(each and each.certainty == "exact" for each in found)

    def _ahead(self, ask: Callable[[_Item], _Answer], items: Iterable[_Item]) -> closing[_Answers[_Answer]]:
        """The sides answer while earlier answers are measured. They take turns, as two may share a file."""
        if any(each.side.info.is_live for each in self.sides):
            return closing(map_ahead(ask, items, 0))
        height, width, _ = self.sides[0].known.sample.shape
        is_small = all(w * h <= _SMALL_PIXELS for w, h in ((width, height), *self.source_sizes))
        return closing(map_ahead(ask, items, _SIZES_AHEAD if is_small else 1))

    def _drawn(self, size: SourceSize) -> list[Probe]:
        """While the sides are busy with the size before."""
        probes = self.probes(self._per_size, size)
        infos = [each.side.info for each in self.sides if each.side.info.answers_probes]
        for probe in probes:
            (probe.path if any(each.reads_files and not each.is_spec for each in infos) else probe.pixels)()
        return probes

    def _ask_size(self, probes: list[Probe]) -> tuple[list[Probe], list[_Results]]:
        doing(f"Probing with {probes[0].size} sources")
        return probes, [probed.run(probes) for probed in self.sides]

    def _study_size(self, probes: Sequence[Probe], answers: Sequence[_Results]) -> None:
        size, outputs = probes[0].size, {}
        for probed, results in zip(self.sides, answers, strict=True):
            buffers = {p.pattern: r for p, r in zip(probes, results, strict=True) if isinstance(r, Buffer)}
            if len(buffers) == len(probes):
                outputs[probed.name] = buffers
            else:
                reason = next(each.reason for each in results if isinstance(each, Failure))
                probed.learn(failures={**probed.known.failures, size: reason})
        self._take(probes, outputs)

    def repeat(self, probed: ProbedSide, sizes: Iterable[SourceSize]) -> None:
        for size in sizes:
            probed.study_again(self.probes(probed.known.results[size].samples, size))

    def repeat_solids(self, probed: ProbedSide) -> None:
        probed.study_solids_again(probed.run_all(self.probes(SOLIDS, self.base)))

    def _choose_base(self) -> None:
        """The usual size if every side resizes it. Else the camera's, else the model's own."""
        results = first = self._scenes(BASE_SIZE)
        unresized = [probed for probed in self.sides if self._keeps_size(probed, first[probed.name])]
        own = [*filter(None, (each.side.info.own_source for each in self.sides)), *self.source_sizes]
        if any(isinstance(result, Failure) for result in first.values()) and own:
            self.base = own[0]
            results = self._scenes(self.base)
        stuck = [each for each in self.sides if each in unresized or isinstance(results[each.name], Failure)]
        shapes = [r.shape for s in self.sides if s not in stuck and isinstance(r := results[s.name], Buffer)]
        shapes += filter(None, (each.side.info.model_shape for each in self.sides))
        if stuck and shapes:
            unresized, self.base = stuck, SourceSize(shapes[0].width, shapes[0].height)
            results = self._scenes(self.base)
            if all(isinstance(result, Failure) for result in results.values()):
                # They may all rotate the source first.
                self.base = self.base.rotated()
                results = self._scenes(self.base)
        self._take_samples(results, first, unresized)

    def _take_samples(
        self,
        results: Mapping[str, Buffer | Failure],
        earlier: Mapping[str, Buffer | Failure],
        unresized: Sequence[ProbedSide],
    ) -> None:
        for probed in self.sides:
            result = results[probed.name]
            if isinstance(result, Failure):
                at_first = earlier.get(probed.name)
                raise probed.failed("a probe image", at_first if isinstance(at_first, Failure) else result)
            probed.start(result, resizes=probed not in unresized)

    def _scenes(self, size: SourceSize) -> dict[str, Buffer | Failure]:
        scene, results = self.probes([HOLDOUT], size), {}
        for probed in self.sides:
            doing(f"Starting {probed.side.info.label}")
            result = results[probed.name] = probed.run(scene)[0]
            if probed is not self.sides[0] or isinstance(result, Failure):
                continue
            if not _has_size(result.shape, size) or (
                size == BASE_SIZE and not self._keeps_size(probed, result)
            ):
                for other in self.sides[1:]:
                    other.side.expect(result.shape)
        return results

    def _keeps_size(self, probed: ProbedSide, result: Buffer | Failure) -> bool:
        if isinstance(result, Failure) or not _has_size(result.shape, BASE_SIZE):
            return False
        other = probed.run(self.probes([HOLDOUT], _OTHER_ASPECT))[0]
        return isinstance(other, Buffer) and _has_size(other.shape, _OTHER_ASPECT)

    def _ask_base(self, probed: ProbedSide) -> _BaseAnswers:
        doing(f"Probing the colours of {probed.side.info.label}")
        buffers = probed.run_all(self.probes([*SOLIDS, *PER_SIZE], self.base))
        # Sources of other shapes come between the repeats, to leave their traces in any stale pad.
        sizes = (_WIDEST, _OTHER_ASPECT, self.base, self.base)
        scenes = [self.probes([HOLDOUT], size)[0] for size in sizes]
        *results, tagged = probed.run([*scenes, *self.probes([EXIF], self.base)])
        others, repeats = (
            [each for each in part if isinstance(each, Buffer)] for part in (results[:2], results[2:])
        )
        # A camera's frames all have one size.
        before = self.probes(["ramp-y"], self.base if self.source_sizes else _LANDSCAPE)[0]
        later = (
            read_buffer(each, probed.side.info.model_shape)
            for each in probed.side.answer_after(before, scenes[-1])
        )
        repeats += (each for each in later if isinstance(each, Buffer))
        if probed.side.info.reads_files and isinstance(tagged, Failure) and not probed.known.resizes:
            # Only the tag can turn this one to the size that the side insists on.
            tagged = probed.run(self.probes([EXIF], self.base.rotated()))[0]
        return _BaseAnswers(buffers, repeats, others, tagged)

    def _study_base_of(self, probed: ProbedSide, answers: _BaseAnswers) -> None:
        probed.study_base(answers.buffers, answers.repeats, answers.others)
        if probed.side.info.reads_files:
            probed.study_exif(answers.buffers["ramp-x"], answers.tagged)
        self._base_outputs[probed.name] = answers.buffers

    def _align_undecided_colors(self) -> None:
        """Feed a side that takes a bare array whichever order makes it agree, so that the rest is judged."""
        decided = [s for s in self.sides if not s.side.info.color_undecided] or self.sides[:1]
        wanted = decided[0].known.transform
        for probed in self.sides:
            transform = probed.known.transform
            if probed in decided or not transform or not wanted or transform.mix.shape != wanted.mix.shape:
                continue
            if abs(transform.mix[:, ::-1] - wanted.mix).sum() < abs(transform.mix - wanted.mix).sum():
                probed.side.assume_array_order("bgr")
                probed.learn(sample=probed.run_one(*self.probes([HOLDOUT], self.base)))
                self._study_base_of(probed, self._ask_base(probed))

    def _sizes(self) -> list[SourceSize]:
        sizes = [*STANDARD_SIZES, *self.source_sizes]
        height, width, _ = self.sides[0].known.shape
        if not any(size.width < width and size.height < height for size in sizes):
            sizes.append(SourceSize(max(width * 3 // 4, 12) | 1, max(height * 2 // 3, 9) | 1))
        if not any(size.width > width and size.height > height for size in sizes):
            sizes.append(SourceSize(width * 10 // 7 | 1, height * 9 // 7 | 1))
        # Code often takes a short cut where there is nothing to resize.
        sizes.append(SourceSize(width, height))
        trace = self.sides[0].known.results[self.base].trace
        if trace and (len(trace.x.picture) < width or len(trace.y.picture) < height) and height >= 32:
            sizes.append(SourceSize(width, height * 3 // 4))
        return sizes

    def _take(self, probes: Sequence[Probe], outputs: Mapping[str, Mapping[str, Buffer]]) -> None:
        answered = [probed for probed in self.sides if probed.name in outputs]
        for index, probed in enumerate(answered):
            probed.keep(probed.measure_size(probes[-1], outputs[probed.name]))
            for other in answered[index + 1 :] if self._layers else ():
                differences = self.differences.setdefault((probed.name, other.name), {})
                for probe in probes:
                    assert self._layers
                    one, two = ((each.known, outputs[each.name][probe.pattern]) for each in (probed, other))
                    if stats := self._layers.stats(one, two):
                        differences[Probe(probe.pattern, probe.size, probe.folder)] = stats


def _refuse_huge_inputs(shapes: Iterable[Shape | None]) -> None:
    refuse_if_too_large("an input", ((it.width, it.height) for it in shapes if it), BYTES_PER_INPUT_PIXEL)


def _has_size(shape: Shape, size: SourceSize) -> bool:
    return sorted(shape[:2]) == sorted(size)
