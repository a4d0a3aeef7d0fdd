"""The `roi` section: how boxes become the crops that a second-stage model takes."""

from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from preproc_guard.spec.fields import Section, problem

BoxOrder = Literal["xyxy", "yxyx", "xywh", "cxcywh"]
BoxUnits = Literal["pixels", "normalized"]
Sampling = Literal["slice", "roi-align", "crop-and-resize"]
BoxRounding = Literal["truncate", "floor", "round", "half-up", "outward"]

_APPLICABLE: dict[Sampling, set[str]] = {
    "slice": {"rounding", "round_sizes", "outside", "outside_value"},
    "roi-align": {"aligned", "sampling_ratio"},
    "crop-and-resize": {"outside_value"},
}


class Roi(Section):
    order: BoxOrder = Field(
        description="What a box's four numbers are. `xywh` is the first corner and the size, and `cxcywh`"
        " the centre and the size."
    )
    units: BoxUnits = Field(description="`normalized` is pixels divided by the image's width or height.")
    sampling: Sampling = Field(
        description="`slice` takes `image[y1:y2, x1:x2]` and applies `resize` to it. `roi-align` averages"
        " bilinear samples in each bin. `crop-and-resize` is TensorFlow's and TensorRT's: "
        "with normalised boxes, row i samples `y1 * (H - 1) + i * (y2 - y1) * (H - 1) / (h - "
        "1)`, and a crop of size 1 takes the box's centre. With the last two, write `resize: "
        "{fit: none}`."
    )
    rounding: BoxRounding | None = Field(
        None, description="Required by `slice`. `truncate` is `int(x)`, and `round` is half to even."
    )
    round_sizes: bool = Field(False, description="Round the first corner and the size, not both corners.")
    outside: Literal["clip", "pad"] = Field(
        "clip",
        description="For a slice that crosses the image's edge. `clip` cuts the box, as numpy does. `pad`"
        " keeps its size, as Pillow does.",
    )
    outside_value: float = Field(
        0.0, ge=0, le=255, description="The pixel beyond the image's edge, before normalising."
    )
    aligned: bool | None = Field(
        None,
        description="Required by `roi-align`, as in torchvision. In ONNX, true is `half_pixel` and false "
        "is `output_half_pixel`.",
    )
    sampling_ratio: int = Field(
        0, ge=0, le=64, description="Samples per bin and axis. 0 or -1 takes about one per source pixel."
    )

    @field_validator("units", mode="before")
    @classmethod
    def _take_either_spelling(cls, units: Any) -> Any:
        return "normalized" if str(units).lower() == "normalised" else units

    @field_validator("sampling_ratio", mode="before")
    @classmethod
    def _take_torchvisions_default(cls, ratio: Any) -> Any:
        return 0 if str(ratio) == "-1" else ratio

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> "Roi":
        for field in sorted(set(self.stated()) - {"order", "units", "sampling"} - _APPLICABLE[self.sampling]):
            raise problem(field, f"has no effect with `sampling: {self.sampling}`. Remove it")
        if self.sampling == "roi-align" and self.aligned is None:
            raise problem(
                "aligned", "is required. Write `aligned: true`, or `aligned: false` for torchvision's default"
            )
        if self.sampling != "slice":
            return self
        if self.rounding is None:
            raise problem(
                "rounding", "is required. Write `rounding: truncate` for int(x), or `rounding: round`"
            )
        if self.outside_value and self.outside == "clip":
            raise problem("outside_value", "has no effect on a clipped box. Add `outside: pad`, or remove it")
        if self.outside_value % 1:
            raise problem("outside_value", "must be a whole number, since a slice holds uint8 pixels")
        return self

    def stated(self) -> dict[str, Any]:
        """Each field that is required, or differs from its default."""
        return {name: value for name, value in self if value != type(self).model_fields[name].default}
