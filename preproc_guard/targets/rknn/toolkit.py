"""Running rknn-toolkit2 in a child process, since it can crash, print, and litter its current folder."""

import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import ModelError
from preproc_guard.targets.rknn.small_jobs import TAP, export_tap, run_tap
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.targets.rknn.toolkit_jobs import INSTALL_HINT, version_to_try
from preproc_guard.worker.child import Child, ChildEndedError

_Self = TypeVar("_Self")
_BOOTSTRAP = (
    "import sys; sys.path.append(sys.argv.pop()); "
    "from preproc_guard.targets.rknn.toolkit_jobs import main; main()"
)


class ToolkitError(ModelError):
    def __init__(self, cause: str, log: str = "", blames_machine: bool = False) -> None:
        """Slowness, or a kill for want of memory, is the machine's doing and not the model's."""
        super().__init__(cause + log)
        self.cause, self.blames_machine = cause, blames_machine


class ToolkitProcess:
    """One child that runs jobs in turn and keeps its state between them. Close it after use.

    A job is a module-level function that imports the toolkit itself. It takes keyword arguments and returns a
    dict, both of JSON data and arrays. Its current folder is `folder`, so paths must be absolute.
    """

    def __init__(self) -> None:
        if importlib.util.find_spec("rknn") is None:
            raise ModelError(f"This needs rknn-toolkit2. {INSTALL_HINT}")
        argv = [sys.executable, "-u", "-c", _BOOTSTRAP, str(Path(__file__).parents[3])]
        self._child = Child(argv, lambda folder: {**os.environ, "TMPDIR": folder}, is_in_scratch=True)
        self.folder = self._child.folder

    def run(
        self, job: Callable[..., dict[str, Any]], *, timeout: float | None = None, **arguments: Any
    ) -> dict[str, Any]:
        try:
            reply = self._child.ask({"_job": [job.__module__, job.__name__], **arguments}, timeout)
        except ChildEndedError as error:
            ending = error.ending
            what = f"gave no answer in {timeout:g} s" if ending.code is None else ending.in_words
            raise ToolkitError(
                f"rknn-toolkit2 {what}.{'' if ending.code in (None, -9) else version_to_try()}",
                ending.last_words,
                ending.code in (None, -9),
            ) from None
        if "_error" in reply:
            log = self._child.last_words() if reply.get("_show_log") else ""
            raise ToolkitError(reply["_error"], log)
        return reply

    def close(self) -> None:
        self._child.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_TIMEOUT_SECONDS = 300


class TapSimulator(ToolkitProcess):
    """It builds one tap model for each shape and stage."""

    def __init__(self, platform: str) -> None:
        super().__init__()
        self._platform = platform

    def first_layer(self, stage: NpuStage, host: Array) -> Array:
        """`host` is height x width x channels, and so is the float32 result."""
        if host.ndim != 3:
            raise ModelError(f"The simulator takes height x width x channels, not the shape {host.shape}.")
        return np.asarray(
            self._run(run_tap, stage.for_channels(host.shape[2]), host=host)["tensor"], np.float32
        )

    def export(self, stage: NpuStage, shape: Shape) -> Path:
        """A tap model for a board. The file lasts as long as this process."""
        self._run(export_tap, stage, shape=shape)
        return self.folder / TAP

    def _run(self, job: Callable[..., dict[str, Any]], stage: NpuStage, **more: Any) -> dict[str, Any]:
        mean, std = (list(map(float, values)) for values in (stage.mean, stage.std))
        return self.run(job, timeout=_TIMEOUT_SECONDS, platform=self._platform, mean=mean, std=std, **more)
