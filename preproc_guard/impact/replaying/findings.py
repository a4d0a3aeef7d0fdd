"""Which replay shows each finding alone, or why none can."""

from collections.abc import Callable

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.pair import Pair
from preproc_guard.findings.finding import Finding
from preproc_guard.impact.replaying import values
from preproc_guard.impact.replaying.picture import PictureFaults
from preproc_guard.impact.scene import NoFigureError, PhotoPair, refusals

Replay = Callable[[PhotoPair], Array]
"""Gives the first layer's tensor. Raises NoFigureError for a photo that it cannot replay."""

_OF_THE_CONVERSION = "it lies in your conversion, and the simulator's rows make their own"
_KEEPS_VALUES = "it changes no value, once RKNN accepts the array"
_WHY_NOT = {
    "unexplained": "no recovered field reproduces it, so only the deployed rows hold it",
    "interpolation.unknown": "the resampler is unknown, so only the deployed rows hold it",
    "normalization.conflict": _OF_THE_CONVERSION,
    "calibration": _OF_THE_CONVERSION,
    "model": _OF_THE_CONVERSION,
    "layout.undeclared": _KEEPS_VALUES,
    "layout.batch": _KEEPS_VALUES,
    "dtype.unsupported": _KEEPS_VALUES,
}


class Replays:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._pictures = PictureFaults(pair)

    def of(self, finding: Finding) -> Replay:
        """Raises NoFigureError where the finding cannot be replayed on any photo."""
        pair = self._pair
        if any(finding.code == each.code for each in refusals(pair)):
            raise NoFigureError("RKNN would refuse this array")
        if reason := _WHY_NOT.get(finding.code) or _WHY_NOT.get(finding.family):
            raise NoFigureError(reason)
        if all(finding.code != each.code for each in pair.findings):
            raise NoFigureError("the side's arrays do not show it, so no row holds it")
        if not pair.transforms:
            raise NoFigureError("a side's values follow no mean and std")
        if pair.transforms[0].cast or pair.reference.steps:
            raise NoFigureError("training's own array is scrambled or damaged by its type")
        replay = self._value_replay(finding) or self._picture_replay(finding)

        def checked(scene: PhotoPair) -> Array:
            tensor = replay(scene)
            if tensor.shape != scene.train.tensor.shape:
                raise NoFigureError("alone, it gives an array that the model does not take")
            return tensor.astype(np.float32)

        return checked

    def _value_replay(self, finding: Finding) -> Replay | None:
        if finding.family == "channel-order":
            change = values.channel_fault(self._pair)
        elif finding.family == "normalization":
            change = values.normalization_fault(self._pair)
        elif finding.family == "dtype":
            change = values.cast_fault(self._pair)
        elif finding.family == "stride" or finding.code == "layout.reshaped":
            change = values.arrangement_fault(self._pair, finding.family)
        else:
            return None
        return lambda scene: change(scene.train.levels)

    def _picture_replay(self, finding: Finding) -> Replay:
        pair, pictures = self._pair, self._pictures
        faults = {
            "orientation.exif": pictures.exif,
            "orientation": pictures.orientation,
            "geometry": pictures.geometry,
            "padding": pictures.padding,
            "interpolation": pictures.interpolation,
        }
        if pair.has("geometry.size") and pair.has("geometry.anchor"):
            faults |= {"geometry.size": pictures.scale_alone, "geometry.anchor": pictures.anchor_alone}
        fault = faults.get(finding.code) or faults.get(finding.family)
        if fault is None:
            raise NoFigureError("no recovered field holds it, so only the deployed rows do")
        if not pair.expected.sizes or not pair.observed.sizes:
            raise NoFigureError("a side's geometry could not be measured")
        return lambda scene: values.normalized(pair, fault(scene))
