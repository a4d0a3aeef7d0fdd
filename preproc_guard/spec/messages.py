"""pydantic's errors, reworded to say what to write."""

import re
from typing import Any

from pydantic_core import ErrorDetails

from preproc_guard.spec.model import Spec
from preproc_guard.spec.reading import FieldPath, choices_of, section_of
from preproc_guard.spec.resamplers import RESAMPLERS
from preproc_guard.words import did_you_mean, either, quoted

_EXAMPLES = {
    "version": "`version: 1`",
    "size": "`size: {height: 224, width: 224}`, with the model's input size",
    "height": "`height:` and a number of pixels",
    "width": "`width:` and a number of pixels",
    "resize": "a section such as `resize: {fit: stretch, interpolation: opencv-linear}`",
    "normalize": "a section such as `normalize: {units: 0-1, mean: 0, std: 1}`",
}
_NUMBER = "Write a number, such as 0.5 or 127.5"
_WHOLE_NUMBER = "Write a whole number, such as 224"
_ADVICE = {
    "float_parsing": _NUMBER,
    "finite_number": _NUMBER,
    "int_parsing": _WHOLE_NUMBER,
    "int_parsing_size": _WHOLE_NUMBER,
    "bool_parsing": "Write true or false",
    "greater_than_equal": "Write {ge:g} or more",
    "less_than_equal": "Write {le:g} or less",
}


def explain(error: ErrorDetails) -> tuple[FieldPath, str]:
    """The field at fault, and the rest of a sentence that starts with its name."""
    path = tuple(part for part in error["loc"] if isinstance(part, str))
    kind, context = error["type"], error.get("ctx", {})
    if kind == "spec":
        return (*path, *filter(None, context["field"].split("."))), context["message"]
    choices = [str(choice) for choice in choices_of(_annotation_at(path))]
    if kind == "missing":
        example = _EXAMPLES.get(path[-1]) or f"`{path[-1]}:` and {either(choices)}"
        return path, f"is missing. Add {example}"
    given = str(error["input"])
    found = f"{'has' if len(path) < len(error['loc']) else 'is'} {quoted(given)}"
    if choices and choices[0] in RESAMPLERS:
        return path, found + _resampler_advice(given)
    if choices:
        return path, f"{found}. {did_you_mean(given, choices)}Write {either(choices)}"
    if kind == "float_parsing" and re.search(r"\d,\d", given):
        return path, f"{found}, with a decimal comma. Write a point, as in 0.5"
    return path, f"{found}. {_ADVICE[kind].format(**context) if kind in _ADVICE else error['msg']}"


def _annotation_at(path: FieldPath) -> Any:
    annotation: Any = Spec
    for name in path:
        section = section_of(annotation)
        annotation = section.model_fields[name].annotation if section else None
    return annotation


def _resampler_advice(given: str) -> str:
    """Takes a bare kernel, or a library's constant such as cv2.INTER_LINEAR."""
    word = given.lower()
    for resampler in RESAMPLERS.values():
        if word.startswith(("cv2.", "inter_")) and resampler.argument.lower().endswith(word):
            return f". Write `{resampler.name}`"
    bare = word.rpartition(".")[2]
    kernel = {"bilinear": "linear", "bicubic": "cubic", "box": "area"}.get(bare, bare)
    if alike := [name for name, resampler in RESAMPLERS.items() if resampler.kernel == kernel]:
        return (
            f", which gives different pixels in each library. Write the one that training used: "
            f"{either(alike)}. torchvision's Resize on a PIL image is Pillow's, and cv2.resize is OpenCV's"
        )
    return f". {did_you_mean(word, RESAMPLERS)}Write {either(RESAMPLERS)}"
