"""A conversion's calibration samples, read as the toolkit would read them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import PreprocGuardError
from preproc_guard.pixels.images import read_image
from preproc_guard.text import read_text

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".npy")
"""All that the toolkit accepts, in either case."""
_MOST_READ = 48
_LARGEST_LIST = 1 << 26


@dataclass(frozen=True, eq=False)
class CalibrationSample:
    path: Path
    is_image: bool
    shape: tuple[int, ...]
    """An image's height, width and 3, once upright. An array's own, with ones in front to make four axes."""
    low: Array
    high: Array
    """By RGB channel for an image, and along axis 1 for an array."""
    is_interleaved: bool = False
    """An array that is shaped channels-first, but whose values run R, G, B, R, G, B."""


def read_samples(paths: Sequence[Path]) -> tuple[list[CalibrationSample], list[str]]:
    """An even spread of them, and a sentence on each that cannot be read."""
    distinct = list(dict.fromkeys(paths))
    samples, failures = [], []
    for path in distinct[:: -(-len(distinct) // _MOST_READ) or 1]:
        try:
            samples.append(_read_array(path) if path.suffix.lower() == ".npy" else _read_image(path))
        except PreprocGuardError as error:
            failures.append(str(error))
    return samples, failures


def paths_with_spaces(listing: Path) -> list[str]:
    """Lines that name one file, which the toolkit would cut into one for each input."""
    try:
        lines = [line.strip() for line in read_text(listing, max_bytes=_LARGEST_LIST).split("\n")]
    except PreprocGuardError:
        return []
    return [line for line in lines if " " in line and is_file(listing.parent / line.strip("\"'"))]


def is_file(path: Path) -> bool:
    # Unlike Path.is_file, this does not raise for a name that is too long.
    return os.path.isfile(path)  # noqa: PTH113


def _read_image(path: Path) -> CalibrationSample:
    pixels = read_image(path, apply_exif=True)
    # Reducing the rows first is many times faster than reducing both axes at once.
    return CalibrationSample(
        path, True, pixels.shape, pixels.min(axis=0).min(axis=0), pixels.max(axis=0).max(axis=0)
    )


def _read_array(path: Path) -> CalibrationSample:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # numpy raises many types on a damaged header.
        raise PreprocGuardError(f"Cannot read {path} as a .npy array.") from error
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "uifb" or array.size == 0:
        raise PreprocGuardError(f"{path} holds no array of numbers.")
    values = np.asarray(array, np.float32).reshape((1,) * (4 - array.ndim) + array.shape)
    if not np.isfinite(values).all():
        raise PreprocGuardError(f"{path} holds NaN or infinity.")
    others = (0, *range(2, values.ndim))
    is_interleaved = values.shape[1] == 3 and _repeats_every_third(values.ravel())
    return CalibrationSample(
        path, False, values.shape, values.min(axis=others), values.max(axis=others), is_interleaved
    )


def _repeats_every_third(flat: Array) -> bool:
    """In a plane, a value is most like its neighbour. In packed pixels, it is most like the third."""
    if len(flat) <= 3:
        return False
    next_door, third = (float(np.abs(flat[lag:] - flat[:-lag]).mean()) for lag in (1, 3))
    return third < 0.7 * next_door
