"""Reaching a board with adb.

Older adbd, which Linux boards often have, reports no exit status and mangles binary output. So files go by
push and pull, and each command prints its own status.
"""

import re
import secrets
import shlex
import subprocess
from pathlib import Path

from preproc_guard.device.manifest import DeviceError
from preproc_guard.device.remote import Place, require_program, runner_failed, tail

_SERIAL = re.compile(r"[\w\[][\w.:%\[\]-]*", re.ASCII)
_STATUS = "preproc-guard-status="
_SECONDS_TO_CLEAN_UP = 30


class Adb:
    def __init__(self, serial: str | None, place: Place) -> None:
        if serial and not _SERIAL.fullmatch(serial):
            raise DeviceError(f"--adb takes a serial as `adb devices` lists it, not '{serial}'.")
        self.name, self._place, self._python = serial or "the adb device", place, place.python_word
        self._argv = [require_program("adb", "Android's platform tools"), *(["-s", serial] if serial else [])]

    def run(self, bundle: Path, results: Path) -> None:
        folder = f"{self._scratch()}/preproc-guard-{secrets.token_hex(8)}"
        try:
            status, output = self._shell(f"mkdir -m 700 {shlex.quote(folder)}")
            if status != 0:
                raise self._no_room(output)
            self._adb("push", str(bundle.absolute()), f"{folder}/bundle")
            self._start_runner(folder)
            self._adb("pull", f"{folder}/results.zip", str(results.absolute()))
        except BaseException as error:
            if not self._clean_up(folder) and isinstance(error, DeviceError):
                raise DeviceError(f"{error}\n{folder} may be left on the board.") from None
            raise
        if not self._clean_up(folder):
            raise DeviceError(f"Could not remove {folder} from {self.name}: the connection may be lost.")

    def _scratch(self) -> str:
        """As an absolute path, which push and pull need."""
        given = self._place.scratch
        choices = (
            shlex.quote(given if given.startswith("/") else f"./{given}") if given else "/data/local/tmp"
        )
        fallback = "" if given else ' 2>/dev/null || cd "${TMPDIR:-/tmp}"'
        status, output = self._shell(f"(cd {choices}{fallback} && pwd)")
        if status != 0 or not output.strip():
            raise self._no_room(output)
        return tail(output).splitlines()[-1].rstrip("/")

    def _no_room(self, output: bytes) -> DeviceError:
        return DeviceError(
            f"Cannot keep the bundle on {self.name}: {tail(output)}. --scratch names a folder."
        )

    def _start_runner(self, folder: str) -> None:
        script, results = f"{folder}/bundle/run.py", f"{folder}/results.zip"
        arguments = [script, f"--workdir={self._place.workdir}", f"--output={results}"]
        there = shlex.quote(folder)
        status, output = self._shell(
            f"TMPDIR={there} {self._python} {shlex.join(arguments)} </dev/null >{there}/log 2>&1 & "
            f"echo $! >{there}/pid; wait $!; ended=$?; rm {there}/pid; tail -n 40 {there}/log; (exit $ended)"
        )
        if status != 0:
            raise runner_failed(self.name, status, output)

    def _clean_up(self, folder: str) -> bool:
        there = shlex.quote(folder)
        # The runner may have ended long ago, so its number counts only while it still runs this bundle.
        is_running = f"grep -qF {there} /proc/$pid/cmdline"
        stop = f"pid=$(cat {there}/pid) && {is_running} && kill $pid"
        wait = f"for _ in 1 2 3 4 5; do {is_running} && sleep 1; done; {is_running} && kill -9 $pid"
        try:
            return (
                self._shell(f"({stop} && ({wait})) 2>/dev/null; rm -rf {there}", _SECONDS_TO_CLEAN_UP)[0] == 0
            )
        except (DeviceError, subprocess.TimeoutExpired):
            return False

    def _shell(self, command: str, timeout: float | None = None) -> tuple[int, bytes]:
        output = self._adb("shell", f"{command}; echo {_STATUS}$?", timeout=timeout)
        before, found, status = output.replace(b"\r\n", b"\n").rpartition(_STATUS.encode())
        if not found or not status.strip().isdigit():
            raise DeviceError(f"The adb connection to {self.name} was lost.\n{tail(output)}".strip())
        return int(status), before

    def _adb(self, *words: str, timeout: float | None = None) -> bytes:
        done = subprocess.run(
            [*self._argv, *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=timeout,
        )
        if done.returncode != 0:
            raise DeviceError(f"adb {words[0]} failed for {self.name}.\n{tail(done.stdout)}".strip())
        return done.stdout
