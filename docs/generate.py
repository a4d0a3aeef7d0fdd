"""Writes the reference pages and the spec's schema from the code. `make docs` runs it.

Every sentence of the reference comes from a help text, a description, a docstring or the catalogue.
Change it there. Only headings and the names of columns are written here.
"""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel

import preproc_guard
from preproc_guard.cli.main import app
from preproc_guard.cli.saved_checks import SavedChecksReport
from preproc_guard.discover.result import ScanResult
from preproc_guard.findings.catalogue import catalogue
from preproc_guard.findings.finding import Finding
from preproc_guard.impact.report import ImpactReport
from preproc_guard.inspection.log import LogDescription
from preproc_guard.inspection.model import ModelDescription
from preproc_guard.records import Record
from preproc_guard.reports.model import FixReport, Report
from preproc_guard.spec.fields import FAMILIES, Size
from preproc_guard.spec.loading import load_spec, preset_description, preset_names, preset_text
from preproc_guard.spec.model import Spec
from preproc_guard.spec.platforms import PLATFORMS
from preproc_guard.spec.recipes.processors import DEFAULTS
from preproc_guard.spec.resamplers import RESAMPLERS
from preproc_guard.spec.resize import _APPLICABLE, _LETTERBOX_DEFAULTS, Resize
from preproc_guard.spec.schema import spec_schema

DOCS = Path(__file__).parent
PACKAGE = Path(preproc_guard.__file__).parent
HEADING = "<!-- Generated from the code by `make docs`. Do not edit. -->"
_REPORTS = (Report, FixReport, SavedChecksReport, ScanResult, ImpactReport, ModelDescription, LogDescription)
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def generated() -> dict[Path, str]:
    """Each file's current text."""
    pages = {
        "commands.md": _commands(),
        "environment.md": _environment(),
        "findings.md": _findings(),
        "json.md": _json_keys(),
        "python.md": _python(),
        "spec.md": _spec(),
    }
    return {
        **{DOCS / name: "\n\n".join([HEADING, *filter(None, parts)]) + "\n" for name, parts in pages.items()},
        DOCS / "spec.schema.json": json.dumps(spec_schema(), indent=2) + "\n",
    }


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(" ".join(str(cell).split()).replace("|", r"\|") for cell in cells) + " |"

    lines = [line(row) for row in rows]
    return "\n".join([line(columns), "|---" * len(columns) + "|", *lines]) if lines else ""


def _names(values: Iterable[object]) -> str:
    return ", ".join(f"`{value}`" for value in values)


def _own_docstring(value: Any) -> str:
    return inspect.cleandoc(value.__doc__ or "")


def _documented_names(body: list[ast.stmt]) -> Iterator[tuple[ast.stmt, str]]:
    """Each assignment that a docstring follows. Python itself drops those."""
    for node, after in pairwise(body):
        match node, after:
            case ast.Assign() | ast.AnnAssign(), ast.Expr(ast.Constant(str(text))):
                yield node, text


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if get_origin(annotation) is None and inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for each in get_args(annotation) for model in _models_in(each)]


def _commands() -> Iterator[str]:
    def leaves(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                yield from leaves(command, f"{name} ")
            else:
                yield prefix + name, command

    yield "# Commands and flags"
    first_seen: dict[object, str] = {}
    for name, command in leaves(typer.main.get_command(app), ""):
        homes = [(first_seen.setdefault((*each.opts, each.help), name), each) for each in command.params]
        yield f"## `{name}`"
        yield command.help
        yield "```sh\n" + "\n".join(re.findall(r"preproc-guard .*", command.epilog)) + "\n```"
        own = (_flag(each, typer.Context(command)) for home, each in homes if home == name)
        yield _table(("argument", "meaning"), own)
        for other in dict.fromkeys(home for home, _ in homes if home != name):
            shared = (_flag_names(each)[0] for home, each in homes if home == other)
            yield f"As for [`{other}`](#{other.replace(' ', '-')}): {_names(shared)}."


def _flag_names(parameter: Any) -> list[str]:
    return parameter.opts if parameter.param_type_name == "option" else [parameter.metavar]


def _flag(parameter: Any, context: typer.Context) -> tuple[str, str]:
    usage = ", ".join(_flag_names(parameter))
    if parameter.param_type_name == "option" and not parameter.is_flag:
        choices = parameter.get_help_record(context)[0].split()[-1].strip("<>[]")
        usage += " " + (parameter.metavar or choices)
    default = f" Default: `{parameter.default}`." if parameter.default else ""
    return f"`{usage}`", parameter.help + default


def _environment() -> Iterator[str]:
    sources = (file.read_text("utf-8") for file in sorted(PACKAGE.rglob("*.py")))
    trees = (ast.parse(source) for source in sources if "PREPROC_GUARD_" in source)
    rows = [
        (f"`{name}`", text)
        for tree in trees
        for node, text in _documented_names(tree.body)
        for name in re.findall(r"_?VARIABLE = '(PREPROC_GUARD_\w+)'", ast.unparse(node))
    ]
    yield "# Environment variables"
    yield _table(("variable", "meaning"), rows)
    yield "## The capture library"
    source = (PACKAGE / "native" / "rknn_capture.c").read_text("utf-8")
    listed = re.findall(r"^ \* +(PREPROC_GUARD_CAPTURE_\w+) +(.*)", source, re.MULTILINE)
    yield _table(("variable", "meaning (default)"), ((f"`{name}`", text) for name, text in listed))


def _findings() -> Iterator[str]:
    def family(code: str) -> str:
        return code.partition(".")[0]

    yield "# Finding codes"
    for name, codes in groupby(sorted(catalogue(), key=lambda code: FAMILIES.index(family(code))), family):
        yield f"## `{name}`"
        yield _table(("code", "cause", "fix"), ((f"`{code}`", *catalogue()[code]) for code in codes))


def _json_keys() -> Iterator[str]:
    yield "# JSON keys"
    models: list[type[BaseModel]] = [*_REPORTS, _graph_report()]
    for model in models:
        # Records are built on first use, and a computed field has no type until then.
        model.model_rebuild()
        base = next((each for each in model.__mro__[1:] if each in models), None)
        inherited = base.model_fields if base else {}
        fields = {
            name: field
            for name, field in model.model_fields.items()
            if not field.exclude and name not in inherited
        }
        for field in fields.values():
            models += [each for each in _models_in(field.annotation) if each not in models]
        texts = _attribute_docstrings(model)
        rows = [
            (f"`{field.alias or name}`", _json_type(field.annotation), texts.get(name, ""))
            for name, field in fields.items()
        ]
        rows += [
            (f"`{name}`", _json_type(field.return_type), field.description)
            for name, field in model.model_computed_fields.items()
        ]
        yield f"## {model.__name__}"
        yield _own_docstring(model)
        yield f"Extends {_json_type(base)}." if base else ""
        yield _table(("key", "type", "meaning"), rows)


def _classes(module: str) -> dict[str, ast.ClassDef]:
    file = PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    body = ast.parse(file.read_text("utf-8")).body
    return {node.name: node for node in body if isinstance(node, ast.ClassDef)}


def _graph_report() -> type[BaseModel]:
    """Its module imports onnx, and the docs are made with the core install. So only its classes are run."""
    module = "preproc_guard.targets.onnx.description"
    names: dict[str, Any] = {"__name__": module, "Record": Record, "Report": Report, "Literal": Literal}
    names |= {"Iterator": Iterator, "NodeSettings": dict[str, Any], "GraphDims": tuple[int | None, ...]}
    exec("\n".join(map(ast.unparse, _classes(module).values())), names)
    return names["GraphReport"]


def _attribute_docstrings(model: type[BaseModel]) -> dict[str, str]:
    owners = [each for each in reversed(model.__mro__) if each.__module__.startswith("preproc_guard")]
    return {
        ast.unparse(node).partition(":")[0]: text
        for owner in owners
        for node, text in _documented_names(_classes(owner.__module__)[owner.__name__].body)
    }


def _json_type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return _names(arguments)
    if origin is Annotated:
        return _json_type(arguments[0])
    if origin in (Union, UnionType):
        return " or ".join(map(_json_type, arguments))
    if origin in (tuple, list):
        return f"list of {_member_type(arguments[0])}"
    if origin is dict:
        return f"object of {_member_type(arguments[1])}"
    if _models_in(annotation):
        return f"[{annotation.__name__}](#{annotation.__name__.lower()})"
    return _JSON_TYPES.get(annotation, "any")


def _member_type(annotation: Any) -> str:
    text = _json_type(annotation)
    return f"({text})" if " or " in text else text


def _python() -> Iterator[str]:
    def described(level: str, name: str, value: Any) -> Iterator[str]:
        yield f"{level} `{name}`"
        if inspect.isfunction(value):
            signature = inspect.signature(value)
            bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
            call = name + str(inspect.Signature([each for each in bare if each.name != "self"]))
            yield "```python\n" + textwrap.fill(call, 100, subsequent_indent="    ") + "\n```"
        # A blank line after "Args:" makes the indented lines a block of code.
        yield re.sub(r"(?m)^(\w+:)\n", r"\1\n\n", _own_docstring(value))

    yield "# Python API"
    for name in sorted(preproc_guard.__all__, key=lambda name: (name[0].isupper(), "Error" in name)):
        value = getattr(preproc_guard, name)
        yield from described("##", name, value)
        if value in (Report, Finding):
            yield f"Attributes: [{name}](json.md#{name.lower()})."
        for key, member in vars(value).items():
            if not key.startswith("_") and (inspect.isfunction(member) or isinstance(member, property)):
                yield from described("###", f"{name}.{key}", member)


def _spec() -> Iterator[str]:
    yield "# The spec"
    yield f"```yaml\n{preset_text('imagenet')}```"
    yield "## Fields"
    yield from _section(Spec)
    for name, field in Spec.model_fields.items():
        for section in (each for each in _models_in(field.annotation) if each is not Size):
            yield f"### `{name}`"
            yield from _section(section)
    yield "## Presets"
    yield _table(("preset", "width x height", "resampler", "recipe"), map(_preset, preset_names()))
    yield "## Resamplers"
    yield _table(
        ("name", "argument in its library", "antialias", "grid"),
        (
            (f"`{name}`", f"`{each.argument}`", "yes" if each.antialias else "no", each.grid)
            for name, each in sorted(RESAMPLERS.items())
        ),
    )
    yield "## Platforms"
    columns = ("platform", "RGA: width stride is a multiple of", "largest scale", "largest source")
    yield _table(columns, ((f"`{name}`", *_rga(chip.rga)) for name, chip in PLATFORMS.items()))
    yield "## Hugging Face processors"
    yield _names(sorted(DEFAULTS))


def _section(section: type[BaseModel]) -> Iterator[str]:
    rows = []
    for name, field in section.model_fields.items():
        default = "required" if field.is_required() else _yaml(field.default)
        meaning = field.description or ""
        if section is Resize and name != "fit":
            fits = [fit for fit, names in _APPLICABLE.items() if name in names]
            meaning += f" For {_names(fits)}."
            if name in _LETTERBOX_DEFAULTS:
                default = f"crop {default}, letterbox {_yaml(_LETTERBOX_DEFAULTS[name])}"
        rows.append((f"`{name}`", _values(name, field.annotation), default, meaning))
    yield _own_docstring(section)
    yield _table(("field", "values", "default", "meaning"), rows)


def _values(name: str, annotation: Any) -> str:
    if name in ("interpolation", "enlarge_with"):
        return "a [resampler](#resamplers)"
    if name == "platform":
        return "a [platform](#platforms)"
    for section in _models_in(annotation):
        return "`{height: H, width: W}`" if section is Size else f"a [section](#{name})"
    return _json_type(annotation).removesuffix(" or null")


def _yaml(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_yaml, value))
    if isinstance(value, Size):
        return f"{value.height} and {value.width}"
    if isinstance(value, float):
        return f"`{value:g}`"
    return f"`{str(value).lower()}`" if isinstance(value, str | int) else ""


def _preset(name: str) -> tuple[str, ...]:
    spec = load_spec(name)
    size = f"{spec.size.width}x{spec.size.height}"
    return (
        f"[`{name}`](../specs/{name}.yaml)",
        size,
        f"`{spec.resize.interpolation}`",
        preset_description(name),
    )


def _rga(limits: Any) -> tuple[object, ...]:
    if limits is None:
        return ("not documented",) * 3
    every, some = limits.scale_on_every_core, limits.scale_on_some_core
    scale = every if every == some else f"{every}, or {some} on some cores"
    return limits.stride_multiple, scale, "{}x{}".format(*limits.largest_source)


if __name__ == "__main__":
    for file, text in generated().items():
        file.write_text(text, "utf-8")
