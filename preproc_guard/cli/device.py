"""`preproc-guard device`: bundle, report and verify."""

import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from preproc_guard.cli import options, output, page
from preproc_guard.errors import PreprocGuardError

if TYPE_CHECKING:
    from preproc_guard.device.bundle import Order
    from preproc_guard.device.remote import Link
    from preproc_guard.device.reporting import Judging

HELP = "Check the deployed side on the board itself, with its own libraries and NPU."
BUNDLE_EXAMPLES = (
    'preproc-guard device bundle yolov8 --deploy "python3 infer.py" --rknn model.rknn -o bundle',
)
REPORT_EXAMPLES = ("preproc-guard device report bundle results.zip",)
VERIFY_EXAMPLES = (
    'preproc-guard device verify yolov8 --ssh rock@board --workdir app --deploy "python3 infer.py"',
    'preproc-guard device verify yolov8 --adb --deploy "./app {image} {output}" --rknn m.rknn --onnx m.onnx',
)


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


SpecName = Annotated[str, typer.Argument(metavar="SPEC", help="A spec file or a preset.")]
Deploy = Annotated[
    str, _text("SIDE", 'On the board: file.py:name, "python3 script.py" or "./app {image} {output}".')
]
DeployTakes = Annotated[
    options.Takes | None, typer.Option(case_sensitive=False, help="What the deployed side is called with.")
]
_DataFormat = Annotated[
    options.DataFormat | None,
    typer.Option(case_sensitive=False, help="How the deployed buffer is declared to RKNN."),
]
_Rknn = Annotated[
    str | None, _text("MODEL.rknn", "The deployed model, on this PC. It gives the mean and std.")
]
Onnx = Annotated[
    str | None, _text("MODEL.onnx", "Its source. The board's outputs are held to the simulator's.")
]
_Calibration = Annotated[
    list[str] | None, _text("PATH", "The images that --rknn was quantised on. Repeatable.")
]
_Numbers = Annotated[str | None, _text("A,B,C", "As given to rknn.config.")]
Images = Annotated[list[str] | None, _text("PATH", "Also run your photos. Repeatable.")]
_SourceSize = Annotated[str | None, _text("WxH", "Your camera's frame size, such as 1920x1080.")]
HostOnly = Annotated[
    bool, typer.Option("--host-only", help="Leave the NPU out. This needs neither the toolkit nor RKNNLite.")
]
Allow = Annotated[list[str] | None, _text("CODE", "Lower a finding code or family to a warning. Repeatable.")]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]
Tolerance = Annotated[float | None, _text("LEVELS", "Grey levels that a value may differ by. Default: 2.")]
Json = Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show all that was measured.")]


class OptionalSerial(TyperCommand):
    """Typer has no option whose value may be left out, so a bare --adb is given an empty one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], "-"]
        filled = [
            "--adb=" if word == "--adb" and after.startswith("-") else word
            for word, after in zip(args, following, strict=False)
        ]
        return super().parse_args(ctx, filled)


def bundle(
    spec: SpecName,
    deploy: Deploy,
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")
    ] = Path("bundle"),
    deploy_takes: DeployTakes = None,
    data_format: _DataFormat = None,
    model: options.Model = None,
    input_name: options.Input = None,
    rknn: _Rknn = None,
    onnx: Onnx = None,
    calibration: _Calibration = None,
    mean_values: _Numbers = None,
    std_values: _Numbers = None,
    images: Images = None,
    source_size: _SourceSize = None,
    host_only: HostOnly = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier bundle.")] = False,
) -> int:
    """Write a folder that runs offline on a board, with Python 3.8 and numpy."""
    order = _order(locals())

    from preproc_guard.device.bundle import write_bundle

    write_bundle(order, folder, overwrite=force, progress=_progress)
    output.say(
        f"Wrote {folder}. Copy it to the board, and run this from your application's folder:\n"
        f"  python3 PATH/TO/{shlex.quote(folder.resolve().name)}/run.py\n"
        "Then copy its results.zip back, and run:\n"
        f"  preproc-guard device report {shlex.quote(str(folder))} results.zip"
    )
    return 0


def report(
    folder: Annotated[Path, typer.Argument(metavar="BUNDLE", help="The folder that `device bundle` wrote.")],
    results: Annotated[
        Path | None,
        typer.Argument(metavar="RESULTS", help="What its runner wrote. Default: the one in BUNDLE."),
    ] = None,
    train: options.Train = None,
    train_takes: options.TrainTakes = None,
    train_python: options.TrainPython = None,
    dump_dtype: options.DumpDtype = None,
    dump_size: options.DumpSize = None,
    dump_stride: options.DumpStride = None,
    dump_image_order: options.DumpImageOrder = None,
    allow: Allow = None,
    strict: Strict = False,
    tolerance: Tolerance = None,
    html: page.Html = None,
    force: page.Force = False,
    as_json: Json = False,
    verbose: Verbose = False,
) -> int:
    """Diagnose what a bundle recorded on the board. The report and the exit codes are those of `check`."""
    judging, page_file = _judging(locals()), page.reserve(html, force)

    from preproc_guard.device.board.formats import RESULTS
    from preproc_guard.device.reporting import report_on

    found = report_on(folder, results or folder / RESULTS, judging)
    with page.writing(page_file, found, "device report"):
        output.show_report(found, as_json=as_json, verbose=verbose)
    return found.exit_code


def verify(
    spec: SpecName,
    deploy: Deploy,
    ssh: Annotated[
        str | None, _text("USER@BOARD", "Reach the board with ssh, under your ssh config.")
    ] = None,
    ssh_config: Annotated[Path | None, _text("FILE", "Another ssh config, as for ssh -F.")] = None,
    adb: Annotated[str | None, _text("[SERIAL]", "Reach the board with adb.")] = None,
    python: Annotated[
        str, typer.Option("--python", "--deploy-python", metavar="PATH", help="The board's interpreter.")
    ] = "python3",
    workdir: Annotated[str, _text("DIR", "The folder on the board that the deployed side runs in.")] = ".",
    scratch: Annotated[str | None, _text("DIR", "Where on the board the bundle stays while it runs.")] = None,
    keep: Annotated[Path | None, _text("DIR", "Keep the bundle and its results here, on this PC.")] = None,
    deploy_takes: DeployTakes = None,
    data_format: _DataFormat = None,
    model: options.Model = None,
    input_name: options.Input = None,
    rknn: _Rknn = None,
    onnx: Onnx = None,
    calibration: _Calibration = None,
    mean_values: _Numbers = None,
    std_values: _Numbers = None,
    images: Images = None,
    source_size: _SourceSize = None,
    host_only: HostOnly = False,
    train: options.Train = None,
    train_takes: options.TrainTakes = None,
    train_python: options.TrainPython = None,
    dump_dtype: options.DumpDtype = None,
    dump_size: options.DumpSize = None,
    dump_stride: options.DumpStride = None,
    dump_image_order: options.DumpImageOrder = None,
    allow: Allow = None,
    strict: Strict = False,
    tolerance: Tolerance = None,
    html: page.Html = None,
    force: page.Force = False,
    as_json: Json = False,
    verbose: Verbose = False,
) -> int:
    """Bundle, run on the board, clean up and report, in one step.

    Exits with 0 for a match, 1 for a mismatch, 2 if it could not run or the connection was lost, and 3 if it
    could not decide.
    """
    order, judging, link = _order(locals()), _judging(locals()), _link(locals())
    page_file = page.reserve(html, force)

    from preproc_guard.device.board.formats import RESULTS
    from preproc_guard.device.bundle import write_bundle
    from preproc_guard.device.reporting import report_on

    if keep and keep.exists():
        raise PreprocGuardError(f"{keep} already exists. Give --keep a new folder.")
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(TemporaryDirectory(prefix="preproc-guard-")), "bundle")
        write_bundle(order, folder, progress=_progress)
        _progress(f"Running on {link.name}")
        link.run(folder, folder / RESULTS)
        found = report_on(folder, folder / RESULTS, judging)
    with page.writing(page_file, found, "device verify"):
        output.show_report(found, as_json=as_json, verbose=verbose)
    return found.exit_code


def _order(given: dict[str, Any]) -> "Order":
    from preproc_guard.device.bundle import Order

    as_typed = ("spec", "deploy", "model", "input_name", "rknn", "onnx", "source_size", "host_only")
    return Order(
        **{name: given[name] for name in as_typed},
        deploy_takes=options.plain(given["deploy_takes"]),
        data_format=options.plain(given["data_format"]),
        calibration=given["calibration"] or (),
        images=given["images"] or (),
        mean_values=options.numbers("--mean-values", given["mean_values"]),
        std_values=options.numbers("--std-values", given["std_values"]),
    )


def _judging(given: dict[str, Any]) -> "Judging":
    from preproc_guard.device.reporting import Judging
    from preproc_guard.sides.buffers.stated import DumpFlags

    judging = Judging(
        given["train"],
        options.plain(given["train_takes"]),
        DumpFlags(*(given[f"dump_{name}"] for name in ("dtype", "size", "stride", "image_order"))),
        options.words(given["allow"]),
        given["strict"] or None,
        given["tolerance"],
        wants_previews=given["html"] is not None,
        train_python=given["train_python"],
    )
    judging.validate()
    return judging


def _link(given: dict[str, Any]) -> "Link":
    from preproc_guard.device.adb import Adb
    from preproc_guard.device.remote import Place
    from preproc_guard.device.ssh import Ssh

    if (given["ssh"] is None) == (given["adb"] is None):
        raise PreprocGuardError("Give either --ssh USER@BOARD or --adb [SERIAL].")
    place = Place(given["python"], given["workdir"], given["scratch"])
    if given["ssh"] is not None:
        return Ssh(given["ssh"], place, given["ssh_config"])
    if given["ssh_config"]:
        raise PreprocGuardError("--ssh-config is for --ssh.")
    return Adb(given["adb"], place)


def _progress(step: str) -> None:
    from preproc_guard.reports.terminal import printable

    if sys.stderr.isatty():
        output.write(f"{printable(step)}\n", sys.stderr)
