"""Running commands, leaving nothing of them behind, and saying how they ended."""

from __future__ import annotations

import errno
import json
import os
import re
import selectors
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from .scratch import Scratch

TIMEOUT_VARIABLE = "PREPROC_GUARD_TIMEOUT"
"""The seconds that a side may take.

By default, a script's run, a function's import and a run on a board may take 300. A function's call and a
program's run may take 60. For a board, set it on the PC.
"""
KEPT_BYTES, LARGEST_LOG = 8192, 1 << 24
_KEPT_LINES, _LONGEST_LINE = 12, 300
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Ending:
    code: int | None
    """None if it had to be stopped."""
    output: bytes
    """The end of what it printed."""

    @property
    def in_words(self) -> str:
        assert self.code is not None
        if self.code >= 0:
            return f"exited with code {self.code}"
        return f"was killed by signal {-self.code} ({signal.strsignal(-self.code)})"

    @property
    def last_words(self) -> str:
        return last_words(last_lines(self.output))


def without_controls(text: str) -> str:
    """Without what could steer a terminal."""
    return _CONTROL.sub("", text)


def last_lines(output: bytes) -> list[str]:
    lines = (without_controls(line).rstrip() for line in output.decode(errors="replace").splitlines())
    return [line[:_LONGEST_LINE] for line in lines if line][-_KEPT_LINES:]


def last_words(lines: Sequence[str]) -> str:
    """To follow a sentence."""
    return "\n".join([" Its output ended with:", *lines]) if lines else " It printed nothing."


class Supervisor:
    """The caller's end of `supervisor.py`. Forking that is far cheaper than forking the checker."""

    def __init__(self, scratch: Scratch, log: str) -> None:
        """The commands run in `scratch`, and print to the file `log`. Close it after use."""
        self._scratch = scratch
        self.log = os.open(log, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        self.status: int | None = 1
        """Of the last command. None while it has not been seen to end."""
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "supervisor.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            bufsize=0,
            start_new_session=True,
            preexec_fn=scratch.enter,
        )

    def start(self, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        """Raises OSError."""
        os.ftruncate(self.log, 0)
        self._tell({"args": list(argv), "env": dict(environment), "cwd": self._scratch.cwd})
        if number := self._read(errno.EPIPE):
            raise OSError(number, os.strerror(number))
        self.status = None

    def has_ended(self, seconds: float = 0) -> bool:
        if self.status is None:
            with selectors.DefaultSelector() as selector:
                selector.register(self._process.stdout or 0, selectors.EVENT_READ)
                self.status = self._read(1) if selector.select(seconds) else None
        if os.fstat(self.log).st_size > LARGEST_LOG:
            tail = self.tail()
            os.ftruncate(self.log, 0)
            os.write(self.log, tail)
        return self.status is not None

    def end(self) -> int:
        """End every process of the command, and give its exit status."""
        if self.status is None:
            self._tell("stop")
            self.status = self._read(1)
        return self.status

    def tail(self) -> bytes:
        """The end of what was printed, with the originals' paths."""
        printed = os.pread(self.log, KEPT_BYTES, max(os.fstat(self.log).st_size - KEPT_BYTES, 0))
        return printed.replace(os.fsencode(self._scratch.mirror.base), b"")

    def close(self) -> None:
        if self._process.returncode is None:
            self._tell(None)
            with self._process:
                self._process.wait()
            log, self.log = self.log, -1  # Another thread must not truncate the number's next owner.
            os.close(log)

    def _tell(self, order: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(order).encode() + b"\n")

    def _read(self, if_gone: int) -> int:
        assert self._process.stdout
        return int(self._process.stdout.readline() or if_gone)
