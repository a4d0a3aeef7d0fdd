"""`dtype`: values damaged by the number type that holds them."""

import numpy as np

from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.first_layer import overall_constants
from preproc_guard.identify.measure.pixel_transform import Cast
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.probes.patterns import GREY_LEVELS, GREYS
from preproc_guard.spec.constants import distance

_KEEP_UINT8 = "array = image.astype(np.uint8)  # keep the pixels unsigned, and leave mean and std to the NPU"
_CASTS: dict[Cast, tuple[str, str]] = {
    "signed": ("reads uint8 pixels as int8, so those from 128 up turn negative", _KEEP_UINT8),
    "wrapped": (
        "computes in 8-bit integers, so values wrap around",
        "image = image.astype(np.float32)  # before subtracting, and do not cast back",
    ),
    "clipped": (
        "computes in 8-bit integers, so values are clipped",
        "image = image.astype(np.float32)  # before subtracting, and do not cast back",
    ),
    "truncated": (
        "cuts scaled floats to whole numbers, so only a few levels survive",
        "array = array.astype(np.float32)  # or feed uint8 pixels, and leave mean and std to the NPU",
    ),
}


def find_dtype_faults(pair: Pair) -> None:
    casts = [
        subject.transform.cast if subject.transform else None for subject in (pair.reference, pair.subject)
    ]
    dtype = pair.subject.sample.image.dtype
    if casts[0] != casts[1]:
        _report_cast(pair, pair.subject if casts[1] else pair.reference)
    elif is_shifted_int8(pair):
        pair.add(
            "dtype.shifted",
            f"{pair.who} shifts its pixels into int8, and RKNN takes them as signed values.",
            expected="uint8 pixels, 0 to 255",
            observed="int8, -128 to 127",
            evidence="Black arrives as -128, and the NPU's mean does not allow for that.",
            fix=_KEEP_UINT8,
            size=pair.tally(np.array([128.0])).over(pair.values),
        )
    elif pair.subject.name == "deploy" and (
        dtype == np.float64 or (dtype.kind in "ui" and dtype.itemsize > 2)
    ):
        is_final = pair.subject.sample.output.is_final
        pair.add(
            "dtype.unsupported",
            f"{pair.who}'s array is {dtype}, which RKNN does not take.",
            expected="uint8 or float32",
            observed=str(dtype),
            evidence="For float64, rknn.inference logs an error and returns None.",
            fix="array = array.astype(np.float32)",
            severity="error" if is_final else "warning",
        )


def is_shifted_int8(pair: Pair) -> bool:
    """Pixels less 128, where the NPU's constants are right for the pixels themselves."""
    subject = pair.subject
    if (
        not pair.transforms
        or subject.sample.image.dtype != np.int8
        or not pair.transforms[1].scales_by(1, -128)
    ):
        return False
    mean, std = overall_constants(subject)
    true_mean, true_std = overall_constants(pair.reference)
    return any(
        distance(mean[theirs] - 128, std[theirs], true_mean[ours], true_std[ours]) <= 2
        for ours, theirs in pair.channel_pairings
    )


def _report_cast(pair: Pair, subject: ProbedSide) -> None:
    assert subject.transform and subject.transform.cast
    what, fix = _CASTS[subject.transform.cast]
    values = ", ".join(f"{subject.responses[name][subject.transform.live[0]]:.4g}" for name in GREYS)
    pair.add(
        f"dtype.{subject.transform.cast}",
        f"{subject.noun.capitalize()} {what}.",
        expected="values that rise evenly with the pixel",
        observed=f"{subject.sample.image.dtype} values that do not",
        evidence=f"Greys of {', '.join(map(str, GREY_LEVELS))} come out as {values}.",
        fix=fix,
        size=_effect(pair, subject),
        severity="error",
    )


def _effect(pair: Pair, subject: ProbedSide) -> DiffStats:
    transform = subject.transform
    assert transform
    greys = np.array([subject.responses[name] for name in GREYS])[:, transform.live]
    levels = (greys - transform.offset[transform.live]) / transform.gain[transform.live]
    return pair.tally(np.clip(levels, -255, 510) - np.array(GREY_LEVELS)[:, None]).over(pair.values)
