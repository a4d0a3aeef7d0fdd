"""The chips that rknn-toolkit2 2.5.0 accepts as `target_platform`, and the documented limits of their RGA."""

from dataclasses import dataclass
from typing import NamedTuple

DEFAULT_PLATFORM = "rk3588"


class Chip(NamedTuple):
    npu: str
    """Chips with the same NPU run each other's models."""
    machine: str = "aarch64"
    """As `uname -m` gives it."""
    runs_float16: bool = True
    has_rga3: bool = False


PLATFORMS = {
    "rk2118": Chip("rk2118", runs_float16=False),
    "rk3562": Chip("rk3562"),
    "rk3566": Chip("rk3566"),
    "rk3568": Chip("rk3566"),
    "rk3576": Chip("rk3576"),
    "rk3588": Chip("rk3588", has_rga3=True),
    "rk3588s": Chip("rk3588", has_rga3=True),
    "rv1103": Chip("rv1103", "armv7l", runs_float16=False),
    "rv1103b": Chip("rv1103b", "armv7l", runs_float16=False),
    "rv1106": Chip("rv1103", "armv7l", runs_float16=False),
    "rv1106b": Chip("rv1103b", "armv7l", runs_float16=False),
    "rv1126b": Chip("rv1126b"),
}


def chip(platform: str) -> Chip:
    """A name that a model file or a board gives may be a newer one."""
    return PLATFORMS.get(platform.lower(), Chip(platform.lower()))


def same_npu(one: str, other: str) -> bool:
    return chip(one).npu == chip(other).npu


@dataclass(frozen=True)
class RgaLimits:
    stride_multiple: int
    """Of the pixels from row to row, for RGB888 and NV12."""
    scale_on_every_core: int
    """The largest factor of shrinking or enlarging."""
    scale_on_some_core: int


_RGA2 = RgaLimits(stride_multiple=4, scale_on_every_core=16, scale_on_some_core=16)
# The driver hands a job to either kind of core, so a buffer must suit the stricter.
_RGA2_AND_RGA3 = RgaLimits(stride_multiple=16, scale_on_every_core=8, scale_on_some_core=16)


def rga_limits(platform: str) -> RgaLimits:
    return _RGA2_AND_RGA3 if chip(platform).has_rga3 else _RGA2
