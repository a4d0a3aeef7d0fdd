"""What the audit says of rknn-toolkit2, held to the real one."""

import json
import subprocess
import sys

import numpy as np
import pytest

from tests import ROOT

pytestmark = pytest.mark.extras
TWICE = [1.0, 1, 2, 2]
CLAIMS = {
    "linear": ("builds", None),
    "upsample": ("builds", None),
    "cubic-of-constants": ("builds", None),
    "cubic-unused": ("builds", None),
    "sizes-from-shape": ("builds", None),
    "if-on-shape": ("refuses", "model.operator"),
    "cubic": ("crashes", "model.unsupported-resize"),
    "volume": ("crashes", "model.unsupported-resize"),
    "volume-in-two-axes": ("crashes", "model.unsupported-resize"),
    "tf-grid": ("refuses", "model.unsupported-resize"),
    "scales-from-data": ("refuses", "model.unsupported-resize"),
    "opset": ("refuses", "model.unsupported-opset"),
    "functions": ("refuses", "model.unsupported-functions"),
    "roi-max": ("crashes", "model.unsupported-roi-align"),
    "nonzero": ("refuses", "model.unsupported-dynamic-graph"),
    "nms": ("refuses", "model.unsupported-dynamic-graph"),
    "if-on-data": ("refuses", "model.unsupported-dynamic-graph"),
    "loop": ("refuses", "model.unsupported-dynamic-graph"),
    "layout": ("refuses", "model.layout"),
    "dynamic": ("refuses", "model.dynamic-shape"),
    # These rest on Rockchip's documentation, and the findings say that the toolkit builds them.
    "roi-batch": ("builds", "model.unsupported-roi-align"),
    "grid-sample": ("builds", "model.unsupported-grid-sample"),
    "neg": ("builds", "model.operator"),
}


@pytest.fixture(scope="module")
def m():
    from tests import onnx_models

    return onnx_models


@pytest.fixture(scope="module")
def models(m):
    node, torch, info, kinds = m.helper.make_node, m.torch, m.tensor_info, m.onnx.TensorProto
    shape, aligned = (1, 3, 7, 9), {m.GRID: "half_pixel"}
    cubic = node("Resize", ["table", "", "", "sizes"], ["big"], mode="cubic")
    table = {"table": np.random.default_rng(0).random((1, 3, 4, 4)), "sizes": list(shape)}
    branches = {
        key: m.helper.make_graph([node(op, ["x"], [key])], key, [], [info(key, shape)])
        for key, op in (("then_branch", "Relu"), ("else_branch", "Sigmoid"))
    }
    choice = [node("Greater", ["number", "zero"], ["flag"]), node("If", ["flag"], ["y"], **branches)]
    body = m.helper.make_graph(
        [node("Identity", ["go"], ["on"]), node("Sigmoid", ["old"], ["new"])],
        "body",
        [info("turn", [], kinds.INT64), info("go", [], kinds.BOOL), info("old", shape)],
        [info("on", [], kinds.BOOL), info("new", shape)],
    )
    largest = node("ReduceMax", ["x"], ["number"], keepdims=0)
    scaled = [largest, node("Mul", ["number", "twice"], ["s"]), node("Resize", ["x", "", "s"], ["y"])]
    return {
        "linear": m.resize(mode="linear", scales=TWICE),
        "upsample": m.resize(7, scales=TWICE),
        "cubic-of-constants": m.model_of([cubic, node("Add", ["x", "big"], ["y"])], **table),
        "cubic-unused": m.model_of(
            [node("Resize", ["x", "", "s"], ["big"], mode="cubic"), node("Relu", ["x"], ["y"])], s=TWICE
        ),
        "sizes-from-shape": m.fpn(11),
        "if-on-shape": m.model_of([node("Size", ["x"], ["number"]), *choice], zero=0),
        "cubic": m.resize(mode="cubic", scales=TWICE),
        "volume": m.resize(shape=(1, 2, 3, 4, 5), scales=[1, 1, 2, 2, 2]),
        "volume-in-two-axes": m.resize(shape=(1, 2, 3, 4, 5), scales=[1, 1, 1, 2, 2]),
        "tf-grid": m.resize(11, grid="tf_half_pixel_for_nn", scales=TWICE),
        "scales-from-data": m.model_of(scaled, twice=TWICE),
        "opset": m.resize(20, scales=TWICE),
        "functions": m.export(
            torch.nn.Sequential(torch.nn.Upsample(scale_factor=2)), 17, export_modules_as_functions=True
        ),
        "roi-max": m.roi_align(mode="max", **aligned),
        "nonzero": m.export(m.Net(lambda x: x.nonzero().float())),
        "nms": m.export(m.Net(lambda x: m.torchvision.ops.nms(x[0, 0, :, :4], x[0, 0, :, 4], 0.5))),
        "if-on-data": m.model_of([largest, *choice], zero=0.0),
        "loop": m.model_of([node("Loop", ["turns", "yes", "x"], ["y"], body=body)], turns=2, yes=True),
        "layout": m.after(lambda x: x.permute(0, 3, 1, 2), shape=(1, 30, 30, 3)),
        "dynamic": m.resize(shape=("batch", 3, 7, 9), scales=TWICE),
        "roi-batch": m.roi_align(batch=2, **aligned),
        "grid-sample": m.model_of(
            [node("GridSample", ["x", "g"], ["y"])], opset=16, g=np.zeros((1, 5, 5, 2))
        ),
        "neg": m.model_of([node("Relu", ["x"], ["r"]), node("Neg", ["r"], ["y"])]),
    }


@pytest.fixture(scope="module")
def outcomes(m, models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    for name, model in models.items():
        m.onnx.save(m.onnx.shape_inference.infer_shapes(model), folder / f"{name}.onnx")
    script = ROOT / "tests" / "onnx_build_outcomes.py"
    with (folder / "log").open("wb") as log:
        subprocess.run([sys.executable, script], cwd=folder, check=True, stdout=log, stderr=log)
    return json.loads((folder / "outcomes.json").read_text())


@pytest.mark.parametrize("name", CLAIMS)
def test_each_claim_holds_for_the_real_toolkit(m, models, outcomes, name):
    outcome, code = CLAIMS[name]
    findings = m.audit(models[name])["findings"]
    assert (outcomes[name], [each["code"] for each in findings]) == (outcome, [code] if code else [])
    for finding in findings:
        assert finding["evidence"].startswith("Documented" if outcome == "builds" else "Measured")
        assert ("crashes" in finding["summary"]) == (outcome == "crashes")


def test_simulate_outlives_a_crash_and_names_its_node(m):
    node = m.helper.make_node
    nodes = [
        node("Resize", ["x", "", "", "sizes"], ["a"], "fine", mode="linear"),
        node("Resize", ["x", "", "", "sizes"], ["b"], "twin", mode="linear"),
        node("Add", ["a", "b"], ["c"]),
        node("Resize", ["c", "", "twice"], ["d"], "fatal", mode="cubic"),
        node("RoiAlign", ["d", "boxes", "index"], ["e"], "later", output_height=3, output_width=3),
        node("GridSample", ["e", "grid"], ["y"], "last"),
    ]
    constants = {"boxes": [[1.0, 1, 9, 9]], "index": [0], "grid": np.zeros((1, 2, 2, 2))}
    model = m.model_of(nodes, (1, 40, 7, 9), 16, sizes=[1, 40, 12, 20], twice=TWICE, **constants)
    report = m.audit(model, "--simulate")
    (finding,) = (each for each in report["findings"] if each["code"] == "model.simulator")
    assert finding["location"] == "fatal" and "Segmentation fault" in finding["observed"]
    assert "on fine, later, last," in report["checked"][-1]


def test_simulate_tells_two_grids_apart_but_not_float16(m):
    from preproc_guard.targets.onnx.simulation import disagreement

    x = np.random.default_rng(0).random((1, 3, 7, 9))
    one, other = (
        m.execute(m.resize(mode="linear", grid=grid, scales=TWICE), x)[0]
        for grid in ("half_pixel", "align_corners")
    )
    assert disagreement(one, one.astype(np.float16)) is None
    assert all(disagreement(one, wrong) for wrong in (other, one[..., 1:], one * np.nan))


def test_simulate_declines_without_shapes(m):
    model = m.resize(shape=(1, 3, "height", "width"), scales=TWICE)
    assert m.verdict(model, "--simulate") == ["inconclusive", "model.dynamic-shape"]
