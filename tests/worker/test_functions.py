"""A function runs in a process of its own, in any environment. Only a live callable stays in this one."""

import json
import os
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.cli.main import app
from tests.pipelines import as_deploy, as_train, errors, stretch

SPEC = """
version: 1
size: {height: 32, width: 48}
color: rgb
exif: apply
resize: {fit: stretch, interpolation: opencv-linear}
normalize: {units: 0-255, mean: 0, std: 255}
"""
PREPARE = "def prepare(path):\n    return cv2.resize(cv2.imread(path), (48, 32))[None, :, :, ::-1]\n"


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spec.yaml").write_text(SPEC)


def check(source, *flags, name="prepare"):
    Path("side.py").write_text(f"import cv2, os, sys\n{PREPARE}{textwrap.dedent(source)}\n")
    return CliRunner().invoke(app, ["check", "spec.yaml", "--deploy", f"side.py:{name}", *map(str, flags)])


@pytest.mark.slow
@pytest.mark.parametrize("as_folder", [False, True])
def test_a_function_runs_in_its_own_environment(python38, as_folder):
    source = """
        import importlib.util
        assert sys.version_info[:2] == (3, 8) and importlib.util.find_spec("pydantic") is None
        def bgr(path):
            return prepare(path)[..., ::-1]
        def train(path):
            return (prepare(path) / 255).astype("float32").transpose(0, 3, 1, 2)
    """
    python = python38.parents[1] if as_folder else python38
    flags = ["--deploy-python", python, "--train", "side.py:train", "--train-python", python, "--json"]
    report = json.loads(check(source, *flags, name="bgr").stdout)
    assert [each["code"] for each in report["findings"]] == ["channel-order.swapped"]


def test_a_missing_import_names_the_flag_and_a_missing_interpreter_is_refused():
    assert "--deploy-python" in check("import absent_library").stderr
    assert "nowhere is neither" in check("", "--deploy-python", "nowhere").stderr


def test_a_file_may_construct_both_runtimes():
    source = """
        from rknn.api import RKNN
        from rknnlite.api import RKNNLite
        for npu in RKNN(), RKNNLite():
            assert npu.load_rknn("m.rknn") == npu.init_runtime() == 0
    """
    assert check(source).exit_code == 0


@pytest.mark.extras
def test_the_rest_of_the_installed_toolkit_is_not_hidden():
    source = """
        import rknn.utils
        from rknn.api.custom_op import get_node_attr
        assert "site-packages" in rknn.utils.__path__[0]
    """
    result = check(source)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("sys.exit(0)", "SystemExit: 0"),
        ("os._exit(0)", "exited with code 0"),
        ("import ctypes; ctypes.string_at(0)", "killed by signal 11"),
        ("import time; time.sleep(600)", "stopped after 3 s"),
        ("input()", "reads standard input"),
    ],
)
def test_a_function_that_never_answers_gives_exit_2_and_its_cause(statement, cause, monkeypatch):
    monkeypatch.setenv("PREPROC_GUARD_TIMEOUT", "3")
    result = check(f"def broken(path):\n    {statement}", name="broken")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_debug_shows_the_users_traceback_and_each_decision():
    broken = "def broken(path):\n    raise KeyError('my key')"
    assert "Traceback" not in check(broken, name="broken").stderr
    assert 'side.py", line 5, in broken' in check(broken, "--debug", name="broken").stderr
    result = check("def bgr(path):\n    return prepare(path)[..., ::-1]", "--debug", "--json", name="bgr")
    assert json.loads(result.stdout)["verdict"] == "mismatch"
    for logged in ("debug[identify.geometry]", "opencv-linear", "refused", "channel-order.swapped"):
        assert logged in result.stderr


@pytest.mark.slow
def test_live_callables_are_checked_in_threads_at_once(capfd):
    def talkative(image):
        print("from the side")
        return stretch(image)

    def run(order):
        deploy = as_deploy(lambda image: talkative(image[:, :, ::order]))
        return errors(preproc_guard.check(train=as_train(talkative), deploy=deploy))

    streams = sys.stdout, sys.stderr, sys.stdin
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, (1, -1, 1, -1))) == [[], ["channel-order.swapped"]] * 2
    assert (sys.stdout, sys.stderr, sys.stdin) == streams
    os.write(1, b"still heard")
    assert capfd.readouterr().out == "still heard"
