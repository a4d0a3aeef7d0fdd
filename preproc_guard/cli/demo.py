"""`preproc-guard demo`."""

import os
import shlex
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from preproc_guard.cli import output, progress
from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import write_file

EXAMPLES = ("preproc-guard demo", "preproc-guard demo my-demo")

_SIDES = ("preprocess.yaml", "--deploy", "python deploy.py", "--convert", "python convert.py")


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="FOLDER", help="A new or empty folder. Default: a temporary one."),
    ] = None,
) -> int:
    """Check a small faulty deployment, fix it, and check again."""
    folder = _fresh(folder)
    _copy("preprocess.yaml", folder / "preprocess.yaml")
    output.say(
        "1. A model was trained as preprocess.yaml says, and is converted and deployed like this:\n", "bold"
    )
    for name in ("convert.py", "deploy.py"):
        output.say(_copy(f"{name}.txt", folder / name))
    output.say(f"$ cd {shlex.quote(str(folder))}", "bold cyan")
    _run(folder, "check", *_SIDES, expected_exit_code=1)
    output.say("\n2. Fix it:\n", "bold")
    _run(folder, "fix", *_SIDES, "--write", expected_exit_code=0)
    output.say("\n3. Check again:\n", "bold")
    _run(folder, "check", *_SIDES, expected_exit_code=0)

    output.say(f"\nThe files are in {folder}. For your own code:", "bold")
    output.say(
        "  preproc-guard check --train train.py:val_transform --deploy infer.py:preprocess --rknn model.rknn"
    )
    return 0


def _fresh(folder: Path | None) -> Path:
    if folder is None:
        return Path(tempfile.mkdtemp(prefix="preproc-guard-demo-"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PreprocGuardError(f"{folder} already exists and is not an empty folder. Choose another name.")
    return folder


def _copy(name: str, destination: Path) -> str:
    text = (resources.files("preproc_guard.cli") / "demo_files" / name).read_text(encoding="utf-8")
    write_file(destination, text, overwrite=False)
    return text


def _run(folder: Path, *arguments: str, expected_exit_code: int) -> None:
    output.say(f"$ preproc-guard {shlex.join(arguments)}\n", "bold cyan")
    # So that `python` is the one that has OpenCV.
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
    }
    command = [sys.executable, "-m", "preproc_guard", *arguments]
    progress.stop()
    code = subprocess.run(
        command, cwd=folder, env=environment, stderr=subprocess.STDOUT, check=False
    ).returncode
    if code != expected_exit_code:
        raise PreprocGuardError(
            f"The demo's {arguments[0]} exited with {code}, where {expected_exit_code} was expected."
        )
    output.say(f"(exit code {code})", "dim")
