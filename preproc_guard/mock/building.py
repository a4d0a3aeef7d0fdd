"""Compiling the mocks and the harness for a machine, once."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import replacing
from preproc_guard.mock.machines import Processor, run_compiler

NATIVE = Path(__file__).parents[1] / "native"
RUNTIME, RGA, HARNESS = "librknnrt.so", "librga.so", "libpreproc_guard_harness.so"
OTHER_NAMES = {"librknnmrt.so": RUNTIME, "librknn_api.so": RUNTIME, "librga.so.2": RGA}
_SOURCES = {
    RUNTIME: ("mock/runtime.c", "mock/description.c", "mock/outputs.c", "mock/memory.c"),
    RGA: ("mock/rga.c", "mock/rga_jobs.c", "mock/rga_pixels.c"),
    HARNESS: (
        "harness/runs.c",
        "harness/files.c",
        "harness/video.c",
        "harness/windows.c",
        "harness/drawing.c",
    ),
}
# An exception of OpenCV's passes through the harness. The libraries define `open`, which fortifying inlines.
_FLAGS = (
    "-O2",
    "-shared",
    "-fPIC",
    "-fexceptions",
    "-U_FORTIFY_SOURCE",
    "-D_GNU_SOURCE",
    "-DPREPROC_GUARD_MOCK",
)
_C_LIBRARY = ("libc.so.6", "libdl.so.2", "libpthread.so.0")


def place_libraries(machine: Processor, folder: Path) -> None:
    """All three, and links under the other names that programs know them by."""
    compiler, libraries = machine.compiler(), _c_library(machine)
    cache = _cache_for([*compiler, *libraries])
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: _place(name, compiler, libraries, folder, cache), _SOURCES))
    for name, library in OTHER_NAMES.items():
        (folder / name).symlink_to(library)


def _place(name: str, compiler: Sequence[str], libraries: Sequence[str], folder: Path, cache: Path) -> None:
    with suppress(OSError):
        shutil.copy(cache / name, folder / name)
        return
    sources = [str(NATIVE / each) for each in ("events.c", *_SOURCES[name])]
    includes = f"-I{NATIVE}", f"-I{NATIVE / 'include'}"
    command = [*compiler, *_FLAGS, *includes, *sources, f"-Wl,-soname,{name}", "-o", str(folder / name)]
    run_compiler([*command, *libraries], f"{compiler[0]} cannot build the mock {name}")
    with suppress(PreprocGuardError, OSError), replacing(cache / name) as draft:  # The cache only saves time.
        shutil.copy(folder / name, draft)


def _c_library(machine: Processor) -> list[str]:
    """A board's is often older than the compiler's own, and lacks the versions of symbols that this has."""
    if machine.arch and machine.sysroot:
        folders = (
            f"lib/{machine.arch.triplet}",
            f"usr/lib/{machine.arch.triplet}",
            "lib",
            "lib64",
            "usr/lib",
        )
        for folder in folders:
            files = [machine.sysroot / folder / name for name in _C_LIBRARY]
            if files[0].exists():
                found = [str(each) for each in files if each.exists()]
                return ["-nodefaultlibs", "-Wl,--as-needed", *found, "-lc_nonshared", "-lgcc_s", "-lgcc"]
    return ["-ldl", "-pthread"]


def _cache_for(words: Sequence[str]) -> Path:
    """Named by all that the libraries are made from."""
    digest = hashlib.sha256(repr([*words, *_FLAGS, os.uname().machine]).encode())
    for file in filter(None, (shutil.which(word, os.R_OK) for word in words)):
        digest.update(str(Path(file).stat().st_mtime_ns).encode())
    for source in sorted(NATIVE.rglob("*.[ch]")):
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111  It never raises.
    return Path(home, "preproc-guard", f"mock-{digest.hexdigest()[:16]}")
