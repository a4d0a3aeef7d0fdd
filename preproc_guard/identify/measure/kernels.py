"""Replaying resamplers on one axis of the noise probe, to find those that give the side's output."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure import grids
from preproc_guard.identify.measure.positions import Line
from preproc_guard.identify.measure.traces import AxisTrace
from preproc_guard.pixels.kernels import Taps, taps, taps_at
from preproc_guard.spec.geometry import AxisPlan
from preproc_guard.spec.resamplers import RESAMPLERS, ResamplerName

_log = logging.getLogger(__name__)
_FILTER_RADIUS = 3
_LONG = 48
_FREE_KERNELS: tuple[ResamplerName, ...] = (
    "opencv-linear",
    "opencv-cubic",
    "opencv-area",
    "opencv-lanczos",
    "pillow-bilinear",
    "pillow-bicubic",
)


@dataclass(frozen=True)
class Match:
    plan: AxisPlan
    resampler: ResamplerName
    misfit: float
    """Root mean square, in grey levels, away from the picture's edges."""
    tie_break_cost: float = 0.0
    """Orders plans that fit equally well away from the edges."""
    shift: grids.Shift | None = None
    """Set where the samples lie off the resampler's own grid."""
    edge_misfit: float = 0.0
    """The worst error anywhere. Two resamplers may differ only in what they take beyond the source."""


class AxisTrial:
    def __init__(self, trace: AxisTrace, other: AxisTrace) -> None:
        self.trace = trace
        self._other = other
        self._other_scale = grids.whole_scale(other, "half-pixel")
        picture = trace.picture
        margin = min(int(3 * max(1, 1 / trace.line.step)) + 1, len(picture) // 6)
        self._inner = slice(picture.start + margin, picture.stop - margin)
        self.sampling_error = 0.6 / np.sqrt(len(picture))
        """How far a misfit strays by luck, with this few samples."""
        self._limit = tolerances.KERNEL_MISFIT + self.sampling_error + trace.slack / 2

    def exact(self, among: Collection[ResamplerName] = RESAMPLERS) -> list[Match]:
        usual = self._exact(among, fits_first=False)
        # Windows are many, so only the kernel that was found is tried in them. Its grid may be wrong, since a
        # window's offset can pass for another grid's.
        kernels = {RESAMPLERS[match.resampler].kernel for match in usual if len(self.trace.picture) > _LONG}
        found = [name for name in among if RESAMPLERS[name].kernel in kernels]
        return usual + self._exact(found or among, fits_first=True)

    def _exact(self, among: Collection[ResamplerName], fits_first: bool) -> list[Match]:
        matches, refused = [], dict[str, float]()
        for plan, names, weights in self._candidates(among, fits_first):
            errors = self._errors(self._replay(plan, weights))
            if self._fits(errors[self._inner], self._limit):
                misfit, tie_break_cost = _rms(errors[self._inner]), _rms(errors) + self._tie_break_cost(plan)
                worst = float(np.abs(np.nan_to_num(errors)).max())
                matches += [Match(plan, name, misfit, tie_break_cost, None, worst) for name in names]
            elif _log.isEnabledFor(logging.DEBUG):
                refused[names[0]] = min(refused.get(names[0], np.inf), round(_rms(errors[self._inner]), 2))
        if refused:
            _log.debug(
                "Plans that were refused miss by at least %s levels. The limit is %.2f", refused, self._limit
            )
        return matches

    def apart_from_ties(self) -> list[Match]:
        """Nearest neighbour, where a sample lies exactly between two pixels and either may be taken."""
        matches = []
        for plan, names, weights in self._candidates():
            resampler = RESAMPLERS[names[0]]
            if resampler.kernel != "nearest":
                continue
            positions = grids.line_of(plan, grids.placement_of(resampler)).at(np.arange(plan.size))
            is_tie = np.abs(positions % 1 - 0.5) < 1e-3
            replayed = np.where(is_tie, np.nan, self._replay(plan, weights))
            if is_tie.mean() <= 0.5 and self._fits(self._errors(replayed)[self._inner], self._limit):
                matches += [Match(plan, name, 0.0, self._tie_break_cost(plan)) for name in names]
        return matches

    def off_grid(self, plan: AxisPlan) -> list[Match]:
        """Known kernels at freely placed samples, as `fx=` and warps give."""
        trace, matches = self.trace, []
        if len(trace.picture) < 8:
            return [Match(plan, name, 0.0, shift=grids.Shift.of(trace.line, plan)) for name in _FREE_KERNELS]
        for name in _FREE_KERNELS:
            line = self._sharpened_line(name)
            errors = self._errors(self._replay_at(name, line))[self._inner]
            if self._fits(errors, self._limit + tolerances.WARP_MISFIT):
                matches.append(Match(plan, name, _rms(errors), shift=grids.Shift.of(line, plan)))
        picked = self._replay_at("opencv-nearest", trace.line)[self._inner]
        errors = trace.noise[self._inner] - picked
        errors = errors[np.isfinite(errors)]
        if (
            len(errors)
            and np.mean(np.abs(errors - np.median(errors)) <= 1 + trace.slack) >= tolerances.NEAREST_AGREES
        ):
            matches.append(Match(plan, "opencv-nearest", 0.0, shift=grids.Shift.of(trace.line, plan)))
        return matches

    def filtered(self, after_only: bool) -> list[Match]:
        """Known resamplers with any small symmetric filter, such as a blur, before or after them."""
        matches = []
        source = self.trace.source_noise
        for plan, names, weights in self._candidates():
            plain = self._replay(plan, weights)
            before = [] if after_only else [[self._replay(plan, weights, bend) for bend in _bends(source)]]
            for bends in (_bends(plain), *before):
                basis = np.column_stack([*bends, np.ones(plan.size)])[self._inner]
                target = (self.trace.noise - plain)[self._inner]
                usable = np.isfinite(basis).all(axis=1) & np.isfinite(target)
                if usable.sum() < 4 * _FILTER_RADIUS:
                    matches += [Match(plan, name, 0.0, self._tie_break_cost(plan)) for name in names]
                    break
                solution = np.linalg.lstsq(basis[usable], target[usable], rcond=None)[0]
                misfit = _rms(target[usable] - basis[usable] @ solution)
                # A sharpening filter amplifies the rounding before it.
                gain = np.sqrt((1 - 2 * solution[:-1].sum()) ** 2 + 2 * (solution[:-1] ** 2).sum())
                if misfit <= self._limit * (0.5 + min(max(gain, 1), 4)):
                    matches += [
                        Match(plan, name, misfit, misfit + self._tie_break_cost(plan)) for name in names
                    ]
        return matches

    def misfit_of(self, plan: AxisPlan, name: ResamplerName) -> float:
        return _rms(self._errors(self._replay(plan, self._taps(plan, name)))[self._inner])

    def _candidates(
        self, among: Collection[ResamplerName] = RESAMPLERS, fits_first: bool | None = None
    ) -> Iterator[tuple[AxisPlan, list[ResamplerName], Taps]]:
        """Each plan near the measured samples, with each distinct set of weights on its grid."""
        trace = self.trace
        is_short = len(trace.picture) < 16
        for placement in grids.PLACEMENTS:
            resamplers = [RESAMPLERS[name] for name in among if self._placement(name) == placement]
            if not resamplers:
                continue
            near = grids.plans_near(trace, placement, grids.whole_scale(self._other, placement))
            for plan in dict.fromkeys([grids.whole_picture_plan(trace), *near]):
                covered = plan.covered
                if fits_first not in (None, plan.fits_first):
                    continue
                if covered.start > self._inner.start or covered.stop < self._inner.stop:
                    continue
                off = grids.departure(trace, plan, placement) - trace.error - 0.1
                if is_short and plan == grids.whole_picture_plan(trace):
                    off -= trace.line.step
                groups: dict[int, tuple[list[ResamplerName], Taps]] = {}
                for resampler in resamplers:
                    if off <= self._leeway(resampler.name):
                        weights = self._taps(plan, resampler.name)
                        groups.setdefault(id(weights), ([], weights))[0].append(resampler.name)
                for names, weights in groups.values():
                    yield plan, names, weights

    def _is_area_gone_linear(self, name: ResamplerName) -> bool:
        """INTER_AREA stops averaging on both axes as soon as one of them enlarges."""
        return name == "opencv-area" and self._other_scale > 1

    def _placement(self, name: ResamplerName) -> grids.Placement:
        is_skipping = self._is_area_gone_linear(name) and self.trace.line.step > 1
        return "asymmetric" if is_skipping else grids.placement_of(RESAMPLERS[name])

    def _leeway(self, name: ResamplerName) -> float:
        if self._is_area_gone_linear(name):
            return 1.1
        is_blocky = RESAMPLERS[name].kernel in ("nearest", "area", "hamming")
        return tolerances.BLOCKY_LEEWAY * min(self.trace.line.step, 1) * is_blocky

    def _taps(self, plan: AxisPlan, name: ResamplerName) -> Taps:
        return taps(name, plan.span, plan.resized, other_axis_enlarges=self._is_area_gone_linear(name))

    def _replay(self, plan: AxisPlan, weights: Taps, source: Array | None = None) -> Array:
        source = self.trace.source_noise if source is None else source
        window = np.full(plan.span, np.nan)
        first, stop = max(plan.start, 0), min(plan.start + plan.span, plan.source)
        window[first - plan.start : stop - plan.start] = source[first:stop]
        covered, replayed = plan.covered, np.full(plan.size, np.nan)
        rows = slice(covered.start - plan.offset, covered.stop - plan.offset)
        replayed[covered.start : covered.stop] = np.einsum(
            "ij,ij->i", window[weights.indices[rows]], weights.weights[rows]
        )
        return replayed

    def _replay_at(self, name: ResamplerName, line: Line) -> Array:
        trace = self.trace
        positions = np.clip(line.at(np.arange(trace.size)), -0.5, trace.source - 0.5)
        return taps_at(name, trace.source, positions, line.step).apply(trace.source_noise)

    def _sharpened_line(self, name: ResamplerName) -> Line:
        """The noise probe's steep edges place the samples better than the waves, once the kernel is known."""
        line, pixels = self.trace.line, np.arange(self.trace.size)[self._inner]
        for _ in range(2):
            early, late = (self._replay_at(name, Line(line.step, line.origin + by)) for by in (-0.05, 0.05))
            slope = ((late - early) / 0.1)[self._inner]
            errors = self._errors(self._replay_at(name, line))[self._inner]
            usable = np.isfinite(errors)
            basis = np.column_stack([slope, slope * pixels, np.ones(len(pixels))])
            shift, tilt, _ = np.linalg.lstsq(basis[usable], errors[usable], rcond=None)[0]
            if np.abs(shift + tilt * pixels).max() > self.trace.error + 0.3:
                break
            line = Line(line.step + tilt, line.origin + shift)
        return line

    def _errors(self, replayed: Array) -> Array:
        """Output minus replay, less the constant that the other axis adds."""
        errors = self.trace.noise - replayed
        usable = np.flatnonzero(np.isfinite(errors[self._inner])) + self._inner.start
        if not len(usable):
            return np.full_like(errors, np.nan)
        errors -= errors[usable].mean()
        curved = self.trace.curved_noise
        if curved is None or len(usable) < 4 or np.ptp(replayed[usable]) < 1:
            return errors
        # The probe has two levels per axis, so a curve before the resize only changes their distance.
        gain, offset = np.polyfit(replayed[usable], np.nan_to_num(curved[usable]), 1)
        others = curved - gain * replayed - offset
        return others if 0.4 < gain < 2.5 and _rms(others[usable]) < _rms(errors[usable]) else errors

    def _fits(self, errors: Array, limit: float) -> bool:
        known = errors[np.isfinite(errors)]
        is_close = len(known) * 4 >= len(errors) > 0 and _rms(known) <= limit
        return is_close and bool(np.abs(known).max() <= tolerances.WORST_MISFIT * limit)

    def _tie_break_cost(self, plan: AxisPlan) -> float:
        if plan.fits_first:
            return 0.15
        distortion = abs(plan.resized - plan.source * self._other_scale)
        return (0.0 if plan.covered == self.trace.picture else 0.4) + 0.01 * min(distortion // 1, 5)


def _rms(errors: Array) -> float:
    known = errors[np.isfinite(errors)]
    return float(np.sqrt(known @ known / len(known))) if len(known) else np.inf


def _bends(values: Array) -> list[Array]:
    """Second differences at each distance: their sums make every symmetric filter that keeps flat areas."""
    padded, count = np.pad(values, _FILTER_RADIUS, mode="reflect"), len(values)
    return [
        padded[_FILTER_RADIUS - distance :][:count] + padded[_FILTER_RADIUS + distance :][:count] - 2 * values
        for distance in range(1, _FILTER_RADIUS + 1)
    ]
