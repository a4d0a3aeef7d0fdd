"""One model built by the real toolkit, which can then be exported or run in the simulator."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from preproc_guard.arrays import Array
from preproc_guard.errors import ModelError
from preproc_guard.files import replacing
from preproc_guard.progress import doing
from preproc_guard.spec.model import Spec
from preproc_guard.targets.conversion import jobs
from preproc_guard.targets.conversion.calibration import write_dataset
from preproc_guard.targets.conversion.config import toolkit_config
from preproc_guard.targets.conversion.source_input import StagedModel, WantedInput
from preproc_guard.targets.conversion.toolkit_log import ToolkitLog
from preproc_guard.targets.rknn.model_file import read_rknn_file
from preproc_guard.targets.rknn.toolkit import ToolkitError, ToolkitProcess
from preproc_guard.words import counted

_EXPORTED = "model.rknn"


@dataclass(frozen=True)
class BuiltModel:
    _toolkit: ToolkitProcess
    notes: tuple[str, ...]
    """What was changed or could not be checked, and what the toolkit found that costs accuracy."""
    _staged: StagedModel
    _others: Mapping[str, Array]

    def infer(self, array: Array) -> list[Array]:
        """The simulator's outputs for a (1, H, W, C) array, such as `frame.array`."""
        names = list(self._staged.shapes)
        arrays: dict[str, Any] = {str(at): self._others.get(name, array) for at, name in enumerate(names)}
        outputs = self._toolkit.run(jobs.infer, image=names.index(self._staged.image_input), **arrays)
        return [outputs[index] for index in sorted(outputs, key=int)]

    def overflow(self) -> str | None:
        """The toolkit tells of it only while the simulator runs, and by a tensor that it may have renamed."""
        tensors = ToolkitLog(self._toolkit.folder).overflowing()
        if not tensors:
            return None
        known = max(
            (name for name in self._staged.nodes if tensors[0].startswith(name)), key=len, default=None
        )
        where = (
            f"the node {self._staged.nodes[known]} (tensor {tensors[0]})"
            if known
            else f"the tensor {tensors[0]}"
        )
        later = f", and in {counted(len(tensors) - 1, 'later tensor')}" * bool(tensors[1:])
        return (
            f"Float16 overflows at {where}{later}: values pass 65,504. "
            "Scale them down there or just before, or quantise to int8."
        )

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
    samples: Iterable[Array | Path] | None = None,
    *,
    config: Mapping[str, Any] | None = None,
    input_name: str | None = None,
    others: Mapping[str, Array] | None = None,
    splits: bool = False,
) -> Iterator[BuiltModel]:
    """Quantised if there are `samples`, each (1, H, W, C) as inference feeds it, and float16 otherwise.

    A sample may also be a file for the toolkit to read. `others` are the values of any further inputs.
    `config` is all of `rknn.config`, by default the spec's. The simulator runs only a model that its own
    process built, so that process lives until the block ends.
    """
    _require_file(model)
    wanted = WantedInput(*spec.shape, spec.layout, input_name)
    with ToolkitProcess() as toolkit:
        log = ToolkitLog(toolkit.folder)
        doing(f"Reading {model}")
        staged, others = _stage(toolkit, model, wanted, splits), others or {}
        if samples is not None and len(staged.shapes) > 1 + len(others):
            raise ModelError(
                f"{model} has several inputs ({', '.join(staged.shapes)}), and images calibrate only one. "
                "Convert it to float16, or add the others to the script from `preproc-guard emit --to rknn`."
            )
        toolkit.run(jobs.configure, config=_for_every_input(config or toolkit_config(spec), staged))
        dataset = (
            None
            if samples is None
            else write_dataset(_counted(samples), toolkit.folder, [*map(others.get, staged.shapes)])
        )
        step = "Building" if dataset is None else "Quantising and building"
        try:
            with log.following(lambda detail: doing(step, detail)):
                toolkit.run(jobs.load, file=staged.file, shapes=list(staged.shapes.values()))
                toolkit.run(jobs.build, dataset=dataset)
        except ToolkitError as error:
            # A known cause says more than the end of the toolkit's log.
            why = f"{error.cause} {staged.hazards[0]}" if staged.hazards else error
            raise ModelError(f"Cannot convert {model}: {why}") from None
        yield BuiltModel(toolkit, (*staged.notes, *log.warnings()), staged, others)


def _require_file(model: Path) -> None:
    try:
        if model.exists() and not model.is_file():
            raise ModelError(f"{model} is not a file.")
        model.open("rb").close()
    except OSError as error:
        raise ModelError(f"Cannot read {model}: {error.strerror or error}.") from error


def _stage(toolkit: ToolkitProcess, model: Path, wanted: WantedInput, splits: bool) -> StagedModel:
    reply = toolkit.run(jobs.stage, model=str(model.absolute()), wanted=asdict(wanted), splits=splits)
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
        # It swaps only image files. Beside arrays it stays as a record of the model's colours.
        "quant_img_RGB2BGR": [swaps and name == staged.image_input for name in staged.shapes],
    }


def _counted(samples: Iterable[Array | Path]) -> Iterator[Array | Path]:
    for count, sample in enumerate(samples, 1):
        doing("Preparing the calibration images", str(count))
        yield sample
