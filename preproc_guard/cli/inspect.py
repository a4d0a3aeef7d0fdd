"""`preproc-guard inspect`."""

import json
import textwrap
from collections.abc import Iterable
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from preproc_guard.cli import options, output
from preproc_guard.errors import PreprocGuardError

if TYPE_CHECKING:
    from preproc_guard.inspection.base import Description

EXAMPLES = (
    "preproc-guard inspect model.rknn",
    "preproc-guard inspect model.rknn --spec preprocess.yaml",
    "preproc-guard inspect board.log --spec yolov8",
    "preproc-guard inspect model.onnx --expect-grid half-pixel --simulate",
)
_WIDTH = 110
_LABEL_WIDTH = 21


class GridChoice(str, Enum):
    """The members have ONNX's names."""

    half_pixel = "half-pixel"
    align_corners = "align-corners"
    asymmetric = "asymmetric"


def inspect(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="An ONNX model, a .rknn file, a runtime log or an AIPP config. - is standard input.",
        ),
    ],
    spec: Annotated[
        str | None, typer.Option("--spec", metavar="SPEC", help="Hold it to this spec file or preset.")
    ] = None,
    input_name: Annotated[
        str | None, typer.Option("--input", metavar="NAME", help="One input of a model with several.")
    ] = None,
    expect_grid: Annotated[
        GridChoice | None,
        typer.Option(case_sensitive=False, help="ONNX: the grid that training used for linear upsampling."),
    ] = None,
    simulate: Annotated[
        bool,
        typer.Option("--simulate", help="ONNX: run each resampling node in onnxruntime and the simulator."),
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CODE", help="Lower a finding code or family to a warning. Repeatable, or with commas."
        ),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> int:
    """Show what a model expects as its input, and audit an ONNX graph.

    Reads the mean, std, shapes and calibrated range from a .rknn file, or works out the likely mean and std
    from a runtime log. With --spec it reports findings and exits as check does. An ONNX model is always
    reported so: its input, its own preprocessing, its resizes, and what RKNN does not support. So is
    an Ascend AIPP config, which is linted.
    """
    from preproc_guard.api.arguments import merged_settings
    from preproc_guard.inspection.aipp_file import AippFile
    from preproc_guard.inspection.onnx_file import OnnxFile
    from preproc_guard.inspection.opening import open_file
    from preproc_guard.spec.loading import load_spec

    loaded = None if spec is None else load_spec(spec)
    settings = merged_settings(loaded, options.words(allow), strict or None, None)
    opened = open_file(file)
    if isinstance(opened, OnnxFile):
        audited = opened.audit(
            settings,
            spec=loaded,
            spec_label=spec,
            input_name=input_name,
            expected_grid=expect_grid.name if expect_grid else None,
            simulate=simulate,
        )
        if not as_json:
            _show_rows(audited.graph.rows())
            output.say()
        output.show_report(audited, as_json=as_json, verbose=False)
        return audited.exit_code
    if expect_grid or simulate:
        raise PreprocGuardError("--expect-grid and --simulate act on a graph, so they need the ONNX model.")
    if isinstance(opened, AippFile):
        linted = opened.audit(settings, loaded, spec, input_name)
        if not as_json:
            _show_rows(opened.rows(input_name))
            output.say()
        output.show_report(linted, as_json=as_json, verbose=False)
        return linted.exit_code
    if spec is None or loaded is None:
        if allow or strict:
            raise PreprocGuardError("--allow and --strict act on findings, which need --spec.")
        _show(opened.describe(input_name), as_json)
        return 0
    report = opened.report(loaded, spec, input_name, settings)
    output.show_report(report, as_json=as_json, verbose=False)
    return report.exit_code


def _show(description: "Description", as_json: bool) -> None:
    if as_json:
        output.write(json.dumps(description.model_dump(by_alias=True), indent=2) + "\n")
        return
    _show_rows(description.rows())
    for note in description.notes:
        output.say(f"\n{note}", "dim")


def _show_rows(rows: Iterable[tuple[str, str]]) -> None:
    from preproc_guard.reports.terminal import printable

    for number, (label, text) in enumerate(rows):
        if not text:
            output.say("\n" * (number > 0) + printable(label), "bold")
            continue
        start = f"  {label}".ljust(_LABEL_WIDTH)
        output.say(
            textwrap.fill(
                printable(text),
                _WIDTH,
                initial_indent=start,
                subsequent_indent=" " * len(start),
                break_long_words=False,
                break_on_hyphens=False,
            )
        )
