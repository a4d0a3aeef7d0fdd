"""`geometry`: where the source lands in the model's input."""

from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import Literal

import numpy as np

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.canvas import find_canvas_faults
from preproc_guard.compare.differences import AtSize, Difference, on_scenes
from preproc_guard.compare.pair import Pair
from preproc_guard.compare.plans import box_shift, example_among, plan_effect, source_shift
from preproc_guard.findings.finding import Severity
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify import tolerances
from preproc_guard.identify.outline import extent
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.probes.probe import Probe, SourceSize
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
    moved = source_shift(ours, theirs) * ours.scale
    if ours.fits_first or theirs.fits_first:
        # One side rounds in source pixels, and the other perhaps in output pixels.
        return "rounding" if moved <= tolerances.ONE_PIXEL * (1 + ours.scale) else "apart"
    is_close = abs(ours.resized - theirs.resized) <= 1 and abs(ours.offset - theirs.offset) <= 1
    is_close |= _is_cut_down(ours, theirs) and abs(ours.offset - theirs.offset) <= 2
    # Through a narrow crop, the whole length cannot be measured to a pixel.
    is_narrow = ours.resized > tolerances.NARROW_CROP * ours.size
    return "rounding" if is_close or (is_narrow and moved <= 1.5) else "apart"


def _is_cut_down(*plans: AxisPlan) -> bool:
    """Rockchip's demos cut a letterbox's picture down to a multiple of 4, and its offset to an even one."""
    smaller, larger = sorted(plans, key=lambda plan: plan.resized)
    return (
        larger.resized <= larger.size
        and smaller.resized % 2 == 0
        and larger.resized - smaller.resized <= (4 if smaller.resized % 4 == 0 else 2)
    )


def find_geometry_faults(pair: Pair) -> Iterator[Difference]:
    if pair.has_other_canvas and pair.shared_sizes:
        yield from find_canvas_faults(pair)
        return
    by_gap: dict[Gap, dict[SourceSize, AtSize]] = {gap: {} for gap in _GAPS}
    for size, both in pair.shared_sizes.items() if pair.both_resize else ():
        by_gap[gap_between(*both)][size] = both
    is_other_input = pair.expected.size != pair.observed.size
    sizes = by_gap["apart"] or by_gap["rounding"]
    if not sizes:
        if is_other_input and not by_gap["same"] and not pair.has_other_canvas:
            yield kinds.UnmeasuredSize("geometry.size", is_refused=True)
        return
    effects = dict.fromkeys(by_gap["rounding"], DiffStats()) | {
        s: plan_effect(pair, *sizes[s]) for s in sizes
    }
    example = example_among(pair, sizes)
    shift = box_shift(*example)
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


def find_warp_faults(pair: Pair, direct: Mapping[Probe, DiffStats]) -> Iterator[Difference]:
    ours, theirs = (side.warp for side in pair.sides)
    if (ours is None and theirs is None) or not (pair.expected.has_gain and pair.observed.has_gain):
        return
    if ours is None or theirs is None or np.abs(ours - theirs).max() > tolerances.SAME_WARP:
        effects = on_scenes(direct, pair.observed.results).values()
        yield kinds.OtherWarp(
            "geometry.warp", max(effects, key=lambda each: each.mean, default=None), severity="error"
        )


def _causes(pair: Pair, sizes: Collection[AtSize]) -> list[tuple[type[kinds.GeometryDifference], str]]:
    ours, theirs = pair.expected.outline, pair.observed.outline
    causes: list[tuple[type[kinds.GeometryDifference], str]] = []
    if ours.size != theirs.size or any((a.x.size, a.y.size) != (b.x.size, b.y.size) for a, b in sizes):
        causes.append((kinds.OtherSize, "geometry.size"))
    if (
        causes
        and (ours.scaling, theirs.fit) == ("line", "stretch")
        and all(_is_long(b.plan) for _, b in sizes)
    ):
        return causes  # At that size, training's own rule would squeeze every source too.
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
        if not in_source_pixels and _is_cut_down(a, b) and min(a.resized, b.resized) < a.size - 4:
            return False
        reach = 1.01 + in_source_pixels * a.scale * max(extent(a) / a.size, 1)
        return abs(extent(a) - extent(b)) > reach and extent(a) <= tolerances.NARROW_CROP * a.size

    return differs(ours.x, theirs.x) or differs(ours.y, theirs.y)


def _is_long(plan: Plan) -> bool:
    return plan.x.source * plan.y.size >= plan.y.source * plan.x.size
