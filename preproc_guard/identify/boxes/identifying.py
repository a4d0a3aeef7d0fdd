"""From a side as the user gave it to its profile."""

from dataclasses import replace
from itertools import islice

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import SideError
from preproc_guard.identify.boxes.calling import Trial, working_calls
from preproc_guard.identify.boxes.measuring import measure_reading, measure_transform
from preproc_guard.identify.boxes.profile import CroppingSide
from preproc_guard.identify.boxes.recipe import recipe_of
from preproc_guard.identify.boxes.search import find_recipe, with_edges
from preproc_guard.identify.measure.pixel_transform import MIXES, PixelTransform
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import Size
from preproc_guard.runtime.cropping import crop_boxes
from preproc_guard.runtime.normalizing import Normalizer
from preproc_guard.sides.base import Failure, Side, Takes
from preproc_guard.sides.compiled import CompiledSide
from preproc_guard.sides.function import FunctionSide
from preproc_guard.spec.model import Orientation, Spec
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.functions.client import FunctionWorker

_MOST_TRIALS = 6
_SMALLEST_TO_MEASURE = 128


def identify(
    side: Side, name: str, takes: Takes | None, reference: CroppingSide | None, source: Size | None
) -> CroppingSide:
    label = side.info.label
    try:
        if takes == "frame":
            raise SideError(f"With --roi, --{name}-takes is one of path, pil, bgr, rgb, not {takes!r}.")
        if isinstance(side, FunctionSide):
            assert isinstance(side.worker, FunctionWorker)
            return _of_function(side.worker, name, label, takes, reference, source)
        assert isinstance(side, CompiledSide)
        if side.spec.roi is None:
            raise SideError("It has no `roi` section, so it does not say how boxes become crops.")
    except SideError as error:
        raise SideError(f"Cannot use {label} as the {name} side. {error}") from error
    return of_spec(side.spec, name, label)


def of_spec(spec: Spec, name: str, label: str = "the spec") -> CroppingSide:
    """Stated, not measured."""
    normalizer, recipe = Normalizer(spec), recipe_of(spec)

    def run(image: Array, boxes: Array) -> list[Array | Failure]:
        return list(crop_boxes(spec, normalizer, image, boxes, "rgb"))

    side = CroppingSide(name, label, "spec", run, recipe.crop, recipe.reading, is_spec=True, knows_edges=True)
    side.reading, side.recipe = recipe.reading, recipe
    mean, std = np.array(spec.mean_values), np.array(spec.std_values)
    names = ("luma",) if spec.color == "gray" else tuple(spec.color.upper())
    side.transform = PixelTransform(1 / std, -mean / std, np.array([MIXES[each] for each in names]), names)
    if spec.rknn.normalize_on == "npu":
        side.transform = replace(side.transform, gain=np.ones_like(std), offset=np.zeros_like(std))
        side.npu = NpuStage(spec.mean_values, spec.std_values, "the spec")
    return side


def _of_function(
    worker: FunctionWorker,
    name: str,
    label: str,
    takes: Takes | None,
    reference: CroppingSide | None,
    source: Size | None,
) -> CroppingSide:
    fixed = source if source and min(source) >= _SMALLEST_TO_MEASURE else None
    expects_normalized = reference is not None and reference.units.units != "pixels"
    trials = working_calls(worker, takes, fixed or probes.TRIAL_SIZE, expects_normalized)
    tried: list[tuple[bool, CroppingSide]] = []
    # Not raising is weak evidence: a column of indices, for one, may be taken for x1.
    for trial in islice(trials, _MOST_TRIALS):
        size = fixed or probes.exact_size(trial.size)
        side = CroppingSide(name, label, "function", trial.caller, trial.size, trial.units, worker.location)
        side.is_random, side.whole_only = trial.is_random, trial.caller.box_form.whole
        if not side.is_random:
            _measure_colors(side, trial, takes, fixed or probes.TRIAL_SIZE)
        _describe(side, trial, takes)
        tried.append((trial.is_tiny, side))
        if side.is_random or not (side.is_linear or trial.is_tiny):
            break
        if side.is_linear and (found := measure_reading(side, size)):
            side.units = side.reading = found[0]
            _find_cutter(side, found[1], size, reference)
            return side
    return min(tried, key=lambda each: each[0])[1]


def _measure_colors(side: CroppingSide, trial: Trial, takes: Takes | None, size: Size) -> None:
    caller, form = trial.caller, trial.caller.image_form
    side.transform = measure_transform(side, size)
    keeps_values = bool(side.transform and side.is_linear and side.transform.is_raw)
    if form.floats and not keeps_values:
        # Code that was written for 0 to 255 never amplifies its input, and does not saturate on it.
        if side.transform is None or not side.is_linear or side.transform.gain.min() > 1.5:
            caller.white = 1.0
            side.transform = measure_transform(side, size)
        side.not_checked.append(
            f"the range of the floats that {side.label} is given (0 to {caller.white:g} was assumed)"
        )
    side.is_feature_map = form.floats and keeps_values and not takes
    side.color_undecided = form.is_bare and not takes and not side.is_feature_map


def _describe(side: CroppingSide, trial: Trial, takes: Takes | None) -> None:
    order = f" in {takes.upper()} order" if takes in ("rgb", "bgr") else ""
    side.form = f"function, called with {trial.caller.image_form}{order} and {trial.caller.box_form}"
    if side.whole_only:
        side.not_checked.append(f"how boxes are rounded before {side.label}, which takes only whole numbers")


def _find_cutter(side: CroppingSide, turn: Orientation, size: Size, reference: CroppingSide | None) -> None:
    assert side.reading
    hint = reference.recipe.cutter if reference and reference.recipe else None
    readings = [] if side.reading.is_rough else [side.reading]
    if side.reading.units == "normalized":
        readings.append(replace(side.reading, units="size-1"))
    for reading in readings:
        if recipe := find_recipe(side, reading, turn, size, hint):
            complete = with_edges(side, recipe, size)
            side.reading, side.recipe, side.knows_edges = reading, complete or recipe, complete is not None
            return
