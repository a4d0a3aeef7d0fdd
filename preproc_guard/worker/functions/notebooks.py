"""A Jupyter notebook as a module, with only the statements that one name needs."""

from __future__ import annotations

import ast
import json
import re
from contextlib import nullcontext, suppress
from pathlib import Path
from types import ModuleType
from typing import Iterator

from ..errors import WorkerError
from .mutations import DEFINITIONS, Mutations, surely_changed

_MAGIC = re.compile(r"^(\s*)(?:[%!].*|\w+\s*=\s*[%!].*|[\w.]+\?\??)$", re.MULTILINE)


def import_notebook(file: Path, name: str) -> ModuleType:
    """A statement that only may change the name is run too, unless it needs training. It may fail."""
    numbered, module = list(_statements(file)), ModuleType("notebook")
    statements = [each for _, each in numbered]
    mutations, bound = Mutations(statements), [set(_bound(each)) for each in statements]
    sure, possible = list(map(surely_changed, statements)), list(map(mutations.possible, statements))
    if not any(name in each for each in (*bound, *possible)):
        raise WorkerError(f"No cell of {file.name} sets `{name}`.")

    def closure(start: set[int], waiting: list[tuple[str, int]]) -> tuple[set[int], set[tuple[str, int]]]:
        """The statements that those need, and each name that is read, with its time."""
        found, new = set(start), start
        read = set(waiting)
        while new or waiting:
            found |= new
            # A function looks its names up when it is called.
            times = ((at, len(statements) if isinstance(statements[at], DEFINITIONS) else at) for at in new)
            waiting += [(each, time) for at, time in times for each in _read(statements[at])]
            read.update(waiting)
            new = {at for each in waiting for at in _sources_of(*each, statements, bound, sure)} - found
            waiting = []
        return found, read

    always = {at for at, each in enumerate(statements) if "sys" in sure[at] or _is_always_needed(each)}
    needed, read = closure(always, [(name, len(statements))])
    extra, tried, waiting = set(needed), set(needed), list(read)
    for wanted, time in waiting:
        is_held = wanted not in mutations.imported and time < len(statements)
        is_held = is_held and _is_handed_on(wanted, statements[time])
        for at in _span_of(wanted, time, bound, is_held):
            if wanted in possible[at] and at not in tried:
                tried.add(at)
                more, names = closure({at}, [])
                if not any(mutations.trains(statements[each]) for each in more - needed):
                    extra |= more
                    waiting += names - set(waiting)
    for at in sorted(extra):
        with nullcontext() if at in needed else suppress(Exception):
            code = compile(ast.Module([statements[at]], []), f"{file} (cell {numbered[at][0]})", "exec")
            exec(code, vars(module))
    return module


def _span_of(name: str, time: int, bound: list[set[str]], goes_on: bool) -> range:
    """From where it was last set until `time`, or else until it is set again."""
    start = max((at for at in range(time) if name in bound[at]), default=0)
    end = min((at for at in range(time, len(bound)) if name in bound[at]), default=len(bound))
    return range(start, end if goes_on else time)


def _is_handed_on(name: str, statement: ast.stmt) -> bool:
    """Whole, as in `Compose(steps)`, so that a later change still counts."""
    nodes = list(ast.walk(statement))
    parts = {id(each.value) for each in nodes if isinstance(each, (ast.Attribute, ast.Subscript))}
    return any(getattr(each, "id", None) == name and id(each) not in parts for each in nodes)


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
    name: str, before: int, statements: list[ast.stmt], bound: list[set[str]], changed: list[set[str]]
) -> Iterator[int]:
    """The last statement that sets it, and those after it that change it."""
    for at in reversed(range(before)):
        if name in bound[at] or name in changed[at]:
            yield at
        if name in bound[at] and not isinstance(statements[at], (ast.If, ast.Import)):
            return


def _bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, DEFINITIONS):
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
    inner = (each for each in nodes if isinstance(each, (*DEFINITIONS, ast.comprehension)))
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
