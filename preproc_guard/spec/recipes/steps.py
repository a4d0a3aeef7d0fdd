"""Handing a config's step to the function that knows it. Its parameters are the step's known options."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, ValidationError, validate_call

from preproc_guard.errors import SpecError
from preproc_guard.spec.fields import Pixels
from preproc_guard.spec.recipes.chain import StepChain
from preproc_guard.spec.recipes.imported import MEASURE_INSTEAD, UnreadValue
from preproc_guard.words import quoted

StepTable = Mapping[str, Callable[..., None] | None]
"""None is for a step that leaves the pixels alone."""
SidePair = Annotated[
    tuple[Pixels, Pixels], BeforeValidator(lambda given: (given, given) if isinstance(given, int) else given)
]
_CONFIG = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


def apply_step(chain: StepChain, table: StepTable, name: object, options: object) -> None:
    if not isinstance(name, str):
        raise SpecError("One of its steps has no name.")
    if name not in table:
        raise SpecError(
            f"The step {quoted(name)} is not known. {MEASURE_INSTEAD} The known steps are {', '.join(table)}."
        )
    if (step := table[name]) is None:
        return
    if not isinstance(options, dict) or not all(isinstance(key, str) for key in options):
        raise SpecError(f"The options of {quoted(name)} are not names with values.")
    try:
        validate_call(config=_CONFIG)(step)(chain, **options)
    except ValidationError as error:
        raise _option_error(name, error) from None
    except SpecError as error:
        error.args = (f"At the step {quoted(name)}: {error}",)
        raise


def _option_error(name: str, error: ValidationError) -> SpecError:
    # An unknown option is often why another is missing.
    first: Any = min(error.errors(), key=lambda each: each["type"] != "unexpected_keyword_argument")
    option = f"The option {quoted(first['loc'][0])} of {quoted(name)}"
    if first["type"] == "unexpected_keyword_argument":
        return SpecError(f"{option} is not known, and may change the pixels. {MEASURE_INSTEAD}")
    if isinstance(first["input"], UnreadValue):
        return first["input"].refusal(option)
    given = f" is {quoted(first['input'])}, which" if isinstance(first["input"], str | int | float) else ""
    return SpecError(f"{option}{given} cannot be used: {first['msg']}.")
