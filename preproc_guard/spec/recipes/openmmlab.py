"""The spec of an MMDetection 3 or MMPreTrain config: its test pipeline, then its data preprocessor.

The pipeline is that of `test_dataloader`, else `val_dataloader`, else `test_pipeline`. The known steps are
LoadImageFromFile, Resize, ResizeEdge, CenterCrop, Pad and Normalize. `_base_`, `read_base()`, variables,
arithmetic and edits of inherited values are followed. A value that depends on other code, such as a loop,
is refused with its line. `check` also refuses a pipeline with no `data_preprocessor`, since its channel
order is not known.
"""

from dataclasses import replace
from typing import Any, Literal

from pydantic import StrictInt

from preproc_guard.errors import SpecError
from preproc_guard.spec.fields import Pixels, Size
from preproc_guard.spec.model import Channels
from preproc_guard.spec.recipes.chain import StepChain
from preproc_guard.spec.recipes.config_values import refuse_unread
from preproc_guard.spec.recipes.imported import MEASURE_INSTEAD, ImportedRecipe
from preproc_guard.spec.recipes.steps import SidePair, StepTable, apply_step
from preproc_guard.words import either, quoted

_Backend = Literal["cv2", "pillow"]
_FILTERS = {
    "cv2": {"bilinear": "opencv-linear", "bicubic": "opencv-cubic"}
    | {name: f"opencv-{name}" for name in ("nearest", "area", "lanczos")},
    "pillow": {n: f"pillow-{n}" for n in ("nearest", "bilinear", "bicubic", "box", "lanczos", "hamming")},
}
_SCOPES = ("mmcv", "mmengine", "mmdet", "mmpretrain", "mmcls")
# The models whose preprocessor is ClsDataPreprocessor unless the config names another.
_CLASSIFIERS = ("ImageClassifier", "TimmClassifier", "HuggingFaceClassifier", "ImageToImageRetriever")
# Each wrapper of a dataset adds a level. The limit ends a config that contains itself.
_MOST_WRAPPERS = 8


def spec_from_openmmlab(config: dict[str, Any], size: Size | None) -> ImportedRecipe:
    chain = StepChain(size, color="bgr")
    where, pipeline = _pipeline(config)
    for position, step in enumerate(pipeline):
        name = _type_of(step, where)
        if (name == "LoadImageFromFile") != (position == 0):
            raise SpecError(
                f"`{where}` must start with its one LoadImageFromFile, or the channel order is not known. "
                f"Step {position + 1} is {quoted(name)}. {MEASURE_INSTEAD}"
            )
        apply_step(chain, _STEPS, name, _options(step))
    name, preprocessor = _preprocessor(config)
    if name:
        apply_step(chain, _PREPROCESSORS, name, _options(preprocessor))
    elif not chain.normalizes:
        chain.rule_out_a_verdict(
            "The config has no `data_preprocessor`, which holds the channel order, the mean and the std. "
            "Name the model's whole config, or write `color` and `normalize` by hand."
        )
    is_whole = bool(name) or chain.normalizes
    return replace(chain.finish(), shows_normalization=is_whole, shows_color=is_whole)


def _get(section: object, key: str, where: str) -> Any:
    refuse_unread(section, f"`{where}`")
    return section.get(key) if isinstance(section, dict) else None


def _pipeline(config: dict[str, Any]) -> tuple[str, list[Any]]:
    """The loader's own comes first: redefining `test_pipeline` does not change an inherited loader."""
    for where in ("test_dataloader", "val_dataloader", "test_pipeline", "val_pipeline"):
        found = _get(config, where, "the config")
        if where.endswith("dataloader"):
            found = _dataset_pipeline(found, where)
        refuse_unread(found, f"`{where}`")
        if isinstance(found, list | tuple) and found:
            return where, list(found)
    raise SpecError("It has no test pipeline: neither in `test_dataloader`, nor as `test_pipeline`.")


def _dataset_pipeline(section: object, where: str) -> object:
    pipelines = []
    for _ in range(_MOST_WRAPPERS):
        if pipeline := _get(section, "pipeline", where):
            pipelines.append(pipeline)
        inner, several = _get(section, "dataset", where), _get(section, "datasets", where)
        refuse_unread(several, f"`{where}`")
        if isinstance(several, list | tuple) and several:
            inner = several[0]
            if any(_get(each, "pipeline", where) != _get(inner, "pipeline", where) for each in several):
                raise SpecError(f"The datasets of `{where}` have different pipelines. Keep one of them.")
        section = inner
    if len(pipelines) > 1:
        raise SpecError(f"`{where}` has one pipeline inside another. {MEASURE_INSTEAD}")
    return pipelines[0] if pipelines else None


def _type_of(step: object, where: str) -> str | None:
    name = _get(step, "type", where)
    refuse_unread(name, f"A `type` in `{where}`")
    if not isinstance(name, str):
        return None
    # `mmdet.Resize`, or a class that a config imports, such as `mmcv.transforms.Resize`.
    return name.rpartition(".")[2] if name.partition(".")[0] in _SCOPES else name


def _options(step: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in step.items() if key not in ("type", "_scope_")}


def _preprocessor(config: dict[str, Any]) -> tuple[str | None, Any]:
    model = config.get("model")
    found = _get(model, "data_preprocessor", "model") or config.get("data_preprocessor")
    if found is None:
        return None, None
    name = _type_of(found, "data_preprocessor")
    if not isinstance(found, dict):
        raise SpecError("`data_preprocessor` is not a dict.")
    if name is None and (kind := _type_of(model, "model")) not in (None, *_CLASSIFIERS):
        raise SpecError(f"`data_preprocessor` has no `type`, and the default of {quoted(kind)} is not known.")
    return name or "ClsDataPreprocessor", found


def _resampler(interpolation: str, backend: _Backend) -> str:
    if interpolation not in _FILTERS[backend]:
        raise SpecError(f"The interpolation {quoted(interpolation)} is not {either(_FILTERS[backend])}.")
    return _FILTERS[backend][interpolation]


def _size(pair: tuple[int, int]) -> Size:
    return Size(width=pair[0], height=pair[1])


def _load(
    chain: StepChain,
    /,
    to_float32: bool = False,
    color_type: Literal["color", "color_ignore_orientation"] = "color",
    imdecode_backend: _Backend = "cv2",
    backend_args: Any = None,
    file_client_args: Any = None,
    ignore_empty: bool = False,
) -> None:
    chain.is_float, chain.exif = to_float32, "apply" if color_type == "color" else "ignore"


def _resize(
    chain: StepChain,
    /,
    scale: SidePair,
    keep_ratio: bool = False,
    backend: _Backend = "cv2",
    interpolation: str = "bilinear",
    clip_object_border: bool = True,
) -> None:
    if keep_ratio:
        chain.scale_to_fit(_size(scale), _resampler(interpolation, backend), "half-up")
    else:
        chain.stretch(_size(scale), _resampler(interpolation, backend))


def _resize_edge(
    chain: StepChain,
    /,
    scale: Pixels,
    edge: Literal["short"] = "short",
    backend: _Backend = "cv2",
    interpolation: str = "bilinear",
) -> None:
    chain.scale_shorter_side(scale, _resampler(interpolation, backend), "floor", "exact")


def _center_crop(
    chain: StepChain, /, crop_size: SidePair, auto_pad: bool = False, clip_object_border: bool = True
) -> None:
    chain.center_crop(_size(crop_size), "round")


def _pad(
    chain: StepChain,
    /,
    size: SidePair | None = None,
    size_divisor: Pixels | None = None,
    pad_to_square: bool = False,
    pad_val: StrictInt | dict[str, StrictInt | tuple[float, float, float]] = 0,
    padding_mode: Literal["constant"] = "constant",
) -> None:
    """A lone float is refused: mmcv hands it to OpenCV, which fills only the first channel with it."""
    given = pad_val.get("img", 0) if isinstance(pad_val, dict) else pad_val
    value = [given] if isinstance(given, int) else [v if chain.is_float else round(v) for v in given]
    if pad_to_square:
        chain.pad_to_square(value)
    if size_divisor:
        chain.pad_to_multiple(size_divisor, value)
    elif size:
        chain.pad_to(_size(size), value)


def _normalize(chain: StepChain, /, mean: Channels, std: Channels, to_rgb: bool = True) -> None:
    if to_rgb:
        chain.swap_channels()
    chain.normalize(mean, std)


def _image_preprocessor(
    chain: StepChain,
    /,
    mean: Channels | None = None,
    std: Channels | None = None,
    pad_size_divisor: Pixels = 1,
    pad_value: float = 0,
    bgr_to_rgb: bool = False,
    rgb_to_bgr: bool = False,
    # The rest is for labels, or for training alone.
    pad_mask: Any = None,
    mask_pad_value: Any = None,
    pad_seg: Any = None,
    seg_pad_value: Any = None,
    boxtype2tensor: Any = None,
    non_blocking: Any = None,
    batch_augments: Any = None,
) -> None:
    if bgr_to_rgb or rgb_to_bgr:
        chain.swap_channels()
    if (mean is None) != (std is None):
        raise SpecError("It has only one of `mean` and `std`.")
    if mean is not None and std is not None:
        chain.normalize(mean, std)
    chain.pad_to_multiple(pad_size_divisor, [pad_value])


def _class_preprocessor(
    chain: StepChain,
    /,
    mean: Channels | None = None,
    std: Channels | None = None,
    pad_size_divisor: Pixels = 1,
    pad_value: float = 0,
    to_rgb: bool = False,
    to_onehot: Any = None,
    num_classes: Any = None,
    batch_augments: Any = None,
) -> None:
    _image_preprocessor(chain, mean, std, pad_size_divisor, pad_value, bgr_to_rgb=to_rgb)


_STEPS: StepTable = {
    "LoadImageFromFile": _load,
    "Resize": _resize,
    "ResizeEdge": _resize_edge,
    "CenterCrop": _center_crop,
    "Pad": _pad,
    "Normalize": _normalize,
    **dict.fromkeys(("LoadAnnotations", "LoadPanopticAnnotations")),
    **dict.fromkeys(("PackDetInputs", "PackInputs", "PackClsInputs", "PackMultiTaskInputs")),
}
_PREPROCESSORS: StepTable = {
    "DetDataPreprocessor": _image_preprocessor,
    "ImgDataPreprocessor": _image_preprocessor,
    "ClsDataPreprocessor": _class_preprocessor,
}
