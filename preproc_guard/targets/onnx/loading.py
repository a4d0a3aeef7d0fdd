"""Reading an ONNX file. Weights in other files are looked for, and read only one by one, on demand."""

import graphlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx.inliner
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from preproc_guard.arrays import Array
from preproc_guard.errors import ModelError

STANDARD_DOMAINS = ("", "ai.onnx")
SMALL = 1 << 16
"""Elements. Shapes, scales and per-channel constants are below this, and the audit needs nothing else."""
_WIDTHS = {
    TensorProto.FLOAT: 4,
    TensorProto.FLOAT16: 2,
    TensorProto.DOUBLE: 8,
    TensorProto.INT8: 1,
    TensorProto.UINT8: 1,
    TensorProto.INT32: 4,
    TensorProto.INT64: 8,
    TensorProto.BOOL: 1,
}


@dataclass(frozen=True)
class OnnxSource:
    label: str
    path: Path | None
    model: ModelProto
    """With its local functions inlined, and without its large weights."""
    functions: tuple[str, ...]
    """The local functions that the file calls."""

    @property
    def opset(self) -> int:
        return int(max(each.version for each in self.model.opset_import if each.domain in STANDARD_DOMAINS))

    def damaged(self, reason: str) -> ModelError:
        return _damaged(self.label, reason)

    def read(self, tensor: TensorProto) -> Array | None:
        """None for a large tensor, or one of an unusual type."""
        if math.prod(tensor.dims) > SMALL or tensor.data_type not in _WIDTHS:
            return None
        try:
            if tensor.data_location == TensorProto.EXTERNAL:
                file, offset, length = _locate(tensor, self.label, self.path)
                with file.open("rb") as stream:
                    stream.seek(offset)
                    content = stream.read(length)
                tensor = TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=content)
            array: Array = numpy_helper.to_array(tensor)
        except (OSError, ValueError) as error:
            raise self.damaged(f"its tensor {tensor.name} cannot be read ({error})") from None
        return array


def load_source(data: bytes, label: str, path: Path | None) -> OnnxSource:
    """`path` is where the data came from, if it was a file."""
    try:
        model = onnx.load_model_from_string(data)
    except Exception:  # protobuf's implementations raise unrelated types.
        is_pointer = data.startswith(b"version https://git-lfs")
        reason = "it is a Git LFS pointer, so run `git lfs pull`" if is_pointer else "it cannot be parsed"
        raise _damaged(label, reason) from None
    if not model.graph.output:
        raise _damaged(label, "it has no graph with an output" if data else "it is empty")
    if not any(each.domain in STANDARD_DOMAINS and 0 < each.version < 1000 for each in model.opset_import):
        raise _damaged(label, "it states no opset, and may be cut short")
    bodies = [node for function in model.functions for node in function.node]
    for tensor in (*_tensors(model.graph), *_attribute_tensors(bodies)):
        _verify(tensor, label, path)
    called = {(node.domain, node.op_type) for node in _all_nodes(model.graph.node)}
    functions = tuple(str(each.name) for each in model.functions if (each.domain, each.name) in called)
    return OnnxSource(label, path, _inlined(model, label) if functions else model, functions)


def subgraphs(node: NodeProto) -> Iterator[tuple[str, GraphProto]]:
    for attribute in node.attribute:
        for graph in (attribute.g,) if attribute.HasField("g") else attribute.graphs:
            yield attribute.name, graph


def _inlined(model: ModelProto, label: str) -> ModelProto:
    functions = {(each.domain, each.name): each for each in model.functions}
    calls = {key: {(n.domain, n.op_type) for n in _all_nodes(each.node)} for key, each in functions.items()}
    try:
        graphlib.TopologicalSorter(calls).prepare()  # The inliner would recurse until it crashed.
        # The inliner ignores a function's default attributes, so each call is given them.
        for node in _all_nodes([*model.graph.node, *(n for each in model.functions for n in each.node)]):
            if function := functions.get((node.domain, node.op_type)):
                given = {each.name for each in node.attribute}
                node.attribute.extend(each for each in function.attribute_proto if each.name not in given)
        return onnx.inliner.inline_local_functions(model)
    except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
        raise _damaged(label, f"its local functions cannot be expanded ({error.args[0]})") from None


def _all_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    for node in nodes:
        yield node
        for _, graph in subgraphs(node):
            yield from _all_nodes(graph.node)


def _tensors(graph: GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    yield from _attribute_tensors(graph.node)


def _attribute_tensors(nodes: Iterable[NodeProto]) -> Iterator[TensorProto]:
    for node in nodes:
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))
        for _, graph in subgraphs(node):
            yield from _tensors(graph)


def _verify(tensor: TensorProto, label: str, path: Path | None) -> None:
    count = math.prod(tensor.dims)
    if tensor.data_location == TensorProto.EXTERNAL:
        _locate(tensor, label, path)
    elif width := _WIDTHS.get(tensor.data_type):
        field = helper.tensor_dtype_to_field(tensor.data_type)
        if (len(tensor.raw_data) or len(getattr(tensor, field)) * width) != count * width:
            raise _damaged(label, f"its tensor {tensor.name} does not hold the {count} values of its shape")
        if count > SMALL:
            tensor.ClearField("raw_data")
            tensor.ClearField(field)


def _locate(tensor: TensorProto, label: str, path: Path | None) -> tuple[Path, int, int]:
    """The file, offset and length of an external tensor."""
    entries = {each.key: each.value for each in tensor.external_data}
    location = str(entries.get("location", ""))
    keeps = f"{label} keeps weights in {location}"
    if path is None:
        raise ModelError(f"{keeps}, so give the model by its path.")
    try:
        offset = int(entries.get("offset", 0))
        length = math.prod(tensor.dims) * _WIDTHS.get(tensor.data_type, 0) or int(entries.get("length", 0))
        file = (path.parent / location).resolve()
        # In a download cache the model and its weights are both links, into one other folder.
        if not any(map(file.is_relative_to, (path.parent.resolve(), path.resolve().parent))):
            raise ModelError(f"{keeps}, outside its own folder. Save the model with its weights beside it.")
        if not file.is_file():
            raise ModelError(f"{keeps}, which is missing. Copy that file into the model's folder.")
        if min(offset, length) < 0 or offset + length > file.stat().st_size:
            raise ModelError(f"{keeps}, which is cut short: it does not hold {tensor.name}.")
    except (OSError, ValueError, RuntimeError) as error:
        raise ModelError(f"{keeps}, which cannot be read: {error}.") from None
    return file, offset, length


def _damaged(label: str, reason: str) -> ModelError:
    return ModelError(f"{label} is damaged, or not an ONNX model: {reason}.")
