"""Running the deployed side under the worker, and keeping what it gives in the results."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...worker.errors import WorkerError
from ...worker.functions.client import FunctionHost, FunctionWorker
from ...worker.processes import TIMEOUT_VARIABLE, last_words
from ...worker.programs import ProgramWorker
from ...worker.recording import Call, Recording, Worker
from ...worker.script_runs import ScriptRunner
from ...worker.scripts import ScriptWorker
from . import machine
from .pictures import BundledImage
from .store import Store


class Recorder:
    def __init__(self, side: dict[str, Any], store: Store, stack: ExitStack) -> None:
        self._side, self._store = side, store
        self._keys: list[str] = []
        label, seconds = side["label"], side["timeout"]
        # Where there is a device tree, the user's code reads the real one.
        board = {} if machine.compatible() else {"board": side["platform"], "machine": side["machine"]}
        if side["form"] == "function":
            host = stack.enter_context(closing(FunctionHost(None, seconds, seconds, board, side["source"])))
            self._worker: Worker = FunctionWorker(host, side["source"], side["steps"], label, side["takes"])
        elif side["form"] == "script":
            argv = [sys.executable if word is None else word for word in side["argv"]]
            settings = {"model": side["model"], "prefer_rknn": not side["model"], **board}
            runner = ScriptRunner(argv, {**os.environ, **side["environment"]}, seconds, **settings)
            self._worker = stack.enter_context(closing(ScriptWorker(runner)))
        else:
            self._worker = stack.enter_context(closing(ProgramWorker(side["argv"], label, seconds)))

    def answer(self, image: BundledImage) -> dict[str, Any]:
        """Holds a "failure", or else "buffers": the stored members by key."""
        worker, recording = self._worker, self._worker.record(image)
        if recording.call is None:
            return {"failure": recording.failure or self._why_no_inference(recording)}
        if isinstance(worker, ScriptWorker):
            declared = {
                name: getattr(recording.call, name) for name in ("data_format", "data_type", "pass_through")
            }
            return {"buffers": self._inputs(worker, recording.call), "declared": declared}
        if not isinstance(worker, FunctionWorker):
            return {"buffers": {"dump": self._store.add(recording.call.inputs[0], ".dump")}}
        assert worker.convention
        kind = worker.convention.kind
        form = kind.variant or "rows" if kind.container == "frame" else kind.container
        key = worker.order if kind.has_channel_order else form
        calls = {key: recording.call}
        if not worker.convention.order_is_known:
            # A bare array may be meant as RGB or as BGR, so both are recorded.
            worker.order = "bgr"
            calls["bgr"], worker.order = worker.record(image).call or recording.call, "rgb"
        self._keys = list(calls)
        return {"buffers": {key: self._store.add_array(call.inputs[0]) for key, call in calls.items()}}

    def facts(self) -> dict[str, Any]:
        """What was learnt about the side."""
        worker = self._worker
        if isinstance(worker, FunctionWorker) and worker.convention:
            return {"location": worker.location, "ways": self._keys, "convention": asdict(worker.convention)}
        if not isinstance(worker, ScriptWorker) or not worker.found:
            return {}
        call = worker.found.call
        model = Path(call.model.file or os.devnull)
        is_readable = model.is_file() and os.access(model, os.R_OK)
        return {
            "call": asdict(replace(call, inputs={})),
            "source": worker.found.source,
            "buffers": self._inputs(worker, call),
            "models": list(worker.runner.models),
            # The mean and std that count are those in the board's own copy.
            "model_file": self._store.add(model.read_bytes(), ".rknn") if is_readable else None,
        }

    def libraries(self) -> dict[str, str]:
        return self._worker.host.ask("versions") if isinstance(self._worker, FunctionWorker) else {}

    def _inputs(self, worker: ScriptWorker, call: Call) -> dict[str, str]:
        wanted = worker.found.inputs if worker.found else ()
        return {str(at): self._store.add_array(each) for at, each in call.inputs.items() if at in wanted}

    def _why_no_inference(self, recording: Recording) -> str:
        if recording.timed_out_after is not None:
            limit = f"{TIMEOUT_VARIABLE} on the PC sets the limit"
            raise WorkerError(
                f"Stopped {self._side['label']} after {recording.timed_out_after:g} s. {limit}."
            )
        wanted = f" of {self._side['model']}" if self._side["model"] else ""
        what = f"any inference{wanted} on the image" if recording.of_kind("read") else "reading an image"
        return f"it {recording.ending} before {what}.{last_words(recording.output)}"
