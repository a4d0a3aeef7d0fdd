"""Warnings that the package's own work is known to give. Python keeps one list of filters for all threads."""

import warnings
from contextlib import ExitStack

from preproc_guard.worker.functions.quiet import Shared


def _ignore(undo: ExitStack) -> None:
    undo.enter_context(warnings.catch_warnings())
    # A side may give NaN and infinity, which the measurements expect.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module=r"(preproc_guard|numpy)\.")
    warnings.filterwarnings("ignore", ".*(multi-threaded|invalid (escape|decimal|octal))")


EXPECTED_WARNINGS_OFF = Shared(_ignore)
