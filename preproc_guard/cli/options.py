"""Options that several commands share, and the parsing of their values."""

import functools
import re
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

import typer

from preproc_guard.errors import PreprocGuardError


def text(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


def flag(name: str, help: str, *names: str) -> Any:
    return typer.Option(name, *names, help=help)


def choice(help: str, *names: str) -> Any:
    return typer.Option(*names, case_sensitive=False, help=help)


class Group(NamedTuple):
    """Marks a parameter that stands for all of this function's options, and gets its result."""

    make: Callable[..., Any]


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """The function as Typer is to see it."""
    own = signature(command).parameters
    marks = {name: get_args(each.annotation)[-1:] for name, each in own.items()}
    groups = {
        name: with_groups(mark[0].make) for name, mark in marks.items() if mark and isinstance(mark[0], Group)
    }

    @functools.wraps(command)
    def run(**given: Any) -> Any:
        return command(**{name: groups[name](**given) if name in groups else given[name] for name in own})

    flat = {
        each.name: each.replace(kind=Parameter.KEYWORD_ONLY)
        for name in own
        for each in (signature(groups[name]).parameters.values() if name in groups else [own[name]])
    }
    run.__signature__ = Signature(list(flat.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: each.annotation for name, each in flat.items()}
    return run


_Takes = Literal["path", "pil", "bgr", "rgb", "frame"]
_SIDE = (
    'The training side: a preset, a spec, a recipe such as best.pt, file.py:name, "python script.py", '
    '"./app {image} {output}", or a folder of dumps.'
)
_DUMP_DTYPE = (
    "The type of raw dumps, such as uint8 or float32. Default: found from their content. "
    "Each --dump flag also takes train=VALUE,deploy=VALUE."
)
SpecName = Annotated[str, typer.Argument(metavar="SPEC", help="A spec file or a preset.")]
Train = Annotated[str | None, text("SIDE", _SIDE)]
TrainTakes = Annotated[
    _Takes | None, choice("What the training function is called with. Default: found by trying each.")
]
DeployTakes = Annotated[
    _Takes | None, choice("What the deployed function is called with. Default: found by trying each.")
]
TrainPython = Annotated[
    str | None, text("PATH", "The Python that runs training's code. It needs only numpy.")
]
ModelName = Annotated[
    str | None,
    text(
        "NAME",
        "Which model to check, where the code runs several: a path, a file name or part of "
        "one, or a PyTorch class. Default: the first that gets the image.",
    ),
]
InputName = Annotated[
    str | None, text("NAME", "Which input takes the image, where a model has several.", "--input")
]
Numbers = Annotated[
    str | None, text("A,B,C", "The NPU's constants, as given to rknn.config. They win over the model's.")
]
DataFormat = Annotated[Literal["nchw", "nhwc"] | None, choice("How the deployed buffer is declared to RKNN.")]
Images = Annotated[
    list[str] | None,
    text(
        "PATH",
        "Your photos, to run both sides on: a file, a folder with its subfolders, a glob, or "
        "a .txt list such as the toolkit's dataset.txt. Repeatable.",
    ),
]
CameraSize = Annotated[str | None, text("WxH", "Your camera's frame size, such as 1920x1080.")]
CameraSizes = Annotated[
    list[str] | None, text("WxH", "Your camera's frame size, such as 1920x1080. Repeatable.")
]
Tolerance = Annotated[float | None, text("LEVELS", "Grey levels that a value may differ by. Default: 2.")]
Config = Annotated[list[str] | None, text("NAME=VALUE", "A further option of rknn.config. Repeatable.")]
Allow = Annotated[
    list[str] | None, text("CODE", "Lower a code or family to a warning. Repeatable, or with commas.")
]
Strict = Annotated[bool, flag("--strict", "Fail on warnings too.")]
Json = Annotated[bool, flag("--json", "Print one JSON object.")]
Verbose = Annotated[bool, flag("--verbose", "Show all that was measured.", "-v")]
Replace = Annotated[bool, flag("--force", "Replace what is there.")]


def _dump_flags(
    dump_dtype: Annotated[str | None, text("TYPE", _DUMP_DTYPE)] = None,
    dump_size: Annotated[
        str | None, text("WxH[xC]", "The picture's size in raw dumps. Default: found.")
    ] = None,
    dump_stride: Annotated[
        str | None, text("PIXELS", "The w_stride of dumps. Default: rows are packed.")
    ] = None,
    dump_image_order: Annotated[str | None, text("rgb|bgr", "bgr for dumps that cv::imwrite saved.")] = None,
) -> dict[str, str | None]:
    return locals()


DumpOptions = Annotated[dict[str, str | None], Group(_dump_flags)]


def numbers(flag: str, text: str | None) -> tuple[float, ...] | None:
    """`1,2,3`, or a list pasted from `rknn.config`."""
    if text is None:
        return None
    try:
        return tuple(float(part) for part in re.split(r"\s*[,\uff0c]\s*|\s+", text.strip("[]() ")))
    except ValueError:
        raise PreprocGuardError(
            f"{flag} takes numbers with commas between them, such as 123.675,116.28,103.53, not '{text}'."
        ) from None


def words(values: list[str] | None) -> tuple[str, ...]:
    """The values of an option that may be repeated or comma-separated."""
    return tuple(word for value in values or () for word in value.replace(",", " ").split())


_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".ppm", ".pgm", ".png", ".bmp", ".webp", ".tif", ".tiff")
_SPEC = "A spec file or a preset. If you omit --train or --deploy, it is used for that side."
_CONVERT = 'Take the NPU\'s mean, std and calibration set from a script, such as "python convert.py".'


def _sides(
    *,
    context: typer.Context,
    spec: Annotated[str | None, typer.Argument(metavar="SPEC", help=_SPEC)] = None,
    train: Train = None,
    deploy: Annotated[str | None, text("SIDE", "The deployed side, in the same forms.")] = None,
    train_takes: TrainTakes = None,
    deploy_takes: DeployTakes = None,
    train_python: TrainPython = None,
    deploy_python: Annotated[str | None, text("PATH", "The Python that runs deployment's code.")] = None,
    sysroot: Annotated[
        str | None, text("DIR", "A copy of the board's root, for a C program that is built for the board.")
    ] = None,
    rknn: Annotated[str | None, text("MODEL.rknn", "Read the NPU's mean and std from this file.")] = None,
    convert: Annotated[str | None, text("COMMAND", _CONVERT)] = None,
    model: ModelName = None,
    input: InputName = None,
    mean_values: Numbers = None,
    std_values: Numbers = None,
    data_format: DataFormat = None,
    dumps: DumpOptions,
    images: Images = None,
    source_size: CameraSizes = None,
    tolerance: Tolerance = None,
) -> dict[str, Any]:
    given = {name: value for name, value in locals().items() if name not in ("context", "dumps")}
    arguments = [*([] if spec is None else [spec]), *context.args]
    # The shell turns `--images *.jpg` into one value and many arguments.
    photos = [each for each in arguments if images and Path(each).suffix.lower() in _PHOTO_SUFFIXES]
    specs = [each for each in arguments if each not in photos]
    if len(specs) > 1:
        raise PreprocGuardError(
            f"Expected one spec, but got: {' '.join(specs)}. Sides are given with --train and --deploy, "
            "and a value with spaces needs quotes."
        )
    return given | {
        **dumps,
        "spec": specs[0] if specs else None,
        "mean_values": numbers("--mean-values", mean_values),
        "std_values": numbers("--std-values", std_values),
        "source_size": source_size or None,
        "images": [*images, *photos] if images else None,
    }


SideOptions = Annotated[dict[str, Any], Group(_sides)]
"""Keyword arguments of `preproc_guard.check`."""
