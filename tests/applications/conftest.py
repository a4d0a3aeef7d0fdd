import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from preproc_guard.mock.sdk import write_sdk
from tests.outputs_helpers import write_rknn, write_spec

PROJECT = Path(__file__).parent / "project"
SANITIZED = "cc -fsanitize=address,undefined -fno-sanitize-recover=all -Wall -Wextra -Werror"
ANCHORS = "[[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]"


def needs(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"There is no {tool}.")


def line_of(file, mark):
    lines = (PROJECT / file).read_text().splitlines()
    return f"{file}:{next(at for at, line in enumerate(lines, 1) if mark in line)}"


@cache
def _detector(root, arch):
    """The SDK is gone by the time that the program runs."""
    sdk, program = root / f"sdk-{arch}", root / f"detector-{arch}"
    write_sdk(sdk, arch, "rk3588", overwrite=False)
    compiler = sdk / "bin" / (f"{arch}-cc" if arch else "cc")
    subprocess.run(
        [compiler, "-O1", PROJECT / "detector.c", "-lrknnrt", "-lrga", "-lm", "-o", program], check=True
    )
    shutil.rmtree(sdk)
    return program


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, tmp_path_factory, monkeypatch):
    needs("cc")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def sanitized(tmp_path_factory, monkeypatch):
    """The mocks and the programs are built with ASan and UBSan, which must have nothing to say."""
    logs = tmp_path_factory.mktemp("sanitizers")
    monkeypatch.setenv("CC", SANITIZED)
    monkeypatch.setenv("ASAN_OPTIONS", f"log_path={logs}/asan")
    monkeypatch.setenv("UBSAN_OPTIONS", f"log_path={logs}/ubsan")
    yield
    assert [each.read_text() for each in logs.iterdir()] == []


@pytest.fixture
def detector(sanitized, tmp_path_factory):
    return lambda options="-": f"{_detector(tmp_path_factory.getbasetemp(), None)} m.rknn {options} {{ppm}}"


@pytest.fixture
def board_detector(tmp_path_factory):
    return lambda arch: _detector(tmp_path_factory.getbasetemp(), arch)


def write_detector(size=(320, 320), resampler="pillow-bilinear", platform="rk3588", spans=((0, 1),) * 3):
    """Writes the model, and gives the spec."""
    shapes = [(24, size[0] // stride, size[1] // stride) for stride in (8, 16, 32)]
    write_rknn(list(zip(shapes, spans, strict=True)), size, platform=platform)
    return write_spec(
        f"outputs: {{head: yolov5, classes: 3, anchors: {ANCHORS}}}",
        "{{height: {}, width: {}}}".format(*size),
        f"{{fit: letterbox, interpolation: {resampler}, pad_value: 114}}",
    )
