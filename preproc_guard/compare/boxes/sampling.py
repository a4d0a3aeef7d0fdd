"""How two recipes differ in cutting a box. A field counts if swapping it in alone changes the pixels."""

from dataclasses import replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.identify.boxes.recipe import GRIDS, Cutter, Sampler, Slicer
from preproc_guard.pixels.regions import ALIGNED, CROP_AND_RESIZE, UNALIGNED
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import Size
from preproc_guard.spec.constants import numbers
from preproc_guard.spec.resamplers import RESAMPLERS
from preproc_guard.spec.resize import Resize

_ROUNDING_CODE = {
    "truncate": "int(v)",
    "floor": "math.floor(v)",
    "round": "round(v)",
    "half-up": "int(v + 0.5)",
    "outward": "math.floor(v) for the first two, and math.ceil(v) for the others",
}
_KERNEL_FIELDS = ("interpolation", "enlarge_with", "round_pixels")
_FIT_FIELDS = ("fit", "shorter_side", "scale_to", "keep_aspect", "rescale", "upscale", "fill_height", "order")
_STRETCH = Resize(fit="stretch", interpolation="opencv-linear")
EDGE_FIX = "Treat the image's edge alike on both sides. If no box ever crosses it, pass --allow {}."


def find_sampling_faults(pair: CropPair) -> None:
    if not (pair.reference.recipe and pair.subject.recipe):
        return
    expected, observed = pair.reference.recipe.cutter, pair.subject.recipe.cutter
    if isinstance(expected, Slicer) and isinstance(observed, Slicer):
        _compare_slices(pair, expected, observed)
        _compare_fits(pair, expected, observed)
    elif isinstance(expected, Sampler) and isinstance(observed, Sampler):
        _compare_grids(pair, expected, observed)
        if expected.grid != observed.grid and expected.outside == observed.outside:
            return  # Each grid comes with its own border.
    else:
        _compare_methods(pair, expected, observed)
        return
    if pair.reference.knows_edges and pair.subject.knows_edges:
        _compare_edges(pair, expected, observed)


def _swap(
    pair: CropPair,
    changed: Cutter,
    code: str,
    what: str,
    words: tuple[str, str],
    fix: str,
    *,
    base: Cutter | None = None,
    edges: Array | None = None,
    size: Size | None = None,
) -> bool:
    recipe = pair.reference.recipe
    assert recipe
    recipe = replace(recipe, cutter=base or recipe.cutter)
    if changed == recipe.cutter:
        return False
    edges = pair.inner_boxes() if edges is None else edges
    effect = pair.effect_between(recipe, replace(recipe, cutter=changed), edges, size)
    if effect.is_real:
        pair.add(
            code,
            f"{pair.who} {what} than {pair.reference.noun}.",
            expected=words[0],
            observed=words[1],
            evidence="On noise, a replay of this gives its crops, and one of the expected way does not.",
            fix=fix,
            effect=effect,
        )
    return effect.is_real


def _compare_slices(pair: CropPair, expected: Slicer, observed: Slicer) -> None:
    if not pair.whole_only:
        changed = replace(expected, rounding=observed.rounding, round_sizes=observed.round_sizes)
        names = "x, y, w, h" if expected.round_sizes else "x1, y1, x2, y2"
        fix = f"For each v of {names}, in pixels, take {_ROUNDING_CODE[expected.rounding]}."
        words, size = (
            (expected.rounding_words, observed.rounding_words),
            probes.exact_size(pair.reference.crop),
        )
        edges = np.vstack(
            [make(size, pair.reference.crop) for make in (probes.fractional_boxes, probes.tied_boxes)]
        )
        _swap(
            pair, changed, "geometry.rounding", "rounds boxes another way", words, fix, edges=edges, size=size
        )
    ends = ("image[y1:y2, x1:x2]", "image[y1:y2 + 1, x1:x2 + 1]")
    words = ends[expected.inclusive], ends[observed.inclusive]
    changed = replace(expected, inclusive=observed.inclusive)
    _swap(
        pair, changed, "geometry.box-end", "ends its slices one pixel elsewhere", words, f"crop = {words[0]}"
    )
    wanted, found = expected.resize, observed.resize
    if wanted.interpolation and found.interpolation:
        names_differ = (wanted.interpolation, found.interpolation)
        if wanted.interpolation == found.interpolation:
            names_differ = (
                wanted.enlarge_with or wanted.interpolation,
                found.enlarge_with or found.interpolation,
            )
        one, other = (RESAMPLERS[name] for name in names_differ)
        detail = "kernel" if one.kernel != other.kernel else "grid" if one.grid != other.grid else "antialias"
        if detail == "antialias" and one.antialias == other.antialias:
            detail = "kernel"
        _swap(
            pair,
            replace(expected, resize=_with_kernel(wanted, found)),
            f"interpolation.{detail}",
            "resizes its slices with another resampler",
            (expected.kernel_words, observed.kernel_words),
            f"Resize each slice with {one.name} ({one.argument}).",
        )


def _compare_fits(pair: CropPair, expected: Slicer, observed: Slicer) -> None:
    wanted, found = expected.resize, _with_kernel(observed.resize, expected.resize)
    words = _fit_words(wanted), _fit_words(found)
    is_other_fit = any(getattr(wanted, name) != getattr(found, name) for name in _FIT_FIELDS)
    code, what = "geometry.rounding", "rounds the resized slice's size or place another way"
    if is_other_fit:
        code, what = "geometry.fit", "fits a slice to the crop's size another way"
    elif wanted.anchor != found.anchor:
        code, what = "geometry.anchor", "puts a slice elsewhere in the crop"
    edges = probes.whole_boxes(pair.size, pair.reference.crop, 40, seed=3) + 1 / 64
    fix = f"Fit each slice as {words[0]}."
    _swap(pair, replace(expected, resize=found), code, what, words, fix, edges=edges)
    if wanted.fit == found.fit and not _is_same_value(pair, expected.pad, observed.pad):
        words = numbers(expected.pad), numbers(observed.pad)
        changed = replace(expected, pad=observed.pad)
        _swap(pair, changed, "padding.value", "pads with another value", words, f"Pad with {words[0]}.")


def _compare_grids(pair: CropPair, expected: Sampler, observed: Sampler) -> None:
    words, fix = (str(expected), str(observed)), _how_to(expected)
    is_half_pixel = {expected.grid, observed.grid} == {ALIGNED, UNALIGNED}
    what = "follows another half-pixel convention" if is_half_pixel else "samples a box on another grid"
    grids = GRIDS[expected.grid], GRIDS[observed.grid]
    _swap(pair, replace(expected, grid=observed.grid), "interpolation.grid", what, grids, fix)
    if expected.grid.spacing == observed.grid.spacing == "bins" and expected.kernel == observed.kernel:
        changed = replace(expected, ratio=observed.ratio)
        _swap(
            pair,
            changed,
            "interpolation.sampling-ratio",
            "takes another number of samples per bin",
            words,
            fix,
        )
    changed = replace(expected, kernel=observed.kernel, ratio=1 if observed.kernel else expected.ratio)
    _swap(pair, changed, "interpolation.kernel", "samples with another kernel", words, fix)


def _compare_methods(pair: CropPair, expected: Cutter, observed: Cutter) -> None:
    """A slice against a grid. Their rounding, kernel and border all follow from that one choice."""
    slicer = expected if isinstance(expected, Slicer) else observed
    assert isinstance(slicer, Slicer)
    stretched = replace(slicer, resize=_with_kernel(_STRETCH, slicer.resize))
    base, changed = (stretched if each is slicer else each for each in (expected, observed))
    what, words = "cuts boxes by another method", (str(expected), str(observed))
    _swap(pair, changed, "interpolation.grid", what, words, _how_to(expected), base=base)
    if slicer.resize.fit != "stretch":
        base, changed = (slicer, stretched) if expected is slicer else (stretched, slicer)
        words = _fit_words(base.resize), _fit_words(changed.resize)
        what = "fits a box to the crop's size another way"
        _swap(pair, changed, "geometry.fit", what, words, f"Fit each box as {words[0]}.", base=base)


def _compare_edges(pair: CropPair, expected: Cutter, observed: Cutter) -> None:
    words, edges = (edge_words(expected), edge_words(observed)), pair.crossing_boxes()
    changed: Cutter
    if isinstance(expected, Sampler) and isinstance(observed, Sampler):
        border = observed.border if expected.grid == observed.grid else expected.border
        changed = replace(expected, border=border, clips=observed.clips)
    else:
        assert isinstance(expected, Slicer) and isinstance(observed, Slicer)
        if expected.outside is None and observed.outside is None:
            changed, what = (
                replace(expected, stops_short=observed.stops_short),
                "clips boxes one pixel elsewhere",
            )
            fix = "Clip x2 and y2 to " + ("W - 1 and H - 1." if expected.stops_short else "W and H.")
            _swap(pair, changed, "geometry.rounding", what, words, fix, edges=edges)
            return
        is_same_way = (expected.outside is None) == (observed.outside is None)
        changed = expected if is_same_way else replace(expected, outside=observed.outside)
    code, what = "geometry.outside", "treats a box that crosses the image's edge another way"
    if _swap(pair, changed, code, what, words, EDGE_FIX.format(code), edges=edges):
        return
    if expected.outside and observed.outside and not _is_same_value(pair, expected.outside, observed.outside):
        code, what = "padding.outside", "puts another value beyond the image's edge"
        _swap(
            pair,
            replace(expected, outside=observed.outside),
            code,
            what,
            words,
            EDGE_FIX.format(code),
            edges=edges,
        )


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


def _is_same_value(pair: CropPair, expected: tuple[float, ...], observed: tuple[float, ...]) -> bool:
    """As a pixel or as a tensor value, and under a channel swap in either order."""
    (true_mean, true_std), (mean, std) = pair.reference.constants, pair.subject.constants
    if len(mean) != len(true_mean):
        return True
    pixel = np.array(observed)
    readings = [
        pixel,
        (pixel - mean) / std * true_std + true_mean,
        *[pixel[::-1]] * pair.has("channel-order"),
    ]
    return any(np.abs(each - expected).max() < 0.51 for each in readings)


def _with_kernel(resize: Resize, donor: Resize) -> Resize:
    fields = {name: getattr(donor, name) for name in _KERNEL_FIELDS}
    return resize.model_copy(update=fields) if donor.interpolation else resize


def _fit_words(resize: Resize) -> str:
    hidden = (*_KERNEL_FIELDS, "pad_value", "fit")
    return ", ".join(
        [resize.fit, *(f"{name} {value}" for name, value in resize.stated().items() if name not in hidden)]
    )


def _how_to(cutter: Cutter) -> str:
    if isinstance(cutter, Sampler) and cutter.grid in (ALIGNED, UNALIGNED) and not cutter.kernel:
        mode = "half_pixel" if cutter.grid == ALIGNED else "output_half_pixel"
        call = f"roi_align(..., sampling_ratio={cutter.ratio}, aligned={cutter.grid == ALIGNED})"
        return f'{call}\nIn ONNX, coordinate_transformation_mode="{mode}".'
    if isinstance(cutter, Sampler) and cutter.grid == CROP_AND_RESIZE and not cutter.kernel:
        return (
            "Sample row i bilinearly at y1 * (H - 1) + i * (y2 - y1) * (H - 1) / (h - 1), for y from 0 to 1."
        )
    return f"Take {cutter}."
