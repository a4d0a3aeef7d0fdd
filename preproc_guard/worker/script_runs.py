"""Running a script once for each image: as a fork of one start-up where that is safe, else afresh."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Mapping, Sequence

import numpy as np

from .launch import Launch
from .mirror import Mirror
from .recording import Call, Recording
from .scratch import Scratch

_LEAST_PATIENCE_WITH_A_FORK = 20.0
_WAIT_AFTER_A_WORKER_CRASHES = 5.0
# For the next inference. A service waits for ever there, and every check of one pays this once.
_WAIT_FOR_A_LATER_CALL = 3.0
_TRUE_OF_EVERY_FORK = ("absent file", "replaced file", "absent package", "unreachable", "assumed")


class ScriptRunner:
    """`settings` go into every job: `inside.job` lists them. Close it after use."""

    def __init__(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        timeout: float,
        guarded: Iterable[str] = (),
        **settings: Any,
    ) -> None:
        self._environment, self.timeout = environment, timeout
        self._scratch = Scratch(argv, guarded, offline=bool(settings.get("may_answer")))
        self.is_offline = self._scratch.is_offline
        # An interpreter finds its environment by its own path.
        program = os.path.abspath(argv[0]) if "/" in argv[0] else argv[0]
        self._argv = [program, *map(self._scratch.mirror.place, argv[1:])]
        self.settings = settings
        self._temporary = tempfile.TemporaryDirectory(prefix="preproc-guard-")
        self.folder = self._temporary.name
        self.models: dict[str, None] = {}
        """The names of all that the script was seen to load, in order."""
        self._of_the_start_up: list[dict[str, Any]] = []
        self._numbers = itertools.count()
        self._launch: Launch | None = None
        self._imported: list[str] = []
        self._is_waiting = False
        self._may_fork = True
        self._spoils_its_files = False
        self._has_worked = False
        self._start_up_seconds = 0.0
        self._true_failures: set[tuple[Any, ...]] = set()
        self._fatal_errors: set[str] = set()

    def run(self, image: str | None, **settings: Any) -> Recording:
        """With None for `image`, the script reads its own files."""
        settings["image"] = image and os.path.abspath(image)
        if settings.get("traces"):  # From its first line, so in a start-up of its own.
            return self._attempt(settings, may_fork=False, renews=self._spoils_its_files)[0]
        may_fork = self._may_fork and image is not None
        recording, was_forked = self._attempt(settings, may_fork, renews=self._spoils_its_files)
        failure = _kind_of_failure(recording)
        has_failed = recording.crashed or recording.timed_out_after is not None
        is_doubtful = has_failed or (self._has_worked and not settings.get("discovering"))
        may_be_spoilt = self._has_worked and not self._spoils_its_files
        self._has_worked |= bool(recording.call)
        if recording.call or not (was_forked or may_be_spoilt) or not is_doubtful:
            return recording
        if failure in self._true_failures or recording.timed_out_after == self.timeout:
            return recording
        # The fork may be at fault, or what an earlier run did to the files, such as moving its inputs away.
        # So a failure counts only once a fresh start repeats it.
        recording, _ = self._attempt(settings, may_fork=False, renews=True)
        if recording.call:
            self._may_fork &= not was_forked
            self._spoils_its_files |= not was_forked
        else:
            self._true_failures.add(failure)
        return recording

    def start_again(self) -> None:
        self._end_launch()

    def close(self) -> None:
        self._end_launch()
        self._temporary.cleanup()
        self._scratch.close()

    def _attempt(self, settings: Mapping[str, Any], may_fork: bool, renews: bool) -> tuple[Recording, bool]:
        number = next(self._numbers)
        folder = os.path.join(self.folder, f"job{number}")
        os.mkdir(folder)
        if renews and not (self._launch and may_fork):
            self._end_launch()
            self._scratch.renew()
        job = {**self.settings, **self._scratch.settings, **settings, "folder": folder, "may_fork": may_fork}
        recording = Recording()
        try:
            if self._launch and may_fork:
                recording.events += self._of_the_start_up
                self._launch.fork({**job, "preload": self._imported})
            else:
                self._end_launch()
                self._launch = Launch(
                    self._argv, self._environment, os.path.join(self.folder, str(number)), job, self._scratch
                )
            self._follow(self._launch, recording, job.get("seconds"))
            if job.get("watches"):
                recording.printed = self._launch.printed_since_answer()
            was_forked = self._is_waiting
            _take_calls(recording)
        finally:
            if not recording.of_kind("ended"):
                self._end_launch(recording)
            _tidy_up(recording, self._scratch.mirror)
            shutil.rmtree(folder, ignore_errors=True)
        self.models.update((event["name"], None) for event in recording.of_kind("model"))
        self._imported = [name for event in recording.of_kind("imported") for name in event["names"]]
        return recording, was_forked

    def _follow(self, launch: Launch, recording: Recording, seconds: float | None) -> None:
        """Gather events until the job ends, or is given up: `seconds` after its inference, if not before."""
        started = last_news = inferred = time.monotonic()
        while True:
            has_ended, news, now = launch.has_ended(), launch.new_events(), time.monotonic()
            recording.events += news
            last_news = now if news else last_news
            if not self._is_waiting and recording.of_kind("forking"):
                self._is_waiting, self._start_up_seconds = True, now - started
                before = itertools.takewhile(lambda each: each["kind"] != "forking", recording.events)
                self._of_the_start_up = [each for each in before if each["kind"] in _TRUE_OF_EVERY_FORK]
            for event in recording.of_kind("ended"):
                recording.status, recording.output = event["status"], launch.last_output()
                return
            # The rest of the script may be waiting for the dead worker, for ever.
            errors = {event["error"] for event in recording.of_kind("crashed")}
            has_waited = now - last_news > _WAIT_AFTER_A_WORKER_CRASHES or errors == self._fatal_errors
            if errors and recording.of_kind("read") and has_waited:
                self._fatal_errors = errors
                break
            if has_ended:
                break
            if recording.of_kind("went on") and now - last_news > _WAIT_FOR_A_LATER_CALL:
                when = f"{_WAIT_FOR_A_LATER_CALL:g} s after its inference"
                recording.events.append({"kind": "stopped", "when": when})
                break
            is_waiting = recording.of_kind("listens") and not recording.of_kind("read")
            if is_waiting and now - last_news > _WAIT_FOR_A_LATER_CALL:
                recording.events.append({"kind": "stopped", "when": "while it waited for a connection"})
                break
            inferred = inferred if seconds and recording.of_kind("call") else now
            if seconds and now - inferred > seconds:
                recording.timed_out_after = seconds
                break
            if now - started > self._patience():
                recording.timed_out_after = self._patience()
                break
            time.sleep(min(0.0005 + (now - started) / 100, 0.01))
        recording.status, recording.output = launch.end(), launch.last_output()

    def _patience(self) -> float:
        if not self._is_waiting:
            return self.timeout
        return min(self.timeout, _LEAST_PATIENCE_WITH_A_FORK + 3 * self._start_up_seconds)

    def _end_launch(self, recording: Recording | None = None) -> None:
        launch, self._launch, self._is_waiting = self._launch, None, False
        if launch:
            launch.end()
            if recording:
                recording.events += launch.new_events()
            launch.close()


def _take_calls(recording: Recording) -> None:
    """The one to check is where the script stopped. Failing that, the last that it was allowed past."""
    recording.calls = [
        Call.of(event, {int(at): np.load(file, allow_pickle=False) for at, file in event["files"].items()})
        for event in recording.of_kind("call")
    ]
    for event in recording.events:
        if "array" in event:
            event["array"] = np.load(event["array"], allow_pickle=False)
    calls = recording.skipped(None) if recording.timed_out_after is None else []
    firm = [call for call in recording.skipped(None) if not call.doubt]
    if recording.crashed:
        calls = [call for call in calls if call.doubt != "not-rknn"]
    recording.call = next(iter(firm[:1] or calls[-1:]), None)


def _kind_of_failure(recording: Recording) -> tuple[Any, ...]:
    """The same for one fault at every image size."""
    errors = [re.sub(r"\d+", "", event["error"]) for event in recording.of_kind("crashed")[:1]]
    how = recording.timed_out_after is None, bool(recording.of_kind("stopped")), recording.status
    return (*errors, *how)


def _tidy_up(recording: Recording, mirror: Mirror) -> None:
    """Take probes back out of the script's files, and free what a stopped script had no chance to."""
    for event in reversed(recording.of_kind("writing")):
        with suppress(OSError):
            path = mirror.own(os.path.normpath(os.path.join(mirror.base, event["path"])))
            if event["backup"]:
                shutil.copy2(event["backup"], path)
            else:
                os.remove(path)
    for event in recording.of_kind("shared"):
        with suppress(OSError):
            os.remove(event["path"])
