"""A program that runs commands in turn, and leaves none of their descendants behind.

It reads each command as a line of JSON. It prints 0 or the errno of its start, and later its exit status.
It ends the command as soon as its standard input has more to read or closes, which also happens when its
parent is killed outright. The line "stop" does only that, and null ends the supervisor too.
"""

from __future__ import annotations

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    _adopt_orphans()
    wakeups, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    while order := json.loads(sys.stdin.readline() or "null"):
        if order != "stop":
            _run(order, wakeups)


def _run(order: dict[str, object], wakeups: int) -> None:
    try:
        child = subprocess.Popen(  # type: ignore[call-overload]
            **order, stdin=subprocess.DEVNULL, stdout=2, start_new_session=True
        )
    except OSError as error:
        print(error.errno, flush=True)
        return
    try:
        print(0, flush=True)
        while child.poll() is None and sys.stdin not in select.select([sys.stdin, wakeups], [], [])[0]:
            os.read(wakeups, 4096)
    finally:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        status = child.wait()
        _end_orphans()
    print(status, flush=True)


def _adopt_orphans() -> None:
    """On Linux, even a process that starts its own session then stays within reach."""
    with suppress(ImportError, AttributeError, OSError):
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _end_orphans() -> None:
    with suppress(ChildProcessError, FileNotFoundError, PermissionError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in _children():
                    os.kill(pid, signal.SIGKILL)
                os.waitpid(-1, 0)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


if __name__ == "__main__":
    main()
