"""The NPU's input stage as the real toolkit's simulator computes it."""

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import ModelError
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.targets.rknn.tap import run_tap
from preproc_guard.targets.rknn.toolkit import ToolkitProcess

_TIMEOUT_SECONDS = 300


class TapSimulator:
    """A context manager. It builds one tap model for each shape and stage, all in one child process."""

    def __init__(self, platform: str) -> None:
        self._platform = platform
        self._toolkit: ToolkitProcess | None = None

    def __enter__(self) -> "TapSimulator":
        self._toolkit = ToolkitProcess()
        return self

    def __exit__(self, *_: object) -> None:
        if self._toolkit:
            self._toolkit.close()
        self._toolkit = None

    def first_layer(self, stage: NpuStage, host: Array) -> Array:
        """`host` is height x width x channels, and so is the float32 result."""
        if self._toolkit is None:
            raise RuntimeError("Use TapSimulator in a `with` block.")
        if host.ndim != 3:
            raise ModelError(f"The simulator takes height x width x channels, not the shape {host.shape}.")
        stage = stage.for_channels(host.shape[2])
        reply = self._toolkit.run(
            run_tap,
            timeout=_TIMEOUT_SECONDS,
            platform=self._platform,
            # The toolkit refuses numpy's numbers, and lists that mix int with float.
            mean=[float(value) for value in stage.mean],
            std=[float(value) for value in stage.std],
            host=host,
        )
        return np.asarray(reply["tensor"], np.float32)
