"""What the files say of a model's outputs: the .rknn file, the ONNX model when it is run, and the spec."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import ModelError
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.heads.tensors import OutputTensor, span_of_values
from preproc_guard.probes.patterns import blotches
from preproc_guard.spec.model import Layout
from preproc_guard.spec.outputs import OutputsSection
from preproc_guard.targets.conversion.onnx_model import OnnxModel
from preproc_guard.targets.rknn.model_file import RknnModel


@dataclass(frozen=True)
class OutputSources:
    shape: Shape
    """Of the model's input."""
    file: RknnModel | None = None
    named_onnx: OnnxModel | None = None
    other_onnx: Sequence[Path | str | None] = ()
    """Those that a script loads or converts. They may be missing."""
    stated: OutputsSection | None = None
    layout: Layout = "nchw"
    """Of the ONNX model, where its sizes allow both."""

    @cached_property
    def onnx(self) -> OnnxModel | None:
        if self.named_onnx:
            self.named_onnx.settle_layout(self.shape, self.layout)
            return self.named_onnx
        for path in filter(None, self.other_onnx):
            with suppress(ModelError):
                model = OnnxModel(Path(path))
                model.settle_layout(self.shape, self.layout)
                return model
        return None

    def outputs(self) -> ModelOutputs:
        """The shapes are those of the deployed file, where there is one."""
        size, stated = (self.shape.width, self.shape.height), self.stated or OutputsSection()
        stored = self.file.outputs if self.file else ()
        run = outputs_of(self.onnx, [self.onnx.run(blotches(*self.shape))]) if self.onnx else None
        if run and (not stored or [each.shape for each in stored] == [each.shape for each in run]):
            assert self.onnx
            merged = [_with_stored(each, stored[at]) if stored else each for at, each in enumerate(run)]
            return ModelOutputs(tuple(merged), size, str(self.onnx.path), stated, self.onnx.notes)
        if self.file and stored:
            return ModelOutputs(stored, size, str(self.file.path), stated)
        return (
            ModelOutputs.standard(stated.head, size, stated)
            if stated.head
            else ModelOutputs((), size, stated=stated)
        )


def outputs_of(model: OnnxModel, runs: Sequence[Sequence[Array]]) -> list[OutputTensor]:
    return [
        OutputTensor(
            name,
            each[0].shape,
            each[0].dtype.name,
            span_of_values(np.concatenate([*map(np.ravel, each)])),
            each,
        )
        for name, each in zip(model.outputs, zip(*runs, strict=True), strict=True)
    ]


def _with_stored(run: OutputTensor, stored: OutputTensor) -> OutputTensor:
    return replace(stored, span=stored.span or run.span, examples=run.examples)
