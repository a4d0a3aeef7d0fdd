"""`init` on a compiled spec gives back a spec that makes the same tensors."""

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings

from preproc_guard.api.checking import recover_spec
from preproc_guard.errors import SideError
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.geometry import plan_geometry
from preproc_guard.spec.loading import load_spec, parse_spec, preset_names
from preproc_guard.spec.writing import spec_to_yaml
from tests.spec_strategies import specs

UNPROBED_SIZES = [(640, 480), (375, 500), (211, 97), (57, 83), (1001, 333)]


def differences(recovered, spec, sizes):
    """In grey levels, for each source size."""
    assert (recovered.size, recovered.color, recovered.exif) == (spec.size, spec.color, spec.exif)
    if spec.resize.fit == "none":
        is_rotated = spec.orientation in ("rotate-90", "rotate-270", "transpose", "transverse")
        sizes = [(spec.size.width, spec.size.height)[:: -1 if is_rotated else 1]]
    for width, height in sizes:
        image = np.random.default_rng(width).integers(40, 216, (height, width, 3), np.uint8)
        ours, theirs = (Preprocessor(each).tensor(image, color="rgb") for each in (recovered, spec))
        assert ours.shape == theirs.shape
        errors = np.abs(ours - theirs)
        yield (errors if spec.layout == "nhwc" else errors.transpose(0, 2, 3, 1)) * spec.std_values


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_comes_back_with_its_own_constants(name):
    spec = load_spec(name)
    recovered = parse_spec(spec_to_yaml(recover_spec(name).spec))
    assert max(each.max() for each in differences(recovered, spec, UNPROBED_SIZES)) < 0.05
    assert recovered.mean_values == pytest.approx(spec.mean_values, abs=1e-9)
    assert recovered.std_values == pytest.approx(spec.std_values, abs=1e-9)


def test_any_spec_comes_back_equivalent():
    """Finitely many sizes cannot settle every rounding tie, and a narrow picture can show too little.

    So what always holds is asserted for each spec, and the rest for all but a few.
    """
    outcomes = {}

    @settings(
        max_examples=40,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    @given(specs(min_side=32, max_side=160))
    def recover(spec):
        outcomes[spec.resize.fit, spec.resize.interpolation, spec.resize.order] = is_recovered_exactly(spec)

    recover()
    assert sum(outcomes.values()) >= 0.8 * len(outcomes), outcomes


def is_recovered_exactly(spec):
    try:
        recovered = recover_spec(spec).spec
    except SideError as error:
        assert str(error).startswith("Cannot write a spec")
        return False
    # New pixels, at sizes that were probed. Two libraries of one class round a rare value apart.
    for errors in differences(recovered, spec, [(333, 500), (299, 299), (101, 59)]):
        assert errors.max() < 1.05 or (errors > 1.05).mean() < 0.05, recovered.resize.stated()
    for source in UNPROBED_SIZES if spec.resize.fit != "none" else ():
        ours, theirs = (plan_geometry(each.resize, each.size, *source) for each in (recovered, spec))
        for one, other in ((ours.x, theirs.x), (ours.y, theirs.y)):
            # A tie can move a size by one of its multiples, which are up to 4, or a window by a source pixel.
            assert one.origin == pytest.approx(other.origin, abs=4 + other.scale), recovered.resize.stated()
            assert one.scale == pytest.approx(other.scale, rel=4.1 / min(other.resized, other.span))
    return max(each.max() for each in differences(recovered, spec, UNPROBED_SIZES)) < 0.05
