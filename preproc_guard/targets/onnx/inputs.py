"""The graph's inputs: which is the image, how it is laid out, and whether it fits the spec."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from onnx import TensorProto, ValueInfoProto

from preproc_guard.arrays import CHANNEL_COUNTS, Shape
from preproc_guard.errors import PreprocGuardError
from preproc_guard.findings.finding import Finding
from preproc_guard.spec.model import Layout, Spec
from preproc_guard.targets.onnx.grouping import Cause
from preproc_guard.targets.onnx.loading import OnnxSource
from preproc_guard.targets.onnx.values import GraphDims, dims_of, dims_words
from preproc_guard.targets.rknn.model_input import other_shape

_TYPE_NAMES = {"float": "float32", "double": "float64"}


@dataclass(frozen=True)
class GraphInput:
    name: str
    dims: GraphDims | None
    declared: tuple[int | str | None, ...] | None
    """With the names of its dynamic axes."""
    type: str
    layout: Layout | None
    """None unless it has four axes."""

    @property
    def image_dims(self) -> tuple[int | None, int | None, int | None]:
        """Height, width and channels."""
        if self.layout is None or self.dims is None:
            return None, None, None
        return Shape.of_batch(self.dims, self.layout == "nchw")

    def shape_for(self, spec: Spec) -> Shape:
        """Its own lengths, and the spec's where it has none."""
        height, width, channels = self.image_dims
        return Shape(height or spec.size.height, width or spec.size.width, channels or spec.channels)

    def pinned(self, spec: Spec | None) -> GraphDims | None:
        """The shape to audit at: a dynamic batch is 1, and a dynamic size is the spec's."""
        if self.layout is None or self.dims is None:
            return self.dims
        height, width, channels = self.shape_for(spec) if spec else self.image_dims
        image = (height, width, channels) if self.layout == "nhwc" else (channels, height, width)
        return (self.dims[0] or 1, *image)


def graph_inputs(source: OnnxSource, spec: Spec | None) -> list[GraphInput]:
    graph = source.model.graph
    weights = {each.name for each in graph.initializer}
    convolved = {name for node in graph.node if node.op_type == "Conv" for name in node.input[:1]}
    return [_read(each, each.name in convolved, spec) for each in graph.input if each.name not in weights]


def graph_outputs(source: OnnxSource) -> list[GraphInput]:
    """They are declared as inputs are."""
    return [_read(each, False, None) for each in source.model.graph.output]


def choose_image(inputs: Sequence[GraphInput], name: str | None, spec: Spec | None) -> GraphInput | None:
    if name is not None:
        named = [each for each in inputs if each.name == name]
        if not named:
            names = ", ".join(each.name for each in inputs)
            raise PreprocGuardError(f"The model has no input called {name}. Its inputs are {names}.")
        return named[0] if named[0].layout else None

    def likeness(each: GraphInput) -> tuple[bool, bool]:
        fits = spec is not None and each.shape_for(spec) == spec.shape
        return fits, each.image_dims[2] in CHANNEL_COUNTS

    return max((each for each in inputs if each.layout), key=likeness, default=None)


def image_faults(label: str, image: GraphInput, spec: Spec | None) -> Iterator[Finding]:
    observed = f"{image.name} {dims_words(image.declared)}"
    height, width, channels = image.image_dims
    if spec and (misfit := other_shape(label, [image.shape_for(spec)], spec.shape, "the spec makes")):
        yield misfit
    if image.layout == "nhwc":
        yield Cause(
            "model.layout",
            "error",
            "The input is channels-last, and the toolkit will read it as channels-first.",
            f"{dims_words([1, channels, height, width])}, NCHW",
            "Measured: rknn-toolkit2 2.5.0 takes axis 1 for the channels, and refuses a mean per colour.",
            "Export with an NCHW input: tf2onnx has --inputs-as-nchw NAME.\n"
            "Or write `layout: nhwc` in the spec and use `preproc-guard convert`, which adds the Transpose.",
        ).finding(f"{observed}, NHWC")
    elif spec and spec.layout == "nhwc":
        yield Cause(
            "model.layout",
            "error",
            "The input is channels-first, but the spec says channels-last.",
            "NHWC, as the spec says",
            "`layout` describes the source model's input, not the array that RKNN is fed.",
            "layout: nchw  # in the spec",
        ).finding(f"{observed}, NCHW")


def dynamic_fault(inputs: Sequence[GraphInput], shapes: Sequence[GraphDims | None]) -> Finding | None:
    dynamic = [each for each in inputs if each.dims is None or None in each.dims]
    if not dynamic:
        return None
    sizes = ", ".join(map(dims_words, shapes))
    return Cause(
        "model.dynamic-shape",
        "warning",
        "An input has a dynamic shape, which must be fixed when converting.",
        "a number for every axis",
        "Measured: rknn-toolkit2 2.5.0 refuses it in load_onnx unless it is told the shape.",
        f"rknn.load_onnx(path, inputs={[each.name for each in inputs]}, input_size_list=[{sizes}])",
    ).finding("\n".join(f"{each.name} {dims_words(each.declared)}" for each in dynamic))


def _read(info: ValueInfoProto, is_convolved: bool, spec: Spec | None) -> GraphInput:
    tensor, dims, declared = info.type.tensor_type, dims_of(info.type), None
    if dims is not None:
        dims = tuple(length or None for length in dims)
        names = (str(dim.dim_param) or None for dim in tensor.shape.dim)
        declared = tuple(length or name for length, name in zip(dims, names, strict=True))
    is_known = tensor.elem_type in TensorProto.DataType.values()
    kind = TensorProto.DataType.Name(tensor.elem_type).lower() if is_known else "undefined"
    layout = _layout(dims, is_convolved, spec) if dims and len(dims) == 4 else None
    return GraphInput(str(info.name), dims, declared, _TYPE_NAMES.get(kind, kind), layout)


def _layout(dims: GraphDims, is_convolved: bool, spec: Spec | None) -> Layout:
    _, first, middle, last = dims
    if is_convolved or first in CHANNEL_COUNTS:
        return "nchw"
    if last in CHANNEL_COUNTS and (middle is None or middle > max(CHANNEL_COUNTS)):
        return "nhwc"
    return spec.layout if spec and first is None and last is None else "nchw"
