"""Pointing each finding on Python code at the line that causes it."""

import logging
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from preproc_guard.api.arguments import Arguments
from preproc_guard.api.diagnose import CheckRequest, Diagnosis
from preproc_guard.api.outputs import seems_a_detector
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.finding import Excerpt, Finding
from preproc_guard.heads.detector import DetectorHead
from preproc_guard.heads.plain import ClassifierHead, MapHead
from preproc_guard.identify.outputs import scenes
from preproc_guard.probes.places import PlacesProbe
from preproc_guard.probes.probe import STANDARD_SIZES, SourceSize
from preproc_guard.progress import doing
from preproc_guard.repair.causes.case import Blame, Case, Planted
from preproc_guard.repair.causes.finding import cause_of, has_a_rule
from preproc_guard.repair.sources import Sources
from preproc_guard.repair.steps import ImagePath
from preproc_guard.repair.trace import Seen, TracedRun
from preproc_guard.sides.base import Side
from preproc_guard.sides.running import paths_to_guard
from preproc_guard.sides.script.conversion import traced_conversion
from preproc_guard.worker.naming import shown
from preproc_guard.worker.reactions import Question
from preproc_guard.worker.scratch import edited

_log = logging.getLogger(__name__)
# Its sides differ, so their scales tell x from y, and a letterbox of it still covers the middle.
_TRACED_SIZE = STANDARD_SIZES[2]
_SECONDS_TO_DECODE = 10.0
# The call or the setting that these are reported at is itself at fault.
_OWN_PLACE = ("model", "calibration")


def locate(
    diagnosis: Diagnosis, request: CheckRequest, given: Arguments, sources: Sources
) -> tuple[Case | None, dict[str, Blame]]:
    """Revises the findings. Gives deployment's case, and its causes by code."""
    pairs = {
        each.observed.name: each
        for each in (diagnosis.training, diagnosis.way_back or diagnosis.pair)
        if each
    }
    cases: dict[str, Case | None] = {}
    causes: dict[str, Blame] = {}

    def revised(finding: Finding) -> Finding:
        pair = pairs.get(finding.side or "")
        if pair is None:
            return finding
        info, name = pair.observed.info, pair.observed.name
        # A later call has a path of its own, which was not traced.
        is_traced = (
            info.language == "python" and not finding.is_later and has_a_rule(finding.code, pair.differences)
        )
        if is_traced and name not in cases:
            doing("Finding the faulty lines")
            side = next(each.side for each in diagnosis.sides if each.name == name)
            cases[name] = _case(side, pair, request, given, sources)
        call = finding.call or (info.location if info.picks_model else None)
        if is_traced and (case := cases[name]) and (cause := _cause(finding.code, case)):
            causes.update({finding.code: cause} if name == "deploy" else {})
            return finding.model_copy(update={**_place(cause.site), "call": call})
        is_cause = finding.location and (
            finding.family in _OWN_PLACE or finding in info.findings or not info.location
        )
        return finding.model_copy(
            update={"call": call, "location_is_cause": bool(is_cause) if finding.location else None}
        )

    diagnosis.found.revise(revised)
    return cases.get("deploy"), causes


def _place(site: Seen) -> Mapping[str, object]:
    source, line = site.source, site.node.lineno
    text, (start, end) = source.lines[line - 1].rstrip(), source.span(site.node)
    offset = source.starts[line - 1]
    excerpt = Excerpt(text=text, start=start - offset, end=min(end - offset, len(text)))
    return {"location": f"{shown(source.path)}:{line}", "location_is_cause": True, "excerpt": excerpt}


def _cause(code: str, case: Case) -> Blame | None:
    try:
        return cause_of(code, case)
    except Exception:  # No style of code may cost the verdict.
        _log.debug("The cause of %s was not found:", code, exc_info=True)
        return None


def _case(side: Side, pair: Pair, request: CheckRequest, given: Arguments, sources: Sources) -> Case | None:
    known = pair.observed
    size = _TRACED_SIZE if _TRACED_SIZE in known.results else next(iter(known.results), None)
    if size is None or known.info.is_spec:
        return None
    question, planted = _question(pair, size)
    try:
        with TemporaryDirectory(prefix="preproc-guard-") as folder:
            recording = side.trace(PlacesProbe.at(size, Path(folder)), question)
        if recording is None:
            return None
        trace = TracedRun(recording, sources)
        location = known.info.location if known.info.picks_model else None
        path = ImagePath(trace, location, known.results[size].holdouts[0].host.size)
    except Exception:  # As above.
        _log.debug("%s could not be traced:", known.name, exc_info=True)
        return None
    _log.debug("The image went through %s", [each.seen.text for each in path.steps])
    conversion = (request.facts.conversion if known.name == "deploy" else None) or known.info.conversion

    @cache
    def find_config() -> Seen | None:
        own = trace
        if given.convert and conversion is request.facts.conversion:
            with edited(sources.edited):
                own = TracedRun(
                    traced_conversion(given.convert, given.model, paths_to_guard(request.photos)), sources
                )
        return own.call_at(conversion.config_location if conversion else None, "config")

    is_classifier = known.outputs and isinstance(known.outputs.head, ClassifierHead)
    is_detector = not is_classifier and seems_a_detector(pair, request.facts)
    return Case(pair, path, conversion, find_config, is_detector, planted)


def _question(pair: Pair, size: SourceSize) -> tuple[Question | None, Planted | None]:
    """With --outputs, the way back is traced too."""
    outputs = pair.observed.outputs
    if not outputs:
        return None, None
    if isinstance(outputs.head, ClassifierHead):
        return Question(
            outputs.head.encode({outputs.labels.label if outputs.labels else 0: scenes.TOP_SCORE})
        ), None
    head, sceneries = (
        outputs.head,
        (each.scenery for each in outputs.placements if each.scenery.source == size),
    )
    region = next((each.region for each in sceneries), np.array([0, 0, *pair.observed.size]))
    if isinstance(head, MapHead):
        return Question(head.encode(scenes.regions(region, head.stride))), Planted(size)
    if not isinstance(head, DetectorHead):
        return Question([np.zeros(each.shape, np.float32) for each in outputs.model.tensors]), Planted(size)
    objects = scenes.ranked(scenes.spread(head, region, outputs.labels.label if outputs.labels else 0))
    boxes = np.array([each.box for each in objects])
    points = [boxes.reshape(-1, 2), *(each.centre[None] for each in objects)]
    points += [each.keypoints for each in objects if each.keypoints is not None]
    lengths = (boxes[:, 2:] - boxes[:, :2]).T.tolist()
    planted = Planted(size, *np.vstack(points).T.tolist(), *lengths)
    return Question(head.encode(objects), seconds=_SECONDS_TO_DECODE), planted
