"""Who else would feel an edit: a function's other callers, and a variable's other readers."""

import ast
import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from preproc_guard.repair.sources import FUNCTIONS, PythonFile, name_of
from preproc_guard.repair.steps import ImagePath, is_varied
from preproc_guard.repair.trace import Scope, Seen
from preproc_guard.worker.naming import shown

# Each is read once, and this many take about a second.
_MOST_FILES = 5000


class Sharing:
    def __init__(self, path: ImagePath) -> None:
        self._trace = path.trace
        last = path.inference or (path.end and path.end[0])
        self._own = last.scope.stack if last else []
        """The calls that the inference itself is made in. All that goes through them feeds this model."""
        self._traced = {each.source for each in self._trace.scopes}

    def other_caller(self, scope: Scope) -> str | None:
        """Of that function, or of one that it was reached through."""
        for each in scope.stack:
            if each.mention and (found := self._other_mention(each, each.mention)):
                return found
            if self._is_own(each):
                break
            if found := self._other_user_of_its_class(each):
                return found
        return None

    def _is_own(self, scope: Scope) -> bool:
        """Whichever frame this run of the function was for."""
        return any(each.node is scope.node for each in self._own)

    def _other_user_of_its_class(self, scope: Scope) -> str | None:
        """No call names `__init__` or `__call__`, and a table of steps may name the class in a string."""
        owner = scope.source.parents.get(scope.node)
        if not isinstance(owner, ast.ClassDef) or not scope.node.name.startswith("__"):
            return None
        for source in (
            each for each in self._that_mention(owner.name, scope.source) if each not in self._traced
        ):
            for node in ast.walk(source.tree):
                if owner.name in (getattr(node, key, None) for key in ("id", "attr", "value")):
                    return _place(source, node)
        return None

    def other_reader(self, use: Seen, written: Seen) -> str | None:
        """Of the variable or attribute that `use` reads, beside the statement that it stands in."""
        name, home = name_of(use.node), written.source
        function = written.scope.node if written.scope is use.scope else use.scope.node
        is_local = (
            isinstance(use.node, ast.Name) and isinstance(function, FUNCTIONS) and _binds(function, name)
        )
        is_set_again = name in map(name_of, getattr(use.source.statement_of(use.node), "targets", ()))
        for source in [use.source] if is_local else self._that_mention(name, home):
            for node in ast.walk(function if is_local else source.tree):
                is_read = isinstance(getattr(node, "ctx", None), ast.Load) and name_of(node) == name
                if not is_read or (
                    source is home and type(node) is not type(use.node) and use.source is home
                ):
                    continue
                inner = source.function_of(node)
                is_shadowed = not is_local and isinstance(node, ast.Name) and _binds(inner, name)
                is_shadowed |= _is_of_another_class(source, node, use)
                is_here = source is use.source and source.statement_of(node) is source.statement_of(use.node)
                # `mean = mean or DEFAULT` reads the earlier value, and what follows it reads the later one.
                is_here |= source is home and written.node in home.around(node)
                is_here |= is_local and is_set_again and getattr(node, "lineno", 0) > use.node.lineno
                if not is_shadowed and not is_here and not _is_printed(source, node):
                    return _place(source, node)
        return None

    def _other_mention(self, scope: Scope, mention: Seen) -> str | None:
        name = scope.node.name
        for source in () if name.startswith("__") else self._that_mention(name, scope.source):
            if self._is_own(scope) and source in self._traced:
                continue
            if source is not scope.source and any(
                getattr(each, "name", "") == name for each in _functions(source)
            ):
                continue
            for node in ast.walk(source.tree):
                is_read = isinstance(getattr(node, "ctx", None), ast.Load) and name_of(node) == name
                if is_read and node is not mention.node and self._may_call(source, node, scope):
                    return _place(source, node)
        return None

    def _may_call(self, source: PythonFile, node: ast.AST, scope: Scope) -> bool:
        is_method = isinstance(scope.source.parents[scope.node], ast.ClassDef)
        seen = [each for run in self._trace.scopes for each in run.seen.get(node, ())]
        if not seen:
            # cv2.resize is not the user's own resize, and a helper's self-test is no part of deployment.
            owner = name_of(node.value) if isinstance(node, ast.Attribute) else None
            is_self_test = (
                source is scope.source
                and source is not self._own[-1].source
                and any(
                    isinstance(each, ast.If) and "__main__" in source.segment(each.test)
                    for each in source.around(node)
                )
            )
            is_reached = owner not in (None, "cv2", "np") if is_method else owner not in ("cv2", "np", "self")
            return is_reached and not is_self_test
        runs = [each for each in self._trace.scopes if each.node is scope.node and each.mention in seen]
        pictures = (
            it for run in runs for values in run.seen.values() for each in values for it in each.pictures
        )
        # A warm-up on a blank picture is the same use.
        return any(map(is_varied, pictures))

    def _that_mention(self, name: str, home: PythonFile) -> Iterator[PythonFile]:
        file = Path(home.path)
        module = re.compile(
            rf"import.*\b{re.escape(file.stem)}\b|\b{re.escape(file.stem)}\b.*import".encode()
        )
        yield home
        for path, content in self._project.items():
            if path != home.path and name.encode() in content and module.search(content):
                yield from filter(None, [self._trace.sources.get(path)])

    @cached_property
    def _project(self) -> dict[str, bytes]:
        root = os.path.commonpath([str(Path(each.path).parent) for each in self._traced])
        roots = [root] if Path(root) not in Path.cwd().parents or len(Path(root).parts) > 2 else []
        files = [
            *(each.path for each in self._traced),
            *islice(_python_files([*roots, str(Path.cwd())]), _MOST_FILES),
        ]
        return {each: self._trace.sources.content(each) for each in files if os.access(each, os.R_OK)}


def _python_files(roots: list[str]) -> Iterator[str]:
    for root in dict.fromkeys(roots):
        for folder, inner, names in os.walk(root):
            is_environment = "pyvenv.cfg" in names or "conda-meta" in inner
            inner[:] = [each for each in inner if not each.startswith(".") and not is_environment]
            yield from (str(Path(folder, each)) for each in names if each.endswith(".py"))


def _functions(source: PythonFile) -> Iterator[ast.AST]:
    return (each for each in ast.walk(source.tree) if isinstance(each, FUNCTIONS))


def _binds(function: ast.AST, name: str) -> bool:
    return isinstance(function, FUNCTIONS) and any(
        getattr(each, "arg", None) == name
        if isinstance(each, ast.arg)
        else isinstance(each, ast.Name) and each.id == name and isinstance(each.ctx, ast.Store)
        for each in ast.walk(function)
    )


def _is_of_another_class(source: PythonFile, node: ast.AST, use: Seen) -> bool:
    """Both read `self`, in classes of which neither names the other as its base."""
    if any(getattr(getattr(each, "value", None), "id", "") != "self" for each in (node, use.node)):
        return False
    owners = [
        next((each for each in file.around(it) if isinstance(each, ast.ClassDef)), None)
        for file, it in ((source, node), (use.source, use.node))
    ]
    one, other = owners
    if not one or not other or one is other:
        return False
    return one.name not in map(name_of, other.bases) and other.name not in map(name_of, one.bases)


def _is_printed(source: PythonFile, node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) and name_of(each) == "print" for each in source.around(node))


def _place(source: PythonFile, node: ast.AST) -> str:
    return f"{shown(source.path)}:{getattr(node, 'lineno', 1)}"
