"""Which model a name given by the user means, and how paths are shown."""

from __future__ import annotations

import os
from typing import Iterable

_SUFFIXES = (".rknn", ".onnx", ".pt", ".pth", ".torchscript", ".tflite")


def closeness(wanted: str, names: Iterable[str]) -> int:
    """From 3 for a model's path or file name, down to 0 for no likeness. A model may have several names."""
    return max((_closeness(wanted, name) for name in names), default=0)


def _closeness(wanted: str, name: str) -> int:
    if os.path.abspath(wanted) == name or f"/{name}".endswith("/" + os.path.normpath(wanted)):
        return 3
    stem = os.path.splitext(os.path.basename(name))[0].lower()
    wanted = os.path.basename(wanted).lower()
    stems = (wanted, wanted.rpartition(".")[0] if wanted.endswith(_SUFFIXES) else wanted)
    return 2 if stem in stems else int(stems[1] in stem)


def shown(path: str, folder: str | None = None) -> str:
    """Relative to the folder, by default the current one, where it lies inside."""
    start = os.path.join(folder or os.getcwd(), "")
    return path[len(start) :] if path.startswith(start) else path
