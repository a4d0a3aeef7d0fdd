"""From a side as the user gave it to its description."""

from dataclasses import replace
from itertools import islice

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import SideError
from preproc_guard.identify.boxes.calling import Caller, Trial, working_calls
from preproc_guard.identify.boxes.measuring import CroppingSide, measure_reading, measure_transform
from preproc_guard.identify.boxes.recipe import BoxFormat, recipe_of
from preproc_guard.identify.boxes.search import find_recipe, with_edges
from preproc_guard.identify.measure.pixel_transform import CHANNEL_NAMES, MIXES, PixelTransform
from preproc_guard.identify.recovered import Cropping
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import WidthHeight
from preproc_guard.runtime.cropping import crop_boxes
from preproc_guard.runtime.normalizing import Normalizer
from preproc_guard.sides.base import Failure, Takes
from preproc_guard.sides.compiled import CompiledSide
from preproc_guard.sides.function import FunctionSide
from preproc_guard.spec.model import Orientation
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.functions.client import FunctionWorker

_MOST_TRIALS = 6
_SMALLEST_TO_MEASURE = 128
_MIRRORED = {"R": "B", "B": "R", "luma": "luma with R and B swapped", "luma with R and B swapped": "luma"}


def cropping_of_spec(side: CompiledSide, name: str) -> CroppingSide:
    """Stated, not measured."""
    spec = side.spec
    if spec.roi is None:
        raise SideError("It has no `roi` section, so it does not say how boxes become crops.")
    normalizer, recipe, names = Normalizer(spec), recipe_of(spec), CHANNEL_NAMES[spec.color]

    def cut(image: Array, boxes: Array) -> list[Array | Failure]:
        return list(crop_boxes(spec, normalizer, image, boxes, "rgb"))

    mean, std = np.array(spec.mean_values), np.array(spec.std_values)
    if spec.rknn.normalize_on == "npu":
        side.learn(npu=NpuStage(spec.mean_values, spec.std_values, "the spec"))
        mean, std = np.zeros_like(std), np.ones_like(std)
    cropping = Cropping(recipe.reading, recipe.reading, recipe, knows_edges=True)
    probed = CroppingSide(name, side, cut, np.zeros(spec.shape, np.float32), cropping)
    probed.learn(
        transform=PixelTransform(1 / std, -mean / std, np.array([MIXES[each] for each in names]), names)
    )
    return probed


def identify_cropping(
    side: FunctionSide, name: str, takes: Takes | None, reference: Cropping | None, source: WidthHeight | None
) -> CroppingSide:
    assert isinstance(side.worker, FunctionWorker)
    fixed = source if source and min(source) >= _SMALLEST_TO_MEASURE else None
    expects_normalized = reference is not None and reference.units.units != "pixels"
    trials = working_calls(side.worker, takes, fixed or probes.TRIAL_SIZE, expects_normalized)
    tried: list[tuple[Trial, CroppingSide]] = []
    # Not raising is weak evidence: a column of indices, for one, may be taken for x1.
    for trial in islice(trials, _MOST_TRIALS):
        cropping = Cropping(trial.units, whole_only=trial.caller.box_form.whole)
        probed = CroppingSide(name, side, trial.caller, trial.crop, cropping)
        probed.learn(is_random=trial.is_random)
        if not trial.is_random:
            _measure_colors(probed, trial.caller, takes, fixed or probes.TRIAL_SIZE)
        tried.append((trial, probed))
        if trial.is_random or not (probed.known.is_linear or trial.is_tiny):
            break
        size = fixed or probes.exact_size(probed.known.size)
        if probed.known.is_linear and (found := measure_reading(probed, size)):
            _find_cutter(probed, *found, size, reference)
            tried = tried[-1:]
            break
    trial, probed = min(tried, key=lambda each: each[0].is_tiny)
    image_form = trial.caller.image_form
    order = f" in {takes.upper()} order" if takes in ("rgb", "bgr") else ""
    side.learn(
        form=f"function, called with {image_form}{order} and {trial.caller.box_form}",
        color_undecided=image_form.is_bare and not takes and not probed.cropping.is_feature_map,
    )
    return probed


def _measure_colors(side: CroppingSide, caller: Caller, takes: Takes | None, size: WidthHeight) -> None:
    measure_transform(side, size)
    transform = side.known.transform if side.known.is_linear else None
    if caller.image_form.floats and transform and transform.is_raw:
        side.learn_cropping(is_feature_map=not takes)
    elif caller.image_form.floats:
        # Code that was written for 0 to 255 never amplifies its input, and does not saturate on it.
        if transform is None or transform.gain.min() > 1.5:
            caller.white = 1.0
            measure_transform(side, size)
        side.learn_cropping(assumed_white=caller.white)


def _find_cutter(
    side: CroppingSide, found: BoxFormat, turn: Orientation, size: WidthHeight, reference: Cropping | None
) -> None:
    side.learn_cropping(units=found, reading=found)
    hint = reference.recipe.cutter if reference and reference.recipe else None
    readings = [] if found.is_rough else [found]
    if found.units == "normalized":
        readings.append(replace(found, units="size-1"))
    for reading in readings:
        if recipe := find_recipe(side, reading, turn, size, hint):
            complete = with_edges(side, recipe, size)
            side.learn_cropping(reading=reading, recipe=complete or recipe, knows_edges=complete is not None)
            return


def assume_array_order(reference: CroppingSide, probed: CroppingSide) -> None:
    """A side that does not say what it takes is fed BGR if that makes the channels agree."""
    if reference.cropping.is_feature_map and probed.cropping.is_feature_map:
        return
    for side, other in ((probed, reference), (reference, probed)):
        ours, theirs = side.known.transform, other.known.transform
        if ours and theirs and (side.side.info.color_undecided or side.cropping.is_feature_map):
            mirrored = tuple(_MIRRORED.get(name, name) for name in ours.names)
            if mirrored == theirs.names != ours.names and isinstance(side.cut, Caller):
                side.cut.feeds_bgr = True
                side.learn(transform=replace(ours, mix=ours.mix[:, ::-1].copy(), names=mirrored))
