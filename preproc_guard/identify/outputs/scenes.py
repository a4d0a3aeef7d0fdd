"""The objects that each question plants."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from preproc_guard.arrays import Array
from preproc_guard.heads.detector import DetectorHead, PlantedObject
from preproc_guard.pixels.affine import mapped_points, rotation
from preproc_guard.spec.align import ARCFACE, ARCFACE_SIDE

TOP_SCORE = 0.98
# Shares of the picture. No two share a row or a column, so any two fix a map.
_SPREAD = (
    (0.2, 0.16),
    (0.82, 0.83),
    (0.76, 0.25),
    (0.15, 0.74),
    (0.47, 0.45),
    (0.52, 0.87),
    (0.5, 0.12),
    (0.87, 0.54),
    (0.12, 0.42),
)
_SHAPES = ((0.15, 0.11), (0.11, 0.16), (0.13, 0.09))
# Beyond a whole pixel, so that cutting and rounding give the same one.
_HAIR = 0.1
# A stride's own eight cells make two boxes a cell apart overlap by 0.78, above any usual limit of NMS.
_OVERLAP_CELLS = 8


def object_at(
    head: DetectorHead, centre: ArrayLike, size: ArrayLike, level: int = 0, anchor: int = 0, label: int = 0
) -> PlantedObject:
    """As near to that as the head can write."""
    centre, size = np.asarray(centre, float), np.asarray(size, float)
    if not head.is_list:
        stride = head.grid.strides[level]
        # Off its cell's centre, where every way to decode an offset agrees.
        centre = (centre // stride + (0.72, 0.3)) * stride
        size = size.clip(0.7 * stride, 28 * stride if head.coding.bins > 1 else None)
        if head.coding.kind == "yolov5":
            size = np.minimum(size, 3.6 * head.grid.anchor(level, anchor))
    centre, reach = np.rint(centre) + _HAIR, np.maximum(np.rint(size / 2), 4)
    planted = PlantedObject(
        np.concatenate([centre - reach, centre + reach]), label, level=level, anchor=anchor
    )
    if head.masks:
        mask = np.rint(np.concatenate([centre - 0.7 * reach, centre + 0.7 * reach]) / head.mask_stride)
        planted = replace(planted, mask=mask * head.mask_stride)
    return (
        replace(planted, keypoints=_keypoints(head.keypoints, centre, reach)) if head.keypoints else planted
    )


def spread(head: DetectorHead, region: Array, label: int, count: int | None = None) -> list[PlantedObject]:
    """Apart from each other, on every level, and on every anchor that is known."""
    levels = max(len(head.grid.strides), 1)
    anchors = head.grid.per_cell if head.knows_anchors else 1
    count = count or min(levels * max(anchors, 2 if levels > 1 else 4), len(_SPREAD))
    objects = []
    for index, shares in enumerate(_SPREAD[:count]):
        size = np.multiply(_SHAPES[(index + index // 3) % 3], _sides(region))
        anchor = index // levels % head.grid.per_cell
        objects.append(object_at(head, _inside(region, shares), size, index % levels, anchor, label))
    return _inside_only(objects, region)


def of_classes(head: DetectorHead, region: Array, labels: Sequence[int]) -> list[PlantedObject]:
    """One each, as far as there is room."""
    room = int(_sides(region).min() // (1.5 * max((*head.grid.strides[:1], 24))))
    side = max(min(math.ceil(math.sqrt(len(labels))), room), 1)
    places = ((np.array(divmod(index, side))[::-1] + 0.5) / side for index in range(side * side))
    size = _sides(region) / max(side, 4) * (0.5, 0.4)
    return [
        object_at(head, _inside(region, shares), size, anchor=head.grid.per_cell - 1, label=label)
        for label, shares in zip(labels, places, strict=False)
    ]


def crowded(head: DetectorHead, region: Array, label: int, other: int) -> list[PlantedObject]:
    """Two neighbours of one class, two overlapping pairs of two classes, and last one that stands alone."""
    stride, anchor = head.grid.strides[0], head.grid.per_cell - 1

    def at(shares: tuple[float, float], size: ArrayLike, label: int, cells: int = 0) -> PlantedObject:
        return object_at(
            head, _inside(region, shares) + np.array([cells * stride, 0]), size, 0, anchor, label
        )

    small, large = _sides(region) * 0.05, np.minimum(_OVERLAP_CELLS * stride, _sides(region) * 0.3)
    pairs = [at((0.6, 0.2), large, label), at((0.6, 0.2), large, other, 1)]
    pairs += [at((0.2, 0.6), large, other, 1), at((0.2, 0.6), large, label)]
    neighbours = [
        at((0.92, 0.9), small, label, -math.ceil(small[0] / stride) - 1),
        at((0.92, 0.9), small, label),
    ]
    return [*neighbours, *(pairs if other != label else ()), at((0.1, 0.1), small, label)]


def rotated(head: DetectorHead, region: Array, label: int) -> list[PlantedObject]:
    """One in the middle, and one that lies along the top edge but would cross it if it stood upright."""
    sides = _sides(region)
    middle = object_at(head, _inside(region, (0.5, 0.6)), sides * (0.3, 0.1), label=label)
    edge = object_at(head, _inside(region, (0.4, 0.08)), sides * (0.05, 0.3), label=label)
    return [replace(middle, angle=0.5), replace(edge, angle=1.45)]


def regions(region: Array, stride: float) -> Array:
    """Rectangles for a map, on whole cells."""
    centres = np.array([_inside(region, shares) for shares in _SPREAD[:4]])
    reach = np.array([*_SHAPES, _SHAPES[0]]) * _sides(region) * (0.6, 0.4)
    return np.asarray(np.rint(np.hstack([centres - reach, centres + reach]) / stride) * stride)


def ranked(objects: Sequence[PlantedObject], top: float = TOP_SCORE) -> list[PlantedObject]:
    """With falling scores, which differ in their second decimal unless there are many."""
    step = 0.01 if len(objects) <= len(_SPREAD) else 0.0005
    return [replace(each, score=top - step * index) for index, each in enumerate(objects)]


def _keypoints(count: int, centre: Array, reach: Array) -> Array:
    if count == len(ARCFACE) // 2:  # A slightly tilted face, which a recogniser's alignment can work on.
        offsets = (
            mapped_points(rotation(0.2), np.reshape(ARCFACE, (-1, 2)) / ARCFACE_SIDE - 0.5) * 2 * reach.min()
        )
    else:
        turns = np.arange(count) * 2.4  # The golden angle keeps them apart.
        offsets = (
            np.stack([np.cos(turns), np.sin(turns)], 1)
            * reach
            * np.sqrt(np.linspace(0.8, 0.1, count))[:, None]
        )
    return np.asarray(np.rint(centre + offsets) + _HAIR)


def _sides(region: Array) -> Array:
    return np.asarray(region[2:] - region[:2])


def _inside(region: Array, shares: ArrayLike) -> Array:
    return np.asarray(region[:2] + _sides(region) * shares)


def _inside_only(objects: list[PlantedObject], region: Array) -> list[PlantedObject]:
    """On a coarse grid, an object may have moved into the pad, or into another's cell."""
    inside = [
        each for each in objects if (each.box[:2] >= region[:2]).all() and (each.box[2:] <= region[2:]).all()
    ]
    return list({(each.level, *each.centre): each for each in inside or objects[:1]}.values())
