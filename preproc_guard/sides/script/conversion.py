"""Running a conversion script with the toolkit recorded. Nothing is built or exported."""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager

from preproc_guard.errors import SideError
from preproc_guard.sides.script import records
from preproc_guard.sides.script.command import open_runner
from preproc_guard.sides.script.failures import listing, script_error, shown
from preproc_guard.sides.script.records import Notes
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.worker.naming import closeness
from preproc_guard.worker.recording import Outcome


@contextmanager
def recorded_conversion(
    command: str, *, input_name: str | None = None, model: str | None = None, timeout: float | None = None
) -> Iterator[Conversion]:
    """The calibration samples stay readable until the block ends."""
    try:
        argv = shlex.split(command)
    except ValueError as error:
        raise SideError(f"Cannot read the command {command}: {error}.") from None
    with closing(open_runner(argv, timeout, converting=True, model=model)) as runner:
        chosen = _choose(command, runner.run(None), model)
        yield records.conversion_of(chosen, _image_position(chosen, input_name))


def built_models(outcome: Outcome) -> list[Notes]:
    """Each build once, under the name that it was exported as too."""
    models: list[Notes] = []
    for event in outcome.events:
        if event["kind"] == "built":
            models.append(event["model"])
        elif event["kind"] == "exported":
            for each in reversed(models):
                if each["names"][0] == event["model"]["names"][0]:
                    each["names"] += event["model"]["names"][1:]
                    break
    return models


def _choose(command: str, outcome: Outcome, wanted: str | None) -> Notes:
    models = built_models(outcome)
    if not models:
        configured = outcome.of_kind("configured")
        if not configured or outcome.crashed or outcome.timed_out_after is not None:
            raise script_error(command, outcome, "It never called build on an rknn.api.RKNN.")
        only: Notes = configured[-1]["model"]
        return only
    names = listing(each["names"][-1] for each in models)
    if wanted:
        best = max(closeness(wanted, each["names"]) for each in models)
        if not best:
            raise script_error(command, outcome, f"It converted no model called {wanted}, only {names}.")
        models = [each for each in models if closeness(wanted, each["names"]) == best]
    # Builds of one model for several boards or precisions share their constants.
    if len({repr((each["names"][0], _constants(each, None))) for each in models}) > 1:
        raise SideError(f"{command} converts several models: {names}. Pick one with --model.")
    return max(models, key=lambda each: each["build"]["quantized"])


def _constants(model: Notes, position: int | None) -> list[object]:
    values = [
        records.per_input((model.get("config") or {}).get(key)) for key in ("mean_values", "std_values")
    ]
    return [each if position is None else records.for_input(each, position) for each in values]


def _image_position(model: Notes, wanted: str | None) -> int:
    names, shapes = model.get("input_names") or [], model.get("input_shapes") or []
    means = records.per_input((model.get("config") or {}).get("mean_values"))
    count = max(len(names), len(shapes), len(means))
    if wanted is not None:
        return records.input_position(wanted, names, count, model["names"][0])
    images = [at for at, shape in enumerate(shapes) if isinstance(shape, list) and len(shape) == 4]
    coloured = [at for at, mean in enumerate(means) if isinstance(mean, list) and len(mean) == 3]
    positions = images or coloured or list(range(count))
    if len({repr(_constants(model, at)) for at in positions}) > 1:
        choices = ", ".join(names[at] if at < len(names) else str(at) for at in positions)
        raise SideError(
            f"{shown(model['names'][0])} has several inputs that could take the image: {choices}. "
            "Pick one with --input."
        )
    return positions[0]
