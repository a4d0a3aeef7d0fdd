"""Saying in one line what users' code raised, and where."""

from __future__ import annotations

import logging
import os
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import NoAnswerError, RaisedError, WorkerError
from ..inside import job
from ..naming import shown

USER_ERRORS = (Exception, SystemExit)
"""Everything that users' code may raise, except Ctrl-C."""

LOGGER = "preproc_guard.worker"
_LONGEST_MESSAGE = 300
_NOT_THE_USERS = (str(Path(__file__).parents[2]), sysconfig.get_path("stdlib"))


def is_library(file: str) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return file.startswith(("<", *(folder + os.sep for folder in _NOT_THE_USERS))) or is_installed


def place(file: str, line: int | None) -> str:
    """From the folder that the process started in, since the user's code may leave it."""
    return shown(file, job.settings.get("cwd")) + (f":{line}" if line else "")


def describe(error: BaseException) -> str:
    """For example `ValueError: too small (deploy.py:12)`, with the innermost line that is the user's."""
    logging.getLogger(LOGGER).debug("The side raised:", exc_info=error)
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} ({place(error.filename, error.lineno)})"
    message = " ".join(str(error).split())
    if len(message) > _LONGEST_MESSAGE:
        message = message[:_LONGEST_MESSAGE] + "..."
    text = f"{type(error).__name__}: {message}" if message else type(error).__name__
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not is_library(frame.f_code.co_filename):
            return f"{text} ({place(frame.f_code.co_filename, line)})"
    return text


def guarded(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the user's code."""
    try:
        return function(*args, **kwargs)
    except (WorkerError, NoAnswerError):
        raise
    except USER_ERRORS as error:
        raise RaisedError(f"raised {describe(error)}") from error
