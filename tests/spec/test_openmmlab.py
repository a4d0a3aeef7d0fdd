"""MMDetection and MMPreTrain configs against the OpenCV and Pillow calls that mmcv makes."""

import cv2
import numpy as np
import pytest
from PIL import Image

from preproc_guard.errors import SpecError
from preproc_guard.spec.fields import Size
from preproc_guard.spec.importing import is_recipe
from preproc_guard.spec.loading import load_spec
from tests.spec.recipe_helpers import as_imagenet, assert_levels, imported
from tests.spec.test_presets import at_top_left

VALUES = "mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]"
BASE = f"""
data_preprocessor = dict(num_classes=10, {VALUES}, to_rgb=True)
side = 64
test_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='ResizeEdge', scale=int(side / 0.875), edge='short', backend='pillow', interpolation='bicubic'),
    dict(type='CenterCrop', crop_size=side),
    dict(type='PackInputs'),
]
val_dataloader = dict(batch_size=8, dataset=dict(type='ImageNet', pipeline=test_pipeline))
test_dataloader = val_dataloader
"""
SMALLER = "[dict(type='LoadImageFromFile'), dict(type='Resize', scale=(48, 32))]"


def write(folder, text):
    (folder / "base.py").write_text(BASE)
    (folder / "config.py").write_text(text)
    return folder / "config.py"


def detector(folder, steps, values=f"{VALUES}, bgr_to_rgb=True"):
    return write(
        folder,
        f"model = dict(data_preprocessor=dict(type='DetDataPreprocessor', {values}))\n"
        f"test_pipeline = [dict(type='LoadImageFromFile'), {steps}, dict(type='mmdet.PackDetInputs')]",
    )


def fitted(bgr, side):
    scale = side / max(bgr.shape)
    return cv2.resize(bgr, (int(bgr.shape[1] * scale + 0.5), int(bgr.shape[0] * scale + 0.5)))


def test_a_classifier_inherits_its_pipeline(tmp_path, photo_paths):
    def reference(bgr):
        w, h = (int(73 * side / min(bgr.shape[:2])) for side in bgr.shape[1::-1])
        resized = np.asarray(Image.fromarray(bgr).resize((w, h), Image.Resampling.BICUBIC))
        return as_imagenet(resized[round((h - 64) / 2) :, round((w - 64) / 2) :][:64, :64, ::-1])

    assert_levels(imported(write(tmp_path, "_base_ = ['base.py']")), reference, photo_paths)


def test_rtmdets_config_is_the_preset(tmp_path):
    steps = (
        "dict(type='Resize', scale=(640, 640), keep_ratio=True), "
        "dict(type='Pad', size=(640, 640), pad_val=dict(img=(114, 114, 114)))"
    )
    spec = imported(detector(tmp_path, steps, "mean=[103.53, 116.28, 123.675], std=[57.375, 57.12, 58.395]"))
    preset = load_spec("rtmdet")
    assert (spec.resize.stated(), spec.color) == (preset.resize.stated(), preset.color)
    assert (spec.mean_values, spec.std_values) == (preset.mean_values, preset.std_values)


def test_a_pad_follows_its_channels_through_a_swap(tmp_path, photo_paths):
    steps = (
        "dict(type='Resize', scale=96, keep_ratio=True), "
        "dict(type='Pad', pad_to_square=True, pad_val=dict(img=(10, 20, 30)))"
    )
    assert_levels(
        imported(detector(tmp_path, steps)),
        lambda bgr: as_imagenet(at_top_left(fitted(bgr, 96), 96, 96, (10, 20, 30))[..., ::-1]),
        photo_paths,
    )


def test_a_varying_size_is_padded_as_a_batch_is(tmp_path):
    path = detector(tmp_path, "dict(type='Resize', scale=(1333, 800), keep_ratio=True)")
    with pytest.raises(SpecError, match="--size WxH"):
        imported(path)
    resize = imported(path, Size(height=480, width=800)).resize
    assert (resize.fit, resize.anchor, resize.pad_value) == ("letterbox", "top-left", (124, 116, 104))


@pytest.mark.parametrize(
    ("text", "width"),
    [
        (f"test_pipeline = {SMALLER}", 64),
        (f"test_dataloader = dict(dataset=dict(pipeline={SMALLER}))", 48),
        (f"test_dataloader = dict(_delete_=True, dataset=dict(dataset=dict(pipeline={SMALLER})))", 48),
        ("_base_.test_dataloader.dataset.pipeline[2].crop_size = 56", 56),
        ("_base_.test_dataloader['dataset']['pipeline'][-2].update(crop_size=7 * 8)", 56),
        (
            "steps = [*_base_.test_pipeline[:2], dict(type='CenterCrop', crop_size={{_base_.side}})]\n"
            "steps[2]['crop_size'] = 40\ntest_dataloader = dict(dataset=dict(pipeline=steps))",
            40,
        ),
        ("import os\nroot = os.environ['DATA']\ntest_dataloader = dict(dataset=dict(data_root=root))", 64),
        ("if __name__ == '__main__':\n    show(_base_)", 64),
        ("hooks = [1]\nfor each in range(3):\n    hooks.append(each)", 64),
    ],
)
def test_a_child_changes_what_mmengine_lets_it_change(text, width, tmp_path):
    assert imported(write(tmp_path, f"_base_ = './base.py'\n{text}")).size.width == width


def test_the_newer_style_imports_its_bases_and_its_steps(tmp_path):
    text = """
from mmengine.config import read_base
from mmcv.transforms import LoadImageFromFile, Resize
with read_base():
    from .base import *
test_dataloader.update(dataset=dict(pipeline=[dict(type=LoadImageFromFile), dict(type=Resize, scale=40)]))
data_preprocessor.update(to_rgb=False)
"""
    spec = imported(write(tmp_path, text))
    assert (spec.size.width, spec.color, spec.mean_values[0]) == (40, "bgr", 123.675)


@pytest.mark.parametrize(
    "text",
    [
        "for step in _base_.test_dataloader.dataset.pipeline:\n    step['backend'] = 'cv2'",
        "import mine\nmine.patch(_base_.test_dataloader)",
        "import os\nif os.environ.get('X'):\n    data_preprocessor = dict(to_rgb=False)",
        "import mine\ndata_preprocessor = dict(mean=mine.measure())",
        "import mine\ndata_preprocessor = dict(mean=mine.MEAN)",
        "steps = _base_.test_dataloader.dataset.pipeline\nsteps += [dict(type='RandomFlip')]",
        "from mine import *",
        "data_preprocessor = dict(mean=[0] * 10**12)",
    ],
)
def test_what_only_running_it_would_give_is_refused(text, tmp_path):
    with pytest.raises(SpecError, match=r"code that is not run \(config.py, line \d\)"):
        imported(write(tmp_path, f"_base_ = 'base.py'\n{text}"))


def test_a_config_is_never_run(tmp_path):
    imported(write(tmp_path, f"_base_ = 'base.py'\nopen({str(tmp_path / 'ran')!r}, 'w')"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("dict(type='LetterResize', scale=640)", "step `LetterResize` is not known"),
        ("dict(type='mmyolo.Resize', scale=640)", "step `mmyolo.Resize` is not known"),
        ("dict(type='Resize', scale_factor=2.0)", "option `scale_factor` of `Resize`"),
        ("dict(type='ResizeEdge', scale=64, edge='long')", "`edge` of `ResizeEdge` is `long`"),
        ("dict(type='Pad', size=64, padding_mode='reflect')", "`reflect`"),
        ("dict(type='Pad', size=64, pad_val=dict(img=114.0))", "`pad_val`"),
        ("dict(type='CenterCrop', crop_size=64)", "not first scaled"),
    ],
)
def test_what_is_not_known_is_refused_by_name(steps, words, tmp_path):
    with pytest.raises(SpecError, match=words):
        imported(detector(tmp_path, steps))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("_base_ = '../gone.py'", "inherits from `../gone.py`"),
        ("_base_ = 'no_such_package::a.py'", "is not installed"),
        ("_base_ = 'config.py'", "name itself"),
        ("_base_ = [", "not valid Python"),
        ("test_pipeline = [dict(type='PackInputs')]", "must start with"),
        ("def transform(image): ...", "--train .*config.py:NAME"),
    ],
)
def test_a_broken_config_is_explained(text, words, tmp_path):
    with pytest.raises(SpecError, match=words):
        imported(write(tmp_path, text))


def test_training_code_is_not_taken_for_a_config(tmp_path):
    assert not is_recipe(write(tmp_path, "test_dataloader = DataLoader(data)\ntest_pipeline = [Resize(3)]"))
