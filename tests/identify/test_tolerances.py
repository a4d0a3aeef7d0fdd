"""Each tolerance lets through what the libraries really do, and stops the nearest real fault."""

import ast
import inspect
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

import preproc_guard
from preproc_guard.api.checking import recover_spec
from preproc_guard.compare import geometry, residuals, unexplained
from preproc_guard.compare.alike import compare_alike
from preproc_guard.compare.comparing import compare
from preproc_guard.compare.looks import look_of
from preproc_guard.compare.pair import Pair
from preproc_guard.compare.residuals import Residual
from preproc_guard.findings.stats import DiffStats
from preproc_guard.identify import tolerances
from preproc_guard.identify.first_layer import FirstLayers, attach_constants
from preproc_guard.identify.measure.arrangement import Reshaped, find_arrangement
from preproc_guard.identify.measure.buffers import changed_pixels, stale_bands
from preproc_guard.identify.measure.decoding import find_decoding
from preproc_guard.identify.measure.pixel_transform import find_transform
from preproc_guard.identify.measure.sampling import SizeTrial
from preproc_guard.identify.measure.traces import find_trace
from preproc_guard.identify.outline import outline_of
from preproc_guard.identify.outputs.canvas import source_on
from preproc_guard.identify.outputs.placing import Scenery, place
from preproc_guard.identify.outputs.views import ResultView
from preproc_guard.identify.photo_run import PhotoResults
from preproc_guard.identify.photos_only.colors import fit_colors
from preproc_guard.identify.photos_only.registration import register
from preproc_guard.identify.photos_only.resampling import choose_resampling
from preproc_guard.identify.probe_runner import ProbeRunner
from preproc_guard.identify.probed_side import ProbedSide
from preproc_guard.identify.readings import readings
from preproc_guard.identify.sizes import Holdout
from preproc_guard.identify.yuv import takes_frames
from preproc_guard.pixels.affine import scaling
from preproc_guard.pixels.resize import resize
from preproc_guard.probes.frames import FRAME_PATTERNS, FrameProbe
from preproc_guard.probes.patterns import MEASURING, PACKED, SOLIDS, draw
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.places import PlacesProbe
from preproc_guard.probes.probe import BASE_SIZE, SourceSize
from preproc_guard.sides.base import Output, Side, SideInfo
from preproc_guard.spec.camera import Camera
from preproc_guard.spec.geometry import AxisPlan, Plan
from preproc_guard.worker.reactions import Sampled
from tests.pipelines import MEAN, STD, letterbox, stretch

TESTS_OF = {}
CAMERA = Camera(format="nv12", size={"width": 320, "height": 480}, matrix="bt601", range="limited")


def pins(*names):
    def note(test):
        TESTS_OF.update(dict.fromkeys(names, test))
        return test

    return note


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def transform_of(step):
    outputs = {name: step(np.full((1, 1, 3), color, np.uint8)).ravel() for name, color in SOLIDS.items()}
    return find_transform({name: each.astype(float) for name, each in outputs.items()}, outputs["red"].dtype)


def trace_of(step, size=BASE_SIZE, **spoiled):
    hosts = {name: spoiled.get(name, step)(draw(name, *size)) for name in MEASURING}
    return find_trace(hosts, size, transform_of(np.copy), None)


def trial_of(step, size=BASE_SIZE):
    return SizeTrial(*trace_of(step, size).upright(False))


class Steps(Side):
    def __init__(self, step, takes=lambda image: image.pixels()):
        self._step, self._takes, self._info = step, takes, SideInfo("steps", "function", reads_files=False)

    def answer(self, image):
        return Output(self._step(self._takes(image))[None])


class OneSize(ProbeRunner):
    def _sizes(self):
        return []


def compared(train, deploy, size=BASE_SIZE):
    sides = [ProbedSide("train", Steps(train)), ProbedSide("deploy", Steps(deploy))]
    runner = OneSize(sides, Path())
    runner.study_base(SourceSize(*size))
    attach_constants(sides, None, None)
    runner.study_sizes(FirstLayers(sides[0].known, 2, None))
    (ours, *_), (theirs, *_) = readings(runner, sides[1])
    return compare(
        [Pair(ours, theirs, 2)], runner.differences.get(("train", "deploy"), {}), PhotoResults()
    ).pair


def codes(train, deploy, size=BASE_SIZE):
    return [each.code for each in compared(train, deploy, size).differences]


def normalized(image, mean=MEAN):
    return (stretch(image) - mean) / STD


def warped(image, shift=0.3, flag=cv2.INTER_LINEAR):
    across, down = image.shape[1] / 96, image.shape[0] / 64
    matrix = np.array([[across, 0, (across - 1) / 2 + shift], [0, down, (down - 1) / 2 + shift]])
    flags = flag | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (96, 64), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def softened(image):
    return cv2.sepFilter2D(image, -1, *[np.float32([0.03, 0.94, 0.03])] * 2)


def gamma(image, power):
    return 255 * (image / 255) ** power


def contrast(image):
    return 255 / (1 + np.exp((128.0 - image) / 16))


def added(image, rows, columns, levels):
    image = image.astype(np.float32)
    image[rows, columns] += levels
    return image


@pins("STRAIGHT")
def test_rounded_greys_are_a_line_and_a_slight_gamma_is_not():
    assert transform_of(lambda pixel: np.rint(pixel * 0.97) / 255).curve is None
    assert transform_of(lambda pixel: gamma(pixel, 1.03)).gamma == pytest.approx(1.03)


@pins("FLOAT_SCATTER")
def test_float16_is_not_quantising():
    assert transform_of(lambda pixel: ((pixel - MEAN) / STD).astype(np.float16)).slack == 0
    assert transform_of(lambda pixel: np.rint((pixel - MEAN) / STD / 0.0187) * 0.0187).slack > 0


@pins("FEW_LEVELS")
def test_floats_cut_to_integers_are_told_from_coarse_pixels():
    assert transform_of(lambda pixel: ((pixel - MEAN) / STD).astype(np.int8)).cast == "truncated"
    coarse = transform_of(lambda pixel: pixel // 64 * 30)
    assert coarse is None or coarse.cast is None


@pins("SAME_SCALING")
def test_256_is_not_255():
    assert transform_of(lambda pixel: (pixel / 255).astype(np.float16)).scales_by(1 / 255)
    assert not transform_of(lambda pixel: pixel / 256).scales_by(1 / 255)


@pins("SAME_MIX")
def test_both_libraries_grey_is_luma_and_other_weights_are_not():
    assert transform_of(lambda pixel: cv2.cvtColor(pixel, cv2.COLOR_RGB2GRAY)).names == ("luma",)
    assert transform_of(lambda pixel: np.array(Image.fromarray(pixel).convert("L"))).names == ("luma",)
    assert transform_of(lambda pixel: pixel @ [0.31, 0.58, 0.11]).names == ("a blend",)


@pins("SAME_MIX_UNDER_CURVE")
def test_luma_is_still_known_under_a_contrast_curve():
    assert transform_of(lambda pixel: contrast(cv2.cvtColor(pixel, cv2.COLOR_RGB2GRAY))).names == ("luma",)


@pins("WRAP_RESIDUE")
def test_a_fractional_mean_still_wraps():
    transform = transform_of(lambda pixel: (pixel - MEAN).astype(np.int32).astype(np.uint8))
    assert (transform.cast, transform.gamma) == ("wrapped", None)


@pins("CLIP_RESIDUE")
def test_a_fractional_mean_still_clips():
    assert transform_of(lambda pixel: np.rint(pixel - 103.5).clip(0).astype(np.uint8)).cast == "clipped"


@pins("GAMMA_RESIDUE")
def test_a_gamma_table_is_a_gamma_and_a_contrast_curve_is_not():
    assert transform_of(lambda pixel: gamma(pixel, 0.8).astype(np.uint8)).gamma == pytest.approx(
        0.8, abs=0.02
    )
    assert transform_of(contrast).gamma is None


@pins("SMOOTHER_BY")
def test_only_a_scrambled_array_is_reordered():
    def steps(step):
        *smooth, scene = (step(draw(name, *BASE_SIZE)) for name in ("ramp-x", "ramp-y", "red", "scene"))
        return find_arrangement(smooth, scene, None)

    assert steps(stretch) == ()
    assert steps(lambda image: stretch(image).transpose(2, 0, 1).reshape(64, 96, 3)) == (Reshaped(True),)


@pins("REPEATABLE")
def test_the_last_bits_of_a_float_are_not_randomness():
    tensor = normalized(draw("scene", *BASE_SIZE))
    assert not changed_pixels([tensor, tensor * np.float32(1 + 2.0**-18)]).any()
    assert changed_pixels([tensor, tensor + 1 / STD]).all()


@pins("STALE_SPAN", "STEADY_PICTURE")
def test_stale_rows_are_told_from_random_erasing_and_from_a_random_picture_in_its_pad():
    rows, patch, picture, speck = np.zeros((4, 100, 100), bool)
    rows[90:], patch[90:, :20], picture[30:60], speck[50] = True, True, True, True
    assert np.array_equal(stale_bands(rows, picture), rows)
    assert stale_bands(patch, picture) is None
    assert stale_bands(rows, speck) is None


@pins("RESPONDS")
def test_a_pad_that_moves_by_float16s_error_is_still_pad():
    trace = trace_of(letterbox, wave=lambda image: letterbox(image) + np.float32(0.06))
    assert trace.x.responsive == range(21, 106)


@pins("SAME_WHEN_PACKED")
@pytest.mark.parametrize(("leak", "is_apart"), [(0, True), (0.002, False)])
def test_packed_patterns_may_differ_by_float_error_and_not_by_a_leak_between_channels(leak, is_apart):
    def step(image):
        pixels = letterbox(image).astype(np.float32)
        return (pixels + leak * (pixels[..., ::-1] - pixels) - MEAN) / STD

    probed = ProbedSide("train", Steps(step))
    runner = ProbeRunner([probed], Path())
    runner.study_base()
    buffers = probed.run_all(runner.probes([*MEASURING, PACKED], BASE_SIZE))
    assert probed.known.transform.names == ("R", "G", "B")
    assert probed.keeps_channels_apart(buffers.pop(PACKED), buffers) == is_apart


@pins("RAMP_STRAY")
def test_a_rounded_ramp_is_followed_to_its_ends():
    trace = trace_of(lambda image: stretch(image, size=(1200, 64)), SourceSize(1829, 200))
    assert trace.x.picture == range(1200)
    trace = trace_of(lambda image: letterbox(image, border=cv2.BORDER_REPLICATE))
    assert abs(len(trace.x.picture) - 85) <= 4  # Up to the ramp's own rounding, at each end.


@pins("ENOUGH_SAMPLES")
def test_a_letterboxed_line_of_text_is_too_thin_to_measure():
    assert trace_of(letterbox, SourceSize(600, 32)).is_thin
    assert not trace_of(letterbox, SourceSize(1242, 375)).is_thin


@pins("WAVES_AGREE")
def test_waves_that_lie_elsewhere_than_the_ramp_contradict_it():
    assert not trace_of(stretch).x.is_contradicted
    assert trace_of(stretch, wave=lambda image: stretch(np.roll(image, 40, axis=1))).x.is_contradicted
    assert trace_of(
        stretch, wave=lambda image: stretch(image) // 2 + stretch(image[:, ::-1]) // 2
    ).x.is_contradicted


@pins("BORDER_WIDTH")
def test_a_repeated_edge_is_a_border_and_a_blended_one_is_not():
    assert trace_of(lambda image: letterbox(image, border=cv2.BORDER_REPLICATE)).x.border_follows_image
    assert not trace_of(lambda image: cv2.GaussianBlur(letterbox(image), (5, 5), 0)).x.border_follows_image


@pins("SAME_BORDER")
def test_a_mirrored_border_is_one_only_with_the_pictures_own_values():
    def mirrored(image):
        return letterbox(image // 2 + 60, 512, border=cv2.BORDER_REFLECT_101)

    assert trace_of(mirrored).x.border == "mirrored"
    assert (
        trace_of(lambda image: added(mirrored(image), slice(None), np.r_[:85, 427:512], 20)).x.border
        == "other"
    )


def plan(width, height, size=224, source=(1000, 1000)):
    return Plan(
        *(
            AxisPlan(n, 0, n, to, (size - to) // 2, size)
            for n, to in zip(source, (width, height), strict=True)
        )
    )


@pins("SIZE_ROUNDING")
def test_a_size_rounded_down_to_a_multiple_of_four_leaves_no_letterbox():
    assert outline_of([plan(221, 224)]).fit == "stretch"
    assert outline_of([plan(212, 224)]).fit == "letterbox"


@pins("COVERS")
def test_a_crop_that_only_covers_is_told_from_one_that_keeps_96_percent():
    def scaling(zoom):
        sources = ((1000, 500), (500, 1000))
        plans = [
            Plan(
                *(
                    AxisPlan(n, 0, n, round(n * to / 500 * zoom), 0, to)
                    for n, to in zip(s, (k, k), strict=True)
                )
            )
            for s, k in zip(sources, (224, 320), strict=True)
        ]
        return outline_of(plans).scaling

    assert (scaling(1), scaling(1 / 0.96)) == ("cover", "share")


@pins("UNIFORM_PAD")
def test_a_pad_with_a_logo_has_a_value_and_one_of_noise_has_none():
    noise = np.random.default_rng(0).uniform(-60, 60, (128, 42, 1))
    pair = compared(
        lambda image: added(letterbox(image), slice(20), slice(15), 50),
        lambda image: added(letterbox(image), slice(None), np.r_[:21, 107:128], noise),
    )
    assert pair.expected.widest_pad.pad == pytest.approx((114,) * 3, abs=0.01)
    assert pair.observed.widest_pad is None


@pins("KERNEL_MISFIT")
def test_a_library_fits_its_kernel_and_a_slightly_softer_one_does_not():
    assert "opencv-linear" in trial_of(stretch).on_grid(()).resamplers
    assert trial_of(lambda image: softened(stretch(image))).on_grid(()) is None


@pins("WORST_MISFIT")
def test_one_wrong_column_does_not_hide_in_the_mean():
    assert (
        trial_of(lambda image: added(stretch(image, size=(300, 64)), slice(None), 150, 4)).on_grid(()) is None
    )


@pins("WARP_MISFIT")
def test_a_warp_fits_its_kernel_and_a_softened_warp_does_not():
    assert "opencv-linear" in trial_of(warped).off_grid(None).resamplers
    assert trial_of(lambda image: softened(warped(image))).off_grid(None) is None


@pins("NEAREST_AGREES")
def test_a_warp_that_takes_the_nearest_pixel_is_known():
    nearest = trial_of(lambda image: warped(image, flag=cv2.INTER_NEAREST))
    assert nearest.off_grid(None).resamplers == ("opencv-nearest",)
    assert "opencv-nearest" not in trial_of(warped).off_grid(None).resamplers


@pins("BLOCKY_LEEWAY")
def test_nearest_is_found_at_a_whole_ratio():
    halved = trial_of(lambda image: stretch(image, cv2.INTER_NEAREST, (200, 150)), SourceSize(400, 300))
    assert "opencv-nearest" in halved.on_grid(()).resamplers


@pins("SAME_CLASS")
def test_resamplers_that_only_round_differently_are_one_class():
    def bilinear(image):
        return np.array(Image.fromarray(image).resize((300, 400), Image.BILINEAR))

    found = trial_of(bilinear).on_grid(()).resamplers
    assert {"pillow-bilinear", "torch-bilinear-antialias"} <= set(found)
    assert "opencv-linear" not in found


@pins("SAME_PLAN_COST")
def test_a_plain_resize_is_not_taken_for_a_window():
    sampling = trial_of(
        lambda image: stretch(image, size=(200, 150))[25:125, 50:150], SourceSize(400, 300)
    ).on_grid(())
    assert [[each.fits_first for each in axis] for axis in sampling.plans()] == [[False], [False]]


def from_nv12(content):
    return stretch(cv2.cvtColor(np.resize(content, (720, 320)), cv2.COLOR_YUV2RGB_NV12), size=(96, 240))


def decoding(camera, decode):
    frames = {name: FrameProbe(name, SourceSize(320, 480), Path(), camera).frame for name in FRAME_PATTERNS}
    return find_decoding({name: decode(frame) for name, frame in frames.items()}, camera)


@pins("SMOOTH_RAMP")
def test_code_that_takes_any_bytes_for_a_frame_is_given_frames():
    assert takes_frames(Steps(from_nv12, lambda image: np.fromfile(image.path(), np.uint8)), CAMERA, Path())
    assert not takes_frames(Steps(stretch), CAMERA, Path())


@pins("DECODERS_AGREE", "TINT_IS_SEEN")
def test_opencvs_decoder_is_bt601_with_its_chroma_in_place():
    assert decoding(CAMERA, from_nv12) == (CAMERA, True)
    assert decoding(CAMERA, lambda frame: gamma(from_nv12(frame), 0.9)) is None


@pins("DECODINGS_TIE")
def test_a_grey_model_gets_only_the_faults_that_it_shows():
    camera = CAMERA.model_copy(update={"matrix": "bt709"})
    assert decoding(camera, lambda frame: from_nv12(frame)[:, :, :1])[0].matrix == "bt601"
    assert decoding(camera, lambda frame: frame[:480, :, None])[0] == camera


def fitted(step):
    rgb = np.random.default_rng(0).uniform(10, 245, (500, 3))
    return fit_colors([(rgb, step(rgb))], None, is_bytes=False).transform


@pins("PHOTO_CONSTANTS")
def test_a_decoders_bias_is_no_other_mean():
    assert fitted(lambda rgb: rgb - 0.5).is_raw
    assert not fitted(lambda rgb: rgb - 3).is_raw


@pins("PHOTO_SCATTER", "PHOTO_CURVE")
def test_a_gamma_in_photos_is_no_other_mean():
    assert fitted(lambda rgb: gamma(rgb, 0.8)).is_raw


def grey_photo(name="astronaut"):
    return cv2.resize(getattr(data, name)(), (333, 251), interpolation=cv2.INTER_AREA).mean(
        axis=2, dtype=np.float32
    )


@pins("SAME_PICTURE")
def test_only_a_photos_own_output_is_placed():
    assert register(grey_photo(), stretch(grey_photo())) is not None
    assert register(grey_photo(), stretch(grey_photo("coffee"))) is None


@pins("UPRIGHT_BIAS")
def test_a_mirrored_output_of_a_nearly_symmetric_photo_is_still_noticed():
    photo = 0.62 * grey_photo() + 0.38 * grey_photo()[:, ::-1]
    assert register(photo, stretch(photo)).orientation == "none"
    assert register(photo, stretch(photo)[:, ::-1]).orientation == "flip-horizontal"


@pins("PHOTO_REPRODUCED")
def test_a_rounded_resize_of_a_photo_is_reproduced_and_a_blurred_one_is_not():
    def rivals(output):
        return choose_resampling(grey_photo(), output, register(grey_photo(), output), None).rivals

    assert "opencv-linear" in rivals(np.rint(stretch(grey_photo())))
    assert not rivals(cv2.GaussianBlur(stretch(grey_photo()), (3, 3), 0))


def sliced(image, box, resize=lambda crop: cv2.resize(crop, (24, 24))):
    x1, y1, x2, y2 = (max(int(each), 0) for each in box)
    return resize(image[y1:y2, x1:x2])


def crops_checked(train, deploy):
    return preproc_guard.check(train=train, deploy=deploy, train_takes="rgb", deploy_takes="rgb", roi=True)


@pins("SAME_BOX_ORDER", "SAME_BOX_SCALE")
def test_boxes_that_are_cut_to_whole_pixels_show_their_order_and_scale():
    report = crops_checked(sliced, lambda image, box: sliced(image, np.multiply(box, 0.8)))
    assert [finding.code for finding in report.findings] == ["geometry.box-units"]
    assert report.sides["deploy"].recovered["box order"] == "xyxy"


@pins("SAME_RECIPE")
def test_a_crops_resampler_is_the_one_that_gives_its_bytes():
    def exact(image, box):
        return sliced(
            image, box, lambda crop: cv2.resize(crop, (24, 24), interpolation=cv2.INTER_LINEAR_EXACT)
        )

    sides = crops_checked(sliced, exact).sides
    assert sides["train"].recovered["sampling"].endswith("opencv-linear")
    assert sides["deploy"].recovered["sampling"].endswith("opencv-linear-exact")


@pins("SAME_CROP_PAD")
def test_a_crops_pad_that_is_four_levels_off_is_named():
    def padded(pad):
        return lambda image, box: sliced(image, box, lambda crop: letterbox(crop, 24, pad))

    assert [finding.code for finding in crops_checked(padded(114), padded(118)).findings] == ["padding.value"]


@pins("ENOUGH_BOXES")
def test_a_side_that_refuses_two_shapes_of_box_is_undecided():
    def picky(image, box):
        width, height = box[2] - box[0], box[3] - box[1]
        assert max(width, height) < 2 * min(width, height)
        return sliced(image, box)

    assert crops_checked(sliced, sliced).verdict == "match"
    assert crops_checked(sliced, picky).verdict == "inconclusive"


@pins("FLOAT16_NOISE")
def test_float16_hides_no_mean_that_is_a_level_off():
    def in_halves(mean):
        return lambda image: (
            (stretch(image).astype(np.float16) - mean.astype(np.float16)) / STD.astype(np.float16)
        )

    assert codes(normalized, in_halves(MEAN)) == []
    assert codes(normalized, in_halves(MEAN + 1)) == ["normalization.values"]


@pins("CURVE_MAY_MOVE")
def test_a_curve_that_lifts_black_is_not_called_a_wrong_mean():
    assert codes(normalized, lambda image: normalized(np.float32(20 + 0.85 * contrast(image)))) == [
        "unexplained"
    ]


@pins("VISIBLE")
def test_two_kernels_a_few_levels_apart_differ():
    def enlarged(flag):
        return lambda image: stretch(image, flag, (160, 96))

    assert codes(enlarged(cv2.INTER_CUBIC), enlarged(cv2.INTER_LANCZOS4), (101, 59)) == [
        "interpolation.kernel"
    ]


@pins("ONE_PIXEL")
def test_a_window_one_pixel_off_is_rounding():
    window = AxisPlan(500, 83, 333, 224, 0, 224)
    assert [geometry._axis_gap(window, replace(window, start=at)) for at in (84, 89)] == ["rounding", "apart"]


@pins("NARROW_CROP")
def test_a_length_seen_through_a_narrow_crop_may_be_two_pixels_off():
    def gap(size):
        return geometry._axis_gap(*(AxisPlan(600, 0, 600, n, (size - n) // 2, size) for n in (1000, 1002)))

    assert (gap(100), gap(900)) == ("rounding", "apart")


@pins("SAME_PLACE")
def test_two_warps_a_tenth_of_a_pixel_apart_are_two_grids():
    assert codes(warped, warped) == []
    assert codes(warped, lambda image: warped(image, 0.45)) == ["interpolation.grid"]


@pins("NEAR_SATURATION")
def test_only_the_darkest_pixels_of_a_photo_are_left_to_overshoot():
    def left_at(level):
        Image.new("RGB", BASE_SIZE, (level,) * 3).save("flat.png")
        return residuals._errors(
            size, Holdout(Photo(Path("flat.png")), np.full((64, 96, 3), level + 9))
        ).max()

    size = compared(stretch, lambda image: stretch(image, cv2.INTER_CUBIC)).observed.sizes[BASE_SIZE]
    assert (left_at(1), left_at(20)) == pytest.approx((0, 9), abs=0.01)


@pins("NOTABLE_SHARE")
def test_a_few_ties_are_no_step_and_one_short_row_is():
    pair, flat = compared(stretch, stretch), np.zeros((224, 224, 3))
    assert not residuals._is_notable(pair, added(flat, 0, slice(5), 9))
    assert residuals._is_notable(pair, added(flat, 0, slice(50), 9))


@pins("LONE_PIXEL")
def test_one_bright_pixel_is_reported():
    assert codes(stretch, lambda image: added(stretch(image), 3, 3, 30)) == ["unexplained"]


def standardized(image):
    image = stretch(image).astype(np.float32)
    return (image - image.mean()) / (image.std() + 1)


@pins("ALIKE_SCATTER", "ALIKE_CONSTANTS")
def test_sides_that_normalise_each_image_are_compared_only_if_they_are_one_picture():
    assert codes(standardized, lambda image: standardized(image) + 0.1) == ["normalization.missing"]
    pair = compared(standardized, lambda image: softened(standardized(image))[:, :, ::-1])
    assert compare_alike(replace(pair, differences=())) is None


@pins("SAME_BYTES")
def test_init_claims_the_same_values_only_within_float32():
    def note(bias):
        return recover_spec(
            lambda image: added(stretch(image), 3, 3, bias * image.std() / 30), takes="rgb"
        ).notes[0]

    assert "own values" in note(0)
    assert "own values" not in note(0.08)


def sheared(image, shear):
    return cv2.warpAffine(image, np.float32([[0.28, shear, 0], [0, 0.12, 0]]), (80, 56))


@pins("WARP_TILT")
def test_a_slight_rotation_is_a_warp_and_rounding_is_not():
    assert compared(stretch, lambda image: sheared(image, 0.004)).observed.warp is not None
    assert compared(stretch, lambda image: sheared(image, 0.0004)).observed.warp is None


@pins("SAME_WARP")
def test_two_warps_are_one_until_they_part_by_a_pixel():
    assert "geometry.warp" in codes(lambda image: sheared(image, 0.01), lambda image: sheared(image, 0.015))
    assert "geometry.warp" not in codes(
        lambda image: sheared(image, 0.01), lambda image: sheared(image, 0.0106)
    )


@pins("SOURCE_ROWS_FIT")
def test_misread_rows_are_named_only_if_their_replay_fits():
    def misread(image, flag):
        rows = np.pad(image, ((0, 0), (0, 3), (0, 0))).ravel()[: image.size].reshape(image.shape)
        picture = stretch(rows, flag)
        # Another scaler's rounding.
        picture[::2] -= (picture[::2] > 0) & (rows.std() > 70)
        return picture

    assert codes(stretch, lambda image: misread(image, cv2.INTER_LINEAR)) == ["stride.source"]
    assert "stride.source" not in codes(stretch, lambda image: misread(image, cv2.INTER_AREA))


@pins("SAME_EDGE")
def test_resamplers_that_differ_only_at_the_edge_are_told_apart():
    names = ("onnx-linear-asymmetric", "rockchip-bilinear")

    def class_of(share):
        def mixed(image):
            one, other = (resize(image, name, 640, 480).astype(np.float32) for name in names)
            return one + share * (other - one)

        return trial_of(mixed, SourceSize(101, 59)).on_grid(()).resamplers

    assert [class_of(share) for share in (0, 0.5, 0.6, 1)] == [names[:1], names, names[1:], names[1:]]


@pins("DECODER_MEAN", "DECODER_WORST")
def test_only_a_small_residue_on_a_jpeg_passes_for_a_decoders():
    def passes(spread, peak):
        errors = np.random.default_rng(0).normal(0, spread, (64, 96, 3))
        errors[5, 5] = peak
        residual = Residual(
            BASE_SIZE, "photo", errors, levels=stretch(data.astronaut()) + errors, is_of_jpeg=True
        )
        return unexplained._is_like_a_decoder(residual, DiffStats.of(errors, 2))

    assert (passes(1.2, 20), passes(4, 20), passes(1.2, 90)) == (True, False, False)


@pins("EXPLAINS")
def test_a_residue_gets_a_look_only_if_that_is_most_of_it():
    picture = stretch(data.astronaut()).astype(np.float32)
    patch = np.zeros_like(picture)
    patch[:20, :60] = 9
    assert (look_of(picture * 0 + 5, picture + 5), look_of(patch, picture + patch)) == ("brighter", None)


@pins("STRIDE_ROUNDING")
def test_rounding_to_32_keeps_the_aspect_ratio_and_a_stretch_does_not():
    def fit(*sizes):
        return outline_of(
            [Plan(*(AxisPlan(n, 0, n, to, 0, to) for n, to in zip(*each, strict=True))) for each in sizes]
        ).fit

    assert fit(((1829, 1031), (960, 544)), ((333, 500), (320, 512))) == "resize"
    assert fit(((1829, 1031), (960, 640)), ((333, 500), (480, 512))) == "stretch"


@pins("SAME_CANVAS")
def test_a_preview_is_the_whole_source_and_a_crop_is_not():
    source = SourceSize(1829, 1031)
    pixels = PlacesProbe.at(source, Path()).pixels()

    def placed(part):
        preview = cv2.resize(part, (800, 450))
        return source_on(Sampled(preview.shape, preview), source, SourceSize(640, 640), np.eye(3))

    assert placed(pixels)[1] == 0
    assert placed(pixels[:, 40:])[0][0, 2] == pytest.approx(-40 * 800 / 1789, abs=1)


@pins("SAME_OBJECT", "DRAWN_PIXEL", "SAME_MAP")
def test_boxes_in_whole_pixels_are_found_and_half_a_cell_is_not():
    planted = np.array([[30.9, 40.9, 90.9, 80.9], [200.9, 150.9, 260.9, 300.9], [400.9, 500.9, 450.9, 560.9]])
    for scale in (0.25, 3):
        source = SourceSize(int(640 * scale), int(640 * scale))
        scenery = Scenery(source, SourceSize(640, 640), scaling(scale))

        def kind(boxes, scale=scale, scenery=scenery):
            view = ResultView("drawn", np.floor(boxes * scale), np.empty((0, 2)), scenery.source)
            return place(scenery, "boxes", view, planted, [view.boxes] * 3).kind

        assert kind(np.floor(planted)) == "right"
        assert kind(planted + 4 + 8 * (scale < 1)) == "pad"
        assert kind(planted * 1.04) == "scale"


def stated():
    body = ast.parse(inspect.getsource(tolerances)).body
    return {
        node.target.id: (node, after)
        for node, after in zip(body, [*body[1:], None], strict=True)
        if isinstance(node, ast.AnnAssign)
    }


def test_each_tolerance_has_a_unit_a_reason_and_a_test():
    assert stated().keys() == TESTS_OF.keys() == {name for name in vars(tolerances) if name.isupper()}
    for node, reason in stated().values():
        assert node.annotation.id in vars(tolerances)
        assert len(reason.value.value.split()) > 5


@pytest.mark.slow
@pytest.mark.parametrize("name", stated())
def test_its_test_fails_if_it_moves_tenfold(name, monkeypatch):
    value = getattr(tolerances, name)
    with pytest.raises((AssertionError, AttributeError, TypeError)):
        for factor in (10, 0.1):
            monkeypatch.setattr(tolerances, name, value * factor)
            TESTS_OF[name]()
