"""Running a script without the board's files, its network, or a package that no image meets.

Each mock is put in place only after the script has failed without it.
"""

import re
from collections.abc import Iterator
from typing import Any

from preproc_guard.errors import SideError
from preproc_guard.findings.collector import Topic
from preproc_guard.sides.base import Side
from preproc_guard.sides.script import failures
from preproc_guard.worker.inside.absent import WINDOWS
from preproc_guard.worker.recording import Recording
from preproc_guard.worker.scripts import ScriptWorker

_NO_FOLDER = re.compile(r"ValueError: '(.+)' is not in list")
_ASKS_FOR_A_PACKAGE = re.compile("install|import|module|\u5b89\u88c5", re.IGNORECASE)  # Also in Chinese.
# Each costs a start of the script. With more, it is in the wrong environment.
_MOST_STARTS = 14
# A script may wait for ever on a package that does nothing. Most reach their first image well within this.
_SECONDS_WITHOUT_A_PACKAGE = 15.0


def discover_despite(side: Side, worker: ScriptWorker, first: Recording, size: tuple[int, int]) -> Recording:
    settings, timeout, as_it_is = worker.runner.settings, worker.runner.timeout, first
    for _ in range(_MOST_STARTS):
        remedies = (it for it in _remedies(first, settings) if settings.get(it[0]) != it[1])
        if first.call or not (remedy := next(remedies, None)):
            break
        settings.update([remedy])
        worker.runner.start_again()
        if settings.get("absent_packages") or as_it_is.timed_out_after is not None:
            worker.runner.timeout = min(timeout, _SECONDS_WITHOUT_A_PACKAGE)
        first = worker.discover(*size)
        worker.runner.timeout = timeout
    for each in [] if first.call else first.of_kind("needs")[:1]:
        if each["package"] in WINDOWS:
            reason = "It needs a value from its window, which is mocked."
            raise failures.script_error(side.info.label, first, f"{reason} {failures.NAME_A_FUNCTION}")
        raise SideError(
            f"The script {side.info.label} needs {each['package']}, which its Python cannot import. "
            "Install it, or name another Python with --deploy-python. If it is your own module, run the "
            "check from the folder that you run the script from."
        )
    # A script that only idles may have been waiting for what was mocked, so its first failure says more.
    is_idle = settings.get("absent_packages") and not first.crashed and not first.of_kind("stopped")
    if (is_idle or first.timed_out_after is not None) and not first.of_kind("read"):
        return as_it_is
    if names := ", ".join(settings.get("absent_packages", ())):
        side.skip(Topic.OTHER_CODE, f"What is not installed or has no device, and was mocked: {names}.")
    if files := "; ".join(dict.fromkeys(each["what"] for each in first.of_kind("replaced file"))):
        side.skip(Topic.OTHER_CODE, f"What only the board has: {files}.")
    if settings.get("mocks_network"):
        side.skip(Topic.OTHER_CODE, "What the network would answer, since it was mocked.")
    return first


def _remedies(failed: Recording, settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Settings that may help, the likeliest first."""
    errors = [each["error"] for each in failed.of_kind("crashed")]
    mocked = settings.get("absent_packages", [])
    for package in _missing(failed, errors):
        if package not in mocked:
            yield "absent_packages", [*mocked, package]
    for found in filter(None, map(_NO_FOLDER.fullmatch, errors)):
        if any("sys.path" in line for line in failed.output):
            yield "folder_name", found[1]
    if failed.of_kind("absent file"):
        yield "has_every_file", True
    if failed.of_kind("unreachable"):
        yield "mocks_network", True
    says_so = _ASKS_FOR_A_PACKAGE.search(" ".join(failed.output))
    if says_so and failed.status > 0 and not failed.of_kind("read") and not errors:
        # It caught the ImportError, and left.
        for each in failed.of_kind("not found")[-1:]:
            yield "absent_packages", list(dict.fromkeys([*mocked, each["package"]]))


def _missing(failed: Recording, errors: list[str]) -> Iterator[str]:
    for error in errors:
        if found := re.fullmatch(r"ModuleNotFoundError: No module named '([\w.]+)'", error):
            yield found[1]
        if found := re.match(r"ImportError: cannot import name '(\w+)' from '([\w.]+)' \(unknown loc", error):
            yield f"{found[2]}.{found[1]}"
        if error.startswith("SerialException"):
            yield "serial"
    if not failed.of_kind("read"):  # An installed Qt has no screen, or waits for a click.
        yield from (each["package"] for each in failed.of_kind("window"))
