"""One start of a script or an application, with the recorders in it, under a supervisor."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any, Iterable, Mapping, Sequence

from .inside.answers import MARK
from .inside.job import EVENTS, REQUESTS, VARIABLE
from .processes import LARGEST_LOG, Supervisor, last_lines, without_controls
from .scratch import Scratch

_HERE = os.path.dirname(os.path.abspath(__file__))
# A thousand lines of results.
_LONGEST_REPLY = 1 << 16
_SETTINGS = {
    "PYTHONUNBUFFERED": "1",
    # Python would write it through a link in the mirror.
    "PYTHONDONTWRITEBYTECODE": "1",
    # A pool of native threads does not survive a fork.
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # These libraries would use the network, or install packages.
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "ULTRALYTICS_SKIP_REQUIREMENTS_CHECKS": "1",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    # No window opens.
    "MPLBACKEND": "Agg",
    "QT_QPA_PLATFORM": "offscreen",
    "SDL_VIDEODRIVER": "dummy",
    # For a pip that the recorders do not reach.
    "PIP_DRY_RUN": "1",
}


class Launch:
    def __init__(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        folder: str,
        job: Mapping[str, Any] | None,
        scratch: Scratch,
    ) -> None:
        """A script has a `job`. An application has its settings in its environment."""
        self._folder, self._mirror = folder, scratch.mirror
        os.makedirs(folder)
        os.mkfifo(os.path.join(folder, REQUESTS))
        self._requests = os.open(os.path.join(folder, REQUESTS), os.O_RDWR)
        self._events = os.open(os.path.join(folder, EVENTS), os.O_RDONLY | os.O_CREAT)
        self._unread = b""
        own = (
            with_stand_ins(environment, folder, job) if job else _contained(environment, folder, scratch.cwd)
        )
        self._supervisor = Supervisor(scratch, os.path.join(folder, "output"))
        try:
            self._supervisor.start(argv, own)
        except OSError as error:
            os.write(self._supervisor.log, os.fsencode(f"Cannot start {argv[0]}: {error.strerror}.\n"))

    def fork(self, job: Mapping[str, Any]) -> None:
        """Give another job to a script that waits at its checkpoint."""
        if os.fstat(self._supervisor.log).st_size:
            os.ftruncate(self._supervisor.log, 0)
        os.write(self._requests, json.dumps({**job, "launch": self._folder}).encode() + b"\n")

    def new_events(self) -> list[dict[str, Any]]:
        self._unread += b"".join(iter(lambda: os.read(self._events, 1 << 16), b""))
        *lines, self._unread = self._unread.split(b"\n")
        base = json.dumps(self._mirror.base)[1:-1].encode()
        return events_in(line.replace(base, b"") for line in lines)

    def has_ended(self) -> bool:
        return self._supervisor.has_ended()

    def last_output(self) -> list[str]:
        return last_lines(self._supervisor.tail())

    def printed_since_answer(self) -> str:
        printed = os.pread(self._supervisor.log, LARGEST_LOG, 0).partition(MARK)[2]
        return without_controls(printed[:_LONGEST_REPLY].decode(errors="replace"))

    def end(self) -> int:
        """End every process, and give the script's exit status. Events and output stay readable."""
        return self._supervisor.end()

    def close(self) -> None:
        self._supervisor.close()
        for descriptor in (self._requests, self._events):
            os.close(descriptor)


def events_in(lines: Iterable[str | bytes]) -> list[dict[str, Any]]:
    """A thread that is killed as it writes leaves half a line, so each event starts a new one."""
    events = []
    for line in filter(None, lines):
        with suppress(ValueError):
            events.append(json.loads(line))
    return events


def with_stand_ins(given: Mapping[str, str], folder: str, job: Mapping[str, Any]) -> dict[str, str]:
    """The environment in which Python loads the stand-ins before the user's code."""
    search_path = filter(None, (os.path.join(_HERE, "startup"), given.get("PYTHONPATH")))
    return {
        # Large pages make a fork and its first arrays a quarter faster.
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
        **_contained(given, folder, job["cwd"]),
        "PYTHONPATH": os.pathsep.join(search_path),
        VARIABLE: json.dumps({**job, "launch": folder}),
    }


def _contained(given: Mapping[str, str], folder: str, cwd: str) -> dict[str, str]:
    os.mkdir(os.path.join(folder, "tmp"))
    return {
        **{name: value for name, value in given.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")},
        **_SETTINGS,
        "PWD": cwd,
        # A stopped process cannot clear its temporary files away.
        "TMPDIR": os.path.join(folder, "tmp"),
    }
