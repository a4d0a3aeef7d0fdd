"""The designed images and boxes. Boxes are edges in pixels, which each side gets in its own convention."""

from functools import lru_cache

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.probes import patterns

WidthHeight = tuple[int, int]
"""Width and height."""

NOISE_SPREAD = 190
TRIAL_SIZE = (256, 128)


def exact_size(crop: WidthHeight) -> WidthHeight:
    """Large enough for boxes that shrink. Powers of two keep normalised boxes free of rounding error."""
    width = min(max(1 << (4 * max(crop) - 1).bit_length(), 512), 2048)
    return width, width // 2


def awkward_size(crop: WidthHeight) -> WidthHeight:
    """Taller than wide, where `exact_size` is wider than tall."""
    width, _ = exact_size(crop)
    return width // 2 + 45, width * 3 // 4 + 29


def solid(color: tuple[int, int, int], size: WidthHeight) -> Array:
    return np.repeat(np.full((1, size[0], 3), color, np.uint8), size[1], axis=0)


def ramp(axis: int, size: WidthHeight) -> Array:
    """Grey that rises with x (axis 0) or y (axis 1)."""
    line = patterns.ramp(size[axis]).astype(np.uint8)
    lines = np.repeat(line[None, :, None] if axis == 0 else line[:, None, None], 3, axis=2)
    return np.ascontiguousarray(np.broadcast_to(lines, (size[1], size[0], 3)))


@lru_cache(maxsize=6)
def scene(size: WidthHeight, seed: int = 0, grey: bool = False) -> Array:
    """Noise that tells kernels apart, yet is soft enough for fixed-point samplers, and never overshoots."""
    noise = np.random.default_rng(seed).standard_normal((size[1], size[0], 1 if grey else 3), np.float32)
    soft = np.atleast_3d(cv2.GaussianBlur(noise, (0, 0), 0.8))
    pixels = np.clip(128 + soft * (32 / soft.std()), 32, 224).astype(np.uint8)
    return np.repeat(pixels, 3, axis=2) if grey else pixels


def whole_boxes(size: WidthHeight, crop: WidthHeight, count: int = 10, seed: int = 0) -> Array:
    """Inside the image, in turn: large, smaller than the crop, wide, tall, and of any shape."""
    random, room = np.random.default_rng(seed), np.array(size)
    margin = np.minimum(4, room // 8)
    room = room - 2 * margin - 1
    boxes = []
    for index in range(count):
        low, high = (
            (room * 0.6, room * 0.9),
            (np.array(crop) * 0.3, np.array(crop) * 0.8),
            (room * (0.6, 0.1), room * (0.9, 0.2)),
            (room * (0.05, 0.6), room * (0.15, 0.9)),
            (room * 0.1, room * 0.7),
        )[index % 5]
        extent = np.minimum(np.maximum(np.rint(random.uniform(low, high)), 3), room)
        corner = margin + np.floor(random.uniform(0, 1, 2) * (room - extent))
        boxes.append([*corner, *(corner + extent)])
    return np.array(boxes)


def fractional_boxes(size: WidthHeight, crop: WidthHeight, count: int = 10, seed: int = 1) -> Array:
    """No edge or size lies near a whole or a half, where the number type would decide the rounding."""
    fractions = np.array([[5, 22, 29, 11], [22, 5, 11, 29], [22, 22, 29, 29], [5, 5, 11, 11]]) / 32
    return np.asarray(whole_boxes(size, crop, count, seed) + np.resize(fractions, (count, 4)))


def tied_boxes(size: WidthHeight, crop: WidthHeight) -> Array:
    """Halves after an even number, on which `round` and `int(x + 0.5)` part."""
    return np.asarray(whole_boxes(size, crop, 2, seed=2) // 2 * 2 + (0.5, 0.5, 2.5, 2.5))


def nudged(edges: Array) -> Array:
    """Just off whole numbers, where a float's last bit decides a truncation, or a sample on the edge."""
    return np.asarray(edges + np.where(edges < 0, -1, 1) * (1, 1, 7**0.5, 7**0.5) / 64)


def crossing_boxes(size: WidthHeight) -> Array:
    """The whole image, then over its far edges, then over its near ones."""
    width, height = size
    x, y = width // 4 + 1, height // 4 + 1
    return np.array(
        [
            [0.25, 0.25, width + 0.25, height + 0.25],
            [width - x, height - y, width + x // 2, height + y // 2],
            [width - 5, height - 5, width + 4, height + 4],
            [-(x // 2), -(y // 2), x, y],
            [-4, -4, 5, 5],
        ]
    )
