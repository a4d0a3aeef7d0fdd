"""Training code in the forms that it is written in."""

import json
from pathlib import Path

import pytest

import preproc_guard
from preproc_guard.errors import SideError
from tests.forms.helpers import SWAPPED, check, errors, script, write
from tests.script_helpers import PYTHON, noted

DATASET = """
from cv2 import imread
class Pets:
    def __init__(self, files=("absent.jpg",)):
        self.files = files
    def __getitem__(self, index):
        pixels = cv2.resize(imread(self.files[index]), (48, 32))
        return {"label": 0, "image": np.float32(pixels[..., ::-1].transpose(2, 0, 1)) / 255}

class Cached(Pets):
    def __getitem__(self, index):
        return np.zeros((3, 32, 48), np.float32), 0

val = Pets(["a.jpg"])

def make_transform(width=48, height=32):
    return lambda path: Pets([path])[0]["image"]
"""
CELLS = [
    "!pip install torch\n%matplotlib inline\nimport cv2, numpy as np\nimport not_installed",
    "SIZE = (8, 8)",
    "%%bash\nls | wc -l",
    "SIZE = (48, 32)\nmodel = not_installed.train(epochs=300)",
    "def prepare(path):\n    model = cv2.resize(cv2.imread(path), SIZE)\n    return scale(model)",
    "def scale(x):\n    return np.float32(x.transpose(2, 0, 1)) / 255\nraise SystemExit",
]
TRAIN = """
import os, pathlib, torch
from torch.utils.data import DataLoader

class Images(torch.utils.data.Dataset):
    def __init__(self, augments):
        self.augments = augments
    def __len__(self):
        return 100_000
    def __getitem__(self, index):
        pixels = cv2.resize(cv2.imread(f"{index}.jpg"), (48, 32))[..., ::-1] / 255
        return torch.tensor(pixels * (np.random.rand() if self.augments else 1)).float().permute(2, 0, 1), 0

model = torch.nn.Sequential(torch.nn.Conv2d(3, 2, (32, 48)), torch.nn.Flatten()).cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for epoch in range(90):
    model.train()
    for x, y in DataLoader(Images(True), 256, shuffle=True, num_workers=4):
        torch.nn.functional.cross_entropy(model(x.cuda()), y.to("cuda:0")).backward()
        optimizer.step()
    model.eval()
    with torch.no_grad():
        for x, y in DataLoader(Images(False), 256, num_workers=4):
            model(x.cuda())
    pathlib.Path(os.environ["NOTES"], "checkpoint").touch()
"""
ALBUMENTATIONS = """
import albumentations as A
from albumentations.pytorch import ToTensorV2
steps = [A.Resize(32, 48), A.Normalize(0, 1), ToTensorV2()]
plain = A.Compose(steps)
boxed = A.Compose(steps, bbox_params=A.BboxParams("yolo", label_fields=["classes"]))
def get_transforms(height=32, width=48):
    return A.Compose([A.Resize(height, width, cv2.INTER_NEAREST), *steps[1:]])
"""


@pytest.mark.parametrize("name", ["val", "Pets", "Pets(['b.jpg'])", "make_transform"])
def test_a_data_set_or_a_factory(name):
    write(DATASET)
    assert errors(train=f"s.py:{name}") == []


def test_a_data_set_that_reads_no_file_is_refused():
    write(DATASET)
    with pytest.raises(SideError, match="Name its transform"):
        check(train="s.py:Cached")


def test_a_notebook_runs_only_what_the_name_needs():
    cells = [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in CELLS]
    Path("n.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    assert SWAPPED[0] in errors(train="n.ipynb:prepare")
    with pytest.raises(SideError, match=r"No cell of n\.ipynb sets `other`"):
        check(train="n.ipynb:other")


@pytest.mark.extras
@pytest.mark.parametrize("has_backbone", [False, True])
def test_a_training_script_is_checked_at_its_evaluation(has_backbone):
    frozen = "backbone = torch.nn.Conv2d(3, 3, 1).eval().requires_grad_(False)\nfor epoch"
    source = TRAIN.replace("x.cuda()", "backbone(x)").replace("for epoch", frozen) if has_backbone else TRAIN
    assert errors(train=script(source)) == []
    assert not noted("checkpoint").exists()


@pytest.mark.extras
def test_albumentations():
    write(ALBUMENTATIONS)
    assert errors(train="s.py:boxed") == []
    assert "interpolation" in errors(train="s.py:get_transforms")[0]


@pytest.mark.extras
def test_ultralytics_predictor_against_its_own_rknn_backend():
    Path("y_rknn_model").mkdir()
    Path("y_rknn_model/y.rknn").touch()
    Path("y_rknn_model/metadata.yaml").write_text(
        "task: detect\nstride: 32\nbatch: 1\nimgsz: [64, 64]\nnames: {0: cat}\n"
    )
    predict = "from ultralytics import YOLO\nYOLO({!r}).predict('images/a.png', imgsz=64, rect=False)"
    Path("train.py").write_text(predict.format("yolov8n.yaml"))
    Path("deploy.py").write_text(predict.format("y_rknn_model"))
    report = preproc_guard.check(
        train=f"{PYTHON} train.py", deploy=f"{PYTHON} deploy.py", mean_values=[0] * 3, std_values=[255] * 3
    )
    assert report.verdict == "match"
