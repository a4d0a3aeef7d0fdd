"""Checking only the way back. The geometry is taken from the spec, which saves most of the time."""

import json
import struct
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

from preproc_guard.api.arguments import Arguments
from preproc_guard.api.diagnose import diagnose
from preproc_guard.api.opening import open_sides
from preproc_guard.api.outputs import check_outputs
from preproc_guard.explain.heads import outputs_summary
from preproc_guard.findings.collector import Collector
from preproc_guard.probes.probe import BASE_SIZE, Probe
from preproc_guard.reports.model import Report
from preproc_guard.runtime.preprocessor import Preprocessor


@cache
def _pair_of(spec, sizes):
    with open_sides(Arguments(Preprocessor(spec), source_size=sizes or None)) as request:
        return diagnose(request).pair


def way_back(**arguments):
    with open_sides(Arguments(**{**arguments, "outputs": True})) as request, TemporaryDirectory() as folder:
        side, found = request.sides["deploy"], Collector()
        side.answer(Probe("red", BASE_SIZE, Path(folder)))
        pair = _pair_of(request.spec.model_copy(update={"outputs": None}), request.source_sizes)
        pair = replace(pair, observed=replace(pair.observed, info=side.info))
        pair = check_outputs(request.outputs, side, pair, request.facts, request.photos, Path(folder), found)
    return Report(
        **found.conclusion(request.settings), outputs=pair and outputs_summary(pair.observed.outputs)
    )


def codes(report):
    return {each.code for each in report.findings}


LETTERBOX = "{fit: letterbox, interpolation: opencv-linear, pad_value: 114}"
START = """
import cv2, numpy as np
from rknnlite.api import RKNNLite
npu = RKNNLite(); npu.load_rknn("m.rknn"); npu.init_runtime()
frame = cv2.imread("a.jpg", cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION); h, w = frame.shape[:2]
r = min(320 / h, 320 / w); nw, nh = round(w * r), round(h * r); left, top = (320 - nw) // 2, (320 - nh) // 2
canvas = np.full((320, 320, 3), 114, np.uint8)
canvas[top:top + nh, left:left + nw] = cv2.resize(frame, (nw, nh))
out = npu.inference(inputs=[canvas[None, ..., ::-1]])
def back(points): return (np.reshape(points, (-1, 2)) - [left, top]) / r
def whole(point): return tuple(map(int, point))
"""


def write_spec(more="", size="{height: 320, width: 320}", resize=LETTERBOX, name="spec.yaml"):
    fields = f"size: {size}\ncolor: rgb\nresize: {resize}\nnormalize: {{units: 0-1}}"
    Path(name).write_text(f"version: 1\n{fields}\n{more}\n")
    return name


def write_rknn(outputs, size=(320, 320), name="m.rknn", platform=None):
    """A mock with only what the reader needs. `outputs` are shapes, each with its calibrated range."""
    attrs = {
        "x": {
            "idx": 0,
            "shape": [1, 3, *size],
            "layout": "nchw",
            "is_output": False,
            "mean": [0],
            "std": [255],
        }
    }
    attrs |= {
        f"y{at}": {"idx": at, "shape": [1, *shape], "is_output": True}
        for at, (shape, _) in enumerate(outputs)
    }
    ranges = {f"y{at}": {"min": [span[0]], "max": [span[1]]} for at, (_, span) in enumerate(outputs)}
    ranges |= {"x": {"min": [0], "max": [1]}} if platform else {}
    described = repr({"attrs": attrs, "quant_tab": ranges}).encode()
    section = struct.pack("<I", len(described)) + described
    types = [{"url": each, "dtype": {"qnt_type": "int8"}} for each in ranges]
    trailer = json.dumps({"norm_tensor": types, "target_platform": [platform]}).encode()
    header = struct.pack("<8sQQ", b"RKNN", 6, len(section)).ljust(64, b"\0")
    Path(name).write_bytes(header + section + struct.pack("<Q", len(trailer)) + trailer)


def after_inference(code, *outputs, spec="", **arguments):
    if outputs:
        write_rknn(outputs)
    Path("app.py").write_text(START + dedent(code))
    return way_back(spec=write_spec(spec), deploy="python app.py", **arguments)
