"""`model`: a converted model whose input is not the shape that it will be fed."""

from collections.abc import Sequence

from preproc_guard.arrays import Shape
from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.targets.rknn.model_file import RknnInput
from preproc_guard.words import counted


def image_shapes(inputs: Sequence[RknnInput]) -> list[Shape]:
    shapes = (
        Shape.of_batch(shape, each.layout != "nhwc")
        for each in inputs
        for shape in (each.shape, *each.dynamic_shapes)
        if each.is_image and len(shape) == 4
    )
    return list(dict.fromkeys(shapes))


def shape_words(shape: Shape) -> str:
    return f"{shape.width}x{shape.height} with {counted(shape.channels, 'channel')}"


def other_shape(model: str, taken: Sequence[Shape], given: Shape, who_makes: str) -> Finding | None:
    if not taken or given in taken:
        return None
    is_turned = Shape(given.width, given.height, given.channels) in taken
    return make_finding(
        "model.input",
        f"{model} takes another input than the one that {who_makes}.",
        shape_words(given),
        " or ".join(map(shape_words, taken)),
        "Width and height are swapped. " * is_turned
        + "RKNN never resizes: an array of another shape is refused.",
        f"Export and convert the model with an input of {[1, given.channels, *given[:2]]}.",
    )


def misread_layout(model: str, inputs: Sequence[RknnInput], given: Shape) -> Finding | None:
    misread = next((each for each in inputs if each.is_misread_nhwc and each.shape[1:] == given), None)
    if misread is None:
        return None
    return make_finding(
        "model.layout",
        f"{model} was converted from a channels-last input as if it were channels-first.",
        shape_words(given),
        f"{misread.name} {list(misread.shape)}, read as {given.height} channels",
        "The toolkit takes axis 1 of an ONNX input for the channels.",
        "Give the ONNX graph an NCHW input followed by a Transpose, and convert it again.",
    )
