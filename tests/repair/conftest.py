import sys
from pathlib import Path
from textwrap import dedent

import pytest

from preproc_guard.api.arguments import Arguments
from preproc_guard.api.checking import examine
from preproc_guard.api.fixing import run_fix
from tests.outputs_helpers import write_spec

START = """import cv2
import numpy as np
from rknnlite.api import RKNNLite
npu = RKNNLite(); npu.load_rknn("m.rknn"); npu.init_runtime()
"""
STRETCH = "{fit: stretch, interpolation: opencv-linear}"
PLACED = (
    "h, w = image.shape[:2]; r = min(64 / h, 64 / w); nw, nh = round(w * r), round(h * r); "
    "top, left = (64 - nh) // 2, (64 - nw) // 2"
)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")


def project(script, resize=STRETCH, side=64, **files):
    """Gives the arguments of a check."""
    for name, text in {"infer": START + dedent(script), **files}.items():
        Path(f"{name}.py").write_text(dedent(text).replace("PLACED", PLACED))
    spec = write_spec(size=f"{{height: {side}, width: {side}}}", resize=resize)
    more = (
        {"convert": "python convert.py"} if "convert" in files else {"mean_values": [0], "std_values": [255]}
    )
    return {"spec": spec, "deploy": "python infer.py", **more}


def fix(arguments, write=False, **more):
    return run_fix(
        Arguments(**{**arguments, **more}),
        lambda given, sources: examine(given, False, None, False, sources=sources),
        write,
        print,
    )


def marked(mark="# here"):
    lines = (
        (file, at, line)
        for file in Path().glob("*.py")
        for at, line in enumerate(file.read_text().split("\n"), 1)
    )
    (place,) = (f"{file}:{at}" for file, at, line in lines if mark in line)
    return place


def added(report):
    return [line.strip() for each in report.edits for line in each.new if line.strip()]
