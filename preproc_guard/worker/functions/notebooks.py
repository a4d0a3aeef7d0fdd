"""A Jupyter notebook as a module, with only the statements that one name needs."""

from __future__ import annotations

import ast
import json
import re
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Iterator

from ..errors import WorkerError
from .mutations import Mutations

_MAGIC = re.compile(r"^(\s*)(?:[%!].*|\w+\s*=\s*[%!].*|[\w.]+\?\??)$", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def import_notebook(file: Path, name: str) -> ModuleType:
    statements, module = list(_statements(file)), ModuleType("notebook")
    bound = [set(_bound(each)) for _, each in statements]
    changed = list(map(Mutations([each for _, each in statements]).of, (each for _, each in statements)))
    if not any(name in each for each in (*bound, *changed)):
        raise WorkerError(f"No cell of {file.name} sets `{name}`.")
    needed = {
        at for at, (_, each) in enumerate(statements) if "sys" in changed[at] or _is_always_needed(each)
    }
    waiting = [(name, len(statements)), *((it, at) for at in needed for it in _read(statements[at][1]))]
    while waiting:
        wanted, before = waiting.pop()
        for at in _sources_of(wanted, before, statements, bound, changed):
            if at not in needed:
                needed.add(at)
                # A function looks its names up when it is called.
                statement = statements[at][1]
                time = len(statements) if isinstance(statement, _DEFINITIONS) else at
                waiting += [(each, time) for each in _read(statement)]
    for cell, statement in (statements[at] for at in sorted(needed)):
        exec(compile(ast.Module([statement], []), f"{file} (cell {cell})", "exec"), vars(module))
    return module


def _statements(file: Path) -> Iterator[tuple[int, ast.stmt]]:
    try:
        cells = [each for each in json.loads(file.read_bytes())["cells"] if each["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError) as error:
        raise WorkerError(f"{file.name} is no notebook of format 4: {error!r}.") from None
    for number, cell in enumerate(cells, 1):
        text = "".join(cell["source"])
        for attempt in (text, _MAGIC.sub(r"\1pass", text)):
            with suppress(SyntaxError):  # As a cell of shell commands is.
                yield from [(number, each) for each in ast.parse(attempt).body]
                break


def _sources_of(
    name: str,
    before: int,
    statements: list[tuple[int, ast.stmt]],
    bound: list[set[str]],
    changed: list[set[str]],
) -> Iterator[int]:
    """The last statement that sets it, and all that change it until it is set again."""
    for at in takewhile(lambda each: name not in bound[each], range(before, len(statements))):
        if name in changed[at]:
            yield at
    for at in reversed(range(before)):
        if name in bound[at] or name in changed[at]:
            yield at
        if name in bound[at] and not isinstance(statements[at][1], (ast.If, ast.Import)):
            return


def _bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, (ast.Lambda, ast.comprehension)):
        for each in ast.iter_child_nodes(node):
            yield from _bound(each)


def _read(statement: ast.stmt) -> set[str]:
    """A function's own variables may have the names of the training loop's."""
    nodes = list(ast.walk(statement))
    names = {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}
    own = {each.arg for each in nodes if isinstance(each, ast.arg)}
    inner = (each for each in nodes if isinstance(each, (*_DEFINITIONS, ast.comprehension)))
    own.update(name for each in inner for part in ast.iter_child_nodes(each) for name in _bound(part))
    defaults = (it for each in nodes if isinstance(each, ast.arguments) for it in ast.walk(each))
    return (
        names - own
        | {each.id for each in defaults if isinstance(each, ast.Name)}
        | set(_bound(statement) if isinstance(statement, ast.AugAssign) else ())
    )


def _is_always_needed(statement: ast.stmt) -> bool:
    is_star = isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*"
    return is_star or (isinstance(statement, ast.Import) and "sys" in _bound(statement))
