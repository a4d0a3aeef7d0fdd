"""Telling a rotation or a shear, as face alignment makes, from any resize."""

from collections.abc import Sequence

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances

_GRID = 40
_FEWEST_SAMPLES = 100


def find_warp(ramps: Sequence[Array], grey: Array) -> Array | None:
    """How each ramp's level follows from (1, x, y), with x and y from 0 to 1. None for an upright picture.

    All are one channel in grey levels. `grey` is the middle solid, which shows pad and shading.
    """
    height, width = grey.shape
    sparse = np.s_[:: max(height // _GRID, 1), :: max(width // _GRID, 1)]
    rows, columns = np.meshgrid(np.arange(height)[sparse[0]], np.arange(width)[sparse[1]], indexing="ij")
    inside = (np.abs(grey[sparse] - 128) <= 1) & (ramps[0][sparse] != ramps[1][sparse])
    if inside.sum() < _FEWEST_SAMPLES:
        return None
    basis = np.column_stack([np.ones(inside.sum()), columns[inside] / width, rows[inside] / height])
    planes = []
    for ramp in ramps:
        levels = np.nan_to_num(ramp[sparse][inside])
        planes.append(np.linalg.lstsq(basis, levels, rcond=None)[0])
        if np.quantile(np.abs(basis @ planes[-1] - levels), 0.95) > tolerances.RAMP_STRAY:
            return None
    tilts = np.abs(np.array(planes)[:, 1:]) * np.ptp(basis[:, 1:], axis=0)
    return np.array(planes) if tilts.min(axis=1).max() >= tolerances.WARP_TILT else None
