"""The tap model in the real toolkit, and the child process that runs it."""

import os
import signal
import sys
import tempfile

import numpy as np
import pytest

from preproc_guard.errors import ModelError
from preproc_guard.targets.rknn.stage import NpuStage
from preproc_guard.targets.rknn.toolkit import TapSimulator, ToolkitProcess

IMAGENET = NpuStage((123.675, 116.28, 103.53), (58.395, 57.12, 57.375), "test")


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.fixture(scope="module")
def simulator():
    with TapSimulator("rk3588") as running:
        yield running


@pytest.mark.extras
@pytest.mark.parametrize(
    ("stage", "host"),
    [
        (IMAGENET, noise(24, 40, 3)),
        (NpuStage((0,), (1,), "test"), noise(24, 40, 3).astype(np.float32) / 255),
        (NpuStage((127.5,), (np.float32(64),), "test"), noise(17, 9, 1)),
        (NpuStage((1, 2, 3), (4, 5, 6.5), "test"), noise(3, 40, 3)),
        (IMAGENET, noise(24, 40, 3).view(np.int8)),
        (IMAGENET, noise(3, 24, 40).transpose(1, 2, 0)),
    ],
)
def test_the_npu_subtracts_and_divides(simulator, stage, host):
    seen = simulator.first_layer(stage, host)
    assert (seen.dtype, seen.shape) == (np.float32, host.shape)
    np.testing.assert_allclose(seen, (host.astype(float) - stage.mean) / stage.std, rtol=2e-3, atol=2e-3)


@pytest.mark.extras
def test_a_refused_array_is_an_error_and_the_simulator_lives_on(simulator):
    with pytest.raises(ModelError, match="float64"):
        simulator.first_layer(IMAGENET, np.zeros((24, 40, 3)))
    assert simulator.first_layer(IMAGENET, noise(24, 40, 3)).shape == (24, 40, 3)


@pytest.mark.extras
def test_an_unknown_platform_is_named_and_nothing_is_left(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(ModelError, match="rk9999"), TapSimulator("rk9999") as simulator:
        simulator.first_layer(IMAGENET, noise(8, 8, 3))
    assert list(tmp_path.iterdir()) == []
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.extras
def test_a_crash_is_an_error():
    with ToolkitProcess() as toolkit, pytest.raises(ModelError, match=r"killed by signal 6 \(Abort"):
        toolkit.run(os.abort)


@pytest.mark.extras
def test_a_hang_is_an_error():
    with ToolkitProcess() as toolkit, pytest.raises(ModelError, match="no answer"):
        toolkit.run(signal.pause, timeout=0.2)


def test_a_missing_toolkit_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "rknn", None)
    with pytest.raises(ModelError, match=r"pip install 'preproc-guard\[rknn\]'"), TapSimulator("rk3588"):
        pass
