"""Building the capture library, the mock runtime and the sample application, and running them."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from typer.testing import CliRunner

from preproc_guard.cli.main import app
from preproc_guard.sides.captures.format import load_capture

SOURCES = Path(__file__).parent / "capture"
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]
COMPILERS = {"x86-64": "cc", "aarch64": "aarch64-linux-gnu-gcc"}
MODEL = b"RKNN, but only to the mock"


@dataclass(frozen=True)
class Build:
    folder: Path
    machine: str

    @property
    def library(self):
        return self.folder / "librknn_capture.so"

    def command(self, options, model=None):
        return shlex.join([str(self.folder / "app"), str(model or self.folder / "m.rknn"), options, "{ppm}"])

    def run(self, options, images, captures=None, model=None, prefix=(), **settings):
        """Under the library if there is a folder for `captures`."""
        start, variables = [], {f"PREPROC_GUARD_CAPTURE_{k.upper()}": str(v) for k, v in settings.items()}
        if self.machine == "aarch64":
            start = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
        if captures:
            variables["PREPROC_GUARD_CAPTURE_DIR"] = str(captures)
            start += ["-E" if start else "env", f"LD_PRELOAD={self.library}"]
        argv = [*prefix, *start, self.folder / "app", model or self.folder / "m.rknn", options, *images]
        return subprocess.run(argv, env=os.environ | variables, capture_output=True, timeout=60, check=False)


@cache
def build(root, machine):
    """The library is built by the very line that `preload` prints."""
    folder, cc = root / f"capture-{machine}", [COMPILERS[machine], *WARNINGS]
    printed = CliRunner().invoke(app, ["preload", str(folder)]).output
    line = next(shlex.split(each) for each in printed.splitlines() if each.startswith("  cc "))
    ours = [*cc, "-O1", f"-I{SOURCES}", "-pthread"]
    for command in (
        [*cc, *(SOURCES if word == "SDK/include" else word for word in line[1:])],
        [*ours, "-shared", "-fPIC", SOURCES / "runtime.c", "-o", "librknnrt.so"],
        [*ours, SOURCES / "app.c", "-L.", "-lrknnrt", "-Wl,-rpath,$ORIGIN", "-o", "app"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    (folder / "m.rknn").write_bytes(MODEL)
    return Build(folder, machine)


def captures_in(folder):
    return [load_capture(file) for file in sorted(folder.glob("*.rkcap"))]
