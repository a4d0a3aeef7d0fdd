"""From the recorders' notes on a model to the package's own types."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from preproc_guard.arrays import CHANNEL_COUNTS, Shape
from preproc_guard.errors import SideError
from preproc_guard.targets.rknn.conversion_record import Conversion
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.worker.inside.model_shapes import onnx_tensors
from preproc_guard.worker.naming import shown
from preproc_guard.worker.recording import RecordedModel, for_input


def input_position(wanted: str, names: Sequence[str], count: int, model: str) -> int:
    if wanted in names:
        return names.index(wanted)
    if wanted.isdecimal() and int(wanted) < count:
        return int(wanted)
    if not names and count == 1:
        return 0
    choices = f"Its inputs are {', '.join(names)}" if names else "Its inputs' names are unknown"
    raise SideError(f"{shown(model)} has no input called {wanted}. {choices}; a position from 0 also works.")


def image_shape(dims: Any) -> Shape | None:
    """If `dims` are those of a batch of images, with no free axis but the batch."""
    if (
        isinstance(dims, list | tuple)
        and len(dims) == 4
        and all(isinstance(n, int) and n > 0 for n in dims[1:])
    ):
        shape = Shape.of_batch(dims, dims[1] in CHANNEL_COUNTS)
        return shape if shape.channels in CHANNEL_COUNTS else None
    return None


def input_shapes(model: RecordedModel, position: int) -> list[Any]:
    dynamic = (model.config or {}).get("dynamic_input") or [model.input_shapes]
    return [for_input(shapes, position) for shapes in dynamic]


def per_input(values: Any) -> list[Any]:
    """The toolkit also takes a flat list, for a model with one input."""
    is_nested = isinstance(values, list) and any(each is None or isinstance(each, list) for each in values)
    return values if is_nested else [values]


def conversion_of(model: RecordedModel, position: int) -> Conversion:
    config, build = model.config or {}, model.build or {}
    samples = build.get("samples")
    rows = [row for row in samples["rows"] if position < len(row)] if samples else []
    platform = for_input(config.get("target_platform"), 0)
    shapes = [image_shape(each) for each in input_shapes(model, position)]
    if not any(shapes) and model.source and model.source.lower().endswith(".onnx"):
        # The script's environment may lack onnx, where this one has it.
        found = list(onnx_tensors(model.source)[0].values())
        shapes = [image_shape(for_input(found, position))]
    constants = (for_input(per_input(config.get(name)), position) for name in ("mean_values", "std_values"))
    refusal = config.get("refusal")
    return Conversion(
        input_shapes=tuple(filter(None, shapes)),
        input_count=len(model.input_names or model.input_shapes or ()) or None,
        takes_yuv=bool(for_input(config.get("inputs_yuv_fmt"), position)),
        refusal=(refusal["rule"], refusal["given"]) if refusal else None,
        counts=tuple(len(each) for each in constants if isinstance(each, list) and each),
        options={name: config[name] for name in config.get("changed", ())},
        npu=npu_stage(config, position) if config else None,
        quantized=build.get("quantized"),
        calibration_list=_surviving(samples["list"], samples["copies"]) if samples else None,
        calibration=tuple(_surviving(row[position], samples["copies"]) for row in rows) if samples else (),
        calibrates_in_bgr=bool(for_input(config.get("quant_img_RGB2BGR"), position)),
        platform=str(platform).lower() if platform else None,
        custom_string=config.get("custom_string"),
        source_model=Path(model.source) if model.source else None,
        config_location=shown(config["location"]) if config.get("location") else None,
        build_location=shown(build["location"]) if build.get("location") else None,
    )


def npu_stage(config: Mapping[str, Any], position: int) -> NpuStage:
    source = f"rknn.config at {shown(config['location'])}" if config["location"] else "rknn.config"
    if "reorder_channel" in config["unknown"] or "channel_mean_value" in config["unknown"]:
        raise SideError(
            f"{source} uses reorder_channel or channel_mean_value, which rknn-toolkit2 does not have. "
            "The first toolkit, for the RK1808, RK3399Pro and RV1126, is not supported."
        )
    mean = _numbers(config, "mean_values", position, 0.0, source)
    std = _numbers(config, "std_values", position, 1.0, source)
    if 0 in std:
        raise SideError(
            f"std_values in {source} holds a 0, and pixels are divided by it. Write 1 for no scaling."
        )
    return NpuStage(mean, std, source)


def _numbers(
    config: Mapping[str, Any], name: str, position: int, default: float, source: str
) -> tuple[float, ...]:
    given = for_input(per_input(config[name]), position)
    if given is None or given == []:
        return (default,)
    values = given if isinstance(given, list) else [given]
    if not all(isinstance(each, int | float) and math.isfinite(each) for each in values):
        raise SideError(f"{name} in {source} needs one finite number per channel, not {config[name]!r}.")
    return tuple(map(float, values))


def _surviving(path: str, copies: dict[str, str]) -> Path:
    """The file itself, unless the script has since removed or rewritten it."""
    original, copy = Path(path), Path(copies.get(path, path))
    if copy == original or (original.exists() and original.stat().st_mtime_ns == copy.stat().st_mtime_ns):
        return original
    return copy
