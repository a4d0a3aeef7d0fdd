"""Hypothesis strategies for valid specs."""

from typing import get_args

from hypothesis import strategies as st

from preproc_guard.spec.fields import FAMILIES
from preproc_guard.spec.model import Color, Layout, Orientation, Spec
from preproc_guard.spec.platforms import PLATFORMS
from preproc_guard.spec.resamplers import RESAMPLERS
from preproc_guard.spec.resize import Anchor, Arithmetic, FitName, Order, Rounding

FITS = get_args(FitName)


def _any_of(literal):
    return st.sampled_from(get_args(literal))


def _sizes(sides):
    return st.fixed_dictionaries({"height": sides, "width": sides})


def _per_channel(values, channels):
    return st.tuples(values) | st.tuples(*[values] * channels)


@st.composite
def _resizes(draw, fit, sides, channels):
    if fit == "none":
        return {"fit": fit}
    resamplers = st.sampled_from(list(RESAMPLERS))
    required = {"fit": st.just(fit), "interpolation": resamplers}
    sampling = {"enlarge_with": resamplers, "round_pixels": st.booleans()}
    scaling = {
        "order": _any_of(Order),
        "size_rounding": _any_of(Rounding),
        "arithmetic": _any_of(Arithmetic),
        "pin_side": st.booleans(),
        "size_multiple": _sizes(st.sampled_from([1, 2, 4])),
        "upscale": st.booleans(),
    }
    placing = {
        "anchor": _any_of(Anchor),
        "offset_rounding": _any_of(Rounding),
        "offset_multiple": st.sampled_from([1, 2]),
        "pad_value": _per_channel(st.integers(0, 255) | st.floats(0, 255), channels),
    }
    if fit == "stretch":
        return draw(st.fixed_dictionaries(required, optional=sampling))
    optional = sampling | scaling | placing
    if fit == "letterbox":
        return draw(st.fixed_dictionaries(required, optional=optional | {"fill_height": st.booleans()}))
    return draw(
        st.fixed_dictionaries(required, optional=optional)
        | st.fixed_dictionaries(required | {"shorter_side": sides}, optional=optional)
        | st.fixed_dictionaries(
            required | {"scale_to": _sizes(sides), "keep_aspect": st.booleans()}, optional=optional
        )
        | st.fixed_dictionaries({"fit": st.just(fit), "rescale": st.just(False)}, optional=placing)
    )


def _normalizes(channels):
    def in_units(units, means, stds):
        fields = {"mean": _per_channel(means, channels), "std": _per_channel(stds, channels)}
        return st.fixed_dictionaries({"units": st.just(units)}, optional=fields)

    return in_units("0-1", st.floats(0, 1), st.floats(1 / 255, 1)) | in_units(
        "0-255", st.just(0) | st.floats(1, 255), st.floats(1, 255)
    )


@st.composite
def specs(draw, min_side=8, max_side=96, fits=FITS):
    """Any spec that a file may hold, with every length between `min_side` and `max_side`."""
    sides = st.integers(min_side, max_side)
    color = draw(_any_of(Color))
    channels = 1 if color == "gray" else 3
    required = {
        "version": st.just(1),
        "size": _sizes(sides),
        "color": st.just(color),
        "resize": _resizes(draw(st.sampled_from(fits)), sides, channels),
        "normalize": _normalizes(channels),
    }
    rknn = {"platform": st.sampled_from(list(PLATFORMS)), "normalize_on": st.sampled_from(["npu", "host"])}
    check = {
        "allow": st.lists(st.sampled_from([*FAMILIES, "geometry.rounding"]), max_size=3),
        "strict": st.booleans(),
        "tolerance": st.floats(0, 255),
    }
    optional = {
        "layout": _any_of(Layout),
        "exif": st.sampled_from(["ignore", "apply"]),
        "orientation": _any_of(Orientation),
        "rknn": st.fixed_dictionaries({}, optional=rknn),
        "check": st.fixed_dictionaries({}, optional=check),
    }
    return Spec.model_validate(draw(st.fixed_dictionaries(required, optional=optional)))
