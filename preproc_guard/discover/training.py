"""What stands for a deployment's training: a recipe in the project, or a guessed preset.

Among several recipes, a spec wins, then a file with the model's name, then the nearest. A guess comes from
the names of the model, the script and its folders, and then from words in the code and the README. Its size
comes from the model file, or else from the code.
"""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from preproc_guard.discover.guessing import (
    at_size,
    could_take,
    guess_preset,
    is_of_a_detector,
    size_in_name,
)
from preproc_guard.discover.models import InputSize, model_size
from preproc_guard.discover.recipes import SPEC, FoundRecipe
from preproc_guard.discover.scripts import ScriptStarter
from preproc_guard.discover.tree import Neighbourhoods, ProjectTree, located, relative, shared_depth, words_of

_GIVEN_BGR = " It is given BGR, since its users call cv2.imread and swap no channels."


class FoundDeployment(NamedTuple):
    """What is known of a script or of a compiled program."""

    path: Path
    cwd: Path
    models: Sequence[str]
    """As it names them."""
    code: str
    size_in_code: InputSize | None = None
    target: str = ""


class Training(NamedTuple):
    args: tuple[str, ...]
    reason: str
    is_guess: bool = False
    obstacles: tuple[str, ...] = ()


class TrainingChooser:
    def __init__(self, tree: ProjectTree, recipes: Sequence[FoundRecipe], starter: ScriptStarter) -> None:
        self._tree, self._recipes, self._starter = tree, recipes, starter
        self._readmes = {it.parent: it for it in tree.files(".md") if it.stem.lower() == "readme"}
        self.size_of = cache(model_size)

    def choices(self, deployed: FoundDeployment, near: Neighbourhoods) -> Iterator[Training]:
        """The best recipe and, unless that is sure to run, a guess."""
        stems = {Path(each).stem for each in deployed.models}
        folders = {path.parent for each in deployed.models if (path := located(each, deployed.cwd))}

        def likeness(recipe: FoundRecipe) -> tuple[int, ...]:
            is_its_own = recipe.path.stem in stems or recipe.path.parent in folders
            depth = shared_depth(recipe.path, deployed.path)
            return not recipe.obstacles, recipe.kind == SPEC, is_its_own, depth, -recipe.rank

        own = [
            each
            for each in self._recipes
            if each.path != deployed.path and near.holds(deployed.path, each.path)
        ]
        name, why = self._preset(deployed)
        if own:
            best = max(own, key=likeness)
            if best.is_for_a_classifier and is_of_a_detector(name, why):
                best = replace(best, obstacles=(*best.obstacles, f"may be for another model than {name}"))
            training = self._stated(best, deployed.cwd, len(own) - 1)
            yield training
            if not training.obstacles:
                return
        yield self._guess(deployed, near, bool(own), name, why)

    def _stated(self, recipe: FoundRecipe, cwd: Path, others: int) -> Training:
        side, obstacles = side_of(recipe, cwd), recipe.obstacles
        if recipe.script:
            start = self._starter.start(recipe.script, cwd)
            side, obstacles = start.command, (*start.obstacles, "needs its data set")
        name = self._tree.shown(recipe.path)
        choice = f", the likeliest of {others + 1} recipes" if others else ""
        takes = ("--train-takes", "bgr") * recipe.is_given_bgr
        return Training(
            (side,) if recipe.kind == SPEC else ("--train", side, *takes),
            f"Training is taken from {name}, {recipe.kind}{choice}." + _GIVEN_BGR * recipe.is_given_bgr,
            obstacles=tuple(f"{name} {each}." for each in obstacles),
        )

    def _preset(self, deployed: FoundDeployment) -> tuple[str, str]:
        place = deployed.path.relative_to(self._tree.root.parent).parts
        # The folders of an absolute path are named after the machine, and not after the model.
        models = [Path(each).name if Path(each).is_absolute() else each for each in deployed.models]
        # A model of text beside the image's, as in YOLO-World, says nothing of the picture.
        models = [each for each in models if "text" not in words_of(each)]
        pages = [self._readmes[it] for it in self._tree.up_from(deployed.path.parent) if it in self._readmes]
        readme = self._tree.text(pages[0]) if pages else ""
        return guess_preset(models, [deployed.target, *reversed(place)], deployed.code, readme)

    def _guess(
        self, deployed: FoundDeployment, near: Neighbourhoods, has_recipe: bool, name: str, why: str
    ) -> Training:
        size, origin = self._size(deployed, near, name)
        preset = at_size(name, size)
        start = "In place of the recipe" if has_recipe else "No training recipe was found, so"
        return Training(
            (preset,),
            f"{start}{',' * has_recipe} the preset {preset} is a guess, {why}. {origin}",
            is_guess=True,
        )

    def _size(
        self, deployed: FoundDeployment, near: Neighbourhoods, preset: str
    ) -> tuple[InputSize | None, str]:
        files = [each for each in self._tree.files(".rknn", ".onnx") if near.holds(deployed.path, each)]
        stems = {Path(each).stem for each in deployed.models}
        named = [path for each in deployed.models if (path := located(each, deployed.cwd))]
        for path in [*named, *(each for each in files if each.stem in stems)]:
            if size := self.size_of(path):
                return size, f"Its size is that of {self._tree.shown(path)}."
        if deployed.size_in_code and could_take(preset, deployed.size_in_code):
            return deployed.size_in_code, "Its size is the one in the code."
        for name in deployed.models:
            if size := size_in_name(Path(name).name):
                return size, f"Its size is the one in the name {Path(name).name}."
        sizes = {size: path for path in files if (size := self.size_of(path))}
        if len(sizes) == 1:
            size, path = sizes.popitem()
            return size, f"Its size is that of {self._tree.shown(path)}."
        return None, "The model's size is not known."


def side_of(recipe: FoundRecipe, cwd: Path) -> str:
    path = relative(recipe.path, cwd)
    if recipe.script:
        return shlex.join(["python", path])
    return f"{path}:{recipe.name}" if recipe.name else path
