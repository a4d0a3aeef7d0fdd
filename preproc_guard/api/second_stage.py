"""Reaching a recogniser behind a detector, by planting detections in that."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from preproc_guard.arrays import Array, Shape
from preproc_guard.errors import ModelError, SideError
from preproc_guard.explain.alignment import crop_findings
from preproc_guard.findings.collector import Entry
from preproc_guard.heads.detector import DetectorHead, PlantedObject
from preproc_guard.heads.plain import MapHead
from preproc_guard.heads.tensors import OutputTensor
from preproc_guard.identify.outputs import scenes, variants
from preproc_guard.identify.outputs.canvas import corner_in_source, to_source
from preproc_guard.identify.outputs.recovered import SeenCrop
from preproc_guard.inspection.model_outputs import OutputSources
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.places import PlacesProbe
from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.sides.base import Output, Side
from preproc_guard.sides.script.second_stage import CropRoute, SecondStageSide
from preproc_guard.sides.script.side import ScriptSide
from preproc_guard.spec.constants import USUAL_SETS
from preproc_guard.spec.model import Spec
from preproc_guard.targets.conversion.onnx_model import OnnxModel
from preproc_guard.targets.rknn.model_file import RknnModel, read_rknn_file
from preproc_guard.worker.naming import shown
from preproc_guard.worker.reactions import Reaction
from preproc_guard.worker.recording import Call
from preproc_guard.worker.scripts import Discovery

# Shares of the frame: wide, a line, small, and tall. OCR turns a crop that is half as tall again as wide.
_CROPS = ((0.47, 0.33), (0.68, 0.07), (0.15, 0.09), (0.29, 0.39))
_CAMERA = (640, 480)
_MOST_PHOTOS, _MOST_CUTS = 4, 8
# Where no file holds the NPU's constants: the plain scalings, and ImageNet's.
_USUAL_TRIED = 5
_Detection = tuple[Sequence[Array], PlantedObject | None]


@dataclass(frozen=True)
class SecondStage:
    side: Side
    sizes: tuple[SourceSize, ...]
    entries: tuple[Entry, ...]


def reach_second_stage(
    script: ScriptSide, onnx: OnnxModel | None, photos: Sequence[Photo], spec: Spec | None, folder: Path
) -> SecondStage | None:
    """None where no other model comes before the one under check."""
    worker = script.worker
    plain = worker.discover(*_CAMERA)
    earlier, found_plainly = [each for each in plain.skipped("other") if each.shapes], worker.found
    if not earlier:
        return None
    first, name = earlier[0], earlier[0].model.names[0]
    dims = [1, 1, *first.shapes[0]][-3:]
    shape = Shape.of_batch((1, *dims), dims[0] < dims[2])
    frame = SourceSize(shape.width, shape.height)
    for detections in _detections(script, first, shape, onnx, photos):
        routes: dict[SourceSize, CropRoute] = {}
        crops: list[SeenCrop] = []
        for outputs, planted in detections:
            worker.runner.settings |= {"answers": worker.stored(name, outputs), "straight_warp": None}
            if not routes and worker.discover(*frame).call is None:
                break
            found = _route(script, name, outputs, planted, frame, folder)
            if found is None and not routes:
                worker.runner.settings["straight_warp"] = None
                if found_plainly:
                    return _as_it_was(script, found_plainly)
                return SecondStage(script, (), tuple(crop_findings(shown(name), (), spec)))
            if found:
                routes.setdefault(found[1].size, found[0])
                crops.append(found[1])
        if routes:
            side = SecondStageSide(script, name, frame, routes)
            return SecondStage(side, tuple(routes), tuple(crop_findings(shown(name), crops, spec)))
    if found_plainly:
        return _as_it_was(script, found_plainly)
    raise SideError(
        f"The script never ran {worker.runner.settings['model']} on what was planted in {shown(name)}. "
        "If that head is not a known one, give its ONNX model with --onnx, "
        "and photos of objects with --images."
    )


def _as_it_was(script: ScriptSide, found: Discovery) -> SecondStage | None:
    """The two models only run side by side."""
    script.worker.found, script.worker.runner.settings["answers"] = found, {}
    return None


def _route(
    script: ScriptSide,
    name: str,
    outputs: Sequence[Array],
    planted: PlantedObject | None,
    frame: SourceSize,
    folder: Path,
) -> tuple[CropRoute, SeenCrop] | None:
    """The cut whose pixels reach the model. None where the model is given the whole frame."""
    reaction = Reaction.of(script.worker.record(PlacesProbe.at(frame, folder), notes_cuts=True))
    for cut in reaction.cuts[:_MOST_CUTS] if reaction.was_answered else ():
        size, is_warp = SourceSize(*cut.shape[1::-1]), cut.warped == frame
        corner = None if is_warp else corner_in_source(cut, frame)
        left, top = corner or (0, 0)
        fits = min(left, top) >= 0 and left + size.width <= frame.width and top + size.height <= frame.height
        if size == frame or not fits or not (is_warp or corner):
            continue
        route = CropRoute(outputs, corner)
        side = SecondStageSide(script, name, frame, {size: route})
        dark, light = (side.answer(Probe(each, size, folder)) for each in ("grey0", "grey255"))
        if (
            isinstance(dark, Output)
            and isinstance(light, Output)
            and not np.array_equal(dark.array, light.array)
        ):
            return route, SeenCrop(size, to_source(cut, frame), is_warp, planted, cut.location)
    return None


def _detections(
    script: ScriptSide, first: Call, shape: Shape, onnx: OnnxModel | None, photos: Sequence[Photo]
) -> Iterator[Iterator[_Detection]]:
    """Each way to make the detector find something, with a detection of each size that it can have."""
    file, size = None, (shape.width, shape.height)
    with suppress(ModelError):
        file = read_rknn_file(first.model.file) if first.model.file else None
    sources = OutputSources(shape, file, onnx, (first.model.source, first.model.names[0]))
    model = sources.outputs()
    heads = model.heads()
    if not model.tensors:
        flat = MapHead.of(OutputTensor("", (1, 1, shape.height, shape.width)), size)
        heads = [*filter(None, [flat]), *variants.other_heads(size, [None], None)]
    for head in heads:
        if isinstance(head, DetectorHead):
            level = max(len(head.grid.strides) - 1, 0)
            objects = (
                scenes.object_at(head, np.divide(size, 2), np.multiply(size, each), level) for each in _CROPS
            )
            yield ((head.encode([each]), each if head.knows_anchors else None) for each in objects)
        elif isinstance(head, MapHead):
            # A text detector widens what it finds.
            boxes = (
                np.hstack([0.5 - np.multiply(each, 0.3), 0.5 + np.multiply(each, 0.3)]) * np.tile(size, 2)
                for each in _CROPS
            )
            yield ((head.encode(each[None]) * max(len(model.tensors), 1), None) for each in boxes)
    if sources.onnx:
        yield from (
            iter([(each, None)])
            for each in real_outputs(script, first.model.names[0], sources.onnx, file, photos)
        )


def real_outputs(
    script: ScriptSide, name: str, onnx: OnnxModel, file: RknnModel | None, photos: Sequence[Photo]
) -> Iterator[list[Array]]:
    """The model's own, for the user's photos and then for the script's image, as the script prepares them."""
    stage = file and file.npu_stage()
    for photo in (*photos[:_MOST_PHOTOS], None):
        call = script.input_of(name, photo)
        if call is None:
            continue
        array = next(iter(call.inputs.values()))
        image = array.reshape(-1, *array.shape[-3:])[0]
        image = (image.transpose(1, 2, 0) if image.shape[0] < image.shape[2] else image).astype(np.float32)
        usual = (
            [(mean, std) for _, mean, std in USUAL_SETS[:_USUAL_TRIED]]
            if array.dtype == np.uint8
            else [((0,), (1,))]
        )
        for mean, std in [(stage.mean, stage.std)] if stage else usual:
            with suppress(ModelError):  # The script may prepare it at another size.
                yield onnx.run((image - np.resize(mean, image.shape[2])) / np.resize(std, image.shape[2]))
