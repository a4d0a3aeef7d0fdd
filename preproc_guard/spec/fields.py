"""What the spec's sections share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import PydanticCustomError

MAX_MODEL_SIDE = 16384

Pixels = Annotated[int, Field(ge=1, le=MAX_MODEL_SIDE)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Size(Section):
    height: Pixels
    width: Pixels


def problem(field: str, message: str) -> PydanticCustomError:
    """An error found across fields, blamed on `field`: a dotted path from the section that raises it."""
    return PydanticCustomError("spec", "{message}", {"field": field, "message": message})


def as_channels(value: Any) -> Any:
    """One number stands for every channel."""
    return value if isinstance(value, list | tuple) else (value,)


# The families of findings, which a spec names in `check.allow`.
FAMILIES = (
    "channel-order",
    "normalization",
    "layout",
    "dtype",
    "geometry",
    "padding",
    "interpolation",
    "orientation",
    "stride",
    "color-space",
    "calibration",
    "model",
    "decoding",
    "mapping",
    "quantization",
    "unexplained",
)
