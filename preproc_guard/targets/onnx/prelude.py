"""Measuring what a graph does to colours before its first layer.

The leading nodes are cut out and run on solid colours, so it does not matter how an exporter wrote them.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.targets.onnx.inputs import GraphInput
from preproc_guard.targets.onnx.tracing import GraphTrace, reads
from preproc_guard.targets.onnx.values import CannotRunError, Step, excerpt, run, whole

_ARITHMETIC = frozenset(
    {"Add", "Sub", "Mul", "Div", "Neg", "Sum", "BatchNormalization", "Conv", "MatMul", "Einsum", "ReduceSum"}
)
_MOVES = frozenset(
    {"Identity", "Cast", "CastLike", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Expand", "Tile"}
    | {"Gather", "Slice", "Split", "Concat", "Resize", "Upsample", "Dropout"}
)
_TYPES = ("float32", "float16", "float64", "uint8", "int32", "int64")
_UNKNOWN_LENGTH = 32
_LARGEST_IMAGE = 1 << 26
_HELD_OUT = np.array([[37, 201, 118, 64], [222, 15, 90, 171]])
_NOISE = 2e-3
"""A share of the output's range: enough for float16."""


@dataclass(frozen=True)
class Prelude:
    """The first layer sees `mix @ colour + offset`."""

    mix: Array
    offset: Array
    steps: tuple[Step, ...]

    @property
    def order(self) -> tuple[int, ...] | None:
        """The input channel behind each output channel. None where channels are blended or dropped."""
        sizes = np.abs(self.mix)
        used = sizes > _NOISE * sizes.max(axis=1, keepdims=True)
        order = tuple(map(int, used.argmax(axis=1)))
        return order if (used.sum(axis=1) == 1).all() and set(order) == set(range(used.shape[1])) else None

    @property
    def swaps(self) -> bool:
        return self.order is not None and list(self.order) != sorted(self.order)

    @property
    def constants(self) -> tuple[Array, Array]:
        """Mean and std for each output channel, in the units of the graph's input. It needs an `order`."""
        gain = self.mix.sum(axis=1)
        return -self.offset / gain, 1 / gain

    @property
    def scales(self) -> bool:
        return not (
            np.allclose(self.mix.sum(axis=1), 1, atol=1e-4) and np.allclose(self.offset, 0, atol=1e-4)
        )


def measure_prelude(trace: GraphTrace, image: GraphInput) -> tuple[Prelude | None, list[Step]]:
    """What was measured, and the leading nodes after it whose effect on colours could not be."""
    steps, cuts = _leading(trace, image.name)
    for tensor, count in reversed(cuts):
        if prelude := _measure(trace, image, tensor, steps[:count]):
            return prelude, _arithmetic(steps[count:])
    return None, _arithmetic(steps)


def _arithmetic(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.op in _ARITHMETIC]


def _leading(trace: GraphTrace, image: str) -> tuple[list[Step], list[tuple[str, int]]]:
    """The nodes that see only the image and constants, and each tensor among them that carries all of it."""
    main = [step for step in trace.steps if not step.scope and step.varies]
    waiting = Counter(name for step in main for name in reads(step.node))
    waiting.update(each.name for each in trace.source.model.graph.output)
    reached, steps, cuts = {image}, [], []
    for step in main:
        varying = [name for name in reads(step.node) if trace.values[name].varies]
        if not varying or not reached.issuperset(varying) or not _is_simple(step):
            continue
        steps.append(step)
        waiting.subtract(varying)
        reached.update(step.node.output)
        if len(open_ends := [name for name in reached if waiting[name] > 0]) == 1:
            cuts.append((open_ends[0], len(steps)))
    return steps, cuts


def _is_simple(step: Step) -> bool:
    if step.op in ("Conv", "MatMul"):
        weights = step.input(1)
        shape = whole(weights.shape) if weights else None
        return shape is not None and max(shape, default=0) <= 4 and set(shape[2:]) <= {1}
    return step.op in _ARITHMETIC or step.op in _MOVES


def _measure(trace: GraphTrace, image: GraphInput, tensor: str, steps: list[Step]) -> Prelude | None:
    dims, axis = trace.values[image.name].shape or (), 3 if image.layout == "nhwc" else 1
    shape = [length or (3 if index == axis else _UNKNOWN_LENGTH) for index, length in enumerate(dims)]
    channels = shape[axis]
    if (
        channels > _HELD_OUT.shape[1]
        or image.type not in _TYPES
        or np.prod(shape, dtype=float) > _LARGEST_IMAGE
    ):
        return None
    colours = np.vstack([np.zeros(channels), 255 * np.eye(channels), _HELD_OUT[:, :channels]])
    along = [channels if index == axis else 1 for index in range(4)]

    def feeds() -> Iterator[dict[str, Array]]:
        for colour in colours:
            yield {image.name: np.broadcast_to(colour.reshape(along), shape).astype(image.type, order="C")}

    needed, constants = _ancestors(trace, tensor)
    model = excerpt([step.node for step in needed], trace.source.opset, constants, next(feeds()), tensor)
    try:
        results = [_solid_colour(output) for output in run(model, feeds())]
    except CannotRunError:
        return None
    found = [each for each in results if each is not None]
    if len(found) < len(results) or len({len(each) for each in found}) > 1:
        return None
    seen = np.array(found, np.float64)
    mix = (seen[1 : 1 + channels] - seen[0]).T / 255
    spread = np.ptp(seen, axis=0)
    is_affine = spread.all() and (np.abs(colours @ mix.T + seen[0] - seen) <= _NOISE * spread).all()
    return Prelude(mix, seen[0], tuple(steps)) if is_affine else None


def _ancestors(trace: GraphTrace, tensor: str) -> tuple[list[Step], dict[str, Array]]:
    wanted, steps, constants = {tensor}, [], {}
    for step in reversed(trace.steps):
        if not step.scope and wanted.intersection(step.node.output):
            steps.append(step)
            for name in reads(step.node):
                if (content := trace.values[name].content) is None:
                    wanted.add(name)
                else:
                    constants[name] = content
    # A node with several outputs may be needed for one and folded for another.
    made = {name for step in steps for name in step.node.output}
    return steps[::-1], {name: content for name, content in constants.items() if name not in made}


def _solid_colour(output: Array) -> Array | None:
    """The colour of an image in either layout, if it is one colour."""
    if output.ndim not in (3, 4) or not output.size or not np.isfinite(output).all():
        return None
    for axis in (-3, -1):
        if output.shape[axis] <= _HELD_OUT.shape[1]:
            planes = np.moveaxis(output, axis, 0).reshape(output.shape[axis], -1)
            low, high = planes.min(axis=1).astype(float), planes.max(axis=1).astype(float)
            if (high - low <= 1e-4 * np.abs(high) + 1e-6).all():
                return np.asarray(high)
    return None
