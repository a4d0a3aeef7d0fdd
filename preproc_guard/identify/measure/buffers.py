"""Reading a side's array as an image, and telling which of its pixels change from run to run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.identify import tolerances
from preproc_guard.sides.base import Failure, Output
from preproc_guard.spec.model import Layout

_CHANNEL_COUNTS = (3, 1, 4, 2)


@dataclass(frozen=True)
class Buffer:
    output: Output
    image: Array
    """Height x width x channels: a view of the first image in the array."""
    channel_axis: int | None
    """Among the image's own three axes. None if the array has no axis that must be the channels."""

    @property
    def shape(self) -> Shape:
        return Shape(*self.image.shape)

    @property
    def layout(self) -> Layout | None:
        return "nchw" if self.channel_axis == 0 else "nhwc" if self.channel_axis == 2 else None


def read_buffer(output: Output | Failure, model: Shape | None = None) -> Buffer | Failure:
    """`model` gives a flat array its shape."""
    if isinstance(output, Failure):
        return output
    array = output.array
    if array.dtype.kind not in "uifb" or array.size == 0:
        return Failure(f"it gave an array of {array.dtype} with shape {array.shape}, which holds no image")
    if model and sum(side > 1 for side in array.shape) == 1 and array.size == np.prod(model):
        return Buffer(output, array.reshape(model), None)
    while array.ndim > 3:
        array = array[0]
    if array.ndim == 2:
        return Buffer(output, array[:, :, None], None)
    if array.ndim == 3:
        axes = (0, 2, 1) if output.data_format == "nchw" else (2, 0, 1)
        for count in _CHANNEL_COUNTS:
            for axis in axes:
                if array.shape[axis] == count:
                    is_perhaps_the_batch = output.array.ndim == 3 and axis == 0 and count == 1
                    return Buffer(output, np.moveaxis(array, axis, 2), None if is_perhaps_the_batch else axis)
    return Failure(f"it gave an array of shape {output.array.shape}, which is not an image")


def changed_pixels(images: Sequence[Array]) -> Array:
    """Where outputs of one shape differ by more than threaded float arithmetic can."""
    first = images[0]
    changed = np.zeros(first.shape[:2], bool)
    for other in images[1:]:
        if not np.array_equal(first, other):
            changed |= ~np.isclose(
                first, other, tolerances.REPEATABLE, tolerances.REPEATABLE, equal_nan=True
            ).all(axis=2)
    return changed


def stale_bands(changed: Array, responsive: Array) -> Array | None:
    """The mask of whole edge rows or columns that hold all of `changed`, if steady picture lies between."""
    for axis in (1, 0):
        touched = changed.any(axis=axis)
        steady = np.flatnonzero(~touched)
        if not len(steady) or steady[-1] - steady[0] + 1 != len(steady):
            continue
        mask = np.broadcast_to(np.expand_dims(touched, axis), changed.shape)
        if (
            changed.any(axis=1 - axis).mean() >= tolerances.STALE_SPAN
            and responsive[~mask].mean() >= tolerances.STEADY_PICTURE
        ):
            return mask
    return None
