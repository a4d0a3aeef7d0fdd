"""What the ways of reaching a board share."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from preproc_guard.device.manifest import DeviceError
from preproc_guard.worker.processes import last_lines


@dataclass(frozen=True)
class Place:
    """Paths on the board."""

    python: str = "python3"
    workdir: str = "."
    scratch: str | None = None

    @property
    def python_word(self) -> str:
        """Quoted for the board's shell, which still expands a leading ~/."""
        if not self.python or self.python.startswith("-"):
            raise DeviceError(f"--python takes an interpreter on the board, not '{self.python}'.")
        home = "~/" * self.python.startswith("~/")
        return home + shlex.quote(self.python.removeprefix(home))


class Link(Protocol):
    name: str

    def run(self, bundle: Path, results: Path) -> None:
        """Run the bundle there, fetch its results, and leave nothing behind."""


def require_program(name: str, package: str) -> str:
    if found := shutil.which(name):
        return found
    raise DeviceError(f"There is no {name} on the PATH. Install {package}.")


def tail(output: bytes) -> str:
    return "\n".join(last_lines(output))


def runner_failed(board: str, status: int, output: bytes) -> DeviceError:
    """The runner's own message, where it left one. The user's code may have printed before it."""
    _, found, message = (b"\n" + output).rpartition(b"\nerror: ")
    if status == 2 and found:
        cause, _, rest = message.partition(b"\n")
        return DeviceError(f"On {board}: {tail(cause)}\n{tail(rest)}".strip())
    how = f"was killed by signal {-status}" if status < 0 else f"ended with exit code {status}"
    hint = " --python names the board's interpreter." * (status in (126, 127))
    return DeviceError(f"On {board}, the runner {how} and left no results.{hint}\n{tail(output)}".strip())
