"""`model`: a conversion that the toolkit refuses, or whose model takes other inputs than it is fed."""

from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.words import counted

_REFUSALS = {
    "numbers": (
        "lists of Python numbers",
        "Write lists, and make each number a float: array.tolist() does both.",
    ),
    "mixed": ("all floats, or all whole numbers", "Write every number with a decimal point."),
    "count": ("one value for each channel", "Repeat the value for each channel."),
    "absent-option": (
        "no such option",
        "Leave it out. The model has its source's size, and the NPU never resizes.",
    ),
    "unknown-option": ("an option that the toolkit has", "Correct its spelling, or leave it out."),
    "platform": ("a target_platform", "rknn.config(..., target_platform='rk3588')"),
}
# Older toolkits had other options, and a default chip.
_BY_VERSION = ("unknown-option", "platform")


def refused_config(conversion: Conversion, channels: int) -> Finding | None:
    refusal = conversion.refusal
    if miscounted := [count for count in conversion.counts if count != channels]:
        refusal = "count", f"{counted(miscounted[0], 'value')} for {counted(channels, 'channel')}"
    if refusal is None:
        return None
    (rule, given), (expected, fix) = refusal, _REFUSALS[refusal[0]]
    return make_finding(
        "model.config",
        "The toolkit refuses this rknn.config.",
        expected,
        given,
        "rknn-toolkit2 2.5.0 raises an error for it, and builds no model.",
        fix,
        severity="warning" if rule in _BY_VERSION else "error",
        location=conversion.config_location,
    )


def other_input_count(model: str, taken: int, given: int, is_yuv: bool, location: str | None) -> Finding:
    fix = "Give one array for each of the model's inputs, in their order."
    if is_yuv:
        fix = "Leave inputs_yuv_fmt out of rknn.config, and convert again. Or feed the Y and UV planes."
    return make_finding(
        "model.input",
        f"{model} takes {counted(taken, 'input')}, but is given {given}.",
        counted(taken, "input"),
        counted(given, "array"),
        "inputs_yuv_fmt turns an image input into two, Y and UV." if is_yuv else "RKNN refuses such a call.",
        fix,
        location=location,
    )


def unread_model(reason: str, location: str | None) -> Finding:
    return make_finding(
        "model.unreadable",
        "A model that was named could not be read, so its mean, std and size were not checked.",
        "a .rknn file that shows its input",
        reason,
        "A wrong mean or std in that model would go unseen.",
        "Copy the model here, or pass --rknn, --convert, or --mean-values and --std-values.",
        severity="warning",
        location=location,
    )
