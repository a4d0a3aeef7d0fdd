"""The catalogue holds every code, and the docs are made from it."""

import json
import logging
import re

import pytest

import preproc_guard
from docs.generate import DOCS, generated
from preproc_guard.compare.differences import Difference
from preproc_guard.explain.findings import WORDINGS
from preproc_guard.findings.catalogue import catalogue
from preproc_guard.spec.fields import FAMILIES
from tests import ROOT

SOURCE = "".join(file.read_text() for file in (ROOT / "preproc_guard").rglob("*.py"))
CODE = rf"(?:{'|'.join(FAMILIES)})\.[a-z-]+"


def test_every_code_in_the_source_or_in_a_release_is_listed():
    written = set(re.findall(rf'"({CODE})"', SOURCE)) - {"model.onnx", "model.rknn", "model.pt"}
    stored = (json.loads(file.read_text())["json"] for file in ROOT.glob("tests/released/*/*.json"))
    released = {finding["code"] for report in stored for finding in report.get("findings", ())}
    assert len(written) > 50 and len(released) > 20
    assert (written | released) - catalogue().keys() == set()
    assert {code.partition(".")[0] for code in catalogue()} == set(FAMILIES)


def test_every_kind_of_difference_that_is_found_has_words():
    def leaves(kind):
        return [leaf for each in kind.__subclasses__() for leaf in leaves(each)] or [kind]

    assert [kind for kind in leaves(Difference) if WORDINGS.keys().isdisjoint(kind.__mro__)] == []


def test_the_generated_docs_are_current():
    assert [file.name for file, text in generated().items() if file.read_text() != text] == [], (
        "Run `make docs`."
    )
    page = (DOCS / "findings.md").read_text()
    assert [code for code in catalogue() if page.count(f"| `{code}` |") != 1] == []


@pytest.mark.parametrize(("allowed", "nearest"), [("geometry.fitt", "geometry.fit"), ("geometry", None)])
def test_an_unknown_code_in_allow_gets_the_nearest(allowed, nearest, caplog):
    with caplog.at_level(logging.WARNING):
        assert preproc_guard.check("vit", allow=allowed).verdict == "match"
    assert re.findall(r"The nearest is (\S+)\.", caplog.text) == ([nearest] if nearest else [])
