"""An unmodified Python script as a side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from preproc_guard.findings.collector import Topic
from preproc_guard.sides.base import Failure, Output, Role, Side, SideInfo
from preproc_guard.sides.running import posing_as
from preproc_guard.sides.script import failures, records
from preproc_guard.sides.script.command import open_runner
from preproc_guard.sides.script.conversion import built_models
from preproc_guard.sides.script.description import ScriptInference
from preproc_guard.worker.images import InputImage
from preproc_guard.worker.naming import closeness
from preproc_guard.worker.recording import RecordedModel, Recording
from preproc_guard.worker.scripts import ScriptWorker

_CAMERA_SIZES = ((640, 480), (1280, 720), (1920, 1080))


class ScriptSide(Side):
    """The script starts with the first image, which also completes its info."""

    def __init__(
        self,
        argv: Sequence[str],
        label: str,
        role: Role,
        *,
        model: str | None = None,
        input_name: str | None = None,
        platform: str | None = None,
        python: str | None = None,
        timeout: float | None = None,
    ) -> None:
        self._info = SideInfo(label, "script", picks_model=True)
        self._role, self._model, self._input_name = role, model, input_name
        prefer_rknn = role == "deploy" and not model
        self._runner = open_runner(
            argv, timeout, python, model=model, prefer_rknn=prefer_rknn, **posing_as(platform)
        )
        self._worker = ScriptWorker(self._runner)
        self._inference: ScriptInference | None = None

    def answer(self, image: InputImage) -> Output | Failure:
        if self._inference is None:
            if failure := self._discover(*image.pixels().shape[1::-1]):
                return failure
            self._inference = self._describe()
        recording = self._worker.record(image)
        if recording.call is None and recording.timed_out_after is not None:
            raise failures.script_error(self.info.label, recording, f"It had been given {image.name}.")
        if recording.call is None or self._inference.position not in recording.call.inputs:
            return Failure(failures.one_line(recording))
        return self._inference.output(recording.call)

    def close(self) -> None:
        self._worker.close()

    def _discover(self, width: int, height: int) -> Failure | None:
        """A script that refuses this size may take another. Raises if there is no sign that it ever works."""
        first, models = self._worker.discover(width, height), self._runner.models
        if first.call:
            return None
        if self._role == "train" and self._model and len(models) == 1 and not closeness(self._model, models):
            # The name is for the other side, since this one leaves no choice.
            only = f"{failures.listing(models)}, training's only model"
            self.skip(Topic.MODEL, f"Whether {only}, is the source of {self._model}.")
            self._model = self._runner.settings["model"] = None
            return self._discover(width, height)
        if _size_may_be_at_fault(first):
            model = self.info.model_shape
            sizes = [*([(model.width, model.height)] if model else []), *_CAMERA_SIZES]
            if any(self._worker.discover(*size).call for size in sizes):
                return None
            reads_files = first.of_kind("read")[-1]["source"] == "file"
            if first.crashed and reads_files and self._runner.run(None).call:
                return Failure(failures.one_line(first))
        raise failures.no_inference(self.info.label, first, self._model, models)

    def _describe(self) -> ScriptInference:
        found = self._worker.found
        assert found
        # As with the model, training's only input may have another name than the deployed one.
        has_choice = self._role == "deploy" or found.call.input_count > 1
        inference = ScriptInference(found, self._input_name if has_choice else None)
        self._info = inference.complete(self._info, self._role, self._runner.models)
        build = inference.model.build or {}
        if build.get("may_hold_probes") and build["samples"]:
            model = self._on_its_own_images(inference.model, build)
            self.learn(conversion=records.conversion_of(model, inference.position))
        return inference

    def _on_its_own_images(self, model: RecordedModel, build: Mapping[str, Any]) -> RecordedModel:
        """The script may have made its calibration samples from probes, so it converts once more."""
        name = Path(model.names[0]).name
        recording = self._runner.run(None, converting=True, model=name)
        same = [
            each for each in built_models(recording) if (each.build or {})["location"] == build["location"]
        ]
        if not same:
            text = f"The calibration samples: on its own images the script {recording.ending}."
            self.skip(Topic.CALIBRATION, text)
        unknown = replace(model, build={**build, "samples": None})
        return min(same, key=lambda each: Path(each.names[0]).name != name, default=unknown)


def _size_may_be_at_fault(recording: Recording) -> bool:
    """Not if the script ran on past an inference: more runs would only repeat whatever it does then."""
    return (
        bool(recording.of_kind("read"))
        and recording.timed_out_after is None
        and (recording.crashed or not (recording.skipped("unrelated") or recording.of_kind("stopped")))
    )
