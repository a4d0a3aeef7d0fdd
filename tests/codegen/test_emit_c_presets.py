"""Each preset's C against the libraries that the preset names, and as a side for `check`."""

import shlex

import numpy as np
import pytest
from PIL import Image

import preproc_guard
from preproc_guard.spec.loading import load_spec, preset_names
from tests import c_builds
from tests.c_builds import Request
from tests.spec.test_presets import RECIPES, torchvision_weights


def pillow_crop(shorter, flag, rounding=round):
    def recipe(image):
        width, height = (int(shorter * side / min(image.size)) for side in image.size)
        left, top = rounding((width - 224) / 2), rounding((height - 224) / 2)
        return image.resize((width, height), flag).crop((left, top, left + 224, top + 224))

    return recipe


PILLOW_RECIPES = {
    "imagenet": pillow_crop(256, Image.BILINEAR),
    "timm-resnet": pillow_crop(235, Image.BICUBIC),
    "clip": pillow_crop(224, Image.BICUBIC, int),
    "vit": lambda image: image.resize((224, 224), Image.BILINEAR),
}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    root = tmp_path_factory.mktemp("presets")

    def built(preset, driver="frames.c"):
        (root / preset).mkdir(exist_ok=True)
        return c_builds.build(load_spec(preset), root / preset, "native", driver)

    return built


@pytest.fixture(scope="module")
def sources(photos):
    """RGB. The camera's sizes are whole ratios, or need no resizing at all."""
    rng = np.random.default_rng(0)
    return [*photos, *(rng.integers(0, 256, (*size, 3), np.uint8) for size in ((1080, 1920), (480, 640)))]


def outputs(command, spec, sources):
    """Every other source is given as BGR, with gaps after its rows and the output's."""
    requests = [
        Request(rgb[:, :, ::-1], "bgr", 5, 8) if index % 2 else Request(rgb, "rgb")
        for index, rgb in enumerate(sources)
    ]
    return [answer.array for answer in c_builds.prepared(command, spec, requests)]


@pytest.mark.parametrize("preset", PILLOW_RECIPES)
def test_gives_pillows_bytes(preset, build, sources):
    for rgb, got in zip(sources, outputs(build(preset), load_spec(preset), sources), strict=True):
        assert np.array_equal(got, PILLOW_RECIPES[preset](Image.fromarray(rgb))), rgb.shape


@pytest.mark.parametrize("preset", sorted(set(preset_names()) - set(PILLOW_RECIPES)))
def test_is_within_one_level_of_the_recipe(preset, build, sources):
    spec = load_spec(preset)
    allowed = 0 if preset == "rockchip-letterbox" else 1
    for rgb, got in zip(sources, outputs(build(preset), spec, sources), strict=True):
        tensor = RECIPES[preset](rgb[:, :, ::-1].copy(), rgb.shape[1], rgb.shape[0])
        assert np.abs(tensor * spec.std_values + spec.mean_values - got).max() <= allowed + 1e-6, rgb.shape


def test_a_fractional_pad_is_exact(build):
    (line,) = outputs(build("ppocr-rec"), load_spec("ppocr-rec"), [np.zeros((48, 100, 3), np.uint8)])
    assert line.dtype == np.float32
    assert (line[:, :100] == 0).all() and (line[:, 100:] == 127.5).all()


@pytest.mark.extras
def test_normalising_on_the_host_gives_torchvisions_floats(tmp_path, photos):
    spec = load_spec("imagenet")
    spec = spec.model_copy(update={"rknn": spec.rknn.model_copy(update={"normalize_on": "host"})})
    transform = torchvision_weights()
    for rgb, got in zip(photos, outputs(c_builds.build(spec, tmp_path, "plain"), spec, photos), strict=True):
        assert np.array_equal(got.transpose(2, 0, 1), transform(Image.fromarray(rgb)))


@pytest.mark.parametrize("preset", preset_names())
def test_passes_check_as_a_program(preset, build):
    command = shlex.join(build(preset, "dump.c")) + " {bgr} {width} {height} {output}"
    report = preproc_guard.check(preset, deploy=command)
    assert (report.verdict, [finding.code for finding in report.findings]) == ("match", [])
