"""A side's recovered geometry, resampler and pad, across all the source sizes it was probed at."""

import logging
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify import tolerances
from preproc_guard.identify.measure.sampling import Resampling
from preproc_guard.identify.measure.traces import AxisTrace
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan
from preproc_guard.spec.resamplers import RESAMPLERS, ResamplerName

_log = logging.getLogger(__name__)


def identify(side: Recovered, rotated_last: bool = False, reference: Recovered | None = None) -> Recovered:
    """The side with its geometry. `reference` only breaks ties between whole-pixel plans."""
    sizes = {}
    for size, on_grid in search_grids(side, rotated_last).items():
        result = side.results[size]
        assert result.trace and side.transform
        x, y = result.trace.upright(rotated_last)
        _log.debug("%s samples a %s source at x %s, y %s", side.name, size, x.line, y.line)
        known = reference.by_upright_size.get(SourceSize(x.source, y.source)) if reference else None
        trial, hint = result.trial(rotated_last), known.plan if known else None
        sampling = on_grid or trial.off_grid(hint) or trial.unknown(hint)
        _log.debug("%s: %s, with %s", sampling.certainty, sampling.resamplers, sampling.plan)
        sizes[size] = RecoveredSize(
            result, side.transform, result.trace.orientation, rotated_last, x, y, sampling
        )
    is_on_grid = sum(size.sampling.certainty == "exact" for size in sizes.values()) > len(sizes) / 2
    sizes = {key: size for key, size in sizes.items() if _is_credible(size, is_on_grid)}
    if unmeasured := side.results.keys() - sizes.keys():
        _log.debug("%s shows too little picture to measure at %s", side.name, [*map(str, unmeasured)])
    filters = _filters(side, sizes)
    if filters:
        sizes = {
            key: replace(size, sampling=size.result.trial(rotated_last).filtered() or size.sampling)
            for key, size in sizes.items()
        }
    sizes = {key: _with_its_edge(size) for key, size in sizes.items()}
    sizes = _with_one_order(_with_one_resampler(sizes))
    dead = _dead_pixels(sizes)
    unusable = [mask for mask in (dead, side.stale) if mask is not None]
    sizes = {key: _with_pad(size, unusable) for key, size in sizes.items()}
    return replace(side, sizes=sizes, filters=filters, dead=dead)


def search_grids(side: Recovered, rotated_last: bool = False) -> dict[SourceSize, Resampling | None]:
    """Most of `identify`'s work. Each size keeps its answer, so it can be done while the sides are busy."""
    found = {}
    likely: dict[bool, tuple[ResamplerName, ...]] = {True: (), False: ()}
    for size, result in side.results.items():
        if result.trace and side.transform and size not in side.misread_rows:
            trial = result.trial(rotated_last)
            found[size] = sampling = trial.on_grid(likely[trial.shrinks])
            if sampling and sampling.certainty == "exact":
                likely[trial.shrinks] = sampling.resamplers
    return found


def _is_credible(size: RecoveredSize, is_on_grid: bool) -> bool:
    """Weak or conflicting measurements count only where a known resampler confirms them."""
    is_thin = size.result.trace and size.result.trace.is_thin
    if is_thin and not is_on_grid:
        return False  # Some plan fits so few samples by chance.
    is_weak = size.border or size.x.is_contradicted or size.y.is_contradicted or is_thin
    return size.sampling.certainty == "exact" or not is_weak


def _filters(side: Recovered, sizes: Mapping[SourceSize, RecoveredSize]) -> bool:
    unknown = [size for size in sizes.values() if size.is_unknown]
    if not unknown:
        return False
    if unresized := [size.sampling.certainty for size in sizes.values() if not size.plan.resizes]:
        return "unknown" in unresized
    if side.asked_not_to_resize not in side.failures:
        # It was asked to leave a size alone and did not, which gives no ground to blame its resampler.
        return side.asked_not_to_resize is not None
    # Dumps cannot be asked. A filter before the resize looks like another kernel, but one after it does not.
    return all(size.result.trial(size.rotated_last).filtered(after_only=True) for size in unknown)


def _with_its_edge(size: RecoveredSize) -> RecoveredSize:
    """Rockchip's resampler differs only past the last pixel, and noise may end in two equal ones."""
    names, enlarges = size.sampling.resamplers, max(size.plan.x.scale, size.plan.y.scale) > 1
    if "rockchip-bilinear" not in names[1:] or not enlarges:
        return size
    other = replace(size, sampling=size.sampling.narrowed(["rockchip-bilinear"]))
    usual, own = (
        np.abs(each.levels(each.scene) - each.scene_replay)[size.picture_mask()].max()
        for each in (size, other)
    )
    return other if own + tolerances.VISIBLE < usual else size


def _with_one_order(sizes: Mapping[SourceSize, RecoveredSize]) -> dict[SourceSize, RecoveredSize]:
    """At a simple ratio, cropping before the resize and after it differ only at the very edge."""
    orders = [
        {match.plan.fits_first for match in axis}
        for size in sizes.values()
        for axis in (size.sampling.x, size.sampling.y)
        if axis[0].plan.fits_first or axis[0].plan.resized != axis[0].plan.size
    ]
    fits_first = orders.count({True}) > orders.count({False})
    return {key: replace(size, sampling=size.sampling.preferring(fits_first)) for key, size in sizes.items()}


def _with_one_resampler(sizes: Mapping[SourceSize, RecoveredSize]) -> dict[SourceSize, RecoveredSize]:
    """Let sizes that show the resampler settle those that hide it: all together, else by direction."""
    known = [size for size in sizes.values() if not size.is_unknown]

    def shared(group: list[RecoveredSize]) -> set[ResamplerName]:
        return set(RESAMPLERS).intersection(*(size.sampling.resamplers for size in group))

    def scale_class(size: RecoveredSize) -> tuple[bool, bool]:
        return size.plan.x.scale < 1, size.plan.y.scale < 1

    narrowed = dict(sizes)
    for size in known:
        groups = (
            known,
            [other for other in known if other.plan.shrinks == size.plan.shrinks],
            [other for other in known if scale_class(other) == scale_class(size)],
        )
        if names := next(filter(None, map(shared, groups)), None):
            narrowed[size.source] = replace(size, sampling=size.sampling.narrowed(names))
    return narrowed


def _picture_flags(plan: AxisPlan, inset: int) -> Array:
    flags = np.zeros(plan.size, bool)
    # Rounded first, since the product can exceed a whole number by a hair.
    first, last = (round(each, 6) for each in (plan.origin, plan.origin + plan.source * plan.scale))
    start, stop = math.floor(first) + inset, math.ceil(last) - inset
    flags[max(start, 0) : max(stop, 0)] = True
    return flags


def _flags(pixels: range, size: int) -> Array:
    flags = np.zeros(size, bool)
    flags[pixels.start : pixels.stop] = True
    return flags


def _dead_pixels(sizes: Mapping[SourceSize, RecoveredSize]) -> Array | None:
    dead = None
    for size in sizes.values():
        x, y = (
            _picture_flags(plan, inset=2)
            & _flags(trace.known, plan.size)
            & ~_flags(trace.responsive, plan.size)
            for plan, trace in ((size.plan.x, size.x), (size.plan.y, size.y))
        )
        if x.any() or y.any():
            mask = size.as_output(_to_the_edge(y, size.y)[:, None] | _to_the_edge(x, size.x))
            dead = mask if dead is None else dead | mask if dead.shape == mask.shape else dead
    return dead


def _to_the_edge(dead: Array, trace: AxisTrace) -> Array:
    """Whatever is dead is so from the last live pixel outwards."""
    start, stop = trace.responsive.start, trace.responsive.stop
    flags = np.zeros_like(dead)
    flags[:start], flags[stop:] = dead[:start].any(), dead[stop:].any()
    return flags


def _with_pad(size: RecoveredSize, unusable: list[Array]) -> RecoveredSize:
    x, y = (
        _picture_flags(plan, inset=0) | _flags(trace.responsive, plan.size)
        for plan, trace in ((size.plan.x, size.x), (size.plan.y, size.y))
    )
    if x.all() and y.all():
        return size
    is_pad = ~(y[:, None] & x)
    share = float(is_pad.mean())
    for mask in map(size.upright, unusable):
        if mask.shape == is_pad.shape:
            is_pad &= ~mask
    places = np.flatnonzero(is_pad)
    rows, columns = np.divmod(places[:: len(places) // 500 + 1], len(x))
    if not len(rows):
        return size
    levels = size.transform.image_levels(size.upright(size.scene.host)[rows, columns][None])[0]
    levels[:, size.transform.gain == 0] = 0
    levels = levels[np.isfinite(levels).all(axis=1)]
    if not len(levels):
        return size
    value = np.median(levels, axis=0)
    if np.mean(np.abs(levels - value).max(axis=1) <= 1) < tolerances.UNIFORM_PAD:
        return size
    return replace(size, pad=tuple(map(float, value)), pad_share=share)
