"""`device report`: from a bundle and its results to the same report as `check` gives."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from preproc_guard.api.arguments import merged_settings
from preproc_guard.api.diagnose import CheckRequest, diagnose
from preproc_guard.api.opening import expected_shape
from preproc_guard.device.manifest import SPEC, Manifest, read_manifest
from preproc_guard.device.origin import RunOrigin
from preproc_guard.device.results import Results, opened_results
from preproc_guard.device.stages import judge_model, judge_tap
from preproc_guard.device.stored import stored_side
from preproc_guard.errors import PreprocGuardError
from preproc_guard.findings.collector import Checked, Collector, Entry, NotChecked, Topic
from preproc_guard.findings.finding import Finding
from preproc_guard.inspection.calibration_range import same_constants
from preproc_guard.inspection.model_facts import ModelFacts
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import SourceSize
from preproc_guard.reports.model import Report
from preproc_guard.sides.base import Side, Takes
from preproc_guard.sides.buffers.stated import DumpFlags
from preproc_guard.sides.resolve import Hints, open_side
from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.model import CheckSettings, Spec
from preproc_guard.spec.platforms import same_npu
from preproc_guard.targets.rknn.model_file import read_rknn_file

_BEYOND_THE_BOARD = NotChecked(Topic.MODEL, "The model's accuracy after quantisation.")


@dataclass(frozen=True)
class Judging:
    """The arguments of `device report`, which can change without another run on the board."""

    train: str | None = None
    train_takes: Takes | None = None
    dump_flags: DumpFlags = field(default_factory=DumpFlags)
    allow: Sequence[str] = ()
    strict: bool | None = None
    tolerance: float | None = None
    wants_previews: bool = False
    train_python: str | None = None

    def __post_init__(self) -> None:
        """So that a typing error does not wait for the board."""
        merged_settings(None, self.allow, self.strict, self.tolerance)
        self.dump_flags.of("deploy")


def report_on(bundle: Path, results_file: Path, judging: Judging) -> Report:
    manifest, checksum = read_manifest(bundle)
    spec = load_spec(bundle / SPEC)
    settings = merged_settings(spec, judging.allow, judging.strict, judging.tolerance)
    if judging.dump_flags.given and manifest.side.form != "program" and judging.train is None:
        raise PreprocGuardError(f"{judging.dump_flags.given[0]} is for programs, and no side is one.")
    file = None
    if manifest.rknn:
        file = replace(
            read_rknn_file(bundle / manifest.rknn), path=Path(manifest.rknn_label or manifest.rknn)
        )
    facts = ModelFacts(manifest.flags, file, None, manifest.input_name, spec)
    photos = [Photo(bundle / name) for name in manifest.photos]
    with ExitStack() as stack:
        results = stack.enter_context(opened_results(results_file, manifest, checksum))
        sides = _references(spec, manifest, judging, photos, stack)
        stated = judging.dump_flags.of("deploy", manifest.side.data_format)
        deployed = sides["deploy"] = stored_side(bundle, manifest, results, stated)
        if manifest.side.form == "program":
            deployed.expect(expected_shape(spec, facts, "deploy"))
        sizes = (SourceSize(*manifest.source_size),) if manifest.source_size else ()
        request = CheckRequest(
            sides, settings, spec, facts, photos, sizes, wants_previews=judging.wants_previews
        )
        diagnosis, ran = diagnose(request), RunOrigin(results.run.machine, results.run.npu)
        found = Collector(
            Checked(f"host preprocessing, {ran.host_place}: {ran.versions}"),
            *(NotChecked(Topic.HARDWARE, gap) for gap in _gaps(manifest, ran, deployed)),
            *diagnosis.found.entries,
            *_later_stages(bundle, manifest, results, spec, settings, ran),
        )
    # The terminal hides `checked` on a mismatch, and where it ran must show in every report.
    summaries = diagnosis.figures["sides"]
    summaries["deploy"] = summaries["deploy"].model_copy(
        update={"form": f"{summaries['deploy'].form}; {ran.host_place}"}
    )
    report = replace(diagnosis, found=found).report(settings, _BEYOND_THE_BOARD)
    return _renamed(report, {str(bundle / name): given for name, given in manifest.photos.items()})


def _renamed(report: Report, names: Mapping[str, str]) -> Report:
    """The user knows the photos by their own paths, not by those of the bundle's copies."""

    def rename(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: rename(each) for key, each in value.items()}
        if isinstance(value, tuple):
            return tuple(map(rename, value))
        return copies.sub(lambda found: names[found[0]], value) if isinstance(value, str) else value

    copies = re.compile("|".join(map(re.escape, names)))
    # A dump leaves the previews out.
    fields = {**report.model_dump(), "previews": report.previews}
    return Report.model_validate(rename(fields)) if names else report


def _references(
    spec: Spec, manifest: Manifest, judging: Judging, photos: Sequence[Photo], stack: ExitStack
) -> dict[str, Side]:
    own = open_side(spec, "train")
    own.learn(label=manifest.spec_label)
    if judging.train is None:
        return {"train": own}
    dumps = judging.dump_flags.of("train")
    hints = Hints(platform=spec.rknn.platform, dumps=dumps, photos=photos, python=judging.train_python)
    stack.callback(hints.hosts.close)
    train = open_side(judging.train, "train", takes=judging.train_takes, hints=hints)
    return {"spec": own, "train": stack.enter_context(closing(train))}


def _later_stages(
    bundle: Path, manifest: Manifest, results: Results, spec: Spec, settings: CheckSettings, ran: RunOrigin
) -> Iterator[Entry]:
    if manifest.tap is None:
        yield NotChecked(
            Topic.HARDWARE, "NPU normalisation and model execution: the bundle was made with --host-only."
        )
        return
    tap = judge_tap(manifest.tap, results, spec, settings.tolerance, ran)
    yield from tap.entries
    if manifest.model:
        label, is_faulty = str(manifest.rknn_label), bool(tap.of(Finding))
        yield from judge_model(manifest.model, label, bundle, results, ran, is_faulty).entries
    else:
        yield NotChecked(Topic.MODEL, "Model execution: pass --rknn with --onnx, its source.")


def _gaps(manifest: Manifest, ran: RunOrigin, deployed: Side) -> Iterator[str]:
    if not ran.is_board:
        yield f"A board: this ran {ran.host_place}."
    elif ran.soc and not same_npu(ran.soc[:6], manifest.side.platform[:6]):
        yield f"The spec's platform, {manifest.side.platform}: this board has an {ran.soc}."
    if manifest.tap and not ran.is_npu:
        yield "A real NPU: nothing shows that one was behind the RKNNLite that answered."
    loaded = deployed.info.npu
    if manifest.tap and loaded and not same_constants(loaded, manifest.tap.stage):
        yield (
            f"The NPU with the mean and std of {loaded.source}: the tap model has those of "
            f"{manifest.tap.stage.source}. Pass that model as --rknn."
        )
    yield "A random step too rare to show in the few probes that the bundle repeats."
