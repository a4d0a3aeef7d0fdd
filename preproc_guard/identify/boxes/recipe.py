"""What a cropping side does, field by field, and its replay. It can say more than a spec's `roi` can."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.pixels import regions
from preproc_guard.pixels.kernels import taps_at
from preproc_guard.pixels.orientation import axes_of
from preproc_guard.pixels.regions import Border, BoxGrid
from preproc_guard.pixels.render import render_plan
from preproc_guard.pixels.resize import resize_by_taps
from preproc_guard.probes.boxes import WidthHeight
from preproc_guard.probes.probe import SourceSize
from preproc_guard.runtime.cropping import turned
from preproc_guard.spec import fields
from preproc_guard.spec.geometry import Plan, plan_geometry, resampler_for
from preproc_guard.spec.model import Orientation, Spec
from preproc_guard.spec.resamplers import ResamplerName
from preproc_guard.spec.resize import Resize
from preproc_guard.spec.roi import BoxOrder, BoxRounding

MeasuredUnits = Literal["pixels", "normalized", "size-1", "crossed"]

STRETCH = Resize(fit="stretch", interpolation="opencv-linear")
GRIDS = {
    regions.ALIGNED: "RoiAlign with aligned=True",
    regions.UNALIGNED: "RoiAlign with aligned=False",
    regions.CROP_AND_RESIZE: "crop_and_resize's grid",
    BoxGrid("ends"): "samples from x1 to x2, as pixel centres",
    BoxGrid("ends", (0.0, -1.0)): "samples from x1 to x2 - 1, as pixel centres",
    BoxGrid("ends", (-0.5, -0.5)): "samples from edge to edge of the box",
    BoxGrid("starts"): "samples at x1 + i * step, as cv2.warpAffine takes them",
    BoxGrid("bins", spans_centres=True): "bin centres, with the box scaled by (size - 1) / size",
}


@dataclass(frozen=True)
class BoxFormat:
    """What a side takes a box's four numbers to mean."""

    order: BoxOrder
    units: MeasuredUnits = "pixels"
    factor: float = 1.0
    """Pixels per unit, such as RoiAlign's `spatial_scale`."""
    is_rough: bool = False
    """The factor is no usual one, and is known only to a few percent."""

    def scale(self, size: WidthHeight) -> tuple[float, float]:
        width, height = size
        return {
            "pixels": (self.factor, self.factor),
            "normalized": (width, height),
            "size-1": (width - 1, height - 1),
            "crossed": (height, width),
        }[self.units]

    def numbers(self, edges: Array, size: WidthHeight) -> Array:
        return regions.from_edges(edges, self.order, self.scale(size)).astype(np.float32)

    def edges(self, numbers: Array, size: WidthHeight) -> Array:
        return regions.to_edges(numbers.astype(np.float64), self.order, self.scale(size))


@dataclass(frozen=True)
class Slicer:
    resize: Resize
    """Its own pad is not used."""
    pad: tuple[float, ...] = (0.0,)
    rounding: BoxRounding = "truncate"
    round_sizes: bool = False
    inclusive: bool = False
    """The far corner is the last pixel, not the one after it."""
    outside: tuple[float, ...] | None = None
    stops_short: bool = False
    """It clips to size - 1, and so never takes the last row or column."""

    def window(self, box: Array, reading: BoxFormat, size: WidthHeight) -> Array:
        edges = regions.whole_edges(box, reading.order, reading.scale(size), self.rounding, self.round_sizes)
        if self.stops_short:
            edges = np.minimum(edges, np.array(size * 2) - 1)
        return np.asarray(edges + np.array([0, 0, 1, 1]) * self.inclusive)


@dataclass(frozen=True)
class Sampler:
    grid: BoxGrid
    ratio: int = 1
    kernel: ResamplerName | None = None
    """In place of bilinear samples."""
    border: Border = "cut"
    outside: tuple[float, ...] = (0.0,)
    clips: bool = False
    """The box is clipped to the image first."""

    def positions(
        self, box: Array, reading: BoxFormat, size: WidthHeight, crop: WidthHeight, ratio: int
    ) -> list[Array]:
        edges = reading.edges(box, size)
        if self.clips:
            edges = edges.clip(0, size * 2)
        return [self.grid.positions(edges[i], edges[i + 2], size[i], crop[i], ratio) for i in (0, 1)]


Cutter = Slicer | Sampler


@dataclass(frozen=True)
class CropRecipe:
    reading: BoxFormat
    cutter: Cutter
    crop: WidthHeight
    turn: Orientation = "none"

    def replay(self, image: Array, box: Array) -> Array:
        """`image` already holds the channels that the side gives."""
        cutter, size, channels = self.cutter, SourceSize.of(image), image.shape[2]
        if isinstance(cutter, Sampler):
            x, y = cutter.positions(box, self.reading, size, self._unturned, cutter.ratio)
            if cutter.kernel == "opencv-nearest":
                x, y = np.floor(x + 0.5), np.floor(y + 0.5)
            elif cutter.kernel:
                across, down = (
                    taps_at(cutter.kernel, length, each[:, 0], float(np.ptp(each)) / max(len(each) - 1, 1))
                    for each, length in zip((x, y), size, strict=True)
                )
                return turned(resize_by_taps(image, across, down), self.turn)
            return turned(
                regions.sample(image, x, y, cutter.border, _each(cutter.outside, channels)), self.turn
            )
        outside = cutter.outside and np.rint(_each(cutter.outside, channels)).clip(0, 255).tolist()
        window = turned(regions.cut_window(image, cutter.window(box, self.reading, size), outside), self.turn)
        plan = self._plan(cutter, SourceSize.of(window))
        pad, resize = _each(cutter.pad, channels), cutter.resize
        pixels = render_plan(window, plan, resampler_for(resize, plan), pad, round_pixels=resize.round_pixels)
        return pixels.astype(np.float32)

    def plan(self, box: Array, size: WidthHeight) -> Plan:
        """Of a slice that lies inside the image."""
        assert isinstance(self.cutter, Slicer)
        left, top, right, bottom = map(int, self.cutter.window(box, self.reading, size))
        extent = max(right - left, 1), max(bottom - top, 1)
        return self._plan(self.cutter, extent[::-1] if axes_of(self.turn)[0] else extent)

    def end_samples(self, box: Array, size: WidthHeight) -> Array:
        """Where the crop's first and last pixels come from, in x and y, were it stretched."""
        cutter, crop = self.cutter, self._unturned
        if isinstance(cutter, Sampler):
            x, y = cutter.positions(box, self.reading, size, crop, 1)
        else:
            edges = cutter.window(box, self.reading, size)
            if cutter.outside is None:
                edges = edges.clip(0, size * 2)
            x, y = (regions.ALIGNED.positions(edges[i], edges[i + 2], size[i], crop[i]) for i in (0, 1))
        return np.concatenate([x[0], y[0], x[-1], y[-1]])

    @property
    def _unturned(self) -> WidthHeight:
        return self.crop[::-1] if axes_of(self.turn)[0] else self.crop

    def _plan(self, cutter: Slicer, extent: WidthHeight) -> Plan:
        return plan_geometry(cutter.resize, fields.Size(width=self.crop[0], height=self.crop[1]), *extent)


def recipe_of(spec: Spec) -> CropRecipe:
    roi = spec.roi
    assert roi
    cutter: Cutter
    if roi.rounding:
        outside = (roi.outside_value,) if roi.outside == "pad" else None
        cutter = Slicer(spec.resize, spec.pad_values, roi.rounding, roi.round_sizes, outside=outside)
    else:
        grid, border = regions.grid_of(roi)
        ratio = roi.sampling_ratio if roi.sampling == "roi-align" else 1
        cutter = Sampler(grid, ratio, border=border, outside=(roi.outside_value,))
    return CropRecipe(
        BoxFormat(roi.order, roi.units), cutter, (spec.size.width, spec.size.height), spec.orientation
    )


def _each(values: tuple[float, ...], channels: int) -> tuple[float, ...]:
    return (values * channels)[:channels]
