"""The words for what happens to a pixel's value: `channel-order`, `normalization` and `dtype`."""

import numpy as np

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import Difference
from preproc_guard.compare.pair import Pair
from preproc_guard.explain.words import Wording, color_words, nouns, overall_words
from preproc_guard.identify.measure.pixel_transform import CHROMA, Cast, PixelTransform
from preproc_guard.identify.recovered import Recovered
from preproc_guard.probes.patterns import GREY_LEVELS, GREYS
from preproc_guard.spec.constants import config_line, constants_words, numbers, tidy
from preproc_guard.targets.rknn.stage import Setting
from preproc_guard.words import counted

_FEED_PIXELS = "Feed the uint8 pixels: remove the host's own scaling."
_TO_FLOAT = "image = image.astype(np.float32)  # before subtracting, and do not cast back"
_SWAPPED_LUMA = (("luma",), ("luma with R and B swapped",))
_GREY_FIXES = {
    "luma": "image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)  # COLOR_RGB2GRAY if the image is RGB",
    "the mean of R, G and B": "image = image.mean(axis=2)",
}
_KEEP_UINT8 = "array = image.astype(np.uint8)  # keep the pixels unsigned, and leave mean and std to the NPU"
_CASTS: dict[Cast, tuple[str, str]] = {
    "signed": ("reads uint8 pixels as int8, so those from 128 up turn negative", _KEEP_UINT8),
    "wrapped": ("computes in 8-bit integers, so values wrap around", _TO_FLOAT),
    "clipped": ("computes in 8-bit integers, so values are clipped", _TO_FLOAT),
    "truncated": (
        "cuts scaled floats to whole numbers, so only a few levels survive",
        "array = array.astype(np.float32)  # or feed uint8 pixels, and leave mean and std to the NPU",
    ),
}


def channels(found: Difference, pair: Pair) -> Wording:
    assert pair.transforms
    (expected, observed), (who, reference), npu = pair.transforms, nouns(pair), pair.observed.npu
    wanted, given = color_words(expected), color_words(observed)
    if isinstance(found, kinds.ColorModel):
        fix = f"Convert the image as {reference} does, to {wanted}."
    else:
        fix = (_reorder if isinstance(found, kinds.ChannelSwap) else _convert)(expected, observed)
    setting = None
    if {wanted, given} == {"RGB", "BGR"} or (expected.names, observed.names) == _SWAPPED_LUMA:
        setting = npu.swap_red_and_blue()
    elif expected.names == ("luma",) or (
        expected.is_color and (not observed.is_color or CHROMA in observed.names)
    ):
        setting = npu.set_color(is_gray=not expected.is_color)
    evidence = f"A pure red image gives levels {_red(observed)}, against {_red(expected)}."
    return Wording(
        f"{who} feeds {given}, but {reference} uses {wanted}.", wanted, given, evidence, fix, setting
    )


def _red(transform: PixelTransform) -> str:
    return f"({', '.join(f'{255 * weight:.0f}' for weight in transform.mix[:, 0])})"


def _reorder(expected: PixelTransform, observed: PixelTransform) -> str:
    wanted, given = "".join(expected.names), "".join(observed.names)
    if {wanted, given} == {"RGB", "BGR"}:
        return (
            f"image = cv2.cvtColor(image, cv2.COLOR_{given}2{wanted})  # or drop a swap that is already there"
        )
    return f"image = image[:, :, {[observed.names.index(name) for name in expected.names]}]"


def _convert(expected: PixelTransform, observed: PixelTransform) -> str:
    if expected.is_color and len(observed.names) == 4:
        return "image = image[:, :, :3]  # drop the alpha channel"
    if expected.is_color:
        return f"Keep the image in colour, in {color_words(expected)} order: read it with cv2.IMREAD_COLOR."
    fix = _GREY_FIXES.get(expected.names[0], f"Make the grey image from {expected.names[0]}.")
    count = len(expected.names)
    return fix if count == len(observed.names) else f"{fix}\nGive the model {counted(count, 'channel')}."


def swap_at_some_sizes(found: Difference, pair: Pair) -> Wording:
    sizes = list(found.by_size or ())
    wanted, given = (color_words(size.transform) for size in pair.shared_sizes[sizes[0]])
    return Wording(
        f"At some source sizes {pair.observed.noun} feeds {given}, but {pair.expected.noun} uses {wanted}.",
        wanted,
        f"{given} for sources of {', '.join(map(str, sizes))}",
        "The scene's colours are exchanged there, and right at the other sizes.",
        "Convert the colours for every image, outside the branch that decides whether to resize.",
    )


def swap_between_alike(found: kinds.SwapBetweenAlike, pair: Pair) -> Wording:
    return Wording(
        "{}'s channels are in another order than {}'s.".format(*nouns(pair)),
        f"channels {sorted(found.order)}",
        f"channels {list(found.order)}",
        "In that order, the two outputs are the same picture at every probed size.",
        f"image = image[:, :, {list(found.order)}]  # or drop a swap that is already there",
    )


def constants(found: kinds.OtherConstants, pair: Pair) -> Wording:
    side, (mean, std) = pair.observed, tidy(*pair.expected.constants)
    is_raw = bool(side.transform and side.transform.is_raw)
    fix, setting = config_line(mean, std), side.npu.set_constants(list(mean), list(std))
    if not side.feeds_npu:
        fix = (
            f"transforms.Normalize(mean={numbers(mean / 255)}, std={numbers(std / 255)})  # after ToTensor()"
        )
    elif side.sample.output.pass_through:
        fix += "\nFeed the uint8 pixels, without pass-through."
    elif not is_raw:
        fix += f"\n{_FEED_PIXELS}"
    if setting and not is_raw:
        setting = Setting(f"{setting.lines}\n{_FEED_PIXELS}", side.info.location or setting.location)
    return Wording(
        found.fault.summary(*nouns(pair)),
        f"{overall_words(pair.expected)}, in 0-255 units",
        f"{overall_words(side)}, {_stages(side)}",
        found.given.evidence_against(found.right),
        fix,
        setting,
        is_in_code=not is_raw or side.name == "train",
    )


def _stages(side: Recovered) -> str:
    assert side.transform
    transform, (npu_mean, npu_std) = side.transform, side.npu_constants
    if side.npu.does_nothing or side.sample.output.pass_through:
        assumed = " (no NPU constants were given)" if side.npu.assumed else ""
        return f"all on the host{assumed}" if not transform.is_raw else "so none at all"
    if transform.is_raw:
        return f"on the NPU (from {side.npu.source})"
    gain = np.where(transform.gain == 0, 1, transform.gain)
    mean, std = tidy(-transform.offset / gain, 1 / gain)
    return (
        f"from mean {numbers(mean)}, std {numbers(std)} on the host, "
        f"then mean {numbers(npu_mean)}, std {numbers(npu_std)} on the NPU"
    )


def constants_between_alike(found: kinds.OtherConstants, pair: Pair) -> Wording:
    return Wording(
        found.fault.summary(*nouns(pair)),
        f"{constants_words(*found.right)}, after the host",
        constants_words(*found.given),
        "With the expected constants, the two outputs are the same picture at every probed size.",
        config_line(*found.right),
        is_in_code=False,
    )


def damaging_cast(_: Difference, pair: Pair) -> Wording:
    side = pair.observed if pair.observed.transform and pair.observed.transform.cast else pair.expected
    assert side.transform and side.transform.cast
    fault, fix = _CASTS[side.transform.cast]
    values = ", ".join(f"{side.responses[name][side.transform.live[0]]:.4g}" for name in GREYS)
    return Wording(
        f"{side.noun.capitalize()} {fault}.",
        "values that rise evenly with the pixel",
        f"{side.sample.image.dtype} values that do not",
        f"Greys of {', '.join(map(str, GREY_LEVELS))} come out as {values}.",
        fix,
    )


def shifted_int8(_: Difference, pair: Pair) -> Wording:
    summary = f"{nouns(pair)[0]} shifts its pixels into int8, and RKNN takes them as signed values."
    evidence = "Black arrives as -128, and the NPU's mean does not allow for that."
    return Wording(summary, "uint8 pixels, 0 to 255", "int8, -128 to 127", evidence, _KEEP_UINT8)


def unsupported_type(_: Difference, pair: Pair) -> Wording:
    dtype = str(pair.observed.sample.image.dtype)
    summary = f"{nouns(pair)[0]}'s array is {dtype}, which is no type for an image on the NPU."
    evidence = "For float64, rknn.inference logs an error and returns None."
    return Wording(summary, "uint8 or float32", dtype, evidence, "array = array.astype(np.float32)")


def passed_through(_: Difference, pair: Pair) -> Wording:
    held, taken = pair.observed.sample.output.array.dtype, pair.observed.sample.output.taken_as
    return Wording(
        f"The array holds {held}, but pass-through hands its bytes to a model that takes {taken}.",
        f"{taken} values, already normalised" + " and quantised" * ("int" in str(taken)),
        f"{held} values",
        "With inputs_pass_through, RKNN converts nothing.",
        "Leave out inputs_pass_through, and feed the uint8 pixels.",
    )


def constants_in_other_layout(found: kinds.ConstantsInOtherLayout, pair: Pair) -> Wording:
    side, has_planes = pair.expected if found.is_in_reference else pair.observed, found.step.holds_planes
    held, taken = ("planes", "interleaved pixels")[:: 1 if has_planes else -1]
    return Wording(
        f"{side.noun.capitalize()} normalises its {held} as if they were {taken}.",
        "one mean and std for each channel",
        "constants that cycle along each plane"
        if has_planes
        else "other constants in each third of the picture",
        f"Black comes out as {numbers(np.round(found.step.black, 3))} by turns, within every channel.",
        f"Take the channel of value i as {'i / (width * height)' if has_planes else 'i % 3'}.",
    )


def decoder(found: kinds.OtherDecoder, _: Pair) -> Wording:
    assert found.size
    return Wording(
        "The sides differ a little on JPEG photos, by about as much as two JPEG decoders do.",
        "the pixels that libjpeg gives by default",
        f"{found.size.mean:.1f} grey levels from them on average, and {found.size.max:.0f} at most",
        f"Replaying the recovered steps on {found.photo} leaves that. The decoder itself is not identified.",
        "It seldom matters. To confirm it, check the same photos as PNG. Decode with JDCT_ISLOW to "
        "remove it.",
    )
