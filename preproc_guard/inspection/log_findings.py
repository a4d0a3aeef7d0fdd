"""Comparing a logged scale and zero point with a spec, without claiming more than they show."""

from itertools import product

import numpy as np

from preproc_guard.findings.collector import Collector, Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.findings.normalization import Constants
from preproc_guard.inspection.calibration_range import Feed, Span, range_fault, span_words, with_zero
from preproc_guard.inspection.expectation import Expectation
from preproc_guard.inspection.quantization import Quantizer, span_of
from preproc_guard.spec.constants import constants_words

# Shares of the expected range. Photos may stop short of black and white, but cannot go beyond them.
_BEYOND = 1.5 / 255
_JUST_SHORT = 2 / 255
_SOMEWHAT_SHORT = 0.2
_TOO_NARROW_FOR_PHOTOS = 0.08
_PIXELS = (0.0, 255.0)


def judge_quantizer(found: Collector, quantizer: Quantizer, wanted: Expectation, printed: str) -> None:
    feed = wanted.feed
    right, seen = with_zero(feed.span), span_words(quantizer.span)
    if _fills(quantizer, right, _JUST_SHORT) and quantizer.is_sharp:
        found.check(f"the calibrated range, {seen}, which is what the spec's mean and std give")
        if feed.host_scales:
            found.leave_open(
                Topic.NORMALIZATION,
                "The spec normalises on the host, and a model that does so again on the NPU prints the same "
                "numbers if it was calibrated on image files. Inspect the .rknn file.",
            )
        found.skip(
            Topic.NORMALIZATION,
            "The NPU's mean and std themselves. Their order does not show, and a model without any, "
            "calibrated on normalised .npy samples, prints the same numbers.",
        )
    elif fault := _fault(quantizer, wanted, printed):
        found.check("the calibrated range")
        found.add(fault)
    else:
        reason = "Either the calibration images never reach black or white, or the mean and std are others."
        found.leave_open(
            Topic.CALIBRATION,
            f"The calibrated range, about {seen}, does not rule out the spec's {span_words(right)}. "
            f"{reason if quantizer.is_sharp else 'The scale has too few digits.'} Inspect the .rknn file.",
        )
        found.skip(Topic.NORMALIZATION, "The NPU's mean and std, and the calibration.")


def _fault(quantizer: Quantizer, wanted: Expectation, printed: str) -> Finding | None:
    feed, usual = wanted.feed, quantizer.usual_sets()
    right, (low, high) = with_zero(feed.span), quantizer.span
    is_beyond = not _fills(quantizer, right, 1.0)
    is_tiny = high - low + 2 * quantizer.blur < _TOO_NARROW_FOR_PHOTOS * (feed.span[1] - feed.span[0])
    twice = span_of(feed.mean, feed.std, feed.span)
    is_twice = quantizer.comes_from(twice) and not np.allclose(twice, right)
    is_another_set = bool(usual) and not _is_some_channels_only(quantizer, feed)
    if not (is_beyond or is_tiny or is_twice or is_another_set):
        return None
    is_unscaled = _fills(quantizer, _PIXELS, _SOMEWHAT_SHORT) and (is_beyond or bool(usual))
    # Here the constants may well be the spec's, and the samples are what differs.
    if is_unscaled if feed.host_scales else is_twice:
        span = (low, high) if feed.host_scales else _twice_normalised(wanted)
        return range_fault(feed, span, f"as {printed} suggests")
    likely = (usual or [quantizer.solved()])[0]
    suggested = Constants(np.array(likely.mean_values), np.array(likely.std_values))
    if feed.host_scales and not usual and not is_twice:
        return range_fault(feed, (low, high), f"as {printed} suggests")
    # A range fits many constants, so the likeliest mistakes that give it are tried first.
    mistakes = [Constants(np.zeros(1), np.ones(1))] * is_unscaled
    if (is_beyond or is_tiny) and not feed.host_scales:
        others = (each for factor in (1 / 255, 255) for each in wanted.constants.in_other_units(factor))
        mistakes += [each for each in others if _fills(quantizer, span_of(*each), _SOMEWHAT_SHORT)]
    constants = constants_words(*suggested)
    why = "No 8-bit image reaches that far" if is_beyond else "Real images would hardly give just that"
    return wanted.finding(
        wanted.fault_of(next(iter(mistakes), suggested)),
        observed=f"{printed}, which suggests {'' if usual else 'about '}{constants}",
        evidence=f"The input is calibrated for {span_words((low, high))}. {why} under the spec's constants, "
        f"which give {span_words(feed.span)}. This takes the calibration samples to be pixels.",
    )


def _is_some_channels_only(quantizer: Quantizer, feed: Feed) -> bool:
    """Whether the spec gives this very range on photos where only some channels reach black or white."""
    ends = product(feed.tensor[0], feed.tensor[-1])
    return any(quantizer.comes_from(with_zero(span)) for span in ends)


def _twice_normalised(wanted: Expectation) -> Span:
    feed = wanted.feed
    values = (feed.tensor - feed.mean) / feed.std
    return float(values.min()), float(values.max())


def _fills(quantizer: Quantizer, span: Span, shortfall: float) -> bool:
    """Whether it stays within the span, and stops short of each end by no more than that share."""
    width, (low, high) = span[1] - span[0], quantizer.span
    return all(
        -_BEYOND * width - quantizer.blur <= gap <= shortfall * width + quantizer.blur
        for gap in (low - span[0], span[1] - high)
    )
