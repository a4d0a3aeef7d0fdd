"""What every reader gives, and what they all refuse."""

from collections.abc import Sequence
from dataclasses import dataclass

from preproc_guard.errors import SpecError
from preproc_guard.spec.model import Spec

MEASURE_INSTEAD = "Wrap the steps in a function and run `preproc-guard init --train file.py:function`."


@dataclass(frozen=True)
class ImportedRecipe:
    spec: Spec
    notes: Sequence[str] = ()
    """What was assumed, and where the library departs from the spec."""
    shows_normalization: bool = True
    """False where the mean and std may be left to other code."""
    shows_color: bool = True
    why_no_verdict: str | None = None
    """Set where a correct deployment could fail a check against the spec."""


class SizeNeededError(SpecError):
    """The recipe's size follows the source, and none was given."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} An NPU model needs a fixed one: give `init` the model's, as --size WxH.")


@dataclass(frozen=True)
class UnreadValue:
    """Stands for what only running the file would give. It is an error only if the recipe depends on it."""

    where: str

    def refusal(self, what: str) -> SpecError:
        return SpecError(f"{what} depends on code that is not run ({self.where}). {MEASURE_INSTEAD}")
