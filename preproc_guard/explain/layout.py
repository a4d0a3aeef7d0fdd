"""The words for `layout`, `stride`, and a misread camera frame."""

from preproc_guard.compare import differences as kinds
from preproc_guard.compare.differences import Difference
from preproc_guard.compare.pair import Pair
from preproc_guard.explain.words import Wording, nouns
from preproc_guard.identify.measure.arrangement import PaddedRows, Refolded, Reshaped, Restrided
from preproc_guard.words import counted

_MATRICES = {"bt601": "BT.601", "bt709": "BT.709"}
_RGA_FORMATS = {
    "nv12": "YCbCr_420_SP",
    "nv21": "YCrCb_420_SP",
    "i420": "YCbCr_420_P",
    "yv12": "YCrCb_420_P",
    "yuyv": "YUYV_422",
    "yvyu": "YVYU_422",
}


def scrambled(found: kinds.Scrambled, pair: Pair) -> Wording:
    step, (who, reference) = found.step, nouns(pair)
    if found.is_in_reference:
        is_reshape = isinstance(step, Reshaped | Refolded)
        return Wording(
            f"{reference.capitalize()} scrambles its pixels, and {pair.observed.noun} does not do the same.",
            "a reshape in place of a transpose" if is_reshape else "rows read at another stride than written",
            "pixels in another order" if pair.observed.steps else "pixels in order",
            f"The ramps are scrambled as {reference} gives them.",
            f"Fix {reference} first. If the model was really trained on this array, deployment must copy it.",
        )
    if isinstance(step, Restrided | PaddedRows):
        return _stride(step, pair)
    held, claimed = "NHWC", "NCHW"
    fix = "image = image.transpose(2, 0, 1)  # HWC to CHW; a reshape leaves the pixels interleaved"
    if step == Reshaped(holds_planes=True):
        held, claimed = claimed, held
        fix = "image = image.transpose(1, 2, 0)  # CHW to HWC; a reshape leaves the values in plane order"
    return Wording(
        f"{who}'s array is read as {claimed}, but its values are in {held} order.",
        f"values in {claimed} order",
        f"values in {held} order, in an array of {_shape(pair)}",
        f"The ramps and the red image are scrambled as given, and whole when read as {held}.",
        fix,
    )


def _stride(step: Restrided | PaddedRows, pair: Pair) -> Wording:
    _, width, channels = pair.observed.sample.shape
    per_pixel = 1 if isinstance(step, Restrided) and step.planar else channels

    def pitch(values: int) -> str:
        return f"{values // per_pixel} pixels" if values % per_pixel == 0 else f"{values} values"

    if isinstance(step, PaddedRows):
        written, read = width * channels, step.width * channels
        evidence = f"Columns {step.width} to {width - 1} never depend on the image."
    else:
        written, read = step.written, step.read
        evidence = f"Each row of the picture starts {pitch(abs(read - written))} off the row above."
    fix = f"Drop the padding, copying {pitch(read)} of each row, or declare a w_stride of {pitch(written)}."
    if written < read:
        fix = f"Copy row by row, starting each row {pitch(read)} after the last (w_stride)."
    summary = (
        f"{nouns(pair)[0]} writes its rows {pitch(written)} apart, but they are read {pitch(read)} apart."
    )
    return Wording(summary, f"rows {pitch(read)} apart", f"rows {pitch(written)} apart", evidence, fix)


def declaration(found: Difference, pair: Pair) -> Wording:
    layout, declared = pair.observed.sample.layout, pair.observed.sample.output.data_format or "nhwc"
    if isinstance(found, kinds.ChannelsInTheMiddle):
        fault = "has its channels between its height and width"
        fix = 'Keep height, width, channels: drop the transpose, and pass data_format="nhwc".'
    elif isinstance(found, kinds.MisdeclaredLayout):
        fault = f"is {str(layout).upper()}, but is declared as {declared.upper()}"
        transpose = ".transpose(0, 2, 3, 1)" * (layout == "nchw")
        fix = f'rknn.inference(inputs=[array{transpose}], data_format="nhwc")'
    else:
        fault = "is channels-first, and RKNN assumes NHWC"
        fix = 'rknn.inference(inputs=[array], data_format="nchw")  # and pass --data-format nchw here'
    evidence = "RKNN takes the layout from data_format, never from the array or the model."
    return Wording(
        f"{nouns(pair)[0]}'s array {fault}.", f"an {declared.upper()} array", _shape(pair), evidence, fix
    )


def source_rows(found: Difference, pair: Pair) -> Wording:
    source = max(found.by_size or (), key=lambda size: (size in pair.source_sizes, size.width * size.height))
    lie, read = (
        f"{each:g} pixels" if each % 1 == 0 else f"{3 * each:g} bytes"
        for each in pair.observed.misread_rows[source]
    )
    return Wording(
        f"{nouns(pair)[0]} reads the source's rows at another stride than they have, which shears the "
        "picture.",
        f"rows read {lie} apart, for a {source} source",
        f"rows read {read} apart",
        f"Replaying {pair.expected.noun}'s resize on rows that are read so gives its output, "
        f"at {counted(len(pair.observed.misread_rows), 'source size')}.",
        "Give the scaler the source's own stride. A crop that is a view keeps its parent's: pass "
        "that, or clone it.",
    )


def batch_axis(_: Difference, pair: Pair) -> Wording:
    axes, accepted = pair.observed.sample.output.array.ndim, pair.observed.sample.output.accepted_axes
    fault, fix = "has no batch axis", "[None, :, :, None]" if axes == 2 else "[None]"
    if axes == 1:
        fault, fix = "is flat", f".reshape{(1, *pair.observed.shape)}"
    elif axes > max(accepted, default=4):
        fault, fix = "has too many axes", "[0]"
    evidence = (
        "RKNNLite needs four axes since 1.6, and returns None for any other. The simulator also takes three."
    )
    if accepted and not pair.observed.info.feeds_npu:
        evidence = "onnxruntime takes only the axes that the model states."
    wanted = f"{accepted[0]} axes" if accepted not in ((), (4,)) and len(accepted) == 1 else "four axes"
    return Wording(
        f"{nouns(pair)[0]}'s array {fault}.", wanted, _shape(pair), evidence, f"array = array{fix}"
    )


def training_layout(_: Difference, pair: Pair) -> Wording:
    wanted, given = (str(side.sample.layout) for side in pair.sides)
    return Wording(
        f"Training gives an {given.upper()} array, but by the spec the model takes {wanted.upper()}.",
        wanted.upper(),
        _shape(pair),
        "Later training code may transpose it. That was not checked.",
        f"If the model itself takes this array, write `layout: {given}` in the spec.",
    )


def _shape(pair: Pair) -> str:
    return f"shape {pair.observed.sample.output.array.shape}"


def frame(found: kinds.FrameDifference, _: Pair) -> Wording:
    ours, theirs = cameras = found.declared, found.taken_for
    evidence = "Of the eight ways to decode a frame, that one gives its values for the solid colours."
    start = f"chroma = frame + {ours.padded.width} * {ours.padded.height}"
    mode = f"IM_YUV_TO_RGB_{ours.matrix.upper()}_{'LIMIT' if ours.range == 'limited' else 'FULL'}"
    fix = (
        f"Decode as {_MATRICES[ours.matrix]}, {ours.range} range ({mode} in RGA, where librga has it). "
        "cv2.cvtColor always takes BT.601, limited range; `prepare` follows the spec."
    )
    if found.part == "format":
        right, wrong = (each.format.upper() for each in cameras)
        fault = f"reads {right} frames as {wrong}, which swaps U and V"
        fix = (
            f"Decode as {right}: cv2.COLOR_YUV2RGB_{right}, or RK_FORMAT_{_RGA_FORMATS[ours.format]} in RGA."
        )
    elif found.part == "matrix":
        right, wrong = (_MATRICES[each.matrix] for each in cameras)
        fault = f"decodes {right} frames with the {wrong} matrix"
    elif found.part == "range":
        right, wrong = (f"{each.range} range" for each in cameras)
        fault = f"decodes frames of {right} as {wrong}"
    elif found.part == "rows":
        right, wrong = (f"rows {each.buffer_shape[1]} bytes apart" for each in cameras)
        fault = f"reads the frame's {wrong}, but they lie {ours.buffer_shape[1]} apart"
        evidence = f"The ramp is sheared, and comes out whole when the frame has {wrong}."
        fix = (
            f"Step {ours.buffer_shape[1]} bytes from row to row"
            + {
                "semi-planar": f" in both planes, with {start}.",
                "planar": f" in the luma plane, and half that in the others, with {start}.",
                "packed": ".",
            }[ours.layout]
        )
    else:
        right, wrong = (f"chroma from row {each.padded.height}" for each in cameras)
        fault = f"reads the {wrong}, but that plane starts at row {ours.padded.height}"
        lag = 2 * (ours.padded.height - theirs.padded.height)
        evidence = (
            f"The colours lie {abs(lag)} source rows {'below' if lag > 0 else 'above'} their brightness."
        )
        fix = f"{start};  /* the vertical stride, not the height */"
    return Wording(f"Deployment {fault}.", right, wrong, evidence, fix)
