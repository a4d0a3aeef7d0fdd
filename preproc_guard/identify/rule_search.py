"""Probing further sizes until the rounding rules that still fit no longer disagree."""

from dataclasses import replace
from functools import cache

import numpy as np

from preproc_guard.identify.geometry import identify
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.rules import fitting_rules
from preproc_guard.probes.probe import SourceSize
from preproc_guard.spec.fields import Size
from preproc_guard.spec.geometry import plan_geometry
from preproc_guard.spec.resize import Resize

_MOST_SIZES = 12
_RANDOM_SIZES = 120


def settle_rule(runner: ProbeRunner, side: Recovered, size: Size) -> tuple[Resize | None, Recovered]:
    """The simplest rule that fits, and the side with the sizes that it took."""
    rules = _rules(side)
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
        runner.probe_size(sources[index].turned() if is_turned else sources[index])
        side = identify(runner.sides[0].known)
        if not (rules := _rules(side)):
            return None, side
    return rules[0], side


def _rules(side: Recovered) -> list[Resize]:
    if rules := fitting_rules(side):
        return rules
    # Near 1:1, the class that fits the other sizes can mimic the true resampler under another plan.
    sizes = {
        source: replace(each, sampling=each.result.trial(False).on_grid(()) or each.sampling)
        for source, each in side.sizes.items()
    }
    return fitting_rules(replace(side, sizes=sizes))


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
            misses = [
                n
                for n in range(max(target // 2, 40), 2000)
                if number(n) * (number(target) / number(n)) != target
            ]
            for length in misses[:6]:
                sizes += [SourceSize(length, max(length * height // width, 40) + by) for by in (-9, 0, 9)]
                sizes += [SourceSize(max(length * width // height, 40) + by, length) for by in (-9, 0, 9)]
    return [each for each in dict.fromkeys(sizes) if min(each) >= 16 and each.width * each.height <= 9e6]
