"""Seeded pairs of a training and a deployment pipeline, with the faults between them."""

from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from .faults import FAMILIES, Fault, can_meet, plant, variants
from .labels import differs, labels_hold
from .photos import write_photo
from .pipeline import Pipeline, uniform
from .recipes import RECIPES, draw_deployment, draw_training, round_differently

_FAULT_COUNTS = (0, 1, 2, 3, 4, 0, 1, 2, 3, 1)
# These apply to few recipes or combine with few faults, so an even draw would leave them rare.
_WEIGHTS = {"padding": 4, "dtype": 2}


# A probe's own size, one pixel from it, nearly a probe's aspect ratio, and the smallest in use.
_BOUNDARY_SIZES = (
    (299, 299),
    (300, 298),
    (333, 500),
    (101, 59),
    (100, 60),
    (512, 288),
    (414, 125),
    (32, 32),
    (33, 47),
)


@dataclass(frozen=True)
class Pair:
    index: int
    recipe: str
    train: Pipeline
    deploy: Pipeline
    faults: tuple[Fault, ...]
    rounds_differently: bool
    states_constants: bool  # whether the user tells `check` what the NPU was given
    states_takes: bool  # a side that takes a bare array always states it
    brings_photo: bool
    correct: Pipeline  # the deployment before its faults were planted

    @property
    def families(self) -> frozenset[str]:
        return frozenset(fault.family for fault in self.faults)

    def write_photo(self, folder: Path) -> Path | None:
        """Write the user's own photo, if any. EXIF is an error only once such a photo shows it."""
        sideways = any(fault.name == "exif" for fault in self.faults)
        return write_photo(folder, sideways=sideways) if sideways or self.brings_photo else None

    def check_arguments(self, photo: Path | None) -> dict[str, Any]:
        """Give what a user would pass to `check`."""
        arguments: dict[str, Any] = {"data_format": self.deploy.data_format, "images": photo}
        for role, side in (("train", self.train), ("deploy", self.deploy)):
            arguments[role] = side
            if self.states_takes or side.takes in ("bgr", "rgb"):
                arguments[f"{role}_takes"] = side.takes
        if self.states_constants:
            npu = self.deploy.npu or uniform(0, 1, self.deploy.depth)
            arguments.update(mean_values=list(npu.mean), std_values=list(npu.std))
        return arguments


def _draw_faults(
    train: Pipeline, correct: Pipeline, count: int, rng: Random, plain: bool
) -> tuple[Fault, ...]:
    choices = {family: found for family in FAMILIES if (found := variants(family, train, correct))}
    while True:
        families = sorted(choices, key=lambda family: rng.expovariate(_WEIGHTS.get(family, 1)))
        faults = tuple(rng.choice(choices[family]) for family in families[:count])
        if not plain or (can_meet(faults) and labels_hold(train, correct, faults)):
            return faults


def _near_a_boundary(recipe: Pipeline, rng: Random) -> Pipeline:
    """Give the model a size that is one off a usual one, or that a probe has or nearly has."""
    off_by_one = recipe.width + rng.choice((-1, 1)), recipe.height + rng.choice((-1, 0, 1))
    width, height = off_by_one if recipe.fit == "line" or rng.random() < 0.5 else rng.choice(_BOUNDARY_SIZES)
    shorter = recipe.shorter_side and max(width, height) * recipe.shorter_side // recipe.width
    return replace(recipe, width=width, height=height, shorter_side=shorter)


def make_pair(seed: int | str, index: int, *, plain: bool = True) -> Pair:
    """Give one pair, which depends on no other, so that any can be run alone.

    A plain one has its recipe's own size, and only faults that each show beside the others.
    """
    rng = Random(f"{seed}/{index}")
    name = rng.choice(list(RECIPES))
    recipe = RECIPES[name] if plain or rng.random() < 0.6 else _near_a_boundary(RECIPES[name], rng)
    train, correct = draw_training(recipe, rng), draw_deployment(recipe, rng)
    if rng.random() < 0.25:  # only sides that both open the file can disagree about EXIF
        train, correct = replace(train, takes="path"), replace(correct, takes="path")
        correct = replace(correct, reader=train.reader)
    if differs(train, correct):
        raise AssertionError(f"pair {index} is faulty before any fault is planted: {correct}")
    faults = _draw_faults(train, correct, _FAULT_COUNTS[index % len(_FAULT_COUNTS)], rng, plain)
    planted = plant(correct, faults)
    deploy = round_differently(planted) if rng.random() < 0.2 else planted
    # Left unstated, the right constants are assumed. That is fair only if they are the right
    # ones, for an array of plain pixels or of finished values.
    assumable = not (deploy.host and deploy.npu) and all(
        fault.family not in ("normalization", "dtype") and "npu" not in fault.changes for fault in faults
    )
    return Pair(
        index,
        name,
        train,
        deploy,
        faults,
        rounds_differently=deploy != planted,
        states_constants=not assumable or rng.random() < 0.75,
        states_takes=rng.random() < 0.5,
        brings_photo=rng.random() < 0.1,
        correct=correct,
    )
