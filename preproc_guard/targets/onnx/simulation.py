"""Each distinct sampling node alone, in onnxruntime and in the RKNN simulator.

Each Resize, Upsample, RoiAlign and GridSample is built in float16, for the spec's platform or else the
RK3588. It keeps its height and width, has at most 16 channels, and is fed noise with made-up boxes or
grids. A node that cannot be run, such as one of unknown size, makes the verdict `inconclusive`.
"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper

from preproc_guard.arrays import Array
from preproc_guard.findings.finding import Finding
from preproc_guard.targets.onnx.grouping import Cause
from preproc_guard.targets.onnx.samplers import SamplerNode
from preproc_guard.targets.onnx.support import NEWEST_OPSET
from preproc_guard.targets.onnx.values import CannotRunError, dims_words, excerpt, names_words, run, whole
from preproc_guard.targets.rknn import small_jobs as jobs
from preproc_guard.targets.rknn.toolkit import ToolkitError, ToolkitProcess

_AGREES_WITHIN = 0.005
"""On noise from 0 to 1. Rounding to float16 gives a tenth of this."""
_MOST_CHANNELS = 16
_MOST_VALUES = 1 << 26
_BOXES = 4
_TIMEOUT_S = 180


@dataclass
class NodeSimulation:
    agreed: list[str] = field(default_factory=list)
    disagreed: list[tuple[SamplerNode, str]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Each node that could not be run, with the reason."""

    def finding(self) -> Finding | None:
        if not self.disagreed:
            return None
        (first, what), *rest = self.disagreed
        later = f" Later nodes disagree too: {names_words([each.step.name for each, _ in rest])}." * bool(
            rest
        )
        return Cause(
            "model.simulator",
            "error",
            f"{first.step.name} is the first node that the simulator does not run as onnxruntime does.",
            f"onnxruntime's output, within {_AGREES_WITHIN} on noise from 0 to 1",
            f"This {first.step.op} of {dims_words(first.input_shape)} was built alone, in float16.{later}",
            "Replace the node with a nearest or bilinear resize, or move it to the host.",
        ).finding(what, first.step.name)


@dataclass(frozen=True)
class _Case:
    model: ModelProto
    features: Array
    expected: Array


def simulate_nodes(samplers: Iterable[SamplerNode], opset: int, platform: str) -> NodeSimulation:
    simulation, seen = NodeSimulation(), set()
    with ExitStack() as stack:
        toolkit = None
        for sampler in (each for each in samplers if each.step.varies and each.step.is_taken):
            try:
                case = _alone(sampler, opset)
            except CannotRunError as error:
                simulation.skipped.append(f"{sampler.step.name} ({error})")
                continue
            content = case.model.SerializeToString()
            if content in seen:
                continue
            seen.add(content)
            if toolkit is None:
                toolkit = stack.enter_context(ToolkitProcess())
                toolkit.run(jobs.start, timeout=_TIMEOUT_S)
            try:
                arrays = {"model": np.frombuffer(content, np.uint8), "features": case.features}
                reply = toolkit.run(jobs.simulate_node, timeout=_TIMEOUT_S, platform=platform, **arrays)
            except ToolkitError as error:
                stack.close()
                toolkit, what = None, error.cause
                if error.blames_machine:
                    simulation.skipped.append(f"{sampler.step.name} ({what.rstrip('.')})")
                else:
                    simulation.disagreed.append((sampler, what))
                continue
            if difference := disagreement(case.expected, reply["output"]):
                simulation.disagreed.append((sampler, difference))
            else:
                simulation.agreed.append(sampler.step.name)
    return simulation


def disagreement(expected: Array, observed: Array) -> str | None:
    if np.squeeze(expected).shape != np.squeeze(observed).shape:
        return f"an output of {list(observed.shape)}, against {list(expected.shape)}"
    largest = float(np.abs(np.squeeze(expected) - np.squeeze(observed)).max(initial=0))
    return None if largest <= _AGREES_WITHIN else f"values differ by up to {largest:.3g}"


def _alone(sampler: SamplerNode, opset: int) -> _Case:
    """Names are dropped and channels capped, so that like nodes give the same model."""
    step, resize, known = sampler.step, sampler.resize, whole(sampler.input_shape)
    if opset > NEWEST_OPSET:
        raise CannotRunError(f"the toolkit does not read opset {opset}")
    if known is None or len(known) < 3:
        raise CannotRunError("its input's shape is not known")
    shape, random = list(known), np.random.default_rng(0)
    keeps_channels = not resize or all(axis.index != 1 for axis in resize.axes)
    if keeps_channels and step.attribute("axes") is None:
        shape[1] = min(shape[1], _MOST_CHANNELS)
    if (
        max(np.prod(shape, dtype=float), np.prod(whole(sampler.output_shape) or (), dtype=float))
        > _MOST_VALUES
    ):
        raise CannotRunError("it is too large")
    operands = _resize_operands(sampler, shape[1]) if resize else _coordinates(sampler, shape, random)
    names = ["" if each is None else f"operand{index}" for index, each in enumerate(operands)]
    constants = {name: each for name, each in zip(names, operands, strict=True) if each is not None}
    node = NodeProto(op_type=step.op, input=["x", *names], output=["y"], attribute=step.node.attribute)
    feed = {"x": random.random(shape, np.float32)}
    model = excerpt([node], opset, constants, feed, "y")
    (expected,) = run(model, [feed])
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, expected.shape))
    return _Case(model, feed["x"], expected)


def _resize_operands(sampler: SamplerNode, channels: int) -> list[Array | None]:
    assert sampler.resize and sampler.input_shape
    operands = [value.content if value else None for value in sampler.step.inputs[1:]]
    if any(value and value.content is None for value in sampler.step.inputs[1:]):
        raise CannotRunError("its scales or sizes are not known")
    if "sizes" in sampler.resize.given and channels != sampler.input_shape[1]:
        sizes = np.array(operands[2])
        sizes[1] = channels
        operands[2] = sizes
    return operands


def _coordinates(
    sampler: SamplerNode, shape: Sequence[int], random: np.random.Generator
) -> list[Array | None]:
    """Stand-ins for a grid, or for boxes and their images."""
    if sampler.step.op == "GridSample":
        given = sampler.step.input(1)
        grid = (given and whole(given.shape)) or (shape[0], *shape[2:], len(shape) - 2)
        return [random.uniform(-1.1, 1.1, grid).astype(np.float32)]
    corners = np.hstack([random.uniform(0, 0.4, (_BOXES, 2)), random.uniform(0.6, 1, (_BOXES, 2))])
    boxes = corners * ([shape[-1], shape[-2]] * 2) / (float(sampler.settings["spatial_scale"]) or 1)
    return [boxes.astype(np.float32), np.arange(_BOXES, dtype=np.int64) % shape[0]]
