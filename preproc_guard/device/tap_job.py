"""Exporting the tap model for a board. This module runs in the toolkit's child process."""

from typing import Any

import numpy as np

from preproc_guard.targets.rknn.toolkit_jobs import require_success

EXPORTED = "tap.rknn"


def export_tap(platform: str, mean: list[float], std: list[float], shape: list[int]) -> dict[str, Any]:
    from rknn.api import RKNN

    _write_convolution("tap.onnx", *shape)
    tap = RKNN(verbose=False)
    tap.config(mean_values=[mean], std_values=[std], target_platform=platform)
    require_success("load_onnx", tap.load_onnx("tap.onnx"))
    require_success("build", tap.build(do_quantization=False))
    require_success("export_rknn", tap.export_rknn(EXPORTED))
    return {}


def _write_convolution(file: str, height: int, width: int, channels: int) -> None:
    """A 1x1 convolution that changes nothing. Unlike an Identity node, it is work for the NPU itself."""
    import onnx
    from onnx import helper, numpy_helper

    shape = [1, channels, height, width]
    source, result = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in "xy")
    weights = numpy_helper.from_array(np.eye(channels, dtype=np.float32)[:, :, None, None], "w")
    node = helper.make_node("Conv", ["x", "w"], ["y"], kernel_shape=[1, 1])
    graph = helper.make_graph([node], "tap", [source], [result], [weights])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), file)
