"""The words for `unexplained`: where it lies, and the clues to its cause."""

import numpy as np
from numpy.typing import ArrayLike

from preproc_guard.arrays import Array
from preproc_guard.compare.differences import Unexplained
from preproc_guard.compare.pair import Pair
from preproc_guard.explain.words import Wording
from preproc_guard.identify.measure.pixel_transform import UNKNOWN_MIX
from preproc_guard.identify.recovered import Recovered
from preproc_guard.words import some

_EVIDENCE = {
    "replay": "Replaying both recovered sides on {} leaves it over.",
    "solids": "The solid colours show it.",
    "probe": "The sides differ most on {}.",
    "photo": "That is on {}, at whose size the sides could not be probed.",
}


_LOOKS = {
    "brighter": ("is brighter than it should be", "such as an added constant or a brightness setting"),
    "darker": ("is darker than it should be", "such as a subtracted constant or a brightness setting"),
    "contrast": (
        "departs by an amount that follows the grey level",
        "such as gamma, equalising or a contrast setting",
    ),
    "sharper": ("has stronger edges than it should", "such as sharpening"),
    "softer": ("has softer edges than it should", "such as a blur, denoising or a second resize"),
    "moved": ("departs along its edges, as if moved a little", "such as a shift, a warp or lens correction"),
    "noise": ("has fine noise on it", "such as dithering, or re-encoding as JPEG or YUV"),
}
_PATCH = 0.25
"""A share of the picture. A filter touches more."""


def unexplained(found: Unexplained, pair: Pair) -> Wording:
    masks = (mask for side in pair.sides[::-1] for mask in (side.stale, side.dead))
    unwritten = next((mask for mask in masks if mask is not None), None)
    look, steps = _LOOKS.get(found.look or "", ("", ""))
    if not look and any(side.transform and side.transform.curve is not None for side in pair.sides):
        steps = _LOOKS["contrast"][1]
    if not look and found.mask is not None and found.mask.mean() < _PATCH:
        steps = "such as an overlay, a mask or a border"
    fix = f"Look for a step that only one side has{', ' * bool(steps)}{steps}."
    where = "across the picture"
    if unwritten is not None:
        fix = "Write every row and column of the input buffer for every frame: check the copy's length."
        where = _place(unwritten.all(axis=1), unwritten.all(axis=0)) or where
    elif found.mask is not None:
        where = _place(found.mask.any(axis=1), found.mask.any(axis=0)) or where
    elif found.size and found.shown_by != "solids":
        where = f"in {found.size.figure().share_beyond_tolerance:.1%} of the values"
    sizes = [str(size) for size in found.by_size or ()] if found.shown_by in ("replay", "probe") else []
    sources = (
        "every source size" if len(sizes) == len(pair.observed.results) else f"sources of {some(sizes, 4)}"
    )
    who = (found.side or pair.observed.noun).capitalize()
    seen = [f"It shows at {sources}."] * bool(sizes) + [f"{who}'s picture {look}."] * bool(look)
    clues = [clue for side in pair.sides[::-1] for clue in _clues(side)]
    return Wording(
        f"The sides differ {where}, in a way that no recovered field reproduces.",
        "no difference beyond the named faults",
        f"a difference {where}",
        " ".join([_EVIDENCE[found.shown_by].format(found.image), *seen, *clues]),
        fix,
    )


def _place(rows: ArrayLike, columns: ArrayLike) -> str:
    bands = " and ".join(filter(None, (_bands("row", np.ravel(rows)), _bands("column", np.ravel(columns)))))
    return bands and f"in {bands}"


def _clues(side: Recovered) -> list[str]:
    transform, who, clues = side.transform, side.noun.capitalize(), []
    if side.stale is not None:
        clues.append(f"{who}'s output there depends on earlier images.")
    elif side.dead is not None:
        clues.append(f"{who}'s output there never depends on the image.")
    if transform is None:
        clues.append(f"{who} maps a pixel by no fixed rule, as per-image normalisation or equalising does.")
    elif transform.curve is not None:
        gamma = f", like a gamma of {transform.gamma:.2f}" if transform.gamma else ""
        clues.append(f"{who} bends grey levels{gamma}.")
    elif UNKNOWN_MIX in transform.names:
        clues.append(f"{who} blends the colour channels.")
    if side.filters:
        clues.append(f"{who} mixes neighbouring pixels even where it does not resize.")
    return clues


def _bands(noun: str, flags: Array) -> str:
    """Up to two runs of rows or columns. Empty if they are all over."""
    found = np.flatnonzero(flags)
    if not len(found):
        return ""
    runs = np.split(found, np.flatnonzero(np.diff(found) > max(len(flags) // 8, 2)) + 1)
    if len(runs) > 2:
        runs = [found]
    if sum(run[-1] - run[0] + 1 for run in runs) > 0.95 * len(flags):
        return ""
    spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]
    return f"{noun}{'s' * (len(found) > 1)} {' and '.join(spans)}"
