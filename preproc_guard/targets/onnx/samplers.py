"""Every node that samples a feature map, with its opset's defaults filled in."""

from collections.abc import Iterator
from dataclasses import dataclass

from preproc_guard.spec.constants import number
from preproc_guard.targets.onnx.equivalents import equal_call
from preproc_guard.targets.onnx.resizes import ResizeNode, read_resize
from preproc_guard.targets.onnx.tracing import GraphTrace
from preproc_guard.targets.onnx.values import GraphDims, Step

ROI_GRIDS_FROM_OPSET = 16
NodeSettings = dict[str, str | int | float]


@dataclass(frozen=True, eq=False)
class SamplerNode:
    step: Step
    settings: NodeSettings
    """By ONNX's attribute names. Only those that act in its mode."""
    equals: str | None
    resize: ResizeNode | None = None

    @property
    def input_shape(self) -> GraphDims | None:
        first = self.step.input(0)
        return first.shape if first else None

    @property
    def output_shape(self) -> GraphDims | None:
        return self.step.outputs[0].shape


def find_samplers(trace: GraphTrace) -> Iterator[SamplerNode]:
    readers = {"Resize": _resize, "Upsample": _resize, "RoiAlign": _roi_align, "GridSample": _grid_sample}
    for step in trace.steps:
        if reader := readers.get(step.op):
            yield reader(step, trace.source.opset)


def _resize(step: Step, opset: int) -> SamplerNode:
    resize = read_resize(step, opset)
    settings: NodeSettings = {"mode": resize.mode, "coordinate_transformation_mode": resize.grid}
    if resize.mode == "nearest":
        settings["nearest_mode"] = resize.nearest_mode
    else:
        settings["antialias"] = int(resize.antialias)
    if resize.mode == "cubic":
        settings["cubic_coeff_a"] = resize.cubic_coeff_a
    if resize.mode == "cubic" or resize.antialias:
        settings["exclude_outside"] = int(resize.exclude_outside)
    return SamplerNode(step, settings, equal_call(resize), resize)


def _roi_align(step: Step, opset: int) -> SamplerNode:
    default = "half_pixel" if opset >= ROI_GRIDS_FROM_OPSET else "output_half_pixel"
    grid, mode = step.attribute("coordinate_transformation_mode", default), step.attribute("mode", "avg")
    size = (step.attribute("output_height", 1), step.attribute("output_width", 1))
    scale, ratio = step.attribute("spatial_scale", 1.0), step.attribute("sampling_ratio", 0)
    call = (
        f"torchvision.ops.roi_align(x, boxes, {size}, spatial_scale={number(scale)}, "
        f"sampling_ratio={ratio or -1}, aligned={grid == 'half_pixel'})"
    )
    settings = {
        "mode": mode,
        "coordinate_transformation_mode": grid,
        "spatial_scale": scale,
        "sampling_ratio": ratio,
    }
    return SamplerNode(step, settings, call if mode == "avg" else None)


def _grid_sample(step: Step, opset: int) -> SamplerNode:
    mode = step.attribute("mode", "linear" if opset >= 20 else "bilinear")
    padding, corners = step.attribute("padding_mode", "zeros"), step.attribute("align_corners", 0)
    in_torch = {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode)
    call = (
        f"F.grid_sample(x, grid, mode={in_torch!r}, padding_mode={padding!r}, align_corners={bool(corners)})"
    )
    return SamplerNode(step, {"mode": mode, "padding_mode": padding, "align_corners": corners}, call)
