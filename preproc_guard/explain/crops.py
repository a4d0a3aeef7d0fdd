"""The words for how boxes are read and cut."""

import numpy as np

from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.compare.boxes.sampling import differing_resamplers
from preproc_guard.compare.differences import (
    BoxDifference,
    CutterDifference,
    CutterField,
    Difference,
    TakesXForY,
    UnexplainedCrops,
)
from preproc_guard.explain.crop_words import cutter_words, field_words, how_to_cut, units_words
from preproc_guard.explain.words import Wording, nouns
from preproc_guard.identify.boxes.recipe import Sampler, Slicer
from preproc_guard.identify.recovered import Cropping
from preproc_guard.pixels.regions import ALIGNED, UNALIGNED

_NUMBERS = {
    "xyxy": "[x1, y1, x2, y2]",
    "yxyx": "[y1, x1, y2, x2]",
    "xywh": "[x1, y1, width, height]",
    "cxcywh": "[centre x, centre y, width, height]",
}
_ROUNDING_CODE = {
    "truncate": "int(v)",
    "floor": "math.floor(v)",
    "round": "round(v)",
    "half-up": "int(v + 0.5)",
    "outward": "math.floor(v) for the first two, and math.ceil(v) for the others",
}
_EDGE_FIX = "Treat the image's edge alike on both sides. If no box ever crosses it, pass --allow {}."
_CUTTER_FAULTS: dict[CutterField, str] = {
    "rounding": "rounds boxes another way",
    "end": "ends its slices one pixel elsewhere",
    "resampler": "resizes its slices with another resampler",
    "fit": "fits a box to the crop's size another way",
    "anchor": "puts a slice elsewhere in the crop",
    "placing": "rounds the resized slice's size or place another way",
    "pad": "pads with another value",
    "grid": "samples a box on another grid",
    "ratio": "takes another number of samples per bin",
    "kernel": "samples with another kernel",
    "method": "cuts boxes by another method",
    "clip": "clips boxes one pixel elsewhere",
    "outside": "treats a box that crosses the image's edge another way",
    "fill": "puts another value beyond the image's edge",
}


def box_order(found: BoxDifference, pair: CropPair) -> Wording:
    (who, reference), given, read = nouns(pair), found.given.order, found.read.order
    fix = f"Convert each box from {_NUMBERS[given]} to {_NUMBERS[read]} before the call."
    if isinstance(found, TakesXForY):
        fix = "Its crops are transposed too, so it takes x for y throughout. Index the image as image[y, x]."
    elif {given, read} == {"xyxy", "yxyx"}:
        fix = "boxes = boxes[..., [1, 0, 3, 2]]  # before the call"
    summary = f"{who} reads boxes as {read}, where {reference} has {given}."
    evidence = "Each of a box's numbers was raised in turn, and ramps showed how the crop's centre moved."
    return Wording(summary, _NUMBERS[given], _NUMBERS[read], evidence, fix)


def box_units(found: BoxDifference, pair: CropPair) -> Wording:
    given, read = found.given, found.read
    sizes = "[H, W, H, W]" if given.order == "yxyx" else "[W, H, W, H]"
    fix = f"Take the boxes as {units_words(given)}."
    if {(each.units, each.factor) for each in (given, read)} == {("pixels", 1), ("normalized", 1)}:
        operator = "/" if given.units == "pixels" else "*"
        fix = f"boxes = boxes {operator} {sizes}  # first, with the image's size"
    elif given.units == read.units:
        fix = f"Scale the boxes by {given.factor:g}. In RoiAlign, that is spatial_scale={given.factor:g}."
    elif given.units == "normalized":
        fix = "Scale x by the image's width and y by its height: H, W = image.shape[:2]"
    summary = "{} takes boxes in other units than {}.".format(*nouns(pair))
    evidence = "On a {}x{} image, one unit moves its crop by {:g} pixels in x and {:g} in y."
    evidence = evidence.format(*pair.size, *read.scale(pair.size))
    return Wording(summary, units_words(given), units_words(read), evidence, fix)


def orientation(_: Difference, pair: CropPair) -> Wording:
    ours, theirs = (recipe.turn for recipe in pair.recipes or ())
    summary = "{} rotates its crops another way than {}.".format(*nouns(pair))
    fix = "Check each flip, rotation and transpose between the cut and the model."
    return Wording(summary, ours, theirs, "Ramps in x and y run in other directions in its crops.", fix)


def size(_: Difference, pair: CropPair) -> Wording:
    wanted, given = ("width {}, height {}".format(*side.size) for side in pair.sides)
    hint = " cv2.resize and Pillow take (width, height), and torch takes (height, width)."
    fix = f"Resize each crop to {wanted}." + hint * (pair.observed.size == pair.expected.size.turned())
    summary = "{} gives crops of another size than {}.".format(*nouns(pair))
    return Wording(summary, wanted, given, "The shape of its output.", fix)


def cutter(found: CutterDifference, pair: CropPair) -> Wording:
    field, ours, theirs, fault = found.field, found.expected, found.observed, _CUTTER_FAULTS[found.field]
    right, wrong = field_words(field, ours), field_words(field, theirs)
    fix = {
        "end": f"crop = {right}",
        "pad": f"Pad with {right}.",
        **dict.fromkeys(("fit", "anchor", "placing"), f"Fit each box as {right}."),
        **dict.fromkeys(("outside", "fill"), _EDGE_FIX.format(found.code)),
    }.get(field) or how_to_cut(ours)
    if isinstance(ours, Slicer) and isinstance(theirs, Slicer):
        if field == "rounding":
            names = "x, y, w, h" if ours.round_sizes else "x1, y1, x2, y2"
            fix = f"For each v of {names}, in pixels, take {_ROUNDING_CODE[ours.rounding]}."
        elif field == "clip":
            fix = "Clip x2 and y2 to " + ("W - 1 and H - 1." if ours.stops_short else "W and H.")
        elif field == "resampler" and (both := differing_resamplers(ours.resize, theirs.resize)):
            fix = f"Resize each slice with {both[0].name} ({both[0].argument})."
    elif field == "grid" and {each.grid for each in (ours, theirs) if isinstance(each, Sampler)} == {
        ALIGNED,
        UNALIGNED,
    }:
        fault = "follows another half-pixel convention"
    who, reference = nouns(pair)
    evidence = "On noise, a replay of this gives its crops, and one of the expected way does not."
    return Wording(f"{who} {fault} than {reference}.", right, wrong, evidence, fix)


def unexplained(found: UnexplainedCrops, pair: CropPair) -> Wording:
    rows, columns = (np.flatnonzero(found.mask.any(axis=axis)) for axis in (1, 0))
    unknown = [
        f"{side.noun}'s {'values' if not side.is_linear else 'sampling' if known.reading else 'box format'}"
        for side, known in zip(pair.sides, pair.croppings, strict=True)
        if known.recipe is None
    ]
    return Wording(
        "{}'s crops differ from {}'s in a way that no convention explains.".format(*nouns(pair)),
        _known(pair.croppings[0]),
        _known(pair.croppings[1]),
        f"{found.spoiled} of {found.tried} unseen boxes differ. The worst is "
        f"[{', '.join(f'{edge:.2f}' for edge in found.edges)}] (xyxy, on {pair.size[0]}x{pair.size[1]}), "
        f"in the crop's rows {rows[0]} to {rows[-1]} and columns {columns[0]} to {columns[-1]}."
        + (f" Not identified: {' and '.join(unknown)}." if unknown else ""),
        "Look for a margin round the box, a box that is made square, a filter, or a change of contrast.",
    )


def unexplained_edges(found: Difference, pair: CropPair) -> Wording:
    return Wording(
        "{}'s crops differ from {}'s where a box reaches the image's edge.".format(*nouns(pair)),
        "the same crops",
        "other crops, in a way that no known convention reproduces",
        "Boxes inside the image show no such difference.",
        _EDGE_FIX.format(found.code),
    )


def _known(side: Cropping) -> str:
    reading = side.reading and f"{side.reading.order} boxes in {units_words(side.reading)}"
    sampling = side.recipe and cutter_words(side.recipe.cutter)
    return f"{reading or 'an unknown box format'}; {sampling or 'an unknown sampling'}"
