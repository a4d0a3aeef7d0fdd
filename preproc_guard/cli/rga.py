"""`preproc-guard rga`."""

from typing import Annotated

from preproc_guard.cli import options, output
from preproc_guard.cli.options import text

EXAMPLES = ("preproc-guard rga preprocess.yaml", "preproc-guard rga yolov8 --source-size 1366x768")


def rga(
    spec: options.SpecName,
    source_size: Annotated[
        str | None, text("WxH", "Of packed RGB frames. Default: the spec's `source`.")
    ] = None,
    allow: options.Allow = None,
    strict: options.Strict = False,
    as_json: options.Json = False,
) -> int:
    """Check that RGA can resize your frames to the model's size.

    Compares both sizes with the platform's documented stride, evenness and scale limits, and suggests sizes
    that fit. It reports and exits as check does.
    """
    from preproc_guard.api.arguments import merged_settings, parse_source_size
    from preproc_guard.inspection.rga import judge_for_rga
    from preproc_guard.spec.loading import load_spec

    loaded = load_spec(spec)
    settings = merged_settings(loaded, options.words(allow), strict or None, None)
    report = judge_for_rga(loaded, parse_source_size(source_size) if source_size else None, settings)
    return output.show_report(report, as_json)
