"""`check`: from what the user gives to a report."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, fields, replace
from numbers import Integral

from preproc_guard.api.arguments import Arguments, FilePath, SourceSizes
from preproc_guard.api.diagnose import diagnose
from preproc_guard.api.locating import locate
from preproc_guard.api.opening import open_sides, refuse_idle_flags
from preproc_guard.api.recovery import Recovery, recover
from preproc_guard.compare.pair import Pair
from preproc_guard.errors import PreprocGuardError
from preproc_guard.findings.collector import Checked
from preproc_guard.repair.causes.case import Blame, Case
from preproc_guard.repair.sources import Sources
from preproc_guard.reports.model import Report
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.sides.base import Takes
from preproc_guard.sides.buffers.stated import DumpFlags
from preproc_guard.sides.resolve import Hints, SideLike, open_side
from preproc_guard.sides.running import FunctionHosts
from preproc_guard.spec.fields import Size
from preproc_guard.spec.model import Layout
from preproc_guard.spec.platforms import DEFAULT_PLATFORM
from preproc_guard.targets.rknn.toolkit import TapSimulator
from preproc_guard.worker.scratch import edited

_TRY_FIX = "Run `preproc-guard fix` with the same arguments, for a patch."


def check(
    spec: FilePath | Preprocessor | None = None,
    *,
    train: SideLike | None = None,
    deploy: SideLike | None = None,
    train_takes: Takes | None = None,
    deploy_takes: Takes | None = None,
    rknn: FilePath | None = None,
    aipp: FilePath | None = None,
    convert: str | None = None,
    model: str | None = None,
    input: str | None = None,
    mean_values: Sequence[float] | None = None,
    std_values: Sequence[float] | None = None,
    data_format: Layout | None = None,
    dump_dtype: str | None = None,
    dump_size: str | None = None,
    dump_stride: int | str | None = None,
    dump_image_order: str | None = None,
    images: FilePath | Iterable[FilePath] | None = None,
    source_size: SourceSizes | None = None,
    allow: str | Iterable[str] = (),
    strict: bool | None = None,
    tolerance: float | None = None,
    simulate: bool = False,
    jobs: int | None = None,
    roi: bool = False,
    train_python: FilePath | None = None,
    deploy_python: FilePath | None = None,
    outputs: bool = False,
    onnx: FilePath | None = None,
    sysroot: FilePath | None = None,
) -> Report:
    """Probe the training and deployed preprocessing, and report each way in which they differ.

    This runs the code that you pass. Each argument is the flag of `preproc-guard check` with that name.

    Args:
        spec: A spec file, a preset's name, or what `load` returns. It stands in for an omitted side.
        train, deploy: A callable, "file.py:name", "python infer.py", "./app {image} {output}", a folder of
            dumps, a spec file or a preset. Only a callable runs in this process.
        train_takes, deploy_takes: What a function is called with: "path", "pil", "rgb", "bgr" or "frame".
        train_python, deploy_python: The interpreter, or the environment, that runs that side's code.
        rknn, convert, aipp, mean_values, std_values: Where the NPU's constants come from: a .rknn file, a
            conversion script's command, an AIPP config, or the numbers given to `rknn.config`.
        model, input: Which one to check, where there are several.
        data_format: "nhwc" or "nchw", as the deployed array is declared to RKNN.
        dump_dtype, dump_size, dump_stride, dump_image_order: What a raw dump's file does not say.
        images, jobs: Your photos, as files, folders, globs or lists, and how many processes run them.
        source_size: Your camera's frames, as "1920x1080" or (width, height), or a list of those.
        allow, strict, tolerance: Codes to lower to warnings, whether those fail, and a limit in grey levels.
        simulate: Take the NPU's stage from the toolkit's simulator.
        roi: The sides are functions of (image, boxes).
        outputs, onnx: Also answer deployment's inference with planted objects, and check what it makes of
            them. It will act on those. The ONNX model tells the head better than a .rknn file does.
        sysroot: A copy of the board's root, for a C or C++ application that is built for the board.

    Raises:
        PreprocGuardError: For bad input, or a side that cannot run. A mismatch is in the report instead.

    Example:
        preproc_guard.check("yolov8", deploy="python infer.py", rknn="model.rknn").raise_for_mismatch()
    """
    given = locals()
    arguments = Arguments(**{each.name: given[each.name] for each in fields(Arguments)})
    return examine(arguments, simulate, jobs, roi).report


@dataclass(frozen=True)
class Examination:
    report: Report
    sources: Sources
    pair: Pair | None = None
    case: Case | None = None
    causes: Mapping[str, Blame] = field(default_factory=dict)
    """Of deployment's findings, by code."""


def examine(
    arguments: Arguments,
    simulate: bool,
    jobs: int | None,
    roi: bool,
    wants_previews: bool = False,
    sources: Sources | None = None,
    hosts: FunctionHosts | None = None,
) -> Examination:
    """The code runs with the edits that `sources` holds."""
    sources = sources or Sources()
    if jobs is not None and (not isinstance(jobs, Integral) or jobs < 1):
        raise PreprocGuardError(f"--jobs takes a whole number, 1 or more, not {jobs!r}.")
    if simulate and (roi or arguments.aipp is not None):
        raise PreprocGuardError(f"--simulate does not go with --{'roi' if roi else 'aipp'}.")
    if roi and (arguments.outputs or arguments.onnx or arguments.sysroot):
        raise PreprocGuardError("--outputs, --onnx and --sysroot do not go with --roi.")
    if roi:
        from preproc_guard.api.regions import check_regions

        return Examination(check_regions(arguments), sources)
    with edited(sources.edited), open_sides(arguments, hosts) as request, ExitStack() as stack:
        request = replace(request, jobs=jobs or request.jobs, wants_previews=wants_previews)
        if simulate:
            tap = stack.enter_context(
                TapSimulator(request.spec.rknn.platform if request.spec else DEFAULT_PLATFORM)
            )
            request = replace(request, simulator=tap.first_layer)
        diagnosis = diagnose(request)
        case, causes = locate(diagnosis, request, arguments, sources)
    diagnosis.found.add(Checked("the NPU's input stage, in the simulator") if simulate else None)
    report = diagnosis.report(request.settings)
    if any(
        each.severity == "error" and each.code in causes and causes[each.code].edits
        for each in report.findings
    ):
        report = report.model_copy(update={"next_steps": (_TRY_FIX, *report.next_steps)})
    return Examination(report, sources, diagnosis.way_back or diagnosis.pair, case, causes)


def recover_spec(
    train: SideLike,
    *,
    takes: Takes | None = None,
    model: str | None = None,
    input: str | None = None,
    python: str | None = None,
    size: Size | None = None,
    **dumps: str | None,
) -> Recovery:
    """The spec that a side implements. Raises SideError where no spec reproduces it."""
    flags = DumpFlags(**{name.removeprefix("dump_"): value for name, value in dumps.items()})
    hints = Hints(model, input, dumps=flags.of("train"), python=python)
    with closing(hints.hosts), closing(open_side(train, "train", takes=takes, hints=hints)) as side:
        refuse_idle_flags([side], flags, model)
        return recover(side, size)
