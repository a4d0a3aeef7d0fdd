"""The model in the RKNN simulator, built as a correct conversion would build it, or as the user's does."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError, ModelError
from preproc_guard.impact.scene import ComparedSides, NoFigureError
from preproc_guard.probes.photos import Photo
from preproc_guard.spec.model import Spec
from preproc_guard.targets.conversion.build import BuiltModel, built_model
from preproc_guard.targets.conversion.config import toolkit_config
from preproc_guard.targets.conversion.onnx_model import OnnxModel
from preproc_guard.targets.rknn.conversion_record import Conversion

_COLORS = {1: "gray", 3: "rgb"}
_FED_AS_IT_IS = (np.uint8, np.int8, np.float32)
_WHOLE_WITHIN = 0.02
# These describe the input or the file, and each build here sets its own.
_NOT_ADOPTED = (
    "mean_values",
    "std_values",
    "quant_img_RGB2BGR",
    "inputs_yuv_fmt",
    "dynamic_input",
    "custom_string",
)


@dataclass(frozen=True)
class BuildConstants:
    mean: tuple[float, ...]
    std: tuple[float, ...]

    @classmethod
    def of(cls, mean: Array, std: Array) -> "BuildConstants":
        """Rounded, so that measured constants equal the stated ones and share their build."""
        return cls(*(tuple(float(f"{value:.6g}") for value in each.round(6)) for each in (mean, std)))

    def host_for(self, tensor: Array) -> Array:
        """The array that these constants turn into `tensor`: uint8 where that is the same."""
        host = (tensor * self.std + self.mean).astype(np.float32)
        pixels = np.rint(host).clip(0, 255)
        return pixels.astype(np.uint8) if np.abs(host - pixels).max() <= _WHOLE_WITHIN else host


@dataclass
class Simulation:
    """Each build has its own child process, which lives until `stack` closes."""

    model: OnnxModel
    sides: ComparedSides
    calibration: Sequence[Photo]
    platform: str
    options: Mapping[str, Any]
    stack: ExitStack
    conversion: Conversion | None = None
    """The user's own, whose options every build takes."""
    own_samples: Sequence[Path] = ()
    """Its calibration list, for the deployed row."""
    calibrated_on: int = 0
    _builds: dict[tuple[BuildConstants, bool, bool], BuiltModel | str] = field(default_factory=dict)

    @property
    def right_constants(self) -> BuildConstants:
        reference = self.sides.pair.expected
        if reference.transform and not reference.transform.cast and (reference.transform.gain > 0).all():
            return BuildConstants.of(*reference.constants)
        return BuildConstants.of(*reference.npu_constants)

    @property
    def deployed_constants(self) -> BuildConstants:
        given, right = BuildConstants.of(*self.sides.pair.observed.npu_constants), self.right_constants
        is_right = len(given.mean) == len(right.mean) and np.allclose(
            [given.mean, given.std], [right.mean, right.std], rtol=1e-5, atol=1e-4
        )
        return right if is_right else given

    @property
    def notes(self) -> list[str]:
        builds = (each for each in self._builds.values() if isinstance(each, BuiltModel))
        return list(
            dict.fromkeys(note for build in builds for note in (*build.notes, build.overflow()) if note)
        )

    @property
    def adopted(self) -> dict[str, Any]:
        options = self.conversion.options if self.conversion else {}
        return {name: value for name, value in options.items() if name not in _NOT_ADOPTED}

    @property
    def deploys_int8(self) -> bool:
        return not (self.conversion and self.conversion.quantized is False)

    def build(self, constants: BuildConstants, *, quantized: bool, as_deployed: bool = False) -> BuiltModel:
        """Raises NoFigureError if the toolkit cannot build it."""
        key = constants, quantized, quantized and as_deployed and bool(self.own_samples)
        if key not in self._builds:
            try:
                self._builds[key] = self._build(*key)
            except ModelError as error:
                self._builds[key] = " ".join(str(error).split()).rstrip(".")
        build = self._builds[key]
        if isinstance(build, str):
            raise NoFigureError(build)
        return build

    def _build(self, constants: BuildConstants, quantized: bool, has_own_samples: bool) -> BuiltModel:
        height, width, channels = self.sides.pair.expected.sample.shape
        if channels not in _COLORS or min(constants.std) <= 0:
            raise ModelError("A conversion needs 1 or 3 channels, and a std above 0.")
        spec = Spec.model_validate(
            {
                "version": 1,
                "size": {"height": height, "width": width},
                "color": _COLORS[channels],
                "layout": self.model.layout,
                "resize": {"fit": "none"},
                "normalize": {"units": "0-255", "mean": constants.mean, "std": constants.std},
                "rknn": {"platform": self.platform},
            }
        )
        samples = self.own_samples if has_own_samples else self._samples(constants) if quantized else None
        config = toolkit_config(spec, {**self.adopted, **self.options})
        config["quant_img_RGB2BGR"] = has_own_samples and bool(
            self.conversion and self.conversion.calibrates_in_bgr
        )
        model = self.model
        return self.stack.enter_context(
            built_model(
                spec,
                model.path,
                samples,
                config=config,
                input_name=model.input,
                others=model.others,
            )
        )

    def _samples(self, constants: BuildConstants) -> Iterator[Array]:
        """Whatever the constants, the first layer is calibrated on the tensors that training gives it."""
        self.calibrated_on, problem = 0, None
        for photo in self.calibration:
            try:
                tensor = self.sides.training_answer(photo).tensor
            except ImageError as error:
                problem = problem or error
                continue
            self.calibrated_on += 1
            yield constants.host_for(tensor)[None]
        if not self.calibrated_on:
            raise ImageError(f"No calibration image can be used. {problem}")


def simulate(build: BuiltModel, host: Array, like: Sequence[Array]) -> list[Array]:
    """The toolkit may add or drop axes of length 1, so outputs take the shapes of `like`."""
    try:
        outputs = build.infer((host if host.dtype in _FED_AS_IT_IS else host.astype(np.float32))[None])
    except ModelError as error:
        raise NoFigureError(" ".join(str(error).split()).rstrip(".")) from None
    if len(outputs) != len(like):
        raise NoFigureError(f"the simulator gives {len(outputs)} outputs, and onnxruntime {len(like)}")
    return [
        ours.reshape(theirs.shape) if ours.squeeze().shape == theirs.squeeze().shape else ours
        for ours, theirs in zip(outputs, like, strict=True)
    ]
