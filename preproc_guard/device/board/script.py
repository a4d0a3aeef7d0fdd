"""An unmodified Python script, under the same harness as on a PC."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from ...worker.discovery import Discovery, discover
from ...worker.recording import Outcome
from ...worker.scripts import Runner
from . import machine, processes
from .driver import Driver
from .formats import NoAnswerError
from .pictures import Picture
from .store import Store

_DECLARED = ("data_format", "data_type", "pass_through")


class Script(Driver):
    def __init__(self, side: dict[str, Any], store: Store) -> None:
        super().__init__(side, store)
        argv = [sys.executable if word is None else word for word in side["argv"]]
        self._runner = Runner(
            argv,
            {**os.environ, **side["environment"]},
            side["timeout"],
            # Where there is a device tree, the script reads the real one.
            board=None if machine.compatible() else side["platform"],
            model=side["model"],
            prefer_rknn=not side["model"],
        )
        self._target: Discovery | None = None

    def answer(self, picture: Picture) -> dict[str, Any]:
        target = self._target = self._target or self._discover(picture)
        # A camera gives pixels, whatever a file's tags say.
        file = picture.file if self.facts["source"] == "file" else picture.plain
        outcome = self._runner.run(str(file), **target.rules)
        if outcome.call is None:
            raise self._no_inference(outcome)
        used, expected = (call["model"]["names"][0] for call in (outcome.call, target.call))
        if Path(used).name != Path(expected).name and not used.startswith(self._runner.folder):
            raise NoAnswerError(f"it gave this image to another model, {used}")
        return {
            "buffers": self._stored(outcome, target),
            "declared": {name: outcome.call.get(name) for name in _DECLARED},
        }

    def close(self) -> None:
        self._runner.close()

    def _discover(self, picture: Picture) -> Discovery:
        height, width, _ = picture.pixels().shape
        target = discover(self._runner, width, height)
        if not isinstance(target, Discovery):
            raise self._no_inference(target)
        model = Path(target.call["model"].get("file") or os.devnull)
        is_readable = model.is_file() and os.access(model, os.R_OK)
        self.facts.update(
            call=target.call,
            source=target.outcome.of_kind("read")[-1]["source"],
            buffers=self._stored(target.outcome, target),
            models=list(self._runner.models),
            # The mean and std that count are those in the board's own copy.
            model_file=self.store.add(model.read_bytes(), ".rknn") if is_readable else None,
        )
        return target

    def _stored(self, outcome: Outcome, target: Discovery) -> dict[str, str]:
        return {
            str(at): self.store.add_array(each) for at, each in outcome.arrays.items() if at in target.inputs
        }

    def _no_inference(self, outcome: Outcome) -> Exception:
        if outcome.timed_out_after is not None:
            return processes.too_long(self.side["label"], outcome.timed_out_after)
        wanted = f" of {self.side['model']}" if self.side["model"] else ""
        what = f"any inference{wanted} on the image" if outcome.of_kind("read") else "reading an image"
        return NoAnswerError(f"it {outcome.ending} before {what}.{processes.last_words(outcome.output)}")
