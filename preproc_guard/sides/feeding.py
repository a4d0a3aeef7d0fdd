"""The ways to hand an image to a function."""

import sys
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PIL import Image

from preproc_guard.errors import ImageError
from preproc_guard.probes.frames import CameraBuffer
from preproc_guard.probes.images import InputImage, Photo

Kind = Literal["path", "pil", "array", "tensor", "frame"]
Order = Literal["rgb", "bgr"]


def file_matters(stimulus: InputImage) -> bool:
    """Whether its file says more than its pixels do."""
    return isinstance(stimulus, Photo) or "exif" in stimulus.name


@dataclass(frozen=True)
class Way:
    kind: Kind
    variant: Literal["", "pathlib", "float", "flat", "bytes"] = ""
    batched: bool = False
    keyword: str | None = None

    @property
    def has_channel_order(self) -> bool:
        """The argument itself does not say which channel is red."""
        return self.kind in ("array", "tensor")

    def in_words(self, order: Order | None = None) -> str:
        colour = f" in {order.upper()} order" if order and self.has_channel_order else ""
        axes = "NCHW" if self.batched else "CHW"
        what = {
            "path": "a pathlib.Path" if self.variant else "a file path",
            "pil": "a PIL image",
            "array": "an array",
            "frame": "a camera frame's " + {"flat": "flat array", "bytes": "bytes"}.get(self.variant, "rows"),
            "tensor": f"a 0-1 float {axes} tensor" if self.variant else f"a uint8 {axes} tensor",
        }[self.kind]
        return f"{what}{colour}" + (f" as `{self.keyword}=`" if self.keyword else "")

    def argument(self, stimulus: InputImage, order: Order) -> Any:
        """A new object each time, which the function is free to change."""
        if self.kind == "path":
            path = stimulus.path().absolute()
            return path if self.variant else str(path)
        if self.kind == "frame":
            if not isinstance(stimulus, CameraBuffer):
                raise ImageError("it takes camera frames")
            rows = stimulus.buffer()
            return rows.tobytes() if self.variant == "bytes" else rows.ravel() if self.variant else rows
        if self.kind == "pil":
            return _opened(stimulus) if file_matters(stimulus) else Image.fromarray(stimulus.pixels()).copy()
        pixels = stimulus.pixels()
        if self.kind == "array":
            return pixels.copy() if order == "rgb" else np.take(pixels, (2, 1, 0), axis=2)
        planes = pixels.transpose(2, 0, 1)[:: 1 if order == "rgb" else -1].copy()
        tensor = sys.modules["torch"].from_numpy(planes[None] if self.batched else planes)
        return tensor / 255 if self.variant else tensor


def ways_of(kind: Kind, keyword: str | None) -> list[Way]:
    if kind == "tensor":
        if "torch" not in sys.modules:  # Code that wants a tensor has imported it.
            return []
        return [Way(kind, variant, batched) for batched in (False, True) for variant in ("", "float")]
    if kind == "frame":
        return [Way(kind), Way(kind, "flat"), Way(kind, "bytes"), Way("path")]
    if kind == "path":
        return [Way(kind), Way(kind, "pathlib")]
    return [Way(kind), Way(kind, keyword=keyword)] if keyword else [Way(kind)]


def _opened(stimulus: InputImage) -> Image.Image:
    try:
        with Image.open(stimulus.path()) as image:
            image.load()
            return image if image.mode == "RGB" else image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ImageError(f"Cannot read {stimulus.path()}: {error}.") from error
