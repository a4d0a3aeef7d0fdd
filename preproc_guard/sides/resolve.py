"""Deciding which form of side the user gave."""

import difflib
import os
import shlex
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from preproc_guard.errors import SideError
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import BASE_SIZE, Probe
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.sides.base import Role, Side, Takes
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.captures.application import ApplicationSide
from preproc_guard.sides.captures.choosing import Wanted
from preproc_guard.sides.captures.mock_board import Deployment
from preproc_guard.sides.captures.starting import calls_rknn, can_be_started
from preproc_guard.sides.compiled import CompiledSide, RecipeSide
from preproc_guard.sides.dumps import DumpSide
from preproc_guard.sides.function import FunctionSide, open_function
from preproc_guard.sides.program import ProgramSide, open_program, split_command
from preproc_guard.sides.references import is_reference
from preproc_guard.sides.running import FunctionHosts, find_python
from preproc_guard.sides.script.command import is_script
from preproc_guard.sides.script.inferring_function import InferringFunctionSide
from preproc_guard.sides.script.side import ScriptSide
from preproc_guard.spec.importing import is_recipe
from preproc_guard.spec.loading import is_preset, load_spec, preset_names
from preproc_guard.spec.model import Spec
from preproc_guard.worker.errors import AbsentError, WorkerError
from preproc_guard.worker.functions.callee import name_of
from preproc_guard.worker.functions.client import FunctionHost, FunctionWorker
from preproc_guard.worker.programs import placeholders

SideLike = str | os.PathLike[str] | Spec | Preprocessor | Callable[..., Any]

_FORMS = (
    "A side is a preset's name (`preproc-guard specs` lists them), a spec file, a training recipe such as "
    "best.pt, a folder of dumps or captures, "
    'a function written as file.py:name or module:name, a script such as "python infer.py", '
    'or a program such as "./app {image} {output}".'
)
_CROP_FORMS = (
    "With --roi, a side is a spec with a `roi` section, or a function of (image, boxes) written as "
    "file.py:name or module:name. Scripts, programs and dumps cannot be given boxes."
)
_SPEC_SUFFIXES = (".yaml", ".yml", ".json")
_DUMP_SUFFIXES = (".npy", ".bin", ".raw")


@dataclass(frozen=True)
class Hints:
    """What the rest of the command line says. Each form of side takes what concerns it."""

    model: str | None = None
    input_name: str | None = None
    platform: str | None = None
    dumps: Stated = Stated()  # noqa: RUF009  It is frozen.
    photos: Sequence[Photo] = ()
    python: str | PathLike[str] | None = None
    hosts: FunctionHosts = field(default_factory=FunctionHosts)
    """Whoever makes the hints closes these."""
    crops: bool = False
    may_answer: bool = False
    """Its inference is to be answered with designed outputs."""
    deployment: Deployment = field(default_factory=Deployment)

    @property
    def for_scripts(self) -> dict[str, Any]:
        wanted = {"model": self.model, "input_name": self.input_name, "platform": self.platform}
        return {**wanted, "guarded": self.hosts.guarded, "may_answer": self.may_answer}


def open_side(given: SideLike, role: Role, *, takes: Takes | None = None, hints: Hints | None = None) -> Side:
    label = _label(given)
    try:
        if takes is not None and takes not in get_args(Takes):
            raise SideError(f"--{role}-takes is one of {', '.join(get_args(Takes))}, not {takes!r}.")
        hints = hints or Hints()
        python = None if hints.python is None else find_python(hints.python, f"--{role}-python")
        side = _open(given, label, role, takes, python, hints)
        with ExitStack() as refused:
            refused.callback(side.close)
            if takes and not isinstance(side, FunctionSide | InferringFunctionSide):
                raise SideError(f"--{role}-takes is for functions, and this is a {side.info.form}.")
            if python and not isinstance(side, FunctionSide | ScriptSide):
                raise SideError(
                    f"--{role}-python is for functions and scripts, and this is a {side.info.form}."
                )
            refused.pop_all()
    except SideError as error:
        raise SideError(f"Cannot use {label or 'an empty string'} as the {role} side. {error}") from error
    return side


def _label(given: object) -> str:
    if isinstance(given, str | os.PathLike):
        return os.fsdecode(given)
    return "the spec" if isinstance(given, Spec | Preprocessor) else name_of(given)


def _open(
    given: SideLike, label: str, role: Role, takes: Takes | None, python: str | None, hints: Hints
) -> Side:
    def function(named: str | Callable[..., Any]) -> FunctionSide:
        worker = open_function(
            named, label, hints.hosts, takes=takes, python=python, platform=hints.platform, crops=hints.crops
        )
        return FunctionSide(worker, label, role)

    if isinstance(given, Spec | Preprocessor):
        return CompiledSide(given if isinstance(given, Spec) else given.spec, role)
    if not isinstance(given, str | os.PathLike):
        if not callable(given):
            raise SideError(f"It is not a name, a path, a spec or a callable. {_FORMS}")
        return function(given)
    if isinstance(given, str) and is_preset(given):
        return CompiledSide(load_spec(given), role, label, "preset")
    is_spec = label.lower().endswith(_SPEC_SUFFIXES) or os.path.isfile(label)  # noqa: PTH113
    if hints.crops and not is_spec and not is_reference(label):
        raise SideError(_CROP_FORMS)
    if os.path.exists(label):  # noqa: PTH110  Path.exists raises on text too long to be a name.
        return _open_path(Path(label), label, role, hints)
    if is_reference(label) and not _only_mentions_a_reference(label):
        if hints.may_answer and (side := _if_it_infers(label, role, takes, python, hints)):
            return side
        try:
            plain = function(label)
        except SideError as error:
            # If it infers, it can do without whatever a script can.
            crashes: list[str] = []
            if isinstance(error.__cause__, AbsentError) and role == "deploy" and not hints.crops:
                with suppress(SideError):
                    if side := _if_it_infers(label, role, takes, python, hints, crashes):
                        return side
            if crashes:
                raise SideError(f"{error}\nWith a mock in the place of that, it {crashes[0]}") from error
            raise
        assert isinstance(plain.worker, FunctionWorker)
        if plain.worker.facts.get("is_service"):
            return InferringFunctionSide(label, role, takes, python, **hints.for_scripts)
        is_doubtful = (
            not hints.crops and not hints.may_answer and takes != "frame" and _seems_to_infer(plain.worker)
        )
        return (is_doubtful and _if_it_infers(label, role, takes, python, hints)) or plain
    if len(label.split()) > 1:
        return _open_command(label, role, python, hints)
    if label.lower().endswith((*_SPEC_SUFFIXES, ".py")):
        raise SideError("There is no such file.")
    if "/" in label:
        raise SideError("There is no such file or folder.")
    close = difflib.get_close_matches(label.lower(), preset_names(), n=1)
    raise SideError(f"Did you mean the preset {close[0]}? {_FORMS}" if close else _FORMS)


def _seems_to_infer(worker: FunctionWorker) -> bool:
    """It calls RKNN, or gives no image and has a model at hand."""
    if not worker.facts.get("may_infer") or not isinstance(worker.host, FunctionHost):
        return False
    before = worker.host.inferences
    with TemporaryDirectory(prefix="preproc-guard-") as folder, suppress(WorkerError):
        if worker.record(Probe(HOLDOUT, BASE_SIZE, Path(folder))).call:
            return worker.host.inferences > before
    return True


def _if_it_infers(
    reference: str,
    role: Role,
    takes: Takes | None,
    python: str | None,
    hints: Hints,
    crashes: list[str] | None = None,
) -> Side | None:
    """`crashes` is given what ended it in spite of the mocks."""
    if takes == "frame" or os.name != "posix":
        return None
    with ExitStack() as unused:
        side = unused.enter_context(
            closing(InferringFunctionSide(reference, role, takes, python, **hints.for_scripts))
        )
        if not side.infers():
            if crashes is not None and side.crash_with_mocks:
                crashes.append(side.crash_with_mocks)
            return None
        unused.pop_all()
    return side


def _only_mentions_a_reference(text: str) -> bool:
    """As `python run.py --transform data.py:val` does."""
    before = text.partition(":")[0]
    words = before.split()
    return len(words) > 1 and not os.path.exists(before) and shutil.which(words[0]) is not None  # noqa: PTH110


def _open_path(path: Path, label: str, role: Role, hints: Hints) -> Side:
    # A model's file says how it was trained, and nothing of what deployment does.
    has_recipe = role == "train" and is_recipe(path)
    if path.is_dir():
        wanted = Wanted(hints.model, hints.input_name)
        try:
            return DumpSide(path, label, role, hints.dumps, hints.photos, wanted)
        except SideError:
            # Dumps come first, since they may have been saved beside the model's config.
            if not has_recipe:
                raise
    if has_recipe:
        return RecipeSide(path, label)
    if path.suffix == ".py":
        raise SideError(
            f"Name the function or transform in it, as in {label}:preprocess, "
            f'or run it as a script: "python {shlex.quote(label)}".'
        )
    if path.suffix == ".rknn":
        raise SideError(f"A model is given with --rknn. {_FORMS}")
    if path.suffix.lower() in _DUMP_SUFFIXES:
        raise SideError(
            "For a dump, give the folder that holds it, and the photo that it is of with --images."
        )
    if path.suffix.lower() not in _SPEC_SUFFIXES and os.access(path, os.X_OK):
        if calls_rknn([str(path.absolute())]):
            return _open_application([os.path.join(os.curdir, label)], label, role, hints)  # noqa: PTH118
        raise SideError(f'Give a program with its arguments, in quotes: "{label} {{image}} {{output}}".')
    return CompiledSide(load_spec(path), role, label)


def _open_command(command: str, role: Role, python: str | None, hints: Hints) -> Side:
    argv, guarded = split_command(command), hints.hosts.guarded
    if "output" in placeholders(argv):
        return ProgramSide(open_program(argv, command, guarded), argv, command, role, hints.dumps)
    if is_script(argv):
        return ScriptSide(argv, command, role, python=python, **hints.for_scripts)
    if calls_rknn(argv) or (placeholders(argv) and can_be_started(argv[0])):
        return _open_application(argv, command, role, hints)
    if argv[0] in ("gunicorn", "waitress-serve", "hypercorn"):
        raise SideError("Name the application itself, as in --deploy server.py:app.")
    if argv[0] in ("ros2", "rosrun", "roslaunch"):
        raise SideError('Name the node\'s own file, as in --deploy "python my_package/node.py".')
    if placeholders(argv) or shutil.which(argv[0]):
        raise SideError(
            "A program needs {image}, the file that it reads, and {output}, the file that it writes the "
            "model's input buffer to. An application that calls the RKNN runtime needs only {image}."
        )
    raise SideError(_FORMS)


def _open_application(argv: Sequence[str], label: str, role: Role, hints: Hints) -> Side:
    wanted, guarded = Wanted(hints.model, hints.input_name), hints.hosts.guarded
    return ApplicationSide(
        argv, label, role, hints.dumps, wanted, hints.deployment, guarded, hints.may_answer
    )
