"""The deployed side as the board recorded it, answering the diagnosis from the stored buffers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from preproc_guard.device.board.function import WAYS
from preproc_guard.device.manifest import DeviceError, Manifest
from preproc_guard.device.probe_plan import key_of
from preproc_guard.device.results import Results, StoredAnswer
from preproc_guard.errors import SideError
from preproc_guard.probes.images import InputImage, Photo
from preproc_guard.sides.base import Failure, Output, Side, SideInfo
from preproc_guard.sides.buffers.files import Dump
from preproc_guard.sides.buffers.side import BufferSide
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.function import AFTER_THE_FUNCTION
from preproc_guard.sides.script.description import ScriptInference
from preproc_guard.worker.discovery import Discovery
from preproc_guard.worker.recording import Outcome


def stored_side(bundle: Path, manifest: Manifest, results: Results, stated: Stated) -> Side:
    answers = _Answers(bundle, manifest, results)
    if manifest.side.form == "program":
        return _Program(manifest, results, answers, stated)
    return (_Function if manifest.side.form == "function" else _Script)(manifest, results, answers)


class _Answers:
    """An image that is asked for again gets its next recording, so that repeats are true repeats."""

    def __init__(self, bundle: Path, manifest: Manifest, results: Results) -> None:
        self._photos = {bundle / name: name for name in manifest.photos}
        self._recorded: dict[str, list[StoredAnswer]] = defaultdict(list)
        for answer in results.run.answers:
            self._recorded[answer.image].append(answer)
        self._asked: Counter[str] = Counter()

    def next_for(self, stimulus: InputImage) -> StoredAnswer | Failure:
        key = self._photos.get(stimulus.file, "") if isinstance(stimulus, Photo) else key_of(stimulus)
        if key not in self._recorded:
            size = stimulus.name.rpartition("-")[2]
            return Failure(f"the bundle has no such probe. Make one with --source-size {size}.")
        answer = self._recorded[key][self._asked[key] % len(self._recorded[key])]
        self._asked[key] += 1
        return answer if answer.failure is None else Failure(answer.failure)


class _Function(Side):
    def __init__(self, manifest: Manifest, results: Results, answers: _Answers) -> None:
        self._results, self._answers, self._data_format = results, answers, manifest.side.data_format
        self._ways = results.run.side.ways
        if not self._ways or not set(self._ways) <= WAYS.keys():
            raise DeviceError("The results do not say how the function was called.")
        self.info = SideInfo(
            manifest.side.label,
            "",
            location=results.run.side.location,
            color_undecided=len(self._ways) > 1,
            reads_files=self._ways[0] in ("path", "pil"),
            not_checked=[AFTER_THE_FUNCTION],
        )
        self._choose(self._ways[0])

    def assume_array_order(self, order: Literal["rgb", "bgr"]) -> None:
        if order in self._ways:
            self._choose(order)

    def run(self, stimuli: Sequence[InputImage]) -> list[Output | Failure]:
        return [
            each
            if isinstance(each, Failure)
            else Output(self._results.array(each.buffers[self._way]), self._data_format)
            for each in map(self._answers.next_for, stimuli)
        ]

    def _choose(self, way: str) -> None:
        self._way = way
        self.info.form = f"function, called with {WAYS[way]}" + " (assumed)" * self.info.color_undecided


class _Script(Side):
    def __init__(self, manifest: Manifest, results: Results, answers: _Answers) -> None:
        self._results, self._answers, self._data_format = results, answers, manifest.side.data_format
        self.info = SideInfo(manifest.side.label, "script")
        facts = results.run.side
        if facts.call is None:
            raise DeviceError("The results do not describe the script's inference.")
        call = _relative(facts.call, results.run.folder)
        # The board's paths mean nothing here: its calibration samples stayed there, and its model was copied.
        model = call["model"]
        if model.get("build"):
            model["build"]["samples"] = None
        model["source"] = None
        if facts.model_file:
            with results.file(facts.model_file) as copy:
                name, model["file"] = model["file"], str(copy)
                self._description = self._describe(call, manifest)
                self.info.not_checked = [gap.replace(str(copy), name) for gap in self.info.not_checked]
            if self.info.model_file:
                self.info.model_file = replace(self.info.model_file, path=Path(name))
        elif model.get("file"):
            raise SideError(
                f"{manifest.side.label} loads {model['file']}, which cannot be read on the board. "
                "--workdir names the folder that it runs in."
            )
        else:
            self._description = self._describe(call, manifest)

    def run(self, stimuli: Sequence[InputImage]) -> list[Output | Failure]:
        return [self._output(each) for each in map(self._answers.next_for, stimuli)]

    def _output(self, answer: StoredAnswer | Failure) -> Output | Failure:
        if isinstance(answer, Failure):
            return answer
        member = answer.buffers.get(str(self._description.position))
        if member is None:
            return Failure("its inference had no image in that input")
        output = self._description.output(answer.declared, self._results.array(member))
        return replace(output, data_format=self._data_format or output.data_format)

    def _describe(self, call: dict[str, Any], manifest: Manifest) -> ScriptInference:
        run = self._results.run
        arrays = {int(at): self._results.array(member) for at, member in run.side.buffers.items()}
        outcome = Outcome([{"kind": "read", "source": run.side.source}], call=call, arrays=arrays)
        description = ScriptInference(Discovery(outcome, call, list(arrays), {}), manifest.input_name)
        description.fill(self.info, "deploy", _relative(run.side.models, run.folder))
        return description


class _Program(BufferSide):
    def __init__(self, manifest: Manifest, results: Results, answers: _Answers, stated: Stated) -> None:
        self._results, self._answers = results, answers
        reads_files = any("{image}" in (word or "") for word in manifest.side.argv)
        super().__init__(SideInfo(manifest.side.label, "program", reads_files=reads_files), "deploy", stated)

    def run(self, stimuli: Sequence[InputImage]) -> list[Output | Failure]:
        layout = self._stated.layout
        return [
            replace(each, data_format=layout) if layout and isinstance(each, Output) else each
            for each in super().run(stimuli)
        ]

    def _name_dump(self, stimulus: InputImage) -> str:
        return "what it wrote to {output}"

    def _fetch(self, stimulus: InputImage) -> Dump | Failure:
        answer = self._answers.next_for(stimulus)
        return answer if isinstance(answer, Failure) else self._results.dump(answer.buffers["dump"])


def _relative(value: Any, folder: str) -> Any:
    """A copy whose paths read as they do from the board's working folder."""
    if isinstance(value, dict):
        return {key: _relative(each, folder) for key, each in value.items()}
    if isinstance(value, list):
        return [_relative(each, folder) for each in value]
    return value.removeprefix(f"{folder}/") if isinstance(value, str) else value
