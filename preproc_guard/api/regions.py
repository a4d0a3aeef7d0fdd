"""`check --roi`: from what the user gives to a report."""

from contextlib import closing
from functools import partial
from typing import Any, get_args

from preproc_guard.api.arguments import (
    Arguments,
    flag_constants,
    merged_settings,
    one_of,
    parse_source_sizes,
)
from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.compare.boxes.reading import find_box_faults
from preproc_guard.compare.boxes.remainder import CropLeftover, find_remainder
from preproc_guard.compare.boxes.sampling import find_sampling_faults
from preproc_guard.compare.channels import find_channel_faults
from preproc_guard.compare.differences import BoxDifference
from preproc_guard.compare.dtype import find_casts
from preproc_guard.compare.normalization import find_normalization_faults
from preproc_guard.errors import SideError, SpecError
from preproc_guard.explain import crop_figures
from preproc_guard.explain.coverage import of_side
from preproc_guard.explain.findings import findings_of
from preproc_guard.findings.collector import Collector
from preproc_guard.identify.boxes.identifying import assume_array_order, cropping_of_spec, identify_cropping
from preproc_guard.identify.boxes.measuring import CroppingSide
from preproc_guard.identify.first_layer import attach_constants
from preproc_guard.identify.recovered import Cropping
from preproc_guard.inspection.model_facts import ModelFacts
from preproc_guard.probes import boxes as probes
from preproc_guard.probes.boxes import WidthHeight
from preproc_guard.probes.frames import size_of
from preproc_guard.reports.model import Report
from preproc_guard.sides.base import Role, Side, Takes
from preproc_guard.sides.compiled import CompiledSide
from preproc_guard.sides.function import FunctionSide
from preproc_guard.sides.resolve import Hints, open_side
from preproc_guard.sides.running import FunctionHosts
from preproc_guard.targets.rknn.model_file import read_rknn_file

_DUMP_FLAGS = ("dump_dtype", "dump_size", "dump_stride", "dump_image_order")
_IDLE_FLAGS = ("aipp", "convert", "model", "data_format", "images", *_DUMP_FLAGS)


def check_regions(given: Arguments) -> Report:
    """Both sides are taken to get the same boxes, in the spec's convention or else in the training side's."""
    given.refuse_beside("--roi", _IDLE_FLAGS)
    spec = given.load_spec()
    if spec and spec.roi is None:
        raise SpecError("The spec has no `roi` section. Add one, or leave the spec out and give both sides.")
    file = read_rknn_file(given.rknn) if given.rknn else None
    npu = ModelFacts(flag_constants(given.mean_values, given.std_values), file, input_name=given.input).npu
    settings = merged_settings(spec, given.allow, given.strict, given.tolerance)
    source = size_of(spec.source) if spec and spec.source else None
    source = next(iter(parse_source_sizes(given.source_size)[-1:]), source)
    with closing(FunctionHosts()) as hosts:
        sides: list[CroppingSide] = []
        if spec and given.train is not None:
            sides.append(_identify(open_side(spec, "train"), "spec", None, None, source))
        for role in get_args(Role):
            takes = one_of(getattr(given, f"{role}_takes"), get_args(Takes), f"--{role}-takes")
            hints = Hints(python=getattr(given, f"{role}_python"), hosts=hosts, crops=True)
            side = open_side(getattr(given, role) or spec or "", role, takes=takes, hints=hints)
            sides.append(_identify(side, role, takes, sides[0].cropping if sides else None, source))
        attach_constants(sides, npu, spec)
        found, figures = Collector(), {}
        if random := [side.known for side in sides if side.known.is_random]:
            found.add(*(entry for side in random for entry in of_side(side)))
        else:
            figures = _compare(
                sides, source or probes.awkward_size(sides[-2].known.size), settings.tolerance, found
            )
    summaries = {side.name: crop_figures.crop_summary(side) for side in sides}
    return Report(**found.conclusion(settings), **figures, tolerance=settings.tolerance, sides=summaries)


def _compare(
    sides: list[CroppingSide], size: WidthHeight, tolerance: float, found: Collector
) -> dict[str, Any]:
    """Gives the report's measurements and next steps."""
    reference, misread = sides[0], []
    found.add(*(entry for side in sides for entry in crop_figures.crop_side_gaps(side)))
    for side in sides[1:]:
        assume_array_order(reference, side)
        pair, leftover = CropPair(reference.known, side.known, tolerance, size=size), CropLeftover()
        if pair.expected.is_linear:
            pair = pair.searched(find_casts)
        if pair.is_linear:
            pair = pair.searched(find_channel_faults, find_normalization_faults)
        remainder = partial(find_remainder, sides=(reference, side), leftover=leftover)
        pair = pair.searched(find_box_faults, find_sampling_faults, remainder)
        found.add(*findings_of(pair), *crop_figures.crop_pair_gaps(leftover))
        misread += [each.code for each in pair.of(BoxDifference)]
    origin = "the spec states them" if isinstance(reference.side, CompiledSide) else "training reads them"
    found.add(*crop_figures.crop_coverage(pair, leftover, origin))
    steps = (
        f"Both sides are taken to get boxes as {origin}.",
        f"If your code converts them first, pass --allow {','.join(dict.fromkeys(misread))}",
    )
    train, deploy = sides[-2:]
    return {
        "next_steps": steps if misread else (),
        "probes": crop_figures.crop_probes(
            CropPair(train.known, deploy.known, tolerance, size=size), (train, deploy)
        ),
        "proof": crop_figures.crop_proof(pair, leftover),
    }


def _identify(
    side: Side, name: str, takes: Takes | None, reference: Cropping | None, source: WidthHeight | None
) -> CroppingSide:
    try:
        if takes == "frame":
            raise SideError(f"With --roi, --{name}-takes is one of path, pil, bgr, rgb, not {takes!r}.")
        if isinstance(side, CompiledSide):
            return cropping_of_spec(side, name)
        assert isinstance(side, FunctionSide)
        return identify_cropping(side, name, takes, reference, source)
    except SideError as error:
        raise SideError(f"Cannot use {side.info.label} as the {name} side. {error}") from error
