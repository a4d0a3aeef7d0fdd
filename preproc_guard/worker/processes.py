"""Running a program to its end, and leaving nothing of it behind."""

from __future__ import annotations

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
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
_POLL_SECONDS = 0.05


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


def run_to_end(
    argv: Sequence[str], seconds: float, must_stop: Callable[[], bool], scratch: Scratch
) -> Ending:
    """Raises OSError if it cannot start."""
    deadline, output = time.monotonic() + seconds, b""
    with subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        env={**os.environ, "PWD": scratch.cwd, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: scratch.enter(ends_with_parent=True),
    ) as process:
        try:
            assert process.stdout
            with selectors.DefaultSelector() as selector:
                selector.register(process.stdout, selectors.EVENT_READ)
                while time.monotonic() < deadline and not must_stop():
                    # Asked before reading, so that its last words are not missed.
                    has_ended = process.poll() is not None
                    if not selector.get_map():
                        with suppress(subprocess.TimeoutExpired):
                            process.wait(_POLL_SECONDS)
                    elif selector.select(0 if has_ended else _POLL_SECONDS):
                        chunk = os.read(process.stdout.fileno(), 1 << 20)
                        output = (output + chunk)[-KEPT_BYTES:]
                        if not chunk:
                            selector.unregister(process.stdout)
                    if has_ended:
                        return Ending(process.returncode, output)
            return Ending(None, output)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
