"""The fingerprint is frozen inside users' files: equal for equal inputs, different otherwise, and fixed."""

import hashlib

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.canonical import canonical_resize, may_pad
from preproc_guard.spec.fingerprint import fingerprint, stamp, stamped_fingerprint
from preproc_guard.spec.geometry import plan_geometry
from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.model import Rknn, Spec
from tests.spec_strategies import specs

BASE = """
version: 1
size: {height: 224, width: 224}
color: rgb
resize: {fit: crop, shorter_side: 256, interpolation: pillow-bilinear}
normalize: {units: 0-1, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
"""
PINNED = {
    "imagenet": "v1-868e9f6813f36d57",
    "clip": "v1-6ff19fc9a36f407a",
    "yolov8": "v1-67058c6831f6f928",
    "yolox": "v1-5dad1032689af84b",
    "ppocr-rec": "v1-90a043e6c32fe9be",
    "rockchip-letterbox": "v1-91886896a939cfd9",
}


def of(change):
    return fingerprint(Spec.model_validate({**yaml.safe_load(BASE), **yaml.safe_load(f"{{{change}}}")}))


def resize(fields):
    return f"resize: {{interpolation: pillow-bilinear, {fields}}}"


def test_the_hashed_text_is_fixed():
    text = (
        '{"color":"rgb","exif":"ignore","host_normalizes":false,"layout":"nchw",'
        '"mean":["123.675","116.28","103.53"],"orientation":"none",'
        '"resize":{"fit":"crop","interpolation":"pillow-bilinear","shorter_side":256},'
        '"size":[224,224],"std":["58.395","57.12","57.375"]}'
    )
    assert of("") == "v1-" + hashlib.sha256(text.encode()).hexdigest()[:16]


@pytest.mark.parametrize("preset", PINNED)
def test_fingerprints_in_users_files_stay_valid(preset):
    assert fingerprint(load_spec(preset)) == PINNED[preset]


def test_every_section_is_either_hashed_or_left_out_on_purpose():
    hashed = {"size", "color", "layout", "exif", "orientation", "resize", "normalize", "normalize_on", "roi"}
    hashed |= {"align"}
    left_out = {"version", "rknn", "platform", "check", "source", "outputs"}
    assert {*Spec.model_fields, *Rknn.model_fields} <= hashed | left_out


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("", "normalize: {units: 0-255, mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]}"),
        ("normalize: {units: 0-1, mean: 0.5}", "normalize: {units: 0-1, mean: [0.5, 0.5, 0.5], std: 1}"),
        ("normalize: {units: 0-1, mean: 0.407843, std: 0.00392157}", "normalize: {units: 0-255, mean: 104}"),
        ("normalize: {units: 0-1, mean: -0.0}", "normalize: {units: 0-255, std: 255}"),
        ("normalize: {units: 0-255}", "normalize: {units: 0-255}, rknn: {normalize_on: host}"),
        ("", "layout: nchw, exif: ignore, orientation: none, rknn: {normalize_on: npu}"),
        ("", "rknn: {platform: rk3566}, check: {strict: true, allow: [padding], tolerance: 5}"),
        ("", resize("fit: crop, shorter_side: 256, pad_value: 9, pin_side: true, round_pixels: true")),
        ("", resize("fit: crop, shorter_side: 256, enlarge_with: pillow-bilinear")),
        ("", resize("fit: crop, scale_to: {height: 256, width: 256}, keep_aspect: true")),
        (resize("fit: crop"), resize("fit: crop, shorter_side: 224")),
        (resize("fit: stretch"), resize("fit: crop, scale_to: {height: 224, width: 224}, anchor: top")),
        (resize("fit: letterbox"), resize("fit: letterbox, pad_value: [114, 114, 114]")),
        (
            resize("fit: letterbox, anchor: top-left"),
            resize("fit: letterbox, anchor: top-left, offset_rounding: ceil, offset_multiple: 2"),
        ),
        (
            resize("fit: letterbox, fill_height: true, anchor: left"),
            resize("fit: letterbox, fill_height: true, anchor: top-left, pin_side: true"),
        ),
    ],
)
def test_other_words_for_the_same_input_agree(first, second):
    assert of(first) == of(second)


def test_whatever_changes_the_input_changes_the_fingerprint():
    changes = [
        "",
        "size: {height: 224, width: 192}",
        "size: {height: 192, width: 224}",
        "color: bgr",
        "layout: nhwc",
        "exif: apply",
        "orientation: rotate-90",
        "rknn: {normalize_on: host}",
        "normalize: {units: 0-1, mean: [0.406, 0.456, 0.485], std: [0.229, 0.224, 0.225]}",
        "normalize: {units: 0-1, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.226]}",
        "resize: {fit: crop, shorter_side: 256, interpolation: opencv-linear}",
        resize("fit: crop, shorter_side: 200"),
        resize("fit: crop, shorter_side: 200, pad_value: 9"),
        resize("fit: crop, shorter_side: 256, offset_rounding: floor"),
        resize("fit: letterbox"),
        resize("fit: letterbox, pad_value: 0"),
    ]
    assert len(set(map(of, changes))) == len(changes)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(specs(min_side=8, max_side=12, fits=("stretch", "letterbox", "crop")), st.integers(0, 1 << 30))
def test_the_canonical_form_gives_the_same_pixels(spec, seed):
    random = np.random.default_rng(seed)
    canonical = spec.model_copy(update={"resize": canonical_resize(spec)})
    assert fingerprint(canonical) == fingerprint(spec)
    for height, width in random.integers(1, 60, (6, 2)).tolist():
        image = random.integers(0, 256, (height, width, 3), np.uint8)
        first, second = (Preprocessor(each).tensor(image, "rgb") for each in (spec, canonical))
        np.testing.assert_array_equal(first, second)
        assert (
            may_pad(spec.resize, spec.size) or not plan_geometry(spec.resize, spec.size, width, height).pads
        )


def test_a_stamp_is_found_among_other_text():
    spec = load_spec("imagenet")
    assert stamped_fingerprint(f"run 7; {stamp(spec)} nightly") == fingerprint(spec)
    assert stamped_fingerprint("run 7") is stamped_fingerprint(None) is None
