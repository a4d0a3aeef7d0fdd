"""The verdict follows from the entries' types, and one classifier names every wrong mean and std."""

import numpy as np
import pytest

from preproc_guard.findings.collector import Collector, NotChecked, Topic, Undecided
from preproc_guard.findings.finding import make_finding
from preproc_guard.findings.normalization import Constants, NormalizationFault, classify
from preproc_guard.spec.model import CheckSettings
from tests.pipelines import MEAN, STD

ERROR = make_finding("geometry.fit", *"abcde")
WARNING = make_finding("geometry.rounding", *"abcde", severity="warning")


@pytest.mark.parametrize(
    ("entries", "settings", "verdict"),
    [
        ([WARNING, NotChecked(Topic.EXIF, "inconclusive")], {}, "match"),
        ([WARNING], {"strict": True}, "mismatch"),
        ([ERROR, WARNING], {"strict": True, "allow": ["geometry"]}, "match"),
        ([Undecided(Topic.COLOR, "")], {}, "inconclusive"),
        ([ERROR, Undecided(Topic.COLOR, "")], {}, "mismatch"),
    ],
)
def test_the_verdict(entries, settings, verdict):
    assert Collector(*entries).verdict(CheckSettings(**settings)) == verdict


@pytest.mark.parametrize(
    ("mean", "std", "host", "is_idle", "fault"),
    [
        (0, 1, "none", True, "NONE"),
        (0, 255, "divides", True, "ONLY_DIVIDES"),
        (MEAN * 255, STD * 255, "divides", False, "DOUBLE"),
        (MEAN / 255, STD / 255, "none", False, "UNITS_TOO_SMALL"),
        (0.5, 0.5, "none", False, "UNITS_TOO_SMALL"),
        (MEAN * 255, STD * 255, "other", True, "UNITS_TOO_LARGE"),
        (MEAN[::-1], STD[::-1], "none", False, "REVERSED"),
        (127.5, 127.5, "none", False, "OTHER"),
        (255, -255, "other", True, "INVERTED"),
    ],
)
def test_the_name_of_wrong_constants(mean, std, host, is_idle, fault):
    given = Constants(mean * np.ones(3), std * np.ones(3))
    assert classify(given, Constants(MEAN, STD), host=host, npu_is_idle=is_idle) is NormalizationFault[fault]
