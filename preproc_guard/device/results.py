"""Reading a results file. It comes from another machine, so nothing in it is believed unchecked."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Field, ValidationError

from preproc_guard.arrays import Array
from preproc_guard.device.board.formats import CHECKSUMS, RECORD, checksum
from preproc_guard.device.manifest import DeviceError, Manifest, require_version
from preproc_guard.device.origin import Machine, Npu
from preproc_guard.records import Record
from preproc_guard.sides.buffers.files import UnreadableError, read_dump
from preproc_guard.spec.model import Layout

_MEMBER = re.compile(r"[0-9a-f]{24}\.(npy|dump|rknn)")
_LARGEST_RECORD = 64 * 2**20
_LARGEST_MEMBER = 4 * 2**30


class StoredAnswer(Record):
    image: str
    failure: str | None = None
    buffers: dict[str, str] = Field(default_factory=dict)
    declared: dict[str, Any] = Field(default_factory=dict)


class Inference(Record):
    name: str
    input: str
    data_format: Layout
    is_reference: bool
    outputs: list[str] | None


class StoredSide(Record):
    convention: dict[str, Any] | None = None
    ways: list[str] = Field(default_factory=list)
    """The keys of a function's buffers. The first release's runner wrote these and no `convention`."""
    location: str | None = None
    call: dict[str, Any] | None = None
    source: str | None = None
    buffers: dict[str, str] = Field(default_factory=dict)
    models: list[str] = Field(default_factory=list)
    model_file: str | None = None


class BoardRun(Record):
    version: int
    bundle: str
    folder: str
    machine: Machine
    npu: Npu | None
    side: StoredSide
    answers: list[StoredAnswer]
    tap: list[Inference]
    model: list[Inference]


@dataclass(frozen=True)
class Results:
    run: BoardRun
    _archive: zipfile.ZipFile
    _scratch: Path

    @contextmanager
    def file(self, member: str) -> Iterator[Path]:
        """Members are unpacked one at a time, since together they can take gigabytes."""
        path = Path(self._archive.extract(member, self._scratch))
        try:
            yield path
        finally:
            path.unlink()

    def content(self, member: str) -> bytes:
        return self._archive.read(member)

    def array(self, member: str) -> Array:
        """One with a single long axis comes back flat."""
        try:
            return read_dump(self.content(member)).data
        except UnreadableError as error:
            raise DeviceError(f"An array in {self._archive.filename} {error}.") from None


@contextmanager
def opened_results(path: Path, manifest: Manifest, manifest_checksum: str) -> Iterator[Results]:
    if not path.is_file():
        raise DeviceError(f"There is no file {path}. Run the bundle's run.py on the board, and copy it back.")
    with _reading(path):
        archive = zipfile.ZipFile(path)
    with archive, TemporaryDirectory(prefix="preproc-guard-") as scratch:
        with _reading(path):
            content = _json(archive, RECORD)
            require_version(content, str(path))
            members = _verified_members(archive)
            run = BoardRun.model_validate(content)
            if run.bundle != manifest_checksum:
                raise DeviceError(f"{path} holds the results of another bundle. Run this one on the board.")
            _require_whole(run, manifest, members)
        yield Results(run, archive, Path(scratch))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise DeviceError(f"{path} is not a whole results file: its record lacks a valid {place}.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError, OSError) as error:
        cause = str(error).strip("'\".")
        raise DeviceError(f"{path} is not a whole results file ({cause}). Copy it again.") from None


def _json(archive: zipfile.ZipFile, name: str) -> Any:
    if archive.getinfo(name).file_size > _LARGEST_RECORD:
        raise ValueError(f"{name} is too large")
    return json.loads(archive.read(name))


def _verified_members(archive: zipfile.ZipFile) -> set[str]:
    checksums = _json(archive, CHECKSUMS)
    if not isinstance(checksums, dict) or sorted([*checksums, CHECKSUMS]) != sorted(archive.namelist()):
        raise ValueError("it does not hold the files that it lists")
    for name, wanted in checksums.items():
        is_known = name == RECORD or _MEMBER.fullmatch(name)
        if not is_known or archive.getinfo(name).file_size > _LARGEST_MEMBER:
            raise ValueError(f"the runner never writes {name}")
        if checksum(zipfile.Path(archive, name)) != wanted:
            raise ValueError(f"{name} fails its checksum")
    return set(checksums)


def _require_whole(run: BoardRun, manifest: Manifest, members: set[str]) -> None:
    if [answer.image for answer in run.answers] != manifest.sequence:
        raise ValueError("it does not answer every image")
    for inferences, part in ((run.tap, manifest.tap), (run.model, manifest.model)):
        answered = [each for each in inferences if each.is_reference and each.outputs]
        if len(answered) != len(part.inputs if part else ()) or (part and run.npu is None):
            raise ValueError("it lacks the NPU's outputs")
    needed = {*run.side.buffers.values(), *filter(None, [run.side.model_file])}
    needed.update(member for answer in run.answers for member in answer.buffers.values())
    needed.update(member for each in (*run.tap, *run.model) for member in (each.input, *(each.outputs or ())))
    if not needed <= members:
        raise ValueError("it lacks some of its arrays")
