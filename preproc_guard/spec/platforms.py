"""The chips that rknn-toolkit2 2.5.0 accepts as `target_platform`, and the documented limits of their RGA."""

from dataclasses import dataclass, replace
from typing import NamedTuple

DEFAULT_PLATFORM = "rk3588"


@dataclass(frozen=True)
class RgaLimits:
    stride_multiple: int
    """Of the pixels from row to row, for RGB888 and NV12."""
    scale_on_every_core: int
    """The largest factor of shrinking or enlarging."""
    scale_on_some_core: int
    largest_source: tuple[int, int] = (8192, 8192)
    largest_result: tuple[int, int] = (4096, 4096)


_RGA2 = RgaLimits(stride_multiple=4, scale_on_every_core=16, scale_on_some_core=16)
_RGA2_PRO = replace(_RGA2, largest_result=(8192, 8192))
_RGA2_LITE3 = replace(_RGA2, largest_source=(2880, 1620), largest_result=(2880, 1620))
# The driver hands a job to either kind of core, so a buffer must suit the stricter.
_RGA2_AND_RGA3 = replace(_RGA2, stride_multiple=16, scale_on_every_core=8, largest_result=(8128, 8128))


class Chip(NamedTuple):
    npu: str
    """Chips with the same NPU run each other's models."""
    machine: str = "aarch64"
    """As `uname -m` gives it."""
    runs_float16: bool = True
    rga: RgaLimits | None = None
    """None for a chip that Rockchip's RGA guide (2.2.5) does not name."""
    npu_cores: int = 1
    is_zero_copy_only: bool = False
    """Its runtime, librknnmrt, has no rknn_inputs_set and no rknn_outputs_get."""
    group_bytes: int = 16
    """Of one group of channels in the NPU's own layout."""
    group_multiple: int = 1
    """An output holds a multiple of this many groups."""


_RK3566 = Chip("rk3566", rga=_RGA2, group_bytes=8, group_multiple=2)
_RK3588 = Chip("rk3588", rga=_RGA2_AND_RGA3, npu_cores=3)
_RV1103 = Chip("rv1103", "armv7l", runs_float16=False, rga=_RGA2, is_zero_copy_only=True)
_RV1103B = _RV1103._replace(npu="rv1103b", rga=_RGA2_LITE3, group_bytes=8)
PLATFORMS = {
    "rk2118": Chip("rk2118", runs_float16=False, is_zero_copy_only=True),
    "rk3562": Chip("rk3562", rga=_RGA2),
    "rk3566": _RK3566,
    "rk3568": _RK3566,
    "rk3576": Chip("rk3576", rga=_RGA2_PRO, npu_cores=2, group_multiple=2),
    "rk3588": _RK3588,
    "rk3588s": _RK3588,
    "rv1103": _RV1103,
    "rv1103b": _RV1103B,
    "rv1106": _RV1103,
    "rv1106b": _RV1103B._replace(rga=None),
    "rv1126b": Chip("rv1126b"),
}


def chip(platform: str) -> Chip:
    """A name that a model file or a board gives may be a newer one."""
    return PLATFORMS.get(platform.lower(), Chip(platform.lower()))


def same_npu(one: str, other: str) -> bool:
    return chip(one).npu == chip(other).npu
