"""The text of other libraries' JSON and YAML files, as plain values."""

import json
from pathlib import Path
from typing import Any

import yaml

from preproc_guard.errors import SpecError
from preproc_guard.spec.recipes.imported import UnreadValue
from preproc_guard.text import read_text
from preproc_guard.words import printable

# A config.json may list tens of thousands of labels.
MAX_CONFIG_BYTES = 32 * 1024 * 1024


class _Loader(yaml.SafeLoader):
    """Paddle writes with `yaml.dump`, which tags tuples. No other tag constructs anything."""


_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.yaml_constructors["tag:yaml.org,2002:seq"])
_Loader.add_multi_constructor(
    "", lambda _, __, node: UnreadValue(f"a tag on line {node.start_mark.line + 1}")
)


def config_text(path: Path) -> str:
    return read_text(path, max_bytes=MAX_CONFIG_BYTES, error=SpecError)


def read_json(path: Path) -> dict[str, Any]:
    text = config_text(path)
    try:
        config = json.loads(text)
    except json.JSONDecodeError as error:
        raise SpecError(f"{path}:{error.lineno}: This is not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise SpecError(f"{path} is nested too deeply, or holds too long a number, to be a config.") from None
    if not isinstance(config, dict):
        raise SpecError(f"{path} is not a config: it holds no JSON object.")
    return config


def read_yaml(path: Path) -> dict[str, Any]:
    text = config_text(path)
    try:
        config = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SpecError(f"{path}:{line}: This is not valid YAML ({printable(str(error.problem))}).") from None
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError) as error:
        # The last three come from a value that does not fit its tag.
        raise SpecError(f"{path} is not valid YAML ({printable(str(error))}).") from None
    if not isinstance(config, dict):
        raise SpecError(f"{path} is not a config: it holds no keys.")
    return config
