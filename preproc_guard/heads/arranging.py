"""From the shapes of a model's outputs to the detectors' heads that have those shapes, likeliest first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from preproc_guard.heads.detector import AxisOrder, DetectorHead, HeadColumn, OutputLayout
from preproc_guard.heads.grid import BoxCoding, CellGrid
from preproc_guard.heads.standard import COCO_CLASSES, STRIDES

_STRIDE_SETS = (STRIDES, (8, 16, 32, 64), (4, 8, 16, 32), (16, 32), (4, 8, 16), (8,), (16,), (32,))
_ALL_STRIDES = (4, 8, 16, 32, 64, 128)
# By the channels of a box output. PP-YOLOE has 17 bins, and YOLOv6 plain distances.
_BINS = {64: 16, 68: 17, 4: 1}
_YOLOV5_ANCHORS = (10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326)
_RETINAFACE_PRIORS = tuple(side for side in (16, 32, 64, 128, 256, 512) for _ in "wh")
_PROTOTYPES, _PERSON_KEYPOINTS = 32, 17
# Exports keep 100 or 300 detections, and no grid is so small.
_LONGEST_LIST = 1000
# A row for COCO is 117 wide with masks, and ViT-tiny's tokens 192.
_NARROWEST_TOKEN = 128
_Layout = Sequence[tuple[HeadColumn, ...]]


@dataclass(frozen=True)
class _Slot:
    index: int
    shape: tuple[int, ...]
    channels: int
    axes: AxisOrder
    stride: int | None = None
    """None where it holds every level."""


def arrangements(
    shapes: Sequence[tuple[int, ...]], size: tuple[int, int], strides: Sequence[int] = ()
) -> list[DetectorHead]:
    if not shapes or any(len(each) < 2 or 0 in each for each in shapes):
        return []
    fine = (_PROTOTYPES, *CellGrid(size, (4,)).shape(0))
    prototypes = {at: OutputLayout(shape, ()) for at, shape in enumerate(shapes) if shape[1:] == fine}
    rest = {at: shape for at, shape in enumerate(shapes) if at not in prototypes}
    if len(prototypes) > 1 or not rest:
        return []
    builder = _Builder(size, prototypes)
    heads: list[DetectorHead] = []
    for levels, per_cell in product([tuple(strides)] if strides else _STRIDE_SETS, (1, 3, 2)):
        if strides or levels[1:] or not any(_may_be_a_map(each, size) for each in rest.values()):
            heads = heads or list(builder.flat(rest, CellGrid(size, levels, per_cell)))
    heads += [*builder.by_level(rest, False), *builder.by_level(rest, True)]
    return sorted([*builder.listed(rest), *heads], key=lambda each: each.classes != COCO_CLASSES)


def _may_be_a_map(shape: tuple[int, ...], size: tuple[int, int]) -> bool:
    """Depth maps and a transformer's tokens often have as many rows as one level has cells."""
    return shape[-2] * size[0] == shape[-1] * size[1] or min(shape[-2:]) >= _NARROWEST_TOKEN


def _map_slot(index: int, shape: tuple[int, ...], size: tuple[int, int], is_last: bool) -> _Slot | None:
    for stride in _ALL_STRIDES:
        sides, dims = CellGrid(size, (stride,)).shape(0), shape[1:]
        for places in (sides, (math.prod(sides),)):
            stop = len(dims) - is_last
            if dims[max(stop - len(places), 0) : stop] == places and len(dims) > len(places):
                axes: AxisOrder = "acp" if not is_last else "apc" if stop > len(places) else "pac"
                return _Slot(index, shape, math.prod(dims) // math.prod(sides), axes, stride)
    return None


def _flat_slot(index: int, shape: tuple[int, ...], rows: int) -> _Slot | None:
    dims = [side for side in shape[1:] if side > 1]
    # Only keypoints, in threes, have a third axis. Anything else with one is a picture or a feature map.
    is_table = len(dims) < 3 or dims[1:] == [3, rows] or (dims[0], *dims[2:]) == (rows, 3)
    if not is_table or rows not in (*dims[:1], *dims[-1:]) or rows < max(dims):
        return None
    return _Slot(index, shape, math.prod(dims) // rows, "acp" if dims[-1] == rows else "apc")


class _Builder:
    def __init__(self, size: tuple[int, int], prototypes: dict[int, OutputLayout]) -> None:
        self._size, self._prototypes = size, prototypes
        self._masks = _PROTOTYPES * len(prototypes)

    def by_level(self, shapes: dict[int, tuple[int, ...]], is_last: bool) -> Iterator[DetectorHead]:
        maps = [slot for at, shape in shapes.items() if (slot := _map_slot(at, shape, self._size, is_last))]
        grid = CellGrid(self._size, tuple(sorted({each.stride for each in maps if each.stride})))
        levels = [[each for each in maps if each.stride == stride] for stride in grid.strides]
        left = shapes.keys() - {each.index for each in maps}
        flats = [slot for at in left if (slot := _flat_slot(at, shapes[at], grid.starts[-1]))]
        is_regular = len({tuple(each.channels for each in level) for level in levels}) == 1
        # One flattened level is a table like any other.
        is_regular &= len(levels) > 1 or all(len(each.shape) > 3 for each in maps)
        if not is_regular or len(flats) != len(left) or len(flats) > 1 or len(maps) < 2:
            return
        for head, layout in self._per_level([each.channels for each in levels[0]], grid, bool(flats)):
            packings = {
                slot.index: OutputLayout(slot.shape, columns, at, slot.axes)
                for at, level in enumerate(levels)
                for slot, columns in zip(level, layout, strict=True)
            }
            for slot in flats:
                column: HeadColumn = "angle" if slot.channels == 1 else "keypoints"
                packings[slot.index] = OutputLayout(slot.shape, (column,), None, slot.axes)
                head = replace(head, keypoints=slot.channels // 3)
            if all(each.channels == 1 or each.channels % 3 == 0 for each in flats):
                yield self._packed(head, packings)

    def _per_level(
        self, widths: list[int], grid: CellGrid, has_extra: bool
    ) -> Iterator[tuple[DetectorHead, _Layout]]:
        apart = bool(self._masks) and len(widths) > 1 and widths[-1] in (self._masks, 3 * self._masks)
        tail: _Layout = [("coefficients",)] * apart
        inline: tuple[HeadColumn, ...] = ("coefficients",) if self._masks and not apart else ()
        widths, spare = widths[: len(widths) - apart], self._masks * len(inline)
        if len(widths) > 1:
            heads = self._split_levels(widths, grid) if not inline else iter(())
            yield from ((head, [*layout, *tail]) for head, layout in heads)
            return
        (width,), scored = widths, [("box", "objectness", "classes", *inline), *tail]
        if width % 3 == 0 and width // 3 > 5 + spare and not has_extra:
            anchors = (
                _YOLOV5_ANCHORS
                if grid.strides == STRIDES
                else tuple(4 * stride for stride in grid.strides for _ in range(6))
            )
            anchored = replace(grid, per_cell=3, anchors=anchors)
            head = DetectorHead(
                "yolov5", (), anchored, BoxCoding("yolov5"), width // 3 - 5 - spare, knows_anchors=False
            )
            yield head, scored
            yield replace(head, family="darknet", coding=BoxCoding("darknet")), scored
        if width > 64 + spare:
            head = DetectorHead("yolov8", (), grid, BoxCoding("distances", bins=16), width - 64 - spare)
            yield head, [("box", "classes", *inline), *tail]
        if width > 5 and not self._masks and not has_extra:
            yield DetectorHead("yolox", (), grid, BoxCoding("yolox"), width - 5), scored

    def _split_levels(self, widths: list[int], grid: CellGrid) -> Iterator[tuple[DetectorHead, _Layout]]:
        """Boxes and scores apart. A third output is the scores' sum, objectness, or keypoints."""
        widest_first = sorted(range(len(widths)), key=lambda at: -widths[at])
        boxes = [at for at in widest_first if widths[at] in _BINS]
        for box in boxes if widths == [4, 4] else boxes[:1]:
            wide, *others = (at for at in widest_first if at != box)
            coding = BoxCoding("distances", bins=_BINS[widths[box]])
            head, third = (
                DetectorHead("yolov8", (), grid, coding, widths[wide]),
                [widths[at] for at in others],
            )
            readings: list[tuple[DetectorHead, HeadColumn, HeadColumn]] = []
            if third in ([], [1]):
                readings.append((head, "classes", "score_sum"))
            if third in ([], [1]) and widths[box] == 4:
                readings.append((replace(head, coding=replace(coding, unit=(1, 1))), "classes", "score_sum"))
            if third == [1] and widths[box] == 4:
                readings.append(
                    (replace(head, family="yolox", coding=BoxCoding("yolox")), "classes", "objectness")
                )
            count, spare = divmod(widths[wide], 3)
            if len(third) == 1 and count > 1 and not spare:
                pose = replace(head, classes=third[0], keypoints=count)
                readings.insert(
                    0 if count == _PERSON_KEYPOINTS else len(readings), (pose, "keypoints", "classes")
                )
            for each, second, last in readings:
                roles: dict[int, HeadColumn] = {box: "box", wide: second}
                yield each, [(roles.get(at, last),) for at in range(len(widths))]

    def flat(self, shapes: dict[int, tuple[int, ...]], grid: CellGrid) -> Iterator[DetectorHead]:
        slots = [slot for at, shape in shapes.items() if (slot := _flat_slot(at, shape, grid.starts[-1]))]
        if len(slots) == len(shapes):
            widths = [each.channels for each in slots]
            found = self._split(widths, grid) if slots[1:] else self._joined(widths[0], slots[0].axes, grid)
            for head, layout in found:
                pairs = zip(slots, layout, strict=True)
                yield self._packed(
                    head, {s.index: OutputLayout(s.shape, columns, None, s.axes) for s, columns in pairs}
                )

    def _joined(self, width: int, axes: AxisOrder, grid: CellGrid) -> Iterator[tuple[DetectorHead, _Layout]]:
        extra: tuple[HeadColumn, ...] = ("coefficients",) if self._masks else ()
        head = DetectorHead("yolov8", (), grid, BoxCoding("decoded"), width - 4 - self._masks)
        if head.classes > 1 and (grid.per_cell == 3 or (grid.per_cell == 1 and axes == "apc")):
            scored = replace(
                head, family="yolov5" if grid.per_cell == 3 else "yolox", classes=head.classes - 1
            )
            for coding in [head.coding] if grid.per_cell == 3 else [BoxCoding("yolox"), head.coding]:
                yield replace(scored, coding=coding), [("box", "objectness", "classes", *extra)]
        if grid.per_cell > 1 or head.classes < 1:
            return
        poses: list[tuple[DetectorHead, _Layout]] = [
            (
                replace(head, classes=head.classes - 3 * count, keypoints=count),
                [("box", "classes", "keypoints")],
            )
            for count in dict.fromkeys((_PERSON_KEYPOINTS, (head.classes - 1) // 3, 5, 4))
            if count > 1 and 0 < head.classes - 3 * count <= 3 and not extra
        ]
        plain: list[tuple[DetectorHead, _Layout]] = [(head, [("box", "classes", *extra)])]
        yield from [*poses, *plain] if head.classes == 1 + 3 * _PERSON_KEYPOINTS else [*plain, *poses]
        if head.classes > 1 and not extra:
            yield replace(head, classes=head.classes - 1), [("box", "classes", "angle")]

    def _split(self, widths: list[int], grid: CellGrid) -> Iterator[tuple[DetectorHead, _Layout]]:
        if grid.per_cell == 2 and sorted(widths) == [2, 4, 10] and grid.strides == STRIDES:
            priors = replace(grid, anchors=_RETINAFACE_PRIORS, is_by_cell=True)
            held: dict[int, tuple[HeadColumn, ...]] = {
                4: ("box",),
                2: ("background", "classes"),
                10: ("keypoints",),
            }
            head = DetectorHead("retinaface", (), priors, BoxCoding("priors"), 1, keypoints=5, point_width=2)
            yield head, [held[each] for each in widths]
            return
        box = next((at for at, width in enumerate(widths) if width in _BINS), None)
        if box is None or grid.per_cell == 2 or len(widths) > 3:
            return
        classes, *others = (at for at in range(len(widths)) if at != box)
        has_objectness, extra = grid.per_cell == 3, widths[others[0]] if others else 0
        last: HeadColumn = "coefficients" if self._masks else "angle" if extra == 1 else "keypoints"
        if (extra != self._masks and (self._masks or (extra > 1 and extra % 3))) or widths[
            classes
        ] <= has_objectness:
            return
        held = {box: ("box",), classes: ("objectness", "classes") if has_objectness else ("classes",)}
        codings = [BoxCoding("decoded"), BoxCoding("decoded", "xyxy")]
        for coding in codings if widths[box] == 4 else [BoxCoding("distances", bins=_BINS[widths[box]])]:
            family, points = "yolov5" if has_objectness else "yolov8", extra // 3 * (last == "keypoints")
            head = DetectorHead(family, (), grid, coding, widths[classes] - has_objectness, keypoints=points)
            yield head, [held.get(at, (last,)) for at in range(len(widths))]

    def listed(self, shapes: dict[int, tuple[int, ...]]) -> Iterator[DetectorHead]:
        dims = list(shapes.values())
        layouts: dict[tuple[int, ...], _Layout] = {
            (6,): [("box", "score", "label")],
            (4, 1, 1): [("box",), ("score",), ("label",)],
            (4, 2): [("box",), ("score", "label")],
        }
        is_list = all(len(each) == 3 and 16 < each[1] == dims[0][1] <= _LONGEST_LIST for each in dims)
        if is_list and not self._masks and (layout := layouts.get(tuple(each[2] for each in dims))):
            outputs = tuple(
                OutputLayout(shape, columns, None, "apc") for shape, columns in zip(dims, layout, strict=True)
            )
            yield DetectorHead(
                "yolov10", outputs, CellGrid(self._size, ()), BoxCoding("decoded", "xyxy"), COCO_CLASSES
            )

    def _packed(self, head: DetectorHead, packings: dict[int, OutputLayout]) -> DetectorHead:
        ordered = sorted((packings | self._prototypes).items())
        return replace(head, outputs=tuple(packing for _, packing in ordered), masks=self._masks)
