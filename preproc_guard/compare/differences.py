"""Each way in which two sides can differ, and which of them hides which."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from preproc_guard.arrays import Array, Shape
from preproc_guard.findings.finding import Severity
from preproc_guard.findings.normalization import Constants, NormalizationFault
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.boxes.recipe import BoxFormat, Cutter
from preproc_guard.identify.measure.arrangement import MisappliedConstants, Rearrangement
from preproc_guard.identify.outputs.placing import Landing
from preproc_guard.identify.outputs.recovered import LabelUse, Misreading
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.probes.patterns import HOLDOUT
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.spec.camera import Camera

ResamplerAspect = Literal["kernel", "antialias", "grid", "rounding", "unknown"]
Look = Literal["brighter", "darker", "contrast", "sharper", "softer", "moved", "noise"]
FramePart = Literal["format", "matrix", "range", "rows", "chroma"]
AtSize = tuple[RecoveredSize, RecoveredSize]
"""The expected and the observed side, at one source size."""


@dataclass(frozen=True)
class Difference:
    code: str
    effect: DiffStats | Mapping[SourceSize, DiffStats] | None = None
    """What this cause alone does, by source size where that matters."""
    _: KW_ONLY
    severity: Severity | None = None
    """Where it does not follow from the effect."""
    box_shift: float | None = None
    """In source pixels."""
    is_refused: bool = False
    """RKNN would not run this array at all."""
    sized_at: SourceSize | None = None
    """Where its figure is taken, if the worst source would overstate it."""
    is_elsewhere: bool = False
    """It cannot occur at the sizes that the user named, and so is a warning."""

    @property
    def by_size(self) -> Mapping[SourceSize, DiffStats] | None:
        return self.effect if isinstance(self.effect, Mapping) else None

    @property
    def size(self) -> DiffStats | None:
        if isinstance(self.effect, Mapping):
            return self.effect[self.sized_at or worst_size(self.effect)] if self.effect else None
        return self.effect

    @property
    def is_error(self) -> bool:
        if self.is_elsewhere:
            return False
        return self.severity == "error" if self.severity else self.size is None or self.size.is_error


def worst_size(effects: Mapping[SourceSize, DiffStats]) -> SourceSize:
    return max(effects, key=lambda size: (effects[size].is_error, effects[size].mean))


def on_scenes(direct: Mapping[Probe, DiffStats], sizes: Container[SourceSize]) -> dict[SourceSize, DiffStats]:
    return {
        each.size: stats for each, stats in direct.items() if each.pattern == HOLDOUT and each.size in sizes
    }


def ordinary_size(effects: Mapping[SourceSize, DiffStats], stated: Sequence[SourceSize]) -> SourceSize:
    """The user's own size, else the worst that is shaped like a photo. It is an error there if anywhere."""

    def rank(size: SourceSize) -> tuple[bool, bool, bool, float]:
        return effects[size].is_error, size in stated, max(size) <= 2 * min(size), effects[size].mean

    return max(effects, key=rank)


class KeepsValues(Difference):
    """It concerns how the array is handed over, and changes none of its values."""


class UndeclaredLayout(KeepsValues): ...


class WrongBatchAxis(KeepsValues): ...


class TrainingLayout(KeepsValues): ...


class MisdeclaredLayout(Difference): ...


class ChannelsInTheMiddle(Difference): ...


class MisreadSourceRows(Difference): ...


@dataclass(frozen=True, kw_only=True)
class ConstantsInOtherLayout(Difference):
    step: MisappliedConstants
    is_in_reference: bool


@dataclass(frozen=True, kw_only=True)
class Scrambled(Difference):
    step: Rearrangement
    is_in_reference: bool


class TypeDifference(Difference): ...


class DamagingCast(TypeDifference): ...


class ShiftedInt8(TypeDifference): ...


class PassedThroughAsOtherType(TypeDifference): ...


class UnsupportedType(TypeDifference, KeepsValues): ...


class ChannelDifference(Difference): ...


class ChannelSwap(ChannelDifference): ...


class SwapAtSomeSizes(ChannelSwap): ...


class ColorModel(Difference): ...


@dataclass(frozen=True, kw_only=True)
class SwapBetweenAlike(ChannelSwap):
    order: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class OtherConstants(Difference):
    fault: NormalizationFault
    given: Constants
    right: Constants


class NearlyRightConstants(OtherConstants): ...


class ConstantsBetweenAlike(OtherConstants):
    """Those of the NPU alone, after a host that follows no mean and std."""


@dataclass(frozen=True, kw_only=True)
class FrameDifference(Difference):
    declared: Camera
    taken_for: Camera
    part: FramePart


@dataclass(frozen=True, kw_only=True)
class ExifDifference(KeepsValues):
    photos: tuple[str, ...]
    """The user's photos that carry such a tag."""


@dataclass(frozen=True, kw_only=True)
class PictureDifference(Difference):
    """It moves or resamples the picture."""

    example: AtSize


class OtherOrientation(PictureDifference): ...


class GeometryDifference(PictureDifference): ...


class OtherFit(GeometryDifference): ...


class OtherSize(GeometryDifference): ...


class OtherScale(OtherSize): ...


class OtherAnchor(GeometryDifference): ...


class OtherOffset(OtherAnchor): ...


class OtherRounding(GeometryDifference): ...


class OtherPad(PictureDifference): ...


class OtherPadMode(OtherPad): ...


class StalePad(Difference):
    """The pad holds what earlier images left there."""


class OtherCanvas(GeometryDifference):
    """Training's size follows the source, and deployment pads the same picture to a fixed one."""


class OtherWarp(Difference): ...


@dataclass(frozen=True, kw_only=True)
class WrongShape(Difference):
    """For a source that the user named, and that no other difference accounts for."""

    image: str
    expected: Shape
    observed: Shape


class Unresized(WrongShape): ...


@dataclass(frozen=True, kw_only=True)
class OtherDecoder(Difference):
    photo: str


class UnmeasuredSize(Difference):
    """The outputs' sizes differ, and nothing more is known of their geometry."""


@dataclass(frozen=True, kw_only=True)
class OtherResampler(PictureDifference):
    aspect: ResamplerAspect
    shift: float
    """Between the sides' samples, in source pixels."""


class ResizedByRga(OtherResampler):
    """The observed resampler is the mock's, so only its kind is known."""


@dataclass(frozen=True, kw_only=True)
class Overshoot(Difference):
    photo: str


@dataclass(frozen=True, kw_only=True)
class Unexplained(Difference):
    shown_by: Literal["replay", "solids", "probe", "photo"]
    image: str = ""
    mask: Array | None = None
    """Where it lies in the output."""
    look: Look | None = None
    side: str | None = None
    """The noun of the side that its own replay does not reproduce."""


@dataclass(frozen=True, kw_only=True)
class BoxDifference(Difference):
    """They read a box's numbers in another order, or in other units."""

    given: BoxFormat
    read: BoxFormat


class OtherBoxOrder(BoxDifference): ...


class TakesXForY(OtherBoxOrder): ...


class OtherBoxUnits(BoxDifference): ...


class OtherCropOrientation(Difference): ...


class OtherCropSize(Difference): ...


CutterField = Literal[
    "rounding",
    "end",
    "resampler",
    "fit",
    "anchor",
    "placing",
    "pad",
    "grid",
    "ratio",
    "kernel",
    "method",
    "clip",
    "outside",
    "fill",
]


@dataclass(frozen=True, kw_only=True)
class CutterDifference(Difference):
    field: CutterField
    expected: Cutter
    observed: Cutter


class OtherOutside(CutterDifference): ...


class OtherFill(CutterDifference): ...


class UnexplainedEdges(Difference): ...


@dataclass(frozen=True, kw_only=True)
class UnexplainedCrops(Difference):
    spoiled: int
    tried: int
    edges: Array
    """Of the worst box."""
    mask: Array


@dataclass(frozen=True, kw_only=True)
class MisreadOutputs(Difference):
    misreading: Misreading


@dataclass(frozen=True, kw_only=True)
class OtherLabels(Difference):
    use: LabelUse
    classes: int


@dataclass(frozen=True, kw_only=True)
class OtherMapping(Difference):
    placement: Landing
    fits_only: SourceSize | None = None
    """The one source size that its constants are right for."""


# A difference is dropped where one of these was found first, since that one accounts for it.
HIDDEN_BY: Mapping[type[Difference], tuple[type[Difference], ...]] = {
    UnsupportedType: (DamagingCast,),
    SwapAtSomeSizes: (ChannelDifference, ColorModel),
    OtherConstants: (ShiftedInt8,),
    # Limited-range luma has a gain and an offset of its own.
    NearlyRightConstants: (ShiftedInt8, ColorModel),
    OtherOrientation: (ChannelsInTheMiddle,),
    UnmeasuredSize: (ChannelsInTheMiddle, OtherOrientation),
    OtherFill: (OtherOutside,),
    OtherPad: (StalePad,),
    OtherPadMode: (StalePad,),
    Unresized: (UnmeasuredSize, OtherSize),
    WrongShape: (UnmeasuredSize, OtherSize, Unresized, ChannelsInTheMiddle, OtherOrientation),
    UnexplainedEdges: (OtherOutside, OtherFill),
}
