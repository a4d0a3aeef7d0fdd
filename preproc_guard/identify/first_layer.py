"""What the first layer sees: which NPU constants apply to a side, and what they make of its output."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.large_arrays import release
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.recovered import Recovered
from preproc_guard.probes.patterns import SCENE_SPREAD
from preproc_guard.spec.model import Spec
from preproc_guard.targets.rknn.stage import NO_NPU, NpuStage

Simulator = Callable[[NpuStage, Array], Array]


def attach_constants(sides: Sequence[ProbedSide], deployed: NpuStage | None, spec: Spec | None) -> None:
    """Give each side its stated NPU constants, or assume the right ones where it needs some."""
    for probed in sides:
        probed.learn(npu=(deployed if probed.name == "deploy" else None) or probed.side.info.npu or NO_NPU)
    if deployed:
        deployed.refuse_other_channels(*(each.known.sample.shape.channels for each in sides))
    reference, *others = sides
    if _awaits_constants(reference.known) and spec:
        reference.learn(
            npu=NpuStage(spec.mean_values, spec.std_values, "assumed from the spec", assumed=True)
        )
    elif _awaits_constants(reference.known):
        donor = next((other.known for other in others if _is_normalized(other.known)), None)
        reference.learn(npu=_assumed_from(donor, reference.known), constants_from=donor and donor.name)
    for other in others:
        if _awaits_constants(other.known):
            other.learn(npu=_assumed_from(reference.known, other.known))
        elif other.known.npu is NO_NPU and other.known.feeds_npu:
            other.learn(
                npu=replace(NO_NPU, source="assumed, since the array is already scaled", assumed=True)
            )


def _is_normalized(side: Recovered) -> bool:
    is_bytes = side.npu is NO_NPU and side.sample.image.dtype == np.uint8
    return side.transform is not None and not is_bytes and not _awaits_constants(side)


def _awaits_constants(side: Recovered) -> bool:
    # No network takes integers, and RoiAlign takes pixels as floats: something normalises both later.
    is_unfinished = side.feeds_npu or side.sample.image.dtype.kind in "ui" or bool(side.cropping)
    return side.npu is NO_NPU and is_unfinished and side.gives_pixels


def _assumed_from(donor: Recovered | None, side: Recovered) -> NpuStage:
    if donor is None or not donor.has_gain:
        return replace(NO_NPU, source="assumed", assumed=True)
    mean, std = (tuple(float(f"{value:.6g}") + 0.0 for value in np.round(v, 4)) for v in donor.constants)
    stage = NpuStage(mean, std, f"assumed from {donor.noun}", assumed=True)
    return stage.for_channels(side.sample.shape.channels)


class FirstLayers:
    def __init__(self, reference: Recovered, tolerance: float, simulator: Simulator | None) -> None:
        self.tolerance = tolerance
        self._simulator = simulator
        self._levels_per_unit = self._scale_of(reference)

    @property
    def simulates(self) -> bool:
        return self._simulator is not None

    def planes(self, side: Recovered, buffer: Buffer) -> Iterator[Array]:
        """float32, one per channel. Do not change them."""
        release()
        image, (mean, std) = buffer.image, side.npu_constants
        if self._simulator and side.name == "deploy" and not buffer.output.pass_through:
            image = self._simulator(side.npu.for_channels(image.shape[2]), image)
            mean, std = np.zeros_like(mean), np.ones_like(std)
        for channel in range(image.shape[2]):
            # OpenCV is several times as fast as numpy at taking one channel out.
            is_packed = image.dtype in (np.uint8, np.float32) and image.flags.c_contiguous
            plane = cv2.extractChannel(image, channel) if is_packed else image[:, :, channel]
            offset, scale = (np.float32(each[channel % len(each)]) for each in (mean, std))
            if offset == 0 and scale == 1:
                yield plane.astype(np.float32, copy=False)
            else:
                plane = np.subtract(plane, offset, dtype=np.float32)
                yield np.divide(plane, scale, out=plane)

    def differences(self, one: tuple[Recovered, Buffer], other: tuple[Recovered, Buffer]) -> Iterator[Array]:
        """In grey levels, one plane per channel. The shapes must be equal."""
        for channel, (first, second) in enumerate(zip(self.planes(*one), self.planes(*other), strict=True)):
            yield self._difference(channel, first, second)

    def _difference(self, channel: int, first: Array, second: Array) -> Array:
        difference: Array = second - first
        if not np.isfinite(difference.sum()):
            same = (first == second) | (np.isnan(first) & np.isnan(second))
            difference = np.where(same, 0, np.nan_to_num(difference, nan=1e6, posinf=1e6, neginf=1e6))
        difference *= np.float32(self._levels_per_unit[channel % len(self._levels_per_unit)])
        return difference

    def stats(self, one: tuple[Recovered, Buffer], other: tuple[Recovered, Buffer]) -> DiffStats | None:
        if one[1].shape != other[1].shape:
            return None
        return DiffStats.total(
            DiffStats(first.size)
            if np.array_equal(first, second)
            else DiffStats.of(self._difference(channel, first, second), self.tolerance)
            for channel, (first, second) in enumerate(
                zip(self.planes(*one), self.planes(*other), strict=True)
            )
        )

    def overlapping(self, one: tuple[Recovered, Buffer], other: tuple[Recovered, Buffer]) -> DiffStats | None:
        """For two canvases of one picture: over what they share, at whichever end or middle fits best."""
        if one[1].shape.channels != other[1].shape.channels:
            return None

        def cut(
            side: tuple[Recovered, Buffer], leads: tuple[float, ...], step: int
        ) -> tuple[Recovered, Buffer]:
            shared = np.minimum(one[1].shape, other[1].shape)[:2]
            starts = (np.subtract(side[1].shape[:2], shared) * leads).astype(int)
            rows, columns = (slice(at, at + n, step) for at, n in zip(starts, shared, strict=True))
            return side[0], replace(side[1], image=side[1].image[rows, columns])

        def stats(leads: tuple[float, ...], step: int = 1) -> DiffStats:
            return self.stats(cut(one, leads, step), cut(other, leads, step)) or DiffStats()

        leads = (0.0, 0.5, 1.0)
        return stats(
            min(product(leads, leads), key=lambda each: stats(each, step=1 if self.simulates else 8).mean)
        )

    def _scale_of(self, reference: Recovered) -> Array:
        if reference.has_gain:
            return np.abs(reference.constants.std)
        # With no gain to go by, take the scene's known spread.
        spread = max(
            float(np.ptp(np.nan_to_num(plane))) for plane in self.planes(reference, reference.sample)
        )
        return np.array([SCENE_SPREAD / spread if spread else 1.0])
