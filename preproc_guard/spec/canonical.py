"""One way to write each `resize` section: without fields that change no pixel, and without synonyms.

Fingerprints in users' files rest on these rules, so a change to one needs a new fingerprint version.
"""

from typing import Any

from preproc_guard.spec.fields import Size
from preproc_guard.spec.model import Spec
from preproc_guard.spec.resamplers import RESAMPLERS
from preproc_guard.spec.resize import Resize

_SAMPLING = ("interpolation", "enlarge_with", "round_pixels")


def canonical_resize(spec: Spec) -> Resize:
    """Gives the same pixels as `spec.resize` for every source."""
    resize, size = spec.resize, spec.size
    fields = resize.stated()
    if resize.fit in ("letterbox", "crop"):
        _simplify_scaling(fields, resize, size)
        _simplify_placing(fields, resize, size)
        if _is_a_stretch(resize, size):
            fields = {"fit": "stretch", **{name: fields[name] for name in _SAMPLING if name in fields}}
    if resize.enlarge_with == resize.interpolation or _never_enlarges(resize):
        _drop(fields, "enlarge_with")
    names = (fields.get("interpolation"), fields.get("enlarge_with"))
    if not any(name and RESAMPLERS[name].gives_floats for name in names):
        _drop(fields, "round_pixels")
    return Resize(**fields)


def may_pad(resize: Resize, size: Size) -> bool:
    """False only where no source can leave a pixel of the output uncovered."""
    if resize.fit != "crop":
        return resize.fit == "letterbox"
    if not resize.rescale or not (resize.upscale or _ignores_aspect(resize)):
        return True
    goal, multiple = scaling_goal(resize, size), resize.size_multiple
    for least, step, wanted in (
        (goal.width, multiple.width, size.width),
        (goal.height, multiple.height, size.height),
    ):
        # A product of floats can miss a whole number by a hair, and then be rounded away from it.
        risky = "ceil" if resize.order == "fit-first" else "floor"
        least -= resize.size_rounding == risky and not _is_exact(resize)
        if least - (0 if resize.order == "fit-first" else least % step) < wanted:
            return True
    return False


def scaling_goal(resize: Resize, size: Size) -> Size:
    """What the source is stretched to, or scaled to cover or to fit in."""
    if resize.shorter_side:
        return Size(height=resize.shorter_side, width=resize.shorter_side)
    return resize.scale_to or size


def _simplify_scaling(fields: dict[str, Any], resize: Resize, size: Size) -> None:
    fits_first = resize.order == "fit-first"
    if _ignores_aspect(resize):
        _drop(fields, "upscale")
        if _is_exact(resize):
            _drop(fields, "arithmetic", "pin_side", *(() if fits_first else ("size_rounding",)))
    elif resize.rescale:
        goal = scaling_goal(resize, size)
        _drop(fields, "shorter_side", "scale_to", "keep_aspect")
        if goal != size and goal.height == goal.width:
            fields["shorter_side"] = goal.height
        elif goal != size:
            fields.update(scale_to=goal, keep_aspect=True)
    if resize.arithmetic == "exact" or resize.fill_height or fits_first:
        _drop(fields, "pin_side")
    if fits_first:
        _drop(fields, "size_multiple")


def _simplify_placing(fields: dict[str, Any], resize: Resize, size: Size) -> None:
    anchor: str = resize.anchor
    whole_rows = resize.order == "fit-first" or size.height % resize.size_multiple.height == 0
    if resize.fill_height and resize.upscale and whole_rows:
        across = next((end for end in ("left", "right") if end in anchor), None)
        anchor = fields["anchor"] = f"top-{across}" if across else "top"
    if "-" in anchor:
        _drop(fields, "offset_rounding", "offset_multiple")
    elif resize.offset_rounding == "half-up":
        fields["offset_rounding"] = "ceil"  # An offset is whole or a half.
    if not may_pad(resize, size):
        _drop(fields, "pad_value")


def _ignores_aspect(resize: Resize) -> bool:
    return resize.scale_to is not None and not resize.keep_aspect


def _is_exact(resize: Resize) -> bool:
    pinned = resize.pin_side or resize.order == "fit-first"
    return resize.arithmetic == "exact" or (_ignores_aspect(resize) and pinned)


def _is_a_stretch(resize: Resize, size: Size) -> bool:
    is_direct = _ignores_aspect(resize) and resize.scale_to == size
    return is_direct and _is_exact(resize) and not may_pad(resize, size)


def _never_enlarges(resize: Resize) -> bool:
    return not (resize.upscale or resize.fill_height or _ignores_aspect(resize))


def _drop(fields: dict[str, Any], *names: str) -> None:
    for name in names:
        fields.pop(name, None)
