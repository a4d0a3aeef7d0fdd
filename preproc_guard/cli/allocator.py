"""Tuning the process for work that makes and drops many image-sized arrays."""

import ctypes
import gc
import sys
from importlib import import_module

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def reuse_freed_memory() -> None:
    """glibc hands each large block back to the kernel, and faulting it in again slows a check by a tenth."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
        mallopt(_M_ARENA_MAX, 1)


def load_the_checker(part: str = "checking") -> None:
    """Its modules stay, so the collector need not search them. OpenCV leaves a core to the sides."""
    if f"preproc_guard.api.{part}" not in sys.modules:
        gc.disable()
        try:
            import_module(f"preproc_guard.api.{part}")
            gc.freeze()
        finally:
            gc.enable()
        import_module("cv2").setNumThreads(1)
