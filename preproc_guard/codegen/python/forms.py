"""The three Python forms of a spec. Each returns its file's text by its name."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from preproc_guard.codegen.python.geometry import GeometrySource, half
from preproc_guard.codegen.rendering import header_lines, render
from preproc_guard.errors import PreprocGuardError, SpecError
from preproc_guard.pixels.color import grays_with_pillow
from preproc_guard.pixels.orientation import axes_of
from preproc_guard.pixels.render import is_fractional
from preproc_guard.pixels.yuv import rgb_from_yuv
from preproc_guard.runtime.fitting import pixel_type
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.canonical import canonical_resize, may_pad
from preproc_guard.spec.fingerprint import LABEL, fingerprint
from preproc_guard.spec.model import Color, Spec
from preproc_guard.spec.resamplers import RESAMPLERS
from preproc_guard.spec.resize import Resize

# By the name that the code uses, in the order of isort: the standard library, then the rest.
_IMPORTS = (
    {
        "argparse": "import argparse",
        "math": "import math",
        "os": "import os",
        "re": "import re",
        "sys": "import sys",
        "tempfile": "import tempfile",
        "zipfile": "import zipfile",
        "Path": "from pathlib import Path",
    },
    {
        "cv2": "import cv2",
        "np": "import numpy as np",
        "onnx": "import onnx",
        "torch": "import torch",
        "Image": "from PIL import Image",
        "ImageOps": "from PIL import ImageOps",
        "RKNN": "from rknn.api import RKNN",
        "transforms": "from torchvision import transforms",
        "InterpolationMode": "from torchvision.transforms import InterpolationMode",
    },
)
_SHADOWED = {"argparse", "cv2", "math", "numpy", "onnx", "PIL", "rknn", "rknnlite", "torch", "torchvision"}
_TORCHVISION_MODES = {
    **{f"pillow-{name}": name for name in ("bilinear", "bicubic", "nearest", "box", "lanczos", "hamming")},
    **{f"torch-{name}{end}": name for name in ("bilinear", "bicubic") for end in ("", "-antialias")},
    "torch-nearest": "nearest",
    "torch-nearest-exact": "nearest_exact",
}
_TORCHVISION_FIELDS = {"fit", "interpolation", "shorter_side", "scale_to", "rescale"}
_PLACING_FIELDS = {"anchor", "offset_rounding", "offset_multiple"}


def shared_module(spec: Spec, *, name: str) -> dict[str, str]:
    values = {**_values(spec, spec.color), "camera": spec.source}
    if spec.source:
        spec.source.refuse_unless_semi_planar("The generated Python")
        values["frame_matrix"] = rgb_from_yuv(spec.source).round(6).tolist()
    return _file(name, "shared_module", values)


def conversion_script(spec: Spec, *, name: str) -> dict[str, str]:
    config = Preprocessor(spec).rknn_config()
    return _file(name, "conversion_script", {**_values(spec, spec.color), "config": config})


def torchvision_transform(spec: Spec, *, name: str) -> dict[str, str]:
    # Augmentations expect RGB, so a BGR model's channels are swapped after them.
    values = _values(spec, "gray" if spec.color == "gray" else "rgb")
    steps = _torchvision_steps(values["spec"])
    return _file(name, "torchvision_transform", {**values, "has_torch": True, "steps": steps})


def _values(spec: Spec, color: Color) -> dict[str, Any]:
    resize = canonical_resize(spec)
    spec = spec.model_copy(update={"resize": resize})
    _refuse_unsupported(resize)
    return {
        "spec": spec,
        "resize": resize,
        "color": color,
        "header": header_lines(spec),
        "fingerprint": fingerprint(spec),
        "label": LABEL,
        "geometry": GeometrySource(resize, spec.size),
        "resamplers": [RESAMPLERS[name] for name in (resize.interpolation, resize.enlarge_with) if name],
        "reader": "pillow" if grays_with_pillow(resize.interpolation) else "opencv",
        "turn": axes_of(spec.orientation),
        "places": resize.fit in ("letterbox", "crop"),
        "fits_first": resize.order == "fit-first",
        "pads": may_pad(resize, spec.size),
        "pad": spec.pad_values if color == spec.color else spec.pad_values[::-1],
        "fractional_pad": is_fractional(resize.pad_value),
        "floats": pixel_type(spec).__name__ == "float32",
        "has_torch": False,
        "camera": None,
        "half": half,
        "numbers": _numbers,
    }


def _refuse_unsupported(resize: Resize) -> None:
    if resize.order != "fit-first" or not is_fractional(resize.pad_value):
        return
    for name in (resize.interpolation, resize.enlarge_with):
        if name and RESAMPLERS[name].library in ("pillow", "rockchip"):
            raise SpecError(
                f"Generated code resizes only whole pixels with {name}, but `order: fit-first` puts a "
                "fractional `pad_value` among them. Write a whole one, or use the preproc_guard library."
            )


def _torchvision_steps(spec: Spec) -> list[str] | None:
    """None where torchvision cannot scale as the spec does. A step may be the template's own `crop`."""
    resize, size = spec.resize, spec.size
    stated = set(resize.stated())
    if resize.fit not in ("stretch", "crop") or stated - _TORCHVISION_FIELDS - _PLACING_FIELDS:
        return None
    if spec.orientation != "none" or (stated & _PLACING_FIELDS and may_pad(resize, size)):
        return None
    steps = []
    if resize.interpolation:
        resampler, mode = RESAMPLERS[resize.interpolation], _TORCHVISION_MODES.get(resize.interpolation)
        if resize.fit == "stretch":
            target = "(HEIGHT, WIDTH)"
        elif resize.scale_to:
            target = "(SCALED_HEIGHT, SCALED_WIDTH)"
        elif resize.shorter_side or size.height == size.width:
            target = "SHORTER_SIDE" if resize.shorter_side else "HEIGHT"
        else:
            return None
        if mode is None or (resampler.gives_floats and stated & _PLACING_FIELDS):
            return None
        antialias = f", antialias={resampler.antialias}" * resampler.gives_floats
        steps += ["transforms.ToTensor()"] * resampler.gives_floats
        steps.append(f"transforms.Resize({target}, InterpolationMode.{mode.upper()}{antialias})")
    if resize.fit == "crop":
        steps.append("crop" if stated & _PLACING_FIELDS else "transforms.CenterCrop((HEIGHT, WIDTH))")
    return steps


def _numbers(values: Sequence[float], *, as_floats: bool = False) -> str:
    texts = (repr(value + 0.0) for value in values)
    return f"[{', '.join(text if as_floats else text.removesuffix('.0') for text in texts)}]"


def _file(name: str, template: str, values: dict[str, Any]) -> dict[str, str]:
    if name in _SHADOWED:
        raise PreprocGuardError(f"A file called {name}.py would hide the module {name}. Choose another name.")
    path = f"python/templates/{template}.py.j2"
    text = render(path, **values, imports=_imports(render(path, **values, imports="")))
    # Each optional part is written with blank lines around it.
    return {f"{name}.py": re.sub(r"\n{4,}", "\n\n\n", text).rstrip("\n") + "\n"}


def _imports(source: str) -> str:
    """For the names that `source` uses, and does not import where it needs them."""
    nodes = list(ast.walk(ast.parse(source)))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    used -= {node.name for node in nodes if isinstance(node, ast.alias)}
    groups = ("\n".join(line for name, line in group.items() if name in used) for group in _IMPORTS)
    return "\n\n".join(filter(None, groups)).replace("Image\nfrom PIL import ", "Image, ")
