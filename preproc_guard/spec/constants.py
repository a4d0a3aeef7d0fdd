"""The usual sets of mean and std, and turning measured constants back into the numbers that someone typed."""

from collections.abc import Iterable

import numpy as np

from preproc_guard.arrays import Array

# Mean and std in 0-1 units and RGB order, as their makers publish them.
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLIP = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_WELL_KNOWN = {
    "ImageNet": IMAGENET,
    "CLIP": CLIP,
    "CIFAR-10": ((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.201)),
    "MNIST": ((0.1307,), (0.3081,)),
}
# The same for every channel, in 0-255 units.
PLAIN_SETS = (
    ("no normalisation", (0,), (1,)),
    ("0 to 1", (0,), (255,)),
    ("0 to 1, by 256", (0,), (256,)),
    ("-1 to 1", (127.5,), (127.5,)),
    ("-1 to 1, by 128", (128,), (128,)),
    ("-1 to 1, as in face models", (127.5,), (128,)),
    ("-1 to 1, as in light face detectors", (127,), (128,)),
    ("-0.5 to 0.5", (127.5,), (255,)),
    ("centred only", (128,), (1,)),
)


def in_pixels(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(round(value * 255, 4) for value in values)


# All that deployed models are seen to hold, in 0-255 units.
USUAL_SETS = (
    *PLAIN_SETS,
    *((name, in_pixels(mean), in_pixels(std)) for name, (mean, std) in _WELL_KNOWN.items()),
    *(("ImageNet with one std", in_pixels(IMAGENET[0]), (std,) * 3) for std in (58.395, 58.82)),
    ("ImageNet in 0-1 units, which is a fault with pixels", *IMAGENET),
    ("0.5 in 0-1 units, which is a fault with pixels", (0.5,), (0.5,)),
    ("Caffe", (104, 117, 123), (1, 1, 1)),
    ("Caffe VGG", (103.939, 116.779, 123.68), (1, 1, 1)),
)
FLOAT32_PRECISION = 2e-4
"""Grey levels."""


def well_known(mean: Array, std: Array, within: float) -> tuple[str, Array, Array] | None:
    """The name and the 0-1 constants of a usual set, in either order, given constants in 0-255 units."""
    for name, (known_mean, known_std) in _WELL_KNOWN.items():
        for order in (slice(None), slice(None, None, -1)):
            means, stds = (np.resize(values[order], len(mean)) for values in (known_mean, known_std))
            if distance(mean, std, means * 255, stds * 255) <= within:
                return name, means, stds
    return None


def distance(mean: Array, std: Array, true_mean: Array, true_std: Array) -> float:
    """The most that a pixel moves, in grey levels, when the first constants stand in for the true ones."""
    ends = np.array([[0.0], [255.0]])
    return float(np.abs((ends - mean) / std * true_std - (ends - true_mean)).max())


def shortest(value: float, within: float) -> float:
    """The number with the fewest decimals that lies that close."""
    return next((r for digits in range(9) if abs((r := round(value, digits)) - value) <= within), value) + 0.0


def number(value: float) -> str:
    return f"{shortest(float(value), abs(value) * 2e-6 + 2e-5 * (abs(value) < 2e-5)):.8g}"


def numbers(values: Iterable[float]) -> str:
    return f"[{', '.join(map(number, values))}]"


def tidy(mean: Array, std: Array, within: float = FLOAT32_PRECISION) -> tuple[Array, Array]:
    """Constants in 0-255 units, without the noise of measuring them."""
    if known := well_known(mean, std, within):
        return known[1] * 255, known[2] * 255
    means = [shortest(float(value), within / 2) for value in mean]
    stds = [shortest(float(value), within / 2 * abs(value) / 255) for value in std]
    return np.array(means), np.array(stds)


def constants_words(mean: Array, std: Array) -> str:
    known = well_known(mean, std, 0.1) if len(mean) == len(std) and std.all() else None
    return f"mean {numbers(mean)}, std {numbers(std)}" + (f" ({known[0]})" if known else "")


def config_line(mean: Iterable[float], std: Iterable[float]) -> str:
    return f"rknn.config(mean_values=[{_of_one_type(mean)}], std_values=[{_of_one_type(std)}])"


def _of_one_type(values: Iterable[float]) -> str:
    """The toolkit refuses a list that mixes whole numbers and floats."""
    words = list(map(number, values))
    is_whole = [word.lstrip("-").isdecimal() for word in words]
    suffix = "" if all(is_whole) else ".0"
    return f"[{', '.join(word + suffix * flag for word, flag in zip(words, is_whole, strict=True))}]"
