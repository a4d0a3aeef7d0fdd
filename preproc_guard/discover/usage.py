"""The commands that a project's READMEs and shell scripts show."""

import os
import re
import shlex
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from preproc_guard.discover.tree import ProjectTree, shared_depth

_PAGES = (".md", ".rst", ".sh")
_COMMAND = re.compile(r"python[\d.]*[ \t]+(?:-u[ \t]+)?(?:-m[ \t]+([\w.]+)|(\S+\.py))([^\n`|;&#]*)")
_FOLDER_OF_A_PROGRAM = r"(?:^|[\s`])(?:\.|[\w./]{0,80}(?:build|bin|install)[\w./]{0,80})"
# What stands for a value, and is none: <model>, [options], $MODEL, {name}, path/to/x, and redirections.
_PLACEHOLDER = re.compile(r"[<>\[\]${}]|path/to|your[_-]|xxx|\.\.\.", re.I)


class UsageLines:
    def __init__(self, tree: ProjectTree) -> None:
        self._by_script: dict[str, list[tuple[Path, list[str]]]] = defaultdict(list)
        self._tree, self._pages = tree, set[Path]()
        for page in tree.files(*_PAGES):
            self._read(page)

    def _read(self, page: Path) -> None:
        is_new = page not in self._pages and b"python" in self._tree.content(page)
        self._pages.add(page)
        text = _unfolded(self._tree.text(page)) if is_new else ""
        for module, script, rest in _COMMAND.findall(text):
            name = script.rpartition("/")[2] or f"{module.rpartition('.')[2]}.py"
            with suppress(ValueError):  # An apostrophe in prose.
                self._by_script[name].append((page, shlex.split(rest)))

    def of(self, script: Path) -> list[list[str]]:
        """The arguments of each line that runs it, from the nearest pages. A placeholder is an empty word."""
        if script.name not in self._by_script:
            self._read(script)  # Its docstring may show one.
        lines = self._by_script.get(script.name, [])
        return _nearest(lines, script)


def usage_of_program(tree: ProjectTree, name: str, main: Path) -> list[list[str]]:
    """As `UsageLines.of`, for a compiled program."""
    command = re.compile(rf"{_FOLDER_OF_A_PROGRAM}/{re.escape(name)}([ \t][^\n`|;&#]*)")
    lines = []
    for page in (each for each in tree.files(*_PAGES) if os.fsencode(name) in tree.content(each)):
        for rest in command.findall(_unfolded(tree.text(page))):
            with suppress(ValueError):
                lines.append((page, shlex.split(rest)))
    return _nearest(lines, main)


def _unfolded(text: str) -> str:
    return re.sub(r"\\+\n", " ", text)


def _nearest(lines: list[tuple[Path, list[str]]], program: Path) -> list[list[str]]:
    depth = max((shared_depth(page, program) for page, _ in lines), default=0)
    return [
        ["" if _PLACEHOLDER.search(word) else word for word in words]
        for page, words in lines
        if shared_depth(page, program) == depth
    ]
