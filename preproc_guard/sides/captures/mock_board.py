"""Answering what the mocks ask while an application runs: about its models, and about the chip."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import ModelError, SideError
from preproc_guard.heads.tensors import OutputTensor
from preproc_guard.mock.description import as_received, describe
from preproc_guard.mock.models import MISSING, MockModel, usual_outputs
from preproc_guard.mock.rga import limits_of
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.platforms import DEFAULT_PLATFORM
from preproc_guard.targets.rknn.model_file import RknnModel, read_rknn_file
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.reactions import Question
from preproc_guard.worker.recording import Recording

# Of YOLOv5, of a model with one head, and of others that programs expect. None keeps the first guess.
_OUTPUT_COUNTS = (None, 3, 1, 2, 6, 4)


@dataclass(frozen=True)
class Deployment:
    """What the rest of the command line says of the board, and of a model that cannot be read."""

    sysroot: Path | None = None
    platform: str | None = None
    """Only where the spec states it."""
    source_sizes: Sequence[SourceSize] = ()
    file: RknnModel | None = None
    npu: NpuStage | None = None
    outputs: Callable[[Shape], Sequence[OutputTensor]] = lambda shape: usual_outputs(shape, None)


class MockBoard:
    def __init__(self, stated: Deployment, captures: Path) -> None:
        self._stated, self._captures = stated, captures
        self._models: dict[str, tuple[MockModel, str]] = {}
        self.unread: dict[str, str] = {}
        """By a model's id: why its own file could not describe it."""
        self.guessed: set[str] = set()
        """The rules of refusals that rest on what had to be made up: "model" and "chip"."""
        self._counts = iter(_OUTPUT_COUNTS)
        self._count: int | None = None
        self._made_up: set[str] = set()
        self.has_guessed_again = False

    @property
    def forgives_outputs(self) -> bool:
        """Never where a model is known, since a misfit with that one is a fault."""
        return self.has_guessed_again and self._made_up == self._models.keys()

    def guess_again(self) -> bool:
        """Whether there are other outputs to make up, for a program that stopped before its input."""
        count = next(self._counts, 0) if self._made_up else 0
        self._count, self.has_guessed_again = count or None, count != 0
        return self.has_guessed_again

    @property
    def platform(self) -> str:
        return next((each for _, each in self._models.values()), self._stated.platform or DEFAULT_PLATFORM)

    def supply(
        self, name: str, recording: Recording, shape: Shape | None, answers: Mapping[str, Question]
    ) -> bytes:
        """`shape` is what training makes. `answers` are by a model's id."""
        if name == "rga-limits":
            return limits_of(self.platform)
        event = next(each for each in recording.of_kind("model") if name.endswith(each["id"]))
        if event["id"] not in self._models:
            self._models[event["id"]] = self._model(event, shape)
        question = answers.get(event["id"]) or Question(())
        model, platform = self._models[event["id"]]
        if self._count and event["id"] in self._made_up and not question.outputs:
            model = _with_outputs(model, self._count)
        return describe(model, platform, question.outputs, question.delivery)

    def received(self, model: str, question: Question, recording: Recording) -> list[Array]:
        in_steps = {each["index"] for each in recording.of_kind("output") if "int8" in each["type"]}
        if not in_steps or question.delivery not in (None, "planes", "uint8"):
            return []
        return as_received(self._models[model][0], question.outputs, in_steps)

    def _model(self, event: Mapping[str, Any], shape: Shape | None) -> tuple[MockModel, str]:
        stated, own = self._stated, self._read(event)
        file = next((each for each in (own, stated.file) if each and each.inputs), None)
        platform = next((f.platform for f in (own, stated.file) if f and f.platform), stated.platform)
        if not (file and file.outputs):
            self.guessed.add("model")
        # A preset states the default, whatever the program is for.
        if not any(each and each.platform for each in (own, stated.file)) and platform in (
            None,
            DEFAULT_PLATFORM,
        ):
            self.guessed.add("chip")
        if not any(each and each.outputs for each in (file, own)):
            self._made_up.add(event["id"])
        if file and (file.outputs or shape):
            model = MockModel.of_file(file, () if file.outputs or not shape else stated.outputs(shape))
        elif shape:
            outputs = own.outputs if own else ()
            model = MockModel.assumed(shape, stated.npu, outputs or stated.outputs(shape))
        else:
            why = self.unread.get(event["id"], "It names no outputs")
            raise SideError(f"The mock runtime cannot describe the model. {why}. Give a spec, or --rknn.")
        return model, platform or DEFAULT_PLATFORM

    def _read(self, event: Mapping[str, Any]) -> RknnModel | None:
        name, copy = event["path"] or "The model in memory", self._captures / f"model-{event['id']}.rknn"
        file, why = None, f"{name} is encrypted, or is no .rknn file"
        if event["start"] in (MISSING, ""):
            why = f"There is no file {name}"
        elif copy.exists():
            try:
                file = read_rknn_file(copy)
                why = "" if file.inputs else f"{name}: {file.why_hidden}"
            except ModelError as error:
                why = str(error).replace(str(copy), name)
        if why:
            self.unread[event["id"]] = why.rstrip(".")
        return file


def _with_outputs(model: MockModel, count: int) -> MockModel:
    shapes = []
    for tensors in model.shapes:
        outputs = enumerate(islice(cycle(tensors.outputs), count))
        shapes.append(
            replace(tensors, outputs=tuple(replace(each, name=f"output{at}") for at, each in outputs))
        )
    return replace(model, shapes=tuple(shapes))
