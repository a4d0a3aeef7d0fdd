"""Finding out what a function takes, by trying each way on an image of noise.

Not raising is weak evidence: torchvision's v2 transforms pass on what they do not know, data sets answer a
failure with zeros, and `np.asarray` lets a PIL image into code that was written for OpenCV's BGR frames.
"""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from preproc_guard.arrays import Array
from preproc_guard.probes.frames import CameraBuffer
from preproc_guard.probes.images import InputImage
from preproc_guard.sides.base import Failure, Takes
from preproc_guard.sides.feeding import Kind, Way, ways_of
from preproc_guard.sides.results import NoImageError, Route, extract, locate, looks_like_image
from preproc_guard.sides.targets import Target
from preproc_guard.sides.tracebacks import USER_ERRORS, describe

_ANNOTATIONS: dict[Kind, str] = {
    "path": r"\b(str|\w*Path|PathLike)\b",
    "pil": r"\bPIL\b|^Image(\.Image)?$|\bImage\.Image\b",
    "array": r"\b(ndarray|NDArray|Mat|MatLike)\b",
    "tensor": r"\bTensor\b",
}
_STATED: dict[Takes, tuple[Kind, ...]] = {
    "path": ("path",),
    "pil": ("pil",),
    "rgb": ("array", "tensor"),
    "bgr": ("array", "tensor"),
}
_BEYOND_ANY_INPUT = 300


@dataclass(frozen=True)
class Convention:
    """How a function is called, and where its answer is."""

    way: Way
    route: Route
    order_is_known: bool
    treats_arrays_differently: bool = False


@dataclass(frozen=True)
class _Attempt:
    way: Way
    route: Route
    array: Array
    is_convincing: bool


class _Noise(InputImage):
    name = "noise"

    def __init__(self, height: int, width: int, folder: Path) -> None:
        self._pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
        self._file = folder / "noise.png"

    def path(self) -> Path:
        if not self._file.exists():
            Image.fromarray(self._pixels).save(self._file, compress_level=0)
        return self._file

    def pixels(self) -> Array:
        return self._pixels


def call(target: Target, way: Way, argument: Any) -> Any:
    return target.call(**{way.keyword: argument}) if way.keyword else target.call(argument)


def find_convention(target: Target, takes: Takes | None, height: int, width: int) -> Convention | Failure:
    if takes == "frame":
        return Failure("it takes camera frames, so the spec needs a `source` section that describes them")
    annotated = [kind for kind, pattern in _ANNOTATIONS.items() if re.search(pattern, target.annotation)]
    kinds = _STATED[takes] if takes else sorted(_ANNOTATIONS, key=lambda kind: kind not in annotated)
    if _is_rgb_transform(target.function) and not takes:
        # Their annotations say Tensor even where PIL is the custom.
        kinds = ("pil", "array", "tensor", "path")
    with tempfile.TemporaryDirectory(prefix="preproc-guard-") as folder:
        noise = _Noise(height, width, Path(folder))
        chosen = _first_that_works(
            target, [way for kind in kinds for way in ways_of(kind, target.keyword)], noise
        )
        if isinstance(chosen, Failure):
            return chosen
        way, route = chosen.way, chosen.route
        if takes or way.kind == "path" or (way.kind != "array" and _is_rgb_transform(target.function)):
            return Convention(way, route, order_is_known=True)
        if way.has_channel_order or annotated == ["pil"]:
            return Convention(way, route, order_is_known=not way.has_channel_order)
        as_array = _attempt(target, Way("array", keyword=way.keyword), noise)
    if isinstance(as_array, Failure):
        return Convention(way, route, order_is_known=True)
    if np.array_equal(as_array.array, chosen.array):
        return Convention(as_array.way, as_array.route, order_is_known=False)
    differs = as_array.is_convincing and as_array.array.shape == chosen.array.shape
    return Convention(way, route, order_is_known=True, treats_arrays_differently=differs)


def find_frame_convention(target: Target, frame: CameraBuffer) -> Convention | Failure:
    chosen = _first_that_works(target, ways_of("frame", None), frame)
    return (
        chosen if isinstance(chosen, Failure) else Convention(chosen.way, chosen.route, order_is_known=True)
    )


def _first_that_works(target: Target, ways: list[Way], noise: InputImage) -> _Attempt | Failure:
    doubtful: list[_Attempt] = []
    reasons: dict[Kind, tuple[Way, str]] = {}
    for way in ways:
        attempt = _attempt(target, way, noise)
        if isinstance(attempt, Failure):
            if way.kind not in reasons or way.keyword:
                reasons[way.kind] = way, attempt.reason
        elif attempt.is_convincing:
            return attempt
        else:
            doubtful.append(attempt)
    if doubtful:
        return doubtful[0]
    ways_by_reason: dict[str, list[str]] = {}
    for way, reason in reasons.values():
        ways_by_reason.setdefault(reason, []).append(way.in_words())
    lines = (f"given {' or '.join(tried)}, it {reason}" for reason, tried in ways_by_reason.items())
    return Failure("\n".join(lines))


def _attempt(target: Target, way: Way, noise: InputImage) -> _Attempt | Failure:
    argument = way.argument(noise, "rgb")
    try:
        result = call(target, way, argument)
    except USER_ERRORS as error:
        return Failure(f"raised {describe(error)}")
    try:
        route = locate(result, noise.pixels())
    except NoImageError as error:
        return Failure(str(error))
    array = extract(result, route).array
    skipped_a_step = isinstance(result, Image.Image) and _converts_tensors(target.function)
    wanted_floats = way.kind == "tensor" and not way.variant and np.abs(array).max() > _BEYOND_ANY_INPUT
    is_convincing = (
        result is not argument
        and (looks_like_image(array) or array.ndim <= 2)
        and array.min() != array.max()
        and not (skipped_a_step or wanted_floats)
    )
    return _Attempt(way, route, array, bool(is_convincing))


def _is_rgb_transform(function: Any) -> bool:
    """Whether it is a transform of torchvision's or a processor of Hugging Face's, whose images are RGB."""
    module = type(function).__module__
    if module == "torch.nn.modules.container":
        return any(_is_rgb_transform(step) for step in function.children())
    return module.startswith(("torchvision.", "transformers."))


def _converts_tensors(function: Any) -> bool:
    return _is_rgb_transform(function) and re.search("ToDtype|ConvertImageDtype", repr(function)) is not None
