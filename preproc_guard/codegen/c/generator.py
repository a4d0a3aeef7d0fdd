"""From a spec to the values that the C templates are filled with."""

import re
from typing import Any

import numpy as np

from preproc_guard.codegen.c.engines import methods_of
from preproc_guard.codegen.rendering import header_lines, render
from preproc_guard.errors import SpecError
from preproc_guard.pixels.color import grays_with_pillow
from preproc_guard.pixels.images import MAX_IMAGE_PIXELS
from preproc_guard.pixels.orientation import axes_of
from preproc_guard.pixels.render import is_fractional
from preproc_guard.pixels.yuv import rgb_from_yuv
from preproc_guard.runtime.fitting import pixel_type
from preproc_guard.spec.camera import Camera
from preproc_guard.spec.model import Spec
from preproc_guard.words import quoted

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")
# These would hide a header that the code needs, or clash with rknn_run, SIZE_WIDTH, R_OK and the like.
_TAKEN = re.compile(
    r"rknn(_api)?|std(def|int|io|lib)|strings?|features|alloca|endian|immintrin|arm_neon"
    r"|size|ptrdiff|[suw]?char|[uw]?int(\d+|max|ptr)?|u?shrt|u?l?long|bool|[frwx]",
    re.IGNORECASE,
)


def generate(spec: Spec, *, name: str = "preprocess") -> dict[str, str]:
    """The text of `name`.h and `name`.c, by file name. Every symbol starts with `name`."""
    _check_name(name)
    _refuse_what_c_cannot_do(spec)
    values = _values(spec, name)
    return {
        f"{name}.h": render("c/templates/header.h.j2", **values),
        f"{name}.c": render("c/templates/source.c.j2", **values),
    }


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise SpecError(
            f"{quoted(name)} cannot start the names of C functions. Use ASCII letters, digits and single "
            "underscores between them, starting with a letter, such as `preprocess` or `yolo_input`."
        )
    if _TAKEN.fullmatch(name):
        raise SpecError(
            f"{quoted(name)} would clash with the C library or rknn_api.h. "
            "Choose another name, such as `preprocess`."
        )


def _refuse_what_c_cannot_do(spec: Spec) -> None:
    if spec.resize.order == "fit-first" and is_fractional(spec.pad_values):
        raise SpecError(
            "The C code resizes bytes, so it cannot blend in a fractional `resize.pad_value`, as "
            "`order: fit-first` asks. Round the pad to a whole number, or emit Python instead."
        )
    if spec.rknn.normalize_on == "host":
        limits = np.finfo(np.float32)
        too_large = max(map(abs, (*spec.normalize.mean, *spec.normalize.std))) > float(limits.max)
        if too_large or min(spec.normalize.std) < float(limits.tiny):
            raise SpecError("The C code normalises in float32, which cannot hold this `mean` or `std`.")


def _values(spec: Spec, name: str) -> dict[str, Any]:
    resize, methods = spec.resize, methods_of(spec.resize)
    if camera := spec.source:
        camera.refuse_unless_semi_planar("The generated C")
    normalizes = spec.rknn.normalize_on == "host"
    floats = normalizes or pixel_type(spec) is np.float32
    engines = {method.engine for method in methods}
    places = resize.fit in ("letterbox", "crop")
    fits_first = resize.order == "fit-first"
    swapped, reversed_x, reversed_y = axes_of(spec.orientation)
    return {
        "heading": header_lines(spec),
        "name": name,
        "NAME": name.upper(),
        "spec": spec,
        "resize": resize,
        "camera": camera,
        "FRAME": camera and f"{name}_{camera.format}".upper(),
        "yuv": camera and _yuv_gains(camera),
        "color": spec.color != "gray",
        "pillow_gray": grays_with_pillow(resize.interpolation),
        "turns": spec.orientation != "none",
        "swapped": swapped,
        "reversed_x": reversed_x,
        "reversed_y": reversed_y,
        "places": places,
        "fits_first": fits_first,
        "pads_output": places and not fits_first,
        "max_pixels": MAX_IMAGE_PIXELS,
        "methods": methods,
        "engines": engines,
        "filters": {method.filter for method in methods if method.filter},
        "has_taps": bool(engines & {"pillow", "precise"}),
        "float_rows": any(method.gives_floats for method in methods),
        "floats": floats,
        "normalizes": normalizes,
        "pad": ", ".join(_float(value) if floats else str(int(value)) for value in spec.pad_values),
        "mean": _floats(spec.normalize.mean, spec.channels),
        "std": _floats(spec.normalize.std, spec.channels),
    }


def _yuv_gains(camera: Camera) -> dict[str, int]:
    """With 20 fractional bits."""
    if (camera.matrix, camera.range) == ("bt601", "limited"):
        # cv2.cvtColor's own, which come from gains rounded to three decimals.
        return {"y": 1220542, "v_red": 1673527, "u_green": -409993, "v_green": -852492, "u_blue": 2116026}
    red, green, blue = np.rint(rgb_from_yuv(camera) * 2**20).astype(int).tolist()
    return {"y": red[0], "v_red": red[2], "u_green": green[1], "v_green": green[2], "u_blue": blue[1]}


def _floats(values: tuple[float, ...], channels: int) -> str:
    return ", ".join(_float(value) for value in values * (channels // len(values)))


def _float(value: float) -> str:
    """The shortest literal that C reads as the float32 that numpy makes of `value`."""
    return f"{np.float32(value)!s}f"
