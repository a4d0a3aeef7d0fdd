"""`preproc-guard probes`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from preproc_guard.cli import options, output
from preproc_guard.cli.options import choice, flag, text
from preproc_guard.errors import PreprocGuardError

EXAMPLES = (
    "preproc-guard probes probes/",
    "preproc-guard probes probes/ --format ppm --source-size 1920x1080",
    "preproc-guard probes frames/ --spec preprocess.yaml",
)


_FORMAT = "rgb and bgr are packed pixels with no header."


def probes(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    source_size: Annotated[
        list[str] | None, text("WxH", "Also write them at your camera's size. Repeatable.")
    ] = None,
    file_format: Annotated[Literal["png", "ppm", "bmp", "rgb", "bgr"], choice(_FORMAT, "--format")] = "png",
    spec: Annotated[
        str | None, text("SPEC", "Write frames of this spec's `source` instead.", "--spec")
    ] = None,
    force: Annotated[bool, flag("--force", "Replace files that hold something else.")] = False,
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
    if camera and (sizes or file_format != "png"):
        raise PreprocGuardError(
            "With --spec, its `source` gives the size and the format. Drop the other flags."
        )
    count = write_probes(folder, sizes, file_format, overwrite=force, camera=camera)
    example = f"{camera.size.width}x{camera.size.height}" if camera else "333x500"
    output.say(f"{count} probes are in {shlex.quote(str(folder))}", "bold green")
    at_size = f" --source-size {sizes[0]}" if sizes else ""
    output.say(
        "\nRun your program on each, and save its input buffer under the probe's name, such as "
        f"dumps/red-{example}.bin. Then:\n  preproc-guard check SPEC --deploy dumps{at_size}"
    )
    return 0
