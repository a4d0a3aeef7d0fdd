"""Boxes, the whole pixels that they cut, and the bilinear grids that sample them.

Edges are x1, y1, x2, y2 in pixels, where the first pixel reaches from 0 to 1. Positions of samples count
pixel centres as whole numbers.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError
from preproc_guard.pixels.images import MAX_IMAGE_PIXELS
from preproc_guard.pixels.kernels import Taps
from preproc_guard.pixels.resize import resize_by_taps
from preproc_guard.spec.roi import BoxOrder, BoxRounding, Roi

Border = Literal["roi-align", "cut", "blend", "repeat"]
"""Beyond the outer pixels' centres a sample is: the edge for one pixel and then the outside value; that value
at once; a blend of the two; or the edge for ever."""

_ROUNDERS: dict[BoxRounding, Callable[[Array], Array]] = {
    "truncate": np.trunc,
    "floor": np.floor,
    "round": np.rint,
    "half-up": lambda values: np.floor(values + 0.5),
    "outward": lambda values: np.concatenate([np.floor(values[..., :2]), np.ceil(values[..., 2:])], axis=-1),
}
# A box that ends on the image's edge must not lose its last row to the rounding of a sum.
_ON_THE_EDGE = 1e-4


def to_edges(boxes: Array, order: BoxOrder, scale: tuple[float, float] = (1, 1)) -> Array:
    """`scale` is pixels per unit in x and y. The arithmetic keeps the boxes' type, as users' code does."""
    if order == "yxyx":
        boxes = boxes[..., [1, 0, 3, 2]]
    factors = np.array([*scale, *scale], boxes.dtype)
    first, second = boxes[..., :2], boxes[..., 2:]
    if order == "xywh":
        boxes = np.concatenate([first, first + second], axis=-1)
    elif order == "cxcywh":
        boxes = np.concatenate([first - second / 2, first + second / 2], axis=-1)
    return np.asarray(boxes * factors)


def from_edges(edges: Array, order: BoxOrder, scale: tuple[float, float] = (1, 1)) -> Array:
    boxes = edges / np.array([*scale, *scale])
    first, second = boxes[..., :2], boxes[..., 2:]
    if order == "xywh":
        return np.concatenate([first, second - first], axis=-1)
    if order == "cxcywh":
        return np.concatenate([(first + second) / 2, second - first], axis=-1)
    return np.asarray(boxes[..., [1, 0, 3, 2]] if order == "yxyx" else boxes)


def whole_edges(
    boxes: Array, order: BoxOrder, scale: tuple[float, float], rounding: BoxRounding, round_sizes: bool
) -> Array:
    edges = to_edges(boxes, order, scale)
    if not round_sizes:
        return _ROUNDERS[rounding](edges)
    # A stated size is taken as it is: (x + w) - x may fall just short of a whole w.
    is_stated = order in ("xywh", "cxcywh")
    sizes = boxes[..., 2:] * np.array(scale, boxes.dtype) if is_stated else edges[..., 2:] - edges[..., :2]
    return to_edges(_ROUNDERS[rounding](np.concatenate([edges[..., :2], sizes], axis=-1)), "xywh")


def cut_window(image: Array, edges: Array, outside: Sequence[float] | None) -> Array:
    """At least one pixel of an HxWxC image. What lies outside is clipped away, or else holds `outside`."""
    height, width, channels = image.shape
    left, top, right, bottom = map(int, edges)
    if outside is None:
        left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
        return image[top : max(bottom, top + 1), left : max(right, left + 1)]
    rows, columns = max(bottom - top, 1), max(right - left, 1)
    inside = image[max(top, 0) : max(top + rows, 0), max(left, 0) : max(left + columns, 0)]
    if inside.shape[:2] == (rows, columns):
        return inside
    if rows * columns > MAX_IMAGE_PIXELS:
        raise ImageError(f"A box is {columns}x{rows} pixels, too large to pad. Check the boxes' units.")
    window = np.full((rows, columns, channels), outside, image.dtype)
    top, left = max(-top, 0), max(-left, 0)
    window[top : top + inside.shape[0], left : left + inside.shape[1]] = inside
    return window


@dataclass(frozen=True)
class BoxGrid:
    """Where the samples lie in a box that is not rounded."""

    spacing: Literal["bins", "ends", "starts"]
    """Spread within equal bins, from end to end of the box, or at the start of each bin."""
    shifts: tuple[float, float] = (0.0, 0.0)
    """Added to the box's two edges."""
    spans_centres: bool = False
    """The whole image reaches from its first pixel's centre to its last one's."""
    least_size: float = 0.0

    def positions(self, start: float, stop: float, length: int, count: int, ratio: int = 1) -> Array:
        """(count, samples per output pixel). A `ratio` of 0 takes about one sample per source pixel."""
        if self.spans_centres:
            start, stop = start * (length - 1) / length, stop * (length - 1) / length
        start, stop = start + self.shifts[0], stop + self.shifts[1]
        if self.spacing == "ends":
            return (np.linspace(start, stop, count) if count > 1 else np.array([(start + stop) / 2]))[:, None]
        size = max(stop - start, self.least_size)
        if self.spacing == "starts":
            return np.asarray(start + np.arange(count)[:, None] * size / count)
        if not ratio:
            # In float32, as the libraries do it, since the count jumps at each whole number.
            ratio = max(math.ceil((np.float32(stop) - np.float32(start)) / np.float32(count)), 1)
        if ratio * count > max(1 << 16, 4 * length):
            raise ImageError(f"A box is {size:.0f} pixels long, too large to sample. Check the boxes' units.")
        return np.asarray(
            start + (np.arange(count)[:, None] + (np.arange(ratio) + 0.5) / ratio) * size / count
        )


ALIGNED = BoxGrid("bins", (-0.5, -0.5))
UNALIGNED = BoxGrid("bins", least_size=1.0)
CROP_AND_RESIZE = BoxGrid("ends", spans_centres=True)


def grid_of(roi: Roi) -> tuple[BoxGrid, Border]:
    if roi.sampling == "crop-and-resize":
        return CROP_AND_RESIZE, "cut"
    return ALIGNED if roi.aligned else UNALIGNED, "roi-align"


def sample(image: Array, x: Array, y: Array, border: Border, outside: Sequence[float]) -> Array:
    """The mean of the bilinear samples at each output pixel's positions: HxWxC float32."""
    (across, left, right), (down, top, bottom) = (
        _taps(positions, length, border) for positions, length in ((x, image.shape[1]), (y, image.shape[0]))
    )
    result = resize_by_taps(image[top:bottom, left:right], across, down)
    if any(outside):
        missing = 1 - np.outer(down.weights.sum(axis=1), across.weights.sum(axis=1))
        result += (missing[:, :, None] * np.asarray(outside)).astype(np.float32)
    return result


def _taps(positions: Array, length: int, border: Border) -> tuple[Taps, int, int]:
    """Into the pixels from the first number up to the second."""
    clamped = positions.clip(-1, length) if border == "blend" else positions.clip(0, length - 1)
    first = np.floor(clamped)
    indices = np.stack([first, first + 1], axis=-1).astype(np.intp)
    weights = np.stack([1 - (clamped - first), clamped - first], axis=-1) / positions.shape[1]
    if border == "blend":
        weights *= (indices >= 0) & (indices < length)
    elif border != "repeat":
        reach = 1.0 if border == "roi-align" else _ON_THE_EDGE
        weights *= (np.abs(positions - clamped) <= reach)[..., None]
    indices = indices.clip(0, length - 1).reshape(len(positions), -1)
    low = int(indices.min())
    return Taps(indices - low, weights.reshape(len(positions), -1)), low, int(indices.max()) + 1
