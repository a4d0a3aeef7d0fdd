"""From an image and each face's landmarks to a batch of aligned crops."""

from typing import Any

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.errors import ImageError, SpecError
from preproc_guard.pixels.affine import similarity
from preproc_guard.pixels.orientation import inverse
from preproc_guard.runtime.cropping import for_the_npu, turned
from preproc_guard.runtime.fitting import Fitter, pixel_type
from preproc_guard.runtime.normalizing import Normalizer
from preproc_guard.runtime.source import ImageInput, InputColor, Source, open_source
from preproc_guard.spec.model import Spec


def align_faces(
    spec: Spec, normalizer: Normalizer, image: ImageInput, landmarks: Any, color: InputColor | None
) -> Array:
    if spec.align is None:
        raise SpecError("The spec has no `align` section, so it does not say where landmarks belong.")
    template = np.reshape(spec.align.points(spec.size), (-1, 2))
    faces, source = _checked(landmarks, len(template)), open_source(image, color, spec)
    # The landmarks are in the caller's coordinates, and the warp itself turns each face upright.
    pixels = np.ascontiguousarray(turned(np.atleast_3d(np.asarray(source.pixels)), inverse(source.turn)))
    batch: Array = np.empty((len(faces), *spec.shape), pixel_type(spec))
    fitter = Fitter(spec, spec.color)
    for crop, points in zip(batch, faces, strict=True):
        warped = cv2.warpAffine(pixels, similarity(points, template)[:2], (spec.size.width, spec.size.height))
        fitter.fit(Source(np.atleast_3d(warped), source.color, "none"), crop)
    return for_the_npu(spec, normalizer, batch)


def _checked(landmarks: Any, count: int) -> Array:
    try:
        given = np.asarray(
            landmarks.detach().cpu() if hasattr(landmarks, "detach") else landmarks, np.float64
        )
    except (TypeError, ValueError):
        raise ImageError(
            f"`landmarks` must be numbers, and this {type(landmarks).__name__} is not."
        ) from None
    if given.shape[:1] == (0,):
        return np.empty((0, count, 2))
    if given.ndim not in (2, 3) or given.shape[-2] != count or given.shape[-1] < 2:
        raise ImageError(f"`landmarks` has shape {given.shape}. Pass (N, {count}, 2): x and y of each point.")
    faces = given.reshape(-1, *given.shape[-2:])[..., :2]
    for index, points in enumerate(faces):
        if not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
            raise ImageError(f"Face {index} has the landmarks {points.tolist()}, which outline nothing.")
    return faces
