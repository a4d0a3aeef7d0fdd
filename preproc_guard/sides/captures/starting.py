"""How an application is started: over the mocks or its own runtime, natively or under qemu."""

import mmap
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from preproc_guard.errors import SideError
from preproc_guard.mock.building import HARNESS, RGA, RUNTIME, place_libraries
from preproc_guard.mock.machines import Elf, Processor, is_foreign, is_rockchip_board, read_elf
from preproc_guard.sides.captures.library import LIBRARY_VARIABLE, place_library

_MISSING_LIBRARY = re.compile(r"error while loading shared libraries|version `\S+' not found")
_MISSING_FUNCTION = re.compile(r"symbol lookup error: .*undefined symbol: (\w+)")
SECOND_MAIN = (
    "give it a second main that loads the model, reads `cv::Mat frame = cv::imread(argv[1]);` and passes "
    "that to"
)


class Start:
    def __init__(self, argv: Sequence[str], sysroot: Path | None) -> None:
        self.argv, self._machine, self._program = list(argv), Processor(), argv[0]
        self.is_mocked = not os.environ.get(LIBRARY_VARIABLE) and not is_rockchip_board()
        self._reads_frames = _mentions(argv, b"VideoCapture")
        if os.uname().sysname != "Linux":
            raise SideError("A C or C++ application can be checked on Linux only. Use WSL or a container.")
        # A launcher, such as taskset, may come first.
        found = next((each for each in _programs(argv) if is_foreign(each[2].machine)), None)
        if found:
            at, self._program, elf = found
            has_emulator = any(Path(word).name.startswith("qemu-") for word in argv[:at])
            named = next((Path(argv[i + 1]) for i in range(at) if has_emulator and argv[i] == "-L"), None)
            self._machine = Processor.of_program(self._program, elf, sysroot or named)
            if not has_emulator:
                self.argv[at : at + 1] = self._machine.emulator(), self._program
        elif sysroot:
            raise SideError("--sysroot is for a program that is built for the board, and this one is not.")

    def environment(self, given: Mapping[str, str], folder: Path, has_no_image: bool) -> dict[str, str]:
        """Puts the libraries into `folder`."""
        machine, mocks = self._machine, folder / "lib"
        loaded = [] if self.is_mocked else [place_library(machine, folder)]
        if self.is_mocked or self._reads_frames or has_no_image:
            mocks.mkdir()
            place_libraries(machine, mocks)
            loaded[:0] = (mocks / name for name in (HARNESS, *(RUNTIME, RGA) * self.is_mocked))
        # Rockchip's install step puts the board's libraries beside the program.
        beside = Path(self._program).absolute().with_name("lib")
        searched = [*[mocks] * self.is_mocked, given.get("LD_LIBRARY_PATH"), machine.arch and beside]
        own = {
            "LD_PRELOAD": ":".join(map(str, filter(None, [given.get("LD_PRELOAD"), *loaded]))),
            "LD_LIBRARY_PATH": ":".join(map(str, filter(None, searched))),
        }
        if machine.arch:
            listed = ",".join(f"{name}={value}" for name, value in own.items())
            own = {"QEMU_SET_ENV": listed, "QEMU_LD_PREFIX": str(machine.sysroot)}
        own["ASAN_OPTIONS"] = f"{given.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
        return {**given, **own, "PREPROC_GUARD_MOCKS": str(int(self.is_mocked))}

    def refuse_if_not_loaded(self, output: Sequence[str]) -> None:
        """Then no other image would fare better."""
        if line := next(filter(_MISSING_LIBRARY.search, output), None):
            fix = "Install that library, or name its folder in LD_LIBRARY_PATH."
            if self._machine.arch:
                fix = "Pass --sysroot: a copy of the board's root with its /lib, /usr/lib and /usr/local/lib."
            raise SideError(f"{self._program} cannot start. {line}\n{fix}")
        if found := next(filter(None, map(_MISSING_FUNCTION.search, output)), None):
            raise SideError(
                f"{self._program} calls {found[1]} before its inference, and this machine has no library "
                "with that function. Install it and build again. If it is for the board's hardware, "
                f"{SECOND_MAIN} the code that infers."
            )


def calls_rknn(argv: Sequence[str]) -> bool:
    return _mentions(argv, b"rknn")


def can_be_started(program: str) -> bool:
    """A missing one is refused later, with its own message."""
    if not (path := shutil.which(program)) or read_elf(path):
        return True
    with Path(path).open("rb") as file:
        return file.read(2) == b"#!"


def _programs(argv: Sequence[str]) -> Iterator[tuple[int, str, Elf]]:
    for at, word in enumerate(argv):
        path = "\0" not in word and shutil.which(word)
        if path and (elf := read_elf(path)):
            yield at, word if "/" in word else path, elf


def _with_own_libraries(program: Path) -> Iterator[Path]:
    """A project often keeps its inference in a shared library, which is built or installed beside it."""
    yield program
    folder = program.absolute().parent
    if not folder.is_relative_to("/usr") and folder != Path("/bin"):
        content = program.read_bytes()
        for pattern in ("lib*.so*", "*/lib*.so*", "../lib/lib*.so*"):
            yield from (
                f for f in folder.glob(pattern) if os.fsencode(f.name) in content and read_elf(str(f))
            )


def _mentions(argv: Sequence[str], text: bytes) -> bool:
    for path in (each for _, program, _ in _programs(argv) for each in _with_own_libraries(Path(program))):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.find(text) >= 0:
                return True
    return False
