"""`orientation`: flips, turns, and the EXIF tag."""

from collections.abc import Sequence

import cv2

from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.geometry import RecoveredSize
from preproc_guard.pixels.orientation import compose, inverse, orient_packed
from preproc_guard.spec.model import Orientation

# What each turn is called, its finding, and the line that takes it back.
_TURNS: dict[Orientation, tuple[str, str, str]] = {
    "none": ("as stored", "", ""),
    "flip-horizontal": ("mirrored left to right", "flip", "cv2.flip(image, 1)"),
    "flip-vertical": ("flipped top to bottom", "flip", "cv2.flip(image, 0)"),
    "rotate-180": ("turned by 180 degrees", "rotation", "cv2.rotate(image, cv2.ROTATE_180)"),
    "rotate-90": ("turned clockwise", "rotation", "cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE)"),
    "rotate-270": ("turned anticlockwise", "rotation", "cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)"),
    "transpose": ("transposed, with height and width exchanged", "transpose", "cv2.transpose(image)"),
    "transverse": ("mirrored and turned", "transpose", "cv2.flip(cv2.transpose(image), -1)"),
}


def turn_words(orientation: Orientation) -> str:
    return _TURNS[orientation][0]


def find_orientation_faults(pair: Pair) -> None:
    turned = {
        size: (expected, observed)
        for size, expected in pair.expected.sizes.items()
        if (observed := pair.observed.sizes.get(size)) and observed.orientation != expected.orientation
    }
    if not turned or pair.has("layout.axes"):
        return
    expected, observed = next(iter(turned.values()))
    turn = compose(inverse(expected.orientation), observed.orientation)
    words, detail, undo = _TURNS[turn]
    everywhere = len(turned) == len(pair.expected.sizes.keys() & pair.observed.sizes.keys())
    hint = "; to go from HWC to CHW, use transpose(2, 0, 1)" if turn == "transpose" else ""
    pair.add(
        f"orientation.{detail}",
        f"{pair.who}'s picture is {words}, compared with {pair.reference.noun}'s.",
        expected=turn_words(expected.orientation),
        observed=turn_words(observed.orientation),
        evidence="The ramps run the other way"
        + ("." if everywhere else f" at {', '.join(map(str, turned))}."),
        fix=f"image = {undo}  # or drop the step that turns it{hint}",
        effects={size: _effect(pair, sizes[0], turn) for size, sizes in turned.items()},
    )


def _effect(pair: Pair, expected: RecoveredSize, turn: Orientation) -> DiffStats:
    right = expected.scene_replay
    wrong = cv2.resize(orient_packed(right, turn), right.shape[1::-1]).reshape(right.shape)
    return pair.tally(wrong - right)


def find_exif_fault(pair: Pair, shown_by: Sequence[tuple[str, DiffStats | None]]) -> None:
    """`shown_by` lists the user's photos that carry a turning tag, with the sides' difference on each."""
    expected, observed = pair.reference.applies_exif, pair.subject.applies_exif
    if expected is None or observed is None or expected == observed:
        return
    words = {True: "applies", False: "ignores"}
    evidence = "A JPEG tagged with orientation 6 comes out turned on one side only. "
    if shown_by:
        evidence += f"{len(shown_by)} of your photos carry such a tag, among them {shown_by[0][0]}."
    else:
        evidence += "Camera frames carry no tag, so only photo files are affected."
    pair.add(
        "orientation.exif",
        f"{pair.who} {words[observed]} EXIF orientation, and {pair.reference.noun} {words[expected]} it.",
        expected=f"{words[expected]} the tag",
        observed=f"{words[observed]} the tag",
        evidence=evidence,
        fix=(
            "image = ImageOps.exif_transpose(Image.open(path))  # cv2.imread(path) applies it too"
            if expected
            else "image = cv2.imread(path, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)"
        ),
        size=max((size for _, size in shown_by if size), key=lambda size: size.mean, default=None),
        severity="error" if shown_by else "warning",
    )
