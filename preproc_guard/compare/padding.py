"""`padding`: what fills the part of the input that the picture leaves free."""

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.first_layer import overall_constants
from preproc_guard.identify.geometry import RecoveredSize
from preproc_guard.spec.constants import numbers, shortest

_REAL_FROM = 0.1


def pad_words(size: RecoveredSize) -> str:
    if size.pad is None:
        return size.border or "nothing"
    values = [shortest(value, 0.02) for value in size.pad]
    return f"pixel {values[0]:g}" if len(set(values)) == 1 else f"pixel {numbers(values)}"


def find_padding_faults(pair: Pair) -> None:
    if not pair.both_resize or not pair.expected.sizes or not pair.observed.sizes:
        return
    if pair.expected.outline.fit != pair.observed.outline.fit:
        return
    effects, examples = {}, {}
    for expected, observed in pair.shared_sizes():
        if effect := _effect(pair, expected, observed):
            effects[observed.visit.size], examples[observed.visit.size] = effect, (expected, observed)
    if not effects:
        return
    worst = pair.worst(effects)
    expected, observed = examples[worst]
    pair.add(
        "padding.value" if expected.pad and observed.pad else "padding.mode",
        f"{pair.who} pads with {pad_words(observed)}, but {pair.reference.noun} with {pad_words(expected)}.",
        expected=pad_words(expected),
        observed=pad_words(observed),
        evidence=f"For a {worst} source, the pad fills {_share(observed):.0%} of the input.",
        fix=_fix(expected),
        effects=effects,
    )
    if expected.pad:
        pair.restate_last(pair.subject.npu.set_pad(expected.pad))


def _share(size: RecoveredSize) -> float:
    return size.pad_share or float(1 - size.picture_mask().mean())


def _effect(pair: Pair, expected: RecoveredSize, observed: RecoveredSize) -> DiffStats | None:
    if expected.pad and observed.pad:
        errors = min(_errors(pair, expected.pad, observed.pad), key=lambda each: np.abs(each).max())
        if np.abs(errors).max() <= _REAL_FROM + expected.transform.slack + observed.transform.slack:
            return None
        return pair.tally(errors).over(pair.values, observed.pad_share)
    if expected.border == observed.border or not all(
        size.pad or size.border for size in (expected, observed)
    ):
        return None
    patterned, other = (observed, expected) if observed.border else (expected, observed)
    border = patterned.levels(patterned.visit.holdouts[0])[~patterned.picture_mask()]
    return pair.tally(border - np.mean(other.pad or 128)).over(pair.values, _share(patterned))


def _errors(pair: Pair, ours: tuple[float, ...], theirs: tuple[float, ...]) -> list[Array]:
    """As pixels and as tensor values: a pad that is right in either way is right."""
    mean, std = overall_constants(pair.subject)
    true_mean, true_std = overall_constants(pair.reference)
    errors = []
    for a, b in pair.channel_pairings:
        wanted, given = np.array(ours)[a], np.array(theirs)[b]
        errors += [given - wanted, (given - mean[b]) / std[b] * true_std[a] - (wanted - true_mean[a])]
    return errors


def _fix(expected: RecoveredSize) -> str:
    call = "image = cv2.copyMakeBorder(image, top, bottom, left, right"
    if expected.pad is None:
        mode = {"repeated": "REPLICATE", "mirrored": "REFLECT_101"}.get(pad_words(expected).split()[-1])
        return f"{call}, cv2.BORDER_{mode})" if mode else "Compute the pad with the same code on both sides."
    values = [shortest(value, 0.02) for value in expected.pad]
    line = f"{call}, cv2.BORDER_CONSTANT, value={numbers(values)})"
    if all(value == int(value) for value in values):
        return line
    return f"{line}\nThat value does not fit uint8: pad a float32 image, or pad after normalising."
