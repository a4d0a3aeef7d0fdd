"""Comparing one recovered side with another, family by family."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from preproc_guard.compare.alike import compare_alike
from preproc_guard.compare.channels import find_channel_faults, find_swaps_by_size
from preproc_guard.compare.dtype import find_casts, find_pass_through_type, find_unsupported_type
from preproc_guard.compare.geometry import find_geometry_faults, find_warp_faults
from preproc_guard.compare.interpolation import find_interpolation_faults
from preproc_guard.compare.layout import find_layout_faults, find_misread_source, find_scrambling
from preproc_guard.compare.normalization import find_normalization_faults
from preproc_guard.compare.orientation import find_exif_fault, find_orientation_faults
from preproc_guard.compare.padding import find_padding_faults, find_stale_pad
from preproc_guard.compare.pair import Pair
from preproc_guard.compare.stated import find_wrong_shapes, lower_faults_elsewhere
from preproc_guard.compare.unexplained import Leftover, find_unexplained
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.photo_run import PhotoResults
from preproc_guard.probes.probe import Probe

# In this order, since an earlier difference may hide a later one.
_FINDERS = (
    find_scrambling,
    find_layout_faults,
    find_casts,
    find_unsupported_type,
    find_channel_faults,
    find_swaps_by_size,
    find_normalization_faults,
    find_pass_through_type,
    find_orientation_faults,
    find_geometry_faults,
    find_stale_pad,
    find_padding_faults,
    find_interpolation_faults,
)


@dataclass(frozen=True)
class Comparison:
    pair: Pair
    leftover: Leftover
    direct: Mapping[Probe, DiffStats]


def compare(
    pairs: Sequence[Pair],
    direct: Mapping[Probe, DiffStats],
    photos: PhotoResults,
) -> Comparison:
    """`pairs` are the possible readings of two sides. The one that needs the fewest faults is kept."""
    leftover = Leftover()
    if not any(side.is_understood for side in pairs[0].sides) and (alike := compare_alike(pairs[0])):
        return Comparison(alike, leftover, direct)
    pair = min(
        (each.searched(*_FINDERS) for each in pairs), key=lambda p: (len(p.errors), len(p.differences))
    )
    pair = pair.searched(
        lambda p: find_exif_fault(p, photos.tagged),
        lambda p: find_misread_source(p, direct),
        lambda p: find_warp_faults(p, direct),
        lambda p: find_wrong_shapes(p, direct, photos),
        lambda p: find_unexplained(p, direct, leftover),
    )
    return Comparison(lower_faults_elsewhere(pair, direct), leftover, direct)
