"""The words for each field of a side that cuts boxes."""

from preproc_guard.compare.boxes.sampling import KERNEL_FIELDS
from preproc_guard.compare.differences import CutterField
from preproc_guard.identify.boxes.recipe import GRIDS, STRETCH, BoxFormat, Cutter, Sampler, Slicer
from preproc_guard.pixels.regions import ALIGNED, CROP_AND_RESIZE, UNALIGNED
from preproc_guard.spec.constants import numbers
from preproc_guard.spec.resize import Resize


def units_words(reading: BoxFormat) -> str:
    about = "about " if reading.is_rough else ""
    return {
        "pixels": "pixels" if reading.factor == 1 else f"numbers that it scales by {about}{reading.factor:g}",
        "normalized": "shares of the image's size, 0 to 1",
        "size-1": "shares of the image's size less one pixel",
        "crossed": "shares, with x scaled by the height and y by the width",
    }[reading.units]


def _rounding_words(cutter: Slicer) -> str:
    verb = {
        "truncate": "truncated",
        "floor": "rounded down",
        "round": "rounded, halves to even",
        "half-up": "rounded, halves up",
        "outward": "rounded outward",
    }[cutter.rounding]
    return f"{'first corner and size' if cutter.round_sizes else 'corners'} {verb}"


def _kernel_words(cutter: Slicer) -> str:
    enlarging = f", and {cutter.resize.enlarge_with} to enlarge" if cutter.resize.enlarge_with else ""
    return f"{cutter.resize.interpolation}{enlarging}"


def cutter_words(cutter: Cutter) -> str:
    if isinstance(cutter, Slicer):
        return f"a slice ({_rounding_words(cutter)}), resized with {_kernel_words(cutter)}"
    if cutter.kernel and cutter.grid == ALIGNED:
        return f"bin centres in the unrounded box, with the kernel of {cutter.kernel}"
    ratio = f", sampling_ratio {cutter.ratio}" if cutter.grid in (ALIGNED, UNALIGNED) else ""
    return f"{GRIDS[cutter.grid]}{ratio}{f', with the kernel of {cutter.kernel}' if cutter.kernel else ''}"


def edge_words(cutter: Cutter) -> str:
    if isinstance(cutter, Slicer) and cutter.stops_short:
        return "the box is clipped to W - 1 and H - 1"
    if cutter.outside is None or (isinstance(cutter, Sampler) and cutter.clips):
        return "the box is clipped to the image"
    value = numbers(cutter.outside if len(set(cutter.outside)) > 1 else cutter.outside[:1])
    return {
        "slice": f"the slice is padded with {value}",
        "roi-align": f"the edge pixel repeats once, then {value}",
        "cut": f"{value} beyond the outer pixels' centres",
        "blend": f"the edge blends into {value}",
        "repeat": "the edge pixel repeats",
    }[cutter.border if isinstance(cutter, Sampler) else "slice"]


def _fit_words(resize: Resize) -> str:
    hidden = (*KERNEL_FIELDS, "pad_value", "fit")
    return ", ".join(
        [resize.fit, *(f"{name} {value}" for name, value in resize.stated().items() if name not in hidden)]
    )


def how_to_cut(cutter: Cutter) -> str:
    if isinstance(cutter, Sampler) and cutter.grid in (ALIGNED, UNALIGNED) and not cutter.kernel:
        mode = "half_pixel" if cutter.grid == ALIGNED else "output_half_pixel"
        call = f"roi_align(..., sampling_ratio={cutter.ratio}, aligned={cutter.grid == ALIGNED})"
        return f'{call}\nIn ONNX, coordinate_transformation_mode="{mode}".'
    if isinstance(cutter, Sampler) and cutter.grid == CROP_AND_RESIZE and not cutter.kernel:
        return (
            "Sample row i bilinearly at y1 * (H - 1) + i * (y2 - y1) * (H - 1) / (h - 1), for y from 0 to 1."
        )
    return f"Take {cutter_words(cutter)}."


def field_words(field: CutterField, cutter: Cutter) -> str:
    if field in ("clip", "outside", "fill"):
        return edge_words(cutter)
    if field in ("fit", "anchor", "placing"):
        return _fit_words(cutter.resize if isinstance(cutter, Slicer) else STRETCH)
    if isinstance(cutter, Sampler):
        return GRIDS[cutter.grid] if field == "grid" else cutter_words(cutter)
    return {
        "rounding": _rounding_words(cutter),
        "end": "image[y1:y2 + 1, x1:x2 + 1]" if cutter.inclusive else "image[y1:y2, x1:x2]",
        "resampler": _kernel_words(cutter),
        "pad": numbers(cutter.pad),
    }.get(field) or cutter_words(cutter)
