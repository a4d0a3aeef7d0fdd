"""`check --roi` on the example, as its README runs it."""

import json
import re
import shlex

import pytest
from typer.testing import CliRunner

import preproc_guard
from preproc_guard.cli.main import app
from preproc_guard.spec.loading import load_spec, parse_spec
from preproc_guard.spec.roi import Roi
from tests import ROOT

EXAMPLE = ROOT / "examples" / "regions"
FAULTS = ["channel-order.swapped", "geometry.box-order", "geometry.rounding"]
FAULTY, FIXED = (
    shlex.split(line, comments=True)
    for line in re.findall(r"^preproc-guard (.*)", (EXAMPLE / "README.md").read_text(), re.MULTILINE)
)


@pytest.fixture(autouse=True)
def in_the_example(monkeypatch):
    monkeypatch.chdir(EXAMPLE)


def run(*arguments):
    result = CliRunner().invoke(app, [*arguments, "--json"])
    assert result.exit_code in (0, 1, 3), result.output
    return result.exit_code, sorted(finding["code"] for finding in json.loads(result.stdout)["findings"])


@pytest.mark.parametrize(("function", "expected"), [("by_hand", FAULTS), ("from_the_spec", [])])
def test_the_example(function, expected):
    report = preproc_guard.check("faces.yaml", deploy=f"deploy.py:{function}", deploy_takes="bgr", roi=True)
    assert sorted(finding.code for finding in report.findings) == expected


def test_the_manual_names_every_field_and_its_spec_loads():
    page = (ROOT / "docs" / "regions.md").read_text()
    assert [name for name in Roi.model_fields if f"`{name}`" not in page] == []
    assert parse_spec(re.findall(r"(?s)```yaml\n(.*?)```", page)[0]) == load_spec("faces.yaml")


class TestTheFlag:
    def test_the_readmes_commands(self):
        assert run(*FAULTY) == (1, FAULTS)
        assert run(*FIXED) == (0, [])

    def test_allow_and_strict(self):
        allowed = (*FAULTY, "--allow", "channel-order,geometry.box-order")
        assert (run(*allowed)[0], run(*allowed, "--strict")[0]) == (0, 1)

    def test_the_npus_constants(self):
        constants = ("--mean-values", "0.5,0.5,0.5", "--std-values", "0.5,0.5,0.5")
        assert run(*FIXED, *constants) == (1, ["normalization.units"])

    def test_the_library(self):
        report = preproc_guard.check("faces.yaml", deploy="deploy.py:from_the_spec", roi=True)
        assert report.verdict == "inconclusive"
