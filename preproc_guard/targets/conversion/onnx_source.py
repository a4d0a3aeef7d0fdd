"""An ONNX model, made ready for the toolkit. This module runs in the toolkit's child process."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx

from preproc_guard.targets.conversion.source_input import (
    Dims,
    StagedModel,
    UnfitModelError,
    WantedInput,
    dims_words,
)
from preproc_guard.targets.conversion.splitting import split_outputs

_STAGED = "model.onnx"


def stage_onnx(path: Path, wanted: WantedInput, splits: bool = False) -> StagedModel:
    model = _load(path)
    graph = model.graph
    weights = {each.name for each in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    image = _image_input(inputs, wanted)
    dims, notes = _dims(image), []
    wanted.refuse_other(image.name, dims)
    if None in dims:
        notes.append(f"The dynamic input {dims_words(image.name, dims)} was fixed to {wanted.shape()}.")
    if wanted.layout == "nhwc":
        _take_channels_first(graph, image)
        notes.append("The toolkit misreads an NHWC input, so the graph got an NCHW input and a Transpose.")
    _set_shape(image, wanted.shape("nchw"))
    shapes = {each.name: _fixed_shape(each) for each in inputs}
    if splits:
        notes += split_outputs(model, shapes, (wanted.width, wanted.height))
    onnx.save(model, _STAGED)
    nodes = {name: node.name or node.op_type for node in graph.node for name in node.output if name}
    return StagedModel(_STAGED, shapes, image.name, notes, list(_hazards(graph)), nodes)


def _load(path: Path) -> Any:
    unknown = UnfitModelError("is neither an ONNX nor a TorchScript model, or is damaged")
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except Exception:  # protobuf's error types differ by build.
        raise unknown from None
    if not (model.graph.output and model.opset_import):
        raise unknown
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except Exception as error:
        cause = str(error).strip().rstrip(".")
        raise UnfitModelError(f"keeps its weights in another file, which cannot be read: {cause}") from None
    return model


def _image_input(inputs: list[Any], wanted: WantedInput) -> Any:
    if wanted.name is not None:
        found = [each for each in inputs if each.name == wanted.name]
        problem = f"no input called {wanted.name}"
    else:
        fitting = [each for each in inputs if wanted.fits(_dims(each))]
        found = fitting or [each for each in inputs if len(_dims(each)) == 4] or inputs
        problem = "several inputs that could take the image" if found else "no input"
    if len(found) != 1:
        listing = ", ".join(dims_words(each.name, _dims(each)) for each in inputs)
        raise UnfitModelError(f"has {problem}" + f". Pick one with --input: {listing}" * bool(inputs))
    return found[0]


def _dims(value: Any) -> Dims:
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return [None] * 4
    return [dim.dim_value if dim.dim_value > 0 else None for dim in tensor.shape.dim]


def _set_shape(value: Any, shape: list[int]) -> None:
    dims = value.type.tensor_type.shape.dim
    del dims[:]
    for size in shape:
        dims.add().dim_value = size


def _fixed_shape(value: Any) -> list[int]:
    """An open first axis is the batch. The spec says nothing about other open sizes."""
    dims = _dims(value)
    if None in dims[1:]:
        raise UnfitModelError(
            f"has a further input of dynamic size, {dims_words(value.name, dims)}. Export it with a fixed one"
        )
    shape = [dim or 1 for dim in dims]
    _set_shape(value, shape)
    return shape


def _take_channels_first(graph: Any, image: Any) -> None:
    """The Transpose takes over the input's name, so that no node or subgraph has to change."""
    original, taken = image.name, {name for node in graph.node for name in (*node.input, *node.output)}
    image.name += "_nchw"
    while image.name in taken:
        image.name += "_"
    node = onnx.helper.make_node(
        "Transpose", [image.name], [original], f"{original}_to_nhwc", perm=[0, 2, 3, 1]
    )
    graph.node.insert(0, node)


def _hazards(graph: Any) -> Iterator[str]:
    for node in graph.node:
        if node.op_type == "Resize" and any(a.name == "mode" and a.s == b"cubic" for a in node.attribute):
            yield (
                f"The node {node.name or node.output[0]} is a cubic Resize, which the toolkit does not "
                "support. Export the model with bilinear or nearest resizing."
            )
