"""It runs two models: the tap, and one that averages each channel. NPU_MOCK_FAULT makes it misbehave.

tests/device/test_npu.py holds its signatures to the real package and its arithmetic to the simulator.
"""

import ast
import os
import signal
from pathlib import Path

import numpy as np

FAULT = os.environ.get("NPU_MOCK_FAULT")


class RKNNLite:
    def __init__(self, verbose=False, verbose_file=None):
        self._input = self._output = None

    def load_rknn(self, path, key_path=None):
        content = Path(path).read_bytes()
        start = content.index(b"{'attrs':")
        text = content[start : start + int.from_bytes(content[start - 4 : start], "little")]
        tensors = ast.literal_eval(text.decode())["attrs"].values()
        self._input, self._output = sorted(tensors, key=lambda each: each["is_output"])
        return 0

    def init_runtime(self, target=None, device_id=None, async_mode=False, core_mask=0):
        return 0

    def inference(
        self,
        inputs,
        data_type=None,
        data_format=None,
        inputs_pass_through=None,
        get_frame_id=False,
        reuse_outputs=False,
    ):
        (array,) = inputs
        if FAULT == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if (
            array.ndim != 4
            or array.dtype == np.float64
            or (FAULT == "uint8-only" and array.dtype != np.uint8)
        ):
            return None
        planes = array if data_format == "nchw" else array.transpose(0, 3, 1, 2)
        if list(planes.shape) != self._input["shape"]:
            return None
        mean, std = (np.float32(self._input[name]).reshape(-1, 1, 1) for name in ("mean", "std"))
        tensor = ((planes.astype(np.float32) - mean * (FAULT != "no-mean")) / std).astype(np.float16)
        if self._output["shape"] == self._input["shape"]:
            return [tensor.astype(np.float32)]
        averages = tensor.mean((2, 3), np.float32, keepdims=True)
        return [averages * (0.5 if FAULT == "halved-outputs" else 1)]

    def get_sdk_version(self):
        return "a mock"

    def release(self):
        self._input = self._output = None
