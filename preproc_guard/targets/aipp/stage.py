"""What AIPP does to an image, in its order: swap, crop, convert the colours, normalise, pad.

- The input is uint8 and NHWC: RGB888_U8, XRGB8888_U8, YUV400_U8 or YUV420SP_U8. A size of 0 means the
  model's.
- `rbuv_swap_switch` swaps R with B, but U with V in a YUV frame. `ax_swap_switch` is for a filler byte
  that comes first.
- From YUV, colours are `matrix @ (x - input_bias) >> 8`. From RGB, they are `(matrix @ x >> 8) +
  output_bias`.
- `mean_chn` is an integer. It and `min_chn` run from 0 to 255. The pad is up to 32 pixels a side.

Three things are assumed where the guide is silent: the matrix's result is clipped to 0-255, each chroma
sample serves its own 2x2 pixels, and a grey model takes the first channel. The float16 rounding of
`min_chn`, `var_reci_chn` and the result is not modelled.

The Chinese sources and the code are the basis. The English pages were seen only in excerpts.

- The order of steps, and the fields' types, ranges and defaults: the ATC guide's "Configuration File
  Template", and its Chinese source, docs/zh/user_guides/atc_tools/AIPP/config_file_template.md in
  github.com/hicann/ge.
- The matrices, even offsets and the output's size: its "CSC Configuration" and "Cropping and Padding
  Configuration". The formula: its "Normalization Configuration". The guide is at
  www.hiascend.com/document, in the pages atlasatc_16_0021 to atlasatc_16_0025.
- Required and repeated fields, and the default matrices: ge/proto/insert_op.proto and
  ge/graph/preprocess/insert_op/ge_aipp_op.cc in github.com/mindspore-ai/graphengine.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.targets.aipp.config import Extent, Op
from preproc_guard.targets.aipp.fields import GRAY, MATRIX, RGB, XRGB, YUV, FieldValue, numbered, written
from preproc_guard.targets.rknn.stage import NpuStage, Setting

CONSTANTS = (*numbered("var_reci_chn"), *numbered("mean_chn"), *numbered("min_chn"))
_LEAST_FACTOR = 1e-9
_FAR_BEYOND_WHITE = 1000
_LUMA = (77, 150, 29, 0, 0, 0, 0, 0, 0)


def unpack_yuv(frame: Array, *, is_planar: bool = False) -> Array:
    """From the rows of a 4:2:0 frame to HxWx3, with the chroma in the order of its bytes."""
    height, width = len(frame) * 2 // 3, frame.shape[1]
    if is_planar:
        chroma = np.moveaxis(frame[height:].reshape(2, height // 2, width // 2), 0, 2)
    else:
        chroma = frame[height:].reshape(height // 2, width // 2, 2)
    return np.dstack([frame[:height], chroma.repeat(2, axis=0).repeat(2, axis=1)])


def pixels_for_model(op: Op, image: Array, model: Extent | None, channels: int | None) -> Array:
    """Everything but the normalisation. `image` is HxWxC, unpacked if it is YUV.

    The pad is a tensor value, so it stands here as the pixel that would normalise to it.
    """
    image = convert_colors(op, _crop(op, image, model), channels)
    top, bottom, left, right = op.padding
    if not any(op.padding):
        return image
    pad = pad_pixel(op, image.shape[2])
    if pads_with_a_pixel(op):
        # The lint names that, and a pad so far out of range would drown every other measurement.
        pad[:] = op["padding_value"]
    fits = image.dtype == np.uint8 and bool((pad == np.rint(pad).clip(0, 255)).all())
    height, width, count = image.shape
    canvas = np.empty((top + height + bottom, left + width + right, count), np.uint8 if fits else np.float32)
    canvas[...] = pad
    canvas[top : top + height, left : left + width] = image
    return canvas


def convert_colors(op: Op, image: Array, channels: int | None) -> Array:
    """Both swaps, then the matrix. `channels` are the model's."""
    if op.format == GRAY:
        return image
    order = [0, 1, 2]
    if op["rbuv_swap_switch"]:
        order = [0, 2, 1] if op.format == YUV else [2, 1, 0]
    if op.format == XRGB:
        order = [(index + bool(op["ax_swap_switch"])) % 4 for index in (*order, 3)]
    image = image[..., order if channels == 4 and not op["csc_switch"] else order[:3]]
    if op["csc_switch"]:
        image = _multiply(op, image)
    return image[..., :1] if gives_gray(op, channels) else image


def gives_gray(op: Op, channels: int | None) -> bool:
    """A grey model takes the first channel. Where the model is unknown, empty rows say that it is grey."""
    if op.format == GRAY:
        return True
    if channels is None:
        return bool(op["csc_switch"]) and not op.numbers(MATRIX[3:]).any()
    return channels == 1 and (op.format == YUV or bool(op["csc_switch"]))


def crop_fits(op: Op, source: Extent, model: Extent | None) -> bool:
    kept, start = op.kept_size(model) or Extent(1, 1), op.extent("load_start_pos")
    return start.width + kept.width <= source.width and start.height + kept.height <= source.height


def pad_pixel(op: Op, channels: int) -> Array:
    stage = stage_of(op, channels)
    return np.asarray(np.round(float(op["padding_value"]) * np.array(stage.std) + stage.mean, 4))


def pads_with_a_pixel(op: Op) -> bool:
    """Whether `padding_value` is evidently meant as a pixel: as a tensor value it is far beyond white."""
    is_pixel = 0 < float(op["padding_value"]) <= 255
    return any(op.padding) and is_pixel and bool(pad_pixel(op, 1)[0] > _FAR_BEYOND_WHITE)


def _crop(op: Op, image: Array, model: Extent | None) -> Array:
    kept, (left, top) = op.kept_size(model), op.extent("load_start_pos")
    if not op["crop"] or kept is None or not crop_fits(op, Extent(*image.shape[1::-1]), model):
        return image
    return image[top : top + kept.height, left : left + kept.width]


def _multiply(op: Op, image: Array) -> Array:
    before = op.numbers(numbered("input_bias")) if op.format == YUV else 0
    after = 0 if op.format == YUV else op.numbers(numbered("output_bias"))
    product = (image - before) @ op.numbers(MATRIX).reshape(3, 3).T / 256
    if image.dtype != np.uint8 and op.format != YUV:
        return np.asarray(product + after, np.float32)
    return np.asarray((np.floor(product) + after).clip(0, 255), np.uint8)


def constant_fields(mean: Sequence[float], std: Sequence[float]) -> dict[str, FieldValue]:
    """`mean_chn` is an integer, so `min_chn` takes the rest, which float16 holds best when it is small."""
    whole = [min(max(math.floor(round(value, 6)), 0), 255) for value in mean]
    columns: dict[str, Sequence[float]] = {
        "mean_chn": whole,
        "min_chn": [round(float(value) - part, 6) + 0.0 for value, part in zip(mean, whole, strict=True)],
        "var_reci_chn": [1 / float(value) for value in std],
    }
    return {f"{name}_{index}": value for name, row in columns.items() for index, value in enumerate(row)}


def gray_fields() -> dict[str, FieldValue]:
    """Luma from RGB."""
    bias = dict.fromkeys(numbered("output_bias"), 0)
    return {**dict(zip(MATRIX, _LUMA, strict=True)), **bias, "csc_switch": True}


@dataclass(frozen=True)
class AippStage(NpuStage):
    op: Op = field(kw_only=True, compare=False)

    @property
    def multiplies(self) -> bool:
        return True

    def set_constants(self, mean: Sequence[float], std: Sequence[float]) -> Setting:
        lines = written(constant_fields(mean, std), len(mean))
        if min(mean) < 0 or max(mean) > 510:
            lines += "\nThat is outside the range of `min_chn`, 0 to 255: subtract the mean inside the model."
        return Setting(lines, self.op.location(*CONSTANTS))

    def swap_red_and_blue(self) -> Setting | None:
        op = self.op
        if op.format == GRAY or (op.format == YUV and not op["csc_switch"]):
            return None
        if op.format == YUV:
            rows = {name: op[MATRIX[(2 - at // 3) * 3 + at % 3]] for at, name in enumerate(MATRIX)}
            note = "Those are its first and last rows, exchanged. `rbuv_swap_switch` would swap U and V."
            return Setting(f"{written(rows)}\n{note}", op.location(*MATRIX, "csc_switch"))
        line = written({"rbuv_swap_switch": not op["rbuv_swap_switch"]})
        return Setting(f"{line}  # or swap on the host, but not both", op.location("rbuv_swap_switch"))

    def set_color(self, is_gray: bool) -> Setting | None:
        op = self.op
        if op.format not in (RGB, XRGB) or not (is_gray or op["csc_switch"]):
            return None
        lines = f"{written(gray_fields())}  # on RGB, after any swap" if is_gray else "csc_switch: false"
        return Setting(lines, op.location("csc_switch", "input_format"))

    def set_pad(self, pixel: Sequence[float]) -> Setting | None:
        if not any(self.op.padding):
            return None
        stage = self.for_channels(len(pixel))
        values = (np.array(pixel) - stage.mean) / stage.std
        if np.ptp(values) * np.abs(stage.std).max() > 0.5:
            lines = "Pad on the host: `padding_value` is one number, and this pad normalises to several."
        else:
            line = written({"padding_value": float(f"{values.mean():.6g}")})
            lines = f"{line}  # AIPP pads after normalising, so this is no pixel"
        return Setting(lines, self.op.location("padding_value", "padding"))


def stage_of(op: Op, channels: int) -> AippStage:
    mean, factor = op.constants(channels)
    std = 1 / np.where(np.abs(factor) < _LEAST_FACTOR, _LEAST_FACTOR, factor)
    # Seven digits bring 1 / 0.0171247538 back to 58.395.
    means, stds = (tuple(float(f"{value:.7g}") for value in each) for each in (mean, std))
    return AippStage(means, stds, f"AIPP at {op.location()}", op=op)
