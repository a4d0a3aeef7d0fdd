"""`geometry`: where the source lands in the model's input."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import product
from typing import Literal

import cv2
import numpy as np

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import AtSize, Difference
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.finding import Severity
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify import tolerances
from preproc_guard.identify.outline import extent
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan, Plan

Gap = Literal["same", "rounding", "apart"]
_GAPS: tuple[Gap, ...] = ("same", "rounding", "apart")


def gap_between(expected: RecoveredSize, observed: RecoveredSize) -> Gap:
    per_axis = (
        min((_axis_gap(*plans) for plans in product(ours, theirs)), key=_GAPS.index)
        for ours, theirs in zip(expected.sampling.plans(), observed.sampling.plans(), strict=True)
    )
    return max(per_axis, key=_GAPS.index)


def _axis_gap(ours: AxisPlan, theirs: AxisPlan) -> Gap:
    if ours == theirs:
        return "same"
    if ours.size != theirs.size:
        return "apart"
    moved = _source_shift(ours, theirs) * ours.scale
    if ours.fits_first or theirs.fits_first:
        # One side rounds in source pixels, and the other perhaps in output pixels.
        return "rounding" if moved <= tolerances.ONE_PIXEL * (1 + ours.scale) else "apart"
    is_close = abs(ours.resized - theirs.resized) <= 1 and abs(ours.offset - theirs.offset) <= 1
    # Through a narrow crop, the whole length cannot be measured to a pixel.
    is_narrow = ours.resized > tolerances.NARROW_CROP * ours.size
    return "rounding" if is_close or (is_narrow and moved <= 1.5) else "apart"


def _source_shift(ours: AxisPlan, theirs: AxisPlan) -> float:
    """How far off a point in their picture is, when mapped back to the source as if it were in ours."""
    ends = np.clip((np.array([0, theirs.size]) - theirs.origin) / theirs.scale, 0, theirs.source)
    mapped = ((theirs.origin + ends * theirs.scale) * ours.size / theirs.size - ours.origin) / ours.scale
    return float(np.abs(mapped - ends).max())


def find_geometry_faults(pair: Pair) -> Iterator[Difference]:
    by_gap: dict[Gap, dict[SourceSize, AtSize]] = {gap: {} for gap in _GAPS}
    for size, both in pair.shared_sizes.items() if pair.both_resize else ():
        by_gap[gap_between(*both)][size] = both
    is_other_input = pair.expected.size != pair.observed.size
    sizes = by_gap["apart"] or by_gap["rounding"]
    if not sizes:
        if is_other_input and not by_gap["same"]:
            yield kinds.UnmeasuredSize("geometry.size", is_refused=True)
        return
    effects = dict.fromkeys(by_gap["rounding"], DiffStats()) | {s: _effect(pair, *sizes[s]) for s in sizes}
    # The user's own size, else the most ordinary large one.
    example = sizes[max(sizes, key=lambda size: (size == pair.source_size, size.width * size.height))]
    shift = _box_shift(*example)
    if by_gap["apart"]:
        severity: Severity | None = (
            "error" if pair.expected.outline.size != pair.observed.outline.size else None
        )
        for kind, code in _causes(pair, sizes.values()):
            is_refused = is_other_input and issubclass(kind, kinds.OtherSize)
            yield kind(
                code, effects, example=example, box_shift=shift, severity=severity, is_refused=is_refused
            )
    elif any(effect.max > tolerances.VISIBLE for effect in effects.values()):
        yield kinds.OtherRounding(
            "geometry.rounding", effects, example=example, box_shift=shift, severity="warning"
        )


def _causes(pair: Pair, sizes: Collection[AtSize]) -> list[tuple[type[kinds.GeometryDifference], str]]:
    ours, theirs = pair.expected.outline, pair.observed.outline
    causes: list[tuple[type[kinds.GeometryDifference], str]] = []
    if ours.size != theirs.size or any((a.x.size, a.y.size) != (b.x.size, b.y.size) for a, b in sizes):
        causes.append((kinds.OtherSize, "geometry.size"))
    if ours.fit != theirs.fit:
        return [*causes, (kinds.OtherFit, "geometry.fit")]
    if not causes and any(_scales_differ(a.plan, b.plan) for a, b in sizes):
        causes.append((kinds.OtherScale, "geometry.size"))
    if any(
        a and b and a != b
        for a, b in ((ours.horizontal, theirs.horizontal), (ours.vertical, theirs.vertical))
    ):
        causes.append((kinds.OtherAnchor, "geometry.anchor"))
    return causes or [(kinds.OtherOffset, "geometry.anchor")]


def _scales_differ(ours: Plan, theirs: Plan) -> bool:
    def differs(a: AxisPlan, b: AxisPlan) -> bool:
        in_source_pixels = a.span != a.source or b.span != b.source
        reach = 1.01 + in_source_pixels * a.scale * max(extent(a) / a.size, 1)
        return abs(extent(a) - extent(b)) > reach and extent(a) <= tolerances.NARROW_CROP * a.size

    return differs(ours.x, theirs.x) or differs(ours.y, theirs.y)


def _effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats:
    right = expected.scene_replay
    theirs = (float(np.mean(observed.recipe.pad)),) * len(expected.recipe.pad)
    pad = expected.recipe.pad if expected.pad else theirs
    recipe = replace(expected.recipe, plan=observed.plan, pad=pad)
    wrong = recipe.replay(expected.scene.image.pixels())
    if wrong.shape != right.shape:
        wrong = cv2.resize(wrong, right.shape[1::-1]).reshape(right.shape)
    return pair.stats(wrong - right)


def _box_shift(expected: RecoveredSize, observed: RecoveredSize) -> float:
    ours, theirs = expected.plan, observed.plan
    return max(_source_shift(ours.x, theirs.x), _source_shift(ours.y, theirs.y))
