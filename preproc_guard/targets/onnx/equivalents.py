"""The PyTorch or TensorFlow call that a sampling node equals."""

from collections.abc import Callable

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.spec.constants import number
from preproc_guard.targets.onnx.resizes import HALF_PIXEL, ResizedAxis, ResizeNode

_LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda positions: np.ceil(positions - 0.5),
    "round_prefer_ceil": lambda positions: np.floor(positions + 0.5),
}


def equal_call(resize: ResizeNode) -> str | None:
    """None where neither library has one."""
    if len(resize.given) != 1 or resize.shape is None or resize.grid == "tf_crop_and_resize":
        return None
    if not resize.axes:
        return "x"
    spatial = range(2, len(resize.shape))
    is_channels_last = len(resize.shape) == 4 and [axis.index for axis in resize.axes] == [1, 2]
    if not is_channels_last and any(axis.index not in spatial and axis.scale for axis in resize.axes):
        return None
    is_truncated = any(axis.is_truncated for axis in resize.axes)
    indices = [1, 2] if is_channels_last else spatial
    lengths = [resize.shape[index] for index in indices]
    size = "size" if None in lengths else str(tuple(lengths))
    target = f"size={size}"
    if resize.given == ("scales",) or is_truncated:
        by_index = {axis.index: axis.scale for axis in resize.axes}
        scales = [by_index.get(index, 1.0) for index in indices]
        words = [number(scale) if scale else "scale" for scale in scales]
        target = f"scale_factor={words[0]}" if len(set(words)) == 1 else f"scale_factor=({', '.join(words)})"
    if is_truncated and resize.given == ("sizes",):
        return None  # A kept aspect ratio is rounded, where PyTorch truncates.
    torch, tensorflow = _settings(resize, len(indices))
    if tensorflow and not is_truncated and len(indices) == 2 and (is_channels_last or not torch):
        return tensorflow.format(size=size)
    return f"F.interpolate(x, {target}, {torch})" if torch and not is_channels_last else None


def _settings(resize: ResizeNode, dimensions: int) -> tuple[str | None, str | None]:
    """The arguments of F.interpolate, and the whole TensorFlow call."""
    grid = resize.grid
    if grid in HALF_PIXEL and all(_is_centred(axis, grid) for axis in resize.axes):
        grid = "half_pixel"
    if resize.mode == "nearest":
        return _nearest(resize, grid)
    if resize.mode == "cubic":
        return _cubic(resize, grid) if dimensions == 2 else (None, None)
    mode = f"mode='{_LINEAR.get(dimensions, 'linear')}'"
    if resize.antialias and any(axis.scale is None or axis.scale < 1 for axis in resize.axes):
        if grid != "half_pixel" or dimensions != 2 or not resize.exclude_outside:
            return None, None
        return f"{mode}, align_corners=False, antialias=True", "tf.image.resize(x, {size}, antialias=True)"
    old = "tf.compat.v1.image.resize_bilinear(x, {size}, align_corners="
    calls: dict[str, tuple[str | None, str | None]] = {
        "half_pixel": (f"{mode}, align_corners=False", "tf.image.resize(x, {size}, 'bilinear')"),
        "align_corners": (f"{mode}, align_corners=True", f"{old}True)"),
        "asymmetric": (None, f"{old}False)"),
    }
    return calls.get(grid, (None, None))


def _nearest(resize: ResizeNode, grid: str) -> tuple[str | None, str | None]:
    setting = (grid, resize.nearest_mode)
    exact = "tf.image.resize(x, {size}, 'nearest')"
    if all(_repeats_pixels(axis, *setting) for axis in resize.axes):
        return "mode='nearest'", exact
    if setting == ("asymmetric", "floor"):
        return "mode='nearest'", "tf.compat.v1.image.resize_nearest_neighbor(x, {size})"
    if setting in (("half_pixel", "round_prefer_ceil"), ("tf_half_pixel_for_nn", "floor")):
        return "mode='nearest-exact'", exact
    if setting == ("align_corners", "round_prefer_ceil"):
        return None, "tf.compat.v1.image.resize_nearest_neighbor(x, {size}, align_corners=True)"
    return None, None


def _cubic(resize: ResizeNode, grid: str) -> tuple[str | None, str | None]:
    kernel = (resize.cubic_coeff_a, resize.exclude_outside)
    if kernel == (-0.75, False) and not resize.antialias and grid in ("half_pixel", "align_corners"):
        return f"mode='bicubic', align_corners={grid == 'align_corners'}", None
    if kernel != (-0.5, True) or grid != "half_pixel":
        return None, None
    torch = "mode='bicubic', align_corners=False, antialias=True" if resize.antialias else None
    return torch, f"tf.image.resize(x, {{size}}, 'bicubic', antialias={resize.antialias})"


def _is_centred(axis: ResizedAxis, grid: str) -> bool:
    """The variants of half_pixel depart from it only at a length of 1, or under a truncating scale."""
    own, plain = axis.positions(grid), axis.positions("half_pixel")
    return own is None or plain is None or bool(np.allclose(own, plain, atol=1e-4))


def _repeats_pixels(axis: ResizedAxis, grid: str, nearest_mode: str) -> bool:
    """At a whole-number scale many settings come to the same thing."""
    scale = axis.scale
    if scale is None or scale % 1 or nearest_mode not in _ROUNDINGS:
        return False
    if axis.before is None and grid != "align_corners":
        axis = ResizedAxis(axis.index, 3, 3 * int(scale), scale)
    positions = axis.positions(grid)
    return positions is not None and np.array_equal(
        _ROUNDINGS[nearest_mode](positions), np.arange(len(positions)) // scale
    )
