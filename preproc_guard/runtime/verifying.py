"""Comparing a .rknn file with a spec, without the toolkit."""

import os

import numpy as np

from preproc_guard.errors import ModelError
from preproc_guard.spec.fingerprint import fingerprint, is_comparable, stamp, stamped_fingerprint
from preproc_guard.spec.model import Spec
from preproc_guard.targets.rknn.model_file import RknnInput, read_rknn_file

_CONVERT_AGAIN = "Convert it again with `preproc-guard convert`"
# The fingerprint keeps six digits of each constant.
_RELATIVE_TOLERANCE = 1e-4


def verify_model(spec: Spec, path: str | os.PathLike[str], *, require_fingerprint: bool) -> None:
    model = read_rknn_file(path)
    found, wanted = stamped_fingerprint(model.custom_string), fingerprint(spec)
    images = [each for each in model.inputs if each.is_image] or model.inputs
    faults = [_fault(spec, each) for each in images]
    fault = faults[0] if faults and all(faults) else None
    if found and is_comparable(found) and found != wanted:
        raise ModelError(
            f"{path} was built from another spec: its fingerprint is {found}, and this spec's is {wanted}. "
            + (f"It {fault}. " if fault else "")
            + f"{_CONVERT_AGAIN}, or load the spec that it was built from."
        )
    if fault:
        raise ModelError(f"{path} does not fit the spec: it {fault}. {_CONVERT_AGAIN}.")
    if not model.inputs:
        raise ModelError(f"{path} cannot be verified: it does not show its inputs. It may be encrypted.")
    if found == wanted or not require_fingerprint:
        return
    if found:
        raise ModelError(
            f"{path} cannot be verified: another version of preproc-guard made its fingerprint, {found}. "
            f"{_CONVERT_AGAIN}, or upgrade preproc-guard."
        )
    raise ModelError(
        f"{path} cannot be verified: it holds no spec fingerprint. {_CONVERT_AGAIN}, or add "
        f'custom_string="{stamp(spec)}" to rknn.config. To accept it on its size, mean and std alone, '
        "pass require_fingerprint=False."
    )


def _fault(spec: Spec, given: RknnInput) -> str | None:
    height, width, channels = spec.shape
    wanted = (height, width, channels) if given.layout == "nhwc" else (channels, height, width)
    if all(shape[1:] != wanted for shape in (given.shape, *given.dynamic_shapes)):
        return f"takes {list(given.shape)}, where the spec makes {[1, *wanted]}"
    for name, stored, needed in zip(
        ("mean", "std"), (given.mean, given.std), spec.npu_constants, strict=True
    ):
        if len(stored) not in (1, channels) or not np.allclose(stored, needed, rtol=_RELATIVE_TOLERANCE):
            return f"has the {name} {list(stored)} on the NPU, where the spec needs {list(needed)}"
    return None
