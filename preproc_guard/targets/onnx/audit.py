"""The whole audit of one model, from its file to its report."""

from collections.abc import Sequence

from preproc_guard.findings.collector import Collector, Topic, is_allowed
from preproc_guard.reports.model import SideSummary
from preproc_guard.spec.model import Rknn
from preproc_guard.targets.auditing import AuditRequest
from preproc_guard.targets.onnx import prelude_findings, support
from preproc_guard.targets.onnx.description import (
    GraphFacts,
    GraphReport,
    InputFacts,
    OutputFacts,
    PreludeFacts,
    node_facts,
)
from preproc_guard.targets.onnx.grid_findings import GridAudit
from preproc_guard.targets.onnx.grouping import grouped
from preproc_guard.targets.onnx.inputs import (
    GraphInput,
    choose_image,
    dynamic_fault,
    graph_inputs,
    graph_outputs,
    image_faults,
)
from preproc_guard.targets.onnx.loading import OnnxSource
from preproc_guard.targets.onnx.prelude import Prelude, measure_prelude
from preproc_guard.targets.onnx.samplers import SamplerNode, find_samplers
from preproc_guard.targets.onnx.simulation import simulate_nodes
from preproc_guard.targets.onnx.tracing import GraphTrace, trace_graph
from preproc_guard.targets.onnx.values import names_words, whole

_NEXT = "Check the code that prepares the image: preproc-guard check SPEC --deploy SIDE"


def audit(source: OnnxSource, request: AuditRequest) -> GraphReport:
    spec, notes = request.spec, Collector()
    inputs = graph_inputs(source, spec)
    image = choose_image(inputs, request.input_name, spec)
    # Two images with the same dynamic axes, as in stereo or flow, must be given the same size.
    shapes = [each.pinned(spec if image and each.declared == image.declared else None) for each in inputs]
    trace = trace_graph(source, {e.name: dims for e, dims in zip(inputs, shapes, strict=True) if dims})
    notes.add(*support.file_faults(source), dynamic_fault(inputs, shapes))
    prelude = _audit_image(notes, trace, image, request)
    if spec and image and (others := [each.name for each in inputs if each is not image]):
        notes.skip(Topic.OTHER_INPUTS, f"The other inputs: {names_words(others)}. Pick one with --input.")

    height, width, _ = (image.shape_for(spec) if spec else image.image_dims) if image else (None,) * 3
    producer = f"{source.model.producer_name} {source.model.producer_version}".strip()
    grids = GridAudit(source.opset, producer.startswith("pytorch"), (height, width), request.expected_grid)
    samplers = list(find_samplers(trace))
    _audit_nodes(notes, trace, samplers, grids)
    if request.simulate:
        _simulate(notes, samplers, source.opset, (spec.rknn if spec else Rknn()).platform)
    elif samplers:
        notes.skip(Topic.MODEL, "These nodes in the RKNN simulator: add --simulate.")
    notes.skip(Topic.OTHER_CODE, "The host's own steps, quantisation, and anything on a board.")

    return GraphReport(
        **request.conclusion(notes, SideSummary(label=source.label, form="ONNX model"), _NEXT),
        graph=GraphFacts(
            opset=source.opset,
            producer=producer,
            inputs=tuple(
                InputFacts(name=e.name, shape=e.declared, type=e.type, layout=e.layout) for e in inputs
            ),
            outputs=tuple(
                OutputFacts(name=e.name, shape=e.declared, type=e.type) for e in graph_outputs(source)
            ),
            preprocessing=_prelude_facts(prelude) if prelude else None,
            nodes=tuple(node_facts(each, grids) for each in samplers),
        ),
    )


def _audit_image(
    notes: Collector, trace: GraphTrace, image: GraphInput | None, request: AuditRequest
) -> Prelude | None:
    spec = request.spec
    if image is None:
        (notes.leave_open if spec else notes.skip)(
            Topic.LAYOUT,
            "The input's size, layout and preprocessing: it is not declared as an image with four axes.",
        )
        return None
    notes.add(*image_faults(trace.source.label, image, spec))
    notes.check("input size, channels and layout" if spec else "input layout")
    if spec is None:
        notes.skip(Topic.LAYOUT, "The input's size and channels: give --spec.")
    prelude, unmeasured = measure_prelude(trace, image)
    if unmeasured:
        where = names_words([step.name for step in unmeasured])
        notes.skip(
            Topic.NORMALIZATION, f"The arithmetic at {where}: it is not one mean and std for the whole image."
        )
    else:
        notes.check("normalisation and channel swaps ahead of the first layer")
    notes.skip(Topic.NORMALIZATION, "Preprocessing that was folded into the first layer's weights.")
    if prelude is None or (prelude.order and not prelude.swaps and not prelude.scales):
        return None
    if spec and prelude.mix.shape[1] != spec.channels:
        notes.skip(
            Topic.NORMALIZATION, "The graph's own preprocessing against the spec: the channels differ."
        )
    else:
        _audit_prelude(notes, prelude, request)
    return prelude


def _audit_prelude(notes: Collector, prelude: Prelude, request: AuditRequest) -> None:
    spec = request.spec
    swap = prelude_findings.order_fault(prelude, spec)
    scaling = prelude_findings.normalization_fault(prelude, spec)
    notes.add(swap, scaling)
    # Turning BGR into RGB is what such a swap is for. Any other may be meant, or may be a second swap.
    is_meant = spec is None or (spec.color == "bgr" and prelude.order == (2, 1, 0))
    if not is_meant and swap and swap.severity == "warning" and not is_allowed(swap, request.settings):
        notes.leave_open(
            Topic.COLOR, "Whether the layers were trained on the order that the graph gives them."
        )
    if prelude.order is None:
        notes.skip(Topic.COLOR, "The graph's blend of the channels: it may be a trained layer.")
    elif spec and prelude.scales and not scaling:
        if prelude_findings.fits(prelude, spec):
            notes.check("the spec and the graph make one normalisation between them")
        else:
            notes.skip(
                Topic.NORMALIZATION,
                "The graph's own mean and std: they are no usual normalisation, and may be a trained layer.",
            )


def _audit_nodes(
    notes: Collector, trace: GraphTrace, samplers: Sequence[SamplerNode], grids: GridAudit
) -> None:
    notes.add(*grouped(hit for each in samplers for hit in (*support.sampler_hits(each), *grids.hits(each))))
    notes.add(*grouped(hit for step in trace.steps for hit in support.operator_hits(step)))
    notes.check(f"the opset and the operators, {len(samplers) or 'none'} of which resample")
    if trace.conflicts:
        notes.leave_open(Topic.MODEL, f"The graph may not run at this input shape. {trace.conflicts[0]}.")
    local = {f"{each.domain}::{each.name}" for each in trace.source.model.functions}
    if closed := [step.name for step in trace.steps if step.op in local]:
        notes.leave_open(
            Topic.MODEL, f"The functions at {names_words(closed)} use another opset, and were not read."
        )
    if any(each.resize and each.resize.mode == "linear" for each in samplers):
        if grids.expected:
            notes.check(f"each linear resize against the {grids.expected} grid")
        else:
            notes.skip(Topic.RESAMPLER, "The linear resizes' grid: state training's with --expect-grid.")
    elif grids.expected:
        notes.skip(Topic.RESAMPLER, "--expect-grid: the graph has no linear resize.")
    if unsized := [each.step.name for each in samplers if each.resize and whole(each.output_shape) is None]:
        notes.skip(
            Topic.LAYOUT,
            f"The sizes at {names_words(unsized)}: they are not known. --spec fixes a dynamic input's size.",
        )


def _simulate(notes: Collector, samplers: Sequence[SamplerNode], opset: int, platform: str) -> None:
    simulation = simulate_nodes(samplers, opset, platform)
    notes.add(simulation.finding())
    if simulation.agreed:
        agreed = names_words(simulation.agreed)
        notes.check(f"the {platform} simulator agrees with onnxruntime on {agreed}, and their like")
    if simulation.skipped:
        notes.leave_open(Topic.MODEL, f"--simulate could not run {names_words(simulation.skipped)}.")
    elif not simulation.agreed and not simulation.disagreed:
        notes.skip(Topic.MODEL, "--simulate: no Resize, Upsample, RoiAlign or GridSample acts on the image.")


def _prelude_facts(prelude: Prelude) -> PreludeFacts:
    mean, std = map(tuple, prelude_findings.rounded_constants(prelude)) if prelude.order else (None, None)
    summary = prelude_findings.prelude_words(prelude)
    return PreludeFacts(summary=summary, channel_order=prelude.order, mean=mean, std=std)
