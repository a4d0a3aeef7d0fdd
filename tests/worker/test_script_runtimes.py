"""The recorders, held to the real toolkit, onnxruntime and PyTorch."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from preproc_guard.worker.inside.rknn_api import RKNN
from tests.script_helpers import make_project, noted, probe, run, stretched, write

pytestmark = pytest.mark.extras

SIMULATES = """
    import json, inspect
    from rknn.api import RKNN
    rknn = RKNN()
    rknn.config(mean_values=[[120, 110, 100]], std_values=[[58, 57, 60]], target_platform="rk3588")
    assert rknn.load_onnx("m.onnx") == rknn.build(do_quantization=False) == 0
    assert rknn.export_rknn("built.rknn") == rknn.init_runtime() == 0
    image = cv2.resize(cv2.imread(sys.argv[1]), (48, 32))[None]
    planar = np.ascontiguousarray(image.transpose(0, 3, 1, 2))
    calls = {
        "default": dict(inputs=[image]),
        "nchw": dict(inputs=[planar.astype(np.float32) / 2], data_format=["nchw"]),
        "through": dict(inputs=[planar.astype(np.float32) / 64], data_format="nchw", inputs_pass_through=[1]),
    }
    for name in sys.argv[2:]:
        np.save(name, rknn.inference(**calls[name])[0])
    with open("api.json", "w") as file:
        json.dump({
            name: [[p.name, p.kind, repr(p.default)] for p in inspect.signature(value).parameters.values()]
            if callable(value) else value
            for name, value in vars(RKNN).items() if name == "__init__" or name[0] != "_"
        }, file)
"""
TORCH = """
    import torch
    def network():
        return torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU()).eval()
    class Halve(torch.nn.Module):
        def forward(self, x):
            return x / 2
    torch.jit.freeze(torch.jit.trace(network(), torch.zeros(1, 3, 32, 48))).save("frozen.pt")
    model, frozen = network(), torch.jit.load("frozen.pt")
    model(torch.rand(1, 3, 256, 256))
    note("starts")
    if sys.argv[1:]:
        from torchvision import io, transforms as t
        steps = torch.nn.Sequential(t.CenterCrop((32, 48)), t.ConvertImageDtype(torch.float32))
        tensor = steps(io.read_image("x.png")[None])
    else:
        tensor = torch.from_numpy(prepare(cv2.imread("x.png"))).permute(0, 3, 1, 2) / 255
    tensor = Halve()(tensor)
    model(torch.randn_like(tensor))
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    return make_project(tmp_path, monkeypatch)


@pytest.fixture
def identity_onnx(project):
    import onnx
    from onnx import helper

    source, result = (helper.make_tensor_value_info(name, 1, [1, 3, 32, 48]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "tap", [source], [result])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), "m.onnx")


def test_the_recorders_have_the_toolkits_signatures_and_predict_its_simulator(identity_onnx):
    script, names = write(SIMULATES, preamble="import sys, cv2, numpy as np"), ("default", "nchw", "through")
    subprocess.run([sys.executable, script, probe().path(), *names], check=True, capture_output=True)

    for name, real in json.loads(Path("api.json").read_text()).items():
        ours = getattr(RKNN, name)
        if callable(ours):
            ours = [[p.name, p.kind, repr(p.default)] for p in inspect.signature(ours).parameters.values()]
        assert ours == real, name

    built = Path("built.rknn").read_bytes()
    for name in names:
        (output,), info = run(f"{script} other.jpg {name}", input_name="x")
        tensor = output.array if output.data_format == "nchw" else output.array.transpose(0, 3, 1, 2)
        if not output.pass_through:
            mean, std = (np.reshape(values, (3, 1, 1)) for values in (info.npu.mean, info.npu.std))
            tensor = (tensor - mean) / std
        np.testing.assert_allclose(tensor, np.load(f"{name}.npy"), atol=0.003)
        assert (info.model_shape, info.feeds_npu, 4 in output.accepted_axes) == ((32, 48, 3), True, True)
    assert Path("built.rknn").read_bytes() == built

    loads = write("""
        npu = load("built.rknn")
        (dummy,) = npu.inference([np.zeros((1, 32, 48, 3), np.uint8)])
        assert dummy.shape == (1, 3, 32, 48)
        npu.inference([prepare(cv2.imread("x.jpg"))])
    """)
    _, info = run(loads, input_name="x")
    assert (info.npu.mean, info.npu.std) == ((120, 110, 100), (58, 57, 60))
    assert (info.model_shape, info.model_file.platform) == ((32, 48, 3), "rk3588")


def test_onnxruntime_is_the_reference_and_rknn_the_deployment_in_one_script(identity_onnx):
    script = write("""
        import onnxruntime
        session = onnxruntime.InferenceSession("m.onnx", providers=["CPUExecutionProvider"])
        assert session.run(None, {"x": np.ones((1, 3, 32, 48), np.float32)})[0].min() == 1
        note("starts")
        image = prepare(cv2.imread("x.jpg"))
        session.run(["y"], input_feed={"x": image.transpose(0, 3, 1, 2).astype(np.float32)})
        if sys.argv[1:]:
            load().inference([image])
    """)
    (output,), info = run(f"{script} both", role="train")
    np.testing.assert_array_equal(output.array[0], stretched(probe()).transpose(2, 0, 1))
    assert (output.data_format, info.feeds_npu, info.npu) == ("nchw", False, None)
    assert (info.model_shape, noted("starts").read_text()) == ((32, 48, 3), ".")

    (output,), info = run(f"{script} both")
    assert (output.array.dtype, info.feeds_npu) == (np.uint8, True)
    _, info = run(script)
    assert info.npu.does_nothing and not info.feeds_npu


@pytest.mark.parametrize(
    "call", ["model(tensor)", "frozen(tensor)", "frozen.forward(tensor)", "torch.nn.Identity()(tensor)"]
)
def test_pytorch_is_recorded_at_the_model_and_not_at_its_transforms(call):
    stimuli = [probe(width=48, height=32), probe("wave", 48, 32)]
    arguments = write(f"{TORCH}    {call}") + " --torchvision" * call.startswith("model")
    outputs, info = run(arguments, *stimuli, role="train")
    for stimulus, output in zip(stimuli, outputs, strict=True):
        np.testing.assert_allclose(output.array[0], stimulus.pixels().transpose(2, 0, 1) / 510, atol=1e-6)
    assert (outputs[0].data_format, info.feeds_npu, noted("starts").read_text()) == ("nchw", False, ".")
