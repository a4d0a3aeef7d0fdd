"""`check --roi`: from what the user gives to a report."""

from collections.abc import Iterator
from contextlib import closing

from preproc_guard.api.opening import FilePath
from preproc_guard.compare.boxes.pair import CropPair
from preproc_guard.compare.boxes.reading import find_box_faults
from preproc_guard.compare.boxes.remainder import find_remainder
from preproc_guard.compare.boxes.sampling import find_sampling_faults
from preproc_guard.compare.boxes.values import assume_array_order, assume_constants, find_tone_faults
from preproc_guard.errors import PreprocGuardError, SpecError
from preproc_guard.explain.crop_figures import probe_figures, summary_of
from preproc_guard.findings.collector import settle, verdict_of
from preproc_guard.identify.boxes.identifying import identify, of_spec
from preproc_guard.identify.boxes.profile import NO_NPU, CroppingSide
from preproc_guard.probes import boxes as probes
from preproc_guard.reports.model import Report
from preproc_guard.sides.base import Role, Takes
from preproc_guard.sides.resolve import Hints, SideLike, open_side
from preproc_guard.sides.running import FunctionHosts
from preproc_guard.spec.model import CheckSettings, Spec
from preproc_guard.targets.rknn.stage import NpuStage

_NEVER_CHECKED = (
    "the code that makes the boxes, and code that runs after the crops are made",
    "boxes less than three pixels wide or high",
    "how the crops' layout is declared to the runtime",
)
_SMALLEST_SOURCE = 8


def check_regions(
    spec: Spec | None,
    train: SideLike | None,
    deploy: SideLike | None,
    *,
    train_takes: Takes | None = None,
    deploy_takes: Takes | None = None,
    train_python: FilePath | None = None,
    deploy_python: FilePath | None = None,
    npu: NpuStage | None = None,
    settings: CheckSettings,
    source_size: tuple[int, int] | None = None,
) -> Report:
    """Both sides are taken to get the same boxes, in the spec's convention or else in the training side's."""
    if spec is None and (train is None or deploy is None):
        raise PreprocGuardError("Give a spec, or both --train and --deploy.")
    if spec and spec.roi is None:
        raise SpecError("The spec has no `roi` section. Add one, or leave the spec out and give both sides.")
    if source_size and min(source_size) < _SMALLEST_SOURCE:
        raise PreprocGuardError(
            f"With --roi, the source must be at least {_SMALLEST_SOURCE} pixels each way."
        )
    if source_size is None and spec and spec.source:
        source_size = spec.source.size.width, spec.source.size.height
    with closing(FunctionHosts()) as hosts:
        sides = {"spec": of_spec(spec, "spec")} if spec and train is not None else {}
        roles: list[Role] = ["train", "deploy"]
        for name, given, takes, python in zip(
            roles, (train, deploy), (train_takes, deploy_takes), (train_python, deploy_python), strict=True
        ):
            reference = next(iter(sides.values()), None)
            hints = Hints(python=python, hosts=hosts, crops=True)
            side = open_side(given or spec or "", name, takes=takes, hints=hints)
            sides[name] = identify(side, name, takes, reference, source_size)
        if npu:
            _set_npu(sides["deploy"], npu)
        size = source_size or probes.awkward_size(sides["train"].crop)
        return _compare(sides, size, settings)


def _set_npu(side: CroppingSide, npu: NpuStage) -> None:
    channels = len(side.transform.gain) if side.transform else len(npu.mean)
    if {len(npu.mean), len(npu.std)} - {1, channels}:
        raise PreprocGuardError(
            f"The NPU's constants are for {max(len(npu.mean), len(npu.std))} channels, "
            f"but the deployed crops have {channels}."
        )
    side.npu = npu


def _compare(sides: dict[str, CroppingSide], size: probes.Size, settings: CheckSettings) -> Report:
    reference, *others = sides.values()
    if random := [side for side in sides.values() if side.is_random]:
        return Report(
            verdict="inconclusive",
            undecided=tuple(
                f"{side.label} gives other crops each time. Turn its augmentation off." for side in random
            ),
            not_checked=("everything, since a side is random",),
            tolerance=settings.tolerance,
            sides={name: summary_of(side) for name, side in sides.items()},
        )
    pairs = [CropPair(reference, side, size, settings.tolerance) for side in others]
    proofs = []
    for pair in pairs:
        assume_array_order(reference, pair.subject)
        assume_constants(reference, pair.subject)
        find_tone_faults(pair)
        find_box_faults(pair)
        find_sampling_faults(pair)
        proofs.append(find_remainder(pair))
    findings = settle((finding for pair in pairs for finding in pair.findings), settings)
    undecided = tuple(
        f"{side.label} takes a bare array, which does not say whether it is RGB or BGR. "
        f"Pass --{side.name}-takes bgr or --{side.name}-takes rgb."
        for side in sides.values()
        if side.color_undecided
    ) + tuple(reason for pair in pairs for reason in pair.undecided)
    gaps = [gap for side in sides.values() for gap in _gaps(side)]
    gaps += [gap for pair in pairs for gap in pair.not_checked]
    return Report(
        verdict=verdict_of(findings, bool(undecided), settings),
        findings=findings,
        undecided=undecided,
        checked=tuple(_checked(pairs[-1])),
        not_checked=tuple(dict.fromkeys([*gaps, *_NEVER_CHECKED])),
        next_steps=tuple(_next_steps(reference, pairs)),
        tolerance=settings.tolerance,
        sides={name: summary_of(side) for name, side in sides.items()},
        probes=probe_figures(CropPair(sides["train"], sides["deploy"], size, settings.tolerance)),
        proof=proofs[-1],
    )


def _gaps(side: CroppingSide) -> Iterator[str]:
    yield from side.not_checked
    if side.is_feature_map:
        yield f"the order and range of the channels that {side.label} is given, which it passes on"
    elif side.npu.assumed:
        yield f"the mean and std that follow {side.label} ({side.npu.source})"
    elif side.name == "deploy" and side.npu is NO_NPU and not side.is_spec:
        yield "the NPU's mean and std, which nothing states"
    if side.recipe is None:
        yield f"the convention of {side.label}, which is no known one: only its crops were compared"


def _checked(pair: CropPair) -> Iterator[str]:
    given, origin = pair.given, "the spec states" if pair.reference.is_spec else "training reads them"
    if pair.reference.reading:
        yield f"boxes taken as {given.order} in {given.units_words}, as {origin}"
    if pair.reference.is_linear and pair.subject.is_linear:
        yield "channels, gain and offset, on solid colours"
    if pair.reference.recipe and pair.subject.recipe:
        yield "box order, units, rounding, grid, kernel and fit"
    if not any(gap.startswith("how the crops are sampled") for gap in pair.not_checked):
        yield f"the crops of unseen boxes, on a {pair.size[0]}x{pair.size[1]} image"


def _next_steps(reference: CroppingSide, pairs: list[CropPair]) -> Iterator[str]:
    codes = [
        finding.code
        for pair in pairs
        for finding in pair.findings
        if finding.code in ("geometry.box-order", "geometry.box-units")
    ]
    if codes:
        origin = "the spec states them" if reference.is_spec else "training reads them"
        yield f"Both sides are taken to get boxes as {origin}."
        yield f"If your code converts them first, pass --allow {','.join(dict.fromkeys(codes))}"
