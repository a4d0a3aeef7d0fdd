"""Recorders that stand in for `rknn.api.RKNN` and `rknnlite.api.RKNNLite`, with the same signatures."""

from __future__ import annotations

import functools
import glob
import os
import sys
from typing import Any

from . import answers, callers, calls, job, model_files, model_shapes, refusals, samples
from .patching import Importer, as_path

_UNKNOWN_OUTPUTS = [[1, 1000]]


def install(importer: Importer) -> None:
    for name in ("rknn.api", "rknn.api.rknn"):
        importer.stand_in(name, lambda module: setattr(module, "RKNN", RKNN))
    for name in ("rknnlite.api", "rknnlite.api.rknn_lite"):
        importer.stand_in(name, lambda module: setattr(module, "RKNNLite", RKNNLite))


@functools.lru_cache(maxsize=None)
def _lite_version() -> str | None:
    """Of the real package, where it is installed."""
    module = sys.modules.get("rknnlite")
    for folder in getattr(module, "__path__", ()):
        for found in glob.glob(os.path.join(glob.escape(os.path.dirname(folder)), "rknn_toolkit_lite2-*")):
            return os.path.basename(found).split("-")[1]
    return None


class _Recorder:
    NPU_CORE_AUTO, NPU_CORE_0, NPU_CORE_1, NPU_CORE_2 = 0, 1, 2, 4
    NPU_CORE_0_1, NPU_CORE_0_1_2, NPU_CORE_ALL = 3, 7, 0xFFFF

    def __init__(self, verbose: Any = False, verbose_file: Any = None) -> None:
        self._model: dict[str, Any] = {"names": ["an unnamed model"]}
        self._is_started, self._has_target = False, True

    def list_devices(self) -> tuple[list[str], list[str]]:
        return [], []

    def get_sdk_version(self) -> str:
        return "recorded by preproc-guard"

    def release(self) -> None:
        self._is_started = False

    def _load_file(self, given: Any) -> int:
        path = as_path(given)
        if path is None:
            return -1
        exported = model_files.record_in(path)
        if exported:  # Any file that is there is an older model than the one that the script means.
            self._model = exported
        else:
            self._model = {"names": [path], "file": path}
            calls.note_model(path)
        return 0

    def _infer(self, inputs: Any, get_frame_id: Any, **declared: Any) -> list[Any]:
        import numpy as np

        if (
            job.settings.get("converting")
            and "build" in self._model
            and calls.is_chosen(self._model["names"])
        ):
            job.stop("at its first inference")
        given = inputs if isinstance(inputs, (list, tuple)) else [inputs]
        is_lite = isinstance(self, RKNNLite)
        refusal = refusals.of_inference(is_lite, self._is_started, inputs, declared)
        facts: dict[str, Any] = {
            "runtime": "RKNNLite" if is_lite else "RKNN",
            "is_simulated": not self._has_target,
        }
        facts["version"] = _lite_version() if is_lite else None
        arrays = [np.asarray(each) if hasattr(each, "__array__") else each for each in given]
        calls.offer({**self._model, **facts}, arrays, refusal=refusal, **declared)
        if "file" in self._model and "outputs" not in self._model:
            self._model["outputs"] = model_shapes.rknn_outputs(self._model["file"])
        shapes = self._model.get("outputs") or _UNKNOWN_OUTPUTS
        outputs = answers.designed(self._model["names"][0]) or [
            np.zeros([max(side, 1) for side in shape], np.float32) for shape in shapes
        ]
        return [*outputs, 0] if get_frame_id else outputs


class RKNNLite(_Recorder):
    def load_rknn(self, path: Any, key_path: Any = None) -> int:
        return self._load_file(path)

    def init_runtime(
        self, target: Any = None, device_id: Any = None, async_mode: Any = False, core_mask: Any = 0
    ) -> int:
        self._is_started = True
        return 0

    def inference(
        self,
        inputs: Any,
        data_type: Any = None,
        data_format: Any = None,
        inputs_pass_through: Any = None,
        get_frame_id: Any = False,
        reuse_outputs: Any = False,
    ) -> list[Any]:
        declared = {"data_type": data_type, "data_format": data_format, "pass_through": inputs_pass_through}
        return self._infer(inputs, get_frame_id, **declared)

    def list_support_target_platform(self, rknn_model: Any = None) -> dict[str, Any]:
        return {}


class RKNN(_Recorder):
    # fmt: off
    def config(
        self, mean_values: Any = None, std_values: Any = None, quantized_dtype: Any = "w8a8",
        quantized_algorithm: Any = "normal", quantized_method: Any = "channel",
        quantized_hybrid_level: Any = 0, target_platform: Any = None, quant_img_RGB2BGR: Any = False,
        float_dtype: Any = "float16", optimization_level: Any = 3, custom_string: Any = None,
        remove_weight: Any = False, compress_weight: Any = False, inputs_yuv_fmt: Any = None,
        single_core_mode: Any = False, dynamic_input: Any = None, model_pruning: Any = False,
        op_target: Any = None, quantize_weight: Any = False, remove_reshape: Any = False,
        sparse_infer: Any = False, mini_rknn: Any = False, enable_flash_attention: Any = False,
        auto_hybrid_cos_thresh: Any = 0.98, auto_hybrid_euc_thresh: Any = None,
        memory_plan_strategy: Any = "BestFit", compute_order: Any = "WidthFirst",
        compiler_control_file: Any = None, **kwargs: Any,
    ) -> int:
        noted = {name: value for name, value in locals().items() if name not in ("self", "kwargs")}
        names = RKNN.config.__code__.co_varnames[1:]
        defaults = zip(names, RKNN.config.__defaults__ or ())
        changed = [name for name, value in defaults if job.as_json(noted[name]) != job.as_json(value)]
        facts = {"changed": changed, "unknown": sorted(kwargs), "refusal": refusals.of_config(noted, kwargs)}
        self._model["config"] = {**noted, **facts, "location": callers.location()}
        job.report("configured", model=self._model)
        return 0

    def load_onnx(
        self, model: Any, inputs: Any = None, input_size_list: Any = None, input_initial_val: Any = None,
        outputs: Any = None,
    ) -> int:
        found, results = model_shapes.onnx_tensors(model)
        names = inputs or list(found)
        # Without `inputs`, the toolkit ignores the sizes.
        sizes = input_size_list if inputs or not found else None
        self._load_source(model, names, sizes or [found.get(name) for name in names])
        self._model["outputs"] = [results.get(name, [1]) for name in outputs or results]
        return 0

    def load_tensorflow(
        self, tf_pb: Any, inputs: Any, input_size_list: Any, outputs: Any, input_is_nchw: Any = False
    ) -> int:
        return self._load_source(tf_pb, inputs, input_size_list)

    def init_runtime(
        self, target: Any = None, device_id: Any = None, perf_debug: Any = False, eval_mem: Any = False,
        async_mode: Any = False, core_mask: Any = 0, fallback_prior_device: Any = "cpu",
    ) -> int:
        self._is_started, self._has_target = True, target is not None
        return 0

    def hybrid_quantization_step1(
        self, dataset: Any = "dataset.txt", rknn_batch_size: Any = None, proposal: Any = False,
        proposal_dataset_size: Any = 1, custom_hybrid: Any = None,
    ) -> int:
        return self.build(True, dataset)
    # fmt: on

    def load_pytorch(self, model: Any, input_size_list: Any) -> int:
        return self._load_source(model, None, input_size_list)

    def load_tflite(self, model: Any, input_is_nchw: Any = False) -> int:
        return self._load_source(model)

    def load_caffe(self, model: Any, blobs: Any = None, input_name: Any = None) -> int:
        return self._load_source(model)

    def load_darknet(self, model: Any, weight: Any) -> int:
        return self._load_source(model)

    def load_rknn(self, path: Any) -> int:
        return self._load_file(path)

    def build(
        self,
        do_quantization: Any = True,
        dataset: Any = None,
        rknn_batch_size: Any = None,
        auto_hybrid: Any = False,
    ) -> int:
        listed = as_path(dataset) if do_quantization and not job.settings.get("hosts_functions") else None
        self._model["build"] = {
            "quantized": bool(do_quantization),
            "samples": samples.read_list(listed) if listed else None,
            "may_hold_probes": job.settings["image"] is not None and job.has_counted("read"),
            "location": callers.location(),
        }
        job.report("built", model=self._model)
        return 0

    def hybrid_quantization_step2(
        self, model_input: Any, data_input: Any, model_quantization_cfg: Any
    ) -> int:
        return self._load_source(model_input)

    def export_rknn(self, export_path: Any, **kwargs: Any) -> int:
        path = os.path.abspath(os.fsdecode(export_path))
        self._model["names"] = [self._model["names"][0], path]
        model_files.note_export(path, job.as_json(self._model))
        job.report("exported", model=self._model)
        return 0

    def export_encrypted_rknn_model(
        self, input_model: Any, output_model: Any = None, crypt_level: Any = 1
    ) -> int:
        """Toolkits up to 2.3 have it."""
        return 0

    def inference(
        self, inputs: Any, data_format: Any = None, inputs_pass_through: Any = None, get_frame_id: Any = False
    ) -> list[Any]:
        return self._infer(inputs, get_frame_id, data_format=data_format, pass_through=inputs_pass_through)

    def accuracy_analysis(
        self, inputs: Any, output_dir: Any = "./snapshot", target: Any = None, device_id: Any = None
    ) -> int:
        return 0

    def eval_perf(self, is_print: Any = True, fix_freq: Any = True) -> dict[str, Any]:
        return {}

    def eval_memory(self, is_print: Any = True) -> dict[str, Any]:
        return {}

    def reg_custom_op(self, custom_op: Any) -> int:
        return 0

    def optimize_onnx(
        self, model: Any, optimized_path: Any = None, passes_enable: Any = None, inputs_for_dump: Any = None
    ) -> int:
        return 0

    def codegen(self, output_path: Any, inputs: Any = None, overwrite: Any = False) -> int:
        return 0

    def clear_op_cache(self) -> int:
        return 0

    def _load_source(self, model: Any, input_names: Any = None, input_shapes: Any = None) -> int:
        path = as_path(model)
        self._model = {
            "names": [path or "a model in memory"],
            "config": self._model.get("config"),
            "source": path,
            "input_names": input_names,
            "input_shapes": input_shapes,
        }
        calls.note_model(self._model["names"][0])
        return 0
