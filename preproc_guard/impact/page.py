"""The impact report as a page."""

from collections.abc import Callable
from dataclasses import dataclass

from preproc_guard.impact.report import ImpactReport, Row, Score
from preproc_guard.impact.tables import facts, remarks, tables
from preproc_guard.reports.html.rendering import render_page


@dataclass(frozen=True)
class Bar:
    title: str
    loss: float
    is_deployed: bool


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[Bar]


def impact_page(report: ImpactReport) -> str:
    parts = {"tables": list(tables(report)), "remarks": list(remarks(report))}
    return render_page("impact", report=report, facts=facts(report), chart=_chart(report), **parts)


def _chart(report: ImpactReport) -> Chart | None:
    """Of the most telling figure that was measured."""
    main = report.model.main_output if report.model else None

    def disagreement(row: Row) -> float | None:
        shares = (each.agreement for each in row.outputs if each.name == main)
        return next((100 * (1 - share.value) for share in shares if share), None)

    def error(row: Row) -> float | None:
        return max(
            (100 * each.relative_error.value for each in row.outputs if each.relative_error), default=None
        )

    losses: dict[str, Callable[[Row], float | None]] = {
        "Points of your metric lost": lambda row: _drop(row.metric),
        "Points of accuracy lost": lambda row: _drop(row.accuracy),
        "Points of mAP lost": lambda row: _drop(row.mean_ap),
        "Detections that change, in percent": lambda row: (
            100 * (1 - row.detections.same.value) if row.detections and row.detections.same else None
        ),
        "Answers that change, in percent": disagreement,
        "Relative error of the worst output, in percent": error,
    }
    for title, loss_of in losses.items():
        bars = [
            Bar(row.title, loss, row.kind.startswith("deployed"))
            for row in report.rows
            if row.kind != "reference" and (loss := loss_of(row)) is not None
        ]
        if bars:
            return Chart(title, bars)
    return None


def _drop(score: Score | None) -> float | None:
    return score.drop.value if score and score.drop else None
