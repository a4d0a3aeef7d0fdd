"""`unexplained`: whatever the recovered fields do not reproduce, and where it lies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.pair import Pair
from preproc_guard.compare.residuals import overshoots, residuals
from preproc_guard.findings.stats import DiffStats, noise_floor
from preproc_guard.identify.geometry import Profile
from preproc_guard.identify.measure.pixel_transform import UNKNOWN_MIX
from preproc_guard.probes.images import Photo
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.probe import Probe, SourceSize

_WORTH_A_WARNING = 12.0
_LEAVE_PIXELS_ALONE = (
    "layout.undeclared",
    "layout.batch",
    "layout.model",
    "dtype.unsupported",
    "orientation.exif",
)


@dataclass
class Leftover:
    """What replaying left over, on all the images that it was tried on."""

    images: int = 0
    remaining: DiffStats = field(default_factory=DiffStats)
    sum_beyond_noise: float = 0.0
    odd_sizes: list[SourceSize] = field(default_factory=list)


def find_unexplained(pair: Pair, direct: Mapping[Probe, DiffStats]) -> Leftover:
    """`direct` holds the sides' plain differences on each probe."""
    floor = noise_floor(pair.tolerance) + sum(
        transform.slack for transform in pair.transforms or () if transform.curve is None
    )
    leftover, agreeing = Leftover(), set()
    for probe, tally in direct.items():
        visit = pair.subject.results[probe.size]
        if probe.pattern == HOLDOUT and not tally.beyond_noise and len(visit.holdouts) == 1:
            agreeing.add(probe.size)
            leftover.images += 1
            leftover.remaining += tally
    effects: dict[SourceSize, DiffStats] = {}
    places: dict[SourceSize, tuple[str, Array]] = {}
    for residual in residuals(pair, pair.subject.results.keys() - agreeing):
        sizes = np.abs(residual.errors)
        leftover.images += 1
        leftover.remaining += (tally := DiffStats.of(sizes, floor))
        if not tally.beyond_tolerance:
            continue
        sizes = np.nan_to_num(sizes)
        leftover.sum_beyond_noise += float(sizes[sizes > floor].sum())
        leftover.odd_sizes.append(residual.size)
        if residual.attributed is not None:
            sizes[residual.attributed] = 0
            tally = DiffStats.of(sizes, floor)
        if (tally.is_error or tally.max > floor + _WORTH_A_WARNING) and tally.sum > effects.get(
            residual.size, DiffStats()
        ).sum:
            effects[residual.size] = tally
            places[residual.size] = (residual.image, (sizes > floor).any(axis=2))
    if effects:
        image, mask = places[pair.worst(effects)]
        _report(
            pair, effects, f"Replaying both recovered sides on {image} leaves it over", _where(pair, mask)
        )
    elif (pair.reference.transform is None) != (pair.subject.transform is None):
        worst = max(direct.values(), key=lambda tally: tally.mean, default=None)
        effects = dict.fromkeys(list(pair.subject.results)[:1], worst) if worst and worst.is_error else {}
        leftover.sum_beyond_noise += sum(
            tally.sum for probe, tally in direct.items() if probe.pattern == HOLDOUT
        )
        _report(pair, effects, "The solid colours show it", "across the picture")
    elif _has_named_no_cause(pair):
        _report_plain_differences(pair, direct, leftover)
    return leftover


def report_unreplayed_photos(pair: Pair, differing: Sequence[tuple[Photo, DiffStats]]) -> None:
    """A photo that differs, and that no replay could be tried on, must not pass in silence."""
    replayed = {
        holdout.image.path()
        for size in pair.observed.sizes.keys() & pair.expected.sizes.keys()
        for holdout in pair.subject.results[size].holdouts[1:]
    }
    left = [(photo, tally) for photo, tally in differing if photo.file not in replayed]
    if differing and not left and _has_named_no_cause(pair):
        _report_overshoot(pair, *differing[0])
    if not left or not pair.both_resize or any(finding.severity == "error" for finding in pair.findings):
        return
    photo, tally = left[0]
    if _has_named_no_cause(pair):
        where = f"in {tally.figure().share_beyond_tolerance:.1%} of the values"
        evidence = f"That is on {photo.file.name}, at whose size the sides could not be probed"
        _report(pair, {next(iter(pair.subject.results)): tally}, evidence, where)
    else:
        pair.not_checked.append(f"Whether the warnings explain all of the difference on {photo.file.name}.")


def _report_overshoot(pair: Pair, photo: Photo, tally: DiffStats) -> None:
    """The replay explained the photo everywhere but near black and white, where it does not look."""
    if any(map(overshoots, pair.observed.sizes.values())):
        pair.add(
            "interpolation.overshoot",
            "The sides use one kernel, but clip its overshoot beyond black and white differently.",
            expected="the same values at hard edges",
            observed=f"up to {tally.max:.0f} grey levels between them, on {photo.file.name}",
            evidence="They agree on the probes, and on that photo away from black and white.",
            fix="Resize in one number type on both sides: uint8 clips the overshoot, and floats keep it.",
            size=tally,
            severity="warning",
        )


def _has_named_no_cause(pair: Pair) -> bool:
    return all(finding.code in _LEAVE_PIXELS_ALONE for finding in pair.findings)


def _report_plain_differences(pair: Pair, direct: Mapping[Probe, DiffStats], leftover: Leftover) -> None:
    """The last guard against a false match: with no cause named, the sides must simply agree."""
    comparable = {
        probe: tally
        for probe, tally in direct.items()
        if tally.is_more_than_noise and (pair.both_resize or not _reference_resizes(pair, probe.size))
    }
    if comparable:
        worst = max(comparable, key=lambda probe: comparable[probe].mean)
        leftover.sum_beyond_noise += sum(t.sum for probe, t in comparable.items() if probe.pattern == HOLDOUT)
        leftover.odd_sizes += [probe.size for probe in comparable]
        effects = {
            probe.size: comparable[probe] for probe in sorted(comparable, key=lambda p: comparable[p].mean)
        }
        share = comparable[worst].figure().share_beyond_tolerance
        _report(
            pair,
            effects,
            f"The sides differ most on {worst.name}",
            _where(pair, None) or f"in {share:.1%} of the values",
        )


def _reference_resizes(pair: Pair, size: SourceSize) -> bool:
    profiles = (pair.expected.sizes.get(size), pair.observed.sizes.get(size))
    return any(profile and profile.plan.resizes for profile in profiles)


def _report(pair: Pair, effects: Mapping[SourceSize, DiffStats], evidence: str, where: str) -> None:
    clues = [clue for profile in (pair.observed, pair.expected) for clue in _clues(profile)]
    pair.add(
        "unexplained",
        f"The sides differ {where}, in a way that no recovered field reproduces.",
        expected="no difference beyond the named faults",
        observed=f"a difference {where}",
        evidence=" ".join([f"{evidence}.", *clues]),
        fix=(
            "Write every row and column of the input buffer for every frame: check the copy's length."
            if _unwritten(pair) is not None
            else "Look for a step that only one side has: sharpening, gamma, an overlay or re-encoding."
        ),
        effects=effects,
    )


def _clues(profile: Profile) -> list[str]:
    subject, clues = profile.subject, []
    transform, who = subject.transform, subject.noun.capitalize()
    if subject.stale is not None:
        clues.append(f"{who}'s output there depends on earlier images.")
    elif profile.dead is not None:
        clues.append(f"{who}'s output there never depends on the image.")
    if transform is None:
        clues.append(f"{who} maps a pixel by no fixed rule, as per-image normalisation or equalising does.")
    elif transform.curve is not None:
        clues.append(
            f"{who} bends grey levels"
            + (f", like a gamma of {transform.gamma:.2f}." if transform.gamma else ".")
        )
    elif UNKNOWN_MIX in transform.names:
        clues.append(f"{who} blends the colour channels.")
    if profile.filters:
        clues.append(f"{who} mixes neighbouring pixels even where it does not resize.")
    return clues


def _unwritten(pair: Pair) -> Array | None:
    masks = (mask for each in (pair.observed, pair.expected) for mask in (each.subject.stale, each.dead))
    return next((mask for mask in masks if mask is not None), None)


def _where(pair: Pair, mask: Array | None) -> str:
    unwritten = _unwritten(pair)
    if unwritten is not None:
        mask = unwritten
    if mask is None:
        return ""
    rows, columns = _bands("row", mask.mean(axis=1)), _bands("column", mask.mean(axis=0))
    if unwritten is not None:
        rows, columns = _bands("row", mask.all(axis=1)), _bands("column", mask.all(axis=0))
    return f"in {' and '.join(filter(None, (rows, columns)))}" if rows or columns else "across the picture"


def _bands(noun: str, shares: Array) -> str:
    """Up to two runs of rows or columns. Empty if they are all over."""
    found = np.flatnonzero(shares)
    if not len(found):
        return ""
    runs = np.split(found, np.flatnonzero(np.diff(found) > max(len(shares) // 8, 2)) + 1)
    if len(runs) > 2:
        runs = [found]
    if sum(run[-1] - run[0] + 1 for run in runs) > 0.95 * len(shares):
        return ""
    spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]
    return f"{noun}{'s' * (len(found) > 1)} {' and '.join(spans)}"
