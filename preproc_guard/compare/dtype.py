"""`dtype`: values damaged by the number type that holds them."""

from collections.abc import Iterator

import numpy as np

from preproc_guard.compare.differences import (
    DamagingCast,
    Difference,
    OtherConstants,
    PassedThroughAsOtherType,
    ShiftedInt8,
    UnsupportedType,
)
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
    dtype, output = pair.observed.sample.image.dtype, pair.observed.sample.output
    if pair.observed.name != "deploy" or (
        output.is_final and not pair.observed.info.feeds_npu and output.accepted_axes
    ):
        return  # onnxruntime states the type that it takes.
    # The toolkit and RKNNLite hand wide integers on, and nothing says what the runtime makes of them.
    is_refused = output.is_final and (dtype == np.float64 or not output.accepted_axes)
    if dtype == np.float64 or (dtype.kind in "ui" and dtype.itemsize > 2):
        yield UnsupportedType(
            "dtype.unsupported", severity="error" if is_refused else "warning", is_refused=is_refused
        )


def find_pass_through_type(pair: Pair) -> Iterator[Difference]:
    # Raw pixels are named by the normalisation that they skip, and one fix serves both.
    is_named = pair.observed.gives_pixels and pair.of(OtherConstants)
    if pair.observed.sample.output.taken_as and not is_named:
        yield PassedThroughAsOtherType("dtype.declared", is_refused=True)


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
