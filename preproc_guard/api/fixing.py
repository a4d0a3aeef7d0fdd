"""`fix`: try an edit for each error in the mirror, and keep those that the same check confirms."""

import ast
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from preproc_guard.api.arguments import Arguments
from preproc_guard.api.checking import Examination
from preproc_guard.errors import PreprocGuardError
from preproc_guard.findings.finding import Finding
from preproc_guard.repair import diffs
from preproc_guard.repair.c_edits import edit_c
from preproc_guard.repair.causes.case import Edit
from preproc_guard.repair.causes.finding import ORDER
from preproc_guard.repair.causes.normalization import why_no_edit
from preproc_guard.repair.patch import CodePatch, TextPatch, WithheldError
from preproc_guard.repair.sources import Sources, SourceText
from preproc_guard.reports.model import FixReport, Withheld
from preproc_guard.text import decode_text

_log = logging.getLogger(__name__)
Examiner = Callable[[Arguments, Sources], Examination]
# One fault may hide a second, which the edit then seems to add. A longer chain is the edit's own doing.
_MOST_FOLLOWING = 2
_NO_PYTHON = "Only Python files and C programs can be patched, and deployment is neither."
_CONVERT_AGAIN = "rknn.config is right, and the .rknn file is older. Convert the model again."


class _AddsAFindingError(WithheldError):
    pass


@dataclass(frozen=True)
class _State:
    found: Examination
    arguments: Arguments
    packages: frozenset[str] = frozenset()
    changes_the_model: bool = False

    @property
    def findings(self) -> list[Finding]:
        """A .rknn file cannot agree with an edited conversion until that has been run."""
        stale = ("normalization.conflict",) * self.changes_the_model
        return [each for each in self.found.report.findings if each.code not in stale]

    def severity_of(self, finding: Finding) -> int:
        """0 if it is gone. A later call's finding counts apart from the first call's."""
        same = (each for each in self.findings if _key(each) == _key(finding))
        return max((1 + (each.severity == "error") for each in same), default=0)


def _key(finding: Finding) -> tuple[object, ...]:
    return finding.code, finding.side, finding.is_later


def run_fix(arguments: Arguments, examine: Examiner, write: bool, tell: Callable[[str], None]) -> FixReport:
    first = state = _State(examine(arguments, Sources()), arguments)
    reasons, unverified = dict[str, str](), list[str]()
    in_doubt, retried = set[str](), set[str]()
    is_strict = first.found.report.verdict == "mismatch" and _fails_on_warnings(arguments)
    is_c = bool(first.found.pair and first.found.pair.observed.info.language == "c") or any(
        f.fields for f in first.findings
    )
    while finding := next(
        (each for each in _wanted(state, is_strict) if each.code not in [*reasons, *unverified]), None
    ):
        try:
            if is_c:
                state = _with_c_edit(state, finding)
                unverified.append(finding.code)
            else:
                tell(finding.code)
                state = _Trials(examine).without(finding, state, state, _MOST_FOLLOWING)
                # This fault may be what stood in the way of an earlier edit.
                for code in in_doubt - retried:
                    del reasons[code]
                retried |= in_doubt
        except WithheldError as error:
            reasons[finding.code] = str(error)
            in_doubt |= {finding.code} if isinstance(error, _AddsAFindingError) else set()
    sources = state.found.sources
    changes = {path: (sources.originals[path], new) for path, new in sources.edited.items()}
    changes = {path: change for path, change in changes.items() if change[0] != change[1]}
    if write:
        diffs.write_all(changes)
    diff, left = diffs.unified_diff(changes), state.findings
    report = {**dict(state.found.report), "findings": left}
    if report["verdict"] == "mismatch" and not list(
        _wanted(state, is_strict, sides=("train", "deploy", None))
    ):
        report["verdict"] = "inconclusive" if report["undecided"] else "match"
    return FixReport(
        **report,
        fixed=[each for each in first.findings if state.severity_of(each) < first.severity_of(each)],
        unverified=unverified,
        withheld=[
            Withheld(code=code, reason=why)
            for code, why in reasons.items()
            if any(f.code == code for f in left)
        ],
        edits=list(diffs.edits_in(changes)),
        diff=decode_text(diff) if diff else "",
        raw_diff=diff,
        apply_in=os.path.relpath(diffs.base_of(changes)),
        written=write and bool(changes),
        convert_again=state.changes_the_model,
        new_dependencies=sorted(state.packages - _imported_before(first)),
    )


def _fails_on_warnings(arguments: Arguments) -> bool:
    spec = arguments.load_spec()
    return bool(arguments.strict or (spec and spec.check.strict))


def _wanted(state: _State, is_strict: bool, sides: tuple[str | None, ...] = ("deploy",)) -> Iterator[Finding]:
    def rank(finding: Finding) -> int:
        return ORDER.index(finding.family) if finding.family in ORDER else len(ORDER)

    failing = (
        each for each in state.findings if each.severity == "error" or (is_strict and not each.allowed)
    )
    yield from sorted((each for each in failing if each.side in sides), key=rank)


def _imported_before(state: _State) -> set[str]:
    """OpenCV itself needs numpy."""
    sources = {each.source for each in state.found.case.path.trace.scopes} if state.found.case else set()
    imports = [
        each.segment(node)
        for each in sources
        for node in ast.walk(each.tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    known = {"cv2": ("opencv-python", "numpy"), "numpy": ("numpy",), "PIL": ("pillow",)}
    return {
        package
        for word, packages in known.items()
        if any(word in each for each in imports)
        for package in packages
    }


def _with_c_edit(state: _State, finding: Finding) -> _State:
    file, _, line = (finding.call or finding.location or "").rpartition(":")
    path, sources, patch = str(Path(file).resolve()), state.found.sources, TextPatch()
    if not line.isdecimal() or not Path(path).is_file():
        raise WithheldError("Its line is not known. Build the program with -g, or paste the fix.")
    edit_c(
        patch,
        SourceText(path, sources.content(path)),
        _moved(int(line), sources, path),
        finding,
        state.found.pair,
    )
    return replace(state, found=replace(state.found, sources=sources.with_edits(patch.files())))


def _moved(line: int, sources: Sources, path: str) -> int:
    """Earlier edits add lines only above the call."""
    return line + sources.content(path).count(b"\n") - sources.originals[path].count(b"\n")


class _Trials:
    def __init__(self, examine: Examiner) -> None:
        self._examine = examine

    def without(self, finding: Finding, state: _State, start: _State, following: int) -> _State:
        """The first edit that removes it, and leaves nothing worse than at `start`."""
        case, cause = state.found.case, state.found.causes.get(finding.code)
        if not case or not cause or not cause.edits or finding.is_later:
            raise WithheldError(_why_none(finding, state))
        reasons = []
        for edit in cause.edits:
            try:
                tried = self._tried(edit, state)
                if tried.severity_of(finding) >= state.severity_of(finding):
                    raise WithheldError("The edit that was tried did not remove it.")
                return self._without_additions(tried, start, following)
            except WithheldError as error:
                _log.debug("An edit for %s is withheld: %s", finding.code, error)
                reasons.append(error)
        raise reasons[0]

    def _without_additions(self, state: _State, start: _State, following: int) -> _State:
        added = next(
            (each for each in state.findings if state.severity_of(each) > start.severity_of(each)), None
        )
        if added is None:
            _refuse_harm(start.found, state.found)
            return state
        try:
            if following and added.side == "deploy" and added.severity == "error":
                return self.without(added, state, start, following - 1)
        except WithheldError as error:
            _log.debug("%s stays: %s", added.code, error)
        raise _AddsAFindingError(f"The edit that was tried adds {added.code}.")

    def _tried(self, edit: Edit, state: _State) -> _State:
        assert state.found.case
        patch = CodePatch(state.found.case.sharing)
        try:
            edit(patch)
            files = patch.files()
        except WithheldError:
            raise
        except Exception:  # No style of code may cost the other edits.
            _log.debug("An edit failed:", exc_info=True)
            raise WithheldError("The code is not written in a way that an edit is known for.") from None
        sources, arguments = state.found.sources.with_edits(files), state.arguments
        _log.debug(
            "Trying %s",
            decode_text(
                diffs.unified_diff({p: (state.found.sources.content(p), c) for p, c in files.items()})
            ),
        )
        if not files:
            raise WithheldError(_CONVERT_AGAIN if patch.changes_the_model else "No edit is known for it.")
        if patch.changes_the_model:
            # These say what the model held before.
            arguments = replace(arguments, rknn=None, mean_values=None, std_values=None)
        try:
            found = self._examine(arguments, sources)
        except PreprocGuardError as error:
            raise WithheldError(f"With the edit, the check cannot run. {error}") from None
        return _State(
            found,
            arguments,
            state.packages | patch.packages,
            state.changes_the_model or patch.changes_the_model,
        )


def _why_none(finding: Finding, state: _State) -> str:
    case = state.found.case
    if case and finding.family == "normalization" and (reason := why_no_edit(case)):
        return reason
    if not finding.location and not case:
        return _NO_PYTHON
    return (
        "No edit is known for it." if finding.location_is_cause else "The line that causes it is not known."
    )


def _refuse_harm(before: Examination, after: Examination) -> None:
    """Beyond the findings."""
    if not before.pair or not after.pair:
        raise WithheldError("With the edit, the sides cannot be compared.")
    old, new = before.pair.observed, after.pair.observed
    if new.info.later_crash and not old.info.later_crash:
        raise WithheldError(f"With the edit, the script {new.info.later_crash} after its inference.")
    if new.failures.keys() - old.failures.keys():
        raise WithheldError("With the edit, deployment fails on sources that it took before.")
    if len(after.report.undecided) > len(before.report.undecided):
        raise WithheldError(f"With the edit, the check cannot decide: {after.report.undecided[-1]}")
    trained = [each.report.sides.get("train") for each in (before, after)]
    if (
        trained[0]
        and trained[1]
        and (trained[0].recovered, trained[0].geometry) != (trained[1].recovered, trained[1].geometry)
    ):
        raise WithheldError("The edit would change the training side too.")
    if old.outputs and new.outputs:
        subjects = [{each.subject for each in outputs.placements} for outputs in (old.outputs, new.outputs)]
        if subjects[0] - subjects[1] or (new.outputs.reaction.crash and not old.outputs.reaction.crash):
            raise WithheldError("With the edit, results are no longer seen to come back to the source.")
