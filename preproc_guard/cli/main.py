"""The `preproc-guard` command. Commands import what they need when they run, so that it starts quickly."""

import functools
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from preproc_guard.cli import check, device, output, progress
from preproc_guard.cli.allocator import reuse_freed_memory
from preproc_guard.cli.endings import ending_as_for_ctrl_c, why_it_stopped
from preproc_guard.cli.options import with_groups
from preproc_guard.errors import PreprocGuardError

_CANNOT_RUN = 2
_SIGNALLED = 128
_Debug = Annotated[
    bool, typer.Option("--debug", help="Log each measurement and decision, and show tracebacks.")
]


def _examples(*commands: str) -> str:
    # A paragraph that starts with \b is not wrapped.
    return "\n".join(
        ["\b", "Examples:" if len(commands) > 1 else "Example:", *(f"  {each}" for each in commands)]
    )


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=_examples("preproc-guard demo", check.EXAMPLES[0]),
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        output.write(f"preproc-guard {version('preproc-guard')}\n")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Keep image preprocessing identical between PyTorch training and Rockchip NPU deployment."""


def _add(to: typer.Typer, command: Callable[..., int], examples: Sequence[str], **settings: Any) -> None:
    """It exits with what the command returns. Exit code 1 means a mismatch, so no failure may end in it."""
    flat = with_groups(command)

    @functools.wraps(flat)
    def run(debug: bool, **arguments: Any) -> None:
        reuse_freed_memory()
        try:
            with output.logging_to_stderr(debug), ending_as_for_ctrl_c(), progress.shown(to is app):
                code = flat(**arguments)
        except KeyboardInterrupt as error:
            code = _SIGNALLED + getattr(error, "number", signal.SIGINT)
        except PreprocGuardError as error:
            output.show_error(str(error))
            code = _CANNOT_RUN
        except BaseException as error:
            output.show_error(why_it_stopped(error))
            code = _CANNOT_RUN
        raise typer.Exit(code)

    debug = Parameter("debug", Parameter.KEYWORD_ONLY, default=False, annotation=_Debug)
    parameters = [*signature(flat).parameters.values(), debug]
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {**flat.__annotations__, "debug": _Debug}
    to.command(epilog=_examples(*examples), **settings)(run)


for _name in (
    "scan",
    "check",
    "fix",
    "impact",
    "inspect",
    "init",
    "convert",
    "emit",
    "probes",
    "rga",
    "mock_sdk",
    "preload",
    "specs",
    "demo",
):
    _module = import_module(f"preproc_guard.cli.{_name}")
    # The shell turns `--images *.jpg` into further arguments.
    _extra = {"allow_extra_args": _name in ("check", "fix", "impact", "convert")}
    _add(
        app, getattr(_module, _name), _module.EXAMPLES, name=_name.replace("_", "-"), context_settings=_extra
    )
_device = typer.Typer(help=device.HELP, no_args_is_help=True, rich_markup_mode=None)
_add(_device, device.verify, device.VERIFY_EXAMPLES, cls=device.OptionalSerial)
_add(_device, device.bundle, device.BUNDLE_EXAMPLES)
_add(_device, device.report, device.REPORT_EXAMPLES)
app.add_typer(_device, name="device", epilog=_examples(*device.VERIFY_EXAMPLES))


def main() -> None:
    # numpy's matrices are small here, and its idle threads would spin on the core that the sides need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Typer builds every command before it runs one.
    app.registered_commands = [
        each for each in app.registered_commands if [each.name] == sys.argv[1:2]
    ] or app.registered_commands
    try:
        app(prog_name="preproc-guard")
    except OSError:  # The help or a usage error could not be written. Python's own code, 1, means a mismatch.
        os._exit(_CANNOT_RUN)
    finally:
        gc.freeze()  # The last collection, as Python ends, would search everything once more.
