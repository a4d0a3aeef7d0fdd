"""The NPU's input stage: `(x - mean) / std`, by channel position, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from preproc_guard.errors import PreprocGuardError


class Setting(NamedTuple):
    """Lines for the file that configures a stage, and where they go."""

    lines: str
    location: str


@dataclass(frozen=True)
class NpuStage:
    """A stage with a config file of its own gives `Setting`s, so that fixes are in that file's terms."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    source: str
    """Where the constants came from, in words for the report."""
    assumed: bool = False

    @property
    def does_nothing(self) -> bool:
        return all(value == 0 for value in self.mean) and all(value == 1 for value in self.std)

    def for_channels(self, count: int) -> "NpuStage":
        """The same stage with one value per channel. A lone value stands for all."""
        mean, std = ((values * count)[:count] for values in (self.mean, self.std))
        return replace(self, mean=mean, std=std)

    def refuse_other_channels(self, *counts: int) -> None:
        if stated := {len(self.mean), len(self.std)} - {1, *counts}:
            raise PreprocGuardError(
                f"The NPU's constants from {self.source} are for {max(stated)} channels, "
                f"but the input has {counts[0]}."
            )

    @property
    def multiplies(self) -> bool:
        """Whether it is configured with 1 / std."""
        return False

    def set_constants(self, mean: Sequence[float], std: Sequence[float]) -> Setting | None:
        return None

    def swap_red_and_blue(self) -> Setting | None:
        return None

    def set_color(self, is_gray: bool) -> Setting | None:
        return None

    def set_pad(self, pixel: Sequence[float]) -> Setting | None:
        return None


NO_NPU = NpuStage((0.0,), (1.0,), "none")
