"""Choosing which of the side's buffers go through the tap model, and how they are declared."""

from __future__ import annotations

import io
from typing import Any, Sequence

import numpy as np

from ...worker.recording import for_input
from .store import Store

_TAKEN = ("uint8", "int8", "int16", "float16", "float32")


def feeds(
    answer: dict[str, Any], shape: Sequence[int], layout: str | None, store: Store
) -> list[dict[str, Any]]:
    """A buffer that does not fit the model is left out: the diagnosis of the host names its fault."""
    found = []
    for key, member in answer.get("buffers", {}).items():
        declared = {name: for_input(value, int(key)) for name, value in answer.get("declared", {}).items()}
        array = _as_array(store.read(member), shape, layout)
        if array is None or array.dtype.name not in _TAKEN or declared.get("pass_through"):
            continue
        stated = str(declared["data_format"] or "nhwc").lower() if declared else layout
        for name, wanted in _shapes(shape).items():
            if stated in (None, name) and _long_sides(array.shape) == _long_sides(wanted):
                found.append(
                    {
                        "name": answer["image"],
                        "input": store.add_array(array.reshape(wanted)),
                        "data_format": name,
                        "data_type": declared.get("data_type"),
                        "is_reference": False,
                    }
                )
                break
    return found


def _shapes(shape: Sequence[int]) -> dict[str, tuple[int, ...]]:
    height, width, channels = shape
    return {"nhwc": (1, height, width, channels), "nchw": (1, channels, height, width)}


def _long_sides(shape: Sequence[int]) -> list[int]:
    return [side for side in shape if side > 1]


def _as_array(content: bytes, shape: Sequence[int], layout: str | None) -> Any:
    """Raw bytes count only where there is one for each value, or four. The PC works out other formats."""
    wanted = _shapes(shape)[layout or "nhwc"]
    count = int(np.prod(shape))
    if content.startswith(b"\x93NUMPY"):
        try:
            array = np.load(io.BytesIO(content), allow_pickle=False)
        except (ValueError, EOFError, MemoryError):
            return None
        return array.reshape(wanted) if array.shape == (count,) else array
    dtype = {count: "uint8", 4 * count: "float32"}.get(len(content))
    array = np.frombuffer(content, dtype).reshape(wanted) if dtype else None
    # Four bytes may as well be an RGBA pixel, which reads as absurd floats.
    return array if array is not None and np.abs(array).max() < 1e4 else None
