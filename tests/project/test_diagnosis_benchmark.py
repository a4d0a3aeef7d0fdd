"""A slice of the diagnosis benchmark, and checks that its truth is true."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.extras

SEED = 0
PAIRS = 30


@pytest.mark.parametrize("index", range(PAIRS))
def test_check_names_exactly_the_planted_codes(index):
    from benchmarks.diagnosis.scoring import score
    from benchmarks.diagnosis.tables import describe

    outcome = score(SEED, [], index)
    assert outcome.exact, describe(outcome)


@pytest.mark.parametrize("index", range(0, 16, 3))
def test_geometry_is_recovered_to_a_fiftieth_of_a_pixel(index):
    from benchmarks.diagnosis.geometry import measure

    assert [reading for reading in measure(SEED, index) if not reading.on_target] == []


def test_corpus_slice_is_repeatable_and_holds_every_family():
    from benchmarks.diagnosis.corpus import make_pair
    from benchmarks.diagnosis.faults import FAMILIES

    pairs = [make_pair(SEED, index) for index in range(PAIRS)]
    assert {family for pair in pairs for family in pair.families} == set(FAMILIES)
    assert {len(pair.faults) for pair in pairs} == {0, 1, 2, 3, 4}
    assert make_pair(SEED, 4) == pairs[4] != make_pair(SEED + 1, 4)


@pytest.mark.parametrize("shape", [(571, 1013, 3), (37, 61, 1)])
def test_truth_implementations_of_one_algorithm_agree_to_a_level(shape):
    from benchmarks.diagnosis.resizers import ALGORITHMS

    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for algorithm, implementations in ALGORITHMS.items():
        outputs = np.stack([resize(noise, 224, 168) for resize in implementations.values()])
        assert np.ptp(outputs, axis=0).max() <= 1, algorithm


@pytest.mark.parametrize("resizer", ["opencv-linear", "torch-align-corners", "onnx-asymmetric"])
@pytest.mark.parametrize("recipe", ["classifier/imagenet", "detector/yolov5-wide", "ocr/recognition"])
def test_truth_positions_are_where_the_library_samples_a_ramp(recipe, resizer):
    from benchmarks.diagnosis.geometry import true_axes
    from benchmarks.diagnosis.recipes import RECIPES

    side = replace(RECIPES[recipe], resizer=resizer, host=None, channels="rgb", pad=(0, 0, 255))
    width, height, slope = 31, 23, 8
    ramps = np.zeros((height, width, 3), np.uint8)
    ramps[..., 1], ramps[..., 0] = np.indices((height, width)) * slope

    output = side.array(ramps)
    x, y = true_axes(side, width, height)
    rows, columns = np.nonzero(output[..., 2] == 0)
    assert (x.first, x.last, y.first, y.last) == (columns.min(), columns.max(), rows.min(), rows.max())
    for channel, axis, indices, length in ((0, x, columns, width), (1, y, rows, height)):
        positions = np.clip(axis.origin + indices * axis.step, 0, length - 1)
        np.testing.assert_allclose(output[rows, columns, channel], positions * slope, atol=1)


def test_truth_has_no_pad_fault_where_a_side_does_not_pad():
    from benchmarks.diagnosis.labels import pad_is_wrong
    from benchmarks.diagnosis.recipes import RECIPES

    train = RECIPES["detector/yolov8"]
    assert pad_is_wrong(train, replace(train, pad=(0, 0, 0)))
    assert not pad_is_wrong(train, replace(train, pad=(0, 0, 0), fit="stretch"))


def test_truth_has_no_pad_fault_where_zeros_follow_a_wrong_mean():
    from benchmarks.diagnosis.labels import pad_is_wrong
    from benchmarks.diagnosis.recipes import IMAGENET, RECIPES, UNIT

    train = RECIPES["ocr/recognition"]
    assert pad_is_wrong(train, replace(train, pad=(0, 0, 0), host=UNIT))
    assert not pad_is_wrong(train, replace(train, host=IMAGENET))


def test_the_c_program_gives_the_pipelines_tensor(tmp_path):
    from benchmarks.diagnosis import forms
    from benchmarks.diagnosis.corpus import make_pair
    from benchmarks.diagnosis.photos import tiled_photo

    Image.fromarray(photo := tiled_photo(333, 251)).save(tmp_path / "a.ppm")
    pairs = [pair for index in range(60) if forms._can_be_c(pair := make_pair(SEED, index, plain=False))]
    for side in (pair.deploy for pair in pairs):
        subprocess.run(
            [forms._program(), tmp_path / "a.ppm", tmp_path / "out", *forms._c_options(side)], check=True
        )
        wanted = side.array(photo).ravel()
        errors = np.abs(np.fromfile(tmp_path / "out", wanted.dtype) - wanted.astype(np.float32))
        assert errors.max() * min(side.host.std if side.host else [1]) <= 1.01, side
    assert len(pairs) > 5
