"""The calibrated ranges of a model's outputs, and the faults that they show."""

from collections.abc import Iterator

from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.heads.recognising import ModelOutputs
from preproc_guard.heads.tensors import OutputTensor
from preproc_guard.inspection.calibration_range import span_words
from preproc_guard.records import Record
from preproc_guard.targets.rknn.model_file import RknnModel
from preproc_guard.targets.rknn.model_input import image_shapes
from preproc_guard.words import some

# Fewer than ten values from 0 to 1 leave no threshold or ranking to speak of.
_COARSEST_STEP = 0.1
_USUAL_THRESHOLD = 0.5


class OutputDescription(Record):
    name: str
    shape: tuple[int, ...]
    type: str | None
    calibrated_range: tuple[float, float] | None
    step: float | None
    zero_point: int | None

    @classmethod
    def of(cls, tensor: OutputTensor) -> "OutputDescription":
        step, zero_point = tensor.quantizer or (None, None)
        facts = {
            "name": tensor.name,
            "shape": tensor.shape,
            "type": tensor.type,
            "calibrated_range": tensor.span,
        }
        return cls.model_validate({**facts, "step": step, "zero_point": zero_point})

    @property
    def row(self) -> tuple[str, str]:
        span = self.calibrated_range and f"from {span_words(self.calibrated_range)}"
        step = f"step {self.step:.3g}, zero point {self.zero_point}" if self.step else None
        return "output", ", ".join(filter(None, (f"{self.name} {list(self.shape)}", self.type, span, step)))


def stored_outputs(file: RknnModel) -> ModelOutputs | None:
    shapes = image_shapes([each for each in file.inputs if each.is_image])
    return ModelOutputs(file.outputs, (shapes[0].width, shapes[0].height), str(file.path)) if shapes else None


def range_faults(model: ModelOutputs | None) -> Iterator[Finding]:
    """Of detectors only: by its shape and range, a classifier's output may as well be an embedding."""
    if model is None or not (head := next(iter(model.detectors()), None)):
        return
    cut: list[OutputTensor] = []
    for tensor, layout in zip(model.tensors, head.outputs, strict=True):
        if not tensor.quantizer or not tensor.span:
            continue
        columns = layout.columns
        if tensor.quantizer[0] > _COARSEST_STEP and _holds_pixels(tensor.span, model.size):
            if head.coding.kind == "decoded" and "box" in columns and columns[1:]:
                yield _shared(tensor, "Scores")
            elif columns == ("keypoints",) and head.point_width > 2:
                yield _shared(tensor, "Keypoints' confidences")
        if columns == ("classes",) and tensor.span[1] <= (0 if head.logits else _USUAL_THRESHOLD):
            cut.append(tensor)
    if cut:
        yield make_finding(
            "quantization.score-range",
            f"Calibration cut off the scores in {some([each.name for each in cut], 3)}.",
            "a range that reaches a sure detection's score",
            f"{span_words(cut[0].span or (0, 0))}, in {model.source}",
            "No score can exceed the calibrated range, "
            "so the calibration images showed that output no clear object.",
            "Calibrate on images that hold objects of every class and size, prepared as in inference.",
            severity="warning",
        )


def _holds_pixels(span: tuple[float, float], size: tuple[int, int]) -> bool:
    """A head's boxes reach past the input's middle, and little below 0. Features of the same shape do not."""
    return span[1] > min(size) / 2 and span[0] > -span[1] / 2


def _shared(tensor: OutputTensor, what: str) -> Finding:
    assert tensor.quantizer and tensor.span
    step, is_main = tensor.quantizer[0], what == "Scores"
    fate = "every one becomes 0" if step > 2 else f"at most {int(1 / step) + 1} values are left for them"
    split = (
        "preproc-guard convert SPEC MODEL.onnx --images DIR --split-outputs  # or export them as two outputs"
    )
    return make_finding(
        "quantization.shared-output",
        f"{what} share the {tensor.type} output {tensor.name} with pixel coordinates.",
        "a step below 0.01 for values from 0 to 1",
        f"a step of {step:.3g}, over {span_words(tensor.span)}",
        f"An output has one scale for all its values, so {fate}. The cosine stays high all the same.",
        split if is_main else "Export the confidences as an output of their own, or convert to float16.",
        severity="error" if is_main else "warning",
    )
