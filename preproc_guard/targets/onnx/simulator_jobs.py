"""Jobs for the toolkit's child process: one small model, built in float16 and run in the simulator."""

from pathlib import Path
from typing import Any

from preproc_guard.arrays import Array
from preproc_guard.targets.rknn.toolkit_jobs import require_success


def start() -> dict[str, Any]:
    """Fails only if the toolkit itself is broken, which must not be blamed on a node."""
    from rknn.api import RKNN

    RKNN(verbose=False).release()
    return {}


def simulate(platform: str, model: Array, features: Array) -> dict[str, Any]:
    from rknn.api import RKNN

    Path("node.onnx").write_bytes(model.tobytes())
    toolkit = RKNN(verbose=False)
    try:
        toolkit.config(target_platform=platform)
        require_success("load_onnx", toolkit.load_onnx("node.onnx"))
        require_success("build", toolkit.build(do_quantization=False))
        require_success("init_runtime", toolkit.init_runtime())
        outputs = toolkit.inference(inputs=[features], data_format="nchw")
        require_success("inference", outputs)
    finally:
        toolkit.release()
    return {"output": outputs[0]}
