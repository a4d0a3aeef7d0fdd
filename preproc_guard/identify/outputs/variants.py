"""Other ways to read a head. Each is proved by writing the outputs that way, or by a replay."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.heads.detector import AxisOrder, DetectorHead, HeadColumn, OutputLayout, PlantedObject
from preproc_guard.heads.grid import Cells
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.heads.standard import COCO_CLASSES, HEAD_NAMES
from preproc_guard.identify.outputs.recovered import Misreading
from preproc_guard.pixels.affine import mapped
from preproc_guard.pixels.regions import from_edges, to_edges
from preproc_guard.spec.outputs import MOST_CLASSES, OutputsSection
from preproc_guard.spec.roi import BoxOrder
from preproc_guard.worker.reactions import Delivery, Reaction

_ORDERS: tuple[BoxOrder, ...] = ("cxcywh", "xyxy", "xywh", "yxyx")
_C_TYPES: tuple[Delivery, ...] = ("uint8", "int8", "float32")


def with_sigmoid_elsewhere(head: DetectorHead) -> Iterator[Misreading]:
    """On all that takes one, or on some of it."""
    scores = head.activated - {"box"}
    parts = [head.activated, scores, *(frozenset([each]) for each in sorted(head.activated))]
    for part in dict.fromkeys(parts if head.family != "retinaface" else parts[:1]):
        is_twice = not part & head.logits
        if is_twice or part <= head.logits:
            other = replace(head, logits=head.logits ^ part)
            yield Misreading("sigmoid-twice" if is_twice else "sigmoid-missing", other, tuple(sorted(part)))


def other_deliveries(reaction: Reaction) -> Iterator[tuple[Delivery, Misreading]]:
    """A C program may read its outputs' bytes as another type or layout than it asked for."""
    types, layouts = (sorted({each[at] for each in reaction.handed}) for at in (0, 1))
    if own := [each for each in layouts if each in ("nc1hwc2", "nhwc")]:
        yield "planes", Misreading("native-layout", details=(own[0],))
    for read in _C_TYPES if types else ():
        if types != [read]:
            yield (
                read,
                Misreading("output-type", details=(next(each for each in types if each != read), read)),
            )


def rearranged(head: DetectorHead) -> Iterator[Misreading]:
    yield from (Misreading("order", replace(head, outputs=each)) for each in _other_orders(head))
    yield from (Misreading("layout", replace(head, outputs=each)) for each in _other_layouts(head))
    if head.coding.kind == "decoded":
        coding = replace(head.coding, unit=None if head.coding.unit else head.grid.size)
        yield Misreading("box-format", replace(head, coding=coding))


def with_other_classes(head: DetectorHead, hints: Sequence[int]) -> Iterator[Misreading]:
    for count in dict.fromkeys(hints):
        if count != head.classes and head.has("classes") and not head.has("background"):
            other = replace(head, classes=count)
            outputs = [_resized(each, other) if "classes" in each.columns else each for each in head.outputs]
            yield Misreading("class-count", replace(other, outputs=tuple(outputs)))


def other_heads(
    size: tuple[int, int], classes: Sequence[int | None], like: DetectorHead | None
) -> Iterator[DetectorHead]:
    """The usual exports. With `like`, those for its task alone."""
    for count, name in product(dict.fromkeys(classes), HEAD_NAMES):
        for head in ModelOutputs.standard(name, size, OutputsSection(classes=count)).detectors():
            is_other = not like or [each.shape for each in head.outputs] != [
                each.shape for each in like.outputs
            ]
            extras: tuple[HeadColumn, ...] = ("coefficients", "keypoints", "angle")
            is_plain = not like or all(like.has(each) or not head.has(each) for each in extras)
            if is_other and is_plain and not head.coding.unit:
                yield head


def class_hints(crash: str | None, name_lists: Sequence[Sequence[str]]) -> list[int]:
    """A failed reshape names the width that the side expects: 4, 5 or 64 more than its classes."""
    wanted = re.search(r"into shape \(([^)]*)\)", crash or "")
    sides = [int(each) for each in re.findall(r"\d+", wanted[1])] if wanted else []
    counts = [len(each) for each in name_lists][:2] + [
        side - extra for side in sides for extra in (5, 4, 0, 64)
    ]
    plausible = [each for each in counts if 0 < each <= MOST_CLASSES // 20]
    return list(dict.fromkeys([*plausible[:1], COCO_CLASSES, *plausible]))[: 10 if wanted else 3]


def replays(head: DetectorHead, objects: Sequence[PlantedObject]) -> Iterator[tuple[Misreading, Array]]:
    """Each with the boxes that it gives for these objects."""
    boxes = np.array([each.box for each in objects])
    if head.has("angle"):
        turned = [replace(each, angle=each.angle + math.pi / 4).bounds for each in objects]
        yield Misreading("angle", details=("offset",)), np.array(turned)
    if head.coding.kind != "decoded":
        cells = head.cells.at(head.rows_of(objects))
        numbers = head.coding.encode(boxes, cells)
        for misreading, other in _other_cells(head, objects, cells):
            yield misreading, head.coding.decode(numbers, other)
    for written, read in permutations(_ORDERS, 2):
        if written != "yxyx" and (read != "yxyx" or written == "xyxy"):
            misread = mapped(np.eye(3), to_edges(from_edges(boxes, written), read))
            yield Misreading("box-format", details=(written, read)), misread


def _other_cells(
    head: DetectorHead, objects: Sequence[PlantedObject], cells: Cells
) -> Iterator[tuple[Misreading, Cells]]:
    strides, levels = head.grid.strides, [each.level for each in objects]
    for shift in (-0.5, 0.5, 1.0):
        yield Misreading("cell-offset", details=(shift,)), cells._replace(place=cells.place + shift)
    scaled = [tuple(each * factor for each in strides) for factor in (0.5, 2, 640 / head.grid.size[0])]
    for read in dict.fromkeys([*((each,) * len(strides) for each in strides), *scaled]):
        if read != strides:
            yield (
                Misreading("strides", details=read),
                cells._replace(stride=np.array(read, float)[levels, None]),
            )
    shapes = np.array([head.grid.shape(level) for level in levels])
    index = cells.place[:, 1] * shapes[:, 1] + cells.place[:, 0]
    first = cells._replace(place=np.stack(np.divmod(index, head.grid.shape(0)[1])[::-1], 1))
    yield Misreading("first-grid"), first
    yield Misreading("first-grid"), first._replace(stride=np.full_like(cells.stride, strides[0]))
    yield Misreading("transposed-grid"), cells._replace(place=np.stack(np.divmod(index, shapes[:, 0]), 1))
    yield Misreading("transposed-grid"), cells._replace(place=cells.place[:, ::-1])


def _other_orders(head: DetectorHead) -> Iterator[tuple[OutputLayout, ...]]:
    outputs = head.outputs
    kinds = list(dict.fromkeys(each.columns for each in outputs))
    orders = [outputs[::-1]] if len(outputs) > 3 else list(permutations(outputs))
    by_level = [each for each in outputs if each.level is not None]
    rest = tuple(each for each in outputs if each.level is None)
    usual = sorted(kinds, key=lambda columns: ("box" not in columns, "classes" not in columns))
    swapped = [*usual[1::-1], *usual[2:]]
    for direction, ranks, is_by_level in product((1, -1), (usual, swapped), (True, False)):
        keys = {each: (direction * (each.level or 0), ranks.index(each.columns)) for each in by_level}
        orders.append((*sorted(by_level, key=lambda each: keys[each][:: 1 if is_by_level else -1]), *rest))
    # The finest level first is the usual order, so it is tried first.
    yield from sorted(
        dict.fromkeys(each for each in orders if each != outputs), key=lambda each: each[0].level or 0
    )


def _other_layouts(head: DetectorHead) -> Iterator[tuple[OutputLayout, ...]]:
    """All the outputs read otherwise, and then only those of one kind."""
    kinds = list(dict.fromkeys(each.columns for each in head.outputs if each.columns))
    all_axes: tuple[AxisOrder, ...] = ("acp", "apc", "pac")
    per_cell = head.grid.per_cell if head.outputs[0].level is not None else 1
    for chosen in [kinds, *([each] for each in kinds if kinds[1:] and head.width(each[0]) > 1)]:
        for axes, moves in product(all_axes[: 2 + (per_cell > 1)], (False, True)):
            if (axes == "acp") != (head.outputs[0].axes == "acp") or (
                per_cell > 1 and axes != head.outputs[0].axes
            ):
                yield tuple(
                    replace(each, axes=axes, shape=_shape(each, head, axes) if moves else each.shape)
                    if each.columns in chosen
                    else each
                    for each in head.outputs
                )


def _shape(packing: OutputLayout, head: DetectorHead, axes: AxisOrder) -> tuple[int, ...]:
    width, level = sum(map(head.width, packing.columns)), packing.level
    places = (len(head.cells.place),) if level is None else head.grid.shape(level)
    per_cell = 1 if level is None else head.grid.per_cell
    if axes == "acp":
        return packing.shape[0], per_cell * width, *places
    if axes == "apc" and per_cell > 1:
        return packing.shape[0], per_cell, *places, width
    return packing.shape[0], *places, per_cell * width


def _resized(packing: OutputLayout, other: DetectorHead) -> OutputLayout:
    return replace(packing, shape=_shape(packing, other, packing.axes))
