"""From whatever the caller holds to pixels that are turned, and grey or in colour, as the spec wants."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
from PIL import Image

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError
from preproc_guard.pixels.color import grays_with_pillow, to_gray
from preproc_guard.pixels.images import decode, decode_file, tagged_orientation
from preproc_guard.pixels.orientation import compose, orient_packed
from preproc_guard.pixels.render import Picture
from preproc_guard.pixels.yuv import decode_frame
from preproc_guard.spec.camera import Camera, FrameFormat
from preproc_guard.spec.model import Color, Orientation, Spec

ImageInput = str | os.PathLike[str] | Image.Image | Array | bytes | bytearray | memoryview
InputColor = Color | FrameFormat
_FRAME_FORMATS = get_args(FrameFormat)


@dataclass(frozen=True)
class Source:
    pixels: Picture
    color: Color
    turn: Orientation
    """From the coordinates that the caller works in to those of `pixels`."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        if isinstance(self.pixels, Image.Image):
            return self.pixels.size
        return self.pixels.shape[1], self.pixels.shape[0]


def open_source(image: ImageInput, color: InputColor | None, spec: Spec) -> Source:
    pixels: Picture
    tag: Orientation = "none"
    if color in _FRAME_FORMATS:
        pixels, color = _decoded_frame(image, color, spec.source), "rgb"
    elif isinstance(image, np.ndarray):
        pixels, color = _checked_array(image, color)
    else:
        pixels, tag = _decoded(image, spec)
        own: Color = "gray" if pixels.mode == "L" else "rgb"
        if color not in (None, "rgb", own):
            raise ImageError(f"A file or PIL image states its own colours. Leave out color={color!r}.")
        color = own
    turn = compose(tag, spec.orientation)
    pixels, color = _in_channels_of(spec, pixels, color)
    if turn != "none":
        pixels = orient_packed(np.atleast_3d(np.asarray(pixels)), turn)
    # The caller holds no pixels of a file, and knows it as the spec reads it: upright if the tag applies.
    return Source(pixels, color, turn if isinstance(image, Image.Image) else spec.orientation)


def _decoded_frame(frame: object, given: object, camera: Camera | None) -> Array:
    if camera is None:
        raise ImageError(
            f"An {given} frame does not state its size or matrix. Add a `source` section to the spec."
        )
    if camera.format != given:
        raise ImageError(f"The spec's source is {camera.format}, but color={given!r} was passed.")
    if isinstance(frame, bytes | bytearray | memoryview):
        frame = np.frombuffer(frame, np.uint8)
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        found = f"{frame.dtype} values" if isinstance(frame, np.ndarray) else type(frame).__name__
        raise ImageError(f"An {given} frame is bytes or a uint8 array, not {found}.")
    rows, pitch = camera.buffer_shape
    row_shapes = [(pitch,), (pitch, 1), *[(pitch // 2, 2)] * (camera.layout == "packed")]
    has_other_rows = frame.ndim > 1 and len(frame) > 1 and frame.shape[1:] not in row_shapes
    if frame.size < camera.least_bytes or has_other_rows:
        raise ImageError(
            f"The frame has shape {frame.shape}, but the spec's source needs ({rows}, {pitch}), "
            f"or {rows * pitch} bytes. Check its `size` and `stride`."
        )
    return decode_frame(np.ascontiguousarray(frame).reshape(-1), camera)


def _decoded(image: object, spec: Spec) -> tuple[Image.Image, Orientation]:
    if isinstance(image, str | os.PathLike):
        decoded, tag = decode_file(Path(image))
        return decoded, tag if spec.exif == "apply" else "none"
    if isinstance(image, Image.Image):
        if 0 in image.size:
            raise ImageError(f"The image is empty: it is {image.width}x{image.height}.")
        return decode(image), tagged_orientation(image) if spec.exif == "apply" else "none"
    if image is None:
        raise ImageError("The image is None, which cv2.imread and VideoCapture.read give when they fail.")
    raise ImageError(f"Expected a path, a PIL image or a numpy array, but got {type(image).__name__}.")


def _checked_array(image: Array, color: InputColor | None) -> tuple[Array, Color]:
    if color is None:
        raise ImageError(
            'An array does not say which channel is red. Pass color="bgr" (OpenCV), "rgb" or "gray".'
        )
    if color not in ("rgb", "bgr", "gray"):
        raise ImageError(f'color must be "rgb", "bgr", "gray" or the spec\'s frame format, not {color!r}.')
    if image.dtype != np.uint8:
        raise ImageError(f"The array is {image.dtype}. Pass uint8 pixels, neither scaled nor normalised.")
    fits = image.shape[2:] in ((), (1,)) if color == "gray" else image.shape[2:] == (3,)
    if image.ndim < 2 or not fits:
        wanted = "(height, width)" if color == "gray" else "(height, width, 3)"
        raise ImageError(f"The array has shape {image.shape}, but color={color!r} needs {wanted}.")
    if image.size == 0:
        raise ImageError(f"The image is empty: it has shape {image.shape}.")
    return np.atleast_3d(image), color


def _in_channels_of(spec: Spec, pixels: Picture, color: Color) -> tuple[Picture, Color]:
    """RGB against BGR waits until after resizing, when there are fewer pixels to swap."""
    if (color == "gray") == (spec.color == "gray"):
        return pixels, color
    if color == "gray":
        return cv2.cvtColor(np.asarray(pixels), cv2.COLOR_GRAY2RGB), "rgb"
    if isinstance(pixels, Image.Image) and grays_with_pillow(spec.resize.interpolation):
        return pixels.convert("L"), "gray"
    return to_gray(np.asarray(pixels), color, spec.resize.interpolation), "gray"
