"""The array and shape types that the package passes around."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]


class Shape(NamedTuple):
    height: int
    width: int
    channels: int
