"""What one Python file imports, defines and mentions."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from preproc_guard.repair.sources import FUNCTIONS, PythonFile, name_of

# A name that is defined by another is followed this far. It also ends `a = b; b = a`.
_DEEPEST_VALUE = 8


class ImportedName(NamedTuple):
    module: str
    members: tuple[str, ...]
    level: int
    is_needed: bool
    """The file cannot be imported without it: it is in no function, `try` or `if`."""


class ScannedModule:
    def __init__(self, path: Path, file: PythonFile) -> None:
        self.path, self.file, self.body = path, file, file.tree.body
        self._below = {each: _walk(each) for each in self.body}
        self._mentioned: dict[ast.stmt, set[str]] = {}
        self._by_type: dict[type, list[Any]] = defaultdict(list)
        for nodes in self._below.values():
            for each in nodes:
                self._by_type[type(each)].append(each)
        self.calls: dict[str, list[ast.Call]] = defaultdict(list)
        self.assigned: dict[str, ast.expr] = {}
        """By the last word of the target. The outermost assignment wins, and then the first."""
        for call in self.nodes(ast.Call):
            self.calls[name_of(call)].append(call)
        for node in sorted(self.nodes(ast.Assign, ast.AnnAssign), key=lambda node: node.col_offset):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target] * bool(node.value):
                self._assign(target, node.value)

    def nodes(self, *types: type) -> list[Any]:
        return [node for each in types for node in self._by_type.get(each, ())]

    def _mentions(self, statements: Iterable[ast.stmt]) -> set[str]:
        found: set[str] = set()
        for each in statements:
            if each not in self._mentioned:
                self._mentioned[each] = _names(self._below[each])
            found |= self._mentioned[each]
        return found

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for one, its in zip(target.elts, value.elts, strict=False):
                self._assign(one, its)
        elif name_of(target):
            self.assigned.setdefault(name_of(target), value)

    def around(self, node: ast.expr) -> list[ast.AST]:
        """All that hold the node, the innermost first."""
        top = next(each for each in self.body if node in self._below[each])
        return [each for each in reversed(self._below[top]) if _spans(each, node) and node in _walk(each)]

    def calls_to(self, *names: str) -> list[ast.Call]:
        return [call for name in names for call in self.calls.get(name, ())]

    @cached_property
    def imports(self) -> list[ImportedName]:
        needed = {*self.body, *(each for guard in self._guards for each in guard.body)}
        found = []
        for node in sorted(self.nodes(ast.Import, ast.ImportFrom), key=lambda node: node.lineno):
            if isinstance(node, ast.Import):
                found += [ImportedName(each.name, (), 0, node in needed) for each in node.names]
            else:
                members = tuple(each.name for each in node.names)
                found.append(ImportedName(node.module or "", members, node.level, node in needed))
        named = [self.value(call.args[0]) for call in self.calls_to("import_module") if call.args]
        return found + [
            ImportedName(each, (), 0, False) for each in named if isinstance(each, str) and each.strip(".")
        ]

    @cached_property
    def _guards(self) -> list[ast.If]:
        return [
            each for each in self.body if isinstance(each, ast.If) and "__name__" in mentions([each.test])
        ]

    @property
    def has_main_guard(self) -> bool:
        return bool(self._guards)

    @cached_property
    def has_uncalled_main(self) -> bool:
        """As one of `console_scripts` has, which is how ROS 2 starts a node."""
        mains = [it.args for it in self.body if isinstance(it, ast.FunctionDef) and it.name == "main"]
        is_called = self.has_main_guard or "main" in self.on_import
        return not is_called and any(len(each.args) == len(each.defaults) for each in mains)

    @cached_property
    def on_import(self) -> set[str]:
        """The names that importing the file uses. A decorated function counts, as a route or a command."""
        return self._mentions(
            each
            for each in self.body
            if each not in self._guards
            and not isinstance(each, ast.ClassDef)
            and (not isinstance(each, FUNCTIONS) or any(map(_registers, each.decorator_list)))
        )

    @cached_property
    def as_main(self) -> set[str]:
        return self.on_import | self._mentions(self._guards) | ({"main"} if self.has_uncalled_main else set())

    @cached_property
    def definitions(self) -> dict[str, set[str]]:
        """The names that each function, class and alias leads to."""
        found: dict[str, set[str]] = defaultdict(set)
        for node in self.body:
            if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                found[node.name] |= self._mentions([node])
        for each in self.nodes(ast.alias):
            if each.asname:
                found[each.asname].add(each.name)
        return found

    @cached_property
    def strings(self) -> list[str]:
        """Its texts of one line, with the paths that it joins. Texts that are only joined are left out."""
        joined = {each: self.value(each) for each in self._joins()}
        parts = {part for each, text in joined.items() if text for part in ast.walk(each) if part is not each}
        values = [text for each, text in joined.items() if each not in parts]
        values += [each.value for each in self.nodes(ast.Constant) if each not in parts]
        return list(dict.fromkeys(v for v in values if isinstance(v, str) and v.isprintable() and v.strip()))

    def _joins(self) -> Iterator[ast.expr]:
        yield from self.calls_to("join")
        yield from (each for each in self.nodes(ast.BinOp) if isinstance(each.op, ast.Div | ast.Add))

    def value(self, node: ast.AST | None, depth: int = 0) -> Any:
        """A literal, a name for one, or a path that is made of those. None for anything else."""
        if node is None or depth > _DEEPEST_VALUE:
            return None
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Tuple | ast.List):
            return tuple(self.value(each, depth + 1) for each in node.elts)
        if isinstance(node, ast.Name | ast.Attribute):
            if name_of(node) == "__file__":
                return str(self.path)
            if isinstance(node, ast.Attribute) and node.attr == "parent":
                return _joined("dirname", [self.value(node.value, depth + 1)])
            return self.value(self.assigned.get(name_of(node)), depth + 1)
        if isinstance(node, ast.Subscript) and name_of(node.value) == "parents":
            path, index = (
                self.value(each, depth + 1) for each in (getattr(node.value, "value", None), node.slice)
            )
            above = Path(path).parents if isinstance(path, str) else ()
            return str(above[index]) if isinstance(index, int) and index < len(above) else None
        if isinstance(node, ast.BinOp):
            sides = [self.value(each, depth + 1) for each in (node.left, node.right)]
            return _joined(type(node.op).__name__, sides)
        if isinstance(node, ast.Call):
            owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            if (
                name_of(node) in ("get", "getenv", "get_param") and len(node.args) == 2
            ):  # A setting's default.
                return self.value(node.args[1], depth + 1)
            if name_of(node) in _PATH_STEPS:
                return _joined(name_of(node), [self.value(each, depth + 1) for each in node.args or owner])
        return None


_PATH_STEPS: dict[str, Any] = {
    **dict.fromkeys(("join", "Path", "Div", "str", "abspath", "realpath", "resolve"), posixpath.join),
    "dirname": lambda path, *_: posixpath.dirname(path),
    "Add": lambda *parts: "".join(parts),
}


def _joined(step: str, parts: list[Any]) -> str | None:
    is_known = step in _PATH_STEPS and parts and all(isinstance(each, str) for each in parts)
    return _PATH_STEPS[step](*parts) if is_known else None


def _spans(outer: ast.AST, inner: ast.expr) -> bool:
    return getattr(outer, "lineno", 0) <= inner.lineno <= getattr(outer, "end_lineno", 0)


def _registers(decorator: ast.expr) -> bool:
    return name_of(decorator) in ("route", "get", "post", "put", "websocket", "on", "command")


def mentions(nodes: Iterable[ast.AST]) -> set[str]:
    """Every name, every `.attribute`, and `owner.attribute` where the owner has a name."""
    return _names(each for top in nodes for each in _walk(top))


def _walk(top: ast.AST) -> list[ast.AST]:
    """As ast.walk, which takes three times as long and would be most of a scan."""
    nodes = [top]
    for node in nodes:
        for value in node.__dict__.values():
            if type(value) is list:
                nodes += [each for each in value if isinstance(each, ast.AST)]
            elif isinstance(value, ast.AST) and value._fields:
                nodes.append(value)
    return nodes


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    found = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            found.add(node.id)
        elif isinstance(node, ast.Attribute):
            found.update((f".{node.attr}", f"{name_of(node.value)}.{node.attr}"))
    return found


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg == name), None)


def parse_module(path: Path, content: bytes) -> ScannedModule | None:
    """None for a file that this Python cannot read."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError, LookupError):
        return ScannedModule(path, PythonFile(str(path), content))
    return None
