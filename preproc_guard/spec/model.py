"""The spec: everything that decides the tensor that a model's first layer sees."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from preproc_guard.arrays import Shape
from preproc_guard.spec.align import ARCFACE_SIDE, Align
from preproc_guard.spec.camera import Camera
from preproc_guard.spec.fields import FAMILIES, Section, Size, as_channels, problem
from preproc_guard.spec.outputs import OutputsSection
from preproc_guard.spec.platforms import DEFAULT_PLATFORM, PLATFORMS
from preproc_guard.spec.resize import Resize
from preproc_guard.spec.roi import Roi
from preproc_guard.words import did_you_mean, either, quoted

Color = Literal["rgb", "bgr", "gray"]
Layout = Literal["nchw", "nhwc"]
Orientation = Literal[
    "none",
    "flip-horizontal",
    "flip-vertical",
    "rotate-90",
    "rotate-180",
    "rotate-270",
    "transpose",
    "transverse",
]
Channels = Annotated[tuple[float, ...], BeforeValidator(as_channels)]

VERSION = 1
DEFAULT_TOLERANCE = 2.0


class Normalize(Section):
    """Constants that contradict `units` are refused.

    With `0-1`, that is a mean or a std above 2. With `0-255`, it is a std below 1, or means that are all
    below 1 and not all 0. If a model really was trained so, state the constants in the other units, as
    `init` does. For example, `(x - 0.5) / 0.5` on raw pixels is `units: 0-1` with a mean and std of
    0.00196078.
    """

    units: Literal["0-1", "0-255"] = Field(
        description="With `0-1`, the result is `(x / 255 - mean) / std`. With `0-255`, it is `(x - mean) "
        "/ std`."
    )
    mean: Channels = Field((0.0,), description="One number, or one per channel in the order of `color`.")
    std: Channels = Field((1.0,), description="Written like `mean`. It must be above 0.")

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> "Normalize":
        if any(value <= 0 for value in self.std):
            raise problem("std", "must be above 0, since pixels are divided by it. Write 1 for no scaling")
        return self


class Rknn(Section):
    platform: str = Field(
        DEFAULT_PLATFORM,
        description="The toolkit's `target_platform`.",
        json_schema_extra={"enum": list(PLATFORMS)},
    )
    normalize_on: Literal["npu", "host"] = Field("npu", description="Who applies mean and std.")

    @field_validator("platform")
    @classmethod
    def _know_platform(cls, platform: str) -> str:
        # No nearest name is offered: rv1126 and rv1126b are different chips.
        if platform.lower() not in PLATFORMS:
            raise problem(
                "", f"is {quoted(platform)}, which rknn-toolkit2 does not know. Write {either(PLATFORMS)}"
            )
        return platform.lower()


class CheckSettings(Section):
    allow: tuple[str, ...] = Field((), description="Finding codes or families to lower to warnings.")
    strict: bool = Field(False, description="Fail on warnings too.")
    tolerance: float = Field(
        DEFAULT_TOLERANCE, ge=0, description="How many grey levels (0 to 255) a value may differ by."
    )

    @field_validator("allow")
    @classmethod
    def _know_families(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        for code in codes:
            family = code.partition(".")[0]
            if family not in FAMILIES or not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9_-]+)*", code):
                raise problem(
                    "",
                    f"has {quoted(code)}, which is not a finding's code. {did_you_mean(family, FAMILIES)}"
                    f"Write `family` or `family.detail`, where the family is {either(FAMILIES)}",
                )
        return codes


class Spec(Section):
    """The steps run in this order: EXIF, orientation, colour, `resize`, `normalize`, layout.

    This grey model pads each source to a square before it shrinks it:

    ```yaml
    version: 1
    size: {height: 28, width: 28}
    color: gray
    resize: {fit: letterbox, order: fit-first, interpolation: opencv-area, pad_value: 0}
    normalize: {units: 0-1, mean: 0.1307, std: 0.3081}
    ```
    """

    version: Literal[1] = Field(description="The version of the format.")
    size: Size = Field(
        description="The model's input. A bare pair is refused, because libraries disagree on its order."
    )
    color: Color = Field(
        description="What the model was trained on. For `gray`, colour is converted before resizing: as "
        "Pillow does with a Pillow or torch resampler or with none, and otherwise as OpenCV "
        "does."
    )
    layout: Layout = Field("nchw", description="The layout of the model's input before conversion.")
    exif: Literal["ignore", "apply"] = Field(
        "ignore", description="A file's orientation tag. Pillow ignores it, and `cv2.imread` applies it."
    )
    orientation: Orientation = Field(
        "none", description="It is applied before resizing. Rotations are clockwise."
    )
    source: Camera | None = Field(None, description="The camera frames that deployment starts from.")
    resize: Resize = Field(description="How a source of any size gets the model's size.")
    roi: Roi | None = Field(None, description="How boxes become crops, for a second-stage model.")
    align: Align | None = Field(None, description="How landmarks become crops, for a face recogniser.")
    normalize: Normalize = Field(description="The mean and std.")
    outputs: OutputsSection | None = Field(None, description="The head, for `check --outputs` and `impact`.")
    rknn: Rknn = Field(default_factory=Rknn, description="Settings for the conversion.")
    check: CheckSettings = Field(
        default_factory=CheckSettings, description="Settings for every check that uses this spec."
    )

    @model_validator(mode="after")
    def _count_channels(self) -> "Spec":
        for field, values in (
            ("normalize.mean", self.normalize.mean),
            ("normalize.std", self.normalize.std),
            ("resize.pad_value", self.resize.pad_value),
        ):
            if len(values) not in (1, self.channels):
                wanted = "one number" if self.channels == 1 else "three numbers, or one for all channels"
                raise problem(field, f"has {len(values)} values, but `color: {self.color}` needs {wanted}")
        return self

    @model_validator(mode="after")
    def _fit_the_template(self) -> "Spec":
        if self.align and self.roi:
            raise problem("align", "and `roi` both say how a crop is made. Keep one")
        width, height = self.size.width, self.size.height
        if self.align and self.align.template and (width != height or width % ARCFACE_SIDE):
            raise problem("align.template", "is for 112x112 and its multiples. Write `landmarks` instead")
        return self

    @property
    def shape(self) -> Shape:
        return Shape(self.size.height, self.size.width, self.channels)

    @property
    def npu_constants(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The mean and std that are left to the NPU."""
        if self.rknn.normalize_on == "npu":
            return self.mean_values, self.std_values
        return (0.0,) * self.channels, (1.0,) * self.channels

    @property
    def channels(self) -> int:
        return 1 if self.color == "gray" else 3

    @property
    def mean_values(self) -> tuple[float, ...]:
        """One per channel, in 0-255 units."""
        return self._in_pixel_units(self.normalize.mean)

    @property
    def std_values(self) -> tuple[float, ...]:
        """One per channel, in 0-255 units."""
        return self._in_pixel_units(self.normalize.std)

    @property
    def pad_values(self) -> tuple[float, ...]:
        return self._per_channel(self.resize.pad_value)

    def _per_channel(self, values: tuple[float, ...]) -> tuple[float, ...]:
        return values * (self.channels // len(values))

    def _in_pixel_units(self, values: tuple[float, ...]) -> tuple[float, ...]:
        scale = 255 if self.normalize.units == "0-1" else 1
        # Twelve digits keep 0.485 * 255 at 123.675.
        return tuple(float(f"{value * scale:.12g}") for value in self._per_channel(values))
