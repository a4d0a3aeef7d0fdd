"""Finding tensors in the logs that boards print."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc_guard.inspection.log import RuntimeLog
from preproc_guard.spec.loading import load_spec
from preproc_guard.targets.auditing import AuditRequest
from preproc_guard.targets.rknn.runtime_log import parse_log
from preproc_guard.text import decode_text

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
STYLES = (
    "  index={i}, name={name}, n_dims=4, dims=[1, {h}, {w}, {c}], n_elems=9, size=9, fmt=NHWC, type=INT8, "
    "qnt_type=AFFINE, zp={zp}, scale={scale:f}",
    "  index={i}, name={name}, n_dims=4, dims=[1, {c}, {h}, {w}], n_elems=9, size=9, w_stride = 0, "
    "size_with_stride=9, fmt=NCHW, type=INT8, qnt_type=AFFINE, zp={zp}, scale={scale:f}",
    "index={i} name={name} n_dims=4 dims=[1 {h} {w} {c}] n_elems=9 size=9 fmt=0 type=2 qnt_type=2 fl=0 "
    "zp={zp} scale={scale:f}",
    "index={i} name={name} n_dims=4 dims=[{c} {w} {h} 1] n_elems=9 size=9 fmt=0 type=2 qnt_type=2 fl=0 "
    "zp={zp} scale={scale:f}",
    "index: {i}\nname: {name}\ndims: (1, {h}, {w}, {c})\nfmt: RKNN_TENSOR_NHWC\nzp: {zp}\nscale: {scale:f}",
    '{{"index": {i}, "name": "{name}", "dims": [1, {h}, {w}, {c}], "scale": {scale:f}, "zp": {zp}}}',
)
NOISE = (
    "",
    "sdk version: 2.3.0 (c949ad889d@2024-11-07T11:35:33) driver version: 0.9.8",
    "scale=0.500000 dst_box=(0 0 639 639) allow_slight_change=1",
    "input image: 640 x 640, subsampling: 4:2:0",
    "model input height=640, width=640, channel=3",
    "input_attrs[0].size_with_stride=1228800",
    "output mem [0] = 67200",
    "camera index=0 opened",
    "\u52a0\u8f7d\u6a21\u578b\u6210\u529f",
)
PREFIXES = ("{}", "[  12.345678] {}", "05-21 10:11:12.345  812  812 I rknn_demo: {}", "\x1b[1;32m{}\x1b[0m")
tensors = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["x", "input.1", "output", "/m/Conv_output_0", "Preprocessor/sub:0", "367"]),
        "h": st.integers(8, 2000),
        "w": st.integers(8, 2000),
        "zp": st.integers(-128, 127),
        "scale": st.integers(1, 5_000_000).map(lambda n: n / 1e6),
    }
)


@seeded
@given(
    inputs=st.lists(tensors, min_size=1, max_size=3, unique_by=lambda each: each["name"]),
    outputs=st.lists(tensors, max_size=3),
    style=st.sampled_from(STYLES),
    headings=st.booleans(),
    counts=st.booleans(),
    prefix=st.sampled_from(PREFIXES),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk"]),
    newline=st.sampled_from(["\n", "\r\n", "\r\r\n"]),
    data=st.data(),
)
def test_inputs_survive_any_dress(inputs, outputs, style, headings, counts, prefix, encoding, newline, data):
    lines = [f"model input num: {len(inputs)}, output num: {len(outputs)}"] * counts
    for role, group in (("input", inputs), ("output", outputs)):
        lines += [f"{role} tensors:"] * headings
        for index, tensor in enumerate(group):
            lines += data.draw(st.lists(st.sampled_from(NOISE), max_size=2))
            lines += style.format(i=index, c=3, **tensor).split("\n")
    text = decode_text(newline.join(map(prefix.format, lines)).encode(encoding))
    read = [(t.name, t.image_shape, t.zero_point, t.scale) for t in parse_log(text) if t.role == "input"]
    assert read == [(t["name"], (t["h"], t["w"], 3), t["zp"], t["scale"]) for t in inputs]


PIECES = [
    *("index=0 ", "zp=", "scale=", "dims=[", "]", "name=", "type=", "fmt=", "qnt_type=", "input tensors:\n"),
    *("1", "3", "64", "0.", "-", ", ", " ", "\n", "e99", "9" * 30, "\u0663", "zp=0 scale=", "1 64 64 3]"),
]


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30))
def test_any_text_gives_a_description_and_never_a_crash(pieces):
    inputs = [each for each in parse_log("".join(pieces)) if each.role == "input"]
    for each in inputs:
        log = RuntimeLog("log", [each])
        assert list(log.describe(None).rows())
        spec = load_spec("vit")
        report = log.audit(AuditRequest(spec.check, spec, "vit"))
        assert report.findings or report.undecided or report.checked


@pytest.mark.parametrize(
    "text",
    [
        "zp=-14, scale=0.018658",
        "the board says scale = 0.018658 and zp = -14.",
        "zp=4294967282 scale=0.018658",
        "zp=\u221214\uff0cscale=0,018658",
        "index=0, name=x, zp=-14,\nscale=0.018658",
        "index=0, name=x, zp=-14, scale=0.01\n8658\n",
        "\\033[0mzero\\_point: -14, scale: 1.8658e-02",
    ],
)
def test_retyped_and_rewrapped_lines(text):
    assert [(each.role, each.zero_point, each.scale) for each in parse_log(text)] == [
        ("input", -14, 0.018658)
    ]


def test_labels_on_the_line_and_a_second_model():
    line = "index=0, name={}, dims=[1, 64, 64, {}], fmt={}, zp=1, scale=0.5"
    first, result, second = (
        line.format("a", 3, "NHWC"),
        line.format("b", 9, "NCHW"),
        line.format("c", 3, "NHWC"),
    )
    assert [each.role for each in parse_log(f"{first}\n{result}\n{second}")] == ["input", "output", "input"]
    assert [each.role for each in parse_log(f"output[0]: {second}\nInput 0: {first}")] == ["output", "input"]


def test_a_letterbox_scale_does_not_complete_a_cut_line():
    (tensor,) = parse_log("index=0, name=x, dims=[1, 64, 64, 3], fmt=NHWC\nscale=0.500000 dst_box=(0 0 9 9)")
    assert tensor.scale is None
