"""What is known of a graph's tensors and nodes before any image arrives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import onnxruntime
from onnx import ModelProto, NodeProto, TypeProto, helper, numpy_helper

from preproc_guard.arrays import Array
from preproc_guard.targets.onnx.loading import STANDARD_DOMAINS
from preproc_guard.words import some

GraphDims = tuple[int | None, ...]
_NAMES_SHOWN = 3


@dataclass(eq=False)
class Value:
    type: TypeProto | None
    varies: bool
    """It depends on the inputs' content. What depends only on their shapes, the toolkit folds away."""
    compute: Callable[[], Array | None] | None = None
    from_shape: bool = False

    @cached_property
    def shape(self) -> GraphDims | None:
        return dims_of(self.type)

    @cached_property
    def content(self) -> Array | None:
        """Of a small tensor that does not vary."""
        return self.compute() if self.compute else None


@dataclass(frozen=True, eq=False)
class Step:
    """A node, with its inputs and outputs worked out."""

    node: NodeProto
    scope: str
    """The subgraphs that it lies in, or nothing."""
    inputs: tuple[Value | None, ...]
    outputs: tuple[Value, ...]
    is_taken: bool
    """False in a branch that a constant condition rules out."""

    @property
    def op(self) -> str:
        domain = self.node.domain
        return str(self.node.op_type) if domain in STANDARD_DOMAINS else f"{domain}::{self.node.op_type}"

    @property
    def name(self) -> str:
        return f"{self.scope}{name_of(self.node)}"

    @property
    def varies(self) -> bool:
        return any(each.varies for each in self.outputs)

    def input(self, index: int) -> Value | None:
        """None where it is left out, which opset 11 does with an empty tensor."""
        value = self.inputs[index] if index < len(self.inputs) else None
        return None if value is None or value.shape == (0,) else value

    def attribute(self, name: str, default: Any = None) -> Any:
        return attribute_of(self.node, name, default)


def attribute_of(node: NodeProto, name: str, default: Any = None) -> Any:
    value = next((helper.get_attribute_value(each) for each in node.attribute if each.name == name), default)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def name_of(node: NodeProto) -> str:
    return str(node.name or f"{node.op_type}({next(iter(node.output), '')})")


def dims_of(kind: TypeProto | None) -> GraphDims | None:
    if kind is None or not kind.tensor_type.HasField("shape"):
        return None
    return tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None
        for dim in kind.tensor_type.shape.dim
    )


def whole(dims: GraphDims | None) -> tuple[int, ...] | None:
    """The shape, if all of it is known."""
    known = tuple(each for each in dims or () if each is not None)
    return known if dims is not None and len(known) == len(dims) else None


def dims_words(dims: Sequence[int | str | None] | None) -> str:
    return "unknown" if dims is None else f"[{', '.join('?' if n is None else str(n) for n in dims)}]"


def names_words(names: Sequence[str]) -> str:
    return some(names, _NAMES_SHOWN)


_IR_VERSION = 8
_FATAL_ONLY = 4


class CannotRunError(Exception):
    """onnxruntime refused the nodes."""


def excerpt(
    nodes: Iterable[NodeProto],
    opset: int,
    constants: Mapping[str, Array],
    inputs: Mapping[str, Array],
    output: str,
) -> ModelProto:
    """A model of these nodes. `inputs` are examples, which give the shapes and types."""
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in inputs.items()
    ]
    held = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "excerpt", declared, [helper.make_empty_tensor_value_info(output)], held)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=_IR_VERSION)


def run(model: ModelProto, feeds: Iterable[Mapping[str, Array]]) -> list[Array]:
    """The output for each feed."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
        return [session.run(None, dict(feed))[0] for feed in feeds]
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise CannotRunError(str(error).strip().rpartition("\n")[2]) from None
