"""The spec of an Ultralytics model, as `predict` prepares an image for its export.

Detection, segmentation, pose and oriented boxes letterbox. RT-DETR and depth stretch. A classifier follows
the torchvision transforms that its checkpoint stores, or else Ultralytics' own.
"""

import ast
import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from preproc_guard.errors import SpecError
from preproc_guard.spec.fields import Pixels, Size
from preproc_guard.spec.model import Channels, Rknn, Spec
from preproc_guard.spec.platforms import PLATFORMS
from preproc_guard.spec.recipes.chain import StepChain
from preproc_guard.spec.recipes.checkpoint import PickledCall, TorchArchive
from preproc_guard.spec.recipes.imported import MEASURE_INSTEAD, ImportedRecipe, SizeNeededError
from preproc_guard.spec.recipes.onnx_metadata import read_onnx_metadata
from preproc_guard.spec.recipes.steps import SidePair, StepTable, apply_step
from preproc_guard.words import either, quoted

_Fit = Literal["letterbox", "stretch", "crop"]
_BY_TASK: dict[str, _Fit] = {
    **dict.fromkeys(("detect", "segment", "pose", "obb", "semantic"), "letterbox"),
    "depth": "stretch",
    "classify": "crop",
}
_BY_CLASS: dict[str, _Fit] = {
    **dict.fromkeys(("Detection", "Segmentation", "Pose", "OBB", "SemanticSegmentation"), "letterbox"),
    **dict.fromkeys(("World", "YOLOE", "YOLOESeg", "YOLOv10Detection"), "letterbox"),
    **dict.fromkeys(("RTDETRDetection", "Depth"), "stretch"),
    "Classification": "crop",
}
_RT_DETR = re.compile("rt-?detr", re.IGNORECASE)
_TORCHVISION = "torchvision.transforms.transforms."
_FILTERS = ("nearest", "bilinear", "bicubic", "box", "hamming", "lanczos")


class _Metadata(BaseModel):
    model_config = ConfigDict(defer_build=True)

    imgsz: SidePair
    task: str
    channels: Literal[1, 3] = 3
    head: str | None = None
    description: str | None = None
    args: dict[str, Any] = {}


class _Training(BaseModel):
    model_config = ConfigDict(defer_build=True)

    imgsz: SidePair | None
    channels: Literal[1, 3]


def spec_from_export(given: dict[str, Any], size: Size | None) -> ImportedRecipe:
    """From metadata.yaml, or the same keys inside an exported model."""
    metadata = _Metadata.model_validate(given)
    if metadata.task not in _BY_TASK:
        raise SpecError(f"The task {quoted(metadata.task)} is not {either(_BY_TASK)}. {MEASURE_INSTEAD}")
    exported = Size(height=metadata.imgsz[0], width=metadata.imgsz[1])
    # RT-DETR's task is `detect` too. Exports that name no head have the model's name in their description.
    fit = (
        "stretch" if _RT_DETR.search(metadata.head or metadata.description or "") else _BY_TASK[metadata.task]
    )
    recipe = _usual(fit, (metadata.args.get("dynamic") is True and size) or exported, metadata.channels)
    if isinstance(chip := metadata.args.get("name"), str) and chip in PLATFORMS:
        return replace(recipe, spec=recipe.spec.model_copy(update={"rknn": Rknn(platform=chip)}))
    return recipe


def spec_from_onnx(path: Path, size: Size | None) -> ImportedRecipe:
    given: dict[str, Any] = read_onnx_metadata(path)
    if not {"imgsz", "task"} <= given.keys():
        raise SpecError(
            "It holds no Ultralytics metadata, and a graph alone does not say how images are resized. "
            "Name the model's .pt file or its config."
        )
    for key in given.keys() & {"imgsz", "channels", "args"}:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError):
            given[key] = ast.literal_eval(given[key])
    return spec_from_export(given, size)


def spec_from_checkpoint(path: Path, size: Size | None) -> ImportedRecipe:
    archive = TorchArchive(path)
    with suppress(json.JSONDecodeError, UnicodeDecodeError):
        if isinstance(exported := json.loads(archive.member("extra/config.txt") or ""), dict):
            return spec_from_export(exported, size)
    saved = _mapping(archive.contents())
    model = saved.get("ema") or saved.get("model")
    fit = _fit_of(model)
    assert isinstance(model, PickledCall)
    described, arguments = _mapping(model.state.get("yaml")), _mapping(model.state.get("args"))
    trained = _Training(
        imgsz=(arguments | _mapping(saved.get("train_args"))).get("imgsz"),
        channels=described.get("channels", described.get("ch", 3)),
    )
    own = trained.imgsz and Size(height=trained.imgsz[0], width=trained.imgsz[1])
    chosen = size or own
    if not chosen:
        raise SizeNeededError("It does not state the size that it was trained at.")
    if fit == "crop" and trained.channels == 3 and model.state.get("transforms") is not None:
        recipe = _stored(archive, model.state["transforms"], size)
    else:
        recipe = _usual(fit, chosen, trained.channels)
    if size is None:
        note = "The size is training's `imgsz`. If the model was exported at another, give `init` that one."
        return replace(recipe, notes=[*recipe.notes, note])
    return recipe


def _mapping(value: object) -> dict[Any, Any]:
    return value.state if isinstance(value, PickledCall) else value if isinstance(value, dict) else {}


def _fit_of(model: object) -> _Fit:
    name = model.name if isinstance(model, PickledCall) else ""
    if name.startswith("models.yolo."):
        raise SpecError(
            "It is from the YOLOv5 or YOLOv7 repository, whose checkpoints are not read. For YOLOv5's "
            "detect.py, use the preset yolov5."
        )
    if not name or name == "collections.OrderedDict":
        raise SpecError(
            "It holds no Ultralytics model, and weights alone do not say how images are prepared. "
            "Name the model's config, or its transform as file.py:name."
        )
    known = re.fullmatch(r"ultralytics\.nn\.tasks\.(\w+)Model", name)
    if not known or known[1] not in _BY_CLASS:
        raise SpecError(f"The steps for its model, {quoted(name)}, are not known. {MEASURE_INSTEAD}")
    match _mapping(_mapping(model).get("yaml")).get("head"):
        case [*_, [_, _, "RTDETRDecoder", _]]:
            return "stretch"
    return _BY_CLASS[known[1]]


def _usual(fit: _Fit, size: Size, channels: int) -> ImportedRecipe:
    resize: dict[str, Any] = {"fit": fit, "interpolation": "opencv-linear"}
    notes = []
    if fit == "crop":
        if channels == 1:
            raise SpecError(f"The steps of a classifier with one channel are not known. {MEASURE_INSTEAD}")
        resize = {
            "fit": "crop" if size.width == size.height else "stretch",
            "interpolation": "pillow-bilinear",
        }
        notes.append("The file holds no transforms, so Ultralytics' own for classification are assumed.")
    elif fit == "letterbox":
        notes.append(
            "This follows Ultralytics' predict on an exported model. On a .pt file, it pads only to a "
            "multiple of the stride."
        )
    fields = {"size": size, "color": "gray" if channels == 1 else "rgb", "exif": "apply", "resize": resize}
    return ImportedRecipe(Spec.model_validate({"version": 1, **fields, "normalize": {"units": "0-1"}}), notes)


def _stored(archive: TorchArchive, transforms: object, size: Size | None) -> ImportedRecipe:
    """A classifier keeps the transforms that it was validated with."""
    steps = _mapping(transforms).get("transforms")
    if not isinstance(steps, list) or not all(isinstance(step, PickledCall) for step in steps):
        raise SpecError(f"Its transforms are not a torchvision Compose. {MEASURE_INSTEAD}")
    chain = StepChain(None)
    for step in steps:
        # The rest of a transform's attributes are those of every torch module.
        options = {
            key: archive.numbers(value)
            for key, value in step.state.items()
            if not key.startswith("_") and key != "training"
        }
        apply_step(chain, _TRANSFORMS, step.name.removeprefix(_TORCHVISION), options)
    recipe = chain.finish()
    spec = recipe.spec
    if (
        size is None
        or size == spec.size
        or not spec.resize.shorter_side == spec.size.width == spec.size.height
    ):
        return recipe
    # The stored transforms have the usual form, and the model was exported at another size.
    resize = _usual("crop", size, 3).spec.resize.model_copy(
        update={"interpolation": spec.resize.interpolation}
    )
    return replace(recipe, spec=spec.model_copy(update={"size": size, "resize": resize}))


def _resize(
    chain: StepChain,
    /,
    size: Pixels | tuple[Pixels] | tuple[Pixels, Pixels],
    interpolation: Any,
    max_size: None = None,
    antialias: Any = None,
) -> None:
    match interpolation:
        case PickledCall(_, (str(name),)) | PickledCall(
            "builtins.getattr" | "__builtin__.getattr", (_, str(name))
        ):
            name = name.lower()
        case _:
            name = ""
    if name not in _FILTERS:
        raise SpecError(f"Its interpolation is not {either(_FILTERS)}.")
    sides = (size,) if isinstance(size, int) else size
    if len(sides) == 1:
        chain.scale_shorter_side(sides[0], f"pillow-{name}", "floor", "exact")
    else:
        chain.stretch(Size(height=sides[0], width=sides[-1]), f"pillow-{name}")


def _center_crop(chain: StepChain, /, size: SidePair) -> None:
    chain.center_crop(Size(height=size[0], width=size[1]), "round")


def _to_tensor(chain: StepChain, /) -> None:
    chain.normalize([0], [255])


def _normalize(chain: StepChain, /, mean: Channels, std: Channels, inplace: bool = False) -> None:
    chain.normalize(mean, std)


_TRANSFORMS: StepTable = {
    "Resize": _resize,
    "CenterCrop": _center_crop,
    "ToTensor": _to_tensor,
    "Normalize": _normalize,
}
