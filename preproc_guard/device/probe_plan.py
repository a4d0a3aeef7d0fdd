"""Which images a bundle carries, and in what order the side meets them.

The diagnosis chooses its probes as it goes, and a bundle must choose in advance. So the check is rehearsed
on the spec itself, and the sizes that a faulty side would lead to are added.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from preproc_guard.api.diagnose import CheckRequest, diagnose
from preproc_guard.errors import PreprocGuardError
from preproc_guard.probes.frames import FRAME_PATTERNS, CameraBuffer, FrameProbe, size_of
from preproc_guard.probes.patterns import EXIF, HOLDOUT, MEASURING
from preproc_guard.probes.probe import BASE_SIZE, Probe, SourceSize
from preproc_guard.probes.standard import INDISPENSABLE
from preproc_guard.sides.base import Failure, Output, Side, SideWrapper
from preproc_guard.sides.resolve import open_side
from preproc_guard.spec.model import Spec
from preproc_guard.worker.images import InputImage

_MOST_PHOTO_SIZES = 3


@dataclass(frozen=True)
class ProbePlan:
    openers: list[InputImage]
    sequence: list[InputImage]
    """With repeats, which show randomness and stale padding."""


def key_of(probe: InputImage) -> str:
    return probe.name + ".frame" * isinstance(probe, CameraBuffer)


def plan_images(spec: Spec, source_size: SourceSize | None, photo_sizes: Sequence[SourceSize]) -> ProbePlan:
    source_size = source_size or (size_of(spec.source) if spec.source else None)
    model_size = SourceSize(spec.size.width, spec.size.height)
    bases = list(dict.fromkeys(filter(None, [BASE_SIZE, source_size, model_size])))
    sequence = _rehearse(spec, source_size)
    for size in bases:
        if Probe(EXIF, size, Path()) not in sequence:
            sequence += _probes([HOLDOUT, *INDISPENSABLE, HOLDOUT, HOLDOUT, EXIF], size)
    commonest = sorted(dict.fromkeys(photo_sizes), key=photo_sizes.count, reverse=True)
    for size in [BASE_SIZE.rotated(), *commonest[:_MOST_PHOTO_SIZES]]:
        sequence += [each for each in _probes([*MEASURING, HOLDOUT], size) if each not in sequence]
    return ProbePlan([Probe(HOLDOUT, size, Path()) for size in bases], sequence)


def plan_frames(spec: Spec) -> ProbePlan:
    if spec.source is None:
        raise PreprocGuardError("--deploy-takes frame needs a `source` section in the spec, for the camera.")
    frames = {
        pattern: CameraBuffer(FrameProbe(pattern, size_of(spec.source), Path(), spec.source), spec.source)
        for pattern in FRAME_PATTERNS
    }
    return ProbePlan([frames[HOLDOUT]], [*frames.values(), frames[HOLDOUT], frames[HOLDOUT]])


def _probes(patterns: Sequence[str], size: SourceSize) -> Iterator[Probe]:
    return (Probe(pattern, size, Path()) for pattern in patterns)


class _Listener(SideWrapper):
    def __init__(self, side: Side) -> None:
        super().__init__(side)
        self.asked: list[InputImage] = []
        self.learn(takes_any_image=False)  # Like the results that will stand in for it.

    def answer(self, image: InputImage) -> Output | Failure:
        if type(image) is Probe:
            self.asked.append(Probe(image.pattern, image.size, Path()))
        return self._side.answer(image)


def _rehearse(spec: Spec, source_size: SourceSize | None) -> list[InputImage]:
    listener = _Listener(open_side(spec, "deploy"))
    sides = {"train": open_side(spec, "train"), "deploy": listener}
    diagnose(CheckRequest(sides, spec.check, spec, source_sizes=(source_size,) if source_size else ()))
    return listener.asked
