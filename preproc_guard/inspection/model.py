"""Inspecting a .rknn file."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from preproc_guard.findings.stats import DiffStats
from preproc_guard.inspection.base import Description, Inspected, Judgement, Record, TextRow
from preproc_guard.inspection.calibration_range import Feed, range_fault, span_words
from preproc_guard.inspection.calibration_samples import order_fault
from preproc_guard.inspection.expectation import Expectation, constants_words
from preproc_guard.inspection.fingerprint import FingerprintCheck
from preproc_guard.reports.model import Finding, NpuConstants, SideSummary
from preproc_guard.spec.constants import distance, numbers
from preproc_guard.spec.model import Spec
from preproc_guard.targets.rknn.model_file import RknnInput, RknnModel
from preproc_guard.targets.rknn.model_input import image_shapes, misread_layout, other_shape
from preproc_guard.targets.rknn.stage import NpuStage

_HIDDEN = "The file does not show its inputs. It may be encrypted, or from the first RKNN toolkit."
_REAL_FROM = 0.1
_NEARLY_RIGHT = 40
"""Grey levels: as close as two usual sets of constants are."""
# Chips that run each other's models.
_SAME_NPU = {"rk3568": "rk3566", "rk3588s": "rk3588", "rv1106": "rv1103", "rv1106b": "rv1103b"}


class InputDescription(Record):
    name: str
    shape: tuple[int, ...]
    layout: str
    dynamic_shapes: tuple[tuple[int, ...], ...]
    mean_values: tuple[float, ...]
    std_values: tuple[float, ...]
    quantized_type: str | None
    calibrated_range: tuple[float, float] | None
    calibrated_in_bgr: bool
    feed: str


class ModelDescription(Description):
    platform: str | None
    toolkit_version: str | None
    custom_string: str | None
    inputs: tuple[InputDescription, ...]

    def rows(self) -> Iterator[TextRow]:
        yield f"{self.file} (.rknn file)", ""
        yield "platform", self.platform or "unknown"
        yield "toolkit", self.toolkit_version or "unknown"
        yield "custom string", "unknown" if self.custom_string is None else self.custom_string or "none"
        for each in self.inputs:
            yield f"input {each.name}", ""
            yield "shape", f"{list(each.shape)}" + f", {each.layout.upper()}" * (len(each.shape) == 4)
            if each.dynamic_shapes:
                yield "dynamic shapes", ", ".join(str(list(shape)) for shape in each.dynamic_shapes)
            yield "mean", numbers(each.mean_values)
            yield "std", numbers(each.std_values)
            if each.calibrated_range:
                kind = f" ({each.quantized_type})" if each.quantized_type else ""
                yield "calibrated range", f"{span_words(each.calibrated_range)} after mean and std{kind}"
                yield "quant_img_RGB2BGR", str(each.calibrated_in_bgr)
            else:
                yield "calibrated range", "none" + ": a float input" * (not each.quantized_type)
            yield "feed it", each.feed


@dataclass(frozen=True)
class ModelFile(Inspected):
    model: RknnModel

    def describe(self, input_name: str | None) -> Description:
        model = self.model
        named = model.image_input(input_name) if input_name else None
        order = "The file does not say whether the model wants RGB or BGR, or how images should be resized."
        return ModelDescription(
            kind="rknn",
            file=str(model.path),
            notes=(order if model.inputs else _HIDDEN,),
            platform=model.platform,
            toolkit_version=model.toolkit_version,
            custom_string=model.custom_string,
            inputs=tuple(map(_describe, [named] if named else model.inputs)),
        )

    def judge(self, spec: Spec, input_name: str | None) -> Judgement:
        label, wanted = str(self.model.path), Expectation(spec)
        chosen = self.model.image_input(input_name)
        npu = chosen and NpuConstants(
            mean_values=chosen.mean, std_values=chosen.std, source=label, assumed=False
        )
        judgement = Judgement(SideSummary(label=label, form=".rknn file", npu=npu))
        if self.model.platform and "platform" in spec.rknn.model_fields_set:
            judgement.checked.append("platform")
            judgement.add(_other_platform(self.model.platform.lower(), spec.rknn.platform))
        provenance = FingerprintCheck(self.model, spec)
        if provenance.is_known:
            judgement.checked.append("the spec's fingerprint")
        judgement.add(provenance.finding())
        judgement.not_checked += provenance.gaps()
        if chosen is None:
            judgement.undecided.append(_HIDDEN)
            judgement.not_checked.append("The input's shape, mean, std and calibration.")
        elif misread := misread_layout(label, [chosen], wanted.shape):
            judgement.add(misread)
            judgement.not_checked.append("The mean, std and calibration of the misread input.")
        elif not chosen.is_image:
            judgement.undecided.append(
                f"The input {chosen.name} {list(chosen.shape)} is not shaped as an image."
            )
        else:
            _judge_input(judgement, chosen, wanted, label)
        if others := [each.name for each in self.model.inputs if each is not chosen]:
            judgement.not_checked.append(f"The other inputs: {', '.join(others)}. Pick one with --input.")
        return judgement


def _judge_input(judgement: Judgement, chosen: RknnInput, wanted: Expectation, label: str) -> None:
    shapes = image_shapes([chosen])
    judgement.checked.append("input size and channels")
    judgement.add(other_shape(label, shapes, wanted.shape, "the spec makes"))
    if shapes[0].channels != wanted.shape.channels:
        judgement.not_checked.append("The mean, std and calibration: the channels differ.")
        return
    fault = _other_constants(chosen, wanted, label)
    judgement.checked.append("the NPU's mean and std")
    judgement.add(fault)
    if not chosen.calibrated_range:
        return
    if fault and fault.severity == "error":
        judgement.not_checked.append(
            "The calibrated range: it can be judged once the mean and std are right."
        )
    else:
        judgement.checked.append("the calibrated range")
        judgement.add(range_fault(wanted.feed, chosen.calibrated_range, f"in {label}", chosen.quantized_type))
    if chosen.rgb2bgr and wanted.spec.color == "rgb":
        judgement.add(order_fault(False, surely_images=False))
    unswapped = wanted.spec.color == "bgr" and not chosen.rgb2bgr
    judgement.not_checked.append(
        "The calibration samples' geometry and channel order: a .rknn file hides them."
        + " If they were image files, this BGR model needs quant_img_RGB2BGR=True." * unswapped
    )


def _other_constants(chosen: RknnInput, wanted: Expectation, label: str) -> Finding | None:
    feed = wanted.feed
    stage = NpuStage(chosen.mean, chosen.std, label).for_channels(len(feed.mean))
    mean, std = np.array(stage.mean), np.array(stage.std)
    observed = f"{constants_words(mean, std)}, in {label}"
    if not std.all():
        return wanted.normalization_fault("values", observed=observed, evidence="The NPU would divide by 0.")
    if feed.host_scales:
        mean, std = feed.mean + mean * feed.std, std * feed.std
    moved = distance(mean, std, feed.mean, feed.std)
    if moved <= _REAL_FROM:
        return None
    given = Feed(mean, std, feed.host_scales, feed.values, feed.tolerance)
    spans = f"{span_words(given.span)}, against {span_words(feed.span)}"
    evidence = f"Black to white reaches the first layer as {spans}."
    detail = "values"
    if stage.does_nothing:
        detail = "missing"
    elif feed.host_scales and moved > _NEARLY_RIGHT:
        detail = "double"
    elif std.max() < 1 < feed.std.min() or (
        moved > _NEARLY_RIGHT
        and any(distance(mean, std, *other) <= _NEARLY_RIGHT for other in wanted.in_other_units())
    ):
        detail = "units"
    elif len(mean) > 1 and distance(mean[::-1], std[::-1], feed.mean, feed.std) <= 1:
        evidence = "They are the right constants, in the wrong channel order."
    errors = DiffStats.of((given.tensor - feed.tensor) * feed.std, feed.tolerance)
    return wanted.normalization_fault(
        detail,
        observed=observed,
        evidence=evidence,
        severity="error" if errors.is_error else "warning",
        size=errors.over(feed.values).figure(),
    )


def _other_platform(built_for: str, wanted: str) -> Finding | None:
    if _SAME_NPU.get(built_for, built_for) == _SAME_NPU.get(wanted, wanted):
        return None
    return Finding(
        code="model.platform",
        severity="warning",
        summary="The model was built for another chip than the spec names.",
        expected=wanted,
        observed=built_for,
        evidence="A .rknn file is compiled for one NPU. This does not change the preprocessing.",
        fix=f"rknn.config(..., target_platform='{wanted}')  # or correct rknn.platform in the spec",
        side="deploy",
    )


def _describe(each: RknnInput) -> InputDescription:
    return InputDescription(
        name=each.name,
        shape=each.shape,
        layout=each.layout,
        dynamic_shapes=each.dynamic_shapes,
        mean_values=each.mean,
        std_values=each.std,
        quantized_type=each.quantized_type,
        calibrated_range=each.calibrated_range,
        calibrated_in_bgr=each.rgb2bgr,
        feed=_what_to_feed(each),
    )


def _what_to_feed(each: RknnInput) -> str:
    if not each.is_image:
        warning = ": if it is an NHWC image, the toolkit took its height for the channels"
        return f"an array of shape {each.shape}" + (warning if each.is_misread_nhwc else "")
    shape = " or ".join(str((each.shape[0], *shape)) for shape in image_shapes([each])) + ", NHWC"
    span, stage = each.calibrated_range, NpuStage(each.mean, each.std, "").for_channels(4)
    if span and all(stage.std):
        channels = image_shapes([each])[0].channels
        npu = Feed(np.array(stage.mean[:channels]), np.array(stage.std[:channels]), False, 1, 2.0)
        fault = range_fault(npu, span, "", each.quantized_type)
        if fault and fault.severity == "error":
            return (
                f"float32 {shape}, from about {span_words(npu.as_pixels(span))} as in calibration, not pixels"
            )
    if not stage.does_nothing:
        is_small = max(map(abs, stage.std)) < 1 and not span
        advice = "but these constants look meant for 0-1 values" if is_small else "the NPU normalises them"
        return f"uint8 {shape}, pixels from 0 to 255: {advice}"
    if span:
        return f"uint8 {shape}, pixels from 0 to 255 as in calibration: the NPU does not normalise them"
    return f"{shape}, normalised on the host as in training: the NPU does not normalise"
