"""What the real RKNNLite and toolkit refuse, as measured on 2.5.0. The stand-ins note it, and go on.

- Both refuse inputs in a tuple, a float64 array, an `inputs_pass_through` that is no list, a call before
  `init_runtime()`, and more or fewer arrays than the model has inputs.
- RKNNLite also refuses an array without four axes (since 1.6), a `data_format` in capitals, and a
  `data_type` that is not the name of the array's type. The toolkit takes three axes, and capitals.
- The toolkit's `config` refuses one mean for three channels, numpy numbers, tuples, whole numbers among
  floats, and `target_size`.

What depends on the version or on a board is a warning: an unknown option, no `target_platform`, and
`load_rknn` with no target.
"""

from __future__ import annotations

from typing import Any, Dict, Mapping, Optional

Refusal = Optional[Dict[str, str]]
"""The `rule` that is broken, and what was `given`."""

_FORMATS = ("nhwc", "nchw")
# The toolkit takes this one without naming it in its signature.
_UNLISTED_OPTIONS = ("disable_rules",)


def of_inference(is_lite: bool, is_started: bool, inputs: Any, declared: Mapping[str, Any]) -> Refusal:
    """The arrays' shapes and types are judged elsewhere, with the picture in them."""
    arrays = inputs if isinstance(inputs, list) else [inputs]
    strangers = [each for each in arrays if not any(k.__name__ == "ndarray" for k in type(each).__mro__)]
    if not is_started:
        return _refusal("started", "no init_runtime() before it")
    if strangers:
        return _refusal("inputs", f"a {type(strangers[0]).__name__}")
    sequences = (list,) if is_lite else (list, tuple)

    def each_of(name: str) -> list[Any]:
        value = declared[name]
        return list(value) if isinstance(value, sequences) else [value] * len(arrays)

    if declared["data_format"] is not None:
        formats = [each if is_lite else str(each).lower() for each in each_of("data_format")]
        if len(formats) != len(arrays) or any(each not in _FORMATS for each in formats):
            return _refusal("data_format", f"data_format={declared['data_format']!r}")
    if declared.get("data_type") is not None:
        types = each_of("data_type")
        if not all(isinstance(each, str) for each in types) or types != [each.dtype.name for each in arrays]:
            return _refusal("data_type", f"data_type={declared['data_type']!r} for {arrays[0].dtype.name}")
    flags = declared["pass_through"]
    if flags is not None and (not hasattr(flags, "__len__") or len(flags) != len(arrays)):
        return _refusal("pass_through", f"inputs_pass_through={flags!r}")
    return None


def of_config(given: Mapping[str, Any], unknown: Mapping[str, Any]) -> Refusal:
    if "target_size" in unknown:
        return _refusal("absent-option", "target_size")
    for name in ("mean_values", "std_values"):
        values = given[name]
        if values is None or type(values) in (int, float):
            continue
        is_nested = type(values) is list and any(each is None or hasattr(each, "__len__") for each in values)
        for row in values if is_nested else [values]:
            kinds = {type(each) for each in row} if type(row) is list else {type(row)}
            if row is not None and not (kinds <= {int} or kinds <= {float}):
                return _refusal("mixed" if kinds == {int, float} else "numbers", f"{name}={values!r}")
    for name in sorted(set(unknown) - set(_UNLISTED_OPTIONS)):
        return _refusal("unknown-option", name)
    return _refusal("platform", "no target_platform") if given["target_platform"] is None else None


def _refusal(rule: str, given: str) -> Refusal:
    return {"rule": rule, "given": " ".join(given.split())[:200]}
