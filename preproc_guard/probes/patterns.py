"""The probe patterns. Stored dumps depend on every pixel here, so a pattern never changes under its name.

The grey patterns are a function of x plus a function of y. Any separable resize keeps that form, so each axis
can be measured and replayed as one row of numbers.
"""

from functools import lru_cache
from typing import Literal

import cv2
import numpy as np

from preproc_guard.arrays import Array

Axis = Literal["x", "y"]

GREY_LEVELS = (0, 40, 90, 128, 170, 215, 255)
GREYS = {f"grey{level}": (level, level, level) for level in GREY_LEVELS}
PRIMARIES = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}
SOLIDS = {**GREYS, **PRIMARIES}
# For camera frames: colours that no decoding clips, and a wave in the chroma alone.
TINTS = {"rose": (200, 90, 110), "teal": (50, 160, 170), "olive": (140, 150, 50), "violet": (150, 70, 190)}
TINT = "tint"
TINT_PERIOD = 320
MEASURING = ("ramp-x", "ramp-y", "wave", "noise")
HOLDOUT = "scene"
PER_SIZE = (*MEASURING, HOLDOUT)
PACKED, PACKED_PARTS = "ramps", MEASURING[:3]
"""Three patterns as the R, G and B of one image, for sides that keep their channels apart."""
EXIF = "exif"

RAMP_LOW, RAMP_RISE = 16, 224
SCENE_SPREAD = 175
"""Grey levels from the scene's darkest value to its brightest."""
_WAVE_AMPLITUDE = 20
# Small enough that Lanczos overshoot on both axes stays inside 0..255.
_NOISE_AMPLITUDE = 38


def ramp(length: int) -> Array:
    return np.asarray(np.rint(RAMP_LOW + RAMP_RISE * (np.arange(length) + 0.5) / length))


def wave_frequencies(length: int) -> Array:
    """Radians per source pixel. No period is under 8 pixels, so every kernel keeps the phase."""
    high = min(61.7, length / 8.1)
    middle = min(17.1, high / 2.3)
    return np.array([cycles * 2 * np.pi / length for cycles in (min(4.3, middle / 2.9), middle, high)])


def wave(length: int) -> Array:
    phases = np.outer(np.arange(length), wave_frequencies(length))
    return np.asarray(np.rint(_WAVE_AMPLITUDE * np.sin(phases).sum(axis=1)))


@lru_cache(maxsize=64)
def noise(length: int, axis: Axis) -> Array:
    # RandomState's stream, unlike Generator's, is frozen across numpy versions.
    signs = np.random.RandomState(2 * length + (axis == "y")).randint(0, 2, length) * 2.0 - 1
    signs.flags.writeable = False
    return _NOISE_AMPLITUDE * signs


def draw(pattern: str, width: int, height: int) -> Array:
    """uint8 RGB."""
    if color := SOLIDS.get(pattern) or TINTS.get(pattern):
        return np.repeat(np.tile(np.array(color, np.uint8), (1, width, 1)), height, axis=0)
    if pattern == TINT:
        swing = 80 * np.sin(np.arange(height) * 2 * np.pi / TINT_PERIOD)
        column = np.rint(128 + np.outer(swing, (1, -0.5, 0))).astype(np.uint8)
        return np.repeat(column[:, None], width, axis=1)
    if pattern == HOLDOUT:
        return _scene(width, height)
    planes = [_grey(each, width, height) for each in (PACKED_PARTS if pattern == PACKED else [pattern])]
    return cv2.merge(planes) if pattern == PACKED else cv2.cvtColor(planes[0], cv2.COLOR_GRAY2RGB)


def _grey(pattern: str, width: int, height: int) -> Array:
    if pattern in ("ramp-x", EXIF):
        across, down = ramp(width), np.zeros(height)
    elif pattern == "ramp-y":
        across, down = np.zeros(width), ramp(height)
    elif pattern == "wave":
        across, down = 128 + wave(width), wave(height)
    else:
        across, down = 128 + noise(width, "x"), noise(height, "y")
    return np.asarray(_wrapped(down)[:, None] + _wrapped(across))


def _wrapped(values: Array) -> Array:
    """Modulo 256. Sums that lie in 0..255 come out right, at an eighth of the memory traffic."""
    return values.astype(np.int16).astype(np.uint8)


def _scene(width: int, height: int) -> Array:
    """Coloured tiles under a fine texture, in 40..215 so that no resampler clips."""
    random = np.random.RandomState(width * 7 + height)
    tiles = random.randint(70, 186, (7, 9, 3)).astype(np.uint8)
    across = _wrapped(random.randint(-15, 16, (width, 3)))
    down = _wrapped(random.randint(-15, 16, (height, 3)))
    bands = tiles[:, np.arange(width) * 9 // width] + across
    scene = bands[np.arange(height) * 7 // height]
    scene += np.asarray(cv2.repeat(down[:, None], 1, width), np.uint8)
    return np.ascontiguousarray(scene)


def blotches(height: int, width: int, channels: int) -> Array:
    """Strong colours from 0 to 1, which any model takes without overflowing."""
    colours = np.random.default_rng(0).integers(0, 2, (9, 9, channels)).astype(np.float32)
    return np.atleast_3d(cv2.resize(colours, (width, height), interpolation=cv2.INTER_NEAREST))
