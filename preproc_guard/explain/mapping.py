"""The sentences and the fix for results that do not come back to their objects."""

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.differences import OtherMapping
from preproc_guard.compare.pair import Pair
from preproc_guard.explain.words import Wording
from preproc_guard.identify.outputs.placing import Landing

_FROM_PAD = "x, y = (x - left) / scale, (y - top) / scale  # the very values that placed the picture"


def mapping(found: OtherMapping, pair: Pair) -> Wording:
    placement = found.placement
    scenery, subject = placement.scenery, placement.subject
    right, used = scenery.fit_of(scenery.from_model), scenery.fit_of(placement.matrix_in_source)
    has_pad = bool(np.abs(scenery.from_model[:2, 2]).max() > 1)
    summary = {
        "mapping.missing": (
            f"The {subject} stay in the model's pixels, and are never mapped back to the source."
        ),
        "mapping.pad": f"The {subject} are mapped back "
        + ("without the right pad." if has_pad else "with a pad that is not there."),
        "mapping.fit": (
            f"The {subject} are mapped back as from a {used}, but the input is a {right or 'crop'}."
        ),
        "mapping.scale": f"The {subject} are mapped back with another scale than the picture was resized by.",
        "mapping.clamped": f"The {subject} are clamped to another size than the source's.",
        "mapping.rounding": f"The {subject} are mapped back with a pad or size that is rounded otherwise.",
        "mapping.fixed-size": (
            f"The {subject} are mapped back with constants that fit only {found.fits_only} frames."
        ),
    }[found.code]
    worst = int(np.abs(placement.errors).max(axis=1).argmax())
    true, seen = placement.expected_in_source[placement.is_found][worst], placement.seen_in_source[worst]
    evidence = (
        f"In a {scenery.source} source, what lies at {_numbers(true)} was "
        f"{placement.view.medium} at {_numbers(seen)}."
    )
    observed = (
        _formula(placement.matrix_in_source) if placement.kind not in ("right", "clamped") else _numbers(seen)
    )
    expected = _formula(scenery.from_model) if placement.kind not in ("right", "clamped") else _numbers(true)
    fix = _fix(placement, right == "stretch")
    return Wording(summary, expected, observed, evidence, fix, location=placement.view.location)


def _fix(placement: Landing, is_stretch: bool) -> str:
    width, height = placement.scenery.model
    if placement.kind == "clamped":
        return "x, y = np.clip(x, 0, w), np.clip(y, 0, h)  # h, w = source.shape[:2]"
    if placement.subject == "masks":
        crop = (
            ""
            if is_stretch
            else f"cv2.resize(mask, ({width}, {height}))[top : top + new_h, left : left + new_w]"
        )
        return f"mask = cv2.resize({crop or 'mask'}, (w, h))  # with cv2.INTER_NEAREST for labels"
    return f"x, y = x * w / {width}, y * h / {height}  # h, w = source.shape[:2]" if is_stretch else _FROM_PAD


def _formula(matrix: Array) -> str:
    terms = []
    for row in matrix[:2]:
        axis = int(np.abs(row[:2]).argmax())
        shift = round(-row[2] / row[axis], 0) + 0.0
        moved = f"({'xy'[axis]} {'-' if shift > 0 else '+'} {abs(shift):g})" if shift else "xy"[axis]
        terms.append(f"{moved} * {row[axis]:.3g}")
    return ", ".join(terms)


def _numbers(row: Array) -> str:
    return "(" + ", ".join(f"{each:.0f}" for each in row) + ")"
