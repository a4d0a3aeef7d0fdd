"""Faults of every family, alone and together, in pipelines that the package had no part in."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

import preproc_guard
from tests.pipelines import (
    MEAN,
    STD,
    as_deploy,
    as_train,
    centre_crop,
    check_steps,
    errors,
    letterbox,
    pillow_resize,
    read,
    stretch,
    warnings,
)


def by_factor(image, side=128):
    scale = side / max(image.shape[:2])
    small = cv2.resize(image, None, fx=scale, fy=scale)
    return letterbox(small, limit=1)


def warped(image, side=128):
    h, w = image.shape[:2]
    scale = min(side / w, side / h)
    matrix = np.float32([[scale, 0, (side - w * scale) / 2], [0, scale, (side - h * scale) / 2]])
    return cv2.warpAffine(image, matrix, (side, side), borderValue=(114,) * 3)


def halved_first(image):
    while min(image.shape[:2]) >= 256:
        image = cv2.pyrDown(image)
    return stretch(image)


def padded_then_resized(image, pad=114):
    side = max(image.shape[:2])
    return cv2.resize(letterbox(image, side, pad, limit=1), (128, 128))


def cropped_then_resized(image):
    h, w = image.shape[:2]
    side = round(min(h, w) * 0.875)
    top, left = (h - side) // 2, (w - side) // 2
    return pillow_resize(image[top : top + side, left : left + side], 112, 112)


def area_when_shrinking(image, width, height):
    flag = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=flag)


def other_path_when_aligned(image):
    return stretch(image, cv2.INTER_AREA if image.shape[1] % 16 == 0 else cv2.INTER_LINEAR)


def gamma(image):
    return cv2.LUT(image, np.round(255 * (np.arange(256) / 255) ** 0.7).astype(np.uint8))


def blur(image):
    return cv2.GaussianBlur(image, (3, 3), 0)


def recompressed(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], cv2.IMREAD_COLOR)


def unsharp(image):
    return np.array(Image.fromarray(image).filter(ImageFilter.UnsharpMask()))


def bgr(image):
    return np.ascontiguousarray(image[:, :, ::-1])


def grey_thrice(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def cubic(image):
    return stretch(image, cv2.INTER_CUBIC)


FAULTS = {
    "fx": (letterbox, by_factor, ["interpolation.grid"]),
    "warp": (letterbox, warped, ["interpolation.grid"]),
    "pyramid": (stretch, halved_first, ["interpolation.unknown"]),
    "area by direction": (
        letterbox,
        lambda i: letterbox(i, resize=area_when_shrinking),
        ["interpolation.kernel"],
    ),
    "aligned widths only": (stretch, other_path_when_aligned, ["interpolation.kernel"]),
    "two bicubics": (lambda i: pillow_resize(i, 96, 64, Image.BICUBIC), cubic, ["interpolation.antialias"]),
    "never enlarging": (letterbox, lambda i: letterbox(i, limit=1), ["geometry.size"]),
    "corner": (letterbox, lambda i: letterbox(i, centred=False), ["geometry.anchor"]),
    "other shorter side": (centre_crop, lambda i: centre_crop(i, shorter=112), ["geometry.size"]),
    "width for height": (stretch, lambda i: stretch(i, size=(64, 96)), ["geometry.size"]),
    "a canvas as wide as a stride": (
        lambda i: letterbox(i, 120),
        lambda i: letterbox(i, 128)[4:-4],
        ["geometry.fit", "geometry.size"],
    ),
    "rows padded to 256": (
        stretch,
        lambda i: np.pad(stretch(i), ((0, 0), (0, 160), (0, 0))),
        ["stride.padded"],
    ),
    "area where one axis enlarges": (
        lambda i: stretch(i, size=(400, 64)),
        lambda i: stretch(i, cv2.INTER_AREA, (400, 64)),
        ["interpolation.kernel"],
    ),
    "repeated edge": (letterbox, lambda i: letterbox(i, border=cv2.BORDER_REPLICATE), ["padding.mode"]),
    "mirrored edge": (letterbox, lambda i: letterbox(i, border=cv2.BORDER_REFLECT_101), ["padding.mode"]),
    "one-channel pad": (padded_then_resized, lambda i: padded_then_resized(i, 0), ["padding.value"]),
    "flipped after padding": (
        lambda i: letterbox(i, centred=False),
        lambda i: letterbox(i, centred=False)[::-1],
        ["orientation.flip"],
    ),
    "turned before padding": (letterbox, lambda i: letterbox(np.rot90(i)), ["orientation.rotation"]),
    "turned after a stretch": (stretch, lambda i: np.rot90(stretch(i)), ["orientation.rotation"]),
    "luma and chroma": (
        stretch,
        lambda i: cv2.cvtColor(stretch(i), cv2.COLOR_RGB2YCrCb),
        ["color-space.model"],
    ),
    "a fractional crop": (
        lambda i: centre_crop(i, 112),
        lambda i: np.array(ImageOps.fit(Image.fromarray(i), (112, 112), Image.BILINEAR)),
        ["interpolation.grid"],
    ),
    "grey for colour": (stretch, lambda i: grey_thrice(stretch(i)), ["channel-order.gray"]),
    "gamma first": (stretch, lambda i: stretch(gamma(i)), ["unexplained"]),
    "gamma first, and cubic": (stretch, lambda i: cubic(gamma(i)), ["interpolation.kernel", "unexplained"]),
    "blur first": (stretch, lambda i: stretch(blur(i)), ["unexplained"]),
    "blur, and a corner": (
        letterbox,
        lambda i: blur(letterbox(i, centred=False)),
        ["geometry.anchor", "unexplained"],
    ),
    "binarised": (
        stretch,
        lambda i: cv2.threshold(stretch(i), 127, 255, cv2.THRESH_BINARY)[1],
        ["unexplained"],
    ),
    "re-encoded": (stretch, lambda i: recompressed(stretch(i)), ["unexplained"]),
    "unsharp, and BGR": (
        stretch,
        lambda i: bgr(unsharp(stretch(i))),
        ["channel-order.swapped", "unexplained"],
    ),
    "autocontrast": (
        stretch,
        lambda i: np.array(ImageOps.autocontrast(Image.fromarray(stretch(i)))),
        ["unexplained"],
    ),
    "blur in training": (lambda i: blur(stretch(i)), stretch, ["unexplained"]),
    "the same blur, and BGR": (
        lambda i: blur(stretch(i)),
        lambda i: bgr(blur(stretch(i))),
        ["channel-order.swapped"],
    ),
    "four at once": (
        letterbox,
        lambda i: bgr(letterbox(i, pad=0, centred=False, resize=pillow_resize)),
        ["channel-order.swapped", "geometry.anchor", "interpolation.antialias", "padding.value"],
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_cause_is_named_once(name):
    train, deploy, codes = FAULTS[name]
    report = check_steps(train, deploy)
    assert (report.verdict, errors(report)) == ("mismatch", codes)
    assert all(finding.fix and finding.evidence for finding in report.findings)


@pytest.mark.parametrize("name", FAULTS)
def test_any_pipeline_matches_itself(name):
    deploy = FAULTS[name][1]
    report = check_steps(deploy, deploy)
    assert (report.verdict, report.findings) == ("match", ())


@pytest.mark.parametrize(
    ("train", "deploy"), [(letterbox, padded_then_resized), (centre_crop, cropped_then_resized)]
)
def test_fitting_before_the_resize_differs_only_by_rounding(train, deploy):
    report = check_steps(train, deploy)
    assert (report.verdict, warnings(report)) == ("match", ["geometry.rounding"])


def test_findings_come_worst_first_with_their_sizes_and_a_proof():
    report = check_steps(*FAULTS["four at once"][:2])
    means = [finding.size.mean for finding in report.findings]
    assert means == sorted(means, reverse=True)
    assert report.proof.explained > 0.999


def test_a_moved_anchor_says_how_far_boxes_move():
    report = check_steps(letterbox, lambda i: letterbox(i, centred=False), source_size="1280x720")
    (finding,) = report.findings
    # 1280x720 becomes 128x72, under 28 rows of pad, at a tenth of the scale.
    assert finding.box_shift_px == pytest.approx(280)


def test_the_proof_counts_what_is_left():
    report = check_steps(stretch, lambda i: bgr(gamma(stretch(i))))
    assert 0 < report.proof.explained < 0.9
    assert "gamma of 0.70" in next(f for f in report.findings if f.code == "unexplained").evidence


@pytest.mark.parametrize(("source_size", "there"), [("288x192", "hidden"), ("640x480", "shown")])
def test_a_whole_ratio_hides_the_kernel(source_size, there):
    (finding,) = check_steps(stretch, cubic, source_size=source_size).findings
    assert (finding.severity, finding.at_source_size) == ("error" if there == "shown" else "warning", there)


@pytest.mark.parametrize("chance", [0.5, 0.08])
@pytest.mark.parametrize("seed", range(3))
def test_random_flips_are_inconclusive(chance, seed):
    random = np.random.default_rng(seed)
    report = check_steps(lambda i: stretch(i)[:, ::-1] if random.random() < chance else stretch(i), stretch)
    assert (report.verdict, report.exit_code) == ("inconclusive", 3)
    assert "augmenting" in report.undecided[0]


def test_an_array_function_is_undecided_until_its_order_is_given():
    def deploy(frame):
        return stretch(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))[None]

    def verdict(**options):
        return preproc_guard.check(train=as_train(stretch), deploy=deploy, **options)

    assert verdict().verdict == "inconclusive"
    assert "--deploy-takes" in verdict().undecided[0]
    assert verdict(deploy_takes="bgr").verdict == "match"
    assert errors(verdict(deploy_takes="rgb")) == ["channel-order.swapped"]


def test_unstated_constants_are_assumed_and_listed():
    report = preproc_guard.check(train=as_train(stretch), deploy=as_deploy(stretch))
    assert report.verdict == "match"
    assert report.sides["deploy"].npu.mean_values == pytest.approx(MEAN.tolist())
    assert any("123.675" in line for line in report.not_checked)


def test_a_side_that_never_resizes_is_probed_at_the_models_size():
    report = check_steps(centre_crop, bgr)
    assert errors(report) == ["channel-order.swapped"]
    report = check_steps(centre_crop, lambda image: image)
    assert report.verdict == "match"
    assert any(line.startswith("The resize") for line in report.not_checked)


def test_a_side_for_one_camera_is_probed_at_its_size():
    def one_camera(image):
        return bgr(stretch(image.reshape(480, 640, 3)))

    report = check_steps(stretch, one_camera, source_size="640x480")
    assert errors(report) == ["channel-order.swapped"]
    assert any("1829x1031" in line for line in report.not_checked)


def test_sizes_that_vary_with_the_source_are_compared():
    def to_multiples(image, flag=cv2.INTER_LINEAR):
        scale = min(160 / max(image.shape[:2]), 1)
        return stretch(image, flag, [max(round(side * scale / 32), 1) * 32 for side in image.shape[1::-1]])

    assert check_steps(to_multiples, to_multiples).verdict == "match"
    assert errors(check_steps(to_multiples, lambda i: to_multiples(i, cv2.INTER_NEAREST))) == [
        "interpolation.kernel"
    ]
    assert errors(check_steps(to_multiples, stretch)) == ["geometry.fit"]


def test_per_image_standardisation_is_compared_as_it_is():
    def standardised(path):
        image = stretch(read(path)).astype(np.float32)
        return ((image - image.mean()) / max(image.std(), 1))[None]

    same = preproc_guard.check(train=standardised, deploy=standardised)
    assert same.verdict == "match"
    assert errors(preproc_guard.check(train=as_train(stretch), deploy=standardised)) == ["unexplained"]


def test_saturating_subtraction_is_a_type_fault():
    def train(path):
        return (stretch(read(path)) - np.float32([104, 117, 123])).transpose(2, 0, 1)

    report = preproc_guard.check(
        train=train, deploy=as_deploy(lambda i: cv2.subtract(stretch(i), (104, 117, 123, 0)))
    )
    assert errors(report) == ["dtype.clipped"]


def test_with_a_spec_both_sides_are_held_to_it():
    train, deploy = (
        as_train(lambda i: bgr(centre_crop(i, 256, 224))),
        as_deploy(lambda i: centre_crop(i, 224, 224)),
    )
    report = preproc_guard.check("imagenet", train=train, deploy=deploy)
    assert {(f.side, f.code) for f in report.findings} == {
        ("train", "channel-order.swapped"),
        ("deploy", "geometry.size"),
    }


def test_allow_strict_and_tolerance_decide_the_verdict():
    assert check_steps(stretch, cubic).verdict == "mismatch"
    allowed = check_steps(stretch, cubic, allow=["interpolation"], strict=True)
    assert (allowed.verdict, warnings(allowed)) == ("match", ["interpolation.kernel"])
    assert check_steps(stretch, cubic, allow=["interpolation.grid"]).verdict == "mismatch"
    assert check_steps(stretch, cubic, tolerance=100).verdict == "match"
    assert check_steps(stretch, cubic, tolerance=100, strict=True).verdict == "mismatch"


def test_rounding_noise_is_no_fault_at_any_tolerance():
    report = check_steps(stretch, lambda i: stretch(i, cv2.INTER_LINEAR_EXACT), tolerance=0, strict=True)
    assert report.verdict == "match"


def test_a_fault_that_only_a_photos_size_shows_is_named(tmp_path, photo):
    def other_path_for_one_size(image):
        return cubic(image) if image.shape[1] == 400 else stretch(image)

    Image.fromarray(cv2.resize(photo, (400, 301))).save(tmp_path / "photo.png")
    assert check_steps(stretch, other_path_for_one_size).verdict == "match"
    assert errors(check_steps(stretch, other_path_for_one_size, images=tmp_path)) == ["interpolation.kernel"]


def test_a_fault_that_only_a_photos_content_shows_is_unexplained(tmp_path, photo):
    def sharpens_only_photos(image):
        return unsharp(stretch(image)) if np.array_equal(image, photo) else stretch(image)

    Image.fromarray(photo).save(tmp_path / "odd one.png")
    report = check_steps(stretch, sharpens_only_photos, images=tmp_path)
    assert errors(report) == ["unexplained"]
    assert "odd one" in report.findings[0].evidence


def test_photos_add_no_finding_to_a_pixel_of_rounding(photo_folder):
    report = check_steps(centre_crop, cropped_then_resized, images=photo_folder)
    assert report.verdict == "match"
    assert report.probes.sad.images.total.max > 2


def test_std_is_compared_as_well_as_mean():
    report = check_steps(stretch, stretch, std_values=(STD[::-1] * 1.1).tolist())
    assert errors(report) == ["normalization.values"]


@pytest.mark.parametrize(
    ("pad", "words"),
    [
        (lambda i: letterbox(i, border=cv2.BORDER_REPLICATE), "repeated"),
        (lambda i: letterbox(i, border=cv2.BORDER_REFLECT), "mirrored"),
        (lambda i: letterbox(i, pad=int(i.max()) // 2 + int(i.std())), "depends on the image"),
    ],
)
def test_a_border_is_described_as_it_is(pad, words):
    (finding,) = check_steps(letterbox, pad).findings
    assert words in finding.observed


def test_an_inversion_is_named_even_between_raw_sides():
    report = preproc_guard.check(train=as_deploy(stretch), deploy=as_deploy(lambda i: 255 - stretch(i)))
    assert errors(report) == ["normalization.values"]
    assert "inverts" in report.findings[0].summary


@pytest.mark.filterwarnings("error")
def test_values_that_are_not_finite_are_a_quiet_mismatch():
    def spoilt(path):
        tensor = as_train(stretch)(path)
        tensor[:, :5], tensor[:, 9] = np.nan, np.inf
        return tensor[None]

    report = preproc_guard.check(train=as_train(stretch), deploy=spoilt, data_format="nchw")
    assert errors(report) == ["unexplained"]
    assert json.loads(report.to_json())["verdict"] == "mismatch"


def test_a_short_cut_for_sources_that_need_no_resize_is_probed():
    def swaps_only_when_resizing(image):
        return bgr(image) if image.shape[:2] == (64, 96) else stretch(image)

    def pastes_what_already_fits(image):
        return letterbox(image, pad=0, centred=False) if max(image.shape) == 128 else letterbox(image)

    assert errors(check_steps(stretch, swaps_only_when_resizing)) == ["channel-order.swapped"]
    assert errors(check_steps(letterbox, pastes_what_already_fits)) == ["geometry.anchor", "padding.value"]


def test_exchanged_width_and_height_show_through_a_reshape():
    assert errors(check_steps(stretch, lambda i: stretch(i, size=(64, 96)).reshape(64, 96, 3))) == [
        "geometry.size"
    ]


def test_overshoot_that_only_one_side_clips_is_a_warning(tmp_path, photo):
    Image.fromarray(np.where(photo > 110, 255, 0).astype(np.uint8)).save(tmp_path / "print.png")
    report = check_steps(lambda i: cubic(i.astype(np.float32)), cubic, images=tmp_path)
    assert (report.verdict, warnings(report)) == ("match", ["interpolation.overshoot"])


def whitened(image):
    image = stretch(image).astype(np.float32)
    return (image - image.mean()) / max(image.std(), 1e-3)


def equalised(image):
    return cv2.createCLAHE(2.0).apply(cv2.cvtColor(stretch(image), cv2.COLOR_RGB2GRAY))[:, :, None]


@pytest.mark.parametrize(
    ("train", "deploy", "std", "codes"),
    [
        (whitened, lambda i: bgr(whitened(i)), 1, ["channel-order.swapped"]),
        (whitened, whitened, 255, ["normalization.double"]),
        (lambda i: equalised(i) / np.float32(255), equalised, 1, ["normalization.missing"]),
        (lambda i: equalised(i) / np.float32(255), equalised, 255, []),
    ],
)
def test_faults_are_named_through_a_step_that_both_sides_share(train, deploy, std, codes):
    report = preproc_guard.check(train=as_deploy(train), deploy=as_deploy(deploy), std_values=[std])
    assert errors(report) == codes


@pytest.mark.parametrize(("true", "given"), [((0, 255), (0, 256)), ((127.5, 128), (127.5, 127.5))])
def test_nearly_equal_constants_are_just_other_constants(true, given):
    train = as_deploy(lambda image: (stretch(image) - np.float32(true[0])) / true[1])
    report = preproc_guard.check(
        train=train, deploy=as_deploy(stretch), mean_values=given[:1], std_values=given[1:]
    )
    (finding,) = report.findings
    assert (finding.code, finding.severity) == ("normalization.values", "warning")
    assert "other constants" in finding.summary
