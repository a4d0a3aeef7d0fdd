"""A Dataset as a function of an image file: its first sample, with that file in place of its own."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from ..errors import WorkerError

_READERS = (
    ("cv2", "imread"),
    ("cv2", "imdecode"),
    ("PIL.Image", "open"),
    ("torchvision.io.image", "read_file"),
)
_IMAGE_KEYS = ("pixel_values", "image", "img", "images", "inputs", "input")
_one_at_a_time = threading.Lock()


def dataset_in(value: Any) -> Any:
    """The value, or a loader's, if it is one."""
    if type(value).__name__.endswith("DataLoader"):
        value = value.dataset
    is_plain = isinstance(value, (Mapping, list, tuple, str, bytes, type)) or hasattr(value, "__array__")
    return value if hasattr(value, "__getitem__") and not is_plain and not callable(value) else None


def sample_for(dataset: Any, path: str) -> Any:
    if not isinstance(path, str):
        raise TypeError("a data set is given files")
    reads: list[str] = []
    with _one_at_a_time, ExitStack() as undo:
        for module, name in _READERS:
            if real := getattr(sys.modules.get(module), name, None):
                stand_in = functools.partial(_read, real, name, path, threading.get_ident(), reads)
                _redirect(name, real, stand_in, undo)
        sample = dataset[0]
    if not reads:
        raise WorkerError(
            f"The {type(dataset).__name__} reads no image file for a sample: it holds or caches its pixels. "
            "Name its transform instead, as in 'data.py:dataset.transform'."
        )
    while isinstance(sample, (tuple, list)):
        sample = sample[0]
    return (
        next((sample[key] for key in _IMAGE_KEYS if key in sample), sample)
        if isinstance(sample, Mapping)
        else sample
    )


def _redirect(name: str, real: Any, stand_in: Any, undo: ExitStack) -> None:
    """Also where a module has imported the function by its name."""
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if names.get(name) is real:
            names[name] = stand_in
            undo.callback(names.__setitem__, name, real)


def _read(
    real: Any, name: str, path: str, thread: int, reads: list[str], own: Any, *args: Any, **kwargs: Any
) -> Any:
    if threading.get_ident() == thread:
        reads.append(name)
        own = sys.modules["numpy"].fromfile(path, "uint8") if name == "imdecode" else path
    return real(own, *args, **kwargs)
