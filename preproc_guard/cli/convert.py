"""`preproc-guard convert`."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from preproc_guard.cli import options, output
from preproc_guard.cli.options import choice, flag, text
from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import refuse_to_overwrite
from preproc_guard.progress import doing
from preproc_guard.words import counted

EXAMPLES = (
    "preproc-guard convert preprocess.yaml model.onnx --images photos -o model.rknn",
    "preproc-guard convert imagenet model.pt --dtype float16 --config optimization_level=2",
)
_FEW_IMAGES = 20
_MOST_SKIPPED_SHOWN = 10


def convert(
    context: typer.Context,
    spec: options.SpecName,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="An ONNX or TorchScript file.")],
    images: Annotated[
        list[str] | None, text("PATH", "Calibration images: a folder, file or glob. Repeatable.")
    ] = None,
    destination: Annotated[
        Path | None, text("FILE", "Default: MODEL, ending in .rknn.", "--output", "-o")
    ] = None,
    dtype: Annotated[
        Literal["int8", "float16"] | None, choice("Default: int8 with --images, else float16.")
    ] = None,
    max_images: Annotated[
        int, typer.Option(min=1, metavar="N", help="Calibrate on an even spread of at most this many.")
    ] = 200,
    input_name: options.InputName = None,
    config: options.Config = None,
    split_outputs: Annotated[
        bool, flag("--split-outputs", "Give a detector's scores an output of their own, for int8.")
    ] = False,
    force: options.Replace = False,
) -> int:
    """Convert a model to .rknn, as the spec says.

    Runs rknn-toolkit2 with the spec's mean and std, calibrates on images prepared as inference prepares them,
    and stores the spec's fingerprint in the model. Exits with 1 if quantisation has ruined an output.
    """
    from preproc_guard.findings.collector import Collector
    from preproc_guard.inspection.output_ranges import range_faults, stored_outputs
    from preproc_guard.spec.fingerprint import fingerprint
    from preproc_guard.spec.loading import load_spec
    from preproc_guard.targets.conversion.build import built_model
    from preproc_guard.targets.conversion.calibration import PreparedImages, even_spread
    from preproc_guard.targets.conversion.config import parse_options, toolkit_config
    from preproc_guard.targets.conversion.trial import overflow_notes, score_notes
    from preproc_guard.targets.rknn.model_file import read_rknn_file

    quantizes = dtype == "int8" or (dtype is None and bool(images))
    if quantizes and not images:
        raise PreprocGuardError("int8 needs calibration images. Pass --images FOLDER, or --dtype float16.")
    loaded = load_spec(spec)
    settings = toolkit_config(loaded, parse_options(config or ()))
    found = _find_images(images or [], context.args)
    destination = destination or model.parent / f"{model.stem}.rknn"
    _check_destination(destination, model, force)

    samples = PreparedImages(loaded, even_spread(found, max_images)) if quantizes else None
    with (
        built_model(
            loaded,
            model,
            samples,
            config=settings,
            input_name=input_name,
            splits=split_outputs,
        ) as built,
    ):
        doing("Exporting")
        if not force:
            refuse_to_overwrite(destination)
        built.export(destination)
        doing("Running the simulator")
        warnings = [] if quantizes else list(overflow_notes(built, loaded, found))
        proofs = list(score_notes(built, loaded, model, found, input_name)) if split_outputs else []

    kind = settings.get("quantized_dtype", "int8") if quantizes else "float16"
    output.say(f"Wrote {destination}", "bold green")
    output.say(f"  {kind} for {settings['target_platform']}, spec fingerprint {fingerprint(loaded)}")
    if samples:
        _report_calibration(len(found), len(samples.paths), samples.skipped)
    elif images:
        output.say("note: float16 needs no calibration, so the images were only tried in the simulator.")
    elif dtype is None:
        output.say("note: For int8, pass calibration images with --images.")
    for note in (*built.notes, *proofs):
        output.say(f"note: {note}")
    for warning in warnings:
        output.say(f"warning: {warning}", "yellow")
    findings = Collector(*range_faults(stored_outputs(read_rknn_file(destination)))).findings(loaded.check)
    output.show_findings(findings)
    if any(each.severity == "error" for each in findings):
        return 1
    command = ["preproc-guard", "check", spec, "--deploy", "infer.py:preprocess", "--rknn", str(destination)]
    output.say(f"\nCheck your deployment against it:\n  {shlex.join(command)}")
    return 0


def _find_images(images: list[str], extra_arguments: list[str]) -> list[Path]:
    from preproc_guard.probes.photos import find_photos

    # The shell turns `--images *.jpg` into one value and many arguments.
    if extra_arguments and not images:
        raise PreprocGuardError(
            f"Expected a spec and a model, but also got: {' '.join(extra_arguments)}. "
            "Name the output with -o, and calibration images with --images."
        )
    return [photo.file for photo in find_photos([*images, *extra_arguments])]


def _check_destination(destination: Path, model: Path, force: bool) -> None:
    """Before the build, which can take many minutes."""
    if destination.is_dir():
        raise PreprocGuardError(f"Cannot write {destination}: it is a folder.")
    if destination.exists() and model.exists() and destination.samefile(model):
        raise PreprocGuardError(f"{model} is the output too. MODEL is an ONNX or TorchScript file; see -o.")
    if not force:
        refuse_to_overwrite(destination)
    folder = next(parent for parent in destination.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise PreprocGuardError(f"Cannot write {destination}: {folder} is not a writable folder.")


def _report_calibration(found: int, chosen: int, skipped: list[str]) -> None:
    used = chosen - len(skipped)
    output.say(f"  calibrated on {used} of {counted(found, 'image')}")
    for reason in skipped[:_MOST_SKIPPED_SHOWN]:
        output.say(f"skipped: {reason}", "yellow")
    if len(skipped) > _MOST_SKIPPED_SHOWN:
        output.say(f"skipped: {len(skipped) - _MOST_SKIPPED_SHOWN} more", "yellow")
    if chosen < found:
        output.say("note: The images are an even spread. Raise --max-images to use more.")
    elif used < _FEW_IMAGES:
        output.say(f"note: Fewer than {_FEW_IMAGES} images may not show the range of values in real scenes.")
