"""What rknn-toolkit2 refuses, crashes on, or is documented not to support.

Each cause says which of those it is. The tests compare the measured ones with the real toolkit.

The documented ones are from Rockchip's `RKNNToolKit2_OP_Support-2.3.0.md`. Nodes that act only on
constants are exempt, because the toolkit works them out ahead. The cubic resize of a transformer's
position embedding is one. In a branch that a fixed condition rules out, an error becomes a warning.
"""

from collections.abc import Iterator

import onnx

from preproc_guard.findings.finding import Finding
from preproc_guard.targets.onnx.grouping import Cause, Hit
from preproc_guard.targets.onnx.loading import OnnxSource
from preproc_guard.targets.onnx.samplers import SamplerNode
from preproc_guard.targets.onnx.values import Step, dims_words, names_words

NEWEST_OPSET = 19
_MEASURED = "Measured: rknn-toolkit2 2.5.0"
_DOCUMENTED = "Documented: Rockchip's operator list for 2.3.0"
_BUILDS_ANYWAY = "Version 2.5.0 builds it and its simulator runs it, which does not show that a board can."
_CUT_OFF = (
    "Export the model without it and do that step on the host, or end it earlier: load_onnx(outputs=[...])."
)


def _unsupported(detail: str, summary: str, expected: str, evidence: str, fix: str) -> Cause:
    return Cause(f"model.unsupported-{detail}", "error", summary, expected, evidence, fix)


_OPSET = _unsupported(
    "opset",
    "The model's opset is newer than the toolkit reads.",
    f"opset {NEWEST_OPSET} or lower",
    f"{_MEASURED} refuses it in load_onnx.",
    f"torch.onnx.export(..., opset_version={NEWEST_OPSET})",
)
_FUNCTIONS = _unsupported(
    "functions",
    "The toolkit cannot load a model with local functions.",
    "plain nodes",
    f"{_MEASURED} fails on them. Their nodes were audited all the same.",
    "onnx.save(onnx.inliner.inline_local_functions(onnx.load(path)), new_path)",
)
_CUBIC = _unsupported(
    "resize",
    "A cubic Resize crashes the toolkit.",
    "nearest or linear",
    f"{_MEASURED} dies in build with a segmentation fault. {_DOCUMENTED} has only nearest and bilinear.",
    "Use mode='bilinear' and fine-tune, or move this resize to the host.",
)
_VOLUME = _unsupported(
    "resize",
    "A Resize of a five-dimensional tensor crashes the toolkit.",
    "a tensor of four dimensions",
    f"{_MEASURED} aborts in build. {_DOCUMENTED} has only 2-D resizing.",
    "Reshape to [N, C * D, H, W] and resize in two dimensions.",
)
_TF_GRID = _unsupported(
    "resize",
    "The toolkit refuses the grid tf_half_pixel_for_nn.",
    "half_pixel, pytorch_half_pixel, align_corners or asymmetric",
    f"{_MEASURED} stops with an error.",
    "Set coordinate_transformation_mode to half_pixel and nearest_mode to round_prefer_ceil.",
)
_RUN_TIME_SIZE = _unsupported(
    "resize",
    "A Resize takes its scales or sizes from data, at run time.",
    "constants, or numbers that follow from the input's shape",
    f"{_MEASURED} refuses it as a dynamic graph.",
    "Export with a fixed size: F.interpolate(x, size=(height, width), ...)",
)
_ROI_MAX = _unsupported(
    "roi-align",
    "A RoiAlign with max pooling crashes the toolkit.",
    "mode avg",
    f"{_MEASURED} aborts in build. {_DOCUMENTED} has only average pooling.",
    _CUT_OFF,
)
_ROI_BATCH = _unsupported(
    "roi-align",
    "RKNN does not support RoiAlign on a batch.",
    "a batch of 1",
    f"{_DOCUMENTED} allows only a batch of 1. {_BUILDS_ANYWAY}",
    "Export with a batch of 1.",
)
_GRID_SAMPLE = _unsupported(
    "grid-sample",
    "RKNN does not support GridSample.",
    "no GridSample, or a custom operator for it",
    f"{_DOCUMENTED} marks it as not supported. {_BUILDS_ANYWAY}",
    f"{_CUT_OFF}\nIf it runs on your board, pass --allow model.unsupported-grid-sample.",
)
_DYNAMIC = _unsupported(
    "dynamic-graph",
    "The graph's shapes or its path depend on data, which the toolkit refuses.",
    "a graph that is the same for every image",
    f"{_MEASURED} refuses it as a dynamic graph.",
    _CUT_OFF,
)
_UNLISTED = Cause(
    "model.operator",
    "warning",
    "The graph has an operator that RKNN may not run.",
    "operators that Rockchip lists as supported",
    f"{_DOCUMENTED} does not have it as supported. Version 2.5.0 builds many such operators all the same.",
    "Try the converted model on the board. If it fails, rewrite the operator or register a custom one.",
)
_FIXED_IF = Cause(
    "model.operator",
    "warning",
    "The graph has an If with a fixed condition, which the toolkit may fail to remove.",
    "only the branch that is taken",
    "Measured: rknn-toolkit2 2.5.0 failed to build such graphs, though Rockchip lists a constant If as "
    "supported.",
    "Export with a static input shape, or simplify the graph. x.squeeze(n) is the usual source.",
)
_DYNAMIC_OPS = ("NonZero", "NonMaxSuppression", "Loop")
# Those that Rockchip marks as not supported, less the ones with a cause of their own above.
_MARKED_UNSUPPORTED = """
    Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor
    BlackmanWindow CastLike Ceil Celu CenterCropPad Col2Im Compress ConcatFromSequence ConvInteger Cosh CumSum
    DeformConv Det DFT DynamicQuantizeLinear Einsum GatherND GlobalLpPool GroupNormalization HammingWindow
    HannWindow Hardmax IsInf IsNaN LpPool MatMulInteger Mean MelWeightMatrix Multinomial Neg
    NegativeLogLikelihoodLoss Not OneHot Optional OptionalGetElement OptionalHasElement Or QLinearConv
    QLinearMatMul RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range Reciprocal ReduceL1
    ReduceL2 ReduceLogSum ReduceLogSumExp ReduceProd ReduceSumSquare RNN Round Scan ScatterElements Selu
    SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength SequenceMap Shrink
    Sign Sinh SoftmaxCrossEntropyLoss Softsign SplitToSequence STFT StringNormalizer Sum Tan TfIdfVectorizer
    ThresholdedRelu TopK Trilu Unique Xor
"""
_UNLISTED_OPS = frozenset(_MARKED_UNSUPPORTED.split())


def file_faults(source: OnnxSource) -> Iterator[Finding]:
    if source.opset > NEWEST_OPSET:
        yield _OPSET.finding(f"opset {source.opset}")
    if source.functions:
        yield _FUNCTIONS.finding(names_words(source.functions))


def operator_hits(step: Step) -> Iterator[Hit]:
    if not step.varies or not step.is_taken:
        return
    condition = step.input(0) if step.op == "If" else None
    if step.op in _DYNAMIC_OPS or (condition and condition.varies):
        yield Hit(_DYNAMIC, step, step.op)
    elif condition and condition.content is not None:
        yield Hit(_FIXED_IF, step, step.op)
    elif step.op in _UNLISTED_OPS or not onnx.defs.has(step.op):
        yield Hit(_UNLISTED, step, step.op)


def sampler_hits(sampler: SamplerNode) -> Iterator[Hit]:
    """The toolkit works a node on constants out ahead, as with a resized position embedding."""
    step, resize, shape = sampler.step, sampler.resize, sampler.input_shape
    if not step.varies:
        return
    shapes = f"{dims_words(shape)} to {dims_words(sampler.output_shape)}"
    if resize:
        if resize.mode == "cubic":
            yield Hit(_CUBIC, step, f"cubic, {shapes}")
        elif len(shape or ()) == 5 and resize.axes:
            yield Hit(_VOLUME, step, f"{resize.mode}, {shapes}")
        if resize.grid == "tf_half_pixel_for_nn":
            yield Hit(_TF_GRID, step, resize.grid)
        if resize.origin == "data":
            yield Hit(_RUN_TIME_SIZE, step, f"{resize.given[-1]} computed from data")
    elif step.op == "GridSample":
        yield Hit(_GRID_SAMPLE, step, shapes)
    elif sampler.settings["mode"] == "max":
        yield Hit(_ROI_MAX, step, "mode max")
    elif shape and (shape[0] or 1) > 1:
        yield Hit(_ROI_BATCH, step, f"a batch of {shape[0]}")
