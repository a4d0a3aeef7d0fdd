"""`calibration`: what the model was quantised on, compared with what inference was seen to feed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preproc_guard.compare.differences import OtherConstants, TypeDifference
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.finding import Finding
from preproc_guard.identify.recovered import Recovered
from preproc_guard.inspection import calibration_samples
from preproc_guard.inspection.calibration_range import Feed, Span, range_fault, same_constants
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.targets.rknn.model_file import RknnInput, RknnModel
from preproc_guard.targets.rknn.model_input import image_shapes
from preproc_guard.targets.rknn.samples import CalibrationSample, read_samples
from preproc_guard.targets.rknn.stage import NpuStage

_CHANNELS_LAST_SOURCES = (".tflite", ".pb")


@dataclass(frozen=True, eq=False)
class Calibration:
    pair: Pair
    stored: Sequence[tuple[RknnModel, RknnInput]]
    conversions: Sequence[Conversion]

    def findings(self) -> list[Finding]:
        """A file and the conversion that made it show the same fault, so each code is kept once."""
        found: dict[str, Finding] = {}
        for finding in filter(None, self._candidates()):
            first = found.setdefault(finding.code, finding)
            found[finding.code] = first.model_copy(update={"location": first.location or finding.location})
        # Every other fix asks for new samples anyway.
        if len(found) > 1:
            found.pop("calibration.count", None)
        # The range is a fault between two places. Without the conversion, only inference's is known.
        if (fault := found.get("calibration.range")) and not fault.location:
            found[fault.code] = fault.model_copy(update={"location": self.pair.observed.info.location})
        return list(found.values())

    def gaps(self) -> Iterator[str]:
        ranges = [each for _, each in self.stored if each.calibrated_range]
        if not ranges and not self._quantising:
            if not self.stored and all(each.quantized is None for each in self.conversions):
                yield "The calibration of a quantised model: nothing shows it. Pass --rknn or --convert."
            return
        stages = [*map(_stage_of, ranges), *(each.npu for each in self._quantising)]
        if not any(map(self._can_judge_range, stages)) or self._follows_from_normalization:
            yield "The calibrated range: it can be judged once the values that reach the model are settled."
        if not self._quantising:
            yield "The calibration samples' geometry and channel order: only --convert shows them."
        elif any(path.suffix.lower() == ".npy" for each in self._quantising for path in each.calibration):
            yield "The geometry and channel order inside the .npy calibration samples."

    @cached_property
    def _quantising(self) -> list[Conversion]:
        return [each for each in self.conversions if each.quantized]

    def _candidates(self) -> Iterator[Finding | None]:
        for file, each in self.stored:
            if span := each.calibrated_range:
                yield self._range_fault(_stage_of(each), span, f"in {file.path}", each.quantized_type)
                if each.rgb2bgr and self._feeds_bgr is False and not self._quantising:
                    yield calibration_samples.order_fault(False, surely_images=False)
        for conversion in self._quantising:
            for finding in filter(None, self._faults_of(conversion)):
                is_setting = finding.code == "calibration.channel-order"
                location = conversion.config_location if is_setting else conversion.build_location
                yield finding.model_copy(update={"location": location})

    def _faults_of(self, conversion: Conversion) -> Iterator[Finding | None]:
        samples, unreadable = read_samples(conversion.calibration)
        if broken := calibration_samples.list_fault(conversion, unreadable):
            yield broken
            return
        fed = self.pair.right_shape
        images, arrays = ([each for each in samples if each.is_image == wanted] for wanted in (True, False))
        inputs = [each for _, each in self.stored]
        channels_last = any(each.layout == "nhwc" for each in inputs) or bool(
            conversion.source_model and conversion.source_model.suffix.lower() in _CHANNELS_LAST_SOURCES
        )
        known = [*image_shapes(inputs), *conversion.input_shapes]
        if self.pair.observed.shape == fed:
            yield calibration_samples.array_fault(arrays, fed, known, channels_last=channels_last)
        if conversion.npu and (span := _span_of(samples, conversion, fed.channels)):
            kinds = " and ".join(["image files"] * bool(images) + [".npy files"] * bool(arrays))
            yield self._range_fault(conversion.npu, span, f"from the {kinds} on the calibration list")
        # Calibration must follow training, as deployment will once it is fixed.
        resizing = [p for p in (self.pair.observed, self.pair.expected) if p.resizes and p.sizes]
        if resizing and resizing[-1].outline.fit != "stretch":
            yield calibration_samples.stretch_fault(images, resizing[-1], fed)
        if images and self._feeds_bgr not in (None, conversion.calibrates_in_bgr):
            yield calibration_samples.order_fault(not conversion.calibrates_in_bgr)
        yield calibration_samples.too_few(conversion)

    @property
    def _feeds_bgr(self) -> bool | None:
        """Once deployment does as training does. None unless that is surely one of the two orders."""
        transform = self.pair.expected.transform
        if not transform or all(each.info.color_undecided for each in self.pair.sides):
            return None
        return {"BGR": True, "RGB": False}.get("".join(transform.names))

    def _can_judge_range(self, stage: NpuStage | None) -> bool:
        side = self.pair.observed
        is_quantised_already = side.sample.output.pass_through and side.sample.image.dtype.kind != "f"
        return (
            stage is not None
            and same_constants(stage, side.npu)
            and 0 not in stage.std
            and self._feed(side) is not None
            and not is_quantised_already
            and not self.pair.of(TypeDifference)
        )

    @property
    def _misnormalises(self) -> bool:
        return any(each.is_error for each in self.pair.of(OtherConstants))

    @property
    def _follows_from_normalization(self) -> bool:
        """The fix for a host that scales wrongly is to feed pixels, which changes the range too."""
        transform = self.pair.observed.transform
        return self._misnormalises and not (transform and transform.is_raw)

    def _range_fault(
        self, stage: NpuStage, span: Span, origin: str, kind: str | None = None
    ) -> Finding | None:
        feed, right = self._feed(self.pair.observed), self._feed(self.pair.expected)
        if not feed or not self._can_judge_range(stage) or self._follows_from_normalization:
            return None
        # Samples that are right for the model are not at fault when inference is wrong.
        if self._misnormalises and not (right and range_fault(right, span, origin, kind)):
            return None
        return range_fault(feed, span, origin, kind)

    def _feed(self, side: Recovered) -> Feed | None:
        transform = side.transform
        if transform is None or transform.cast or not transform.live:
            return None
        mean, std = (values[transform.live] for values in side.constants)
        if not np.isfinite([mean, std]).all() or not std.all():
            return None
        return Feed(mean, std, not transform.is_raw, self.pair.values, self.pair.tolerance)


def _stage_of(model_input: RknnInput) -> NpuStage:
    return NpuStage(model_input.mean, model_input.std, "the file")


def _span_of(samples: Sequence[CalibrationSample], conversion: Conversion, channels: int) -> Span | None:
    """The range that the toolkit would record: the samples' extremes, after its mean and std."""
    assert conversion.npu
    stage, ends = conversion.npu.for_channels(channels), []
    for sample in samples:
        extremes = np.array([sample.low, sample.high], np.float64)
        if extremes.shape[1] != channels:
            extremes = np.array([[extremes.min()], [extremes.max()]])
        elif sample.is_image and conversion.calibrates_in_bgr:
            extremes = extremes[:, ::-1]
        ends.append(np.broadcast_to(extremes, (2, channels)))
    if not ends or 0 in stage.std:
        return None
    values = (np.array(ends) - stage.mean) / stage.std
    return float(values.min()), float(values.max())
