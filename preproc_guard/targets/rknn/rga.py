"""The documented limits of RGA, the 2-D engine that vendor demos resize with."""

from dataclasses import dataclass

from preproc_guard.spec.platforms import chip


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
