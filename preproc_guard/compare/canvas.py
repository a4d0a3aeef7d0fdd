"""`geometry`, where training's size follows the source and the model's is fixed.

The canvases then always differ. What can be right is the picture on them: its scale and its anchor.
"""

from collections.abc import Iterator

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import AtSize, Difference
from preproc_guard.compare.pair import Pair
from preproc_guard.compare.plans import example_among, plan_effect
from preproc_guard.identify import tolerances
from preproc_guard.identify.outline import distorts, extent
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan

_LARGE = 800
"""Source pixels. Sides that never enlarge agree on a smaller source, whatever their scale."""
_LINE = 4
"""Widths to a height. No photo is so long."""


def find_canvas_faults(pair: Pair) -> Iterator[Difference]:
    shared, ours, theirs = pair.shared_sizes, pair.expected.outline, pair.observed.outline
    rounds_coarsely = (
        any(distorts(a.plan, tolerances.ONE_PIXEL) for a, _ in shared.values()) and ours.fit == "resize"
    )
    slack = tolerances.STRIDE_ROUNDING if rounds_coarsely else tolerances.SIZE_ROUNDING
    differing = {size: both for size, both in shared.items() if _scales_differ(*both, slack)}
    is_right_somewhere = any(max(size) >= _LARGE for size in shared.keys() - differing.keys())
    # No fixed canvas holds every picture that such training makes.
    wrong = {
        size: both
        for size, both in differing.items()
        if not is_right_somewhere or size in pair.source_sizes or not _is_forced(*both, slack)
    }
    found: list[tuple[type[kinds.GeometryDifference], str, dict[SourceSize, AtSize]]] = []
    if refitted := {size: both for size, both in wrong.items() if _is_other_fit(*both, slack)}:
        found.append((kinds.OtherFit, "geometry.fit", wrong | refitted))
    elif wrong:
        found.append((kinds.OtherScale, "geometry.size", wrong))
    anchors = ((ours.horizontal, theirs.horizontal), (ours.vertical, theirs.vertical))
    if not refitted and any(a and b and a != b for a, b in anchors):
        found.append(
            (kinds.OtherAnchor, "geometry.anchor", {s: b for s, b in shared.items() if b[1].plan.pads})
        )
    for kind, code, sizes in found:
        effects, example = (
            {size: plan_effect(pair, *both) for size, both in sizes.items()},
            example_among(pair, sizes),
        )
        yield kind(code, effects, example=example, severity="error")
    if not found:
        yield kinds.OtherCanvas(
            "geometry.canvas", example=example_among(pair, differing or shared), severity="warning"
        )


def _axes(expected: RecoveredSize, observed: RecoveredSize) -> tuple[tuple[AxisPlan, AxisPlan], ...]:
    return (expected.plan.x, observed.plan.x), (expected.plan.y, observed.plan.y)


def _scales_differ(expected: RecoveredSize, observed: RecoveredSize, slack: float) -> bool:
    return any(abs(extent(ours) - extent(theirs)) > slack for ours, theirs in _axes(expected, observed))


def _is_forced(expected: RecoveredSize, observed: RecoveredSize, slack: float) -> bool:
    """The picture cannot fit, so it is scaled down whole, or a line of text is squeezed."""
    if all(extent(ours) <= theirs.size + slack for ours, theirs in _axes(expected, observed)):
        return False
    is_squeezed = (
        expected.plan.y.resized == observed.plan.y.resized and observed.plan.x.resized == observed.plan.x.size
    )
    return not _is_other_fit(expected, observed, slack) or (
        is_squeezed and expected.plan.x.resized > _LINE * expected.plan.y.resized
    )


def _is_other_fit(expected: RecoveredSize, observed: RecoveredSize, slack: float) -> bool:
    """Only one of them distorts the picture, or cuts part of it off."""
    if distorts(expected.plan, slack) != distorts(observed.plan, slack):
        return True
    return any(
        (extent(a) > a.size + slack) != (extent(b) > b.size + slack) for a, b in _axes(expected, observed)
    )
