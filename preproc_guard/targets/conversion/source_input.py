"""The input that a spec expects of the source model, and what a source model turned out to have."""

from collections.abc import Sequence
from dataclasses import dataclass, field

Dims = Sequence[int | None]
"""None is a size that the model leaves open."""


class UnfitModelError(Exception):
    """Completes the sentence "model.onnx ...". The toolkit has no part in it."""


@dataclass(frozen=True)
class WantedInput:
    height: int
    width: int
    channels: int
    layout: str
    name: str | None

    def shape(self, layout: str | None = None) -> list[int]:
        if (layout or self.layout) == "nhwc":
            return [1, self.height, self.width, self.channels]
        return [1, self.channels, self.height, self.width]

    def fits(self, dims: Dims, layout: str | None = None) -> bool:
        """Whatever the batch size."""
        pairs = zip(dims[1:], self.shape(layout)[1:], strict=False)
        return len(dims) == 4 and all(dim in (None, size) for dim, size in pairs)

    @property
    def other_layout(self) -> str:
        return "nchw" if self.layout == "nhwc" else "nhwc"

    def refuse_other(self, name: str, dims: Dims) -> None:
        if self.fits(dims) and dims[0] in (None, 1):
            return
        if len(dims) != 4:
            advice = "Export it with a four-axis input"
        elif self.fits(dims):
            advice = "Export it with a batch size of 1, or a dynamic one"
        elif self.fits(dims, self.other_layout):
            advice = f"Write `layout: {self.other_layout}` in the spec"
        else:
            advice = "Correct `size`, `color` or `layout` in the spec, or export the model again"
        raise UnfitModelError(
            f"takes {dims_words(name, dims)}, but the spec makes {self.shape()} "
            f"({self.layout.upper()}). {advice}"
        )


@dataclass(frozen=True)
class StagedModel:
    """A copy in the current folder, whose image input is NCHW and of a fixed size."""

    file: str
    shapes: dict[str, list[int]]
    """Of every input, in order."""
    image_input: str
    notes: list[str]
    hazards: list[str]
    """Likely causes, should the toolkit fail."""
    nodes: dict[str, str] = field(default_factory=dict)
    """The one that makes each tensor."""


def dims_words(name: str, dims: Dims) -> str:
    return f"{name} [{', '.join('?' if dim is None else str(dim) for dim in dims)}]"
