"""What the first layer sees: which NPU constants apply to a side, and what they make of its output."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probed_side import NO_NPU, ProbedSide
from preproc_guard.spec.model import Spec
from preproc_guard.targets.rknn.stage import NpuStage

Simulator = Callable[[NpuStage, Array], Array]


def npu_constants(subject: ProbedSide) -> tuple[Array, Array]:
    stage = NO_NPU if subject.sample.output.pass_through else subject.npu
    stage = stage.for_channels(subject.sample.shape.channels)
    return np.array(stage.mean), np.array(stage.std)


def overall(subject: ProbedSide) -> tuple[Array, Array]:
    """Gain and offset from a pixel to the first layer."""
    assert subject.transform
    mean, std = npu_constants(subject)
    return subject.transform.gain / std, (subject.transform.offset - mean) / std


def overall_constants(subject: ProbedSide) -> tuple[Array, Array]:
    """The one mean and std, in 0-255 units, that do what the host and the NPU do together."""
    gain, offset = overall(subject)
    gain = np.where(gain == 0, 1.0, gain)
    return -offset / gain, 1 / gain


def gives_pixels(subject: ProbedSide) -> bool:
    """Whether its array is still waiting to be normalised."""
    transform, dtype = subject.transform, subject.sample.image.dtype
    if transform is None or transform.cast == "truncated":
        return bool(dtype == np.uint8)
    return transform.is_raw or (dtype == np.int8 and transform.scales_by(1, -128))


def assume_missing_constants(reference: ProbedSide, others: list[ProbedSide], spec: Spec | None) -> None:
    """Give the right constants to each side that needs some and for which nothing states any."""
    if _awaits_constants(reference):
        donor = next((other for other in others if _is_normalized(other)), None)
        if spec:
            reference.npu = NpuStage(spec.mean_values, spec.std_values, "assumed from the spec", assumed=True)
        else:
            reference.npu = _assumed_from(donor, reference)
    for other in others:
        if _awaits_constants(other):
            other.npu = _assumed_from(reference, other)
        elif other.npu is NO_NPU and _feeds_npu(other):
            other.npu = replace(NO_NPU, source="assumed, since the array is already scaled", assumed=True)


def _is_normalized(subject: ProbedSide) -> bool:
    is_bytes = subject.npu is NO_NPU and subject.sample.image.dtype == np.uint8
    return subject.transform is not None and not is_bytes and not _awaits_constants(subject)


def _feeds_npu(subject: ProbedSide) -> bool:
    return subject.name == "deploy" or subject.side.info.feeds_npu


def _awaits_constants(subject: ProbedSide) -> bool:
    # No network takes integers, so something normalises a training side's uint8 array afterwards.
    is_unfinished = _feeds_npu(subject) or subject.sample.image.dtype.kind in "ui"
    return subject.npu is NO_NPU and is_unfinished and gives_pixels(subject)


def _assumed_from(donor: ProbedSide | None, subject: ProbedSide) -> NpuStage:
    if donor is None or donor.transform is None or donor.transform.cast == "truncated":
        return replace(NO_NPU, source="assumed", assumed=True)
    mean, std = (
        tuple(float(f"{value:.6g}") + 0.0 for value in np.round(v, 4)) for v in overall_constants(donor)
    )
    stage = NpuStage(mean, std, f"assumed from {donor.noun}", assumed=True)
    return stage.for_channels(subject.sample.shape.channels)


class FirstLayers:
    def __init__(self, reference: ProbedSide, tolerance: float, simulator: Simulator | None) -> None:
        self.tolerance = tolerance
        self._simulator = simulator
        self._levels_per_unit = self._scale_of(reference)

    @property
    def simulates(self) -> bool:
        return self._simulator is not None

    def planes(self, subject: ProbedSide, buffer: Buffer) -> Iterator[Array]:
        """float32, one per channel."""
        image, (mean, std) = buffer.image, npu_constants(subject)
        if self._simulator and subject.name == "deploy" and not buffer.output.pass_through:
            image = self._simulator(subject.npu.for_channels(image.shape[2]), image)
            mean, std = np.zeros_like(mean), np.ones_like(std)
        for channel in range(image.shape[2]):
            plane = image[:, :, channel].astype(np.float32)
            if mean[channel % len(mean)] != 0 or std[channel % len(std)] != 1:
                plane -= np.float32(mean[channel % len(mean)])
                plane /= np.float32(std[channel % len(std)])
            yield plane

    def differences(
        self, one: tuple[ProbedSide, Buffer], other: tuple[ProbedSide, Buffer]
    ) -> Iterator[Array]:
        """In grey levels, one plane per channel. The shapes must be equal."""
        for channel, (first, second) in enumerate(zip(self.planes(*one), self.planes(*other), strict=True)):
            difference = second - first
            if not np.isfinite(difference.sum()):
                same = (first == second) | (np.isnan(first) & np.isnan(second))
                difference = np.where(same, 0, np.nan_to_num(difference, nan=1e6, posinf=1e6, neginf=1e6))
            difference *= np.float32(self._levels_per_unit[channel % len(self._levels_per_unit)])
            yield difference

    def tally(self, one: tuple[ProbedSide, Buffer], other: tuple[ProbedSide, Buffer]) -> DiffStats | None:
        if one[1].shape != other[1].shape:
            return None
        return DiffStats.total(DiffStats.of(plane, self.tolerance) for plane in self.differences(one, other))

    def _scale_of(self, reference: ProbedSide) -> Array:
        if reference.transform and reference.transform.cast != "truncated":
            return np.abs(overall_constants(reference)[1])
        # With no gain to go by, take the scene's known spread of 175 levels.
        spread = max(
            float(np.ptp(np.nan_to_num(plane))) for plane in self.planes(reference, reference.sample)
        )
        return np.array([175 / spread if spread else 1.0])
