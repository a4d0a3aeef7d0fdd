"""An unmodified application as a side: it runs under the capture library, once for each image."""

import copy
import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from preproc_guard.errors import ImageError, SideError
from preproc_guard.findings.collector import Topic
from preproc_guard.sides.base import Failure, LaterCall, Role, Side
from preproc_guard.sides.buffers.files import Dump, load_dump
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.captures.choosing import (
    CaptureEntry,
    Wanted,
    choose_frames,
    later_frames,
    left_out,
    read_entries,
)
from preproc_guard.sides.captures.format import SUFFIX
from preproc_guard.sides.captures.library import find_library_or_header, place_library
from preproc_guard.sides.captures.reader import CaptureReader
from preproc_guard.sides.program import ProgramSide, open_program
from preproc_guard.sides.running import as_side_errors
from preproc_guard.worker.errors import NoAnswerError
from preproc_guard.worker.images import InputImage
from preproc_guard.worker.processes import TIMEOUT_VARIABLE, Ending

_FRAMES_SEARCHED = 24
_QUIET_SECONDS = 3.0
_ELF_MACHINE = slice(18, 20)


class ApplicationSide(ProgramSide):
    """Two first runs show which frame holds the image. Each later run is stopped at that frame."""

    def __init__(
        self,
        argv: Sequence[str],
        label: str,
        role: Role,
        stated: Stated,
        wanted: Wanted,
        guarded: Sequence[str] = (),
    ) -> None:
        found = find_library_or_header()
        self._program, self._path = open_program(argv, label, guarded), argv[0]
        super().__init__(self._program, argv, label, role, stated)
        self.learn(picks_model=True)
        self._wanted = wanted
        self._target: CaptureEntry | None = None
        self._later: list[CaptureEntry] = []
        self._temporary = TemporaryDirectory(prefix="preproc-guard-")
        self._folder = Path(self._temporary.name)
        try:
            self._library = place_library(found, self._folder)
        except SideError:
            self.close()
            raise

    def close(self) -> None:
        super().close()
        self._temporary.cleanup()

    def later_calls(self, image: InputImage) -> list[LaterCall]:
        return [
            LaterCall(self._at(each), f"In frame {each.header.frame + 1} of its run", True)
            for each in self._later
        ]

    def _at(self, frame: CaptureEntry) -> Side:
        """It shares this side's program and files."""
        other = copy.copy(self)
        other._target, other._later = frame, []
        other._capture_reader = CaptureReader(other, self._role, self._stated)
        return other

    def _name_dump(self, image: InputImage) -> str:
        return "what it handed to the runtime"

    def _fetch(self, image: InputImage) -> Dump | Failure:
        target = self._target or self._search(image)
        if isinstance(target, Failure):
            return target
        self._target, header = target, target.header
        entries = self._record(image, {"SKIP": header.frame, "FRAMES": 1, "STOP": header.model})
        if isinstance(entries, Failure):
            return entries
        if entry := next((each for each in entries if each.stream == target.stream), None):
            return load_dump(entry.file)
        return Failure(f"it did not run {header.model_name}.")

    def _search(self, image: InputImage) -> CaptureEntry | Failure:
        # Another model may use up its frames before the wanted one has run.
        settings = {"FRAMES": _FRAMES_SEARCHED, "STOP": int(not self._wanted.model)}
        entries: list[CaptureEntry] = []
        for witness in self._witnesses(image)[:2]:
            recorded = self._record(witness, settings, self._has_gone_quiet())
            if isinstance(recorded, Failure):
                return recorded
            entries += recorded
        chosen = choose_frames(entries, self._wanted)
        self._later = later_frames(entries, chosen[0])
        for gap in left_out([each for each in entries if each.stream != chosen[0].stream], chosen):
            self.skip(gap.topic, gap.text)
        text = f"What one frame leaves for the next: {self._noun} was started anew for each image."
        self.skip(Topic.SEQUENCE, text)
        return chosen[0]

    def _record(
        self, image: InputImage, settings: Mapping[str, object], must_stop: Callable[[], bool] = bool
    ) -> list[CaptureEntry] | Failure:
        for file in self._captures():
            file.unlink()
        preload = f"{os.environ.get('LD_PRELOAD', '')} {self._library}".strip()
        given = {**settings, "DIR": self._folder, "NAME": ""}
        variables = [f"PREPROC_GUARD_CAPTURE_{name}={value}" for name, value in given.items()]
        # The shell only starts it: `env` would take a path that holds "=" for one more variable.
        start = ["env", f"LD_PRELOAD={preload}", *variables, "sh", "-c", 'exec "$@"', "sh"]
        try:
            with TemporaryDirectory(prefix="preproc-guard-") as temporary, as_side_errors():
                ending = self._program.run(image, Path(temporary), start, must_stop)
        except (ImageError, NoAnswerError) as error:
            return Failure(str(error))
        # A refused input often ends the application, and is just what is to be found.
        return read_entries(self._captures()) or self._why_nothing(image, ending)

    def _captures(self) -> list[Path]:
        return [file for file in self._folder.glob(f"*{SUFFIX}") if not file.name.startswith(".")]

    def _has_gone_quiet(self) -> Callable[[], bool]:
        """For an application that waits, after its frames, for a key or a client."""
        first_seen: dict[int, float] = {}

        def has_gone_quiet() -> bool:
            count, now = len(self._captures()), time.monotonic()
            return count > 0 and now - first_seen.setdefault(count, now) > _QUIET_SECONDS

        return has_gone_quiet

    def _why_nothing(self, image: InputImage, ending: Ending) -> Failure:
        if ending.code is None:
            raise SideError(
                f"Stopped {self.info.label} on {image.name}, as it gave the runtime no input in "
                f"{self._program.seconds:g} s ({TIMEOUT_VARIABLE} sets the limit).{ending.last_words}"
            )
        if ending.code == 0:
            return Failure(
                "it exited with code 0, and no input was recorded. The library sees only a program that "
                f"links the RKNN runtime dynamically, and that is built for its machine.{ending.last_words}"
            )
        if not self._has_answered and _is_for_another_machine(self._path):
            raise SideError(
                f"{self._path} is not a program for this machine. Run `check` on the board, or record it "
                "there with `preproc-guard preload`, and give the folder of captures."
            )
        return Failure(f"it {ending.in_words} before any input.{ending.last_words}{self._hint()}")


def _is_for_another_machine(program: str) -> bool:
    try:
        with Path(shutil.which(program) or program).open("rb") as theirs, Path("/bin/sh").open("rb") as ours:
            head, own = theirs.read(_ELF_MACHINE.stop), ours.read(_ELF_MACHINE.stop)
    except OSError:
        return False
    return head.startswith(b"\x7fELF") and head[_ELF_MACHINE] != own[_ELF_MACHINE]
