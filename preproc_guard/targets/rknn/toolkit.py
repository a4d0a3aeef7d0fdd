"""Running rknn-toolkit2 in a child process, since it can crash, print, and litter its current folder."""

import importlib.util
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from preproc_guard.errors import ModelError
from preproc_guard.targets.rknn.toolkit_jobs import INSTALL_HINT
from preproc_guard.worker import wire

_BOOTSTRAP = (
    "import sys; sys.path.append(sys.argv.pop()); "
    "from preproc_guard.targets.rknn.toolkit_jobs import serve; serve()"
)
_LOG_LINES_SHOWN = 5
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class ToolkitProcess:
    """One child that runs jobs in turn and keeps its state between them. Close it after use.

    A job is a module-level function that imports the toolkit itself. It takes keyword arguments and returns a
    dict, both of JSON data and arrays. Its current folder is `folder`, so paths must be absolute.
    """

    def __init__(self) -> None:
        if importlib.util.find_spec("rknn") is None:
            raise ModelError(f"This needs rknn-toolkit2. {INSTALL_HINT}")
        self._scratch = tempfile.TemporaryDirectory(prefix="preproc-guard-")
        self.folder = Path(self._scratch.name)
        self._log = self.folder / "toolkit.log"
        with self._log.open("wb") as log:
            self._child = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, str(Path(__file__).parents[3])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self.folder,
                env={**os.environ, "TMPDIR": str(self.folder)},
                start_new_session=True,
            )

    def run(
        self, job: Callable[..., dict[str, Any]], *, timeout: float | None = None, **arguments: Any
    ) -> dict[str, Any]:
        assert self._child.stdin and self._child.stdout
        timed_out = threading.Event()

        def give_up() -> None:
            timed_out.set()
            self._kill()

        watchdog = threading.Timer(timeout or threading.TIMEOUT_MAX, give_up)
        watchdog.start()
        try:
            wire.send(self._child.stdin, {"_job": [job.__module__, job.__name__], **arguments})
            reply = wire.receive(self._child.stdout)
        except (EOFError, BrokenPipeError):
            status = self._child.wait()
            what = f"gave no answer in {timeout:g} s" if timed_out.is_set() else _how_it_ended(status)
            raise ModelError(f"rknn-toolkit2 {what}.{self._end_of_log()}") from None
        finally:
            watchdog.cancel()
        if "_error" in reply:
            raise ModelError(reply["_error"] + (self._end_of_log() if reply.get("_show_log") else ""))
        return reply

    def close(self) -> None:
        self._kill()
        self._child.wait()
        for pipe in (self._child.stdin, self._child.stdout):
            assert pipe is not None
            with suppress(OSError):
                pipe.close()
        self._scratch.cleanup()

    def __enter__(self) -> "ToolkitProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _kill(self) -> None:
        if self._child.returncode is None:  # Once it has been waited for, its id may be another's.
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def _end_of_log(self) -> str:
        text = _COLOUR_CODE.sub("", self._log.read_text(errors="replace"))
        lines = [line.strip() for line in text.splitlines() if line.strip()][-_LOG_LINES_SHOWN:]
        return "\n".join([" Its last words:", *lines]) if lines else ""


def _how_it_ended(status: int) -> str:
    return f"crashed ({signal.strsignal(-status)})" if status < 0 else f"stopped with exit code {status}"
