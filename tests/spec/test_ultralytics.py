"""Ultralytics' files against its own predictor, and the readers of checkpoints and ONNX metadata."""

import os
import pickle
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc_guard.errors import SpecError
from preproc_guard.spec.fields import Size
from preproc_guard.spec.importing import import_spec
from preproc_guard.spec.loading import load_spec
from tests.spec.recipe_helpers import EXACT, assert_levels, imported

METADATA = {"task": "detect", "imgsz": [384, 640], "stride": 32, "names": {0: "cat"}, "version": "8.3.0"}


@pytest.fixture(scope="module")
def ultralytics(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLO_CONFIG_DIR", str(tmp_path_factory.mktemp("settings")))
        patch.setenv("YOLO_OFFLINE", "true")
        patch.setenv("YOLO_AUTOINSTALL", "false")
        # Importing it replaces these two for the whole process.
        import torch
        from PIL import Image

        patch.setattr(torch, "save", torch.save)
        patch.setattr(Image, "open", Image.open)
        import ultralytics

        yield ultralytics


def save(model, path, imgsz):
    model.ckpt = {"train_args": {"imgsz": imgsz, "task": model.task}}
    model.save(path)
    return path


def predictors_tensor(model, photo, **options):
    model.predict(photo, rect=False, verbose=False, **options)
    return lambda bgr: model.predictor.preprocess([bgr])[0].permute(1, 2, 0).numpy()


@pytest.mark.extras
@pytest.mark.parametrize(
    ("config", "exports"),
    [
        ("yolo11n.yaml", True),
        ("yolo11n-cls.yaml", True),
        ("yolov8n-seg.yaml", False),
        ("yolov8n-pose.yaml", False),
        ("yolov8n-obb.yaml", False),
        ("yolov8n-rtdetr.yaml", False),
    ],
)
def test_a_model_gives_its_predictors_tensor(ultralytics, config, exports, tmp_path, photo_paths):
    path = save(
        (ultralytics.RTDETR if "rtdetr" in config else ultralytics.YOLO)(config), tmp_path / "best.pt", 160
    )
    model = ultralytics.YOLO(path)
    assert_levels(imported(path), predictors_tensor(model, photo_paths[4]), photo_paths)
    if exports:
        onnx = model.export(format="onnx", imgsz=(96, 160), simplify=False, opset=13)
        reference = predictors_tensor(
            ultralytics.YOLO(onnx, task=model.task), photo_paths[4], imgsz=(96, 160)
        )
        assert_levels(imported(onnx), reference, photo_paths)
        assert imported(path, Size(height=96, width=160)) == imported(onnx)


@pytest.mark.extras
def test_a_classifiers_stored_transforms_are_followed(ultralytics, tmp_path, photo_paths):
    from torchvision import transforms
    from ultralytics.data.augment import classify_transforms

    model = ultralytics.YOLO("yolo11n-cls.yaml")
    model.model.transforms = classify_transforms(96, (0.4, 0.5, 0.6), (0.2, 0.25, 0.3), "BICUBIC")
    path = save(model, tmp_path / "best.pt", 96)
    reference = predictors_tensor(ultralytics.YOLO(path), photo_paths[4])
    assert_levels(imported(path), reference, photo_paths, EXACT)
    assert imported(path).normalize.mean == (0.4, 0.5, 0.6)
    larger = imported(path, Size(height=128, width=128))
    assert (larger.normalize, larger.resize.interpolation) == (imported(path).normalize, "pillow-bicubic")
    model.model.transforms.transforms.insert(0, transforms.Grayscale(3))
    with pytest.raises(SpecError, match="`Grayscale` is not known"):
        import_spec(str(save(model, path, 96)))


def write_metadata(folder, **changes):
    (folder / "metadata.yaml").write_text(yaml.safe_dump(METADATA | changes))
    return folder


def test_an_exported_folder_gives_the_size_and_the_chip(tmp_path):
    spec = imported(write_metadata(tmp_path, args={"name": "rk3566"}))
    assert (spec.size, spec.rknn.platform) == (Size(height=384, width=640), "rk3566")
    assert (spec.resize, spec.std_values) == (load_spec("yolov8").resize, (255, 255, 255))


@pytest.mark.parametrize("sign", [{"head": "RTDETRDecoder"}, {"description": "Ultralytics rt-detr-l model"}])
def test_rt_detr_stretches_though_its_task_is_detect(sign, tmp_path):
    assert imported(write_metadata(tmp_path, **sign)).resize.fit == "stretch"


def test_only_a_dynamic_export_takes_another_size(tmp_path):
    size = Size(height=320, width=320)
    assert imported(write_metadata(tmp_path, args={"dynamic": True}), size).size == size
    with pytest.raises(SpecError, match="has a fixed size, 640x384"):
        imported(write_metadata(tmp_path), size)


@pytest.mark.parametrize(
    ("changes", "words"), [({"task": "track3d"}, "`track3d`"), ({"channels": 10}, "`channels`")]
)
def test_unknown_metadata_is_refused(changes, words, tmp_path):
    with pytest.raises(SpecError, match=words):
        imported(write_metadata(tmp_path, **changes))


def write_checkpoint(path, data):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("best/data.pkl", data)
    return path


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


class Model:
    pass


def pickled(name, **others):
    data = pickle.dumps({"model": Model(), "train_args": {"imgsz": 320}, **others}, protocol=2)
    return data.replace(f"{__name__}\nModel".encode(), "\n".join(name.rsplit(".", 1)).encode())


def test_a_checkpoint_is_read_and_nothing_in_it_is_called(tmp_path):
    data = pickled("ultralytics.nn.tasks.PoseModel", extra=MakesAFolder(tmp_path / "ran"))
    assert imported(write_checkpoint(tmp_path / "best.pt", data)).size.width == 320
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (pickled("models.yolo.DetectionModel"), "use the preset yolov5"),
        (pickled("ultralytics.nn.tasks.NewModel"), "`ultralytics.nn.tasks.NewModel`, are not known"),
        (pickled("ultralytics.nn.tasks.PoseModel", train_args={}), "--size WxH"),
        (pickle.dumps({"conv.weight": 1}), "weights alone"),
        (pickled("ultralytics.nn.tasks.PoseModel")[:-9], "damaged"),
    ],
    ids=range(5),
)
def test_other_checkpoints_are_refused(data, words, tmp_path):
    with pytest.raises(SpecError, match=words):
        imported(write_checkpoint(tmp_path / "best.pt", data))


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


ONNX = (
    b"\x08\x08"
    + field(7, b"graph")
    + b"".join(
        field(14, field(1, key.encode()) + field(2, str(value).encode())) for key, value in METADATA.items()
    )
)


def test_onnx_metadata_needs_no_onnx_package(tmp_path):
    path = tmp_path / "best.onnx"
    path.write_bytes(ONNX)
    assert imported(path) == imported(write_metadata(tmp_path))
    for content, words in ((ONNX[:9], "no Ultralytics metadata"), (ONNX[:-2], "damaged"), (b"", "damaged")):
        path.write_bytes(content)
        with pytest.raises(SpecError, match=words):
            imported(path)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.booleans(), st.integers(0, 120), st.binary(max_size=3))
def test_a_damaged_file_gives_a_spec_or_a_refusal(tmp_path_factory, is_onnx, at, noise):
    whole = ONNX if is_onnx else pickled("ultralytics.nn.tasks.PoseModel")
    path = tmp_path_factory.getbasetemp() / ("damaged.onnx" if is_onnx else "damaged.pt")
    (Path.write_bytes if is_onnx else write_checkpoint)(path, whole[:at] + noise + whole[at + 1 :])
    with suppress(SpecError):
        imported(path)
