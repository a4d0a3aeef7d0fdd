"""`preproc-guard impact`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from preproc_guard.cli import options, output, page
from preproc_guard.cli.side_options import Sides, with_side_options
from preproc_guard.errors import PreprocGuardError

EXAMPLES = (
    "preproc-guard impact imagenet --deploy infer.py:preprocess --onnx model.onnx --images photos/",
    "preproc-guard impact imagenet --onnx model.onnx --images val/ --labels val.txt --max-drop 0.5",
    "preproc-guard impact yolov8 --onnx yolov8n.onnx --images val/ --metric coco.py:MeanAP",
)


class TaskChoice(str, Enum):
    classify = "classify"
    segment = "segment"
    other = "other"


@with_side_options
def impact(
    sides: Sides,
    onnx: Annotated[Path, typer.Option(metavar="MODEL.onnx", help="The model, before conversion.")],
    labels: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder of class folders, or a list of file and class."),
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|sorted|numbers",
            help="How class names become the model's indices: by a file with one name per line, "
            "sorted as ImageFolder sorts them, or read as numbers.",
        ),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:NAME",
            help="Your own score, higher being better: a function (outputs, path), "
            "or a class with update(outputs, path) and compute().",
        ),
    ] = None,
    max_drop: Annotated[
        float | None,
        typer.Option(
            metavar="POINTS", help="Fail if deployment loses more. Default: 1, with labels or a metric."
        ),
    ] = None,
    task: Annotated[
        TaskChoice | None,
        typer.Option(case_sensitive=False, help="What the output holds. Default: told from its shape."),
    ] = None,
    output_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="The output that --task and labels are for.")
    ] = None,
    max_images: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Measure an even spread of at most this many.")
    ] = None,
    calibration: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH", help="Photos that calibrate int8. Repeatable. Default: the measured ones."
        ),
    ] = None,
    config: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A further option of rknn.config. Repeatable."),
    ] = None,
    no_simulator: Annotated[
        bool, typer.Option("--no-simulator", help="Leave out the rows that need rknn-toolkit2.")
    ] = False,
    html: page.Html = None,
    force: page.Force = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
) -> int:
    """Show what each cause costs on your model: preprocessing, or quantisation.

    Runs the model on your --images with each finding alone, with the deployed side as it is, and in the RKNN
    simulator. Exits with 1 if deployment loses more than --max-drop or would not run, 2 if this could not
    run, 3 if it could not decide, and 0 otherwise.
    """
    if not sides["images"]:
        raise PreprocGuardError("impact runs the model on your photos. Name them with --images.")
    page_file = page.reserve(html, force)

    from preproc_guard.api.opening import Arguments
    from preproc_guard.impact.measuring import measure_impact
    from preproc_guard.impact.page import impact_page
    from preproc_guard.impact.settings import Settings
    from preproc_guard.impact.terminal import render
    from preproc_guard.targets.conversion.config import parse_options

    settings = Settings(
        onnx=onnx,
        labels=labels,
        classes=classes,
        metric=metric,
        max_drop=max_drop,
        task=options.plain(task),
        output_name=output_name,
        max_images=max_images,
        calibration=calibration or (),
        config=parse_options(config or ()),
        simulator=not no_simulator,
        wants_previews=bool(page_file),
    )
    with _progress() as progress:
        report = measure_impact(Arguments(**sides), settings, progress)
    if page_file:
        page_file.write(impact_page(report))
    if as_json:
        # Escaped to ASCII, so that it is valid whatever the terminal's encoding.
        output.write(json.dumps(json.loads(report.to_json()), indent=2) + "\n")
    else:
        for line, style in render(report):
            output.say(line, style)
    if page_file:
        page_file.announce()
    return report.exit_code


@contextmanager
def _progress() -> Iterator[Callable[[str, str], None]]:
    """One line on a terminal's standard error. No thread draws it, since sides fork and redirect output."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from preproc_guard.reports.terminal import printable

    console = Console(stderr=True)
    if not console.is_interactive:
        yield lambda step, detail: None
        return
    with Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as line:
        yield lambda step, detail: line.update(Text(printable(f"{step}  {detail}")), refresh=True)
