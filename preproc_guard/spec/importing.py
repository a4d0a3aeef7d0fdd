"""A spec from a preset, or from another library's model file, config or folder."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from preproc_guard.errors import SpecError
from preproc_guard.spec.demo_presets import demo_note
from preproc_guard.spec.fields import Size
from preproc_guard.spec.loading import load_spec, preset_names, preset_text, suggest_presets
from preproc_guard.spec.recipes.config_files import looks_like_config, read_config
from preproc_guard.spec.recipes.documents import config_text, read_json, read_yaml
from preproc_guard.spec.recipes.huggingface import spec_from_processor
from preproc_guard.spec.recipes.imported import ImportedRecipe
from preproc_guard.spec.recipes.openmmlab import spec_from_openmmlab
from preproc_guard.spec.recipes.paddle import PADDLE_KEYS, spec_from_paddle
from preproc_guard.spec.recipes.timm import spec_from_timm
from preproc_guard.spec.recipes.ultralytics import spec_from_checkpoint, spec_from_export, spec_from_onnx
from preproc_guard.spec.writing import spec_to_yaml
from preproc_guard.words import either, printable

# What is looked for in a folder, in this order.
_FILE_NAMES = (
    "preprocessor_config.json",
    "processor_config.json",
    "metadata.yaml",
    "infer_cfg.yml",
    "inference.yml",
    "deploy.yaml",
    "config.json",
)
_CHECKPOINT_SUFFIXES = (".pt", ".pth", ".torchscript")
_YAML_SUFFIXES = (".yaml", ".yml")
_PROCESSOR_KEYS = {"image_processor_type", "feature_extractor_type", "image_mean", "do_resize"}
# No spec has any of these keys, and every config that is read has one.
_TELLING_KEYS = {*PADDLE_KEYS, *_PROCESSOR_KEYS, "pretrained_cfg", "data_config", "crop_pct", "names"}
_KEY = re.compile(r"""(?:^|[{,])[ \t]*["']?(\w+)["']?[ \t]*:""", re.MULTILINE)


def import_spec(source: str, size: Size | None = None) -> tuple[str, list[str]]:
    """The spec's YAML, and notes for the user. `size` is for a recipe whose own follows the source."""
    recipe = read_recipe(source, size)
    refuse_other_size(recipe, size)
    if source in preset_names():
        return preset_text(source), list(recipe.notes)
    return spec_to_yaml(recipe.spec, [origin_of(source), *recipe.notes]), list(recipe.notes)


def read_recipe(source: str, size: Size | None = None) -> ImportedRecipe:
    """A recipe that has a size of its own keeps it, whatever `size` says."""
    if source in preset_names():
        spec = load_spec(source)
        return ImportedRecipe(spec, list(filter(None, [demo_note(spec)])))
    path = _find_config(source)
    convert = _converter(path)
    try:
        return convert(size)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or first.get("ctx", {}).get("field", "")
        raise SpecError(f"{path}: `{printable(field)}` cannot be used: {first['msg']}.") from None
    except SpecError as error:
        error.args = (f"{path}: {error}",)
        raise
    except OSError as error:
        raise SpecError(f"Cannot read {error.filename or path}: {error.strerror}.") from None
    except (RecursionError, OverflowError):
        raise SpecError(
            f"{path} is nested too deeply, or holds too large a number, to be a config."
        ) from None


def is_recipe(path: Path) -> bool:
    """Whether this is another library's file or folder, and not a spec, code or dumps. It may be refused."""
    if path.is_dir():
        return any(is_recipe(path / name) for name in _FILE_NAMES if (path / name).is_file())
    suffix = path.suffix.lower()
    if not path.is_file():  # A pipe can be read only once.
        return False
    if suffix == ".py":
        return looks_like_config(path)
    if suffix in (".json", *_YAML_SUFFIXES):
        try:
            keys = set(_KEY.findall(re.sub("#.*", "", config_text(path))))
        except SpecError:
            return False
        # A spec with a stray key is still a spec, and its reader names that mistake.
        return bool(keys & _TELLING_KEYS) and not {"resize", "normalize"} <= keys
    return suffix in (".onnx", *_CHECKPOINT_SUFFIXES)


def origin_of(source: str) -> str:
    return f"Imported from {source if source in preset_names() else _find_config(source).name}."


def refuse_other_size(recipe: ImportedRecipe, size: Size | None) -> None:
    own = recipe.spec.size
    if size not in (None, own):
        raise SpecError(
            f"The recipe has a fixed size, {own.width}x{own.height}, and --size is for a recipe whose size "
            "follows the source. Write the spec without it, and edit `size` there."
        )


def _find_config(source: str) -> Path:
    path = Path(source)
    # Unlike Path.exists, this does not raise for a name that is too long.
    if not os.path.exists(path):  # noqa: PTH110
        raise SpecError(
            f"{printable(source)} is not a file, a folder or a preset. "
            f"For a model on a hub, download its config first. {suggest_presets(source)}"
        )
    if not path.is_dir():
        return path
    present = [path / name for name in _FILE_NAMES if (path / name).is_file()]
    if not present:
        raise SpecError(
            f"{path} holds neither a preprocessor_config.json nor a {either(_FILE_NAMES[1:])}. "
            "Name the model's file or its config."
        )
    # Other tools also write a metadata.yaml or a deploy.yaml.
    return next((file for file in present if file.suffix == ".json" or is_recipe(file)), present[0])


def _converter(path: Path) -> Callable[[Size | None], ImportedRecipe]:
    suffix = path.suffix.lower()
    if suffix in _CHECKPOINT_SUFFIXES:
        return partial(spec_from_checkpoint, path)
    if suffix == ".onnx":
        return partial(spec_from_onnx, path)
    if suffix == ".rknn":
        raise SpecError(f"{path} does not say how images are resized. Give it as --rknn, beside a recipe.")
    if suffix == ".py":
        return partial(_from_python, path)
    if suffix in _YAML_SUFFIXES:
        return partial(_from_values, read_yaml(path), None)
    config = read_json(path)
    return partial(_from_values, config, _model_type(path, config))


def _from_python(path: Path, size: Size | None) -> ImportedRecipe:
    config = read_config(path)
    if not looks_like_config(path):
        raise SpecError(
            "It is not an MMDetection or MMPreTrain config with a test pipeline. "
            f"For code, name the transform in it: --train {path}:NAME."
        )
    return spec_from_openmmlab(config, size)


def _model_type(path: Path, config: dict[str, Any]) -> str | None:
    """Older processor configs name no class, and leave it to the model's config beside them."""
    beside = path.with_name("config.json")
    if config.keys() & {"image_processor_type", "feature_extractor_type"} or not beside.is_file():
        return None
    model_type = read_json(beside).get("model_type")
    return model_type if isinstance(model_type, str) else None


def _from_values(config: dict[str, Any], model_type: str | None, size: Size | None) -> ImportedRecipe:
    if isinstance(config.get("image_processor"), dict):
        config = config["image_processor"]
    # transformers' wrapper for timm models keeps timm's settings under `data_config`.
    for key in ("pretrained_cfg", "data_config"):
        if isinstance(config.get(key), dict):
            return ImportedRecipe(*spec_from_timm(config[key]))
    if config.keys() & _PROCESSOR_KEYS:
        return ImportedRecipe(*spec_from_processor(config, model_type, size))
    if {"input_size", "mean", "std"} <= config.keys():
        return ImportedRecipe(*spec_from_timm(config))
    if config.keys() & PADDLE_KEYS:
        return spec_from_paddle(config, size)
    if {"imgsz", "names"} <= config.keys():
        return spec_from_export(config, size)
    raise SpecError(
        "It does not describe image preprocessing. Name a transformers model's preprocessor_config.json, "
        "a timm model's config.json, an Ultralytics .pt file or metadata.yaml, or the infer_cfg.yml, "
        "inference.yml or deploy.yaml that Paddle exported."
    )
