"""What a trace keeps of a value: a few samples of a picture, small numbers whole, and a function's name."""

from __future__ import annotations

import os
import sys
import types
from typing import Any

SAMPLED_AT = ((0.45, 0.45), (0.5, 0.45), (0.45, 0.5), (0.0, 0.0), (0.999, 0.999))
"""Shares of the width and the height. The first three lie in the picture under any usual pad."""
_LEAST_SIDE, _MOST_CHANNELS, _MOST_NUMBERS, _MOST_MEMBERS = 16, 4, 96, 8

# Each picture is kept, so that no other gets its id.
_pictures: dict[int, tuple[Any, Any, str]] = {}
_states: list[None] = []


def described(value: Any, depth: int = 2) -> dict[str, Any]:
    if value is None or isinstance(value, (bool, int, float, str)):
        return {"plain": value[:200] if isinstance(value, str) else value}
    if isinstance(value, types.ModuleType):
        return {"name": value.__name__}
    if isinstance(value, (list, tuple, dict)):
        members = list(value.values() if isinstance(value, dict) else value[: _MOST_MEMBERS + 1])
        is_small = depth and len(members) <= _MOST_MEMBERS
        return {"members": [described(each, depth - 1) for each in members]} if is_small else {}
    package = type(value).__module__.partition(".")[0]
    if package == "PIL" and hasattr(value, "getpixel"):
        width, height = value.size
        samples = [value.getpixel((int(x * width), int(y * height))) for x, y in SAMPLED_AT]
        return _picture(value, "pil", [height, width, len(value.getbands())], "uint8", samples)
    if package in ("numpy", "torch") and hasattr(value, "shape") and not callable(value):
        return _array(value, package)
    return _callable(value) if callable(value) else {}


def _array(value: Any, package: str) -> dict[str, Any]:
    array = value.detach().cpu().numpy() if package == "torch" else value
    if array.dtype.kind not in "uif":
        return {}
    if array.size <= _MOST_NUMBERS:
        return {"plain": array.tolist()}
    image = array[0] if array.ndim == 4 else array[..., None] if array.ndim == 2 else array
    if image.ndim != 3 or sorted(image.shape)[1] < _LEAST_SIDE or min(image.shape) > _MOST_CHANNELS:
        return {"shape": array.shape}
    axis = 2 if image.shape[2] <= _MOST_CHANNELS else image.shape.index(min(image.shape))
    image = sys.modules["numpy"].moveaxis(image, axis, 2)
    samples = [image[int(y * image.shape[0]), int(x * image.shape[1])].tolist() for x, y in SAMPLED_AT]
    facts = _picture(value, package, list(image.shape), array.dtype.name, samples)
    return {**facts, "shape": array.shape, "channel_axis": axis}


def _picture(value: Any, library: str, size: list[int], dtype: str, samples: list[Any]) -> dict[str, Any]:
    """Its token changes when it does, and `was` is the one before."""
    _, state, token = _pictures.get(id(value), (None, None, ""))
    was = None
    if state != repr((size, samples)):
        _states.append(None)
        was, token = token, f"{os.getpid()}.{len(_states)}"
        _pictures[id(value)] = value, repr((size, samples)), token
    return {"token": token, "was": was, "library": library, "size": size, "dtype": dtype, "samples": samples}


def _callable(value: Any) -> dict[str, Any]:
    owner = value.__init__ if isinstance(value, type) else value  # type: ignore[misc]
    code = getattr(owner, "__code__", None) or getattr(type(value).__call__, "__code__", None)
    facts = {
        "name": getattr(value, "__name__", type(value).__name__),
        "is_bound": not isinstance(value, types.FunctionType),
    }
    return {**facts, "code": [os.path.abspath(code.co_filename), code.co_name]} if code else facts
