"""A function that makes its own inference, run in the script harness so that it can be answered."""

import json
import sys
from pathlib import Path
from typing import Any, Literal

from preproc_guard.sides.base import Failure, Output, Role, Takes
from preproc_guard.sides.references import parse_reference
from preproc_guard.sides.running import users_python
from preproc_guard.sides.script.side import ScriptSide
from preproc_guard.worker.functions.feeding import InputKind
from preproc_guard.worker.images import InputImage

_START = "from _preproc_guard_worker.functions.as_script import main; main()"
# Large enough for any crop that a function takes of a camera's frame.
_TRIAL_SIZE = (1280, 720)


class InferringFunctionSide(ScriptSide):
    def __init__(
        self, reference: str, role: Role, takes: Takes | None, python: str | None, **settings: Any
    ) -> None:
        source, steps = parse_reference(reference)
        order = json.dumps({"source": source, "steps": steps, "label": reference, "takes": takes})
        # The last word has the function's folder mirrored.
        argv = ["python", "-c", _START, order, str(Path(source).expanduser())]
        super().__init__(argv, reference, role, python=python or users_python() or sys.executable, **settings)
        self._takes = takes
        self._kind: InputKind | None = None
        self.crash_with_mocks: str | None = None
        self.worker.runner.settings["order"] = "bgr" if takes == "bgr" else "rgb"

    def infers(self) -> bool:
        recording = self._first_run(*_TRIAL_SIZE)
        if recording.crashed and recording.of_kind("absent package"):
            self.crash_with_mocks = recording.ending
        for event in recording.of_kind("called"):
            self._kind = InputKind(event["container"], event["variant"])
        return bool(recording.call or recording.skipped("other"))

    def answer(self, image: InputImage) -> Output | Failure:
        result = super().answer(image)
        if self._kind is None:
            self.learn(form="service, recorded at its inference")
            return result
        # One that decodes what it is given has read the probe's file.
        is_undecided = self._kind.has_channel_order and not self._takes and not self.info.reads_files
        given = self._kind.in_words(self.worker.runner.settings["order"]) + " (assumed)" * is_undecided
        self.learn(
            form=f"function, called with {given}, recorded at its inference", color_undecided=is_undecided
        )
        return result

    def assume_array_order(self, order: Literal["rgb", "bgr"]) -> None:
        self.worker.runner.settings["order"] = order
