"""One description for every detector's head: a table with a row for each prediction, cut into outputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.heads.grid import BoxCoding, CellGrid, Cells
from preproc_guard.heads.tensors import logit, sigmoid
from preproc_guard.pixels.affine import bounds_of, mapped_points, rotation

HeadColumn = Literal[
    "box",
    "objectness",
    "background",
    "classes",
    "score_sum",
    "score",
    "label",
    "coefficients",
    "keypoints",
    "angle",
]
SCORE_COLUMNS: frozenset[HeadColumn] = frozenset({"objectness", "background", "classes", "score"})
AxisOrder = Literal["acp", "apc", "pac"]
"""The order of anchors, channels and places in memory."""

OBJECTNESS = 0.99
# Half an idle box, in cells. Neighbours overlap enough for NMS to thin a flood quickly.
_IDLE_REACH = (6.4, 5.3)
_MASK_LOGIT = 8.0


@dataclass(frozen=True)
class OutputLayout:
    """One output."""

    shape: tuple[int, ...]
    columns: tuple[HeadColumn, ...]
    """None at all for the prototypes of masks."""
    level: int | None = None
    axes: AxisOrder = "acp"


@dataclass(frozen=True, eq=False)
class PlantedObject:
    """In the model's pixels."""

    box: Array
    label: int = 0
    score: float = 0.98
    level: int = 0
    anchor: int = 0
    angle: float = 0.0
    keypoints: Array | None = None
    mask: Array | None = None
    """The edges of a filled rectangle."""

    @property
    def centre(self) -> Array:
        return np.asarray((self.box[:2] + self.box[2:]) / 2)

    @property
    def corners(self) -> Array:
        return mapped_points(rotation(self.angle, self.centre), self.box[[[0, 1], [2, 1], [2, 3], [0, 3]]])

    @property
    def bounds(self) -> Array:
        return bounds_of(self.corners)


@dataclass(frozen=True)
class DetectorHead:
    family: str
    outputs: tuple[OutputLayout, ...]
    grid: CellGrid
    """With no strides for a list of finished detections."""
    coding: BoxCoding
    classes: int
    logits: frozenset[HeadColumn] = frozenset()
    """The columns whose sigmoid is left to the decoder."""
    masks: int = 0
    keypoints: int = 0
    point_width: int = 3
    knows_anchors: bool = True

    def has(self, column: HeadColumn) -> bool:
        return any(column in each.columns for each in self.outputs)

    def width(self, column: HeadColumn) -> int:
        wide = {"box": 4 * self.coding.bins, "classes": self.classes, "coefficients": self.masks}
        return {**wide, "keypoints": self.keypoints * self.point_width}.get(column, 1)

    @property
    def is_list(self) -> bool:
        return not self.grid.strides

    @property
    def activated(self) -> frozenset[HeadColumn]:
        """The columns that a sigmoid belongs on."""
        scores = frozenset(filter(self.has, SCORE_COLUMNS))
        return scores | {"box"} if self.coding.kind == "yolov5" else scores

    @property
    def mask_stride(self) -> float:
        (prototypes,) = (each for each in self.outputs if not each.columns)
        return self.grid.size[0] / prototypes.shape[-1]

    @property
    def cells(self) -> Cells:
        if not self.is_list:
            return self.grid.cells
        first = self.outputs[0]
        rows = math.prod(first.shape[1:]) // sum(map(self.width, first.columns))
        return Cells(np.full((rows, 2), 7.0), np.full((rows, 1), 8.0), np.ones((rows, 2)))

    def rows_of(self, objects: Sequence[PlantedObject]) -> Array:
        if self.is_list:
            return np.arange(len(objects))
        return np.array([self.grid.row_of(each.level, each.anchor, each.centre) for each in objects], int)

    def encode(self, objects: Sequence[PlantedObject], idle_boxes: bool = True) -> list[Array]:
        """The outputs of a model that sees these objects and nothing else."""
        cells, rows = self.cells, self.rows_of(objects)
        columns = {column for each in self.outputs for column in each.columns}
        table = {each: np.zeros((len(cells.place), self.width(each)), np.float32) for each in columns}
        if idle_boxes:
            reach = cells.anchor if self.grid.anchors else cells.stride * _IDLE_REACH
            table["box"][:] = self.coding.encode(
                np.hstack([cells.centre - reach, cells.centre + reach]), cells
            )
        if "background" in table:
            table["background"][:] = 1
        for index, (row, planted) in enumerate(zip(rows, objects, strict=True)):
            for column in columns:
                table[column][row] = self._values(column, planted, index, cells.at(rows[index : index + 1]))
        if "background" in self.logits:  # A softmax follows, and not a sigmoid.
            table |= {each: np.log(table[each].clip(1e-5)) for each in ("background", "classes")}
        else:
            table |= {each: logit(table[each]) for each in self.logits & columns}
        return [
            self._packed(table, each) if each.columns else self._prototypes(each, objects)
            for each in self.outputs
        ]

    def decode(self, arrays: Sequence[Array]) -> tuple[Array, Array, Array]:
        """Each prediction's box, best score and label, before NMS."""
        table = self.table_of(arrays)
        if "background" in self.logits:
            table["classes"] = table["classes"] - table["background"]
        table |= {each: sigmoid(table[each]) for each in self.logits & table.keys()}
        boxes = self.coding.decode(table["box"], self.cells)
        if self.is_list:
            return boxes, table["score"][:, 0], np.rint(table["label"][:, 0]).astype(int)
        scores = table["classes"] * table.get("objectness", 1)
        return boxes, scores.max(axis=1), scores.argmax(axis=1)

    def table_of(self, arrays: Sequence[Array]) -> dict[HeadColumn, Array]:
        pieces: dict[HeadColumn, list[Array]] = {}
        for packing, array in sorted(
            zip(self.outputs, arrays, strict=True), key=lambda each: each[0].level or 0
        ):
            if packing.columns:
                cuts = np.cumsum([self.width(each) for each in packing.columns])
                parts = np.hsplit(self.unpacked(packing, array), cuts[:-1])
                for column, part in zip(packing.columns, parts, strict=True):
                    pieces.setdefault(column, []).append(part)
        return {column: np.concatenate(parts) for column, parts in pieces.items()}

    def unpacked(self, packing: OutputLayout, array: Array) -> Array:
        """The first image's rows."""
        width = sum(map(self.width, packing.columns))
        sizes = {"a": 1 if packing.level is None else self.grid.per_cell, "c": width, "p": -1}
        cube = array[0].reshape([sizes[axis] for axis in packing.axes])
        return np.asarray(np.einsum(f"{packing.axes}->apc", cube).reshape(-1, width))

    def _packed(self, table: dict[HeadColumn, Array], packing: OutputLayout) -> Array:
        level, starts = packing.level, self.grid.starts
        rows = slice(None) if level is None else slice(starts[level], starts[level + 1])
        block = np.hstack([table[each][rows] for each in packing.columns])
        cube = block.reshape(1 if level is None else self.grid.per_cell, -1, block.shape[1])
        image = np.einsum(f"apc->{packing.axes}", cube).reshape(packing.shape[1:])
        return np.array(np.broadcast_to(image, packing.shape), np.float32, order="C")

    def _values(self, column: HeadColumn, planted: PlantedObject, index: int, cell: Cells) -> Array | float:
        if column == "box":
            # Distances are measured along a rotated box's own axes.
            is_relative = self.coding.kind == "distances"
            centre = mapped_points(rotation(-planted.angle * is_relative, cell.centre[0]), planted.centre)
            return self.coding.encode(planted.box[None] + np.tile(centre - planted.centre, 2), cell)
        if column == "classes":
            score = min(planted.score / OBJECTNESS, 1) if self.has("objectness") else planted.score
            return np.where(np.arange(self.classes) == planted.label, score, 0)
        if column == "coefficients":
            return np.asarray(np.arange(self.masks) == index % self.masks, float)
        if column == "keypoints":
            points = (
                np.tile(planted.centre, (self.keypoints, 1))
                if planted.keypoints is None
                else planted.keypoints
            )
            seen = np.full((len(points), self.point_width - 2), OBJECTNESS)
            if any(each.level is not None and column in each.columns for each in self.outputs):
                # A level's own keypoints are not decoded yet.
                return np.hstack([(points / cell.stride - cell.place) / 2, logit(seen)]).ravel()
            return np.hstack([self.coding.encode_point(points, cell), seen]).ravel()
        if column == "angle":  # Rockchip's export ends at the sigmoid, which spans -45 to 135 degrees.
            return planted.angle if self.coding.kind == "decoded" else planted.angle / math.pi + 0.25
        plain = {"objectness": max(OBJECTNESS, planted.score), "background": 1 - planted.score}
        return {**plain, "label": planted.label}.get(column, planted.score)

    def _prototypes(self, packing: OutputLayout, objects: Sequence[PlantedObject]) -> Array:
        maps = np.full(packing.shape, -_MASK_LOGIT, np.float32)
        for index, planted in enumerate(objects):
            if planted.mask is not None:
                left, top, right, bottom = np.rint(planted.mask / self.mask_stride).astype(int).clip(0)
                maps[:, index % self.masks, top:bottom, left:right] = _MASK_LOGIT
        return maps
