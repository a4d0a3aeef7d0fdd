"""The stand-ins refuse just what the real RKNNLite and the real toolkit refuse."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from preproc_guard.spec.constants import config_line
from preproc_guard.worker.inside import refusals
from tests.device_helpers import ARM_ROOT, BOARD, needs_arm

# The arguments of `inference`, where x is a right array.
CALLS = [
    *("[x]", "x", "(x,)", "[x.tolist()]", "[np.float32(x)]"),
    *(
        f"[x], data_format={each}"
        for each in ("'nhwc'", "'NHWC'", "['nhwc']", "('nhwc',)", "[None]", "'hwc'")
    ),
    "[x], data_format=['nhwc', 'nhwc']",
    *(f"[x], inputs_pass_through={each}" for each in ("[0]", "(0,)", "0", "True", "[0, 0]")),
]
TYPES = [
    f"[x], data_type={each}"
    for each in ("'uint8'", "['uint8']", "'float32'", "np.uint8", "('uint8',)", "'nhwc'")
]
SHAPES = ["[x[0]]", "[x.ravel()]", "[x[None]]", "[np.float64(x)]", "[np.int32(x)]", "[x, x]"]
CONFIGS = [
    "mean_values=[[0, 1, 2]], std_values=[[1.0, 2.5, 3.0]]",
    "mean_values=[0, 1, 2]",
    "mean_values=[None]",
    "std_values=[[1, 2.5, 3]]",
    "mean_values=[(0, 0, 0)]",
    "mean_values=np.zeros((1, 3))",
    "mean_values=[list(np.zeros(3))]",
    "target_size=3",
    "disable_rules=[]",
    "mean_value=[[0, 0, 0]]",
    config_line([127.5, 0, 1], [255, 0.5, 1])[len("rknn.config(") : -1],
]
TRIES = """
import json, sys, numpy as np
x = np.zeros((1, 32, 48, 3), np.uint8)
def works(code):
    try:
        return eval(code) is not None
    except Exception:
        return False
def tell(**lists):
    json.dump({name: list(map(works, codes)) for name, codes in lists.items()}, open("out.json", "w"))
"""
IN_THE_TOOLKIT = """
from rknn.api import RKNN
def loaded(**config):
    rknn = RKNN()
    rknn.config(target_platform="rk3588", **config)
    return rknn if rknn.load_onnx("m.onnx") == 0 else None
npu, idle = loaded(), loaded()
assert npu.build(False) == npu.export_rknn("m.rknn") == npu.init_runtime() == 0
"""
IN_RKNNLITE = """
from rknnlite.api import RKNNLite
npu, idle = RKNNLite(), RKNNLite()
assert npu.load_rknn("m.rknn") == idle.load_rknn("m.rknn") == npu.init_runtime() == 0
"""


def inferences(arguments):
    return [f"npu.inference({each})" for each in arguments]


def tried(python, folder, opening, **lists):
    subprocess.run(
        [*python, "-c", f"{TRIES}{opening}tell(**{lists})"], cwd=folder, check=True, capture_output=True
    )
    return json.loads((folder / "out.json").read_text())


def is_let_through(arguments, is_lite):
    def inference(inputs, data_format=None, inputs_pass_through=None, data_type=None):
        declared = {"data_format": data_format, "pass_through": inputs_pass_through, "data_type": data_type}
        return refusals.of_inference(is_lite, True, inputs, declared) is None

    return eval(
        f"inference({arguments})", {"inference": inference, "np": np, "x": np.zeros((1, 32, 48, 3), np.uint8)}
    )


@pytest.fixture(scope="module")
def toolkit(tmp_path_factory):
    from tests.source_models import write_identity

    folder = tmp_path_factory.mktemp("toolkit")
    write_identity(folder / "m.onnx", [1, 3, 32, 48])
    configs = [f"loaded({each})" for each in (*CONFIGS, "mean_values=[[0]]")]
    lists = {"calls": inferences(CALLS), "shapes": inferences(SHAPES), "configs": configs}
    return folder, tried([sys.executable], folder, IN_THE_TOOLKIT, idle=["idle.inference([x])"], **lists)


@pytest.mark.extras
def test_the_toolkits_rules(toolkit):
    _, works = toolkit
    assert dict(zip(CALLS, works["calls"], strict=True)) == {
        each: is_let_through(each, False) for each in CALLS
    }
    assert (works["idle"], works["shapes"][:5]) == ([False], [True, False, False, False, True])
    assert works["configs"].pop() is False, "One mean for three channels."
    for text, is_taken in zip(CONFIGS, works["configs"], strict=True):
        given = {"mean_values": None, "std_values": None, "target_platform": "rk3588"}
        stated = eval(f"dict({text})")
        unknown = {name: value for name, value in stated.items() if name not in given}
        assert (refusals.of_config(given | stated, unknown) is None) == is_taken, text


@needs_arm
@pytest.mark.extras
def test_the_rules_of_the_real_rknnlite_under_qemu(toolkit, tmp_path):
    """Over a mock runtime, so this shows what its Python layer refuses, and nothing of the NPU."""
    for folder in ("usr/lib", "proc/device-tree", "dev/dri"):
        (tmp_path / folder).mkdir(parents=True)
    for path in (ARM_ROOT / "lib", ARM_ROOT / "usr/bin", *(ARM_ROOT / "usr/lib").iterdir()):
        (tmp_path / path.relative_to(ARM_ROOT)).symlink_to(path)
    (tmp_path / "proc/device-tree/compatible").write_text("rockchip,rk3588\0")
    (tmp_path / "dev/dri/renderD129").touch()
    build = ["-shared", "-fPIC", "-o", tmp_path / "usr/lib/librknnrt.so", BOARD / "runtime/mock_runtime.c"]
    subprocess.run(["aarch64-linux-gnu-gcc", *build], check=True)
    shutil.copy(toolkit[0] / "m.rknn", tmp_path)
    python = ["qemu-aarch64", "-cpu", "cortex-a76", "-L", tmp_path, ARM_ROOT / "usr/bin/python3"]
    calls = [*CALLS, *TYPES]
    lists = {"calls": inferences(calls), "shapes": inferences(SHAPES), "idle": ["idle.inference([x])"]}
    works = tried(python, tmp_path, IN_RKNNLITE, **lists)
    assert dict(zip(calls, works["calls"], strict=True)) == {
        each: is_let_through(each, True) for each in calls
    }
    assert (works["idle"], works["shapes"]) == ([False], [False, False, False, False, True, False])
