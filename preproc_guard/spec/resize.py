"""The `resize` section: how a source of any size becomes the model's size."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from preproc_guard.spec.fields import Pixels, Section, Size, as_channels, problem
from preproc_guard.spec.resamplers import ResamplerName

FitName = Literal["stretch", "letterbox", "crop", "none"]
Rounding = Literal["floor", "round", "half-up", "ceil"]
Arithmetic = Literal["exact", "float64", "float32"]
Order = Literal["resize-first", "fit-first"]
Anchor = Literal[
    "center", "top-left", "top", "top-right", "left", "right", "bottom-left", "bottom", "bottom-right"
]
PadValue = Annotated[tuple[Annotated[float, Field(ge=0, le=255)], ...], BeforeValidator(as_channels)]

# A crop follows torchvision and a letterbox follows ultralytics, unless the spec says otherwise.
_LETTERBOX_DEFAULTS: dict[str, Any] = {
    "size_rounding": "round",
    "arithmetic": "float64",
    "offset_rounding": "floor",
    "pad_value": (114.0,),
}
_SAMPLING = {"interpolation", "enlarge_with", "round_pixels"}
_SCALING = {"order", "size_rounding", "arithmetic", "pin_side", "size_multiple", "upscale"}
_PLACING = {"anchor", "offset_rounding", "offset_multiple", "pad_value"}
_APPLICABLE: dict[str, set[str]] = {
    "none": set(),
    "stretch": _SAMPLING,
    "letterbox": _SAMPLING | _SCALING | _PLACING | {"fill_height"},
    "crop": _SAMPLING | _SCALING | _PLACING | {"shorter_side", "scale_to", "keep_aspect", "rescale"},
}


class Resize(Section):
    """The defaults follow torchvision for a crop, and Ultralytics for a letterbox.

    A field that has no effect with the chosen `fit` is refused.
    """

    fit: FitName = Field(
        description="`stretch` scales each axis to the model's size. `letterbox` fits the whole picture "
        "and pads the rest. `crop` covers the model's size and cuts out a window. `none` "
        "accepts only sources that already have the model's size."
    )
    shorter_side: Pixels | None = Field(None, description="Scale the shorter side to this, then crop.")
    scale_to: Size | None = Field(None, description="Stretch to this size, then crop.")
    keep_aspect: bool = Field(False, description="Cover `scale_to` instead of stretching to it.")
    rescale: bool = Field(True, description="False crops the source as it is.")
    interpolation: ResamplerName | None = Field(
        None,
        description="Required for any resize. A bare `bilinear` is refused, because each library gives "
        "other pixels.",
    )
    enlarge_with: ResamplerName | None = Field(None, description="Used instead when no axis shrinks.")
    round_pixels: bool = Field(False, description="Round a torch or ONNX resampler's result to uint8.")
    upscale: bool = Field(True, description="False pads a small source instead of enlarging it.")
    fill_height: bool = Field(False, description="Always fill the height, and squeeze a long line to fit.")
    order: Order = Field("resize-first", description="`fit-first` crops or pads the source, then resizes.")
    size_rounding: Rounding = Field(
        "floor", description="How scaled sizes are rounded. `round` is half to even."
    )
    arithmetic: Arithmetic = Field("exact", description="The number type of the scale.")
    pin_side: bool = Field(False, description="The side that sets the scale gets its target exactly.")
    size_multiple: Size = Field(
        Size(height=1, width=1), description="Scaled sizes go down to multiples of these."
    )
    anchor: Anchor = Field("center", description="Where the picture or the crop is placed.")
    offset_rounding: Rounding = Field("round", description="How a centred offset is rounded.")
    offset_multiple: Pixels = Field(1, description="A centred offset goes down to a multiple of this.")
    pad_value: PadValue = Field(
        (0.0,),
        description="A pixel from 0 to 255, or one value per channel in the order of `color`. For a pad "
        "of 0 after normalising, write the mean in 0-255 units.",
    )

    @model_validator(mode="before")
    @classmethod
    def _default_by_fit(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("fit") == "letterbox":
            return {**_LETTERBOX_DEFAULTS, **given}
        return given

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> "Resize":
        stated = set(self.stated()) - {"fit"}
        for field in sorted(stated - _APPLICABLE[self.fit]):
            fits = " or ".join(fit for fit, fields in _APPLICABLE.items() if field in fields)
            raise problem(field, f"has no effect with `fit: {self.fit}`. Remove it, or write `fit: {fits}`")
        if not self.rescale:
            for field in sorted(stated - _PLACING - {"rescale"}):
                raise problem(field, "has no effect with `rescale: false`. Remove one of the two")
        elif self.fit != "none" and self.interpolation is None:
            raise problem(
                "interpolation",
                "is required. Write the resampler that training used, such as "
                "`interpolation: pillow-bilinear` (torchvision) or `interpolation: opencv-linear`",
            )
        if self.shorter_side and self.scale_to:
            raise problem("scale_to", "contradicts `shorter_side`. Keep one of the two")
        if self.keep_aspect and not self.scale_to:
            raise problem("keep_aspect", "needs `scale_to`. Add it, or remove this field")
        return self

    def stated(self) -> dict[str, Any]:
        """`fit`, and each field that differs from its default for that fit."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        if self.fit == "letterbox":
            defaults.update(_LETTERBOX_DEFAULTS)
        values = dict(self)
        if len(set(self.pad_value)) == 1:
            values["pad_value"] = self.pad_value[:1]
        return {name: value for name, value in values.items() if value != defaults[name]}
