"""Answering an inference with designed outputs, and ending the run once the script has acted on them."""

from __future__ import annotations

import _thread
import os
import threading
import time
from typing import Any

from . import job, name_lists

MARK = b"\n\x1e\x1e\x1e\n"
"""In the script's output, where the answer was given. It prints as nothing."""
# A tracker shows an object from its third frame. A pool of threads takes in several before it shows one.
_MOST_FRAMES, _MOST_FRAMES_IN_A_POOL = 4, 16
# A service that has used no processor for this long is waiting for its next request.
_IDLE_SECONDS, _IDLE_SHARE = 0.5, 0.005


def designed(model: str) -> list[Any] | None:
    files = job.settings.get("answers", {}).get(os.path.basename(model))
    if not files or not job.has_counted("read"):
        return None
    import numpy as np

    job.count(job.ANSWERED)
    arrays = [np.load(each, allow_pickle=False) for each in files]
    if job.settings.get("traces_arithmetic"):
        from .arithmetic import traced

        return [traced(each, index) for index, each in enumerate(arrays)]
    return arrays


def is_watching() -> bool:
    return bool(job.settings.get("watches")) and job.has_counted(job.PAST)


def begin_watching() -> None:
    os.write(2, MARK)
    name_lists.note_those_in_reach()
    if os.getpid() == job.settings["root"]:
        _thread.start_new_thread(_stop_when_idle, ())
    else:
        job.report("went on", site="", is_repeat=False)


def count_frame() -> None:
    is_main = os.getpid() == job.settings["root"] and threading.current_thread() is threading.main_thread()
    most = _MOST_FRAMES if is_main else _MOST_FRAMES_IN_A_POOL
    if job.count("frames answered") >= most:
        job.stop(f"after {most} frames")


def _stop_when_idle() -> None:
    while True:
        before = time.process_time()
        time.sleep(_IDLE_SECONDS)
        if time.process_time() - before < _IDLE_SECONDS * _IDLE_SHARE:
            job.stop("once it was idle")
