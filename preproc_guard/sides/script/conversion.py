"""Running a conversion script with the toolkit recorded. Nothing is built or exported."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from preproc_guard.errors import SideError
from preproc_guard.sides.script import records
from preproc_guard.sides.script.command import open_runner
from preproc_guard.sides.script.failures import listing, script_error
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.worker.naming import closeness, shown
from preproc_guard.worker.recording import RecordedModel, Recording, for_input


@contextmanager
def recorded_conversion(
    command: str,
    *,
    input_name: str | None = None,
    model: str | None = None,
    timeout: float | None = None,
    guarded: Sequence[str] = (),
) -> Iterator[Conversion]:
    """The calibration samples stay readable until the block ends."""
    with closing(
        open_runner(_words(command), timeout, guarded=guarded, converting=True, model=model)
    ) as runner:
        chosen = _choose(command, runner.run(None), model)
        yield records.conversion_of(chosen, _image_position(chosen, input_name))


def traced_conversion(command: str, model: str | None, guarded: Sequence[str]) -> Recording:
    with closing(open_runner(_words(command), None, guarded=guarded, converting=True, model=model)) as runner:
        return runner.run(None, traces=True)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise SideError(f"Cannot read the command {command}: {error}.") from None


def built_models(recording: Recording) -> list[RecordedModel]:
    """Each build once, under the name that it was exported as too."""
    models: list[RecordedModel] = []
    for event in recording.events:
        if event["kind"] == "built":
            models.append(RecordedModel.of(event["model"]))
        elif event["kind"] == "exported":
            for each in reversed(models):
                if each.names[0] == event["model"]["names"][0]:
                    each.names.extend(event["model"]["names"][1:])
                    break
    return models


def _choose(command: str, recording: Recording, wanted: str | None) -> RecordedModel:
    models = built_models(recording)
    if not models:
        configured = recording.of_kind("configured")
        if not configured or recording.crashed or recording.timed_out_after is not None:
            raise script_error(command, recording, "It never called build on an rknn.api.RKNN.")
        return RecordedModel.of(configured[-1]["model"])
    names = listing(each.names[-1] for each in models)
    if wanted:
        best = max(closeness(wanted, each.names) for each in models)
        if not best:
            raise script_error(command, recording, f"It converted no model called {wanted}, only {names}.")
        models = [each for each in models if closeness(wanted, each.names) == best]
    # Builds of one model for several boards or precisions share their constants.
    if len({repr((each.names[0], _constants(each, None))) for each in models}) > 1:
        raise SideError(f"{command} converts several models: {names}. Pick one with --model.")
    return max(models, key=lambda each: (each.build or {})["quantized"])


def _constants(model: RecordedModel, position: int | None) -> list[object]:
    values = [records.per_input((model.config or {}).get(key)) for key in ("mean_values", "std_values")]
    return [each if position is None else for_input(each, position) for each in values]


def _image_position(model: RecordedModel, wanted: str | None) -> int:
    names, shapes = model.input_names or [], model.input_shapes or []
    means = records.per_input((model.config or {}).get("mean_values"))
    count = max(len(names), len(shapes), len(means))
    if wanted is not None:
        return records.input_position(wanted, names, count, model.names[0])
    images = [at for at, shape in enumerate(shapes) if isinstance(shape, list) and len(shape) == 4]
    coloured = [at for at, mean in enumerate(means) if isinstance(mean, list) and len(mean) == 3]
    positions = images or coloured or list(range(count))
    if len({repr(_constants(model, at)) for at in positions}) > 1:
        choices = ", ".join(names[at] if at < len(names) else str(at) for at in positions)
        raise SideError(
            f"{shown(model.names[0])} has several inputs that could take the image: {choices}. "
            "Pick one with --input."
        )
    return positions[0]
