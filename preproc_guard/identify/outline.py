"""The broad rule behind a side's plans: its fit, scale and anchor, without the details of rounding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from preproc_guard.identify import tolerances
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan, Plan

Alignment = Literal["start", "centre", "end", "elsewhere"]


Scaling = Literal[
    "plain",
    "unresized",
    "stretched",
    "shorter-side",
    "cover",
    "share",
    "irregular",
    "no-upscale",
    "margin",
    "line",
    "distorted",
]


@dataclass(frozen=True)
class Outline:
    fit: Literal["stretch", "letterbox", "crop", "resize"]
    """A "resize" keeps the aspect ratio, and its output is just the picture."""
    scaling: Scaling
    amounts: tuple[float, ...]
    """The lengths that it scales to before a crop, or the share that the crop keeps."""
    horizontal: Alignment | None
    vertical: Alignment | None
    """None where no probe left room to tell."""
    size: SourceSize | None
    """Of the output. None where that varies with the source."""


def extent(plan: AxisPlan) -> float:
    """The whole source's length, in output pixels."""
    return plan.source * plan.scale


def outline_of(plans: Sequence[Plan]) -> Outline:
    axes = [axis for plan in plans for axis in (plan.x, plan.y)]
    sizes = {SourceSize(plan.x.size, plan.y.size) for plan in plans}
    rest = _side([p.x for p in plans]), _side([p.y for p in plans]), sizes.pop() if len(sizes) == 1 else None
    if any(extent(axis) > axis.size + _slack(axis) for axis in axes):
        scaling, amounts = _crop_scale(plans)
        return Outline("crop", scaling, amounts, *rest)
    if any(extent(axis) < axis.size - _slack(axis) for axis in axes):
        return Outline("letterbox", _letterbox_scale(plans), (), *rest)
    keeps_aspect = rest[2] is None and not any(distorts(plan, tolerances.STRIDE_ROUNDING) for plan in plans)
    return Outline("resize" if keeps_aspect else "stretch", "plain", (), *rest)


def distorts(plan: Plan, slack: float) -> bool:
    """Whether the picture's shorter side is more than twice `slack` off the source's aspect ratio."""
    short, long = sorted((plan.x, plan.y), key=extent)
    return abs(extent(short) - short.source * long.scale) > 2 * slack


def _slack(axis: AxisPlan) -> float:
    return tolerances.SIZE_ROUNDING + (axis.scale if axis.span != axis.source else 0)


def _crop_scale(plans: Sequence[Plan]) -> tuple[Scaling, tuple[float, ...]]:
    # A source that is too small to crop gets another treatment, which says nothing of the crop.
    plans = [p for p in plans if any(extent(axis) > axis.size + _slack(axis) for axis in (p.x, p.y))]
    if not any(plan.resizes for plan in plans):
        return "unresized", ()
    # The largest source loses least to rounding.
    first = max(plans, key=lambda plan: min(plan.x.source, plan.y.source))
    width, height = extent(first.x), extent(first.y)
    if all(_near(extent(p.x), width, p.x) and _near(extent(p.y), height, p.y) for p in plans):
        return "stretched", (width, height)
    if all(_near(min(extent(p.x), extent(p.y)), min(width, height), p.x) for p in plans):
        return "shorter-side", (min(width, height),)
    kept = max(first.x.size / width, first.y.size / height)
    tighter = (min(p.x, p.y, key=lambda axis: extent(axis) / axis.size) for p in plans)
    if not all(_near(extent(axis), axis.size / kept, axis) for axis in tighter):
        return "irregular", ()
    return "cover" if kept > tolerances.COVERS else "share", (kept,)


def _near(length: float, other: float, axis: AxisPlan) -> bool:
    return abs(length - other) <= _slack(axis) + 0.03 * other * (axis.span != axis.source)


def _letterbox_scale(plans: Sequence[Plan]) -> Scaling:
    loose = [p for p in plans if all(extent(axis) < axis.size - _slack(axis) for axis in (p.x, p.y))]
    if loose:
        return "no-upscale" if not any(plan.resizes for plan in loose) else "margin"
    is_distorted = any(
        abs(p.x.scale / p.y.scale - 1) * min(extent(p.x), extent(p.y)) > 2 * _slack(p.x) for p in plans
    )
    if is_distorted and all(extent(plan.y) >= plan.y.size - _slack(plan.y) for plan in plans):
        return "line"
    return "distorted" if is_distorted else "plain"


def _side(axes: Sequence[AxisPlan]) -> Alignment | None:
    axis = max(axes, key=lambda axis: abs(axis.size - extent(axis)) / _slack(axis))
    spare = axis.size - extent(axis)
    if abs(spare) < 3 * _slack(axis):
        return None
    places: dict[Alignment, float] = {"start": 0.0, "centre": spare / 2, "end": spare}
    nearest = min(places, key=lambda name: abs(axis.origin - places[name]))
    return nearest if abs(axis.origin - places[nearest]) <= _slack(axis) + 0.002 * abs(spare) else "elsewhere"
