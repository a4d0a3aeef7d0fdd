"""A name explains the residue, or it is not given."""

import cv2
import numpy as np
import pytest
from PIL import Image

import preproc_guard
from preproc_guard.spec.loading import preset_names
from tests.pipelines import MEAN, STD, as_train, centre_crop, check_steps, errors, read, stretch, warnings


def only_error(report):
    (finding,) = (each for each in report.findings if each.severity == "error")
    return finding


def test_rockchips_letterbox_is_its_resampler_and_its_rounding():
    report = preproc_guard.check("yolov8", deploy="rockchip-letterbox")
    assert only_error(report).observed.startswith("rockchip-bilinear")
    assert "geometry.rounding" in warnings(report)


@pytest.mark.parametrize(
    ("train", "deploy"), list(zip(preset_names()[::3], preset_names()[1::3], strict=False))
)
def test_two_presets_leave_nothing_unexplained(train, deploy):
    for finding in preproc_guard.check(train, deploy=deploy).findings:
        assert finding.family != "unexplained" and finding.expected != finding.observed


def test_a_pad_of_one_column_is_a_pad():
    def letterboxed(image):
        scale = min(288 / image.shape[0], 512 / image.shape[1])
        h, w = (round(scale * side) for side in image.shape[:2])
        canvas = np.full((288, 512, 3), 128, np.uint8)
        canvas[(288 - h) // 2 :, (512 - w) // 2 :][:h, :w] = cv2.resize(image, (w, h))
        return canvas

    assert errors(check_steps(letterboxed, lambda image: stretch(image, size=(512, 288)))) == ["geometry.fit"]


def test_a_crop_at_full_resolution():
    def cut(image):
        top, left = (max(side - 112, 0) // 2 for side in image.shape[:2])
        return np.array(
            Image.fromarray(image[top:, left:][:112, :112] if min(image.shape[:2]) > 112 else image).resize(
                (112, 112), Image.BILINEAR
            )
        )

    assert (
        "cuts 112x112 out of the source without scaling" in only_error(check_steps(centre_crop, cut)).summary
    )


def test_an_averaging_scaler_is_judged_at_the_stated_size():
    def averaged(image):
        for axis, count in enumerate((64, 96)):
            starts = np.arange(count) * image.shape[axis] // count
            lengths = np.maximum(np.diff([*starts, image.shape[axis]]), 1).reshape(-1, *[1] * (2 - axis))
            image = np.add.reduceat(image.astype(np.float32), starts, axis) / lengths
        return np.rint(image).astype(np.uint8)

    finding = only_error(check_steps(stretch, averaged, source_size="1000x700"))
    assert (finding.code, finding.observed.endswith(("area", "box"))) == ("interpolation.unknown", True)


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_constants_that_are_applied_in_the_other_layout(layout):
    def deploy(path):
        image = stretch(read(path))
        if layout == "nchw":
            return ((image.transpose(2, 0, 1).reshape(-1, 3) - MEAN) / STD).reshape(1, 3, 64, 96)
        return ((image.reshape(3, -1) - MEAN[:, None]) / STD[:, None]).reshape(1, 64, 96, 3)

    assert errors(preproc_guard.check(train=as_train(stretch), deploy=deploy, data_format=layout)) == [
        "normalization.layout"
    ]


def square(image, is_packed=False):
    side = min(image.shape[:2])
    top, left = ((each - side) // 2 for each in image.shape[:2])
    view = image.ravel()[(top * image.shape[1] + left) * 3 :][: side * side * 3].reshape(side, side, 3)
    return stretch(view if is_packed else image[top : top + side, left : left + side], size=(96, 96))


def aligned_to_16(image):
    rows = np.pad(image, ((0, 0), (0, -image.shape[1] % 16), (0, 0)))
    return stretch(rows.ravel()[: image.size].reshape(image.shape))


@pytest.mark.parametrize(
    ("train", "deploy"), [(square, lambda image: square(image, True)), (stretch, aligned_to_16)]
)
def test_a_source_that_is_read_at_another_stride(train, deploy):
    assert errors(check_steps(train, deploy)) == ["stride.source"]


def aligned(image, shear=0.03):
    return cv2.warpAffine(image, np.float32([[0.33, shear, -5], [-shear, 0.33, -8]]), (96, 64))


def test_a_warp_is_named_and_the_same_warp_matches():
    assert only_error(check_steps(aligned, stretch)).summary.startswith("Training warps")
    assert errors(check_steps(aligned, lambda image: aligned(image, 0.06))) == ["geometry.warp"]
    assert check_steps(aligned, aligned).verdict == "match"


def test_the_evidence_for_constants_shows_their_difference():
    evidence = only_error(check_steps(stretch, stretch, std_values=[58.395] * 3)).evidence
    assert (
        evidence
        == "In channel 1, black to white reaches the first layer as -1.991 to 2.376, against -2.036 to 2.429."
    )


@pytest.mark.parametrize(
    ("step", "look", "advice"),
    [
        (lambda image: cv2.GaussianBlur(image, (0, 0), 1), "softer edges", "blur"),
        (
            lambda image: cv2.addWeighted(image, 1.6, cv2.GaussianBlur(image, (0, 0), 1.5), -0.6, 0),
            "stronger edges",
            "sharpening",
        ),
        (
            lambda image: cv2.rectangle(image, (10, 10), (20, 20), (255, 255, 255), -1),
            "every source size",
            "overlay",
        ),
    ],
)
def test_unexplained_says_what_it_looks_like(step, look, advice):
    finding = only_error(check_steps(stretch, lambda image: step(stretch(image))))
    assert (finding.code, look in finding.evidence, advice in finding.fix) == ("unexplained", True, True), (
        finding
    )


def test_a_program_that_reads_only_jpeg_and_decodes_it_otherwise(tmp_path, photos):
    def roughly(path):
        """A fast DCT errs like this: a little, everywhere, and not on average."""
        pixels = read(path)
        return np.uint8(
            np.clip(pixels + np.random.default_rng(0).normal(0, 2.5, pixels.shape).round(), 0, 255)
        )

    for name in ("photos", "dumps"):
        (tmp_path / name).mkdir()
    for index in (0, 2, 4):
        Image.fromarray(photos[index]).save(file := tmp_path / f"photos/{index}.jpg", quality=95)
        stretch(roughly(file), size=(224, 224)).tofile(tmp_path / f"dumps/{file.stat().st_size}")
    program = f"""sh -c 'cp "{tmp_path}/dumps/$(wc -c < "$0" | tr -d " ")" "$1"' {{image}} {{output}}"""
    train = as_train(lambda image: stretch(image, size=(224, 224)))
    report = preproc_guard.check(train=train, deploy=program, images=tmp_path / "photos")
    assert (report.verdict, warnings(report)) == ("match", ["color-space.decoder"])


@pytest.mark.parametrize("width", [32, 33])
def test_a_stride_of_about_two_rows(width):
    def read_64_apart(image):
        memory = np.zeros((48, 64, 3), np.uint8)
        memory.ravel()[: 48 * width * 3] = stretch(image, size=(width, 48)).ravel()
        return memory[:, :width]

    assert errors(check_steps(lambda image: stretch(image, size=(width, 48)), read_64_apart)) == [
        "stride.packed"
    ]


def test_a_wrap_is_named_under_a_gamma_in_float16():
    def deploy(path):
        pixels = np.uint8(np.rint(255 * (stretch(read(path)) / 255) ** 1.5))
        return np.float16((pixels.view(np.int8) - MEAN) / STD)[None]

    assert errors(preproc_guard.check(train=as_train(stretch), deploy=deploy)) == [
        "dtype.signed",
        "unexplained",
    ]


def test_a_buffer_that_holds_no_picture_has_no_stride():
    stale = np.uint8(np.indices((64, 96, 3))[:2].sum(axis=0) % 40 > 20) * (np.arange(64) > 47)[:, None, None]
    assert not any(
        code.startswith("stride") for code in errors(check_steps(stretch, lambda _: np.uint8(stale)))
    )


def test_two_levels_do_not_show_a_width_for_a_height():
    def deploy(image):
        memory = np.zeros((48, 176, 3), np.uint8)
        memory.ravel()[: 48 * 168 * 3] = np.uint8(stretch(image, size=(168, 48)) / 255).ravel()
        return memory[:, :168]

    assert "geometry.size" not in errors(check_steps(lambda image: stretch(image, size=(168, 48)), deploy))


def test_a_reshape_is_named_where_a_wrap_and_sharpening_roughen_the_ramps():
    def deploy(path):
        pixels = stretch(read(path), size=(300, 300))
        pixels = cv2.addWeighted(pixels, 2, cv2.GaussianBlur(pixels, (0, 0), 1.5), -1, 0)
        return np.float32(pixels - np.uint8([104, 117, 123])).transpose(2, 0, 1).reshape(1, 300, 300, 3)

    report = preproc_guard.check(train=as_train(lambda image: stretch(image, size=(300, 300))), deploy=deploy)
    assert {"layout.reshaped", "dtype.wrapped"} <= set(errors(report))
    assert not {"normalization.layout", "channel-order.gray"} & set(errors(report))


def test_a_line_of_text_on_an_upright_canvas_has_only_another_size():
    def line(image, width, height):
        kept = min(width, int(np.ceil(height * image.shape[1] / image.shape[0])))
        return np.pad(stretch(image, size=(kept, height)), ((0, 0), (0, width - kept), (0, 0)))

    report = check_steps(lambda image: line(image, 320, 48), lambda image: line(image, 48, 320))
    assert errors(report) == ["geometry.size"]


def test_rows_that_are_written_two_rows_apart():
    def deploy(image):
        memory = np.zeros((32, 64, 3), np.uint8)
        memory[:, :32] = stretch(image, size=(32, 32))
        return memory.reshape(64, 32, 3)[:32]

    assert errors(check_steps(lambda image: stretch(image, size=(32, 32)), deploy)) == ["stride.padded"]
