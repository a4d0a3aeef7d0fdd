"""`model`: a converted model whose input is not the shape that it will be fed."""

from collections.abc import Sequence

from preproc_guard.arrays import Shape
from preproc_guard.findings.finding import Finding
from preproc_guard.targets.rknn.model_file import RknnInput


def image_shapes(inputs: Sequence[RknnInput]) -> list[Shape]:
    shapes = (
        Shape(*shape[1:]) if each.layout == "nhwc" else Shape(shape[2], shape[3], shape[1])
        for each in inputs
        for shape in (each.shape, *each.dynamic_shapes)
        if each.is_image and len(shape) == 4
    )
    return list(dict.fromkeys(shapes))


def shape_words(shape: Shape) -> str:
    return f"{shape.width}x{shape.height} with {shape.channels} channel{'s' * (shape.channels > 1)}"


def other_shape(model: str, taken: Sequence[Shape], given: Shape, who_makes: str) -> Finding | None:
    if not taken or given in taken:
        return None
    is_turned = Shape(given.width, given.height, given.channels) in taken
    return Finding(
        code="model.input",
        severity="error",
        summary=f"{model} takes another input than the one that {who_makes}.",
        expected=shape_words(given),
        observed=" or ".join(map(shape_words, taken)),
        evidence="Width and height are swapped. " * is_turned
        + "RKNN never resizes: an array of another shape is refused.",
        fix=f"Export and convert the model with an input of {[1, given.channels, *given[:2]]}.",
        side="deploy",
    )


def misread_layout(model: str, inputs: Sequence[RknnInput], given: Shape) -> Finding | None:
    misread = next((each for each in inputs if each.is_misread_nhwc and each.shape[1:] == given), None)
    if misread is None:
        return None
    return Finding(
        code="model.layout",
        severity="error",
        summary=f"{model} was converted from a channels-last input as if it were channels-first.",
        expected=shape_words(given),
        observed=f"{misread.name} {list(misread.shape)}, read as {given.height} channels",
        evidence="The toolkit takes axis 1 of an ONNX input for the channels.",
        fix="Give the ONNX graph an NCHW input followed by a Transpose, and convert it again.",
        side="deploy",
    )
