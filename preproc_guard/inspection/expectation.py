"""What a spec expects of the converted model, and the words for a departure from it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.identify.measure.buffers import Shape
from preproc_guard.inspection.calibration_range import Feed
from preproc_guard.reports.model import DiffSize, Finding, Severity
from preproc_guard.spec.constants import numbers, well_known
from preproc_guard.spec.model import Spec

_SUMMARIES = {
    "missing": "The model does not normalise, where the spec leaves that to the NPU.",
    "double": "The model normalises on the NPU, where the spec has done so on the host already.",
    "units": "The model's mean and std are in other units than the pixels that it is fed.",
    "values": "The model normalises with other constants than the spec.",
}


@dataclass(frozen=True)
class Expectation:
    spec: Spec

    @property
    def shape(self) -> Shape:
        return Shape(self.spec.size.height, self.spec.size.width, self.spec.channels)

    @property
    def feed(self) -> Feed:
        mean, std = np.array(self.spec.mean_values), np.array(self.spec.std_values)
        host_scales = self.spec.rknn.normalize_on == "host" and bool(mean.any() or (std != 1).any())
        return Feed(mean, std, host_scales, int(np.prod(self.shape)), self.spec.check.tolerance)

    def in_other_units(self) -> Iterator[tuple[Array, Array]]:
        """The spec's constants with the mean, the std or both off by a factor of 255."""
        feed = self.feed
        for factor in (1 / 255, 255):
            for of_mean, of_std in ((factor, factor), (factor, 1), (1, factor)):
                if of_std != 1 or feed.mean.any():
                    yield feed.mean * of_mean, feed.std * of_std

    def normalization_fault(
        self,
        detail: str,
        *,
        observed: str,
        evidence: str,
        severity: Severity = "error",
        size: DiffSize | None = None,
    ) -> Finding:
        feed = self.feed
        expected = f"{constants_words(feed.mean, feed.std)}, in 0-255 units"
        fix = f"rknn.config(mean_values=[{numbers(feed.mean)}], std_values=[{numbers(feed.std)}])"
        if feed.host_scales:
            expected = f"none on the NPU, after {constants_words(feed.mean, feed.std)} on the host"
            fix = f"{fix}\nFeed the uint8 pixels, and write `normalize_on: npu` in the spec."
        elif detail == "missing":
            fix += "\nIf the host normalises on purpose, write `normalize_on: host` in the spec instead."
        return Finding(
            code=f"normalization.{detail}",
            severity=severity,
            summary=_SUMMARIES[detail],
            expected=expected,
            observed=observed,
            evidence=evidence,
            fix=fix,
            side="deploy",
            size=size,
        )


def constants_words(mean: Array, std: Array) -> str:
    known = well_known(mean, std, 0.1) if len(mean) == len(std) and std.all() else None
    return f"mean {numbers(mean)}, std {numbers(std)}" + (f" ({known[0]})" if known else "")
