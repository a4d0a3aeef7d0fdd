"""The words for how boxes are read and cut."""

import numpy as np

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.compare.boxes.sampling import KERNEL_FIELDS, differing_resamplers
from preproc_guard.compare.differences import Difference
from preproc_guard.explain.words import Wording, nouns
from preproc_guard.identify.boxes.recipe import GRIDS, STRETCH, BoxFormat, Cutter, Sampler, Slicer
from preproc_guard.identify.recovered import Cropping
from preproc_guard.pixels.regions import ALIGNED, CROP_AND_RESIZE, UNALIGNED
from preproc_guard.spec.constants import numbers
from preproc_guard.spec.resize import Resize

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
_CUTTER_FAULTS: dict[kinds.CutterField, str] = {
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


def box_order(found: kinds.BoxDifference, pair: CropPair) -> Wording:
    (who, reference), given, read = nouns(pair), found.given.order, found.read.order
    fix = f"Convert each box from {_NUMBERS[given]} to {_NUMBERS[read]} before the call."
    if isinstance(found, kinds.TakesXForY):
        fix = "Its crops are transposed too, so it takes x for y throughout. Index the image as image[y, x]."
    elif {given, read} == {"xyxy", "yxyx"}:
        fix = "boxes = boxes[..., [1, 0, 3, 2]]  # before the call"
    summary = f"{who} reads boxes as {read}, where {reference} has {given}."
    evidence = "Each of a box's numbers was raised in turn, and ramps showed how the crop's centre moved."
    return Wording(summary, _NUMBERS[given], _NUMBERS[read], evidence, fix)


def box_units(found: kinds.BoxDifference, pair: CropPair) -> Wording:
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
    fix = f"Resize each crop to {wanted}." + hint * (pair.observed.size == pair.expected.size.rotated())
    summary = "{} gives crops of another size than {}.".format(*nouns(pair))
    return Wording(summary, wanted, given, "The shape of its output.", fix)


def cutter(found: kinds.CutterDifference, pair: CropPair) -> Wording:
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


def unexplained(found: kinds.UnexplainedCrops, pair: CropPair) -> Wording:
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


def units_words(reading: BoxFormat) -> str:
    about = "about " if reading.is_rough else ""
    return {
        "pixels": "pixels" if reading.factor == 1 else f"numbers that it scales by {about}{reading.factor:g}",
        "normalized": "shares of the image's size, 0 to 1",
        "size-1": "shares of the image's size less one pixel",
        "crossed": "shares, with x scaled by the height and y by the width",
    }[reading.units]


def _rounding_words(cutter: Slicer) -> str:
    verb = {
        "truncate": "truncated",
        "floor": "rounded down",
        "round": "rounded, halves to even",
        "half-up": "rounded, halves up",
        "outward": "rounded outward",
    }[cutter.rounding]
    return f"{'first corner and size' if cutter.round_sizes else 'corners'} {verb}"


def _kernel_words(cutter: Slicer) -> str:
    enlarging = f", and {cutter.resize.enlarge_with} to enlarge" if cutter.resize.enlarge_with else ""
    return f"{cutter.resize.interpolation}{enlarging}"


def cutter_words(cutter: Cutter) -> str:
    if isinstance(cutter, Slicer):
        return f"a slice ({_rounding_words(cutter)}), resized with {_kernel_words(cutter)}"
    if cutter.kernel and cutter.grid == ALIGNED:
        return f"bin centres in the unrounded box, with the kernel of {cutter.kernel}"
    ratio = f", sampling_ratio {cutter.ratio}" if cutter.grid in (ALIGNED, UNALIGNED) else ""
    return f"{GRIDS[cutter.grid]}{ratio}{f', with the kernel of {cutter.kernel}' if cutter.kernel else ''}"


def edge_words(cutter: Cutter) -> str:
    if isinstance(cutter, Slicer) and cutter.stops_short:
        return "the box is clipped to W - 1 and H - 1"
    if cutter.outside is None or (isinstance(cutter, Sampler) and cutter.clips):
        return "the box is clipped to the image"
    value = numbers(cutter.outside if len(set(cutter.outside)) > 1 else cutter.outside[:1])
    return {
        "slice": f"the slice is padded with {value}",
        "roi-align": f"the edge pixel repeats once, then {value}",
        "cut": f"{value} beyond the outer pixels' centres",
        "blend": f"the edge blends into {value}",
        "repeat": "the edge pixel repeats",
    }[cutter.border if isinstance(cutter, Sampler) else "slice"]


def _fit_words(resize: Resize) -> str:
    hidden = (*KERNEL_FIELDS, "pad_value", "fit")
    return ", ".join(
        [resize.fit, *(f"{name} {value}" for name, value in resize.stated().items() if name not in hidden)]
    )


def how_to_cut(cutter: Cutter) -> str:
    if isinstance(cutter, Sampler) and cutter.grid in (ALIGNED, UNALIGNED) and not cutter.kernel:
        mode = "half_pixel" if cutter.grid == ALIGNED else "output_half_pixel"
        call = f"roi_align(..., sampling_ratio={cutter.ratio}, aligned={cutter.grid == ALIGNED})"
        return f'{call}\nIn ONNX, coordinate_transformation_mode="{mode}".'
    if isinstance(cutter, Sampler) and cutter.grid == CROP_AND_RESIZE and not cutter.kernel:
        return (
            "Sample row i bilinearly at y1 * (H - 1) + i * (y2 - y1) * (H - 1) / (h - 1), for y from 0 to 1."
        )
    return f"Take {cutter_words(cutter)}."


def field_words(field: kinds.CutterField, cutter: Cutter) -> str:
    if field in ("clip", "outside", "fill"):
        return edge_words(cutter)
    if field in ("fit", "anchor", "placing"):
        return _fit_words(cutter.resize if isinstance(cutter, Slicer) else STRETCH)
    if isinstance(cutter, Sampler):
        return GRIDS[cutter.grid] if field == "grid" else cutter_words(cutter)
    return {
        "rounding": _rounding_words(cutter),
        "end": "image[y1:y2 + 1, x1:x2 + 1]" if cutter.inclusive else "image[y1:y2, x1:x2]",
        "resampler": _kernel_words(cutter),
        "pad": numbers(cutter.pad),
    }.get(field) or cutter_words(cutter)
