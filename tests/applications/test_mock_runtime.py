"""What the mock runtime answers outside a check, against the documented layout and the real toolkit."""

import ctypes as c
import re
import subprocess
import sys
from pathlib import Path

import pytest

from preproc_guard.mock.building import NATIVE
from tests.applications.bindings import Model
from tests.applications.conftest import write_detector

INPUT, OUTPUT, NATIVE_OUTPUT, NHWC_OUTPUT, CURRENT_OUTPUT = 1, 2, 9, 11, 15
CONVERT = """
import sys, cv2, numpy as np, onnx
from onnx import helper, numpy_helper
from rknn.api import RKNN
platform, is_dynamic = sys.argv[1], len(sys.argv) > 2
x = helper.make_tensor_value_info("images", 1, [1, 3, "h", "w"] if is_dynamic else [1, 3, 32, 100])
weights = numpy_helper.from_array(np.random.default_rng(0).normal(size=(21, 3, 1, 1)).astype("f"), "k")
y = helper.make_tensor_value_info("y", 1, [1, 21, "h", "w"] if is_dynamic else [1, 21, 32, 100])
graph = helper.make_graph([helper.make_node("Conv", ["images", "k"], ["y"])], "g", [x], [y], [weights])
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), "m.onnx")
cv2.imwrite("a.png", np.random.default_rng(0).integers(0, 256, (32, 100, 3), np.uint8))
open("list.txt", "w").write("a.png")
rknn = RKNN(verbose=True)
shapes = {"dynamic_input": [[[1, 3, 64, 64]], [[1, 3, 32, 48]]]} if is_dynamic else {}
mean, std = [[123.675, 116.28, 103.53]], [[58.395, 57.12, 57.375]]
rknn.config(target_platform=platform, mean_values=mean, std_values=std, **shapes)
assert rknn.load_onnx("m.onnx") == rknn.build(not is_dynamic, "list.txt") == rknn.export_rknn("m.rknn") == 0
"""


@pytest.fixture
def load(tmp_path_factory):
    return lambda: Model(tmp_path_factory.getbasetemp(), Path("m.rknn"))


def converted(*arguments):
    done = subprocess.run(
        [sys.executable, "-c", CONVERT, *arguments], capture_output=True, text=True, check=True
    )
    return done.stdout + done.stderr


def test_the_structs_have_the_sizes_of_every_sdk():
    sizes = {"rknn_tensor_attr": 376, "rknn_input": 32, "rknn_tensor_mem": 40}
    source = '#include "rknn_api.h"\n' + "".join(
        f'_Static_assert(sizeof({k}) == {v}, "");' for k, v in sizes.items()
    )
    command = ["cc", "-fsyntax-only", f"-I{NATIVE / 'include'}", "-xc", "-"]
    assert subprocess.run(command, input=source.encode(), check=False).returncode == 0


def test_queries_are_answered_from_the_file_and_bad_ones_refused(load):
    write_detector((64, 96))
    model = load()
    attr = model.attr(INPUT)
    assert (model.dims(INPUT), attr.zp, round(attr.scale, 6)) == ((1, 64, 96, 3), -128, 0.003922)
    views = [model.dims(each, 1) for each in (OUTPUT, NATIVE_OUTPUT, NHWC_OUTPUT)]
    assert views == [(1, 24, 4, 6), (1, 2, 4, 6, 16), (1, 4, 6, 24)]
    query = model.runtime.rknn_query
    assert query(model.context, INPUT, c.byref(attr), 100) == -5
    attr.index = 1
    assert query(model.context, INPUT, c.byref(attr), c.sizeof(attr)) == -5
    assert model.runtime.rknn_destroy(model.context) == 0
    assert model.runtime.rknn_run(model.context, None) == -7


@pytest.mark.extras
@pytest.mark.parametrize("platform", ["rk3588", "rk3566", "rv1106"])
def test_strides_and_native_layouts_are_those_of_the_toolkits_log(load, platform):
    pytest.importorskip("rknn.api")
    log, model = converted(platform), load()
    rows = {
        name: (shape, size)
        for name, shape, size in re.findall(r" (images|y) +INT8 .*\((\S+)\) +\|.* (0x\w+)", log)
    }
    assert model.dims(NATIVE_OUTPUT) == tuple(map(int, rows["y"][0].split(",")))
    attr = model.attr(INPUT)
    assert attr.size_with_stride == int(rows["images"][1], 16)
    # As Rockchip's demos print them for ImageNet's constants.
    assert (attr.zp, round(attr.scale, 6)) == (-14, 0.018658)


@pytest.mark.extras
def test_dynamic_shapes_are_those_that_the_model_was_built_for(load):
    pytest.importorskip("rknn.api")
    converted("rk3588", "dynamic")
    model = load()
    attr = model.attr(INPUT)
    for height, width, result in ((32, 48, 0), (48, 48, -5)):
        attr.dims[1], attr.dims[2] = height, width
        assert model.runtime.rknn_set_input_shapes(model.context, 1, c.byref(attr)) == result
        assert model.dims(CURRENT_OUTPUT) == (1, 21, 32, 48)
