"""From an image and its boxes to a batch of crops."""

from typing import Any

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError, SpecError
from preproc_guard.pixels.orientation import axes_of, inverse, orient_packed
from preproc_guard.pixels.regions import cut_window, grid_of, sample, to_edges, whole_edges
from preproc_guard.runtime.fitting import Fitter, pixel_type
from preproc_guard.runtime.normalizing import Normalizer
from preproc_guard.runtime.source import ImageInput, InputColor, Source, open_source
from preproc_guard.spec.model import Orientation, Spec

_FARTHEST = 1e9


def crop_boxes(
    spec: Spec, normalizer: Normalizer, image: ImageInput, boxes: Any, color: InputColor | None
) -> Array:
    """NxHxWxC, in the form that a model built with `rknn_config` takes."""
    roi = spec.roi
    if roi is None:
        raise SpecError("The spec has no `roi` section, so it does not say how boxes become crops.")
    numbers = _checked_boxes(boxes)
    source = open_source(image, color, spec)
    # The boxes are in the caller's coordinates, so each crop is cut first and turned afterwards.
    pixels = turned(np.atleast_3d(np.asarray(source.pixels)), inverse(source.turn))
    height, width = pixels.shape[:2]
    scale = (width, height) if roi.units == "normalized" else (1, 1)
    edges = to_edges(numbers, roi.order, scale)
    for index in np.flatnonzero((edges[:, 2:] < edges[:, :2]).any(axis=1)):
        raise ImageError(
            f"Box {index} is {numbers[index].tolist()}, which ends before it starts when read as "
            f"`order: {roi.order}`."
        )
    shape = (len(numbers), spec.size.height, spec.size.width, spec.channels)
    outside = (roi.outside_value,) * spec.channels
    batch: Array = np.empty(shape, pixel_type(spec) if roi.rounding else np.float32)
    if roi.rounding:
        fitter = Fitter(spec, spec.color)
        windows = whole_edges(numbers, roi.order, scale, roi.rounding, roi.round_sizes)
        for crop, window in zip(batch, windows, strict=True):
            cut = cut_window(pixels, window, outside if roi.outside == "pad" else None)
            fitter.fit(Source(turned(cut, source.turn), source.color, "none"), crop)
    else:
        grid, border = grid_of(roi)
        rows, columns = shape[2:0:-1] if axes_of(source.turn)[0] else shape[1:3]
        for crop, (left, top, right, bottom) in zip(batch, edges.tolist(), strict=True):
            x = grid.positions(left, right, width, columns, roi.sampling_ratio)
            y = grid.positions(top, bottom, height, rows, roi.sampling_ratio)
            sampled = turned(sample(pixels, x, y, border, outside), source.turn)
            crop[...] = sampled if source.color == spec.color else sampled[..., ::-1]
    return for_the_npu(spec, normalizer, batch)


def for_the_npu(spec: Spec, normalizer: Normalizer, batch: Array) -> Array:
    if spec.rknn.normalize_on == "npu":
        return batch
    normalized = np.empty(batch.shape, np.float32)
    for crop, out in zip(batch, normalized, strict=True):
        normalizer.interleaved(crop, out)
    return normalized


def turned(pixels: Array, turn: Orientation) -> Array:
    return pixels if turn == "none" else orient_packed(pixels, turn)


def _checked_boxes(boxes: Any) -> Array:
    if hasattr(boxes, "detach"):
        boxes = boxes.detach().cpu()
    try:
        given = np.asarray(boxes)
    except (TypeError, ValueError):
        given = np.asarray(None)
    if given.dtype.kind not in "uif":
        raise ImageError(
            f"`boxes` must be rows of numbers, all of one length. This {type(boxes).__name__} is not."
        )
    if given.shape[:1] == (0,):
        return np.empty((0, 4))
    if given.ndim not in (1, 2) or given.shape[-1] < 4:
        raise ImageError(f"`boxes` has shape {given.shape}. Pass (N, 4), or more columns after those four.")
    numbers: Array = np.atleast_2d(given)[:, :4].astype(
        np.float32 if given.dtype == np.float32 else np.float64
    )
    for index in np.flatnonzero(~(np.abs(numbers) < _FARTHEST).all(axis=1)):
        raise ImageError(f"Box {index} is {numbers[index].tolist()}, which is no place in an image.")
    return numbers
