"""What every family starts from, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from preproc_guard.compare.pair import Pair
from preproc_guard.repair.patch import CodePatch, WithheldError
from preproc_guard.repair.sharing import Sharing
from preproc_guard.repair.steps import ImagePath, ImageStep
from preproc_guard.repair.trace import Seen
from preproc_guard.targets.rknn.conversion_record import Conversion

Edit = Callable[[CodePatch], object]


@dataclass(frozen=True)
class Planted:
    """What a traced run was answered with, in the model's pixels."""

    source: tuple[int, int]
    xs: Sequence[float] = ()
    ys: Sequence[float] = ()
    widths: Sequence[float] = ()
    heights: Sequence[float] = ()


@dataclass(frozen=True)
class Case:
    pair: Pair
    path: ImagePath
    conversion: Conversion | None
    find_config: Callable[[], Seen | None]
    """The call of rknn.config. It may take a traced run of its own."""
    is_detector: bool
    planted: Planted | None = None

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing(self.path)

    def use_after(self, step: ImageStep) -> Seen:
        if use := self.path.use_after(step):
            return use
        raise WithheldError("There is no expression in which the step would change the model's input alone.")


@dataclass(frozen=True)
class Blame:
    site: Seen
    edits: Sequence[Edit] = ()
    """The likeliest first. Each is a whole fix."""
