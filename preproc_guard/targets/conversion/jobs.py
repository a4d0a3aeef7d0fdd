"""The steps of a conversion. This module runs in the toolkit's child process, which holds one model."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from preproc_guard.arrays import Array
from preproc_guard.targets.conversion.source_input import UnfitModelError, WantedInput
from preproc_guard.targets.rknn.toolkit_jobs import require_success

# A zip archive, and a pickle as older versions of torch.save wrote it.
_TORCH_STARTS = (b"PK", b"\x80\x02")


def stage(model: str, wanted: dict[str, Any], splits: bool) -> dict[str, Any]:
    path = Path(model)
    with path.open("rb") as file:
        is_torch = file.read(2) in _TORCH_STARTS
    try:
        if is_torch and splits:
            raise UnfitModelError(
                "is TorchScript, and --split-outputs edits an ONNX graph. Export it to ONNX"
            )
        if is_torch:
            from preproc_guard.targets.conversion.torch_source import stage_torchscript

            return asdict(stage_torchscript(path, WantedInput(**wanted)))
        from preproc_guard.targets.conversion.onnx_source import stage_onnx

        return asdict(stage_onnx(path, WantedInput(**wanted), splits))
    except UnfitModelError as error:
        return {"refusal": str(error)}


def configure(config: dict[str, Any]) -> dict[str, Any]:
    require_success("config", _toolkit().config(**config) or 0)
    return {}


def load(file: str, shapes: list[list[int]]) -> dict[str, Any]:
    if file.endswith(".onnx"):
        require_success("load_onnx", _toolkit().load_onnx(file))
    else:
        require_success("load_pytorch", _toolkit().load_pytorch(file, input_size_list=shapes))
    return {}


def build(dataset: str | None) -> dict[str, Any]:
    require_success("build", _toolkit().build(do_quantization=dataset is not None, dataset=dataset))
    return {}


def export(file: str) -> dict[str, Any]:
    require_success("export_rknn", _toolkit().export_rknn(file))
    return {}


def infer(image: int, **arrays: Array) -> dict[str, Any]:
    """The arrays are by position. All but the image are in the model's own layout."""
    inputs = [arrays[str(at)] for at in range(len(arrays))]
    formats = ["nhwc" if at == image else "nchw" for at in range(len(inputs))]
    outputs = _simulator().inference(inputs=inputs, data_format=formats)
    require_success(f"inference on a {inputs[image].dtype} array", outputs)
    return {str(index): output for index, output in enumerate(outputs)}


@cache
def _toolkit() -> Any:
    from rknn.api import RKNN

    return RKNN(verbose=False)


@cache
def _simulator() -> Any:
    require_success("init_runtime", _toolkit().init_runtime())
    return _toolkit()
