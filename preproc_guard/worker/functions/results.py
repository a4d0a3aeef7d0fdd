"""Finding the model's input in whatever a function returns."""

from __future__ import annotations

import dataclasses
import numbers
import sys
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, Tuple

import numpy as np

from ..errors import NoAnswerError, WorkerError

Route = Tuple[Any, ...]
"""The keys, indices and field names that lead from a result to one of its members."""

_INPUT_KEYS = ("pixel_values", "input", "inputs", "tensor", "blob")
_DEEPEST = 4
_SMALLEST_SIDE = 8


def locate(result: Any, source: Any) -> Route:
    """Where the model's input is, in the result for an RGB `source` of noise."""
    found = dict(_arrays(result, ()))
    if () in found and found[()].size >= _SMALLEST_SIDE**2:
        return ()
    found = {route: array for route, array in found.items() if looks_like_image(array)} or {
        route: array for route, array in found.items() if array.ndim == 1 and array.size >= 32 * 32
    }
    if not found:
        raise NoAnswerError(_nothing_in(result))
    preferences: tuple[Callable[[Route, Any], bool], ...] = (
        lambda route, array: not _is_source(array, source),
        lambda route, array: len(np.unique(array)) > 2,  # Not a mask.
        lambda route, array: any(key in _INPUT_KEYS for key in route),
    )
    for is_wanted in preferences if len(found) > 1 else ():
        found = {route: array for route, array in found.items() if is_wanted(route, array)} or found
    (route, first), *others = found.items()
    if all(array.dtype == first.dtype and np.array_equal(array, first) for _, array in others):
        return route
    choices = ", ".join(
        f"{_spelled(result, each)} is {array.dtype} {array.shape}" for each, array in found.items()
    )
    raise WorkerError(
        f"It returns several images, and any could be the model's input: {choices}. "
        f"Pick one, as in 'file.py:name({{image}}){_spelled(result, route)}'."
    )


def extract(result: Any, route: Route) -> tuple[Any, str | None]:
    """A copy of the member at `route`, since functions reuse their buffers, and any layout that it states."""
    member = result
    for key in route:
        member = _members(member).get(key)
    array = _as_array(member)
    if array is None:
        raise NoAnswerError(_nothing_in(result))
    return np.array(array, order="C"), "nhwc" if _is_prepared(member) else None


def looks_like_image(array: Any) -> bool:
    long_axes = sum(length >= _SMALLEST_SIDE for length in array.shape[-3:])
    return array.ndim <= 5 and long_axes == 2


def is_pil(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def _is_prepared(value: Any) -> bool:
    """A frame from `prepare`, or from the module that `emit` writes."""
    return hasattr(value, "boxes_to_source") and hasattr(value, "array")


def _arrays(value: Any, route: Route) -> Iterator[tuple[Route, Any]]:
    array = _as_array(value)
    if array is not None:
        yield route, array
    elif len(route) < _DEEPEST:
        for key, member in _members(value).items():
            yield from _arrays(member, (*route, key))


def _members(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, (tuple, list)):
        return dict(enumerate(value))
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {}


def _as_array(value: Any) -> Any | None:
    if _is_prepared(value):
        return value.array
    if is_pil(value):
        return np.asarray(value.convert("RGB") if value.mode == "P" else value)
    if isinstance(value, (bytes, bytearray)):
        return np.frombuffer(value, np.uint8)
    if hasattr(value, "is_quantized") and hasattr(value, "detach"):
        return _from_torch(value)
    if not hasattr(value, "__array__") and not _is_list_of_numbers(value):
        return None
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "buif" else None


def _from_torch(tensor: Any) -> Any:
    tensor = (tensor.dequantize() if tensor.is_quantized else tensor).detach().cpu()
    try:
        return np.asarray(tensor.numpy())
    except TypeError:  # numpy has no bfloat16.
        return np.asarray(tensor.float().numpy())


def _is_list_of_numbers(value: Any) -> bool:
    item = value
    for _ in range(_DEEPEST):
        if isinstance(item, list) and item:
            item = item[0]
    return item is not value and isinstance(item, numbers.Real)


def _is_source(array: Any, source: Any) -> bool:
    return array.dtype == source.dtype and (
        np.array_equal(array, source) or np.array_equal(array, source[..., ::-1])
    )


def _spelled(result: Any, route: Route) -> str:
    text = ""
    for key in route:
        text += f"[{key!r}]".replace("'", '"') if isinstance(result, (Mapping, tuple, list)) else f".{key}"
        result = _members(result)[key]
    return text


def _nothing_in(result: Any) -> str:
    if result is None:
        return "returned None"
    if callable(result):
        return f"returned a {type(result).__name__}. If it builds the transform, call it: 'file.py:name(...)'"
    array = _as_array(result)
    what = type(result).__name__ if array is None else f"array of shape {array.shape}"
    return f"returned no image ({what})"
