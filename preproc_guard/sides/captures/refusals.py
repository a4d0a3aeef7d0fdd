"""Findings for the calls of an application that the mock runtime refused, as the real one would."""

from collections.abc import Iterator, Set

from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.worker.recording import Recording

# Without these no result is right. A program may do without any other.
_ESSENTIAL = ("rknn_inputs_set", "rknn_set_io_mem", "rknn_outputs_get", "rknn_set_input_shapes", "rknn_run")
_FIXES = {
    "chip": "Use only what this chip's runtime has, or correct `rknn.platform` in the spec.",
    **dict.fromkeys(
        ("argument", "model"), "Take counts and sizes from rknn_query, and check what the call returns."
    ),
    "context": "Call it between rknn_init and rknn_destroy, and check what rknn_init returns.",
}
_ZERO_COPY = (
    "memory = rknn_create_mem(context, attr.size_with_stride);\nrknn_set_io_mem(context, memory, &attr);"
)


def refused_calls(recording: Recording, has_gone_on: bool, guessed: Set[str]) -> Iterator[Finding]:
    """A false declaration of the input is left to its capture, which shows what the buffer holds."""
    rules = _FIXES.keys() - guessed
    events = {
        each["function"]: each for each in reversed(recording.of_kind("refused")) if each["rule"] in rules
    }
    for function, event in events.items():
        if function.startswith("rknn_"):
            is_copying = event["rule"] == "chip" and function in ("rknn_inputs_set", "rknn_outputs_get")
            yield make_finding(
                "model.call",
                f"The runtime refuses {function}.",
                "a result of 0",
                event["why"],
                "The mock refused it, by Rockchip's API reference." + " The program went on." * has_gone_on,
                _ZERO_COPY if is_copying else _FIXES[event["rule"]],
                severity="warning" if has_gone_on and function not in _ESSENTIAL else "error",
                location=event.get("location"),
            )


def misfits(recording: Recording, guessed: Set[str]) -> list[str]:
    """The calls that do not fit a model or a chip that the mock made up, which is no fault."""
    refused = (each for each in recording.of_kind("refused") if each["rule"] in guessed)
    return list(dict.fromkeys(f"{each['function']} ({each['why']})" for each in refused))


def lacking(recording: Recording) -> dict[str, str]:
    """By function: what the mock has not got."""
    return {
        each["function"]: each["why"] for each in recording.of_kind("refused") if each["rule"] == "lacking"
    }
