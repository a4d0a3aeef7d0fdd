"""Generated C for every resampler and field, on every processor, at random sizes from 1x1."""

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from PIL import Image

from preproc_guard.errors import ImageError
from preproc_guard.pixels.render import is_fractional
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.geometry import plan_geometry
from preproc_guard.spec.loading import load_spec
from preproc_guard.spec.resamplers import RESAMPLERS
from tests import c_builds
from tests.c_builds import BOX, Request, build, feed, make_spec, prepared, random_requests
from tests.pixels.test_resamplers import with_library
from tests.spec_strategies import specs


def allowed_difference(name):
    """In grey levels, from the resampler's own library."""
    resampler = RESAMPLERS[name]
    if resampler.kernel == "nearest" or resampler.library in ("pillow", "rockchip"):
        return 0
    return 0.01 if resampler.gives_floats else 1


def as_rgb(request):
    if request.color == "gray":
        return request.pixels.repeat(3, axis=2)
    return request.pixels if request.color == "rgb" else request.pixels[:, :, ::-1].copy()


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.extras] * r.gives_floats) for name, r in RESAMPLERS.items()],
)
def test_each_resampler_follows_its_library(name, tmp_path):
    spec, requests = make_spec({"fit": "stretch", "interpolation": name}), random_requests(0, 80, 200)
    for request, got in zip(requests, prepared(build(spec, tmp_path, "plain"), spec, requests), strict=True):
        expected = with_library(as_rgb(request), name, 53, 37)
        assert np.abs(got.array - expected.astype(float)).max() <= allowed_difference(name), (
            request.pixels.shape
        )


def test_the_order_of_older_pillows_can_be_asked_for(tmp_path):
    spec = make_spec({"fit": "stretch", "interpolation": "pillow-bilinear"})
    requests = random_requests(0, 40, 200)
    command = build(spec, tmp_path, "plain", defines=["-DPREPROCESS_ACROSS_FIRST"])
    for request, got in zip(requests, prepared(command, spec, requests), strict=True):
        across = with_library(as_rgb(request), "pillow-bilinear", 53, len(request.pixels))
        assert np.array_equal(got.array, with_library(across, "pillow-bilinear", 53, 37))


@pytest.mark.parametrize("name", ["pillow-bilinear", "opencv-linear"])
def test_grey_comes_from_the_library_that_resizes(name, tmp_path):
    spec = make_spec({"fit": "stretch", "interpolation": name}, color="gray")
    images = np.random.default_rng(0).integers(0, 256, (40, 37, 53, 3), np.uint8)
    requests = [
        *(Request(rgb, "rgb") for rgb in images),
        *(Request(rgb[:, :, ::-1], "bgr") for rgb in images),
    ]
    for request, got in zip(requests, prepared(build(spec, tmp_path, "plain"), spec, requests), strict=True):
        rgb = as_rgb(request)
        grey = (
            Image.fromarray(rgb).convert("L") if "pillow" in name else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        )
        assert np.array_equal(got.array[:, :, 0], grey)


def assert_agrees_with_prepare(spec, requests, answers):
    pre, resize = Preprocessor(spec), spec.resize
    names = [name for name in (resize.interpolation, resize.enlarge_with) if name]
    allowed = max((allowed_difference(name) for name in names), default=0)
    allowed = np.ceil(allowed) if resize.round_pixels else allowed
    levels = np.array(spec.std_values) if spec.rknn.normalize_on == "host" else 1
    for request, got in zip(requests, answers, strict=True):
        try:
            frame = pre.prepare(request.pixels, request.color)
        except ImageError:
            assert got is None
            continue
        difference = np.abs(got.array - frame.array[0].astype(float)) * levels
        assert difference.max() <= allowed + 1e-3, request.pixels.shape
        np.testing.assert_allclose(got.box, frame.boxes_to_source(BOX), atol=1e-4, rtol=1e-6)
        np.testing.assert_allclose(got.point, frame.points_to_source(BOX[:2]), atol=1e-4, rtol=1e-6)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(spec=specs(min_side=1, max_side=64))
def test_any_spec_agrees_with_prepare(spec, tmp_path_factory):
    assume(spec.resize.order == "resize-first" or not is_fractional(spec.pad_values))
    rng, sides = np.random.default_rng(0), (spec.size.width, spec.size.height)
    requests = [
        *random_requests(1, 16, 90),
        *(c_builds.noise_request(rng, *sides[::step]) for step in (1, -1)),
    ]
    command = build(spec, tmp_path_factory.mktemp("spec"), "plain")
    assert_agrees_with_prepare(spec, requests, prepared(command, spec, requests))


# Between them: every vector loop, every way to read a source, and all the arithmetic that could be fused.
MIXTURES = {
    "pillow": make_spec(
        {
            "fit": "crop",
            "shorter_side": 45,
            "interpolation": "pillow-bicubic",
            "enlarge_with": "pillow-lanczos",
        }
    ),
    "pillow-turned": make_spec(
        {"fit": "stretch", "interpolation": "pillow-bilinear", "enlarge_with": "pillow-hamming"},
        orientation="rotate-90",
        color="bgr",
    ),
    "opencv": make_spec(
        {"fit": "letterbox", "interpolation": "opencv-area", "enlarge_with": "opencv-linear"}
    ),
    "floats": make_spec(
        {
            "fit": "letterbox",
            "order": "fit-first",
            "pad_value": [1, 2, 3],
            "interpolation": "rockchip-bilinear",
            "enlarge_with": "torch-bicubic",
        },
        normalize={"units": "0-1", "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
        rknn={"normalize_on": "host"},
    ),
    "grey": make_spec(
        {"fit": "letterbox", "interpolation": "pillow-box", "enlarge_with": "opencv-linear"},
        color="gray",
        orientation="rotate-180",
    ),
}


@pytest.mark.parametrize("name", MIXTURES)
def test_every_build_gives_the_same_bytes_and_no_sanitizer_objects(name, tmp_path):
    spec, requests = MIXTURES[name], random_requests(2, 200, 180)
    written = feed(build(spec, tmp_path, "plain"), spec, requests)
    assert_agrees_with_prepare(spec, requests, c_builds.answers(written, spec, requests))
    for kind in ("sanitized", "aarch64", "armv7"):
        same = feed(build(spec, tmp_path, kind), spec, requests) == written
        assert same, kind


@pytest.mark.parametrize(("kind", "instruction"), [("native", b"vpmaddwd"), ("aarch64", b"sqdmulh")])
def test_vector_loops_are_built_without_any_flag(kind, instruction, tmp_path):
    source = c_builds.write_sources(load_spec("yolov8"), tmp_path)
    assert instruction in c_builds.run([c_builds.COMPILERS[kind][0], "-O1", "-S", source, "-o", "-"])


@pytest.mark.parametrize(
    ("spec", "instructions"),
    [
        (MIXTURES["pillow"], [b"vmlal.s16", b"vzip.8", b"vst3.8"]),
        (MIXTURES["opencv"], [b"vqdmulh.s16", b"vmla.i32"]),
        (
            make_spec({"fit": "none"}, source={"format": "nv12", "size": {"width": 54, "height": 38}}),
            [b"vmull.s8"],
        ),
    ],
)
def test_a_cortex_a7_gets_the_vector_loops(spec, instructions, tmp_path):
    """With the compiler's own vectorising off, these can only come from the source."""
    source = c_builds.write_sources(spec, tmp_path)
    assembly = c_builds.run([*c_builds.COMPILERS["armv7"], "-O1", "-S", source, "-o", "-"])
    assert [each for each in instructions if each not in assembly] == []


def test_32_bit_arm_without_neon_gets_plain_c(tmp_path):
    source = c_builds.write_sources(MIXTURES["opencv"], tmp_path)
    command = [
        *c_builds.compile_command("armv7", tmp_path),
        "-mfpu=vfpv3-d16",
        "-O1",
        "-S",
        source,
        "-o",
        "-",
    ]
    assert b"vqdmulh" not in c_builds.run(command)


@pytest.mark.parametrize("kind", c_builds.EMULATORS)
@pytest.mark.parametrize("name", ["pillow-lanczos", "opencv-linear"])
def test_neon_follows_the_library(name, kind, tmp_path):
    spec, requests = make_spec({"fit": "stretch", "interpolation": name}), random_requests(3, 60, 400)
    for request, got in zip(requests, prepared(build(spec, tmp_path, kind), spec, requests), strict=True):
        expected = with_library(as_rgb(request), name, 53, 37)
        assert np.abs(got.array - expected.astype(int)).max() <= allowed_difference(name), (
            request.pixels.shape
        )


GEOMETRIES = ["imagenet", "clip", "yolov8", "yolox", "rtmdet", "ppocr-rec", "rockchip-letterbox"]


@pytest.mark.parametrize(
    ("preset", "kind"),
    [*((preset, "plain") for preset in GEOMETRIES), ("rtmdet", "aarch64"), ("rtmdet", "armv7")],
)
def test_geometry_is_the_librarys_at_any_size(preset, kind, tmp_path):
    spec, rng = load_spec(preset), np.random.default_rng(0)
    # Multiples of 256 put many scaled sizes on a half, where the order of the arithmetic shows.
    sizes = np.concatenate(
        [
            rng.integers(1, 60, (1000, 2)),
            rng.integers(1, 4200, (2000, 2)),
            rng.integers(1, (60, 4000), (2000, 2)) * (256, 1),
            rng.integers(1000, 65536, (500, 2)),
        ]
    )
    c_builds.write_sources(spec, tmp_path)
    program = tmp_path / "plans"
    c_builds.run([*c_builds.compile_command(kind, tmp_path), c_builds.DRIVERS / "plans.c", "-o", program])
    written = c_builds.run(c_builds.launcher(kind, program), input=sizes.astype(np.int32).tobytes())
    for size, got in zip(
        sizes.tolist(), np.frombuffer(written, np.int32).reshape(-1, 8).tolist(), strict=True
    ):
        plan = plan_geometry(spec.resize, spec.size, *size)
        expected = [value for a in (plan.x, plan.y) for value in (a.start, a.span, a.resized, a.offset)]
        too_thin = plan.x.resized * plan.y.resized > 170_000_000
        assert got == ([0] * 8 if too_thin else expected), size
