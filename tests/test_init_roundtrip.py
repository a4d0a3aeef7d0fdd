"""`init` on a compiled spec gives back a spec that makes the same tensors."""

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings

from preproc_guard.api.checking import recover_spec
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.loading import load_spec, parse_spec, preset_names
from preproc_guard.spec.writing import spec_to_yaml
from tests.spec_strategies import specs

UNPROBED_SIZES = [(640, 480), (375, 500), (211, 97), (57, 83), (1001, 333)]


def assert_equivalent(recovered, spec):
    assert (recovered.size, recovered.color, recovered.exif) == (spec.size, spec.color, spec.exif)
    sizes = UNPROBED_SIZES
    if spec.resize.fit == "none":
        is_turned = spec.orientation in ("rotate-90", "rotate-270", "transpose", "transverse")
        sizes = [(spec.size.width, spec.size.height)[:: -1 if is_turned else 1]]
    levels_per_unit = np.array(spec.std_values)
    for width, height in sizes:
        image = np.random.default_rng(width).integers(40, 216, (height, width, 3), np.uint8)
        ours, theirs = (Preprocessor(each).tensor(image, color="rgb") for each in (recovered, spec))
        assert ours.shape == theirs.shape
        errors = np.abs(ours - theirs)
        errors = errors if spec.layout == "nhwc" else errors.transpose(0, 2, 3, 1)
        assert (errors * levels_per_unit).max() < 0.05, (width, height, recovered.resize.stated())


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_comes_back_with_its_own_constants(name):
    spec = load_spec(name)
    recovered = parse_spec(spec_to_yaml(recover_spec(name).spec))
    assert_equivalent(recovered, spec)
    assert recovered.mean_values == pytest.approx(spec.mean_values, abs=1e-9)
    assert recovered.std_values == pytest.approx(spec.std_values, abs=1e-9)


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
@given(specs(min_side=32, max_side=160))
def test_any_spec_comes_back_equivalent(spec):
    assert_equivalent(recover_spec(spec).spec, spec)
