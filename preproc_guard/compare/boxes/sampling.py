"""How two recipes differ in cutting a box. A field counts if swapping it in alone changes the pixels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare import differences as kinds
from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.compare.differences import Difference
from preproc_guard.compare.interpolation import aspect_between
from preproc_guard.compare.padding import pad_errors
from preproc_guard.findings.finding import Severity
from preproc_guard.identify import tolerances
from preproc_guard.identify.boxes.recipe import STRETCH, Cutter, Sampler, Slicer
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import WidthHeight
from preproc_guard.spec.resamplers import RESAMPLERS, Resampler
from preproc_guard.spec.resize import Resize

KERNEL_FIELDS = ("interpolation", "enlarge_with", "round_pixels")
_FIT_FIELDS = ("fit", "shorter_side", "scale_to", "keep_aspect", "rescale", "upscale", "fill_height", "order")


class _Swap(NamedTuple):
    code: str
    field: kinds.CutterField
    base: Cutter
    changed: Cutter
    edges: Array | None = None
    size: WidthHeight | None = None


def find_sampling_faults(pair: CropPair) -> Iterator[Difference]:
    if not pair.recipes:
        return
    recipe, expected, observed = pair.recipes[0], pair.recipes[0].cutter, pair.recipes[1].cutter
    if isinstance(expected, Slicer) and isinstance(observed, Slicer):
        swaps = [*_of_slices(pair, expected, observed), *_of_fits(pair, expected, observed)]
    elif isinstance(expected, Sampler) and isinstance(observed, Sampler):
        swaps = list(_of_grids(expected, observed))
    else:
        swaps = list(_of_methods(expected, observed))
    for code, field, base, changed, edges, size in (*swaps, *_of_edges(pair, expected, observed)):
        if changed == base:
            continue
        boxes = pair.inner_boxes() if edges is None else edges
        effect = pair.effect_between(
            replace(recipe, cutter=base), replace(recipe, cutter=changed), boxes, size
        )
        if effect.is_real:
            kind = {"outside": kinds.OtherOutside, "fill": kinds.OtherFill}.get(field, kinds.CutterDifference)
            severity: Severity | None = "warning" if code == "geometry.rounding" else None
            found = kind(code, effect.stats, field=field, expected=expected, observed=observed)
            yield replace(found, severity=severity, box_shift=effect.shift)


def _of_slices(pair: CropPair, expected: Slicer, observed: Slicer) -> Iterator[_Swap]:
    if not pair.whole_only:
        changed = replace(expected, rounding=observed.rounding, round_sizes=observed.round_sizes)
        size = probes.exact_size(pair.expected.size)
        edges = np.vstack(
            [make(size, pair.expected.size) for make in (probes.fractional_boxes, probes.tied_boxes)]
        )
        yield _Swap("geometry.rounding", "rounding", expected, changed, edges, size)
    yield _Swap("geometry.box-end", "end", expected, replace(expected, inclusive=observed.inclusive))
    if resamplers := differing_resamplers(expected.resize, observed.resize):
        changed = replace(expected, resize=_with_kernel(expected.resize, observed.resize))
        yield _Swap(f"interpolation.{aspect_between(*resamplers)}", "resampler", expected, changed)


def differing_resamplers(wanted: Resize, found: Resize) -> tuple[Resampler, Resampler] | None:
    """Those that shrink, or those that enlarge where the first are the same."""
    ours, theirs = wanted.interpolation, found.interpolation
    if ours and ours == theirs:
        ours, theirs = wanted.enlarge_with or ours, found.enlarge_with or theirs
    return (RESAMPLERS[ours], RESAMPLERS[theirs]) if ours and theirs else None


def _of_fits(pair: CropPair, expected: Slicer, observed: Slicer) -> Iterator[_Swap]:
    wanted, found = expected.resize, _with_kernel(observed.resize, expected.resize)
    changed = replace(expected, resize=found)
    edges = probes.whole_boxes(pair.size, pair.expected.size, 40, seed=3) + 1 / 64
    if any(getattr(wanted, name) != getattr(found, name) for name in _FIT_FIELDS):
        yield _Swap("geometry.fit", "fit", expected, changed, edges)
    elif wanted.anchor != found.anchor:
        yield _Swap("geometry.anchor", "anchor", expected, changed, edges)
    else:
        yield _Swap("geometry.rounding", "placing", expected, changed, edges)
    if wanted.fit == found.fit and not _is_same_value(pair, expected.pad, observed.pad):
        yield _Swap("padding.value", "pad", expected, replace(expected, pad=observed.pad))


def _of_grids(expected: Sampler, observed: Sampler) -> Iterator[_Swap]:
    yield _Swap("interpolation.grid", "grid", expected, replace(expected, grid=observed.grid))
    if expected.grid.spacing == observed.grid.spacing == "bins" and expected.kernel == observed.kernel:
        yield _Swap(
            "interpolation.sampling-ratio", "ratio", expected, replace(expected, ratio=observed.ratio)
        )
    changed = replace(expected, kernel=observed.kernel, ratio=1 if observed.kernel else expected.ratio)
    yield _Swap("interpolation.kernel", "kernel", expected, changed)


def _of_methods(expected: Cutter, observed: Cutter) -> Iterator[_Swap]:
    """A slice against a grid. Their rounding, kernel and border all follow from that one choice."""
    slicer = expected if isinstance(expected, Slicer) else observed
    assert isinstance(slicer, Slicer)
    stretched = replace(slicer, resize=_with_kernel(STRETCH, slicer.resize))
    base, changed = (stretched if each is slicer else each for each in (expected, observed))
    yield _Swap("interpolation.grid", "method", base, changed)
    if slicer.resize.fit != "stretch":
        base, changed = (slicer, stretched) if expected is slicer else (stretched, slicer)
        yield _Swap("geometry.fit", "fit", base, changed)


def _of_edges(pair: CropPair, expected: Cutter, observed: Cutter) -> Iterator[_Swap]:
    if not pair.knows_edges or type(expected) is not type(observed):
        return
    edges = pair.crossing_boxes()
    if isinstance(expected, Sampler) and isinstance(observed, Sampler):
        if expected.grid != observed.grid and expected.outside == observed.outside:
            return  # Each grid comes with its own border.
        border = observed.border if expected.grid == observed.grid else expected.border
        changed = replace(expected, border=border, clips=observed.clips)
        yield _Swap("geometry.outside", "outside", expected, changed, edges)
    elif isinstance(expected, Slicer) and isinstance(observed, Slicer):
        if expected.outside is None and observed.outside is None:
            clipped = replace(expected, stops_short=observed.stops_short)
            yield _Swap("geometry.rounding", "clip", expected, clipped, edges)
        elif None in (expected.outside, observed.outside):
            yield _Swap(
                "geometry.outside", "outside", expected, replace(expected, outside=observed.outside), edges
            )
    if expected.outside and observed.outside and not _is_same_value(pair, expected.outside, observed.outside):
        yield _Swap("padding.outside", "fill", expected, replace(expected, outside=observed.outside), edges)


def _is_same_value(pair: CropPair, expected: tuple[float, ...], observed: tuple[float, ...]) -> bool:
    is_comparable = pair.expected.shape.channels == pair.observed.shape.channels
    return not is_comparable or np.abs(pad_errors(pair, expected, observed)).max() < tolerances.SAME_CROP_PAD


def _with_kernel(resize: Resize, donor: Resize) -> Resize:
    fields = {name: getattr(donor, name) for name in KERNEL_FIELDS}
    return resize.model_copy(update=fields) if donor.interpolation else resize
