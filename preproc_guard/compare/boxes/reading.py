"""How two sides differ in reading a box, and in the size and turn of their crops."""

from dataclasses import replace

import numpy as np

from preproc_guard.compare.boxes.pair import CropPair, Effect
from preproc_guard.identify.boxes.recipe import BoxFormat, CropRecipe, Sampler
from preproc_guard.pixels.orientation import axes_of
from preproc_guard.pixels.regions import ALIGNED
from preproc_guard.probes import boxes as probes

_NUMBERS = {
    "xyxy": "[x1, y1, x2, y2]",
    "yxyx": "[y1, x1, y2, x2]",
    "xywh": "[x1, y1, width, height]",
    "cxcywh": "[centre x, centre y, width, height]",
}
_ROUGHLY = 0.08


def same_units(one: BoxFormat, other: BoxFormat) -> bool:
    within = _ROUGHLY if one.is_rough and other.is_rough else 0
    return one.units == other.units and abs(one.factor / other.factor - 1) <= within


def find_box_faults(pair: CropPair) -> None:
    reference, subject, given = pair.reference, pair.subject, pair.reference.reading
    turns = [side.recipe.turn for side in (reference, subject) if side.recipe]
    is_swapped = len(turns) == 2 and axes_of(turns[0])[0] != axes_of(turns[1])[0]
    # Taking x for y throughout misreads the box and transposes the crop, and is one mistake.
    orders = {side.reading.order for side in (reference, subject) if side.reading}
    takes_x_for_y = orders == {"xyxy", "yxyx"} and set(turns) == {"none", "transpose"}
    if given and (read := subject.reading):
        if read.order != given.order:
            _other_order(pair, given, read, takes_x_for_y)
        if not same_units(given, read):
            _other_units(pair, given, read)
    if reference.recipe and len(set(turns)) == 2 and not takes_x_for_y:
        changed = replace(reference.recipe, turn=turns[1])
        effect = pair.effect_between(reference.recipe, changed, pair.inner_boxes())
        detail = (
            "transpose" if "trans" in "".join(turns) else "flip" if "flip" in "".join(turns) else "rotation"
        )
        pair.add(
            f"orientation.{detail}",
            f"{pair.who} turns its crops another way than {reference.noun}.",
            expected=turns[0],
            observed=turns[1],
            evidence="Ramps in x and y run in other directions in its crops.",
            fix="Check each flip, rotation and transpose between the cut and the model.",
            effect=replace(effect, shift=None),
        )
    if subject.crop != reference.crop and not (is_swapped and subject.crop == reference.crop[::-1]):
        wanted, found = (f"width {side.crop[0]}, height {side.crop[1]}" for side in (reference, subject))
        hint = " cv2.resize and Pillow take (width, height), and torch takes (height, width)."
        pair.add(
            "geometry.size",
            f"{pair.who} gives crops of another size than {reference.noun}.",
            expected=wanted,
            observed=found,
            evidence="The shape of its output.",
            fix=f"Resize each crop to {wanted}." + hint * (subject.crop == reference.crop[::-1]),
            effect=None,
        )


def _other_order(pair: CropPair, given: BoxFormat, read: BoxFormat, takes_x_for_y: bool) -> None:
    fix = f"Convert each box from {_NUMBERS[given.order]} to {_NUMBERS[read.order]} before the call."
    if takes_x_for_y:
        fix = "Its crops are transposed too, so it takes x for y throughout. Index the image as image[y, x]."
    elif {given.order, read.order} == {"xyxy", "yxyx"}:
        fix = "boxes = boxes[..., [1, 0, 3, 2]]  # before the call"
    pair.add(
        "geometry.box-order",
        f"{pair.who} reads boxes as {read.order}, where {pair.reference.noun} has {given.order}.",
        expected=_NUMBERS[given.order],
        observed=_NUMBERS[read.order],
        evidence="Each of a box's numbers was raised in turn, and ramps showed how the crop's centre moved.",
        fix=fix,
        effect=_misreading(pair, given, replace(given, order=read.order)),
    )


def _other_units(pair: CropPair, given: BoxFormat, read: BoxFormat) -> None:
    sizes = "[H, W, H, W]" if given.order == "yxyx" else "[W, H, W, H]"
    fix = f"Take the boxes as {given.units_words}."
    if {replace(each, order="xyxy") for each in (given, read)} == {
        BoxFormat("xyxy"),
        BoxFormat("xyxy", "normalized"),
    }:
        fix = (
            f"boxes = boxes {'/' if given.units == 'pixels' else '*'} {sizes}  # first, with the image's size"
        )
    elif given.units == read.units:
        fix = f"Scale the boxes by {given.factor:g}. In RoiAlign, that is spatial_scale={given.factor:g}."
    elif given.units == "normalized":
        fix = "Scale x by the image's width and y by its height: H, W = image.shape[:2]"
    pair.add(
        "geometry.box-units",
        f"{pair.who} takes boxes in other units than {pair.reference.noun}.",
        expected=given.units_words,
        observed=read.units_words,
        evidence="On a {}x{} image, one unit moves its crop by {:g} pixels in x and {:g} in y.".format(
            *pair.size, *read.scale(pair.size)
        ),
        fix=fix,
        effect=_misreading(pair, given, replace(read, order=given.order)),
    )


def _misreading(pair: CropPair, given: BoxFormat, read: BoxFormat) -> Effect:
    """With one sample per pixel, since a misread box may be thousands of times too large."""
    image, boxes = probes.scene(pair.size, seed=1), given.numbers(pair.inner_boxes(), pair.size)
    right, wrong = (CropRecipe(each, Sampler(ALIGNED), pair.reference.crop) for each in (given, read))
    shift = float(np.abs(read.edges(boxes, pair.size) - given.edges(boxes, pair.size)).max())
    return pair.effect_of((wrong.replay(image, box) - right.replay(image, box) for box in boxes), shift)
