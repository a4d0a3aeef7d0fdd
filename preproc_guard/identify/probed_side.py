"""A side under study: running it on probes, and keeping what they show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import SideError
from preproc_guard.identify.measure.arrangement import Rearrangement, Reshaped, find_arrangement, rearrange
from preproc_guard.identify.measure.buffers import Buffer, read_buffer
from preproc_guard.identify.measure.pixel_transform import PixelTransform, find_transform, solid_responses
from preproc_guard.identify.measure.sampling import SizeTrial
from preproc_guard.identify.measure.stability import changed_pixels, stale_bands
from preproc_guard.identify.measure.traces import Trace, find_trace, runs_across
from preproc_guard.probes.patterns import HOLDOUT, PER_SIZE, SOLIDS
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.sides.base import Failure, Side
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.images import InputImage

NO_NPU = NpuStage((0.0,), (1.0,), "none")
_SPARSE = (slice(None, None, 7), slice(None, None, 5))


@dataclass(frozen=True, eq=False)
class Holdout:
    """An image that no fit has seen, and the side's output for it."""

    image: InputImage
    host: Array


@dataclass(eq=False)
class SizeResult:
    """What one source size showed."""

    size: SourceSize
    trace: Trace | None
    holdouts: list[Holdout]
    samples: dict[str, Array]
    """A sparse sample of each output, to compare a second run with."""
    _trials: dict[bool, SizeTrial] = field(default_factory=dict)

    def trial(self, turned_last: bool) -> SizeTrial:
        assert self.trace
        if turned_last not in self._trials:
            self._trials[turned_last] = SizeTrial(*self.trace.upright(turned_last))
        return self._trials[turned_last]


class ProbedSide:
    sample: Buffer
    """The output for the scene at the base size."""

    def __init__(self, name: str, side: Side) -> None:
        self.name = name
        self.side = side
        self.npu = NO_NPU
        self.resizes = True
        self.steps: tuple[Rearrangement, ...] = ()
        self.transform: PixelTransform | None = None
        self.responses: dict[str, Array] = {}
        self.stale: Array | None = None
        self.is_random = False
        self.applies_exif: bool | None = None
        self.asked_not_to_resize: SourceSize | None = None
        """A source size that was probed because the side's own geometry leaves it as it is."""
        self.results: dict[SourceSize, SizeResult] = {}
        self.failures: dict[SourceSize, str] = {}

    @property
    def noun(self) -> str:
        return {"spec": "the spec", "train": "training", "deploy": "deployment"}[self.name]

    @property
    def model(self) -> Shape | None:
        """The model's input shape, where something other than this side's output says it."""
        stated = self.side.info.model_shape
        return Shape(*stated) if stated else None

    @cached_property
    def shape(self) -> Shape:
        """Of the picture, which a padded buffer exceeds."""
        return Shape(*self.host(self.sample).shape)

    def run(self, images: Sequence[InputImage]) -> list[Buffer | Failure]:
        return [read_buffer(output, self.model) for output in self.side.run(images)]

    def run_all(self, probes: Sequence[Probe]) -> dict[str, Buffer]:
        """By pattern. The side must answer every one."""
        buffers = {}
        for probe, result in zip(probes, self.run(probes), strict=True):
            if isinstance(result, Failure):
                raise self.failed(probe.name, result)
            buffers[probe.pattern] = result
        return buffers

    def failed(self, image: str, failure: Failure) -> SideError:
        return SideError(f"The {self.name} side, {self.side.info.label}, failed on {image}: {failure.reason}")

    def host(self, buffer: Buffer) -> Array:
        """The picture that the side made, with its pixels back in order."""
        if buffer.shape == self.sample.shape:
            return rearrange(buffer.image, self.steps)
        return rearrange(buffer.image, [step for step in self.steps if isinstance(step, Reshaped)])

    def study_base(
        self, buffers: Mapping[str, Buffer], repeats: Sequence[Buffer], others: Sequence[Buffer]
    ) -> None:
        """Everything that does not depend on the source's size.

        `repeats` are later runs of the scene, and `others` are scenes of other shapes.
        """
        scenes = [self.sample, buffers[HOLDOUT], *repeats]
        if any(scene.shape != self.sample.shape for scene in scenes):
            self.is_random = True
        if self.is_random or any(buffer.shape != self.sample.shape for buffer in buffers.values()):
            return
        smooth = [buffers[name].image for name in ("ramp-x", "ramp-y", "red")]
        alike = [other.image for other in others if other.shape == self.sample.shape]
        self.steps = find_arrangement(smooth, self.sample.image, self.model, alike)
        solids = {name: self.host(buffers[name]) for name in SOLIDS}
        changed = changed_pixels([self.host(scene) for scene in scenes])
        if changed.any():
            self.stale = stale_bands(changed, changed_pixels([solids["grey0"], solids["grey128"]]))
            self.is_random = self.stale is None
        if self.stale is not None:
            solids = {name: np.where(self.stale[:, :, None], np.nan, host) for name, host in solids.items()}
        self.responses = solid_responses(solids) or {}
        self.transform = find_transform(self.responses, self.sample.image.dtype) if self.responses else None

    def study_exif(self, plain: Buffer, tagged: Buffer | Failure) -> None:
        if isinstance(tagged, Buffer) and self.is_measurable:
            assert self.transform
            channel = self.transform.live[0]
            ramps = (self.host(buffer)[:, :, channel] for buffer in (plain, tagged))
            self.applies_exif = (
                len({runs_across(self.transform.levels(ramp, channel)) for ramp in ramps}) == 2
            )

    @property
    def is_measurable(self) -> bool:
        """Whether enough of the picture survives to measure its geometry."""
        return self.transform is not None and self.transform.cast != "truncated" and not self.is_random

    def study_size(self, scene: Probe, buffers: Mapping[str, Buffer]) -> None:
        hosts = {name: self.host(buffers[name]) for name in PER_SIZE}
        trace = None
        if self.transform and self.is_measurable and len({host.shape for host in hosts.values()}) == 1:
            same_channels = hosts[HOLDOUT].shape[2] == len(self.transform.gain)
            trace = find_trace(hosts, scene.size, self.transform, self.stale) if same_channels else None
        samples = {name: self._sparse(host) for name, host in hosts.items()}
        self.results[scene.size] = SizeResult(scene.size, trace, [Holdout(scene, hosts[HOLDOUT])], samples)

    def study_again(self, probes: Sequence[Probe]) -> None:
        """A rare augmentation shows as one odd output, which a second run does not repeat."""
        for probe, result in zip(probes, self.run(probes), strict=True):
            if isinstance(result, Failure):
                continue
            first, second = self.results[probe.size].samples[probe.pattern], self._sparse(self.host(result))
            if first.shape != second.shape or changed_pixels([first, second]).any():
                self.is_random = True

    def study_solids_again(self, buffers: Mapping[str, Buffer]) -> None:
        if (
            self.responses
            and self.stale is None
            and {b.shape for b in buffers.values()} == {self.sample.shape}
        ):
            again = solid_responses({name: self.host(buffer) for name, buffer in buffers.items()}) or {}
            if not all(np.allclose(again.get(name, np.inf), self.responses[name]) for name in SOLIDS):
                self.is_random = True

    def _sparse(self, host: Array) -> Array:
        sparse = host[_SPARSE].astype(np.float32)
        if self.stale is not None:
            # Which part goes stale can change with the source's size, so a second run proves nothing.
            sparse[:] = 0
        return sparse
