"""The hot loops, each with a spec and a source size that reach it."""

from dataclasses import dataclass

from preproc_guard.spec.model import Spec

WIDTH, HEIGHT = 128, 3


@dataclass(frozen=True)
class Loop:
    name: str
    interpolation: str | None
    """None for a camera's frame that is not resized."""
    source: tuple[int, int]
    call: str
    """C, in the terms of `measured` in driver.c."""
    pixels: int = WIDTH
    """How many the call makes."""

    @property
    def spec(self) -> Spec:
        fields: dict[str, object] = {"version": 1, "color": "rgb", "normalize": {"units": "0-1"}}
        if self.interpolation:
            fields["size"] = {"width": WIDTH, "height": HEIGHT}
            fields["resize"] = {"fit": "stretch", "interpolation": self.interpolation}
        else:
            fields["size"] = size = {"width": self.source[0], "height": self.source[1]}
            fields |= {"resize": {"fit": "none"}, "source": {"format": "nv12", "size": size}}
        return Spec.model_validate(fields)


_BLEND = "pairs_row(&c->pairs_state, &c->source, 0, out[0])"
# 540 to 128 is the ratio of `imagenet` at 1920x1080. 366 and 384 are those of `yolov8` at 1829 and 1920.
LOOPS = [
    Loop(
        "Pillow, across",
        "pillow-bilinear",
        (540, 13),
        "filter_across(&c->pillow_state, out, in, 4)",
        4 * WIDTH,
    ),
    Loop(
        "Pillow, down",
        "pillow-bilinear",
        (540, 13),
        "filter_down(out[0], count * 3, in, &c->pillow_state.down, 1)",
    ),
    Loop("opencv-linear", "opencv-linear", (366, 8), _BLEND),
    Loop("opencv-linear, whole ratio", "opencv-linear", (384, 9), _BLEND),
    Loop(
        "opencv-area, down",
        "opencv-area",
        (366, 8),
        "sum_down(c->precise_state.column_sums.data, &c->precise_state.down, &c->source, 1)",
    ),
    Loop("NV12 to RGB", None, (WIDTH, 2), "decode(out[0], &c->source.image, 0, 0, count)"),
    Loop("BGR to RGB", "opencv-linear", (366, 8), "write_bytes(out[0], in[0], count, 1)"),
]
