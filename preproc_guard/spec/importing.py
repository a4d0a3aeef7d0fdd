"""A spec from a preset, a Hugging Face image processor's config or a timm model's config."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from preproc_guard.errors import SpecError
from preproc_guard.spec.fields import Size
from preproc_guard.spec.huggingface import spec_from_processor
from preproc_guard.spec.loading import load_spec, preset_names, preset_text, suggest_presets
from preproc_guard.spec.model import Spec
from preproc_guard.spec.timm import spec_from_timm
from preproc_guard.spec.writing import spec_to_yaml
from preproc_guard.text import read_text
from preproc_guard.words import printable

# A config.json may list tens of thousands of labels.
MAX_CONFIG_BYTES = 32 * 1024 * 1024
_FILE_NAMES = ("preprocessor_config.json", "processor_config.json", "config.json")
_PROCESSOR_KEYS = {"image_processor_type", "feature_extractor_type", "image_mean", "do_resize"}


def import_spec(source: str, size: Size | None = None) -> tuple[str, list[str]]:
    """The spec's YAML, and notes for the user. `size` is for a recipe whose own follows the source."""
    if source in preset_names():
        _refuse_other_size(load_spec(source), size)
        return preset_text(source), []
    path = _find_config(source)
    config = _read_json(path)
    model_type = _model_type(path, config)
    try:
        spec, notes = _convert(config, model_type, size)
        _refuse_other_size(spec, size)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or first.get("ctx", {}).get("field", "")
        raise SpecError(f"{path}: `{printable(field)}` cannot be used: {first['msg']}.") from None
    except SpecError as error:
        raise SpecError(f"{path}: {error}") from None
    return spec_to_yaml(spec, [f"Imported from {path.name}.", *notes]), notes


def _refuse_other_size(spec: Spec, size: Size | None) -> None:
    if size not in (None, spec.size):
        raise SpecError(
            f"It has a fixed size, {spec.size.width}x{spec.size.height}, and --size is for a recipe "
            "whose size "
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
    for name in _FILE_NAMES:
        if (path / name).is_file():
            return path / name
    raise SpecError(f"{path} holds neither a preprocessor_config.json nor a timm config.json.")


def _read_json(path: Path) -> dict[str, Any]:
    text = read_text(path, max_bytes=MAX_CONFIG_BYTES, error=SpecError)
    try:
        config = json.loads(text)
    except json.JSONDecodeError as error:
        raise SpecError(
            f"{path}:{error.lineno}: This is not valid JSON ({error.msg}). "
            "Name a preprocessor_config.json or a timm config.json."
        ) from None
    except (RecursionError, ValueError):
        raise SpecError(f"{path} is nested too deeply, or holds too long a number, to be a config.") from None
    if not isinstance(config, dict):
        raise SpecError(f"{path} is not a config: it holds no JSON object.")
    return config


def _model_type(path: Path, config: dict[str, Any]) -> str | None:
    """Older processor configs name no class, and leave it to the model's config beside them."""
    beside = path.with_name("config.json")
    if config.keys() & {"image_processor_type", "feature_extractor_type"} or not beside.is_file():
        return None
    model_type = _read_json(beside).get("model_type")
    return model_type if isinstance(model_type, str) else None


def _convert(config: dict[str, Any], model_type: str | None, size: Size | None) -> tuple[Spec, list[str]]:
    if isinstance(config.get("image_processor"), dict):
        config = config["image_processor"]
    # transformers' wrapper for timm models keeps timm's settings under `data_config`.
    for key in ("pretrained_cfg", "data_config"):
        if isinstance(config.get(key), dict):
            return spec_from_timm(config[key])
    if config.keys() & _PROCESSOR_KEYS:
        return spec_from_processor(config, model_type, size)
    if {"input_size", "mean", "std"} <= config.keys():
        return spec_from_timm(config)
    raise SpecError(
        "It does not describe image preprocessing. For a transformers model, name its "
        "preprocessor_config.json. For a timm model, name the config.json that holds `pretrained_cfg`."
    )
