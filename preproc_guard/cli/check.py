"""`preproc-guard check`."""

from typing import TYPE_CHECKING, Annotated, NamedTuple

from preproc_guard.cli import options, output
from preproc_guard.cli.allocator import load_the_checker
from preproc_guard.cli.options import Group, SideOptions, flag, text
from preproc_guard.cli.page import PageFile, PageOptions, SarifFile, SarifOptions

if TYPE_CHECKING:
    from preproc_guard.api.arguments import Arguments
    from preproc_guard.reports.model import Report

EXAMPLES = (
    "preproc-guard check imagenet --deploy infer.py:preprocess --rknn model.rknn",
    "preproc-guard check --train train.py:val_transform --deploy 'infer.py:letterbox({image}, 640)' "
    "--deploy-takes bgr",
    'preproc-guard check yolov8 --deploy "python infer.py" --convert "python convert.py"',
    'preproc-guard check yolov8 --deploy "./app model.rknn {image}"',
    'preproc-guard check yolov8 --deploy "./app {image} {output}" --rknn model.rknn',
    'preproc-guard check yolov8 --deploy "python infer.py" --outputs',
)
_OUTPUTS = "Also check decoding, and mapping back. Your code runs on past its inference, on invented objects."


class Checking(NamedTuple):
    arguments: "Arguments"
    simulate: bool
    jobs: int | None
    roi: bool


def _checking(
    *,
    sides: SideOptions,
    aipp: Annotated[str | None, text("FILE", "A static Ascend AIPP config, as the NPU's stage.")] = None,
    roi: Annotated[
        bool, flag("--roi", "The sides crop regions: they are functions of (image, boxes).")
    ] = False,
    outputs: Annotated[bool, flag("--outputs", _OUTPUTS)] = False,
    onnx: Annotated[str | None, text("MODEL.onnx", "The model before conversion, for its outputs.")] = None,
    allow: options.Allow = None,
    strict: options.Strict = False,
    simulate: Annotated[
        bool,
        flag(
            "--simulate", "Take the NPU's (x - mean) / std from the RKNN simulator. It needs the rknn extra."
        ),
    ] = False,
    jobs: Annotated[int | None, text("N", "Processes that --images run in. Default: one per core.")] = None,
) -> Checking:
    load_the_checker("head_start")
    from preproc_guard.api.arguments import Arguments

    arguments = Arguments(
        **sides, aipp=aipp, outputs=outputs, onnx=onnx, allow=options.words(allow), strict=strict or None
    )
    return Checking(arguments, simulate, jobs, roi)


CheckOptions = Annotated[Checking, Group(_checking)]


def check(
    *,
    checking: CheckOptions,
    page: PageOptions,
    sarif: SarifOptions,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> int:
    """Name each difference between training and deployment.

    Feeds both sides designed images, and compares the tensors that the model's first layer would see. It runs
    the code that you name. Exits with 0 for a match, 1 for a mismatch, 2 if it could not run, and 3 if it
    could not decide. With no spec and no sides, it runs the checks that `scan --save` stored.
    """
    if not page and not sarif and (extra := _flags_for_saved_checks(checking)) is not None:
        from preproc_guard.cli.saved_checks import run_saved_checks

        return run_saved_checks(_saved_check, extra, as_json, verbose)
    return output.show_report(_report(checking, page, sarif), as_json, verbose, page, "check")


def _flags_for_saved_checks(checking: Checking) -> list[str] | None:
    """None unless the command is bare: it says how to judge, and nothing of the sides."""
    given = checking.arguments
    if checking.simulate or checking.roi or given != type(given)(allow=given.allow, strict=given.strict):
        return None
    jobs = [] if checking.jobs is None else [f"--jobs={checking.jobs}"]
    return [*(f"--allow={each}" for each in given.allow), *["--strict"] * bool(given.strict), *jobs]


def _saved_check(
    *,
    checking: CheckOptions,
    page: PageOptions,
    sarif: SarifOptions,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> "Report":
    """It takes any line that `check` does, but the bare command decides how reports are printed."""
    report = _report(checking, page, sarif)
    if page:
        from preproc_guard.reports.html.rendering import check_page

        page.write(check_page(report, "check"))
        output.announce(page)
    return report


def _report(checking: Checking, page: PageFile | None, sarif: SarifFile | None) -> "Report":
    from preproc_guard.api.head_start import started_hosts

    with started_hosts(checking.arguments) as hosts:
        load_the_checker()
        from preproc_guard.api.checking import examine

        report = examine(*checking, wants_previews=bool(page), hosts=hosts).report
    if sarif:
        sarif.write_report(report)
    return report
