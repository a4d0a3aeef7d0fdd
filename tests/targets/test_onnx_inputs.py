"""An ONNX model's input, its own preprocessing, and files that cannot be read."""

import random
import subprocess
import sys

import numpy as np
import pytest

extras = pytest.mark.extras
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
SPECS = {
    "pixels": {},
    "unit": {"units": "0-1"},
    "imagenet": {"units": "0-1", "mean": MEAN, "std": STD},
    "centred": {"mean": [104, 117, 123]},
    "bgr": {"color": "bgr"},
}


@pytest.fixture(scope="module")
def m():
    from tests import onnx_models

    return onnx_models


@pytest.fixture(scope="module")
def preludes(m):
    torch = m.torch
    mean, std = (torch.tensor(each).view(1, 3, 1, 1) for each in (MEAN, STD))
    conv, norm, trained = torch.nn.Conv2d(3, 3, 1), torch.nn.BatchNorm2d(3, eps=0), torch.nn.BatchNorm2d(3)
    conv.weight.data, conv.bias.data = (
        torch.diag(1 / 255 / std.ravel())[..., None, None],
        -(mean / std).ravel(),
    )
    norm.running_mean, norm.running_var = 255 * mean.ravel(), (255 * std.ravel()) ** 2
    trained.running_mean, trained.running_var = torch.tensor([0.1, -0.2, 0.05]), torch.tensor([1.3, 0.8, 2])
    for layer in (conv, norm, trained):
        layer.eval().requires_grad_(False)

    def imagenet(x):
        return (x / 255 - mean) / std

    def inception(x):
        return m.torchvision.models.Inception3._transform_input(type("", (), {"transform_input": True}), x)

    functions = {
        "plain": lambda x: x,
        "arithmetic": imagenet,
        "conv": conv,
        "batch-norm": norm,
        "by-channel": lambda x: torch.stack([(x[:, c] / 255 - MEAN[c]) / STD[c] for c in range(3)], 1),
        "channels-last": lambda x: ((x.permute(0, 2, 3, 1) / 255 - mean.ravel()) * (1 / std.ravel())).permute(
            0, 3, 1, 2
        ),
        "resized": lambda x: imagenet(torch.nn.functional.interpolate(x, (32, 32), mode="bilinear")),
        "unit": lambda x: (x - mean) / std,
        "divide": lambda x: x / 255,
        "signed": lambda x: x * 2 - 1,
        "inception": inception,
        "trained": trained,
        "instance": lambda x: x - x.mean((2, 3), keepdim=True),
        "gather": lambda x: x[:, [2, 1, 0]],
        "flip": lambda x: x.flip(1),
        "swap-imagenet": lambda x: imagenet(torch.cat(x.split(1, 1)[::-1], 1)),
        "caffe": lambda x: x.flip(1) - torch.tensor([103.939, 116.779, 123.68]).view(3, 1, 1),
    }
    return {name: m.after(function) for name, function in functions.items()}


@extras
@pytest.mark.parametrize(
    "name", ["arithmetic", "conv", "batch-norm", "by-channel", "channels-last", "resized"]
)
def test_one_normalisation_however_it_is_written(m, preludes, name, tmp_path):
    report = m.audit(preludes[name])
    assert [each["code"] for each in report["findings"]] == ["normalization.in-graph"]
    found = report["graph"]["preprocessing"]
    np.testing.assert_allclose([found["mean"], found["std"]], np.array([MEAN, STD]) * 255, 1e-4)
    assert m.verdict(preludes[name], "--spec", m.write_spec(tmp_path), "--strict") == ["match"]
    spec = m.write_spec(tmp_path, **SPECS["imagenet"])
    assert m.verdict(preludes[name], "--spec", spec) == ["mismatch", "normalization.double"]


@extras
@pytest.mark.parametrize(
    ("name", "spec", "expected"),
    [
        ("plain", "imagenet", ["match"]),
        ("unit", "unit", ["match"]),
        ("unit", "pixels", ["mismatch", "normalization.units"]),
        ("unit", "imagenet", ["mismatch", "normalization.double"]),
        ("divide", "pixels", ["match"]),
        ("divide", "centred", ["match"]),
        ("divide", "unit", ["mismatch", "normalization.double"]),
        ("signed", "unit", ["match"]),
        ("signed", "imagenet", ["mismatch", "normalization.double"]),
        ("inception", "imagenet", ["match"]),
        ("trained", "imagenet", ["match"]),
        ("instance", "imagenet", ["match"]),
        ("gather", "bgr", ["match", "channel-order.in-graph"]),
        ("flip", "pixels", ["inconclusive", "channel-order.in-graph"]),
        ("swap-imagenet", "bgr", ["match"]),
        ("swap-imagenet", "pixels", ["mismatch", "channel-order.swapped"]),
        ("caffe", "pixels", ["match"]),
        ("caffe", "bgr", ["mismatch", "channel-order.swapped"]),
        ("caffe", "centred", ["mismatch", "normalization.double"]),
    ],
)
def test_the_graph_is_composed_with_the_spec(m, preludes, name, spec, expected, tmp_path):
    assert m.verdict(preludes[name], "--spec", m.write_spec(tmp_path, **SPECS[spec])) == expected


@extras
def test_a_spec_can_allow_a_swap(m, preludes, tmp_path):
    spec = m.write_spec(tmp_path, check={"allow": ["channel-order"]})
    assert m.verdict(preludes["flip"], "--spec", spec, "--strict") == ["match", "channel-order.in-graph"]


@extras
def test_a_channels_last_input(m, tmp_path):
    model = m.after(lambda x: x.permute(0, 3, 1, 2), shape=(1, 300, 300, 3))
    assert m.verdict(model) == ["mismatch", "model.layout"]
    for layout in ("nchw", "nhwc"):
        spec = m.write_spec(tmp_path, size={"height": 300, "width": 300}, layout=layout)
        assert m.verdict(model, "--spec", spec) == ["mismatch", "model.layout"]
    narrow = m.export(m.torch.nn.Conv2d(8, 8, 1), shape=(1, 8, 20, 3))
    assert m.verdict(narrow) == ["match"]


@extras
@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"size": {"height": 96, "width": 64}}, "model.input"),
        ({"color": "gray"}, "model.input"),
        ({"layout": "nhwc"}, "model.layout"),
    ],
)
def test_the_input_against_the_spec(m, preludes, fields, code, tmp_path):
    assert m.verdict(preludes["divide"], "--spec", m.write_spec(tmp_path, **fields)) == ["mismatch", code]


@extras
def test_an_input_that_is_no_image(m):
    model = m.export(m.torch.nn.Linear(4, 2), shape=(1, 4))
    assert (m.verdict(model), m.verdict(model, "--spec", "vit")) == (["match"], ["inconclusive"])
    assert "Its inputs are x" in m.run("-", "--input", "y", given=model.SerializeToString()).stderr


@extras
def test_external_weights(m, preludes, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    path, weights, model = folder / "m.onnx", folder / "w.bin", m.onnx.ModelProto()
    model.CopyFrom(preludes["conv"])
    m.onnx.save(model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert "123.675" in m.run(path).stdout

    def refusal(*arguments, **options):
        result = m.run(*arguments, **options)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    assert "by its path" in refusal("-", given=path.read_bytes())
    outside = weights.rename(tmp_path / "w.bin")
    assert "w.bin, which is missing" in refusal(path)
    weights.write_bytes(outside.read_bytes()[:-1])
    assert "cut short" in refusal(path)
    weights.unlink()
    weights.symlink_to(outside)
    assert "outside its own folder" in refusal(path)
    for location in ("../w.bin", str(outside)):
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        assert "outside its own folder" in refusal(path)


@extras
def test_damaged_models(m, tmp_path):
    path, whole = tmp_path / "m.onnx", m.fpn(11).SerializeToString()
    cut_off = m.model_of([m.helper.make_node("Relu", ["nowhere"], ["y"])]).SerializeToString()
    for content in (b"", b"<html>", whole[: len(whole) // 2], whole[:-4], cut_off):
        path.write_bytes(content)
        result = m.run(path)
        assert (result.exit_code, result.stdout) == (2, "") and "is damaged" in result.stderr


@extras
def test_flipped_bytes_never_give_an_internal_error(m, preludes, tmp_path):
    path, chance = tmp_path / "m.onnx", random.Random(0)
    for _ in range(150):
        content = bytearray(preludes["resized"].SerializeToString())
        content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        path.write_bytes(content)
        result = m.run(path, "--expect-grid", "asymmetric")
        assert result.stdout or "m.onnx" in result.stderr
        assert "Unexpected" not in result.stderr


def test_without_the_onnx_extra(tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"\x08\x08\x12")
    code = "import sys; sys.modules['onnx'] = None; from preproc_guard.cli.main import main; main()"
    command = [sys.executable, "-c", code, "inspect", tmp_path / "m.onnx"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and "preproc-guard[onnx]" in result.stderr
