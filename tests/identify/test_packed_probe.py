"""Three patterns share one probe only where that changes no answer."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

import preproc_guard
from preproc_guard.identify.probe_runner import ProbeRunner
from tests.pipelines import MEAN, STD, as_train, check_steps, errors, letterbox, read


def on_tan(image):
    return letterbox(image, pad=0) + np.uint8(letterbox(np.ones_like(image), pad=0) == 0) * np.uint8(
        [124, 99, 7]
    )


def patterns_asked(steps, size="1242x375"):
    asked = Counter()

    def deploy(path):
        asked[Path(path).stem] += 1
        return steps(read(path))[None]

    preproc_guard.check(
        train=as_train(steps), deploy=deploy, mean_values=MEAN.tolist(), std_values=STD.tolist()
    )
    return {name.removesuffix(f"-{size}") for name in asked if name.endswith(size)}


def test_a_plain_side_gets_three_probes_for_each_size():
    assert patterns_asked(on_tan) == {"ramps", "noise", "scene"}


def test_a_side_whose_channels_mix_gets_each_pattern_alone():
    def through_hsv(image):
        return cv2.cvtColor(letterbox(cv2.cvtColor(image, cv2.COLOR_RGB2HSV)), cv2.COLOR_HSV2RGB)

    assert patterns_asked(through_hsv) == {"ramp-x", "ramp-y", "wave", "noise", "scene"}


def if_wide(step):
    return lambda image: on_tan(step(image) if image.shape[1] == 1242 else image)


@pytest.mark.parametrize(
    "deploy",
    [
        lambda image: letterbox(image[..., ::-1].copy(), pad=0, centred=False),
        if_wide(lambda image: image[..., ::-1].copy()),
        if_wide(lambda image: np.dstack([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)] * 3)),
        if_wide(lambda image: image[::-1].copy()),
    ],
)
def test_the_findings_are_those_of_the_separate_patterns(deploy, monkeypatch):
    packed = check_steps(on_tan, deploy)
    monkeypatch.setattr(ProbeRunner, "_may_pack", lambda *_: False)
    apart = check_steps(on_tan, deploy)
    assert errors(apart)
    assert [(each.code, each.observed) for each in packed.findings] == [
        (each.code, each.observed) for each in apart.findings
    ]


def test_a_rare_step_that_meets_only_a_packed_probe_is_not_lost():
    left = ["ramps-1242x375"]

    def deploy(path):
        is_hit = Path(path).stem in left and left.pop()
        return on_tan(np.roll(read(path), 40 * bool(is_hit), axis=1))[None]

    report = preproc_guard.check(
        train=as_train(on_tan), deploy=deploy, mean_values=MEAN.tolist(), std_values=STD.tolist()
    )
    assert not left
    assert report.verdict != "match"
