"""`layout` and `stride`: the array's shape, its declaration, and the order of its values."""

import numpy as np

from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.measure.arrangement import (
    PaddedRows,
    Rearrangement,
    Refolded,
    Reshaped,
    Restrided,
    rearrange,
)
from preproc_guard.identify.probed_side import ProbedSide


def find_layout_faults(pair: Pair) -> None:
    blamed = pair.subject.steps if pair.subject.steps != pair.reference.steps else ()
    for step in blamed:
        if isinstance(step, Reshaped):
            _report_reshape(pair, step)
        elif not isinstance(step, Refolded):  # That one shows as the picture's size.
            _report_stride(pair, step)
    for step in pair.reference.steps:
        if step not in pair.subject.steps:
            _report_reference(pair, step)
    if pair.subject.name == "deploy" or pair.subject.side.info.feeds_npu:
        _check_declaration(pair)
        _check_batch_axis(pair)
    elif pair.reference.name == "spec":
        _check_training_layout(pair)


def _effect(pair: Pair, subject: ProbedSide, step: Rearrangement) -> DiffStats | None:
    before = rearrange(subject.sample.image, subject.steps[: subject.steps.index(step)])
    after = step.undo(before)
    gain = np.abs(subject.transform.gain).max() if subject.transform else 1.0
    width = after.shape[1]
    if isinstance(step, PaddedRows | Refolded):
        before = before.reshape(-1)[: after.size].reshape(after.shape)
    tally = pair.tally((before[:, :width].astype(np.float32) - after) / np.float32(gain))
    return tally if tally.is_error else None


def _report_reshape(pair: Pair, step: Reshaped) -> None:
    held, claimed = ("NCHW", "NHWC") if step.holds_planes else ("NHWC", "NCHW")
    if step.holds_planes:
        fix = "image = image.transpose(1, 2, 0)  # CHW to HWC; a reshape leaves the values in plane order"
    else:
        fix = "image = image.transpose(2, 0, 1)  # HWC to CHW; a reshape leaves the pixels interleaved"
    pair.add(
        "layout.reshaped",
        f"{pair.who}'s array is read as {claimed}, but its values are in {held} order.",
        expected=f"values in {claimed} order",
        observed=f"values in {held} order, in an array of shape {pair.subject.sample.output.array.shape}",
        evidence=f"The ramps and the red image are scrambled as given, and whole when read as {held}.",
        fix=fix,
        size=_effect(pair, pair.subject, step),
    )


def _report_stride(pair: Pair, step: Restrided | PaddedRows) -> None:
    _, width, channels = pair.subject.sample.shape
    per_pixel = 1 if isinstance(step, Restrided) and step.planar else channels

    def pitch(values: int) -> str:
        return f"{values // per_pixel} pixels" if values % per_pixel == 0 else f"{values} values"

    if isinstance(step, PaddedRows):
        written, read = width * channels, step.width * channels
        evidence = f"Columns {step.width} to {width - 1} never depend on the image."
    else:
        written, read = step.written, step.read
        evidence = f"Each row of the picture starts {pitch(abs(read - written))} off the row above."
    if written < read:
        code, fix = (
            "stride.packed",
            f"Copy row by row, starting each row {pitch(read)} after the last (w_stride).",
        )
    else:
        code = "stride.padded"
        fix = (
            f"Drop the padding, copying {pitch(read)} of each row, or declare a w_stride of {pitch(written)}."
        )
    pair.add(
        code,
        f"{pair.who} writes its rows {pitch(written)} apart, but they are read {pitch(read)} apart.",
        expected=f"rows {pitch(read)} apart",
        observed=f"rows {pitch(written)} apart",
        evidence=evidence,
        fix=fix,
        size=_effect(pair, pair.subject, step),
    )


def _report_reference(pair: Pair, step: Rearrangement) -> None:
    is_reshape = isinstance(step, Reshaped | Refolded)
    noun = pair.reference.noun
    pair.add(
        "layout.reshaped" if is_reshape else "stride",
        f"{noun.capitalize()} scrambles its pixels, and {pair.subject.noun} does not do the same.",
        expected="a reshape in place of a transpose"
        if is_reshape
        else "rows read at another stride than written",
        observed="pixels in order" if not pair.subject.steps else "pixels in another order",
        evidence=f"The ramps are scrambled as {noun} gives them.",
        fix=f"Mend {noun} first. If the model was really trained on this array, deployment must copy it.",
        size=_effect(pair, pair.reference, step),
    )


def _check_declaration(pair: Pair) -> None:
    sample = pair.subject.sample
    declared, shape = sample.output.data_format, sample.output.array.shape
    if sample.channel_axis == 1:
        code, summary = "layout.axes", f"{pair.who}'s array has its channels between its height and width."
        fix = 'Keep height, width, channels: drop the transpose, and pass data_format="nhwc".'
    elif declared and sample.layout and declared != sample.layout:
        code = "layout.declared"
        summary = f"{pair.who}'s array is {sample.layout.upper()}, but is declared as {declared.upper()}."
        fix = f'rknn.inference(inputs=[array], data_format="{sample.layout}")'
        if sample.layout == "nchw":
            fix = 'rknn.inference(inputs=[array.transpose(0, 2, 3, 1)], data_format="nhwc")'
    elif declared is None and sample.layout == "nchw":
        code, summary = "layout.undeclared", f"{pair.who}'s array is channels-first, and RKNN assumes NHWC."
        fix = 'rknn.inference(inputs=[array], data_format="nchw")  # and pass --data-format nchw here'
    else:
        return
    pair.add(
        code,
        summary,
        expected=f"an {(declared or 'nhwc').upper()} array",
        observed=f"shape {shape}",
        evidence="RKNN takes the layout from data_format, never from the array or the model.",
        fix=fix,
        severity="warning" if code == "layout.undeclared" else "error",
    )


def _check_batch_axis(pair: Pair) -> None:
    output = pair.subject.sample.output
    array = output.array
    if array.ndim == 4 or array.ndim == 1:
        return
    extra = array.ndim > 4
    index = "[0]" if extra else "[None, :, :, None]" if array.ndim == 2 else "[None]"
    pair.add(
        "layout.batch",
        f"{pair.who}'s array has {'too many axes' if extra else 'no batch axis'}.",
        expected="four axes",
        observed=f"shape {array.shape}",
        evidence="The simulator accepts three axes, but RKNNLite on the board needs four.",
        fix=f"array = array{index}",
        severity="error" if output.needs_batch_axis else "warning",
    )


def _check_training_layout(pair: Pair) -> None:
    wanted, given = pair.reference.sample.layout, pair.subject.sample.layout
    if wanted and given and wanted != given:
        pair.add(
            "layout.model",
            f"Training gives an {given.upper()} array, but by the spec the model takes {wanted.upper()}.",
            expected=wanted.upper(),
            observed=f"shape {pair.subject.sample.output.array.shape}",
            evidence="Later training code may transpose it. That was not checked.",
            fix=f"If the model itself takes this array, write `layout: {given}` in the spec.",
            severity="warning",
        )
