"""A program as a side: it is run once for each image, and writes its input buffer to a file."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence

from preproc_guard.errors import ImageError, SideError
from preproc_guard.sides.base import Failure, Role, SideInfo
from preproc_guard.sides.buffers.files import Dump, read_dump
from preproc_guard.sides.buffers.side import BufferSide
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.running import CALL_SECONDS, as_side_errors, time_limit
from preproc_guard.worker.images import InputImage
from preproc_guard.worker.programs import INPUTS, ProgramWorker, placeholders
from preproc_guard.worker.recording import Worker

_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|<|[12&]?>>?(&[12]|\{output\}|/dev/null)?")


class ProgramSide(BufferSide):
    def __init__(self, worker: Worker, argv: Sequence[str], label: str, role: Role, stated: Stated) -> None:
        self._worker = worker
        decodes = "image" in placeholders(argv)
        super().__init__(
            SideInfo(label, "program", reads_files=decodes, may_refuse_png=decodes, takes_any_image=True),
            role,
            stated,
        )

    def close(self) -> None:
        self._worker.close()

    def _name_dump(self, image: InputImage) -> str:
        return "what it wrote to {output}"

    def _fetch(self, image: InputImage) -> Dump | Failure:
        try:
            with as_side_errors():
                recording = self._worker.record(image)
        except ImageError as error:
            return Failure(str(error))
        if recording.call is None:
            return Failure(
                recording.failure + format_hint(self.info) * bool(recording.status and not self._has_answered)
            )
        return read_dump(recording.call.inputs[0])


def format_hint(info: SideInfo) -> str:
    """For a program that has answered no image yet."""
    formats = " {image} is a PNG; without a decoder, use {ppm}, {bmp}, {rgb} or {bgr}."
    formats += " If it reads only JPEG, give --images."
    return "\nIf it takes one image size only, pass --source-size." + formats * info.reads_files


def split_command(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise SideError(f"It cannot be split into words as a command: {str(error).lower()}.") from None


def open_program(argv: Sequence[str], label: str, guarded: Sequence[str] = ()) -> ProgramWorker:
    refuse_misuse(argv)
    refuse_missing(argv[0])
    return ProgramWorker(argv, label, time_limit(CALL_SECONDS), guarded)


def refuse_shell_syntax(argv: Sequence[str]) -> None:
    if operator := next((word for word in argv if _SHELL_OPERATOR.fullmatch(word)), None):
        raise SideError(
            f"It is run without a shell, so `{operator}` means nothing. For a shell, write "
            """sh -c './app "$0" > "$1"' {image} {output}"""
        )


def refuse_misuse(argv: Sequence[str]) -> None:
    refuse_shell_syntax(argv)
    if placeholders(argv).isdisjoint(INPUTS):
        choices = ", ".join(f"{{{name}}}" for name in INPUTS)
        raise SideError(f"A program needs the image that it reads, as one of {choices}.")


def refuse_missing(program: str) -> None:
    if shutil.which(program):
        return
    if re.match(r"[A-Za-z_]\w*=", program):
        raise SideError(f"It is run without a shell. To set a variable, start with `env {program}`.")
    if not os.path.isfile(program):  # noqa: PTH113  Path.is_file raises on text too long to be a name.
        raise SideError(f"There is no program {program}.")
    if program.endswith(".py"):
        raise SideError(f"Name the interpreter too: python {program}.")
    if not os.access(program, os.X_OK):
        raise SideError(f"{program} is not executable. Run chmod +x on it.")
    raise SideError(f"{program} is not on the PATH. Write ./{program}.")
