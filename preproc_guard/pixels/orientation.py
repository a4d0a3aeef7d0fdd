"""The eight ways to flip and rotate an image. Rotations are clockwise."""

import cv2

from preproc_guard.arrays import Array
from preproc_guard.spec.model import Orientation

_AXES: dict[Orientation, tuple[bool, bool, bool]] = {
    "none": (False, False, False),
    "flip-horizontal": (False, True, False),
    "flip-vertical": (False, False, True),
    "rotate-180": (False, True, True),
    "transpose": (True, False, False),
    "rotate-90": (True, True, False),
    "rotate-270": (True, False, True),
    "transverse": (True, True, True),
}
_BY_AXES = {axes: orientation for orientation, axes in _AXES.items()}


def axes_of(orientation: Orientation) -> tuple[bool, bool, bool]:
    """Whether the axes are swapped, and whether the result is then reversed along its own x and y."""
    return _AXES[orientation]


def orient(image: Array, orientation: Orientation) -> Array:
    """A view, turned on its first two axes."""
    swapped, reversed_x, reversed_y = _AXES[orientation]
    if swapped:
        image = image.swapaxes(0, 1)
    return image[:: -1 if reversed_y else 1, :: -1 if reversed_x else 1]


def orient_packed(image: Array, orientation: Orientation) -> Array:
    """As `orient` for HxWxC pixels, but by OpenCV, which is far faster than numpy at packing such a view."""
    swapped, reversed_x, reversed_y = _AXES[orientation]
    turned = cv2.transpose(image) if swapped else image
    if reversed_x or reversed_y:
        turned = cv2.flip(turned, -1 if reversed_x and reversed_y else int(reversed_x))
    return turned.reshape(*turned.shape[:2], image.shape[2])


def inverse(orientation: Orientation) -> Orientation:
    swapped, reversed_x, reversed_y = _AXES[orientation]
    return _BY_AXES[True, reversed_y, reversed_x] if swapped else orientation


def compose(first: Orientation, second: Orientation) -> Orientation:
    """The one turn that does `first` and then `second`."""
    first_swaps, first_x, first_y = _AXES[first]
    second_swaps, second_x, second_y = _AXES[second]
    if second_swaps:
        first_x, first_y = first_y, first_x
    return _BY_AXES[first_swaps != second_swaps, first_x != second_x, first_y != second_y]
