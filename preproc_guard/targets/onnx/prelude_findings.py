"""Preprocessing inside the graph, composed with the spec's.

The spec says what the graph is fed. The graph's own arithmetic is a fault only where it shows that the graph
was made for other values: anything else may be a part of the trained model.

One normalisation between the two is no fault, and neither is ImageNet's followed by Inception's
`transform_input`. A graph does not say which channel order it was trained on, but ImageNet, CLIP or Caffe
means after a swap do.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.finding import Finding
from preproc_guard.findings.normalization import Constants, classify
from preproc_guard.spec.constants import (
    CLIP,
    IMAGENET,
    PLAIN_SETS,
    config_line,
    distance,
    in_pixels,
    numbers,
    well_known,
)
from preproc_guard.spec.model import Spec
from preproc_guard.targets.onnx.grouping import Cause
from preproc_guard.targets.onnx.prelude import Prelude
from preproc_guard.targets.onnx.values import names_words

InputUnits = Literal["0-255", "0-1"]
_CLOSE = 1.5
"""Grey levels."""
_RGB_MEANS = (in_pixels(IMAGENET[0]), in_pixels(CLIP[0]))
_TRAINABLE = ("BatchNormalization", "Conv", "MatMul")
_OTHER_ORDER = {"rgb": "bgr", "bgr": "rgb"}


def rounded_constants(prelude: Prelude) -> tuple[Array, Array]:
    """Without float32's noise."""
    mean, std = prelude.constants
    mean = np.where(np.abs(mean) < 1e-5 * np.abs(std), 0, mean)
    return np.array([float(f"{n:.6g}") for n in mean]), np.array([float(f"{n:.5g}") for n in std])


def prelude_words(prelude: Prelude) -> str:
    if prelude.order is None:
        return f"blends the channels: {' '.join(map(numbers, prelude.mix.round(4)))}"
    mean, std = rounded_constants(prelude)
    parts = [f"takes the channels in the order {list(prelude.order)}"] * prelude.swaps
    parts += [f"subtracts mean {numbers(mean)} and divides by std {numbers(std)}"] * prelude.scales
    return ", then ".join(parts) or "leaves the values and the channel order as they are"


def made_for(prelude: Prelude) -> InputUnits | None:
    """The input that the graph's constants would be a usual normalisation of."""
    if prelude.order is None or not prelude.scales:
        return None
    mean, std = prelude.constants
    for units, factor in (("0-255", 1), ("0-1", 255)):
        means, stds = mean * factor, std * factor
        is_centring = bool(((means > 50) & (means < 200)).all())
        is_plain = bool((np.abs(means) < 0.5).all())
        is_scaling = bool(((stds > 20) & (stds < 260)).all())
        is_in_pixels = np.allclose(stds, 1, atol=0.01)
        if (is_centring and (is_scaling or is_in_pixels)) or (
            is_plain and (is_scaling if factor == 1 else is_in_pixels)
        ):
            return "0-255" if units == "0-255" else "0-1"
    return None


def fits(prelude: Prelude, spec: Spec) -> bool:
    """Whether the spec and the graph make one normalisation between them."""
    mean, std = _composed(prelude, spec)
    if well_known(mean, std, _CLOSE) or any(
        distance(mean, std, np.array(m), np.array(s)) <= _CLOSE for _, m, s in PLAIN_SETS
    ):
        return True
    fed_mean, fed_std = np.array(spec.mean_values), np.array(spec.std_values)
    own_mean, own_std = prelude.constants
    units = made_for(prelude)
    if units is None or not np.allclose(fed_std, 1 if units == "0-255" else 255, rtol=0.01):
        # The spec may scale and leave the mean to the graph.
        is_centred = bool(((mean > 50) & (mean < 200)).all())
        return is_centred and not fed_mean.any() and np.allclose(own_std, 1, atol=0.01)
    return not fed_mean.any() or np.allclose(own_mean, 0, atol=1e-3)


def normalization_fault(prelude: Prelude, spec: Spec | None) -> Finding | None:
    units = made_for(prelude)
    if units is None or (spec and fits(prelude, spec)):
        return None
    observed, where = f"the graph {prelude_words(prelude)}", _where(prelude)
    line = f"normalize: {{units: {units}, mean: 0, std: 1}}  # in the spec"
    if spec is None:
        return Cause(
            "normalization.in-graph",
            "warning",
            "The graph normalises its input itself, so the host and the NPU must not do so again.",
            f"plain {units} values as its input",
            "Its leading nodes were run on solid colours. Give --spec to have them judged.",
            config_line([0] * prelude.mix.shape[1], [1 if units == "0-255" else 255] * prelude.mix.shape[1]),
        ).finding(observed, where)
    mean, std = _composed(prelude, spec)
    own_mean, own_std = (each * (1 if units == "0-255" else 255) for each in prelude.constants)
    is_raw = not any(spec.mean_values) and set(spec.std_values) == {1}
    given, right = Constants(mean, std), Constants(own_mean, own_std)
    fault = classify(given, right, host="none" if is_raw else "other", npu_is_idle=False)
    cause = Cause(
        fault.code,
        "error",
        "The image is normalised twice: as the spec says, and again inside the graph.",
        f"plain {units} values at the graph's input",
        given.evidence_against(right),
        f"{line}\nOr export the model without its own normalisation.",
    )
    if is_raw:
        summary = "The graph applies constants in 0-1 units, and the spec feeds it 0-255 values."
        cause = replace(cause, summary=summary, fix=line)
    is_typed = well_known(own_mean, own_std, _CLOSE) or np.allclose(own_std, 127.5, atol=1)
    if units == "0-1" and not is_typed and any(step.op in _TRAINABLE for step in prelude.steps):
        evidence = f"{cause.evidence} The constants may be those of a trained layer, which is no fault."
        cause = replace(cause, severity="warning", evidence=evidence)
    fed = f"the spec applies mean {numbers(spec.mean_values)}, std {numbers(spec.std_values)}"
    return cause.finding(f"{fed}\n{observed}", where)


def order_fault(prelude: Prelude, spec: Spec | None) -> Finding | None:
    if not prelude.swaps:
        return None
    assert prelude.order
    observed, where = f"the graph {prelude_words(prelude)}", _where(prelude)
    cause = Cause(
        "channel-order.in-graph",
        "warning",
        "The graph reorders the colour channels itself, so the host must not do so for it.",
        "one swap at most, between the camera and the first layer",
        "Its leading nodes were run on solid colours. They do not show the order used in training.",
        "Set `color` in the spec to the order that the graph's input takes.\n"
        "If it is so already, pass --allow channel-order.in-graph.",
    )
    if spec is None or prelude.order != (2, 1, 0):
        return cause.finding(observed, where)
    arrives, wanted = _OTHER_ORDER[spec.color], _order_of_constants(prelude)
    observed = f"the spec feeds {spec.color.upper()}, so the first layer sees {arrives.upper()}\n{observed}"
    if wanted is None:
        return cause.finding(observed, where)
    if wanted == arrives:
        return None
    return Cause(
        "channel-order.swapped",
        "error",
        f"The graph swaps red and blue, so it takes {arrives.upper()}, not the spec's {spec.color.upper()}.",
        f"{wanted.upper()} at the first layer",
        f"After the swap, the graph's own means are a usual set in {wanted.upper()} order.",
        f"color: {arrives}  # in the spec\nOr export the model without the swap.",
    ).finding(observed, where)


def _order_of_constants(prelude: Prelude) -> str | None:
    mean = prelude.constants[0] * (255 if made_for(prelude) == "0-1" else 1)
    for name, means in (("rgb", mean), ("bgr", mean[::-1])):
        if any(np.allclose(means, usual, atol=_CLOSE) for usual in _RGB_MEANS):
            return name
    return None


def _composed(prelude: Prelude, spec: Spec) -> tuple[Array, Array]:
    order = list(prelude.order or ())
    fed_mean, fed_std = np.array(spec.mean_values)[order], np.array(spec.std_values)[order]
    mean, std = prelude.constants
    return fed_mean + mean * fed_std, std * fed_std


def _where(prelude: Prelude) -> str:
    return names_words([step.name for step in prelude.steps])
