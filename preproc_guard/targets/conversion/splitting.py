"""Giving a detector's boxes and scores outputs of their own. This module runs in the toolkit's child process.

A Slice after the last Concat would come too late, since that tensor is quantised too. So each part is
followed back through the graph to where it stands alone.
"""

from collections.abc import Iterator, Sequence
from itertools import count, groupby
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from preproc_guard.arrays import Array
from preproc_guard.heads.detector import DetectorHead, HeadColumn
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.heads.tensors import OutputTensor, span_of_values
from preproc_guard.probes.patterns import blotches
from preproc_guard.targets.conversion.source_input import UnfitModelError

_PASSED_THROUGH = ("Concat", "Transpose", "Reshape", "Identity", "Cast")
_NAMES: dict[HeadColumn, str] = {
    "box": "boxes",
    "objectness": "scores",
    "classes": "scores",
    "score": "scores",
    "label": "labels",
}
_SLICE_TAKES_INPUTS = 10


def split_outputs(model: Any, input_shapes: dict[str, list[int]], size: tuple[int, int]) -> list[str]:
    """Changes the model, and says how."""
    graph, splitter = model.graph, _Splitter(model, input_shapes)
    values = [splitter.values[each.name] for each in graph.output]
    tensors = [
        OutputTensor(info.name, each.shape, None, span_of_values(each), (each,))
        for info, each in zip(graph.output, values, strict=True)
    ]
    notes = {each.key: each.value for each in model.metadata_props}
    head = next(
        (
            each
            for each in ModelOutputs(tuple(tensors), size, notes=notes).detectors()
            if each.coding.kind == "decoded"
        ),
        None,
    )
    shared = (
        [at for at, each in enumerate(head.outputs) if "box" in each.columns and each.columns[1:]]
        if head
        else []
    )
    if head is None or not shared:
        raise UnfitModelError(
            "has no output that is known to hold both boxes and scores, "
            "so --split-outputs has nothing to split"
        )
    (at,) = shared
    whole, packing = graph.output[at], head.outputs[at]
    axis = (
        len(packing.shape) - 1
        if packing.axes == "apc"
        else next(i for i, side in enumerate(packing.shape) if i and side > 1)
    )
    parts = []
    for name, start, stop in _parts(head, packing.columns):
        shape = [*packing.shape[:axis], stop - start, *packing.shape[axis + 1 :]]
        part = splitter.add(
            "Identity", [splitter.part(whole.name, axis, start, stop)], name=f"{whole.name}_{name}"
        )
        parts.append(helper.make_tensor_value_info(part, whole.type.tensor_type.elem_type, shape))
    note = (
        f"{whole.name} is now {', '.join(each.name for each in parts)}. For the old form, write "
        f"`np.concatenate(outputs[{at}:{at + len(parts)}], axis={axis})`."
    )
    outputs = [*graph.output[:at], *parts, *graph.output[at + 1 :]]
    del graph.output[:]
    graph.output.extend(outputs)
    _drop_unused(graph)
    return [note]


def _parts(head: DetectorHead, columns: Sequence[HeadColumn]) -> Iterator[tuple[str, int, int]]:
    start = 0
    for name, group in groupby(columns, lambda each: _NAMES.get(each, each)):
        stop = start + sum(map(head.width, group))
        yield name, start, stop
        start = stop


class _Splitter:
    def __init__(self, model: Any, input_shapes: dict[str, list[int]]) -> None:
        self._model, self._numbers = model, count()
        self._producers = {name: node for node in model.graph.node for name in node.output}
        self.values = self._run(input_shapes)

    def part(self, name: str, axis: int, start: int, stop: int) -> str:
        """A tensor that holds that slice of the named one."""
        shape, node = self.values[name].shape, self._producers.get(name)
        kind = node.op_type if node else None
        if (start, stop) == (0, shape[axis]):
            return name
        if node is None or kind not in _PASSED_THROUGH:
            return self._slice(name, axis, start, stop)
        given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if kind == "Concat":
            return self.add(
                kind, list(self._pieces(node.input, given["axis"] % len(shape), axis, start, stop)), **given
            )
        if kind == "Transpose":
            order = given.get("perm", range(len(shape))[::-1])
            return self.add(kind, [self.part(node.input[0], order[axis], start, stop)], **given)
        if kind != "Reshape":
            return self.add(kind, [self.part(node.input[0], axis, start, stop)], **given)
        before = self.values[node.input[0]].shape
        same = (
            at
            for at, side in enumerate(before)
            if (side, np.prod(before[:at])) == (shape[axis], np.prod(shape[:axis]))
        )
        if (inner := next(same, None)) is None:
            return self._slice(name, axis, start, stop)
        sides = self._constant([*shape[:axis], stop - start, *shape[axis + 1 :]])
        return self.add(kind, [self.part(node.input[0], inner, start, stop), sides])

    def add(self, kind: str, inputs: Sequence[str], name: str | None = None, **attributes: Any) -> str:
        if kind == "Concat" and len(inputs) == 1:
            return inputs[0]
        name = name or f"preproc_guard_split_{next(self._numbers)}"
        self._model.graph.node.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def _pieces(self, inputs: Sequence[str], joined: int, axis: int, start: int, stop: int) -> Iterator[str]:
        for name in inputs:
            length = self.values[name].shape[axis]
            if stop > 0 and start < length:
                yield self.part(name, axis, max(start, 0), min(stop, length))
            if joined == axis:
                start, stop = start - length, stop - length

    def _slice(self, name: str, axis: int, start: int, stop: int) -> str:
        if max(each.version for each in self._model.opset_import if not each.domain) < _SLICE_TAKES_INPUTS:
            return self.add("Slice", [name], starts=[start], ends=[stop], axes=[axis])
        return self.add("Slice", [name, *(self._constant([each]) for each in (start, stop, axis))])

    def _constant(self, values: Sequence[int]) -> str:
        return self.add("Constant", [], value=numpy_helper.from_array(np.array(values, np.int64)))

    def _run(self, input_shapes: dict[str, list[int]]) -> dict[str, Any]:
        """Each tensor on the way back from the outputs. Shape inference leaves too many unknown."""
        names = [each.name for each in self._model.graph.output]
        known = len(names)
        for name in names:
            node = self._producers.get(name)
            if node and node.op_type in _PASSED_THROUGH:
                names += [
                    each
                    for each in node.input[: None if node.op_type == "Concat" else 1]
                    if each not in names
                ]
        opened = onnx.ModelProto()
        opened.CopyFrom(self._model)
        opened.graph.output.extend(onnx.ValueInfoProto(name=each) for each in names[known:])
        types = {
            each.name: helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type)
            for each in opened.graph.input
        }
        try:
            session = onnxruntime.InferenceSession(
                opened.SerializeToString(), providers=["CPUExecutionProvider"]
            )
            results = session.run(
                names, {name: _filled(shape).astype(types[name]) for name, shape in input_shapes.items()}
            )
        except Exception as error:  # onnxruntime's errors share no other base.
            raise UnfitModelError(f"cannot be run to find its outputs' parts: {error}") from None
        return dict(zip(names, results, strict=True))


def _filled(shape: Sequence[int]) -> Array:
    if len(shape) != 4:
        return np.ones(shape)
    return np.broadcast_to(blotches(shape[2], shape[3], shape[1]).transpose(2, 0, 1), shape)


def _drop_unused(graph: Any) -> None:
    """Only the nodes that joined the parts. Any other may feed a subgraph, by its name alone."""
    while True:
        used = {*(each.name for each in graph.output), *(name for node in graph.node for name in node.input)}
        idle = [node for node in graph.node if node.op_type in _PASSED_THROUGH and node.output[0] not in used]
        if not idle or any(each.HasField("g") for node in graph.node for each in node.attribute):
            return
        for node in idle:
            graph.node.remove(node)
