"""From a preset's name or a file to a spec."""

import os
import re
from pathlib import Path

from pydantic import ValidationError

from preproc_guard.errors import SpecError
from preproc_guard.spec.document import Mistake, compose
from preproc_guard.spec.fields import MAX_MODEL_SIDE, Size
from preproc_guard.spec.messages import explain
from preproc_guard.spec.model import Spec
from preproc_guard.spec.reading import FieldPath, read_fields
from preproc_guard.spec.units import units_contradiction
from preproc_guard.text import read_text
from preproc_guard.words import did_you_mean, printable

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds them inside the package, and a checkout beside it.
_FOLDER = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "specs"


def preset_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def is_preset(name: str) -> bool:
    """A preset's exact name, alone or at another size, as in `yolov8@320x320`."""
    preset, at, size = name.partition("@")
    # With a dot or a slash it is a file, such as yolov8@320.yaml.
    return preset in preset_names() and (not at or not re.search(r"[./\\]", size))


def preset_text(name: str) -> str:
    if name not in preset_names():
        raise SpecError(f"There is no preset named {name!r}. {suggest_presets(name)}")
    return (_FOLDER / f"{name}.yaml").read_text(encoding="utf-8")


def preset_description(name: str) -> str:
    """A preset's first line describes it."""
    return preset_text(name).partition("\n")[0].removeprefix("# ")


def suggest_presets(name: str) -> str:
    return f"{did_you_mean(name, preset_names())}The presets are {', '.join(preset_names())}."


MAX_SPEC_BYTES = 256 * 1024
_MOST_ERRORS = 5


def load_spec(name_or_path: str | Path) -> Spec:
    """A preset's exact name wins over a file of that name. `./name` or a Path is always a file."""
    if isinstance(name_or_path, str) and is_preset(name_or_path):
        name, at, size = name_or_path.partition("@")
        preset = parse_spec(preset_text(name), name)
        return _at_size(preset, name, size) if at else preset
    path, shown = Path(name_or_path), printable(str(name_or_path))
    # Unlike Path.exists, this does not raise for a name that is too long.
    if not os.path.exists(path):  # noqa: PTH110
        if isinstance(name_or_path, str) and name_or_path == path.name:
            raise SpecError(f"{shown} is neither a file nor a preset. {suggest_presets(path.stem)}")
        raise SpecError(f"The spec {shown} does not exist.")
    if path.is_dir():
        raise SpecError(f"{shown} is a folder. Name a spec file, or a preset.")
    return parse_spec(read_text(path, max_bytes=MAX_SPEC_BYTES, error=SpecError), shown)


def _at_size(preset: Spec, name: str, size: str) -> Spec:
    given = re.fullmatch(r"([0-9]{1,9})[xX]([0-9]{1,9})", size)
    width, height = map(int, given.groups()) if given else (0, 0)
    if not (1 <= width <= MAX_MODEL_SIDE and 1 <= height <= MAX_MODEL_SIDE):
        raise SpecError(
            f"{name}@{printable(size)} names no size. Write the width and the height, "
            f"each from 1 to {MAX_MODEL_SIDE}, as in {name}@320x240."
        )
    resize = preset.resize
    if resize.shorter_side:
        # By the side that grows most, so that the crop still fits into a square source.
        scale = max(width / preset.size.width, height / preset.size.height)
        resize = resize.model_copy(update={"shorter_side": round(resize.shorter_side * scale)})
    return preset.model_copy(update={"size": Size(height=height, width=width), "resize": resize})


def parse_spec(text: str, origin: str = "spec") -> Spec:
    """Read YAML or JSON. `origin` names the text in errors."""
    try:
        values, lines = read_fields(compose(text))
    except Mistake as mistake:
        raise SpecError(_located(origin, mistake.line, str(mistake))) from None
    try:
        spec = Spec.model_validate(values)
    except ValidationError as error:
        raise _field_error(origin, lines, dict(map(explain, error.errors()))) from None
    if contradiction := units_contradiction(spec.normalize):
        field, message = contradiction
        raise _field_error(origin, lines, {("normalize", field): message})
    return spec


def _field_error(origin: str, lines: dict[FieldPath, int], messages: dict[FieldPath, str]) -> SpecError:
    def line_for(path: FieldPath) -> int:
        """A missing field is blamed on its section's line."""
        return lines[path] if path in lines else line_for(path[:-1])

    paths = sorted(messages, key=line_for)[:_MOST_ERRORS]
    return SpecError(
        "\n".join(_located(origin, line_for(path), f"`{'.'.join(path)}` {messages[path]}") for path in paths)
    )


def _located(origin: str, line: int, message: str) -> str:
    return f"{origin}:{line}: {message}{'' if message.endswith('?') else '.'}"
