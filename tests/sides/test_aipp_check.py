"""`check` with an AIPP config as the NPU's stage, on hosts written with OpenCV."""

import re

import cv2
import numpy as np
import pytest

from preproc_guard.errors import ModelError, SideError
from preproc_guard.identify import probe_runner
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import BASE_SIZE, Probe, SourceSize
from preproc_guard.sides.aipp import behind_aipp
from preproc_guard.sides.resolve import open_side
from tests.aipp_helpers import (
    CAMERA,
    HEIGHT,
    MEAN,
    STD,
    WIDTH,
    checked,
    command,
    config,
    crop,
    each,
    errors,
    make_spec,
    matrix,
    source,
    yuv,
)

SWAP = {"rbuv_swap_switch": "true"}
XRGB = {"input_format": "XRGB8888_U8"}
GRAY = make_spec(color="gray", normalize={"units": "0-255", "mean": MEAN[0], "std": STD[0]})
LUMA = {**matrix((76, 150, 30, 0, 0, 0, 0, 0, 0)), **each("output_bias", (0, 0, 0))}


@pytest.fixture(autouse=True)
def few_sizes(monkeypatch):
    """AIPP sees one size whatever the source's, and the large probes take most of the time."""
    monkeypatch.setattr(probe_runner, "STANDARD_SIZES", (BASE_SIZE, SourceSize(101, 59)))


def bgr(image):
    return cv2.resize(image, (WIDTH, HEIGHT))


def rgb(image):
    return bgr(image)[:, :, ::-1]


def gray(image):
    return bgr(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def i420(image):
    return cv2.cvtColor(bgr(image), cv2.COLOR_BGR2YUV_I420)


def nv12(image, order=1):
    frame = i420(image)
    frame[HEIGHT:] = frame[HEIGHT:].reshape(2, -1)[::order].T.reshape(-1, WIDTH)
    return frame


def shrink_planes(frame):
    chroma = cv2.resize(frame[180:].reshape(90, 160, 2), (WIDTH // 2, HEIGHT // 2))
    return np.vstack([bgr(frame[:180]), chroma.reshape(-1, WIDTH)])


def fields_in(fix):
    return dict(re.findall(r"(\w+): ([\w.-]+)", re.sub("#.*", "", fix)))


@pytest.mark.parametrize(
    ("host", "fields"),
    [
        (rgb, {}),
        (bgr, SWAP),
        (lambda image: rgb(image).ravel(), source(None, None)),
        (lambda image: cv2.cvtColor(bgr(image), cv2.COLOR_BGR2BGRA), XRGB | SWAP),
        (lambda image: np.insert(bgr(image), 0, 9, axis=2), XRGB | SWAP | {"ax_swap_switch": "true"}),
        (lambda image: np.pad(rgb(image), ((3, 5), (7, 9), (0, 0))), source(112, 72) | crop(7, 3, 0, 0)),
        (nv12, yuv()),
        (lambda image: nv12(image, -1), yuv() | SWAP),
        (None, XRGB),
    ],
)
def test_right_pairs_match(tmp_path, host, fields):
    report = checked(tmp_path, config(**fields), host)
    assert (report.verdict, report.findings) == ("match", ())
    assert any("Ascend hardware" in gap for gap in report.not_checked)


@pytest.mark.parametrize(
    ("host", "fields", "codes"),
    [
        (bgr, {}, ["channel-order.swapped"]),
        (None, SWAP, ["channel-order.swapped"]),
        (rgb, each("var_reci_chn", STD), ["normalization.reciprocal"]),
        (rgb, each("min_chn", MEAN[::-1]), ["normalization.values"]),
        (rgb, each("min_chn", [0] * 3) | each("var_reci_chn", [1] * 3), ["normalization.missing"]),
        (rgb, each("var_reci_chn", [255 / value for value in STD]), ["normalization.units"]),
        (rgb, {"csc_switch": "true"}, ["color-space.model"]),
        (rgb, source(HEIGHT, WIDTH), ["model.input"]),
        (rgb, yuv(), ["color-space.model"]),
        (lambda image: np.dstack([rgb(image), gray(image)]), {}, ["channel-order.count"]),
        (nv12, yuv("bt709"), ["color-space.matrix"]),
        (nv12, yuv(levels="full"), ["color-space.range"]),
        (nv12, yuv() | SWAP, ["color-space.chroma-order"]),
        (nv12, yuv() | {"matrix_r1c1": 100}, ["color-space.matrix"]),
        (nv12, {"input_format": "YUV420SP_U8"}, ["color-space.model"]),
        (nv12, {"input_format": "YUV420SP_U8", "csc_switch": "true"}, ["channel-order.swapped"]),
    ],
)
def test_a_fault_in_the_config_is_named_and_its_fix_mends_it(tmp_path, host, fields, codes):
    report = checked(tmp_path, config(**fields), host)
    assert errors(report) == codes
    (finding,) = (each for each in report.findings if each.severity == "error")
    assert re.search(r"aipp\.cfg:\d+$", finding.location)
    assert checked(tmp_path, config(**fields | fields_in(finding.fix)), host).verdict == "match"


@pytest.mark.parametrize(
    ("host", "fields", "codes"),
    [
        (lambda image: rgb(image) / 255, {}, ["dtype.unsupported", "normalization.double"]),
        (lambda image: rgb(image).transpose(2, 0, 1)[None], {}, ["layout.declared"]),
        (lambda image: rgb(image).transpose(2, 0, 1).reshape(HEIGHT, WIDTH, 3), {}, ["layout.reshaped"]),
        (nv12, {}, ["color-space.model"]),
        (i420, yuv(), ["color-space.chroma-order"]),
        (lambda image: nv12(image[:, :, ::-1]), yuv(), ["channel-order.swapped"]),
        (lambda image: nv12(image[::-1]), yuv("bt709"), ["color-space.matrix", "orientation"]),
        (rgb, {"mean_chn_0": 123.675, "min_chn_0": 0}, ["normalization.fractional-mean"]),
        (rgb, {"rbuv_swap": "true"}, ["model.aipp-key"]),
    ],
)
def test_other_faults_are_named_without_a_word_of_rknn(tmp_path, host, fields, codes):
    report = checked(tmp_path, config(**fields), host)
    assert [code[: len(wanted)] for code, wanted in zip(errors(report), codes, strict=True)] == codes
    assert not any(
        "rknn" in finding.model_dump_json(exclude={"location"}).lower() for finding in report.findings
    )


def test_damage_to_the_chroma_is_not_taken_for_the_formats_own_loss(tmp_path):
    def host(image):
        frame = nv12(image)
        frame[HEIGHT:] = frame[HEIGHT:][::-1]
        return frame

    assert errors(checked(tmp_path, config(**yuv()), host)) == ["unexplained"]


def test_photos_pass_through_a_yuv_host(tmp_path, photo_paths):
    report = checked(tmp_path, config(**yuv()), nv12, photos=[Photo(photo_paths[0])], jobs=1)
    assert (report.verdict, report.probes.sad.images.count) == ("match", 1)


@pytest.mark.parametrize(("left", "families"), [(16, []), (0, ["geometry"])])
def test_the_crop_counts_as_geometry(tmp_path, left, families):
    resize = {"fit": "crop", "scale_to": {"width": 128, "height": 80}, "interpolation": "opencv-linear"}
    text = config(**source(128, 80), **crop(left, 8), **SWAP)
    report = checked(tmp_path, text, lambda image: cv2.resize(image, (128, 80)), make_spec(resize=resize))
    assert [finding.family for finding in report.findings] == families


@pytest.mark.parametrize(
    ("value", "codes"), [(114 / 255, []), (114, ["padding.value"]), (0, ["padding.value"])]
)
def test_padding_follows_normalising(tmp_path, value, codes):
    spec = make_spec(
        resize={"fit": "letterbox", "interpolation": "opencv-linear"},
        normalize={"units": "0-1"},
        source=CAMERA,
    )
    padding = {"padding": "true", "top_padding_size": 5, "bottom_padding_size": 5, "padding_value": value}
    constants = each("min_chn", [0] * 3) | each("var_reci_chn", [1 / 255] * 3)

    def host(frame):
        return cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12), (WIDTH, 54))

    report = checked(tmp_path, config(**source(WIDTH, 54), **padding, **constants), host, spec, "frame")
    assert errors(report) == codes
    side = behind_aipp(open_side(spec, "deploy"), tmp_path / "aipp.cfg", spec)
    assert fields_in(side.info.npu.set_pad([114] * 3).lines) == {"padding_value": "0.447059"}


@pytest.mark.parametrize("host", [shrink_planes, None])
@pytest.mark.parametrize(
    ("camera", "codes"),
    [
        ({}, []),
        ({"matrix": "bt709"}, ["color-space.matrix"]),
        ({"format": "nv21"}, ["color-space.chroma-order"]),
    ],
)
def test_the_matrix_is_held_to_the_specs_camera(tmp_path, host, camera, codes):
    report = checked(tmp_path, config(**yuv()), host, make_spec(source=CAMERA | camera), "frame")
    assert errors(report) == codes


def test_frames_may_go_straight_to_the_crop(tmp_path):
    camera = CAMERA | {"stride": {"width": 320, "height": 192}}
    spec = make_spec(source=camera, resize={"fit": "crop", "rescale": False})
    for height, codes in ((192, []), (180, ["model.input"])):
        text = config(**yuv(), **source(320, height), **crop(112, 58))
        assert errors(checked(tmp_path, text, lambda frame: frame, spec, "frame")) == codes


@pytest.mark.parametrize(
    ("host", "fields", "codes"),
    [
        (gray, {"input_format": "YUV400_U8"}, []),
        (rgb, LUMA, []),
        (None, LUMA, []),
        (bgr, LUMA, ["channel-order.gray"]),
        (nv12, {"input_format": "YUV420SP_U8"}, ["color-space.range"]),
    ],
)
def test_grey_models(tmp_path, host, fields, codes):
    assert errors(checked(tmp_path, config(**fields), host, GRAY)) == codes


def test_a_host_that_does_not_resize_is_probed_at_the_configs_size(tmp_path):
    spec = make_spec(resize={"fit": "crop", "rescale": False})
    text = config(**source(128, 80), **crop(16, 8), **SWAP)
    assert (
        errors(checked(tmp_path, text, lambda image: image, spec, source_sizes=(SourceSize(128, 80),))) == []
    )
    with pytest.raises(SideError, match="--source-size 128x80"):
        checked(tmp_path, text, lambda image: image, spec)


def test_colour_that_bleeds_into_a_pad_is_the_formats_own_loss(tmp_path):
    def host(image):
        height, width = image.shape[:2]
        scale = min(WIDTH / width, HEIGHT / height)
        image = cv2.resize(image, (round(width * scale), round(height * scale)))
        spare = (HEIGHT - image.shape[0], WIDTH - image.shape[1])
        return nv12(np.pad(image, [*((n // 2, n - n // 2) for n in spare), (0, 0)], constant_values=114))

    spec = make_spec(resize={"fit": "letterbox", "interpolation": "opencv-linear"})
    assert checked(tmp_path, config(**yuv()), host, spec).findings == ()


def test_raw_dumps_of_a_yuv_host(tmp_path):
    assert command("probes", tmp_path / "probes").exit_code == 0
    (tmp_path / "dumps").mkdir()
    for file in (tmp_path / "probes").rglob("*.[pj][np]g"):
        image = cv2.imread(str(file), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        nv12(image).tofile(tmp_path / "dumps" / f"{file.stem}.bin")
    for fields, codes in ((yuv(), []), (yuv(levels="full"), ["color-space.range"])):
        assert errors(checked(tmp_path, config(**fields), str(tmp_path / "dumps"), takes=None)) == codes


def test_the_stage_decodes_as_opencv_does(tmp_path):
    (tmp_path / "a.cfg").write_text(config(**yuv()))
    probe = Probe("ramp-x", BASE_SIZE, tmp_path)
    frame = np.random.default_rng(0).integers(16, 236, (HEIGHT * 3 // 2, WIDTH), np.uint8)
    side = behind_aipp(open_side(lambda image: frame, "deploy", takes="bgr"), tmp_path / "a.cfg", make_spec())
    (output,) = side.run([probe])
    assert np.abs(output.array[0].astype(int) - cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)).max() <= 1


def test_one_of_several_ops_is_chosen(tmp_path):
    text = config(**SWAP) + config(related_input_rank=1)
    assert errors(checked(tmp_path, text, rgb, input_name="1")) == []
    with pytest.raises(ModelError, match="--input"):
        checked(tmp_path, text, rgb)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"aipp_mode": "dynamic"}, r"aipp\.cfg:2: This is dynamic AIPP"),
        ({"input_format": "BGR888_U8"}, r"aipp\.cfg:3: `input_format`"),
        ({"input_format": None}, "`input_format` must be"),
        ({"var_reci_chn_0": "1/255"}, "not a number"),
        ({"resize": "true"}, "reserved"),
    ],
)
def test_what_cannot_be_followed_is_refused(tmp_path, fields, message):
    with pytest.raises(ModelError, match=message):
        checked(tmp_path, config(**fields))
