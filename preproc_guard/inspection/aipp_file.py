"""An AIPP config: what it says, what is wrong with it, and how it compares with a spec."""

from collections.abc import Iterator

import numpy as np

from preproc_guard.findings.collector import Checked, Collector, NotChecked, Topic, Undecided
from preproc_guard.findings.finding import Finding, Severity
from preproc_guard.findings.normalization import SAME_CONSTANTS, Constants, classify
from preproc_guard.inspection.base import TextRow
from preproc_guard.inspection.expectation import Expectation
from preproc_guard.reports.model import NpuConstants, Report, SideSummary
from preproc_guard.spec.constants import constants_words, distance, numbers
from preproc_guard.spec.model import Spec
from preproc_guard.targets.aipp.config import Extent, Op, choose_op, read_ops
from preproc_guard.targets.aipp.decoding import Encoding, decoding_faults, decoding_of
from preproc_guard.targets.aipp.fields import GRAY, YUV, written
from preproc_guard.targets.aipp.lint import UNTRIED, doubt_constants, lint, obstacle
from preproc_guard.targets.aipp.stage import (
    AippStage,
    crop_fits,
    gives_gray,
    pad_pixel,
    pads_with_a_pixel,
    stage_of,
)
from preproc_guard.targets.auditing import AuditRequest

_HOST = "The host's own steps: channel order, resize, padding, type and layout."
_NEXT = "Check the code that feeds it: preproc-guard check SPEC --deploy SIDE --aipp FILE"


class AippFile:
    def __init__(self, label: str, text: str) -> None:
        self._label, self._ops = label, read_ops(text, label)

    def rows(self, input_name: str | None) -> Iterator[TextRow]:
        for op in [choose_op(self._ops, input_name, None)] if input_name else self._ops:
            yield f"{op.location()}: {op['aipp_mode'] or 'an'} aipp_op for input {op.input}", ""
            if not obstacle(op):
                yield from _rows(op)

    def audit(self, request: AuditRequest) -> Report:
        """Every op is linted, unless one is named. One is compared with the spec."""
        spec, input_name = request.spec, request.input_name
        model = Extent(spec.size.width, spec.size.height) if spec else None
        chosen = choose_op(self._ops, input_name, model) if spec or input_name else None
        ops = [chosen] if chosen and input_name else self._ops
        found = Collector(*_shared_inputs(ops), Checked("AIPP's fields, ranges and sizes"))
        side = SideSummary(label=self._label, form="AIPP config")
        for op in ops:
            found.add(*lint(op))
            if reason := obstacle(op):
                found.add(Undecided(Topic.EVERYTHING, reason) if chosen in (None, op) else None)
            elif spec and op is chosen:
                found.add(*_departures(op, spec, request.settings.tolerance))
                found.check("its output's size, colours and normalization, against the spec")
                side = side.model_copy(update={"npu": NpuConstants.of(stage_of(op, spec.channels))})
            else:
                found.add(*doubt_constants(op))
        if spec is None:
            found.skip(Topic.MODEL, "Whether its sizes and constants are the model's: pass --spec.")
        found.add(NotChecked(Topic.OTHER_CODE, _HOST), UNTRIED)
        return Report(**request.conclusion(found, side, _NEXT))


def _rows(op: Op) -> Iterator[TextRow]:
    is_gray = gives_gray(op, None)
    yield "takes", f"{op.format}, {op.source_size(None) or 'at the size of the model'}"
    if op["crop"]:
        left, top = op.extent("load_start_pos")
        yield "crop", f"{op.kept_size(None) or 'the size of the model'}, from x {left}, y {top}"
    if op.format == YUV and op["csc_switch"]:
        known = decoding_of(op, is_gray)
        yield "colours", f"from {known[0]}, to {known[1].upper()}" if known else "a matrix of its own"
    elif op.format != GRAY:
        swap = "U and V" if op.format == YUV else "R and B"
        steps = [f"swaps {swap}"] * bool(op["rbuv_swap_switch"]) + ["a matrix"] * bool(op["csc_switch"])
        yield "colours", ", then ".join(steps) or "as given"
    stage = stage_of(op, 1 if is_gray else 3)
    yield "normalises", constants_words(np.array(stage.mean), np.array(stage.std))
    if any(op.padding):
        sides = "{} above, {} below, {} left, {} right".format(*op.padding)
        pixel = numbers(pad_pixel(op, len(stage.mean)))
        yield "pads", f"{sides}, with {op['padding_value']} after normalising, which is pixel {pixel}"


def _shared_inputs(ops: list[Op]) -> Iterator[Finding]:
    first: dict[tuple[str, object], Op] = {}
    for op in ops:
        other = first.setdefault((op.input, op.values.get("input_edge_idx")), op)
        if other is not op:
            yield op.finding(
                "model.aipp-key",
                ["related_input_name", "related_input_rank"],
                f"This `aipp_op` feeds the same input as the one on line {other.line}.",
                "one aipp_op for each input",
                "two",
                "`related_input_rank` is 0 unless it is given.",
                "Give each its own related_input_rank.",
            )


def _departures(op: Op, spec: Spec, tolerance: float) -> Iterator[Finding]:
    stage = stage_of(op, spec.channels)
    yield from _shape_faults(op, spec)
    yield from _constant_faults(stage, spec, tolerance)
    if op.format == YUV:
        yield from _color_faults(stage, spec)
    if any(op.padding) and spec.resize.fit == "letterbox" and (setting := stage.set_pad(spec.pad_values)):
        pixel = pad_pixel(op, spec.channels)
        if np.abs(pixel - spec.pad_values).max() > tolerance and not pads_with_a_pixel(op):
            yield op.finding(
                "padding.value",
                ["padding_value", "padding"],
                "AIPP pads with another value than the spec.",
                f"pixel {numbers(spec.pad_values)}",
                f"pixel {numbers(pixel)}",
                "AIPP pads after normalising, so `padding_value` reaches the model as it is.",
                setting.lines,
            )


def _shape_faults(op: Op, spec: Spec) -> Iterator[Finding]:
    model = Extent(spec.size.width, spec.size.height)
    output, source = op.output_size(model), op.extent("src_image_size")
    # Where the crop has its own size, the lint has judged it.
    is_outside = op["crop"] and all(source) and crop_fits(op, source, None) != crop_fits(op, source, model)
    if output != model or is_outside:
        whole = {"src_image_size_w": model.width, "src_image_size_h": model.height}
        yield op.finding(
            "geometry.aipp-crop" if is_outside else "model.input",
            [*(["crop_size_w", "load_start_pos_w", "crop"] if op["crop"] else []), *whole],
            f"A crop of {model} reaches outside the {source} source."
            if is_outside
            else f"AIPP gives {output}, but the model takes {model}.",
            str(model),
            str(source if is_outside else output),
            "After cropping and padding, the size must be the model's. AIPP never resizes.",
            "Change the crop or the padding." if op["crop"] or op["padding"] else written(whole),
        )
    given = 1 if gives_gray(op, None) or gives_gray(op, spec.channels) else 3
    if given != spec.channels:
        words = {1: "grey", 3: "colour"}
        yield op.finding(
            "channel-order.gray",
            ["input_format"],
            f"AIPP gives {words[given]}, but the model takes {words[spec.channels]}.",
            spec.color,
            words[given],
            f"`input_format` is {op.format}, and `csc_switch` is {str(op['csc_switch']).lower()}.",
            f"input_format: {GRAY if spec.channels == 1 else 'RGB888_U8'}  csc_switch: false",
        )


def _constant_faults(stage: AippStage, spec: Spec, tolerance: float) -> Iterator[Finding]:
    given, right = Constants(np.array(stage.mean), np.array(stage.std)), Expectation(spec).constants
    error = distance(*given, *right)
    if error <= SAME_CONSTANTS:
        return
    fault = classify(given, right, host="none", npu_is_idle=stage.does_nothing, multiplies=True)
    setting = stage.set_constants(spec.mean_values, spec.std_values)
    severity: Severity = "error" if error > tolerance else "warning"
    yield stage.op.finding(
        fault.code,
        (),
        fault.summary("AIPP", "the spec"),
        f"{constants_words(*right)}, in 0-255 units",
        constants_words(*given),
        f"Pixels move by up to {error:.4g} grey levels. Constants apply after any swap.",
        setting.lines,
        severity=severity,
    ).model_copy(update={"location": setting.location})


def _color_faults(stage: AippStage, spec: Spec) -> Iterator[Finding]:
    op, jpeg = stage.op, Encoding("nv12", "bt601", "full")
    stated = Encoding.of(spec.source) if spec.source else None
    known = decoding_of(op, spec.color == "gray", stated or jpeg)
    origin = "The spec's `source` says so." if stated else "The spec has no `source`, so JPEG's is assumed."
    yield from decoding_faults(op, stated or (known[0] if known else jpeg), spec.color, origin)
    if known and known[1] != spec.color and (setting := stage.swap_red_and_blue()):
        yield op.finding(
            "channel-order.swapped",
            ["matrix_r0c0", "csc_switch"],
            f"AIPP's matrix gives {known[1].upper()}, but the spec uses {spec.color.upper()}.",
            spec.color.upper(),
            known[1].upper(),
            "The matrix's rows are the model's channels. If it is left out, it gives BGR.",
            setting.lines,
        )
