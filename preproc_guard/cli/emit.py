"""`preproc-guard emit`."""

from typing import Annotated, Literal

from preproc_guard.cli import options, output
from preproc_guard.cli.options import choice, flag, text
from preproc_guard.errors import PreprocGuardError

EXAMPLES = (
    "preproc-guard emit preprocess.yaml --to python",
    "preproc-guard emit yolov8 --to c -o src/",
    "preproc-guard emit preprocess.yaml --to torchvision -o data/transform.py --check",
)


_TO = "The training transform, a conversion script, a module for both sides, C, or an Ascend AIPP config."


def emit(
    spec: options.SpecName,
    target: Annotated[Literal["torchvision", "rknn", "python", "c", "aipp"], choice(_TO, "--to")],
    destination: Annotated[
        str, text("PATH", "A file, a folder, or - for standard output.", "--output", "-o")
    ] = ".",
    check: Annotated[
        bool, flag("--check", "Write nothing. Exit with 1 if a file is stale or missing.")
    ] = False,
    force: Annotated[bool, flag("--force", "Replace a file even if it was edited or not generated.")] = False,
    timing: Annotated[
        bool, flag("--timing", "With --to c, also write a program that times the code on your board.")
    ] = False,
) -> int:
    """Write the spec as code that needs no preproc-guard.

    A file that was generated and has not been edited since is replaced without asking.
    """
    if check and (force or destination == "-"):
        raise PreprocGuardError(f"--check only reads files. Leave out {'--force' if force else '-o -'}.")

    from preproc_guard.codegen.generated_files import State, state_of, write_generated
    from preproc_guard.codegen.targets import generate_files
    from preproc_guard.spec.loading import load_spec

    loaded = load_spec(spec)
    files = generate_files(loaded, target, "." if destination == "-" else destination, timing=timing)
    if (loaded.roi or loaded.align) and target != "aipp" and not check:
        step = "cut boxes as the spec's `roi`" if loaded.roi else "align faces as the spec's `align`"
        method = "crops" if loaded.roi else "aligned"
        output.write(f"note: this code does not {step} says. `pre.{method}` does.\n", to_stderr=True)
    if destination == "-":
        if len(files) > 1:
            raise PreprocGuardError(f"--to {target} writes {len(files)} files. Give -o a folder.")
        output.write("".join(files.values()))
        return 0
    if not check:
        written = write_generated(files, force=force)
        for path in files:
            output.say(f"Wrote {path}" if path in written else f"{path} {State.CURRENT.value}", "bold green")
        if target == "aipp":
            from preproc_guard.codegen.aipp import host_steps

            output.say("\n".join(host_steps(loaded)))
        return 0
    states = {path: state_of(path, content) for path, content in files.items()}
    for path, state in states.items():
        output.say(f"{path} {state.value}", "green" if state is State.CURRENT else "bold red")
    if all(state is State.CURRENT for state in states.values()):
        return 0
    needs_force = any(state.is_the_users for state in states.values())
    output.say(f"Run this command {'with --force in place of' if needs_force else 'without'} --check.")
    return 1
