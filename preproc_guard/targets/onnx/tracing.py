"""Walking a graph and its subgraphs, working out each tensor's shape and each small constant.

onnx's own pass loses the shape at a Resize whose sizes are computed, as most exporters write them. Here shape
inference and constant folding take turns, node by node.
"""

import graphlib
import math
from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper

from preproc_guard.arrays import Array
from preproc_guard.targets.onnx.loading import SMALL, STANDARD_DOMAINS, OnnxSource, subgraphs
from preproc_guard.targets.onnx.resizes import resized_shape
from preproc_guard.targets.onnx.values import (
    CannotRunError,
    GraphDims,
    Step,
    Value,
    dims_of,
    excerpt,
    name_of,
    run,
    whole,
)

_INTEGERS = (TensorProto.INT64, TensorProto.INT32)
_SHAPED_BY_FLOATS = ("Range", "OneHot")
_LONGEST_SHAPE = 64
_Scope = MutableMapping[str, Value]


@dataclass
class GraphTrace:
    source: OnnxSource
    steps: list[Step] = field(default_factory=list)
    """In running order, without the nodes that reach no output."""
    values: dict[str, Value] = field(default_factory=dict)
    """Of the main graph."""
    conflicts: list[str] = field(default_factory=list)
    """Nodes whose inputs do not fit them."""


def trace_graph(source: OnnxSource, input_shapes: Mapping[str, GraphDims]) -> GraphTrace:
    trace = GraphTrace(source)
    for each in source.model.graph.input:
        kind = each.type
        if each.name in input_shapes:
            kind = helper.make_tensor_type_proto(kind.tensor_type.elem_type, input_shapes[each.name])
        trace.values[each.name] = Value(kind, varies=True)
    _walk(trace, source.model.graph, trace.values, "", True)
    return trace


def reads(node: NodeProto) -> Iterator[str]:
    """Its inputs, and whatever its subgraphs take from outside."""
    yield from filter(None, node.input)
    for _, graph in subgraphs(node):
        own = {each.name for each in (*graph.input, *graph.initializer)}
        own.update(each.values.name for each in graph.sparse_initializer)
        own.update(name for inner in graph.node for name in inner.output)
        used = [*(name for inner in graph.node for name in reads(inner)), *(out.name for out in graph.output)]
        yield from (name for name in used if name not in own)


def _walk(trace: GraphTrace, graph: GraphProto, values: _Scope, scope: str, is_taken: bool) -> list[Value]:
    for tensor in graph.initializer:
        values[tensor.name] = _constant(trace.source, tensor)
    for sparse in graph.sparse_initializer:
        values[sparse.values.name] = Value(None, varies=False)
    declared = {each.name: each.type for each in (*graph.value_info, *graph.output)}
    for node in _in_order(trace.source, graph, values):
        inputs = tuple(values[name] if name else None for name in node.input)
        if any(subgraphs(node)):
            outputs = _branching(trace, node, values, scope, is_taken)
        else:
            outputs = _plain(trace, Step(node, scope, inputs, (), is_taken))
        for name, value in zip(node.output, outputs, strict=True):
            if value.type is None or dims_of(value.type) is None:
                value.type = declared.get(name, value.type)
            values[name] = value
        trace.steps.append(Step(node, scope, inputs, tuple(outputs), is_taken))
    return [values[each.name] for each in graph.output]


def _in_order(source: OnnxSource, graph: GraphProto, known: _Scope) -> list[NodeProto]:
    """Graph editors leave nodes unsorted and unused, and runtimes accept that."""
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output}

    def made_by(names: Sequence[str]) -> list[int]:
        if missing := [name for name in names if name not in makers and name not in known]:
            raise source.damaged(f"nothing produces its tensor {missing[0]}")
        return [makers[name] for name in names if name in makers]

    needs: dict[int, list[int]] = {}
    waiting = made_by([each.name for each in graph.output])
    while waiting:
        if (index := waiting.pop()) not in needs:
            needs[index] = made_by(list(reads(graph.node[index])))
            waiting += needs[index]
    if all(earlier < index for index, before in needs.items() for earlier in before):
        return [graph.node[index] for index in sorted(needs)]
    try:
        return [graph.node[index] for index in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError:
        raise source.damaged("its nodes form a cycle") from None


def _branching(trace: GraphTrace, node: NodeProto, values: _Scope, scope: str, is_taken: bool) -> list[Value]:
    varies = any(values[name].varies for name in reads(node))
    condition = values[node.input[0]].content if node.op_type == "If" and any(node.input[:1]) else None
    chosen = None if condition is None else "then_branch" if condition.any() else "else_branch"
    results = {}
    for key, graph in subgraphs(node):
        inner = ChainMap({each.name: Value(each.type, varies) for each in graph.input}, values)
        where = f"{scope}{name_of(node)} > {key} > "
        results[key] = _walk(trace, graph, inner, where, is_taken and chosen in (None, key))
    if node.op_type != "If":
        return [Value(None, varies) for _ in node.output]
    if [len(results.get(key, ())) for key in ("then_branch", "else_branch")] != [len(node.output)] * 2:
        raise trace.source.damaged(f"the branches of {name_of(node)} do not give its outputs")
    if chosen:
        return [Value(each.type, each.varies, each.compute, each.from_shape) for each in results[chosen]]
    pairs = zip(results["then_branch"], results["else_branch"], strict=True)
    return [Value(one.type if one.shape == other.shape else None, varies) for one, other in pairs]


def _plain(trace: GraphTrace, step: Step) -> list[Value]:
    node, source = step.node, trace.source
    if step.op == "Constant" and isinstance(tensor := step.attribute("value"), TensorProto):
        return [_constant(source, tensor) for _ in node.output]
    given = [each for each in step.inputs if each]
    types = _infer(trace, step)
    if step.op in ("Shape", "Size") and given:
        return [Value(types.get(node.output[0]), False, partial(_measure, step, given[0]), from_shape=True)]
    varies = any(each.varies for each in given) or step.op.startswith("Random")
    from_shape = any(each.from_shape for each in given)
    outputs = []
    for name in node.output:
        shape = whole(dims_of(types.get(name)))
        is_foldable = not varies and shape is not None and math.prod(shape) <= SMALL
        compute = partial(_fold, step, name, source.opset) if is_foldable else None
        outputs.append(Value(types.get(name), varies, compute, from_shape))
    return outputs


def _infer(trace: GraphTrace, step: Step) -> dict[str, TypeProto]:
    node, source = step.node, trace.source
    if node.domain not in STANDARD_DOMAINS:
        return {}
    try:
        schema = onnx.defs.get_schema(step.op, source.opset)
    except onnx.defs.SchemaError:
        return {}
    given = {name: value for name, value in zip(node.input, step.inputs, strict=True) if value}
    is_typed = all(value.type is not None and value.type.WhichOneof("value") for value in given.values())
    try:
        _check(node, source.opset)
        if step.op in ("Resize", "Upsample"):
            first = given[node.input[0]].type
            kind = first.tensor_type.elem_type if first else TensorProto.FLOAT
            return {node.output[0]: helper.make_tensor_type_proto(kind, resized_shape(step, source.opset))}
    except (onnx.checker.ValidationError, ValueError) as error:
        raise source.damaged(f"its node {step.name} is not valid ({_first_line(error)})") from None
    if not is_typed:
        return {}
    contents = {
        name: numpy_helper.from_array(value.content, name)
        for name, value in given.items()
        if _may_shape(step, value) and value.content is not None
    }
    types = {name: value.type for name, value in given.items()} | {"": TypeProto()}
    try:
        inferred: dict[str, TypeProto] = onnx.shape_inference.infer_node_outputs(
            schema, node, types, contents, opset_imports=[helper.make_opsetid("", source.opset)]
        )
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
        if step.is_taken:
            trace.conflicts.append(f"{step.name}: {_first_line(error)}")
        return {}
    return inferred


def _check(node: NodeProto, opset: int) -> None:
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = onnx.IR_VERSION, dict.fromkeys(STANDARD_DOMAINS, opset)
    # The checker would go looking for a tensor's external file, and loading has seen to those.
    if not any(each.HasField("t") for each in node.attribute):
        onnx.checker.check_node(node, context)


def _may_shape(step: Step, value: Value) -> bool:
    shape = whole(value.shape)
    if value.type is None or shape is None or len(shape) > 1 or math.prod(shape) > _LONGEST_SHAPE:
        return False
    return value.type.tensor_type.elem_type in _INTEGERS or step.op in _SHAPED_BY_FLOATS


def _constant(source: OnnxSource, tensor: TensorProto) -> Value:
    kind = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
    return Value(kind, varies=False, compute=partial(source.read, tensor))


def _measure(step: Step, value: Value) -> Array | None:
    shape = whole(value.shape and value.shape[step.attribute("start", 0) : step.attribute("end")])
    return None if shape is None else np.array(math.prod(shape) if step.op == "Size" else shape, np.int64)


def _fold(step: Step, output: str, opset: int) -> Array | None:
    constants = {}
    for name, value in zip(step.node.input, step.inputs, strict=True):
        if value:
            if value.content is None:
                return None
            constants[name] = value.content
    if step.op in ("Div", "Mod") and not constants[step.node.input[1]].all():
        return None  # A whole-number division by 0 would kill the process.
    try:
        return run(excerpt([step.node], opset, constants, {}, output), [{}])[0]
    except CannotRunError:
        return None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
