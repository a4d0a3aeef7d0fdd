"""A side under study: running it on probes, and adding what they show to its description."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import SideError
from preproc_guard.identify import tolerances
from preproc_guard.identify.large_arrays import on_disk
from preproc_guard.identify.measure.arrangement import find_arrangement, find_misapplied_constants
from preproc_guard.identify.measure.buffers import Buffer, changed_pixels, read_buffer, stale_bands
from preproc_guard.identify.measure.pixel_transform import PixelTransform, find_transform, solid_responses
from preproc_guard.identify.measure.traces import find_trace, measuring_planes, runs_across
from preproc_guard.identify.measure.warps import find_warp
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.sizes import Holdout, SizeResult
from preproc_guard.probes.patterns import HOLDOUT, PACKED, PACKED_PARTS, PER_SIZE, SOLIDS
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import Probe
from preproc_guard.sides.base import Failure, Output, Side
from preproc_guard.worker.images import InputImage

_log = logging.getLogger(__name__)
# A sample of every output is kept, so a larger picture is sampled more thinly.
_SIDE_OF_A_SAMPLE = 700


class ProbedSide:
    _known: Recovered

    def __init__(self, name: str, side: Side) -> None:
        self.name = name
        self.side = side

    @property
    def known(self) -> Recovered:
        """All that has been measured so far. `identify` adds the geometry."""
        if self._known.info is not (info := self.side.info):
            self.learn(info=info)
        return self._known

    def start(self, sample: Buffer, resizes: bool = True) -> None:
        self._known = Recovered(self.name, self.side.info, sample, resizes=resizes)

    def learn(self, **facts: Any) -> None:
        self._known = replace(self._known, **facts)

    def run(self, images: Sequence[InputImage]) -> list[Buffer | Failure]:
        results = (self.side.answer(image) for image in images)
        outputs = (replace(it, array=on_disk(it.array)) if isinstance(it, Output) else it for it in results)
        return [read_buffer(output, self.side.info.model_shape) for output in outputs]

    def run_one(self, image: InputImage) -> Buffer:
        """Raises SideError if the side gives nothing."""
        (result,) = self.run([image])
        if isinstance(result, Failure):
            raise self.failed(str(image.file) if isinstance(image, Photo) else image.name, result)
        return result

    def run_all(self, probes: Sequence[Probe]) -> dict[str, Buffer]:
        return {probe.pattern: self.run_one(probe) for probe in probes}

    def failed(self, image: str, failure: Failure) -> SideError:
        return SideError(f"The {self.name} side, {self.side.info.label}, failed on {image}: {failure.reason}")

    def study_base(
        self, buffers: Mapping[str, Buffer], repeats: Sequence[Buffer], others: Sequence[Buffer]
    ) -> None:
        """Everything that does not depend on the source's size.

        `repeats` are later runs of the scene, and `others` are scenes of other shapes.
        """
        sample = self.known.sample
        scenes = [sample, buffers[HOLDOUT], *repeats]
        if any(scene.shape != sample.shape for scene in scenes):
            self.note_random("its shape")
        if self.known.is_random or any(buffer.shape != sample.shape for buffer in buffers.values()):
            return
        smooth = [buffers[name].image for name in ("ramp-x", "ramp-y", "red")]
        alike = [other.image for other in others if other.shape == sample.shape]
        steps = find_arrangement(smooth, sample.image, self.side.info.model_shape, alike)
        misapplied = find_misapplied_constants(
            buffers["grey0"].image, buffers["grey128"].image, buffers["grey255"].image, smooth, steps
        )
        self.learn(steps=(misapplied,) if misapplied else steps)
        solids = {name: self.known.host(buffers[name]) for name in SOLIDS}
        changed = changed_pixels([self.known.host(scene) for scene in scenes])
        if changed.any():
            stale = stale_bands(changed, changed_pixels([solids["grey0"], solids["grey128"]]))
            if stale is None:
                self.note_random(f"{changed.mean():.1%} of the scene")
            else:
                self.learn(stale=stale)
                solids = {name: np.where(stale[:, :, None], np.nan, host) for name, host in solids.items()}
        self.study_solids(solids)
        if transform := self._measurable_transform:
            channel = transform.live[0]
            hosts = (
                self.known.host(buffers[name])[:, :, channel] for name in ("ramp-x", "ramp-y", "grey128")
            )
            *ramps, grey = (transform.straighten(transform.levels(each, channel), channel) for each in hosts)
            self.learn(warp=find_warp(ramps, grey))

    def study_solids(self, solids: Mapping[str, Array]) -> None:
        responses = solid_responses(solids) or {}
        transform = find_transform(responses, self.known.sample.image.dtype) if responses else None
        _log.debug("%s gives %s for the solid probes, so: %s", self.name, responses, transform)
        self.learn(responses=responses, transform=transform)

    def study_exif(self, plain: Buffer, tagged: Buffer | Failure) -> None:
        if isinstance(tagged, Buffer) and (transform := self._measurable_transform):
            channel = transform.live[0]
            ramps = (self.known.host(buffer)[:, :, channel] for buffer in (plain, tagged))
            self.learn(
                applies_exif=len({runs_across(transform.levels(ramp, channel)) for ramp in ramps}) == 2
            )

    def measure_size(self, scene: Probe, buffers: Mapping[str, Buffer]) -> SizeResult:
        hosts = {name: self.known.host(buffers[name]) for name in (PACKED, *PER_SIZE) if name in buffers}
        trace, transform = None, self._measurable_transform
        if transform and self.known.warp is None and len({host.shape for host in hosts.values()}) == 1:
            same_channels = hosts[HOLDOUT].shape[2] == len(transform.gain)
            trace = find_trace(hosts, scene.size, transform, self.known.stale) if same_channels else None
        samples = {name: self._sparse(host) for name, host in hosts.items()}
        return SizeResult(scene.size, trace, (Holdout(scene, hosts[HOLDOUT]),), samples)

    def keeps_channels_apart(self, packed: Buffer | Failure, buffers: Mapping[str, Buffer]) -> bool:
        """Whether its answer to the packed probe tells all that `buffers` do of the three in it."""
        known, transform = self.known, self.known.transform
        if not transform or not known.is_linear or sorted(transform.names) != ["B", "G", "R"]:
            return False
        if isinstance(packed, Failure) or packed.shape != known.sample.shape or known.stale is not None:
            return False
        hosts = {name: known.host(buffer) for name, buffer in {**buffers, PACKED: packed}.items()}
        apart = measuring_planes(hosts, transform)
        together = measuring_planes({name: hosts[name] for name in (PACKED, "noise")}, transform)
        return all(
            np.abs(apart[name] - together[name]).max() <= tolerances.SAME_WHEN_PACKED for name in PACKED_PARTS
        )

    def keep(self, result: SizeResult) -> None:
        self.learn(results={**self.known.results, result.size: result})

    def study_again(self, probes: Sequence[Probe]) -> None:
        """A rare augmentation shows as one odd output, which a second run does not repeat."""
        for probe, result in zip(probes, self.run(probes), strict=True):
            if isinstance(result, Buffer):
                first = self.known.results[probe.size].samples[probe.pattern]
                second = self._sparse(self.known.host(result))
                if first.shape != second.shape or changed_pixels([first, second]).any():
                    self.note_random(probe.name)

    def study_solids_again(self, buffers: Mapping[str, Buffer]) -> None:
        known = self.known
        if (
            known.responses
            and known.stale is None
            and {b.shape for b in buffers.values()} == {known.sample.shape}
        ):
            again = solid_responses({name: known.host(buffer) for name, buffer in buffers.items()}) or {}
            if not all(np.allclose(again.get(name, np.inf), known.responses[name]) for name in SOLIDS):
                self.note_random("a solid colour")

    def note_random(self, what: str) -> None:
        _log.debug("%s is random: %s changed in a second run", self.name, what)
        self.learn(is_random=True)

    @property
    def _measurable_transform(self) -> PixelTransform | None:
        return self.known.transform if self.known.has_gain and not self.known.is_random else None

    def _sparse(self, host: Array) -> Array:
        times = -(-min(host.shape[:2]) // _SIDE_OF_A_SAMPLE)
        sparse = host[:: 7 * times, :: 5 * times].astype(np.float32)
        if self.known.stale is not None:
            # Which part goes stale can change with the source's size, so a second run proves nothing.
            sparse[:] = 0
        return sparse
