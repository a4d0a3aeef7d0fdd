"""`preproc-guard fix`."""

from typing import Annotated

from preproc_guard.cli import options, output
from preproc_guard.cli.allocator import load_the_checker
from preproc_guard.cli.check import CheckOptions
from preproc_guard.cli.page import PageOptions, SarifOptions

EXAMPLES = (
    'preproc-guard fix yolov8 --deploy "python infer.py" --convert "python convert.py" --outputs',
    "preproc-guard fix --train train.py:val_transform --deploy infer.py:preprocess --rknn model.rknn --write",
)


def fix(
    *,
    checking: CheckOptions,
    write: Annotated[bool, options.flag("--write", "Apply the patch to your files.")] = False,
    page: PageOptions,
    sarif: SarifOptions,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> int:
    """Print a patch for the errors that `check` finds.

    Each edit is tried on a copy first, by the same check. The diff goes to standard output, for `git apply`.
    Exits with 0 if nothing is left, 1 if something is, and 2 if it could not run.
    """
    load_the_checker()
    from preproc_guard.api.checking import examine
    from preproc_guard.api.fixing import run_fix

    report = run_fix(
        checking.arguments,
        lambda arguments, sources: examine(arguments, *checking[1:], bool(page), sources),
        write,
        lambda code: output.write(f"Trying to fix {code}\n", to_stderr=True),
    )
    if sarif:
        sarif.write_report(report)
    return output.show_fix(report, as_json, verbose, page)
