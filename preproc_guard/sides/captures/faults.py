"""Findings that only a capture can show: a declaration that is not true of the buffer."""

from typing import Any

from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.sides.base import BlockingFaultError
from preproc_guard.sides.captures.format import Header


class PartialBufferError(BlockingFaultError):
    """The runtime is handed only part of a picture."""


def wrong_type(header: Header, taken: str, held: str) -> Finding:
    if header.declared.pass_through:
        summary = f"The buffer holds {held}, but pass-through hands it to a model that takes {taken}."
        fields = {"pass_through": "0"}
    else:
        summary, fields = f"The buffer holds {held}, but is declared as {taken}.", {}
    zeroed = " A zeroed struct declares FLOAT32." if taken == "float32" and not fields else ""
    return make_finding(
        "dtype.declared",
        summary,
        f"{taken} values, as declared",
        f"{held} values",
        f"Its {header.declared.size:,} bytes are a picture when read as {held}.{zeroed}{_refusal(header)}",
        **_setting(header, **fields, type=f"RKNN_TENSOR_{held.upper()}"),
    )


def shifted_as_unsigned(header: Header) -> Finding:
    fix = "Write the pixels as they are, 0 to 255: subtract nothing, and leave mean and std to the NPU."
    return wrong_type(header, "uint8", "int8").model_copy(update={"fix": fix, "fields": ()})


def raw_pass_through(header: Header) -> Finding:
    return make_finding(
        "normalization.missing",
        "Raw pixels are handed over with pass-through, which skips the NPU's mean and std.",
        f"{header.input.type} values, already normalised" + " and quantised" * ("int" in header.input.type),
        "uint8 pixels",
        f"{header.call} has pass_through set, so the first layer gets the very bytes.{_refusal(header)}",
        **_setting(header, pass_through="0", type="RKNN_TENSOR_UINT8"),
    )


def interleaved_as_planes(header: Header) -> Finding:
    return make_finding(
        "layout.declared",
        "The buffer holds interleaved pixels (NHWC), but is declared as NCHW.",
        "planes, as declared",
        "interleaved pixels",
        f"Each of its rows holds every channel. A zeroed struct declares NCHW.{_refusal(header)}",
        **_setting(header, fmt="RKNN_TENSOR_NHWC"),
    )


def planes_to_normalise(header: Header) -> Finding:
    return make_finding(
        "layout.unsupported",
        "The buffer holds planes and is declared as NCHW, but the runtime normalises only NHWC.",
        "interleaved pixels, declared as NHWC",
        "planes, declared as NCHW",
        'The runtime logs "unsupported src layout for normalize" for such an input, and may still return 0.'
        + _refusal(header),
        f"{_struct(header)}.fmt = RKNN_TENSOR_NHWC;  // and write the pixels interleaved",
    )


def packed_rows(header: Header, width: int, stride: int) -> Finding:
    return make_finding(
        "stride.packed",
        f"The rows are written {width} pixels apart, but the NPU reads them {stride} pixels apart.",
        f"rows {stride} pixels apart",
        f"rows {width} pixels apart",
        f"The runtime gives this input a w_stride of {stride}.{_refusal(header)}",
        f"Allocate size_with_stride bytes, and copy row by row, starting each row {stride} pixels "
        "after the last (w_stride).",
    )


def too_small(header: Header, needed: int, held: str, is_counted_in_values: bool) -> Finding:
    size = header.declared.size
    why = f"The size counts {held} values, not bytes." if is_counted_in_values else "Part of it is left out."
    return make_finding(
        "dtype.size" if is_counted_in_values else "layout.size",
        f"The size given to {header.call} is too small for the model's input.",
        f"{needed:,} bytes",
        f"{size:,} bytes",
        f"The input is {list(header.input.dims)}, held as {held}. {why}{_refusal(header)}",
        f"memory = rknn_create_mem(context, {needed});" if header.is_zero_copy else f"input.size = {needed};",
        fields=() if header.is_zero_copy or not is_counted_in_values else (("size", str(needed)),),
    )


def other_picture(header: Header, picture: str, taken: str) -> Finding:
    return make_finding(
        "model.input",
        f"{header.model_name} takes another input than the picture that it is handed.",
        picture,
        taken,
        f"The runtime describes the input as {list(header.input.dims)}, and never resizes.{_refusal(header)}",
        f"Load a model that was converted for {picture}, or prepare {taken}.",
    )


def refused(header: Header) -> Finding:
    declared = header.declared
    return make_finding(
        "unexplained.refused",
        f"The runtime refuses the input, though it is what was declared to {header.call}.",
        "a result of 0",
        f"a result of {header.result}",
        f"It was declared as {declared.size:,} bytes of {declared.type}, {declared.fmt.upper()}. "
        "With several inputs in one call, another may be at fault.",
        "Run the application with RKNN_LOG_LEVEL=1, and read the runtime's message.",
    )


def _setting(header: Header, **fields: str) -> dict[str, Any]:
    lines = (f"{_struct(header)}.{name} = {value};" for name, value in fields.items())
    return {"fix": "\n".join(lines), "fields": tuple(fields.items())}


def _struct(header: Header) -> str:
    return "attr" if header.is_zero_copy else "input"


def _refusal(header: Header) -> str:
    return f" {header.call} returned {header.result}." if header.result else ""
