"""A match needs evidence on what the user named, and a fault that cannot occur there is no error."""

import itertools
import random
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import preproc_guard
from tests.pipelines import (
    MEAN,
    STD,
    as_train,
    centre_crop,
    check_steps,
    errors,
    letterbox,
    stretch,
    warnings,
)


@pytest.mark.parametrize("named", ["images", "source_size"])
def test_sources_that_reach_the_model_unresized_are_an_error(named, photo_folder):
    given = {"images": photo_folder, "source_size": "1920x1080"}[named]
    assert errors(check_steps(stretch, np.copy, **{named: given})) == ["geometry.size"]


def test_with_no_sources_named_the_match_says_that_it_rests_on_their_size():
    report = check_steps(stretch, np.copy)
    assert (report.verdict, report.assumed) == (
        "match",
        ("deployment's images are made 96x64 rightly beforehand",),
    )


def test_a_source_of_the_models_size_still_needs_trainings_crop():
    assert errors(check_steps(centre_crop, np.copy, source_size="112x112")) == ["geometry.size"]


def test_what_could_not_be_compared_is_no_match(photo_folder):
    def small_only(image):
        assert image.shape[0] in (500, 299)
        return stretch(image)

    assert check_steps(stretch, small_only, source_size="640x360").verdict == "inconclusive"
    assert check_steps(stretch, small_only, images=photo_folder).verdict == "inconclusive"
    assert check_steps(np.copy, stretch, images=photo_folder).verdict == "inconclusive"


def test_a_photo_that_takes_another_path_is_an_error(tmp_path, photo):
    Image.fromarray(photo).convert("RGBA").save(tmp_path / "a.png")
    Image.fromarray(photo).save(tmp_path / "b.png")
    report = preproc_guard.check(
        train=as_train(stretch),
        deploy=lambda path: stretch(np.array(Image.open(path)))[None],
        images=tmp_path,
    )
    assert errors(report) == ["channel-order.count"]


@pytest.mark.parametrize("seed", range(6))
def test_a_shift_of_one_frame_in_ten_is_never_passed(seed):
    chance, calls = random.Random(seed), itertools.count(seed)

    def flaky(image):
        is_odd = chance.random() < 0.1 if seed % 2 else next(calls) % 10 == 0
        return np.roll(stretch(image), int(is_odd), axis=1)

    assert check_steps(stretch, flaky).verdict != "match"


def for_one_camera(image, pad=114):
    return cv2.copyMakeBorder(
        cv2.resize(image, (128, 72)), 28, 28, 0, 0, cv2.BORDER_CONSTANT, value=(pad,) * 3
    )


def test_a_fault_that_cannot_occur_at_the_stated_sizes_is_a_warning(photo_folder):
    report = check_steps(letterbox, for_one_camera, source_size="640x360,1280x720")
    assert (report.verdict, warnings(report)) == ("match", ["geometry.size"])
    assert report.assumed == ("every source is 640x360 or 1280x720",)
    for more in (
        {"source_size": [(640, 360), (640, 480)]},
        {"source_size": "640x360", "images": photo_folder},
    ):
        assert errors(check_steps(letterbox, for_one_camera, **more)) == ["geometry.size"]
    black = check_steps(letterbox, lambda image: for_one_camera(image, 0), source_size="640x360")
    assert errors(black) == ["padding.value"]


@pytest.mark.parametrize(
    ("made_with", "size", "found"),
    [(114, None, ["padding.stale"]), (114, "640x360", []), (0, "640x360", ["padding.stale"])],
)
def test_a_canvas_that_is_never_cleared(made_with, size, found):
    canvas = np.full((128, 128, 3), made_with, np.uint8)

    def pasted(image):
        is_picture = letterbox(np.ones_like(image), pad=0) > 0
        canvas[is_picture] = letterbox(image)[is_picture]
        return canvas

    assert errors(check_steps(letterbox, pasted, source_size=size)) == found


def test_a_cause_is_sized_with_the_others_corrected():
    report = check_steps(
        lambda image: letterbox(image, pad=0), lambda image: (letterbox(image, pad=56) - MEAN) / STD
    )
    assert errors(report) == ["normalization.double", "padding.value"]
    pad = next(each for each in report.findings if each.family == "padding")
    assert (pad.size.max, 0.3 < pad.size.share_beyond_tolerance < 0.5) == (pytest.approx(56, abs=0.1), True)


@pytest.mark.extras
@pytest.mark.parametrize("index", [index for index in range(30) if index % 10 in (2, 3, 4, 8)])
def test_fixing_the_reported_errors_uncovers_no_new_one(index, tmp_path):
    from benchmarks.diagnosis.corpus import make_pair
    from benchmarks.diagnosis.faults import plant

    pair = make_pair("uncovering", index)
    photo = pair.write_photo(tmp_path)

    def reported(faults):
        case = replace(pair, deploy=plant(pair.correct, faults), states_constants=True)
        return errors(preproc_guard.check(**case.check_arguments(photo)))

    before = reported(pair.faults)
    fixed = {code.partition(".")[0] for code in before[: 1 + index % len(before)]}
    after = reported([fault for fault in pair.faults if fault.family not in fixed])
    assert after == [code for code in before if code.partition(".")[0] not in fixed]
