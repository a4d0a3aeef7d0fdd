"""A model as the mock runtime needs it: only the tensors that go in and come out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from preproc_guard.arrays import Shape
from preproc_guard.heads.standard import DETECTOR_SIDE, standard_outputs
from preproc_guard.heads.tensors import OutputTensor
from preproc_guard.spec.outputs import OutputsSection
from preproc_guard.targets.rknn.model_file import RknnInput, RknnModel
from preproc_guard.targets.rknn.stage import NpuStage

MISSING = "missing "
"""How the file starts that the harness gives a program in place of a model that is not there."""
_PIXELS = (0.0, 255.0)
# Logits span well under 128, and coordinates more.
_STEP_OF_PIXELS = 0.5


@dataclass(frozen=True)
class Tensors:
    inputs: tuple[OutputTensor, ...]
    """An image's channels come last here, as the runtime gives them."""
    outputs: tuple[OutputTensor, ...]


@dataclass(frozen=True)
class MockModel:
    shapes: tuple[Tensors, ...]
    """Several for a model with dynamic shapes."""
    custom_string: str = ""

    @classmethod
    def of_file(cls, file: RknnModel, outputs: Sequence[OutputTensor] = ()) -> "MockModel":
        """`outputs` serve where the file names none."""
        count = max(min(len(each.dynamic_shapes) for each in file.inputs), 1)
        shapes = (
            Tensors(
                tuple(_input(each, at) for each in file.inputs),
                tuple(_at_shape(each, file, at) for each in file.outputs or outputs),
            )
            for at in range(count)
        )
        return cls(tuple(shapes), file.custom_string or "")

    @classmethod
    def assumed(cls, shape: Shape, npu: NpuStage | None, outputs: Sequence[OutputTensor]) -> "MockModel":
        """Quantised, since many programs read nothing else, and calibrated on images from black to white."""
        stage = (npu or NpuStage((0.0,), _PIXELS[1:], "")).for_channels(shape.channels)
        ends = (np.array(_PIXELS)[:, None] - stage.mean) / stage.std
        image = OutputTensor("input", (1, *shape), "int8", (float(ends.min()), float(ends.max())))
        return cls((Tensors((image,), tuple(outputs)),))


def usual_outputs(shape: Shape, stated: OutputsSection | None) -> list[OutputTensor]:
    stated, size = stated or OutputsSection(), (shape.width, shape.height)
    head = stated.head or ("yolov8-nine" if min(size) >= DETECTOR_SIDE else "classifier")
    return as_converted(standard_outputs(head, size, stated.classes, stated.strides))


def as_converted(outputs: Sequence[OutputTensor]) -> list[OutputTensor]:
    """For outputs that no .rknn file describes. One that 8 bits would ruin stays a float."""
    quantized = (replace(each, type="int8", span=each.span or (0.0, 1.0)) for each in outputs)
    return [
        replace(each, type="float16") if (each.quantizer or (0, 0))[0] > _STEP_OF_PIXELS else each
        for each in quantized
    ]


def _input(stored: RknnInput, at: int) -> OutputTensor:
    shape = stored.dynamic_shapes[at] if stored.dynamic_shapes else stored.shape
    if len(shape) == 4 and stored.layout != "nhwc":
        shape = (shape[0], *shape[2:], shape[1])
    span = stored.calibrated_range
    return OutputTensor(stored.name, shape, stored.quantized_type or ("int8" if span else "float16"), span)


def _at_shape(output: OutputTensor, file: RknnModel, at: int) -> OutputTensor:
    shapes = file.dynamic_outputs.get(output.name, ())
    return replace(output, shape=shapes[at]) if at < len(shapes) else output
