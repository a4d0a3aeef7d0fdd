"""`preproc-guard scan`."""

import gc
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from preproc_guard.cli import options, output
from preproc_guard.errors import PreprocGuardError
from preproc_guard.words import counted, printable, some, wrapped

if TYPE_CHECKING:
    from preproc_guard.discover.result import ProposedCheck, ScanResult

EXAMPLES = ("preproc-guard scan", "preproc-guard scan my-project/ --save")
_SAVE = "Write the checks to preproc-guard.toml, for a bare `preproc-guard check`."
_NOTHING = (
    "No script here gives an image to RKNN, and no CMake project does. "
    "For a function, a program or dumps, see `preproc-guard check --help`."
)
# About two screens. A model zoo has a hundred.
_MOST_SHOWN = 8
_MOST_NAMED = 3


def scan(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's folder.")] = Path(),
    as_json: options.Json = False,
    save: Annotated[bool, options.flag("--save", _SAVE)] = False,
    force: Annotated[bool, options.flag("--force", "Let --save replace the checks that are saved.")] = False,
    verbose: Annotated[
        bool, options.flag("--verbose", "Show every check and file that was found.", "-v")
    ] = False,
) -> int:
    """Find the checks that are worth running in a project, and print them, best first.

    Pairs deployment scripts and CMake projects with their models, conversion scripts and training recipes. It
    reads your files, and runs none of them.
    """
    from preproc_guard.discover.configuration import save_configuration, worth_saving
    from preproc_guard.discover.scanning import scan_folder

    # Syntax trees are many small objects that all stay, and searching them for garbage doubles the time.
    gc.disable()
    try:
        result = scan_folder(folder)
    finally:
        gc.enable()
    saved = ""
    if save:
        checks = worth_saving(result.checks or result.applications)
        if not checks:
            raise PreprocGuardError(f"There is nothing to save. {_NOTHING}")
        path = save_configuration(Path(result.root), checks, force)
        saved = f"Wrote {counted(len(checks), 'check')} to {printable(_from_here(path))}\n"
    if as_json:
        output.show_json(result)
    else:
        _show(result, verbose)
    output.write(saved, to_stderr=True)
    return 0


def _show(result: "ScanResult", verbose: bool) -> None:
    if not result.checks and not result.applications:
        output.say(_NOTHING + "\n")
    _show_checks("Python", result.checks, verbose)
    _show_checks("C and C++, built for this PC", result.applications, verbose)
    if (
        (result.checks or result.skipped)
        and not result.applications
        and all(it.obstacles for it in result.checks)
    ):
        from preproc_guard.sides.script.failures import NAME_A_FUNCTION

        output.say(f"No Python here is sure to run on this machine. {NAME_A_FUNCTION}")
    found = {
        "models": [each.path + (f" ({each.size})" if each.size else "") for each in result.models],
        "conversions": result.conversions,
        "recipes": [each.side for each in result.recipes],
        "skipped": [each.removesuffix(".") for each in result.skipped],
    }
    for label, items in found.items():
        if items:
            output.say(
                "\n".join(wrapped(f"{label:>11}: ", some(items, len(items) if verbose else _MOST_NAMED)))
            )


def _show_checks(title: str, checks: Sequence["ProposedCheck"], verbose: bool) -> None:
    if checks:
        output.say(f"{title}: {counted(len(checks), 'check')}, best first\n", "bold")
    shown = checks if verbose else checks[:_MOST_SHOWN]
    for number, check in enumerate(shown, 1):
        label = f"{number}. "
        margin = " " * len(label)
        output.say("\n".join(wrapped(label, check.reason)))
        for each in check.obstacles:
            output.say("\n".join(wrapped(f"{margin}It may not run yet: ", each, len(margin))), "yellow")
        steps = [*getattr(check, "build", ()), ("preproc-guard", *check.args)]
        place = _from_here(Path(check.cwd))
        lines = [printable(shlex.join(each)) for each in [*[("cd", place)] * (place != "."), *steps]]
        command = f" &&\n{margin} ".join(lines)
        # In a subshell, so that the next command can be pasted too.
        output.say(f"{margin}({command})\n" if place != "." else f"{margin}{command}\n", "cyan")
    if len(shown) < len(checks):
        output.say(f"--verbose shows {len(checks) - len(shown)} more.\n")


def _from_here(path: Path) -> str:
    from preproc_guard.discover.tree import relative

    return relative(path, Path.cwd()) if path.is_relative_to(Path.cwd()) else str(path)
