"""A spec as a static AIPP config for ATC's --insert_op_conf.

The host decodes, resizes and pads, and gives RGB888_U8 or YUV400_U8. With a `source` it stays in
YUV420SP_U8, and a crop at even offsets is left to AIPP. At an odd size the host decodes the frame too. A
mean's whole part goes in `mean_chn`, and the rest in `min_chn`.
"""

from collections.abc import Iterator

import numpy as np

from preproc_guard.codegen.rendering import header_lines
from preproc_guard.errors import ImageError, SpecError
from preproc_guard.runtime.fitting import pixel_type
from preproc_guard.spec.fields import Size
from preproc_guard.spec.geometry import plan_geometry
from preproc_guard.spec.model import Spec
from preproc_guard.targets.aipp.decoding import Encoding
from preproc_guard.targets.aipp.fields import CROP, FIELDS, GRAY, LARGEST_SIDE, RGB, YUV, FieldValue, written
from preproc_guard.targets.aipp.stage import constant_fields

_SMALLEST_FACTOR = 2**-14
"""Below it, float16 loses digits."""


def generate(spec: Spec, *, name: str) -> dict[str, str]:
    _refuse_what_aipp_cannot(spec)
    comments = [
        *header_lines(spec),
        "It follows Huawei's documentation, and has not run on Ascend hardware.",
        "",
        *host_steps(spec),
    ]
    body = "\n\n".join(written(group, 1) for group in _groups(spec))
    lines = [f"# {line}".rstrip() for line in comments]
    lines += ["aipp_op {", *(f"    {line}".rstrip() for line in body.split("\n")), "}", ""]
    return {f"{name}.cfg": "\n".join(lines)}


def host_steps(spec: Spec) -> list[str]:
    """What AIPP leaves undone, as lines for people."""
    steps = (f"  {number}. {step}" for number, step in enumerate(_steps(spec), 1))
    return ["These steps stay on the host:", *steps]


def _groups(spec: Spec) -> Iterator[dict[str, FieldValue]]:
    camera, crop = spec.source, _frame_crop(spec)
    source = camera.padded if camera and crop else spec.size
    yield {
        "aipp_mode": "static",
        "input_format": YUV if _takes_frames(spec) else GRAY if spec.color == "gray" else RGB,
        "src_image_size_w": source.width,
        "src_image_size_h": source.height,
    }
    if crop:
        yield {"crop": True, **dict(zip(CROP, (*crop, spec.size.width, spec.size.height), strict=True))}
    if camera and _takes_frames(spec):
        yield Encoding.of(camera).fields(spec.color)
    else:
        yield {"csc_switch": False, "rbuv_swap_switch": False}
    yield constant_fields(spec.mean_values, spec.std_values)


def _takes_frames(spec: Spec) -> bool:
    """A frame of the model's size must have even sides."""
    if spec.source:
        spec.source.refuse_unless_semi_planar("AIPP")
    is_even = spec.size.width % 2 == 0 and spec.size.height % 2 == 0
    return spec.source is not None and is_even


def _frame_crop(spec: Spec) -> tuple[int, int] | None:
    """Where the model's input starts in the camera's buffer, if AIPP can simply cut it out."""
    camera = spec.source
    if camera is None or not _takes_frames(spec) or spec.orientation != "none" or spec.roi or spec.align:
        return None
    if camera.padded == spec.size or not _is_within_limits(camera.padded):
        return None
    try:
        plan = plan_geometry(spec.resize, spec.size, camera.size.width, camera.size.height)
    except ImageError as error:
        raise SpecError(f"The spec's `source` does not fit its `resize`. {error}") from error
    left, top = (axis.start - axis.offset for axis in (plan.x, plan.y))
    return None if plan.resizes or plan.pads or left % 2 or top % 2 else (left, top)


def _steps(spec: Spec) -> Iterator[str]:
    camera, size = spec.source, f"{spec.size.width}x{spec.size.height}"
    if camera and _frame_crop(spec):
        yield f"Pass the camera's {camera.format.upper()} buffer as it is. AIPP crops it to {size}."
        return
    color = "grey" if spec.color == "gray" else spec.color.upper()
    if camera is None:
        yield f"Decode the image to {color}, and {spec.exif} its EXIF orientation."
    elif not _takes_frames(spec):
        yield f"Decode the frame ({Encoding.of(camera)}) to {color}, since {size} has an odd side."
    if spec.orientation != "none":
        yield f"Turn it: {spec.orientation}."
    if spec.roi:
        yield "Cut out each box, as the spec's `roi` says."
    if spec.align:
        yield "Warp each face, as the spec's `align` says."
    if spec.resize.fit != "none":
        stated = (f"{name}: {_words(value)}" for name, value in spec.resize.stated().items())
        yield f"Bring it to {size} ({', '.join(stated)})."
    if pixel_type(spec) is not np.uint8:
        yield "Round the pixels and the pad to whole numbers, which moves them by up to half a grey level."
    form = f"{camera.format.upper()}, rows packed" if camera and _takes_frames(spec) else f"{color}, NHWC"
    yield f"Pass {size} uint8 {form}. Do not scale or normalise it."


def _words(value: object) -> str:
    if isinstance(value, Size):
        return f"{value.width}x{value.height}"
    return " ".join(f"{each:g}" for each in value) if isinstance(value, tuple) else str(value).lower()


def _is_within_limits(size: Size) -> bool:
    return size.width >= 2 and max(size.width, size.height) <= LARGEST_SIDE


def _refuse_what_aipp_cannot(spec: Spec) -> None:
    if not _is_within_limits(spec.size):
        raise SpecError(f"AIPP takes images from 2 pixels wide up to {LARGEST_SIDE} a side.")
    for name, value in constant_fields(spec.mean_values, spec.std_values).items():
        field, is_factor = FIELDS[name], name.startswith("var")
        if not (_SMALLEST_FACTOR if is_factor else field.low) <= float(value) <= field.high:
            limit = "1 / std must fit float16" if is_factor else "a mean must lie from 0 to 510 grey levels"
            raise SpecError(
                f"AIPP cannot hold the spec's `normalize`: {limit}, and `{name}` would be {float(value):g}. "
                "Normalise inside the model instead."
            )
