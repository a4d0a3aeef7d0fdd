"""The parts of a finding's text, and the words for each field of a recovered side."""

from typing import NamedTuple

from preproc_guard.compare.pair import Pair
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.identify.outline import Outline, Scaling
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.spec.constants import constants_words, numbers, shortest, tidy
from preproc_guard.spec.model import Orientation
from preproc_guard.targets.rknn.stage import Setting

_KERNEL_WORDS = {"linear": "bilinear", "cubic": "bicubic", "nearest": "nearest-neighbour"}
_BORDERS = {
    "repeated": "the edge pixels, repeated",
    "mirrored": "the image, mirrored",
    "other": "something that depends on the image",
}
_SCALINGS: dict[Scaling, str] = {
    "plain": "",
    "unresized": "without resizing",
    "stretched": "after a stretch to {:.0f}x{:.0f}",
    "shorter-side": "after scaling the shorter side to {:.0f}",
    "cover": "after scaling to cover it",
    "share": "keeping {:.1%} of the tighter side",
    "irregular": "at a scale that follows no one rule",
    "no-upscale": "never enlarging",
    "margin": "with a margin",
    "line": "filling the height and squeezing long lines",
    "distorted": "without keeping the aspect ratio",
}
ORIENTATIONS: dict[Orientation, str] = {
    "none": "as stored",
    "flip-horizontal": "mirrored left to right",
    "flip-vertical": "flipped top to bottom",
    "rotate-180": "rotated by 180 degrees",
    "rotate-90": "rotated clockwise",
    "rotate-270": "rotated anticlockwise",
    "transpose": "transposed, with height and width exchanged",
    "transverse": "mirrored and rotated",
}


class Wording(NamedTuple):
    summary: str
    expected: str
    observed: str
    evidence: str
    fix: str
    setting: Setting | None = None
    """The fix in the terms of the NPU's own config file, where it has one."""
    is_in_code: bool = True
    location: str | None = None
    """A nearer place than the side's inference."""


def nouns(pair: Pair) -> tuple[str, str]:
    """The observed side, to start a sentence, and the expected one."""
    return pair.observed.noun.capitalize(), pair.expected.noun


def color_words(transform: PixelTransform) -> str:
    if len(transform.names) > 1 and all(len(name) == 1 for name in transform.names):
        return "".join(transform.names)
    if len(set(transform.names)) == 1:
        return f"grey ({transform.names[0]})" + (
            f" in {len(transform.names)} channels" if len(transform.names) > 1 else ""
        )
    return ", ".join(transform.names)


def overall_words(side: Recovered) -> str:
    return constants_words(*tidy(*side.constants))


def resampler_words(size: RecoveredSize) -> str:
    sampling, resampler = size.sampling, size.resampler
    if sampling.certainty == "unknown":
        return f"an unknown resampler, nearest to {resampler.name}"
    details = [_KERNEL_WORDS.get(resampler.kernel, resampler.kernel)]
    details.append("antialiased" if resampler.antialias else "not antialiased")
    details.append("a grid of its own" if sampling.shifts else f"{resampler.grid} grid")
    like = "like " if sampling.shifts or sampling.certainty == "ties" else ""
    return f"{like}{resampler.name} ({', '.join(details)})"


def pad_words(size: RecoveredSize) -> str:
    if size.pad is None:
        return _BORDERS[size.border] if size.border else "nothing"
    values = [shortest(value, 0.02) for value in size.pad]
    return f"pixel {values[0]:g}" if len(set(values)) == 1 else f"pixel {numbers(values)}"


def anchor_words(outline: Outline) -> str:
    if "elsewhere" in (outline.horizontal, outline.vertical):
        return "off-centre"
    vertical = {"start": "top", "end": "bottom"}.get(outline.vertical or "")
    horizontal = {"start": "left", "end": "right"}.get(outline.horizontal or "")
    return "-".join(filter(None, (vertical, horizontal))) or "center"


def size_words(outline: Outline) -> str:
    return str(outline.size or "a size that varies with the source")


def outline_words(outline: Outline) -> str:
    if outline.fit == "resize":
        return "resize that keeps the aspect ratio, to a size that varies with the source"
    parts = [f"{outline.fit} to {size_words(outline)}", _SCALINGS[outline.scaling].format(*outline.amounts)]
    if outline.horizontal or outline.vertical:
        parts.append(f"anchor {anchor_words(outline)}")
    return ", ".join(filter(None, parts))
