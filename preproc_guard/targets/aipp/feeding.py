"""The host's array against `input_format` and `src_image_size`.

AIPP takes bytes on trust. Each misfit is named and then set right, so that later faults show in the same run.
"""

from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.finding import Finding
from preproc_guard.targets.aipp.config import Extent, Op
from preproc_guard.targets.aipp.fields import CHANNELS, GRAY, RGB, XRGB, YUV, FieldValue, written
from preproc_guard.targets.aipp.stage import crop_fits

_FORMATS = {1: GRAY, 3: RGB, 4: XRGB}
_WORDS = {GRAY: "one grey channel", RGB: "three channels", XRGB: "four channels", YUV: "a YUV 4:2:0 frame"}
_AS_BYTES = "AIPP reads the buffer as interleaved uint8, at the configured format and size."


@dataclass(frozen=True)
class Fed:
    image: Array
    """HxWxC, or the rows of a YUV frame."""
    size: Extent
    op: Op
    """As it would be with the faults fixed."""
    faults: tuple[Finding, ...]


def buffer_shape(op: Op, model: Extent | None) -> tuple[int, int, int] | None:
    """Rows, columns and channels of the array that the op takes."""
    size = op.source_size(model)
    if size is None:
        return None
    return size.height * 3 // 2 if op.format == YUV else size.height, size.width, CHANNELS[op.format]


def feed(op: Op, array: Array, model: Extent | None) -> Fed | None:
    """None if the array holds no image."""
    shaped = _as_image(array, buffer_shape(op, model))
    if shaped is None:
        return None
    (image, is_planar), wanted, faults = shaped, op.source_size(model), []
    if is_planar:
        faults.append(_layout_fault(op, array))
    if image.dtype != np.uint8:
        faults.append(_type_fault(op, image))
        image = image.astype(np.float32)
    given = _format_of(image, op, wanted)
    if given != op.format:
        fixed: dict[str, FieldValue] = {"input_format": given}
        if YUV in (given, op.format):
            fixed |= {"csc_switch": given == YUV, "rbuv_swap_switch": False}
        faults.append(_format_fault(op, given, fixed))
        op = op.changed(fixed)
    size = Extent(image.shape[1], len(image) * 2 // 3 if given == YUV else len(image))
    if wanted and size != wanted:
        fixed = {"src_image_size_w": size.width, "src_image_size_h": size.height}
        if op["crop"] and (size == model or not crop_fits(op, size, model)):
            fixed["crop"] = False
        if op["padding"] and size == model:
            fixed["padding"] = False
        faults.append(_size_fault(op, size, wanted, fixed if size == model else None))
        op = op.changed(fixed)
    return Fed(image[:, :, 0] if given == YUV else image, size, op, tuple(faults))


def _as_image(array: Array, wanted: tuple[int, int, int] | None) -> tuple[Array, bool] | None:
    """HxWxC, and whether it was channels-first."""
    if array.dtype.kind not in "uifb" or array.size == 0:
        return None
    if wanted and sum(side > 1 for side in array.shape) == 1 and array.size == np.prod(wanted):
        return array.reshape(wanted), False
    while array.ndim > 3:
        array = array[0]
    if array.ndim == 2:
        return array[:, :, None], False
    if array.ndim == 3 and array.shape[2] in _FORMATS:
        return array, False
    if array.ndim == 3 and len(array) in _FORMATS:
        return np.moveaxis(array, 0, 2), len(array) > 1
    return None


def _format_of(image: Array, op: Op, wanted: Extent | None) -> str:
    rows, columns, channels = image.shape
    if channels > 1 or rows % 3 or columns % 2 or (columns, rows) == wanted:
        return _FORMATS[channels]
    return YUV if op.format == YUV or (columns, rows * 2 // 3) == wanted else GRAY


def _layout_fault(op: Op, array: Array) -> Finding:
    return op.finding(
        "layout.declared",
        ["input_format"],
        "Deployment's array is channels-first, but a model with AIPP takes NHWC.",
        "an NHWC array, whatever the model's own layout",
        f"shape {array.shape}",
        _AS_BYTES,
        "Keep height, width, channels: drop the host's transpose.",
    )


def _type_fault(op: Op, image: Array) -> Finding:
    return op.finding(
        "dtype.unsupported",
        ["input_format"],
        f"Deployment's array is {image.dtype}, but {op.format} is uint8.",
        "uint8",
        str(image.dtype),
        f"{_AS_BYTES} The rest of this check takes the array's values as they were meant.",
        "Give the unscaled uint8 pixels, and normalise with mean_chn, min_chn and var_reci_chn.",
    )


def _format_fault(op: Op, given: str, fixed: dict[str, FieldValue]) -> Finding:
    matrix = ", with the matrix for your frames" if given == YUV else ""
    return op.finding(
        "color-space.model" if YUV in (given, op.format) else "channel-order.count",
        ["input_format"],
        f"Deployment gives {_WORDS[given]}, but {op.format} is {_WORDS[op.format]}.",
        _WORDS[op.format],
        _WORDS[given],
        _AS_BYTES,
        f"{written(fixed)}  # or convert on the host{matrix}",
    )


def _size_fault(op: Op, size: Extent, wanted: Extent, fixed: dict[str, FieldValue] | None) -> Finding:
    is_turned = size == (wanted.height, wanted.width)
    on_host = f"Make the host's image {wanted}, or set src_image_size_w and src_image_size_h to its size."
    return op.finding(
        "model.input",
        ["src_image_size_w", "src_image_size_h"],
        f"Deployment gives a {size} image, but AIPP takes {wanted}.",
        str(wanted),
        str(size),
        "Width and height are swapped. " * is_turned + f"{_AS_BYTES} It never resizes.",
        f"{written(fixed, 4)}  # or make the host's image {wanted}" if fixed else on_host,
    )
