"""The `preproc-guard` command. Commands import what they need when they run, so that it starts quickly."""

import functools
import traceback
from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from preproc_guard.cli import (
    check,
    convert,
    demo,
    device,
    emit,
    impact,
    init,
    inspect,
    output,
    preload,
    probes,
    rga,
    specs,
)
from preproc_guard.cli.allocator import reuse_freed_memory
from preproc_guard.errors import PreprocGuardError

_CANNOT_RUN = 2
_INTERRUPTED = 130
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


def _guarded(command: Callable[..., int]) -> Callable[..., None]:
    """Exit with what the command returns. Exit code 1 means a mismatch, so no failure may end in it."""

    @functools.wraps(command)
    def run(debug: bool, **arguments: Any) -> None:
        reuse_freed_memory()
        try:
            with output.logging_to_stderr(debug):
                code = command(**arguments)
        except KeyboardInterrupt:
            code = _INTERRUPTED
        except PreprocGuardError as error:
            output.show_error(str(error))
            code = _CANNOT_RUN
        except BaseException as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            output.show_error(
                f"Unexpected {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {error}\n"
                "This is probably a fault in preproc-guard, and says nothing about your preprocessing. "
                "--debug shows the traceback."
            )
            code = _CANNOT_RUN
        raise typer.Exit(code)

    flag = Parameter("debug", Parameter.KEYWORD_ONLY, default=False, annotation=_Debug)
    own = signature(command)
    run.__signature__ = own.replace(parameters=[*own.parameters.values(), flag])  # type: ignore[attr-defined]
    run.__annotations__ = {**command.__annotations__, "debug": _Debug}
    return run


app.command(epilog=_examples(*check.EXAMPLES), context_settings={"allow_extra_args": True})(
    _guarded(check.check)
)
app.command(epilog=_examples(*impact.EXAMPLES), context_settings={"allow_extra_args": True})(
    _guarded(impact.impact)
)
app.command(epilog=_examples(*inspect.EXAMPLES))(_guarded(inspect.inspect))
app.command(epilog=_examples(*init.EXAMPLES))(_guarded(init.init))
app.command(epilog=_examples(*convert.EXAMPLES), context_settings={"allow_extra_args": True})(
    _guarded(convert.convert)
)
app.command(epilog=_examples(*emit.EXAMPLES))(_guarded(emit.emit))
app.command(epilog=_examples(*probes.EXAMPLES))(_guarded(probes.probes))
app.command(epilog=_examples(*rga.EXAMPLES))(_guarded(rga.rga))
app.command(epilog=_examples(*preload.EXAMPLES))(_guarded(preload.preload))
app.command(epilog=_examples(*specs.EXAMPLES))(_guarded(specs.specs))
app.command(epilog=_examples(*demo.EXAMPLES))(_guarded(demo.demo))

_device = typer.Typer(help=device.HELP, no_args_is_help=True, rich_markup_mode=None)
_device.command(epilog=_examples(*device.VERIFY_EXAMPLES), cls=device.OptionalSerial)(_guarded(device.verify))
_device.command(epilog=_examples(*device.BUNDLE_EXAMPLES))(_guarded(device.bundle))
_device.command(epilog=_examples(*device.REPORT_EXAMPLES))(_guarded(device.report))
app.add_typer(_device, name="device", epilog=_examples(*device.VERIFY_EXAMPLES))


def main() -> None:
    app(prog_name="preproc-guard")
