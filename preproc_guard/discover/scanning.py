"""Pairing each deployment with its model, its conversion and its training recipe.

Each model, conversion and recipe belongs to the deployments that lie nearest to it.

A required argument gets its value from a command in a README or a shell script, or from a file that is
present. The working folder is the one from which most of the script's relative paths exist. `--convert` is
left out, with the reason, if that script may not run, or if several may have made the model.
"""

import re
import shlex
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path

from preproc_guard.discover.cmake import (
    CmakeProgram,
    find_cmake_programs,
    lists_with_programs,
    unbuilt_callers,
)
from preproc_guard.discover.conversions import is_for_first_toolkit, pair_conversion
from preproc_guard.discover.entry_points import converts, find_entry_points, merit
from preproc_guard.discover.filling import ArgumentFiller
from preproc_guard.discover.guessing import (
    PROVES_NOTHING,
    has_preset,
    size_in_code,
)
from preproc_guard.discover.imports import ImportGraph, PythonProgram
from preproc_guard.discover.methods import InferringMethod, MethodCall, find_methods
from preproc_guard.discover.models import MODEL_SUFFIXES
from preproc_guard.discover.obstacles import (
    NEEDS_THE_ZOO,
    can_do_without_its_packages,
    file_obstacles,
    import_obstacles,
    unfed_source,
)
from preproc_guard.discover.recipes import find_recipes
from preproc_guard.discover.result import (
    ListedModel,
    ListedRecipe,
    ProposedApplication,
    ProposedCheck,
    ScanResult,
)
from preproc_guard.discover.scripts import ScriptStart, ScriptStarter, import_base
from preproc_guard.discover.training import FoundDeployment, TrainingChooser, side_of
from preproc_guard.discover.tree import Neighbourhoods, ProjectTree
from preproc_guard.worker.inside.model_files import STOOD_IN_FOR

# About a screen of them.
_MOST_METHODS = 4
_FIRST_TOOLKIT = "is for the first rknn-toolkit, whose models may swap channels unseen"
_OTHER_BINDING = re.compile(
    rb"(?m)^\s*(?:import|from) +(ctypes|cffi|degirum|fastdeploy|py_utils|[\w.]*rknn_\w+)\b"
)


def scan_folder(folder: Path) -> ScanResult:
    return _Scan(ProjectTree(folder)).result()


class _Scan:
    def __init__(self, tree: ProjectTree) -> None:
        self._tree, self._graph = tree, ImportGraph(tree)
        self._entries = find_entry_points(self._graph)
        self._programs = find_cmake_programs(tree)
        self._recipes = find_recipes(self._graph)
        scripts = [each.main.path for each in (*self._entries.deployments, *self._entries.imageless)]
        scripts = scripts or [each.main.path for each in self._entries.libraries]
        # Apart, so that a C++ folder does not take the model beside it from the scripts.
        self._near = Neighbourhoods(scripts)
        self._near_programs = Neighbourhoods(lists_with_programs(tree))
        self._starter = ScriptStarter(tree, self._near)
        self._training = TrainingChooser(tree, self._recipes, self._starter)

    def result(self) -> ScanResult:
        shown = self._tree.shown
        starts = [self._starter.start(each, converts=converts(each)) for each in self._entries.deployments]
        starts.sort(key=lambda start: (self._is_recognised(start), *merit(start)), reverse=True)
        checks = [(_rank(check, start.program), check) for start in starts for check in self._checks(start)]
        # A script may stop for a reason that only a run shows.
        methods = islice((it for each in self._entries.libraries for it in find_methods(each)), _MOST_METHODS)
        checks += [(_rank(check, it.program), check) for it in methods for check in self._method_checks(it)]
        programs = sorted(self._programs, key=lambda each: each.merit, reverse=True)
        sizes = {each: self._training.size_of(each) for each in self._tree.files(*MODEL_SUFFIXES)}
        return ScanResult(
            root=str(self._tree.root),
            checks=tuple(check for _, check in sorted(checks, key=itemgetter(0))),
            applications=tuple(sorted(map(self._application, programs), key=_order)),
            models=tuple(
                ListedModel(path=shown(p), size=str(size) if size else None) for p, size in sizes.items()
            ),
            conversions=tuple(shown(each.main.path) for each in self._entries.conversions),
            recipes=tuple(
                ListedRecipe(side=side_of(each, self._tree.root), kind=each.kind) for each in self._recipes
            ),
            skipped=(
                *(f"{shown(each.main.path)} infers, but {_lack(each)}." for each in self._entries.imageless),
                *(() if checks or programs else self._unreached()),
                *(f"{shown(each)} is not valid for this Python." for each in self._graph.unreadable),
                *(() if programs else unbuilt_callers(self._tree)),
            ),
        )

    def _is_recognised(self, start: ScriptStart) -> bool:
        """Of many examples, one whose family has a preset gives a verdict that means more."""
        return has_preset(f"{self._tree.root.name}/{self._tree.shown(start.path.parent)}")

    def _checks(self, start: ScriptStart) -> Iterator[ProposedCheck]:
        program, name = start.program, self._tree.shown(start.path)
        reasons = [f"{name} {'converts a model and tries it' if converts(program) else 'infers with RKNN'}."]
        args = ["--deploy", start.command]
        models, obstacles = start.named(".rknn") + start.named(".onnx"), list(start.obstacles)
        if conversion := pair_conversion(start, self._entries.conversions, self._near, self._starter):
            script = self._tree.shown(conversion.start.path)
            if conversion.why_not:
                reasons.append(f"There is no --convert, since {script} {conversion.why_not}.")
            else:
                args += ["--convert", conversion.start.command]
                reasons.append(f"{script} converts its model.")
                models += conversion.start.named(".onnx")
        if any(
            each and is_for_first_toolkit(each.program) for each in (start, conversion and conversion.start)
        ):
            obstacles.append(_FIRST_TOOLKIT)
        deployed = FoundDeployment(start.path, start.cwd, models, program.code, size_in_code(program))
        for training in self._training.choices(deployed, self._near):
            yield ProposedCheck(
                cwd=str(start.cwd),
                args=("check", *training.args, *args),
                deployment=name,
                reason=" ".join([*reasons, training.reason]),
                is_guess=training.is_guess,
                obstacles=(*(f"{name} {each}." for each in obstacles), *training.obstacles),
            )

    def _method_checks(self, method: InferringMethod) -> Iterator[ProposedCheck]:
        program = method.program
        path = program.main.path
        cwd = next(iter(program.search_folders), self._starter.working_folder(program))
        # Its relative imports work only from above its package.
        cwd = import_base(program) if cwd.is_relative_to(path.parent) and not program.search_folders else cwd
        name = self._tree.shown(path)
        size = size_in_code(program, method.parameters)
        # Its callers know the model and the runtime.
        users = [it for each in self._entries for it in each if program.main in it.modules]
        named = [each for it in (program, *users) for each in it.strings if Path(each).suffix == ".rknn"]
        filler = ArgumentFiller(self._tree, self._near, path, cwd, size=size)
        call = MethodCall(method, filler, named, any("rknnlite" in it.packages for it in users))
        obstacles = [
            *import_obstacles(program),
            *[_FIRST_TOOLKIT] * is_for_first_toolkit(program),
            *(f"needs a value for {each}" for each in call.unknown),
            *file_obstacles(program, cwd, self._tree, program.modules, []),
        ]
        deployed = FoundDeployment(path, cwd, [*call.models, *named], program.code, size)
        for training in self._training.choices(deployed, self._near):
            yield ProposedCheck(
                cwd=str(cwd),
                args=("check", *training.args, *call.args),
                deployment=name,
                reason=f"{method.owner or method.name} in {name} infers on a frame. What its callers do to "
                f"the frame is not checked. {training.reason}",
                is_a_method=True,
                is_guess=training.is_guess,
                obstacles=(*(f"{name} {each}." for each in obstacles), *training.obstacles),
            )

    def _unreached(self) -> Iterator[str]:
        """Why there is nothing to propose, in a project that has Python for the NPU."""
        for program in self._entries.libraries:
            for call in program.main.calls_to("inference")[:1]:
                place = f"{self._tree.shown(program.main.path)}:{call.lineno}"
                yield f"{place} infers, but no script or method leads a frame there."
        files = {each: self._tree.content(each) for each in self._tree.files(".py")}
        for path, content in files.items() if any(b"rknn" in each for each in files.values()) else ():
            if found := _OTHER_BINDING.search(content):
                binding = found[1].decode()
                lack = f"may reach RKNN through {binding}, which has no mock"
                yield f"{self._tree.shown(path)} {NEEDS_THE_ZOO if binding.startswith('py_utils') else lack}."

    def _application(self, program: CmakeProgram) -> ProposedApplication:
        cwd, name = program.working_folder(self._tree), self._tree.shown(program.main)
        filler = ArgumentFiller(
            self._tree, self._near_programs, program.main, cwd, program.usage(self._tree), image="{image}"
        )
        filled = filler.fill(program.parameters(self._tree))
        models = [each for each in (*filled.words, *program.strings) if each.endswith(".rknn")]
        deployed = FoundDeployment(program.main, cwd, models, program.code, target=program.target)
        training = min(
            self._training.choices(deployed, self._near_programs), key=lambda each: len(each.obstacles)
        )
        # `check` fills the placeholder after it has split the command, so it needs no quotes.
        words = [each if each == "{image}" else shlex.quote(each) for each in filled.words]
        return ProposedApplication(
            cwd=str(cwd),
            build=program.steps(cwd),
            args=(
                "check",
                *training.args,
                "--deploy",
                " ".join([shlex.quote(program.executable(cwd)), *words]),
            ),
            deployment=name,
            reason=f"{name} {program.reason}. {training.reason}",
            is_guess=training.is_guess,
            obstacles=(
                *(f"{name} needs a value for {each}." for each in filled.unknown),
                *(
                    f"{name} is given {each}, which must be present."
                    for each in filled.absent
                    if not each.lower().endswith(STOOD_IN_FOR)
                ),
                *(f"{name} {each}." for each in program.obstacles),
                *training.obstacles,
            ),
        )


def _order(check: ProposedCheck) -> tuple[int, bool]:
    """The sort is stable, so the deployments' own order settles the rest."""
    return len(check.obstacles), check.is_guess


def _lack(program: PythonProgram) -> str:
    source = unfed_source(program)
    return f"takes its frames from {source}, which gets no probes" if source else "reads no image"


def _rank(check: ProposedCheck, program: PythonProgram) -> tuple[int, ...]:
    """A missing package may be one that no image meets, whereas a missing file is sure to stop it."""
    stopping = len(check.obstacles) - can_do_without_its_packages(program)
    return stopping, PROVES_NOTHING in check.reason, check.is_a_method, *_order(check)
