"""The array and shape types that the package passes around."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]


class Shape(NamedTuple):
    height: int
    width: int
    channels: int

    @classmethod
    def of_batch(cls, dims: Sequence[Any], is_channels_first: bool) -> "Shape":
        _, first, second, third = dims
        return cls(second, third, first) if is_channels_first else cls(first, second, third)

    def __str__(self) -> str:
        return f"{self.width}x{self.height}x{self.channels}"


CHANNEL_COUNTS = (1, 3, 4)
_ALIGNMENTS = (2, 4, 8, 16, 32, 64, 128, 256)


def is_aligned(padded: float, length: int) -> bool:
    """Whether it is the length, rounded up to a multiple that buffers use."""
    return padded > length and any(padded == length + -length % alignment for alignment in _ALIGNMENTS)


def layout_of(array: Array) -> Literal["nchw", "nhwc"] | None:
    if array.ndim < 3:
        return None
    return (
        "nhwc" if array.shape[-1] in CHANNEL_COUNTS else "nchw" if array.shape[-3] in CHANNEL_COUNTS else None
    )
