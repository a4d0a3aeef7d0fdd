"""From YAML nodes to plain values, forgiving any spelling that can mean only one thing.

The walk follows the spec's own fields, so aliases cannot make it deep or long. Scalars stay text
until pydantic reads them: YAML 1.1 would take `1e-3` for a word and `010` for eight.

Accepted: any letter case, `_` for `-`, quoted numbers, `1e-3`, tabs, full-width punctuation, tuples, and
`[[...]]` as in `rknn.config`. A file may be UTF-8, UTF-16, UTF-32, GBK or Windows-1252, with any line
ending.

Refused: unknown and duplicate keys, decimal commas, a newer `version`, and YAML tags that construct
objects.

Limits: 256 KiB, 16 levels of nesting, and 2,000 keys and values. An imported config may have 32 MiB.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import yaml

from preproc_guard.spec.document import Mistake, is_null, line_of
from preproc_guard.spec.fields import Section, Size
from preproc_guard.spec.model import VERSION, Spec
from preproc_guard.words import closest, either, quoted

FieldPath = tuple[str, ...]

_OTHER_SPELLINGS = {"grey": "gray", "grayscale": "gray", "greyscale": "gray", "centre": "center"}
# What other tools call a field.
_OTHER_NAMES = {
    "mean_values": "mean",
    "std_values": "std",
    "target_platform": "platform",
    "input_size": "size",
    "imgsz": "size",
    "h": "height",
    "w": "width",
    "channel_order": "color",
    "data_format": "layout",
    "resample": "interpolation",
    "shortest_edge": "shorter_side",
    "fill": "pad_value",
}
_DECIMAL_COMMA = "has a decimal comma. Write a point, as in 0.5, and keep commas for between values"


def read_fields(root: yaml.Node) -> tuple[dict[str, Any], dict[FieldPath, int]]:
    """The values for `Spec`, and the line of each field."""
    if not isinstance(root, yaml.MappingNode):
        raise Mistake(
            line_of(root), "This is not a spec, which has lines such as `version: 1` and `color: rgb`"
        )
    _refuse_other_files(root)
    lines: dict[FieldPath, int] = {(): line_of(root)}
    return _read_section(Spec, root, (), lines), lines


def choices_of(annotation: Any) -> tuple[Any, ...]:
    return next((get_args(part) for part in _parts(annotation) if get_origin(part) is Literal), ())


def section_of(annotation: Any) -> type[Section] | None:
    classes = (part for part in _parts(annotation) if isinstance(part, type) and not get_origin(part))
    return next((part for part in classes if issubclass(part, Section)), None)


def _parts(annotation: Any) -> tuple[Any, ...]:
    return (annotation, *get_args(annotation))


def _name_of(key: yaml.Node) -> str:
    if not isinstance(key, yaml.ScalarNode):
        raise Mistake(line_of(key), "A key must be a plain word")
    return re.sub(r"[-\s]+", "_", key.value.strip().lower())


def _refuse_other_files(root: yaml.MappingNode) -> None:
    """This comes first, since a newer spec's unknown keys are no typing errors."""
    for key, node in root.value:
        name = _name_of(key)
        if name in (
            "image_mean",
            "image_processor_type",
            "feature_extractor_type",
            "pretrained_cfg",
            "preprocess",
            "deploy",
        ):
            raise Mistake(
                line_of(key),
                "This is a model's config, not a spec. Make a spec of it with `preproc-guard init --from`",
            )
        if name == "version" and isinstance(node, yaml.ScalarNode):
            number = re.fullmatch(r"([0-9]{1,9})(\.0+)?", node.value.strip())
            if number and int(number[1]) > VERSION:
                raise Mistake(
                    line_of(key),
                    f"`version` is {number[1]}, but this release reads version {VERSION}. "
                    "Upgrade preproc-guard",
                )


def _read_section(
    section: type[Section], node: yaml.MappingNode, path: FieldPath, lines: dict[FieldPath, int]
) -> dict[str, Any]:
    values = {}
    for key, child in node.value:
        name, line = _name_of(key), line_of(key)
        here = (*path, name)
        if not path and name == "$schema":
            continue
        if name not in section.model_fields:
            raise Mistake(line, _unknown_key(section, here))
        if here in lines:
            raise Mistake(
                line, f"`{'.'.join(here)}` is a duplicate of the key on line {lines[here]}. Keep one of them"
            )
        lines[here] = line
        values[name] = _read_value(section.model_fields[name].annotation, child, here, lines)
    return values


def _read_value(annotation: Any, node: yaml.Node, path: FieldPath, lines: dict[FieldPath, int]) -> Any:
    def mistake(message: str) -> Mistake:
        return Mistake(lines[path], f"`{'.'.join(path)}` {message}")

    section = section_of(annotation)
    if is_null(node):
        if type(None) in get_args(annotation):
            return None
        if section or annotation == tuple[str, ...]:
            return {} if section else ()
        raise mistake("has no value. Write one after the colon")
    if section:
        if isinstance(node, yaml.MappingNode):
            return _read_section(section, node, path, lines)
        if section is Size:
            raise mistake(
                "must name its sides, since libraries disagree on their order. "
                f"Write `{path[-1]}: {{height: H, width: W}}`"
            )
        raise mistake(f"is a section. Write its fields below it, indented: {', '.join(section.model_fields)}")
    if get_origin(annotation) is tuple:
        items = _list_items(node, takes_rows=path[-1] in ("anchors", "landmarks"))
        if items is None:
            raise mistake("must be one value or a flat list, such as `[a, b, c]`")
        if (float in get_args(annotation) and path[-1] != "landmarks") or path[-1] == "pad_value":
            if len(items) not in (1, 3) and _has_decimal_comma(node):
                raise mistake(_DECIMAL_COMMA)
            if not items:
                raise mistake("is empty. Write one number, or one for each channel")
        return items
    if not isinstance(node, yaml.ScalarNode):
        choices = choices_of(annotation)
        raise mistake(f"must be a single value{': ' + either(map(str, choices)) if choices else ''}")
    if annotation is float and _has_decimal_comma(node):
        raise mistake(_DECIMAL_COMMA)
    return _read_scalar(node.value.strip(), choices_of(annotation))


def _read_scalar(text: str, choices: tuple[Any, ...]) -> Any:
    word = re.sub(r"[-_\s]+", "-", text.lower())
    word = _OTHER_SPELLINGS.get(word, re.sub(r"\.0+$", "", word))
    return next((choice for choice in choices if str(choice) == word), text)


def _list_items(node: yaml.Node, takes_rows: bool) -> list[str] | None:
    """Also takes a list without brackets, a Python tuple, and the `[[...]]` of `rknn.config`."""
    if isinstance(node, yaml.ScalarNode):
        return [item.lower() for item in re.split(r"[,;\s]+", node.value.strip("()[] ")) if item]
    if not isinstance(node, yaml.SequenceNode):
        return None
    children = node.value
    if (takes_rows or len(children) == 1) and all(isinstance(each, yaml.SequenceNode) for each in children):
        children = [item for row in children for item in row.value]
    if not all(isinstance(child, yaml.ScalarNode) for child in children):
        return None
    return [child.value.strip().lower() for child in children]


def _has_decimal_comma(node: yaml.Node) -> bool:
    """Commas between digits, where no number has a point and no run such as `0,0,0` occurs."""
    source = (node.start_mark.buffer or "")[node.start_mark.pointer : node.end_mark.pointer]
    return bool(re.search(r"\d,\d", source)) and not re.search(r"\d\.\d|,\d+,\d", source)


def _unknown_key(section: type[Section], path: FieldPath) -> str:
    name, fields = path[-1], section.model_fields
    opening = f"{quoted('.'.join(path))} is not a field."
    if name.isdigit():
        return f"{opening} If it follows a decimal comma, write a point instead"
    meant = _OTHER_NAMES.get(name, name)
    homes = [home for home in _all_fields(Spec, ()) if home[-1] == meant]
    if homes and meant not in fields:
        *parents, _ = homes[0]
        place = f"under `{'.'.join(parents)}:`, indented" if parents else "at the top level, unindented"
        return f"{opening} Write `{meant}` {place}"
    if match := closest(meant, fields):
        return f"{opening} Did you mean `{match}`?"
    return f"{opening} Write {either(fields)}"


def _all_fields(section: type[Section], path: FieldPath) -> Iterator[FieldPath]:
    for name, field in section.model_fields.items():
        yield (*path, name)
        if inner := section_of(field.annotation):
            yield from _all_fields(inner, (*path, name))
