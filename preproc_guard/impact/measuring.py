"""`impact`: diagnose the sides, then measure what each cause costs."""

import importlib.util
import math
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from preproc_guard.api.arguments import Arguments
from preproc_guard.api.diagnose import diagnose
from preproc_guard.api.opening import open_sides
from preproc_guard.arrays import Array
from preproc_guard.errors import PreprocGuardError
from preproc_guard.impact.metric import Metric
from preproc_guard.impact.report import ImpactReport, PhotoSample
from preproc_guard.impact.scene import ComparedSides
from preproc_guard.impact.simulation import Simulation
from preproc_guard.impact.study import Settings, Study
from preproc_guard.probes.photos import Photo, find_photos
from preproc_guard.progress import doing
from preproc_guard.reports.model import Report
from preproc_guard.sides.base import FrameSide
from preproc_guard.sides.running import FunctionHosts
from preproc_guard.spec.platforms import DEFAULT_PLATFORM
from preproc_guard.targets.conversion.calibration import even_spread
from preproc_guard.targets.conversion.onnx_model import OnnxModel
from preproc_guard.targets.rknn.toolkit_jobs import INSTALL_HINT

_MOST_DIAGNOSED = 32
_MOST_CALIBRATING = 100


def measure_impact(arguments: Arguments, settings: Settings) -> ImpactReport:
    if settings.max_drop is not None and not 0 <= settings.max_drop < math.inf:
        raise PreprocGuardError(f"--max-drop takes a number of points, 0 or more, not {settings.max_drop}.")
    model = OnnxModel(settings.onnx, arguments.input, dict(map(_fed, settings.feed)))
    calibration = find_photos(settings.calibration)
    with ExitStack() as stack:
        hosts = stack.enter_context(closing(FunctionHosts()))
        metric = Metric(settings.metric, hosts) if settings.metric else None
        request = stack.enter_context(open_sides(arguments))
        photos = _spread(request.photos, settings.max_images or len(request.photos))
        doing("Probing the sides")
        # The model learnt from the training side, so that is the reference even beside a spec.
        sides = {name: request.sides[name] for name in ("train", "deploy")}
        request = replace(request, sides=sides, photos=_spread(photos, _MOST_DIAGNOSED), jobs=1)
        diagnosis = diagnose(replace(request, wants_previews=settings.wants_previews))
        check = diagnosis.report(request.settings)
        if not diagnosis.pair and check.undecided:
            return _undecided(check)
        if not diagnosis.pair or isinstance(diagnosis.sides[-1].side, FrameSide):
            raise PreprocGuardError(
                "The deployed side takes camera frames, and impact feeds photos. Give --deploy the code "
                "that follows the frame's decoding, or leave it out to measure quantisation alone."
            )
        compared = ComparedSides(diagnosis.pair, *diagnosis.sides)
        study = Study(
            arguments,
            settings,
            model,
            compared,
            check,
            photos,
            request.spec.outputs if request.spec else None,
        )
        conversion = request.facts.conversion or diagnosis.pair.observed.info.conversion
        samples = conversion.calibration if conversion and not calibration else ()
        simulation = _why_no_simulator(settings) or Simulation(
            model,
            compared,
            _spread(calibration or photos, _MOST_CALIBRATING),
            (conversion and conversion.platform)
            or (request.spec.rknn.platform if request.spec else DEFAULT_PLATFORM),
            settings.config,
            stack,
            conversion,
            [each for each in samples if each.is_file()],
        )
        rows = study.measure(simulation, metric)
        return study.report(rows, simulation)


def _fed(assignment: str) -> tuple[str, Array]:
    name, _, text = assignment.partition("=")
    try:
        return name, np.load(text) if text.endswith(".npy") else np.array(
            text.strip("[]() ").split(","), float
        )
    except (OSError, ValueError, EOFError) as error:
        raise PreprocGuardError(
            f"--feed takes NAME=FILE.npy or NAME=1,2, and cannot read '{assignment}': {error}"
        ) from None


def _spread(photos: Sequence[Photo], most: int) -> list[Photo]:
    return [Photo(file) for file in even_spread([photo.file for photo in photos], most)]


def _why_no_simulator(settings: Settings) -> str | None:
    if not settings.simulator:
        return "--no-simulator was given"
    if importlib.util.find_spec("rknn") is None:
        return f"it needs rknn-toolkit2. {INSTALL_HINT.rstrip('.')}"
    return None


def _undecided(check: Report) -> ImpactReport:
    return ImpactReport(
        verdict="inconclusive",
        reason=" ".join(check.undecided).rstrip("."),
        fix_first="Make both sides repeatable first, since no cost can be measured until then.",
        sample=PhotoSample(images=0),
        check=check,
    )
