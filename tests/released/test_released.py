"""What each release wrote still opens, and what it answered is still answered."""

import json
import shutil
import sys
from itertools import chain
from pathlib import Path

import pytest

import preproc_guard
from preproc_guard.identify.probe_runner import ProbeRunner
from tests.released import cases

RELEASES = sorted(file.parent.name for file in cases.HERE.glob(f"*/{cases.FILES}"))
# Text for people may be reworded. Every other value is part of the contract.
PROSE = {
    *("summary", "expected", "observed", "evidence", "fix", "form", "recovered", "source", "skipped"),
    *("checked", "not_checked", "undecided", "next_steps", "notes", "feed"),
    *("reason", "fix_first", "warnings", "note", "title"),
}
# Answers that were wrong, since two copies of one rule disagreed. They are now those of `check`.
CORRECTED = {
    ("8d025ad", "inspect-aipp"): {"verdict": "mismatch", "codes": ["normalization.units"]},
    ("8d025ad", "crops-half"): {"verdict": "mismatch", "codes": ["normalization.units"]},
    ("8d025ad", "crops-close"): {"verdict": "mismatch", "codes": ["normalization.values"]},
}
CASES = [
    *cases.COMMANDS,
    *(pytest.param(name, marks=pytest.mark.extras) for name in (*cases.NEED_EXTRAS, *cases.BENCHMARK)),
]


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    cases.lay_out(folder)
    cases.unpack(request.param, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
        yield cases.HERE / request.param


def departures(stored, given, path=""):
    """Keys may be added. Figures may move as far as other versions of OpenCV and numpy move them."""
    if isinstance(stored, dict) and isinstance(given, dict):
        for key, value in stored.items():
            if key not in given:
                yield f"{path}/{key} is gone"
            elif key not in PROSE:
                yield from departures(value, given[key], f"{path}/{key}")
            elif value and type(value) is not type(given[key]):
                yield f"{path}/{key} has another type"
    elif isinstance(stored, list) and isinstance(given, list) and len(stored) == len(given):
        for index, pair in enumerate(zip(stored, given, strict=True)):
            yield from departures(*pair, f"{path}/{index}")
    elif given != (pytest.approx(stored, rel=0.01, abs=0.01) if isinstance(stored, float) else stored):
        yield f"{path} was {stored}, and is {given}"


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_the_stored_one(release, name):
    if name == "program" and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    stored = json.loads((release / f"{name}.json").read_text())
    given = cases.answer(name)
    if corrected := CORRECTED.get((release.name, name)):
        codes = [finding["code"] for finding in given["json"]["findings"]]
        assert {"verdict": given["json"]["verdict"], "codes": codes} == corrected
        assert given["json"].keys() >= stored["json"].keys()
    else:
        if release.name == "8d025ad":
            stored, given = map(without_pad_sizes, (stored, given))
            follow_locations(stored, given)
            follow_packed_probes(stored, given)
        assert list(departures(stored, given)) == []


@pytest.mark.parametrize("name", ["function", "function-faulty", "presets"])
def test_with_the_same_probes_their_sum_is_the_stored_one(release, name, monkeypatch):
    monkeypatch.setattr(ProbeRunner, "_may_pack", lambda *_: False)
    stored, given = json.loads((release / f"{name}.json").read_text()), cases.answer(name)
    assert list(departures(stored["json"]["probes"], given["json"]["probes"])) == []


def follow_packed_probes(stored, given):
    """That release asked three patterns apart that one probe now holds, so its SAD was over more images."""
    for before, now in zip(reports_in(stored), reports_in(given), strict=True):
        old, new = (((each.get("probes") or {}).get("sad") or {}).get("probes") for each in (before, now))
        if old and new and new["count"] != old["count"]:
            assert new["count"] < old["count"]
            assert new["total"].keys() >= old["total"].keys()
            assert (new["total"]["max"] > 1) == (old["total"]["max"] > 1)
            by_name = {each["name"]: each for each in new["worst"]}
            old["worst"] = [each for each in old["worst"] if each["name"] in by_name]
            new["worst"] = [by_name[each["name"]] for each in old["worst"]]
            old.update(count=new["count"], total=new["total"])


def reports_in(answer):
    report = answer.get("json") or {}
    return report, report.get("check") or {}


def lists_of_findings(answer):
    return [each["findings"] for each in reports_in(answer) if "findings" in each]


def follow_locations(stored, given):
    """That release named the function, the inference call or nothing, where the cause's line stands now."""
    for before, now in zip(*(chain(*lists_of_findings(each)) for each in (stored, given)), strict=True):
        if now.get("location_is_cause") and before["location"] != now["location"]:
            file = now["location"].rpartition(":")[0]
            assert before["location"] in (None, now["call"]) or before["location"].startswith(f"{file}:")
            before["location"] = now["location"]


def without_pad_sizes(answer):
    """That release sized a pad on a 600x32 source, which overstated it and put its finding first."""
    for findings in lists_of_findings(answer):
        findings.sort(key=lambda each: each["family"] == "padding")
        for each in (each["size"] for each in findings if each["family"] == "padding" and each["size"]):
            del each["sum"], each["mean"], each["share_beyond_tolerance"]
    return answer


def test_init_measures_the_stored_spec(release):
    assert cases.run("init --train sides.py:train -o again.yaml").exit_code == 0
    assert preproc_guard.load("again.yaml").spec == preproc_guard.load("spec.yaml").spec


def test_a_lost_key_or_a_changed_value_is_noticed():
    stored = {"verdict": "match", "size": {"mean": 1.0}, "fix": "old words", "proof": None}
    assert list(departures(stored, {**stored, "fix": "new words", "added": 1})) == []
    assert len(list(departures(stored, {"verdict": "mismatch", "size": {"mean": 1.1}, "fix": ""}))) == 3
