"""The deployed side as the board recorded it: the usual sides, over a worker that gives stored answers."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from preproc_guard.arrays import Array
from preproc_guard.device.manifest import DeviceError, Manifest
from preproc_guard.device.probe_plan import key_of
from preproc_guard.device.results import Results, StoredAnswer, StoredSide
from preproc_guard.errors import SideError
from preproc_guard.findings.collector import Topic
from preproc_guard.probes.photos import Photo
from preproc_guard.sides.base import DeclaredSide, Failure, Output, Side, SideInfo
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.function import FunctionSide
from preproc_guard.sides.program import ProgramSide
from preproc_guard.sides.script.description import ScriptInference
from preproc_guard.worker.functions.feeding import InputKind
from preproc_guard.worker.functions.trial import Convention
from preproc_guard.worker.images import InputImage
from preproc_guard.worker.recording import Call, Recording, Worker
from preproc_guard.worker.scripts import Discovery

_FIRST_RELEASE_KINDS = {
    "path": InputKind("path"),
    "pil": InputKind("pil"),
    "rgb": InputKind("array"),
    "bgr": InputKind("array"),
    "rows": InputKind("frame"),
    "flat": InputKind("frame", "flat"),
    "bytes": InputKind("frame", "bytes"),
}


def stored_side(bundle: Path, manifest: Manifest, results: Results, stated: Stated) -> Side:
    deployed, worker = manifest.side, _StoredWorker(bundle, manifest, results)
    side: Side
    if deployed.form == "program":
        side = ProgramSide(worker, [word or "" for word in deployed.argv], deployed.label, "deploy", stated)
    elif deployed.form == "function":
        side = FunctionSide(worker, deployed.label, "deploy")
        side.learn(can_fork=False)  # Forks would share their place in the archive.
    else:
        side = _Script(worker, manifest, results)
    return DeclaredSide(side, deployed.data_format) if deployed.data_format else side


class _StoredWorker(Worker):
    """An image that is asked for again gets its next recording, so that repeats are true repeats."""

    has_inferred = False

    def __init__(self, bundle: Path, manifest: Manifest, results: Results) -> None:
        self._results, self._form = results, manifest.side.form
        self._photos = {bundle / name: name for name in manifest.photos}
        self._recorded: dict[str, list[StoredAnswer]] = defaultdict(list)
        for answer in results.run.answers:
            self._recorded[answer.image].append(answer)
        self._asked: Counter[str] = Counter()
        self.location = results.run.side.location
        self.order = "bgr" if manifest.side.takes == "bgr" else "rgb"
        self.convention = _convention(results.run.side) if self._form == "function" else None

    def record(self, image: InputImage) -> Recording:
        key = self._photos.get(image.file, "") if isinstance(image, Photo) else key_of(image)
        if key not in self._recorded:
            size = image.name.rpartition("-")[2]
            return Recording(failure=f"the bundle has no such probe. Make one with --source-size {size}.")
        answer = self._recorded[key][self._asked[key] % len(self._recorded[key])]
        self._asked[key] += 1
        if answer.failure is not None:
            return Recording(failure=answer.failure)
        if self._form == "script":
            call = Call.of(answer.declared, self.arrays(answer.buffers))
            return Recording([call], call)
        member = answer.buffers.get(self.order) or next(iter(answer.buffers.values()))
        return Recording.of(
            (self._results.content if self._form == "program" else self._results.array)(member)
        )

    def arrays(self, members: Mapping[str, str]) -> dict[int, Array]:
        return {int(at): self._results.array(member) for at, member in members.items()}


def _convention(side: StoredSide) -> Convention:
    with suppress(KeyError, TypeError, IndexError):
        if side.convention:
            return Convention.of(side.convention)
        return Convention(_FIRST_RELEASE_KINDS[side.ways[0]], order_is_known=len(side.ways) == 1)
    raise DeviceError("The results do not say how the function was called.")


class _Script(Side):
    def __init__(self, worker: _StoredWorker, manifest: Manifest, results: Results) -> None:
        self._worker, label = worker, manifest.side.label
        facts, folder = results.run.side, results.run.folder
        if facts.call is None:
            raise DeviceError("The results do not describe the script's inference.")
        call = Call.of(_relative(facts.call, folder), worker.arrays(facts.buffers))
        if call.model.file and not facts.model_file:
            raise SideError(
                f"{label} loads {call.model.file}, which cannot be read on the board. "
                "--workdir names the folder that it runs in."
            )
        # The board's paths mean nothing here: its calibration samples stayed there, and its model was copied.
        model = replace(
            call.model, source=None, build=call.model.build and {**call.model.build, "samples": None}
        )
        found = Discovery(replace(call, model=model), list(call.inputs), str(facts.source))
        with results.file(facts.model_file) if facts.model_file else nullcontext() as copy:
            self._inference = ScriptInference(found, manifest.input_name, copy)
        self._info = self._inference.complete(
            SideInfo(label, "script"), "deploy", _relative(facts.models, folder)
        )
        self.skip(
            Topic.SEQUENCE, "Later inferences, and what one frame leaves for the next. `check` sees those."
        )

    def answer(self, image: InputImage) -> Output | Failure:
        recording = self._worker.record(image)
        if recording.call is None or self._inference.position not in recording.call.inputs:
            return Failure(recording.failure or "its inference had no image in that input")
        return self._inference.output(recording.call)


def _relative(value: Any, folder: str) -> Any:
    """A copy whose paths read as they do from the board's working folder."""
    if isinstance(value, dict):
        return {key: _relative(each, folder) for key, each in value.items()}
    if isinstance(value, list):
        return [_relative(each, folder) for each in value]
    return value.removeprefix(f"{folder}/") if isinstance(value, str) else value
