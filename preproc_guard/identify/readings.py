"""The further probes that settle what a side does, and the descriptions that remain possible."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from preproc_guard.findings.stats import ROUNDING_NOISE, DiffStats
from preproc_guard.identify.geometry import identify
from preproc_guard.identify.outline import extent
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.identify.source_rows import find_misread_rows
from preproc_guard.probes.patterns import PACKED, PER_SIZE
from preproc_guard.probes.probe import SourceSize

_SPARSE = (slice(None, None, 4), slice(None, None, 4))
# With the 25 other probes that show a shift, a step of one frame in ten escapes one check in 2,500.
_MOST_REPEATS = 50
# A side that is slow, or draws no random number, gets only what a step of every tenth frame needs.
_FEWEST_REPEATS, _SECONDS_FOR_REPEATS = 10, 1.5


def readings(runner: ProbeRunner, probed: ProbedSide) -> tuple[list[Recovered], list[Recovered]]:
    """Of the reference and of `probed`. A side that rotates has two: before the resize, or after it."""
    reference = runner.sides[0]
    _probe_rotated_sizes(runner, reference.known, probed.known)
    count = -1
    while count != len(reference.known.results):
        ours = _readings_of(runner, reference, None)
        count = len(reference.known.results)
        theirs = _readings_of(runner, probed, ours[0])
    direct = runner.differences.get((reference.name, probed.name), {})
    differing = {probe.size for probe, stats in direct.items() if stats.is_more_than_noise}
    return [_with_swaps(each, differing) for each in ours], [_with_swaps(each, differing) for each in theirs]


def _readings_of(runner: ProbeRunner, probed: ProbedSide, reference: Recovered | None) -> list[Recovered]:
    side = identify(probed.known, reference=reference)
    if reference and (misread := find_misread_rows(side, reference)):
        probed.learn(misread_rows={**side.misread_rows, **misread})
        side = identify(probed.known, reference=reference)
    if size := _unresized_size(side):
        probed.learn(asked_not_to_resize=size)
        runner.probe_size(size)
        side = identify(probed.known, reference=reference)
    if all(each.orientation == "none" for each in side.sizes.values()):
        return [side]
    return [side, identify(probed.known, rotated_last=True, reference=reference)]


def _unresized_size(side: Recovered) -> SourceSize | None:
    """A source size that it should leave unresized, to tell a filter from an odd resampler."""
    sizes = list(side.sizes.values())
    if (
        side.asked_not_to_resize
        or not any(s.is_unknown for s in sizes)
        or not all(s.plan.resizes for s in sizes)
    ):
        return None
    x, y = (max(round(extent(axis)), 8) for axis in (sizes[0].plan.x, sizes[0].plan.y))
    return SourceSize(x, y) if sizes[0].upright_size == sizes[0].source else SourceSize(y, x)


def _probe_rotated_sizes(runner: ProbeRunner, reference: Recovered, side: Recovered) -> None:
    """A side that rotates the source first is compared with the other side's answer to the rotated size."""
    for size, result in side.results.items() if reference.resizes and side.resizes else ():
        other = reference.results.get(size)
        if result.trace and other and other.trace and result.trace.swapped != other.trace.swapped:
            runner.probe_size(size.rotated())


def _with_swaps(side: Recovered, suspects: Collection[SourceSize]) -> Recovered:
    """The solid probes have one size, so at the others only the scene shows the channel order."""
    sizes = {key: _as_measured(size) if key in suspects else size for key, size in side.sizes.items()}
    return replace(side, sizes=sizes)


def _as_measured(size: RecoveredSize) -> RecoveredSize:
    transform = size.transform
    if sorted(transform.names) != ["B", "G", "R"] or size.sampling.certainty != "exact":
        return size
    inside = size.picture_mask(inset=2)[_SPARSE]
    levels = transform.image_levels(size.upright(size.scene.host)[_SPARSE])[inside]
    replayed = size.scene_replay[_SPARSE][inside]
    as_usual, swapped = (
        DiffStats.of(levels - each, ROUNDING_NOISE) for each in (replayed, replayed[:, ::-1])
    )
    if swapped.is_error or not as_usual.is_error:
        return size
    return replace(size, transform=replace(transform, mix=transform.mix[::-1], names=transform.names[::-1]))


def look_for_randomness(
    runner: ProbeRunner, probed: ProbedSide, side: Recovered, odd_sizes: Sequence[SourceSize]
) -> None:
    """A rare augmentation leaves one odd output, so run the odd ones again before blaming them."""
    usual = [size.orientation for size in side.sizes.values()]
    odd = [
        size
        for size in side.results
        if (known := side.sizes.get(size)) is None
        or known.sampling.certainty != "exact"
        or usual.count(known.orientation) <= len(usual) / 2
    ]
    smallest = sorted(dict.fromkeys([*odd, *odd_sizes]), key=lambda size: size.width * size.height)
    # A lone oddity gets more runs, since chance may repeat it once.
    runner.repeat(probed, (smallest * 3)[:3])
    names = side.transform.names if side.transform and side.is_linear else ()
    # A swap of all the channels is no accident of one draw.
    if sorted(names) != ["B", "G", "R"] and set(names) != {"luma"}:
        runner.repeat_solids(probed)


def look_for_rare_steps(runner: ProbeRunner, probed: ProbedSide) -> None:
    """Before a match: each probe on which the sides differ must repeat, and so must one more."""
    reference = runner.sides[0]
    direct = runner.differences.get((reference.name, probed.name), {})
    odd = sorted(
        (probe for probe in direct if direct[probe].beyond_noise), key=lambda probe: direct[probe].mean
    )
    worst = {probe.size: probe.pattern for probe in odd if probe.pattern in (PACKED, *PER_SIZE)}
    for side in (reference, probed):
        if side.side.info.is_spec:
            continue
        for size, pattern in worst.items():
            side.study_again(runner.probes([pattern], size))
        noise, deadline = runner.probes(["noise"], runner.base), time.monotonic() + _SECONDS_FOR_REPEATS
        for count in range(_MOST_REPEATS if side.side.info.may_be_random else _FEWEST_REPEATS):
            if side.known.is_random or (count >= _FEWEST_REPEATS and time.monotonic() > deadline):
                break
            side.study_again(noise)
