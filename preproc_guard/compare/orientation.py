"""`orientation`: flips, rotations, and the EXIF tag."""

from collections.abc import Iterator, Sequence

import cv2

from preproc_guard.compare.differences import Difference, ExifDifference, OtherOrientation
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.pixels.orientation import compose, inverse, orient_packed
from preproc_guard.spec.model import Orientation


def rotation_between(expected: Orientation, observed: Orientation) -> Orientation:
    return compose(inverse(expected), observed)


def orientation_code(rotation: Orientation) -> str:
    details = {"flip": "flip", "rotate": "rotation"}
    return f"orientation.{details.get(rotation.partition('-')[0], 'transpose')}"


def find_orientation_faults(pair: Pair) -> Iterator[Difference]:
    rotated = {
        size: (expected, observed)
        for size, expected in pair.expected.sizes.items()
        if (observed := pair.observed.sizes.get(size)) and observed.orientation != expected.orientation
    }
    if rotated:
        example = next(iter(rotated.values()))
        rotation = rotation_between(example[0].orientation, example[1].orientation)
        effects = {size: _effect(pair, expected, rotation) for size, (expected, _) in rotated.items()}
        yield OtherOrientation(orientation_code(rotation), effects, example=example)


def _effect(pair: Pair, expected: RecoveredSize, rotation: Orientation) -> DiffStats:
    right = expected.scene_replay
    wrong = cv2.resize(orient_packed(right, rotation), right.shape[1::-1]).reshape(right.shape)
    return pair.stats(wrong - right)


def find_exif_fault(pair: Pair, tagged: Sequence[tuple[str, DiffStats | None]]) -> Iterator[Difference]:
    """`tagged` lists the user's photos that a tag rotates, with the sides' difference on each."""
    if {side.applies_exif for side in pair.sides} == {True, False}:
        size = max((size for _, size in tagged if size), key=lambda size: size.mean, default=None)
        names = tuple(name for name, _ in tagged)
        yield ExifDifference(
            "orientation.exif", size, severity="error" if tagged else "warning", photos=names
        )
