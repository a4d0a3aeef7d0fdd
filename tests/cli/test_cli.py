"""The command line: output, exit codes and errors."""

import json
import os
import signal
import struct
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from typer.testing import CliRunner

from preproc_guard.cli.main import app

COMMAND = [sys.executable, "-m", "preproc_guard"]
SIDES = """
import os, signal
import cv2
import numpy as np
from PIL import Image

def right(path):
    return np.asarray(Image.open(path).convert("RGB").resize((224, 224), Image.BILINEAR))[None]

def swapped(path):
    return right(path)[..., ::-1]

def train(path):
    return (right(path)[0].transpose(2, 0, 1) / 127.5 - 1).astype(np.float32)

def bare(frame):
    return np.asarray(Image.fromarray(frame).resize((224, 224), Image.BILINEAR))[None]

def raises(path):
    raise RuntimeError("no camera")

def interrupted(path):
    os.kill(os.getpid(), signal.SIGINT)
"""
NOISY = """
import atexit, ctypes
from sides import swapped
print("importing")
atexit.register(print, "leaving")

def noisy(path):
    ctypes.CDLL(None).puts(b"from C")
    return swapped(path)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sides.py").write_text(SIDES)


def run(*arguments):
    return CliRunner().invoke(app, arguments)


def run_process(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, **options)


def check_json(*arguments):
    result = run("check", "vit", "--json", *arguments)
    assert result.exit_code != 2, result.output
    return result.exit_code, json.loads(result.stdout)


def test_version():
    assert run("--version").stdout == f"preproc-guard {version('preproc-guard')}\n"


@pytest.mark.parametrize(
    "command", [[], *([each.callback.__name__.replace("_", "-")] for each in app.registered_commands)]
)
def test_help_ends_with_an_example(command):
    result = run(*command, "--help")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1].split()[: 1 + len(command)] == ["preproc-guard", *command]


def test_specs_lists_and_prints():
    assert {"imagenet", "yolov8"} <= {line.split()[0] for line in run("specs").stdout.splitlines()}
    assert yaml.safe_load(run("specs", "yolov8").stdout)["size"] == {"height": 640, "width": 640}


def test_a_match_names_the_three_probes():
    result = run(
        "check",
        "vit",
        "--deploy",
        "sides.py:right",
        "--mean-values",
        "[[127.5, 127.5, 127.5]]",
        "--std-values",
        "127.5,127.5,127.5",
    )
    assert result.exit_code == 0, result.output
    for expected in (
        "red image",
        "SAD",
        "tensor statistics",
        "function, called with a file path",
        "not checked",
    ):
        assert expected in result.stdout


def test_json_is_alone_on_standard_output():
    Path("noisy.py").write_text(NOISY)
    result = run_process("check", "vit", "--deploy", "noisy.py:noisy", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["schema"], report["verdict"]) == (1, 1, "mismatch")
    assert [finding["code"].partition(".")[0] for finding in report["findings"]] == ["channel-order"]


def test_an_undecided_order_is_inconclusive_until_it_is_stated():
    assert check_json("--deploy", "sides.py:bare")[0] == 3
    assert check_json("--deploy", "sides.py:bare", "--deploy-takes", "rgb")[0] == 0
    assert check_json("--deploy", "sides.py:bare", "--deploy-takes", "BGR")[0] == 1


def test_allow_takes_a_list():
    code, report = check_json("--deploy", "sides.py:swapped", "--allow", "padding,channel-order")
    assert (code, report["findings"][0]["severity"]) == (0, "warning")


def test_strict_fails_on_a_warning():
    nearly = ("--deploy", "sides.py:right", "--mean-values", "128,128,128", "--std-values", "128,128,128")
    assert (check_json(*nearly)[0], check_json(*nearly, "--strict")[0]) == (0, 1)


def test_images_may_come_from_the_shell():
    for name in "abc":
        Image.fromarray(np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)).save(f"{name}.png")
    _, report = check_json("--deploy", "sides.py:right", "--images", "a.png", "b.png", "--images", "c.png")
    assert report["probes"]["sad"]["images"]["count"] == 3


@pytest.mark.extras
def test_simulate_runs_the_toolkit():
    code, report = check_json("--deploy", "sides.py:right", "--simulate")
    assert code == 0
    assert "simulator" in json.dumps(report)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check missing.yaml --deploy sides.py:right", "missing.yaml"),
        ("check vit --deploy missing.py:f --json", "missing.py"),
        ("check vit --deploy sides.py:right --images missing.jpg", "missing.jpg"),
        ("check vit --deploy sides.py:right --images junk.jpg", "junk.jpg"),
        ("check vit --deploy sides.py:right --rknn missing.rknn", "missing.rknn"),
        ("check vit --deploy sides.py:right --rknn cut.rknn", "cut.rknn is cut short"),
        ("check vit --deploy sides.py:raises", "RuntimeError: no camera (sides.py:"),
        ("check vit --mean-values a,b,c", "--mean-values"),
        ("check vit sides.py:right", "--deploy"),
        ("check --deploy sides.py:right", "--train"),
        ("specs yolo8", "yolov8"),
        ("init", "--train SIDE or --from SOURCE"),
        ("init --train sides.py:raises", "no camera"),
        ("init --from missing.json", "missing.json"),
    ],
)
def test_bad_input_gives_exit_2_and_one_message(arguments, cause):
    Path("junk.jpg").write_text("not an image")
    Path("cut.rknn").write_bytes(struct.pack("<8sQQ500x", b"RKNN", 6, 22016))
    result = run(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert [line[:6] for line in result.stderr.splitlines() if not line.startswith(" ")] == ["error:"]
    assert "Unexpected" not in result.stderr
    assert not Path("preprocess.yaml").exists()


@pytest.mark.parametrize("error", [KeyError("x"), EOFError(), SystemExit(1)])
def test_an_unexpected_exception_is_not_taken_for_a_mismatch(monkeypatch, error):
    def fail():
        raise error

    monkeypatch.setattr("preproc_guard.spec.loading.preset_names", fail)
    result = run("specs")
    assert result.exit_code == 2
    assert type(error).__name__ in result.output


def test_ctrl_c_exits_130():
    # A shell starts background jobs with the signal ignored.
    listen = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    result = run_process("check", "vit", "--deploy", "sides.py:interrupted", **listen)
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")


def test_a_closed_pipe_keeps_the_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [*COMMAND, "check", "vit", "--deploy", "sides.py:right"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_init_writes_the_spec_of_training_code():
    result = run("init", "--train", "sides.py:train")
    assert result.exit_code == 0, result.output
    assert (
        "rknn.config(mean_values=[[127.5, 127.5, 127.5]], std_values=[[127.5, 127.5, 127.5]]" in result.stdout
    )
    assert yaml.safe_load(Path("preprocess.yaml").read_text())["resize"]["interpolation"] == "pillow-bilinear"
    assert run("check", "preprocess.yaml", "--train", "sides.py:train").exit_code == 0


def test_init_refuses_to_overwrite_before_it_runs_anything():
    Path("preprocess.yaml").write_text("mine")
    Path("marks.py").write_text("open('ran', 'w')")
    result = run("init", "--train", "marks.py:f")
    assert (result.exit_code, Path("preprocess.yaml").read_text(), Path("ran").exists()) == (2, "mine", False)
    assert "--force" in result.output
    result = run("init", "--from", "yolov8", "--force")
    assert "std_values=[[255, 255, 255]]" in result.stdout
    assert yaml.safe_load(Path("preprocess.yaml").read_text())["resize"]["fit"] == "letterbox"
