"""`channel-order`, `normalization` and `dtype` for crops, and the assumptions that come before them."""

from dataclasses import replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.identify.boxes.calling import Caller
from preproc_guard.identify.boxes.profile import NO_NPU, CroppingSide
from preproc_guard.identify.measure.pixel_transform import MIXES
from preproc_guard.probes import boxes as probes
from preproc_guard.spec.constants import distance, numbers, tidy
from preproc_guard.targets.rknn.stage import NpuStage

_REAL_FROM = 0.35
_NEARLY_RIGHT = 40
_MIRRORED = {"R": "B", "B": "R", "luma": "luma with R and B swapped", "luma with R and B swapped": "luma"}
_CASTS = {
    "signed": "reads uint8 pixels as int8",
    "wrapped": "lets its values wrap around",
    "truncated": "cuts scaled values to integers",
    "clipped": "clips its values",
}


def assume_array_order(reference: CroppingSide, subject: CroppingSide) -> None:
    """A side that does not say what it takes is fed BGR if that makes the channels agree."""
    if not (reference.transform and subject.transform) or (
        reference.is_feature_map and subject.is_feature_map
    ):
        return
    for side, other in ((subject, reference), (reference, subject)):
        assert side.transform and other.transform
        if not (side.color_undecided or side.is_feature_map) or side.transform.names == other.transform.names:
            continue
        mirrored = tuple(_MIRRORED.get(name, name) for name in side.transform.names)
        if mirrored == other.transform.names and isinstance(side.run, Caller):
            side.run.feeds_bgr = True
            side.transform = replace(side.transform, mix=side.transform.mix[:, ::-1].copy(), names=mirrored)


def assume_constants(reference: CroppingSide, subject: CroppingSide) -> None:
    """Crops that are still pixels get the other side's constants, where nothing states any."""
    for side, donor in ((subject, reference), (reference, subject)):
        if _awaits_constants(side) and donor.is_linear and not _awaits_constants(donor):
            mean, std = (tuple(values.tolist()) for values in tidy(*donor.constants))
            side.npu = NpuStage(mean, std, f"assumed from {donor.noun}", assumed=True)


def _awaits_constants(side: CroppingSide) -> bool:
    return side.npu is NO_NPU and side.is_linear and side.transform is not None and side.transform.is_raw


def find_tone_faults(pair: CropPair) -> None:
    expected, observed = pair.reference.transform, pair.subject.transform
    if observed and observed.cast and pair.reference.is_linear:
        pair.add(
            f"dtype.{observed.cast}",
            f"{pair.who} {_CASTS[observed.cast]}.",
            expected="values that rise evenly from black to white",
            observed=f"{observed.cast} values",
            evidence="Seven solid greys do not come out on one line.",
            fix="Keep the crops as uint8 pixels, or convert them to float32 before any arithmetic.",
            effect=None,
        )
    if expected and observed and pair.reference.is_linear and pair.subject.is_linear:
        _compare_channels(pair)
        if len(expected.gain) == len(observed.gain):
            _compare_constants(pair)


def _compare_channels(pair: CropPair) -> None:
    expected, observed = pair.reference.transform, pair.subject.transform
    assert expected and observed
    same_count = expected.mix.shape == observed.mix.shape
    if same_count and np.abs(expected.mix - observed.mix).max() < 0.01:
        return
    image = probes.scene(pair.size, seed=1)
    difference = pair.subject.mixed(image).astype(np.float32) - pair.reference.mixed(image)
    is_permuted = sorted(expected.names) == sorted(observed.names)
    is_grey = any(np.count_nonzero(MIXES.get(name, (1,))) > 1 for name in (*expected.names, *observed.names))
    detail = ".swapped" if is_permuted else ".gray" if is_grey else "" if same_count else ".count"
    wanted, found = ", ".join(expected.names), ", ".join(observed.names)
    is_reversed = expected.names == observed.names[::-1]
    pair.add(
        f"channel-order{detail}",
        f"{pair.who} gives crops whose channels hold {found}, where {pair.reference.noun} has {wanted}.",
        expected=wanted,
        observed=found,
        evidence="Measured on solid red, green and blue images.",
        fix="crop = cv2.cvtColor(crop, cv2.COLOR_BGR2RGB)  # or remove the swap that is there"
        if is_reversed
        else f"Give the model {wanted}.",
        effect=pair.effect_of([difference]) if same_count else None,
    )


def _compare_constants(pair: CropPair) -> None:
    expected, host = pair.reference.transform, pair.subject.transform
    assert expected and host
    (mean, std), (true_mean, true_std) = pair.subject.constants, pair.reference.constants
    # Under a channel swap, constants are right if they match by position or by colour.
    pairings = [list(range(len(mean)))]
    if sorted(expected.names) == sorted(host.names):
        pairings.append([host.names.index(name) for name in expected.names])
    order = min(pairings, key=lambda each: distance(mean[each], std[each], true_mean, true_std))
    if distance(mean[order], std[order], true_mean, true_std) <= _REAL_FROM + expected.slack + host.slack:
        return
    detail, what = _name(pair.subject, mean[order], std[order], true_mean, true_std)
    pixels = np.arange(256.0)[:, None]
    errors = (pixels - mean[order]) / std[order] * true_std - (pixels - true_mean)
    (mean, std), (true_mean, true_std) = tidy(mean, std), tidy(true_mean, true_std)
    config = f"rknn.config(mean_values=[{numbers(true_mean)}], std_values=[{numbers(true_std)}])"
    pair.add(
        f"normalization.{detail}",
        f"{pair.who} {what}.",
        expected=f"mean {numbers(true_mean)}, std {numbers(true_std)}, in 0-255 units",
        observed=f"mean {numbers(mean)}, std {numbers(std)}",
        evidence="Measured on seven solid greys, after the NPU's mean and std.",
        fix=f"crop = (crop - {numbers(true_mean)}) / {numbers(true_std)}  # on pixels from 0 to 255"
        if pair.subject.name == "train"
        else config + ("" if host.is_raw else "\nFeed the crops' pixels: remove the host's own scaling."),
        effect=pair.effect_of([errors]),
    )


def _name(side: CroppingSide, mean: Array, std: Array, true_mean: Array, true_std: Array) -> tuple[str, str]:
    assert side.transform

    def is_nearly_right(mean_factor: float, std_factor: float) -> bool:
        return distance(mean * mean_factor, std * std_factor, true_mean, true_std) <= _NEARLY_RIGHT

    if side.npu.does_nothing and (side.transform.is_raw or side.transform.scales_by(1 / 255)):
        return "missing", "does not normalise" if side.transform.is_raw else "only divides by 255"
    if not side.npu.does_nothing and not side.transform.is_raw and not is_nearly_right(1, 1):
        return "double", "normalises twice: on the host, and again on the NPU"
    for factor, given, needed in ((255, "0-1", "0-255"), (1 / 255, "0-255", "0-1")):
        scalings = ((factor, factor), (factor, 1), (1, factor))
        if not is_nearly_right(1, 1) and any(is_nearly_right(*each) for each in scalings):
            return "units", f"applies constants in {given} units to {needed} values"
    return "values", "normalises with other constants"
