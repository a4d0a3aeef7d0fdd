"""Reducing the outputs for one source size to a few rows of numbers per axis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.identify.measure.positions import Line, find_positions
from preproc_guard.pixels.orientation import axes_of
from preproc_guard.probes import patterns
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.model import Orientation

BorderKind = Literal["repeated", "mirrored", "other"]

_SAMPLED_LINES = 48


@dataclass(frozen=True, eq=False)
class AxisTrace:
    size: int
    responsive: range
    """The output pixels that depend on the image."""
    picture: range
    """Those of them that show the source in order."""
    known: range
    """The output pixels that could be read at all."""
    line: Line
    error: float
    is_contradicted: bool
    noise: Array
    """The output for the noise probe, up to a constant. NaN outside the picture."""
    curved_noise: Array | None
    """The same without undoing the side's curve, in case that came before the resize."""
    source_noise: Array
    border: BorderKind
    """What lies outside the picture, should it depend on the image."""
    slack: float

    @property
    def source(self) -> int:
        return len(self.source_noise)

    @property
    def border_follows_image(self) -> bool:
        return len(self.responsive) - len(self.picture) > tolerances.BORDER_WIDTH + 4 / abs(self.line.step)

    def with_source_reversed(self) -> "AxisTrace":
        line = Line(-self.line.step, self.source - 1 - self.line.origin)
        return replace(self, line=line, source_noise=self.source_noise[::-1])

    def with_output_reversed(self) -> "AxisTrace":
        def mirror(pixels: range) -> range:
            return range(self.size - pixels.stop, self.size - pixels.start)

        return replace(
            self,
            responsive=mirror(self.responsive),
            picture=mirror(self.picture),
            known=mirror(self.known),
            line=Line(-self.line.step, float(self.line.at(self.size - 1))),
            noise=self.noise[::-1],
            curved_noise=None if self.curved_noise is None else self.curved_noise[::-1],
        )


@dataclass(frozen=True, eq=False)
class Trace:
    """Along the output's own axes. A line's step is negative where the picture is mirrored."""

    x: AxisTrace
    y: AxisTrace
    swapped: bool

    @property
    def is_thin(self) -> bool:
        return min(len(self.x.picture), len(self.y.picture)) < tolerances.ENOUGH_SAMPLES

    @property
    def orientation(self) -> Orientation:
        axes = (self.swapped, self.x.line.step < 0, self.y.line.step < 0)
        turn: Orientation = next(name for name in get_args(Orientation) if tuple(axes_of(name)) == axes)
        return turn

    def upright(self, rotated_last: bool) -> tuple[AxisTrace, AxisTrace]:
        """The axes as the resize saw them, if the side turned the image after it, or else before."""
        unmirror = AxisTrace.with_output_reversed if rotated_last else AxisTrace.with_source_reversed
        x, y = (unmirror(axis) if axis.line.step < 0 else axis for axis in (self.x, self.y))
        return (y, x) if rotated_last and self.swapped else (x, y)


def measuring_planes(hosts: Mapping[str, Array], transform: PixelTransform) -> dict[str, Array]:
    """One channel for each measuring pattern, in grey levels. The packed probe supplies absent ones."""

    def levels(name: str, channel: int) -> Array:
        return transform.levels(hosts[name][:, :, channel], channel)

    first = transform.live[0]
    planes = {name: levels(name, first) for name in patterns.MEASURING if name in hosts}
    for name, color in zip(patterns.PACKED_PARTS, "RGB", strict=True):
        if name not in planes:
            channel = transform.names.index(color)
            planes[name] = levels(patterns.PACKED, channel)
            if channel != first:  # The channels of a grey probe differ only by the pad's colour.
                planes[name] += planes["noise"] - levels("noise", channel)
    return {name: planes[name] for name in patterns.MEASURING}


def find_trace(
    hosts: Mapping[str, Array], size: SourceSize, transform: PixelTransform, stale: Array | None
) -> Trace | None:
    """`hosts` holds the output for each measuring pattern, rearranged into an image."""
    channel, curved = transform.live[0], measuring_planes(hosts, transform)
    if stale is not None and stale.shape == curved["noise"].shape:
        curved = {name: np.where(stale, np.float32(np.nan), plane) for name, plane in curved.items()}
    planes = list(curved.values())
    responsive = reduce(np.fmax, planes) - reduce(np.fmin, planes) > tolerances.RESPONDS
    known = np.isfinite(planes[0]) | np.isfinite(planes[2]) | np.isfinite(planes[3])
    if not responsive.any():
        return None
    straight = {name: transform.straighten(plane, channel) for name, plane in curved.items()}
    if transform.curve is not None:
        straight["curved-noise"] = curved["noise"]
    across = _Profiles(straight, responsive, known)
    down = _Profiles({name: plane.T for name, plane in straight.items()}, responsive.T, known.T)
    swapped = _spread(across.of("ramp-y")) + _spread(down.of("ramp-x")) > _spread(
        across.of("ramp-x")
    ) + _spread(down.of("ramp-y"))
    x = across.trace("y" if swapped else "x", size, transform.slack)
    y = down.trace("x" if swapped else "y", size, transform.slack)
    return Trace(x, y, swapped) if x and y else None


def runs_across(ramp: Array) -> bool:
    """Whether one channel of a ramp's output climbs along its rows more often than along its columns."""
    plane = np.nan_to_num(ramp.astype(np.float32))
    climbs = [abs(np.sign(np.diff(plane, axis=axis)).sum()) for axis in (1, 0)]
    return bool(climbs[0] > climbs[1])


def _spread(profile: Array) -> float:
    known = profile[np.isfinite(profile)]
    return float(known.std()) if known.size else 0.0


def _border(ramp: Array, picture: range) -> BorderKind:
    """From the wider of the two borders, read outwards, and the picture, read inwards."""
    if picture.start > len(ramp) - picture.stop:
        outside, inside = ramp[: picture.start][::-1], ramp[picture.start : picture.stop]
    else:
        outside, inside = ramp[picture.stop :], ramp[picture.start : picture.stop][::-1]
    count = min(len(outside), len(inside))
    # The picture's edge is known only to a few pixels.
    within = tolerances.SAME_BORDER + 6 * abs(inside[-1] - inside[0]) / len(inside)
    if count and (np.abs(outside - inside[0]) <= within).all() and _spread(outside) < 1:
        return "repeated"
    return "mirrored" if count and (np.abs(outside[:count] - inside[:count]) <= within).all() else "other"


def _extent(flags: ArrayLike) -> range:
    found = np.flatnonzero(flags)
    return range(found[0], found[-1] + 1)


class _Profiles:
    """The patterns along the rows of some planes, averaged over the middle of the picture."""

    def __init__(self, planes: Mapping[str, Array], responsive: Array, known: Array) -> None:
        self._planes = planes
        self._responsive = responsive
        self._columns = _extent(responsive.any(axis=0))
        self._known = _extent(known.any(axis=0))
        rows = np.flatnonzero(responsive.any(axis=1))
        rows = rows[len(rows) // 4 : len(rows) - len(rows) // 4]
        self._rows = rows[:: max(len(rows) // _SAMPLED_LINES, 1) | 1]

    def of(self, name: str) -> Array:
        plane = self._planes[name]
        columns = slice(self._columns.start, self._columns.stop)
        sample = plane[self._rows, columns].astype(np.float64)
        # A clipped value no longer says what it was, and an overlay never did.
        usable = (sample > 0.01) & (sample < 254.99) & self._responsive[self._rows, columns]
        profile = np.full(plane.shape[1], np.nan)
        if usable.all():
            profile[columns] = sample.mean(axis=0)
        else:
            profile[columns] = _column_effects(sample, usable, rounds=0 if name.startswith("ramp") else 12)
        return profile

    def trace(self, axis: patterns.Axis, size: SourceSize, slack: float) -> AxisTrace | None:
        source = size.width if axis == "x" else size.height
        ramp = self.of(f"ramp-{axis}")
        positions = find_positions(ramp, self.of("wave"), source, slack)
        if positions is None:
            return None
        picture, line = positions.picture, positions.line
        # An edge pixel or two may leave the line, blended with pad or sharpened.
        reach = 4 + 2 / abs(line.step)
        start = self._columns.start if picture.start - self._columns.start <= reach else picture.start
        stop = self._columns.stop if self._columns.stop - picture.stop <= reach else picture.stop
        outside = np.ones(len(ramp), bool)
        outside[start:stop] = False
        return AxisTrace(
            size=len(ramp),
            responsive=self._columns,
            picture=range(start, stop),
            known=self._known,
            line=line,
            error=positions.error,
            is_contradicted=positions.is_contradicted,
            noise=np.where(outside, np.nan, self.of("noise")),
            curved_noise=(
                np.where(outside, np.nan, self.of("curved-noise")) if "curved-noise" in self._planes else None
            ),
            source_noise=patterns.noise(source, axis),
            border=_border(ramp, range(start, stop)),
            slack=slack,
        )


def _column_effects(sample: Array, usable: Array, rounds: int) -> Array:
    """Fit each usable value as a column's part plus a row's part."""
    values = np.where(usable, sample, 0)
    weights = usable.astype(np.float64)
    per_column, per_row = weights.sum(axis=0), np.maximum(weights.sum(axis=1), 1)
    rows = np.zeros(len(sample))
    for _ in range(rounds + 1):
        columns = (values.sum(axis=0) - rows @ weights) / np.maximum(per_column, 1)
        rows = (values.sum(axis=1) - weights @ columns) / per_row
    return np.where(per_column > 0, columns, np.nan)
