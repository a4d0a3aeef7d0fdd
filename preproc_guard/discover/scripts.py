"""The command that starts a Python script, its working folder, and what may stop it."""

import ast
import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from preproc_guard.discover.filling import ArgumentFiller, FilledArguments
from preproc_guard.discover.guessing import size_in_code
from preproc_guard.discover.imports import PythonProgram
from preproc_guard.discover.modules import ScannedModule
from preproc_guard.discover.parameters import CommandParameter, parameters_of
from preproc_guard.discover.tree import Neighbourhoods, ProjectTree, located, relative
from preproc_guard.discover.usage import UsageLines
from preproc_guard.repair.sources import name_of
from preproc_guard.words import some
from preproc_guard.worker.inside.model_files import STOOD_IN_FOR
from preproc_guard.worker.inside.pipes import STOOD_IN_PROGRAMS

FILE_READERS = ("imread", "imdecode", "Image.open", "read_image", "decode_image")
_LOOKS_FIRST = ("exists", "isfile", "is_file", "getsize")
_LISTS = ("listdir", "scandir", "iterdir")
_PATH = re.compile(r"[^\s:*?]*(/[^\s:*?]*|\.[A-Za-z]\w{1,6})")
# More names than this make a line that nobody reads.
MOST_NAMED = 3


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
        return shlex.join(self.words)

    def named(self, *suffixes: str) -> list[str]:
        """The files of that kind that it is given or, failing those, that its code names."""
        for texts in ([*self.filled.words, *self.filled.values.values()], self.program.strings):
            if found := [each for each in texts if Path(each).suffix.lower() in suffixes and _is_path(each)]:
                return found
        return []


def _is_path(text: str) -> bool:
    return bool(_PATH.fullmatch(text.replace(" ", "_") if "/" in text else text) and text.strip("./"))


def relative_paths(program: PythonProgram) -> list[str]:
    return [each for each in program.strings if _is_path(each) and not each.startswith("/")]


def import_obstacles(program: PythonProgram) -> list[str]:
    return [f"imports {some(program.missing, MOST_NAMED)}, which this Python lacks"] * bool(program.missing)


class ScriptStarter:
    def __init__(self, tree: ProjectTree, near: Neighbourhoods) -> None:
        self._tree, self._near, self._usage = tree, near, UsageLines(tree)

    def working_folder(self, program: PythonProgram) -> Path:
        """The one from which most of its relative paths lead somewhere. A tie goes to the script's own."""
        script = program.main.path
        shown = [word for words in self._usage.of(script) for word in words if _is_path(word)]
        paths = [*relative_paths(program), *shown]
        folders = self._tree.up_from(script.parent)
        return max(folders, key=lambda folder: sum(bool(located(each, folder)) for each in paths))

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
        if absent := [
            relative(Path(each), cwd) if Path(each).is_relative_to(self._tree.root) else each
            for each in _needed_and_absent(program, filled, cwd)
        ]:
            obstacles.append(f"looks for {some(absent, MOST_NAMED)}, which must be present")
        if program.uses("input") and program.main.calls_to("input"):
            obstacles.append("may wait for typed input")
        if programs := _absent_programs(program):
            obstacles.append(f"starts {some(programs, MOST_NAMED)}, which must be installed")
        if program.uses("from_pretrained", "urlretrieve"):
            obstacles.append("may download files")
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


def _python(program: PythonProgram, cwd: Path) -> list[str]:
    script, folders = program.main.path, list(program.search_folders)
    target = [relative(script, cwd)]
    if levels := max((each.level for each in program.main.imports), default=0):
        base = script.parents[min(levels, len(script.parents) - 1)]
        while (base / "__init__.py").exists() and base != base.parent:
            base = base.parent
        target = ["-m", ".".join(script.relative_to(base).with_suffix("").parts)]
        folders = [each for each in dict.fromkeys([base, *folders]) if each != cwd]
    elif server := _server(program.main):
        target = [each.format(script.stem) for each in server]
        folders = [each for each in dict.fromkeys([script.parent, *folders]) if each != cwd]
    search = os.pathsep.join(relative(each, cwd) for each in folders)
    return [*(["env", f"PYTHONPATH={search}"] if folders else []), "python", *target]


def _server(module: ScannedModule) -> list[str]:
    """For a service that does not start itself. The braces stand for its module."""
    if module.has_main_guard or module.on_import & {".run", "serve", ".serve"}:
        return []
    kinds = {name_of(value): name for name, value in module.assigned.items() if name in module.on_import}
    if "FastAPI" in kinds:
        return ["-m", "uvicorn", f"{{}}:{kinds['FastAPI']}"]
    return ["-m", "flask", "--app", f"{{}}:{kinds['Flask']}", "run"] if "Flask" in kinds else []


def _absent_programs(program: PythonProgram) -> list[str]:
    main = program.main
    commands = [main.value(call.args[0]) for call in main.calls_to("Popen") if call.args]
    names = [each[0] for each in commands if isinstance(each, tuple) and each and isinstance(each[0], str)]
    needed = [each for each in dict.fromkeys(names) if "/" not in each and each not in STOOD_IN_PROGRAMS]
    return [each for each in needed if not shutil.which(each)]


def _needed_and_absent(program: PythonProgram, filled: FilledArguments, cwd: Path) -> list[str]:
    """`check` copes with a missing .rknn file, image or video, but not with other files."""
    main = program.main
    tests = [main.file.segment(call) for call in main.calls_to(*_LOOKS_FIRST)]
    may_test_model = any(not re.search("img|image|video|result|out|save", each, re.I) for each in tests)
    absent = [
        each for each in filled.absent if (may_test_model if each.endswith((".rknn", ".onnx")) else tests)
    ]
    loaders = [
        each for each in main.calls if re.fullmatch(r"(load|read)_?(config|cfg|json|yaml|labels)", each)
    ]
    for call in main.calls_to("open", "InferenceSession", *loaders, *_LISTS, *_LOOKS_FIRST):
        path = main.value(call.args[0]) if call.args else None
        if not isinstance(path, str) or located(path, cwd) or path.startswith(("/proc", "/sys", "/dev")):
            continue
        if name_of(call) == "open":
            modes = map(main.value, [*call.args[1:2], *(each.value for each in call.keywords)])
            writes = any(each and re.fullmatch(r"[wax][bt+]*", str(each)) for each in modes)
            is_needed = not writes and not hasattr(call.func, "attr")
        else:  # A folder is usually tested in order to be made.
            is_needed = name_of(call) in _LISTS or bool(Path(path).suffix)
        absent += [path] * is_needed
    return [each for each in dict.fromkeys(absent) if not each.lower().endswith(STOOD_IN_FOR)]
