"""Holding one recovered side to another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from preproc_guard.compare.alike import find_faults_between_alike
from preproc_guard.compare.branches import find_swaps_by_size, with_swapped_sizes
from preproc_guard.compare.channels import find_channel_faults
from preproc_guard.compare.dtype import find_dtype_faults
from preproc_guard.compare.geometry import find_geometry_faults
from preproc_guard.compare.interpolation import find_interpolation_faults
from preproc_guard.compare.layout import find_layout_faults
from preproc_guard.compare.normalization import find_normalization_faults
from preproc_guard.compare.orientation import find_exif_fault, find_orientation_faults
from preproc_guard.compare.padding import find_padding_faults
from preproc_guard.compare.pair import Pair
from preproc_guard.compare.unexplained import Leftover, find_unexplained
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.geometry import Profile, identify
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.probes.probe import Probe

_FINDERS = (
    find_layout_faults,
    find_dtype_faults,
    find_channel_faults,
    find_swaps_by_size,
    find_normalization_faults,
    find_orientation_faults,
    find_geometry_faults,
    find_padding_faults,
    find_interpolation_faults,
)


@dataclass(frozen=True)
class Comparison:
    pair: Pair
    leftover: Leftover
    direct: Mapping[Probe, DiffStats]

    @property
    def has_error(self) -> bool:
        return any(finding.severity == "error" for finding in self.pair.findings)


def readings(runner: ProbeRunner, subject: ProbedSide, reference: Profile | None = None) -> list[Profile]:
    """One profile, or two for a side that turns the picture: it may do so before or after the resize."""
    profile = identify(subject, reference=reference)
    if size := profile.unresized_size:
        subject.asked_not_to_resize = size
        runner.visit(size)
        profile = identify(subject, reference=reference)
    if all(each.orientation == "none" for each in profile.sizes.values()):
        return [profile]
    return [profile, identify(subject, turned_last=True, reference=reference)]


def compare(
    runner: ProbeRunner,
    subject: ProbedSide,
    tolerance: float,
    tagged_photos: Sequence[tuple[str, DiffStats | None]] = (),
) -> Comparison:
    """Hold `subject` to the survey's reference, under the reading that needs the fewest faults."""
    reference = runner.subjects[0]
    _visit_turned_sizes(runner, reference, subject)
    visited = -1
    while visited != len(reference.results):
        ours = readings(runner, reference)
        visited = len(reference.results)
        theirs = readings(runner, subject, ours[0])
    direct = runner.all_stats.get((reference.name, subject.name), {})
    if not ours[0].is_understood and not theirs[0].is_understood:
        pair = Pair(ours[0], theirs[0], tolerance, runner.source_size)
        find_layout_faults(pair)
        if find_faults_between_alike(pair):
            return Comparison(pair, Leftover(), direct)
    differing = {probe.size for probe, tally in direct.items() if tally.is_more_than_noise}
    ours, theirs = ([with_swapped_sizes(each, differing) for each in side] for side in (ours, theirs))
    pairs = [Pair(*profiles, tolerance, runner.source_size) for profiles in product(ours, theirs)]
    for pair, find in product(pairs, _FINDERS):
        find(pair)
    pair = min(
        pairs, key=lambda each: (sum(f.severity == "error" for f in each.findings), len(each.findings))
    )
    find_exif_fault(pair, tagged_photos)
    return Comparison(pair, find_unexplained(pair, direct), direct)


def _visit_turned_sizes(runner: ProbeRunner, reference: ProbedSide, subject: ProbedSide) -> None:
    """A side that turns the source first is compared with the other side's answer to the turned size."""
    if not reference.resizes or not subject.resizes:
        return
    for size, visit in list(subject.results.items()):
        other = reference.results.get(size)
        if visit.trace and other and other.trace and visit.trace.swapped != other.trace.swapped:
            runner.visit(size.turned())


def look_for_randomness(runner: ProbeRunner, comparison: Comparison) -> None:
    """A rare augmentation leaves one odd output, so run the odd ones again before blaming them."""
    for profile in (comparison.pair.expected, comparison.pair.observed):
        subject = profile.subject
        usual = [size.orientation for size in profile.sizes.values()]
        odd = [
            size
            for size in subject.results
            if (known := profile.sizes.get(size)) is None
            or known.sampling.certainty != "exact"
            or usual.count(known.orientation) <= len(usual) / 2
        ]
        suspects = dict.fromkeys([*odd, *comparison.leftover.odd_sizes])
        smallest = sorted(suspects, key=lambda size: size.width * size.height)
        # A lone oddity gets more runs, since chance may repeat it once.
        runner.repeat(subject, (smallest * 3)[:3])
        transform = subject.transform
        # A swap of all the channels is no accident of one draw.
        if (
            transform is None
            or transform.cast
            or transform.curve is not None
            or not _is_plain(transform.names)
        ):
            runner.repeat_solids(subject)


def _is_plain(names: tuple[str, ...]) -> bool:
    return sorted(names) == ["B", "G", "R"] or set(names) == {"luma"}
