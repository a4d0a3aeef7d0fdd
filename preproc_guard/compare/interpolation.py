"""`interpolation`: the resampler's kernel, its antialiasing and its pixel grid."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from preproc_guard.compare.differences import (
    Difference,
    OtherResampler,
    ResamplerAspect,
    ResizedByRga,
    worst_size,
)
from preproc_guard.compare.geometry import gap_between
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure.grids import Shift, line_of, placement_of
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.probes.patterns import draw
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.resamplers import Resampler


def find_interpolation_faults(pair: Pair) -> Iterator[Difference]:
    shared, effects = pair.shared_sizes if pair.both_resize else {}, {}
    for size, both in shared.items():
        if _is_comparable(pair, *both) and not _is_one_class(*both):
            effect = _effect(pair, *both)
            if effect and effect.max > tolerances.VISIBLE:
                effects[size] = effect
    by_rga = {size: effects.pop(size) for size in list(effects) if size in pair.observed.info.rga_sizes}
    if by_rga:
        example = shared[_telling_size(pair, by_rga)]
        yield ResizedByRga(
            "interpolation.rga",
            by_rga,
            severity="warning",
            example=example,
            aspect=_aspect(*example),
            shift=0,
        )
    if effects:
        beyond_ties = {
            size: effect for size, effect in effects.items() if _aspect(*shared[size]) != "rounding"
        }
        chosen = _telling_size(pair, beyond_ties or effects)
        example = shared[chosen]
        aspect, shift = _aspect(*example), _shift_between(*example)
        runs_on_a_board = set(pair.source_sizes or effects) - pair.observed.info.fallback_sizes
        yield OtherResampler(
            f"interpolation.{aspect}",
            effects,
            severity=None if beyond_ties and runs_on_a_board else "warning",
            box_shift=shift if aspect == "grid" else None,
            example=example,
            sized_at=chosen if any(size.is_unknown for size in example) else None,
            aspect=aspect,
            shift=shift,
        )


def _telling_size(pair: Pair, effects: Mapping[SourceSize, DiffStats]) -> SourceSize:
    """An unknown resampler may act as a known one at some sizes, whose name would not explain the rest."""

    def rank(size: SourceSize) -> tuple[bool, ...]:
        is_unknown = any(each.is_unknown and each.plan.shrinks for each in pair.shared_sizes[size])
        return effects[size].is_error, size in pair.source_sizes, is_unknown

    best = max(map(rank, effects))
    rivals = {size: effect for size, effect in effects.items() if rank(size) == best}
    return max(rivals, key=lambda size: size.width * size.height) if best[2] else worst_size(rivals)


def _is_comparable(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> bool:
    for side, size in zip(pair.sides, (expected, observed), strict=True):
        # Under a filter or an odd curve, pixels that no resampler gives say nothing of the resampler.
        if size.is_unknown and (side.filters or size.transform.has_unknown_curve):
            return False
    # Code that picks its resampler by direction is not at fault where another geometry changes the direction.
    return expected.plan.shrinks == observed.plan.shrinks or gap_between(expected, observed) != "apart"


def _is_one_class(expected: RecoveredSize, observed: RecoveredSize) -> bool:
    ours, theirs = expected.sampling, observed.sampling
    if expected.is_unknown or observed.is_unknown or not set(ours.resamplers) & set(theirs.resamplers):
        return False
    if ours.shifts or theirs.shifts:
        return _shift_between(expected, observed) <= tolerances.SAME_PLACE
    return (ours.certainty == "ties") == (theirs.certainty == "ties")


def _shifts(size: RecoveredSize, under: RecoveredSize) -> tuple[Shift, Shift]:
    """Where a side's grid puts the samples of another's plan."""
    if size.sampling.shifts:
        return size.sampling.shifts
    if size.is_unknown:
        return Shift.of(size.x.line, size.plan.x), Shift.of(size.y.line, size.plan.y)
    placement = placement_of(size.resampler)
    x, y = (Shift.of(line_of(axis, placement), axis) for axis in (under.plan.x, under.plan.y))
    return x, y


def _shift_between(expected: RecoveredSize, observed: RecoveredSize) -> float:
    pairs = zip(_shifts(expected, expected), _shifts(observed, expected), strict=True)
    return max(max(abs(a.first - b.first), abs(a.last - b.last)) for a, b in pairs)


def _effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats | None:
    if any(size.sampling.certainty in ("unknown", "ties") for size in (expected, observed)):
        return _measured_effect(pair, expected, observed)
    wrong = replace(expected.recipe, resampler=observed.recipe.resampler, shifts=observed.recipe.shifts)
    effect = pair.stats(wrong.replay(expected.scene.image.pixels()) - expected.scene_replay)
    if effect.is_error:
        return effect
    noise = draw("noise", *expected.source)
    return pair.stats(wrong.replay(noise) - expected.recipe.replay(noise))


def _measured_effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats | None:
    """A resampler that cannot be replayed is compared through its output."""
    if expected.plan == observed.plan and expected.recipe.orientation == observed.recipe.orientation:
        across, down = (
            np.nan_to_num(errors - np.nanmedian(errors))
            for errors in (observed.x.noise - expected.x.noise, observed.y.noise - expected.y.noise)
        )
        on_noise = pair.stats((down[:, None] + across)[observed.picture_mask()])
        if not on_noise.is_more_than_noise:
            return None
        if expected.is_unknown == observed.is_unknown:
            return on_noise.over(pair.values)
    elif expected.is_unknown == observed.is_unknown:
        return None
    odd, known = (observed, expected) if observed.is_unknown else (expected, observed)
    scene = odd.scene
    replayed = replace(odd.recipe, resampler=known.recipe.resampler, shifts=known.recipe.shifts)
    errors = odd.levels(scene) - replayed.replay(scene.image.pixels())
    return pair.stats(errors * odd.picture_mask()[:, :, None])


def _aspect(expected: RecoveredSize, observed: RecoveredSize) -> ResamplerAspect:
    ours, theirs = expected.resampler, observed.resampler
    if expected.is_unknown or observed.is_unknown:
        return "unknown"
    if (ours.kernel, ours.antialias) == (theirs.kernel, theirs.antialias):
        is_off_grid = expected.sampling.shifts or observed.sampling.shifts
        if is_off_grid and _shift_between(expected, observed) > tolerances.SAME_PLACE:
            return "grid"
        if ours.kernel == "nearest" and ours.grid == theirs.grid:
            return "rounding"
    return aspect_between(ours, theirs)


def aspect_between(ours: Resampler, theirs: Resampler) -> ResamplerAspect:
    aspects: tuple[ResamplerAspect, ...] = ("kernel", "antialias", "grid")
    return next((each for each in aspects if getattr(ours, each) != getattr(theirs, each)), "kernel")
