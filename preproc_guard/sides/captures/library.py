"""The capture library: its source, and a build of it for this machine."""

import os
import shlex
import subprocess
from pathlib import Path

from preproc_guard.errors import SideError

SOURCE = Path(__file__).parents[2] / "native" / "rknn_capture.c"
LIBRARY_NAME = "librknn_capture.so"
LIBRARY_VARIABLE = "PREPROC_GUARD_PRELOAD"
_HEADER = "rknn_api.h"
_SYSTEM_FOLDERS = (Path("/usr/local/include"), Path("/usr/include"), Path("/usr/include/rknn"))
_BUILD_SECONDS = 120
_KEPT_LINES = 8


def build_arguments(source: Path, include: Path, library: Path) -> list[str]:
    """To follow the compiler's name."""
    files = ["-I", str(include), "-o", str(library), str(source)]
    return ["-O2", "-shared", "-fPIC", *files, "-ldl", "-pthread"]


def find_library_or_header() -> Path:
    """A built library, or the folder of the SDK's header."""
    given = os.environ.get(LIBRARY_VARIABLE)
    if not given:
        if folder := next((each for each in _SYSTEM_FOLDERS if (each / _HEADER).is_file()), None):
            return folder
        raise SideError(
            "A program needs {output}, the file that it writes the model's input buffer to. To record an "
            f"unmodified RKNN application instead, set {LIBRARY_VARIABLE} to your SDK's {_HEADER}, or to the "
            "library that `preproc-guard preload` gives the source of."
        )
    path = Path(given).absolute()
    if path.name == _HEADER:
        path = path.parent
    try:
        if (path / _HEADER).is_file():
            return path
        with path.open("rb") as file:
            if file.read(4) == b"\x7fELF":
                return path
    except OSError:
        pass
    raise SideError(
        f"{LIBRARY_VARIABLE} is {given}, which is not a library, {_HEADER} or that file's folder."
    )


def place_library(found: Path, folder: Path) -> Path:
    """In `folder`, since LD_PRELOAD cannot hold a path with a space or a colon."""
    library = folder / LIBRARY_NAME
    if not found.is_dir():
        library.symlink_to(found)
        return library
    compiler = os.environ.get("CC", "").strip() or "cc"
    try:
        command = [*shlex.split(compiler), *build_arguments(SOURCE, found, library)]
        done = subprocess.run(command, capture_output=True, timeout=_BUILD_SECONDS, check=False)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise SideError(
            f"Cannot build the capture library with {compiler} (CC names it): {error}."
        ) from error
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()[:_KEPT_LINES]
        raise SideError("\n".join([f"The capture library does not build against {found / _HEADER}:", *lines]))
    return library
