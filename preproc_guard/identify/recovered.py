"""The one description of a side. Probes, photos and boxes all lead here, and comparing starts here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.findings.normalization import Constants
from preproc_guard.identify.boxes.recipe import BoxFormat, CropRecipe
from preproc_guard.identify.large_arrays import release
from preproc_guard.identify.measure.arrangement import Rearrangement, Reshaped, rearrange
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.identify.outline import Outline, outline_of
from preproc_guard.identify.outputs.recovered import RecoveredOutputs
from preproc_guard.identify.sizes import RecoveredSize, SizeResult
from preproc_guard.probes.probe import SourceSize
from preproc_guard.sides.base import SideInfo
from preproc_guard.targets.rknn.stage import NO_NPU, NpuStage


@dataclass(frozen=True)
class Cropping:
    """How a side cuts boxes out of an image."""

    units: BoxFormat
    """Enough to aim boxes at the image, where `reading` is not known."""
    reading: BoxFormat | None = None
    recipe: CropRecipe | None = None
    knows_edges: bool = False
    """The recipe holds for boxes that cross the image's edge too."""
    whole_only: bool = False
    is_feature_map: bool = False
    """It takes floats, and neither mixes nor scales their channels."""
    assumed_white: float | None = None
    """It takes floats of a range that nothing states."""


@dataclass(frozen=True, eq=False)
class Recovered:
    name: str
    """One of "spec", "train" and "deploy"."""
    info: SideInfo
    sample: Buffer
    """The output for the scene at the base size."""
    npu: NpuStage = NO_NPU
    constants_from: str | None = None
    """The name of the side that the reference's missing constants were assumed from."""
    resizes: bool = True
    is_random: bool = False
    steps: tuple[Rearrangement, ...] = ()
    """What puts its pixels back in order."""
    transform: PixelTransform | None = None
    responses: Mapping[str, Array] = field(default_factory=dict)
    """Each channel's value for each solid probe."""
    applies_exif: bool | None = None
    results: Mapping[SourceSize, SizeResult] = field(default_factory=dict)
    failures: Mapping[SourceSize, str] = field(default_factory=dict)
    sizes: Mapping[SourceSize, RecoveredSize] = field(default_factory=dict)
    """The results whose geometry could be measured."""
    asked_not_to_resize: SourceSize | None = None
    """A source size that was probed because the side's own geometry leaves it as it is."""
    filters: bool = False
    """It changes the picture even where it does not resize, so odd pixels are not its resampler's doing."""
    stale: Array | None = None
    """Output pixels that depend on earlier images."""
    dead: Array | None = None
    """Output pixels that should show picture but never depend on the image."""
    warp: Array | None = None
    """Set where it rotates or shears, and then no size has a geometry. See `find_warp`."""
    misread_rows: Mapping[SourceSize, tuple[float, float]] = field(default_factory=dict)
    """Where it misreads the source: how many pixels its rows lie apart, and are read apart."""
    at_stated_sizes: Mapping[SourceSize, Buffer] = field(default_factory=dict)
    """The scene at each size that the user named, before any other probe could leave a trace."""
    cropping: Cropping | None = None
    outputs: RecoveredOutputs | None = None

    @property
    def noun(self) -> str:
        return {"spec": "the spec", "train": "training", "deploy": "deployment"}[self.name]

    @property
    def feeds_npu(self) -> bool:
        return self.name == "deploy" or self.info.feeds_npu

    @cached_property
    def shape(self) -> Shape:
        """Of the picture, which a padded buffer exceeds."""
        return Shape(*self.host(self.sample).shape)

    @property
    def size(self) -> SourceSize:
        return SourceSize(self.shape.width, self.shape.height)

    def host(self, buffer: Buffer) -> Array:
        """The picture that the side made, with its pixels back in order."""
        release()
        if buffer.shape == self.sample.shape:
            return rearrange(buffer.image, self.steps)
        return rearrange(buffer.image, [step for step in self.steps if isinstance(step, Reshaped)])

    @property
    def has_gain(self) -> bool:
        """Whether enough grey levels survive to measure its constants and its geometry."""
        return self.transform is not None and self.transform.cast != "truncated"

    @property
    def is_linear(self) -> bool:
        transform = self.transform
        return bool(transform and not transform.cast and transform.curve is None and transform.gain.all())

    @property
    def gives_pixels(self) -> bool:
        """Whether its array is still waiting to be normalised."""
        dtype = self.sample.image.dtype
        if not self.transform or not self.has_gain:
            return bool(dtype == np.uint8)
        return self.transform.is_raw or (dtype == np.int8 and self.transform.scales_by(1, -128))

    @property
    def has_unknown_scale(self) -> bool:
        """It quantises for the model itself, and no file says by what scale."""
        output = self.sample.output
        return output.is_forwarded and output.taken_as is None and output.array.dtype == np.int8

    @property
    def npu_constants(self) -> Constants:
        stage = NO_NPU if self.sample.output.pass_through else self.npu
        stage = stage.for_channels(self.sample.shape.channels)
        return Constants(np.array(stage.mean), np.array(stage.std))

    def first_layer(self, host: Array) -> Array:
        """What the NPU makes of the side's array, height x width x channels."""
        mean, std = (np.resize(each, host.shape[2]).astype(np.float32) for each in self.npu_constants)
        with np.errstate(all="ignore"):
            return np.asarray((host.astype(np.float32) - mean) / std)

    @property
    def gain_and_offset(self) -> tuple[Array, Array]:
        """From a pixel to the first layer."""
        assert self.transform
        mean, std = self.npu_constants
        return self.transform.gain / std, (self.transform.offset - mean) / std

    @property
    def constants(self) -> Constants:
        """The one mean and std that do what the host and the NPU do together."""
        gain, offset = self.gain_and_offset
        gain = np.where(gain == 0, 1.0, gain)
        return Constants(-offset / gain, 1 / gain)

    @cached_property
    def outline(self) -> Outline:
        return outline_of([size.plan for size in self.sizes.values()])

    @property
    def varies_in_size(self) -> bool:
        return (
            self.resizes and len({result.holdouts[0].host.shape[:2] for result in self.results.values()}) > 1
        )

    @cached_property
    def by_upright_size(self) -> dict[SourceSize, RecoveredSize]:
        return {size.upright_size: size for size in self.sizes.values()}

    @property
    def is_understood(self) -> bool:
        """Whether known steps reproduce it at any size, or its type is known to hide them."""
        is_measured = not all(size.is_unknown for size in self.sizes.values())
        return is_measured or (self.transform is not None and self.transform.cast is not None)

    @property
    def widest_pad(self) -> RecoveredSize | None:
        padded = [size for size in self.sizes.values() if size.pad is not None]
        return max(padded, key=lambda size: size.pad_share, default=None)
