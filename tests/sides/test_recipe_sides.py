"""Other libraries' files, and the presets that copy a demo, as the training side."""

import json

import numpy as np
import pytest
import yaml

import preproc_guard
from preproc_guard.arrays import Shape
from preproc_guard.errors import PreprocGuardError
from preproc_guard.probes.photos import find_photos
from preproc_guard.sides.resolve import Hints, open_side
from preproc_guard.spec.demo_presets import DEMO_PRESETS
from preproc_guard.spec.importing import is_recipe
from preproc_guard.spec.loading import load_spec, preset_names, preset_text
from tests.spec.test_paddle import CASES, DECODE, NORMALIZE, operations, write
from tests.spec.test_ultralytics import pickled, write_checkpoint, write_metadata


def test_a_model_folder_is_checked_and_its_notes_are_reported(tmp_path):
    config = {"image_processor_type": "ViTImageProcessor"}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    (tmp_path / "pytorch_model.bin").write_bytes(b"weights")
    report = preproc_guard.check(train=str(tmp_path), deploy="vit")
    assert report.verdict == "match"
    assert any("read, and not run" in line for line in report.not_checked)
    assert any("ViTImageProcessor on Pillow" in line for line in report.not_checked)


def test_a_fault_is_found_against_a_recipe(tmp_path):
    path = write_metadata(tmp_path, imgsz=[640, 640]) / "metadata.yaml"
    report = preproc_guard.check(train=str(path), deploy="yolox")
    assert "channel-order" in {finding.family for finding in report.findings}


def test_a_recipe_is_no_deployment(tmp_path):
    with pytest.raises(PreprocGuardError):
        open_side(write_metadata(tmp_path) / "metadata.yaml", "deploy")


def test_dumps_beside_a_recipe_are_still_dumps(tmp_path, photo_paths):
    np.save(write_metadata(tmp_path) / f"{photo_paths[0].stem}.npy", np.zeros((8, 8, 3), np.uint8))
    side = open_side(tmp_path, "train", hints=Hints(photos=find_photos(photo_paths[:1])))
    assert side.info.form == "folder of dumps"


def test_an_open_size_becomes_the_models(tmp_path):
    side = open_side(write_checkpoint(tmp_path / "a.pt", pickled("ultralytics.nn.tasks.PoseModel")), "train")
    side.expect(Shape(96, 160, 3))
    assert side.info.model_shape == Shape(96, 160, 3)
    fixed = open_side(write_metadata(tmp_path), "train")
    fixed.expect(Shape(96, 160, 3))
    assert fixed.info.model_shape == Shape(384, 640, 3)


def test_a_size_that_nothing_gives_is_asked_for(tmp_path):
    folder = write(tmp_path, operations(DECODE, {"DetResizeForTest": None}, NORMALIZE))
    with pytest.raises(PreprocGuardError, match=r"init --from .* --size WxH"):
        preproc_guard.check(train=str(folder), deploy="ppocr-det")


def test_a_pipeline_without_its_preprocessor_gives_no_verdict(tmp_path):
    path = tmp_path / "config.py"
    path.write_text("test_pipeline = [dict(type='LoadImageFromFile'), dict(type='Resize', scale=224)]")
    with pytest.raises(PreprocGuardError, match="no `data_preprocessor`"):
        preproc_guard.check(train=str(path), deploy="vit")


def test_a_recipe_that_its_own_library_would_fail_gives_no_verdict(tmp_path):
    with pytest.raises(PreprocGuardError, match=r"`keep_ratio`.*fx="):
        open_side(write(tmp_path, CASES["yolox"][0]), "train")


@pytest.mark.parametrize("name", preset_names())
def test_a_spec_is_no_recipe_whatever_its_name(name, tmp_path):
    (tmp_path / "deploy.yaml").write_text(f"# Deploy: this, names: that\n{preset_text(name)}crop_pct: 1")
    (tmp_path / "config.json").write_text(json.dumps(yaml.safe_load(preset_text(name))))
    assert not is_recipe(tmp_path)


def says_demo(side):
    return any("copies Rockchip's demo" in entry.text for entry in side.info.not_checked)


@pytest.mark.parametrize("name", preset_names())
def test_a_demos_preset_says_so_wherever_it_stands_for_training(name, tmp_path):
    (tmp_path / "copy.yaml").write_text(preset_text(name).replace("rk3588", "rk3566"))
    for given in (name, load_spec(name), tmp_path / "copy.yaml"):
        assert says_demo(open_side(given, "train")) == (name in DEMO_PRESETS)
    assert not says_demo(open_side(name, "deploy"))


def test_the_report_names_the_upstream_preset():
    report = preproc_guard.check("retinaface", deploy="retinaface")
    assert sum("retinaface-upstream" in line for line in report.not_checked) == 1
    assert {f"{name}-upstream" for name in DEMO_PRESETS} <= set(preset_names())
