"""Finding out what a function takes, by trying each kind of argument on an image of noise.

Not raising is weak evidence: torchvision's v2 transforms pass on what they do not know, data sets answer a
failure with zeros, and `np.asarray` lets a PIL image into code that was written for OpenCV's BGR frames.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import NoAnswerError
from .callee import Callee, is_albumentations
from .feeding import Container, InputKind, kinds_of
from .results import Route, extract, is_pil, locate, looks_like_image
from .tracebacks import LOGGER, guarded

ANNOTATIONS: dict[Container, str] = {
    "path": r"\b(str|bytes|\w*Path|PathLike)\b",
    "pil": r"\bPIL\b|^Image(\.Image)?$|\bImage\.Image\b",
    "array": r"\b(ndarray|NDArray|Mat|MatLike)\b",
    "tensor": r"\bTensor\b",
}


STATED: dict[str, tuple[Container, ...]] = {
    "path": ("path",),
    "pil": ("pil",),
    "rgb": ("array", "tensor"),
    "bgr": ("array", "tensor"),
}


_BEYOND_ANY_INPUT = 300
"""No normalised pixel is this large, so code that gives more has taken 0-255 values for 0-1."""


@dataclass(frozen=True)
class Convention:
    """How a function is called."""

    kind: InputKind
    order_is_known: bool = True
    treats_arrays_differently: bool = False
    is_rgb_by_custom: bool = False

    @classmethod
    def of(cls, notes: Mapping[str, Any]) -> Convention:
        return cls(**{**notes, "kind": InputKind(**notes["kind"])})


@dataclass(frozen=True)
class _Attempt:
    kind: InputKind
    route: Route
    array: Any
    is_convincing: bool


@dataclass(frozen=True)
class TrialImage:
    file: str
    pixels: Any
    frame: Any = None


def call(callee: Callee, kind: InputKind, argument: Any) -> Any:
    return (
        guarded(callee.call, **{kind.keyword: argument}) if kind.keyword else guarded(callee.call, argument)
    )


def find_convention(callee: Callee, takes: str | None, image: TrialImage) -> tuple[Convention, Route]:
    """With where the model's input is in its answer. Raises NoAnswerError with the reason for each kind."""
    annotated = [each for each, pattern in ANNOTATIONS.items() if re.search(pattern, callee.annotation)]
    containers: Sequence[Container] = sorted(ANNOTATIONS, key=lambda each: each not in annotated)
    if image.frame is not None:
        containers = ("frame",)
    elif takes:
        containers = STATED[takes]
    elif _is_rgb_transform(callee.function):
        # Their annotations say Tensor even where PIL is the custom.
        containers = ("pil", "array", "tensor", "path")
    chosen = _first_that_works(
        callee, (kind for each in containers for kind in kinds_of(each, callee.keyword)), image
    )
    kind, route = chosen.kind, chosen.route
    is_rgb = kind.container != "array" and _is_rgb_transform(callee.function)
    if is_albumentations(callee.function) and not takes:
        return Convention(kind, is_rgb_by_custom=True), route
    if takes or kind.container in ("path", "frame") or is_rgb:
        return Convention(kind), route
    if kind.has_channel_order or annotated == ["pil"]:
        return Convention(kind, order_is_known=not kind.has_channel_order), route
    try:
        as_array = _attempt(callee, InputKind("array", keyword=kind.keyword), image)
    except NoAnswerError:
        return Convention(kind), route
    if np.array_equal(as_array.array, chosen.array):
        return Convention(as_array.kind, order_is_known=False), as_array.route
    differs = as_array.is_convincing and as_array.array.shape == chosen.array.shape
    return Convention(kind, treats_arrays_differently=differs), route


def _first_that_works(callee: Callee, kinds: Iterable[InputKind], image: TrialImage) -> _Attempt:
    doubtful: list[_Attempt] = []
    reasons: dict[Container, tuple[InputKind, str]] = {}
    for kind in kinds:
        try:
            attempt = _attempt(callee, kind, image)
        except NoAnswerError as error:
            if kind.container not in reasons or kind.keyword:
                reasons[kind.container] = kind, str(error)
            continue
        if attempt.is_convincing:
            return attempt
        doubtful.append(attempt)
    if doubtful:
        return doubtful[0]
    by_reason: dict[str, list[str]] = {}
    for kind, reason in reasons.values():
        by_reason.setdefault(reason, []).append(kind.in_words())
    raise NoAnswerError(
        "\n".join(f"given {' or '.join(tried)}, it {reason}" for reason, tried in by_reason.items())
    )


def _attempt(callee: Callee, kind: InputKind, image: TrialImage) -> _Attempt:
    logging.getLogger(LOGGER).debug("Trying the function with %s", kind.in_words())
    argument = kind.argument(
        {"path": image.file, "frame": image.frame}.get(kind.container, image.pixels), "rgb"
    )
    result = call(callee, kind, argument)
    route = locate(result, image.pixels)
    array, _ = extract(result, route)
    skipped_a_step = is_pil(result) and _converts_tensors(callee.function)
    wanted_floats = (
        kind.container == "tensor" and not kind.variant and np.abs(array).max() > _BEYOND_ANY_INPUT
    )
    is_picture = (looks_like_image(array) or array.ndim <= 2) and array.min() != array.max()
    is_convincing = result is not argument and is_picture and not (skipped_a_step or wanted_floats)
    return _Attempt(kind, route, array, bool(is_convincing))


def _is_rgb_transform(function: Any) -> bool:
    """Whether it is a transform of torchvision's or a processor of Hugging Face's, whose images are RGB."""
    module = type(function).__module__
    if module == "torch.nn.modules.container":
        return any(_is_rgb_transform(step) for step in function.children())
    return module.startswith(("torchvision.", "transformers."))


def _converts_tensors(function: Any) -> bool:
    return _is_rgb_transform(function) and re.search("ToDtype|ConvertImageDtype", repr(function)) is not None
