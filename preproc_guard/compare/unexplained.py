"""`unexplained`: whatever the recovered fields do not reproduce."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.differences import (
    Difference,
    KeepsValues,
    OtherDecoder,
    Overshoot,
    Unexplained,
    worst_size,
)
from preproc_guard.compare.looks import look_of
from preproc_guard.compare.pair import Pair
from preproc_guard.compare.residuals import Residual, overshoots, residuals
from preproc_guard.findings.stats import DiffStats, noise_floor
from preproc_guard.identify import tolerances
from preproc_guard.identify.recovered import Recovered
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import Probe, SourceSize

_log = logging.getLogger(__name__)


@dataclass
class Leftover:
    """What replaying left over, on all the images that it was tried on."""

    images: int = 0
    remaining: DiffStats = field(default_factory=DiffStats)
    sum_beyond_noise: float = 0.0
    odd_sizes: list[SourceSize] = field(default_factory=list)
    has_shared_step: bool = False
    """Both sides have a step that no field describes, and nothing shows whether it is the same."""
    unreplayed_photo: Photo | None = None
    """One that differs, where nothing shows that the warnings explain all of that."""


def find_unexplained(
    pair: Pair, direct: Mapping[Probe, DiffStats], leftover: Leftover
) -> Iterator[Difference]:
    """`direct` holds the sides' plain differences on each probe. `leftover` is filled in."""
    floor = noise_floor(pair.tolerance) + sum(
        each.slack for each in pair.transforms or () if each.curve is None
    )
    results, agreeing = pair.observed.results, set()
    for probe, stats in direct.items():
        if probe.pattern == HOLDOUT and not stats.beyond_noise and len(results[probe.size].holdouts) == 1:
            agreeing.add(probe.size)
            leftover.images += 1
            leftover.remaining += stats
    effects: dict[SourceSize, DiffStats] = {}
    places: dict[SourceSize, tuple[Residual, Array]] = {}
    of_decoder: list[tuple[str, DiffStats]] = []
    for residual in residuals(pair, results.keys() - agreeing):
        if residual.errors is None:
            leftover.has_shared_step = True
            continue
        sizes = np.abs(residual.errors)
        leftover.images += 1
        leftover.remaining += (stats := DiffStats.of(sizes, floor))
        _log.debug("The replay of %s leaves %s, against a floor of %.2f", residual.image, stats, floor)
        if not stats.beyond_tolerance:
            continue
        sizes = np.nan_to_num(sizes)
        leftover.sum_beyond_noise += float(sizes[sizes > floor].sum())
        leftover.odd_sizes.append(residual.size)
        if residual.attributed is not None:
            sizes[residual.attributed] = 0
            stats = DiffStats.of(sizes, floor)
        is_real = stats.is_error or stats.max > floor + tolerances.LONE_PIXEL
        if is_real and _is_like_a_decoder(residual, stats):
            of_decoder.append((residual.image, stats))
        elif is_real and stats.sum > effects.get(residual.size, DiffStats()).sum:
            effects[residual.size] = stats
            places[residual.size] = (residual, sizes.max(axis=2) > floor)
    if effects:
        residual, mask = places[worst_size(effects)]
        assert residual.errors is not None
        assert residual.levels is not None
        look, side = look_of(residual.errors, residual.levels), residual.side.noun if residual.side else None
        yield Unexplained(
            "unexplained", effects, shown_by="replay", image=residual.image, mask=mask, look=look, side=side
        )
    elif of_decoder:
        photo, stats = max(of_decoder, key=lambda each: each[1].mean)
        yield OtherDecoder("color-space.decoder", stats, severity="warning", photo=photo)
    elif _has_odd_solids(pair.expected) != _has_odd_solids(pair.observed):
        worst = max(direct.values(), key=lambda stats: stats.mean, default=None)
        effects = dict.fromkeys(list(results)[:1], worst) if worst and worst.is_error else {}
        leftover.sum_beyond_noise += sum_on_scenes(direct)
        yield Unexplained("unexplained", effects, shown_by="solids")
    elif pair.has_only(KeepsValues) and not pair.observed.has_unknown_scale:
        yield from _plain_differences(pair, direct, leftover)


def _has_odd_solids(side: Recovered) -> bool:
    """No transform fits them, or greys move a channel that no colour does."""
    transform = side.transform
    return transform is None or (
        transform.cast != "truncated" and not transform.mix[transform.live].any(axis=1).all()
    )


def _is_like_a_decoder(residual: Residual, stats: DiffStats) -> bool:
    """Small, and with no trace of a filter or a shift."""
    assert residual.errors is not None
    assert residual.levels is not None
    is_small = stats.mean <= tolerances.DECODER_MEAN and stats.max <= tolerances.DECODER_WORST
    looks = (None, "noise", "darker", "brighter")
    return residual.is_of_jpeg and is_small and look_of(residual.errors, residual.levels) in looks


def sum_on_scenes(direct: Mapping[Probe, DiffStats]) -> float:
    return sum(stats.sum for probe, stats in direct.items() if probe.pattern == HOLDOUT)


def _plain_differences(
    pair: Pair, direct: Mapping[Probe, DiffStats], leftover: Leftover
) -> Iterator[Difference]:
    """The last guard against a false match: with no cause named, the sides must simply agree."""
    resized = {source for side in pair.sides for source, size in side.sizes.items() if size.plan.resizes}
    differing = {
        probe: stats
        for probe, stats in direct.items()
        if stats.is_more_than_noise and (pair.both_resize or probe.size not in resized)
    }
    if differing:
        leftover.sum_beyond_noise += sum_on_scenes(differing)
        leftover.odd_sizes += [probe.size for probe in differing]
        effects = {
            probe.size: differing[probe] for probe in sorted(differing, key=lambda p: differing[p].mean)
        }
        worst = max(differing, key=lambda probe: differing[probe].mean)
        yield Unexplained("unexplained", effects, shown_by="probe", image=worst.name)


def find_in_photos(
    pair: Pair, differing: Sequence[tuple[Photo, DiffStats]], leftover: Leftover
) -> Iterator[Difference]:
    """A photo that differs, and that no replay could be tried on, must not pass in silence."""
    replayed = {
        holdout.image.path()
        for size in pair.observed.sizes.keys() & pair.expected.sizes.keys()
        for holdout in pair.observed.results[size].holdouts[1:]
    }
    left = [(photo, stats) for photo, stats in differing if photo.file not in replayed]
    if not left:
        # The replay explained the photos everywhere but near black and white, where it does not look.
        if differing and pair.has_only(KeepsValues) and any(map(overshoots, pair.observed.sizes.values())):
            photo, stats = differing[0]
            yield Overshoot("interpolation.overshoot", stats, severity="warning", photo=photo.file.name)
    elif not pair.errors:
        photo, stats = left[0]
        if pair.has_only(KeepsValues) and not pair.observed.has_unknown_scale:
            effects = {next(iter(pair.observed.results)): stats}
            yield Unexplained("unexplained", effects, shown_by="photo", image=photo.file.name)
        else:
            leftover.unreplayed_photo = photo
