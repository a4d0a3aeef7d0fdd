"""The weights that each resampler gives to source pixels, along one axis."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.spec.resamplers import RESAMPLERS, Resampler, ResamplerName


@dataclass(frozen=True)
class Filter:
    radius: float
    weigh: Callable[[Array], Array]


def _box(distance: Array) -> Array:
    return np.where((distance > -0.5) & (distance <= 0.5), 1.0, 0.0)


def _triangle(distance: Array) -> Array:
    return np.asarray(np.maximum(1 - np.abs(distance), 0))


def _cubic(distance: Array, a: float) -> Array:
    x = np.minimum(np.abs(distance), 2)
    return np.where(x < 1, ((a + 2) * x - (a + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * a)


def _lanczos(distance: Array, lobes: int) -> Array:
    return np.where(np.abs(distance) < lobes, np.sinc(distance) * np.sinc(distance / lobes), 0)


def _hamming(distance: Array) -> Array:
    return np.where(np.abs(distance) < 1, np.sinc(distance) * (0.54 + 0.46 * np.cos(np.pi * distance)), 0)


def filter_of(resampler: Resampler) -> Filter:
    """Pillow, and torch when it imitates Pillow's antialiasing, have their own cubic and Lanczos."""
    if resampler.kernel == "cubic":
        return Filter(2, partial(_cubic, a=-0.5 if resampler.antialias else -0.75))
    if resampler.kernel == "lanczos":
        lobes = 3 if resampler.antialias else 4
        return Filter(lobes, partial(_lanczos, lobes=lobes))
    if resampler.kernel == "hamming":
        return Filter(1, _hamming)
    return Filter(1, _triangle) if resampler.kernel == "linear" else Filter(0.5, _box)


# These differ only in the precision of their arithmetic.
_SAME_WEIGHTS: dict[ResamplerName, ResamplerName] = {
    "opencv-linear-exact": "opencv-linear",
    "torch-bilinear": "opencv-linear",
    "torch-bicubic": "opencv-cubic",
    "torch-bilinear-antialias": "pillow-bilinear",
    "torch-bicubic-antialias": "pillow-bicubic",
}


@dataclass(frozen=True, eq=False)
class Taps:
    """Output pixel `i` is the sum of `weights[i] * source[indices[i]]`. Both are (resized, k)."""

    indices: Array
    weights: Array

    def __post_init__(self) -> None:
        # Cached taps are shared.
        self.indices.flags.writeable = self.weights.flags.writeable = False

    def apply(self, profile: Array) -> Array:
        return np.asarray(np.einsum("ik,ik->i", profile[self.indices], self.weights))


def taps(name: ResamplerName, span: int, resized: int, *, other_axis_enlarges: bool = False) -> Taps:
    """From `span` pixels to `resized`. Names whose weights are the same share one object."""
    if span == resized:
        return library_taps("opencv-nearest", span, span)
    name = _SAME_WEIGHTS.get(name, name)
    if name == "pillow-bilinear" and resized > span:
        name = "opencv-linear"
    if name == "opencv-area" and (resized > span or other_axis_enlarges):
        return _opencv_enlarging_area(span, resized)
    return library_taps(name, span, resized)


@lru_cache(maxsize=1024)
def library_taps(name: ResamplerName, span: int, resized: int) -> Taps:
    """As `taps`, but down to the rounding of this very library. `opencv-area` must shrink both axes."""
    resampler = RESAMPLERS[name]
    if resampler.kernel == "nearest":
        return _picking(_nearest_indices(name, span, resized), span)
    if name == "torch-area":
        edges = np.arange(resized + 1) * span
        return _averaging(edges[:-1] // resized, -(-edges[1:] // resized), span)
    if resampler.antialias and name != "opencv-area":
        number: Any = np.float32 if resampler.library == "torch" else np.float64
        step = number(span) / number(resized)
        return _antialiased(resampler, span, (np.arange(resized, dtype=number) + 0.5) * step, float(step))
    return taps_at(name, span, _positions(resampler, span, resized), span / resized)


def taps_at(name: ResamplerName, span: int, positions: Array, step: float) -> Taps:
    """The kernel centred on `positions`, where pixel centres are whole numbers.

    `step` is source pixels per output pixel. A nearest kernel takes the closest pixel, whatever its grid.
    """
    resampler = RESAMPLERS[name]
    positions = np.asarray(positions, np.float64)
    centres = positions + 0.5
    if resampler.kernel == "nearest":
        return _picking(np.floor(centres), span)
    if name == "opencv-area":
        return _averaging(centres - step / 2, centres + step / 2, span)
    if name == "torch-area":
        # The margin keeps an edge that is whole but for rounding from taking in one more pixel.
        reach = step / 2 - 1e-9
        return _averaging(np.floor(centres - reach), np.ceil(centres + reach), span)
    if resampler.antialias:
        return _antialiased(resampler, span, centres, step)
    shape = filter_of(resampler)
    indices = _runs(np.floor(positions) - shape.radius + 1, int(2 * shape.radius))
    weights = shape.weigh(indices - positions[:, None])
    if name == "rockchip-bilinear":
        # Past the last pixel, Rockchip's demos take the one before it.
        indices[indices == span] = span - 2
    return _normalized(indices, weights, span)


def _positions(resampler: Resampler, span: int, resized: int) -> Array:
    number: Any = np.float64 if resampler.library == "opencv" else np.float32
    index = np.arange(resized, dtype=number)
    if resampler.grid == "align-corners":
        return np.asarray(index * (number(span - 1) / number(max(resized - 1, 1))))
    if resampler.library == "onnx":
        return np.asarray(index / (number(resized) / number(span)))
    step = number(span) / number(resized)
    if resampler.grid == "asymmetric":
        return np.asarray(index * step)
    if resampler.kernel == "cubic":
        # Here torch fuses the multiplication and the subtraction, so it rounds once.
        return np.asarray(float(step) * (np.arange(resized) + 0.5) - 0.5, number)
    return np.asarray(step * (index + 0.5) - 0.5)


def _nearest_indices(name: ResamplerName, span: int, resized: int) -> Array:
    """Each library rounds a position that lies on a pixel's edge in its own way."""
    if name == "opencv-nearest":
        return np.asarray(np.arange(resized) * (1 / (resized / span)))
    if name == "pillow-nearest":
        steps = np.full(resized, span / resized)
        steps[0] /= 2
        return np.cumsum(steps)
    index = np.arange(resized, dtype=np.float32) + (0.5 if name == "torch-nearest-exact" else 0)
    return np.asarray(index * (np.float32(span) / np.float32(resized)))


@lru_cache(maxsize=256)
def _opencv_enlarging_area(span: int, resized: int) -> Taps:
    """INTER_AREA blends two neighbours on both axes as soon as either axis enlarges."""
    scale, index = resized / span, np.arange(resized)
    first = np.floor(index * (1 / scale))
    overhang = (index + 1 - (first + 1) * scale).astype(np.float32).astype(np.float64)
    share = np.maximum(overhang, 0) % 1
    return _normalized(_runs(first, 2), np.stack([1 - share, share], axis=1), span)


def _antialiased(resampler: Resampler, span: int, centres: Array, step: float) -> Taps:
    """Pillow's way: the filter widens by the step, and is cut off at the image's edge."""
    shape, width = filter_of(resampler), max(step, 1.0)
    support = shape.radius * width
    centres = centres.clip(0.25, span - 0.25) if centres.min() < 0 or centres.max() > span else centres
    first = np.maximum(np.floor(centres - support + 0.5), 0)
    stop = np.minimum(np.floor(centres + support + 0.5), span)
    indices = _runs(first, int((stop - first).max()))
    weights = shape.weigh((indices - centres[:, None] + 0.5) * (1 / width))
    return _normalized(indices, weights * (indices < stop[:, None]), span)


def _averaging(starts: Array, stops: Array, span: int) -> Taps:
    """Each pixel counts by how much of it lies between a start and a stop."""
    first = np.floor(starts)
    indices = _runs(first, math.ceil((stops - first).max()))
    overlap = np.minimum(indices + 1, stops[:, None]) - np.maximum(indices, starts[:, None])
    return _normalized(indices, np.maximum(overlap, 0), span)


def _picking(positions: Array, span: int) -> Taps:
    return _normalized(_runs(positions, 1), np.ones((len(positions), 1)), span)


def _runs(first: Array, length: int) -> Array:
    return np.asarray(first.astype(np.intp)[:, None] + np.arange(max(length, 1)))


def _normalized(indices: Array, weights: Array, span: int) -> Taps:
    totals = np.einsum("ik->i", weights)[:, None]
    # Pillow's box can fall between two pixels by rounding, and then gives 0.
    return Taps(np.minimum(np.maximum(indices, 0), span - 1), weights / np.where(totals == 0, 1, totals))
