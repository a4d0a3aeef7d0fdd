"""ONNX models with each head's shapes and activations. Their values are random, and follow no picture."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from preproc_guard.arrays import Array


def write_model(path: Path, head: str, width: int, height: int, classes: int, has_logits: bool) -> None:
    arrays = _outputs(head, width, height, classes, has_logits)
    nodes = [
        helper.make_node("ReduceMean", ["images"], ["mean"], keepdims=0),
        helper.make_node("Sub", ["mean", "mean"], ["zero"]),
    ]
    nodes += [helper.make_node("Add", [f"values{at}", "zero"], [f"output{at}"]) for at in range(len(arrays))]
    graph = helper.make_graph(
        nodes,
        head,
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, height, width])],
        [
            helper.make_tensor_value_info(f"output{at}", TensorProto.FLOAT, (1, *each.shape))
            for at, each in enumerate(arrays)
        ],
        [
            numpy_helper.from_array(each[None].astype(np.float32), f"values{at}")
            for at, each in enumerate(arrays)
        ],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)


def _outputs(head: str, width: int, height: int, classes: int, has_logits: bool) -> list[Array]:
    random = np.random.default_rng(0)
    grids = [(height // stride, width // stride) for stride in (8, 16, 32)]
    cells = sum(rows * columns for rows, columns in grids)

    def raw(*shape: int) -> Array:
        return random.normal(0, 1.5, shape)

    def scores(*shape: int) -> Array:
        return raw(*shape) - 4 if has_logits else 1 / (1 + np.exp(4 - raw(*shape)))

    def pixels(*shape: int) -> Array:
        return random.uniform(1, width, shape)

    if head in ("yolov8-six", "yolov8-nine"):
        levels = ([raw(64, *grid), scores(classes, *grid), scores(1, *grid)] for grid in grids)
        return [each for level in levels for each in level[: 2 + (head == "yolov8-nine")]]
    return {
        "yolov8": lambda: [np.vstack([pixels(4, cells), scores(classes, cells)])],
        "yolov5": lambda: [scores(3 * (5 + classes), *grid) for grid in grids],
        "yolov5-single": lambda: [np.hstack([pixels(3 * cells, 4), scores(3 * cells, 1 + classes)])],
        "yolox": lambda: [np.vstack([raw(4, *grid), scores(1 + classes, *grid)]) for grid in grids],
        "yolov10": lambda: [
            np.hstack([pixels(300, 4), scores(300, 1), random.integers(0, classes, (300, 1))])
        ],
    }[head]()
