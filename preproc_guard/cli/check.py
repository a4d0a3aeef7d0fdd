"""`preproc-guard check`."""

from typing import Annotated

import typer

from preproc_guard.cli import options, output, page
from preproc_guard.cli.progress import photo_bar
from preproc_guard.cli.side_options import Sides, with_side_options

EXAMPLES = (
    "preproc-guard check imagenet --deploy infer.py:preprocess --rknn model.rknn",
    "preproc-guard check --train train.py:val_transform --deploy 'infer.py:letterbox({image}, 640)' "
    "--deploy-takes bgr",
    'preproc-guard check yolov8 --deploy "python infer.py" --convert "python convert.py"',
    'preproc-guard check yolov8 --deploy "./app {image} {output}" --rknn model.rknn',
)


@with_side_options
def check(
    sides: Sides,
    aipp: Annotated[
        str | None, typer.Option(metavar="FILE", help="A static Ascend AIPP config, as the NPU's stage.")
    ] = None,
    roi: Annotated[
        bool, typer.Option("--roi", help="The sides crop regions: they are functions of (image, boxes).")
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CODE", help="Lower a finding code or family to a warning. Repeatable, or with commas."
        ),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Send the deployed array through rknn-toolkit2's simulator.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Processes that --images run in. Default: one per core.")
    ] = None,
    html: page.Html = None,
    force: page.Force = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show all that was measured.")] = False,
) -> int:
    """Name each difference between training and deployment.

    Feeds both sides designed images, and compares the tensors that the model's first layer would see. It runs
    the code that you name. Exits with 0 for a match, 1 for a mismatch, 2 if it could not run, and 3 if it
    could not decide.
    """
    page_file = page.reserve(html, force)

    from preproc_guard.api.checking import run_check
    from preproc_guard.api.opening import Arguments

    arguments = Arguments(**sides, aipp=aipp, allow=options.words(allow), strict=strict or None)
    with photo_bar() as progress:
        report = run_check(
            arguments,
            simulate=simulate,
            jobs=jobs,
            roi=roi,
            progress=progress,
            wants_previews=bool(page_file),
        )
    with page.writing(page_file, report, "check"):
        output.show_report(report, as_json=as_json, verbose=verbose)
    return report.exit_code
