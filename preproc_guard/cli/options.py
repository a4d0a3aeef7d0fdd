"""Options that several commands share, and the parsing of their values."""

import re
from enum import Enum
from typing import Annotated, Any

import typer

from preproc_guard.errors import PreprocGuardError


class Takes(str, Enum):
    path = "path"
    pil = "pil"
    bgr = "bgr"
    rgb = "rgb"
    frame = "frame"


class DataFormat(str, Enum):
    nhwc = "nhwc"
    nchw = "nchw"


Train = Annotated[
    str | None,
    typer.Option(
        metavar="SIDE",
        help='The training side: a preset, a spec file, file.py:name, module:name, "python script.py", '
        '"./app {image} {output}", or a folder of dumps.',
    ),
]
TrainTakes = Annotated[
    Takes | None,
    typer.Option(
        case_sensitive=False, help="What the training function is called with. Default: found by trying."
    ),
]
TrainPython = Annotated[
    str | None,
    typer.Option(
        metavar="PATH", help="The Python that runs the training function or script. It needs only numpy."
    ),
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which model to check, where a script runs several.")
]
Input = Annotated[
    str | None,
    typer.Option("--input", metavar="NAME", help="Which input to check, where a model has several."),
]
DumpDtype = Annotated[
    str | None,
    typer.Option(
        metavar="TYPE",
        help="The type of raw dumps, such as uint8 or float32. Default: found from their content. "
        "Each --dump flag also takes train=VALUE,deploy=VALUE.",
    ),
]
DumpSize = Annotated[
    str | None, typer.Option(metavar="WxH[xC]", help="The size of the picture in raw dumps. Default: found.")
]
DumpStride = Annotated[
    str | None,
    typer.Option(metavar="PIXELS", help="The w_stride that dumps are read with. Default: rows are packed."),
]
DumpImageOrder = Annotated[
    str | None,
    typer.Option(
        metavar="rgb|bgr", help="bgr for dumps saved by cv::imwrite, which swaps channels. Default: rgb."
    ),
]


def plain(choice: Enum | None) -> Any:
    return None if choice is None else choice.value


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
