"""Pictures of what the first layer sees, for the page."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify.first_layer import FirstLayers
from preproc_guard.identify.measure.buffers import Buffer
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.recovered import Recovered
from preproc_guard.probes.photos import Photo
from preproc_guard.reports.model import Preview, View
from preproc_guard.worker.images import InputImage

_LONGEST_SIDE = 448
_BINS = 64


def previews(
    reference: Recovered, sides: Sequence[ProbedSide], layers: FirstLayers, images: Sequence[InputImage]
) -> Iterator[Preview]:
    """`sides` are training and deployment."""
    for image in images:
        results = [(side.run([image])[0], side.known) for side in sides]
        buffers = [(side, result) for result, side in results if isinstance(result, Buffer)]
        if len(buffers) < 2:
            continue
        name = str(image.file) if isinstance(image, Photo) else image.name
        views = {side.name: _view(reference, list(layers.planes(side, buffer))) for side, buffer in buffers}
        if buffers[0][1].shape != buffers[1][1].shape:
            yield Preview(name=name, views=views)
            continue
        errors = np.abs(np.stack(list(layers.differences(*buffers))))
        # The hottest colour is not spent on a few pixels, nor on rounding noise.
        hottest = max(float(np.ceil(np.quantile(errors.max(axis=0), 0.99))), 4 * layers.tolerance, 8)
        heat = (errors.max(axis=0) * (255 / hottest)).clip(0, 255).astype(np.uint8)
        yield Preview(
            name=name,
            views=views,
            difference=DiffStats.of(errors, layers.tolerance).figure(),
            heat_map=_png(cv2.applyColorMap(heat, cv2.COLORMAP_INFERNO)),
            hottest=hottest,
        )


def _view(reference: Recovered, planes: list[Array]) -> View:
    """Undo the right normalisation and take the right channel order, so that a fault shows as it is."""
    transform = reference.transform
    if reference.has_gain:
        mean, std = (np.resize(values, len(planes)) for values in reference.constants)
        levels = [np.nan_to_num(plane * std[c] + mean[c]) for c, plane in enumerate(planes)]
    else:
        levels = [
            cv2.normalize(np.nan_to_num(plane), plane.copy(), 0, 255, cv2.NORM_MINMAX) for plane in planes
        ]
    clipped = [plane.round().clip(0, 255).astype(np.uint8) for plane in levels]
    names = transform.names if transform and len(planes) >= 3 and set(transform.names) >= set("RGB") else ()
    order = [names.index(name) for name in "BGR"] if names else [2, 1, 0] if len(planes) >= 3 else [0]
    counts = (np.bincount(plane.ravel() // (256 // _BINS), minlength=_BINS) / plane.size for plane in clipped)
    return View(
        picture=_png(cv2.merge([clipped[channel] for channel in order])),
        channels=tuple(names[: len(planes)]) or tuple(map(str, range(len(planes)))),
        histograms=tuple(tuple(shares.round(5)) for shares in counts),
    )


def _png(bgr: Array) -> bytes:
    scale = _LONGEST_SIDE / max(bgr.shape[:2])
    if scale < 1:
        size = max(round(bgr.shape[1] * scale), 1), max(round(bgr.shape[0] * scale), 1)
        bgr = cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".png", bgr)[1].tobytes()
