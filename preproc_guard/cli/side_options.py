"""The options that name the two sides, declared once for every command that compares them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from preproc_guard.cli import options
from preproc_guard.errors import PreprocGuardError

Sides = dict[str, Any]
"""Keyword arguments of `preproc_guard.check`."""

_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")


def with_side_options(command: Callable[..., int]) -> Callable[..., int]:
    """Typer sees the shared options in place of the command's first parameter, which gets their values."""
    shared = inspect.signature(_sides).parameters
    _, *own = inspect.signature(command).parameters.values()
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*shared.values(), *own)]

    @functools.wraps(command)
    def run(**given: Any) -> int:
        sides = _sides(**{name: given.pop(name) for name in shared})
        return command(sides, **given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _sides(
    context: typer.Context,
    spec: Annotated[
        str | None,
        typer.Argument(
            metavar="SPEC", help="A spec file or a preset. It stands in for a side that is not given."
        ),
    ] = None,
    train: options.Train = None,
    deploy: Annotated[
        str | None, typer.Option(metavar="SIDE", help="The deployed side, in the same forms.")
    ] = None,
    train_takes: options.TrainTakes = None,
    deploy_takes: Annotated[
        options.Takes | None, typer.Option(case_sensitive=False, help="The same for the deployed function.")
    ] = None,
    train_python: options.TrainPython = None,
    deploy_python: Annotated[
        str | None, typer.Option(metavar="PATH", help="The same for the deployed one.")
    ] = None,
    rknn: Annotated[
        str | None, typer.Option(metavar="MODEL.rknn", help="Read the NPU's mean and std from this file.")
    ] = None,
    convert: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help='Take the NPU\'s mean, std and calibration set from a script, such as "python convert.py".',
        ),
    ] = None,
    model: options.Model = None,
    input_name: options.Input = None,
    mean_values: Annotated[str | None, typer.Option(metavar="A,B,C", help="As given to rknn.config.")] = None,
    std_values: Annotated[str | None, typer.Option(metavar="A,B,C", help="As given to rknn.config.")] = None,
    data_format: Annotated[
        options.DataFormat | None,
        typer.Option(case_sensitive=False, help="How the deployed buffer is declared to RKNN."),
    ] = None,
    dump_dtype: options.DumpDtype = None,
    dump_size: options.DumpSize = None,
    dump_stride: options.DumpStride = None,
    dump_image_order: options.DumpImageOrder = None,
    images: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Your photos, to run both sides on. Repeatable."),
    ] = None,
    source_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Your camera's frame size, such as 1920x1080.")
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="LEVELS", help="Grey levels that a value may differ by. Default: 2."),
    ] = None,
) -> Sides:
    arguments = [*([] if spec is None else [spec]), *context.args]
    # The shell turns `--images *.jpg` into one value and many arguments.
    photos = [each for each in arguments if images and Path(each).suffix.lower() in _PHOTO_SUFFIXES]
    specs = [each for each in arguments if each not in photos]
    if len(specs) > 1:
        raise PreprocGuardError(
            f"Expected one spec, but got: {' '.join(specs)}. Sides are given with --train and --deploy, "
            "and a value with spaces needs quotes."
        )
    return {
        "spec": specs[0] if specs else None,
        "train": train,
        "deploy": deploy,
        "train_takes": options.plain(train_takes),
        "deploy_takes": options.plain(deploy_takes),
        "train_python": train_python,
        "deploy_python": deploy_python,
        "rknn": rknn,
        "convert": convert,
        "model": model,
        "input": input_name,
        "mean_values": options.numbers("--mean-values", mean_values),
        "std_values": options.numbers("--std-values", std_values),
        "data_format": options.plain(data_format),
        "dump_dtype": dump_dtype,
        "dump_size": dump_size,
        "dump_stride": dump_stride,
        "dump_image_order": dump_image_order,
        "images": [*images, *photos] if images else None,
        "source_size": source_size,
        "tolerance": tolerance,
    }
