"""`preproc-guard impact`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from preproc_guard.cli import options, output
from preproc_guard.cli.options import Group, SideOptions, choice, flag, text
from preproc_guard.cli.page import PageOptions
from preproc_guard.errors import PreprocGuardError

EXAMPLES = (
    "preproc-guard impact imagenet --deploy infer.py:preprocess --onnx model.onnx --images photos/",
    "preproc-guard impact imagenet --onnx model.onnx --images val/ --labels val.txt --max-drop 0.5",
    "preproc-guard impact yolov8 --onnx yolov8n.onnx --images val/ --labels instances_val.json",
)


_CLASSES = (
    "How class names become the model's indices: by a file with one name per line, "
    "sorted as ImageFolder sorts them, or read as numbers."
)
_METRIC = (
    "Your own score, higher being better: a function (outputs, path), "
    "or a class with update(outputs, path) and compute()."
)
_MAX_DROP = "Fail if deployment loses more. Default: 1, with labels or a metric."
_CALIBRATION = "Photos that calibrate int8. Repeatable. Default: the measured ones."
_TASK = "What the output holds. Default: told from its shape."


def _settings(
    onnx: Annotated[Path, text("MODEL.onnx", "The model, before conversion.")],
    labels: Annotated[
        Path | None,
        text(
            "PATH", "Class folders, or a list of file and class. For a detector: COCO JSON, or a YOLO folder."
        ),
    ] = None,
    classes: Annotated[str | None, text("FILE|sorted|numbers", _CLASSES)] = None,
    metric: Annotated[str | None, text("FILE.py:NAME", _METRIC)] = None,
    max_drop: Annotated[float | None, text("POINTS", _MAX_DROP)] = None,
    task: Annotated[Literal["classify", "segment", "other"] | None, choice(_TASK)] = None,
    output_name: Annotated[str | None, text("NAME", "The output that --task and labels are for.")] = None,
    max_images: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Measure an even spread of at most this many.")
    ] = None,
    calibration: Annotated[list[str] | None, text("PATH", _CALIBRATION)] = None,
    feed: Annotated[
        list[str] | None,
        text(
            "NAME=VALUES",
            "A further input of the model: numbers, or a .npy file. Repeatable. Default: the "
            "image's size for a name with 'size' or 'shape', 1 for 'scale' or 'mask', and else 0.",
        ),
    ] = None,
) -> dict[str, Any]:
    return {**locals(), "calibration": calibration or (), "feed": feed or ()}


def impact(
    *,
    sides: SideOptions,
    asked: Annotated[dict[str, Any], Group(_settings)],
    config: options.Config = None,
    no_simulator: Annotated[
        bool, flag("--no-simulator", "Leave out the rows that need rknn-toolkit2.")
    ] = False,
    page: PageOptions,
    as_json: options.Json = False,
) -> int:
    """Show what each cause costs on your model: preprocessing, or quantisation.

    Runs the model on your --images with each finding alone, with the deployed side as it is, and in the RKNN
    simulator. Exits with 1 if deployment loses more than --max-drop or would not run, 2 if this could not
    run, 3 if it could not decide, and 0 otherwise.
    """
    if not sides["images"]:
        raise PreprocGuardError("impact runs the model on your photos. Name them with --images.")

    from preproc_guard.api.arguments import Arguments
    from preproc_guard.impact.measuring import measure_impact
    from preproc_guard.impact.page import impact_page
    from preproc_guard.impact.study import Settings
    from preproc_guard.impact.terminal import render
    from preproc_guard.targets.conversion.config import parse_options

    settings = Settings(
        **asked, config=parse_options(config or ()), simulator=not no_simulator, wants_previews=bool(page)
    )
    report = measure_impact(Arguments(**sides), settings)
    if page:
        page.write(impact_page(report))
    if as_json:
        output.show_json(report)
    for line, style in () if as_json else render(report):
        output.say(line, style)
    output.announce(page)
    return report.exit_code
