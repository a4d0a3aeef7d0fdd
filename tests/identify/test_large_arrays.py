import numpy as np
import pytest

import preproc_guard
from preproc_guard.identify import large_arrays


def test_an_array_on_disk_outlives_a_release():
    array = np.random.default_rng(0).random((3, 1000, 1000), np.float32).transpose(1, 2, 0)
    kept = large_arrays.on_disk(array)
    large_arrays.release()
    assert not np.shares_memory(kept, array)
    assert np.array_equal(kept, array)


def test_a_check_on_disk_gives_the_same_report(monkeypatch):
    usual = preproc_guard.check("imagenet", deploy="vit")
    monkeypatch.setattr(large_arrays, "LARGE_BYTES", 0)
    assert preproc_guard.check("imagenet", deploy="vit").to_json() == usual.to_json()


@pytest.mark.parametrize(("spec", "source"), [("yolov8@16384x16384", None), ("yolov8", "12000x12000")])
def test_a_size_that_cannot_fit_is_refused_before_any_probe(spec, source, monkeypatch):
    monkeypatch.setattr(large_arrays, "_memory", lambda: 2e9)
    with pytest.raises(preproc_guard.PreprocGuardError, match="GB of memory"):
        preproc_guard.check(spec, deploy=lambda path: pytest.fail("It ran."), source_size=source)
