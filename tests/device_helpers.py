"""What the tests of `preproc-guard device` share. tests/board holds their application and mocks."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from preproc_guard.cli.main import app

BOARD = Path(__file__).parent / "board"
SPEC, APP, MOCK_NPU = BOARD / "preprocess.yaml", BOARD / "app", BOARD / "npu"
MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
ARM_ROOT = Path(os.environ.get("ARM64_ROOT") or BOARD.parents[1] / ".venv-arm64").absolute()
ARM_PYTHON = ARM_ROOT / "usr/bin/board-python"

needs_arm = pytest.mark.skipif(not ARM_PYTHON.exists(), reason="needs the Python from .ci/prepare-arm64")


def device(*words):
    return CliRunner().invoke(app, ["device", *map(str, words)])


def start_device(*words):
    """As its own process, so that it can be interrupted."""
    command = [sys.executable, "-m", "preproc_guard", "device", *map(str, words)]
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts its background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def parsed(result):
    assert result.exit_code in (0, 1, 3), result.output
    report = json.loads(result.stdout)
    assert result.exit_code == {"match": 0, "mismatch": 1, "inconclusive": 3}[report["verdict"]]
    return report


def errors(report):
    return sorted(each["code"] for each in report["findings"] if each["severity"] == "error")


def refusal(result):
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    assert "Unexpected" not in result.stderr
    return result.stderr


def bundle(folder, deploy, *flags, spec=SPEC):
    result = device("bundle", spec, "--deploy", deploy, "--output", folder, *flags)
    assert result.exit_code == 0, result.output
    return folder


def run_bundle(folder, *flags, python=sys.executable, workdir=APP, npu=MOCK_NPU, fault=""):
    environment = {**os.environ, "PYTHONPATH": str(npu or ""), "NPU_MOCK_FAULT": fault}
    command = [python, folder / "run.py", *flags]
    return subprocess.run(command, cwd=workdir, env=environment, capture_output=True, text=True)


def report_of(folder, **run):
    done = run_bundle(folder, **run)
    assert done.returncode == 0, done.stderr
    return parsed(device("report", folder, "--json"))


def spec_with(folder, old, new):
    assert old in SPEC.read_text()
    (folder / "spec.yaml").write_text(SPEC.read_text().replace(old, new))
    return folder / "spec.yaml"


class Board:
    """Folders that stand for a board's, with names that a shell would trip on."""

    def __init__(self, folder, python=sys.executable, npu=MOCK_NPU):
        self.home = folder / "it's a $(board); ok"
        self.app, self.scratch, self.python = (self.home / name for name in ("my app", "scratch", "py thon"))
        shutil.copytree(APP, self.app, ignore=shutil.ignore_patterns("__pycache__"))
        self.scratch.mkdir()
        variable = shlex.quote(str(npu or ""))
        self.python.write_text(f'#!/bin/sh\nPYTHONPATH={variable} exec {shlex.quote(str(python))} "$@"\n')
        self.python.chmod(0o755)
        self.flags = ["--python", self.python, "--workdir", self.app, "--scratch", self.scratch]

    @property
    def is_clean(self):
        return not any(self.scratch.iterdir()) and not any(self.app.glob("__pycache__"))

    def hanging_processes(self):
        """Waits until prepare.py:hangs runs. Gives its process's id and the runner's."""
        wait_until(lambda: any(self.scratch.glob("*/*/tmp/started")))
        return [int(each) for each in next(self.scratch.glob("*/*/tmp/started")).read_text().split()]


def process_status(pid):
    """Its state and its parent."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "Z", 0
    return state, int(parent)


def has_ended(pid):
    return process_status(pid)[0] == "Z"


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
