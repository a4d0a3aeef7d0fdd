"""`preproc-guard init`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from preproc_guard.cli import options, output
from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import refuse_to_overwrite, write_file

if TYPE_CHECKING:
    from preproc_guard.sides.buffers.stated import DumpFlags
    from preproc_guard.sides.resolve import Hints

EXAMPLES = (
    "preproc-guard init --train train.py:val_transform",
    "preproc-guard init --from preprocessor_config.json -o clip.yaml",
)


def init(
    train: options.Train = None,
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="SOURCE",
            help="A preset, a Hugging Face preprocessor_config.json, or a timm config.json.",
        ),
    ] = None,
    train_takes: options.TrainTakes = None,
    train_python: options.TrainPython = None,
    model: options.Model = None,
    input_name: options.Input = None,
    dump_dtype: options.DumpDtype = None,
    dump_size: options.DumpSize = None,
    dump_stride: options.DumpStride = None,
    dump_image_order: options.DumpImageOrder = None,
    destination: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the spec.")
    ] = Path("preprocess.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> int:
    """Write a spec from training code, a config or a preset.

    It also prints the rknn.config(...) line that goes with the spec. With --train, it runs the code that you
    name.
    """
    if (train is None) == (source is None):
        raise PreprocGuardError("Give either --train SIDE or --from SOURCE.")
    for_sides = {
        "--train-takes": train_takes,
        "--train-python": train_python,
        "--model": model,
        "--input": input_name,
        "--dump-dtype": dump_dtype,
        "--dump-size": dump_size,
        "--dump-stride": dump_stride,
        "--dump-image-order": dump_image_order,
    }
    for flag, value in for_sides.items():
        if train is None and value:
            raise PreprocGuardError(f"{flag} goes with --train, not with --from.")
    if destination.is_dir():
        raise PreprocGuardError(f"Cannot write {destination}: it is a folder.")
    if not force:
        refuse_to_overwrite(destination)

    from preproc_guard.runtime.preprocessor import Preprocessor
    from preproc_guard.sides.buffers.stated import DumpFlags
    from preproc_guard.sides.resolve import Hints
    from preproc_guard.spec.loading import parse_spec
    from preproc_guard.spec.writing import rknn_config_line

    hints = Hints(model, input_name, python=train_python)
    dump_flags = DumpFlags(dump_dtype, dump_size, dump_stride, dump_image_order)
    text, notes = (
        _imported(source or "") if train is None else _measured(train, train_takes, hints, dump_flags)
    )
    config = Preprocessor(parse_spec(text, str(destination))).rknn_config()
    write_file(destination, text, overwrite=force)

    output.say(f"Wrote {destination}", "bold green")
    for note in notes:
        output.say(f"note: {note}")
    output.say(f"\nConvert the model with:\n  {rknn_config_line(config)}")
    command = (
        f"preproc-guard check {shlex.quote(str(destination))} --deploy infer.py:preprocess --rknn model.rknn"
    )
    output.say(f"\nThen check your deployment against it:\n  {command}")
    return 0


def _imported(source: str) -> tuple[str, list[str]]:
    from preproc_guard.spec.importing import import_spec

    return import_spec(source)


def _measured(
    train: str, takes: options.Takes | None, hints: "Hints", dump_flags: "DumpFlags"
) -> tuple[str, list[str]]:
    from preproc_guard.api import checking
    from preproc_guard.spec.writing import spec_to_yaml

    recovery = checking.recover_spec(train, takes=options.plain(takes), hints=hints, dump_flags=dump_flags)
    return spec_to_yaml(recovery.spec, [f"Measured from {train}.", *recovery.notes]), list(recovery.notes)
