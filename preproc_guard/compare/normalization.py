"""`normalization`: the gain and offset that the host and the NPU apply between them."""

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.dtype import is_shifted_int8
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.normalization import Constants, classify
from preproc_guard.identify.first_layer import npu_constants, overall_constants
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.spec.constants import distance, numbers, tidy, well_known
from preproc_guard.targets.rknn.stage import Setting

_REAL_FROM = 0.1
_FLOAT16_NOISE = 0.25
# Under an unknown curve, black and white are all that fix the line, and the curve may have moved them.
_CURVE_MAY_MOVE = 64.0
_FEED_PIXELS = "Feed the uint8 pixels: remove the host's own scaling."


def overall_words(subject: ProbedSide) -> str:
    mean, std = tidy(*overall_constants(subject))
    known = well_known(mean, std, _REAL_FROM)
    return f"mean {numbers(mean)}, std {numbers(std)}" + (f" ({known[0]})" if known else "")


def find_normalization_faults(pair: Pair) -> None:
    if (
        not pair.transforms
        or any(transform.cast == "truncated" for transform in pair.transforms)
        or is_shifted_int8(pair)
    ):
        return
    mean, std = overall_constants(pair.subject)
    true_mean, true_std = overall_constants(pair.reference)
    candidates = [(mean[b], std[b], true_mean[a], true_std[a]) for a, b in pair.channel_pairings]
    if not candidates:
        return
    constants = min(candidates, key=lambda each: distance(*each))
    if distance(*constants) <= _least_real(pair):
        return
    # Limited-range luma has a gain and an offset of its own.
    if pair.has("color-space.model") and _is_nearly_right(*constants):
        return
    code, summary = _name(pair, *constants)
    given_mean, given_std, true_mean, true_std = constants
    pixels = np.arange(256.0)[:, None]
    errors = (pixels - given_mean) / given_std * true_std - (pixels - true_mean)
    pair.add(
        code,
        summary,
        expected=f"{overall_words(pair.reference)}, in 0-255 units",
        observed=f"{overall_words(pair.subject)}, {_stages(pair.subject)}",
        evidence=f"Black to white reaches the first layer as {_span(given_mean, given_std)}, "
        f"against {_span(true_mean, true_std)}.",
        fix=_fix(pair),
        is_in_code=not pair.transforms[1].is_raw or pair.subject.name == "train",
        size=pair.tally(errors).over(pair.values),
    )
    setting = pair.subject.npu.set_constants(*map(list, tidy(*overall_constants(pair.reference))))
    if setting and pair.transforms[1].is_raw:
        pair.restate_last(setting)
    elif setting:
        host = pair.subject.side.info.location
        pair.restate_last(Setting(f"{setting.lines}\n{_FEED_PIXELS}", host or setting.location))


def _least_real(pair: Pair) -> float:
    assert pair.transforms
    expected, observed = pair.transforms
    if any(transform.curve is not None and not transform.gamma for transform in pair.transforms):
        return _CURVE_MAY_MOVE
    halves = any(subject.sample.image.dtype == np.float16 for subject in (pair.reference, pair.subject))
    return _REAL_FROM + _FLOAT16_NOISE * halves + expected.slack + observed.slack


def _name(pair: Pair, mean: Array, std: Array, true_mean: Array, true_std: Array) -> tuple[str, str]:
    assert pair.transforms
    host, (npu_mean, npu_std) = pair.transforms[1], npu_constants(pair.subject)
    fault = classify(
        Constants(mean, std),
        Constants(true_mean, true_std),
        host="none" if host.is_raw else "divides" if host.scales_by(1 / 255) else "other",
        npu_is_idle=not npu_mean.any() and bool((npu_std == 1).all()),
        multiplies=pair.subject.npu.multiplies,
    )
    return fault.code, fault.summary(pair.who, pair.reference.noun)


def _is_nearly_right(mean: Array, std: Array, true_mean: Array, true_std: Array) -> bool:
    """As close as two usual sets of constants are, in either order: far closer than a factor of 255."""
    return distance(mean, std, true_mean, true_std) <= 40


def _span(mean: Array, std: Array) -> str:
    return f"{round(-mean[0] / std[0], 5) + 0.0:.4g} to {(255 - mean[0]) / std[0]:.4g}"


def _stages(subject: ProbedSide) -> str:
    assert subject.transform
    transform, (npu_mean, npu_std) = subject.transform, npu_constants(subject)
    if subject.npu.does_nothing or subject.sample.output.pass_through:
        assumed = " (no NPU constants were given)" if subject.npu.assumed else ""
        return f"all on the host{assumed}" if not transform.is_raw else "so none at all"
    if transform.is_raw:
        return f"on the NPU (from {subject.npu.source})"
    gain = np.where(transform.gain == 0, 1, transform.gain)
    mean, std = tidy(-transform.offset / gain, 1 / gain)
    return (
        f"from mean {numbers(mean)}, std {numbers(std)} on the host, "
        f"then mean {numbers(npu_mean)}, std {numbers(npu_std)} on the NPU"
    )


def _fix(pair: Pair) -> str:
    assert pair.transforms
    mean, std = tidy(*overall_constants(pair.reference))
    if pair.subject.name == "train" and not pair.subject.side.info.feeds_npu:
        return (
            f"transforms.Normalize(mean={numbers(mean / 255)}, std={numbers(std / 255)})  # after ToTensor()"
        )
    line = f"rknn.config(mean_values=[{numbers(mean)}], std_values=[{numbers(std)}])"
    if pair.subject.sample.output.pass_through:
        return f"{line}\nFeed the uint8 pixels, without pass-through."
    return line if pair.transforms[1].is_raw else f"{line}\n{_FEED_PIXELS}"
