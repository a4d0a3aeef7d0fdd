"""Samples of a picture that the script draws on or cuts, from which its place in the source is found."""

from __future__ import annotations

from typing import Any

from . import job

SAMPLES = 48
"""Along each axis."""


def places(length: int) -> Any:
    import numpy as np

    return np.unique(np.linspace(0, length - 1, SAMPLES).astype(int))


def save_samples(picture: Any) -> str:
    return job.save_array(picture[places(picture.shape[0])][:, places(picture.shape[1])])


def as_picture(value: Any) -> Any:
    """Height x width, with or without channels. None for anything else."""
    import numpy as np

    if hasattr(value, "getbands"):
        value = np.asarray(value if value.mode in ("L", "P", "RGB") else value.convert("RGB"))
    elif type(value).__name__ == "UMat":
        value = value.get()
    is_picture = isinstance(value, np.ndarray) and value.ndim in (2, 3) and value.dtype.kind in "buif"
    return value if is_picture and min(value.shape[:2]) > 1 else None
