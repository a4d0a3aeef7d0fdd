"""A user's Python file: its syntax tree, and where each node lies in its very text."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from preproc_guard.expected_warnings import EXPECTED_WARNINGS_OFF
from preproc_guard.worker.inside.instrumenting import key_of

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class SourceText:
    """In any language. Bytes that the encoding cannot read are kept as they are."""

    def __init__(self, path: str, content: bytes, encoding: str = "utf-8") -> None:
        self.path, self.encoding = path, encoding
        self.text = content.decode(encoding, "surrogateescape")
        self.lines: list[str] = _LINE.findall(self.text)
        self.starts = [0, *accumulate(map(len, self.lines))]
        self.newline = next(iter(re.findall(r"\r\n|\n", self.text)), "\n")

    def indent_of(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]


class PythonFile(SourceText):
    def __init__(self, path: str, content: bytes) -> None:
        super().__init__(path, content, tokenize.detect_encoding(io.BytesIO(content).readline)[0])
        with EXPECTED_WARNINGS_OFF:
            self.tree = ast.parse(self.text)

    @cached_property
    def nodes(self) -> dict[str, ast.AST]:
        """By the keys of a trace."""
        return {
            "": self.tree,
            **{key_of(each): each for each in ast.walk(self.tree) if hasattr(each, "lineno")},
        }

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def span(self, node: Any) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def segment(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))]

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """The node, and then all that hold it."""
        yield node
        while node in self.parents:
            yield (node := self.parents[node])

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(each for each in self.around(node) if isinstance(each, ast.stmt))

    def function_of(self, node: ast.AST) -> ast.AST:
        """Or the module."""
        return next(
            (each for each in self.around(self.parents[node]) if isinstance(each, FUNCTIONS)), self.tree
        )

    def _offset(self, line: int, column: int) -> int:
        """A node's column counts bytes of UTF-8."""
        return self.starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())


class Sources:
    """The user's files, with `edited` content in place of their own."""

    def __init__(self) -> None:
        self._known: dict[str, PythonFile | None] = {}
        self.edited: Mapping[str, bytes] = {}
        self.originals: dict[str, bytes] = {}
        """As each file was when it was first read."""

    def with_edits(self, files: Mapping[str, bytes]) -> "Sources":
        other = Sources()
        other.edited, other.originals = {**self.edited, **files}, self.originals
        return other

    def content(self, path: str) -> bytes:
        if path not in self.originals:
            self.originals[path] = Path(path).read_bytes()
        return self.edited.get(path, self.originals[path])

    def get(self, name: str) -> PythonFile | None:
        """None for a file that this Python cannot read."""
        if name not in self._known:
            path = str(Path(name).resolve())
            if path not in self._known:
                self._known[path] = None
                with suppress(OSError, SyntaxError, ValueError, RecursionError):
                    self._known[path] = PythonFile(path, self.content(path))
            self._known[name] = self._known[path]
        return self._known[name]


def name_of(node: ast.AST) -> str:
    """The last word of a name, an attribute, or what is called."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))
