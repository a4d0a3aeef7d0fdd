"""Which known way of cutting gives a side's very pixels.

Whole-number boxes hide the rounding, so they settle the fit and the kernel. Fractional boxes then settle the
rounding, and boxes that cross the image's edge settle what lies outside.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import get_args

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.stats import ROUNDING_NOISE, DiffStats
from preproc_guard.identify import tolerances
from preproc_guard.identify.boxes.measuring import CroppingSide, answered, mixed
from preproc_guard.identify.boxes.recipe import GRIDS, STRETCH, BoxFormat, CropRecipe, Cutter, Sampler, Slicer
from preproc_guard.pixels.regions import ALIGNED, Border, BoxGrid
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import WidthHeight
from preproc_guard.sides.base import Failure
from preproc_guard.spec.model import Orientation
from preproc_guard.spec.resamplers import RESAMPLERS, ResamplerName
from preproc_guard.spec.resize import Resize, Rounding
from preproc_guard.spec.roi import BoxRounding

_RATIOS = (0, 1, 2, 3, 4, 5, 6, 8)
# Pillow's resize(box=...), and cv2.warpAffine with INTER_CUBIC.
_FILTERED: tuple[tuple[BoxGrid, ResamplerName], ...] = (
    (ALIGNED, "pillow-bilinear"),
    (ALIGNED, "pillow-bicubic"),
    (ALIGNED, "pillow-lanczos"),
    (BoxGrid("starts"), "opencv-cubic"),
)
_BOXES_FOR_PADS = 40
_MOST_FITS = 4
_NUDGE = 1 / 64


@dataclass(frozen=True, eq=False)
class _Seen:
    image: Array
    box: Array
    levels: Array


def find_recipe(
    side: CroppingSide, reading: BoxFormat, turn: Orientation, size: WidthHeight, hint: Cutter | None
) -> CropRecipe | None:
    """Where several recipes give the same pixels, the one most like `hint` names them."""
    is_exact = reading.units == "pixels" or not any(int(n) & (int(n) - 1) for n in reading.scale(size))
    # Otherwise x / W * W may fall just short of a whole x.
    nudge = 0 if is_exact else _NUDGE * np.array([1, 1, 2, 2])
    whole = _observe(side, reading, size, probes.whole_boxes(size, side.known.size) + nudge)
    edges = [probes.fractional_boxes(size, side.known.size)]
    edges += [probes.tied_boxes(size, side.known.size)] * is_exact
    fractional = _observe(side, reading, size, np.vstack(edges))
    if len(whole) < 4 or not fractional:
        return None
    base = CropRecipe(reading, Slicer(STRETCH), side.known.size, turn)
    cutters = [hint] if isinstance(hint, Sampler) else []
    for grid in GRIDS:
        cutters += [Sampler(grid, ratio) for ratio in (_RATIOS if grid.spacing == "bins" else (1,))]
        cutters.append(Sampler(grid, kernel="opencv-nearest"))
    cutters += [Sampler(grid, kernel=name) for grid, name in _FILTERED]
    # A nearest sample of a whole box often lies midway between two pixels.
    sampled = [
        each
        for cutter in cutters
        if _error(each := replace(base, cutter=cutter), fractional if cutter.kernel else fractional + whole)
        is not None
    ]
    if sampled and not side.cropping.whole_only:
        return _best(sampled, fractional)
    roundings: list[tuple[BoxRounding, bool]] = list(product(get_args(BoxRounding), (False, True)))
    if isinstance(hint, Slicer):
        roundings.insert(0, (hint.rounding, hint.round_sizes))
    for slicer in _slicers(side, base, size, whole, nudge, hint):
        rounded = (replace(slicer, rounding=rounding, round_sizes=sizes) for rounding, sizes in roundings)
        if found := _best((replace(base, cutter=each) for each in rounded), fractional):
            return found
    return _best(sampled, fractional)


def with_edges(side: CroppingSide, recipe: CropRecipe, size: WidthHeight) -> CropRecipe | None:
    """The recipe with its handling of the image's edge, as far as the side answers for such boxes."""
    edges, cutter = probes.nudged(probes.crossing_boxes(size)), recipe.cutter
    seen = _observe(side, recipe.reading, size, edges)
    values = [(0.0,)] + [_value(each.levels[i, i]) for each in seen[1:2] for i in (-1, 0)]
    values += [
        _value(each.levels[len(each.levels) * 5 // 6, each.levels.shape[1] * 5 // 6]) for each in seen[1:2]
    ]
    cutters: list[Cutter]
    if isinstance(cutter, Slicer):
        cutters = [replace(cutter, outside=value) for value in (None, *values)]
        cutters.append(replace(cutter, stops_short=True))
        if cutter.rounding in ("truncate", "floor"):  # These part only below zero.
            other = replace(cutter, rounding="floor" if cutter.rounding == "truncate" else "truncate")
            cutters += [replace(other, outside=value) for value in values]
    else:
        choices = product((False, True), get_args(Border), values)
        cutters = [
            replace(cutter, clips=clips, border=border, outside=value) for clips, border, value in choices
        ]
    return _best((replace(recipe, cutter=each) for each in cutters), seen) if len(seen) > 1 else None


def _observe(side: CroppingSide, reading: BoxFormat, size: WidthHeight, edges: Array) -> list[_Seen]:
    image, boxes = probes.scene(size), side.numbers(reading, edges, size)
    pixels, crops = mixed(side.known, image), side.levels(image, boxes)
    answers = zip(boxes, crops, strict=True)
    return [_Seen(pixels, box, crop) for box, crop in answers if not isinstance(crop, Failure)]


def _error(recipe: CropRecipe, seen: Sequence[_Seen]) -> float | None:
    """None as soon as one crop differs by more than rounding."""
    total = 0.0
    for each in seen:
        stats = DiffStats.of(recipe.replay(each.image, each.box) - each.levels, ROUNDING_NOISE)
        if stats.is_error:
            return None
        total += stats.mean
    return total


def _best(recipes: Iterable[CropRecipe], seen: Sequence[_Seen]) -> CropRecipe | None:
    """The closest that fits. An earlier one keeps its place against a gain that is only noise."""
    best, least = None, np.inf
    for recipe in recipes:
        error = _error(recipe, seen)
        if error is not None and error < least - tolerances.SAME_RECIPE * len(seen):
            best, least = recipe, error
        if least <= tolerances.SAME_RECIPE * len(seen):
            break
    return best


def _slicers(
    side: CroppingSide,
    base: CropRecipe,
    size: WidthHeight,
    whole: list[_Seen],
    nudge: Array | int,
    hint: Cutter | None,
) -> Iterator[Slicer]:
    """Those that give the crops of whole boxes."""
    covered, pad = _coverage(side, base.reading, size, nudge)
    hinted = [hint.resize] if isinstance(hint, Slicer) else []
    ends: list[tuple[BoxRounding, bool]] = [("truncate", False), ("truncate", True)]
    if np.any(nudge):
        # On nudged boxes, rounding outward looks just like truncating and including the far corner.
        ends.insert(2 if isinstance(hint, Slicer) and hint.inclusive else 1, ("outward", False))
    for rounding, inclusive in ends:
        fits: dict[object, CropRecipe] = {}
        for resize in (*hinted, *_fits()):
            recipe = replace(base, cutter=Slicer(resize, pad or (0.0,), rounding, inclusive=inclusive))
            if resize.order == "fit-first" or all(
                _covers(recipe, box, size, *rest) for box, *rest in covered
            ):
                fits.setdefault(tuple(recipe.plan(box, size) for box, *_ in covered), recipe)
        for recipe in list(fits.values())[: _MOST_FITS + 3]:
            if slicer := _with_resamplers(recipe, size, whole):
                yield slicer


@cache
def _fits() -> list[Resize]:
    def made(fit: str, **fields: object) -> Resize:
        return Resize.model_validate({"fit": fit, "interpolation": "opencv-linear", **fields})

    places = [{"offset_rounding": each} for each in ("floor", "ceil", "round")]
    places += [{"anchor": each} for each in ("top-left", "left", "top")]
    rules = [{}, {"arithmetic": "exact"}, {"pin_side": True}, {"arithmetic": "float32"}]
    roundings = ("round", *(each for each in get_args(Rounding) if each != "round"))
    letterboxes = [
        made("letterbox", size_rounding=rounding, **kind, **place, **rule)
        for kind, place, rounding, rule in product(
            ({}, {"upscale": False}, {"fill_height": True}), places, roundings, rules
        )
    ]
    squared = [made("letterbox", order="fit-first", **place) for place in (places[0], places[3])]
    cropped_first = made("crop", order="fit-first", offset_rounding="floor")
    return [STRETCH, made("crop"), *letterboxes, *squared, cropped_first]


def _coverage(
    side: CroppingSide, reading: BoxFormat, size: WidthHeight, nudge: Array | int
) -> tuple[list[tuple[Array, int, int, int, int]], tuple[float, ...] | None]:
    """Each box with the columns and rows that hold picture, and the value of the rest."""
    covered, pad = [], None
    for count in (5, _BOXES_FOR_PADS):
        boxes = side.numbers(reading, probes.whole_boxes(size, side.known.size, count, seed=3) + nudge, size)
        black, white = (answered(side.levels(probes.solid((level,) * 3, size), boxes)) for level in (0, 255))
        for box, low, high in zip(boxes, black, white, strict=False):
            picture = np.abs(high - low).max(axis=2) > 0.5
            columns, rows = np.flatnonzero(picture.any(axis=0)), np.flatnonzero(picture.any(axis=1))
            if rows.size:
                covered.append((box, int(columns[0]), int(columns[-1]) + 1, int(rows[0]), int(rows[-1]) + 1))
            if not picture.all():
                pad = _value(np.median(low[~picture], axis=0))
        if pad is None:
            break
    return covered, pad


def _covers(recipe: CropRecipe, box: Array, size: WidthHeight, *bounds: int) -> bool:
    plan = recipe.plan(box, size)
    return (plan.x.covered, plan.y.covered) == (range(*bounds[:2]), range(*bounds[2:]))


def _with_resamplers(recipe: CropRecipe, size: WidthHeight, whole: list[_Seen]) -> Slicer | None:
    """Code often shrinks with one resampler and enlarges with another."""
    slicer = recipe.cutter
    assert isinstance(slicer, Slicer)

    def using(name: str | None, enlarging: str | None = None) -> Slicer:
        update = {"interpolation": name, "enlarge_with": enlarging, "round_pixels": False}
        return replace(slicer, resize=slicer.resize.model_copy(update=update))

    if not slicer.resize.rescale:
        return slicer if _error(recipe, whole) is not None else None
    names = list(dict.fromkeys([slicer.resize.interpolation, *RESAMPLERS]))
    shrunk = [each for each in whole if recipe.plan(each.box, size).shrinks]
    found = _best((replace(recipe, cutter=using(name)) for name in names), shrunk or whole)
    if found is None:
        return None
    assert isinstance(found.cutter, Slicer)
    enlarged = [each for each in whole if each not in shrunk]
    if _error(found, enlarged) is None:
        name = found.cutter.resize.interpolation
        found = _best((replace(recipe, cutter=using(name, other)) for other in names), enlarged)
    return found.cutter if found and isinstance(found.cutter, Slicer) else None


def _value(pixel: Array) -> tuple[float, ...]:
    return tuple(round(float(level), 2) + 0.0 for level in pixel)
