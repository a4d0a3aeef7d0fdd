"""A report for people: each finding with its fix, the figures behind it, then the verdict."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from preproc_guard.findings.finding import DiffSize, Excerpt, Finding
from preproc_guard.reports import model
from preproc_guard.reports.words import effects, fix_notes, level, percent, place_words, verdict_words
from preproc_guard.spec.constants import numbers
from preproc_guard.words import counted, printable

_RED, _YELLOW = "bold red", "bold yellow"
_STYLES = {
    "error": _RED,
    "mismatch": _RED,
    "warning": _YELLOW,
    "inconclusive": _YELLOW,
    "match": "bold green",
}
_WORD = re.compile(r"(?:`[^`]*`|\S)+")
"""Code in backticks counts as one word, so that it is never broken."""


def render(report: model.Report, *, width: int = 100, verbose: bool = False) -> Text:
    """Print the result without wrapping: prose is wrapped already, and code must stay whole."""
    page = _Page(width, verbose)
    blocks = [
        page.sides(report.sides),
        *(page.finding(finding) for finding in report.findings),
        page.figures(report),
        page.bullets("checked", report.checked if verbose or report.verdict == "match" else ()),
        page.bullets("not checked", report.not_checked),
        page.bullets("undecided", report.undecided),
        page.bullets("next steps", report.next_steps, is_code=True),
        [_verdict(report)],
    ]
    return Text("\n\n").join(text for block in blocks if (text := Text("\n").join(block)))


def render_fix(report: model.FixReport, width: int) -> Text:
    """All but the diff."""
    page, reasons = _Page(width, verbose=False), {each.code: each.reason for each in report.withheld}
    blocks = [
        page.bullets(
            "fixed", [f"{each.code}{f' at {each.location}' * bool(each.location)}" for each in report.fixed]
        )
    ]
    blocks += [page.remaining(each, reasons.get(each.code)) for each in report.findings]
    idle = ["There is nothing to fix."] * (not report.edits and not report.withheld)
    blocks += [
        page.bullets("undecided", report.undecided),
        page.bullets("notes", [*idle, *fix_notes(report)]),
    ]
    last = Text.assemble("with the edits: " * bool(report.fixed), _verdict(report))
    return Text("\n\n").join([*(text for block in blocks if (text := Text("\n").join(block))), last])


def render_finding(finding: Finding, width: int) -> Text:
    return Text("\n").join(_Page(width, verbose=False).finding(finding))


class _Page:
    def __init__(self, width: int, verbose: bool) -> None:
        self._width = width
        self._verbose = verbose

    def sides(self, sides: dict[str, model.SideSummary]) -> Iterator[Text]:
        for role, side in sides.items():
            yield Text.assemble(
                (f"{role:<8}", "bold"), printable(side.label), (f" ({printable(side.form)})", "dim")
            )
            if npu := side.npu:
                yield Text(printable(f"{'':8}NPU: {npu_words(npu)}"), "yellow" if npu.assumed else "")
            if self._verbose:
                for name, value in side.recovered.items():
                    yield from self._field(f"{'':8}{name}: ", value)
                for size in side.geometry:
                    resamplers = ", ".join(size.resamplers) or "no known resampler"
                    measured = f"x {_axis(size.x)}; y {_axis(size.y)}; {resamplers}"
                    yield from self._field(f"{'':8}at {size.source[0]}x{size.source[1]}: ", measured)

    def finding(self, finding: Finding) -> Iterator[Text]:
        summary = finding.summary + (" (allowed)" if finding.allowed else "")
        head = f"{finding.severity}[{finding.code}]: "
        yield from self._field(head, summary, _STYLES[finding.severity], "bold", indent=4)
        if where := place_words(finding):
            yield Text.assemble(("  --> ", "blue"), printable(where))
        if finding.excerpt and finding.location:
            yield from _excerpt(
                finding.excerpt, finding.location.rpartition(":")[2], _STYLES[finding.severity]
            )
        yield from self._field("  expected: ", finding.expected, is_code=True)
        yield from self._field("  observed: ", finding.observed, is_code=True)
        yield from self._field("      size: ", "; ".join(effects(finding)))
        yield from self._field("  evidence: ", finding.evidence)
        yield from self._field("       fix: ", finding.fix, "bold green", is_code=True)

    def remaining(self, finding: Finding, reason: str | None) -> Iterator[Text]:
        yield from self.finding(finding)
        yield from self._field("  withheld: ", reason or "", "bold yellow")

    def figures(self, report: model.Report) -> Iterator[Text]:
        if report.probes:
            yield from self._probes(report.probes, report.tolerance)
        if (outputs := report.outputs) and outputs.seen_as:
            codes = [each.code for each in report.findings if each.family in ("decoding", "mapping")]
            seen = f"planted in {outputs.head or 'an unknown head'}, and seen as {outputs.seen_as}"
            yield from self._field(
                "outputs: ", f"{seen}: {', '.join(codes) or 'no findings'}", "bold", indent=2
            )
        if proof := report.proof:
            replay = f"replayed on {counted(proof.images, 'new image')}"
            share = f"the findings explain {percent(proof.explained)} of the difference; "
            explained = share * bool(report.findings)
            left = (
                f"mean {level(proof.remaining.mean)}, max {level(proof.remaining.max)} grey levels are left"
            )
            yield from self._field("proof: ", f"{replay}, {explained}{left}", "bold", indent=2)

    def bullets(self, title: str, items: Sequence[str], *, is_code: bool = False) -> Iterator[Text]:
        if items:
            yield Text(f"{title}:", "bold")
        for item in items:
            yield from self._field("  - ", item, is_code=is_code)

    def _probes(self, probes: model.ProbeFigures, tolerance: float | None) -> Iterator[Text]:
        yield Text("red image: where pure red arrives", "bold")
        yield from _table([role, *_red(red)] for role, red in probes.red_image.items())
        yield Text("SAD: absolute differences at the first layer, in grey levels", "bold")
        yield from self._sad(probes.sad, tolerance)
        images = ", ".join(dict.fromkeys(each.image for each in probes.tensor_statistics.values()))
        yield Text(printable(f"tensor statistics: per channel at the first layer, on {images}"), "bold")
        yield from _statistics(probes.tensor_statistics)

    def _sad(self, sad: model.Sad, tolerance: float | None) -> Iterator[Text]:
        beyond = "beyond tolerance" + ("" if tolerance is None else f" ({tolerance:g})")
        rows = [["", "sum", "mean", "max", beyond]]
        skipped: list[str] = []
        for noun, group in (("probe", sad.probes), ("image", sad.images)):
            if group:
                rows.append([counted(group.count, noun), *_difference(group.total)])
                names_worst = noun == "image" and group.count > 1 and group.total.share_beyond_tolerance > 0
                worst = group.worst if self._verbose else group.worst[: 3 if names_worst else 0]
                rows += [[f"  {each.name}", *_difference(each.difference)] for each in worst]
                skipped += group.skipped if self._verbose or noun == "image" else ()
        if len(rows) == 1 or (sad.probes is None and not (sad.images and sad.images.count)):
            yield Text("  none: the sides' shapes differ")
        if len(rows) > 1:
            yield from _table(rows, has_header=True)
        if sad.images and sad.images.count > 1 and (spread := sad.images.distribution):
            yield from self._field(
                "  per image: ",
                f"mean difference from {spread.min:.2f} to {spread.max:.2f}, median {spread.median:.2f}, "
                f"90th percentile {spread.p90:.2f}; {spread.images_beyond_tolerance} beyond tolerance",
            )
        shown = skipped if self._verbose else skipped[:5]
        for reason in shown:
            yield from self._field("  skipped: ", reason)
        if len(skipped) > len(shown):
            yield Text(f"  skipped: {len(skipped) - len(shown)} more, which --verbose lists")

    def _field(
        self,
        label: str,
        text: str,
        label_style: str = "dim",
        style: str = "",
        *,
        is_code: bool = False,
        indent: int | None = None,
    ) -> Iterator[Text]:
        label = printable(label)
        margin = " " * (len(label) if indent is None else indent)
        for paragraph in map(printable, text.split("\n") if text else ()):
            room = (self._width - len(label), self._width - len(margin))
            for line in [paragraph] if is_code else _wrap(paragraph, *room):
                yield Text.assemble((label, label_style), (line, style))
                label = margin


def _excerpt(excerpt: Excerpt, line: str, style: str) -> Iterator[Text]:
    indent = len(excerpt.text) - len(excerpt.text.lstrip())
    cuts = ((indent, excerpt.start), (excerpt.start, excerpt.end), (excerpt.end, None))
    before, part, after = (printable(excerpt.text[start:end].replace("\t", " ")) for start, end in cuts)
    yield Text.assemble((f"{line:>9} | ", "blue"), before + part + after)
    yield Text.assemble((f"{'':9} | ", "blue"), " " * cell_len(before), ("^" * max(cell_len(part), 1), style))


def _wrap(paragraph: str, first_width: int, width: int) -> Iterator[str]:
    start, end, room = 0, 0, first_width
    for word in _WORD.finditer(paragraph):
        if end > start and cell_len(paragraph[start : word.end()]) > room:
            yield paragraph[start:end]
            start, room = word.start(), width
        end = word.end()
    yield paragraph[start:end]


def aligned(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [list(map(set_cell_size, row, widths)) for row in cells]


def npu_words(npu: model.NpuConstants, assumed: str = "assumed") -> str:
    origin = assumed if npu.assumed else npu.source
    return f"mean_values {numbers(npu.mean_values)}, std_values {numbers(npu.std_values)} ({origin})"


def _table(rows: Iterable[Sequence[str]], *, has_header: bool = False) -> Iterator[Text]:
    for index, row in enumerate(aligned(rows)):
        yield Text(f"  {'   '.join(row)}".rstrip(), "dim" if has_header and index == 0 else "")


def _statistics(sides: dict[str, model.TensorStatistics]) -> Iterator[Text]:
    rows = [["", *sides], ["array", *(f"{each.dtype} {each.shape}" for each in sides.values())]]
    for name in ("mean", "std", "min", "max"):
        rows.append(
            [name, *(" ".join(f"{value:7.3f}" for value in getattr(each, name)) for each in sides.values())]
        )
    return _table(rows, has_header=True)


def _verdict(report: model.Report) -> Text:
    return Text.assemble((report.verdict, _STYLES[report.verdict]), f": {printable(verdict_words(report))}")


def _red(red: model.RedImage) -> tuple[str, str]:
    elsewhere = "grey" if len(red.levels) == 1 else "no single channel"
    levels = ", ".join(str(round(each, 0) + 0.0).removesuffix(".0") for each in red.levels)
    return elsewhere if red.channel is None else f"channel {red.channel}", f"levels {levels}"


def _axis(axis: model.AxisGeometry | None) -> str:
    if axis is None:
        return "not measured"
    return f"samples {axis.origin:.3f} + {axis.step:.4f} i in pixels {axis.first} to {axis.last}"


def _difference(difference: DiffSize) -> list[str]:
    share = percent(difference.share_beyond_tolerance)
    return [f"{difference.sum:,.0f}", level(difference.mean), level(difference.max), share]
