"""A program as a side: it is run once for each image, and writes its input buffer to a file."""

import errno
import math
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from preproc_guard.errors import ImageError, SideError
from preproc_guard.probes.encoding import PLAIN_FORMATS
from preproc_guard.probes.frames import CameraBuffer
from preproc_guard.probes.images import InputImage, Photo
from preproc_guard.sides.base import Failure, Role, SideInfo
from preproc_guard.sides.buffers.files import MAX_DUMP_BYTES, TOO_LARGE, Dump, load_dump
from preproc_guard.sides.buffers.side import BufferSide
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.process import run_to_end
from preproc_guard.sides.script.command import TIMEOUT_VARIABLE

_DEFAULT_SECONDS = 60
_INPUTS = ("image", "frame", *PLAIN_FORMATS)
_PLACEHOLDER = re.compile(r"\{(" + "|".join([*_INPUTS, "width", "height", "output"]) + r")\}")
_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|<|[12&]?>>?(&[12]|\{output\}|/dev/null)?")
# Image writers choose their format by the suffix, and other writers ignore it.
_OUTPUT_NAME = "output.png"


def placeholders(argv: Sequence[str]) -> set[str]:
    return {name for word in argv for name in _PLACEHOLDER.findall(word)}


class ProgramSide(BufferSide):
    """Runs are never concurrent: a program may keep scratch files under fixed names, or hold a device."""

    def __init__(self, argv: Sequence[str], label: str, role: Role, stated: Stated) -> None:
        self._argv, self._names = argv, placeholders(argv)
        self._seconds = _time_limit()
        _refuse_misuse(argv, self._names)
        super().__init__(SideInfo(label, "program", reads_files="image" in self._names), role, stated)

    def _name_dump(self, stimulus: InputImage) -> str:
        return "what it wrote to {output}"

    def _fetch(self, stimulus: InputImage) -> Dump | Failure:
        with TemporaryDirectory(prefix="preproc-guard-") as temporary:
            folder = Path(temporary)
            try:
                argv = self._command(stimulus, folder)
            except ImageError as error:
                return Failure(str(error))
            try:
                ending = run_to_end(argv, self._seconds, lambda: _has_overgrown(folder))
            except OSError as error:
                raise SideError(f"Cannot start {argv[0]}: {_why_not_started(error)}.") from error
            if ending.code is None:
                # It would most likely do the same on every other image.
                too_long = f"it ran for {self._seconds:g} s ({TIMEOUT_VARIABLE} sets the limit)"
                why = f"its dump {TOO_LARGE}" if _has_overgrown(folder) else too_long
                raise SideError(f"Stopped {self.info.label} on {stimulus.name}, as {why}.{ending.last_words}")
            if ending.code != 0:
                return Failure(f"it {ending.in_words}.{ending.last_words}{self._hint()}")
            written = _written(folder)
            if len(written) != 1:
                what = f"wrote {len(written)} files" if written else "wrote nothing"
                return Failure(f"it exited with code 0, but {what} at {{output}}.{ending.last_words}")
            return load_dump(written[0])

    def _command(self, stimulus: InputImage, folder: Path) -> list[str]:
        values = {name: self._fill(name, stimulus, folder) for name in self._names}
        return [_PLACEHOLDER.sub(lambda match: values[match[1]], word) for word in self._argv]

    def _fill(self, name: str, stimulus: InputImage, folder: Path) -> str:
        if name == "output":
            return str(folder / _OUTPUT_NAME)
        if name in ("width", "height"):
            return str(stimulus.pixels().shape[name == "width"])
        if name == "frame":
            if not isinstance(stimulus, CameraBuffer):
                raise ImageError(
                    "it takes a {frame}, so the spec needs a `source` section that describes one"
                )
        elif name != "image":
            file = folder / f"input.{name}"
            file.write_bytes(PLAIN_FORMATS[name](stimulus.pixels()))
            return str(file)
        if not isinstance(stimulus, Photo):
            return str(stimulus.path())
        # A copy under a plain name stays text even inside `sh -c`, and cannot be overwritten.
        copy = folder / ("input" + re.sub(r"[^A-Za-z0-9.]", "", stimulus.file.suffix))
        try:
            return str(shutil.copyfile(stimulus.file, copy))
        except OSError as error:
            raise ImageError(f"Cannot read the image {stimulus.file}: {error.strerror}.") from error

    def _hint(self) -> str:
        if self._has_answered:
            return ""
        formats = " {image} is a PNG; without a decoder, use {ppm}, {bmp}, {rgb} or {bgr}."
        return "\nIf it takes one image size only, pass --source-size." + formats * ("image" in self._names)


def _time_limit() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE) or _DEFAULT_SECONDS
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise SideError(f"{TIMEOUT_VARIABLE} must be a positive number of seconds, not {text!r}.")


def _refuse_misuse(argv: Sequence[str], names: set[str]) -> None:
    if operator := next((word for word in argv if _SHELL_OPERATOR.fullmatch(word)), None):
        raise SideError(
            f"It is run without a shell, so `{operator}` means nothing. For a shell, write "
            """sh -c './app "$0" > "$1"' {image} {output}"""
        )
    if names.isdisjoint(_INPUTS):
        choices = ", ".join(f"{{{name}}}" for name in _INPUTS)
        raise SideError(f"A program needs the image that it reads, as one of {choices}.")
    program = argv[0]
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


def _written(folder: Path) -> list[Path]:
    """numpy.save adds a suffix to the name, and so may the command."""
    return list(folder.glob(f"{Path(_OUTPUT_NAME).stem}*"))


def _has_overgrown(folder: Path) -> bool:
    with suppress(OSError):
        return any(file.stat().st_size > MAX_DUMP_BYTES for file in _written(folder))
    return False


def _why_not_started(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "its interpreter or loader is missing, as it is for a program built for another machine"
    if error.errno == errno.ENOEXEC:
        return (
            "it is not a program for this machine. For one that runs only on the board, write the probes "
            "with `preproc-guard probes`, run it on them there, and give the folder of dumps"
        )
    return error.strerror or str(error)
