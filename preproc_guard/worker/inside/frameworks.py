"""Recording onnxruntime and PyTorch. A call that is skipped runs for real."""

from __future__ import annotations

import re
import sys
import threading
from typing import Any

from . import answers, calls, job, loaders
from .patching import Importer, as_path, do_nothing, replace_function, replace_method

_TRANSFORM_PACKAGES = ("torchvision.transforms", "timm.data", "kornia", "albumentations")
_WEIGHTED_OPERATION = re.compile(r"::\w*(conv(olution|[123]d)|linear|addmm|matmul)")
_NAME = "_preproc_guard_name"
_thread = threading.local()


def install(importer: Importer) -> None:
    importer.after_import("onnxruntime", _patch_onnxruntime)
    importer.after_import("torch", _patch_torch)


def _patch_onnxruntime(module: Any) -> None:
    replace_method(module.InferenceSession, "__init__", _open_session)
    for name in ("run", "run_with_ort_values"):
        if hasattr(module.InferenceSession, name):
            replace_method(module.InferenceSession, name, _run_session)


def _open_session(
    real: Any, session: Any, path_or_bytes: Any, sess_options: Any = None, *args: Any, **kwargs: Any
) -> None:
    # A pool of threads would not survive a fork.
    options = sess_options or sys.modules["onnxruntime"].SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    real(session, path_or_bytes, options, *args, **kwargs)
    name = (not isinstance(path_or_bytes, bytes) and as_path(path_or_bytes)) or "an ONNX model in memory"
    setattr(session, _NAME, name)
    calls.note_model(name)


def _run_session(real: Any, session: Any, output_names: Any, *args: Any, **kwargs: Any) -> Any:
    feed = args[0] if args else kwargs.get("input_feed", kwargs.get("input_dict_ort_values", {}))
    inputs = session.get_inputs()
    model = {
        "runtime": "onnxruntime",
        "names": [getattr(session, _NAME)],
        "input_names": [each.name for each in inputs],
        "input_shapes": [each.shape for each in inputs],
        "input_types": [each.type for each in inputs],
    }
    values = [feed.get(each.name) for each in inputs]
    calls.offer(model, [each.numpy() if hasattr(each, "numpy") else each for each in values])
    designed = answers.designed(getattr(session, _NAME)) if real.__name__ == "run" else None
    if designed is None:
        return real(session, output_names, *args, **kwargs)
    by_name = {each.name: array for each, array in zip(session.get_outputs(), designed)}
    return [by_name[name] for name in output_names] if output_names else designed


def _patch_torch(torch: Any) -> None:
    replace_method(torch.nn.Module, "__call__", _call_module)
    replace_method(torch._C.ScriptMethod, "__call__", _call_script_method)
    replace_function(torch.jit, "load", _load_script)
    replace_function(torch, "set_num_threads", do_nothing)


def _load_script(real: Any, f: Any, *args: Any, **kwargs: Any) -> Any:
    module = real(f, *args, **kwargs)
    path = as_path(f)
    if path:
        vars(module)[_NAME] = path
        calls.note_model(path)
    return module


def _is_watching() -> bool:
    return not getattr(_thread, "is_in_model", False) and not sys.modules["torch"].jit.is_tracing()


def _call_module(real: Any, module: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not _is_watching() or _is_transform(module):
        return real(module, *args, **kwargs)
    name = vars(module).get(_NAME) or getattr(module, "original_name", type(module).__name__)
    has_weights = _has_weights(module)
    if has_weights and job.settings.get("is_training_side"):
        is_training = getattr(module, "training", False)  # A frozen module has no mode.
        loaders.note_call(is_training and sys.modules["torch"].is_grad_enabled())
    return _call(name, has_weights, real, module, args, kwargs)


def _call_script_method(real: Any, method: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For a script that calls `forward` itself."""
    if method.name != "forward" or not _is_watching() or not _graph_has_weights(method):
        return real(method, *args, **kwargs)
    return _call("a TorchScript model", True, real, method, args, kwargs)


def _call(name: str, has_weights: bool, real: Any, callee: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if has_weights:
        calls.note_model(name)
    tensors = _tensors({**{str(at): value for at, value in enumerate(args)}, **kwargs})
    if has_weights or any(tensor.ndim == 4 for tensor in tensors.values()):
        model = {"runtime": "PyTorch", "names": [name], "input_names": list(tensors)}
        arrays = [_as_array(tensor) for tensor in tensors.values()] if job.has_counted("read") else []
        calls.offer(model, arrays, has_weights)
    _thread.is_in_model = has_weights
    try:
        return real(callee, *args, **kwargs)
    finally:
        _thread.is_in_model = False


def _is_transform(module: Any) -> bool:
    """Transforms are modules too, but they are the preprocessing under check."""
    if type(module).__name__ == "Sequential":
        return len(module) > 0 and all(map(_is_transform, module))
    return any(kind.__module__.startswith(_TRANSFORM_PACKAGES) for kind in type(module).__mro__)


def _has_weights(module: Any) -> bool:
    """A mean and a std kept as parameters are not weights. A frozen graph holds its weights as constants."""
    if isinstance(module, sys.modules["torch"].jit.ScriptModule):
        return _graph_has_weights(module)
    if any(sum(side > 1 for side in parameter.shape) > 1 for parameter in module.parameters()):
        return True
    return any(hasattr(each, "weight") or _graph_has_weights(each) for each in module.modules())


def _graph_has_weights(scripted: Any) -> bool:
    return bool(_WEIGHTED_OPERATION.search(str(getattr(scripted, "inlined_graph", ""))))


def _tensors(values: dict[str, Any]) -> dict[str, Any]:
    found = {}
    for name, value in values.items():
        if isinstance(value, dict):
            found.update(_tensors(value))
        elif isinstance(value, (list, tuple)) and value:
            found.update(_tensors({name: value[0]}))  # A detector's list of images.
        elif isinstance(value, sys.modules["torch"].Tensor):
            found[str(name)] = value
    return found


def _as_array(tensor: Any) -> Any:
    try:
        tensor = tensor.detach().cpu()
        return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    except (RuntimeError, TypeError):  # Quantised, sparse, or with no data at all.
        return None
