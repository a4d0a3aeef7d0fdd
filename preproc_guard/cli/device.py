"""`preproc-guard device`: bundle, report and verify."""

import shlex
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from preproc_guard.cli import options, output
from preproc_guard.cli.page import PageOptions
from preproc_guard.errors import PreprocGuardError
from preproc_guard.progress import doing

if TYPE_CHECKING:
    from preproc_guard.device.bundle import BundleOrder
    from preproc_guard.device.remote import Link
    from preproc_guard.device.reporting import Judging

from preproc_guard.cli.options import Group, flag, text
from preproc_guard.device.board.formats import RESULTS

HELP = "Check the deployed side on the board itself, with its own libraries and NPU."
BUNDLE_EXAMPLES = (
    'preproc-guard device bundle yolov8 --deploy "python3 infer.py" --rknn model.rknn -o bundle',
)
REPORT_EXAMPLES = ("preproc-guard device report bundle results.zip",)
VERIFY_EXAMPLES = (
    'preproc-guard device verify yolov8 --ssh rock@board --workdir app --deploy "python3 infer.py"',
    'preproc-guard device verify yolov8 --adb --deploy "./app {image} {output}" --rknn m.rknn --onnx m.onnx',
)


_SIDE = 'On the board: file.py:name, "python3 script.py" or "./app {image} {output}".'
_HOST_ONLY = "Leave the NPU out. This needs neither the toolkit nor RKNNLite."
_RESULTS = "What its runner wrote. Default: the one in BUNDLE."


class OptionalSerial(TyperCommand):
    """Typer has no option whose value may be left out, so a bare --adb is given an empty one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], "-"]
        filled = [
            "--adb=" if word == "--adb" and after.startswith("-") else word
            for word, after in zip(args, following, strict=False)
        ]
        return super().parse_args(ctx, filled)


def _order(
    spec: options.SpecName,
    deploy: Annotated[str, text("SIDE", _SIDE)],
    deploy_takes: options.DeployTakes = None,
    data_format: options.DataFormat = None,
    model: options.ModelName = None,
    input_name: options.InputName = None,
    rknn: Annotated[
        str | None, text("MODEL.rknn", "The deployed model, on this PC. It gives mean and std.")
    ] = None,
    onnx: Annotated[
        str | None, text("MODEL.onnx", "Its source, to compare the board with the simulator.")
    ] = None,
    calibration: Annotated[
        list[str] | None, text("PATH", "What --rknn was quantised on. Repeatable.")
    ] = None,
    mean_values: options.Numbers = None,
    std_values: options.Numbers = None,
    images: options.Images = None,
    source_size: options.CameraSize = None,
    host_only: Annotated[bool, flag("--host-only", _HOST_ONLY)] = False,
) -> "BundleOrder":
    given = {**locals(), "calibration": calibration or (), "images": images or ()}
    given["mean_values"] = options.numbers("--mean-values", mean_values)
    given["std_values"] = options.numbers("--std-values", std_values)
    from preproc_guard.device.bundle import BundleOrder

    return BundleOrder(**given)


def _judging(
    *,
    train: options.Train = None,
    train_takes: options.TrainTakes = None,
    train_python: options.TrainPython = None,
    dumps: options.DumpOptions,
    allow: options.Allow = None,
    strict: options.Strict = False,
    tolerance: options.Tolerance = None,
    page: PageOptions,
) -> "Judging":
    from preproc_guard.device.reporting import Judging
    from preproc_guard.sides.buffers.stated import DumpFlags

    flags, allowed = DumpFlags(*dumps.values()), options.words(allow)
    return Judging(train, train_takes, flags, allowed, strict or None, tolerance, bool(page), train_python)


def _link(
    ssh: Annotated[str | None, text("USER@BOARD", "Reach the board with ssh, under your ssh config.")] = None,
    ssh_config: Annotated[Path | None, text("FILE", "Another ssh config, as for ssh -F.")] = None,
    adb: Annotated[str | None, text("[SERIAL]", "Reach the board with adb.")] = None,
    python: Annotated[
        str, text("PATH", "The board's interpreter.", "--python", "--deploy-python")
    ] = "python3",
    workdir: Annotated[str, text("DIR", "The folder on the board that the deployed side runs in.")] = ".",
    scratch: Annotated[str | None, text("DIR", "Where on the board the bundle stays while it runs.")] = None,
) -> "Link":
    from preproc_guard.device.adb import Adb
    from preproc_guard.device.remote import Place
    from preproc_guard.device.ssh import Ssh

    if (ssh is None) == (adb is None):
        raise PreprocGuardError("Give either --ssh USER@BOARD or --adb [SERIAL].")
    if ssh_config and ssh is None:
        raise PreprocGuardError("--ssh-config is for --ssh.")
    place = Place(python, workdir, scratch)
    return Adb(adb, place) if ssh is None else Ssh(ssh, place, ssh_config)


def bundle(
    order: Annotated["BundleOrder", Group(_order)],
    folder: Annotated[Path, text("DIR", "The folder to write.", "--output", "-o")] = Path("bundle"),
    force: Annotated[bool, flag("--force", "Replace an earlier bundle.")] = False,
) -> int:
    """Write a folder that runs offline on a board, with Python 3.8 and numpy."""
    from preproc_guard.device.bundle import write_bundle

    write_bundle(order, folder, overwrite=force)
    output.say(
        f"Wrote {folder}. Copy it to the board, and run this from your application's folder:\n"
        f"  python3 PATH/TO/{shlex.quote(folder.resolve().name)}/run.py\n"
        "Then copy its results.zip back, and run:\n"
        f"  preproc-guard device report {shlex.quote(str(folder))} results.zip"
    )
    return 0


def report(
    *,
    folder: Annotated[Path, typer.Argument(metavar="BUNDLE", help="The folder that `device bundle` wrote.")],
    results: Annotated[Path | None, typer.Argument(metavar="RESULTS", help=_RESULTS)] = None,
    judging: Annotated["Judging", Group(_judging)],
    page: PageOptions,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> int:
    """Diagnose what a bundle recorded on the board. The report and the exit codes are those of `check`."""
    from preproc_guard.device.reporting import report_on

    found = report_on(folder, results or folder / RESULTS, judging)
    return output.show_report(found, as_json, verbose, page, "device report")


def verify(
    *,
    order: Annotated["BundleOrder", Group(_order)],
    link: Annotated["Link", Group(_link)],
    keep: Annotated[Path | None, text("DIR", "Keep the bundle and its results here, on this PC.")] = None,
    judging: Annotated["Judging", Group(_judging)],
    page: PageOptions,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> int:
    """Bundle, run on the board, clean up and report, in one step.

    Exits with 0 for a match, 1 for a mismatch, 2 if it could not run or the connection was lost, and 3 if it
    could not decide.
    """
    from preproc_guard.device.bundle import write_bundle
    from preproc_guard.device.reporting import report_on

    if keep and keep.exists():
        raise PreprocGuardError(f"{keep} already exists. Give --keep a new folder.")
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(TemporaryDirectory(prefix="preproc-guard-")), "bundle")
        write_bundle(order, folder)
        doing(f"Running on {link.name}")
        link.run(folder, folder / RESULTS)
        found = report_on(folder, folder / RESULTS, judging)
    return output.show_report(found, as_json, verbose, page, "device verify")
