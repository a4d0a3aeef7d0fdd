"""A slice of the diagnosis benchmark, and checks that its truth is true."""

from dataclasses import replace

import numpy as np
import pytest

pytestmark = pytest.mark.extras

SEED = 0
PAIRS = 30


@pytest.mark.parametrize("index", range(PAIRS))
def test_check_names_exactly_the_planted_families(index):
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


def test_truth_has_no_pad_fault_where_only_the_pixel_differs():
    from benchmarks.diagnosis.labels import pad_is_wrong
    from benchmarks.diagnosis.recipes import RECIPES, UNIT

    train = RECIPES["ocr/recognition"]
    assert pad_is_wrong(train, replace(train, pad=(0, 0, 0)))
    assert not pad_is_wrong(train, replace(train, pad=(0, 0, 0), host=UNIT))
