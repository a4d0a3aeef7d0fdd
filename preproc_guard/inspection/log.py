"""Inspecting a runtime log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from preproc_guard.arrays import Shape
from preproc_guard.errors import PreprocGuardError
from preproc_guard.findings.collector import Collector, Topic
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.heads.tensors import OutputTensor
from preproc_guard.inspection.base import Description, Inspected, TextRow
from preproc_guard.inspection.calibration_range import span_words
from preproc_guard.inspection.expectation import Expectation
from preproc_guard.inspection.log_findings import judge_quantizer
from preproc_guard.inspection.output_ranges import OutputDescription, range_faults
from preproc_guard.inspection.quantization import Quantizer, Suggestion, quantizer_of
from preproc_guard.records import Record
from preproc_guard.reports.model import SideSummary
from preproc_guard.spec.constants import numbers
from preproc_guard.spec.model import Spec
from preproc_guard.targets.rknn.model_input import other_shape, shape_words
from preproc_guard.targets.rknn.runtime_log import LoggedTensor


class LoggedInput(Record):
    name: str | None
    line: int
    shape: tuple[int, ...] | None
    layout: str | None
    type: str | None
    w_stride: int | None
    scale: float | None
    zero_point: int | None
    calibrated_range: tuple[float, float] | None
    """After mean and std."""
    suggestions: tuple[Suggestion, ...]
    """The usual constants that give this scale and zero point."""
    caveats: tuple[str, ...]


class LogDescription(Description):
    """What `inspect --json` prints for a runtime log, without `--spec`."""

    inputs: tuple[LoggedInput, ...]

    def rows(self) -> Iterator[TextRow]:
        yield f"{self.file} (runtime log)", ""
        for each in self.inputs:
            yield f"input {each.name or 'with no name'}, line {each.line}", ""
            if each.shape:
                yield "shape", f"{list(each.shape)}" + (f", {each.layout.upper()}" if each.layout else "")
            if each.type:
                yield "type", each.type
            if each.calibrated_range:
                yield "quantisation", f"scale {each.scale}, zero point {each.zero_point}"
                yield "calibrated range", f"about {span_words(each.calibrated_range)} after mean and std"
            for number, one in enumerate(each.suggestions):
                constants = f"mean {numbers(one.mean_values)}, std {numbers(one.std_values)} ({one.name})"
                yield "or" if number else "suggests", constants
            yield from (("note", caveat) for caveat in each.caveats)
        yield from [("outputs", ""), *(each.row for each in self.outputs)] if self.outputs else ()


@dataclass(frozen=True)
class RuntimeLog(Inspected):
    label: str
    tensors: Sequence[LoggedTensor]

    def describe(self, input_name: str | None) -> Description:
        return LogDescription(
            kind="log",
            file=self.label,
            notes=("A log only suggests the mean and std. The .rknn file states them: inspect that too.",),
            inputs=tuple(map(_describe, self._inputs(input_name))),
            outputs=tuple(map(OutputDescription.of, self._outputs())),
            findings=tuple(range_faults(self.outputs())),
        )

    def outputs(self) -> ModelOutputs | None:
        shapes = [each.image_shape for each in self._inputs(None) if each.image_shape]
        # With several inputs, it may be the log of several models.
        return (
            ModelOutputs(self._outputs(), (shapes[0][1], shapes[0][0]), self.label)
            if len(shapes) == 1
            else None
        )

    def _outputs(self) -> tuple[OutputTensor, ...]:
        found = []
        for each in self.tensors:
            if each.role == "output" and each.dims:
                quantizer = quantizer_of(each)
                span = None if isinstance(quantizer, str) else quantizer.span
                found.append(OutputTensor(each.name or f"on line {each.line}", each.dims, each.type, span))
        return tuple(found)

    def judge(self, found: Collector, spec: Spec, input_name: str | None) -> SideSummary:
        wanted = Expectation(spec)
        chosen = self._choose(input_name, wanted.spec.shape)
        side = SideSummary(label=self.label, form="runtime log")
        if not _may_be_image(chosen):
            found.leave_open(
                Topic.LAYOUT, f"The input {_title(chosen)} is not shaped as an image. Is it an output?"
            )
            return side
        if chosen.image_shape:
            found.check("input size and channels")
            found.add(
                other_shape("The model", [Shape(*chosen.image_shape)], wanted.spec.shape, "the spec makes")
            )
        else:
            found.skip(Topic.LAYOUT, "The input's size and channels: the log does not give them.")
        quantizer = quantizer_of(chosen)
        if isinstance(quantizer, str):
            found.leave_open(Topic.NORMALIZATION, f"{quantizer} Inspect the .rknn file instead.")
            found.skip(Topic.NORMALIZATION, "The NPU's mean and std, and the calibration.")
        else:
            judge_quantizer(found, quantizer, wanted, f"zp={chosen.zero_point}, scale={chosen.scale:f}")
        location = {"location": f"{self.label}:{chosen.line}"}
        found.revise(lambda each: each.model_copy(update=location))
        if others := [_title(each) for each in self._inputs(None) if each is not chosen]:
            found.skip(Topic.OTHER_INPUTS, f"The other inputs: {'; '.join(others)}. Pick one with --input.")
        found.skip(
            Topic.CALIBRATION, "The platform, and the calibration samples' geometry and channel order."
        )
        return side

    def _inputs(self, name: str | None) -> list[LoggedTensor]:
        inputs = [each for each in self.tensors if each.role == "input"]
        if not inputs:
            raise PreprocGuardError(f"{self.label} shows only output tensors. Include the input's line.")
        if named := [each for each in inputs if name in (None, each.name)]:
            return named
        raise PreprocGuardError(
            f"{self.label} has no input called {name}. Its inputs are {'; '.join(map(_title, inputs))}."
        )

    def _choose(self, name: str | None, shape: Shape) -> LoggedTensor:
        """A log may cover several models, and print one input in several forms."""
        inputs = self._inputs(name)
        images = [each for each in inputs if each.image_shape] or list(filter(_may_be_image, inputs))
        fitting = [each for each in images if each.image_shape == shape] or images or inputs[:1]
        if len({(each.image_shape, each.scale, each.zero_point) for each in fitting}) > 1:
            raise PreprocGuardError(
                f"{self.label} has several inputs for an image: {'; '.join(map(_title, fitting))}. "
                "Pick one with --input, or keep only its line."
            )
        return fitting[0]


def _may_be_image(tensor: LoggedTensor) -> bool:
    """The NPU's own five-axis layout hides the shape, but keeps the quantisation."""
    return tensor.dims is None or tensor.image_shape is not None or tensor.fmt == "nc1hwc2"


def _title(tensor: LoggedTensor) -> str:
    dims = str(list(tensor.dims)) if tensor.dims else ""
    return " ".join(filter(None, [tensor.name, dims, f"on line {tensor.line}"]))


def _describe(tensor: LoggedTensor) -> LoggedInput:
    found = quantizer_of(tensor)
    quantizer = None if isinstance(found, str) else found
    suggestions: list[Suggestion] = []
    if not _may_be_image(tensor):
        caveats = ["It is not shaped as an image, so no mean and std are suggested."]
    elif isinstance(found, str):
        caveats = [found]
    else:
        suggestions = found.usual_sets() or [found.solved()]
        caveats = list(_caveats(found, suggestions))
    if tensor.image_shape and (tensor.w_stride or 0) > tensor.image_shape[1]:
        caveats.append(
            f"The image is {shape_words(Shape(*tensor.image_shape))}, but in a zero-copy buffer its rows are "
            f"{tensor.w_stride} pixels apart."
        )
    return LoggedInput(
        name=tensor.name,
        line=tensor.line,
        shape=tensor.dims,
        layout=tensor.fmt,
        type=tensor.type,
        w_stride=tensor.w_stride,
        scale=tensor.scale,
        zero_point=tensor.zero_point,
        calibrated_range=quantizer.span if quantizer else None,
        suggestions=tuple(suggestions),
        caveats=tuple(caveats),
    )


def _caveats(quantizer: Quantizer, suggestions: Sequence[Suggestion]) -> Iterator[str]:
    first = suggestions[0]
    if not quantizer.usual_sets():
        yield (
            "No usual constants give these numbers. This pair holds only if all channels share it and the "
            "calibration images ran from black to white: with narrower images the true std is smaller."
        )
    if not quantizer.is_sharp:
        yield "The scale is printed with too few digits to be sure."
    if first.name.startswith("-1 to 1"):
        yield "127.5/127.5 and 128/128 are under one grey level apart: images that stop at 254 blur the two."
    if len(first.mean_values) > 1:
        yield "The order of the channels does not show."
    if (first.mean_values, first.std_values) != ((0,), (1,)):
        yield (
            f"Mean 0 and std 1, calibrated on .npy samples from {span_words(quantizer.span)}, "
            "prints the same numbers. The host must then normalise."
        )
