"""A bare `preproc-guard check`, which runs the project's saved checks."""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import typer
from pydantic import Field

from preproc_guard.cli import output
from preproc_guard.cli.options import with_groups
from preproc_guard.discover.configuration import FILE_NAME, SavedCheck, find_configuration
from preproc_guard.discover.tree import relative
from preproc_guard.errors import PreprocGuardError
from preproc_guard.records import Record
from preproc_guard.reports.model import Report
from preproc_guard.words import counted, printable

# Worst first. A check that did not run may hide anything, and an undecided one has shown no error.
_OUTCOMES = {2: "could not run", 1: "mismatch", 3: "inconclusive", 0: "match"}


class SavedCheckResult(Record):
    cwd: str
    args: tuple[str, ...]
    exit_code: int
    report: Report | None = None
    error: str | None = None
    """Why it could not run."""


class SavedChecksReport(Record):
    """What a bare `check --json` prints, even if a check could not run."""

    schema_version: Literal[1] = Field(1, alias="schema")
    configuration: str
    """The file that holds the checks."""
    exit_code: int
    """The worst of the checks' codes: 2, then 1, 3 and 0."""
    checks: tuple[SavedCheckResult, ...]


def run_saved_checks(run: Callable[..., Report], extra: Sequence[str], as_json: bool, verbose: bool) -> int:
    """`run` takes the options of one check, and `extra` are added to each."""
    configuration = find_configuration(Path.cwd())
    if configuration is None:
        raise PreprocGuardError(
            "Give a spec, or both --train and --deploy.\n"
            f"`preproc-guard scan` finds the checks for this folder, and --save keeps them in {FILE_NAME}."
        )
    parser = typer.Typer(add_completion=False)
    parser.command(add_help_option=False, context_settings={"allow_extra_args": True})(with_groups(run))
    command, results = typer.main.get_command(parser), []
    for saved in configuration.checks:
        if not as_json:
            line = f"In {relative(saved.cwd, Path.cwd())}: {shlex.join(['preproc-guard', *saved.args])}"
            output.say(printable(line), "bold")
        results.append(result := _run(command, saved._replace(args=(*saved.args, *extra))))
        if result.error:
            output.show_error(f"{configuration.path.name}, check {len(results)}: {result.error}")
        if not as_json:
            if result.report:
                output.show_report(result.report, False, verbose)
            output.say()
    codes = [each.exit_code for each in results]
    worst = next(code for code in _OUTCOMES if code in codes)
    if as_json:
        whole = SavedChecksReport(
            configuration=str(configuration.path), exit_code=worst, checks=tuple(results)
        )
        output.show_json(whole)
    else:
        counts = ", ".join(f"{codes.count(code)} {word}" for code, word in _OUTCOMES.items() if code in codes)
        output.say(f"{counted(len(codes), 'saved check')}: {counts}", "bold")
    return worst


def _run(command: Any, saved: SavedCheck) -> SavedCheckResult:
    def failed(why: str) -> SavedCheckResult:
        return SavedCheckResult(cwd=str(saved.cwd), args=saved.args, exit_code=2, error=why)

    before = Path.cwd()
    try:
        os.chdir(saved.cwd)
    except OSError as error:
        return failed(f"Cannot enter {saved.cwd}: {error.strerror}.")
    try:
        # Not `main`, which would turn Ctrl-C into an exit code of its own.
        with command.make_context("check", list(saved.args[1:])) as context:
            report = command.invoke(context)
    except PreprocGuardError as error:
        return failed(str(error))
    except Exception as error:
        if not hasattr(
            error, "format_message"
        ):  # Typer's versions keep their usage errors in different places.
            raise
        return failed(error.format_message())
    finally:
        os.chdir(before)
    return SavedCheckResult(cwd=str(saved.cwd), args=saved.args, exit_code=report.exit_code, report=report)
