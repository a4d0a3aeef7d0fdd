"""A short name for everything in a spec that decides the model's input.

It is frozen inside users' models and generated code. Whatever changes the fingerprint of an existing spec
needs a new `VERSION`. A field that joins the spec is hashed only where it departs from its default.

These count: `size`, `color`, `layout`, `exif` and `orientation`; `normalize`, per channel in 0-255 units
to six significant digits; `resize`, without fields that change no pixel; `rknn.normalize_on`, unless the
mean is 0 and the std is 1; `roi`, without `order` and `units`; and the points of `align`. Resamplers count
by name, even two that agree within a grey level.

These do not: `rknn.platform`, `check`, `source`, `outputs`, comments, key order and stated defaults. A
fingerprint of another version is listed as not checked.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from preproc_guard.spec.canonical import canonical_resize
from preproc_guard.spec.fields import Size
from preproc_guard.spec.model import Spec

VERSION = "v1"
LABEL = "preproc-guard:"
"""Stands before the fingerprint in a model's `custom_string`."""

_BOX_FORMAT = ("order", "units")
_STAMP = re.compile(rf"{LABEL}(v\d+-[0-9a-f]+)")


def fingerprint(spec: Spec) -> str:
    """Such as "v1-0123456789abcdef"."""
    text = json.dumps(_deciding_fields(spec), sort_keys=True, separators=(",", ":"))
    return f"{VERSION}-{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def stamp(spec: Spec) -> str:
    """What goes into `custom_string`."""
    return LABEL + fingerprint(spec)


def stamped_fingerprint(custom_string: str | None) -> str | None:
    found = _STAMP.search(custom_string or "")
    return found[1] if found else None


def is_comparable(other: str) -> bool:
    """Fingerprints of different versions say nothing about each other."""
    return other.partition("-")[0] == VERSION


def _deciding_fields(spec: Spec) -> dict[str, Any]:
    mean, std = _numbers(spec.mean_values), _numbers(spec.std_values)
    resize = {
        name: _size(value) if isinstance(value, Size) else value
        for name, value in canonical_resize(spec).stated().items()
    }
    if "pad_value" in resize:
        resize["pad_value"] = _numbers(resize["pad_value"])
    fields = {
        "size": _size(spec.size),
        "color": spec.color,
        "layout": spec.layout,
        "exif": spec.exif,
        "orientation": spec.orientation,
        "resize": resize,
        "mean": mean,
        "std": std,
        # A model that normalises must not be fed by a host that does, unless there is nothing to do.
        "host_normalizes": spec.rknn.normalize_on == "host" and (mean, std) != (["0"], ["1"]),
    }
    if spec.roi:
        # The same model serves any detector, however that writes its boxes.
        fields["roi"] = {name: value for name, value in spec.roi.stated().items() if name not in _BOX_FORMAT}
    if spec.align:
        fields["align"] = _numbers(spec.align.points(spec.size))
    return fields


def _size(size: Size) -> list[int]:
    return [size.height, size.width]


def _numbers(values: Sequence[float]) -> list[str]:
    """Six digits let 0.407843 in 0-1 units equal 104. Adding 0.0 turns -0.0 into 0.0."""
    texts = [f"{value + 0.0:.6g}" for value in values]
    return texts[:1] if len(set(texts)) == 1 else texts
