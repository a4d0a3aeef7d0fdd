"""What the audit saw, as the `graph` key of the JSON and as rows for the terminal."""

from collections.abc import Iterator
from typing import Literal

from preproc_guard.records import Record
from preproc_guard.reports.model import Report
from preproc_guard.spec.constants import number
from preproc_guard.targets.onnx.grid_findings import GridAudit
from preproc_guard.targets.onnx.samplers import NodeSettings, SamplerNode
from preproc_guard.targets.onnx.values import GraphDims, dims_words, names_words

_ORIGINS = {"constant": "constant", "shape": "worked out from shapes", "data": "computed from data"}
_SHAPES_SHOWN = 6


class InputFacts(Record):
    name: str
    shape: tuple[int | str | None, ...] | None
    """A dynamic axis is given by its name."""
    type: str
    layout: str | None


class OutputFacts(Record):
    name: str
    shape: tuple[int | str | None, ...] | None
    type: str


class PreludeFacts(Record):
    summary: str
    channel_order: tuple[int, ...] | None
    mean: tuple[float, ...] | None
    std: tuple[float, ...] | None


class NodeFacts(Record):
    name: str
    op: str
    attributes: NodeSettings
    target: str | None
    """For a resize: `scales` or `sizes`."""
    target_from: Literal["constant", "shape", "data"] | None
    input_shape: GraphDims | None
    output_shape: GraphDims | None
    equals: str | None
    """The call that the node equals, or `x` if it changes nothing."""
    on_constants: bool
    shift_feature_px: float | None
    """With `--expect-grid`: the furthest that a sample moves, in pixels of the node's input."""
    shift_input_px: float | None
    """The same in the model's pixels, if this feature map spans the model's input."""


class GraphFacts(Record):
    opset: int
    producer: str
    inputs: tuple[InputFacts, ...]
    outputs: tuple[OutputFacts, ...]
    preprocessing: PreludeFacts | None
    """What the graph does before its first layer, in the units of its input."""
    nodes: tuple[NodeFacts, ...]

    def rows(self) -> Iterator[tuple[str, str]]:
        yield "graph", ""
        yield "opset", f"{self.opset}" + f", from {self.producer}" * bool(self.producer)
        for each in self.inputs:
            layout = f", {each.layout.upper()}" if each.layout else ""
            yield "input", f"{each.name} {dims_words(each.shape)}, {each.type}{layout}"
        yield from (("output", f"{each.name} {dims_words(each.shape)}, {each.type}") for each in self.outputs)
        if self.preprocessing:
            yield "first, it", self.preprocessing.summary
        alike: dict[tuple[object, ...], list[NodeFacts]] = {}
        for node in self.nodes:
            key = (node.op, *node.attributes.items(), node.target, node.target_from, node.on_constants)
            alike.setdefault(key, []).append(node)
        for nodes in alike.values():
            yield from _node_rows(nodes)


class GraphReport(Report):
    """What `inspect --json` prints for an ONNX model. An unknown length or value is null."""

    graph: GraphFacts


def node_facts(sampler: SamplerNode, grids: GridAudit) -> NodeFacts:
    resize = sampler.resize
    shift = grids.shift(resize) if resize and grids.expected else None
    return NodeFacts(
        name=sampler.step.name,
        op=sampler.step.op,
        attributes=sampler.settings,
        target=" and ".join(resize.given) if resize and resize.given else None,
        target_from=resize.origin if resize else None,
        input_shape=sampler.input_shape,
        output_shape=sampler.output_shape,
        equals=sampler.equals,
        on_constants=not sampler.step.varies,
        shift_feature_px=round(shift.feature, 4) if shift else None,
        shift_input_px=round(shift.image, 4) if shift and shift.image is not None else None,
    )


def _node_rows(nodes: list[NodeFacts]) -> Iterator[tuple[str, str]]:
    first = nodes[0]
    yield first.op + f", {len(nodes)} alike" * (len(nodes) > 1), ""
    yield "at", names_words([node.name for node in nodes])
    settings = (f"{key}={v if isinstance(v, str) else number(v)}" for key, v in first.attributes.items())
    yield "attributes", ", ".join(settings)
    if first.target and first.target_from:
        yield first.target, _ORIGINS[first.target_from]
    if first.on_constants:
        yield "note", "it acts on constants, so the toolkit works it out ahead"
    by_call: dict[str | None, dict[str, None]] = {}
    for node in nodes:
        shapes = f"{dims_words(node.input_shape)} to {dims_words(node.output_shape)}"
        by_call.setdefault(node.equals, {})[shapes] = None
    for call, all_shapes in list(by_call.items())[:_SHAPES_SHOWN]:
        yield "shapes", "; ".join(all_shapes)
        yield "equals", call or "no known PyTorch or TensorFlow call"
    if len(by_call) > _SHAPES_SHOWN:
        yield "and", f"{len(by_call) - _SHAPES_SHOWN} more, which --json lists"
