"""The ways to hand an image and boxes to a function, and to find the crops in its answer."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..errors import NoAnswerError
from ..images import encode_png
from .feeding import as_pil
from .results import extract

Axes = Literal["HWC", "HW", "NHWC", "NCHW", "CHW"]
_FEATURE_COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_BOX_SHAPES = ("(N, 4)", "[(N, 4)]", "(1, N, 4)", "(1, N, 4, 1)", "(N, 5), index first", "(N, 5), score last")


@dataclass(frozen=True)
class ImageForm:
    kind: Literal["path", "pil", "array", "tensor"]
    axes: Axes = "HWC"
    floats: bool = False
    channels: int = 3

    @property
    def is_bare(self) -> bool:
        """It does not say which channel is red."""
        return self.kind in ("array", "tensor") and self.axes != "HW"

    def __str__(self) -> str:
        if self.kind in ("path", "pil"):
            return "a file path" if self.kind == "path" else "a PIL image"
        count = "" if self.channels == 3 else f" with C = {self.channels}"
        return f"a {'float32' if self.floats else 'uint8'} {self.axes} {self.kind}{count}"

    def argument(self, pixels: Any, white: float, folder: str) -> Any:
        """A new object each time. Further channels repeat the first three."""
        if self.kind == "path":
            Path(folder, "probe.png").write_bytes(encode_png(pixels))
            return str(Path(folder, "probe.png"))
        if self.kind == "pil":
            return as_pil(pixels)
        if self.axes == "HW":
            return np.rint(pixels @ np.array([0.299, 0.587, 0.114], np.float32)).astype(np.uint8)
        chosen = np.arange(self.channels) % 3
        array = pixels.transpose(2, 0, 1)[chosen] if self.axes.endswith("W") else pixels[:, :, chosen]
        array = np.array(array, np.float32 if self.floats else np.uint8, order="C")
        if white != 255:
            array *= np.float32(white / 255)
        array = array[None] if self.axes.startswith("N") else array
        return sys.modules["torch"].from_numpy(array) if self.kind == "tensor" else array


@dataclass(frozen=True)
class BoxForm:
    shape: str
    one_per_call: bool = False
    whole: bool = False

    def __str__(self) -> str:
        numbers = "whole-number " if self.whole else ""
        return f"one {numbers}box per call" if self.one_per_call else f"{numbers}boxes as {self.shape}"

    def argument(self, boxes: Any, as_tensor: bool) -> Any:
        boxes = boxes.astype(np.int32 if self.whole else np.float32)
        if self.shape in ("tuple", "tuples"):
            rows = [tuple(row) for row in boxes.tolist()]
            return rows[0] if self.shape == "tuple" else rows
        column = np.zeros_like(boxes[:, :1])
        array: Any = {
            "(4,)": boxes[0],
            "(1, N, 4)": boxes[None],
            "(1, N, 4, 1)": boxes[None, :, :, None],
            "(N, 5), index first": np.hstack([column, boxes]),
            "(N, 5), score last": np.hstack([boxes, column + 1]),
            "(N, 6), score and class last": np.hstack([boxes, column + 1, column]),
        }.get(self.shape, boxes)
        array = sys.modules["torch"].from_numpy(array) if as_tensor else array
        return [array] if self.shape == "[(N, 4)]" else array


def all_forms(takes: str | None, has_torch: bool) -> Iterator[tuple[ImageForm, BoxForm]]:
    """Likeliest first. Fractional boxes come before whole ones, which would hide a function's rounding."""
    kinds: list[Any] = ["array", "tensor"] if has_torch else ["array"]
    bare = [ImageForm("array")]
    bare += [ImageForm(kind, axes, floats=True) for kind in kinds for axes in ("NCHW", "CHW", "NHWC")]
    bare += [ImageForm("array", floats=True), *(ImageForm(kind, "CHW") for kind in kinds)]
    if takes in ("path", "pil"):
        images = [ImageForm("path" if takes == "path" else "pil")]
    else:
        others = [ImageForm("path"), bare[0], ImageForm("pil"), *bare[1:], ImageForm("array", "HW")]
        images = bare if takes else others
    shapes = (*_BOX_SHAPES, "(N, 6), score and class last", "tuples")
    many, single = [BoxForm(shape) for shape in shapes], [BoxForm(shape, True) for shape in shapes]
    fractional = [many[0], BoxForm("tuple", True), BoxForm("(4,)", True), *many[1:], *single]
    whole = [BoxForm(each.shape, each.one_per_call, whole=True) for each in (*fractional[:3], many[-1])]
    yield from ((image, boxes) for image in images for boxes in (*fractional, *whole))
    if bare[0] in images:
        for count in _FEATURE_COUNTS:
            yield from ((ImageForm(kind, "NCHW", True, count), boxes) for kind in kinds for boxes in many[:5])


def crops_in(result: Any, count: int, channels: int) -> list[Any]:
    """One HxWxC copy per box, from a batch, a list of crops, or a tuple or dict that holds either."""
    if isinstance(result, (list, tuple)) and len(result) == count:
        parts = [_crops(item, 1, channels) for item in result]
        if all(parts):
            return [part[0] for part in parts]
    if crops := _crops(result, count, channels):
        return crops
    if isinstance(result, (list, tuple, Mapping)):
        for member in result.values() if isinstance(result, Mapping) else result:
            try:
                return crops_in(member, count, channels)
            except NoAnswerError:
                continue
    shape = getattr(result, "shape", None)
    what = "None" if result is None else type(result).__name__ if shape is None else f"shape {tuple(shape)}"
    raise NoAnswerError(f"returned {what}, which is not one crop per box")


def _crops(value: Any, count: int, channels: int) -> list[Any]:
    try:
        array = extract(value, ())[0]
    except NoAnswerError:
        return []
    if count == 1:
        array = array[None]
    elif array.ndim >= 4 and array.shape[:2] == (1, count):
        array = array[0]
    while array.ndim > 4 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (3, 4) or len(array) != count or not array.size:
        return []
    if array.ndim == 3:
        # Boxes and landmarks are small tables too.
        return list(array[..., None]) if min(array.shape[1:]) > 6 else []
    for wanted in (channels, 3, 1):
        last, first = array.shape[3] == wanted, array.shape[1] == wanted
        if last or first:
            return list(array if last else array.transpose(0, 2, 3, 1))
    return []
