"""The arguments of `rknn.config`: the spec's, and the user's beside them."""

import ast
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from preproc_guard.errors import PreprocGuardError
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.fingerprint import LABEL, stamp
from preproc_guard.spec.model import Spec

_LONGEST_CUSTOM_STRING = 1023
_DECIDED_BY_THE_SPEC = {
    "mean_values": "Edit `normalize` in the spec instead",
    "std_values": "Edit `normalize` in the spec instead",
    "quant_img_RGB2BGR": "The calibration images follow `color` in the spec already",
    "inputs_yuv_fmt": "The model would take other pixels than the spec makes",
}
_BARE_WORD = re.compile(r"[A-Za-z][\w.-]*")


def parse_options(assignments: Iterable[str]) -> dict[str, Any]:
    """From NAME=VALUE, where the value is a Python literal or a bare word. Nothing is evaluated."""
    options: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not name.isidentifier():
            raise PreprocGuardError(
                f"--config takes NAME=VALUE, such as optimization_level=2, not '{assignment}'."
            )
        if name in options:
            raise PreprocGuardError(f"--config sets {name} twice.")
        options[name] = _text(text) if name == "custom_string" else _value(name, text)
    return options


def toolkit_config(spec: Spec, options: Mapping[str, Any] | None = None) -> dict[str, Any]:
    options = dict(options or {})
    for name in options:
        if name in _DECIDED_BY_THE_SPEC:
            raise PreprocGuardError(f"--config cannot set {name}. {_DECIDED_BY_THE_SPEC[name]}.")
    custom_string = _custom_string(spec, options.pop("custom_string", ""))
    return {**Preprocessor(spec).rknn_config(), **options, "custom_string": custom_string}


def _custom_string(spec: Spec, own: str) -> str:
    """The user's text comes first, where an application that reads it already looks."""
    if LABEL in own:
        raise PreprocGuardError(f"Leave '{LABEL}' out of custom_string: the fingerprint is added to it.")
    text = f"{own} {stamp(spec)}" if own else stamp(spec)
    if len(text.encode(errors="replace")) > _LONGEST_CUSTOM_STRING:
        room = _LONGEST_CUSTOM_STRING - len(stamp(spec)) - 1
        raise PreprocGuardError(f"custom_string is too long: {room} bytes fit beside the fingerprint.")
    return text


def _text(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text


def _value(name: str, text: str) -> Any:
    # As a string, "false" would switch an option on.
    if text.lower() in ("true", "false", "none"):
        text = text.capitalize()
    elif _BARE_WORD.fullmatch(text):
        return text
    try:
        value = ast.literal_eval(text)
        json.dumps(value)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise PreprocGuardError(
            f"--config {name} takes a word, a number, True, False, None, or a quoted string, list or dict "
            f"as Python writes it, not '{text}'."
        ) from None
    return value
