"""Sides that cannot be taken apart, but whose outputs are the same picture.

Per-image normalisation or equalising defeats the probes. If both sides do it alike, their outputs differ
only by a channel order, a gain and an offset, which can be read off directly.
"""

from dataclasses import replace
from itertools import permutations

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.differences import ConstantsBetweenAlike, Difference, SwapBetweenAlike
from preproc_guard.compare.layout import find_layout_faults, find_scrambling
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.normalization import Constants, classify
from preproc_guard.identify import tolerances
from preproc_guard.identify.recovered import Recovered
from preproc_guard.probes.patterns import SCENE_SPREAD
from preproc_guard.spec.constants import tidy


def compare_alike(pair: Pair) -> Pair | None:
    """With every difference, if the outputs differ so and in no other way."""
    ours, theirs = _scenes(*pair.sides), _scenes(*pair.sides[::-1])
    if ours.shape != theirs.shape or not ours.size or not np.isfinite([ours, theirs]).all():
        return None
    true_mean, true_std = pair.expected.npu_constants
    wanted = (ours - true_mean) / true_std
    if min(np.ptp(wanted, axis=0).min(), np.ptp(theirs, axis=0).min()) == 0:
        return None
    level = np.ptp(wanted) / SCENE_SPREAD
    fits = {order: _fit(theirs[:, order], wanted) for order in permutations(range(ours.shape[1]))}
    order = min(fits, key=lambda each: fits[each][2])
    mean, std, scatter = fits[order]
    if scatter > tolerances.ALIKE_SCATTER * level or (std <= 0).any():
        return None
    right, npu = Constants(*tidy(mean, std, within=0.02)), pair.observed.npu
    is_assumed = npu.assumed and not npu.does_nothing
    if is_assumed:
        # The earlier assumption came from the solid probes, which such a step bends.
        npu = replace(npu, mean=tuple(right.mean.tolist()), std=tuple(right.std.tolist()))
        pair = replace(pair, observed=replace(pair.observed, npu=npu))
    found: list[Difference] = []
    if order != tuple(sorted(order)):
        size = pair.stats_over_all((theirs - theirs[:, order]) / std / level)
        found.append(SwapBetweenAlike("channel-order.swapped", size, order=order))
    given = pair.observed.npu_constants
    by_color = ((theirs - given.mean) / given.std)[:, order] - wanted
    by_position = (theirs[:, order] - given.mean) / given.std - wanted
    errors = min(by_color, by_position, key=lambda each: np.abs(each).mean()) / level
    if np.abs(errors).mean() > tolerances.ALIKE_CONSTANTS:
        is_finished = np.allclose(right, [[0], [1]], atol=0.01)
        fault = classify(given, right, host="other" if is_finished else "none", npu_is_idle=given.do_nothing)
        size = pair.stats_over_all(errors)
        found.append(ConstantsBetweenAlike(fault.code, size, fault=fault, given=given, right=right))
    return (
        pair.searched(find_scrambling, find_layout_faults, lambda _: found) if is_assumed or found else None
    )


def _scenes(side: Recovered, other: Recovered) -> Array:
    """Sample pixels of every scene that both sides answered, as rows."""
    hosts = [result.holdouts[0].host for size, result in side.results.items() if size in other.results]
    rows = [host[::3, ::3].reshape(-1, host.shape[2]) for host in hosts if host.shape[2] == hosts[0].shape[2]]
    return np.concatenate(rows).astype(np.float64) if rows else np.empty((0, 1))


def _fit(host: Array, wanted: Array) -> tuple[Array, Array, float]:
    """The mean and std that turn one into the other, and the scatter that remains."""
    ours, theirs = wanted - wanted.mean(axis=0), host - host.mean(axis=0)
    gain = (ours * theirs).sum(axis=0) / (theirs * theirs).sum(axis=0)
    scatter = float(np.quantile(np.abs(theirs * gain - ours), 0.999)) / 3
    return host.mean(axis=0) - wanted.mean(axis=0) / gain, 1 / gain, scatter
