"""The cells that a detector predicts from, and how a box is written relative to its cell."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.heads.tensors import logit, sigmoid
from preproc_guard.pixels.regions import from_edges, to_edges
from preproc_guard.spec.roi import BoxOrder

# RetinaFace's, for offsets and for sizes.
_VARIANCES = (0.1, 0.2)


class Cells(NamedTuple):
    """One row for each prediction."""

    place: Array
    """Column and row."""
    stride: Array
    anchor: Array
    """Width and height, in pixels."""

    @property
    def centre(self) -> Array:
        return np.asarray((self.place + 0.5) * self.stride)

    def at(self, rows: Array) -> "Cells":
        return Cells(*(each[rows] for each in self))


@dataclass(frozen=True)
class CellGrid:
    size: tuple[int, int]
    """The input's width and height."""
    strides: tuple[int, ...]
    per_cell: int = 1
    anchors: tuple[float, ...] = ()
    is_by_cell: bool = False
    """A cell's anchors follow each other. Else each anchor has a whole map."""

    def shape(self, level: int) -> tuple[int, int]:
        """Rows and columns."""
        return math.ceil(self.size[1] / self.strides[level]), math.ceil(self.size[0] / self.strides[level])

    @cached_property
    def starts(self) -> list[int]:
        """Each level's first row, and then the number of rows."""
        counts = [math.prod(self.shape(level)) * self.per_cell for level in range(len(self.strides))]
        return [0, *np.cumsum(counts, dtype=int).tolist()]

    def anchor(self, level: int, index: int) -> Array:
        if not self.anchors:
            return np.full(2, 4.0 * self.strides[level])
        return np.asarray(np.reshape(self.anchors, (-1, self.per_cell, 2))[level, index], float)

    @cached_property
    def cells(self) -> Cells:
        parts = []
        for level, stride in enumerate(self.strides):
            indices = np.indices((self.per_cell, *self.shape(level)))
            index, row, column = (np.moveaxis(indices, 1, 3) if self.is_by_cell else indices).reshape(3, -1)
            anchors = np.array([self.anchor(level, each) for each in range(self.per_cell)])
            parts.append((np.stack([column, row], 1), np.full((len(row), 1), stride), anchors[index]))
        return Cells(*(np.concatenate(each).astype(float) for each in zip(*parts, strict=True)))

    def row_of(self, level: int, index: int, point: Array) -> int:
        rows, columns = self.shape(level)
        column, row = np.clip(point // self.strides[level], 0, (columns - 1, rows - 1)).astype(int)
        cell = row * columns + column
        return int(
            self.starts[level]
            + (cell * self.per_cell + index if self.is_by_cell else index * rows * columns + cell)
        )


@dataclass(frozen=True)
class BoxCoding:
    kind: Literal["decoded", "distances", "yolov5", "darknet", "yolox", "priors"]
    order: BoxOrder = "cxcywh"
    unit: tuple[float, float] | None = None
    """Pixels per unit. By default a decoded box is in pixels, and distances are in cells."""
    bins: int = 1
    """More for distances that are written as a distribution (DFL)."""

    def encode(self, boxes: Array, cells: Cells) -> Array:
        """`boxes` are x1, y1, x2, y2."""
        if self.kind == "decoded":
            return from_edges(boxes, self.order, self.unit or (1, 1))
        if self.kind == "distances":
            apart = np.hstack([cells.centre - boxes[:, :2], boxes[:, 2:] - cells.centre])
            return self._spread(apart / (self.unit[0] if self.unit else cells.stride))
        centre, size = np.hsplit(from_edges(boxes, "cxcywh"), 2)
        offset = centre / cells.stride - cells.place
        if self.kind == "yolov5":
            return np.hstack([(offset + 0.5) / 2, np.sqrt(size / cells.anchor) / 2])
        if self.kind == "darknet":
            return np.hstack([logit(offset), np.log(size / cells.anchor)])
        if self.kind == "yolox":
            return np.hstack([offset, np.log(size / cells.stride)])
        return np.hstack([self.encode_point(centre, cells), np.log(size / cells.anchor) / _VARIANCES[1]])

    def decode(self, numbers: Array, cells: Cells) -> Array:
        if self.kind == "decoded":
            return to_edges(numbers.astype(float), self.order, self.unit or (1, 1))
        if self.kind == "distances":
            apart = self._gathered(numbers) * (self.unit[0] if self.unit else cells.stride)
            return np.hstack([cells.centre - apart[:, :2], cells.centre + apart[:, 2:]])
        first, second = np.hsplit(numbers.astype(float), 2)
        if self.kind == "yolov5":
            centre, size = (2 * first - 0.5 + cells.place) * cells.stride, (2 * second) ** 2 * cells.anchor
        elif self.kind == "darknet":
            centre, size = (sigmoid(first) + cells.place) * cells.stride, np.exp(second) * cells.anchor
        elif self.kind == "yolox":
            centre, size = (first + cells.place) * cells.stride, np.exp(second) * cells.stride
        else:
            centre = cells.centre + first * _VARIANCES[0] * cells.anchor
            size = np.exp(second * _VARIANCES[1]) * cells.anchor
        return to_edges(np.hstack([centre, size]), "cxcywh")

    def encode_point(self, points: Array, cells: Cells) -> Array:
        if self.kind == "priors":
            return np.asarray((points - cells.centre) / (_VARIANCES[0] * cells.anchor))
        return np.asarray(points / (self.unit or 1))

    def _spread(self, distances: Array) -> Array:
        """Logits over the two nearest bins, whose softmax has the distance as its mean."""
        if self.bins == 1:
            return distances
        weights = 1 - np.abs(distances.clip(0, self.bins - 1)[..., None] - np.arange(self.bins))
        return np.asarray(np.log(weights.clip(1e-6)).reshape(len(distances), -1) + 7)

    def _gathered(self, numbers: Array) -> Array:
        if self.bins == 1:
            return numbers
        logits = numbers.reshape(len(numbers), 4, self.bins)
        weights = np.exp(logits - logits.max(axis=2, keepdims=True))
        return np.asarray(weights @ np.arange(self.bins) / weights.sum(axis=2))
