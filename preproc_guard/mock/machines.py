"""The machine that a program is built for, and the tools that compile for it and run it here."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from preproc_guard.errors import SideError

_ELF_MACHINE = slice(18, 20)
# The loader's path follows the program headers.
_HEAD_BYTES = 4096
_LOADER = re.compile(rb"(/[\w./-]*/(?:ld-[\w.-]+|linker(?:64)?))\0")
_UCLIBC_COMPILER = "arm-rockchip830-linux-uclibcgnueabihf-gcc"
_COMPILER_SECONDS = 120


class Arch(NamedTuple):
    number: int
    """In an ELF header."""
    triplet: str
    qemu: str


ARCHES = {
    "aarch64": Arch(183, "aarch64-linux-gnu", "qemu-aarch64"),
    "armhf": Arch(40, "arm-linux-gnueabihf", "qemu-arm"),
}


class Elf(NamedTuple):
    machine: int
    loader: str | None
    """None where it is linked statically."""


def read_elf(path: str) -> Elf | None:
    try:
        with Path(path).open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except (OSError, ValueError):
        return None
    if not head.startswith(b"\x7fELF"):
        return None
    loader = _LOADER.search(head)
    return Elf(int.from_bytes(head[_ELF_MACHINE], "little"), loader[1].decode() if loader else None)


def is_foreign(machine: int) -> bool:
    own = read_elf("/bin/sh")
    return own is None or machine != own.machine


def is_rockchip_board() -> bool:
    with suppress(OSError):
        return b"rockchip," in Path("/proc/device-tree/compatible").read_bytes()
    return False


@dataclass(frozen=True)
class Processor:
    arch: Arch | None = None
    """None for this one."""
    sysroot: Path | None = None
    is_uclibc: bool = False

    @classmethod
    def named(cls, name: str | None) -> "Processor":
        return cls(ARCHES[name] if name and is_foreign(ARCHES[name].number) else None)

    @classmethod
    def of_program(cls, program: str, elf: Elf, sysroot: Path | None) -> "Processor":
        if not is_foreign(elf.machine):
            return cls()
        arch = next((each for each in ARCHES.values() if each.number == elf.machine), None)
        if arch is None or not elf.loader or "linker" in elf.loader:
            kind = "another processor" if arch is None else "Android" if elf.loader else "static linking"
            raise SideError(
                f"{program} is built for {kind}, so the mock runtime cannot be loaded into it. Build it for "
                "this PC with `preproc-guard mock-sdk`."
            )
        roots = [sysroot] if sysroot else [Path("/"), Path("/usr", arch.triplet)]
        for root in roots:
            if (root / elf.loader.lstrip("/")).exists():
                return cls(arch, root.absolute(), "uClibc" in elf.loader)
        if sysroot:
            raise SideError(
                f"--sysroot {sysroot} does not hold {elf.loader}, the loader of {program}. Give a copy of "
                "the board's root, or your toolchain's sysroot, with no link that leads out of it."
            )
        package = "" if "uClibc" in elf.loader else f"`apt install g++-{arch.triplet}`, or "
        raise SideError(
            f"{program} needs the board's C library, with {elf.loader}. Get it with {package}--sysroot: a "
            "copy of the board's root, or your toolchain's sysroot."
        )

    def compiler(self, is_cpp: bool = False) -> list[str]:
        """CC, or CXX, is taken where it compiles for this machine."""
        variable, name, package = ("CXX", "c++", "g++") if is_cpp else ("CC", "cc", "gcc")
        if self.arch:
            name, package = f"{self.arch.triplet}-{package}", f"{package}-{self.arch.triplet}"
        with suppress(ValueError, SideError):
            stated = shlex.split(os.environ.get(variable, ""))
            if stated and self._is_target(run_compiler([*stated, "-dumpmachine"], "")):
                return stated
        if found := shutil.which(_UCLIBC_COMPILER if self.is_uclibc else name):
            return [found]
        if self.is_uclibc:
            raise SideError(
                f"It uses uClibc. Put your SDK's {_UCLIBC_COMPILER} on the PATH, or name it in CC."
            )
        raise SideError(f"The mock runtime is compiled here, and there is no {name}: apt install {package}")

    def emulator(self) -> str:
        assert self.arch
        if found := shutil.which(self.arch.qemu) or shutil.which(f"{self.arch.qemu}-static"):
            return found
        raise SideError(f"It is built for the board, and there is no {self.arch.qemu}: apt install qemu-user")

    def _is_target(self, triplet: str) -> bool:
        wanted = self.arch.triplet if self.arch else os.uname().machine
        return triplet[:3] == wanted[:3] and ("uclibc" in triplet) == self.is_uclibc


def run_compiler(command: Sequence[str], failure: str) -> str:
    """Gives what it prints. `failure` opens the error's message."""
    try:
        done = subprocess.run(command, capture_output=True, timeout=_COMPILER_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SideError(f"{failure}: {error}.") from error
    if done.returncode:
        raise SideError(f"{failure}:\n" + "\n".join(done.stderr.decode(errors="replace").splitlines()[:8]))
    return done.stdout.decode(errors="replace")
