"""Recording a conversion script."""

from pathlib import Path

import numpy as np
import pytest

from preproc_guard.errors import SideError
from preproc_guard.sides.script.conversion import recorded_conversion
from tests.script_helpers import PYTHON, make_project, write


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    return make_project(tmp_path, monkeypatch)


def recorded(source, **options):
    script = write(source, preamble="from rknn.api import RKNN\nrknn = RKNN()\n")
    return recorded_conversion(f"{PYTHON} {script}", **options)


def test_constants_and_samples(project):
    Path("images/set.txt").write_text("./a.png\r\n\r\n")
    with recorded("""
        rknn.config([[1, 2, 3]], std_values=[4, 5, 6.5], target_platform="rk3566", quant_img_RGB2BGR=True)
        rknn.load_onnx("m.onnx")
        rknn.build(dataset="images/set.txt")
        rknn.export_rknn("m.rknn")
    """) as conversion:
        assert (conversion.npu.mean, conversion.npu.std) == ((1, 2, 3), (4, 5, 6.5))
        assert conversion.calibration == (project / "images/a.png",)
        assert conversion.calibration_list == project / "images/set.txt"
        assert (conversion.quantized, conversion.calibrates_in_bgr, conversion.platform) == (
            True,
            True,
            "rk3566",
        )
        assert (conversion.config_location, conversion.build_location) == ("s.py:4", "s.py:6")
        assert conversion.source_model == project / "m.onnx"
    assert Path("m.rknn").read_bytes() == b"the user's model"


def test_defaults_and_temporary_samples():
    with recorded("""
        import tempfile, numpy as np
        rknn.config(target_platform="rk3588")
        rknn.load_pytorch("m.pt", [[1, 3, 8, 8]])
        with tempfile.TemporaryDirectory(dir=".") as folder:
            np.save(folder + "/x.npy", np.arange(5))
            print("x.npy", file=open(folder + "/list.txt", "w"))
            rknn.build(True, folder + "/list.txt")
    """) as conversion:
        assert conversion.npu.does_nothing
        (sample,) = conversion.calibration
        assert np.load(sample).tolist() == [0, 1, 2, 3, 4]
    assert not sample.exists()


def test_model_picks_one_of_several():
    source = """
        for name, std in (("det", 255), ("rec", 127.5)):
            rknn.config(std_values=[[std] * 3])
            rknn.load_onnx(name + ".onnx")
            rknn.build(False)
            rknn.export_rknn(name + "_fp16.rknn")
    """
    for name in ("rec", "rec_fp16.rknn"):
        with recorded(source, model=name) as conversion:
            assert (conversion.npu.std, conversion.quantized) == ((127.5,) * 3, False)
    with pytest.raises(SideError, match=r"several models: det_fp16\.rknn, rec_fp16\.rknn"), recorded(source):
        pass


def test_input_picks_one_of_several():
    Path("pairs.txt").write_text("l.png r.png\n")
    source = """
        rknn.config(mean_values=[[1, 1, 1], [2, 2, 2]])
        rknn.load_onnx("m.onnx", inputs=["left", "right"], input_size_list=[[1, 3, 8, 8]] * 2)
        rknn.build(dataset="pairs.txt")
    """
    with recorded(source, input_name="right") as conversion:
        assert (conversion.npu.mean, conversion.calibration[0].name) == ((2, 2, 2), "r.png")
    with pytest.raises(SideError, match=r"left, right\. Pick one with --input"), recorded(source):
        pass


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("print('usage: convert.py MODEL')", "never called build(.|\n)*usage"),
        ("rknn.config(); 1 / 0", "ZeroDivisionError"),
        ("rknn.config(std_values=[[0, 0, 0]]); rknn.build()", "holds a 0"),
        ("rknn.config(mean_values='0 0 0'); rknn.build()", "one finite number"),
        ("rknn.config(reorder_channel='2 1 0'); rknn.build()", "rknn-toolkit2 does not have"),
    ],
)
def test_errors(source, message):
    with pytest.raises(SideError, match=message), recorded(source):
        pass
