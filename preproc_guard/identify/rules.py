"""Finding the `resize` section whose geometry is the one measured at every size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any, get_args

import numpy as np

from preproc_guard.identify.geometry import identify
from preproc_guard.identify.measure.kernels import Match
from preproc_guard.identify.outline import extent
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.fields import MAX_MODEL_SIDE, Size
from preproc_guard.spec.geometry import AxisPlan, plan_geometry
from preproc_guard.spec.resize import Anchor, Arithmetic, Resize, Rounding

Fields = dict[str, Any]
_MULTIPLES = [Size(height=h, width=w) for h, w in (*product((1, 2, 4), repeat=2), (8, 8), (16, 16), (32, 32))]


def model_size(side: Recovered) -> Size | None:
    size = side.outline.size if side.sizes else None
    return Size(height=size.height, width=size.width) if size and max(size) <= MAX_MODEL_SIDE else None


def fitting_rules(side: Recovered) -> list[Resize]:
    """The simplest rule that fits, then the rivals that differ from it in how they round. Or none."""
    measured, size = list(side.sizes.values()), model_size(side)
    if size is None:
        return []
    for fields in _scalings(measured):
        resampler = {} if fields.get("rescale") is False else {"interpolation": "opencv-linear"}
        scaling = Resize.model_validate({**fields, **resampler})
        if not all(_is_close(scaling, size, each) for each in measured):
            continue
        sized = _simplest_first(
            r for r in _sizings(scaling, measured) if _fits(r, size, measured, placed=False)
        )
        # Several sizings fit only where they give the same lengths, so a few stand for all.
        for rule in sized[:4]:
            placings = [p for p in _placings(rule) if _fits(rule.model_copy(update=p), size, measured)]
            if placings:
                rules = _simplest_first(rule.model_copy(update=placing) for placing in placings)
                placing = {field: getattr(rules[0], field) for field in placings[0]}
                return rules + [other.model_copy(update=placing) for other in sized]
    return []


def _simplest_first(rules: Iterator[Resize]) -> list[Resize]:
    return sorted(rules, key=lambda rule: len(rule.stated()))


def _scalings(measured: Sequence[RecoveredSize]) -> Iterator[Fields]:
    yield {"fit": "stretch"}
    yield {"fit": "crop", "rescale": False}
    plans = [each.plan for each in measured if each.plan.resizes]
    # An axis that sets the scale is as short as it ever gets. A small window rounds too coarsely to say.
    plans = [p for p in plans if min(p.x.span, p.y.span) > 200 or not p.fits_first] or plans
    if not plans:
        return
    widths = _lengths_near(min(extent(plan.x) for plan in plans))
    heights = _lengths_near(min(extent(plan.y) for plan in plans))
    goals = [Size(height=height, width=width) for height, width in product(heights, widths)]
    scalings: list[Fields] = [{"fit": "letterbox"}, {"fit": "letterbox", "fill_height": True}]
    scalings += [
        {"fit": "crop", "shorter_side": side}
        for side in dict.fromkeys(min(widths, heights) + max(widths, heights))
    ]
    scalings += [{"fit": "crop"}]
    scalings += [
        {"fit": "crop", "scale_to": goal, "keep_aspect": keep} for keep in (False, True) for goal in goals
    ]
    for order, upscale, scaling in product(("resize-first", "fit-first"), (True, False), scalings):
        yield {**scaling, "order": order, "upscale": upscale}


def _lengths_near(length: float) -> list[int]:
    nearest = round(length)
    lengths = (nearest, nearest + 1, nearest - 1, nearest + 2, nearest + 3)
    return [each for each in lengths if 1 <= each <= MAX_MODEL_SIDE]


def _sizings(rule: Resize, measured: Sequence[RecoveredSize]) -> Iterator[Resize]:
    if rule.fit == "stretch" or not rule.rescale:
        yield rule
        return
    multiples = [
        multiple
        for multiple in (_MULTIPLES if rule.order == "resize-first" else _MULTIPLES[:1])
        if all(
            _divides(multiple.width, each.sampling.x) and _divides(multiple.height, each.sampling.y)
            for each in measured
        )
    ]
    for multiple, rounding, arithmetic in product(multiples, get_args(Rounding), get_args(Arithmetic)):
        for pin_side in (False,) if arithmetic == "exact" or rule.order == "fit-first" else (False, True):
            fields = {"size_multiple": multiple, "size_rounding": rounding, "arithmetic": arithmetic}
            yield rule.model_copy(update={**fields, "pin_side": pin_side})


def _divides(multiple: int, matches: Sequence[Match]) -> bool:
    return any(match.plan.resized % multiple == 0 or match.plan.resized == 1 for match in matches)


def _placings(rule: Resize) -> Iterator[Fields]:
    if rule.fit == "stretch":
        yield {}
        return
    for anchor in get_args(Anchor):
        is_corner = "-" in anchor
        for multiple in (1,) if is_corner else (1, 2):
            for rounding in (rule.offset_rounding,) if is_corner else ("floor", "round", "ceil"):
                yield {"anchor": anchor, "offset_multiple": multiple, "offset_rounding": rounding}


def _axes(rule: Resize, size: Size, measured: RecoveredSize) -> Iterator[tuple[AxisPlan, list[AxisPlan]]]:
    plan = plan_geometry(rule, size, *measured.upright_size)
    yield plan.x, [match.plan for match in measured.sampling.x]
    yield plan.y, [match.plan for match in measured.sampling.y]


def _is_close(rule: Resize, size: Size, measured: RecoveredSize) -> bool:
    """Whether some rounding of this rule could give the measured scale."""

    def is_close(ours: AxisPlan, theirs: AxisPlan) -> bool:
        rounded_down = 31 if theirs.resized % 8 == 0 else 3
        reach = 1.5 + 1.5 * extent(ours) / ours.span * (
            ours.span != ours.source or theirs.span != theirs.source
        )
        return -reach <= extent(ours) - extent(theirs) <= reach + rounded_down

    return all(any(is_close(ours, plan) for plan in theirs) for ours, theirs in _axes(rule, size, measured))


def _fits(rule: Resize, size: Size, measured: Sequence[RecoveredSize], placed: bool = True) -> bool:
    def fits(ours: AxisPlan, theirs: AxisPlan) -> bool:
        return ours == theirs if placed else (ours.span, ours.resized) == (theirs.span, theirs.resized)

    axes = (axis for each in measured for axis in _axes(rule, size, each))
    return all(any(fits(ours, plan) for plan in theirs) for ours, theirs in axes)


_MOST_SIZES = 12
_RANDOM_SIZES = 120


def settle_rule(runner: ProbeRunner, side: Recovered, size: Size) -> tuple[Resize | None, Recovered]:
    """The simplest rule that fits, and the side with the sizes that it took."""
    rules, side = _rules(side)
    if not rules:
        return None, side
    sources = _telling_sizes(size, rules[0])

    @cache
    def plans_of(rule: Resize) -> list[int]:
        return [hash(plan_geometry(rule, size, *source)) for source in sources]

    is_turned = any(each.upright_size != each.source for each in side.sizes.values())
    untried = np.ones(len(sources), bool)
    for _ in range(_MOST_SIZES):
        table = np.array([plans_of(rule) for rule in rules])
        dissent = (table != table[0]).sum(axis=0) * untried
        if not dissent.any():
            break
        untried[index := int(dissent.argmax())] = False
        runner.probe_size(sources[index].rotated() if is_turned else sources[index])
        rules, side = _rules(identify(runner.sides[0].known))
        if not rules:
            return None, side
    return rules[0], side


def _rules(side: Recovered) -> tuple[list[Resize], Recovered]:
    """With the sizes that they fit. The finished spec is tried on the others too, so none goes unchecked."""
    exact = {source: each for source, each in side.sizes.items() if each.sampling.certainty == "exact"}
    # Near 1:1, the class that fits the other sizes can mimic the true resampler under another plan.
    widened = {
        source: replace(each, sampling=each.result.trial(False).on_grid(()) or each.sampling)
        for source, each in exact.items()
    }
    # A few source pixels, much enlarged, can fit a wrong plan by chance.
    sure = {source: each for source, each in widened.items() if not each.is_narrow}
    options = (replace(side, sizes=sizes) for sizes in (exact, widened, sure) if sizes)
    return next(((rules, each) for each in options if (rules := fitting_rules(each))), ([], side))


def _telling_sizes(size: Size, rule: Resize) -> list[SourceSize]:
    """Whole multiples of the targets, which scale the other side to exact halves, then random sizes."""
    goal = rule.scale_to or size
    width, height = rule.shorter_side or goal.width, rule.shorter_side or goal.height
    sizes = []
    for odd in (1, 3):
        sizes += [SourceSize(2 * width, height // 2 * 2 + odd), SourceSize(width // 2 * 2 + odd, 2 * height)]
        sizes += [
            SourceSize(2 * width, 3 * height // 2 * 2 + odd),
            SourceSize(3 * width // 2 * 2 + odd, 2 * height),
        ]
    random = np.random.RandomState(0)
    stretches = np.exp(random.uniform(-0.9, 0.9, (_RANDOM_SIZES, 2)))
    sizes += [SourceSize(*map(int, np.clip(stretch * (width, height), 40, 2000))) for stretch in stretches]
    # Where a product of floats misses a whole number, the arithmetics part.
    for number in (float, np.float32):
        for target in (width, height):
            lengths = range(max(target // 2, 40), 2000)
            misses = [n for n in lengths if number(n) * (number(target) / number(n)) != target]
            for length in misses[:6]:
                sizes += [SourceSize(length, max(length * height // width, 40) + by) for by in (-9, 0, 9)]
                sizes += [SourceSize(max(length * width // height, 40) + by, length) for by in (-9, 0, 9)]
    return [each for each in dict.fromkeys(sizes) if min(each) >= 16 and each.width * each.height <= 9e6]
