"""Telling a side that is random from one that leaves part of its buffer stale."""

from collections.abc import Sequence

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances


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
