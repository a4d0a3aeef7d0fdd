"""The job that this process is part of, and its reports to the runner.

A job travels in the environment, so that the script's child processes share it. Its settings are:

- image: the file that stands in for every image read, or None.
- board, machine: the SoC to pose as and its `uname -m`, or None.
- hosts_functions: nothing is recorded, and images are read as they are.
- model: the user's name for the model to check, or None.
- prefer_rknn: skip other runtimes in a script that imports RKNN.
- converting: only the conversion is wanted.
- discovering, skip, accept, placeholders: which calls to skip. See `scripts`.
- goes_on, wanted: the model and runtime whose later calls are recorded, and the one of those to stop at.
- may_answer: whether any job of this start-up may have `answers`.
- answers: by model, the files of the outputs to give it.
- watches: the script runs on past the call under check, and what it draws and prints is recorded.
- wants_pictures, notes_cuts, traces_arithmetic, mask_label, straight_warp: see `worker.reactions.Question`.
- is_training_side, training_passes: see `loaders`. That many passes come before the evaluation.
- absent_packages, has_every_file, folder_name, mocks_network: what is mocked. See `absent`, `absent_files`
  and `network`.
- moves: the camera shows motion.
- traces: the values of the expressions in the user's files are reported.
- preload: the libraries' modules that the last fork imported, for the checkpoint to import once.
- first_image: the file that stands in for the first image read.
- may_fork: whether the script may wait at a checkpoint for further jobs.
- mirror, mirrored_at, cwd: the mirror of the user's folders, when it was made, and where the side starts.
- folder, launch: scratch space for this job, and for all that share its start-up.
- fork: the process that the checkpoint made for this job.
- root, group: the first Python process, and the process group that ends with the job.
"""

from __future__ import annotations

import json
import os
import signal
import threading
from contextlib import contextmanager, suppress
from typing import Any, Iterator, NoReturn

VARIABLE = "PREPROC_GUARD_JOB"
EVENTS, REQUESTS = "events", "requests"
PAST = "past"
"""Counted once the script runs on beyond the call under check."""
ANSWERED = "answered"
"""Counted once it has been given designed outputs."""
LEAVING = "leaving"
"""Counted once a fork can do nothing more."""
_MOST_FILES = 1024  # Linux's usual limit.

settings: dict[str, Any] = {}
_reported: set[str] = set()


def adopt(given: dict[str, Any]) -> None:
    settings.clear()
    settings.update({"root": os.getpid(), "group": os.getpgid(0) if os.name == "posix" else 0, **given})
    os.environ[VARIABLE] = json.dumps(settings)


def as_json(value: Any) -> str:
    # Not json.dumps, which is watched for what the script itself encodes.
    return json.JSONEncoder(default=_plain, skipkeys=True).encode(value)


def report(kind: str, **facts: Any) -> None:
    line = as_json({"kind": kind, **facts})
    _append(os.path.join(settings["launch"], EVENTS), b"\n" + line.encode() + b"\n")


def report_once(kind: str, **facts: Any) -> None:
    key = repr((kind, facts))
    if key not in _reported:
        _reported.add(key)
        report(kind, **facts)


def assume(about: str, name: str) -> None:
    """The board may differ there. `sides.script.assumptions` has the sentences."""
    report_once("assumed", about=about, name=name)


def count(name: str) -> int:
    """How often any process of the job has counted `name` before."""
    return _append(os.path.join(settings["folder"], name), b".") - 1


def has_counted(name: str) -> bool:
    return os.path.exists(os.path.join(settings["folder"], name))


def total(name: str) -> int:
    return os.path.getsize(os.path.join(settings["folder"], name)) if has_counted(name) else 0


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Among the job's threads and processes."""
    import fcntl

    with open(os.path.join(settings["folder"], "lock"), "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # A process that was forked meanwhile holds the file open.


def stop(when: str) -> NoReturn:
    """End the whole job at once: no `finally` block or exit handler may go on to save anything."""
    report("stopped", when=when)
    if settings.get("fork") == os.getpid() and threading.active_count() == 1:
        count(LEAVING)
        os.closerange(0, _MOST_FILES)  # The next fork may want its locks and ports.
    with suppress(OSError):
        os.killpg(settings["group"], signal.SIGKILL)
    os._exit(0)


def stop_if_past(deed: str) -> None:
    """Invented results must not be acted on anywhere but in the mirror."""
    if (settings.get("goes_on") and has_counted(PAST)) or (settings.get("answers") and has_counted(ANSWERED)):
        report("held back")
        stop(f"where it would {deed}")


def save_array(array: Any) -> str:
    """For the runner to read, before it clears the job's folder away."""
    import numpy as np

    path = os.path.join(settings["folder"], f"array{count('arrays')}.npy")
    with open(path, "wb") as file:
        # numpy writes a transposed array value by value.
        np.save(file, np.ascontiguousarray(array), allow_pickle=False)
    return path


def _append(path: str, data: bytes) -> int:
    """One write to the end of a file is atomic, so threads and processes need no lock."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, data)
        return os.lseek(descriptor, 0, os.SEEK_CUR)
    finally:
        os.close(descriptor)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
