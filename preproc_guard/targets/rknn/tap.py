"""The tap model: one Identity node, whose output is the tensor that a first layer would see.

This module runs in the toolkit's child process.
"""

import functools
from typing import Any

from preproc_guard.arrays import Array
from preproc_guard.targets.rknn.toolkit_jobs import require_success


def run_tap(platform: str, mean: list[float], std: list[float], host: Array) -> dict[str, Any]:
    tap = _build(platform, tuple(mean), tuple(std), host.shape)
    outputs = tap.inference(inputs=[host[None]], data_format="nhwc")
    require_success(f"inference on a {host.dtype} array", outputs)
    return {"tensor": outputs[0][0].transpose(1, 2, 0)}


@functools.lru_cache(maxsize=16)
def _build(
    platform: str, mean: tuple[float, ...], std: tuple[float, ...], shape: tuple[int, int, int]
) -> Any:
    from rknn.api import RKNN

    height, width, channels = shape
    _write_identity("tap.onnx", [1, channels, height, width])
    tap = RKNN(verbose=False)
    tap.config(mean_values=[list(mean)], std_values=[list(std)], target_platform=platform)
    require_success("load_onnx", tap.load_onnx("tap.onnx"))
    require_success("build", tap.build(do_quantization=False))
    require_success("init_runtime", tap.init_runtime())
    return tap


def _write_identity(file: str, shape: list[int]) -> None:
    import onnx
    from onnx import helper

    source, result = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "tap", [source], [result])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), file)
