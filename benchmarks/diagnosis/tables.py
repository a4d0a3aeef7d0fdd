"""The benchmark's results as text."""

from collections.abc import Iterable, Sequence

from benchmarks.diagnosis.forms import FORMS
from benchmarks.diagnosis.pipeline import Pipeline
from benchmarks.diagnosis.recipes import RECIPES

from .scoring import COSINE_LIMIT, MEAN_LIMIT, Outcome


def _rate(flags: Iterable[bool]) -> str:
    counted = list(flags)
    return f"{sum(counted)}/{len(counted)} ({sum(counted) / len(counted):.1%})" if counted else "-"


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in ruled)


def summary(outcomes: Sequence[Outcome]) -> str:
    clean = [o for o in outcomes if o.is_clean]
    faulty = [o for o in outcomes if o.is_faulty]

    def alarms(title: str, group: Sequence[Outcome]) -> list[str]:
        return [
            title,
            _rate(o.verdict == "mismatch" for o in group),
            _rate(o.mean_alarm for o in group),
            _rate(o.cosine_alarm for o in group),
        ]

    return _markdown(
        [
            ["", "check", f"mean difference > {MEAN_LIMIT}", f"cosine < {COSINE_LIMIT}"],
            ["exactly the true codes", _rate(o.exact for o in outcomes), "-", "-"],
            alarms("faulty pairs detected", faulty),
            alarms("  of those with one fault", [o for o in faulty if len(o.pair.faults) == 1]),
            [
                "faulty pairs passed as match",
                _rate(o.verdict == "match" for o in faulty),
                _rate(not o.mean_alarm for o in faulty),
                _rate(not o.cosine_alarm for o in faulty),
            ],
            alarms("errors on clean pairs", clean),
            alarms("  of those that round alike", [o for o in clean if not o.pair.rounds_differently]),
            [
                "inconclusive or raised",
                _rate(o.verdict not in ("match", "mismatch") for o in outcomes),
                "-",
                "-",
            ],
        ]
    )


def by_code(outcomes: Sequence[Outcome]) -> str:
    rows = [["code", "named when present", "named when absent"]]
    for code in sorted({code for o in outcomes for code in o.truth.required | o.errors}):
        present = (code in o.errors for o in outcomes if code in o.truth.required)
        absent = [
            o
            for o in outcomes
            if code not in o.truth.required and code.partition(".")[0] not in o.truth.hidden
        ]
        rows.append([code, _rate(present), _rate(code in o.errors for o in absent)])
    return _markdown(rows)


def by_kind(outcomes: Sequence[Outcome]) -> str:
    groups = {form: [o for o in outcomes if o.form == form] for form in FORMS}
    groups["at a near-boundary size"] = [
        o for o in outcomes if _size(o.pair.train) != _size(RECIPES[o.pair.recipe])
    ]
    groups["refused until a --dump flag was given"] = [o for o in outcomes if o.needs_flag]
    groups["with a hidden fault"] = [o for o in outcomes if o.truth.hidden]
    for count in sorted({len(o.pair.faults) for o in outcomes}):
        groups[f"{count} planted"] = [o for o in outcomes if len(o.pair.faults) == count]
    rows = [[name, _rate(o.exact for o in group)] for name, group in groups.items()]
    return _markdown([["pairs", "exactly the true codes"], *rows])


def _size(side: Pipeline) -> str:
    return f"{side.width}x{side.height}"


def describe(outcome: Outcome) -> str:
    pair = outcome.pair
    lines = [
        f"pair {pair.index}, {pair.recipe} at {_size(pair.train)}, as {outcome.form}: {outcome.verdict}",
        f"planted: {', '.join(map(str, pair.faults)) or 'nothing'}",
    ]
    unasked = outcome.errors - outcome.truth.required
    for title, codes in (
        ("not named", outcome.truth.required - outcome.errors),
        ("wrongly named", {code for code in unasked if code.partition(".")[0] not in outcome.truth.hidden}),
    ):
        if codes:
            lines.append(f"{title}: {', '.join(sorted(codes))}")
    return "\n  ".join([*lines, *outcome.findings])
