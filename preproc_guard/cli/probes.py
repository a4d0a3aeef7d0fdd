"""`preproc-guard probes`."""

import shlex
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from preproc_guard.cli import options, output
from preproc_guard.errors import PreprocGuardError

EXAMPLES = (
    "preproc-guard probes probes/",
    "preproc-guard probes probes/ --format ppm --source-size 1920x1080",
    "preproc-guard probes frames/ --spec preprocess.yaml",
)


class Format(str, Enum):
    png = "png"
    ppm = "ppm"
    bmp = "bmp"
    rgb = "rgb"
    bgr = "bgr"


def probes(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    source_size: Annotated[
        list[str] | None,
        typer.Option(metavar="WxH", help="Also write them at your camera's frame size. Repeatable."),
    ] = None,
    file_format: Annotated[
        Format,
        typer.Option("--format", case_sensitive=False, help="rgb and bgr are packed pixels with no header."),
    ] = Format.png,
    spec: Annotated[
        str | None,
        typer.Option("--spec", metavar="SPEC", help="Write frames of this spec's camera `source` instead."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that hold something else.")] = False,
) -> int:
    """Write the probe images, for a program that runs elsewhere.

    Run the program on each, save the buffer that it hands to the model under the probe's name, and give that
    folder to `check` as a side.
    """
    from preproc_guard.api.arguments import parse_source_size
    from preproc_guard.probes.standard import write_probes
    from preproc_guard.spec.loading import load_spec

    sizes = [parse_source_size(each) for each in options.words(source_size)]
    camera = load_spec(spec).source if spec else None
    if spec and camera is None:
        raise PreprocGuardError(f"{spec} has no `source` section, so it describes no camera frames.")
    if camera and (sizes or file_format is not Format.png):
        raise PreprocGuardError(
            "With --spec, its `source` gives the size and the format. Drop the other flags."
        )
    count = write_probes(folder, sizes, file_format.value, overwrite=force, camera=camera)
    example = f"{camera.size.width}x{camera.size.height}" if camera else "333x500"
    output.say(f"{count} probes are in {shlex.quote(str(folder))}", "bold green")
    at_size = f" --source-size {sizes[0]}" if sizes else ""
    output.say(
        "\nRun your program on each, and save its input buffer under the probe's name, such as "
        f"dumps/red-{example}.bin. Then:\n  preproc-guard check SPEC --deploy dumps{at_size}"
    )
    return 0
