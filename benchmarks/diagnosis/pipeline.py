"""A preprocessing function as users write it, with a switch for each thing they get wrong."""

import math
import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from .resizers import RESIZERS, Array


class Constants(NamedTuple):
    """One `(x - mean) / std` stage."""

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def apply(self, channels_last: Array) -> Array:
        mean, std = np.array(self, np.float32)
        return np.asarray((channels_last.astype(np.float32) - mean) / std)

    def times(self, factor: float) -> "Constants":
        return Constants(tuple(m * factor for m in self.mean), tuple(s * factor for s in self.std))

    def reversed(self) -> "Constants":
        return Constants(self.mean[::-1], self.std[::-1])


def uniform(mean: float, std: float, channels: int = 3) -> Constants:
    return Constants((mean,) * channels, (std,) * channels)


class Placement(NamedTuple):
    """The resized picture's size, and its corner in the output (negative where it is cropped)."""

    width: int
    height: int
    left: int
    top: int


_TURNS: dict[str, Any] = {
    "mirror": lambda image: cv2.flip(image, 1),
    "upside-down": lambda image: cv2.flip(image, 0),
    "half-turn": lambda image: cv2.rotate(image, cv2.ROTATE_180),
    "quarter-turn": lambda image: cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE),
    "transpose": cv2.transpose,
}
_SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
_RETOUCHES = {
    "sharpen": lambda image: cv2.filter2D(image, -1, _SHARPEN),
    "unsharp-mask": lambda image: cv2.addWeighted(image, 1.6, cv2.GaussianBlur(image, (0, 0), 1.5), -0.6, 0),
    "gamma-0.8": lambda image: cv2.LUT(image, _gamma_table(0.8)),
    "gamma-1.5": lambda image: cv2.LUT(image, _gamma_table(1.5)),
}


def _gamma_table(gamma: float) -> Array:
    return np.asarray(np.round(255 * (np.arange(256) / 255) ** gamma), dtype=np.uint8)


@dataclass(frozen=True)
class Pipeline:
    """Call it on an image to get the host's array. `tensor` adds what the NPU does next."""

    width: int
    height: int
    resizer: str
    host: Constants | None  # None leaves the pixels as uint8
    npu: Constants | None = None
    takes: str = "path"  # path | pil | bgr | rgb
    reader: str = "pillow"  # for paths: pillow | pillow-exif | opencv
    turn: str | None = None
    channels: str = "rgb"  # a permutation of rgb | gray | gray-swapped | gray-thrice
    fit: str = "stretch"  # stretch | crop | letterbox | line
    shorter_side: int = 0  # before a crop; 0 covers the output and no more
    upscale: bool = True
    centred: bool = True
    truncate_size: bool = False
    floor_offset: bool = True
    pad: tuple[int, int, int] | None = (0, 0, 0)  # None pads with 0 after the host normalises
    retouch: str | None = None
    overwrite: str | None = None  # stale-rows | timestamp
    arithmetic: str = "float"  # float | signed | unsigned
    cast: str | None = None
    stride: tuple[str, int] | None = None  # (which end has the padded rows, their alignment)
    arrange: str = "hwc"  # hwc | chw | hwc-reshaped | chw-reshaped
    data_format: str | None = None
    batch: bool = True
    as_torch: bool = False

    @property
    def depth(self) -> int:
        return 1 if self.channels in ("gray", "gray-swapped") else 3

    @property
    def pads(self) -> bool:
        return self.fit in ("letterbox", "line")

    def __call__(self, image: Any) -> Any:
        array = self.array(self.read(image))
        array = array[None] if self.batch else array
        return import_module("torch").from_numpy(array) if self.as_torch else array

    def read(self, image: Any) -> Array:
        """Give RGB pixels for whatever this pipeline takes."""
        if self.takes == "rgb":
            return np.ascontiguousarray(image)
        if self.takes == "bgr":
            return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
        if self.takes == "pil":
            return np.array(image.convert("RGB"))
        if self.reader == "opencv":
            return np.asarray(cv2.cvtColor(cv2.imread(os.fspath(image)), cv2.COLOR_BGR2RGB))
        with Image.open(image) as opened:
            upright: Any = opened
            if self.reader == "pillow-exif":
                upright = ImageOps.exif_transpose(opened)
            return np.array(upright.convert("RGB"))

    def pixels_of(self, path: Path) -> Array:
        """Read a file as this pipeline would; one that takes pixels gets the stored ones."""
        if self.takes == "path":
            return self.read(path)
        with Image.open(path) as opened:
            return np.array(opened.convert("RGB"))

    def array(self, rgb: Array) -> Array:
        """Give the host's array, without its batch axis."""
        if self.turn:
            rgb = _TURNS[self.turn](rgb)
        canvas, is_pad = self._paste(self._order_channels(rgb))
        self._overwrite(canvas, is_pad)
        values = self.to_values(canvas)
        if self.pad is None:
            values[is_pad] = 0
        return np.ascontiguousarray(self._arrange(self._misread_rows(values)))

    def tensor(self, rgb: Array) -> Array:
        """Give what the first layer sees, channels last: the bytes are read as declared."""
        array = self.array(rgb)
        if self.data_format == "nchw":
            array = array.reshape(self.depth, self.height, self.width).transpose(1, 2, 0)
        array = array.reshape(self.height, self.width, self.depth)
        return self.npu.apply(array) if self.npu else array.astype(np.float32)

    def place(self, source_width: int, source_height: int) -> Placement:
        width, height = self._resized_size(source_width, source_height)
        width, height = max(width, 1), max(height, 1)
        left, top = self._offset(self.width - width), self._offset(self.height - height)
        return Placement(width, height, left, top)

    def to_values(self, pixels: Array) -> Array:
        values: Array = pixels.view(np.int8) if self.arithmetic == "signed" else pixels
        if self.host and self.arithmetic == "unsigned":
            wrapped: Array = pixels - np.array(self.host.mean).astype(np.uint8)
            values = wrapped / np.array(self.host.std, np.float32)
        elif self.host:
            values = self.host.apply(values)
        if self.cast == "uint8":
            # Through int32, because a negative float cast to uint8 differs between processors.
            values = values.astype(np.int32)
        return values.astype(self.cast) if self.cast else values

    def _resized_size(self, w: int, h: int) -> tuple[int, int]:
        if self.fit == "stretch":
            return self.width, self.height
        if self.fit == "line":
            return min(self.width, math.ceil(self.height * w / h)), self.height
        if self.fit == "crop" and self.shorter_side:
            longer = int(self.shorter_side * max(w, h) / min(w, h))
            return (self.shorter_side, longer) if w <= h else (longer, self.shorter_side)
        if self.fit == "crop":
            ratio = max(self.width / w, self.height / h)
            return round(w * ratio), round(h * ratio)
        ratio = min(self.width / w, self.height / h, math.inf if self.upscale else 1.0)
        if self.truncate_size:
            return int(w * ratio), int(h * ratio)
        return round(w * ratio), round(h * ratio)

    def _offset(self, spare: int) -> int:
        if not self.centred:
            return 0
        half = abs(spare) // 2 if self.floor_offset else round(abs(spare) / 2)
        return half if spare > 0 else -half

    def _order_channels(self, rgb: Array) -> Array:
        if not self.channels.startswith("gray"):
            planes = dict(zip("rgb", cv2.split(rgb), strict=True))
            return np.asarray(cv2.merge([planes[name] for name in self.channels]))
        gray: Array
        if self.channels == "gray-swapped":
            gray = cv2.cvtColor(rgb, cv2.COLOR_BGR2GRAY)
        elif self.reader == "opencv":
            gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        else:
            gray = np.array(Image.fromarray(rgb).convert("L"))
        return np.dstack([gray] * self.depth)

    def _paste(self, image: Array) -> tuple[Array, Array]:
        width, height, left, top = self.place(image.shape[1], image.shape[0])
        picture = RESIZERS[self.resizer](image, width, height)
        picture = picture[max(-top, 0) :, max(-left, 0) :][: self.height, : self.width]
        if self.retouch:
            picture = _RETOUCHES[self.retouch](np.ascontiguousarray(picture)).reshape(picture.shape)
        canvas = np.empty((self.height, self.width, self.depth), np.uint8)
        canvas[:] = (self.pad or (0, 0, 0))[: self.depth]
        is_pad = np.ones((self.height, self.width), bool)
        left, top = max(left, 0), max(top, 0)
        window = np.s_[top : top + picture.shape[0], left : left + picture.shape[1]]
        canvas[window], is_pad[window] = picture, False
        return canvas, is_pad

    def _overwrite(self, canvas: Array, is_pad: Array) -> None:
        if self.overwrite == "stale-rows":
            # Always the same earlier frame: one that changed would make the side inconclusive.
            first = self.height * 3 // 4
            coarse = np.random.default_rng(0).integers(0, 256, (6, 9, self.depth), np.uint8)
            canvas[first:] = RESIZERS["opencv-cubic"](coarse, self.width, self.height - first)
            is_pad[first:] = False
        elif self.overwrite == "timestamp":
            ink = np.zeros(is_pad.shape, np.uint8)
            corner, scale = (self.width // 20, self.height // 2), self.width / 400
            cv2.putText(ink, "12:00:00", corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (255,), 2)
            canvas[ink > 0], is_pad[ink > 0] = 255, False

    def _misread_rows(self, values: Array) -> Array:
        if not self.stride:
            return values
        padded_end, alignment = self.stride
        pitch = math.ceil(self.width / alignment) * alignment
        buffer = np.zeros((self.height, pitch, self.depth), values.dtype)
        if padded_end == "writer":
            buffer[:, : self.width] = values
            return buffer.ravel()[: values.size].reshape(values.shape)
        buffer.ravel()[: values.size] = values.ravel()
        return buffer[:, : self.width]

    def _arrange(self, values: Array) -> Array:
        if self.arrange == "chw":
            return values.transpose(2, 0, 1)
        if self.arrange == "hwc-reshaped":
            return values.reshape(self.depth, self.height, self.width)
        if self.arrange == "chw-reshaped":
            return values.transpose(2, 0, 1).reshape(values.shape)
        return values
