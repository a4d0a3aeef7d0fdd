"""`preproc-guard mock-sdk`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from preproc_guard.cli import options, output

EXAMPLES = ("preproc-guard mock-sdk sdk/", "preproc-guard mock-sdk sdk-arm/ --arch aarch64")
_PLATFORM = "The chip, for TARGET_SOC and for runs outside `check`."


def mock_sdk(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")],
    arch: Annotated[
        Literal["aarch64", "armhf"] | None, options.choice("Build for ARM. Default: for this machine.")
    ] = None,
    platform: Annotated[str, options.text("CHIP", _PLATFORM)] = "rk3588",
    force: options.Replace = False,
) -> int:
    """Write mocks of librknnrt and librga, so that a C or C++ application builds and runs with no board.

    With its CMake toolchain file, a project for the board builds as it is. `check` then takes the program.
    The mock runtime runs no model.
    """
    from preproc_guard.api.arguments import one_of
    from preproc_guard.mock.sdk import TOOLCHAIN, write_sdk
    from preproc_guard.spec.platforms import PLATFORMS

    one_of(platform.lower(), list(PLATFORMS), "--platform")
    write_sdk(folder, arch, platform.lower(), force)
    toolchain, cc, cpp = (
        shlex.quote(str(folder.absolute() / name))
        for name in (TOOLCHAIN, *(f"bin/{f'{arch}-' if arch else ''}{each}" for each in ("cc", "c++")))
    )
    output.say(f"Wrote {shlex.quote(str(folder))}", "bold green")
    output.write(
        f"\nBuild your project with it:\n  cmake -B build --toolchain {toolchain} && cmake --build build\n"
        f"Without CMake:\n  make CC={cc} CXX={cpp}\n"
        '\nThen:\n  preproc-guard check SPEC --deploy "build/app model.rknn {image}"\n'
    )
    return 0
