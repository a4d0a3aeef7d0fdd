"""How two sides differ in reading a box, and in the size and rotation of their crops."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.boxes.pair import CropPair, Effect
from preproc_guard.compare.differences import Difference
from preproc_guard.compare.orientation import orientation_code, rotation_between
from preproc_guard.identify import tolerances
from preproc_guard.identify.boxes.recipe import BoxFormat, CropRecipe, Sampler
from preproc_guard.pixels.orientation import axes_of
from preproc_guard.pixels.regions import ALIGNED
from preproc_guard.probes import boxes as probes


def same_units(one: BoxFormat, other: BoxFormat) -> bool:
    within = tolerances.SAME_BOX_SCALE if one.is_rough and other.is_rough else 0
    return one.units == other.units and abs(one.factor / other.factor - 1) <= within


def find_box_faults(pair: CropPair) -> Iterator[Difference]:
    given, read = (each.reading for each in pair.croppings)
    turns = [recipe.turn for recipe in pair.recipes or ()]
    # Taking x for y throughout misreads the box and transposes the crop, and is one mistake.
    orders = {each.order for each in (given, read) if each}
    takes_x_for_y = orders == {"xyxy", "yxyx"} and set(turns) == {"none", "transpose"}
    if given and read and read.order != given.order:
        stats, _, shift = _misreading(pair, given, replace(given, order=read.order))
        kind = kinds.TakesXForY if takes_x_for_y else kinds.OtherBoxOrder
        yield kind("geometry.box-order", stats, box_shift=shift, given=given, read=read)
    if given and read and not same_units(given, read):
        stats, _, shift = _misreading(pair, given, replace(read, order=given.order))
        yield kinds.OtherBoxUnits("geometry.box-units", stats, box_shift=shift, given=given, read=read)
    if pair.recipes and len(set(turns)) == 2 and not takes_x_for_y:
        effect = pair.effect_between(
            pair.recipes[0], replace(pair.recipes[0], turn=turns[1]), pair.inner_boxes()
        )
        yield kinds.OtherCropOrientation(orientation_code(rotation_between(*turns)), effect.stats)
    is_swapped = len({axes_of(turn)[0] for turn in turns}) == 2
    if pair.observed.size not in (pair.expected.size, is_swapped and pair.expected.size.rotated()):
        yield kinds.OtherCropSize("geometry.size")


def _misreading(pair: CropPair, given: BoxFormat, read: BoxFormat) -> Effect:
    """With one sample per pixel, since a misread box may be thousands of times too large."""
    image, boxes = probes.scene(pair.size, seed=1), given.numbers(pair.inner_boxes(), pair.size)
    right, wrong = (CropRecipe(each, Sampler(ALIGNED), pair.expected.size) for each in (given, read))
    shift = float(np.abs(read.edges(boxes, pair.size) - given.edges(boxes, pair.size)).max())
    return pair.effect_of((wrong.replay(image, box) - right.replay(image, box) for box in boxes), shift)
