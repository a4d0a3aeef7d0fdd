"""Carrying out a geometry plan on pixels."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError
from preproc_guard.pixels.images import MAX_IMAGE_PIXELS
from preproc_guard.pixels.resize import library_flag, resize, resize_with_opencv
from preproc_guard.spec.geometry import AxisPlan, Plan
from preproc_guard.spec.resamplers import RESAMPLERS, ResamplerName

Picture = Array | Image.Image
"""HxW or HxWxC pixels, or a PIL image in mode RGB or L, which Pillow can resize without a copy."""


def render_plan(
    image: Picture,
    plan: Plan,
    resampler: ResamplerName | None,
    pad: Sequence[float],
    *,
    round_pixels: bool = False,
    swap_channels: bool = False,
    out: Array | None = None,
) -> Array:
    """HxWxC: uint8, or float32 where the source, the resampler or a fractional pad needs it.

    `swap_channels` turns RGB to BGR or back, and `pad` is in the result's order. A contiguous `out` sets
    the result's type.
    """
    _refuse_huge(plan)
    x, y = plan.x, plan.y
    if plan.fits_first:
        image = _cut_span(_as_array(image), plan, pad[::-1] if swap_channels else pad)
    if not plan.resizes:
        resampler = None
    elif resampler is None:
        raise ValueError("The plan resizes, so it needs a resampler.")
    if out is None:
        floats = (
            (isinstance(image, np.ndarray) and image.dtype != np.uint8)
            or (resampler is not None and RESAMPLERS[resampler].gives_floats and not round_pixels)
            or (plan.pads and is_fractional(pad))
        )
        out = np.empty((y.size, x.size, _channels(image)), np.float32 if floats else np.uint8)
    rows, columns = _covered(y), _covered(x)
    content = out[rows, columns]
    if content.size:
        # OpenCV copies a picture before it converts it in place.
        drawn = np.empty(content.shape, content.dtype) if swap_channels else content
        _draw(drawn, image, plan, resampler, round_pixels)
        if swap_channels:
            cv2.cvtColor(drawn, cv2.COLOR_BGR2RGB, dst=content)
    if content.shape != out.shape:
        _fill_around(out, rows, columns, pad)
    return out


def is_fractional(pad: Sequence[float]) -> bool:
    """Whether uint8 cannot hold this pad."""
    return any(value % 1 or not 0 <= value <= 255 for value in pad)


def _draw(
    content: Array, image: Picture, plan: Plan, resampler: ResamplerName | None, round_pixels: bool
) -> None:
    size = (plan.x.resized, plan.y.resized)
    if resampler is not None:
        library = RESAMPLERS[resampler].library
        if library == "pillow" and isinstance(image, Image.Image):
            image = image.resize(size, library_flag(resampler))
        else:
            image = _as_array(image)
            if library == "opencv" and content.shape[1::-1] == size and content.dtype == image.dtype:
                resize_with_opencv(image, resampler, *size, out=content)
                return
            image = resize(image, resampler, *size)
            if round_pixels and RESAMPLERS[resampler].gives_floats:
                image = np.rint(image).clip(0, 255)
    top, left = max(-plan.y.offset, 0), max(-plan.x.offset, 0)
    bottom, right = top + content.shape[0], left + content.shape[1]
    if isinstance(image, Image.Image):
        content[...] = _as_array(image.crop((left, top, right, bottom)))
    else:
        content[...] = _as_array(image)[top:bottom, left:right]


def _cut_span(image: Array, plan: Plan, pad: Sequence[float]) -> Array:
    """The part of the source that is resized, padded where it lies outside."""
    x, y = plan.x, plan.y
    inside = image[max(y.start, 0) : max(y.start + y.span, 0), max(x.start, 0) : max(x.start + x.span, 0)]
    if inside.shape[:2] == (y.span, x.span):
        return inside
    padded = np.empty((y.span, x.span, image.shape[2]), np.float32 if is_fractional(pad) else image.dtype)
    top, left = max(-y.start, 0), max(-x.start, 0)
    rows, columns = slice(top, top + inside.shape[0]), slice(left, left + inside.shape[1])
    padded[rows, columns] = inside
    _fill_around(padded, rows, columns, pad)
    return padded


def _fill_around(canvas: Array, rows: slice, columns: slice, pad: Sequence[float]) -> None:
    # numpy copies whole rows many times faster than it repeats one pixel.
    line = _pad_line(tuple(pad), canvas.shape[1:], canvas.dtype.str)
    if rows.stop - rows.start < len(canvas):
        canvas[: rows.start] = canvas[rows.stop :] = line
    if columns.stop - columns.start < len(line):
        canvas[rows, : columns.start] = line[: columns.start]
        canvas[rows, columns.stop :] = line[columns.stop :]


@lru_cache(maxsize=16)
def _pad_line(pad: tuple[float, ...], shape: tuple[int, ...], dtype: str) -> Array:
    return np.full(shape, pad, dtype)


def _covered(axis: AxisPlan) -> slice:
    covered = axis.covered
    return slice(covered.start, max(covered.stop, covered.start))


def _refuse_huge(plan: Plan) -> None:
    x, y = plan.x, plan.y
    for width, height in ((x.span, y.span), (x.resized, y.resized)):
        if width * height > max(MAX_IMAGE_PIXELS, x.source * y.source):
            raise ImageError(
                f"The image is {x.source}x{y.source}, too long and thin for this spec: "
                f"it would become {width}x{height} on the way."
            )


def _channels(image: Picture) -> int:
    return len(image.getbands()) if isinstance(image, Image.Image) else _as_array(image).shape[2]


def _as_array(image: Picture) -> Array:
    array = np.asarray(image)
    return array[:, :, None] if array.ndim == 2 else array
