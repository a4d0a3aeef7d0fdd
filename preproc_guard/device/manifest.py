"""bundle.json: what a bundle holds, and what the runner is to do."""

import json
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ValidationError

from preproc_guard.device.board.formats import MANIFEST, VERSION, checksum, damaged_files
from preproc_guard.errors import PreprocGuardError
from preproc_guard.records import Record
from preproc_guard.spec.model import Layout
from preproc_guard.targets.rknn.stage import NpuStage

SPEC = "preprocess.yaml"


class DeviceError(PreprocGuardError):
    """A bundle or its results cannot be used, or the board cannot be reached."""


def _inside(name: str) -> str:
    if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
        raise ValueError("it leads out of the bundle")
    return name


File = Annotated[str, AfterValidator(_inside)]


class Deployed(Record):
    form: Literal["function", "script", "program"]
    label: str
    timeout: float
    platform: str
    machine: str = "aarch64"
    takes: str | None = None
    data_format: Layout | None = None
    source: str | None = None
    steps: list[dict[str, Any]] = []
    argv: list[str | None] = []
    """None stands for the runner's own Python."""
    environment: dict[str, str] = {}
    model: str | None = None


class Image(Record):
    file: File
    plain: File
    pitch: int | None = None


class Tap(Record):
    file: File
    inputs: list[File]
    images: list[str]
    """Those whose buffers also go through it."""
    shape: tuple[int, int, int]
    stage: NpuStage


class ModelTrial(Record):
    file: File
    inputs: list[File]
    expected: list[list[File]]
    """The simulator's outputs for each input."""
    source: str
    reference: Literal["float", "quantized", "float-for-quantized"]


class Manifest(Record):
    version: int = VERSION
    nonce: str
    """So that no two bundles share their results."""
    spec_label: str
    side: Deployed
    source_size: tuple[int, int] | None
    input_name: str | None
    flags: NpuStage | None
    rknn: File | None
    rknn_label: str | None
    images: dict[str, Image]
    photos: dict[File, str]
    """With the path that each was given by."""
    openers: list[str]
    """The side must answer one of these."""
    sequence: list[str]
    tap: Tap | None
    model: ModelTrial | None
    checksums: dict[File, str]


def read_manifest(bundle: Path) -> tuple[Manifest, str]:
    """With its checksum, by which results name it. Every file of the bundle is verified."""
    file = bundle / MANIFEST
    if not file.is_file():
        raise DeviceError(f"{bundle} is not a bundle: it has no {MANIFEST}. `device bundle` writes one.")
    try:
        require_version(json.loads(file.read_bytes()), str(bundle))
        manifest = Manifest.model_validate_json(file.read_bytes())
        damaged = damaged_files(bundle, manifest.checksums)
    except OSError as error:
        raise DeviceError(f"Cannot read {error.filename}: {error.strerror}.") from error
    except (ValueError, ValidationError):
        damaged = [MANIFEST]
    if damaged:
        raise DeviceError(f"{bundle} is not as it was written: {damaged[0]} is missing or changed.")
    return manifest, checksum(file)


def require_version(content: object, what: str) -> None:
    found = content.get("version") if isinstance(content, dict) else None
    if isinstance(found, int) and found != VERSION:
        raise DeviceError(
            f"{what} has format version {found}, and this preproc-guard reads version {VERSION}. "
            "Use the release that made the bundle, or make it again."
        )
