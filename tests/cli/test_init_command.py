"""`init` beside a model: what it takes from it, and when it withholds the rknn.config."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from preproc_guard.cli.main import app
from preproc_guard.spec.loading import load_spec
from tests.spec.test_ultralytics import pickled, write_checkpoint, write_metadata

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
IMAGENET = f"mean_values=[{MEAN}], std_values=[{STD}]"
PLAIN = "mean_values=[[0, 0, 0]], std_values=[[1, 1, 1]]"
BY_255 = "mean_values=[[0, 0, 0]], std_values=[[255, 255, 255]]"
PIXELS = """
import cv2
def pixels(path):
    return cv2.resize(cv2.imread(path), (48, 32))[..., ::-1]
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.py").write_text(PIXELS)


def init(*arguments, status=0):
    result = CliRunner().invoke(app, ["init", "--force", *arguments])
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def convert(constants, size=(224, 224), loading=None):
    loading = loading or f"load_pytorch('m.pt', input_size_list=[[1, 3, {size[0]}, {size[1]}]])"
    Path("m.pt").touch()
    Path("convert.py").write_text(
        "from rknn.api import RKNN\nrknn = RKNN()\n"
        f"rknn.config({constants}, target_platform='RK3566')\nrknn.{loading}\n"
        "rknn.build(do_quantization=False)\nrknn.export_rknn('m.rknn')\n"
    )
    return "--convert", f"{shlex.quote(sys.executable)} convert.py"


def test_the_conversion_gives_the_size_and_the_chip():
    write_checkpoint(Path("best.pt"), pickled("ultralytics.nn.tasks.PoseModel"))
    for source in (("--from", "best.pt"), ("--train", "best.pt"), ("--from", "yolov8")):
        said = init(*source, *convert(f"{BY_255}, optimization_level=2", (96, 160)))
        assert f'{BY_255}, quant_img_RGB2BGR=False, target_platform="rk3566")' in said
        assert "Keep your other options: optimization_level." in said
        assert load_spec("preprocess.yaml").shape == (96, 160, 3)


def test_a_models_folder_is_read_also_as_the_training_side():
    write_metadata(Path(), args={"name": "rk3576"})
    assert 'target_platform="rk3576"' in init("--train", ".")


def test_a_model_of_another_size_is_refused():
    assert "makes 224x224, and the model takes 160x96" in init(
        "--from", "imagenet", *convert(IMAGENET, (96, 160)), status=2
    )
    assert not Path("preprocess.yaml").exists()


def test_training_that_hides_its_normalisation_gets_no_config():
    said = init("--train", "data.py:pixels")
    assert "No rknn.config is printed" in said and "rknn.config(" not in said
    said = init("--train", "data.py:pixels", *convert(IMAGENET, (32, 48)))
    assert IMAGENET in said and "cannot show that they are right" in said


def test_a_model_that_takes_plain_pixels_gets_its_config():
    assert PLAIN in init("--from", "yolox")


def test_a_pipeline_without_its_preprocessor_gets_no_config():
    Path("mm.py").write_text("test_pipeline = [dict(type='LoadImageFromFile'), dict(type='Resize', scale=9)]")
    assert "rknn.config(" not in init("--from", "mm.py")
    assert "no `data_preprocessor`" in Path("preprocess.yaml").read_text()


def test_a_host_that_may_normalise_is_not_given_a_second_normalisation():
    assert PLAIN in init("--from", "imagenet", *convert(PLAIN))
    assert load_spec("preprocess.yaml").rknn.normalize_on == "host"


def test_other_constants_with_an_unread_graph_get_no_config():
    said = init("--from", "imagenet", *convert(BY_255))
    assert "One is wrong" in said and "rknn.config(" not in said


def test_several_inputs_get_no_config():
    loading = "load_pytorch('m.pt', input_size_list=[[1, 3, 224, 224], [1, 2]])"
    said = init("--from", "imagenet", *convert("optimization_level=3", loading=loading))
    assert "has 2 inputs" in said and "rknn.config(" not in said


def save_graph(mean, std, order=(0, 1, 2), size=(224, 224)):
    import numpy as np
    import onnx
    from onnx.helper import make_node

    from tests.onnx_models import model_of

    nodes = [
        make_node("Gather", ["x", "order"], ["a"], axis=1),
        make_node("Sub", ["a", "mean"], ["b"]),
        make_node("Div", ["b", "std"], ["c"]),
        make_node("Relu", ["c"], ["y"]),
    ]
    mean, std = (np.array(each, float).reshape(1, 3, 1, 1) for each in (mean, std))
    model = model_of(nodes, (1, 3, *size), order=list(order), mean=mean, std=std)
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    onnx.save(model, "m.onnx")


@pytest.mark.extras
@pytest.mark.parametrize(
    ("graph", "printed"),
    [
        ((MEAN, STD), PLAIN),
        (([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]), BY_255),
        (([0] * 3, [1] * 3), IMAGENET),
        (([127.5] * 3, [127.5] * 3), None),
        (([0] * 3, [1] * 3, (2, 1, 0)), None),
    ],
)
def test_what_the_graph_does_is_not_done_twice(graph, printed):
    save_graph(*graph)
    said = init("--from", "imagenet", *convert(BY_255, loading="load_onnx('m.onnx')"))
    assert f"rknn.config({printed}," in said if printed else "rknn.config(" not in said


@pytest.mark.extras
def test_a_converted_file_gives_the_size_and_the_chip():
    save_graph([0] * 3, [1] * 3, size=(32, 64))
    convert(BY_255, loading="load_onnx('m.onnx')")
    subprocess.run([sys.executable, "convert.py"], check=True, capture_output=True)
    assert 'target_platform="rk3566"' in init("--from", "yolov8", "--rknn", "m.rknn")
    assert load_spec("preprocess.yaml").shape == (32, 64, 3)
