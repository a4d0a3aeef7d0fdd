"""Deciding the shape in which a flat run of values is read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array, Shape, is_aligned
from preproc_guard.sides.base import Role
from preproc_guard.sides.buffers.files import UnreadableError
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.buffers.texture import Texture, find_texture
from preproc_guard.spec.model import Layout

_MOST_CHOICES = 6
_FLAT_VALUES = 8


@dataclass(frozen=True)
class Framing:
    shape: Shape
    layout: Layout
    stride: int | None
    """The declared pixels from one row's start to the next."""
    texture: Texture | None

    def __str__(self) -> str:
        rows = f" with rows {self.stride} pixels apart" if self.stride else ""
        return f"{self.shape} in {self.layout.upper()} order{rows}"

    def frame(self, values: Array) -> Array:
        """With a batch axis."""
        height, width, channels = self.shape
        stride = self.stride or width
        values = values[: height * stride * channels]
        if self.layout == "nchw":
            return values.reshape(1, channels, height, stride)[:, :, :, :width]
        return values.reshape(1, height, stride, channels)[:, :, :width]


def find_framing(samples: Sequence[Array], stated: Stated, model: Shape | None, role: Role) -> Framing:
    """The NPU reads packed NHWC unless told otherwise. Training has no such default: its content decides."""
    count, texture = len(samples[0]), find_texture(samples)
    if model and texture and count == math.prod(model) and texture.pitch == model[1] * model[2]:
        # The length of a row is surer than faint colour.
        texture = Texture(model[2], texture.pitch, 1)
    if stated.size or stated.stride:
        shape = _stated_shape(samples, stated, model, texture)
    else:
        found = _measured_shape(samples, model, texture)
        if found is None:
            raise UnreadableError(_no_shape(count, model, texture))
        shape = found
    layout = stated.layout or "nhwc"
    if role == "train" and shape[2] > 1:
        if texture is None:
            raise UnreadableError(
                "shows no picture, so it may be NHWC or NCHW. Save it as .npy, with its shape"
            )
        layout = "nchw" if texture.interleaved == 1 else "nhwc"
    return Framing(shape, layout, stated.stride, texture)


def _stated_shape(
    samples: Sequence[Array], stated: Stated, model: Shape | None, texture: Texture | None
) -> Shape:
    count = len(samples[0])
    if stated.size:
        width, height, channels = stated.size
    elif model:
        (height, width, _), channels = model, None
    else:
        raise UnreadableError("has a stated stride, but nothing gives its width. Pass --dump-size WxH too")
    stride = stated.stride or width
    if stride < width:
        raise UnreadableError(f"is {width} pixels wide, so --dump-stride cannot be {stride}")
    if channels is None:
        exact = next((each for each in (3, 1, 4) if height * stride * each == count), None)
        channels = exact or (texture.channels if texture else model[2] if model else 3)
    shape, needed = Shape(height, width, channels), height * stride * channels
    if count == needed or (count > needed and stated.stride and _is_unused(samples, needed)):
        return shape
    if count > needed and not stated.stride:
        padded = _measured_shape(samples, shape, texture)
        if padded and padded[0] == height and (padded[1] == width or is_aligned(padded[1], width)):
            return padded
    rows = f" with rows {stride} pixels apart" if stated.stride else ""
    raise UnreadableError(
        f"holds {count:,} values, but {shape}{rows} takes {needed:,}. "
        "Check --dump-size, --dump-stride and --dump-dtype"
    )


def _measured_shape(samples: Sequence[Array], model: Shape | None, texture: Texture | None) -> Shape | None:
    count = len(samples[0])
    shown = _shown_shape(count, texture) if texture else None
    if model is None:
        return shown
    height, width, channels = model
    if count == math.prod(model):
        # Any other disorder in a buffer of the right size is the diagnosis's to name.
        is_other_size = shown and shown[2] == channels and not is_aligned(shown[1], width)
        return shown if is_other_size else model
    if texture is None:
        return None
    if count > math.prod(model) and texture.interleaved in (1, channels):
        row = width * texture.interleaved
        wider, remainder = divmod(count, height * channels)
        is_sized_for_padding = not remainder and is_aligned(wider, width)
        if is_sized_for_padding and texture.pitch == row and _is_unused(samples, math.prod(model)):
            return Shape(height, wider, channels)
        used = height * texture.pitch * channels // texture.interleaved
        has_spare_end = used < count and (shown is None or is_aligned(shown[0], height))
        if texture.pitch >= row and (used == count or (has_spare_end and _is_unused(samples, used))):
            pixels, part = divmod(texture.pitch, texture.interleaved)
            if part:  # Rows padded to a number of bytes have no width of their own.
                return model
            if pixels == width:
                return model
            if is_aligned(pixels, width):
                # Garbage would pass for part of the picture, so it is left where the NPU finds it.
                has_garbage = any(
                    _has_garbage(each[:used].reshape(-1, texture.pitch), row) for each in samples
                )
                return model if has_garbage else Shape(height, pixels, channels)
    return shown


def _shown_shape(count: int, texture: Texture) -> Shape | None:
    if count % (texture.pitch * texture.planes) or texture.pitch % texture.interleaved:
        return None
    height, width = count // texture.pitch // texture.planes, texture.pitch // texture.interleaved
    return Shape(height, width, texture.channels)


def _is_unused(samples: Sequence[Array], start: int) -> bool:
    """Whether no picture reaches past `start`."""
    first, *others = (sample[start:] for sample in samples)
    if not others:
        return bool((first == first[0]).all())
    return all(np.array_equal(first, other, equal_nan=True) for other in others)


def _has_garbage(rows: Array, length: int) -> bool:
    """Whether a flat picture, `length` values wide, has more than flat colour beside it."""
    return len(np.unique(rows[:, length:])) > _FLAT_VALUES >= len(np.unique(rows[:, :length]))


def _no_shape(count: int, model: Shape | None, texture: Texture | None) -> str:
    against = f", but the model's {model} takes {math.prod(model):,}" if model else ""
    if texture:
        return (
            f"holds {count:,} values{against}. Its rows are {texture.pitch:,} values long, which leaves "
            f"{count % texture.pitch:,} over: it may be cut short, or have a header or padding. "
            "Write the buffer alone, or pass --dump-size and --dump-stride"
        )
    choices = " or ".join(map(str, _choices(count)))
    return (
        f"holds {count:,} values{against}, and its content shows no rows. "
        f"{f'It may be {choices}. ' if choices else ''}Pass --dump-size WxHxC"
    )


def _choices(count: int) -> list[Shape]:
    """The squarest shapes that hold this many values."""
    shapes = [
        Shape(count // channels // width, width, channels)
        for channels in (3, 1)
        for width in range(8, 2 * math.isqrt(count // channels) + 1)
        if count % (channels * width) == 0 and count // channels // width <= 4 * width
    ]
    return sorted(shapes, key=lambda shape: (-shape[2], abs(math.log(shape[0] / shape[1]))))[:_MOST_CHOICES]
