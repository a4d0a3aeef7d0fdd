"""From each kind of difference to its finding."""

from collections.abc import Callable
from typing import Any, Literal

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import Difference
from preproc_guard.compare.pair import Pair
from preproc_guard.explain import crops, decoding, layout, mapping, picture, values
from preproc_guard.explain.c_fixes import c_fix
from preproc_guard.explain.unexplained import unexplained
from preproc_guard.explain.words import Wording
from preproc_guard.findings.finding import Finding
from preproc_guard.findings.stats import DiffStats

# A kind that is not listed is worded as its nearest base class is.
WORDINGS: dict[type[Difference], Callable[[Any, Any], Wording]] = {
    kinds.Scrambled: layout.scrambled,
    kinds.ChannelsInTheMiddle: layout.declaration,
    kinds.MisdeclaredLayout: layout.declaration,
    kinds.UndeclaredLayout: layout.declaration,
    kinds.WrongBatchAxis: layout.batch_axis,
    kinds.TrainingLayout: layout.training_layout,
    kinds.MisreadSourceRows: layout.source_rows,
    kinds.ConstantsInOtherLayout: values.constants_in_other_layout,
    kinds.PassedThroughAsOtherType: values.passed_through,
    kinds.OtherDecoder: values.decoder,
    kinds.OtherCanvas: picture.canvas,
    kinds.OtherWarp: picture.warp,
    kinds.WrongShape: picture.wrong_shape,
    kinds.StalePad: picture.stale_pad,
    kinds.FrameDifference: layout.frame,
    kinds.DamagingCast: values.damaging_cast,
    kinds.ShiftedInt8: values.shifted_int8,
    kinds.UnsupportedType: values.unsupported_type,
    kinds.ChannelDifference: values.channels,
    kinds.ColorModel: values.channels,
    kinds.SwapAtSomeSizes: values.swap_at_some_sizes,
    kinds.SwapBetweenAlike: values.swap_between_alike,
    kinds.OtherConstants: values.constants,
    kinds.ConstantsBetweenAlike: values.constants_between_alike,
    kinds.OtherOrientation: picture.orientation,
    kinds.ExifDifference: picture.exif,
    kinds.GeometryDifference: picture.geometry,
    kinds.UnmeasuredSize: picture.unmeasured_size,
    kinds.OtherPad: picture.padding,
    kinds.OtherResampler: picture.resampler,
    kinds.ResizedByRga: picture.rga,
    kinds.Overshoot: picture.overshoot,
    kinds.Unexplained: unexplained,
    kinds.OtherBoxOrder: crops.box_order,
    kinds.OtherBoxUnits: crops.box_units,
    kinds.OtherCropOrientation: crops.orientation,
    kinds.OtherCropSize: crops.size,
    kinds.CutterDifference: crops.cutter,
    kinds.UnexplainedCrops: crops.unexplained,
    kinds.UnexplainedEdges: crops.unexplained_edges,
    kinds.MisreadOutputs: decoding.misread,
    kinds.OtherLabels: decoding.labels,
    kinds.OtherMapping: mapping.mapping,
}


def findings_of(pair: Pair) -> list[Finding]:
    return [_finding(each, pair) for each in pair.differences]


def _finding(found: Difference, pair: Pair) -> Finding:
    words = next(WORDINGS[kind] for kind in type(found).__mro__ if kind in WORDINGS)(found, pair)
    evidence, effects = words.evidence, found.by_size or {}
    source = max(pair.source_sizes, key=lambda size: effects.get(size, DiffStats()).mean, default=None)
    shown: Literal["shown", "hidden"] | None = None
    if source and all(source in side.sizes for side in pair.sides):
        shown = "hidden" if found.is_elsewhere else "shown"
        if found.by_size is not None:
            there = found.by_size.get(source, DiffStats())
            shown = "shown" if there.is_error else "hidden"
            harm = f"moves {there.mean:.1f} levels on average" if there.is_error else "does no harm"
            evidence += f" At your source size, {source}, it {harm}."
    place = (words.location or pair.observed.info.location) if words.is_in_code else None
    in_c = c_fix(found, pair) if pair.observed.info.language == "c" else None
    fix, location = words.setting or (in_c or words.fix, place)
    return Finding(
        code=found.code,
        severity="error" if found.is_error else "warning",
        summary=words.summary + " That is only for other sizes than yours." * found.is_elsewhere,
        expected=words.expected,
        observed=words.observed,
        evidence=evidence,
        fix=fix,
        side=pair.observed.name,
        size=found.size.figure() if found.size else None,
        box_shift_px=None if found.box_shift is None else round(found.box_shift, 2),
        at_source_size=shown,
        location=location,
    )
