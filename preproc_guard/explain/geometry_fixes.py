"""The lines of code that give a recovered geometry, for a source of width w and height h."""

from collections.abc import Sequence

from preproc_guard.explain.words import outline_words, pad_words
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.rules import fitting_rules, model_size
from preproc_guard.spec.fields import Size
from preproc_guard.spec.resize import Resize, Rounding

_ROUNDED: dict[Rounding, str] = {
    "floor": "int({})",
    "round": "round({})",
    "half-up": "int({} + 0.5)",
    "ceil": "math.ceil({})",
}


def geometry_fix(side: Recovered) -> str:
    size, rules = model_size(side), fitting_rules(side)
    lines = _lines(rules[0], size) if rules and size else None
    fix = "\n".join(lines) if lines else f"Do as {side.noun} does: {outline_words(side.outline)}."
    padded = side.widest_pad if side.outline.fit == "letterbox" else None
    return f"{fix}\n# Fill the canvas with {pad_words(padded)}." if padded else fix


def _lines(rule: Resize, size: Size) -> Sequence[str] | None:
    width, height = size.width, size.height
    if rule.fit == "stretch":
        return [f"image = cv2.resize(image, ({width}, {height}))  # (width, height); no crop and no pad"]
    if rule.order == "fit-first" or rule.offset_multiple > 1 or rule.size_multiple != Size(height=1, width=1):
        return None
    rounded = _ROUNDED[rule.size_rounding].format
    if not rule.rescale:
        lines = ["new_w, new_h = w, h  # no resize"]
    elif rule.scale_to and not rule.keep_aspect:
        lines = [f"new_w, new_h = {rule.scale_to.width}, {rule.scale_to.height}"]
    elif rule.fill_height:
        lines = [f"new_w, new_h = min({rounded(f'{height} * w / h')}, {width}), {height}"]
    elif rule.shorter_side and rule.upscale:
        new_w, new_h = (rounded(f"{rule.shorter_side} * {side} / min(w, h)") for side in "wh")
        lines = [f"new_w, new_h = {new_w}, {new_h}"]
    else:
        goal = rule.scale_to or size
        across, down = rule.shorter_side or goal.width, rule.shorter_side or goal.height
        scale = f"{'min' if rule.fit == 'letterbox' else 'max'}({across} / w, {down} / h)"
        lines = [
            f"scale = {scale if rule.upscale else f'min({scale}, 1)'}",
            f"new_w, new_h = {rounded('w * scale')}, {rounded('h * scale')}",
        ]
    left = _offset(rule, "new_w", width, "left", "right")
    top = _offset(rule, "new_h", height, "top", "bottom")
    then = "paste there, on a canvas of" if rule.fit == "letterbox" else "crop from there, to"
    return [*lines, f"left, top = {left}, {top}  # resize to new_w x new_h, and {then} {width}x{height}"]


def _offset(rule: Resize, resized: str, size: int, leading: str, trailing: str) -> str:
    spare = f"{size} - {resized}" if rule.fit == "letterbox" else f"{resized} - {size}"
    if leading in rule.anchor:
        return "0"
    if trailing in rule.anchor:
        return spare
    if rule.offset_rounding == "floor":
        return f"({spare}) // 2"
    return _ROUNDED[rule.offset_rounding].format(f"({spare}) / 2")
