"""Constants that contradict their `units`.

Only a file is refused for this. A `Spec` may hold such constants, because it also describes faulty code.
"""

from preproc_guard.spec.model import Normalize

# Real constants in 0-1 units reach just above 1: dividing by 256 is a std of 1.004.
_LARGEST_FRACTION = 2


def units_contradiction(normalize: Normalize) -> tuple[str, str] | None:
    """The field at fault, and what to write."""
    mean, std = normalize.mean, normalize.std
    if normalize.units == "0-1":
        large_mean = max(map(abs, mean)) > _LARGEST_FRACTION
        if large_mean or max(std) > _LARGEST_FRACTION:
            return "mean" if large_mean else "std", (
                "is in 0-255 units, but `units` says 0-1. Write `units: 0-255` if mean and std both apply "
                "to raw pixels, or divide this field by 255"
            )
        return None
    fractional_mean = any(mean) and max(map(abs, mean)) < 1
    if max(std) < 0.02 and not fractional_mean:
        return "std", (
            "looks like a factor to multiply by, but pixels are divided by it. "
            f"Write its inverse: {1 / std[0]:.6g} for {std[0]:.6g}"
        )
    if fractional_mean or min(std) < 1:
        return "mean" if fractional_mean else "std", (
            "is in 0-1 units, but `units` says 0-255. Write `units: 0-1` if mean and std both apply after "
            "dividing by 255, or multiply this field by 255"
        )
    return None


def in_other_units(normalize: Normalize) -> Normalize:
    """The same arithmetic, stated in the other units."""
    to_pixels = normalize.units == "0-1"
    factor = 255 if to_pixels else 1 / 255
    mean, std = (tuple(value * factor for value in each) for each in (normalize.mean, normalize.std))
    return Normalize(units="0-255" if to_pixels else "0-1", mean=mean, std=std)
