"""Recognising a command that runs a Python script, and making sure that the recorders get into it."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from preproc_guard.errors import SideError
from preproc_guard.sides.running import START_SECONDS, time_limit, users_python
from preproc_guard.worker.script_runs import ScriptRunner

_PYTHON = re.compile(r"(python|pypy)(\d+(\.\d+)?[a-z]?)?(\.exe)?")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_ENVIRONMENT_MANAGERS = {"conda", "mamba", "micromamba", "uv", "poetry", "pdm", "pipenv", "pixi"}
_MODULES = {"flask", "uvicorn"}
_LAUNCHERS = {"taskset", "nice", "timeout", "stdbuf", "sudo", *_ENVIRONMENT_MANAGERS}


@dataclass(frozen=True)
class ScriptCommand:
    environment: dict[str, str]
    launcher: list[str]
    """Words such as `conda run -n rknn`."""
    python: list[str]
    """From the interpreter or the script onward."""


def is_script(argv: Sequence[str]) -> bool:
    return parse_command(argv, os.environ) is not None


def open_runner(
    argv: Sequence[str], timeout: float | None, python: str | None = None, **settings: Any
) -> ScriptRunner:
    """Nothing runs yet."""
    command = parse_command(argv, os.environ)
    if command is None:
        raise SideError(
            f'{shlex.join(argv)} does not run a Python script. Write it as "python script.py ...".'
        )
    if os.name != "posix":
        raise SideError("Scripts can be checked on Linux and macOS only. On Windows, use WSL.")
    if "sudo" in (Path(word).name for word in command.launcher):
        raise SideError("Leave out sudo: it would drop the recorders, and a check touches no device.")
    words, environment = command.python, command.environment
    if python:
        if _is_python(words[0]) and words[0] not in ("python", "python3"):
            raise SideError(f"It names its interpreter, {words[0]}, and a flag names another. Keep one.")
        words = [python, *words[_is_python(words[0]) :]]
    elif not _is_python(words[0]) and not command.launcher:
        words = [*_interpreter_of(words[0], environment), *words]
    elif not command.launcher:
        words = [_find_python(words[0], environment), *words[1:]]
    words, environment = _without_isolation(words, environment)
    return ScriptRunner(
        [*command.launcher, *words], environment, timeout or time_limit(START_SECONDS), **settings
    )


def parse_command(argv: Sequence[str], inherited: Mapping[str, str]) -> ScriptCommand | None:
    words, environment = list(argv), dict(inherited)
    has_env = bool(words) and Path(words[0]).name == "env"
    del words[:has_env]
    while words:
        if _ASSIGNMENT.match(words[0]):
            name, _, value = words[0].partition("=")
            environment[name] = value
        elif has_env and words[0] in ("-i", "-", "--ignore-environment"):
            environment.clear()
        elif has_env and words[0] in ("-u", "--unset") and len(words) > 1:
            environment.pop(words.pop(1), None)
        elif not (has_env and words[0] in ("--", "-S")):
            break
        del words[0]
    if words and words[0] in _MODULES:
        words[:0] = "python", "-m"
    is_launched = bool(words) and Path(words[0]).name in _LAUNCHERS
    for start, word in enumerate(words if is_launched else words[:1]):
        if _is_python(word) or word.endswith(".py") or (start == 0 and "/" in word and _shebang(word)):
            return ScriptCommand(environment, words[:start], words[start:])
    return None


def _is_python(word: str) -> bool:
    return bool(_PYTHON.fullmatch(Path(word).name))


def _shebang(script: str) -> list[str]:
    """The interpreter and flags on the script's first line, if that is Python."""
    try:
        with Path(script).open("rb") as file:
            line = file.readline(512)
    except (OSError, ValueError):
        return []
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    return next((words[at:] for at, word in enumerate(words) if _is_python(word)), [])


def _interpreter_of(script: str, environment: dict[str, str]) -> list[str]:
    """The one that an executable script names, if it exists here. Else ours."""
    if not Path(script).is_file():
        raise SideError(f"There is no script {script}.")
    named = _shebang(script) if os.access(script, os.X_OK) else []
    is_there = named and shutil.which(named[0], path=environment.get("PATH"))
    return named if is_there else [users_python() or sys.executable]


def _find_python(word: str, environment: dict[str, str]) -> str:
    if found := shutil.which(word, path=environment.get("PATH")):
        return found
    if word in ("python", "python3"):  # Debian has no plain `python`.
        return users_python() or sys.executable
    raise SideError(f"Cannot find the interpreter {word}.")


def _without_isolation(words: list[str], environment: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """-E, -I and -S would keep the recorders out, so they go, and the environment is cleared instead."""
    words, at = list(words), 1
    while _is_python(words[0]) and at < len(words) and words[at].startswith("-"):
        flags, rest = re.split(r"(?=[cmWX-])|$", words[at][1:], maxsplit=1)
        if set(flags) & set("EI"):
            environment = {
                name: value for name, value in environment.items() if not name.startswith("PYTHON")
            }
        words[at] = "-" + flags.translate(str.maketrans("EIS", "usu")) + rest
        if rest.startswith(("c", "m")):
            break
        at += 2 if rest in ("W", "X") else 1
    return words, environment
