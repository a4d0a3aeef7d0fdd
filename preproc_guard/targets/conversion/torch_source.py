"""A TorchScript model, made ready for the toolkit. This module runs in the toolkit's child process."""

from pathlib import Path
from typing import Any

import torch

from preproc_guard.targets.conversion.source_input import StagedModel, UnfitModelError, WantedInput

_STAGED = "model.pt"


def stage_torchscript(path: Path, wanted: WantedInput) -> StagedModel:
    try:
        with path.open("rb") as file:
            model = torch.jit.load(file, map_location="cpu").eval()
    except Exception as error:
        raise UnfitModelError(
            f"cannot be loaded as TorchScript ({_cause(error)}). A checkpoint from torch.save is not "
            "TorchScript: export the model with torch.onnx.export or torch.jit.trace"
        ) from None
    if wanted.name is not None:
        raise UnfitModelError("is TorchScript, whose one input takes the image. Leave out --input")
    # TorchScript states no input shape, so the only test is to run it.
    if failure := _failure(model, wanted.shape()):
        other = wanted.other_layout
        advice = (
            "Check `size`, `color` and `layout` in the spec. A model with several inputs must be ONNX"
            if _failure(model, wanted.shape(other))
            else f"Write `layout: {other}` in the spec"
        )
        raise UnfitModelError(
            f"does not run on the spec's input, {wanted.shape()} ({wanted.layout.upper()}): "
            f"{failure}. {advice}"
        )
    notes = ["TorchScript states no input size. The model runs at the spec's, but may be meant for another."]
    if wanted.layout == "nhwc":
        model = torch.jit.trace(_ChannelsFirst(model).eval(), torch.zeros(wanted.shape("nchw")))
        notes.append("The toolkit misreads an NHWC input, so the model got an NCHW input and a permute.")
    model.save(_STAGED)
    return StagedModel(_STAGED, {"image": wanted.shape("nchw")}, "image", notes, [])


class _ChannelsFirst(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Any) -> Any:
        return self.model(image.permute(0, 2, 3, 1))


def _failure(model: Any, shape: list[int]) -> str | None:
    try:
        with torch.no_grad():
            model(torch.zeros(shape))
    except Exception as error:
        return _cause(error)
    return None


def _cause(error: Exception) -> str:
    """TorchScript puts its own traceback before the cause."""
    last_line = (str(error).strip().splitlines() or [type(error).__name__])[-1]
    return last_line.removeprefix("RuntimeError: ").partition(". ")[0].rstrip(".")
