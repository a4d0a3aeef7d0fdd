"""Which replay shows each difference alone, or why none can."""

from collections.abc import Callable

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import Difference
from preproc_guard.findings.finding import Finding
from preproc_guard.impact.replaying import values
from preproc_guard.impact.replaying.picture import PictureFaults
from preproc_guard.impact.scene import ComparedSides, NoFigureError, PhotoPair

Replay = Callable[[PhotoPair], Array]
"""Gives the first layer's tensor. Raises NoFigureError for a photo that it cannot replay."""


class Replays:
    def __init__(self, sides: ComparedSides) -> None:
        self._pair = sides.pair
        self._pictures = PictureFaults(sides)

    def of(self, finding: Finding) -> Replay:
        """Raises NoFigureError where the finding cannot be replayed on any photo."""
        found = next((each for each in self._pair.differences if each.code == finding.code), None)
        if found is None:
            if (
                finding.family in ("calibration", "model", "quantization")
                or finding.code == "normalization.conflict"
            ):
                raise NoFigureError("it lies in your conversion, and cannot be replayed alone")
            raise NoFigureError("the side's arrays do not show it, so no row holds it")
        if reason := self._obstacle(found):
            raise NoFigureError(reason)
        replay = self._value_replay(found) or self._picture_replay(found)

        def checked(scene: PhotoPair) -> Array:
            tensor = replay(scene)
            if tensor.shape != scene.train.tensor.shape:
                raise NoFigureError("alone, it gives an array that the model does not take")
            return tensor.astype(np.float32)

        return checked

    def _obstacle(self, found: Difference) -> str | None:
        if found.is_refused:
            return "RKNN would refuse this array"
        if isinstance(found, kinds.Unexplained):
            return "no recovered field reproduces it, so only the deployed rows hold it"
        if isinstance(found, kinds.ResizedByRga):
            return "RGA's weights are not published, and the deployed rows hold the mock's"
        if isinstance(found, kinds.OtherResampler) and found.aspect == "unknown":
            return "the resampler is unknown, so only the deployed rows hold it"
        if isinstance(found, kinds.KeepsValues) and not isinstance(found, kinds.ExifDifference):
            return "it changes no value, once RKNN accepts the array"
        if not self._pair.transforms:
            return "a side's values follow no mean and std"
        if self._pair.transforms[0].cast or self._pair.expected.steps:
            return "training's own array is scrambled or damaged by its type"
        return None

    def _value_replay(self, found: Difference) -> Replay | None:
        if isinstance(found, kinds.ChannelDifference):
            change = values.channel_fault(self._pair)
        elif isinstance(found, kinds.OtherConstants):
            change = values.normalization_fault(self._pair)
        elif isinstance(found, kinds.TypeDifference):
            change = values.cast_fault(self._pair)
        elif isinstance(found, kinds.Scrambled):
            change = values.arrangement_fault(self._pair, found.step)
        else:
            return None
        return lambda scene: change(scene.train.levels)

    def _picture_replay(self, found: Difference) -> Replay:
        pair, pictures = self._pair, self._pictures
        faults: dict[type, Callable[[PhotoPair], Array]] = {
            kinds.ExifDifference: pictures.exif,
            kinds.OtherOrientation: pictures.orientation,
            kinds.GeometryDifference: pictures.geometry,
            kinds.OtherPad: pictures.padding,
            kinds.OtherResampler: pictures.interpolation,
            kinds.Overshoot: pictures.interpolation,
        }
        if pair.of(kinds.OtherSize) and pair.of(kinds.OtherAnchor):
            faults |= {kinds.OtherSize: pictures.scale_alone, kinds.OtherAnchor: pictures.anchor_alone}
        fault = next((faults[kind] for kind in type(found).__mro__ if kind in faults), None)
        if fault is None:
            raise NoFigureError("no recovered field holds it, so only the deployed rows do")
        if not pair.expected.sizes or not pair.observed.sizes:
            raise NoFigureError("a side's geometry could not be measured")
        return lambda scene: values.normalized(pair, fault(scene))
