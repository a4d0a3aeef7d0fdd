"""A project's saved checks: preproc-guard.toml, or `[tool.preproc-guard]` in pyproject.toml."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from preproc_guard.discover.result import ProposedCheck
from preproc_guard.discover.tree import relative
from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import write_file
from preproc_guard.text import read_text
from preproc_guard.words import did_you_mean, quoted, wrapped

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE_NAME = "preproc-guard.toml"
_PYPROJECT = "pyproject.toml"
_FORMAT_VERSION = 1
# A check takes about 500 bytes with its comment, so this holds two thousand.
_MOST_BYTES = 1 << 20
_EXAMPLE = 'args = ["check", "yolov8", "--deploy", "python infer.py"]'


class SavedCheck(NamedTuple):
    cwd: Path
    args: tuple[str, ...]


class ProjectConfiguration(NamedTuple):
    path: Path
    checks: tuple[SavedCheck, ...]


def find_configuration(folder: Path) -> ProjectConfiguration | None:
    """In the folder or above it. It names code to run, so the search never leaves the git repository."""
    folders = [folder, *folder.parents]
    top = next((at for at, each in enumerate(folders) if (each / ".git").exists()), 0)
    for each in folders[: top + 1]:
        for path in (each / FILE_NAME, each / _PYPROJECT):
            if path.exists() and (found := read_configuration(path)):
                return found
    return None


def read_configuration(path: Path) -> ProjectConfiguration | None:
    """None for a pyproject.toml that says nothing of preproc-guard."""
    table = _table(path)
    if table is None:
        return None
    heading = "[[tool.preproc-guard.checks]]" if path.name == _PYPROJECT else "[[checks]]"
    if not isinstance(table, dict):
        raise PreprocGuardError(f"{path}: `tool.preproc-guard` must be a table.")
    version = table.get("version")
    if type(version) is int and version > _FORMAT_VERSION:
        raise PreprocGuardError(f"{path} has format version {version}, which needs a newer preproc-guard.")
    _refuse_other_keys(table, ("version", "checks"), str(path))
    if type(version) is not int or version != _FORMAT_VERSION:
        raise PreprocGuardError(f"{path} needs `version = {_FORMAT_VERSION}`, above its checks.")
    checks = table.get("checks")
    if not checks or not isinstance(checks, list) or not all(isinstance(each, dict) for each in checks):
        raise PreprocGuardError(f"{path} lists no checks. Write {heading} above each, and then {_EXAMPLE}.")
    return ProjectConfiguration(
        path, tuple(_check(each, path.parent, f"{path}, check {at}") for at, each in enumerate(checks, 1))
    )


def _table(path: Path) -> Any:
    text = read_text(path, max_bytes=_MOST_BYTES)
    if path.name == _PYPROJECT and "preproc-guard" not in text:
        return None
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise PreprocGuardError(f"{path} is not valid TOML: {error}.") from None
    if path.name != _PYPROJECT:
        return document
    tools = document.get("tool")
    return tools.get("preproc-guard") if isinstance(tools, dict) else None


def _check(table: dict[str, Any], folder: Path, where: str) -> SavedCheck:
    _refuse_other_keys(table, ("cwd", "args"), where)
    cwd, args = table.get("cwd", "."), table.get("args")
    if not isinstance(cwd, str) or "\0" in cwd:
        raise PreprocGuardError(f"{where}: `cwd` must be a folder's name in quotes.")
    if not isinstance(args, list) or not all(isinstance(each, str) and "\0" not in each for each in args):
        raise PreprocGuardError(f"{where}: `args` must be a list of words in quotes, as in {_EXAMPLE}.")
    if args[:1] != ["check"]:
        raise PreprocGuardError(f'{where}: `args` must start with "check", as in {_EXAMPLE}.')
    return SavedCheck(folder / cwd, tuple(args))


def _refuse_other_keys(table: dict[str, Any], known: Sequence[str], where: str) -> None:
    for key in sorted(table.keys() - set(known)):
        raise PreprocGuardError(
            f"{where}: {quoted(key)} is not a key. {did_you_mean(key, known)}"
            f"The keys are {' and '.join(known)}."
        )


def worth_saving(checks: Sequence[ProposedCheck]) -> list[ProposedCheck]:
    """The programs that nothing is known to stop, each at most once. Failing those, the best check."""
    return [each for each in checks if not each.obstacles and not each.is_a_method] or list(checks[:1])


def save_configuration(folder: Path, checks: Sequence[ProposedCheck], overwrite: bool) -> Path:
    path, pyproject = folder / FILE_NAME, folder / _PYPROJECT
    if not overwrite and path.exists():
        raise PreprocGuardError(f"{path} already exists. Pass --force to replace it.")
    if not overwrite and pyproject.exists() and _table(pyproject) is not None:
        raise PreprocGuardError(
            f"{pyproject} already lists checks, and {FILE_NAME} would hide them. "
            "Pass --force to write it anyway."
        )
    lines = ["# `preproc-guard check` runs these checks, each in its folder.", f"version = {_FORMAT_VERSION}"]
    for each in checks:
        notes = [line for text in (each.reason, *each.obstacles) for line in wrapped("# ", text, 0)]
        lines += ["", *(line if line.startswith("# ") else f"# {line}" for line in notes), "[[checks]]"]
        lines += [f"cwd = {_string(relative(Path(each.cwd), folder))}"]
        lines += [f"args = [{', '.join(map(_string, each.args))}]"]
    write_file(path, "\n".join(lines) + "\n", overwrite=overwrite)
    return path


def _string(text: str) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise PreprocGuardError(
            f"Cannot save {quoted(text)}: TOML holds only names that are UTF-8. Rename it."
        )
    # TOML's escapes are JSON's, but it also forbids a bare DEL.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
