"""`preproc-guard rga`."""

from typing import Annotated

import typer

from preproc_guard.cli import options, output

EXAMPLES = ("preproc-guard rga preprocess.yaml", "preproc-guard rga yolov8 --source-size 1366x768")


def rga(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="A spec file or a preset.")],
    source_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Of packed RGB frames. Default: the spec's `source`.")
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Lower a finding code or family to a warning.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> int:
    """Check that RGA can resize your frames to the model's size.

    Holds both sizes to the platform's documented stride, evenness and scale limits, and suggests sizes that
    fit. It reports and exits as check does.
    """
    from preproc_guard.api.arguments import merged_settings, parse_source_size
    from preproc_guard.inspection.rga import judge_for_rga
    from preproc_guard.spec.loading import load_spec

    loaded = load_spec(spec)
    settings = merged_settings(loaded, options.words(allow), strict or None, None)
    report = judge_for_rga(loaded, parse_source_size(source_size) if source_size else None, settings)
    output.show_report(report, as_json=as_json, verbose=False)
    return report.exit_code
