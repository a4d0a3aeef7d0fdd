"""Where deployment puts its results, against the inverse of its own preprocessing."""

from collections.abc import Iterator, Sequence

import numpy as np

from preproc_guard.compare.differences import Difference, OtherMapping
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.finding import Severity
from preproc_guard.identify import tolerances
from preproc_guard.identify.outputs.placing import Landing, Scenery
from preproc_guard.pixels.affine import mapped, scaling
from preproc_guard.probes.probe import SourceSize

_CAMERAS = (
    (640, 480),
    (1280, 720),
    (1920, 1080),
    (640, 360),
    (800, 600),
    (1024, 768),
    (1280, 960),
    (2560, 1440),
    (3840, 2160),
)
# In the model's pixels. Half a pixel comes of a pad that is halved without rounding, as most code does.
_NOTABLE_SHIFT = 0.6
# A fitted scale is this good.
_SAME_SIDE = 0.01
# What cutting or rounding to whole pixels does to a mean, at most.
_CUTTING = (-0.75, 0.25)


def find_mapping_faults(pair: Pair) -> Iterator[Difference]:
    outputs = pair.observed.outputs
    assert outputs
    found: dict[str, OtherMapping] = {}
    for subject in dict.fromkeys(each.subject for each in outputs.placements):
        placements = [each for each in outputs.placements if each.subject == subject]
        if fault := _fault(placements, pair.source_sizes):
            # Keypoints and masks that go wrong as the boxes do have the same cause.
            found.setdefault(fault.code, fault)
    yield from found.values()


def error_of(placement: Landing) -> float:
    """The farthest that an edge or a point lies from its object, in source pixels."""
    return float(np.abs(placement.errors).max(initial=0))


def _fault(placements: Sequence[Landing], stated: Sequence[SourceSize]) -> OtherMapping | None:
    wrong = [each for each in placements if each.kind != "right" and not _is_slight(each)]
    if not wrong:
        slight = [each for each in placements if each.kind != "right" or _drift(each) > _NOTABLE_SHIFT]
        worst = max(slight, key=error_of, default=None)
        if worst is None or worst.subject == "masks":
            return None
        return OtherMapping(
            "mapping.rounding", placement=worst, box_shift=error_of(worst), severity="warning"
        )
    there = [each for each in wrong if each.scenery.source in stated]
    is_elsewhere = not there and any(each.scenery.source in stated for each in placements)
    fixed = None if there else _fixed_size(wrong)
    # The first size is the one that tells most maps apart.
    code, example = (
        f"mapping.{wrong[0].kind}",
        max(there or wrong, key=lambda each: (each.kind == wrong[0].kind, error_of(each))),
    )
    severity: Severity = "warning" if _are_of_a_resized_frame(wrong) else "error"
    if fixed:
        return OtherMapping(
            "mapping.fixed-size",
            placement=example,
            box_shift=error_of(example),
            severity="warning",
            fits_only=fixed,
        )
    return OtherMapping(
        code, placement=example, box_shift=error_of(example), severity=severity, is_elsewhere=is_elsewhere
    )


def _is_slight(placement: Landing) -> bool:
    """As where the way back takes a size for exact that was rounded to a multiple of 4."""
    slack = placement.view.slack / np.abs(placement.view.from_source[:2, :2]).max()
    limit = tolerances.SIZE_ROUNDING * placement.scenery.scale + tolerances.DRAWN_PIXEL + slack
    return bool(error_of(placement) <= limit)


def _drift(placement: Landing) -> float:
    """Its mean shift along either axis in the model's pixels, beyond what whole pixels explain."""
    view, right = placement.view, placement.view.from_source @ placement.scenery.from_model
    if view.slack or placement.count < 3:
        return 0.0
    shift = (
        (placement.seen - mapped(right, placement.planted))[placement.is_found].reshape(-1, 2).mean(axis=0)
    )
    return float(np.abs(shift - shift.clip(*_CUTTING)).max() / np.abs(right[:2, :2]).max())


def _fixed_size(wrong: Sequence[Landing]) -> SourceSize | None:
    """It uses one map at every size, and that is the right one for a usual camera."""
    first = wrong[0]
    fit = first.scenery.fit_of(first.scenery.from_model)
    if (
        len(wrong) < 2
        or fit is None
        or not all(first.scenery.is_same(each.matrix, first.matrix) for each in wrong)
    ):
        return None
    for size in map(SourceSize._make, _CAMERAS):
        right = Scenery(size, first.scenery.model, np.eye(3)).usual_maps()[fit]
        if first.scenery.is_same(first.matrix, right) and first.kind != "missing":
            return size
    return None


def _are_of_a_resized_frame(wrong: Sequence[Landing]) -> bool:
    """Text does not say which picture it speaks of. That may be the frame at a working width or height."""
    sides = []
    for each in wrong:
        zoom = each.matrix @ np.linalg.inv(each.scenery.from_model)
        is_zoom = each.scenery.is_same(scaling(np.diag(zoom)[:2]) @ each.scenery.from_model, each.matrix)
        if each.view.medium not in ("printed", "returned") or each.kind == "missing" or not is_zoom:
            return False
        sides.append(np.diag(zoom)[:2] * each.scenery.source)
    return len(sides) > 1 and bool((np.ptp(sides, axis=0) < _SAME_SIDE * np.mean(sides, axis=0)).any())
