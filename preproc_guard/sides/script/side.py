"""An unmodified Python script as a side."""

from collections.abc import Sequence
from pathlib import Path

from preproc_guard.probes.encoding import stored_png
from preproc_guard.probes.images import InputImage, Photo
from preproc_guard.sides.base import Failure, Output, Role, Side, SideInfo
from preproc_guard.sides.script import failures, records
from preproc_guard.sides.script.command import is_script, open_runner
from preproc_guard.sides.script.conversion import built_models
from preproc_guard.sides.script.description import ScriptInference
from preproc_guard.worker.discovery import Discovery, discover
from preproc_guard.worker.naming import closeness
from preproc_guard.worker.recording import Outcome

__all__ = ["ScriptSide", "is_script"]

_USUAL_BOARD = "rk3588"
_CAMERA_SIZES = ((640, 480), (1280, 720), (1920, 1080))


class ScriptSide(Side):
    """The script starts with the first `run`, which also completes the traits."""

    def __init__(
        self,
        argv: Sequence[str],
        label: str,
        role: Role,
        *,
        model: str | None = None,
        input_name: str | None = None,
        platform: str | None = _USUAL_BOARD,
        timeout: float | None = None,
    ) -> None:
        self.info = SideInfo(label, "script", picks_model=True)
        self._role, self._model, self._input_name = role, model, input_name
        board = (platform or _USUAL_BOARD).lower()
        self._runner = open_runner(
            argv, timeout, board=board, model=model, prefer_rknn=role == "deploy" and not model
        )
        self._found: tuple[Discovery, ScriptInference] | None = None

    def run(self, stimuli: Sequence[InputImage]) -> list[Output | Failure]:
        return [self._answer(stimulus) for stimulus in stimuli]

    def close(self) -> None:
        self._runner.close()

    def _answer(self, stimulus: InputImage) -> Output | Failure:
        if self._found is None:
            height, width, _ = stimulus.pixels().shape
            found = self._discover(width, height)
            if isinstance(found, Failure):
                return found
            self._found = found, self._describe(found)
        target, description = self._found
        outcome = self._runner.run(str(self._file_for(stimulus)), **target.rules)
        if outcome.call is None and outcome.timed_out_after is not None:
            raise failures.script_error(self.info.label, outcome, f"It had been given {stimulus.name}.")
        if outcome.call is None or description.position not in outcome.arrays:
            return Failure(failures.one_line(outcome))
        used, expected = (Path(each["names"][0]) for each in (outcome.call["model"], description.model))
        if used.name != expected.name and not used.is_relative_to(self._runner.folder):
            return Failure(f"it gave this image to another model, {failures.shown(str(used))}")
        return description.output(outcome.call, outcome.arrays[description.position])

    def _discover(self, width: int, height: int) -> Discovery | Failure:
        """A script that refuses this size may take another. Raises if there is no sign that it ever works."""
        first = discover(self._runner, width, height)
        if isinstance(first, Discovery):
            return first
        models = self._runner.models
        if self._role == "train" and self._model and len(models) == 1 and not closeness(self._model, models):
            # The name is for the other side, since this one leaves no choice.
            self.info.not_checked.append(
                f"Whether {failures.listing(models)}, training's only model, is the source of {self._model}."
            )
            self._model = self._runner.settings["model"] = None
            return self._discover(width, height)
        if _size_may_be_at_fault(first):
            model = self.info.model_shape
            for size in [*([(model[1], model[0])] if model else []), *_CAMERA_SIZES]:
                found = discover(self._runner, *size)
                if isinstance(found, Discovery):
                    return found
            reads_files = first.of_kind("read")[-1]["source"] == "file"
            if first.crashed and reads_files and self._runner.run(None).call:
                return Failure(failures.one_line(first))
        raise failures.no_inference(self.info.label, first, self._model, self._runner.models)

    def _describe(self, target: Discovery) -> ScriptInference:
        # As with the model, training's only input may have another name than the deployed one.
        has_choice = self._role == "deploy" or target.call["input_count"] > 1
        description = ScriptInference(target, self._input_name if has_choice else None)
        description.fill(self.info, self._role, self._runner.models)
        build = description.model.get("build") or {}
        if build.get("may_hold_probes") and build["samples"]:
            self._record_true_calibration(description)
        return description

    def _record_true_calibration(self, description: ScriptInference) -> None:
        """The script may have made its samples from probes, so let it make them from its own images."""
        location = description.model["build"]["location"]
        name = Path(description.model["names"][0]).name
        outcome = self._runner.run(None, converting=True, model=name)
        same = [each for each in built_models(outcome) if each["build"]["location"] == location]
        same.sort(key=lambda each: Path(each["names"][0]).name != name)
        if not same:
            same = [{**description.model, "build": {**description.model["build"], "samples": None}}]
            self.info.not_checked.append(
                f"The calibration samples: on its own images the script {outcome.ending}."
            )
        self.info.conversion = records.conversion_of(same[0], description.position)

    def _file_for(self, stimulus: InputImage) -> Path:
        if self.info.reads_files or not isinstance(stimulus, Photo):
            return stimulus.path()
        # A camera gives pixels, and the photo says whether those are turned.
        frame = Path(self._runner.folder, "frame.png")
        frame.write_bytes(stored_png(stimulus.pixels()))
        return frame


def _size_may_be_at_fault(outcome: Outcome) -> bool:
    """Not if the script ran on past an inference: more runs would only repeat whatever it does then."""
    return (
        bool(outcome.of_kind("read"))
        and outcome.timed_out_after is None
        and (outcome.crashed or not (outcome.of_kind("unrelated") or outcome.of_kind("stopped")))
    )
