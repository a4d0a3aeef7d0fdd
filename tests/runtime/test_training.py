"""The training transform."""

import pickle
import sys

import numpy as np
import pytest
from PIL import Image

from preproc_guard.errors import PreprocGuardError
from preproc_guard.runtime.preprocessor import load
from preproc_guard.spec.loading import preset_names
from preproc_guard.spec.resamplers import RESAMPLERS
from tests.runtime.test_runtime import CROP, FITS, LETTERBOX, build, save_tagged

NORMALIZE = {"units": "0-1", "mean": 0.45, "std": 0.25}


def assert_sides_agree(pre, image, tolerance=1e-5):
    trained, deployed = pre.train_transform()(image).numpy(), pre.tensor(image)[0]
    assert (trained.dtype, trained.shape) == (deployed.dtype, deployed.shape)
    assert np.abs(trained - deployed).max() <= tolerance


@pytest.mark.extras
@pytest.mark.parametrize("preset", preset_names())
def test_presets_train_on_what_they_deploy(preset, photos):
    for photo in photos:
        assert_sides_agree(load(preset), Image.fromarray(photo))


@pytest.mark.extras
@pytest.mark.parametrize("name", RESAMPLERS)
@pytest.mark.parametrize("color", ["bgr", "gray"])
def test_every_resampler_trains_on_what_it_deploys(name, color, photo):
    for fit in (*FITS, {**CROP, "shorter_side": 111}, {**CROP, "shorter_side": 99, "anchor": "top"}):
        pre = build({**fit, "interpolation": name}, color=color, normalize=NORMALIZE)
        assert_sides_agree(pre, Image.fromarray(photo))


@pytest.mark.extras
@pytest.mark.parametrize(
    "resize",
    [
        {"fit": "crop", "rescale": False},
        {"fit": "crop", "rescale": False, "pad_value": [1, 2, 3]},
        {**CROP, "scale_to": {"height": 131, "width": 140}},
        {**CROP, "scale_to": {"height": 131, "width": 140}, "keep_aspect": True},
        {**CROP, "shorter_side": 71, "pad_value": [1.5, 2, 3]},
        {**CROP, "shorter_side": 71, "interpolation": "torch-bicubic", "round_pixels": True},
        {**LETTERBOX, "pad_value": [1, 2, 3], "upscale": False},
    ],
)
def test_unusual_specs_train_on_what_they_deploy(resize, photos):
    pre = build(resize, color="bgr", layout="nhwc", orientation="rotate-90", normalize=NORMALIZE)
    for photo in photos[:4]:
        assert_sides_agree(pre, Image.fromarray(photo))


@pytest.mark.extras
def test_imagenet_is_made_of_torchvisions_own_transforms():
    from torchvision import transforms as t

    steps = load("imagenet").train_transform().transforms
    assert [type(step) for step in steps[1:]] == [t.Resize, t.CenterCrop, t.ToTensor, t.Normalize]


@pytest.mark.extras
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "CMYK", "YCbCr", "HSV", "I", "F"])
def test_any_mode_is_read_as_pillow_converts_it(mode, photo):
    image = Image.fromarray(photo).convert(mode)
    transform = load("imagenet").train_transform()
    assert transform(image).equal(transform(image.convert("RGB")))


@pytest.mark.extras
@pytest.mark.parametrize("exif", ["apply", "ignore"])
def test_exif_survives_image_folders_loader(tmp_path, photo, exif):
    from torchvision.datasets.folder import pil_loader

    path, pre = save_tagged(photo, tmp_path / "tagged.jpg", 6), build(exif=exif)
    assert np.array_equal(pre.train_transform()(pil_loader(path)), pre.tensor(path)[0])


@pytest.mark.extras
@pytest.mark.parametrize("preset", ["rtmdet", "ppocr-rec"])
def test_augmentations_see_rgb_before_normalising(preset):
    from torchvision import transforms

    pre = load(preset)
    red = Image.new("RGB", (pre.spec.size.width, pre.spec.size.height), (255, 0, 0))
    expected = pre.tensor(red.convert("L"))[0]
    for augment in (transforms.Grayscale(3), [transforms.RandomHorizontalFlip(), transforms.Grayscale(3)]):
        np.testing.assert_allclose(pre.train_transform(augment)(red), expected, atol=0.01)


@pytest.mark.extras
def test_transforms_run_in_a_spawned_worker(tmp_path, photo):
    from torch.utils.data import ConcatDataset, DataLoader
    from torchvision.datasets import ImageFolder

    (tmp_path / "people").mkdir()
    path = save_tagged(photo, tmp_path / "people" / "one.png", 1)
    pres = [load(preset) for preset in preset_names()]
    dataset = ConcatDataset(
        ImageFolder(tmp_path, pickle.loads(pickle.dumps(p.train_transform()))) for p in pres
    )
    loader = DataLoader(dataset, num_workers=1, multiprocessing_context="spawn")
    for pre, (batch, _) in zip(pres, loader, strict=True):
        assert np.abs(batch.numpy() - pre.tensor(path)).max() <= 1e-5


def test_without_torch_the_error_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "preproc_guard.runtime.training", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(PreprocGuardError, match=r"preproc-guard\[torch\]"):
        load("imagenet").train_transform()
