"""An unmodified Python script as a side."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from preproc_guard.findings.collector import Topic
from preproc_guard.probes.probe import SourceSize
from preproc_guard.sides.base import Failure, LaterCall, Output, Role, Side, SideInfo
from preproc_guard.sides.running import posing_as
from preproc_guard.sides.script import absences, assumptions, failures, raw_frames, records, refusals
from preproc_guard.sides.script.command import open_runner
from preproc_guard.sides.script.conversion import built_models
from preproc_guard.sides.script.description import ScriptInference
from preproc_guard.worker.images import InputImage
from preproc_guard.worker.naming import closeness, shown
from preproc_guard.worker.reactions import Question, Reaction
from preproc_guard.worker.recording import Call, RecordedModel, Recording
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
        guarded: Sequence[str] = (),
        may_answer: bool = False,
    ) -> None:
        self._role, self._model, self._input_name = role, model, input_name
        prefer_rknn = role == "deploy" and not model
        self._runner = open_runner(
            argv,
            timeout,
            python,
            guarded=guarded,
            model=model,
            prefer_rknn=prefer_rknn,
            may_answer=may_answer,
            is_training_side=role == "train",
            **posing_as(platform),
        )
        self._info = SideInfo(
            label, "script", picks_model=True, takes_any_image=True, is_offline=self._runner.is_offline
        )
        self.worker = ScriptWorker(self._runner)
        self._inference: ScriptInference | None = None
        self._has_answered = False
        self._whole_runs: dict[str, Recording] = {}

    def answer(self, image: InputImage) -> Output | Failure:
        if self._inference is None:
            if failure := self._discover(*image.pixels().shape[1::-1]):
                return failure
            self._inference = self._describe()
        recording = self.worker.record(image)
        if recording.call:
            was_random = self._has_answered and self.info.may_be_random
            self.learn(may_be_random=was_random or not recording.of_kind("without chance"))
        if recording.call and not self._has_answered:
            self._has_answered = True
            raw_frames.note(self, recording)
            assumptions.note(self, recording)
        return self._output(recording, image)

    def react(self, image: InputImage, question: Question) -> Reaction | None:
        return Reaction.of(self.worker.ask(image, question)) if self.info.can_react else None

    def trace(self, image: InputImage, question: Question | None = None) -> Recording | None:
        if question and self.info.can_react:
            return self.worker.ask(image, question, traces=True)
        return self.worker.record(image, traces=True)

    def input_of(self, model: str, photo: InputImage | None) -> Call | None:
        """Its first call of that model, on a photo or else on its own image."""
        recording = self._runner.run(self.worker.file_for(photo) if photo else None, model=model, answers={})
        return recording.call

    def later_calls(self, image: InputImage) -> list[LaterCall]:
        recording = self._run_on(image)
        assumptions.note(self, recording, only="route")
        self.learn(later_crash=recording.ending if recording.crashed else None)
        if recording.crashed or recording.of_kind("stopped"):
            self.skip(
                Topic.OTHER_INPUTS,
                f"Any further inference: given zeros for outputs, the script {recording.ending}.",
            )
        calls = self._calls_in(recording)
        return [
            LaterCall(
                _LaterSide(self.info, call, partial(self._answer_later, call)),
                f"In {f'call {call.ordinal + 1}' if call.ordinal else 'the call'} at "
                f"{shown(call.location or 'its inference')}",
                is_repeat=calls[0].site == call.site,
            )
            for call in calls[1:]
        ]

    def answer_after(self, first: InputImage, image: InputImage) -> list[Output]:
        if self._role != "deploy" or not self._inference or not self.info.reads_files:
            return []
        alone = self._run_on(image)
        calls, repeats = self._calls_in(alone), any(each["is_repeat"] for each in alone.of_kind("went on"))
        # Where one image gives several tensors, or a batch takes several, the order of reading says nothing.
        if not repeats or len(calls) != 1 or math.prod(self._inference.output(calls[0]).array.shape[:-3]) > 1:
            self.skip(Topic.SEQUENCE, "What one image leaves for the next: the script was not seen to loop.")
            return []
        outputs = map(self._inference.output, self._calls_in(self.worker.run_on(image, first)))
        of_first = self.answer(first)
        if isinstance(of_first, Failure):
            return []
        return [each for each in list(outputs)[1:] if not np.array_equal(each.array, of_first.array)]

    def _run_on(self, image: InputImage) -> Recording:
        if image.name not in self._whole_runs:
            self._whole_runs[image.name] = self.worker.run_on(image)
        return self._whole_runs[image.name]

    def _calls_in(self, recording: Recording) -> list[Call]:
        position = self._inference.position if self._inference else None
        return [call for call in recording.skipped(None) if not call.doubt and position in call.inputs]

    def _answer_later(self, call: Call, image: InputImage) -> Output | Failure:
        return self._output(self.worker.record_later(image, call), image)

    def _output(self, recording: Recording, image: InputImage) -> Output | Failure:
        assert self._inference
        if recording.call is None and recording.timed_out_after is not None:
            raise failures.script_error(self.info.label, recording, f"It had been given {image.name}.")
        if recording.call is None or self._inference.position not in recording.call.inputs:
            return Failure(failures.one_line(recording))
        return self._inference.output(recording.call)

    def close(self) -> None:
        self.worker.close()

    def _first_run(self, width: int, height: int) -> Recording:
        first = self.worker.discover(width, height)
        # The way back may run through any package.
        if self._role == "deploy" and not self._runner.settings["may_answer"]:
            return absences.discover_despite(self, self.worker, first, (width, height))
        return first

    def _discover(self, width: int, height: int) -> Failure | None:
        """A script that refuses this size may take another. Raises if there is no sign that it ever works."""
        first, models = self._first_run(width, height), self._runner.models
        if first.call:
            return None
        if self._role == "train" and self._model and len(models) == 1 and not closeness(self._model, models):
            # The name is for the other side, since this one leaves no choice.
            only = f"{failures.listing(models)}, training's only model"
            self.skip(Topic.MODEL, f"Whether {only}, is the source of {self._model}.")
            self._model = self._runner.settings["model"] = None
            return self._discover(width, height)
        own_sizes = first.of_kind("frame size") or first.of_kind("asked size")
        for size in (SourceSize(*each["size"]) for each in own_sizes[:1]):
            first = self.worker.discover(*size)
            self.learn(own_source=size)
            if first.call:
                return None
        raw_frames.refuse_own_decoder(self.info.label, first)
        if _size_may_be_at_fault(first) and not self.info.own_source:
            model = self.info.model_shape
            sizes = [*([(model.width, model.height)] if model else []), *_CAMERA_SIZES]
            if any(self.worker.discover(*size).call for size in sizes):
                return None
            reads_files = first.of_kind("read")[-1]["source"] == "file"
            if first.crashed and reads_files and self._runner.run(None).call:
                return Failure(failures.one_line(first))
        raise failures.no_inference(self.info.label, first, self._model, models)

    def _describe(self) -> ScriptInference:
        found = self.worker.found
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


class _LaterSide(Side):
    def __init__(self, info: SideInfo, call: Call, answer: Callable[[InputImage], Output | Failure]) -> None:
        location = call.location and shown(call.location)
        self._info = replace(info, location=location, findings=tuple(refusals.of_call(call)))
        self._answer = answer

    def answer(self, image: InputImage) -> Output | Failure:
        return self._answer(image)


def _size_may_be_at_fault(recording: Recording) -> bool:
    """Not if the script ran on past an inference: more runs would only repeat whatever it does then."""
    return (
        bool(recording.of_kind("read"))
        and recording.timed_out_after is None
        and (recording.crashed or not (recording.skipped("unrelated") or recording.of_kind("stopped")))
    )
