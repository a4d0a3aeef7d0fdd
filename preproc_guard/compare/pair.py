"""Two recovered sides, and the differences that were found between them."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.compare.differences import HIDDEN_BY, AtSize, Difference
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.measure.pixel_transform import PixelTransform
from preproc_guard.identify.recovered import Recovered
from preproc_guard.probes.probe import SourceSize

_log = logging.getLogger(__name__)
_Pair = TypeVar("_Pair", bound="Pair")


@dataclass(frozen=True, eq=False)
class Pair:
    expected: Recovered
    observed: Recovered
    tolerance: float
    source_sizes: tuple[SourceSize, ...] = ()
    """Those that the user named."""
    differences: tuple[Difference, ...] = ()

    def searched(self: _Pair, *finders: Callable[[_Pair], Iterable[Difference]]) -> _Pair:
        """With what each finder yields in turn, but for what an earlier difference hides."""
        pair = self
        for find in finders:
            for found in find(pair):
                hiding = [each.code for each in pair.of(*HIDDEN_BY.get(type(found), ()))]
                _log.debug(
                    "%s: %s, of %s, hidden by %s", pair.observed.name, found.code, found.size, hiding or None
                )
                if not hiding:
                    pair = replace(pair, differences=(*pair.differences, found))
        return pair

    def of(self, *kinds: type[Difference]) -> list[Difference]:
        return [each for each in self.differences if isinstance(each, kinds)]

    def has_only(self, *kinds: type[Difference]) -> bool:
        return len(self.of(*kinds)) == len(self.differences)

    @property
    def errors(self) -> list[Difference]:
        return [each for each in self.differences if each.is_error]

    @property
    def sides(self) -> tuple[Recovered, Recovered]:
        return self.expected, self.observed

    @property
    def transforms(self) -> tuple[PixelTransform, PixelTransform] | None:
        expected, observed = self.expected.transform, self.observed.transform
        return (expected, observed) if expected and observed else None

    @property
    def both_resize(self) -> bool:
        return self.expected.resizes and self.observed.resizes

    @property
    def has_other_canvas(self) -> bool:
        """Training's size follows the source, and the model's cannot."""
        return self.expected.varies_in_size and self.observed.resizes and not self.observed.varies_in_size

    @property
    def right_shape(self) -> Shape:
        """What the model is fed once deployment does as training does."""
        if not self.expected.varies_in_size:
            return self.expected.shape
        stated = next(iter(self.observed.at_stated_sizes.values()), None)
        height, width, _ = self.observed.host(stated).shape if stated else self.observed.shape
        return Shape(height, width, self.expected.shape.channels)

    @property
    def values(self) -> int:
        return int(np.prod(self.expected.shape))

    @property
    def shared_sizes(self) -> dict[SourceSize, AtSize]:
        """By the observed side's source: those at which both resizes were handed an image of one shape."""
        return {
            observed.source: (expected, observed)
            for size, expected in self.expected.by_upright_size.items()
            if (observed := self.observed.by_upright_size.get(size))
        }

    @cached_property
    def channel_pairings(self) -> list[tuple[list[int], list[int]]]:
        """Expected and observed channels that may fairly be compared: by colour first, then by position."""
        assert self.transforms
        expected, observed = self.transforms
        by_color = [
            (expected.names.index(name), channel)
            for channel, name in enumerate(observed.names)
            if expected.names.count(name) == 1 and channel in observed.live
        ]
        by_position = [(channel, channel) for channel in observed.live if channel in expected.live]
        pairings = [by_color] if len(by_color) == len(expected.live) else []
        if len(expected.names) == 1:
            pairings += [[(0, channel)] for channel in observed.live]
        elif len(observed.names) == 1:
            pairings += [[(channel, 0)] for channel in expected.live]
        else:
            pairings.append(by_position)
        return [([one for one, _ in pairs], [other for _, other in pairs]) for pairs in pairings if pairs]

    def stats(self, errors: Array) -> DiffStats:
        return DiffStats.of(errors, self.tolerance)

    def stats_over_all(self, errors: Array, share: float = 1.0) -> DiffStats:
        """For a whole input, `share` of which differs as these errors do."""
        return self.stats(errors).over(self.values, share)
