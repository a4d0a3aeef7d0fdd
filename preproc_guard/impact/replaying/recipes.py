"""A side's recipe at any source size: by its recovered rule where that holds, else by probing that size."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from preproc_guard.arrays import Array
from preproc_guard.errors import SideError
from preproc_guard.findings.stats import ROUNDING_NOISE, DiffStats
from preproc_guard.identify.geometry import identify
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.recovered import Recovered
from preproc_guard.identify.replay import Recipe
from preproc_guard.identify.rules import fitting_rules, model_size
from preproc_guard.identify.sizes import RecoveredSize
from preproc_guard.impact.scene import NoFigureError, PreparedPhoto
from preproc_guard.pixels.orientation import orient
from preproc_guard.probes.patterns import PER_SIZE
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.spec.geometry import Plan, plan_geometry
from preproc_guard.spec.resamplers import ResamplerName
from preproc_guard.spec.resize import Resize

_SIZES_REMEMBERED = 256
_MOST_PLANS = 4


@dataclass(frozen=True)
class FittedRecipe:
    recipe: Recipe
    is_exact: bool
    """False where only its geometry is known."""


class Replayer:
    """Recipes here take the upright picture: any turn before the resize has been made."""

    def __init__(self, side: Recovered, probed: ProbedSide, reference: "Replayer | None" = None) -> None:
        """`reference` only breaks ties, where samples lie between whole-pixel plans."""
        self._side, self._runner, self._reference = side, probed, reference
        self._latest: tuple[PreparedPhoto, FittedRecipe] | None = None
        self._probed = lru_cache(_SIZES_REMEMBERED)(self._probe)

    @cached_property
    def usual(self) -> RecoveredSize:
        sizes = list(self._side.sizes.values())
        if len({size.orientation for size in sizes}) != 1:
            raise NoFigureError(f"{self._side.noun} does not rotate all images alike")
        return self._side.widest_pad or sizes[0]

    @cached_property
    def rules(self) -> list[Resize]:
        return fitting_rules(self._side)

    @property
    def has_patterned_border(self) -> bool:
        return any(size.border for size in self._side.sizes.values())

    def upright(self, pixels: Array) -> Array:
        return orient(pixels, self.usual.recipe.orientation)

    def planned(self, rule: Resize, source: SourceSize) -> Plan:
        size = model_size(self._side)
        assert size
        return plan_geometry(rule, size, *source)

    def resampler_for(self, plan: Plan, like: Recipe) -> ResamplerName:
        """For a plan that the side never made itself. Some code picks its resampler by direction."""
        if like.plan.resizes and like.plan.shrinks == plan.shrinks:
            return like.resampler
        return self._resamplers(plan)[0]

    def for_size_of(self, upright: Array) -> Recipe:
        """For a picture that the side never saw, so there is nothing to compare the recipe with."""
        recipe = None if self.usual.recipe.shifts else next(self._candidates(upright), None)
        return recipe or self._measured(upright).recipe

    def fit(self, answer: PreparedPhoto) -> FittedRecipe:
        if self._latest is None or self._latest[0] is not answer:
            self._latest = answer, self._fit(answer)
        return self._latest[1]

    def reproduces(self, recipe: Recipe, answer: PreparedPhoto) -> bool:
        transform, host = self.usual.transform, answer.side.host(answer.buffer)
        replayed = self.usual.as_output(recipe.replay(self.upright(answer.photo.pixels())))
        if replayed.shape != host.shape:
            return False
        return not DiffStats.of(
            transform.image_levels(host) - replayed, ROUNDING_NOISE + transform.slack
        ).is_error

    def _fit(self, answer: PreparedPhoto) -> FittedRecipe:
        upright = self.upright(answer.photo.pixels())
        for recipe in self._candidates(upright):
            if self.reproduces(recipe, answer):
                return FittedRecipe(recipe, is_exact=True)
        return self._measured(upright)

    def _candidates(self, upright: Array) -> Iterator[Recipe]:
        if known := self._side.by_upright_size.get(SourceSize.of(upright)):
            yield replace(known.recipe, orientation="none")
        plans = dict.fromkeys(self.planned(rule, SourceSize.of(upright)) for rule in self.rules)
        for plan in list(plans)[:_MOST_PLANS]:
            for name in self._resamplers(plan):
                yield replace(self.usual.recipe, orientation="none", plan=plan, resampler=name, shifts=None)

    def _resamplers(self, plan: Plan) -> list[ResamplerName]:
        """Commonest first."""
        sizes = [size for size in self._side.sizes.values() if size.plan.resizes]
        alike = [size for size in sizes if size.plan.shrinks == plan.shrinks] or sizes or [self.usual]
        return [name for name, _ in Counter(size.sampling.resamplers[0] for size in alike).most_common()]

    def _measured(self, upright: Array) -> FittedRecipe:
        size = SourceSize.of(upright)
        known = self._side.by_upright_size.get(size)
        fit = self._fit_of(known) if known else self._probed(size)
        if fit is None:
            raise NoFigureError(f"{self._side.noun}'s resize cannot be measured for a {size} source")
        return fit

    def _probe(self, size: SourceSize) -> FittedRecipe | None:
        source = size if self.usual.upright_size == self.usual.source else size.rotated()
        with TemporaryDirectory(prefix="preproc-guard-") as folder:
            probes = [Probe(pattern, source, Path(folder)) for pattern in PER_SIZE]
            try:
                result = self._runner.measure_size(probes[-1], self._runner.run_all(probes))
            except SideError:
                return None
            measured = identify(
                replace(self._side, results={source: result}), self.usual.rotated_last
            ).sizes.get(source)
        if measured and measured.sampling.shifts and self._reference and self._reference.rules:
            hint = self._reference.planned(self._reference.rules[0], size)
            sampling = measured.result.trial(measured.rotated_last).off_grid(hint)
            measured = replace(measured, sampling=sampling or measured.sampling)
        return self._fit_of(measured) if measured else None

    def _fit_of(self, size: RecoveredSize) -> FittedRecipe:
        # One size alone may hide the resampler, which the others showed.
        names = size.sampling.resamplers
        name = next((each for each in self._resamplers(size.plan) if each in names), names[0])
        recipe = replace(size, sampling=size.sampling.narrowed([name])).recipe
        return FittedRecipe(replace(recipe, orientation="none"), not size.is_unknown)
