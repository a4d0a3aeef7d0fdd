"""Which of the C resizing loops carries out each resampler."""

from dataclasses import dataclass
from typing import Literal

from preproc_guard.pixels.kernels import filter_of
from preproc_guard.spec.resamplers import RESAMPLERS, Resampler
from preproc_guard.spec.resize import Resize

Engine = Literal["pairs", "pillow", "precise", "rockchip"]
"""Each has a template of its name, which says how it works."""


@dataclass(frozen=True)
class Method:
    """One way in which a spec resizes."""

    when: str
    """A C condition on `p`, the plan. The first method whose condition holds is taken."""
    resampler: Resampler
    engine: Engine
    gives_floats: bool

    @property
    def function(self) -> str:
        """The C function that says which source pixels make each output pixel."""
        suffix = "pairs" if self.engine == "pairs" else "taps"
        return f"{self.resampler.name.replace('-', '_')}_{suffix}"

    @property
    def radius(self) -> float:
        return filter_of(self.resampler).radius

    @property
    def filter(self) -> str | None:
        """The C function for its filter's shape, if it has one."""
        kernel, like_pillow = self.resampler.kernel, self.resampler.antialias
        if self.engine == "pillow" and kernel == "area":
            return "box_filter"
        if self.engine in ("pairs", "rockchip") or kernel == "area":
            return None
        if kernel == "cubic":
            return "cubic_half" if like_pillow else "cubic_three_quarters"
        if kernel == "lanczos":
            return "lanczos3" if like_pillow else "lanczos4"
        return "triangle" if kernel == "linear" else "hamming"


def methods_of(resize: Resize) -> list[Method]:
    """Empty for a spec that never resizes."""
    if resize.interpolation is None:
        return []
    shrinking = RESAMPLERS[resize.interpolation]
    enlarging = RESAMPLERS[resize.enlarge_with or resize.interpolation]
    choices = []
    if shrinking.name == "opencv-area":
        # OpenCV averages only while neither axis grows, and otherwise blends two neighbours.
        choices.append(("!enlarges(p)", shrinking, True))
    if enlarging is not shrinking:
        choices.append(("shrinks(p)", shrinking, False))
    choices.append(("", enlarging, False))
    return [
        Method(
            when,
            resampler,
            "precise" if averages else _engine(resampler),
            resampler.gives_floats and resampler.kernel != "nearest" and not resize.round_pixels,
        )
        for when, resampler, averages in choices
    ]


def _engine(resampler: Resampler) -> Engine:
    if resampler.kernel == "nearest" or resampler.name in ("opencv-linear", "opencv-area"):
        return "pairs"
    if resampler.library == "pillow":
        return "pillow"
    return "rockchip" if resampler.library == "rockchip" else "precise"
