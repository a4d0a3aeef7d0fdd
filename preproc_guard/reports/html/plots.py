"""Coordinates for the pages' SVG, in percent of the plot, so that lines stretch and labels do not."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from preproc_guard.reports.model import FittedKernel, Preview, SideSummary

_LEVEL_TICKS = (0, 64, 128, 192, 255)
_MOST_TICKS = 7


@dataclass(frozen=True)
class Scale:
    start: float
    stop: float

    def __call__(self, value: float) -> float:
        """Where a value lies, clipped to 0 to 100."""
        share = (value - self.start) / ((self.stop - self.start) or 1)
        return round(100 * min(max(share, 0), 1), 2) if math.isfinite(share) else 0

    def ticks(self) -> dict[str, float]:
        """Round values, with their positions."""
        low, high = sorted((self.start, self.stop))
        least = ((high - low) or 1) / _MOST_TICKS
        decade = 10 ** math.floor(math.log10(least))
        step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= least)
        values = (index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1))
        return {f"{value:g}": self(value) for value in values}


@dataclass(frozen=True)
class Plot:
    title: str
    lines: dict[str, str]
    """SVG points, by side."""
    x_ticks: dict[str, float]
    y_ticks: dict[str, float]


def scale_over(values: Iterable[float | None]) -> Scale:
    """One that holds zero and every finite value."""
    finite = [0, *(value for value in values if value is not None and math.isfinite(value))]
    return Scale(min(finite), max(finite))


def histograms(preview: Preview) -> Iterator[Plot]:
    """Heights are square roots, or one pad value would flatten the picture's own."""
    x = Scale(0, 256)
    ticks = {str(level): x(level) for level in _LEVEL_TICKS}
    names = max((view.channels for view in preview.views.values()), key=len)
    for channel, name in enumerate(names):
        heights = {
            role: np.sqrt(view.histograms[channel]).tolist()
            for role, view in preview.views.items()
            if channel < len(view.histograms)
        }
        y = Scale(1.05 * max(map(max, heights.values())), 0)
        title = f"Channel {channel}" + ("" if name == str(channel) else f", taken for {name}")
        yield Plot(title, {role: _points(_steps(each), x, y) for role, each in heights.items()}, ticks, {})


def kernels(sides: Mapping[str, SideSummary]) -> Plot | None:
    measured = {role: side.kernel for role, side in sides.items() if side.kernel}
    if not measured:
        return None
    reach = max(map(_reach, measured.values()))
    weights = scale_over(weight for each in measured.values() for weight in each.weights)
    margin = 0.06 * (weights.stop - weights.start)
    x, y = Scale(-reach, reach), Scale(weights.stop + margin, weights.start - margin)
    lines = {role: _points(_outline(each, reach), x, y) for role, each in measured.items()}
    return Plot("Weight of each source pixel", lines, x.ticks(), y.ticks())


def heat_scale() -> bytes:
    """The heat maps' colours from cold to hot, as a PNG."""
    ramp = np.arange(256, dtype=np.uint8)[None]
    return cv2.imencode(".png", cv2.applyColorMap(ramp, cv2.COLORMAP_INFERNO))[1].tobytes()


def _reach(kernel: FittedKernel) -> float:
    """A little beyond the last weight that the eye can tell from zero."""
    weights = np.abs(kernel.weights)
    return 1.25 * scale_over(np.abs(kernel.offsets)[weights >= weights.max() / 50]).stop + 1


def _outline(kernel: FittedKernel, reach: float) -> list[tuple[float, float]]:
    knots = [knot for knot in zip(kernel.offsets, kernel.weights, strict=True) if abs(knot[0]) <= reach]
    return [(knots[0][0], 0), *knots, (knots[-1][0], 0)] if knots else []


def _steps(heights: Sequence[float]) -> Iterator[tuple[float, float]]:
    width = 256 / len(heights)
    yield 0, 0
    for index, height in enumerate(heights):
        yield from ((index * width, height), ((index + 1) * width, height))
    yield 256, 0


def _points(points: Iterable[tuple[float, float]], x: Scale, y: Scale) -> str:
    return " ".join(f"{x(across):g},{y(up):g}" for across, up in points)
