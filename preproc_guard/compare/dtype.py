"""`dtype`: values damaged by the number type that holds them."""

from collections.abc import Iterator

import numpy as np

from preproc_guard.compare.differences import DamagingCast, Difference, ShiftedInt8, UnsupportedType
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import ROUNDING_NOISE, DiffStats
from preproc_guard.identify.recovered import Recovered
from preproc_guard.probes.patterns import GREY_LEVELS, GREYS
from preproc_guard.spec.constants import distance


def find_casts(pair: Pair) -> Iterator[Difference]:
    ours, theirs = (side.transform.cast if side.transform else None for side in pair.sides)
    if ours != theirs:
        effect = _effect(pair, pair.observed if theirs else pair.expected)
        yield DamagingCast(f"dtype.{theirs or ours}", effect, severity="error")
    elif _is_shifted_int8(pair):
        yield ShiftedInt8("dtype.shifted", pair.stats_over_all(np.array([128.0])))


def find_unsupported_type(pair: Pair) -> Iterator[Difference]:
    dtype, is_final = pair.observed.sample.image.dtype, pair.observed.sample.output.is_final
    if pair.observed.name == "deploy" and (
        dtype == np.float64 or (dtype.kind in "ui" and dtype.itemsize > 2)
    ):
        yield UnsupportedType(
            "dtype.unsupported", severity="error" if is_final else "warning", is_refused=is_final
        )


def _is_shifted_int8(pair: Pair) -> bool:
    """Pixels less 128, where the NPU's constants are right for the pixels themselves."""
    if (
        not pair.transforms
        or pair.observed.sample.image.dtype != np.int8
        or not pair.transforms[1].scales_by(1, -128)
    ):
        return False
    (true_mean, true_std), (mean, std) = pair.expected.constants, pair.observed.constants
    return any(
        distance(mean[theirs] - 128, std[theirs], true_mean[ours], true_std[ours]) <= ROUNDING_NOISE
        for ours, theirs in pair.channel_pairings
    )


def _effect(pair: Pair, side: Recovered) -> DiffStats:
    transform = side.transform
    assert transform
    greys = np.array([side.responses[name] for name in GREYS])[:, transform.live]
    levels = (greys - transform.offset[transform.live]) / transform.gain[transform.live]
    return pair.stats_over_all(np.clip(levels, -255, 510) - np.array(GREY_LEVELS)[:, None])
