"""Reading .rknn files. What they hold is tested on files that the real toolkit builds."""

import contextlib
import struct
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc_guard.errors import ModelError
from preproc_guard.targets.rknn.model_file import read_rknn_file

CUSTOM = "{'attrs': {}} h\u00e9llo"
BUILD = f"""
import numpy as np, onnx
from onnx import helper
from PIL import Image
from rknn.api import RKNN

def build(name, inputs, quantise=False, platform="rk3588", **config):
    def values(suffix):
        return [helper.make_tensor_value_info(key + suffix, 1, shape) for key, shape in inputs.items()]
    nodes = [helper.make_node("Relu", [key], [key + "_out"]) for key in inputs]
    graph = helper.make_graph(nodes, "g", values(""), values("_out"))
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), "m.onnx")
    rknn = RKNN()
    rknn.config(target_platform=platform, **config)
    assert rknn.load_onnx("m.onnx") == 0
    assert rknn.build(do_quantization=quantise, dataset="list.txt" if quantise else None) == 0
    assert rknn.export_rknn(name + ".rknn") == 0

pixels = np.zeros((24, 32, 3), np.uint8)
pixels[12:] = 255
Image.fromarray(pixels).save("sample.png")
open("list.txt", "w").write("sample.png\\n")
image = dict(x=[1, 3, 24, 32])
constants = dict(mean_values=[[123.675, 116.28, 103.53]], std_values=[[58.395, 57.12, 57.375]])
build("float", image, custom_string={CUSTOM!r}, **constants)
build("int8", image, True, "rv1106", quant_img_RGB2BGR=True, custom_string="abcd", **constants)
build("plain", dict(v=[1, 7], x=[1, 1, 8, 8]), platform="rk3566")
build("dynamic", dict(x=[1, 3, "h", "w"]), dynamic_input=[[[1, 3, 24, 32]], [[1, 3, 48, 64]]])
build("pair", dict(a=[1, 3, 8, 8], b=[1, 1, 8, 8]), mean_values=[[1, 2, 3], [4]], std_values=[[5, 6, 7], [8]])
"""
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    result = subprocess.run([sys.executable, "-c", BUILD], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch") / "model.rknn"


@pytest.mark.extras
def test_a_float_model(built):
    from importlib.metadata import version

    model = read_rknn_file(built / "float.rknn")
    (image,) = model.inputs
    assert (image.name, image.shape, image.layout, image.rgb2bgr) == ("x", (1, 3, 24, 32), "nchw", False)
    assert (image.calibrated_min, image.calibrated_max, image.dynamic_shapes) == (None, None, ())
    assert (model.platform, model.custom_string) == ("rk3588", CUSTOM)
    assert model.toolkit_version.startswith(version("rknn-toolkit2"))
    stage = model.npu_stage()
    assert (stage.mean, stage.std) == ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))


@pytest.mark.extras
def test_a_quantised_model_gives_its_range_after_normalising(built):
    model = read_rknn_file(built / "int8.rknn")
    (image,) = model.inputs
    assert (model.platform, model.custom_string, image.rgb2bgr) == ("rv1106", "abcd", True)
    assert image.calibrated_min == pytest.approx(-123.675 / 58.395, abs=1e-4)
    assert image.calibrated_max == pytest.approx((255 - 103.53) / 57.375, abs=1e-4)


@pytest.mark.extras
def test_defaults_and_an_input_that_is_no_image(built):
    model = read_rknn_file(built / "plain.rknn")
    assert [each.name for each in model.inputs] == ["v", "x"]
    assert (model.image_input().name, model.custom_string) == ("x", "")
    assert model.npu_stage().does_nothing


@pytest.mark.extras
def test_dynamic_shapes(built):
    assert set(read_rknn_file(built / "dynamic.rknn").inputs[0].dynamic_shapes) == {
        (1, 3, 24, 32),
        (1, 3, 48, 64),
    }


@pytest.mark.extras
def test_one_of_two_images_must_be_named(built):
    model = read_rknn_file(built / "pair.rknn")
    assert (model.npu_stage("b").mean, model.npu_stage("b").std) == ((4,), (8,))
    with pytest.raises(ModelError, match="several inputs"):
        model.npu_stage()
    with pytest.raises(ModelError, match=r"no input called c.*a \[1, 3, 8, 8\]"):
        model.npu_stage("c")


@pytest.mark.extras
@pytest.mark.parametrize(
    ("old", "new"), [(b"'mean': [", b"'mean': ("), (b"'std'", b"'sdt'"), (b"123.675", b"open(0)")]
)
def test_a_damaged_description_is_refused(built, scratch, old, new):
    scratch.write_bytes((built / "float.rknn").read_bytes().replace(old, new))
    with pytest.raises(ModelError, match="damaged"):
        read_rknn_file(scratch)


@pytest.mark.extras
@seeded
@given(name=st.sampled_from(["float", "int8"]), data=st.data())
def test_any_truncation_is_refused(built, scratch, name, data):
    whole = (built / f"{name}.rknn").read_bytes()
    scratch.write_bytes(whole[: data.draw(st.integers(0, len(whole) - 1) | st.integers(-2000, -1))])
    with pytest.raises(ModelError):
        read_rknn_file(scratch)


@pytest.mark.extras
@seeded
@given(
    st.dictionaries(
        st.integers(-1100, 1300), st.integers(0, 255) | st.sampled_from(b"'[]{},:0-e"), max_size=3
    )
)
def test_changed_bytes_raise_nothing_but_model_error(built, scratch, changes):
    content = bytearray((built / "float.rknn").read_bytes())
    for position, value in changes.items():
        content[position] = value
    scratch.write_bytes(content)
    with contextlib.suppress(ModelError):
        stage = read_rknn_file(scratch).npu_stage()
        assert stage is None or all(isinstance(value, float) for value in stage.mean + stage.std)


@seeded
@given(st.binary(max_size=200), st.sampled_from([b"", b"{'attrs':", b"{'attrs':" + b"[" * 5000]))
def test_junk_in_a_whole_container_never_gives_constants(scratch, junk, start):
    section = struct.pack("<I", len(start + junk)) + start + junk
    header = struct.pack("<8sQQ40x", b"RKNN", 6, len(section))
    scratch.write_bytes(header + section + struct.pack("<Q", 2) + b"{}")
    with contextlib.suppress(ModelError):
        assert read_rknn_file(scratch).npu_stage() is None


def test_an_encrypted_file_is_unknown(scratch):
    scratch.write_bytes(b"CYPTRKNN" + bytes(range(256)))
    assert read_rknn_file(scratch).npu_stage() is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"RKNN", "cut short"),
        (struct.pack("<8sQQ500x", b"RKNN", 6, 22016), "cut short"),
        (b"RKNN" + bytes(500), "damaged"),
        (b"\x08\x08\x12\x07pytorch", "not a .rknn file"),
    ],
)
def test_other_files_are_refused(scratch, content, message):
    scratch.write_bytes(content)
    with pytest.raises(ModelError, match=message):
        read_rknn_file(scratch)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(ModelError, match="no file"):
        read_rknn_file(tmp_path / "missing.rknn")
    with pytest.raises(ModelError, match="not a file"):
        read_rknn_file(tmp_path)
