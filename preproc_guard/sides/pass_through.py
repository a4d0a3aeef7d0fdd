"""Bytes that a script hands to the model as they are, read as the model reads them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from preproc_guard.sides.base import ConvertingSide, Output, Side, SideInfo
from preproc_guard.targets.rknn.model_file import RknnInput


class PassThroughSide(ConvertingSide):
    """`stated` gives the model's input and whether it is quantised, from all that the user named."""

    def __init__(
        self, side: Side, stated: Callable[[SideInfo], tuple[RknnInput | None, bool | None]]
    ) -> None:
        super().__init__(side)
        self._stated = stated

    def convert(self, output: Output) -> Output:
        if not output.is_forwarded:
            return output
        stored, is_quantized = self._stated(self.info)
        native = {True: "int8", False: "float16", None: None}[is_quantized]
        native = (stored and stored.quantized_type) or native
        if native and native != output.array.dtype.name:
            return replace(output, taken_as=native)
        if native != "int8" or not (stored and stored.calibrated_range):
            return output
        # The toolkit spreads the calibrated range, widened to hold 0, over the 256 values.
        low, high = min(stored.calibrated_range[0], 0), max(stored.calibrated_range[1], 0)
        scale = (high - low) / 255 or 1.0
        values = (output.array.astype(np.float32) + 128 - round(-low / scale)) * np.float32(scale)
        return replace(output, array=values)
