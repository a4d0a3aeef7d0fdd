"""The lines of code that give a recovered geometry, for a source of width w and height h."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from preproc_guard.explain.words import outline_words, pad_words
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.rules import fitting_rules, model_size
from preproc_guard.spec.fields import Size
from preproc_guard.spec.resize import Resize, Rounding


class Dialect(NamedTuple):
    rounded: Mapping[Rounding, str]
    stretch: str
    pair: str
    """Sets two whole numbers."""
    scale: str
    halved: str
    comment: str
    real: str = ""
    """Follows a whole number, so that it is divided exactly."""
    prefix: str = ""
    """Of min and max."""


PYTHON = Dialect(
    {"floor": "int({})", "round": "round({})", "half-up": "int({} + 0.5)", "ceil": "math.ceil({})"},
    "image = cv2.resize(image, ({}, {}))  # (width, height); no crop and no pad",
    "{0}, {2} = {1}, {3}",
    "scale = {}",
    "({}) // 2",
    "#",
)
C = Dialect(
    {"floor": "(int)({})", "round": "lrint({})", "half-up": "(int)({} + 0.5)", "ceil": "ceil({})"},
    "cv::resize(image, input, cv::Size({}, {}));  // or RGA's imresize; no crop and no pad",
    "int {0} = {1}, {2} = {3};",
    "double scale = {};",
    "({}) / 2",
    "//",
    ".0",
    "f",
)


def geometry_fix(side: Recovered, dialect: Dialect = PYTHON) -> str:
    size, rules = model_size(side), fitting_rules(side)
    lines = geometry_lines(rules[0], size, dialect) if rules and size else None
    fix = "\n".join(lines) if lines else f"Do as {side.noun} does: {outline_words(side.outline)}."
    padded = side.widest_pad if side.outline.fit == "letterbox" else None
    return f"{fix}\n{dialect.comment} Fill the canvas with {pad_words(padded)}." if padded else fix


def geometry_lines(rule: Resize, size: Size, dialect: Dialect) -> Sequence[str] | None:
    width, height = size.width, size.height
    if rule.fit == "stretch":
        return [dialect.stretch.format(width, height)]
    if rule.order == "fit-first" or rule.offset_multiple > 1 or rule.size_multiple != Size(height=1, width=1):
        return None
    left = _offset(rule, "new_w", width, ("left", "right"), dialect)
    top = _offset(rule, "new_h", height, ("top", "bottom"), dialect)
    then = "paste there, on a canvas of" if rule.fit == "letterbox" else "crop from there, to"
    note = f"{dialect.comment} resize to new_w x new_h, and {then} {width}x{height}"
    return [*_new_size(rule, size, dialect), f"{dialect.pair.format('left', left, 'top', top)}  {note}"]


def _new_size(rule: Resize, size: Size, dialect: Dialect) -> list[str]:
    rounded, real, least = dialect.rounded[rule.size_rounding].format, dialect.real, f"{dialect.prefix}min"

    def sized(width: object, height: object) -> str:
        return dialect.pair.format("new_w", width, "new_h", height)

    if not rule.rescale:
        return [f"{sized('w', 'h')}  {dialect.comment} no resize"]
    if rule.scale_to and not rule.keep_aspect:
        return [sized(rule.scale_to.width, rule.scale_to.height)]
    if rule.fill_height:
        return [sized(f"{least}({rounded(f'{size.height}{real} * w / h')}, {size.width})", size.height)]
    if rule.shorter_side and rule.upscale:
        return [sized(*(rounded(f"{rule.shorter_side}{real} * {side} / {least}(w, h)") for side in "wh"))]
    goal = rule.scale_to or size
    across, down = rule.shorter_side or goal.width, rule.shorter_side or goal.height
    choice = least if rule.fit == "letterbox" else f"{dialect.prefix}max"
    scale = f"{choice}({across}{real} / w, {down}{real} / h)"
    return [
        dialect.scale.format(scale if rule.upscale else f"{least}({scale}, 1)"),
        sized(rounded("w * scale"), rounded("h * scale")),
    ]


def _offset(rule: Resize, resized: str, size: int, ends: tuple[str, str], dialect: Dialect) -> str:
    spare = f"{size} - {resized}" if rule.fit == "letterbox" else f"{resized} - {size}"
    if ends[0] in rule.anchor:
        return "0"
    if ends[1] in rule.anchor:
        return spare
    if rule.offset_rounding == "floor":
        return dialect.halved.format(spare)
    return dialect.rounded[rule.offset_rounding].format(f"({spare}) / 2{dialect.real}")
