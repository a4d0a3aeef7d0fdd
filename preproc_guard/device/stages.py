"""The two stages after the host: the NPU's normalisation, and the model's execution.

Each is judged on the very arrays that went into it, so that an earlier fault does not show in it.

The tap model is a float16 1x1 convolution that changes nothing, so its output is what a first layer sees.
It is built for the spec's platform, with the mean and std from the flags, else `--rknn`, else the spec. A
quantised model also rounds its input to integers, which the tap does not show. If RKNNLite refuses one of
the side's arrays, the verdict is at best `inconclusive`.

The user's model runs on the first four `--images`, or else on two probes.
"""

from pathlib import Path

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.device.manifest import ModelTrial, Tap
from preproc_guard.device.origin import RunOrigin
from preproc_guard.device.results import Inference, Results
from preproc_guard.findings.collector import Collector, NotChecked, Topic
from preproc_guard.findings.finding import Finding, Severity, make_finding
from preproc_guard.findings.stats import DiffStats
from preproc_guard.spec.constants import numbers
from preproc_guard.spec.model import Spec

# The tap works in float16, whose 11 bits are rounded once for the input, the constants and the result each.
_FLOAT16_ERROR = 2.0**-9
_MODEL_LIMITS = {"float": 0.02, "quantized": 0.1, "float-for-quantized": 0.1}
_BEYOND_QUANTIZATION = 0.5
_LEAST_SPREAD = 0.1
"""Of an output's magnitude. One that hardly varies would otherwise turn rounding into a large share."""
_UPDATE = "Update librknnrt.so and the NPU driver to the release of the toolkit that built the model."


def judge_tap(tap: Tap, results: Results, spec: Spec, tolerance: float, ran: RunOrigin) -> Collector:
    found, measured = Collector(), []
    mean, std = np.array(tap.stage.mean), np.array(tap.stage.std)
    levels_per_unit = np.maximum(np.abs(std), np.abs(spec.std_values))
    for inference in results.run.tap:
        given = results.array(inference.input)
        if not inference.outputs:
            found.leave_open(
                Topic.HARDWARE,
                f"RKNNLite refused deployment's {given.dtype} array of shape {given.shape}, declared as "
                f"{inference.data_format}, although it took a uint8 one.",
            )
            continue
        host = (given[0] if inference.data_format == "nhwc" else given[0].transpose(1, 2, 0)).astype(float)
        rounding = _FLOAT16_ERROR * (np.abs(host) + np.abs(mean)) / np.abs(std)
        with np.errstate(invalid="ignore"):
            error = np.abs(_tensor(results.array(inference.outputs[0]), tap) - (host - mean) / std)
        error = np.where(np.isfinite(host), np.nan_to_num(error, nan=1e6, posinf=1e6), 0)
        measured.append(
            (DiffStats.of(np.where(error > rounding, error, 0) * levels_per_unit, tolerance), inference)
        )
    worst, where = max(measured, key=lambda each: (each[0].is_error, each[0].mean))
    own = sum(not inference.is_reference for _, inference in measured)
    found.check(f"NPU normalisation, {ran.npu_place}: random pixels and {own} of deployment's own arrays")
    if not own:
        found.skip(
            Topic.HARDWARE, "The NPU on deployment's own arrays: none had a shape and type to feed it as is."
        )
    if worst.is_error or worst.is_more_than_noise:
        found.add(_tap_finding(tap, results, worst, where))
    return found


def _tensor(output: Array, tap: Tap) -> Array:
    """Height x width x channels. One of another size is wrong everywhere."""
    height, width, channels = tap.shape
    if output.size != height * width * channels:
        return np.full(tap.shape, np.nan)
    if output.shape[-3:] == tap.shape != (channels, height, width):
        return output.reshape(tap.shape)
    return output.reshape(channels, height, width).transpose(1, 2, 0)


def _tap_finding(tap: Tap, results: Results, size: DiffStats, where: Inference) -> Finding:
    dtype = results.array(where.input).dtype
    return make_finding(
        "normalization.npu",
        "The NPU's input stage does not compute (x - mean) / std on the array that it is fed.",
        f"mean {numbers(tap.stage.mean)}, std {numbers(tap.stage.std)}",
        _fitted_constants(tap, results, where),
        f"The tap model returns what a first layer sees. It was fed {where.name} as {dtype}, "
        f"declared as {where.data_format}.",
        _UPDATE + ("" if where.is_reference else " Or feed it uint8 NHWC, with no data_type."),
        size=size.figure(),
    )


def _fitted_constants(tap: Tap, results: Results, inference: Inference) -> str:
    assert inference.outputs
    given, tensor = results.array(inference.input)[0], _tensor(results.array(inference.outputs[0]), tap)
    host = given if inference.data_format == "nhwc" else given.transpose(1, 2, 0)
    means, stds = [], []
    for channel in range(tap.shape[2]):
        x, y = (each[:, :, channel].ravel().astype(float) for each in (host, tensor))
        if (
            not np.isfinite(x + y).all()
            or x.std() == 0
            or y.std() == 0
            or abs(np.corrcoef(x, y)[0, 1]) < 0.9999
        ):
            return "values that no mean and std explain"
        gain, offset = np.polyfit(x, y, 1)
        means.append(round(-offset / gain, 1) + 0.0)
        stds.append(float(f"{1 / gain:.4g}"))
    return f"mean {numbers(means)}, std {numbers(stds)}"


def judge_model(
    trial: ModelTrial, label: str, bundle: Path, results: Results, ran: RunOrigin, npu_is_faulty: bool
) -> Collector:
    if npu_is_faulty:
        return Collector(
            NotChecked(Topic.MODEL, "Model execution: the fault in the NPU's normalisation would hide it.")
        )
    simulated = [[np.load(bundle / name, allow_pickle=False) for name in names] for names in trial.expected]
    found = [[results.array(member) for member in each.outputs or ()] for each in results.run.model]
    sizes = [[[each.size for each in outputs] for outputs in side] for side in (simulated, found)]
    limit = _MODEL_LIMITS[trial.reference]
    if sizes[0] != sizes[1]:
        error, observed = np.inf, f"outputs of {sizes[1][0]} values, where the simulator gives {sizes[0][0]}"
    else:
        errors = [_relative_error(simulated, found, at) for at in range(len(simulated[0]))]
        error = max(errors)
        how_far = f"is {error:.1%} off" if np.isfinite(error) else "holds values that are not finite"
        observed = f"output {errors.index(error)} {how_far}"
    judged = Collector()
    judged.check(
        f"model execution, {ran.npu_place}: against the simulator on {len(found)} inputs, {observed}"
    )
    hides_quantization = trial.reference == "float-for-quantized"
    if hides_quantization:
        judged.skip(
            Topic.MODEL,
            f"Small faults in executing {label}: it is quantised, and the simulator ran in float16. "
            "Pass --calibration with the images that it was converted with.",
        )
    if error > limit:
        severity: Severity = "warning" if hides_quantization and error < _BEYOND_QUANTIZATION else "error"
        cause = "Quantisation may account for it. " * hides_quantization
        judged.add(
            make_finding(
                "model.execution",
                f"{label} gives other outputs than the simulator gives for {trial.source}.",
                f"each output within {limit:.0%} (RMS difference, over the output's own spread)",
                observed,
                f"{cause}Both were fed the same arrays, prepared on the PC, and the NPU normalises "
                "correctly. So preprocessing is not the cause.",
                f"Make sure that {label} was converted from {trial.source}, with the same options. "
                + _UPDATE,
                severity=severity,
            )
        )
    return judged


def _relative_error(simulated: list[list[Array]], found: list[list[Array]], position: int) -> float:
    """The worst of the inputs. It is over the spread, since a shared offset flatters cosine similarity."""
    expected, observed = (
        np.stack([outputs[position].ravel() for outputs in side]).astype(float) for side in (simulated, found)
    )
    is_known = np.isfinite(expected)
    if not np.isfinite(observed[is_known]).all():
        return np.inf
    expected, observed = (np.where(is_known, each, 0) for each in (expected, observed))
    spread = max(expected.std(), _LEAST_SPREAD * np.sqrt(np.mean(expected**2)), 1e-6)
    return float(np.sqrt(np.mean((observed - expected) ** 2, axis=1)).max() / spread)
