"""Jobs for the toolkit's process: one node, built in float16. A tap model gives what a first layer sees."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.targets.rknn.toolkit_jobs import require_success

TAP = "tap.rknn"


def start() -> dict[str, Any]:
    """Fails only if the toolkit itself is broken, which must not be blamed on a node."""
    from rknn.api import RKNN

    RKNN(verbose=False).release()
    return {}


def simulate_node(platform: str, model: Array, features: Array) -> dict[str, Any]:
    toolkit = _built(model.tobytes(), target_platform=platform)
    try:
        require_success("init_runtime", toolkit.init_runtime())
        require_success("inference", outputs := toolkit.inference(inputs=[features], data_format="nchw"))
    finally:
        toolkit.release()
    return {"output": outputs[0]}


def run_tap(platform: str, mean: list[float], std: list[float], host: Array) -> dict[str, Any]:
    tap = _simulated_tap(platform, tuple(mean), tuple(std), host.shape)
    outputs = tap.inference(inputs=[host[None]], data_format="nhwc")
    require_success(f"inference on a {host.dtype} array", outputs)
    return {"tensor": outputs[0][0].transpose(1, 2, 0)}


def export_tap(platform: str, mean: list[float], std: list[float], shape: list[int]) -> dict[str, Any]:
    """A 1x1 convolution that changes nothing is work for the NPU itself, as an Identity node is not."""
    require_success("export_rknn", _tap("Conv", platform, mean, std, shape).export_rknn(TAP))
    return {}


@functools.lru_cache(maxsize=16)
def _simulated_tap(*settings: Any) -> Any:
    tap = _tap("Identity", *settings)
    require_success("init_runtime", tap.init_runtime())
    return tap


def _tap(op: str, platform: str, mean: Sequence[float], std: Sequence[float], shape: Sequence[int]) -> Any:
    from onnx import TensorProto, helper, numpy_helper

    dims = [1, shape[2], *shape[:2]]
    source, result = (helper.make_tensor_value_info(name, TensorProto.FLOAT, dims) for name in "xy")
    node, weights = helper.make_node(op, ["x"], ["y"]), []
    if op == "Conv":
        node = helper.make_node(op, ["x", "w"], ["y"], kernel_shape=[1, 1])
        weights = [numpy_helper.from_array(np.eye(shape[2], dtype=np.float32)[:, :, None, None], "w")]
    graph = helper.make_graph([node], "tap", [source], [result], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    # The toolkit refuses lists that mix int with float.
    constants = {"mean_values": [list(map(float, mean))], "std_values": [list(map(float, std))]}
    return _built(model.SerializeToString(), target_platform=platform, **constants)


def _built(model: bytes, **config: Any) -> Any:
    from rknn.api import RKNN

    Path("node.onnx").write_bytes(model)
    toolkit = RKNN(verbose=False)
    toolkit.config(**config)
    require_success("load_onnx", toolkit.load_onnx("node.onnx"))
    require_success("build", toolkit.build(do_quantization=False))
    return toolkit
