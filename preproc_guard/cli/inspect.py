"""`preproc-guard inspect`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal, cast

import typer

from preproc_guard.cli import options, output
from preproc_guard.errors import PreprocGuardError
from preproc_guard.words import printable, wrapped

if TYPE_CHECKING:
    from preproc_guard.targets.onnx.description import GraphReport


from preproc_guard.cli.options import choice, flag, text

EXAMPLES = (
    "preproc-guard inspect model.rknn",
    "preproc-guard inspect model.rknn --spec preprocess.yaml",
    "preproc-guard inspect board.log --spec yolov8",
    "preproc-guard inspect model.onnx --expect-grid half-pixel --simulate",
)
_LABEL_WIDTH = 21


_FILE = "An ONNX model, a .rknn file, a runtime log or an AIPP config. - is standard input."
_GRID = (
    "ONNX: the grid that training used for linear upsampling. half-pixel is PyTorch's "
    "default, align-corners is align_corners=True, and asymmetric is TensorFlow 1's "
    "default."
)
_SIMULATE = "ONNX: run each resampling node in onnxruntime and the simulator."


def inspect(
    file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)],
    spec: Annotated[str | None, text("SPEC", "Compare it with this spec file or preset.", "--spec")] = None,
    input_name: options.InputName = None,
    expect_grid: Annotated[Literal["half-pixel", "align-corners", "asymmetric"] | None, choice(_GRID)] = None,
    simulate: Annotated[bool, flag("--simulate", _SIMULATE)] = False,
    allow: options.Allow = None,
    strict: options.Strict = False,
    as_json: options.Json = False,
) -> int:
    """Show a model's inputs and outputs, and audit an ONNX graph.

    Reads the mean, std, shapes and calibrated range from a .rknn file, or works out the likely mean and std
    from a runtime log. It exits with 1 if quantisation has ruined an output. With --spec it reports all
    findings as check does. An ONNX model is always reported so: its input, its own preprocessing, its
    resizes, and what RKNN does not support. So is an Ascend AIPP config, which is linted.
    """
    from preproc_guard.api.arguments import merged_settings
    from preproc_guard.findings.collector import Collector
    from preproc_guard.inspection.aipp_file import AippFile
    from preproc_guard.inspection.base import Inspected
    from preproc_guard.inspection.onnx_file import OnnxFile
    from preproc_guard.inspection.opening import open_file
    from preproc_guard.spec.loading import load_spec
    from preproc_guard.targets.auditing import AuditRequest

    loaded = None if spec is None else load_spec(spec)
    settings = merged_settings(loaded, options.words(allow), strict or None, None)
    grid = expect_grid and expect_grid.replace("-", "_")
    opened, request = open_file(file), AuditRequest(settings, loaded, spec, input_name, grid, simulate)
    if (expect_grid or simulate) and not isinstance(opened, OnnxFile):
        raise PreprocGuardError("--expect-grid and --simulate act on a graph, so they need the ONNX model.")
    if spec is None and isinstance(opened, Inspected):
        if any(not code.startswith("quantization") for code in settings.allow):
            raise PreprocGuardError("--allow acts on findings, and all but quantization.* need --spec.")
        description = opened.describe(input_name)
        found = Collector(*description.findings)
        if as_json:
            output.show_json(description.model_copy(update={"findings": found.findings(settings)}))
        else:
            _show_rows(description.rows())
            for note in description.notes:
                output.say(f"\n{note}", "dim")
            output.show_findings(found.findings(settings))
        return int(found.verdict(settings) == "mismatch")
    report = opened.audit(request)
    if not as_json and not isinstance(opened, Inspected):
        rows = (
            opened.rows(input_name)
            if isinstance(opened, AippFile)
            else cast("GraphReport", report).graph.rows()
        )
        _show_rows(rows)
        output.say()
    return output.show_report(report, as_json)


def _show_rows(rows: Iterable[tuple[str, str]]) -> None:
    for number, (label, value) in enumerate(rows):
        if not value:
            output.say("\n" * (number > 0) + printable(label), "bold")
            continue
        output.say("\n".join(wrapped(f"  {label}".ljust(_LABEL_WIDTH), value)))
