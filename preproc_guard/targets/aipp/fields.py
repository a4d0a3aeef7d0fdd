"""The fields of `aipp_op`, with the types, ranges and defaults that Huawei documents."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

FieldValue = bool | int | float | str

YUV, XRGB, RGB, GRAY = "YUV420SP_U8", "XRGB8888_U8", "RGB888_U8", "YUV400_U8"
CHANNELS = {YUV: 1, XRGB: 4, RGB: 3, GRAY: 1}
"""Of the host's array, for the formats that the ATC guide lists."""
_OTHER_FORMATS = (
    *("NC1HWC0DI_FP16", "NC1HWC0DI_S8", "ARGB8888_U8", "YUYV_U8", "YUV422SP_U8", "AYUV444_U8"),
    *("RAW10", "RAW12", "RAW16", "RAW24", "RGB16", "RGB20", "RGB24", "RGB8_IR", "RGB16_IR", "RGB24_IR"),
)
MATRIX = tuple(f"matrix_r{row}c{column}" for row in range(3) for column in range(3))
PADDING = tuple(f"{side}_padding_size" for side in ("top", "bottom", "left", "right"))
CROP = ("load_start_pos_w", "load_start_pos_h", "crop_size_w", "crop_size_h")
LARGEST_SIDE = 4096
LARGEST_FLOAT16 = 65504

YUV_TO_BGR = (298, 516, 0, 298, -100, -208, 298, 0, 409)
RGB_TO_YUV = (66, 129, 25, -38, -74, 112, 112, -94, -18)

_TRUTHS = {"true": True, "True": True, "t": True, "1": True}
_TRUTHS |= {"false": False, "False": False, "f": False, "0": False}
_INTEGERS = (
    (re.compile(r"-?(0|[1-9][0-9]{0,18})"), 10),
    (re.compile(r"-?0[xX][0-9a-fA-F]{1,15}"), 16),
    (re.compile(r"-?0[0-7]{1,20}"), 8),
)
_DECIMAL = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?[fF]?")


@dataclass(frozen=True)
class Field:
    kind: Literal["bool", "int", "float", "enum", "string"]
    default: FieldValue = 0
    low: float = 0
    high: float = 2**32 - 1
    choices: tuple[str, ...] = ()
    """In the order of their numbers, from 1."""

    def read(self, text: str) -> FieldValue | None:
        """None if it is no value of this kind. A fraction in an integer field is kept, for the lint."""
        if self.kind == "string":
            return text
        if self.kind == "bool":
            return _TRUTHS.get(text)
        if self.kind == "enum":
            numbered = {str(number): choice for number, choice in enumerate(self.choices, 1)}
            return text if text in self.choices else numbered.get(text)
        for pattern, base in _INTEGERS:
            if pattern.fullmatch(text):
                return int(text, base)
        if _DECIMAL.fullmatch(text) and math.isfinite(number := float(text.rstrip("fF"))):
            return number
        return None


def numbered(name: str, count: int = 3) -> list[str]:
    return [f"{name}_{index}" for index in range(count)]


_SWITCHES = ("crop", "resize", "padding", "csc_switch", "rbuv_swap_switch", "ax_swap_switch")
_HALF = Field("float", low=-LARGEST_FLOAT16, high=LARGEST_FLOAT16)
FIELDS: dict[str, Field] = {
    "aipp_mode": Field("enum", "", choices=("static", "dynamic")),
    "input_format": Field("enum", "", choices=(*CHANNELS, *_OTHER_FORMATS)),
    "related_input_name": Field("string", ""),
    **dict.fromkeys(("related_input_rank", "input_edge_idx", "max_src_image_size"), Field("int")),
    **dict.fromkeys((*_SWITCHES, "single_line_mode", "support_rotation"), Field("bool", False)),
    **dict.fromkeys(("src_image_size_w", "src_image_size_h", *CROP[2:]), Field("int", high=LARGEST_SIDE)),
    **dict.fromkeys(CROP[:2], Field("int", high=LARGEST_SIDE - 1)),
    "resize_output_w": Field("int", high=1920),
    "resize_output_h": Field("int", high=LARGEST_SIDE),
    **dict.fromkeys(PADDING, Field("int", high=32)),
    **dict.fromkeys(("padding_value", "cpadding_value"), _HALF),
    "rotation_angle": Field("int", high=3),
    **dict.fromkeys(MATRIX, Field("int", low=-32677, high=32676)),
    **{
        name: Field("int", default, high=255)
        for side in ("input", "output")
        for name, default in zip(numbered(f"{side}_bias"), (16, 128, 128), strict=True)
    },
    **dict.fromkeys(numbered("mean_chn", 4), Field("int", high=255)),
    **dict.fromkeys(numbered("min_chn", 4), Field("float", high=255)),
    **dict.fromkeys(numbered("var_reci_chn", 4), Field("float", 1.0, _HALF.low, _HALF.high)),
    "raw_rgbir_to_f16_n": Field("int", 8, high=31),
}


def written(values: Mapping[str, FieldValue], per_line: int = 3) -> str:
    """As lines of a config."""
    pairs = [f"{name}: {_text(value)}" for name, value in values.items()]
    return "\n".join("  ".join(pairs[start : start + per_line]) for start in range(0, len(pairs), per_line))


def _text(value: FieldValue) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return repr(float(f"{value:.9g}")) if isinstance(value, float) else str(value)
