"""A preset and a size, for a deployment whose training recipe is not there."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from preproc_guard.discover.imports import PythonProgram
from preproc_guard.discover.models import InputSize, size_in_shape
from preproc_guard.discover.modules import ScannedModule, keyword
from preproc_guard.discover.parameters import CommandParameter, parameters_of
from preproc_guard.spec.loading import load_spec

PROVES_NOTHING = "so a mismatch with it proves nothing"
# Their names hold a preset's, or their code looks like a detector's, and yet they are trained otherwise.
_WITHOUT_A_PRESET = re.compile(
    r"yolo[-_]?v?[2-4](?!\d)|pp[-_]?yolo|yolact|yolop(?!ose)|yolo[-_]?(nas|fastest)|detr(?![a-z])|d-?fine(?![a-z])"
    r"|nanodet|picodet|(?<![a-z])ssd(?![a-z])|centernet|scrfd|yunet|blazeface|arcface|facenet|w600k|lprnet"
    r"|rtmpose|rtmo(?![a-z])|movenet|openpose|hrnet|(?<![a-z])u-?net|bisenet|liteseg|ppseg|mobile_?sam|esrgan"
    r"|depth[-_]?anything|superpoint|nanotrack",
    re.I,
)
# The first that matches wins, so a family's special members come before it.
_FAMILIES = {
    r"yolo\w*[-_]cls": "imagenet",
    r"yolox": "yolox",
    r"yolo[-_]?v?[5-7](?!\d)": "yolov5",
    r"yolo|ultralytics|(?-i:_rknn_model)(/|$|[\"'])": "yolov8",
    r"rtmdet": "rtmdet",
    r"retinaface": "retinaface",
    r"deeplab": "deeplabv3",
    r"ocr\w*[-_/]rec|crnn": "ppocr-rec",
    r"ocr\w*[-_/]det|dbnet|dbpostprocess": "ppocr-det",
    r"(^|/)clip(?![a-z(])|clip[-_](vit|im|vis)|open_clip": "clip",
    r"(?<![a-z])vit(?![a-z])": "vit",
    r"resnet|mobilenet|efficientnet|shufflenet|imagenet": "imagenet",
}
_ANY_FAMILY = re.compile("|".join([*_FAMILIES, _WITHOUT_A_PRESET.pattern]), re.I)
_DETECTORS = ("yolox", "yolov5", "yolov8", "rtmdet", "retinaface", "ppocr-det")
_SIZE_NAME = re.compile(
    r"(model_?|net_?)?(img|image|input|in|model|net|target)_?(size|shape|sz)|new_shape", re.I
)
_SIDE_NAME = re.compile(r"(?:img|image|input|model|net|target)\w*?_?(w|h)(?:idth|eight)?", re.I)
# From MNIST's side to the largest that these NPUs are given. Other numbers of such a name are counts.
_SMALLEST_SIDE, _LARGEST_SIDE = 28, 2048
_YOLO_STRIDE = 32
_load = cache(load_spec)


def guess_preset(
    models: Sequence[str], places: Sequence[str], code: str, readme: str = ""
) -> tuple[str, str]:
    """Its name, and why. `places` name the program and its folders, the most telling first.

    Only names count, and how results are decoded. How the code prepares an image is what is under check.
    """
    is_detector = bool(re.search(r"(?<![a-z])nms", code, re.I))
    nearest = "yolov8" if is_detector else "imagenet"
    # A script that was copied from another example often keeps the name of that one's model.
    # Of several models, the detector runs first.
    family = next(filter(None, map(_family, places)), None)
    names = sorted(
        models, key=lambda each: (bool(family) and _family(each) != family, _family(each) not in _DETECTORS)
    )
    clues = [(each, f"the name {each}") for each in (*names, *places)]
    clues += [(each, f"the word {each} in the code") for each in _words(code)]
    # A README also tells of the project's other models.
    told = [
        each for each in _words(readme) if is_detector == (_family(each) in _DETECTORS) or not _family(each)
    ]
    for clue, origin in [*clues, *((each, f"the word {each} in the README") for each in told)]:
        if other := _WITHOUT_A_PRESET.search(clue):
            return nearest, f"since no preset is for {other[0]}, {PROVES_NOTHING}"
        if preset := _family(clue):
            return preset, f"from {origin}"
    if re.search(r"(?<![a-z])dfl|anchors", code, re.I) and is_detector:
        return nearest, "from code that decodes results as YOLO's does"
    return nearest, f"with no sign of the model's family, {PROVES_NOTHING}"


def _words(text: str) -> list[str]:
    """A word for each family that it names, the commonest first."""
    found: dict[str | None, list[str]] = defaultdict(list)
    for word, count in Counter(re.findall(r"[A-Za-z][\w-]{2,40}", text, re.A)).items():
        if _ANY_FAMILY.search(word) and word != "clip" and not word.startswith("clip_"):
            found[_family(word)] += [word] * count
    # Plain "YOLO" says less than a version does.
    return [
        each[0] for each in sorted(found.values(), key=lambda it: -sum(each.lower() != "yolo" for each in it))
    ]


def _family(name: str) -> str | None:
    if _WITHOUT_A_PRESET.search(name):
        return None
    return next((preset for pattern, preset in _FAMILIES.items() if re.search(pattern, name, re.I)), None)


def is_of_a_detector(preset: str, why: str) -> bool:
    return preset in _DETECTORS and PROVES_NOTHING not in why


def has_preset(name: str) -> bool:
    return bool(_family(name))


def could_take(preset: str, size: InputSize) -> bool:
    """Code also names the sizes of its windows and its masks."""
    return not preset.startswith("yolo") or size.width % _YOLO_STRIDE == size.height % _YOLO_STRIDE == 0


def at_size(preset: str, size: InputSize | None) -> str:
    own = _load(preset).size
    return f"{preset}@{size}" if size and size != (own.width, own.height) else preset


def size_in_name(name: str) -> InputSize | None:
    """Only a square, since names disagree on whether the width comes first."""
    found = re.search(r"(?<!\d)(\d{2,4})[x_-]\1(?!\d)", name)
    found = found or re.fullmatch(r"\D*\d?[a-z]*[_-](224|256|320|416|512|640|960|1280)\.\w+", name)
    return _size(int(found[1])) if found else None


def size_in_code(program: PythonProgram, given: Sequence[CommandParameter] = ()) -> InputSize | None:
    """A pair is read as OpenCV's (width, height), which is wrong where the code means (height, width)."""
    stated = [each.default for each in given or parameters_of(program) if _SIZE_NAME.fullmatch(each.variable)]
    values = [
        *stated,
        *(v for find in (_constants, _resizes) for each in program.modules for v in find(each)),
    ]
    return next(filter(None, map(_size, values)), None)


def _constants(module: ScannedModule) -> Iterator[Any]:
    sides: dict[str, Any] = {}
    for name, node in module.assigned.items():
        if _SIZE_NAME.fullmatch(name):
            yield module.value(node)
        elif side := _SIDE_NAME.fullmatch(name):
            sides[side[1].lower()] = sides.get(side[1].lower()) or module.value(node)
    yield sides.get("w"), sides.get("h")


def _resizes(module: ScannedModule) -> Iterator[Any]:
    for call in module.calls_to("resize", "letterbox", "letter_box"):
        sizes = [*call.args, keyword(call, "dsize"), keyword(call, "new_shape")]
        yield from (module.value(each) for each in sizes if isinstance(each, ast.Tuple))


def _size(value: Any) -> InputSize | None:
    sides = value if isinstance(value, tuple) else (value, value)
    if not all(isinstance(each, int) for each in sides):
        return None
    size = InputSize(*sides) if len(sides) == 2 else size_in_shape(sides if len(sides) == 4 else (1, *sides))
    return size if size and min(size) >= _SMALLEST_SIDE and max(size) <= _LARGEST_SIDE else None
