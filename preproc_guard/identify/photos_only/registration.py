"""Finding where a photo lies in an output, to a fraction of a pixel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure.positions import Line
from preproc_guard.pixels.orientation import orient
from preproc_guard.spec.model import Orientation

_THUMBNAIL = 32
Window = tuple[float, float, float, float]
"""Left, top, width and height, as shares of the source."""


@dataclass(frozen=True)
class AxisPlacing:
    source: int
    size: int
    line: Line

    @property
    def picture(self) -> range:
        inside = np.flatnonzero(
            np.abs(self.line.at(np.arange(self.size)) - (self.source - 1) / 2) <= self.source / 2
        )
        return range(inside[0], inside[-1] + 1) if len(inside) else range(0)

    @property
    def error(self) -> float:
        return 0.25 * max(self.line.step, 1)


@dataclass(frozen=True)
class Placing:
    orientation: Orientation
    x: AxisPlacing
    y: AxisPlacing


def register(photo: Array, output: Array) -> Placing | None:
    """Both are one plane of float32. The output may hold NaN, and have any gain and offset."""
    rows, columns = _without_flat_borders(output)
    if min(len(rows), len(columns)) < 8:
        return None
    picture = output[rows.start : rows.stop, columns.start : columns.stop]
    target = _thumbnail(np.nan_to_num(picture, nan=float(np.nanmean(picture))))
    small = _shrunk(photo, min(320 / max(photo.shape), 1))
    guesses = []
    for orientation in get_args(Orientation):
        turned = np.ascontiguousarray(orient(small, orientation))
        windows = list(_windows(orient(photo, orientation).shape, picture.shape))
        likenesses = [float((_thumbnail(_cut(turned, window)) * target).mean()) for window in windows]
        best = max(likenesses) - tolerances.UPRIGHT_BIAS * (orientation != "none")
        guesses.append((best, orientation, windows[np.argmax(likenesses)]))
    _, orientation, (left, top, across, down) = max(guesses)
    turned = np.ascontiguousarray(orient(photo, orientation))
    height, width = turned.shape
    x, y = _line(left * width, across * width, columns), _line(top * height, down * height, rows)
    inside = np.zeros(output.shape, bool)
    inside[rows.start + 1 : rows.stop - 1, columns.start + 1 : columns.stop - 1] = True
    x, y, likeness = _refine(turned, output, inside & np.isfinite(output), x, y)
    placing = Placing(
        orientation, AxisPlacing(width, output.shape[1], x), AxisPlacing(height, output.shape[0], y)
    )
    is_found = (
        likeness >= tolerances.SAME_PICTURE and min(len(placing.x.picture), len(placing.y.picture)) >= 8
    )
    return placing if is_found else None


def _without_flat_borders(plane: Array) -> tuple[range, range]:
    def varied(along: int) -> range:
        found = np.flatnonzero(np.fmax.reduce(plane, axis=along) > np.fmin.reduce(plane, axis=along))
        return range(found[0], found[-1] + 1) if len(found) else range(0)

    rows, columns = varied(1), varied(0)
    if len(rows) and len(rows) < len(plane):
        plane = plane[rows.start : rows.stop]
        columns = varied(0)
    return rows, columns


def _shrunk(plane: Array, scale: float, scale_down: float | None = None) -> Array:
    size = max(round(plane.shape[1] * scale), 1), max(round(plane.shape[0] * (scale_down or scale)), 1)
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)


def _thumbnail(plane: Array) -> Array:
    small = cv2.resize(plane, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
    return np.asarray((small - small.mean()) / (small.std() + 1e-12))


def _cut(plane: Array, window: Window) -> Array:
    left, top, across, down = np.rint(np.multiply(window, plane.shape[::-1] * 2)).astype(int)
    top, left = min(top, plane.shape[0] - 1), min(left, plane.shape[1] - 1)
    return plane[top : top + max(down, 1), left : left + max(across, 1)]


def _windows(source: tuple[int, ...], picture: tuple[int, ...]) -> Iterator[Window]:
    """The whole source, and the crops that preprocessing commonly takes."""
    unscaled = picture[1] / source[1], picture[0] / source[0]
    covering = unscaled[0] / max(unscaled), unscaled[1] / max(unscaled)
    shares = [(1.0, 1.0), (min(unscaled[0], 1), min(unscaled[1], 1))]
    for zoom in np.geomspace(1, 1.6, 10):
        shares += [(covering[0] / zoom, covering[1] / zoom), (1 / zoom, 1 / zoom)]
    for across, down in shares:
        for lead in (0.5, 0.0, 1.0):
            yield lead * (1 - across), lead * (1 - down), across, down


def _line(start: float, span: float, pixels: range) -> Line:
    step = span / len(pixels)
    return Line(step, start + (0.5 - pixels.start) * step - 0.5)


def _refine(photo: Array, output: Array, usable: Array, x: Line, y: Line) -> tuple[Line, Line, float]:
    """Gauss-Newton on both lines, from blurred to sharp, with gain and offset free."""
    source = _shrunk(photo, min(1.5 / x.step, 1), min(1.5 / y.step, 1))
    across, down = source.shape[1] / photo.shape[1], source.shape[0] / photo.shape[0]
    weight = usable.astype(np.float32)
    target = np.where(usable, (output - output[usable].mean()) / (output[usable].std() + 1e-12), 0).astype(
        np.float32
    )
    every = max(round(np.sqrt(usable.sum() / 12000)), 1)
    rows, columns = (every * index for index in np.nonzero(usable[::every, ::every]))
    likeness = 0.0
    for blur in np.repeat([np.sqrt(usable.sum()) / 50 + 1, 2.0, 1.2], (5, 2, 3)):
        left, top = (x.origin + 0.5) * across - 0.5, (y.origin + 0.5) * down - 0.5
        warp = np.array([[x.step * across, 0, left], [0, y.step * down, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(
            source, warp, output.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        slope_y, slope_x = np.gradient(warped)
        wanted, plain, along_x, along_y, level = (
            cv2.GaussianBlur(plane * weight, (0, 0), blur)[rows, columns].astype(np.float64)
            for plane in (target, warped, slope_x, slope_y, weight)
        )
        basis = np.column_stack([plain, level, along_x, along_x * columns, along_y, along_y * rows])
        solution = np.linalg.lstsq(basis, wanted, rcond=None)[0]
        likeness = float(np.sqrt(max(1 - np.var(wanted - basis @ solution) / (np.var(wanted) + 1e-12), 0)))
        if solution[0] <= 0 or np.abs(solution[[3, 5]]).max() > 0.5 * solution[0]:
            return x, y, 0.0
        shift_x, tilt_x, shift_y, tilt_y = solution[2:] / solution[0]
        x = Line(x.step * (1 + tilt_x), x.origin + x.step * shift_x)
        y = Line(y.step * (1 + tilt_y), y.origin + y.step * shift_y)
    return x, y, likeness
