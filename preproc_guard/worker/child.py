"""A Python process that answers requests in turn: both of its ends. Functions and the toolkit run in one."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from . import wire
from .errors import WorkerError
from .processes import KEPT_BYTES, LARGEST_LOG, Ending

LOG = "output.log"
_SET_PIPE_SIZE = 1031  # fcntl has no name for it before Python 3.10.
_SECONDS_BETWEEN_LOOKS, _SECONDS_TO_END = 0.5, 2.0


class ChildEndedError(WorkerError):
    def __init__(self, ending: Ending) -> None:
        super().__init__()
        self.ending = ending


class Child:
    """Close it after use. A fork of this process gets a fork of the child."""

    def __init__(
        self,
        argv: Sequence[str],
        environment: Callable[[str], Mapping[str, str]],
        is_in_scratch: bool = False,
        enter: Callable[[], None] | None = None,
    ) -> None:
        """`environment` is given the scratch folder, and `enter` runs in the child. Raises OSError."""
        scratch = tempfile.TemporaryDirectory(prefix="preproc-guard-")
        self.folder, self._owner = Path(scratch.name), os.getpid()
        with open(self.folder / LOG, "ab") as log:
            self._process = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self.folder if is_in_scratch else None,
                env=environment(scratch.name),
                start_new_session=True,
                preexec_fn=enter,
            )
        for pipe in (self._process.stdin, self._process.stdout):
            _widen(pipe)
        self._pipes: dict[int, tuple[Any, Any]] = {self._owner: (self._process.stdin, self._process.stdout)}
        self._finalizer = weakref.finalize(self, _end, self._process, scratch, self._owner)

    def ask(self, request: Mapping[str, Any], seconds: float | None = None) -> dict[str, Any]:
        """Raises ChildEndedError if it ends, or is stopped for taking too long."""
        requests, replies = self._pipes.get(os.getpid()) or self._fork()
        is_owner, is_overdue = os.getpid() == self._owner, threading.Event()

        def give_up() -> None:
            is_overdue.set()
            _kill(self._process)

        watchdog = threading.Timer(seconds or 0, give_up)
        if seconds and is_owner:
            watchdog.start()
        try:
            if os.path.getsize(self.folder / LOG) > LARGEST_LOG:
                os.truncate(self.folder / LOG, 0)
            wire.send(requests, request)
            return wire.receive(replies)
        except (EOFError, BrokenPipeError):
            status = self._process.wait() if is_owner else 1
            raise ChildEndedError(Ending(None if is_overdue.is_set() else status, self.output())) from None
        finally:
            watchdog.cancel()

    def output(self) -> bytes:
        return (self.folder / LOG).read_bytes()[-KEPT_BYTES:]

    def last_words(self) -> str:
        return Ending(0, self.output()).last_words

    def close(self) -> None:
        self._finalizer()

    def _fork(self) -> tuple[Any, Any]:
        names = [str(self.folder / f"{os.getpid()}.{each}") for each in ("in", "out")]
        for name in names:
            os.mkfifo(name)
        # So short a message is written in one piece, whichever other fork writes beside it.
        wire.send(self._pipes[self._owner][0], {"_fork": names})
        self._pipes[os.getpid()] = open(names[0], "wb"), open(names[1], "rb")  # noqa: SIM115
        return self._pipes[os.getpid()]


def _widen(pipe: Any) -> None:
    """Through the usual 64 kB, a tensor costs a hundred switches between the processes."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, _SET_PIPE_SIZE, 1 << 20)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()


def _end(process: subprocess.Popen[bytes], scratch: Any, owner: int) -> None:
    if os.getpid() == owner:
        _kill(process)
        with suppress(OSError), process:  # This closes its pipes, and waits.
            pass
        deadline = time.monotonic() + _SECONDS_TO_END
        with suppress(OSError):  # The signal fails once the last of its own children has gone.
            while os.name == "posix" and time.monotonic() < deadline:
                os.killpg(process.pid, 0)
                time.sleep(0.005)
        scratch.cleanup()


def serve(perform: Callable[[dict[str, Any]], Mapping[str, Any]]) -> None:
    """The child's end. What it runs gets the log as standard output, and nothing to read."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(2, 1)
    os.dup2(nothing, 0)
    if os.name == "posix":
        # Else a fork that outlives a crash would hold the pipe open, and the crash would pass for a hang.
        os.register_at_fork(after_in_child=partial(os.dup2, nothing, replies.fileno()))
        threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            request = wire.receive(requests)
            if "_fork" not in request:
                reply = perform(request)
                wire.send(replies, reply)
            elif os.fork() == 0:
                requests, replies = open(request["_fork"][0], "rb"), open(request["_fork"][1], "wb")  # noqa: SIM115
    os._exit(0)


def _end_with_parent(parent: int) -> None:
    """Even where the parent was killed outright, while the user's code hangs."""
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os.killpg(0, signal.SIGKILL)
