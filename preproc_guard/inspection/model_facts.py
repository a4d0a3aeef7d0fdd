"""What flags, a .rknn file and a conversion state about the model, compared with what the sides do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from preproc_guard.arrays import Shape
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.collector import Assumed, Entry, NotChecked, Topic
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.inspection.calibration import Calibration
from preproc_guard.inspection.calibration_range import same_constants
from preproc_guard.inspection.conversion import other_input_count, refused_config, unread_model
from preproc_guard.inspection.expectation import FingerprintCheck
from preproc_guard.inspection.output_ranges import range_faults, stored_outputs
from preproc_guard.sides.base import SideInfo
from preproc_guard.spec.constants import numbers
from preproc_guard.spec.model import Spec
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.targets.rknn.model_file import RknnInput, RknnModel
from preproc_guard.targets.rknn.model_input import image_shapes, misread_layout, other_shape
from preproc_guard.targets.rknn.stage import NpuStage


@dataclass(frozen=True)
class ModelFacts:
    flags: NpuStage | None = None
    file: RknnModel | None = None
    conversion: Conversion | None = None
    input_name: str | None = None
    spec: Spec | None = None

    @property
    def npu(self) -> NpuStage | None:
        stated = self.flags or (self.file.npu_stage(self.input_name) if self.file else None)
        return stated or (self.conversion.npu if self.conversion else None)

    @property
    def shapes(self) -> list[Shape]:
        """Every image shape that the file's model takes."""
        if self.file and self.input_name:
            self.file.image_input(self.input_name)  # Refuses a name that the model lacks.
        return image_shapes(self._inputs(self.file)) if self.file else []

    def judge(self, pair: Pair | None) -> Iterator[Entry | None]:
        """`pair` is the reference and deployment, where they could be compared."""
        yield from self._conflicts(pair)
        for file in self._files(pair):
            if not file.inputs:
                yield NotChecked(
                    Topic.MODEL, f"The mean, std and input size in {file.path}. {file.why_hidden}"
                )
        yield self._unread(pair)
        yield from (
            finding for file in self._files(pair)[:1] for finding in range_faults(stored_outputs(file))
        )
        yield from (each.judge() for each in self._provenances(pair))
        if pair:
            miscounted = list(self._other_counts(pair))
            yield from miscounted[:1] or self._other_shapes(pair)
            yield from (
                refused_config(each, pair.expected.shape.channels) for each in self._conversions(pair)
            )
            calibration = self._calibration(pair)
            yield from calibration.findings()
            yield from (NotChecked(Topic.CALIBRATION, gap) for gap in calibration.gaps())

    def native_input(self, info: SideInfo) -> tuple[RknnInput | None, bool | None]:
        """The model's input, and whether it is quantised, as far as anything says."""
        for file in filter(None, (self.file, info.model_file)):
            if inputs := self._inputs(file, info.model_shape):
                return inputs[0], bool(inputs[0].quantized_type or inputs[0].calibrated_range)
        conversion = self.conversion or info.conversion
        return None, conversion.quantized if conversion else None

    def _unread(self, pair: Pair | None) -> Finding | None:
        """A file that the side loads may be on the board alone, if the user says what it holds."""
        if self.file and not self.file.inputs:
            return unread_model(f"{self.file.path}: {self.file.why_hidden}", None)
        if pair is None or self.npu:
            return None
        info = pair.observed.info
        hidden = info.model_file and not info.model_file.inputs and info.model_file.why_hidden
        reason = info.unread_model or hidden
        return unread_model(reason, info.location) if reason else None

    def _other_counts(self, pair: Pair) -> Iterator[Finding]:
        """A side that does not show how many arrays it feeds still makes one image, and no planes."""
        info = pair.observed.info
        models = [(str(file.path), len(file.inputs), file.takes_yuv) for file in self._files(pair)]
        for each in self._conversions(pair):
            models.append(
                ("The converted model", (each.input_count or each.takes_yuv) + each.takes_yuv, each.takes_yuv)
            )
        for name, count, is_yuv in models:
            is_planes = pair.observed.shape.channels == 1
            given = info.input_count or (1 if is_yuv and not is_planes else count)
            if count and given != count:
                yield other_input_count(name, count, given, is_yuv, info.location)

    def _provenances(self, pair: Pair | None) -> list[FingerprintCheck]:
        """Two files with the same inputs may still come from different specs."""
        loaded = pair.observed.info.model_file if pair else None
        files = {file.custom_string: file for file in (loaded, self.file) if file}
        return [FingerprintCheck(file, self.spec) for file in files.values()] if self.spec else []

    def _calibration(self, pair: Pair) -> Calibration:
        candidates = [(file, self._inputs(file, pair.observed.shape)) for file in self._files(pair)]
        stored = [(file, inputs[0]) for file, inputs in candidates if len(inputs) == 1]
        return Calibration(pair, stored, self._conversions(pair))

    def _files(self, pair: Pair | None) -> list[RknnModel]:
        """The one that was named, then the one that the side loaded if it says something else."""
        files = [self.file] if self.file else []
        loaded = pair.observed.info.model_file if pair else None
        return [*files, loaded] if loaded and all(loaded.inputs != each.inputs for each in files) else files

    def _conversions(self, pair: Pair | None) -> list[Conversion]:
        own = pair.observed.info.conversion if pair else None
        return [each for each in dict.fromkeys((self.conversion, own)) if each]

    def _inputs(self, file: RknnModel, fed: Shape | None = None) -> list[RknnInput]:
        """Those that the image may go to."""
        named = [each for each in file.inputs if each.name == self.input_name]
        images = [each for each in file.inputs if each.is_image]
        return named or [each for each in images if fed in image_shapes([each])] or images

    def _stages(self, pair: Pair | None) -> Iterator[NpuStage | None]:
        """In order of precedence."""

        def stored(file: RknnModel | None) -> NpuStage | None:
            inputs = self._inputs(file, pair.observed.shape if pair else None) if file else []
            constants = {(each.mean, each.std) for each in inputs}
            return NpuStage(*constants.pop(), str(file.path)) if file and len(constants) == 1 else None

        yield from (self.flags, stored(self.file), self.conversion.npu if self.conversion else None)
        info = pair.observed.info if pair else None
        # A spec's constants say what should be, and a departure from them is a finding of its own.
        if info and (info.model_file or info.conversion):
            yield from (info.npu, stored(info.model_file))
            yield info.conversion.npu if info.conversion else None

    def _conflicts(self, pair: Pair | None) -> Iterator[Finding]:
        camps: list[list[NpuStage]] = []
        for stage in self._stages(pair):
            if stage is None or stage.assumed:
                continue
            if camp := next((each for each in camps if same_constants(each[0], stage)), None):
                camp.append(stage)
            else:
                camps.append([stage])
        for first, second in combinations(camps, 2):
            configured = [c for c in self._conversions(pair) if c.npu in (*first, *second)]
            places = [each.config_location for each in configured]
            if pair and pair.observed.info.npu in (*first, *second):
                places.append(pair.observed.info.location)
            yield make_finding(
                "normalization.conflict",
                f"The NPU's constants from {_sources(first)} disagree with those from {_sources(second)}.",
                _constants_words(first),
                _constants_words(second),
                f"This check used {camps[0][0].source}. A board uses what its .rknn file holds.",
                "Convert the model again with the constants that you mean, "
                + ("or check without the flags." if self.flags in first else "and deploy that file."),
                severity="warning",
                location=next(filter(None, places), None),
            )

    def _other_shapes(self, pair: Pair) -> Iterator[Entry]:
        """Against what deployment feeds once it does as training does."""
        given, info = pair.right_shape, pair.observed.info
        who = "both sides make" if given == pair.observed.shape else f"{pair.expected.noun} makes"
        found = {}
        for file in self._files(pair):
            finding = other_shape(str(file.path), image_shapes(self._inputs(file)), given, who)
            # Declared channels-first, the array reaches such a model untouched.
            if pair.observed.sample.output.data_format != "nchw":
                finding = misread_layout(str(file.path), file.inputs, given) or finding
            if finding:
                location = info.location if info.model_file else None
                found[finding.observed] = finding.model_copy(update={"location": location})
        for each in self._conversions(pair):
            if not each.input_shapes and not any(file.inputs for file in self._files(pair)):
                source = each.source_model.name if each.source_model else "its source"
                yield NotChecked(
                    Topic.MODEL,
                    f"The model's size: {source} is missing, has no fixed one, or needs the onnx package.",
                )
                yield Assumed(f"the model takes {given.width}x{given.height}")
            if finding := other_shape("The converted model", each.input_shapes, given, who):
                found.setdefault(
                    finding.observed, finding.model_copy(update={"location": each.build_location})
                )
        if not info.feeds_npu and not found:
            finding = other_shape("The model that the script runs", info.fixed_shapes, given, who)
            yield from [finding.model_copy(update={"location": info.location})] if finding else []
        yield from found.values()


def _sources(camp: Sequence[NpuStage]) -> str:
    return " and ".join(dict.fromkeys(stage.source for stage in camp))


def _constants_words(camp: Sequence[NpuStage]) -> str:
    return f"mean {numbers(camp[0].mean)}, std {numbers(camp[0].std)}, from {_sources(camp)}"
