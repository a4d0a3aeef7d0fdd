"""`preproc-guard specs`."""

from typing import Annotated

import typer

from preproc_guard.cli import output

EXAMPLES = ("preproc-guard specs", "preproc-guard specs yolov8")


def specs(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The preset to print as YAML.")] = None,
) -> int:
    """List the presets, or print one."""
    from preproc_guard.spec.loading import preset_description, preset_names, preset_text

    if name is not None:
        output.write(preset_text(name))
        return 0
    width = max(map(len, preset_names()))
    output.write("".join(f"{each:<{width}}  {preset_description(each)}\n" for each in preset_names()))
    return 0
