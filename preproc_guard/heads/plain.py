"""Heads without boxes: a class for the picture, for each step of a text, or for each pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.heads.tensors import OutputTensor, are_logits

# A segmenter's map is at least this fine. Coarser ones are features.
_COARSEST_MAP = 8
_SURE = 8.0


@dataclass(frozen=True)
class ClassifierHead:
    shape: tuple[int, ...]
    has_logits: bool

    @property
    def classes(self) -> int:
        return math.prod(self.shape[1:])

    def encode(self, scores: dict[int, float]) -> list[Array]:
        """The other classes share what is left."""
        shares = np.full(self.classes, (1 - sum(scores.values())) / max(self.classes - len(scores), 1))
        shares[list(scores)] = list(scores.values())
        values = np.log(shares.clip(1e-9)) + _SURE if self.has_logits else shares
        return [np.array(np.broadcast_to(values.reshape(self.shape[1:]), self.shape), np.float32)]


@dataclass(frozen=True)
class TextHead:
    """CTC: batch x steps x characters."""

    shape: tuple[int, ...]

    @property
    def classes(self) -> int:
        return self.shape[2]

    def encode(self, labels: Sequence[int]) -> list[Array]:
        """Each label fills a run of steps, so that it does not matter which class is the blank."""
        steps = np.array(labels)[np.arange(self.shape[1]) * len(labels) // self.shape[1]]
        return [np.array(np.broadcast_to(steps[:, None] == np.arange(self.classes), self.shape), np.float32)]


@dataclass(frozen=True)
class MapHead:
    shape: tuple[int, ...]
    size: tuple[int, int]
    class_axis: int | None
    """None for one map, of scores or of labels."""
    holds_labels: bool
    has_logits: bool

    @classmethod
    def of(cls, output: OutputTensor, size: tuple[int, int]) -> "MapHead | None":
        shape = output.shape
        axes = map_axes(shape, size)
        if axes is None or shape[axes[0]] * _COARSEST_MAP < size[1]:
            return None
        others = [axis for axis in range(1, len(shape)) if shape[axis] > 1 and axis not in axes]
        holds_labels = output.type in ("int32", "int64")
        return (
            None
            if others[1:]
            else cls(shape, size, next(iter(others), None), holds_labels, bool(are_logits(output.span)))
        )

    @property
    def labels(self) -> tuple[int, ...]:
        """Of the regions to plant. A blend of the last with the background is another class."""
        return (1,) if self.class_axis is None else (self.shape[self.class_axis] - 1,)

    @property
    def stride(self) -> float:
        axes = map_axes(self.shape, self.size)
        assert axes
        return self.size[0] / self.shape[axes[1]]

    def encode(self, regions: Array) -> list[Array]:
        """`regions` are the edges of rectangles, in the model's pixels."""
        axes = map_axes(self.shape, self.size)
        assert axes
        inside = np.zeros([self.shape[axis] for axis in axes], bool)
        for left, top, right, bottom in np.rint(regions / self.stride).astype(int):
            inside[top:bottom, left:right] = True
        values = inside.reshape([side if axis in axes else 1 for axis, side in enumerate(self.shape)])
        if self.class_axis is not None:
            classes = np.indices(self.shape, sparse=True)[self.class_axis]
            values = classes == values * self.labels[0]
        if self.holds_labels:
            return [np.array(np.broadcast_to(values, self.shape), np.int64)]
        scores = (2.0 * values - 1) * _SURE if self.has_logits else values
        return [np.array(np.broadcast_to(scores, self.shape), np.float32)]


def map_axes(shape: Sequence[int], size: tuple[int, int]) -> tuple[int, int] | None:
    """The two neighbouring axes that have the input's proportions."""
    for axis in range(len(shape) - 2, max(len(shape) - 4, -1), -1):
        height, width = shape[axis : axis + 2]
        if min(height, width) > 1 and abs(height * size[0] / size[1] - width) <= 1:
            return axis, axis + 1
    return None
