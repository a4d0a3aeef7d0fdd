"""A side's recovered geometry, resampler and pad, across all the source sizes it was probed at."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.identify.measure.sampling import Resampling
from preproc_guard.identify.measure.traces import AxisTrace
from preproc_guard.identify.outline import Outline, outline_of
from preproc_guard.identify.probed_side import Holdout, ProbedSide, SizeResult
from preproc_guard.identify.replay import Recipe
from preproc_guard.pixels.orientation import inverse, orient
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.geometry import AxisPlan, Plan
from preproc_guard.spec.model import Orientation
from preproc_guard.spec.resamplers import RESAMPLERS, ResamplerName

_BORDERS = {
    "repeated": "the edge pixels, repeated",
    "mirrored": "the image, mirrored",
    "other": "something that depends on the image",
}


@dataclass(frozen=True, eq=False)
class RecoveredSize:
    """Everything here is in the upright frame: before any turn that followed the resize."""

    visit: SizeResult
    transform: PixelTransform
    orientation: Orientation
    turned_last: bool
    x: AxisTrace
    y: AxisTrace
    sampling: Resampling
    pad: tuple[float, ...] | None = None
    """In grey levels, by output channel. None where there is no pad, or it has no one value."""
    pad_share: float = 0.0

    @property
    def plan(self) -> Plan:
        return self.sampling.plan

    @property
    def upright_size(self) -> SourceSize:
        return SourceSize(self.x.source, self.y.source)

    @property
    def border(self) -> str | None:
        """What fills the border, if it depends on the image."""
        return next((_BORDERS[axis.border] for axis in (self.x, self.y) if axis.border_follows_image), None)

    @cached_property
    def recipe(self) -> Recipe:
        pad = np.clip(np.round(self.pad or [0] * len(self.transform.mix), 2), 0, 255)
        before = "none" if self.turned_last else self.orientation
        sampling = self.sampling
        return Recipe(
            self.transform.mix, before, self.plan, sampling.resamplers[0], sampling.shifts, tuple(pad)
        )

    @cached_property
    def scene_replay(self) -> Array:
        return self.recipe.replay(self.visit.holdouts[0].image.pixels())

    def upright(self, output: Array) -> Array:
        return orient(output, inverse(self.orientation)) if self.turned_last else output

    def as_output(self, upright: Array) -> Array:
        return orient(upright, self.orientation) if self.turned_last else upright

    def levels(self, holdout: Holdout) -> Array:
        return self.transform.image_levels(self.upright(holdout.host))

    def picture_mask(self, inset: int = 0) -> Array:
        mask = np.zeros((self.y.size, self.x.size), bool)
        x, y = self.x.picture, self.y.picture
        mask[max(y.start + inset, 0) : y.stop - inset, max(x.start + inset, 0) : x.stop - inset] = True
        return mask


@dataclass(frozen=True, eq=False)
class Profile:
    subject: ProbedSide
    sizes: dict[SourceSize, RecoveredSize]
    filters: bool
    """It changes the picture even where it does not resize, so odd pixels are not its resampler's doing."""
    dead: Array | None
    """Output pixels that should show picture but never depend on the image."""

    @cached_property
    def outline(self) -> Outline:
        return outline_of([size.plan for size in self.sizes.values()])

    @cached_property
    def by_upright_size(self) -> dict[SourceSize, RecoveredSize]:
        return {size.upright_size: size for size in self.sizes.values()}

    @property
    def is_understood(self) -> bool:
        """Whether known steps reproduce it at any size, or its type is known to hide them."""
        transform = self.subject.transform
        is_measured = any(size.sampling.certainty != "unknown" for size in self.sizes.values())
        return is_measured or (transform is not None and transform.cast is not None)

    @property
    def widest_pad(self) -> RecoveredSize | None:
        padded = [size for size in self.sizes.values() if size.pad is not None]
        return max(padded, key=lambda size: size.pad_share, default=None)

    @property
    def unresized_size(self) -> SourceSize | None:
        """A source size that it should leave unresized, to tell a filter from an odd resampler."""
        if all(size.sampling.certainty != "unknown" for size in self.sizes.values()):
            return None
        if self.subject.asked_not_to_resize or any(not size.plan.resizes for size in self.sizes.values()):
            return None
        first = next(iter(self.sizes.values()))
        x, y = (max(round(axis.source * axis.scale), 8) for axis in (first.plan.x, first.plan.y))
        return SourceSize(x, y) if first.upright_size == first.visit.size else SourceSize(y, x)


def identify(subject: ProbedSide, turned_last: bool = False, reference: Profile | None = None) -> Profile:
    """`reference` only breaks ties, where samples lie between whole-pixel plans."""
    sizes = {}
    likely: dict[bool, tuple[ResamplerName, ...]] = {True: (), False: ()}
    for size, visit in subject.results.items():
        if visit.trace and subject.transform:
            x, y = visit.trace.upright(turned_last)
            known = reference.by_upright_size.get(SourceSize(x.source, y.source)) if reference else None
            trial, hint = visit.trial(turned_last), known.plan if known else None
            sampling = trial.on_grid(likely[trial.shrinks]) or trial.off_grid(hint) or trial.unknown(hint)
            if sampling.certainty == "exact":
                likely[trial.shrinks] = sampling.resamplers
            sizes[size] = RecoveredSize(
                visit, subject.transform, visit.trace.orientation, turned_last, x, y, sampling
            )
    is_on_grid = sum(size.sampling.certainty == "exact" for size in sizes.values()) > len(sizes) / 2
    sizes = {key: size for key, size in sizes.items() if _is_credible(size, is_on_grid)}
    filters = _filters(subject, sizes)
    if filters:
        sizes = {
            key: replace(size, sampling=size.visit.trial(turned_last).filtered() or size.sampling)
            for key, size in sizes.items()
        }
    sizes = _with_one_order(_with_one_resampler(sizes))
    dead = _dead_pixels(sizes)
    unusable = [mask for mask in (dead, subject.stale) if mask is not None]
    return Profile(subject, {key: _with_pad(size, unusable) for key, size in sizes.items()}, filters, dead)


def _is_credible(size: RecoveredSize, is_on_grid: bool) -> bool:
    """Weak or conflicting measurements count only where a known resampler confirms them."""
    is_thin = size.visit.trace and size.visit.trace.is_thin
    if is_thin and not is_on_grid:
        return False  # Some plan fits so few samples by chance.
    is_weak = size.border or size.x.is_contradicted or size.y.is_contradicted or is_thin
    return size.sampling.certainty == "exact" or not is_weak


def _filters(subject: ProbedSide, sizes: Mapping[SourceSize, RecoveredSize]) -> bool:
    unknown = [size for size in sizes.values() if size.sampling.certainty == "unknown"]
    if not unknown:
        return False
    if unresized := [size.sampling.certainty for size in sizes.values() if not size.plan.resizes]:
        return "unknown" in unresized
    if subject.asked_not_to_resize not in subject.failures:
        # It was asked to leave a size alone and did not, which gives no ground to blame its resampler.
        return subject.asked_not_to_resize is not None
    # Dumps cannot be asked. A filter before the resize looks like another kernel, but one after it does not.
    return all(size.visit.trial(size.turned_last).filtered(after_only=True) for size in unknown)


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
    known = [size for size in sizes.values() if size.sampling.certainty != "unknown"]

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
            narrowed[size.visit.size] = replace(size, sampling=size.sampling.narrowed(names))
    return narrowed


def _picture_flags(plan: AxisPlan, inset: int) -> Array:
    flags = np.zeros(plan.size, bool)
    start, stop = math.floor(plan.origin) + inset, math.ceil(plan.origin + plan.source * plan.scale) - inset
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
    levels = size.transform.image_levels(size.upright(size.visit.holdouts[0].host)[rows, columns][None])[0]
    levels[:, size.transform.gain == 0] = 0
    levels = levels[np.isfinite(levels).all(axis=1)]
    if not len(levels):
        return size
    value = np.median(levels, axis=0)
    if np.mean(np.abs(levels - value).max(axis=1) <= 1) < 0.5:
        return size
    return replace(size, pad=tuple(map(float, value)), pad_share=share)
