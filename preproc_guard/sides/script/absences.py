"""Running a script although this machine lacks its model, its video, or a package that no image meets."""

import re

from preproc_guard.errors import SideError
from preproc_guard.findings.collector import Topic
from preproc_guard.sides.base import Side
from preproc_guard.worker.recording import Recording
from preproc_guard.worker.scripts import ScriptWorker

_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
# Each costs a start of the script. With more, it is in the wrong environment.
_MOST_PACKAGES = 8
# A script may wait for ever on a package that does nothing. Most reach their first image well within this.
_SECONDS_WITHOUT_A_PACKAGE = 15.0


def discover_despite(side: Side, worker: ScriptWorker, first: Recording, size: tuple[int, int]) -> Recording:
    settings, packages, as_it_is = worker.runner.settings, list[str](), first
    timeout = worker.runner.timeout
    while not first.call and len(packages) < _MOST_PACKAGES:
        errors = (_NO_MODULE.fullmatch(each["error"]) for each in first.of_kind("crashed"))
        missing = next((each[1] for each in errors if each and each[1] not in packages), None)
        for each in first.of_kind("needs")[:1]:
            raise SideError(
                f"The script {side.info.label} needs {each['package']}, which its Python cannot import. "
                "Install it, or name another Python with --deploy-python. If it is your own module, run the "
                "check from the folder that you run the script from."
            )
        if missing:
            packages.append(missing)
            settings["absent_packages"] = packages
        elif first.of_kind("absent file") and not settings.get("has_every_file"):
            settings["has_every_file"] = True
        else:
            break
        worker.runner.start_again()
        worker.runner.timeout = min(timeout, _SECONDS_WITHOUT_A_PACKAGE) if packages else timeout
        first = worker.discover(*size)
        worker.runner.timeout = timeout
        if first.timed_out_after is not None:
            break
    if packages and not first.of_kind("read"):
        return as_it_is
    if packages:
        names = ", ".join(packages)
        side.skip(Topic.OTHER_CODE, f"What is not installed, and was given no image: {names}.")
    return first
