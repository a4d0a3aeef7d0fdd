"""Comparing an imported spec with a reference, in grey levels."""

import cv2
import numpy as np

from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.importing import import_spec
from preproc_guard.spec.loading import parse_spec

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
# Float32's noise, in grey levels.
EXACT = 1e-3


def imported(source, size=None):
    return parse_spec(import_spec(str(source), size)[0])


def assert_levels(spec, reference, paths, most=EXACT):
    """`reference` turns a BGR image into a channels-last tensor."""
    preprocessor = Preprocessor(spec)
    for path in paths:
        ours, theirs = preprocessor.tensor(path)[0].transpose(1, 2, 0), reference(cv2.imread(str(path)))
        assert ours.shape == theirs.shape
        assert (np.abs(ours - theirs) * spec.std_values).max() <= most, path.name


def as_imagenet(pixels):
    return (pixels / 255 - IMAGENET["mean"]) / IMAGENET["std"]
