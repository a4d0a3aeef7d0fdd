"""The caller's end: a function in a process of its own or, if it is a live object, in this one."""

from __future__ import annotations

import json
import logging
import os
import sys
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np

from ..child import Child, ChildEndedError
from ..errors import NoAnswerError, WorkerError
from ..images import InputImage, encode_png, lend
from ..inside.job import EVENTS
from ..launch import events_in, with_stand_ins
from ..processes import TIMEOUT_VARIABLE
from ..recording import Recording, Worker
from ..scratch import Scratch, remove_as_owner
from .crops import BoxForm, ImageForm
from .host import ERRORS, Host
from .quiet import silenced
from .tracebacks import LOGGER
from .trial import Convention

# The first entry of the path is the current folder, whose files must not hide numpy or the standard library.
_START = (
    "import json, sys; sys.path[:] = [each for each in json.loads(sys.argv[1]) or sys.path if each]; "
    "from _preproc_guard_worker.functions.host import main; main()"
)
# glibc would hand each tensor back to the kernel, and fault it in again for the next image.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


class FunctionHost:
    """One process, for the functions of one folder. Close it after use."""

    def __init__(
        self,
        python: str | None,
        call_seconds: float | None,
        load_seconds: float | None,
        board: Mapping[str, str],
        source: str = "",
        guarded: Iterable[str] | None = (),
        traces: bool = False,
    ) -> None:
        """Without `python` it is this interpreter, with this import path. `board` is as in `inside.job`."""
        self._python, self._seconds = python or sys.executable, {"load": load_seconds, "score": None}
        self._call_seconds = call_seconds
        self._scratch = Scratch([os.path.expanduser(source)], guarded)
        job: dict[str, Any] = {"hosts_functions": True, "image": None, **self._scratch.settings, **board}
        job.update(log_level=logging.getLogger(LOGGER).getEffectiveLevel(), traces=traces)
        self._start_twin = partial(
            FunctionHost, python, call_seconds, load_seconds, board, source, guarded, True
        )
        self._twin: FunctionHost | None = None
        argv = [self._python, "-c", _START, json.dumps(None if python else list(map(str, sys.path)))]
        try:
            self._child = Child(
                argv,
                lambda folder: with_stand_ins(
                    {**_KEEP_FREED_MEMORY, **os.environ}, folder, {**job, "folder": folder}
                ),
                enter=self._scratch.enter if os.name == "posix" else None,
            )
        except OSError as error:
            raise WorkerError(f"Cannot start {self._python}: {error.strerror}.") from None

    @property
    def has_inferred(self) -> bool:
        """Whether its code has called an inference, which the stand-in answers with zeros."""
        return (self._child.folder / "inferences").exists()

    def ask(self, request: str, **arguments: Any) -> dict[str, Any]:
        seconds, original = self._seconds.get(request, self._call_seconds), self._scratch.mirror.original
        try:
            reply = self._child.ask({"_do": request, **arguments}, seconds)
        except ChildEndedError as error:
            ending, doing = error.ending, "loading" if request == "load" else "calling"
            too_long = f"was stopped after {seconds or 0:g} s ({TIMEOUT_VARIABLE} sets the limit)"
            what = too_long if ending.code is None else ending.in_words
            words = original(ending.last_words)
            raise WorkerError(f"While {doing} it, {self._python} {what}.{words}") from None
        if logged := reply.pop("_log"):
            logging.getLogger(LOGGER).debug(logged.rstrip())
        if "_error" in reply:
            raise ERRORS[reply["_error"][0]](original(reply["_error"][1]))
        return {key: original(each) if isinstance(each, str) else each for key, each in reply.items()}

    @property
    def inferences(self) -> int:
        return (self._child.folder / "inferences").stat().st_size if self.has_inferred else 0

    def expect_watching(self) -> None:
        self._twin = self._twin or self._start_twin()

    def watched(self) -> FunctionHost:
        """Another like it, which traces. Close it after use."""
        twin, self._twin = self._twin or self._start_twin(), None
        return twin

    def events(self) -> list[dict[str, Any]]:
        lines = self._scratch.mirror.original((self._child.folder / EVENTS).read_text()).splitlines()
        return events_in(lines)

    def close(self) -> None:
        if self._twin:
            self._twin.close()
        self._child.close()
        self._scratch.close()


class LiveHost:
    has_inferred = False

    def __init__(self, value: Any) -> None:
        self._host = Host(value)

    def ask(self, request: str, **arguments: Any) -> dict[str, Any]:
        with silenced():
            reply: dict[str, Any] = getattr(self._host, request)(**arguments)
        return reply


class FunctionWorker(Worker):
    """It does not own its host, which other functions may share."""

    def __init__(
        self,
        host: FunctionHost | LiveHost,
        source: str | None,
        steps: Sequence[Any],
        label: str,
        takes: str | None = None,
        purpose: str = "image",
    ) -> None:
        self.host, self._takes, self._named = host, takes, (source, steps, label)
        self.facts = host.ask("load", source=source, steps=list(steps), label=label, purpose=purpose)
        self.location: str | None = self.facts.get("location")
        self.order = "bgr" if takes == "bgr" else "rgb"
        """In which a bare array is fed."""
        self.convention: Convention | None = None
        """That of the latest call."""
        self._conventions: dict[bool, Convention] = {}
        self._folders: dict[int, Path] = {}
        self._refused_sizes: dict[tuple[int, ...], str] = {}

    @property
    def has_inferred(self) -> bool:
        return self.host.has_inferred

    def ask(self, request: str, **arguments: Any) -> dict[str, Any]:
        return self.host.ask(request, function=self.facts["function"], **arguments)

    def record(self, image: InputImage) -> Recording:
        try:
            self.convention = convention = self._conventions.get(image.is_frame) or self._settle(image)
        except NoAnswerError as error:
            return Recording(failure=str(error))
        order = "rgb" if convention.order_is_known and not self._takes else self.order
        try:
            with convention.kind.content(image, self._own_folder()) as content:
                reply = self.ask("call", is_frame=image.is_frame, content=content, order=order)
        except NoAnswerError as error:
            return Recording(failure=f"it {error}")
        recording = Recording.of(reply["array"], reply["layout"])
        recording.events += [{"kind": "without chance"}] * reply.get("without_chance", False)
        return recording

    def trace(self, image: InputImage) -> Recording | None:
        """None for a live object, whose code has been compiled already."""
        if not isinstance(self.host, FunctionHost):
            return None
        with closing(self.host.watched()) as host:
            twin = FunctionWorker(host, *self._named, self._takes)
            twin.order = self.order
            twin._conventions[image.is_frame] = twin._settle(image)
            trials = len(host.events())
            recording, events = twin.record(image), host.events()
        recording.events = [*events[:trials], {"kind": "settled"}, *events[trials:]]
        return recording

    def crop(self, forms: tuple[ImageForm, BoxForm], white: float, pixels: Any, boxes: Any) -> list[Any]:
        """One HxWxC array for each box. Raises NoAnswerError."""
        stated = [asdict(forms[0]), asdict(forms[1])]
        return list(self.ask("crop", forms=stated, white=white, pixels=pixels, boxes=boxes).values())

    def _own_folder(self) -> Path:
        """Each fork has one. Making a folder for each image would cost more than a light function does."""
        if os.getpid() not in self._folders:
            self._folders[os.getpid()] = Path(mkdtemp(prefix="preproc-guard-"))
            weakref.finalize(self, remove_as_owner, str(self._folders[os.getpid()]), os.getpid())
        return self._folders[os.getpid()]

    def _settle(self, image: InputImage) -> Convention:
        """Code for one camera refuses other sizes, so each new size is tried until one works."""
        shape = image.pixels().shape
        if image.is_frame and self._takes not in (None, "frame", "path"):
            raise NoAnswerError(f"it is stated to take {self._takes}, and so no frames")
        if not image.is_frame and self._takes == "frame":
            raise NoAnswerError(
                "it takes camera frames, so the spec needs a `source` section that describes them"
            )
        if not image.is_frame and shape in self._refused_sizes:
            raise NoAnswerError(self._refused_sizes[shape])
        with TemporaryDirectory(prefix="preproc-guard-") as folder:
            if image.is_frame:
                file, pixels, frame = lend(image, Path(folder)), image.pixels(), image.buffer()
            else:
                file, frame = Path(folder, "noise.png"), None
                pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
                file.write_bytes(encode_png(pixels))
            try:
                reply = self.ask(
                    "settle", takes=self._takes, file=str(file.absolute()), pixels=pixels, frame=frame
                )
            except NoAnswerError as error:
                if not image.is_frame:
                    self._refused_sizes[shape] = str(error)
                raise
        self._conventions[image.is_frame] = Convention.of(reply["convention"])
        return self._conventions[image.is_frame]
