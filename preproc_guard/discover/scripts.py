"""The command that starts a Python script, its working folder, and what may stop it."""

import ast
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from preproc_guard.discover.filling import ArgumentFiller, FilledArguments
from preproc_guard.discover.guessing import size_in_code
from preproc_guard.discover.imports import PythonProgram
from preproc_guard.discover.modules import ScannedModule
from preproc_guard.discover.obstacles import MOST_NAMED, import_obstacles, obstacles_of
from preproc_guard.discover.parameters import CommandParameter, parameters_of
from preproc_guard.discover.tree import Neighbourhoods, ProjectTree, located, relative
from preproc_guard.discover.usage import UsageLines
from preproc_guard.repair.sources import name_of
from preproc_guard.words import some
from preproc_guard.worker.inside.absent_files import counterpart

FILE_READERS = ("imread", "imdecode", "Image.open", "read_image", "decode_image")
_SETTINGS = (".json", ".yaml", ".yml", ".ini", ".toml", ".txt")
_PATH = re.compile(r"[^\s:*?]*(/[^\s:*?]*|\.[A-Za-z]\w{1,6})")


@dataclass(frozen=True)
class ScriptStart:
    program: PythonProgram
    cwd: Path
    words: tuple[str, ...]
    filled: FilledArguments
    obstacles: tuple[str, ...]
    """Why it may not run as it is. Each completes a sentence that starts with the script's name."""
    is_documented: bool

    @property
    def path(self) -> Path:
        return self.program.main.path

    @property
    def command(self) -> str:
        return _joined(self.words)

    def named(self, *suffixes: str) -> list[str]:
        """The files of that kind that it is given or, failing those, that its code names."""
        for texts in ([*self.filled.words, *self.filled.values.values()], self.program.strings):
            if found := [each for each in texts if Path(each).suffix.lower() in suffixes and _is_path(each)]:
                return found
        return []


def _joined(words: Sequence[str]) -> str:
    """Code goes in double quotes, since the whole command will stand in single ones."""
    is_code = [before == "-c" and first == "python" for first, before in pairwise(["", "", *words[:-1]])]
    return " ".join(
        '"{}"'.format(re.sub(r'(["\\])', r"\\\1", word)) if it else shlex.quote(word)
        for word, it in zip(words, is_code, strict=True)
    )


def _is_path(text: str) -> bool:
    return bool(_PATH.fullmatch(text.replace(" ", "_") if "/" in text else text) and text.strip("./"))


def relative_paths(program: PythonProgram) -> list[str]:
    return [each for each in program.strings if _is_path(each) and not each.startswith("/")]


class ScriptStarter:
    def __init__(self, tree: ProjectTree, near: Neighbourhoods) -> None:
        self._tree, self._near, self._usage = tree, near, UsageLines(tree)

    def working_folder(self, program: PythonProgram) -> Path:
        """The one from which most of its relative paths lead somewhere. A tie goes to the script's own."""
        script = program.main.path
        shown = [word for words in self._usage.of(script) for word in words if _is_path(word)]
        paths = [*relative_paths(program), *shown]
        folders = self._tree.up_from(script.parent)
        # `check` looks there for the project's own copy of a file of the board.
        foreign = [
            each for each in program.strings if each.startswith("/") and Path(each).suffix in _SETTINGS
        ]

        def found(folder: Path) -> int:
            copies = [counterpart(each, [str(folder)]) for each in foreign]
            return sum(map(bool, [*copies, *(located(each, folder) for each in paths)]))

        return max(folders, key=found)

    def start(self, program: PythonProgram, cwd: Path | None = None, converts: bool = False) -> ScriptStart:
        script, cwd = program.main.path, cwd or self.working_folder(program)
        usage, parameters = self._usage.of(script), parameters_of(program)
        filler = ArgumentFiller(
            self._tree,
            self._near,
            script,
            cwd,
            usage,
            program.uses(*FILE_READERS),
            converts,
            ".rknn" in program.strings,
            size=size_in_code(program, parameters),
        )
        filled = filler.fill(parameters)
        filled.words += _switches_to_infer(program.main, parameters)
        if not parameters and program.packages & {"typer", "fire", "docopt", "absl"}:
            filled.words += next((each for each in usage if all(each)), [])
        obstacles = import_obstacles(program)
        if filled.unknown:
            obstacles.append(f"needs a value for {some(filled.unknown, MOST_NAMED)}")
        obstacles += obstacles_of(program, filled, cwd, self._tree)
        words = (*_python(program, cwd), *filled.words)
        return ScriptStart(program, cwd, words, filled, tuple(obstacles), bool(usage))


def _switches_to_infer(module: ScannedModule, parameters: list[CommandParameter]) -> list[str]:
    """Those that every inference in the file waits for, as in `if args.test:`."""
    awaited = [
        {
            name_of(each.test)
            for each in module.around(call)
            if isinstance(each, ast.If) and call.lineno <= (each.body[-1].end_lineno or 0)
        }
        for call in module.calls_to("inference")
    ]
    names = set.intersection(*awaited) if awaited else set()
    switches = [each for each in parameters if each.count == 0 and each.variable in names]
    return [each.flag for each in switches if each.flag]


def python_running(code: str, program: PythonProgram, cwd: Path) -> str:
    """The command for a few statements, in which {module} stands for the program's own file."""
    return _joined(_python(program, cwd, code))


def import_base(program: PythonProgram) -> Path:
    """The folder that its own file must be imported from."""
    script = program.main.path
    levels = max((each.level for each in program.main.imports), default=0)
    base = script.parents[min(levels, len(script.parents) - 1)]
    while levels and (base / "__init__.py").exists() and base != base.parent:
        base = base.parent
    return base


def _python(program: PythonProgram, cwd: Path, code: str = "") -> list[str]:
    script, folders, base = program.main.path, list(program.search_folders), import_base(program)
    module = ".".join(script.relative_to(base).with_suffix("").parts)
    if code or program.main.has_uncalled_main:
        target = ["-c", (code or "from {module} import main; main()").replace("{module}", module)]
    else:
        target = (
            ["-m", module]
            if base != script.parent
            else [each.format(module) for each in _server(program.main)]
        )
    folders = [each for each in dict.fromkeys([base, *folders]) if each != cwd] if target else folders
    search = os.pathsep.join(relative(each, cwd) for each in folders)
    return [
        *(["env", f"PYTHONPATH={search}"] if folders else []),
        "python",
        *(target or [relative(script, cwd)]),
    ]


def _server(module: ScannedModule) -> list[str]:
    """For a service that does not start itself. The braces stand for its module."""
    if module.has_main_guard or module.on_import & {".run", "serve", ".serve"}:
        return []
    kinds = {name_of(value): name for name, value in module.assigned.items() if name in module.on_import}
    if "FastAPI" in kinds:
        return ["-m", "uvicorn", f"{{}}:{kinds['FastAPI']}"]
    return ["-m", "flask", "--app", f"{{}}:{kinds['Flask']}", "run"] if "Flask" in kinds else []
