"""Pairing each deployment with its model, its conversion and its training recipe.

Each model, conversion and recipe belongs to the deployments that lie nearest to it. Among several, a spec
wins, then a file with the model's name, then the nearest.

A required argument gets its value from a command in a README or a shell script, or from a file that is
present. The working folder is the one from which most of the script's relative paths exist. `--convert` is
left out, with the reason, if that script may not run, or if several may have made the model. A guessed
preset comes from the names of the model, the script and its folders. Its size comes from the model file,
or else from the code.
"""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from preproc_guard.discover.c_programs import (
    absent_packages,
    frames_without_stand_in,
    parameters_in,
)
from preproc_guard.discover.cmake import (
    CmakeProgram,
    callers_of_rknn,
    find_cmake_programs,
    lists_with_programs,
)
from preproc_guard.discover.conversions import is_for_first_toolkit, pair_conversion
from preproc_guard.discover.entry_points import converts, find_entry_points, merit
from preproc_guard.discover.filling import ArgumentFiller
from preproc_guard.discover.guessing import (
    at_size,
    could_take,
    guess_preset,
    has_preset,
    size_in_code,
    size_in_name,
)
from preproc_guard.discover.imports import ImportGraph
from preproc_guard.discover.methods import InferringMethod, find_methods
from preproc_guard.discover.models import MODEL_SUFFIXES, InputSize, model_size
from preproc_guard.discover.recipes import SPEC, FoundRecipe, find_recipes
from preproc_guard.discover.result import (
    ListedModel,
    ListedRecipe,
    ProposedApplication,
    ProposedCheck,
    ScanResult,
)
from preproc_guard.discover.scripts import ScriptStart, ScriptStarter, import_obstacles
from preproc_guard.discover.tree import Neighbourhoods, ProjectTree, located, relative, shared_depth, words_of
from preproc_guard.worker.inside.model_files import STOOD_IN_FOR


class _Deployed(NamedTuple):
    """What is known of a script or of a compiled program."""

    path: Path
    cwd: Path
    models: Sequence[str]
    """As it names them."""
    code: str
    size_in_code: InputSize | None = None
    target: str = ""


class _Training(NamedTuple):
    args: tuple[str, ...]
    reason: str
    is_guess: bool = False
    obstacles: tuple[str, ...] = ()


def scan_folder(folder: Path) -> ScanResult:
    return _Scan(ProjectTree(folder)).result()


class _Scan:
    def __init__(self, tree: ProjectTree) -> None:
        self._tree, self._graph = tree, ImportGraph(tree)
        self._entries = find_entry_points(self._graph)
        self._programs = list(find_cmake_programs(tree))
        self._recipes = find_recipes(self._graph)
        scripts = [each.main.path for each in (*self._entries.deployments, *self._entries.imageless)]
        scripts = scripts or [each.main.path for each in self._entries.libraries]
        # Apart, so that a C++ folder does not take the model beside it from the scripts.
        self._near = Neighbourhoods(scripts)
        self._near_programs = Neighbourhoods(lists_with_programs(tree))
        self._starter = ScriptStarter(tree, self._near)
        self._size_of = cache(model_size)

    def result(self) -> ScanResult:
        shown = self._tree.shown
        starts = [self._starter.start(each, converts=converts(each)) for each in self._entries.deployments]
        starts.sort(key=lambda start: (self._is_recognised(start), *merit(start)), reverse=True)
        # A package that is missing may be one that no image meets, whereas a missing file is sure to stop it.
        checks = [
            ((len(check.obstacles) - bool(start.program.missing), *_order(check)), check)
            for start in starts
            for check in self._checks(start)
        ]
        if all(check.obstacles for _, check in checks):
            methods = [method for each in self._entries.libraries for method in find_methods(each)]
            checks += [
                ((len(check.obstacles) - bool(method.program.missing), *_order(check)), check)
                for method in methods
                for check in self._method_checks(method)
            ]
        programs = sorted(self._programs, key=lambda each: each.merit, reverse=True)
        unbuilt = [] if programs else callers_of_rknn(self._tree)
        sizes = {each: self._size_of(each) for each in self._tree.files(*MODEL_SUFFIXES)}
        return ScanResult(
            root=str(self._tree.root),
            checks=tuple(check for _, check in sorted(checks, key=itemgetter(0))),
            applications=tuple(sorted(map(self._application, programs), key=_order)),
            models=tuple(
                ListedModel(path=shown(p), size=str(size) if size else None) for p, size in sizes.items()
            ),
            conversions=tuple(shown(each.main.path) for each in self._entries.conversions),
            recipes=tuple(
                ListedRecipe(side=_side(each, self._tree.root), kind=each.kind) for each in self._recipes
            ),
            skipped=(
                *(f"{shown(each.main.path)} infers, but reads no image." for each in self._entries.imageless),
                *(f"{shown(each)} is not valid for this Python." for each in self._graph.unreadable),
                *(f"{shown(each)} calls RKNN, but is part of no CMake program." for each in unbuilt),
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
            obstacles.append("is for the first rknn-toolkit, whose models may swap channels unseen")
        code = "\n".join(each.file.text for each in program.modules)
        deployed = _Deployed(start.path, start.cwd, models, code, size_in_code(program))
        for training in self._trainings(deployed, self._near):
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
        path, cwd = (
            program.main.path,
            next(iter(program.search_folders), self._starter.working_folder(program)),
        )
        name = self._tree.shown(path)
        size = size_in_code(program, method.parameters)
        filled = ArgumentFiller(self._tree, self._near, path, cwd, size=size).fill(method.parameters)
        values = dict(zip(filled.words[::2], filled.words[1::2], strict=True))
        listed = ", ".join(
            f"{key}={value}" if re.fullmatch(r"\d+(\.\d+)?", value) else f"{key}={json.dumps(value)}"
            for key, value in values.items()
        )
        reference = f"{relative(path, cwd)}:{method.owner}({listed}).{method.name}".removesuffix(".__call__")
        obstacles = [*import_obstacles(program), *(f"needs a value for {each}" for each in filled.unknown)]
        models = [each for each in (*values.values(), *program.strings) if each.endswith(".rknn")]
        code = "\n".join(each.file.text for each in program.modules)
        for training in self._trainings(_Deployed(path, cwd, models, code, size), self._near):
            yield ProposedCheck(
                cwd=str(cwd),
                args=(
                    "check",
                    *training.args,
                    "--deploy",
                    reference,
                    *("--deploy-takes", "bgr") * method.takes_bgr,
                ),
                deployment=name,
                reason=f"{method.owner} in {name} infers on a frame. What its callers do to the frame is not "
                f"checked. {training.reason}",
                is_guess=training.is_guess,
                obstacles=(*(f"{name} {each}." for each in obstacles), *training.obstacles),
            )

    def _application(self, program: CmakeProgram) -> ProposedApplication:
        cwd, name = program.working_folder(self._tree), self._tree.shown(program.main)
        filler = ArgumentFiller(self._tree, self._near_programs, program.main, cwd, image="{image}")
        filled = filler.fill(parameters_in(program.main_code))
        models = [each for each in (*filled.words, *program.strings) if each.endswith(".rknn")]
        deployed = _Deployed(program.main, cwd, models, program.code, target=program.target)
        training = min(self._trainings(deployed, self._near_programs), key=lambda each: len(each.obstacles))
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
            reason=f"{name} starts {program.target}, whose CMake project calls rknn_api. {training.reason}",
            is_guess=training.is_guess,
            obstacles=(
                *(f"{name} needs a value for {each}." for each in filled.unknown),
                *(
                    f"{name} is given {each}, which must be present."
                    for each in filled.absent
                    if not each.lower().endswith(STOOD_IN_FOR)
                ),
                *(
                    f"{name} needs the CMake package {each}, which was not found."
                    for each in absent_packages(list(dict.fromkeys(program.required)))
                ),
                *(
                    f"{name} takes its frames from {each}, which gets no probes. Give it an image file."
                    for each in filter(None, [frames_without_stand_in(program.main_code, program.code)])
                ),
                *training.obstacles,
            ),
        )

    def _trainings(self, deployed: _Deployed, near: Neighbourhoods) -> Iterator[_Training]:
        """The best recipe and, unless that is sure to run, a guess."""
        stems = {Path(each).stem for each in deployed.models}
        folders = {path.parent for each in deployed.models if (path := located(each, deployed.cwd))}

        def likeness(recipe: FoundRecipe) -> tuple[int, ...]:
            is_its_own = recipe.path.stem in stems or recipe.path.parent in folders
            depth = shared_depth(recipe.path, deployed.path)
            return not recipe.obstacles, recipe.kind == SPEC, is_its_own, depth, -recipe.rank

        own = [
            each
            for each in self._recipes
            if each.path != deployed.path and near.holds(deployed.path, each.path)
        ]
        if own:
            training = self._stated(max(own, key=likeness), deployed.cwd, len(own) - 1)
            yield training
            if not training.obstacles:
                return
        yield self._guess(deployed, near, bool(own))

    def _stated(self, recipe: FoundRecipe, cwd: Path, others: int) -> _Training:
        side, obstacles = _side(recipe, cwd), recipe.obstacles
        if recipe.script:
            start = self._starter.start(recipe.script, cwd)
            side, obstacles = start.command, (*start.obstacles, "needs its data set")
        name = self._tree.shown(recipe.path)
        choice = f", the likeliest of {others + 1} recipes" if others else ""
        return _Training(
            (side,) if recipe.kind == SPEC else ("--train", side),
            f"Training is taken from {name}, {recipe.kind}{choice}.",
            obstacles=tuple(f"{name} {each}." for each in obstacles),
        )

    def _guess(self, deployed: _Deployed, near: Neighbourhoods, has_recipe: bool) -> _Training:
        place = deployed.path.relative_to(self._tree.root.parent).parts
        # The folders of an absolute path are named after the machine, and not after the model.
        models = [Path(each).name if Path(each).is_absolute() else each for each in deployed.models]
        # A model of text beside the image's, as in YOLO-World, says nothing of the picture.
        models = [each for each in models if "text" not in words_of(each)]
        name, why = guess_preset(models, [deployed.target, *reversed(place)], deployed.code)
        size, origin = self._size(deployed, near, name)
        preset = at_size(name, size)
        start = "In place of the recipe" if has_recipe else "No training recipe was found, so"
        return _Training(
            (preset,),
            f"{start}{',' * has_recipe} the preset {preset} is a guess, {why}. {origin}",
            is_guess=True,
        )

    def _size(self, deployed: _Deployed, near: Neighbourhoods, preset: str) -> tuple[InputSize | None, str]:
        files = [each for each in self._tree.files(".rknn", ".onnx") if near.holds(deployed.path, each)]
        stems = {Path(each).stem for each in deployed.models}
        named = [path for each in deployed.models if (path := located(each, deployed.cwd))]
        for path in [*named, *(each for each in files if each.stem in stems)]:
            if size := self._size_of(path):
                return size, f"Its size is that of {self._tree.shown(path)}."
        if deployed.size_in_code and could_take(preset, deployed.size_in_code):
            return deployed.size_in_code, "Its size is the one in the code."
        for name in deployed.models:
            if size := size_in_name(Path(name).name):
                return size, f"Its size is the one in the name {Path(name).name}."
        sizes = {size: path for path in files if (size := self._size_of(path))}
        if len(sizes) == 1:
            size, path = sizes.popitem()
            return size, f"Its size is that of {self._tree.shown(path)}."
        return None, "The model's size is not known."


def _side(recipe: FoundRecipe, cwd: Path) -> str:
    path = relative(recipe.path, cwd)
    if recipe.script:
        return shlex.join(["python", path])
    return f"{path}:{recipe.name}" if recipe.name else path


def _order(check: ProposedCheck) -> tuple[int, bool]:
    """The sort is stable, so the deployments' own order settles the rest."""
    return len(check.obstacles), check.is_guess
