"""The codes that a pair must get, and those that it may, by the definitions in docs/findings.md."""

from typing import NamedTuple

from benchmarks.diagnosis.corpus import Pair
from benchmarks.diagnosis.faults import Fault, hides
from benchmarks.diagnosis.labels import is_evident, pad_is_wrong
from benchmarks.diagnosis.pipeline import uniform
from benchmarks.diagnosis.resizers import ALGORITHM_OF

_CODES = {
    "channel-order": {
        "swapped": "swapped swapped-with-constants rolled",
        "gray": "gray-from-swapped gray-for-colour",
    },
    "layout": {
        "declared": "nchw-declared-nhwc nhwc-declared-nchw",
        "reshaped": "reshaped-to-nchw reshaped-to-nhwc",
    },
    "dtype": {
        "signed": "read-as-int8",
        "wrapped": "subtracted-in-uint8",
        "truncated": "divided-cut-to-uint8 normalised-cut-to-int8",
    },
    "geometry": {
        "fit": "stretched letterboxed cropped",
        "anchor": "other-anchor",
        "size": "other-shorter-side other-size never-enlarged width-for-height",
    },
    "orientation": {
        "flip": "mirror upside-down",
        "rotation": "half-turn quarter-turn",
        "transpose": "transpose",
        "exif": "exif",
    },
}
# Each algorithm's kernel, whether it antialiases, and its grid. The first that differs names the fault.
_TRAITS = {
    "linear": ("linear", False, "half-pixel"),
    "antialiased-linear": ("linear", True, "half-pixel"),
    "cubic": ("cubic", False, "half-pixel"),
    "antialiased-cubic": ("cubic", True, "half-pixel"),
    "lanczos": ("lanczos", False, "half-pixel"),
    "antialiased-lanczos": ("lanczos", True, "half-pixel"),
    "area": ("area", True, "half-pixel"),
    "nearest": ("nearest", False, "asymmetric"),
    "centred-nearest": ("nearest", False, "half-pixel"),
    "align-corners": ("linear", False, "align-corners"),
    "asymmetric": ("linear", False, "asymmetric"),
}


class Truth(NamedTuple):
    required: frozenset[str]
    hidden: frozenset[str]
    """Families whose fault is no error alone, or whose evidence another destroys. They may be named."""

    def holds(self, codes: frozenset[str]) -> bool:
        return self.required <= codes and all(
            code.partition(".")[0] in self.hidden for code in codes - self.required
        )


def truth_of(pair: Pair, has_shape: bool) -> Truth:
    """Without `has_shape`, the deployed array is a bare run of bytes."""
    required, hidden = set(), set()
    faults = [fault for fault in pair.faults if fault.family != "padding"]
    is_cut = any("-cut-to-" in fault.name for fault in faults)
    for fault in faults:
        is_hidden = any(hides(other, fault) for other in pair.faults if other is not fault)
        if is_hidden or not (
            "-cut-to-" in fault.name or is_evident(pair.train, pair.correct, pair.faults, fault)
        ):
            hidden.add(fault.family)
        else:
            required.add(_code(pair, fault, has_shape))
    # Another fault can make a pad wrong, or take it away.
    if pad_is_wrong(pair.train, pair.deploy):
        # An upright canvas for a line of text is always filled.
        is_unseen = is_cut or (pair.deploy.fit == "line" and pair.deploy.width < pair.deploy.height)
        hidden |= {"padding"} if is_unseen else set()
        required |= set() if is_unseen else {"padding.value"}
    return Truth(frozenset(required), frozenset(hidden))


def _code(pair: Pair, fault: Fault, has_shape: bool) -> str:
    if fault.family == "unexplained":
        return "unexplained"
    if fault.family == "normalization":
        detail = _normalization(pair, fault)
    elif fault.family == "interpolation":
        ours, theirs = (_TRAITS[ALGORITHM_OF[side.resizer]] for side in (pair.train, pair.deploy))
        detail = next(
            name for name, a, b in zip(("kernel", "antialias", "grid"), ours, theirs, strict=True) if a != b
        )
    elif fault.family == "stride":
        detail = fault.name.partition("-")[0]
    elif fault.name == "letterboxed" and pair.train.fit == "line":
        detail = "size"  # A line is a letterbox already, which squeezes what is too long.
    elif fault.family == "layout" and not has_shape:
        detail = "reshaped"
    else:
        detail = next(code for code, names in _CODES[fault.family].items() if fault.name in names.split())
    return f"{fault.family}.{detail}"


def _normalization(pair: Pair, fault: Fault) -> str:
    host, npu, right = pair.deploy.host, pair.deploy.npu, pair.train.host
    assert right
    host, npu = (None if stage == uniform(0, 1, pair.deploy.depth) else stage for stage in (host, npu))
    if npu is None and host in (None, uniform(0, 255, pair.deploy.depth)):
        return "missing"
    if host and npu:
        return "double"
    is_in_other_units = fault.name == "constants-in-0-1" or (
        fault.name == "std-of-255" and max(right.std) == 1
    )
    return "units" if is_in_other_units else "values"
