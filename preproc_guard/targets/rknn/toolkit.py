"""Running rknn-toolkit2 in a child process, since it can crash, print, and litter its current folder."""

import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from preproc_guard.errors import ModelError
from preproc_guard.targets.rknn.toolkit_jobs import INSTALL_HINT
from preproc_guard.worker.child import Child, ChildEndedError
from preproc_guard.worker.processes import Ending

_BOOTSTRAP = (
    "import sys; sys.path.append(sys.argv.pop()); "
    "from preproc_guard.targets.rknn.toolkit_jobs import main; main()"
)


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
            raise ModelError(f"rknn-toolkit2 {what}.{ending.last_words}") from None
        if "_error" in reply:
            log = Ending(0, self._child.output()).last_words if reply.get("_show_log") else ""
            raise ModelError(reply["_error"] + log)
        return reply

    def close(self) -> None:
        self._child.close()

    def __enter__(self) -> "ToolkitProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
