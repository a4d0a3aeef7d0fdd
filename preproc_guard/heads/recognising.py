"""Which heads a model may have, by its outputs' shapes and values and by the spec."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from preproc_guard.errors import SpecError
from preproc_guard.heads.arranging import arrangements
from preproc_guard.heads.detector import DetectorHead, HeadColumn
from preproc_guard.heads.plain import ClassifierHead, MapHead, TextHead
from preproc_guard.heads.standard import standard_outputs
from preproc_guard.heads.tensors import OutputTensor, are_logits, span_of_values
from preproc_guard.spec.outputs import HeadName, OutputsSection

Head = DetectorHead | ClassifierHead | TextHead | MapHead
_TASK_COLUMNS: dict[str, HeadColumn] = {"pose": "keypoints", "obb": "angle", "seg": "coefficients"}
# Raw offsets and log sizes stay below this, and a picture's far edge lies beyond it.
_SURELY_PIXELS = 24
# A box that is divided by the input's size may reach a little beyond the picture.
_SHARES = (-0.25, 2.0)
_FEWEST_STEPS = 8


@dataclass(frozen=True)
class ModelOutputs:
    tensors: tuple[OutputTensor, ...]
    size: tuple[int, int]
    """The input's width and height."""
    source: str = ""
    """The file that says so."""
    stated: OutputsSection = field(default_factory=OutputsSection)
    notes: Mapping[str, str] = field(default_factory=dict)
    """An ONNX file's metadata, where ultralytics writes the task."""

    @classmethod
    def standard(cls, name: HeadName, size: tuple[int, int], stated: OutputsSection) -> "ModelOutputs":
        tensors = standard_outputs(name, size, stated.classes, stated.strides)
        return cls(tuple(tensors), size, stated=stated.model_copy(update={"head": name}))

    def heads(self) -> list[Head]:
        """Likeliest first. There are several where the files leave a question open."""
        return [*self.detectors()] or list(self._plain())

    def detectors(self) -> list[DetectorHead]:
        arranged = arrangements([each.shape for each in self.tensors], self.size, self.stated.strides)
        fitting = [each for each in map(self._as_stated, arranged) if each]
        is_stated = self.stated.head not in (None, "classifier") or (
            arranged and self.stated != OutputsSection()
        )
        if is_stated and not fitting and self.source:
            shapes = ", ".join(str(list(each.shape)) for each in self.tensors)
            raise SpecError(f"The spec's `outputs` section does not fit {self.source}, which gives {shapes}.")
        task = {"segment": "seg"}.get(self.notes.get("task", ""), self.notes.get("task"))
        fitting = [each for each in fitting if task and _task_of(each) == task] or fitting
        return [
            final for head in fitting for each in self._with_units(head) for final in self._with_scores(each)
        ]

    def _as_stated(self, head: DetectorHead) -> DetectorHead | None:
        stated = self.stated
        family, _, variant = (stated.head or "").partition("-")
        task = variant if variant in _TASK_COLUMNS else "detect"
        if family and (family, task) != (head.family, _task_of(head)):
            return None
        if head.is_list and self.tensors[0].examples:
            labels = head.table_of([each.examples[0] for each in self.tensors])["label"]
            if (labels != np.rint(labels)).any():
                return None
        if head.is_list:
            return replace(head, classes=stated.classes or head.classes)
        if stated.classes not in (None, head.classes):
            return None
        if not stated.anchors or head.coding.kind == "decoded":
            return head
        if len(stated.anchors) != len(head.grid.anchors):
            return None
        return replace(head, grid=replace(head.grid, anchors=stated.anchors), knows_anchors=True)

    def _with_units(self, head: DetectorHead) -> Iterator[DetectorHead]:
        span, kind = self.span(head, "box"), head.coding.kind
        is_flat = head.outputs[0].level is None
        in_pixels = bool(span and span[1] > _SURELY_PIXELS)
        if kind != "decoded":
            # Only YOLOv5 puts its box numbers through a sigmoid.
            is_squashed = are_logits(span) is False and head.outputs[0].columns[1:] and kind != "yolov5"
            if not (in_pixels and is_flat and kind == "yolox") and not is_squashed:
                yield head
            return
        in_shares = bool(span and span[0] >= _SHARES[0] and 0.5 < span[1] <= _SHARES[1])
        if head.family == "yolox" and span and not in_pixels:
            return
        if not in_shares:
            yield head
        if not in_pixels and (in_shares or not self.stated.head):
            yield replace(head, coding=replace(head.coding, unit=self.size))

    def _with_scores(self, head: DetectorHead) -> Iterator[DetectorHead]:
        span = self.span(head, "score" if head.is_list else "classes")
        has_logits = {"logits": True, "probabilities": False, None: are_logits(span)}[self.stated.scores]
        is_mixed = any("box" in each.columns and each.columns[1:] for each in head.outputs)
        if has_logits and is_mixed and not self.stated.scores and not self.tensors[0].examples:
            has_logits = has_logits if head.coding.kind in ("yolov5", "darknet") else None
        if has_logits is None and (head.coding.kind == "decoded" or head.has("score_sum")):
            has_logits = False  # Every usual export of these kinds ends after the sigmoid.
        if head.coding.kind == "darknet":
            options = [True] if has_logits is not False else []
        elif has_logits is None:
            options = [True, False] if is_mixed and head.coding.bins > 1 else [False, True]
        else:
            options = [has_logits]
        for each in options:
            yield replace(head, logits=head.activated if each else frozenset())

    def span(self, head: DetectorHead, column: HeadColumn) -> tuple[float, float] | None:
        """Of that column alone where the model could be run, and else of the outputs that hold it."""
        if self.tensors[0].examples:
            runs = zip(*(each.examples for each in self.tensors), strict=True)
            return span_of_values(np.concatenate([head.table_of(run)[column] for run in runs]))
        pairs = zip(self.tensors, head.outputs, strict=True)
        spans = [tensor.span for tensor, packing in pairs if column in packing.columns]
        return span_of_values(np.array(spans)) if all(spans) else None

    def _plain(self) -> Iterator[Head]:
        if not self.tensors:
            return
        first = self.tensors[0]
        if len({each.shape for each in self.tensors}) == 1 and (found := MapHead.of(first, self.size)):
            yield found
        elif len(self.tensors) > 1:
            return
        elif math.prod(first.shape[1:]) == max(first.shape[1:], default=0) > 1:
            known = {"logits": True, "probabilities": False, None: are_logits(first.span)}[self.stated.scores]
            yield from (ClassifierHead(first.shape, each) for each in (True, False) if known in (None, each))
        elif (
            len(first.shape) == 3
            and _FEWEST_STEPS <= first.shape[1] < first.shape[2]
            and self.size[0] >= 2 * self.size[1]
        ):
            yield TextHead(first.shape)


def _task_of(head: DetectorHead) -> str:
    tasks = (task for task, column in _TASK_COLUMNS.items() if head.has(column))
    return "detect" if head.family == "retinaface" else next(tasks, "detect")
