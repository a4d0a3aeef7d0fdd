"""`preproc-guard demo`."""

import difflib
import shlex
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from preproc_guard.cli import output
from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import write_file

EXAMPLES = ("preproc-guard demo", "preproc-guard demo my-demo")

_FAULTY_CONSTANTS = ("--mean-values", "0.485,0.456,0.406", "--std-values", "0.229,0.224,0.225")
_FIXED_CONSTANTS = ("--mean-values", "123.675,116.28,103.53", "--std-values", "58.395,57.12,57.375")
_DIFF_STYLES = {"-": "red", "+": "green"}


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="FOLDER", help="A new or empty folder. Default: a temporary one."),
    ] = None,
) -> int:
    """Check a small faulty deployment, fix it, and check again."""
    folder = _fresh(folder)
    _copy("preprocess.yaml", folder / "preprocess.yaml")
    faulty = _copy("deploy.py.txt", folder / "deploy.py")
    output.say(
        "1. A model was trained as preprocess.yaml says, and is deployed with this deploy.py:\n", "bold"
    )
    output.say(faulty)
    output.say(f"$ cd {shlex.quote(str(folder))}", "bold cyan")
    _check(folder, "deploy.py", _FAULTY_CONSTANTS, expected_exit_code=1)

    fixed = _copy("deploy_fixed.py.txt", folder / "deploy_fixed.py")
    output.say(
        "\n2. Apply the fixes, as deploy_fixed.py, and give the NPU its constants in 0-255 units:\n", "bold"
    )
    for line in difflib.unified_diff(
        faulty.splitlines(), fixed.splitlines(), "deploy.py", "deploy_fixed.py", lineterm=""
    ):
        output.say(line, _DIFF_STYLES.get(line[:1], ""))
    output.say("\n3. Check again:\n", "bold")
    _check(folder, "deploy_fixed.py", _FIXED_CONSTANTS, expected_exit_code=0)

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


def _check(folder: Path, file: str, constants: tuple[str, ...], *, expected_exit_code: int) -> None:
    arguments = ["check", "preprocess.yaml", "--deploy", f"{file}:preprocess"]
    arguments += ["--data-format", "nhwc", *constants]
    output.say(f"$ preproc-guard {shlex.join(arguments)}\n", "bold cyan")
    code = subprocess.run(
        [sys.executable, "-m", "preproc_guard", *arguments], cwd=folder, check=False
    ).returncode
    if code != expected_exit_code:
        raise PreprocGuardError(
            f"The demo's check exited with {code}, where {expected_exit_code} was expected."
        )
    output.say(f"(exit code {code})", "dim")
