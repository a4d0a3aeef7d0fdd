"""Errors by slice of an output. Beside boxes in pixels, scores can vanish while the whole looks right."""

from itertools import pairwise

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.impact.report import Part

_LONGEST_AXIS = 2048
_MOST_PARTS = 4
# Values this far below the output's peak get fewer than 8 of int8's steps.
_SMALLER_BY = 32


class PartTotals:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._axes = [_AxisTotals(axis, size) for axis, size in enumerate(shape) if 1 < size <= _LONGEST_AXIS]

    def add(self, reference: Array, values: Array) -> None:
        if reference.shape == self._shape:
            for axis in self._axes:
                axis.add(reference, values)

    def parts(self) -> tuple[Part, ...]:
        """Along the axis that falls into the fewest runs of large and small values, if any does."""
        splits = [parts for axis in self._axes if len(parts := axis.parts()) > 1]
        return min(splits, key=len, default=())


class _AxisTotals:
    def __init__(self, axis: int, size: int) -> None:
        self._axis = axis
        self._error, self._energy = np.zeros((2, size))
        # For the reference, then the row.
        self._least, self._most = np.full((2, size), np.inf), np.full((2, size), -np.inf)

    def add(self, reference: Array, values: Array) -> None:
        others = tuple(axis for axis in range(reference.ndim) if axis != self._axis)
        self._error += np.square(values - reference).sum(others)
        self._energy += np.square(reference).sum(others)
        self._least = np.minimum(self._least, [reference.min(others), values.min(others)])
        self._most = np.maximum(self._most, [reference.max(others), values.max(others)])

    def parts(self) -> tuple[Part, ...]:
        peaks = np.maximum(-self._least[0], self._most[0])
        is_small = peaks * _SMALLER_BY < peaks.max()
        edges = [0, *(np.flatnonzero(np.diff(is_small)) + 1).tolist(), len(peaks)]
        if len(edges) - 1 > _MOST_PARTS:
            return ()
        runs = (slice(start, stop) for start, stop in pairwise(edges))
        return tuple(self._part(run, peaks) for run in runs if self._energy[run].any())

    def _part(self, run: slice, peaks: Array) -> Part:
        spread = self._most[:, run].max(axis=1) - self._least[:, run].min(axis=1)
        return Part(
            axis=self._axis,
            start=run.start,
            stop=run.stop,
            peak=float(peaks[run].max()),
            relative_error=float(np.sqrt(self._error[run].sum() / self._energy[run].sum())),
            is_constant=bool(spread[0] > 0 and spread[1] == 0),
        )
