"""`layout` and `stride`: the array's shape, its declaration, and the order of its values."""

from collections.abc import Iterator, Mapping

import numpy as np

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import Difference, on_scenes
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.measure import arrangement
from preproc_guard.identify.recovered import Recovered
from preproc_guard.probes.probe import Probe


def find_scrambling(pair: Pair) -> Iterator[Difference]:
    expected, observed = pair.sides
    for step in observed.steps if observed.steps != expected.steps else ():
        if isinstance(step, arrangement.MisappliedConstants):
            if not any(isinstance(each, type(step)) for each in expected.steps):
                yield _misapplied(pair, observed, step)
        elif not isinstance(step, arrangement.Refolded):  # That one shows as the picture's size.
            is_packed = isinstance(step, arrangement.Restrided) and step.written < step.read
            stride = "stride.packed" if is_packed else "stride.padded"
            code = "layout.reshaped" if isinstance(step, arrangement.Reshaped) else stride
            yield kinds.Scrambled(code, _effect(pair, observed, step), step=step, is_in_reference=False)
    for step in expected.steps:
        if isinstance(step, arrangement.MisappliedConstants):
            if not any(isinstance(each, type(step)) for each in observed.steps):
                yield _misapplied(pair, expected, step)
        elif step not in observed.steps:
            is_reshape = isinstance(step, arrangement.Reshaped | arrangement.Refolded)
            code = "layout.reshaped" if is_reshape else "stride"
            yield kinds.Scrambled(code, _effect(pair, expected, step), step=step, is_in_reference=True)


def _misapplied(pair: Pair, side: Recovered, step: arrangement.MisappliedConstants) -> Difference:
    errors = (side.sample.image - step.undo(side.sample.image)) / np.subtract(step.white, step.black) * 255
    return kinds.ConstantsInOtherLayout(
        "normalization.layout", pair.stats(errors), step=step, is_in_reference=side is pair.expected
    )


def find_misread_source(pair: Pair, direct: Mapping[Probe, DiffStats]) -> Iterator[Difference]:
    effects = on_scenes(direct, pair.observed.misread_rows)
    if effects:
        yield kinds.MisreadSourceRows("stride.source", effects)


def find_layout_faults(pair: Pair) -> Iterator[Difference]:
    sample, wanted = pair.observed.sample, pair.expected.sample.layout
    declared, axes, accepted = (
        sample.output.data_format,
        sample.output.array.ndim,
        sample.output.accepted_axes,
    )
    if not pair.observed.feeds_npu:
        if pair.expected.name == "spec" and wanted and sample.layout not in (None, wanted):
            yield kinds.TrainingLayout("layout.model", severity="warning")
        return
    if sample.channel_axis == 1:
        yield kinds.ChannelsInTheMiddle("layout.axes", is_refused=True)
    elif declared and sample.layout not in (None, declared):
        yield kinds.MisdeclaredLayout("layout.declared", is_refused=True)
    elif declared is None and sample.layout == "nchw":
        yield kinds.UndeclaredLayout("layout.undeclared", severity="warning")
    is_fatal = bool(accepted) and axes not in accepted
    if is_fatal or (axes not in (1, 4) and accepted != (axes,)):
        yield kinds.WrongBatchAxis(
            "layout.batch", severity="error" if is_fatal else "warning", is_refused=is_fatal
        )


def _effect(pair: Pair, side: Recovered, step: arrangement.Rearrangement) -> DiffStats | None:
    before = arrangement.rearrange(side.sample.image, side.steps[: side.steps.index(step)])
    after = step.undo(before)
    gain = np.abs(side.transform.gain).max() if side.transform else 1.0
    width = after.shape[1]
    if isinstance(step, arrangement.PaddedRows | arrangement.Refolded):
        before = before.reshape(-1)[: after.size].reshape(after.shape)
    stats = pair.stats((before[:, :width].astype(np.float32) - after) / np.float32(gain))
    return stats if stats.is_error else None
