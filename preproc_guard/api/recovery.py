"""Writing down the spec that a side implements, or saying why none does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from preproc_guard.errors import SideError
from preproc_guard.explain.words import color_words, outline_words, pad_words
from preproc_guard.findings.stats import ROUNDING_NOISE, DiffStats
from preproc_guard.identify import tolerances
from preproc_guard.identify.fixed_size import rule_at
from preproc_guard.identify.geometry import identify
from preproc_guard.identify.measure.pixel_transform import CHANNEL_NAMES
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.replay import Recipe
from preproc_guard.identify.rules import model_size, settle_rule
from preproc_guard.probes.probe import SourceSize
from preproc_guard.sides.base import Side
from preproc_guard.spec.constants import shortest, well_known
from preproc_guard.spec.fields import Size
from preproc_guard.spec.model import Color, Layout, Normalize, Spec
from preproc_guard.spec.resamplers import RESAMPLERS, ResamplerName
from preproc_guard.spec.resize import Resize
from preproc_guard.targets.rknn.stage import NO_NPU
from preproc_guard.words import counted

# Among the standard sizes, the extreme and the small ones all lie on their sides.
_UPRIGHT_SIZES = (SourceSize(211, 1151), SourceSize(29, 47))
_NO_RESIZE = {"fit": "none"}


@dataclass(frozen=True)
class Recovery:
    spec: Spec
    notes: tuple[str, ...]


class _CannotError(Exception):
    """Completes the sentence "No spec reproduces the side: ..."."""


def recover(side: Side, size: Size | None = None) -> Recovery:
    """`size` is the model's, for a side whose own follows the source."""
    try:
        with TemporaryDirectory(prefix="preproc-guard-") as folder:
            return _recover(ProbeRunner([ProbedSide("train", side)], Path(folder)), size)
    except _CannotError as error:
        raise SideError(f"Cannot write a spec for {side.info.label}: {error}") from None


def _recover(runner: ProbeRunner, fixed: Size | None) -> Recovery:
    (probed,) = runner.sides
    runner.study_base()
    probed.learn(npu=probed.side.info.npu or NO_NPU)
    runner.study_sizes(None)
    runner.repeat(probed, list(probed.known.results)[-4:])
    color = _color(probed.known)
    for source in _UPRIGHT_SIZES if probed.known.resizes else ():
        runner.probe_size(source)
    if probed.known.resizes and any(
        each.trace and each.trace.swapped for each in probed.known.results.values()
    ):
        for source in probed.known.results:
            runner.probe_size(source.rotated())
    side = identify(probed.known)
    _refuse_odd_sampling(side)
    size, notes = model_size(side) or fixed, list[str]()
    if size is None:
        raise _CannotError(
            "its output size varies with the source, and an RKNN model has one size. "
            "Pass the size that you convert at, as --size WxH."
        )
    if fixed not in (None, size):
        raise _CannotError(
            f"it always gives {side.size}. --size is for a side whose size follows the source."
        )
    geometry: dict[str, Any] = _NO_RESIZE
    if side.varies_in_size:
        geometry = _fixed_geometry(side, size, notes)
    elif side.resizes:
        rule, side = settle_rule(runner, side, size)
        if rule is None:
            raise _CannotError(
                f"its geometry ({outline_words(side.outline)}) follows no rule that a spec can state."
            )
        geometry = {**rule.stated(), **_pad(side)}
    fields = {
        "version": 1,
        "size": size,
        "color": color,
        "layout": _layout(side),
        "exif": "apply" if side.applies_exif else "ignore",
        "orientation": next(iter(side.sizes.values())).orientation,
        "normalize": _normalize(side),
    }
    specs = [Spec.model_validate({**fields, "resize": resize}) for resize in _resizes(side, geometry)]
    spec, error = _closest(specs, side)
    return Recovery(spec, (*notes, *_notes(side, spec, error)))


def _fixed_geometry(side: Recovered, size: Size, notes: list[str]) -> dict[str, Any]:
    if side.outline.fit not in ("letterbox", "resize"):
        raise _CannotError(f"its geometry ({outline_words(side.outline)}) has no form at a fixed size.")
    rule, agreeing = rule_at(side, size)
    scale = f"It scales {agreeing} of the {len(side.sizes)} probed sources exactly as the side does."
    if not agreeing:
        scale = "It scales no probed source as the side does, so validate the model at this size."
    notes.append(f"The side's size follows the source. This spec pads to {size.width}x{size.height}. {scale}")
    pad = _pad(side)
    if not pad:
        pad = {"pad_value": tuple(np.clip(np.rint(side.constants.mean), 0, 255).tolist())}
        notes.append("The side never pads, so the pad is assumed: its mean, at the bottom and the right.")
    return {**rule.stated(), **pad}


def _color(side: Recovered) -> Color:
    transform = side.transform
    if side.is_random:
        raise _CannotError("it answers the same image differently twice. Give the validation transform.")
    if side.stale is not None or side.steps:
        raise _CannotError("its array is scrambled or partly stale. `preproc-guard check` says how.")
    if transform is None or transform.curve is not None:
        raise _CannotError("its values are not one mean and std applied to each pixel.")
    if transform.cast:
        raise _CannotError(f"its values are damaged by their integer type ({transform.cast}).")
    if side.info.color_undecided:
        raise _CannotError(
            "it takes a bare array. Say which order with --train-takes bgr or --train-takes rgb."
        )
    colors = {names: color for color, names in CHANNEL_NAMES.items()}
    if transform.names not in colors:
        raise _CannotError(
            f"its channels hold {color_words(transform)}, and a spec knows RGB, BGR and one of luma."
        )
    if (transform.gain < 0).any():
        raise _CannotError("it inverts the image.")
    if not side.resizes and not side.failures and side.info.model_shape is None:
        raise _CannotError("it never resizes, so it does not show the model's size.")
    return colors[transform.names]


def _refuse_odd_sampling(side: Recovered) -> None:
    is_mostly_known = 2 * sum(each.sampling.certainty == "exact" for each in side.sizes.values()) > len(
        side.sizes
    )
    for source, result in side.results.items():
        size = side.sizes.get(source)
        # A long line can leave too thin a picture to measure. The finished spec is still tried on it.
        if size is None and side.sizes and (not result.trace or result.trace.is_thin):
            continue
        if size is None:
            raise _CannotError(f"its output for a {source} source is no resize, crop or pad of it.")
        if size.border:
            raise _CannotError(
                f"it pads with {pad_words(replace(size, pad=None))}, and a spec pads with one value."
            )
        if size.sampling.certainty != "exact" and not (size.is_narrow and is_mostly_known):
            raise _CannotError(
                f"no known resampler gives its pixels for a {source} source (the nearest is "
                f"{size.sampling.resamplers[0]}). It may sharpen or blur, resize twice, or use fx= or a warp."
            )
    if len({size.orientation for size in side.sizes.values() if not size.is_narrow}) > 1:
        raise _CannotError("it rotates some images and not others.")


def _pad(side: Recovered) -> dict[str, Any]:
    padded = side.widest_pad
    if padded is None or padded.pad is None:
        return {}
    values = tuple(shortest(value, 2e-4 + _precision(side) / 2) for value in padded.pad)
    if not all(0 <= value <= 255 for value in values):
        raise _CannotError(f"it pads with {values}, which lies outside the pixel range 0 to 255.")
    return {"pad_value": values[:1] if len(set(values)) == 1 else values}


def _precision(side: Recovered) -> float:
    """In grey levels."""
    assert side.transform
    return (0.25 if side.sample.image.dtype == np.float16 else 5e-4) + side.transform.slack


def _layout(side: Recovered) -> Layout:
    sample = side.sample
    # Pixels for RKNN, or on their way to ToTensor, are channels-last whatever the model takes.
    if side.info.feeds_npu or sample.image.dtype.kind in "ui":
        return "nchw"
    return sample.layout or "nchw"


def _normalize(side: Recovered) -> Normalize:
    mean, std = side.constants
    within = _precision(side)
    if known := well_known(mean, std, max(within, 0.01)):
        return Normalize(units="0-1", mean=tuple(known[1]), std=tuple(known[2]))

    def in_units(scale: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
        means = tuple(shortest(float(value) / scale, within / 2 / scale) for value in mean)
        return means, tuple(shortest(float(value) / scale, within / 2 * value / 255 / scale) for value in std)

    unit, pixel = in_units(255), in_units(1)
    if len(str(unit)) <= len(str(pixel)):
        return Normalize(units="0-1", mean=unit[0], std=unit[1])
    return Normalize(units="0-255", mean=pixel[0], std=pixel[1])


def _resizes(side: Recovered, geometry: dict[str, Any]) -> Iterator[Resize]:
    """The geometry with each resampler of the measured class."""
    if geometry["fit"] == "none" or geometry.get("rescale") is False:
        yield Resize.model_validate(geometry)
        return
    resizing = [size for size in side.sizes.values() if size.plan.resizes]
    # Each size's own class, before the other sizes narrowed it: `enlarge_with` may be any member.
    classes = [
        (size.plan.shrinks, size.result.trial(False).on_grid(()) or size.sampling) for size in resizing
    ]
    shrinking, enlarging = (
        [n for n in RESAMPLERS if all(n in each.resamplers for way, each in classes if way == shrinks)]
        for shrinks in (True, False)
    )
    if not shrinking or not enlarging:
        raise _CannotError("it changes resampler with the source's size, by a rule that a spec cannot state.")
    only_shrinks = all(size.plan.shrinks for size in resizing)
    choices: list[tuple[ResamplerName, ResamplerName | None]] = [
        (n, None) for n in shrinking if n in enlarging
    ]
    if not only_shrinks:
        choices += [(name, other) for name, other in product(shrinking, enlarging) if name != other]
    for name, other in choices:
        has_floats = any(RESAMPLERS[each].gives_floats for each in (name, other) if each)
        for round_pixels in (False, True) if has_floats else (False,):
            sampling = {"interpolation": name, "enlarge_with": other, "round_pixels": round_pixels}
            yield Resize.model_validate({**geometry, **sampling})


def _closest(specs: list[Spec], side: Recovered) -> tuple[Spec, float]:
    """The first spec that gives the side's bytes on every unseen scene, else the nearest, with its error."""
    assert side.transform
    # At a fixed size the canvas is another, so there only the pixels on the side's own are compared.
    own = {source: size.plan for source, size in side.sizes.items()} if side.varies_in_size else {}
    sizes = sorted(own or side.results, key=lambda size: size.width * size.height)
    scenes = [side.results[size].holdouts[0] for size in sizes]
    outputs = [(scene.image.pixels(), side.transform.image_levels(scene.host)) for scene in scenes]
    best, least = specs[0], DiffStats(1, np.inf)
    for spec in specs:
        total = DiffStats()
        for source, levels in outputs:
            replayed = Recipe.of_spec(spec, at := SourceSize.of(source), own.get(at)).replay(source)
            total += DiffStats.of(replayed - levels, ROUNDING_NOISE)
            # A later spec must be clearly better, so that noise does not pick an exotic one.
            if total.sum > 0.9 * least.sum:
                break
        else:
            best, least = spec, total
            if total.max <= tolerances.SAME_BYTES:
                break
    if least.max > 2 * ROUNDING_NOISE or least.is_error:
        raise _CannotError(
            f"the nearest one still differs by up to {least.max:.0f} grey levels on unseen images. "
            "It has a step that no spec field describes."
        )
    return best, least.max


def _notes(side: Recovered, spec: Spec, error: float) -> Iterator[str]:
    where = f"at {counted(len(side.results), 'source size')}"
    if error <= tolerances.SAME_BYTES and side.varies_in_size:
        yield f"Its resampler and constants give the side's own values on unseen images, {where}."
    elif error <= tolerances.SAME_BYTES:
        yield f"The spec gives the side's own values on unseen images, {where}."
    else:
        yield (
            f"No known resampler gives the side's exact bytes. {spec.resize.interpolation or 'This spec'} "
            f"is the nearest: its worst error on unseen images, {where}, is {error:.2g} of 255."
        )
    if side.npu is NO_NPU and side.gives_pixels:
        yield "The side does not normalise. If later code does, write its mean and std under `normalize`."
    if spec.layout != side.sample.layout:
        yield "The side does not show the model's layout, so `layout: nchw` is assumed, as PyTorch has it."
    if side.applies_exif is None:
        yield "The side does not read files, so `exif: ignore` is assumed."
    if side.failures:
        failed = ", ".join(map(str, side.failures))
        yield f"The side gave nothing for sources of {failed}, so those were not checked."
