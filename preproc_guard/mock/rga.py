"""What the mock RGA is told. `native/mock/rga_jobs.c` reads it."""

import struct
from enum import IntEnum

from preproc_guard.spec.platforms import chip


class RgaMode(IntEnum):
    """What becomes of a job that the chip would refuse."""

    STRICT = 0
    BLACKENS_REFUSED = 1
    WHITENS_REFUSED = 2
    IGNORES_LIMITS = 3


def limits_of(platform: str) -> bytes:
    """Empty where they are not documented. The mock then refuses nothing for its size."""
    rga = chip(platform).rga
    if rga is None:
        return b""
    sizes = (*rga.largest_source, *rga.largest_result)
    return struct.pack("<6i", rga.stride_multiple, rga.scale_on_some_core, *sizes)
