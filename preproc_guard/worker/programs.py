"""A program that is run once for each image, and writes its input buffer to a file."""

from __future__ import annotations

import errno
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import NoAnswerError, WorkerError
from .images import PLAIN_FORMATS, InputImage, lend
from .processes import TIMEOUT_VARIABLE, Ending, Supervisor
from .recording import Recording, Worker
from .scratch import Scratch

MAX_DUMP_BYTES = 256 * 2**20
TOO_LARGE = f"is larger than the limit of {MAX_DUMP_BYTES // 2**20} MiB"
INPUTS = ("image", "frame", *PLAIN_FORMATS)
_PLACEHOLDER = re.compile(r"\{(" + "|".join([*INPUTS, "width", "height", "output"]) + r")\}")
# Image writers choose their format by the suffix, and other writers ignore it.
_OUTPUT_NAME = "output.png"
_POLL_SECONDS = 0.05


def placeholders(argv: Sequence[str]) -> set[str]:
    return {name for word in argv for name in _PLACEHOLDER.findall(word)}


class ProgramWorker(Worker):
    """Runs are never concurrent: a program may keep scratch files under fixed names, or hold a device."""

    def __init__(self, argv: Sequence[str], label: str, seconds: float, guarded: Iterable[str] = ()) -> None:
        self._label, self.seconds, self._scratch = label, seconds, Scratch(argv, guarded)
        self._argv = self._scratch.mirror.own_words(argv, self._scratch.cwd)
        self._folder = TemporaryDirectory(prefix="preproc-guard-")
        self._supervisor = Supervisor(self._scratch, os.path.join(self._folder.name, "output"))

    def close(self) -> None:
        self._supervisor.close()
        self._folder.cleanup()
        self._scratch.close()

    def record(self, image: InputImage) -> Recording:
        with TemporaryDirectory(prefix="preproc-guard-") as temporary:
            folder = Path(temporary)
            try:
                ending = self._run(image, folder, must_stop=lambda: _has_overgrown(folder))
            except NoAnswerError as error:
                return Recording(failure=str(error))
            if ending.code is None or _has_overgrown(folder):
                # It would most likely do the same on every other image.
                too_long = f"it ran for {self.seconds:g} s ({TIMEOUT_VARIABLE} sets the limit)"
                why = f"its dump {TOO_LARGE}" if _has_overgrown(folder) else too_long
                raise WorkerError(f"Stopped {self._label} on {image.name}, as {why}.{ending.last_words}")
            if ending.code != 0:
                return Recording(failure=f"it {ending.in_words}.{ending.last_words}", status=ending.code)
            written = _written(folder)
            if len(written) != 1:
                what = f"wrote {len(written)} files" if written else "wrote nothing"
                return Recording(
                    failure=f"it exited with code 0, but {what} at {{output}}.{ending.last_words}"
                )
            return Recording.of(written[0].read_bytes())

    def _run(self, image: InputImage, folder: Path, must_stop: Callable[[], bool]) -> Ending:
        argv, supervisor = filled(self._argv, image, folder), self._supervisor
        try:
            supervisor.start(argv, {**os.environ, "PWD": self._scratch.cwd, "PYTHONDONTWRITEBYTECODE": "1"})
        except OSError as error:
            program = self._scratch.mirror.original(argv[0])
            raise WorkerError(f"Cannot start {program}: {_why_not_started(error, program)}.") from error
        deadline = time.monotonic() + self.seconds
        try:
            while not supervisor.has_ended(_POLL_SECONDS) and time.monotonic() < deadline and not must_stop():
                pass
            return Ending(supervisor.status, supervisor.tail())
        finally:
            supervisor.end()


def filled(argv: Sequence[str], image: InputImage, folder: Path, stem: str | None = None) -> list[str]:
    """The command for one image, whose files are made in `folder`, under `stem` if that is given."""
    values = {name: _fill(name, image, folder, stem) for name in placeholders(argv)}
    return [_PLACEHOLDER.sub(lambda match: values[match[1]], word) for word in argv]


def _fill(name: str, image: InputImage, folder: Path, stem: str | None) -> str:
    if name == "output":
        return str(folder / _OUTPUT_NAME)
    if name in ("width", "height"):
        return str(image.pixels().shape[name == "width"])
    if name == "frame" and not image.is_frame:
        raise NoAnswerError("it takes a {frame}, so the spec needs a `source` section that describes one")
    if name in PLAIN_FORMATS:
        file = folder / f"input.{name}"
        file.write_bytes(PLAIN_FORMATS[name](image.pixels()))
        return str(file)
    # A copy under a plain name stays text even inside `sh -c`.
    source = image.path()
    plain = re.sub(
        r"[^A-Za-z0-9.-]", "", (stem or ("input" if image.has_tags else source.stem)) + source.suffix
    )
    return str(lend(image, folder, plain))


def _written(folder: Path) -> list[Path]:
    """numpy.save adds a suffix to the name, and so may the command."""
    return [file for file in folder.glob(f"{Path(_OUTPUT_NAME).stem}*") if file.is_file()]


def _has_overgrown(folder: Path) -> bool:
    with suppress(OSError):
        return any(file.stat().st_size > MAX_DUMP_BYTES for file in _written(folder))
    return False


def _why_not_started(error: OSError, program: str) -> str:
    if not shutil.which(program):
        return f"there is no such program in {os.getcwd()}"
    if isinstance(error, FileNotFoundError):
        return "its interpreter or loader is missing, as it is for a program built for another machine"
    if error.errno == errno.ENOEXEC:
        return (
            "it is not a program for this machine. If it calls the RKNN runtime, leave out {output}. For any "
            "other that runs only on the board, write the probes "
            "with `preproc-guard probes`, run it on them there, and give the folder of dumps"
        )
    return error.strerror or str(error)
