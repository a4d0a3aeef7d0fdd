"""The fixes for a C or C++ program, in place of those that are written in Python."""

from collections.abc import Callable
from typing import Any

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import Difference
from preproc_guard.compare.orientation import rotation_between
from preproc_guard.compare.pair import Pair
from preproc_guard.explain.geometry_fixes import C, geometry_fix
from preproc_guard.explain.words import color_words
from preproc_guard.heads.detector import DetectorHead
from preproc_guard.identify.measure.arrangement import Reshaped
from preproc_guard.spec.constants import shortest
from preproc_guard.spec.model import Orientation

_GENERATE = "Or use the code from `preproc-guard emit SPEC --to c`."
_PIXELS = "input.type = RKNN_TENSOR_UINT8;  // and feed the pixels as they are: the NPU applies mean and std"
_INTERLEAVE = "buffer[(y * width + x) * channels + c] = pixel;\ninput.fmt = RKNN_TENSOR_NHWC;"
_UNDO: dict[Orientation, str] = {
    "flip-horizontal": "cv::flip(image, image, 1);",
    "flip-vertical": "cv::flip(image, image, 0);",
    "rotate-180": "cv::rotate(image, image, cv::ROTATE_180);",
    "rotate-90": "cv::rotate(image, image, cv::ROTATE_90_COUNTERCLOCKWISE);",
    "rotate-270": "cv::rotate(image, image, cv::ROTATE_90_CLOCKWISE);",
    "transpose": "cv::transpose(image, image);",
    "transverse": "cv::flip(image.t(), image, -1);",
}
_TO_CORNERS = {
    "cxcywh": "float x1 = cx - w / 2, y1 = cy - h / 2, x2 = cx + w / 2, y2 = cy + h / 2;  // only once",
    "xywh": "float x2 = x1 + w, y2 = y1 + h;  // once, before drawing",
}
_OWN_GRID = "int rows = attr.dims[2], columns = attr.dims[3], at = y * columns + x;  // for each output"
_BY_HABIT = {
    "sigmoid-missing": "value = 1 / (1 + expf(-value));  // before the threshold",
    "dequantized": "Remove the zero point and scale: with want_float = 1, the runtime has applied them.",
    "strides": "int stride = input_height / attr.dims[2];  // for each output",
    "first-grid": _OWN_GRID,
    "transposed-grid": _OWN_GRID,
    "blends-labels": "cv::resize(mask, mask, size, 0, 0, cv::INTER_NEAREST);",
    "nms-across-classes": "if (other.label != box.label) continue;  // in the inner loop of NMS",
    "nms-boxes": "cv::Rect box(x1, y1, x2 - x1, y2 - y1);  // left, top, width, height",
}


def c_fix(found: Difference, pair: Pair) -> str | None:
    """None where the usual fix holds no Python."""
    for table, ending in ((_OF_INPUT, f"\n{_GENERATE}"), (_OTHERS, "")):
        write = next((table[kind] for kind in type(found).__mro__ if kind in table), None)
        if write and (fix := write(found, pair)):
            return fix + ending
    return None


def _channels(_: Difference, pair: Pair) -> str:
    assert pair.transforms
    wanted, given = map(color_words, pair.transforms)
    if {wanted, given} == {"RGB", "BGR"}:
        return (
            f"cv::cvtColor(image, image, cv::COLOR_{given}2{wanted});  // or drop an earlier swap\n"
            f"// With RGA, state the source's true format, and RK_FORMAT_{wanted}_888 for the destination."
        )
    if pair.transforms[0].names == ("luma",):
        return "cv::cvtColor(image, image, cv::COLOR_BGR2GRAY);  // COLOR_RGB2GRAY if the image is RGB"
    return f"Write the input as {wanted}."


def _orientation(found: kinds.PictureDifference, _: Pair) -> str:
    rotation = rotation_between(*(size.orientation for size in found.example))
    return f"{_UNDO[rotation]}  // or drop the step that rotates it"


def _exif(_: Difference, pair: Pair) -> str:
    if pair.expected.applies_exif:
        return "cv::Mat image = cv::imread(path);  // applies the tag, unlike libjpeg and stb_image"
    return "cv::Mat image = cv::imread(path, cv::IMREAD_COLOR | cv::IMREAD_IGNORE_ORIENTATION);"


def _geometry(_: Difference, pair: Pair) -> str | None:
    is_known = pair.expected.resizes and pair.expected.sizes and not pair.has_other_canvas
    return geometry_fix(pair.expected, C) if is_known else None


def _padding(_: Difference, pair: Pair) -> str | None:
    padded = pair.expected.widest_pad
    if padded is None:
        return None
    if padded.pad is None:
        mode = {"repeated": "REPLICATE", "mirrored": "REFLECT_101"}.get(padded.border or "")
        return mode and f"cv::copyMakeBorder(image, input, top, bottom, left, right, cv::BORDER_{mode});"
    values = [shortest(value, 0.02) for value in padded.pad]
    listed = ", ".join(f"{each:g}" for each in values)
    line = f"input.setTo(cv::Scalar({listed}));  // before each image is pasted"
    if len(set(values)) > 1 or values[0] % 1:
        return line
    return f"{line}\n// Without OpenCV: memset(buffer, {values[0]:g}, size);"


def _resampler(found: kinds.OtherResampler, _: Pair) -> str:
    expected = found.example[0]
    resampler = expected.resampler
    if resampler.library != "opencv" or expected.is_unknown or expected.sampling.shifts:
        line = f"No call of OpenCV or RGA gives {resampler.name}. Train with the resampler that you deploy."
    else:
        flag = resampler.argument.replace("cv2.", "cv::")
        line = f"cv::resize(image, resized, cv::Size(new_w, new_h), 0, 0, {flag});"
    keep = "\nTo keep RGA, train with `interpolation: pillow-bilinear`, and measure it on a board."
    return line + keep * isinstance(found, kinds.ResizedByRga)


def _misread(found: kinds.MisreadOutputs, pair: Pair) -> str | None:
    outputs, (habit, details) = pair.observed.outputs, (found.misreading.habit, found.misreading.details)
    head, read = outputs and outputs.head, found.misreading.read_as
    if habit in _BY_HABIT or not isinstance(head, DetectorHead):
        return _BY_HABIT.get(habit)
    if habit == "layout":
        at = "c * places + place" if head.outputs[0].axes == "acp" else "place * channels + c"
        return f"float value = data[{at}];"
    if habit == "order" and isinstance(read, DetectorHead):
        order = ", ".join(str(head.outputs.index(each)) for each in read.outputs if each in head.outputs)
        return f"const int order[] = {{{order}}};  // read outputs[order[i]], and its attr, for outputs[i]"
    if habit == "boxes-as-scores":
        return "Tell the outputs apart by attr.dims, not by their order."
    if habit == "anchors":
        return f"const float anchors[] = {{{', '.join(f'{each:g}' for each in head.grid.anchors)}}};"
    if habit == "angle" and details == ("offset",):
        return "float angle = (value - 0.25f) * M_PI;"
    if habit == "angle" and details == ("units",):
        return "Apply the angle. It is in radians, and cv::RotatedRect takes degrees."
    return (
        _TO_CORNERS.get(str(details[0])) if details and habit in ("box-format", "sizes-as-corners") else None
    )


def _labels(found: kinds.OtherLabels, _: Pair) -> str | None:
    if found.code == "decoding.label-offset" and found.use.offset:
        return "const char *label = names[class_id];  // with nothing added or taken off"
    return None


def _mapping(found: kinds.OtherMapping, _: Pair) -> str:
    placement = found.placement
    scenery, (width, height) = placement.scenery, placement.scenery.model
    is_stretch = scenery.fit_of(scenery.from_model) == "stretch"
    if placement.kind == "clamped":
        return "x = fminf(fmaxf(x, 0), w), y = fminf(fmaxf(y, 0), h);  // the source's width and height"
    if placement.subject == "masks":
        part = "mask" if is_stretch else "mask(cv::Rect(left, top, new_w, new_h))"
        return f"cv::resize({part}, mask, cv::Size(w, h), 0, 0, cv::INTER_NEAREST);  // from {width}x{height}"
    if is_stretch:
        return f"x = x * w / {width}, y = y * h / {height};  // in floats, with the source's width and height"
    return "x = (x - left) / scale, y = (y - top) / scale;  // the very values that placed the picture"


def _scrambled(found: kinds.Scrambled, _: Pair) -> str | None:
    return _INTERLEAVE if isinstance(found.step, Reshaped) and not found.is_in_reference else None


_Table = dict[type[Difference], Callable[[Any, Pair], str | None]]
# Generated code mends these.
_OF_INPUT: _Table = {
    kinds.ChannelDifference: _channels,
    kinds.SwapAtSomeSizes: lambda *_: (
        "Convert the colours outside the branch that decides whether to resize."
    ),
    kinds.SwapBetweenAlike: lambda found, _: f"Write the channels in the order {list(found.order)}.",
    kinds.GeometryDifference: _geometry,
    kinds.Unresized: _geometry,
    kinds.OtherPad: _padding,
    kinds.StalePad: _padding,
    kinds.OtherResampler: _resampler,
    kinds.TypeDifference: lambda *_: _PIXELS,
    kinds.Scrambled: _scrambled,
    kinds.MisdeclaredLayout: lambda *_: _INTERLEAVE,
    kinds.ChannelsInTheMiddle: lambda *_: _INTERLEAVE,
    kinds.OtherMapping: _mapping,
}
_OTHERS: _Table = {
    kinds.OtherOrientation: _orientation,
    kinds.ExifDifference: _exif,
    kinds.OtherWarp: lambda *_: "Call cv::warpAffine with training's matrix, or warp on neither side.",
    kinds.MisreadOutputs: _misread,
    kinds.OtherLabels: _labels,
}
