"""`geometry`: where the source lands in the model's input."""

from dataclasses import replace
from itertools import product
from typing import Literal

import cv2
import numpy as np

from preproc_guard.compare.pair import Pair
from preproc_guard.explain.geometry_fixes import geometry_fix
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.geometry import RecoveredSize
from preproc_guard.identify.outline import Outline, extent
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan, Plan

Gap = Literal["same", "rounding", "apart"]
_GAPS: tuple[Gap, ...] = ("same", "rounding", "apart")
Sizes = dict[SourceSize, tuple[RecoveredSize, RecoveredSize]]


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
        return "rounding" if moved <= 1.05 * (1 + ours.scale) else "apart"
    is_close = abs(ours.resized - theirs.resized) <= 1 and abs(ours.offset - theirs.offset) <= 1
    # Through a narrow crop, the whole length cannot be measured to a pixel.
    return "rounding" if is_close or (ours.resized > 4 * ours.size and moved <= 1.5) else "apart"


def _source_shift(ours: AxisPlan, theirs: AxisPlan) -> float:
    """How far off a point in their picture is, when mapped back to the source as if it were in ours."""
    ends = np.clip((np.array([0, theirs.size]) - theirs.origin) / theirs.scale, 0, theirs.source)
    mapped = ((theirs.origin + ends * theirs.scale) * ours.size / theirs.size - ours.origin) / ours.scale
    return float(np.abs(mapped - ends).max())


def find_geometry_faults(pair: Pair) -> None:
    by_gap: dict[Gap, Sizes] = {gap: {} for gap in _GAPS}
    if pair.both_resize:
        for expected, observed in pair.shared_sizes():
            by_gap[gap_between(expected, observed)][observed.visit.size] = (expected, observed)
    if by_gap["apart"]:
        _report_apart(pair, by_gap["apart"], by_gap["rounding"])
    elif by_gap["rounding"]:
        _report_rounding(pair, by_gap["rounding"])
    elif not by_gap["same"] and not pair.has("orientation") and not pair.has("layout.axes"):
        _report_unmeasured_size(pair)


def _report_apart(pair: Pair, sizes: Sizes, slightly: Sizes) -> None:
    ours, theirs = pair.expected.outline, pair.observed.outline
    effects = {size: _effect(pair, *profiles) for size, profiles in sizes.items()}
    example = _example(pair, sizes)
    for detail, summary in _causes(pair, ours, theirs, sizes):
        pair.add(
            f"geometry.{detail}",
            summary,
            expected=str(ours),
            observed=str(theirs),
            evidence=_evidence(example, *sizes[example]),
            fix=geometry_fix(pair.expected),
            effects={**dict.fromkeys(slightly, DiffStats()), **effects},
            box_shift=_box_shift(*sizes[example]),
            severity="error" if ours.size != theirs.size else None,
        )


def _causes(pair: Pair, ours: Outline, theirs: Outline, sizes: Sizes) -> list[tuple[str, str]]:
    who, reference, causes = pair.who, pair.reference.noun, []
    other_size = ours.size != theirs.size or any(
        (a.plan.x.size, a.plan.y.size) != (b.plan.x.size, b.plan.y.size) for a, b in sizes.values()
    )
    if other_size:
        causes.append(("size", f"{who} makes an input of {theirs.size}, but {reference} uses {ours.size}."))
    if ours.fit != theirs.fit:
        return [*causes, ("fit", f"{who} uses a {theirs.fit}, but {reference} uses a {ours.fit}.")]
    if not other_size and any(_scales_differ(a.plan, b.plan) for a, b in sizes.values()):
        causes.append(
            ("size", f"{who} scales the picture to another size than {reference}, for its {ours.fit}.")
        )
    sides = ((ours.horizontal, theirs.horizontal), (ours.vertical, theirs.vertical))
    if any(a and b and a != b for a, b in sides):
        causes.append(
            ("anchor", f"{who} anchors the picture at {theirs.anchor}, but {reference} at {ours.anchor}.")
        )
    return causes or [("anchor", f"{who} places the picture at another offset than {reference}.")]


def _scales_differ(ours: Plan, theirs: Plan) -> bool:
    def differs(a: AxisPlan, b: AxisPlan) -> bool:
        in_source_pixels = a.span != a.source or b.span != b.source
        reach = 1.01 + in_source_pixels * a.scale * max(extent(a) / a.size, 1)
        return abs(extent(a) - extent(b)) > reach and extent(a) <= 4 * a.size

    return differs(ours.x, theirs.x) or differs(ours.y, theirs.y)


def _report_rounding(pair: Pair, sizes: Sizes) -> None:
    effects = {size: _effect(pair, *profiles) for size, profiles in sizes.items()}
    if all(effect.max <= 1.5 for effect in effects.values()):
        return
    example = _example(pair, sizes)
    expected, observed = sizes[example]
    pair.add(
        "geometry.rounding",
        f"{pair.who} rounds a size or an offset differently, which moves the picture by up to a pixel.",
        expected=_plan_words(expected.plan),
        observed=_plan_words(observed.plan),
        evidence=f"That is for a {example} source; {len(sizes)} of the probed sizes differ. "
        f"Boxes move by up to {_box_shift(expected, observed):.1f} source px.",
        fix=geometry_fix(pair.expected),
        effects=effects,
        box_shift=_box_shift(expected, observed),
        severity="warning",
    )


def _report_unmeasured_size(pair: Pair) -> None:
    ours, theirs = (f"{s.shape.width}x{s.shape.height}" for s in (pair.reference, pair.subject))
    if ours != theirs:
        pair.add(
            "geometry.size",
            f"{pair.who} makes an input of {theirs}, but {pair.reference.noun} uses {ours}.",
            expected=ours,
            observed=theirs,
            evidence=f"Its array has shape {pair.subject.sample.output.array.shape}.",
            fix=f"Resize to width {pair.reference.shape.width} and height {pair.reference.shape.height}.",
        )


def _example(pair: Pair, sizes: Sizes) -> SourceSize:
    """The user's own size, else the most ordinary large one."""
    if pair.source_size in sizes:
        assert pair.source_size
        return pair.source_size
    return max(sizes, key=lambda size: size.width * size.height)


def _effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats:
    right = expected.scene_replay
    pad = (
        expected.recipe.pad
        if expected.pad
        else (float(np.mean(observed.recipe.pad)),) * len(expected.recipe.pad)
    )
    recipe = replace(expected.recipe, plan=observed.plan, pad=pad)
    wrong = recipe.replay(expected.visit.holdouts[0].image.pixels())
    if wrong.shape != right.shape:
        wrong = cv2.resize(wrong, right.shape[1::-1]).reshape(right.shape)
    return pair.tally(wrong - right)


def _box_shift(expected: RecoveredSize, observed: RecoveredSize) -> float:
    ours, theirs = expected.plan, observed.plan
    return max(_source_shift(ours.x, theirs.x), _source_shift(ours.y, theirs.y))


def _evidence(size: SourceSize, expected: RecoveredSize, observed: RecoveredSize) -> str:
    return (
        f"A {size} source becomes {_plan_words(observed.plan)}, against {_plan_words(expected.plan)}. "
        f"Boxes move by up to {_box_shift(expected, observed):.1f} source px."
    )


def _plan_words(plan: Plan) -> str:
    x, y = plan.x, plan.y
    if not plan.fits_first:
        return f"{x.resized}x{y.resized} at ({x.offset}, {y.offset})"
    return f"its {x.span}x{y.span} window at ({x.start}, {y.start}), resized to {x.resized}x{y.resized}"
