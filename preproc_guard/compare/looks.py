"""What a residue looks like, beside the picture that it lies on."""

import cv2
import numpy as np

from preproc_guard.arrays import Array
from preproc_guard.compare.differences import Look
from preproc_guard.identify import tolerances


def look_of(errors: Array, levels: Array) -> Look | None:
    """None unless one pattern accounts for most of it."""
    channel = int(np.abs(np.nan_to_num(errors)).sum(axis=(0, 1)).argmax())
    residue, given = (np.nan_to_num(each[:, :, channel]).astype(np.float32) for each in (errors, levels))
    picture, energy = given - residue, float((residue**2).sum())
    if not energy or min(picture.shape) < 2:
        return None

    def fit(*patterns: Array) -> tuple[float, float]:
        """The share of the energy that they explain, and the first one's weight."""
        basis = np.column_stack([each.ravel() for each in patterns])
        weights = np.linalg.lstsq(basis, residue.ravel(), rcond=None)[0]
        return float(((basis @ weights) ** 2).sum()) / energy, float(weights[0])

    level = np.ones_like(picture)
    details = [picture - cv2.GaussianBlur(picture, (0, 0), sigma) for sigma in (0.7, 2.0)]
    share, weight = fit(level)
    if share >= tolerances.EXPLAINS:
        return "brighter" if weight > 0 else "darker"
    if fit(level, picture, picture**2)[0] >= tolerances.EXPLAINS:
        return "contrast"
    if fit(*details)[0] >= tolerances.EXPLAINS:
        return "sharper" if fit(details[1])[1] > 0 else "softer"
    if fit(*np.gradient(picture))[0] >= tolerances.EXPLAINS:
        return "moved"
    neighbours = max(abs(float((each[1:] * each[:-1]).sum())) for each in (residue, residue.T))
    is_everywhere = np.mean(np.abs(residue) > 0.5) >= tolerances.EXPLAINS
    return "noise" if is_everywhere and neighbours < tolerances.EXPLAINS * energy else None
