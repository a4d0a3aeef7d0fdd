"""Answering what the mocks ask while an application runs: about its models, and about the chip."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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
        self.knows_model = True
        """No model's tensors had to be made up."""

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
        return describe(*self._models[event["id"]], question.outputs, question.delivery)

    def received(self, model: str, question: Question, recording: Recording) -> list[Array]:
        in_steps = {each["index"] for each in recording.of_kind("output") if "int8" in each["type"]}
        if not in_steps or question.delivery not in (None, "planes", "uint8"):
            return []
        return as_received(self._models[model][0], question.outputs, in_steps)

    def _model(self, event: Mapping[str, Any], shape: Shape | None) -> tuple[MockModel, str]:
        stated, own = self._stated, self._read(event)
        file = next((each for each in (own, stated.file) if each and each.inputs), None)
        platform = next((f.platform for f in (own, stated.file) if f and f.platform), stated.platform)
        self.knows_model &= bool(file and file.outputs)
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
