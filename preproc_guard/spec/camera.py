"""The `source` section: the camera frames that deployment starts from."""

from typing import Literal

from pydantic import Field, model_validator

from preproc_guard.errors import SpecError
from preproc_guard.spec.fields import Section, Size, problem

FrameFormat = Literal["nv12", "nv21", "i420", "yv12", "yuyv", "yvyu"]
FrameLayout = Literal["semi-planar", "planar", "packed"]
# Of each pair, the first holds U before V.
FORMAT_PAIRS: dict[FrameLayout, tuple[FrameFormat, FrameFormat]] = {
    "semi-planar": ("nv12", "nv21"),
    "planar": ("i420", "yv12"),
    "packed": ("yuyv", "yvyu"),
}
Matrix = Literal["bt601", "bt709"]
Range = Literal["limited", "full"]


class Camera(Section):
    format: FrameFormat = Field(description="nv12, i420 and yuyv hold U before V, and the others V before U.")
    size: Size
    stride: Size | None = Field(
        None, description="Pixels from row to row, and rows from the luma plane to the chroma plane."
    )
    matrix: Matrix = Field("bt601", description="OpenCV and RGA assume bt601. HD video is often bt709.")
    range: Range = Field("limited", description="`limited` has black at 16 and white at 235.")

    @model_validator(mode="after")
    def _refuse_impossible_frames(self) -> "Camera":
        for name in ("width", "height"):
            length, pitch = getattr(self.size, name), getattr(self.padded, name)
            if length % 2:
                raise problem(
                    f"size.{name}", f"is odd, and {self.format} frames are even. Write {length - 1}"
                )
            if pitch < length or pitch % 2:
                raise problem(f"stride.{name}", f"must be even, and at least the frame's own {length}")
        return self

    @property
    def padded(self) -> Size:
        """The luma plane with its padding."""
        return self.stride or self.size

    @property
    def layout(self) -> FrameLayout:
        return next(layout for layout, pair in FORMAT_PAIRS.items() if self.format in pair)

    @property
    def has_u_first(self) -> bool:
        return self.format == FORMAT_PAIRS[self.layout][0]

    def refuse_unless_semi_planar(self, what: str) -> None:
        if self.layout != "semi-planar":
            raise SpecError(
                f"{what} takes nv12 or nv21 frames, and the spec's source is {self.format}. "
                "Leave `source` out of the spec, and decode the frames first."
            )

    @property
    def buffer_shape(self) -> tuple[int, int]:
        """Rows and bytes per row, for all planes."""
        if self.layout == "packed":
            return self.padded.height, 2 * self.padded.width
        return self.padded.height * 3 // 2, self.padded.width

    @property
    def least_bytes(self) -> int:
        """Up to the last chroma byte. Producers differ in whether they pad after it."""
        rows, pitch = self.buffer_shape
        if self.layout == "packed":
            return (self.size.height - 1) * pitch + 2 * self.size.width
        if self.layout == "planar":
            unused_rows = (self.padded.height - self.size.height) // 2
            return rows * pitch - (unused_rows * pitch + pitch - self.size.width) // 2
        return (self.padded.height + self.size.height // 2 - 1) * self.padded.width + self.size.width
