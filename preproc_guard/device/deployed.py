"""From --deploy to an order for the runner. Its files are on the board, so only its text is judged here."""

import re
from pathlib import PurePosixPath
from typing import Any

from preproc_guard.device.manifest import Deployed
from preproc_guard.errors import SideError
from preproc_guard.sides.program import refuse_shell_syntax, split_command
from preproc_guard.sides.references import is_reference, parse_reference
from preproc_guard.sides.running import START_SECONDS, time_limit
from preproc_guard.sides.script.command import is_script, parse_command
from preproc_guard.spec.model import Layout
from preproc_guard.spec.platforms import chip
from preproc_guard.worker.programs import placeholders

_FORMS = (
    'On a board, a side is a function written as file.py:name or module:name, a script such as "python3 '
    'infer.py", or a program such as "./app {image} {output}". Paths are the board\'s.'
)


def plan_side(
    label: str, platform: str, takes: str | None, data_format: Layout | None, model: str | None
) -> Deployed:
    try:
        fields = _function(label) if _is_function(label) else _command(label)
        form = fields["form"]
        if takes and form != "function" and (takes, form) != ("frame", "program"):
            raise SideError(f"--deploy-takes {takes} does not apply to a {form}.")
        if model and form != "script":
            raise SideError("--model picks one of a script's models. A model file is given with --rknn.")
    except SideError as error:
        raise SideError(f"Cannot use {label or 'an empty string'} as the deploy side. {error}") from error
    return Deployed(
        label=label,
        timeout=time_limit(START_SECONDS),
        platform=platform,
        machine=chip(platform).machine,
        takes="frame" if "{frame}" in label else takes,
        data_format=data_format,
        model=model,
        **fields,
    )


def _is_function(label: str) -> bool:
    """`python run.py --transform data.py:val` only mentions one."""
    before = label.partition(":")[0].split()
    return is_reference(label) and (len(before) == 1 or not (is_script(before) or "{output}" in label))


def _function(label: str) -> dict[str, Any]:
    source, steps = parse_reference(label)
    return {"form": "function", "source": source, "steps": steps}


def _command(label: str) -> dict[str, Any]:
    words = split_command(label)
    refuse_shell_syntax(words)
    names = placeholders(words)
    if "output" in names and names - {"output", "width", "height"}:
        return {"form": "program", "argv": words}
    if names:
        raise SideError(
            "A program needs {image}, the file that it reads, and {output}, the file that it writes the "
            "model's input buffer to. For an application that you cannot change, record it on the board with "
            "the library from `preproc-guard preload`, and give the captures to `check`."
        )
    if is_script(words):
        return _script(words)
    raise SideError(_FORMS)


def _script(words: list[str]) -> dict[str, Any]:
    command = parse_command(words, {})
    assert command
    for word in words[
        : next((at for at, word in enumerate(words) if word.endswith(".py") or word == "-m"), 0)
    ]:
        if PurePosixPath(word).name == "sudo" or re.fullmatch(r"-[A-Za-z]*[EIS][A-Za-z]*", word):
            raise SideError(f"Leave out {word}: it would keep the recorders out of the script.")
        if word.startswith("-") and word not in (*command.launcher, *command.python):
            raise SideError(f"Leave out env's option {word}.")
    words = [*command.launcher, *command.python]
    is_plain = words[0] in ("python", "python3")
    argv = [None, *words[is_plain:]] if is_plain or words[0].endswith(".py") else words
    return {"form": "script", "argv": argv, "environment": command.environment}
