"""The kinds of argument in which an image is handed to a function."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..errors import NoAnswerError
from ..images import InputImage, lend, other_order

Container = Literal["path", "pil", "array", "tensor", "frame"]


@dataclass(frozen=True)
class InputKind:
    container: Container
    variant: Literal["", "pathlib", "float", "flat", "bytes"] = ""
    batched: bool = False
    keyword: str | None = None

    @property
    def has_channel_order(self) -> bool:
        """The argument itself does not say which channel is red."""
        return self.container in ("array", "tensor")

    def in_words(self, order: str | None = None) -> str:
        colour = f" in {order.upper()} order" if order and self.has_channel_order else ""
        axes = "NCHW" if self.batched else "CHW"
        what = {
            "path": {"pathlib": "a pathlib.Path", "bytes": "a file's bytes"}.get(self.variant, "a file path"),
            "pil": "a PIL image",
            "array": "an array",
            "frame": "a camera frame's " + {"flat": "flat array", "bytes": "bytes"}.get(self.variant, "rows"),
            "tensor": f"a 0-1 float {axes} tensor" if self.variant else f"a uint8 {axes} tensor",
        }[self.container]
        return f"{what}{colour}" + (f" as `{self.keyword}=`" if self.keyword else "")

    @contextmanager
    def content(self, image: InputImage, folder: Path) -> Iterator[Any]:
        """What the function's process needs of the image: an array, or the path of a file in `folder`."""
        if self.container == "path":
            copy = lend(image, folder)
            try:
                yield str(copy)
            finally:
                with suppress(OSError):
                    copy.unlink()
        elif self.container == "pil" and image.has_tags:
            yield str(image.path().absolute())
        else:
            yield image.buffer() if self.container == "frame" else image.pixels()

    def argument(self, content: Any, order: str) -> Any:
        """A new object each time, which the function is free to change."""
        if self.container == "path":
            return (
                Path(content).read_bytes()
                if self.variant == "bytes"
                else Path(content)
                if self.variant
                else content
            )
        if self.container == "frame":
            rows = content.copy()
            return rows.tobytes() if self.variant == "bytes" else rows.ravel() if self.variant else rows
        if self.container == "pil":
            return as_pil(content)
        if self.container == "array":
            return content.copy() if order == "rgb" else other_order(content)
        planes = content.transpose(2, 0, 1)[:: 1 if order == "rgb" else -1].copy()
        tensor = sys.modules["torch"].from_numpy(planes[None] if self.batched else planes)
        return tensor / 255 if self.variant else tensor


def kinds_of(container: Container, keyword: str | None) -> list[InputKind]:
    if container == "tensor":
        if "torch" not in sys.modules:  # Code that wants a tensor has imported it.
            return []
        return [
            InputKind(container, variant, batched) for batched in (False, True) for variant in ("", "float")
        ]
    if container == "frame":
        return [
            InputKind("frame"),
            InputKind("frame", "flat"),
            InputKind("frame", "bytes"),
            InputKind("path"),
        ]
    if container == "path":
        return [InputKind(container), InputKind(container, "pathlib"), InputKind(container, "bytes")]
    return (
        [InputKind(container), InputKind(container, keyword=keyword)] if keyword else [InputKind(container)]
    )


def as_pil(content: Any) -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise NoAnswerError("was not tried, as Pillow is not installed") from None
    if not isinstance(content, str):
        return Image.fromarray(content).copy()
    try:
        with Image.open(content) as image:
            image.load()
            return image if image.mode == "RGB" else image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise NoAnswerError(f"was not called, as Pillow cannot read the file: {error}") from error
