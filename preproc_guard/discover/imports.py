"""Following imports between a project's own files, forwards and backwards."""

import ast
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from preproc_guard.discover.modules import ImportedName, ScannedModule, mentions, parse_module
from preproc_guard.discover.tree import ProjectTree, nearest_first
from preproc_guard.repair.sources import name_of

RKNN_PACKAGES = ("rknn", "rknnlite")
# `check` has stand-ins for these, so they need not be installed.
_STOOD_IN = re.compile(
    r"rknn|rknnlite|rospy|rclpy|cv_bridge|(std|sensor|geometry|vision)_msgs|picamera2|libcamera|gi"
    r"|ament_index_python|rospkg|serial|flask_socketio|easydict|PyQt[56]|PySide[26]"
)
_IMPORT_LINE = re.compile(rb"\n[ \t]*(?:from|import)[ \t]+([\w., \t]+(?:\([^)]*)?)")
_RUNS_PATH_EDITS = {"sys.path", "site.addsitedir"}


@dataclass(frozen=True)
class PythonProgram:
    """A file, with all of the project that it imports."""

    modules: tuple[ScannedModule, ...]
    """The file itself comes first."""
    missing: tuple[str, ...]
    """Packages that it cannot start without, and that are not installed."""
    search_folders: tuple[Path, ...]
    """What must be on PYTHONPATH."""

    @property
    def main(self) -> ScannedModule:
        return self.modules[0]

    @cached_property
    def packages(self) -> set[str]:
        return {each.module.partition(".")[0] for module in self.modules for each in module.imports}

    @cached_property
    def reached(self) -> set[str]:
        """The names that running it may use. They are matched by spelling, so two of one name are one."""
        return self.reached_from(self.main.as_main.union(*(each.on_import for each in self.modules)))

    def reached_from(self, waiting: set[str]) -> set[str]:
        found: set[str] = set()
        while waiting:
            found |= waiting
            names = {each.removeprefix(".") for each in waiting}
            waiting = {
                each
                for module in self.modules
                for name in module.definitions.keys() & names
                for each in module.definitions[name]
            } - found
        return found

    @cached_property
    def inference_names(self) -> set[str]:
        """The spellings of an inference: RKNN's own, and that of each function around it."""
        functions = (each for module in self.modules for each in module.nodes(ast.FunctionDef))
        names = {"inference", *(each.name for each in functions if ".inference" in mentions([each]))}
        return names | {f".{each}" for each in names}

    @property
    def code(self) -> str:
        return "\n".join(each.file.text for each in self.modules)

    def value(self, module: ScannedModule, node: ast.expr) -> Any:
        """A name that its own file does not set may come from a file of settings."""
        is_foreign = isinstance(node, ast.Name | ast.Attribute) and name_of(node) not in module.assigned
        homes = [
            it
            for it in self.modules
            if is_foreign and name_of(node).isupper() and name_of(node) in it.assigned
        ]
        return next(iter(homes), module).value(node)

    def uses(self, *names: str) -> bool:
        return any(each in self.reached or f".{each}" in self.reached for each in names)

    @cached_property
    def strings(self) -> list[str]:
        return list(dict.fromkeys(text for module in self.modules for text in module.strings))


class ImportGraph:
    """Files are parsed only on demand, since parsing thousands takes a minute."""

    def __init__(self, tree: ProjectTree) -> None:
        self.tree = tree
        self._parsed: dict[Path, ScannedModule | None] = {}
        self._installed: dict[str, bool] = {}
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._files = set(tree.files(".py"))
        for path in tree.files(".py"):
            self._by_name[_import_path(path).name].append(path)

    def module(self, path: Path) -> ScannedModule | None:
        if path not in self._parsed:
            self._parsed[path] = parse_module(path, self.tree.content(path))
        return self._parsed[path]

    @property
    def unreadable(self) -> list[Path]:
        return [path for path, module in self._parsed.items() if module is None]

    def with_importers(self, paths: Iterable[Path]) -> list[Path]:
        """These files, and those that import one of them, however indirectly."""
        by_word: dict[bytes, list[Path]] = defaultdict(list)
        for path in self.tree.files(".py"):
            lines = b" ".join(_IMPORT_LINE.findall(b"\n" + self.tree.content(path).lstrip(b"\xef\xbb\xbf")))
            for word in set(re.findall(rb"\w+", lines)):
                by_word[word].append(path)
        found = list(paths)
        known = set(found)
        for path in found:
            for other in by_word.get(_import_path(path).name.encode(errors="replace"), ()):
                module = None if other in known else self.module(other)
                if module and any(path in self._resolve(each, other, other)[0] for each in module.imports):
                    known.add(other)
                    found.append(other)
        return sorted(found)

    def program(self, main: ScannedModule) -> PythonProgram:
        modules, needed = {main.path: main}, {main.path}
        missing: dict[str, None] = {}
        folders: dict[Path, None] = {}
        waiting = [main]
        for module in waiting:
            for each in module.imports:
                files, base = self._resolve(each, module.path, main.path)
                is_needed = each.is_needed and module.path in needed
                package = each.module.partition(".")[0]
                if is_needed and not files and not each.level and not self._is_available(package):
                    missing[package] = None
                if base and base != main.path.parent and is_needed:
                    folders[base] = None
                for path in files:
                    is_news = path not in modules or (is_needed and path not in needed)
                    if is_news and (found := self.module(path)):
                        modules[path] = found
                        needed.update([path] * is_needed)
                        waiting.append(found)
        # An edit that names a folder of the board finds nothing here.
        edits_path = any(
            it.as_main & _RUNS_PATH_EDITS and "__file__" in it.as_main for it in modules.values()
        )
        return PythonProgram(tuple(modules.values()), tuple(missing), () if edits_path else tuple(folders))

    def _resolve(self, name: ImportedName, importer: Path, main: Path) -> tuple[list[Path], Path | None]:
        """The project's files that it runs and, unless it is relative, the folder that it starts from."""
        parts = tuple(filter(None, name.module.split(".")))
        if name.level:
            above = importer.parents
            return self._files_under(above[min(name.level, len(above)) - 1], parts, name.members), None
        if name.module.startswith(tuple(f"{each}.api" for each in RKNN_PACKAGES)):
            return [], None
        if files := self._files_under(main.parent, parts, name.members):
            return files, main.parent
        if self._is_available(parts[0]):
            return [], None
        # Scripts extend sys.path in too many ways to follow, so the nearest file of that name is taken.
        for dotted in (parts, *((*parts, each) for each in name.members)):
            named = [each for each in self._by_name.get(dotted[-1], ()) if each != importer]
            fitting = [each for each in named if _import_path(each).parts[-len(dotted) :] == dotted]
            for path in nearest_first(fitting, importer):
                base = Path(*_import_path(path).parts[: -len(dotted)])
                # A package's own `serial.py` is not what `import serial` means elsewhere.
                if base / "__init__.py" not in self._files or base in importer.parents:
                    return self._files_under(base, parts, name.members), base
        return [], None

    def _files_under(self, base: Path, parts: tuple[str, ...], members: tuple[str, ...]) -> list[Path]:
        def existing(names: Iterable[tuple[str, ...]]) -> list[Path]:
            places = [base.joinpath(*each) for each in names if not each or each[-1] in self._by_name]
            files = [file for each in places for file in (Path(f"{each}.py"), each / "__init__.py")]
            return [each for each in files if each in self._files]

        named = existing([parts, *((*parts, each) for each in members)])
        return named and named + existing(parts[:count] for count in range(1, len(parts)))

    def _is_available(self, package: str) -> bool:
        if package not in self._installed:
            is_given = package in sys.stdlib_module_names or bool(_STOOD_IN.fullmatch(package))
            self._installed[package] = is_given or bool(PathFinder.find_spec(package, self._library_folders))
        return self._installed[package]

    @cached_property
    def _library_folders(self) -> list[str]:
        """Ours, and those of the `python` that the printed commands will start."""
        prefix = Path(shutil.which("python") or sys.executable).parent.parent
        theirs = [str(each) for each in prefix.glob("lib/python3*/*-packages")]
        return [*theirs, *(each for each in sys.path if each and Path(each) != Path.cwd())]


def _import_path(path: Path) -> Path:
    return path.parent if path.name == "__init__.py" else path.with_suffix("")
