"""From a finding to its cause, by its difference or else by its code."""

from collections.abc import Callable
from functools import partial
from typing import Any

from preproc_guard.compare import differences as kinds
from preproc_guard.repair.causes import (
    arrays,
    colours,
    decoding,
    geometry,
    normalization,
    padding,
    resampling,
    way_back,
)
from preproc_guard.repair.causes.case import Blame, Case, Edit


def _anew(case: Case) -> Edit:
    """Where a step cannot be edited, as in a shared function, a new helper may replace them all."""
    return partial(geometry.rewrite, case, moves=False)


# A kind that is not listed has the cause of its nearest base class.
_BY_KIND: dict[type[kinds.Difference], Callable[[Case, Any], Blame | None]] = {
    kinds.Scrambled: lambda case, found: None if found.is_in_reference else arrays.reshaped(case),
    kinds.ChannelsInTheMiddle: lambda case, _: arrays.layout(case),
    kinds.MisdeclaredLayout: lambda case, _: arrays.layout(case),
    kinds.UndeclaredLayout: lambda case, _: arrays.layout(case),
    kinds.WrongBatchAxis: lambda case, _: arrays.batch_axis(case),
    kinds.UnsupportedType: lambda case, _: arrays.unsupported_type(case),
    kinds.DamagingCast: lambda case, _: arrays.damaging_cast(case),
    kinds.ShiftedInt8: lambda case, _: arrays.shifted(case),
    kinds.OtherOrientation: colours.turned,
    kinds.GeometryDifference: geometry.geometry,
    kinds.OtherCanvas: lambda *_: None,
    kinds.Unresized: geometry.geometry,
    kinds.ChannelSwap: lambda case, _: colours.swapped(case),
    kinds.SwapAtSomeSizes: lambda case, _: Blame(case.path.swaps[-1].seen) if case.path.swaps else None,
    kinds.ChannelDifference: lambda case, _: colours.gray(case),
    kinds.OtherResampler: lambda case, _: resampling.resampler(case, _anew(case)),
    kinds.OtherPadMode: lambda case, _: padding.mode(case, _anew(case)),
    kinds.OtherPad: lambda case, _: padding.value(case, _anew(case)),
    kinds.StalePad: lambda case, _: padding.stale(case),
    kinds.OtherConstants: lambda case, _: normalization.constants(case),
    kinds.ExifDifference: lambda case, _: colours.exif(case),
    kinds.OtherMapping: way_back.mapping,
    kinds.MisreadOutputs: decoding.misread,
    kinds.OtherLabels: decoding.labels,
}
_BY_CODE: dict[str, Callable[[Case], Blame | None]] = {
    "model.config": normalization.config_cause,
    "calibration.channel-order": normalization.calibration_order,
    "dtype.declared": lambda case: (
        None if case.pair.observed.info.feeds_npu else arrays.unsupported_type(case)
    ),
}
# The order to fix them in: each may hide or move those after it.
ORDER = (
    "model",
    "layout",
    "dtype",
    "orientation",
    "decoding",
    "channel-order",
    "geometry",
    "interpolation",
    "padding",
)


def has_a_rule(code: str, differences: tuple[kinds.Difference, ...]) -> bool:
    own = [each for each in differences if each.code == code]
    return code in _BY_CODE or any(kind in _BY_KIND for each in own for kind in type(each).__mro__)


def cause_of(code: str, case: Case) -> Blame | None:
    if not case.path.steps:
        return None
    for found in (each for each in case.pair.differences if each.code == code):
        rule = next((_BY_KIND[kind] for kind in type(found).__mro__ if kind in _BY_KIND), None)
        return rule(case, found) if rule else None
    return _BY_CODE[code](case) if code in _BY_CODE else None
