"""One model built by the real toolkit, which can then be exported or run in the simulator."""

import re
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from preproc_guard.arrays import Array
from preproc_guard.errors import ModelError
from preproc_guard.files import replacing
from preproc_guard.spec.model import Spec
from preproc_guard.targets.conversion import jobs
from preproc_guard.targets.conversion.calibration import write_dataset
from preproc_guard.targets.conversion.config import toolkit_config
from preproc_guard.targets.conversion.source_input import StagedModel, WantedInput
from preproc_guard.targets.rknn.model_file import read_rknn_file
from preproc_guard.targets.rknn.toolkit import ToolkitError, ToolkitProcess
from preproc_guard.worker.child import LOG

Progress = Callable[[str, str], None]
"""Called with the step that is running, and how far it has come. It may be called from another thread."""

_EXPORTED = "model.rknn"


@dataclass(frozen=True)
class BuiltModel:
    _toolkit: ToolkitProcess
    notes: tuple[str, ...]
    """What was changed or could not be checked, and what the toolkit found that costs accuracy."""

    def infer(self, array: Array) -> list[Array]:
        """The simulator's outputs for a (1, H, W, C) array, such as `frame.array`."""
        outputs = self._toolkit.run(jobs.infer, array=array)
        return [outputs[index] for index in sorted(outputs, key=int)]

    def export(self, destination: Path) -> None:
        """Replaces `destination`, but only with a whole model."""
        exported = self._toolkit.folder / _EXPORTED
        self._toolkit.run(jobs.export, file=_EXPORTED)
        try:
            read_rknn_file(exported)
        except ModelError as error:
            raise ModelError(f"rknn-toolkit2 exported no whole model: {error}") from None
        with replacing(destination) as draft:
            shutil.copyfile(exported, draft)


@contextmanager
def built_model(
    spec: Spec,
    model: Path,
    samples: Iterable[Array] | None = None,
    *,
    config: Mapping[str, Any] | None = None,
    input_name: str | None = None,
    progress: Progress = lambda step, detail: None,
) -> Iterator[BuiltModel]:
    """Quantised if there are `samples`, each (1, H, W, C) as inference feeds it, and float16 otherwise.

    `config` is all of `rknn.config`, by default the spec's. The simulator runs only a model that its own
    process built, so that process lives until the block ends.
    """
    _require_file(model)
    wanted = WantedInput(*spec.shape, spec.layout, input_name)
    with ToolkitProcess() as toolkit:
        log = ToolkitLog(toolkit.folder)
        progress(f"Reading {model}", "")
        staged = _stage(toolkit, model, wanted)
        if samples is not None and len(staged.shapes) > 1:
            raise ModelError(
                f"{model} has several inputs ({', '.join(staged.shapes)}), and images calibrate only one. "
                "Convert it to float16, or add the others to the script from `preproc-guard emit --to rknn`."
            )
        toolkit.run(jobs.configure, config=_for_every_input(config or toolkit_config(spec), staged))
        dataset = None if samples is None else write_dataset(_counted(samples, progress), toolkit.folder)
        step = "Building" if dataset is None else "Quantising and building"
        try:
            with log.following(lambda detail: progress(step, detail)):
                toolkit.run(jobs.load, file=staged.file, shapes=list(staged.shapes.values()))
                toolkit.run(jobs.build, dataset=dataset)
        except ToolkitError as error:
            # A known cause says more than the end of the toolkit's log.
            why = f"{error.cause} {staged.hazards[0]}" if staged.hazards else error
            raise ModelError(f"Cannot convert {model}: {why}") from None
        yield BuiltModel(toolkit, (*staged.notes, *log.warnings()))


def _require_file(model: Path) -> None:
    try:
        if model.exists() and not model.is_file():
            raise ModelError(f"{model} is not a file.")
        model.open("rb").close()
    except OSError as error:
        raise ModelError(f"Cannot read {model}: {error.strerror or error}.") from error


def _stage(toolkit: ToolkitProcess, model: Path, wanted: WantedInput) -> StagedModel:
    reply = toolkit.run(jobs.stage, model=str(model.absolute()), wanted=asdict(wanted))
    if "refusal" in reply:
        raise ModelError(f"{model} {reply['refusal']}.")
    return StagedModel(**reply)


def _for_every_input(config: Mapping[str, Any], staged: StagedModel) -> dict[str, Any]:
    """The toolkit wants constants for each input, along its axis 1, and refuses a mix of int and float."""

    def constants(key: str, neutral: float) -> list[list[float]]:
        return [
            list(map(float, config[key][0]))
            if name == staged.image_input
            else [neutral] * (shape[1] if len(shape) > 1 else 1)
            for name, shape in staged.shapes.items()
        ]

    swaps = bool(config.get("quant_img_RGB2BGR"))
    return {
        **config,
        "mean_values": constants("mean_values", 0.0),
        "std_values": constants("std_values", 1.0),
        # It swaps only image files, and the samples are arrays. It stays as a record of the model's colours.
        "quant_img_RGB2BGR": [swaps and name == staged.image_input for name in staged.shapes],
    }


def _counted(samples: Iterable[Array], progress: Progress) -> Iterator[Array]:
    for count, sample in enumerate(samples, 1):
        progress("Preparing the calibration images", str(count))
        yield sample


_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_BAR = re.compile(r"I ([A-Za-z][\w ]*?) *: +(\d+%)\|")
# Its other warnings are routine, or tell of a first attempt that a second one fixed.
_WARNING = re.compile(r"^W (?:\w+: )?(.*(?:outlier|overflow|accuracy).*)", re.MULTILINE)
_POLL_SECONDS = 0.2
_TAIL_BYTES = 4096


class ToolkitLog:
    def __init__(self, folder: Path) -> None:
        self._path = folder / LOG

    @contextmanager
    def following(self, report: Callable[[str], None]) -> Iterator[None]:
        """While the block runs, report the state of the toolkit's latest progress bar."""
        done = threading.Event()

        def follow() -> None:
            while not done.wait(_POLL_SECONDS):
                bars = _BAR.findall(self._text(max(self._path.stat().st_size - _TAIL_BYTES, 0)))
                report(" ".join(bars[-1]) if bars else "")

        report("")
        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            done.set()
            follower.join()

    def warnings(self) -> list[str]:
        found = dict.fromkeys(each.strip() for each in _WARNING.findall(self._text()))
        return [f"rknn-toolkit2: {each}" for each in found]

    def _text(self, start: int = 0) -> str:
        with self._path.open("rb") as file:
            file.seek(start)
            return _COLOUR_CODE.sub("", file.read().decode(errors="replace"))
