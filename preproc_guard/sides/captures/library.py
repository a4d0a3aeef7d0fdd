"""The capture library: its source, and a build of it for this machine."""

import os
from pathlib import Path

from preproc_guard.errors import SideError
from preproc_guard.mock.building import NATIVE
from preproc_guard.mock.machines import Processor, read_elf, run_compiler

SOURCE = NATIVE / "rknn_capture.c"
LIBRARY_NAME = "librknn_capture.so"
LIBRARY_VARIABLE = "PREPROC_GUARD_PRELOAD"
"""Makes `check` record an application over its own runtime, in place of the mocks.

Give the built capture library. Or give your `rknn_api.h` or its folder, and `$CC` or `cc` builds one.
"""
_HEADER = "rknn_api.h"


def build_arguments(source: Path, include: Path, library: Path) -> list[str]:
    """To follow the compiler's name."""
    files = ["-I", str(include), "-o", str(library), str(source)]
    return ["-O2", "-shared", "-fPIC", *files, "-ldl", "-pthread"]


def place_library(machine: Processor, folder: Path) -> Path:
    """In `folder`, since LD_PRELOAD cannot hold a path with a space or a colon."""
    given, library = os.environ.get(LIBRARY_VARIABLE), folder / LIBRARY_NAME
    path = Path(given or NATIVE / "include").absolute()
    include = path.parent if path.name == _HEADER else path
    if (include / _HEADER).is_file():
        command = [*machine.compiler(), *build_arguments(SOURCE, include, library)]
        run_compiler(command, f"The capture library does not build against {include / _HEADER}")
    elif read_elf(str(path)):
        library.symlink_to(path)
    else:
        raise SideError(
            f"{LIBRARY_VARIABLE} is {given}, which is not a library, {_HEADER} or that file's folder."
        )
    return library
