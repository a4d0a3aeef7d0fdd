"""From a source of any size to pixels of the model's size."""

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.pixels.render import is_fractional, render_plan
from preproc_guard.runtime.source import Source
from preproc_guard.spec.geometry import Plan, plan_geometry, resampler_for
from preproc_guard.spec.model import Color, Spec
from preproc_guard.spec.resamplers import RESAMPLERS


def pixel_type(spec: Spec) -> type[np.uint8 | np.float32]:
    """The type of the pixels before normalising. It depends on the spec alone, never on the source."""
    resize = spec.resize
    names = (resize.interpolation, resize.enlarge_with)
    unrounded = not resize.round_pixels and any(name and RESAMPLERS[name].gives_floats for name in names)
    return np.float32 if unrounded or is_fractional(resize.pad_value) else np.uint8


class Fitter:
    """Gives pixels in `color`, which is the spec's own or, for a BGR spec, may be RGB."""

    def __init__(self, spec: Spec, color: Color) -> None:
        self._spec = spec
        self._color = color
        self._pad = spec.pad_values if color == spec.color else spec.pad_values[::-1]
        self._shape = spec.shape
        self._type = pixel_type(spec)
        # A camera gives the same size on every frame.
        self._last_plan: Plan | None = None

    def fit(self, source: Source, out: Array | None = None) -> tuple[Array, Plan]:
        """The pixels are HxWxC, of the spec's pixel type."""
        resize, plan = self._spec.resize, self._last_plan
        if plan is None or (plan.x.source, plan.y.source) != source.size:
            plan = self._last_plan = plan_geometry(resize, self._spec.size, *source.size)
        pixels = render_plan(
            source.pixels,
            plan,
            resampler_for(resize, plan),
            self._pad,
            round_pixels=resize.round_pixels,
            swap_channels=source.color != self._color,
            out=np.empty(self._shape, self._type) if out is None else out,
        )
        return pixels, plan
