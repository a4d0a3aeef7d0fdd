"""The targets of a CMake project, read as CMake would configure it with the mock SDK.

A branch whose condition is unknown is taken. Loops run once, with their variable unknown.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile
from pathlib import Path

from preproc_guard.discover.c_sources import C_SUFFIXES, has_package
from preproc_guard.discover.cmake_conditions import truth_of
from preproc_guard.discover.tree import ProjectTree, located

LISTS = "CMakeLists.txt"
BUILD_FOLDER = "<build>"
"""How a path in the build folder starts."""
_TOKEN = re.compile(r'#\[\[.*?\]\]|#[^\n]*|"(?:\\.|[^"\\])*"|[()]|(?:\\.|[^\s()#"\\])+', re.S)
_WITH_THE_SDK = {
    **dict.fromkeys(("WIN32", "MSVC", "APPLE", "ANDROID"), ""),
    "UNIX": "1",
    "CMAKE_SYSTEM_NAME": "Linux",
    "CMAKE_SYSTEM_PROCESSOR": "aarch64",
    "TARGET_SOC": "rk3588",
}
# Functions and files may call each other without end.
_DEEPEST, _MOST_COMMANDS = 16, 20_000
_Command = tuple[str, list[str]]


@dataclass
class CmakeTarget:
    name: str
    folder: Path
    is_program: bool
    place: str
    """The folder that it is built into."""
    conditions: int
    """How many unknown ones lie around it."""
    file_name: str
    sources: list[Path] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


@dataclass
class _Scope:
    folder: Path
    values: dict[str, str]
    unsure: set[str] = field(default_factory=set)
    """Variables that were set under an unknown condition."""

    def known(self, name: str) -> str | None:
        value = self.values.get(name)
        return None if name in self.unsure or "${" in (value or "") else value

    def expanded(self, words: Sequence[str]) -> list[str]:
        # A variable that is appended to itself doubles each time, so a list is cut at what a command holds.
        text = ";".join(re.sub(r"\$\{(\w+)\}", lambda it: self.values.get(it[1], it[0]), w) for w in words)
        return text[: 1 << 16].split(";")


class CmakeProject:
    def __init__(self, tree: ProjectTree, top: Path) -> None:
        self.top, self._tree = top, tree
        self.targets: dict[str, CmakeTarget] = {}
        self.folders: set[Path] = set()
        self.required: list[str] = []
        """The packages that it always asks for."""
        self.runtime_variables: list[str] = []
        """Settings for the path of librknnrt, which it may test before it links."""
        self.text = ""
        self._functions: dict[str, tuple[list[str], list[_Command]]] = {}
        self._branches: list[list[bool | None]] = []
        self._depth = self._count = 0
        values = {**_WITH_THE_SDK, "CMAKE_SOURCE_DIR": str(top), "CMAKE_BINARY_DIR": BUILD_FOLDER}
        self._scope = _Scope(top, values)
        self._top_scope = self._enter(top)

    def add_folder(self, folder: Path) -> None:
        """One that it adds in a way that was not followed."""
        self._scope = self._top_scope
        self._enter(folder)

    def sources_of(self, target: CmakeTarget) -> list[Path]:
        """With those of the project's libraries that it links."""
        names = [target.name]
        for name in names:
            names += (n for n in self.targets[name].links if n in self.targets and n not in names)
        return list(dict.fromkeys(path for name in names for path in self.targets[name].sources))

    def _enter(self, folder: Path) -> _Scope:
        outer, place = self._scope, f"{BUILD_FOLDER}/{os.path.relpath(folder, self.top)}"
        own = dict.fromkeys(("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"), str(folder))
        inner = _Scope(folder, {**outer.values, **own, "CMAKE_CURRENT_BINARY_DIR": place}, set(outer.unsure))
        self.folders.add(folder)
        self._scope = inner
        self._read(folder / LISTS)
        self._scope = outer
        return inner

    def _read(self, file: Path) -> None:
        text = self._tree.text(file)
        self.text += text
        self._run(list(_commands(text)))

    def _run(self, commands: Sequence[_Command]) -> None:
        self._depth, level = self._depth + 1, len(self._branches)
        rest = iter(commands if self._depth <= _DEEPEST and self._count < _MOST_COMMANDS else ())
        for name, given in rest:
            self._count += 1
            words = self._scope.expanded(given)
            if name in ("function", "macro"):
                self._functions[words[0].lower()] = words[1:], _until(f"end{name}", rest)
            elif name in ("if", "elseif", "else", "endif"):
                self._branch(name, words, level)
            elif False in self._truths():
                if name == "set":  # What only a skipped branch sets is false.
                    self._scope.values.setdefault(words[0], "")
            elif name in self._functions:
                self._call(*self._functions[name], words)
            elif handler := self._handlers().get(name):
                handler(words[0], words[1:])
        self._depth -= 1
        del self._branches[level:]

    def _branch(self, name: str, words: list[str], level: int) -> None:
        if name == "if":
            self._branches.append([])
        if len(self._branches) > level:
            self._branches[-1].append(name == "else" or truth_of(words, self._scope.known))
            del self._branches[len(self._branches) - (name == "endif") :]

    def _truths(self) -> list[bool | None]:
        """Of each branch that is open."""
        return [
            False if True in earlier or own is False else None if None in earlier else own
            for *earlier, own in self._branches
        ]

    def _call(self, parameters: list[str], body: list[_Command], words: list[str]) -> None:
        given = {**dict(zip(parameters, words, strict=False)), "ARGN": ";".join(words[len(parameters) :])}
        self._scope.values.update(given)
        self._run(body)

    def _handlers(self) -> dict[str, Callable[[str, list[str]], None]]:
        return {
            "project": self._project,
            "set": self._set,
            "option": lambda name, rest: self._set(name, [*(rest[1:2] or ["OFF"]), "CACHE"]),
            "list": self._list,
            "file": self._glob,
            "aux_source_directory": lambda name, rest: self._list(
                "APPEND", [*rest, *self._found(f"{name}/*")]
            ),
            "find_package": self._find_package,
            "include": self._include,
            "add_subdirectory": self._add_subdirectory,
            "add_executable": lambda name, rest: self._add_target(name, rest, is_program=True),
            "add_library": lambda name, rest: self._add_target(name, rest, is_program=False),
            "target_sources": self._add_sources,
            "target_link_libraries": self._link,
            "set_target_properties": self._set_properties,
        }

    def _project(self, name: str, _: list[str]) -> None:
        values = self._scope.values
        values.setdefault("CMAKE_PROJECT_NAME", name)
        values.update(PROJECT_NAME=name, PROJECT_BINARY_DIR=values["CMAKE_CURRENT_BINARY_DIR"])
        values["PROJECT_SOURCE_DIR"] = values[f"{name}_SOURCE_DIR"] = str(self._scope.folder)

    def _set(self, name: str, words: list[str]) -> None:
        if "FILEPATH" in words and re.search("rknn.*lib|lib.*rknn", name, re.I):
            self.runtime_variables.append(name)
        if "CACHE" in words and "FORCE" not in words and self._scope.values.get(name):
            return
        end = next((at for at, each in enumerate(words) if each in ("CACHE", "PARENT_SCOPE")), None)
        self._scope.values[name] = ";".join(words[:end])
        (self._scope.unsure.add if None in self._truths() else self._scope.unsure.discard)(name)

    def _list(self, action: str, words: list[str]) -> None:
        name, *items = words or [""]
        own = self._scope.values.get(name, "").split(";")
        if action == "APPEND":
            self._set(name, [*filter(None, own), *items])
        elif action == "REMOVE_ITEM":
            removed = {self._path(each) for each in items}
            self._set(name, [each for each in own if self._path(each) not in removed])
        elif action == "FILTER" and items[:1] == ["EXCLUDE"]:
            # Only the plain part of the pattern, which is mostly a file's name.
            plain = max(re.findall(r"[\w/]+", items[-1]), key=len, default="\0")
            self._set(name, [each for each in own if plain not in each])

    def _glob(self, action: str, words: list[str]) -> None:
        if action in ("GLOB", "GLOB_RECURSE") and words:
            self._set(words[0], [path for each in words[1:] for path in self._found(each, action != "GLOB")])

    def _found(self, pattern: str, is_recursive: bool = False) -> list[str]:
        whole = self._path(pattern)
        return [
            str(path)
            for path in self._tree.files(*C_SUFFIXES)
            if fnmatchcase(path.name, whole.name)
            and any(
                fnmatchcase(str(each), str(whole.parent)) and len(each.parts) == len(whole.parts) - 1
                for each in (path.parents if is_recursive else [path.parent])
            )
        ]

    def _path(self, word: str) -> Path:
        return Path(os.path.normpath(self._scope.folder / word))

    def _find_package(self, name: str, words: list[str]) -> None:
        if "REQUIRED" in words and None not in self._truths():
            self.required.append(name)
        # A branch on one that is absent mostly chooses between a program with a window and one without.
        if name.startswith("Qt") and not has_package(name):
            self._set(f"{name}_FOUND", [])

    def _include(self, name: str, _: list[str]) -> None:
        if (file := self._path(name)).is_relative_to(self._tree.root):
            self._read(file)

    def _add_subdirectory(self, name: str, _: list[str]) -> None:
        folder = self._path(name)
        if folder not in self.folders and folder.is_relative_to(self._tree.root):
            self._enter(folder)

    def _add_target(self, name: str, words: list[str], is_program: bool) -> None:
        if name not in self.targets and "$" not in name:
            places = ("CMAKE_RUNTIME_OUTPUT_DIRECTORY", "EXECUTABLE_OUTPUT_PATH", "CMAKE_CURRENT_BINARY_DIR")
            place = next(filter(None, map(self._scope.values.get, places)), "")
            conditions = self._truths().count(None)
            self.targets[name] = CmakeTarget(name, self._scope.folder, is_program, place, conditions, name)
            self._add_sources(name, words)
            self._link(name, words[1:] if words[:1] == ["ALIAS"] else [])

    def _add_sources(self, name: str, words: list[str]) -> None:
        if target := self.targets.get(name):
            paths = (located(each, self._scope.folder) for each in words if each.endswith(C_SUFFIXES))
            target.sources += filter(None, paths)

    def _link(self, name: str, words: list[str]) -> None:
        if target := self.targets.get(name):
            target.links += words

    def _set_properties(self, name: str, words: list[str]) -> None:
        if target := self.targets.get(name):
            given = dict(pairwise(words))
            target.file_name = given.get("OUTPUT_NAME", target.file_name)
            target.place = given.get("RUNTIME_OUTPUT_DIRECTORY", target.place)


def _until(end: str, commands: Iterator[_Command]) -> list[_Command]:
    return list(takewhile(lambda command: command[0] != end, commands))


def _commands(text: str) -> Iterator[_Command]:
    name, words, depth = "", list[str](), 0
    for token in (each for each in _TOKEN.findall(text) if each[0] != "#"):
        depth += (token == "(") - (token == ")" and depth > 0)
        if depth == 0 and token == ")":
            yield name, words[1:]
        if depth == 0:
            name, words = token.lower(), []
        else:
            words.append(token.strip('"'))
