"""What stands for training: a recipe that is present, or a preset at the model's size."""

import json
import zipfile

import pytest

from preproc_guard.discover.models import model_size
from preproc_guard.errors import SpecError
from preproc_guard.spec.loading import is_preset, load_spec, preset_names
from tests.discover.projects import INFER, SPEC, option, scanned

FIXED = "T.Compose([T.Resize(64), T.ToTensor()])"
RANDOM = "T.Compose([T.RandomCrop(64), T.ToTensor()])"
NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": ["%pip list\n", f"tf = {FIXED}"]}]})


@pytest.mark.parametrize(
    ("side", "content"),
    [
        ("export/metadata.yaml", "imgsz: [640, 640]"),
        ("infer_cfg.yml", "Preprocess: []"),
        ("inference.yml", "PreProcess: {}"),
        ("deploy.yaml", "Deploy: {}"),
        ("hf/preprocessor_config.json", '{"size": 224}'),
        ("cfg.py", "test_pipeline = [dict(type='Resize')]"),
        ("data.py:val_tf", f"aug = {RANDOM}\nother = {FIXED}\nval_tf = {FIXED}"),
        ('data.py:tfs["val"]', f"tfs = {{'train': {RANDOM}, 'val': {FIXED}}}"),
        ("data.py:build()", f"def build(size=64):\n    return {FIXED}"),
        ("data.py:make(train=False)", f"def make(train):\n if train:\n  return {RANDOM}\n return {FIXED}"),
        ("nb.ipynb:tf", NOTEBOOK),
    ],
)
def test_a_recipe_is_recognised(tmp_path, side, content):
    (check,) = scanned(tmp_path, {"run.py": INFER, side.partition(":")[0]: content}).checks
    assert (option(check, "--train"), check.is_guess) == (side, False)


@pytest.mark.parametrize(
    ("read", "takes"),
    [("cv2.imread(f)", "bgr"), ("cv2.imread(f)[..., ::-1]", None), ("io.imread(f)", None)],
)
def test_albumentations_is_given_what_the_data_set_reads(tmp_path, read, takes):
    files = {
        "run.py": INFER,
        "tf.py": f"import albumentations as T\nval = {FIXED}",
        "data.py": f"def sample(f, transform):\n    return transform(image={read})",
        "fit.py": "import data, tf",
    }
    (check,) = (each for each in scanned(tmp_path, files).checks if not each.is_guess)
    assert option(check, "--train-takes") == takes


def test_a_spec_wins(tmp_path):
    files = {"run.py": INFER, "conf/pre.yaml": SPEC, "data.py": f"val = {FIXED}"}
    assert scanned(tmp_path, files).checks[0].args[1] == "conf/pre.yaml"


def test_only_ultralytics_weights_are_a_recipe(tmp_path):
    for name, owner in (("best.pt", b"ultralytics.nn.tasks"), ("other.pt", b"collections")):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("best/data.pkl", b"\x80\x02c" + owner)
    assert [each.side for each in scanned(tmp_path, {}).recipes] == ["best.pt"]


def test_a_training_script_needs_data_so_a_guess_comes_first(tmp_path):
    train = "# torch\nfor x in DataLoader(data):\n    model(x).backward()"
    guess, script = scanned(tmp_path, {"run.py": INFER, "train.py": train}).checks
    assert guess.is_guess
    assert option(script, "--train") == "python train.py"


def test_deployments_own_transform_is_no_recipe(tmp_path):
    assert scanned(tmp_path, {"run.py": f"{INFER}\ntf = {FIXED}"}).recipes == ()


@pytest.mark.parametrize(
    ("model", "line", "preset"),
    [
        ("yolov5s.rknn", "IMG_SIZE = 320", "yolov5@320x320"),
        ("yolo11n.rknn", "input_w, input_h = 640, 384", "yolov8@640x384"),
        ("yolov8n-cls.rknn", "INPUT_SIZE = (224, 224)", "imagenet"),
        ("net.rknn", "RK3588_RKNN_MODEL = 'net.rknn'", "imagenet@96x64"),
    ],
)
def test_a_guess_says_that_it_is_one(tmp_path, model, line, preset):
    (check,) = scanned(tmp_path, {"run.py": INFER.replace("net.rknn", model) + line}).checks
    assert check.args[1] == preset
    assert check.is_guess
    assert f"{preset} is a guess" in check.reason


@pytest.mark.parametrize(
    ("line", "readme", "why"),
    [
        (
            "nms()",
            "A YOLOX model, and a ResNet of ResNets.",
            "yolox@96x64 is a guess, from the word YOLOX in the README",
        ),
        ("'mobilefacenet.rknn'", "", "no preset is for facenet, so a mismatch with it proves nothing"),
        ("letterbox(image)", "", "imagenet@96x64 is a guess, with no sign of the model's family"),
        ("'resnet18.rknn', 'yolov5s.rknn'", "", "from the name yolov5s.rknn"),
    ],
)
def test_a_guess_comes_from_names_and_never_from_the_preprocessing(tmp_path, line, readme, why):
    (check,) = scanned(tmp_path, {"run.py": INFER + line, "README.md": readme}).checks
    assert why in check.reason


def test_a_transform_whose_file_reads_an_image_on_import_gives_way(tmp_path):
    files = {"run.py": INFER, "a.py": f"val = {FIXED}\nImage.open('x.png')", "lib/data.py": f"val = {FIXED}"}
    assert "lib/data.py:val" in scanned(tmp_path, files).checks[0].args


def test_a_classifiers_transform_is_not_trusted_for_a_detector(tmp_path):
    files = {"run.py": INFER.replace("net.rknn", "yolov5s.rknn"), "data.py": f"val = {FIXED}"}
    guess, stated = scanned(tmp_path, files).checks
    assert guess.is_guess and "another model than yolov5" in stated.obstacles[-1]


@pytest.mark.extras
@pytest.mark.parametrize(
    ("shape", "size"), [([1, 3, 32, 48], (48, 32)), (["n", 300, 48, 3], (48, 300)), ([1, 3, "h", "w"], None)]
)
def test_an_onnx_files_size_is_the_one_that_onnx_wrote(tmp_path, shape, size):
    from onnx import TensorProto, helper, save

    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name in "xy"]
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", *ends)
    save(helper.make_model(graph), tmp_path / "net.onnx")
    assert model_size(tmp_path / "net.onnx") == size
    if size:
        assert scanned(tmp_path, {"run.py": INFER}).checks[0].args[1] == "imagenet@{}x{}".format(*size)


@pytest.mark.parametrize("name", preset_names())
def test_any_preset_takes_another_size(name):
    own = load_spec(name)
    assert load_spec(f"{name}@{own.size.width}x{own.size.height}") == own
    assert load_spec(f"{name}@320x96").shape[:2] == (96, 320)


def test_a_crops_shorter_side_is_scaled_too():
    assert load_spec("imagenet@448x448").resize.shorter_side == 512


@pytest.mark.parametrize("size", ["", "320", "0x5", "99999x1", "axb"])
def test_a_bad_size_is_named(size):
    with pytest.raises(SpecError, match="yolov8@320x240"):
        load_spec(f"yolov8@{size}")


def test_a_file_with_such_a_name_stays_a_file():
    assert not is_preset("yolov8@320x320.yaml")
