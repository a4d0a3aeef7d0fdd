"""The package works as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import ROOT

UV = os.environ.get("UV") or shutil.which("uv")

SIDE = """
import numpy, pytest
from PIL import Image
def prepare(path):
    return numpy.asarray(Image.open(path).convert("RGB").resize((224, 224), Image.BILINEAR))[None]
"""

pytestmark = pytest.mark.skipif(not UV, reason="needs uv, which `make test` provides")


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # Without bytecode, each process of a check would compile numpy again.
    environment |= {"TMPDIR": str(cwd), "UV_COMPILE_BYTECODE": "1"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def new_environment(folder):
    run(UV, "venv", "--no-project", "--python", sys.executable, "venv", cwd=folder)
    return folder / "venv" / "bin" / "python"


def assert_works(python, folder):
    loaded = run(python, "-c", "import cv2; print(open('/proc/self/maps').read())", cwd=folder)
    assert "libGL" not in loaded
    location = run(python, "-c", "import preproc_guard; print(preproc_guard.__file__)", cwd=folder)
    assert Path(location.strip()).resolve().is_relative_to(folder.resolve())
    command = python.with_name("preproc-guard")
    listing = run(command, "specs", cwd=folder)
    assert [path.stem for path in (ROOT / "specs").glob("*.yaml") if path.stem not in listing] == []
    assert "preproc-guard check" in run(command, "demo", cwd=folder)


def test_a_wheel_works_as_an_isolated_tool(tmp_path, monkeypatch):
    # uv builds the wheel from the source archive, so this covers both.
    run(UV, "build", "--python", sys.executable, "--out-dir", "dist", ROOT, cwd=tmp_path)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    monkeypatch.setenv("UV_TOOL_DIR", str(tmp_path / "tools"))
    monkeypatch.setenv("UV_TOOL_BIN_DIR", str(tmp_path / "bin"))
    run(UV, "tool", "install", "--python", sys.executable, wheel, cwd=tmp_path)
    assert_works(tmp_path / "tools/preproc-guard/bin/python", tmp_path)
    # A function runs in the active environment, which has a package that the tool's lacks.
    (tmp_path / "side.py").write_text(SIDE)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    run(tmp_path / "bin/preproc-guard", "check", "vit", "--deploy", "side.py:prepare", cwd=tmp_path)


def test_the_demo_runs_after_pip_installs_from_git(tmp_path):
    python = new_environment(tmp_path)
    # uv has the dependencies in its cache. pip still resolves them, and builds the last commit itself.
    run(UV, "pip", "install", "--python", python, "pip", "-r", ROOT / "pyproject.toml", cwd=tmp_path)
    run(python, "-m", "pip", "install", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    assert_works(python, tmp_path)


@pytest.mark.parametrize(("ci", "exit_code"), [("true", 1), ("", 0)])
@pytest.mark.parametrize(
    "source",
    ["def test_skips(): pytest.skip('why')", "pytest.importorskip('absent')"],
    ids=["test", "module"],
)
def test_a_skip_fails_only_in_ci(source, ci, exit_code, tmp_path):
    (tmp_path / "test_skips.py").write_text(f"import pytest\n{source}\n")
    (tmp_path / "test_passes.py").write_text("def test_passes(): pass\n")
    command = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", "-p", "no:cacheprovider"]
    command += ["--continue-on-collection-errors", "--rootdir", tmp_path, tmp_path]
    result = subprocess.run(command, env=os.environ | {"CI": ci}, capture_output=True, text=True)
    assert result.returncode == exit_code, result.stdout + result.stderr
    assert ("Nothing may be skipped in CI" in result.stdout) == bool(ci)
