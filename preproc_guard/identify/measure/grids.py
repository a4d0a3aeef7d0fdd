"""The whole-pixel plans that could have put an axis's samples where they were measured."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify.measure.positions import Line
from preproc_guard.spec.geometry import AxisPlan
from preproc_guard.spec.resamplers import Grid, Resampler

Placement = Grid | Literal["floored"]
PLACEMENTS: tuple[Placement, ...] = ("half-pixel", "asymmetric", "floored", "align-corners")
_MOST_LENGTHS = 2


class Samples(Protocol):
    """Where one axis's output pixels were measured to sample the source."""

    @property
    def source(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def picture(self) -> range: ...
    @property
    def line(self) -> Line: ...
    @property
    def error(self) -> float: ...


@dataclass(frozen=True)
class Shift:
    """Source pixels by which a picture's first and last samples lie off the half-pixel grid."""

    first: float
    last: float

    @classmethod
    def of(cls, line: Line, plan: AxisPlan) -> "Shift":
        ends = _ends(plan.covered)
        return cls(*map(float, line.at(ends) - line_of(plan, "half-pixel").at(ends)))

    def line(self, plan: AxisPlan) -> Line:
        base, covered = line_of(plan, "half-pixel"), plan.covered
        tilt = (self.last - self.first) / max(len(covered) - 1, 1)
        return Line(base.step + tilt, base.origin + self.first - tilt * covered.start)


def placement_of(resampler: Resampler) -> Placement:
    """Taking the floor of a position samples half a pixel before it, on average."""
    return "floored" if resampler.kernel == "nearest" and resampler.grid == "asymmetric" else resampler.grid


def line_of(plan: AxisPlan, placement: Placement) -> Line:
    step = plan.span / plan.resized
    if placement == "align-corners":
        step = (plan.span - 1) / max(plan.resized - 1, 1)
    first = (step - 1) / 2 if placement == "half-pixel" else -0.5 if placement == "floored" else 0.0
    return Line(step, plan.start + first - plan.offset * step)


def departure(trace: Samples, plan: AxisPlan, placement: Placement) -> float:
    """Source pixels between the measured samples and the plan's, at worst."""
    line, ends = line_of(plan, placement), (trace.picture.start, trace.picture.stop - 1)
    return max(abs((line.step - trace.line.step) * end + line.origin - trace.line.origin) for end in ends)


def whole_scale(trace: Samples, placement: Placement) -> float:
    """The scale of the nearest whole-pixel length."""
    return round(_length(trace, placement)) / trace.source


def plans_near(trace: Samples, placement: Placement, other_scale: float = 0) -> Iterator[AxisPlan]:
    """`other_scale` is the other axis's. A narrow crop shows too little of a long axis to measure its own."""
    source, size, step = trace.source, trace.size, trace.line.step
    corner = int(placement == "align-corners")
    relative_error = 2 * trace.error / (step * len(trace.picture))
    middle = (trace.picture.start + trace.picture.stop - 1) / 2

    def lag(plan: AxisPlan) -> float:
        return float(trace.line.at(middle) - line_of(plan, placement).at(middle))

    length = _length(trace, placement)
    lengths = set(_whole_numbers(length, relative_error))
    if abs(source - length) <= 3 * relative_error * length:
        lengths.add(source)
    if abs(source * other_scale - length) <= 3 * relative_error * length:
        lengths.update(range(max(round(source * other_scale) - 3, 1), round(source * other_scale) + 2))
    for resized in sorted(lengths):
        plan = AxisPlan(source, 0, source, resized, 0, size)
        for offset in _either_side(-lag(plan) / line_of(plan, placement).step):
            yield replace(plan, offset=offset)
    spans = set(_whole_numbers((size - corner) * step + corner, relative_error))
    if other_scale and abs(1 / other_scale - step) <= 3 * relative_error * step:
        spans.update(_either_side(size / other_scale) - {0})
    for span in sorted(spans):
        plan = AxisPlan(source, 0, span, size, 0, size)
        reach = min(trace.error / 2, _MOST_LENGTHS)
        for start in range(math.floor(lag(plan) - reach), math.ceil(lag(plan) + reach) + 1):
            yield replace(plan, start=start)


def whole_picture_plan(trace: Samples) -> AxisPlan:
    return AxisPlan(trace.source, 0, trace.source, len(trace.picture), trace.picture.start, trace.size)


def nearest_plan(trace: Samples, hint: AxisPlan | None) -> AxisPlan:
    """For samples that lie on no plan's grid. The hint wins if they are within a pixel of it."""

    def distance(plan: AxisPlan) -> float:
        return min(departure(trace, plan, "half-pixel"), departure(trace, plan, "asymmetric"))

    reach = trace.line.step + 0.5 + trace.error
    if hint and (hint.source, hint.size) == (trace.source, trace.size) and distance(hint) <= reach:
        return hint
    if trace.error > 0.5 and distance(whole_picture_plan(trace)) <= reach:
        return whole_picture_plan(trace)
    plans = [plan for grid in PLACEMENTS[:2] for plan in plans_near(trace, grid) if len(plan.covered)]
    plans.insert(0, whole_picture_plan(trace))
    return min(plans, key=lambda plan: distance(plan) + reach * plan.fits_first)


def _length(trace: Samples, placement: Placement) -> float:
    corner = int(placement == "align-corners")
    return (trace.source - corner) / trace.line.step + corner


def _ends(pixels: range) -> Array:
    return np.array([pixels.start, pixels.stop - 1])


def _either_side(value: float) -> set[int]:
    return {math.floor(value), math.ceil(value)}


def _whole_numbers(value: float, relative_error: float) -> range:
    reach = min(value * relative_error, _MOST_LENGTHS)
    return range(max(math.floor(value - reach), 1), math.ceil(value + reach) + 1)
