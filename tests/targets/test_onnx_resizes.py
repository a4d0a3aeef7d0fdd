"""What the audit says of sampling nodes, held to onnxruntime and PyTorch."""

import numpy as np
import pytest

pytestmark = pytest.mark.extras
LINEAR_GRIDS = ["half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"]
TARGETS = [
    {"scales": [1, 1, 2, 4]},
    {"scales": [1, 1, 1.5, 2.5]},
    {"sizes": [1, 3, 12, 20]},
    {"sizes": [1, 3, 4, 5]},
    {"sizes": [1, 3, 1, 20]},
]


@pytest.fixture(scope="module")
def m():
    from tests import onnx_models

    return onnx_models


def positions(m, model, shape=(1, 3, 7, 9)):
    """Channels 0 and 1 are ramps, so a linear node's output is where it sampled."""
    ramps = np.zeros(shape)
    ramps[0, :2] = np.indices(shape[2:])
    return m.execute(model, ramps)[0][0, :2]


@pytest.mark.parametrize("expected", ["half-pixel", "align-corners", "asymmetric"])
@pytest.mark.parametrize("grid", LINEAR_GRIDS)
def test_each_shift_is_what_the_node_does(m, grid, expected):
    for target in TARGETS:
        model = m.resize(19, mode="linear", grid=grid, **target)
        wanted = m.resize(19, mode="linear", grid=expected.replace("-", "_"), **target)
        moved = np.abs(positions(m, model) - positions(m, wanted)).max()
        report = m.audit(model, "--expect-grid", expected)
        assert report["graph"]["nodes"][0]["shift_feature_px"] == pytest.approx(moved, abs=1e-3)
        assert ("model.resize-grid" in [each["code"] for each in report["findings"]]) == (moved > 1e-3)


SETTINGS = [
    *({"mode": "linear", "grid": grid} for grid in [None, *LINEAR_GRIDS]),
    *({"mode": "cubic", "grid": grid} for grid in ["half_pixel", "align_corners", "asymmetric"]),
    {"mode": "cubic", "cubic_coeff_a": -0.5},
    {"mode": "cubic", "cubic_coeff_a": -0.5, "antialias": 1, "exclude_outside": 1},
    {"mode": "linear", "antialias": 1},
    {"mode": "linear", "antialias": 1, "exclude_outside": 1},
    {},
    *(
        {"grid": grid, "nearest_mode": rounding}
        for grid in ["half_pixel", "asymmetric", "align_corners"]
        for rounding in ["floor", "ceil", "round_prefer_ceil"]
    ),
]


def test_each_named_pytorch_call_gives_the_nodes_output(m):
    models = [m.resize(19, **each, **target) for each in SETTINGS for target in TARGETS]
    models += [
        m.resize(opset, mode=mode, scales=scales)
        for opset in (7, 9, 10, 11)
        for mode in ("nearest", "linear")
        for scales in ([1, 1, 2, 3], [1, 1, 1.5, 1.5], [1, 1, 0.6, 0.6], [1, 1, 0.6, 1.5])
        if opset >= 10 or min(scales) >= 1
    ]
    models += [
        m.resize(18, mode="linear", sizes=[14, 30], axes=[2, 3], keep_aspect_ratio_policy=policy)
        for policy in ("stretch", "not_larger", "not_smaller")
    ]
    x, named = m.torch.rand(1, 3, 7, 9), set()
    for model in models:
        (node,), (output,) = m.audit(model)["graph"]["nodes"], m.execute(model, x.numpy())
        assert node["output_shape"] == list(output.shape)
        if (call := node["equals"] or "").startswith("F."):
            named.add(call.partition("mode=")[2])
            result = eval(call, {"F": m.torch.nn.functional, "x": x})
            np.testing.assert_allclose(result, output, atol=1e-4, err_msg=str(node))
    assert len(named) == 8


@pytest.mark.parametrize("opset", [7, 9, 10, 11, 13, 18, 19])
def test_the_default_grid_follows_the_opset(m, opset):
    model = m.resize(opset, mode="linear", scales=[1, 1, 2, 2])
    default = "asymmetric" if positions(m, model)[1, 0, 1] == 0.5 else "half-pixel"
    for grid in ("asymmetric", "half-pixel"):
        assert m.audit(model, "--expect-grid", grid)["verdict"] == (
            "match" if grid == default else "mismatch"
        )


@pytest.mark.parametrize("opset", [11, 17])
def test_deeplab(m, opset):
    model = m.deeplab(opset)
    assert m.verdict(model, "--expect-grid", "half-pixel") == ["match"]
    report = m.audit(model, "--expect-grid", "align-corners")
    pooled, last = report["graph"]["nodes"]
    # The pooled branch enlarges one pixel, which no grid can move.
    assert [(each["code"], each["location"]) for each in report["findings"]] == [
        ("model.resize-grid", last["name"])
    ]
    assert (pooled["output_shape"], last["output_shape"]) == ([1, 256, 8, 12], [1, 2, m.HEIGHT, m.WIDTH])
    ramp = m.torch.arange(12.0).expand(1, 1, 8, 12)
    one, other = (
        m.torch.nn.functional.interpolate(ramp, (m.HEIGHT, m.WIDTH), mode="bilinear", align_corners=corners)
        for corners in (True, False)
    )
    assert last["shift_input_px"] == pytest.approx(8 * float((one - other).abs().max()), abs=1e-3)


def test_deeplab_at_an_old_opset_has_lost_its_grid(m):
    assert m.verdict(m.deeplab(9)) == ["match", "model.resize-grid"]
    assert m.verdict(m.deeplab(9), "--expect-grid", "half-pixel") == ["mismatch", "model.resize-grid"]


def test_a_dynamic_deeplab_takes_its_size_from_the_spec(m, tmp_path):
    model = m.deeplab(13, dynamic=True)
    assert m.verdict(model, "--expect-grid", "half-pixel") == ["match", "model.dynamic-shape"]
    assert m.verdict(model, "--expect-grid", "asymmetric")[:2] == ["mismatch", "model.resize-grid"]
    spec = m.write_spec(tmp_path, size={"height": 40, "width": 56})
    last = m.audit(model, "--spec", spec)["graph"]["nodes"][-1]
    assert last["output_shape"] == list(m.execute(model, np.zeros((1, 3, 40, 56)))[0].shape)
    assert last["target_from"] == "shape"


@pytest.mark.parametrize("opset", [9, 11, 17])
def test_a_feature_pyramid_is_clean_and_listed_once(m, opset):
    report = m.audit(m.fpn(opset), "--expect-grid", "align-corners", "--strict")
    assert report["verdict"] == "match"
    outputs = m.execute(m.fpn(opset), np.zeros((1, 3, m.HEIGHT, m.WIDTH)))
    assert [each["output_shape"] for each in report["graph"]["nodes"]] == [
        list(each.shape) for each in outputs[2::-1]
    ]
    assert m.run("-", given=m.fpn(opset).SerializeToString()).stdout.count("3 alike") == 1


def test_like_nodes_give_one_finding(m):
    steps = [m.torch.nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True) for _ in range(5)]
    model = m.export(m.torch.nn.Sequential(*steps), shape=(1, 3, 4, 4))
    (finding,) = m.audit(model, "--expect-grid", "half-pixel")["findings"]
    assert "5 nodes" in finding["summary"] and "and 2 more" in finding["location"]
    assert m.verdict(model, "--expect-grid", "half-pixel", "--allow", "model.resize-grid")[0] == "match"


def test_scales_against_sizes(m):
    both = m.resize(scales=[1, 1, 2, 2], sizes=[1, 3, 14, 18])
    with pytest.raises(Exception, match=r"(?i)scales"):
        m.execute(both, np.zeros((1, 3, 7, 9)))
    assert m.verdict(both) == m.verdict(m.resize()) == ["mismatch", "model.resize-scales"]
    cut, sized = (
        m.resize(mode="linear", scales=[1, 1, 1.5, 1.5]),
        m.resize(mode="linear", sizes=[1, 3, 10, 13]),
    )
    (finding,) = m.audit(cut)["findings"]
    assert f"{np.abs(positions(m, cut) - positions(m, sized)).max():.3f} feature" in finding["observed"]
    assert m.verdict(cut, "--strict") == ["mismatch", "model.resize-scales"]


@pytest.mark.parametrize(("opset", "aligned"), [(11, False), (11, True), (16, False), (16, True)])
def test_roi_align_exports(m, opset, aligned):
    boxes = m.torch.tensor([[0, 12.0, 10, 30, 34]])
    net = m.Net(lambda x: m.torchvision.ops.roi_align(x, boxes, 3, 0.25, 2, aligned))
    model, x = m.export(net, opset, (1, 3, 12, 12)), m.torch.arange(12.0).expand(1, 3, 12, 12)
    report, (output,) = m.audit(model), m.execute(model, x.numpy())
    call = report["graph"]["nodes"][0]["equals"]
    np.testing.assert_allclose(
        eval(call, {"torchvision": m.torchvision, "x": x, "boxes": boxes}), output, 1e-5
    )
    assert [each["code"] for each in report["findings"]] == ["model.roi-align"] * (opset < 16)
    if opset < 16 and aligned:
        moved = np.abs(net(x).numpy() - output).max()
        assert f"{moved:.3f} feature pixels, {moved * 4:.2f} input" in report["findings"][0]["observed"]


def test_roi_aligns_default_changed(m):
    ramp = np.broadcast_to(np.arange(12.0), (1, 3, 12, 12))
    old, new = (m.roi_align(opset, spatial_scale=0.25) for opset in (13, 16))
    np.testing.assert_allclose(m.execute(old, ramp)[0] - m.execute(new, ramp)[0], 0.5, 1e-4)
    assert m.verdict(new) == ["match", "model.roi-align"]
    assert "aligned=True" in m.audit(new)["graph"]["nodes"][0]["equals"]


@pytest.mark.parametrize("opset", [16, 20])
def test_grid_sample(m, opset):
    grid, x = m.torch.rand(1, 5, 5, 2) * 2.4 - 1.2, m.torch.rand(1, 3, 7, 9)
    node = m.helper.make_node("GridSample", ["x", "grid"], ["y"], padding_mode="border")
    model = m.model_of([node], opset=opset, grid=grid.numpy())
    result = eval(
        m.audit(model)["graph"]["nodes"][0]["equals"], {"F": m.torch.nn.functional, "x": x, "grid": grid}
    )
    np.testing.assert_allclose(result, m.execute(model, x.numpy())[0], atol=1e-5)
    assert "model.unsupported-grid-sample" in m.verdict(model)


def test_nodes_in_subgraphs(m):
    def branch(name, **attributes):
        node = m.helper.make_node("Resize", ["x", "", "scales"], [name], name, **attributes)
        return m.helper.make_graph([node], name, [], [m.tensor_info(name, None)])

    branches = {"then_branch": branch("smooth", mode="cubic"), "else_branch": branch("plain")}
    for condition, severity in ((True, "error"), (False, "warning")):
        node = m.helper.make_node("If", ["condition"], ["y"], "choice", **branches)
        report = m.audit(m.model_of([node], condition=condition, scales=[1.0, 1, 2, 2]))
        assert {(each["severity"], each["location"]) for each in report["findings"]} == {
            (severity, "choice > then_branch > smooth"),
            ("warning", "choice"),
        }
        assert [each["output_shape"] for each in report["graph"]["nodes"]] == [[1, 3, 14, 18]] * 2


def test_nodes_in_local_functions_take_the_callers_attributes(m):
    inner = m.helper.make_node("Resize", ["a", "", "s"], ["b"], mode="linear")
    inner.attribute.add(name=m.GRID, ref_attr_name="grid", type=m.onnx.AttributeProto.STRING)
    function = m.helper.make_function(
        "own", "Up", ["a", "s"], ["b"], [inner], [m.helper.make_opsetid("", 13)]
    )
    function.attribute_proto.append(m.helper.make_attribute("grid", "asymmetric"))
    calls = [
        m.helper.make_node("Up", ["x", "scales"], ["half"], domain="own", grid="align_corners"),
        m.helper.make_node("Up", ["half", "scales"], ["y"], domain="own"),
    ]
    model = m.model_of(calls, scales=[1.0, 1, 2, 2])
    model.functions.append(function)
    model.opset_import.append(m.helper.make_opsetid("own", 1))
    nodes = m.audit(model)["graph"]["nodes"]
    assert [each["attributes"][m.GRID] for each in nodes] == ["align_corners", "asymmetric"]
    model.functions[0].node[0].CopyFrom(m.helper.make_node("Up", ["a", "s"], ["b"], domain="own"))
    assert m.run("-", given=model.SerializeToString()).exit_code == 2
