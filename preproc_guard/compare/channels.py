"""`channel-order`: which colour each channel holds."""

import numpy as np

from preproc_guard.compare.pair import Pair
from preproc_guard.identify.measure.pixel_transform import CHROMA, UNKNOWN_MIX, PixelTransform
from preproc_guard.probes.patterns import HOLDOUT, draw

_SWAPPED_LUMA = (("luma",), ("luma with R and B swapped",))
_GREY_FIXES = {
    "luma": "image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)  # COLOR_RGB2GRAY if the image is RGB",
    "the mean of R, G and B": "image = image.mean(axis=2)",
}


def color_words(transform: PixelTransform) -> str:
    if len(transform.names) > 1 and all(len(name) == 1 for name in transform.names):
        return "".join(transform.names)
    if len(set(transform.names)) == 1:
        return f"grey ({transform.names[0]})" + (
            f" in {len(transform.names)} channels" if len(transform.names) > 1 else ""
        )
    return ", ".join(transform.names)


def find_channel_faults(pair: Pair) -> None:
    if not pair.transforms:
        return
    expected, observed = pair.transforms
    same_count = len(expected.names) == len(observed.names)
    if expected.names == observed.names or (same_count and UNKNOWN_MIX in expected.names + observed.names):
        return
    if "truncated" in (expected.cast, observed.cast) and not (_is_colour(expected) and _is_colour(observed)):
        return
    wanted, given = color_words(expected), color_words(observed)
    if (CHROMA in expected.names) != (CHROMA in observed.names):
        code, fix = "color-space.model", f"Convert the image as {pair.reference.noun} does, to {wanted}."
    elif sorted(expected.names) == sorted(observed.names):
        code, fix = "channel-order.swapped", _reorder(expected, observed)
    elif _is_colour(expected) != _is_colour(observed) or same_count:
        code, fix = "channel-order.gray", _convert(expected, observed)
    else:
        code, fix = "channel-order.count", _convert(expected, observed)
    ours, theirs = (np.resize(transform.mix, (3, 3)) for transform in (expected, observed))
    scene = draw(HOLDOUT, 90, 70).reshape(-1, 3)
    sizes = [pair.tally(pixels @ (theirs - ours).T).over(pair.values) for pixels in (scene, 255 * np.eye(3))]
    pair.add(
        code,
        f"{pair.who} feeds {given}, but {pair.reference.noun} uses {wanted}.",
        expected=wanted,
        observed=given,
        evidence=f"A pure red image gives levels {_red(observed)}, against {_red(expected)}.",
        fix=fix,
        size=next((size for size in sizes if size.is_error), sizes[0] if same_count else None),
    )
    npu = pair.subject.npu
    if {wanted, given} == {"RGB", "BGR"} or (expected.names, observed.names) == _SWAPPED_LUMA:
        pair.restate_last(npu.swap_red_and_blue())
    elif expected.names == ("luma",) or (_is_colour(expected) and not _is_colour(observed)):
        pair.restate_last(npu.set_color(is_gray=expected.names == ("luma",)))
    elif _is_colour(expected) and CHROMA in observed.names:
        pair.restate_last(npu.set_color(is_gray=False))


def _is_colour(transform: PixelTransform) -> bool:
    return len(set(transform.names)) >= 3


def _red(transform: PixelTransform) -> str:
    return f"({', '.join(f'{255 * weight:.0f}' for weight in transform.mix[:, 0])})"


def _reorder(expected: PixelTransform, observed: PixelTransform) -> str:
    wanted, given = "".join(expected.names), "".join(observed.names)
    if {wanted, given} == {"RGB", "BGR"}:
        return (
            f"image = cv2.cvtColor(image, cv2.COLOR_{given}2{wanted})  # or drop a swap that is already there"
        )
    return f"image = image[:, :, {[observed.names.index(name) for name in expected.names]}]"


def _convert(expected: PixelTransform, observed: PixelTransform) -> str:
    if _is_colour(expected) and len(observed.names) == 4:
        return "image = image[:, :, :3]  # drop the alpha channel"
    if _is_colour(expected):
        return f"Keep the image in colour, in {color_words(expected)} order: read it with cv2.IMREAD_COLOR."
    fix = _GREY_FIXES.get(expected.names[0], f"Make the grey image from {expected.names[0]}.")
    count = len(expected.names)
    return (
        fix if count == len(observed.names) else f"{fix}\nGive the model {count} channel{'s' * (count > 1)}."
    )
