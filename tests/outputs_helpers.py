"""Checking only the way back. The geometry is taken from the spec, which saves most of the time."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from preproc_guard.api.diagnose import diagnose
from preproc_guard.api.opening import Arguments, open_sides
from preproc_guard.api.outputs import check_outputs
from preproc_guard.findings.collector import Collector
from preproc_guard.probes.probe import BASE_SIZE, Probe
from preproc_guard.reports.model import Report
from preproc_guard.runtime.preprocessor import Preprocessor


@cache
def _pair_of(spec, sizes):
    with open_sides(Arguments(Preprocessor(spec), source_size=sizes or None)) as request:
        return diagnose(request).pair


def way_back(**arguments):
    with open_sides(Arguments(**{**arguments, "outputs": True})) as request, TemporaryDirectory() as folder:
        side, found = request.sides["deploy"], Collector()
        side.answer(Probe("red", BASE_SIZE, Path(folder)))
        pair = _pair_of(request.spec.model_copy(update={"outputs": None}), request.source_sizes)
        pair = replace(pair, observed=replace(pair.observed, info=side.info))
        summary = check_outputs(
            request.outputs, side, pair, request.facts, request.photos, Path(folder), found
        )
    return Report(**found.conclusion(request.settings), outputs=summary)


def codes(report):
    return {each.code for each in report.findings}
