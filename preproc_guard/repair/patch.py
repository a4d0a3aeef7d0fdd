"""Edits to a user's files. Only the named characters change, so comments, layout and encoding stay."""

import ast
import re
from collections.abc import Iterable, Sequence
from typing import Any

from preproc_guard.repair.origins import argument, binding
from preproc_guard.repair.sharing import Sharing
from preproc_guard.repair.sources import PythonFile, SourceText
from preproc_guard.repair.steps import ImageStep
from preproc_guard.repair.trace import Seen

_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant, ast.List)
_LOOSE = (ast.stmt, ast.keyword, ast.List, ast.Tuple, ast.Dict)
# With the usual name and import, and the package to install.
_LIBRARIES = {
    "cv2": ("cv2", "import cv2", "opencv-python"),
    "numpy": ("np", "import numpy as np", "numpy"),
    "PIL.Image": ("Image", "from PIL import Image", "pillow"),
    "PIL.ImageOps": ("ImageOps", "from PIL import ImageOps", "pillow"),
    "math": ("math", "import math", None),
}


class WithheldError(Exception):
    """Why an edit is not offered, as a sentence."""


class TextPatch:
    def __init__(self) -> None:
        self._edits: dict[SourceText, list[tuple[int, int, str]]] = {}
        self.packages: set[str] = set()
        """Those that the edits import."""
        self.changes_the_model = False

    def splice(self, source: SourceText, start: int, end: int, text: str) -> None:
        self._edits.setdefault(source, []).append((start, end, text))

    def insert_lines(self, source: SourceText, line: int, lines: Iterable[str], indent: str = "") -> None:
        """Before that line."""
        at = source.starts[line - 1]
        self.splice(source, at, at, "".join(indent * bool(each) + each + source.newline for each in lines))

    def files(self) -> dict[str, bytes]:
        files = {}
        for source, edits in self._edits.items():
            parts, done = list[str](), 0
            for start, end, text in sorted(dict.fromkeys(edits), key=lambda each: each[:2]):
                if start < done:
                    raise WithheldError("Two of its edits fall on the same code.")
                parts, done = [*parts, source.text[done:start], text], end
            if (text := "".join([*parts, source.text[done:]])) != source.text:
                files[source.path] = text.encode(source.encoding, "surrogateescape")
        return files


class CodePatch(TextPatch):
    def __init__(self, sharing: Sharing) -> None:
        super().__init__()
        self.sharing = sharing

    def replace(self, seen: Seen, text: str, is_atom: bool = True) -> None:
        self.refuse_if_shared(seen)
        self.splice(
            seen.source, *seen.source.span(seen.node), text if is_atom or _is_loose(seen) else f"({text})"
        )

    def wrap(self, seen: Seen, before: str, after: str, is_atom: bool = True) -> None:
        """`is_atom` is false where the result needs brackets to be an operand."""
        self.refuse_if_shared(seen)
        if not before.endswith("(") or not after.startswith((",", ")")):
            before, after = (before, after) if isinstance(seen.node, _ATOMS) else (f"{before}(", f"){after}")
        if not is_atom and not _is_loose(seen):
            before, after = f"({before}", f"{after})"
        start, end = seen.source.span(seen.node)
        self.splice(seen.source, start, start, before)
        self.splice(seen.source, end, end, after)

    def add_step(self, use: Seen, before: str, after: str) -> None:
        """On a line of its own, if nothing else reads the variable from there on. Else around its use."""
        source, statement = use.source, use.source.statement_of(use.node)
        written = binding(use.scope, use.node.id, use.time) if isinstance(use.node, ast.Name) else None
        is_near = written and written.scope is use.scope
        if (
            written
            and is_near
            and source.parents[source.statement_of(written.node)] is source.parents[statement]
        ):
            reads = [
                each
                for each in ast.walk(use.scope.node)
                if isinstance(each, ast.Name)
                and each.id == use.node.id
                and isinstance(each.ctx, ast.Load)
                and (each.lineno >= statement.lineno or source.function_of(each) is not use.scope.node)
            ]
            targets = [source.segment(each) for each in getattr(statement, "targets", ())]
            is_plain = not hasattr(statement, "body") and self.starts_its_line(source, statement)
            if is_plain and (reads == [use.node] or targets == [use.text]):
                self.insert_before(use, f"{use.text} = {before}{use.text}{after}")
                return
        self.wrap(use, before, after)

    def set_argument(self, call: Seen, position: int | None, name: str, text: str) -> None:
        if given := argument(call, position, name):
            self.replace(given, text)
            return
        self.refuse_if_shared(call)
        source, node = call.source, call.node
        last = max([*node.args, *node.keywords], key=source.span, default=None)
        closing = source.span(node)[1] - 1
        at = source.span(last)[1] if last else closing
        # The last argument may stand in brackets of its own.
        at += len(re.match(r"(\s*\))*", source.text[at:closing])[0])  # type: ignore[index]
        is_own_line = last and last.lineno > node.lineno and self.starts_its_line(source, last)
        gap = source.newline + source.indent_of(last.lineno) if last and is_own_line else " "
        self.splice(source, at, at, f",{gap}" * bool(last) + f"{name}={text}")

    def remove(self, steps: Sequence[ImageStep]) -> None:
        """Each gives way to the picture that it was given."""
        inner = {each.seen.node: each.given for each in steps}
        gone: set[ast.AST] = set()
        for step in reversed(steps):
            seen, given, source = step.seen, step.given, step.seen.source
            self.refuse_if_shared(seen)
            if isinstance(seen.node, ast.stmt):
                self._delete(source, seen.node)
                continue
            if given is None or given.scope is not seen.scope or seen.node not in source.around(given.node):
                raise WithheldError("The step cannot be taken out of its expression.")
            kept, statement = given, source.statement_of(seen.node)
            while earlier := inner.get(kept.node):
                kept = earlier
            targets = [source.segment(each) for each in getattr(seen.parent, "targets", ())]
            if targets == [kept.text]:
                gone.add(statement)
                self._delete(source, statement)
            elif statement not in gone:
                is_bare = given is not kept or isinstance(kept.node, _ATOMS) or _is_loose(seen)
                (start, end), (first, last) = source.span(seen.node), source.span(given.node)
                self.splice(source, start, first, "" if is_bare else "(")
                self.splice(source, last, end, "" if is_bare else ")")

    def insert_before(self, seen: Seen, line: str) -> None:
        self.refuse_if_shared(seen)
        source, statement = seen.source, seen.source.statement_of(seen.node)
        if self.starts_its_line(source, statement):
            self.insert_lines(source, statement.lineno, [line], source.indent_of(statement.lineno))
        else:
            self.splice(source, source.span(statement)[0], source.span(statement)[0], f"{line}; ")

    def add_function(self, seen: Seen, lines: Sequence[str]) -> None:
        """Above the top-level statement that holds `seen`. The lines are indented by four spaces."""
        source = seen.source
        top: Any = list(source.around(seen.node))[-2]
        line = min(each.lineno for each in (top, *getattr(top, "decorator_list", ())))
        if not isinstance(top, ast.FunctionDef | ast.ClassDef | ast.If):
            line = _end_of_imports(source) + 1
        while line > 3 and source.lines[line - 2].startswith("#"):
            line -= 1
        step = next(
            (source.indent_of(at + 1) for at, each in enumerate(source.lines) if re.match(r"\s+\w", each)), ""
        )
        step = "\t" if step.startswith("\t") else "    "
        blank = [not each.strip() for each in source.lines]
        above = [""] * (line > 1 and not blank[line - 2]) * 2
        below = [""] * (1 if blank[line - 1] else 2)
        self.insert_lines(source, line, [*above, *(each.replace("    ", step) for each in lines), *below])

    def library(self, source: PythonFile, module: str) -> str:
        """The name that the file knows it by. It is imported if need be."""
        for node in (each for top in source.tree.body for each in _at_module_level(top)):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") == module:
                    return alias.asname or alias.name
        name, line, package = _LIBRARIES[module]
        if any(
            isinstance(each, ast.Name) and each.id == name and isinstance(each.ctx, ast.Store)
            for each in ast.walk(source.tree)
        ):
            raise WithheldError(f"It needs {module}, and the file has a {name} of its own.")
        self.insert_lines(source, _end_of_imports(source) + 1, [line])
        self.packages |= {package} if package else set()
        return name

    def refuse_if_shared(self, seen: Seen) -> None:
        if other := self.sharing.other_caller(seen.scope):
            raise WithheldError(
                f"{seen.scope.node.name}() is also used at {other}, which the edit would change."
            )

    @staticmethod
    def starts_its_line(source: PythonFile, node: Any) -> bool:
        return not source.text[source.starts[node.lineno - 1] : source.span(node)[0]].strip()

    def _delete(self, source: PythonFile, statement: Any) -> None:
        start, end = source.span(statement)
        rest = source.text[end : source.starts[statement.end_lineno]]
        blocks = (getattr(source.parents[statement], each, ()) for each in ("body", "orelse", "finalbody"))
        if [statement] in blocks:
            self.splice(source, start, end, "pass")
        elif rest.strip().startswith((";", "#")) and (
            self.starts_its_line(source, statement) or ";" in rest[:2]
        ):
            self.splice(source, start, end + len(rest) - len(rest.lstrip("; \t")), "")
        elif self.starts_its_line(source, statement):
            self.splice(source, source.starts[statement.lineno - 1], end + len(rest), "")
        else:
            self.splice(source, source.text.rindex(";", 0, start), end, "")


def fresh_name(source: PythonFile, wanted: str) -> str:
    while re.search(rf"(?<![\w.]){wanted}\b", "\n".join(each.partition("#")[0] for each in source.lines)):
        wanted += "_"
    return wanted


def _is_loose(seen: Seen) -> bool:
    """Whether any expression may stand there without brackets."""
    parent = seen.parent
    return isinstance(parent, _LOOSE) or (isinstance(parent, ast.Call) and parent.func is not seen.node)


def _at_module_level(statement: ast.stmt) -> Iterable[ast.AST]:
    return ast.walk(statement) if isinstance(statement, ast.Try | ast.If) else [statement]


def _end_of_imports(source: PythonFile) -> int:
    """The last line of the file's opening imports, or else of its docstring or its first comments."""
    end = 0
    for at, each in enumerate(source.tree.body):
        is_docstring = at == 0 and ast.get_docstring(source.tree) is not None
        if not is_docstring and not isinstance(each, ast.Import | ast.ImportFrom):
            first = min(it.lineno for it in (each, *getattr(each, "decorator_list", ())))
            return min(end, first - 1) if end else first - 1
        end = each.end_lineno or 0
    return end
