"""What is wrong with a config in itself, by Huawei's documented limits."""

from collections.abc import Iterator

import numpy as np

from preproc_guard.findings.collector import NotChecked, Topic
from preproc_guard.findings.finding import Finding, Severity
from preproc_guard.spec.constants import CLIP, IMAGENET
from preproc_guard.targets.aipp import fields
from preproc_guard.targets.aipp.config import Op
from preproc_guard.targets.aipp.stage import crop_fits, gives_gray, pad_pixel, pads_with_a_pixel, stage_of
from preproc_guard.targets.aipp.syntax import ConfigEntry
from preproc_guard.words import closest, either, quoted

_GUIDE = "By the ATC guide's configuration template."
_PROTOBUF = "ATC reads the file as a protobuf message, whose parser refuses that."
_KINDS = {"bool": "true or false", "int": "a whole number", "float": "a number"}
_FORMAT_HINTS = {
    "BGR888_U8": "input_format: RGB888_U8  # for BGR too; `rbuv_swap_switch: true` turns it into RGB",
    "YVU420SP_U8": "input_format: YUV420SP_U8  rbuv_swap_switch: true",
    "NV21": "input_format: YUV420SP_U8  rbuv_swap_switch: true",
    "NV12": "input_format: YUV420SP_U8",
}
_RESERVED = ("resize", "single_line_mode", "support_rotation", "rotation_angle", "cpadding_value")
_SWITCHED = {"crop": fields.CROP, "padding": fields.PADDING, "csc_switch": fields.MATRIX}
_USUAL_STDS = (IMAGENET[1], CLIP[1])
_WIDEST_PADDED = 1080
UNTRIED = NotChecked(
    Topic.HARDWARE,
    "AIPP on Ascend hardware, and its float16 rounding: its steps follow Huawei's documentation. Its output "
    "is taken to be float16. Where the model's input is uint8, the mean and the factor do nothing.",
)


def lint(op: Op) -> list[Finding]:
    """All but the guesses of `doubt_constants`, which a reference makes needless."""
    findings = [*_spelling(op), *_required(op)]
    if not op.is_dynamic:
        findings += [*_unsupported(op), *_idle(op), *_geometry(op), *_pad(op)]
    return findings


def obstacle(op: Op) -> str | None:
    """Why the op's arithmetic cannot be followed, with the place."""
    if op.is_dynamic:
        return (
            f"{op.location('aipp_mode')}: This is dynamic AIPP, whose values the program sets at run time. "
            "Write those values as a static config, and check that."
        )
    for entry in op.entries:
        if entry.name in fields.FIELDS and fields.FIELDS[entry.name].read(entry.text) is None:
            return (
                f"{op.file}:{entry.line}: `{entry.name}` is {quoted(entry.text)}, not {_wanted(entry.name)}."
            )
    if op.format not in fields.CHANNELS:
        return f"{op.location('input_format')}: `input_format` must be {either(fields.CHANNELS)}."
    for name in ("resize", "single_line_mode", "rotation_angle"):
        if op[name]:
            return f"{op.location(name)}: `{name}` is reserved, so what it does is not documented."
    return None


def doubt_constants(op: Op) -> Iterator[Finding]:
    """Values that are allowed, but that no usual model wants."""
    names = fields.numbered("var_reci_chn", 1 if gives_gray(op, None) else 3)
    mean, factor = op.constants(len(names))
    size = np.abs(factor)
    is_unit_std = any(np.allclose(sorted(size), sorted(std), atol=2e-3) for std in _USUAL_STDS)

    def doubt(code: str, summary: str, right: list[float] | None, severity: Severity) -> Finding:
        ends = sorted(((0 - mean[0]) * factor[0] + 0.0, (255 - mean[0]) * factor[0]))
        fix = "Give mean_chn and min_chn in 0-255 units, and var_reci_chn as 1 / (255 * std)."
        return op.finding(
            code,
            names,
            summary,
            "1 / std, with the std in 0-255 units",
            fields.written({name: op[name] for name in names}),
            f"Black to white reaches the first layer as {ends[0]:.4g} to {ends[1]:.4g}.",
            fields.written(dict(zip(names, right, strict=True))) if right else fix,
            severity=severity,
        )

    if not size.all():
        yield doubt("normalization.values", "A `var_reci_chn` of 0 blanks its channel.", None, "error")
    elif is_unit_std or size.min() >= 8:
        right = (1 / factor / (255 if is_unit_std else 1)).tolist()
        summary = "`var_reci_chn` holds a std, where its reciprocal belongs."
        yield doubt("normalization.reciprocal", summary, right, "error")
    elif ((size > 0.1) & (size != 1)).any() or (mean.all() and mean.max() < 1):
        summary = "The constants look like those for values from 0 to 1, but AIPP is given 0 to 255."
        yield doubt("normalization.units", summary, None, "warning")


def _spelling(op: Op) -> Iterator[Finding]:
    seen: dict[str, int] = {}
    for entry in op.entries:
        if fault := _entry_fault(op, entry, seen.get(entry.name)):
            yield fault.model_copy(update={"location": f"{op.file}:{entry.line}"})
        seen.setdefault(entry.name, entry.line)


def _entry_fault(op: Op, entry: ConfigEntry, earlier: int | None) -> Finding | None:
    name, field = entry.name, fields.FIELDS.get(entry.name)

    def fault(code: str, summary: str, expected: str, fix: str, evidence: str = _PROTOBUF) -> Finding:
        observed = quoted(f"{name}: {entry.text}").strip("`")
        return op.finding(code, (), summary, expected, observed, evidence, fix)

    if field is None:
        meant = closest(name, fields.FIELDS)
        fix = f"Write `{meant}`, if that is what you meant." if meant else "Remove it."
        return fault("model.aipp-key", f"AIPP has no field {quoted(name)}.", "a field of aipp_op", fix)
    if earlier:
        summary = f"`{name}` is given again, after line {earlier}."
        return fault("model.aipp-key", summary, "each field once", "Keep one of them.", "ATC refuses that.")
    value, wanted = field.read(entry.text), _wanted(name)
    if value is None:
        fix = _FORMAT_HINTS.get(entry.text.upper(), f"Write {wanted}.")
        return fault("model.aipp-value", f"`{name}` is {quoted(entry.text)}, not {wanted}.", wanted, fix)
    if field.kind == "int" and isinstance(value, float):
        if name.startswith("mean_chn"):
            least, whole = name.replace("mean", "min"), int(value)
            fix = fields.written({name: whole, least: round(value - whole + float(op[least]), 6)})
            return fault("normalization.fractional-mean", f"`{name}` takes no decimals.", wanted, fix)
        fix = fields.written(
            {name: round(value * 256 if name in fields.MATRIX and abs(value) < 4 else value)}
        )
        return fault("model.aipp-value", f"`{name}` takes no decimals.", wanted, fix)
    if field.kind in ("int", "float") and not field.low <= float(value) <= field.high:
        limits = f"{field.low:g} to {field.high:g}"
        fix = "Pad on the host." if name in fields.PADDING else f"Write a value from {limits}."
        return fault("model.aipp-value", f"`{name}` is outside its range.", limits, fix, _GUIDE)
    if entry.is_quoted != (field.kind == "string"):
        fix = fields.written({name: value}) if entry.is_quoted else "Put the name in double quotes."
        evidence = "The protobuf text format, which ATC reads, quotes strings and nothing else."
        summary = f"`{name}` is {'' if entry.is_quoted else 'not '}in quotes."
        found = fault("model.aipp-value", summary, wanted, fix, evidence)
        return found.model_copy(update={"severity": "warning"})
    return None


def _wanted(name: str) -> str:
    field = fields.FIELDS[name]
    choices = fields.CHANNELS if name == "input_format" else field.choices
    return either(choices) if choices else _KINDS.get(field.kind, "a string")


def _rule(
    op: Op, code: str, names: list[str], summary: str, expected: str, fix: str, severity: Severity = "error"
) -> Finding:
    observed = (
        fields.written({name: op.values[name] for name in names if name in op.values}, 4) or "not given"
    )
    return op.finding(code, names, summary, expected, observed, _GUIDE, fix, severity=severity)


def _required(op: Op) -> Iterator[Finding]:
    given = {entry.name for entry in op.entries}
    for name in ("aipp_mode", "max_src_image_size" if op.is_dynamic else "input_format"):
        if name not in given:
            fix = f"Add `{name}`: {_wanted(name)}."
            yield _rule(op, "model.aipp-key", [name], f"`{name}` is missing.", _wanted(name), fix)


def _unsupported(op: Op) -> Iterator[Finding]:
    if op.format and op.format not in fields.CHANNELS:
        summary = f"The ATC guide does not list {op.format} as an input format."
        fix = "Check that your chip takes it."
        yield _rule(
            op, "model.aipp-value", ["input_format"], summary, either(fields.CHANNELS), fix, "warning"
        )
    for name in _RESERVED:
        if op[name]:
            summary = f"`{name}` is reserved, and not supported."
            yield _rule(op, "model.aipp-value", [name], summary, "its default", "Do that step on the host.")
    if op.format == fields.GRAY and op["csc_switch"]:
        summary = f"{fields.GRAY} has no colours to convert."
        yield _rule(op, "model.aipp-value", ["csc_switch"], summary, "false", "csc_switch: false", "warning")


def _idle(op: Op) -> Iterator[Finding]:
    for switch, names in _SWITCHED.items():
        stated = [name for name in names if op.values.get(name)]
        # An explicit `false` is a decision, and a switch that is left out an oversight.
        if stated and switch not in op.values:
            summary = f"`{stated[0]}` has no effect without `{switch}: true`."
            yield _rule(
                op, "model.aipp-idle", stated, summary, f"{switch}: true", f"{switch}: true", "warning"
            )


def _pad(op: Op) -> Iterator[Finding]:
    channels, value = 1 if gives_gray(op, None) else 3, float(op["padding_value"])
    if pads_with_a_pixel(op) and (setting := stage_of(op, channels).set_pad([value] * channels)):
        yield op.finding(
            "padding.value",
            ["padding_value"],
            "`padding_value` holds a pixel, but AIPP pads after normalising.",
            f"what pixel {value:g} normalises to",
            f"{value:g}, which stands for pixel {pad_pixel(op, 1)[0]:.0f}",
            "The ATC guide's order is swap, crop, colour matrix, mean and factor, padding.",
            setting.lines,
        )


def _geometry(op: Op) -> Iterator[Finding]:
    source, sizes = op.extent("src_image_size"), ["src_image_size_w", "src_image_size_h"]
    if op.format == fields.YUV:
        for name in (*sizes, *(fields.CROP if op["crop"] else ())):
            if (value := int(op[name])) % 2:
                # Older guides also want an even crop size. The current one does not.
                severity: Severity = "warning" if name.startswith("crop_size") else "error"
                summary = f"`{name}` is odd, but {fields.YUV} comes in 2x2 blocks."
                fix = fields.written({name: value - 1})
                yield _rule(op, "geometry.aipp-even", [name], summary, "an even number", fix, severity)
    if source.width == 1:
        yield _rule(op, "model.aipp-value", sizes[:1], "The source is too narrow.", "2 to 4096", "Widen it.")
    if (op["crop"] or op["padding"]) and not all(source):
        summary, fix = "Cropping and padding need the source's size.", "Give the size of the host's image."
        yield _rule(op, "geometry.aipp-crop", [*sizes, "crop", "padding"], summary, "both sides of it", fix)
    elif op["crop"] and not crop_fits(op, source, None):
        summary = f"The crop reaches outside the {source} source."
        expected = "load_start_pos + crop_size <= src_image_size"
        yield _rule(
            op, "geometry.aipp-crop", list(fields.CROP), summary, expected, "Move the crop, or shrink it."
        )
    if op["crop"] and op["padding"] and not all(op.extent("crop_size")):
        summary, fix = "With padding, the crop needs its own size.", "Give crop_size_w and crop_size_h."
        yield _rule(op, "geometry.aipp-crop", [*fields.CROP[2:], "crop"], summary, "both sides of it", fix)
    if any(op.padding) and (output := op.output_size(None)) and output.width > _WIDEST_PADDED:
        summary = f"Older Atlas chips pad to a width of {_WIDEST_PADDED} at most, and this is {output.width}."
        fix = "On those chips, pad on the host."
        yield _rule(op, "model.aipp-value", ["padding"], summary, "a narrower output", fix, "warning")
