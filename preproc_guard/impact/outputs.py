"""What each of a model's outputs holds, and so which measures suit it.

It is a classifier if every output is a vector of scores, or one integer. It is a segmenter if all outputs
are maps of one shape, with the input's proportions and at least an eighth of its size. It is a detector if
the outputs are a known head without angles.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import PreprocGuardError
from preproc_guard.heads.plain import map_axes
from preproc_guard.impact.report import Task

_COARSEST_MAP = 8


@dataclass(frozen=True)
class ModelOutput:
    name: str
    shape: tuple[int, ...]
    task: Task
    class_axis: int | None = None
    """Of a segmenter. None where it gives one map."""
    holds_indices: bool = False
    threshold: float = 0.0
    """Parts the two classes of a single score."""

    @property
    def class_count(self) -> int | None:
        """Of a classifier, where its output shows it."""
        return None if self.holds_indices else max(int(np.prod(self.shape)), 2)

    def classes(self, values: Array) -> Array:
        """The class of the photo, or of each pixel."""
        if self.holds_indices:
            return np.rint(values).ravel()
        if self.task == "classify" and values.size > 1:
            return np.array([values.argmax()])
        if self.class_axis is None:
            return np.asarray(values > self.threshold).ravel()
        return np.asarray(values.argmax(self.class_axis)).ravel()


def describe_outputs(
    examples: dict[str, Array], image: Shape, task: Task | None, main: str | None
) -> list[ModelOutput]:
    """`task` holds for the output called `main`, else for all that could serve it. Shapes decide the rest."""
    if main is not None and main not in examples:
        raise PreprocGuardError(f"The model has no output called {main}. It has: {', '.join(examples)}.")
    judged = [main] if main else list(examples)
    wanted = task or _likely_task([examples[name] for name in judged], image)
    outputs = [
        _read_as(name, values, image, wanted if name in judged else "other")
        for name, values in examples.items()
    ]
    if all(each.task != wanted for each in outputs):
        shapes = ", ".join(f"{name} {list(examples[name].shape)}" for name in judged)
        raise PreprocGuardError(f"--task {task} suits none of these outputs: {shapes}.")
    return outputs


def _likely_task(examples: Sequence[Array], image: Shape) -> Task:
    """A detector also has vectors and maps among its outputs, so all of them must agree."""
    if all(_is_vector(each) and (each.size == 1) == _is_whole(each) for each in examples):
        return "classify"
    first = examples[0]
    sizes = map_axes(first.shape, (image.width, image.height))
    if sizes is None or any(each.shape != first.shape for each in examples):
        return "other"
    is_fine = first.shape[sizes[0]] * _COARSEST_MAP >= image.height
    has_classes = (_class_axis(first, sizes) is None) == _is_whole(first)
    return "segment" if is_fine and has_classes else "other"


def _read_as(name: str, values: Array, image: Shape, task: Task) -> ModelOutput:
    is_probability = values.size > 0 and values.min() >= 0 and values.max() <= 1
    threshold = 0.5 if is_probability else 0.0
    if task == "classify" and _is_vector(values):
        return ModelOutput(name, values.shape, task, None, _is_whole(values) and values.size == 1, threshold)
    if task == "segment" and values.ndim >= 2 and not _is_vector(values):
        axis = _class_axis(
            values, map_axes(values.shape, (image.width, image.height)) or (values.ndim - 2, values.ndim - 1)
        )
        return ModelOutput(name, values.shape, task, axis, _is_whole(values) and axis is None, threshold)
    return ModelOutput(name, values.shape, "other")


def _is_vector(values: Array) -> bool:
    return values.size > 0 and values.size == max(values.shape, default=1)


def _is_whole(values: Array) -> bool:
    return values.dtype.kind in "uib"


def _class_axis(values: Array, sides: tuple[int, int]) -> int | None:
    return next((axis for axis, size in enumerate(values.shape) if size > 1 and axis not in sides), None)
