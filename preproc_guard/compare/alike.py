"""Sides that cannot be taken apart, but whose outputs are the same picture.

Per-image normalisation or equalising defeats the probes. If both sides do it alike, their outputs differ
only by a channel order, a gain and an offset, which can be read off directly.
"""

from dataclasses import replace
from itertools import permutations

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.pair import Pair
from preproc_guard.identify.first_layer import npu_constants
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.spec.constants import numbers, tidy

_SCENE_SPREAD = 175
_SAME_PICTURE = 0.6
_REAL_FROM = 0.5


def find_faults_between_alike(pair: Pair) -> bool:
    """Whether the outputs differ so, and in no other way. Then the findings are complete."""
    ours, theirs = _scenes(pair.reference, pair.subject), _scenes(pair.subject, pair.reference)
    if ours.shape != theirs.shape or not ours.size or not np.isfinite([ours, theirs]).all():
        return False
    true_mean, true_std = npu_constants(pair.reference)
    wanted = (ours - true_mean) / true_std
    if min(np.ptp(wanted, axis=0).min(), np.ptp(theirs, axis=0).min()) == 0:
        return False
    level = np.ptp(wanted) / _SCENE_SPREAD
    fits = {order: _fit(theirs[:, order], wanted) for order in permutations(range(ours.shape[1]))}
    order = min(fits, key=lambda each: fits[each][2])
    mean, std, scatter = fits[order]
    if scatter > _SAME_PICTURE * level or (std <= 0).any():
        return False
    is_assumed = pair.subject.npu.assumed and not pair.subject.npu.does_nothing
    if is_assumed:
        # The earlier assumption came from the solid probes, which such a step bends.
        right_mean, right_std = (tuple(map(float, values)) for values in tidy(mean, std, within=0.02))
        pair.subject.npu = replace(pair.subject.npu, mean=right_mean, std=right_std)
    npu_mean, npu_std = npu_constants(pair.subject)
    if order != tuple(sorted(order)):
        _report_order(pair, order, (theirs - theirs[:, order]) / std / level)
    by_color = ((theirs - npu_mean) / npu_std)[:, order] - wanted
    by_position = (theirs[:, order] - npu_mean) / npu_std - wanted
    errors = min(by_color, by_position, key=lambda each: np.abs(each).mean()) / level
    if np.abs(errors).mean() > _REAL_FROM:
        _report_constants(pair, mean, std, errors)
    return is_assumed or pair.has("channel-order") or pair.has("normalization")


def _scenes(subject: ProbedSide, other: ProbedSide) -> Array:
    """Sample pixels of every scene that both sides answered, as rows."""
    hosts = [visit.holdouts[0].host for size, visit in subject.results.items() if size in other.results]
    rows = [host[::3, ::3].reshape(-1, host.shape[2]) for host in hosts if host.shape[2] == hosts[0].shape[2]]
    return np.concatenate(rows).astype(np.float64) if rows else np.empty((0, 1))


def _fit(host: Array, wanted: Array) -> tuple[Array, Array, float]:
    """The mean and std that turn one into the other, and the scatter that remains."""
    ours, theirs = wanted - wanted.mean(axis=0), host - host.mean(axis=0)
    gain = (ours * theirs).sum(axis=0) / (theirs * theirs).sum(axis=0)
    scatter = float(np.quantile(np.abs(theirs * gain - ours), 0.999)) / 3
    return host.mean(axis=0) - wanted.mean(axis=0) / gain, 1 / gain, scatter


def _report_order(pair: Pair, order: tuple[int, ...], errors: Array) -> None:
    pair.add(
        "channel-order.swapped",
        f"{pair.who}'s channels are in another order than {pair.reference.noun}'s.",
        expected=f"channels {sorted(order)}",
        observed=f"channels {list(order)}",
        evidence="In that order, the two outputs are the same picture at every probed size.",
        fix=f"image = image[:, :, {list(order)}]  # or drop a swap that is already there",
        size=pair.tally(errors).over(pair.values),
    )


def _report_constants(pair: Pair, mean: Array, std: Array, errors: Array) -> None:
    npu, (mean, std) = pair.subject.npu, tidy(mean, std, within=0.02)
    if npu.does_nothing:
        code, summary = "missing", f"leaves out a scaling that {pair.reference.noun} applies"
    elif np.allclose(mean, 0, atol=0.01) and np.allclose(std, 1, atol=0.01):
        code, summary = "double", "normalises twice: on the host, and again on the NPU"
    else:
        code, summary = "values", f"scales by other constants than {pair.reference.noun}"
    pair.add(
        f"normalization.{code}",
        f"{pair.who} {summary}.",
        expected=f"mean {numbers(mean)}, std {numbers(std)}, after the host",
        observed=f"mean {numbers(npu.mean)}, std {numbers(npu.std)}",
        evidence="With the expected constants, the two outputs are the same picture at every probed size.",
        fix=f"rknn.config(mean_values=[{numbers(mean)}], std_values=[{numbers(std)}])",
        size=pair.tally(errors).over(pair.values),
        is_in_code=False,
    )
