"""The models of a bundle: the tap, and the user's own with what the simulator makes of it."""

import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.device.manifest import ModelTrial, Tap
from preproc_guard.errors import ModelError
from preproc_guard.probes.patterns import HOLDOUT, draw
from preproc_guard.probes.photos import Photo
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.model import Spec
from preproc_guard.spec.platforms import chip
from preproc_guard.targets.conversion.build import built_model
from preproc_guard.targets.conversion.calibration import PreparedImages
from preproc_guard.targets.conversion.config import toolkit_config
from preproc_guard.targets.rknn.model_file import RknnModel
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.targets.rknn.toolkit import TapSimulator
from preproc_guard.targets.rknn.toolkit_jobs import INSTALL_HINT

MODEL = "models/model.rknn"
_TAP = "models/tap.rknn"
_MOST_PHOTOS = 4


def require_toolkit(platform: str) -> None:
    alternative = "To check the host's preprocessing alone, pass --host-only."
    if not chip(platform).runs_float16:
        raise ModelError(f"The NPU of the {platform} cannot run a float16 tap model. {alternative}")
    if find_spec("rknn") is None:
        raise ModelError(f"Building the tap model needs rknn-toolkit2. {INSTALL_HINT} {alternative}")


def add_tap(folder: Path, spec: Spec, stage: NpuStage, images: Sequence[str]) -> Tap:
    shape = spec.shape
    stage = stage.for_channels(spec.channels)
    with TapSimulator(spec.rknn.platform) as tap:
        shutil.copyfile(tap.export(stage, shape), folder / _TAP)
    # Every level in every channel, and no two neighbours alike, whatever the deployed side does.
    noise = np.random.default_rng(0).integers(0, 256, (1, *shape), np.uint8)
    inputs = [_save(folder, "models/random-pixels.npy", noise)]
    return Tap(file=_TAP, inputs=inputs, images=list(images), shape=shape, stage=stage)


def add_trial(
    folder: Path,
    spec: Spec,
    file: RknnModel,
    onnx: Path,
    photos: Sequence[Photo],
    calibration: Sequence[Photo],
) -> ModelTrial:
    """The simulator cannot load a .rknn file, so the model is built again with that file's constants."""
    if len(file.inputs) != 1:
        problem = "has several inputs" if file.inputs else "does not show its mean and std"
        raise ModelError(f"{file.path} {problem}, so its outputs cannot be compared. Leave out --onnx.")
    (stated,) = file.inputs
    is_quantized = stated.quantized_type is not None or stated.calibrated_range is not None
    if calibration and not is_quantized:
        raise ModelError(f"--calibration is for a quantised model, and {file.path} is not one.")
    stage = NpuStage(stated.mean, stated.std, str(file.path)).for_channels(spec.channels)
    config = {**toolkit_config(spec), "mean_values": [stage.mean], "std_values": [stage.std]}
    samples = PreparedImages(spec, [each.file for each in calibration]) if calibration else None
    inputs, expected = [], []
    with built_model(spec, onnx, samples, config=config) as model:
        for index, array in enumerate(_trial_inputs(spec, photos)):
            inputs.append(_save(folder, f"models/input-{index}.npy", array))
            outputs = enumerate(model.infer(array))
            expected.append(
                [_save(folder, f"models/simulated-{index}-{at}.npy", each) for at, each in outputs]
            )
    return ModelTrial(
        file=MODEL,
        inputs=inputs,
        expected=expected,
        source=str(onnx),
        reference="quantized" if calibration else "float-for-quantized" if is_quantized else "float",
    )


def _trial_inputs(spec: Spec, photos: Sequence[Photo]) -> list[Array]:
    """Prepared here by the spec, so that no fault of the board's host code reaches the comparison."""
    if photos:  # A quantised model is only at home on pictures like those that it was calibrated on.
        return list(PreparedImages(spec, [each.file for each in photos[:_MOST_PHOTOS]]))
    scene, preprocessor = draw(HOLDOUT, spec.size.width, spec.size.height), Preprocessor(spec)
    return [preprocessor.prepare(each, color="rgb").array for each in (scene, scene // 2)]


def _save(folder: Path, name: str, array: Array) -> str:
    np.save(folder / name, array, allow_pickle=False)
    return name
