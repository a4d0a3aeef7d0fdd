"""The impact report's figures in words, for the terminal and the page alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from preproc_guard.impact.report import Estimate, ImpactReport, OutputFigures, OutputSummary, Row, Score

Column = tuple[str, Callable[[Row], str]]

_TASKS = {"classify": "class scores", "segment": "a class per pixel", "other": "plain numbers"}


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[tuple[Row, list[str]]]


def facts(report: ImpactReport) -> dict[str, str]:
    """What was measured, and on what."""
    sample, fields = report.sample, {}
    if model := report.model:
        outputs = (f"{each.name} {list(each.shape)} read as {_TASKS[each.task]}" for each in model.outputs)
        fields["model"] = f"{model.path}: {model.head or '; '.join(outputs)}"
        fields["photos"] = f"{sample.images}" + f", and {sample.skipped} skipped" * bool(sample.skipped)
    optional = {"labels": sample.labels, "metric": sample.metric}
    optional["int8"] = sample.calibration and f"calibrated on {sample.calibration}"
    return {name: text for name, text in {**fields, **optional}.items() if text}


def tables(report: ImpactReport) -> Iterator[Table]:
    """One table for a detector's boxes, or else for each output. The scores stand in the first."""
    reference = report.rows[0].detections if report.rows else None
    if reference and reference.kept:
        yield _table("", [*_score_columns(report.rows[0]), *_detection_columns(report.rows[0])], report)
        return
    outputs = report.model.outputs if report.model else ()
    main = report.model.main_output if report.model else None
    for number, output in enumerate(sorted(outputs, key=lambda each: each.name != main)):
        columns = [*(() if number else _score_columns(report.rows[0])), *_columns(output, report.rows[0])]
        yield _table(output.name if len(outputs) > 1 else "", columns, report)


def _table(title: str, columns: list[Column], report: ImpactReport) -> Table:
    rows = [(row, [cell(row) if row.images else "" for _, cell in columns]) for row in report.rows]
    return Table(title, [name for name, _ in columns], rows)


def _detection_columns(reference: Row) -> Iterator[Column]:
    def count(name: str) -> Column:
        return name, lambda row: str(getattr(row.detections, name))

    yield (
        "same boxes",
        lambda row: _percent(row.detections.same if row.detections else None, plain=row is reference),
    )
    yield from map(count, ("kept", "lost", "added"))
    yield (
        "IoU",
        lambda row: f"{row.detections.iou.value:.3f}" if row.detections and row.detections.iou else "",
    )


def remarks(report: ImpactReport) -> Iterator[str]:
    for row in report.rows:
        if row.images and row.note:
            yield f"'{row.title}' is {row.note}."
        for output in row.outputs:
            if output.incomparable:
                yield (
                    f"In '{row.title}', {output.name} has another shape or is not finite on "
                    f"{output.incomparable} photo(s), which error and cosine leave out."
                )


def _score_columns(reference: Row) -> Iterator[Column]:
    def drop(score: Score | None) -> str:
        return _with_interval(score.drop if score else None, ".1f")

    if reference.accuracy:
        yield (
            "accuracy",
            lambda row: _percent(row.accuracy.value if row.accuracy else None, plain=row is not reference),
        )
        yield "drop, points", lambda row: drop(row.accuracy)
    if reference.mean_ap:
        yield "mAP", lambda row: f"{row.mean_ap.value.value:.3f}" if row.mean_ap else ""
        yield "drop, points", lambda row: drop(row.mean_ap)
    if reference.metric:
        yield "metric", lambda row: f"{row.metric.value.value:.4g}" if row.metric else ""
        yield "drop, points", lambda row: drop(row.metric)


def _columns(output: OutputSummary, reference: Row) -> Iterator[Column]:
    def of(row: Row) -> OutputFigures:
        return next(each for each in row.outputs if each.name == output.name)

    def part_column(index: str) -> Column:
        def cell(row: Row) -> str:
            part = next((each for each in of(row).parts if each.index == index), None)
            return f"{part.relative_error:.1%}{' (constant)' * part.is_constant}" if part else ""

        return f"error of {index}", cell

    if of(reference).agreement:
        title = "same top-1" if output.task == "classify" else "same pixels"
        yield title, lambda row: _percent(of(row).agreement, plain=row is reference)
    if of(reference).top5:
        yield "in top-5", lambda row: _percent(of(row).top5, plain=True)
    if of(reference).relative_error:
        is_minor = output.task != "other"
        yield (
            "relative error",
            lambda row: _percent(of(row).relative_error, plain=is_minor or row is reference),
        )
        yield from (part_column(part.index) for part in of(reference).parts)
        yield "cosine", lambda row: f"{cosine.value:.4f}" if (cosine := of(row).cosine) else ""


def _percent(share: Estimate | None, *, plain: bool) -> str:
    if share is None:
        return ""
    if plain or share.low is None or share.high is None:
        return f"{share.value:.1%}"
    return f"{share.value:.1%} [{100 * share.low:.1f}, {100 * share.high:.1f}]"


def _with_interval(figure: Estimate | None, form: str) -> str:
    if figure is None:
        return ""
    interval = "" if figure.low is None else f" [{figure.low:{form}}, {figure.high:{form}}]"
    return f"{figure.value:{form}}{interval}"
