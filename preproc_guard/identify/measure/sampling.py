"""How a side resizes one source size: the plans and resamplers that fit both axes."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from preproc_guard.identify import tolerances
from preproc_guard.identify.measure.grids import Shift, nearest_plan
from preproc_guard.identify.measure.kernels import AxisTrial, Match
from preproc_guard.identify.measure.traces import AxisTrace
from preproc_guard.spec.geometry import AxisPlan, Plan
from preproc_guard.spec.resamplers import RESAMPLERS, ResamplerName

_log = logging.getLogger(__name__)
Certainty = Literal["exact", "ties", "off-grid", "filtered", "unknown"]


@dataclass(frozen=True)
class Resampling:
    certainty: Certainty
    x: tuple[Match, ...]
    y: tuple[Match, ...]
    """Best first. Where the resampler is unknown, each holds only the nearest known one."""

    @property
    def plan(self) -> Plan:
        return Plan(self._best[0].plan, self._best[1].plan)

    @property
    def shifts(self) -> tuple[Shift, Shift] | None:
        x, y = self._best
        return (x.shift, y.shift) if x.shift and y.shift else None

    @cached_property
    def resamplers(self) -> tuple[ResamplerName, ...]:
        """The class that no probe at this size tells apart, commonest first."""
        names = {match.resampler for match in self.x} & {match.resampler for match in self.y}
        return tuple(name for name in RESAMPLERS if name in names)

    @cached_property
    def _best(self) -> tuple[Match, Match]:
        x, y = (next(m for m in axis if m.resampler == self.resamplers[0]) for axis in (self.x, self.y))
        return x, y

    def plans(self) -> tuple[list[AxisPlan], list[AxisPlan]]:
        """For each axis, the plans that the probes cannot tell apart."""

        def best(axis: tuple[Match, ...]) -> list[AxisPlan]:
            limit = axis[0].tie_break_cost + tolerances.SAME_PLAN_COST
            return list(dict.fromkeys(match.plan for match in axis if match.tie_break_cost <= limit))

        return best(self.x), best(self.y)

    def narrowed(self, names: Collection[ResamplerName]) -> "Resampling":
        x, y = (tuple(match for match in axis if match.resampler in names) for axis in (self.x, self.y))
        return replace(self, x=x, y=y)

    def preferring(self, fits_first: bool) -> "Resampling":
        """Only the plans of one order, on each axis where every resampler of the class has such a plan."""

        def of(axis: tuple[Match, ...]) -> tuple[Match, ...]:
            kept = tuple(match for match in axis if match.plan.fits_first == fits_first or _fills(match.plan))
            return kept if {match.resampler for match in kept} >= set(self.resamplers) else axis

        return replace(self, x=of(self.x), y=of(self.y))


def _fills(plan: AxisPlan) -> bool:
    """The whole source fills the whole output, which either order gives."""
    return not plan.fits_first and (plan.offset, plan.resized) == (0, plan.size)


class SizeTrial:
    """Tries ever looser explanations of one size's two axes."""

    def __init__(self, x: AxisTrace, y: AxisTrace) -> None:
        self._axes = (AxisTrial(x, y), AxisTrial(y, x))
        self._among: dict[tuple[ResamplerName, ...], Resampling | None] = {}

    @property
    def shrinks(self) -> bool:
        return any(axis.trace.line.step > 1.002 for axis in self._axes)

    def on_grid(self, likely: tuple[ResamplerName, ...]) -> Resampling | None:
        """`likely` is the class that fitted other sizes. Trying it alone first saves most of the search."""
        if likely not in self._among:
            self._among[likely] = self._agree("exact", [axis.exact(likely) for axis in self._axes])
        return self._among[likely] or self._among_all

    @cached_property
    def _among_all(self) -> Resampling | None:
        exact = [axis.exact() for axis in self._axes]
        return self._agree("exact", exact) or self._agree(
            "ties", [found + axis.apart_from_ties() for found, axis in zip(exact, self._axes, strict=True)]
        )

    def off_grid(self, hint: Plan | None) -> Resampling | None:
        plans = self._nearest_plans(hint)
        return self._agree(
            "off-grid", [axis.off_grid(plan) for axis, plan in zip(self._axes, plans, strict=True)]
        )

    def filtered(self, after_only: bool = False) -> Resampling | None:
        return self._agree("filtered", [axis.filtered(after_only) for axis in self._axes])

    def unknown(self, hint: Plan | None) -> Resampling:
        pairs = list(zip(self._axes, self._nearest_plans(hint), strict=True))
        name = min(RESAMPLERS, key=lambda name: sum(axis.misfit_of(plan, name) for axis, plan in pairs))
        x, y = (Match(plan, name, axis.misfit_of(plan, name)) for axis, plan in pairs)
        return Resampling("unknown", (x,), (y,))

    def _nearest_plans(self, hint: Plan | None) -> tuple[AxisPlan, AxisPlan]:
        x, y = (axis.trace for axis in self._axes)
        return nearest_plan(x, hint.x if hint else None), nearest_plan(y, hint.y if hint else None)

    def _agree(self, certainty: Certainty, found: Sequence[list[Match]]) -> Resampling | None:
        """The resamplers that fit both axes about as well as the best one does."""
        misfits = [{m.resampler: m.misfit for m in sorted(axis, key=lambda m: -m.misfit)} for axis in found]
        totals = {
            name: misfit + misfits[1][name] for name, misfit in misfits[0].items() if name in misfits[1]
        }
        if not totals:
            return None
        bound = tolerances.SAME_CLASS * min(totals.values()) + sum(
            0.08 + axis.sampling_error + axis.trace.slack / 3 for axis in self._axes
        )
        _log.debug(
            "A class holds misfits up to %.2f, of %s", bound, {n: round(t, 2) for n, t in totals.items()}
        )
        edges = {
            name: max(min(m.edge_misfit for m in axis if m.resampler == name) for axis in found)
            for name, total in totals.items()
            if total <= bound
        }
        totals = {
            name: totals[name] for name in edges if edges[name] <= min(edges.values()) + tolerances.SAME_EDGE
        }
        kept = (
            [match for match in axis if totals.get(match.resampler, bound + 1) <= bound] for axis in found
        )
        x, y = (tuple(sorted(axis, key=lambda match: match.tie_break_cost)) for axis in kept)
        return Resampling(certainty, x, y)
