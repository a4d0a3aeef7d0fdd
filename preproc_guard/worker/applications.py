"""Running a C or C++ application once for each image. `native/events.h` is the other end of this."""

from __future__ import annotations

import itertools
import os
import shutil
import struct
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from .images import InputImage, other_order
from .launch import Launch
from .programs import INPUTS, filled, placeholders
from .recording import Recording
from .scratch import Scratch

Supplier = Callable[[str, Recording], bytes]
"""Gives the content of the file that the libraries ask for by name, after these events."""
_PREFIX = "PREPROC_GUARD_"


class ApplicationRunner:
    """Where the harness allows, a run is a fork of one start-up. Close it after use."""

    def __init__(self, argv: Sequence[str], seconds: float, guarded: Iterable[str], offline: bool) -> None:
        self.seconds, self._scratch = seconds, Scratch(argv, guarded, offline)
        self.is_offline = self._scratch.is_offline
        self._argv = self._scratch.mirror.own_words(argv, self._scratch.cwd)
        self._temporary = tempfile.TemporaryDirectory(
            prefix="preproc-guard-", dir=self._scratch.mirror.temporary
        )
        self.folder = Path(self._temporary.name)
        self._job, self._numbers = self.folder / "job", itertools.count()
        self._launch: Launch | None = None
        self._launched: list[str] = []
        self.environment = dict(os.environ)
        """For the next start-up."""

    def run(
        self,
        image: InputImage,
        settings: Mapping[str, object],
        supply: Supplier,
        must_stop: Callable[[], bool] = bool,
        seconds: float | None = None,
    ) -> Recording:
        """`settings` become variables. The files that its events name last until the next run."""
        shutil.rmtree(self._job, ignore_errors=True)
        self._job.mkdir()
        argv = filled(self._argv, image, self._job, "input")
        variables = {_PREFIX + name: str(value) for name, value in settings.items()}
        self._put("settings", os.fsencode("".join(f"{name}={value}\n" for name, value in variables.items())))
        if self._launch and argv == self._launched:
            self._launch.fork({})
        else:
            self._start(argv, variables)
        recording = Recording()
        try:
            self._follow(recording, image, supply, must_stop, seconds or self.seconds)
        finally:
            if not recording.of_kind("ended"):
                self._end_launch()
        return recording

    def close(self) -> None:
        self._end_launch()
        self._temporary.cleanup()
        self._scratch.close()

    def _start(self, argv: list[str], variables: Mapping[str, str]) -> None:
        self._end_launch()
        folder = self.folder / str(next(self._numbers))
        own = {
            "FOLDER": self._job,
            "LAUNCH": folder,
            "SCRATCH": os.path.join(self._scratch.mirror.temporary, "preproc-guard-"),
            "FORK": 1,
            "REPLACES_IMAGES": int(placeholders(self._argv).isdisjoint(INPUTS)),
        }
        environment = {**self.environment, **variables, **{_PREFIX + k: str(v) for k, v in own.items()}}
        self._launch, self._launched = Launch(argv, environment, str(folder), None, self._scratch), argv

    def _follow(
        self,
        recording: Recording,
        image: InputImage,
        supply: Supplier,
        must_stop: Callable[[], bool],
        seconds: float,
    ) -> None:
        launch, started = self._launch, time.monotonic()
        assert launch
        while True:
            has_ended, news, waited = launch.has_ended(), launch.new_events(), time.monotonic() - started
            recording.events += news
            for name in (event["name"] for event in news if event["kind"] == "wants"):
                self._put(name, _of_image(name, image) or supply(name, recording))
            if ended := recording.of_kind("ended"):
                recording.status = ended[0]["status"]
                break
            if not has_ended and must_stop():
                recording.events.append({"kind": "stopped", "when": "once it was idle"})
            elif not has_ended and waited > seconds:
                recording.timed_out_after = seconds
            elif not has_ended:
                time.sleep(min(0.0005 + waited / 100, 0.01))
                continue
            recording.status = launch.end()
            break
        recording.output, recording.printed = launch.last_output(), launch.printed_since_answer()

    def _put(self, name: str, content: bytes) -> None:
        """Whole or not at all, since the application waits for it."""
        draft = self._job / "draft"
        draft.write_bytes(content)
        draft.replace(self._job / os.path.basename(name))

    def _end_launch(self) -> None:
        launch, self._launch = self._launch, None
        if launch:
            launch.close()


def _of_image(name: str, image: InputImage) -> bytes | None:
    if name == "frame":
        pixels = image.pixels()
        return struct.pack("<II", *pixels.shape[1::-1]) + bytes(other_order(pixels).tobytes())
    return image.path().read_bytes() if name == "image" else None
