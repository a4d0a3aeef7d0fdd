"""Outputs that note the constants with which a script shifts and scales them as a whole."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import job

_STEPS = {"add": (1, 0), "subtract": (-1, 0), "multiply": (0, 1), "divide": (0, -1), "true_divide": (0, -1)}


class _Traced(np.ndarray):  # type: ignore[type-arg,unused-ignore]
    origin: Any = None
    """The output's position, and the gain and offset that have been applied to it."""

    def __array_finalize__(self, parent: Any) -> None:
        self.origin = getattr(parent, "origin", None)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        targets = keywords.get("out", ())
        if targets:
            keywords["out"] = tuple(map(_plain, targets))
        result = getattr(ufunc, method)(*map(_plain, inputs), **keywords)
        if method != "__call__" or ufunc.__name__ not in _STEPS or not self.origin or not np.ndim(result):
            return result
        shifts, scales = _STEPS[ufunc.__name__]
        is_first = inputs[0] is self
        constant = np.ravel(_plain(inputs[is_first]))
        if constant.size != 1 or not (is_first or shifts + scales > 0) or (scales and not constant[0]):
            return result
        index, gain, offset = self.origin
        factor = float(constant[0]) ** scales
        result = result.view(_Traced)
        result.origin = index, gain * factor, offset * factor + shifts * float(constant[0])
        job.report_once("arithmetic", origin=result.origin)
        return result


def traced(array: Any, index: int) -> Any:
    view = array.view(_Traced)
    view.origin = index, 1.0, 0.0
    return view


def _plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, _Traced) else value
