"""The spec that `init` writes: a recipe or measured code, fitted to what is known of the model."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from preproc_guard.api.toolkit_advice import ToolkitAdvice, advise
from preproc_guard.errors import PreprocGuardError, SideError
from preproc_guard.inspection.model_facts import ModelFacts
from preproc_guard.sides.buffers.stated import Stated
from preproc_guard.sides.captures.choosing import Wanted
from preproc_guard.sides.dumps import DumpSide
from preproc_guard.sides.script.conversion import recorded_conversion
from preproc_guard.spec.fields import Size
from preproc_guard.spec.importing import is_recipe, origin_of, read_recipe, refuse_other_size
from preproc_guard.spec.loading import preset_names, preset_text
from preproc_guard.spec.recipes.imported import ImportedRecipe
from preproc_guard.spec.writing import spec_to_yaml
from preproc_guard.targets.rknn.model_file import read_rknn_file


@dataclass(frozen=True)
class InitRequest:
    """The flags of `init`. One of `train` and `source` is given."""

    train: str | None
    source: str | None
    size: Size | None
    rknn: str | None
    convert: str | None
    model: str | None
    input: str | None
    measuring: Mapping[str, Any]
    """Further arguments of `recover_spec`."""


def initial_spec(given: InitRequest) -> tuple[str, ToolkitAdvice]:
    """The spec's text, and how to convert the model for it."""
    with ExitStack() as stack:
        file = None if given.rknn is None else read_rknn_file(given.rknn)
        conversion = None
        if given.convert is not None:
            recording = recorded_conversion(given.convert, input_name=given.input, model=given.model)
            conversion = stack.enter_context(recording)
        facts = ModelFacts(file=file, conversion=conversion, input_name=given.input)
        sizes = _model_sizes(facts, given.size)
        # A model with several sizes takes a recipe that has any of them.
        size = given.size or (sizes[0] if len(sizes) == 1 else None)
        source = given.source or _recipe_given_as_side(given)
        recipe = _measured(given, size) if source is None else read_recipe(source, size)
        refuse_other_size(recipe, given.size)
        fitted = _at_the_models_size(recipe, sizes, is_preset=source in preset_names())
        graph = conversion.source_model if conversion else None
        advice = advise(fitted, facts, graph or (Path(source) if source else None))
    if source in preset_names() and advice.spec == recipe.spec:
        return preset_text(source or ""), advice
    origin = f"Measured from {given.train}." if source is None else origin_of(source)
    return spec_to_yaml(advice.spec, [origin, *advice.notes]), advice


def _recipe_given_as_side(given: InitRequest) -> str | None:
    """Reading a file is exact and keeps its notes, where probing it does neither."""
    train = given.train or ""
    # Unlike Path.exists, this does not raise for a command that is too long to be a name.
    if any(given.measuring.values()) or train in preset_names() or not os.path.exists(train):  # noqa: PTH110
        return None
    path = Path(train)
    return train if is_recipe(path) and not (path.is_dir() and _holds_dumps(path, given)) else None


def _holds_dumps(folder: Path, given: InitRequest) -> bool:
    try:
        DumpSide(folder, str(folder), "train", Stated(), (), Wanted(given.model, given.input)).close()
    except SideError:
        return False
    return True


def _measured(given: InitRequest, size: Size | None) -> ImportedRecipe:
    from preproc_guard.api.checking import recover_spec

    train = given.train or ""
    model = None if given.convert else given.model
    try:
        found = recover_spec(train, model=model, input=given.input, size=size, **given.measuring)
    except SideError as error:
        if size is None or given.size:
            raise
        raise SideError(f"{error} (The size was the model's: {size.width}x{size.height}.)") from None
    spec = found.spec
    # A training loop, or a wrapper of the model, often normalises what a dataset leaves as pixels.
    is_raw = not any(spec.mean_values) and set(spec.std_values) == {1}
    return ImportedRecipe(spec, found.notes, shows_normalization=not is_raw or train in preset_names())


def _model_sizes(facts: ModelFacts, asked: Size | None) -> list[Size]:
    converted = facts.conversion.input_shapes if facts.conversion else ()
    of_file, of_script = (
        [Size(height=shape.height, width=shape.width) for shape in shapes]
        for shapes in (facts.shapes, converted)
    )
    if of_file and of_script and set(of_file) != set(of_script):
        raise PreprocGuardError(
            f"--rknn takes {_words(of_file)}, and --convert builds a model for {_words(of_script)}. "
            "Give the one that you mean."
        )
    sizes = of_file or of_script
    if asked and sizes and asked not in sizes:
        raise PreprocGuardError(f"--size is {_words([asked])}, and the model takes {_words(sizes)}.")
    return sizes


def _at_the_models_size(recipe: ImportedRecipe, sizes: list[Size], is_preset: bool) -> ImportedRecipe:
    own = recipe.spec.size
    if not sizes or own in sizes:
        return recipe
    # A preset's size is only the usual one. A crop has a second size, which nothing gives.
    if is_preset and len(sizes) == 1 and recipe.spec.resize.fit != "crop":
        note = f"The size is the model's, {_words(sizes)}, in place of the preset's {_words([own])}."
        spec = recipe.spec.model_copy(update={"size": sizes[0]})
        return replace(recipe, spec=spec, notes=[*recipe.notes, note])
    raise PreprocGuardError(
        f"The recipe makes {_words([own])}, and the model takes {_words(sizes)}. If that is meant, write the "
        "spec without --rknn and --convert, and edit its sizes."
    )


def _words(sizes: list[Size]) -> str:
    return " or ".join(f"{size.width}x{size.height}" for size in sizes)
