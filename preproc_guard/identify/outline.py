"""The broad rule behind a side's plans: its fit, scale and anchor, without the details of rounding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from preproc_guard.spec.geometry import AxisPlan, Plan

# Rounding a size to a multiple of 4 moves an edge by up to 3 pixels.
_ROUNDING = 3.5
Alignment = Literal["start", "centre", "end", "elsewhere"]


@dataclass(frozen=True)
class Outline:
    fit: Literal["stretch", "letterbox", "crop"]
    scale: str
    """How the scale is chosen, in words. Empty for the plain form of the fit."""
    horizontal: Alignment | None
    vertical: Alignment | None
    """None where no probe left room to tell."""
    size: str

    @property
    def anchor(self) -> str:
        names = (
            {"start": "top", "end": "bottom"}.get(self.vertical or ""),
            {"start": "left", "end": "right"}.get(self.horizontal or ""),
        )
        if "elsewhere" in (self.horizontal, self.vertical):
            return "off-centre"
        return "-".join(filter(None, names)) or "center"

    def __str__(self) -> str:
        parts = [f"{self.fit} to {self.size}", self.scale]
        if self.horizontal or self.vertical:
            parts.append(f"anchor {self.anchor}")
        return ", ".join(filter(None, parts))


def extent(plan: AxisPlan) -> float:
    """The whole source's length, in output pixels."""
    return plan.source * plan.scale


def outline_of(plans: Sequence[Plan]) -> Outline:
    axes = [axis for plan in plans for axis in (plan.x, plan.y)]
    sizes = {f"{plan.x.size}x{plan.y.size}" for plan in plans}
    size = sizes.pop() if len(sizes) == 1 else "a size that varies with the source"
    fit: Literal["stretch", "letterbox", "crop"] = "stretch"
    if any(extent(axis) > axis.size + _slack(axis) for axis in axes):
        fit = "crop"
    elif any(extent(axis) < axis.size - _slack(axis) for axis in axes):
        fit = "letterbox"
    scale = {"crop": _crop_scale, "letterbox": _letterbox_scale}.get(fit, lambda _: "")(plans)
    return Outline(fit, scale, _side([plan.x for plan in plans]), _side([plan.y for plan in plans]), size)


def _slack(axis: AxisPlan) -> float:
    return _ROUNDING + (axis.scale if axis.span != axis.source else 0)


def _crop_scale(plans: Sequence[Plan]) -> str:
    if not any(plan.resizes for plan in plans):
        return "without resizing"
    # The largest source loses least to rounding.
    first = max(plans, key=lambda plan: min(plan.x.source, plan.y.source))
    width, height = extent(first.x), extent(first.y)
    if all(_near(extent(p.x), width, p.x) and _near(extent(p.y), height, p.y) for p in plans):
        return f"after a stretch to {width:.0f}x{height:.0f}"
    if all(_near(min(extent(p.x), extent(p.y)), min(width, height), p.x) for p in plans):
        return f"after scaling the shorter side to {min(width, height):.0f}"
    kept = max(first.x.size / width, first.y.size / height)
    return "after scaling to cover it" if kept > 0.995 else f"keeping {kept:.1%} of the tighter side"


def _near(length: float, other: float, axis: AxisPlan) -> bool:
    return abs(length - other) <= _slack(axis) + 0.03 * other * (axis.span != axis.source)


def _letterbox_scale(plans: Sequence[Plan]) -> str:
    loose = [p for p in plans if all(extent(axis) < axis.size - _slack(axis) for axis in (p.x, p.y))]
    if loose:
        return "never enlarging" if not any(plan.resizes for plan in loose) else "with a margin"
    distorts = any(
        abs(p.x.scale / p.y.scale - 1) * min(extent(p.x), extent(p.y)) > 2 * _slack(p.x) for p in plans
    )
    if distorts and all(extent(plan.y) >= plan.y.size - _slack(plan.y) for plan in plans):
        return "filling the height and squeezing long lines"
    return "without keeping the aspect ratio" if distorts else ""


def _side(axes: Sequence[AxisPlan]) -> Alignment | None:
    axis = max(axes, key=lambda axis: abs(axis.size - extent(axis)) / _slack(axis))
    spare = axis.size - extent(axis)
    if abs(spare) < 3 * _slack(axis):
        return None
    places: dict[Alignment, float] = {"start": 0.0, "centre": spare / 2, "end": spare}
    nearest = min(places, key=lambda name: abs(axis.origin - places[name]))
    return nearest if abs(axis.origin - places[nearest]) <= _slack(axis) + 0.002 * abs(spare) else "elsewhere"
