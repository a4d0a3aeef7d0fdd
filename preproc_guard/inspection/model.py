"""Inspecting a .rknn file."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from preproc_guard.findings.collector import Collector, Topic
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.findings.normalization import SAME_CONSTANTS, Constants, NormalizationFault
from preproc_guard.findings.stats import DiffStats
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.inspection.base import Description, Inspected, TextRow
from preproc_guard.inspection.calibration_range import Feed, range_fault, span_words
from preproc_guard.inspection.calibration_samples import order_fault
from preproc_guard.inspection.expectation import Expectation, FingerprintCheck
from preproc_guard.inspection.output_ranges import OutputDescription, range_faults, stored_outputs
from preproc_guard.records import Record
from preproc_guard.reports.model import NpuConstants, SideSummary
from preproc_guard.spec.constants import constants_words, distance, numbers
from preproc_guard.spec.model import Spec
from preproc_guard.spec.platforms import same_npu
from preproc_guard.targets.rknn.model_file import RknnInput, RknnModel
from preproc_guard.targets.rknn.model_input import image_shapes, misread_layout, other_shape
from preproc_guard.targets.rknn.stage import NpuStage

_HIDDEN = "The file does not show its inputs. {}"


class InputDescription(Record):
    name: str
    shape: tuple[int, ...]
    layout: str
    dynamic_shapes: tuple[tuple[int, ...], ...]
    mean_values: tuple[float, ...]
    """A lone mean or std stands for every channel."""
    std_values: tuple[float, ...]
    quantized_type: str | None
    calibrated_range: tuple[float, float] | None
    """After mean and std."""
    calibrated_in_bgr: bool
    """The conversion's `quant_img_RGB2BGR`."""
    feed: str
    """A sentence on what to feed it."""


class ModelDescription(Description):
    """What `inspect --json` prints for a .rknn file, without `--spec`."""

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
        yield from [("outputs", ""), *(each.row for each in self.outputs)] if self.outputs else ()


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
            notes=(order if model.inputs else _HIDDEN.format(model.why_hidden),),
            platform=model.platform,
            toolkit_version=model.toolkit_version,
            custom_string=model.custom_string,
            inputs=tuple(map(_describe, [named] if named else model.inputs)),
            outputs=tuple(map(OutputDescription.of, model.outputs)),
            findings=tuple(range_faults(self.outputs())),
        )

    def outputs(self) -> ModelOutputs | None:
        return stored_outputs(self.model)

    def judge(self, found: Collector, spec: Spec, input_name: str | None) -> SideSummary:
        label, wanted = str(self.model.path), Expectation(spec)
        chosen = self.model.image_input(input_name)
        npu = chosen and NpuConstants.of(NpuStage(chosen.mean, chosen.std, label))
        if self.model.platform and "platform" in spec.rknn.model_fields_set:
            found.check("platform")
            found.add(_other_platform(self.model.platform.lower(), spec.rknn.platform))
        stamp = FingerprintCheck(self.model, spec)
        if stamp.is_known:
            found.check("the spec's fingerprint")
        found.add(stamp.judge())
        if chosen is None:
            found.leave_open(Topic.MODEL, _HIDDEN.format(self.model.why_hidden))
            found.skip(Topic.LAYOUT, "The input's shape, mean, std and calibration.")
        elif misread := misread_layout(label, [chosen], wanted.spec.shape):
            found.add(misread)
            found.skip(Topic.NORMALIZATION, "The mean, std and calibration of the misread input.")
        elif not chosen.is_image:
            found.leave_open(
                Topic.LAYOUT, f"The input {chosen.name} {list(chosen.shape)} is not shaped as an image."
            )
        else:
            _judge_input(found, chosen, wanted, label)
        if others := [each.name for each in self.model.inputs if each is not chosen]:
            found.skip(Topic.OTHER_INPUTS, f"The other inputs: {', '.join(others)}. Pick one with --input.")
        return SideSummary(label=label, form=".rknn file", npu=npu)


def _judge_input(found: Collector, chosen: RknnInput, wanted: Expectation, label: str) -> None:
    shapes = image_shapes([chosen])
    found.check("input size and channels")
    found.add(other_shape(label, shapes, wanted.spec.shape, "the spec makes"))
    if shapes[0].channels != wanted.spec.shape.channels:
        found.skip(Topic.NORMALIZATION, "The mean, std and calibration: the channels differ.")
        return
    fault = _other_constants(chosen, wanted, label)
    found.check("the NPU's mean and std")
    found.add(fault)
    if not chosen.calibrated_range:
        return
    if fault and fault.severity == "error":
        found.skip(
            Topic.CALIBRATION, "The calibrated range: it can be judged once the mean and std are right."
        )
    else:
        found.check("the calibrated range")
        found.add(range_fault(wanted.feed, chosen.calibrated_range, f"in {label}", chosen.quantized_type))
    if chosen.rgb2bgr and wanted.spec.color == "rgb":
        found.add(order_fault(False, surely_images=False))
    unswapped = wanted.spec.color == "bgr" and not chosen.rgb2bgr
    found.skip(
        Topic.CALIBRATION,
        "The calibration samples' geometry and channel order: a .rknn file hides them."
        + " If they were image files, this BGR model needs quant_img_RGB2BGR=True." * unswapped,
    )


def _other_constants(chosen: RknnInput, wanted: Expectation, label: str) -> Finding | None:
    feed = wanted.feed
    stage = NpuStage(chosen.mean, chosen.std, label).for_channels(len(feed.mean))
    npu = Constants(np.array(stage.mean), np.array(stage.std))
    observed = f"{constants_words(*npu)}, in {label}"
    if not npu.std.all():
        return wanted.finding(NormalizationFault.OTHER, observed, "The NPU would divide by 0.")
    given = wanted.with_npu(npu)
    if distance(*given, *wanted.constants) <= SAME_CONSTANTS:
        return None
    size = DiffStats.of(given.errors(wanted.constants), feed.tolerance).over(feed.values)
    return wanted.finding(wanted.fault_of(npu), observed, given.evidence_against(wanted.constants), size)


def _other_platform(built_for: str, wanted: str) -> Finding | None:
    if same_npu(built_for, wanted):
        return None
    return make_finding(
        "model.platform",
        "The model was built for another chip than the spec names.",
        wanted,
        built_for,
        "A .rknn file is compiled for one NPU. This does not change the preprocessing.",
        f"rknn.config(..., target_platform='{wanted}')  # or correct rknn.platform in the spec",
        severity="warning",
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
