"""Reading an mmengine config and those that it inherits from, statement by statement."""

import ast
import copy
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from preproc_guard.errors import SpecError
from preproc_guard.expected_warnings import EXPECTED_WARNINGS_OFF
from preproc_guard.spec.recipes.config_values import FAILURES, UNREAD, ConfigScope, merged
from preproc_guard.spec.recipes.documents import config_text
from preproc_guard.words import quoted

_BASE = "_base_"
_TELLING_NAMES = {"test_pipeline", "val_pipeline", "test_dataloader", "val_dataloader"}
# Real configs read a dozen files or so. A file that inherits from itself reads without end.
_MOST_FILES = 100


def looks_like_config(path: Path) -> bool:
    """As opposed to code, where these names hold objects and not dicts."""
    try:
        body = _parse(path).body
    except SpecError:
        return False
    for statement in body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if name in _TELLING_NAMES:
                first = value.elts[0] if isinstance(value, ast.List) and value.elts else value
                match first:
                    case ast.Dict() | ast.Call(ast.Name("dict")):
                        return True
    return any(_names_bases(each) or _reads_bases(each) for each in body)


def read_config(path: Path) -> dict[str, Any]:
    return _Files().read(path)


def _parse(path: Path) -> ast.Module:
    try:
        with EXPECTED_WARNINGS_OFF:
            return ast.parse(config_text(path))
    except SyntaxError as error:
        raise SpecError(f"Line {error.lineno} of {path.name} is not valid Python ({error.msg}).") from None
    except (RecursionError, MemoryError, ValueError):
        raise SpecError(f"{path.name} is nested too deeply to be a config.") from None


def _names_bases(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and getattr(statement.targets[0], "id", "") == _BASE


def _reads_bases(statement: ast.stmt) -> bool:
    match statement:
        case ast.With([ast.withitem(ast.Call(ast.Name("read_base")))]):
            return True
    return False


class _Files:
    def __init__(self) -> None:
        self._count = 0

    def read(self, path: Path) -> dict[str, Any]:
        self._count += 1
        if self._count > _MOST_FILES:
            raise SpecError(f"It inherits from more than {_MOST_FILES} files. Does {path.name} name itself?")
        body, scope = _parse(path).body, ConfigScope(path.name)
        inherited: dict[str, Any] = {}
        for statement in body:
            if isinstance(statement, ast.Assign) and _names_bases(statement):
                inherited = self._bases(path, scope.value(statement.value))
        scope.names[_BASE] = inherited
        scope.updates_merge = any(map(_reads_bases, body))
        for statement in body:
            if isinstance(statement, ast.With) and _reads_bases(statement):
                for each in statement.body:
                    self._import_base(path, each, scope)
            elif not _names_bases(statement):
                _follow(statement, scope)
        del scope.names[_BASE]
        return merged(inherited, scope.names)

    def _bases(self, path: Path, given: object) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        for name in given if isinstance(given, list | tuple) else [given]:
            if not isinstance(name, str):
                raise SpecError(f"`_base_` in {path.name} is not a file's name, or a list of them.")
            package, _, inside = name.rpartition("::")
            folder = _package_folder(package, name) / ".mim" / "configs" if package else path.parent
            inherited |= self._base(folder / inside, name, path)
        return inherited

    def _import_base(self, path: Path, statement: ast.stmt, scope: ConfigScope) -> None:
        if not isinstance(statement, ast.ImportFrom) or not statement.module:
            raise SpecError(f"Line {statement.lineno} of {path.name} is not `from FILE import NAMES`.")
        parts = statement.module.split(".")
        if statement.level:
            folder = path.parent.joinpath(*[".."] * (statement.level - 1))
        else:
            folder = _package_folder(parts[0], statement.module).parent
        values = self._base(folder / f"{'/'.join(parts)}.py", statement.module, path)
        for alias in statement.names:
            if alias.name == "*":
                scope.names |= values
            elif alias.name in values:
                scope.names[alias.asname or alias.name] = values[alias.name]
            else:
                raise SpecError(f"{path.name} imports {quoted(alias.name)} from a file that lacks it.")

    def _base(self, file: Path, name: str, child: Path) -> dict[str, Any]:
        if file.suffix != ".py" or not file.is_file():
            raise SpecError(
                f"{child.name} inherits from {quoted(name)}, and there is no such Python file. Name the "
                "config inside its repository, or the whole copy that training saved in its work_dir."
            )
        return copy.deepcopy(self.read(file))


def _package_folder(package: str, name: str) -> Path:
    """Found on the path, and not imported."""
    found = PathFinder.find_spec(package) if package.isidentifier() else None
    if found is None or not found.submodule_search_locations:
        raise SpecError(
            f"It inherits from {quoted(name)}, and {quoted(package)} is not installed here. "
            "Name the whole copy of the config that training saved in its work_dir."
        )
    return Path(next(iter(found.submodule_search_locations)))


def _follow(statement: ast.stmt, scope: ConfigScope) -> None:
    try:
        match statement:
            case ast.Assign(targets, value):
                result = scope.value(value)
                for target in targets:
                    _assign(target, result, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                _assign(target, scope.value(value), scope)
            case ast.Expr(value):
                scope.value(value)
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), _, []):
                pass
            case ast.Delete([ast.Attribute(owner) | ast.Subscript(owner) as target]):
                del scope.value(owner)[scope.key(target)]
            case ast.Import(aliases):
                scope.names |= {each.asname or each.name: each.name for each in aliases}
            case ast.ImportFrom(module, aliases) if aliases[0].name != "*":
                scope.names |= {each.asname or each.name: f"{module}.{each.name}" for each in aliases}
            case _:
                raise ValueError
    except FAILURES:
        _give_up(statement, scope)


def _assign(target: ast.expr, value: Any, scope: ConfigScope) -> None:
    match target:
        case ast.Name(name):
            scope.names[name] = value
        case ast.Tuple(parts) | ast.List(parts):
            for part, each in zip(parts, value, strict=True):
                _assign(part, each, scope)
        case ast.Attribute(owner) | ast.Subscript(owner):
            scope.value(owner)[scope.key(target)] = value
        case _:
            raise ValueError


def _give_up(statement: ast.stmt, scope: ConfigScope) -> None:
    if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name):
        # `+=` also changes a list in place, under each of its other names.
        scope.give_up(ast.copy_location(ast.Expr(ast.Name(statement.target.id, ast.Load())), statement))
    unread = scope.give_up(statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) and node.id != _BASE:
            scope.names[node.id] = unread
        elif isinstance(node, ast.alias):
            scope.names[UNREAD if node.name == "*" else node.asname or node.name] = unread
