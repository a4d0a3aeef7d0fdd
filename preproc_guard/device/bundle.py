"""Writing a bundle: a folder that runs offline on a board."""

import logging
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from preproc_guard.api.arguments import flag_constants, parse_source_size
from preproc_guard.device import models
from preproc_guard.device.board.formats import MANIFEST, RESULTS, checksum
from preproc_guard.device.deployed import plan_side
from preproc_guard.device.manifest import SPEC, DeviceError, Image, Manifest
from preproc_guard.device.probe_plan import key_of, plan_frames, plan_images
from preproc_guard.errors import ImageError, ModelError, PreprocGuardError
from preproc_guard.inspection.model_facts import ModelFacts
from preproc_guard.probes.frames import CameraBuffer
from preproc_guard.probes.patterns import EXIF
from preproc_guard.probes.photos import Photo, find_photos
from preproc_guard.probes.probe import Probe, SourceSize, rotated_jpeg
from preproc_guard.progress import doing
from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.model import Layout, Spec
from preproc_guard.spec.platforms import same_npu
from preproc_guard.spec.writing import spec_to_yaml
from preproc_guard.targets.rknn.model_file import RknnModel, read_rknn_file
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.images import InputImage, encode_png

_PACKAGE = Path(__file__).parents[1]
_RUNNER = "preproc_guard_runner"
_CARRIED = ("device/board", "worker")
_MOST_TAPPED_PHOTOS = 4


@dataclass(frozen=True)
class BundleOrder:
    """The arguments of `device bundle`."""

    spec: str
    deploy: str
    deploy_takes: str | None = None
    data_format: Layout | None = None
    model: str | None = None
    input_name: str | None = None
    rknn: str | None = None
    onnx: str | None = None
    calibration: Sequence[str] = ()
    mean_values: Sequence[float] | None = None
    std_values: Sequence[float] | None = None
    images: Sequence[str] = ()
    source_size: str | None = None
    host_only: bool = False


def write_bundle(
    order: BundleOrder,
    folder: Path,
    *,
    overwrite: bool = False,
) -> None:
    spec = load_spec(order.spec)
    side = plan_side(order.deploy, spec.rknn.platform, order.deploy_takes, order.data_format, order.model)
    photos, calibration = find_photos(order.images), find_photos(order.calibration)
    size = parse_source_size(order.source_size) if order.source_size else None
    flags = flag_constants(order.mean_values, order.std_values)
    file = read_rknn_file(order.rknn) if order.rknn else None
    stage = ModelFacts(flags, file, None, order.input_name).npu or NpuStage(
        *spec.npu_constants, "the spec", True
    )
    stage.refuse_other_channels(spec.channels)
    _refuse_misuse(order, spec, file)
    with _drafted(folder, overwrite) as draft:
        doing("Writing the probes")
        photos, carried, sizes = _add_photos(draft, photos)
        plan = plan_frames(spec) if side.takes == "frame" else plan_images(spec, size, sizes)
        images = _add_probes(draft, [*plan.openers, *plan.sequence])
        _add_runner(draft)
        (draft / SPEC).write_text(spec_to_yaml(spec), encoding="utf-8")
        (draft / "models").mkdir()
        tap = trial = None
        if file:
            shutil.copyfile(file.path, draft / models.MODEL)
        if not order.host_only:
            doing(f"Building the tap model for {spec.rknn.platform}")
            tapped = [*map(key_of, plan.openers), *list(carried)[:_MOST_TAPPED_PHOTOS]]
            tap = models.add_tap(draft, spec, stage, tapped)
        if file and order.onnx:
            doing(f"Running {order.onnx} in the simulator")
            trial = models.add_trial(draft, spec, file, Path(order.onnx), photos, calibration)
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        manifest = Manifest(
            nonce=secrets.token_hex(8),
            spec_label=order.spec,
            side=side,
            source_size=size,
            input_name=order.input_name,
            flags=flags,
            rknn=models.MODEL if file else None,
            rknn_label=order.rknn,
            images={**images, **carried},
            photos={name: _as_text(photo.file) for name, photo in zip(carried, photos, strict=True)},
            openers=list(map(key_of, plan.openers)),
            sequence=[*map(key_of, plan.sequence), *(() if side.takes == "frame" else carried)],
            tap=tap,
            model=trial,
            checksums={path.relative_to(draft).as_posix(): checksum(path) for path in files},
        )
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")


def _refuse_misuse(order: BundleOrder, spec: Spec, file: RknnModel | None) -> None:
    if order.onnx and (file is None or order.host_only):
        raise PreprocGuardError("--onnx is the source of the --rknn model. It needs that, and the NPU.")
    if order.calibration and not order.onnx:
        raise PreprocGuardError("--calibration is for building --onnx again. Give that too.")
    if order.host_only:
        return
    if file and file.platform and not same_npu(file.platform, spec.rknn.platform):
        raise ModelError(
            f"{file.path} was built for {file.platform}, but rknn.platform is {spec.rknn.platform}."
        )
    models.require_toolkit(spec.rknn.platform)


@contextmanager
def _drafted(folder: Path, overwrite: bool) -> Iterator[Path]:
    """The folder appears whole or not at all. Only a bundle is ever replaced."""
    try:
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            if not _holds_only_a_bundle(folder):
                raise DeviceError(
                    f"{folder} already exists, and holds more than a bundle. Choose another name."
                )
            if not overwrite:
                raise DeviceError(
                    f"{folder} already exists. Pass --force to replace it, or choose another name."
                )
        target = folder.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="preproc-guard-") as temporary:
            draft = Path(temporary, "new")
            draft.mkdir()
            yield draft
            # Only now is anything put in the user's folder, so a build that is killed leaves nothing there.
            with TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as beside:
                draft = Path(shutil.move(draft, beside))
                if target.exists():
                    target.rename(draft.with_name("old"))
                draft.rename(target)
    except OSError as error:
        raise DeviceError(f"Cannot write {folder}: {error.strerror or error}.") from error


def _holds_only_a_bundle(folder: Path) -> bool:
    own = {MANIFEST, RESULTS, SPEC, _RUNNER, "run.py", "probes", "photos", "models"}
    return (folder / MANIFEST).is_file() and {each.name for each in folder.iterdir()} <= own


def _add_probes(folder: Path, probes: Sequence[InputImage]) -> dict[str, Image]:
    (folder / "probes").mkdir()
    images = {}
    for key, probe in {key_of(each): each for each in probes}.items():
        if isinstance(probe, Probe):  # A probe keeps its pixels, and together they are large.
            probe = Probe(probe.pattern, probe.size, folder)
        file = plain = f"probes/{probe.name}.png"
        pitch = None
        (folder / plain).write_bytes(encode_png(probe.pixels(), level=1))
        if isinstance(probe, CameraBuffer):
            file, pitch = f"probes/{probe.name}.{probe.declared.format}", probe.buffer().shape[1]
            probe.buffer().tofile(folder / file)
        elif isinstance(probe, Probe) and probe.pattern == EXIF:
            file = f"probes/{probe.name}.jpg"
            (folder / file).write_bytes(rotated_jpeg(probe.pixels()))
        images[key] = Image(file=file, plain=plain, pitch=pitch)
    return images


def _add_photos(
    folder: Path, photos: Sequence[Photo]
) -> tuple[list[Photo], dict[str, Image], list[SourceSize]]:
    """Those that can be read, with their entries and their sizes."""
    kept, images, sizes = [], {}, []
    for index, photo in enumerate(photos):
        try:
            pixels = photo.pixels()
        except ImageError as error:
            logging.getLogger(__name__).warning("%s It is left out.", error)
            continue
        kept.append(photo)
        name = _as_text(photo.file.name)
        image = Image(file=f"photos/{index}/{name}", plain=f"photos/{index}.png")
        (folder / image.file).parent.mkdir(parents=True)
        shutil.copyfile(photo.file, folder / image.file)
        (folder / image.plain).write_bytes(encode_png(pixels, level=1))
        images[image.file] = image
        sizes.append(SourceSize.of(pixels))
    if photos and not kept:
        raise ImageError(f"None of the images can be read, starting with {photos[0].file}.")
    return kept, images, sizes


def _as_text(path: Path | str) -> str:
    """JSON cannot hold a file name that is not Unicode."""
    return str(path).encode(errors="replace").decode()


def _add_runner(folder: Path) -> None:
    """The parts keep their places, so that their relative imports hold."""
    for part in _CARRIED:
        left_out = shutil.ignore_patterns("__pycache__", "*.toml", "run.py", "agent.py")
        shutil.copytree(
            _PACKAGE / part, folder / _RUNNER / part, ignore=left_out, copy_function=shutil.copyfile
        )
        for package in Path(part).parents:
            (folder / _RUNNER / package / "__init__.py").touch()
    shutil.copyfile(_PACKAGE / "device/board/run.py", folder / "run.py")
