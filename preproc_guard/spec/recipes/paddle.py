"""The spec of the YAML that Paddle's suites export beside a model. Each suite has its own steps.

- PaddleDetection 2: Resize, LetterBoxResize, NormalizeImage, Pad, PadStride and Permute.
- PaddleOCR and PaddleClas: DecodeImage, ResizeImage, CropImage, NormalizeImage, DetResizeForTest,
  RecResizeImg and ToCHWImage. Text detection stretches to `--size`, as PaddleOCR does at a fixed shape.
- PaddleSeg: Resize without `size_divisor`, and Normalize. It resizes floats, so the spec is within one
  grey level of it.
"""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PositiveFloat

from preproc_guard.errors import SpecError
from preproc_guard.spec.constants import IMAGENET
from preproc_guard.spec.fields import Pixels, Size
from preproc_guard.spec.model import Channels
from preproc_guard.spec.recipes.chain import StepChain
from preproc_guard.spec.recipes.imported import ImportedRecipe, SizeNeededError
from preproc_guard.spec.recipes.steps import SidePair, StepTable, apply_step
from preproc_guard.words import either, quoted

PADDLE_KEYS = ("Preprocess", "PreProcess", "Deploy")
# In the order of OpenCV's numbers for them.
_OPENCV = ("opencv-nearest", "opencv-linear", "opencv-cubic", "opencv-area", "opencv-lanczos")
_FILTERS = {
    "cv2": dict(zip(("nearest", "bilinear", "bicubic", "area", "lanczos"), _OPENCV, strict=True))
    | {"linear": "opencv-linear", "cubic": "opencv-cubic", "lanczos4": "opencv-lanczos"},
    "pil": {
        name: f"pillow-{name}" for name in ("nearest", "bilinear", "bicubic", "box", "lanczos", "hamming")
    },
}


def spec_from_paddle(config: dict[str, Any], size: Size | None) -> ImportedRecipe:
    chain = StepChain(size)
    if "Preprocess" in config:
        _apply_typed(chain, _DETECTION, config["Preprocess"], "Preprocess")
        if not chain.normalizes:
            chain.notes.append(
                "It lists no NormalizeImage, so the model takes plain pixels. With `fuse_normalize`, "
                "the mean and std are inside its graph."
            )
    elif "PreProcess" in config:
        _apply_named(chain, _section(config, "PreProcess").get("transform_ops"))
    else:
        return _segmentation(chain, _section(config, "Deploy"))
    return chain.finish()


def _section(config: dict[str, Any], name: str) -> dict[str, Any]:
    section = config[name]
    if not isinstance(section, dict):
        raise SpecError(f"`{name}` is not a section with keys.")
    return section


def _listed(steps: object, name: str) -> list[dict[str, Any]]:
    if not isinstance(steps, list) or not steps or not all(isinstance(step, dict) for step in steps):
        raise SpecError(f"`{name}` is not a list of steps.")
    return steps


def _apply_typed(chain: StepChain, table: StepTable, steps: object, name: str) -> None:
    for step in _listed(steps, name):
        apply_step(chain, table, step.get("type"), {key: step[key] for key in step if key != "type"})


def _apply_named(chain: StepChain, steps: object) -> None:
    named = [item for step in _listed(steps, "PreProcess.transform_ops") for item in step.items()]
    if all(name != "DecodeImage" for name, _ in named):
        chain.notes.append(
            "It lists no DecodeImage, so RGB is assumed, as PaddleX and PaddleClas read images."
        )
    for name, options in named:
        if not str(name).endswith("LabelEncode"):
            apply_step(chain, _OCR_AND_CLASSIFICATION, name, {} if options is None else options)


def _segmentation(chain: StepChain, deploy: dict[str, Any]) -> ImportedRecipe:
    shape, exported = deploy.get("input_shape"), None
    if isinstance(shape, list) and len(shape) == 4:
        if shape[1] != 3:
            raise SpecError("Its `input_shape` does not have three channels, and only RGB is known.")
        if all(isinstance(side, int) and side > 0 for side in shape[2:]):
            exported = chain.wanted = Size(height=shape[2], width=shape[3])
    chain.is_float = True
    _apply_typed(chain, _SEGMENTATION, deploy.get("transforms"), "Deploy.transforms")
    recipe = chain.finish()
    if exported and exported != recipe.spec.size:
        raise SpecError(
            f"Its `input_shape` is {exported.width}x{exported.height}, and its Resize gives another size. "
            "Write the exported size as Resize's `target_size`."
        )
    return recipe


def _resampler(name: str, backend: str = "cv2") -> str:
    filters = _FILTERS.get(backend.lower())
    if filters is None:
        raise SpecError(f"The backend {quoted(backend)} is not {either(_FILTERS)}.")
    if name.lower() not in filters:
        raise SpecError(f"The interpolation {quoted(name)} is not {either(filters)}.")
    return filters[name.lower()]


def _height_first(pair: tuple[int, int]) -> Size:
    return Size(height=pair[0], width=pair[1])


def _width_first(pair: tuple[int, int]) -> Size:
    return Size(height=pair[1], width=pair[0])


def _detection_resize(
    chain: StepChain, /, target_size: SidePair, keep_ratio: bool, interp: Literal[0, 1, 2, 3, 4]
) -> None:
    """The exporter writes every option. PaddleDetection and PaddleX disagree on their defaults."""
    if not keep_ratio:
        chain.stretch(_height_first(target_size), _OPENCV[interp])
        return
    chain.scale_to_fit(_height_first(target_size), _OPENCV[interp], "round")
    chain.rule_out_a_verdict(
        "With `keep_ratio`, PaddleDetection resizes with fx= and fy=, which no spec expresses. The spec "
        "follows PaddleX, whose far edge lies up to half a pixel away."
    )


def _detection_letterbox(chain: StepChain, /, target_size: SidePair) -> None:
    # It asks OpenCV for 127.5, which is rounded.
    chain.letterbox(_height_first(target_size), "opencv-area", [127.5 if chain.is_float else 128])


def _detection_normalize(
    chain: StepChain,
    /,
    mean: Channels = IMAGENET[0],
    std: Channels = IMAGENET[1],
    is_scale: bool = True,
    norm_type: Literal["mean_std", "none"] = "mean_std",
) -> None:
    if norm_type == "none":
        mean, std = (0,), (1,)
    chain.normalize(mean, std, 1 / 255 if is_scale else 1)


def _detection_pad(chain: StepChain, /, size: SidePair, fill_value: Channels | None = None) -> None:
    if fill_value is None:
        chain.notes.append(
            "Pad has no `fill_value`, so this takes training's 127.5. PaddleDetection's deployment takes 114."
        )
    chain.pad_to(_height_first(size), fill_value or [127.5])


def _detection_pad_stride(chain: StepChain, /, stride: int = 0) -> None:
    chain.pad_to_multiple(stride, [0])


def _decode(
    chain: StepChain,
    /,
    img_mode: Literal["RGB", "BGR"] = "RGB",
    to_rgb: bool = True,
    channel_first: Literal[False] = False,
    to_np: Literal[True] = True,
    backend: Literal["cv2", "pil"] = "cv2",
    ignore_orientation: bool = False,
) -> None:
    chain.color = "rgb" if to_rgb and img_mode == "RGB" else "bgr"
    chain.exif = "ignore" if ignore_orientation or backend == "pil" else "apply"


def _resize_image(
    chain: StepChain,
    /,
    size: SidePair | None = None,
    resize_short: Pixels | None = None,
    interpolation: str | None = None,
    backend: str = "cv2",
    return_numpy: bool = True,
) -> None:
    resampler = _resampler(interpolation or "bilinear", backend)
    if resize_short:
        chain.scale_shorter_side(resize_short, resampler, "round", "float64")
    elif size:
        chain.stretch(_width_first(size), resampler)
    else:
        raise SpecError("It has neither `size` nor `resize_short`.")


def _crop_image(chain: StepChain, /, size: SidePair = (224, 224)) -> None:
    chain.center_crop(_width_first(size), "floor")


def _divided(given: object) -> object:
    """Paddle passes text such as `1./255.` to eval."""
    if isinstance(given, str):
        above, _, below = given.partition("/")
        with suppress(ValueError, ZeroDivisionError):
            return float(above) / float(below)
    return given


def _normalize_image(
    chain: StepChain,
    /,
    scale: Annotated[PositiveFloat | None, BeforeValidator(_divided)] = None,
    mean: Channels = IMAGENET[0],
    std: Channels = IMAGENET[1],
    order: str | None = None,
    channel_num: Literal[3] = 3,
    output_fp16: bool = False,
) -> None:
    chain.normalize(mean, std, scale or 1 / 255)


def _text_detection_resize(
    chain: StepChain,
    /,
    image_shape: SidePair | None = None,
    keep_ratio: Literal[False] = False,
    limit_side_len: int | None = None,
    limit_type: str | None = None,
    resize_long: int | None = None,
    max_side_limit: int | None = None,
) -> None:
    size = _height_first(image_shape) if image_shape else chain.wanted
    if size is None:
        raise SizeNeededError("Its output's size varies with the image.")
    if not image_shape:
        chain.notes.append(
            "PaddleOCR's size follows the source. The spec stretches, as PaddleOCR does at a fixed shape. "
            "The preset ppocr-det-upstream keeps the aspect ratio, as its training does."
        )
    chain.stretch(size, "opencv-linear")


def _text_line_resize(
    chain: StepChain,
    /,
    image_shape: tuple[Literal[3], Pixels, Pixels],
    padding: bool = True,
    eval_mode: bool = False,
    infer_mode: bool = False,
    character_dict_path: str | None = None,
) -> None:
    size = _height_first(image_shape[1:])
    # The model takes any width, so it is often converted at another.
    if chain.wanted and chain.wanted.height == size.height:
        size = chain.wanted
    if chain.normalizes:
        raise SpecError("It normalises values that an earlier step has normalised.")
    if padding:
        rules = {"fill_height": True, "size_rounding": "ceil", "arithmetic": "exact", "anchor": "left"}
        chain.letterbox(size, "opencv-linear", [127.5], **rules)
        chain.notes.append(
            f"A line too long for {size.width} pixels is squeezed, as in training. "
            "PaddleOCR's inference widens the input instead."
        )
    else:
        chain.stretch(size, "opencv-linear")
    chain.normalize([0.5], [0.5], 1 / 255)


def _segmentation_resize(
    chain: StepChain,
    /,
    target_size: SidePair = (512, 512),
    keep_ratio: bool = False,
    size_divisor: None = None,
    interp: str = "LINEAR",
) -> None:
    if keep_ratio:
        chain.scale_to_fit(_width_first(target_size), _resampler(interp), "round")
    else:
        chain.stretch(_width_first(target_size), _resampler(interp))


def _segmentation_normalize(chain: StepChain, /, mean: Channels = (0.5,), std: Channels = (0.5,)) -> None:
    chain.normalize(mean, std, 1 / 255)


def _permute(chain: StepChain, /) -> None:
    """It is listed so that its options are refused: in PaddleDetection 0.x it may also swap channels."""


_DETECTION: StepTable = {
    "Resize": _detection_resize,
    "LetterBoxResize": _detection_letterbox,
    "NormalizeImage": _detection_normalize,
    "Pad": _detection_pad,
    "PadStride": _detection_pad_stride,
    "Permute": _permute,
}
_OCR_AND_CLASSIFICATION: StepTable = {
    "DecodeImage": _decode,
    "ResizeImage": _resize_image,
    "CropImage": _crop_image,
    "NormalizeImage": _normalize_image,
    "DetResizeForTest": _text_detection_resize,
    "RecResizeImg": _text_line_resize,
    "ToCHWImage": None,
    "KeepKeys": None,
}
_SEGMENTATION: StepTable = {"Resize": _segmentation_resize, "Normalize": _segmentation_normalize}
