"""NV12 and NV21 frames: preparing them, and naming the ways in which they are misread."""

import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

import preproc_guard
from preproc_guard.codegen.targets import generate_files
from tests.pipelines import errors, letterbox, pillow_resize

SPEC = """\
version: 1
size: {{height: 128, width: 128}}
color: rgb
source: {{format: {format}, size: {{width: {width}, height: {height}}}, {more}}}
resize: {{fit: letterbox, interpolation: opencv-linear}}
normalize: {{units: 0-1}}
"""
# The standards' own rounded coefficients: V to red, U and V to green, U to blue.
LIMITED = {"bt601": (1.596, 0.392, 0.813, 2.017), "bt709": (1.793, 0.213, 0.533, 2.112)}
FULL = {"bt601": (1.402, 0.344, 0.714, 1.772), "bt709": (1.575, 0.187, 0.468, 1.856)}
FULL_RANGE_PROGRAM = r"""
#include <stdio.h>
static unsigned char frame[128 * 192], rgb[128 * 128 * 3];
static unsigned char clip(float value) { return value < 0 ? 0 : value > 255 ? 255 : value + 0.5f; }
int main(int count, char **words) {
    if (count != 3 || fread(frame, 1, sizeof frame, fopen(words[1], "rb")) != sizeof frame) return 1;
    for (int i = 0; i < 128 * 128; i++) {
        const unsigned char *pair = frame + 128 * 128 + i / 256 * 128 + i % 128 / 2 * 2;
        float y = frame[i], u = pair[0] - 128, v = pair[1] - 128;
        rgb[3 * i] = clip(y + 1.402f * v);
        rgb[3 * i + 1] = clip(y - 0.344f * u - 0.714f * v);
        rgb[3 * i + 2] = clip(y + 1.772f * u);
    }
    return fwrite(rgb, sizeof rgb, 1, fopen(words[2], "wb")) != 1;
}
"""
PADDED = "stride: {width: 672, height: 368}"


def write_spec(tmp_path, more="", format="nv12", width=640, height=360):
    file = tmp_path / "spec.yaml"
    file.write_text(SPEC.format(format=format, width=width, height=height, more=more))
    return file


def decode(frame, matrix="bt601", full=False, swap=False, width=640, height=360, pitch=640, chroma_row=360):
    flat = np.frombuffer(frame, np.uint8) if isinstance(frame, bytes) else frame.reshape(-1)
    y = flat[: pitch * height].reshape(height, pitch)[:, :width].astype(np.float32)
    pairs = flat[pitch * chroma_row :][: pitch * height // 2].reshape(height // 2, pitch // 2, 2)
    pairs = pairs[:, : width // 2].repeat(2, axis=0).repeat(2, axis=1).astype(np.float32) - 128
    u, v = pairs[:, :, int(swap)], pairs[:, :, 1 - swap]
    v_red, u_green, v_green, u_blue = (FULL if full else LIMITED)[matrix]
    y = y if full else np.maximum(y - 16, 0) * 1.164
    rgb = np.dstack([y + v_red * v, y - u_green * u - v_green * v, y + u_blue * u])
    return rgb.round().clip(0, 255).astype(np.uint8)


def random_frame(rows=540, pitch=640):
    return np.random.default_rng(0).integers(0, 256, (rows, pitch), np.uint8)


@pytest.mark.parametrize(
    ("format", "code"), [("nv12", cv2.COLOR_YUV2RGB_NV12), ("nv21", cv2.COLOR_YUV2RGB_NV21)]
)
def test_prepare_gives_opencvs_bytes_for_its_kind_of_frame(tmp_path, format, code):
    pre, frame = preproc_guard.load(write_spec(tmp_path, format=format)), random_frame()
    for given in (frame, frame.ravel(), frame.tobytes()):
        assert np.array_equal(pre.prepare(given, color=format).array[0], letterbox(cv2.cvtColor(frame, code)))


@pytest.mark.parametrize("matrix", ["bt601", "bt709"])
@pytest.mark.parametrize("levels", ["limited", "full"])
def test_prepare_follows_the_matrix_range_and_strides(tmp_path, matrix, levels):
    pre = preproc_guard.load(write_spec(tmp_path, f"{PADDED}, matrix: {matrix}, range: {levels}"))
    frame = random_frame(552, 672)
    wanted = letterbox(decode(frame, matrix, levels == "full", pitch=672, chroma_row=368))
    assert cv2.absdiff(pre.prepare(frame, color="nv12").array[0], wanted).max() <= 1


def test_full_range_is_what_jpeg_means_by_it(tmp_path):
    pre = preproc_guard.load(write_spec(tmp_path, "range: full", width=128, height=128))
    frame = random_frame(192, 128)
    chroma = frame[128:].reshape(64, 64, 2).repeat(2, axis=0).repeat(2, axis=1)
    planes = [Image.fromarray(plane) for plane in (frame[:128], *cv2.split(chroma))]
    wanted = np.array(Image.merge("YCbCr", planes).convert("RGB"))
    assert cv2.absdiff(pre.prepare(frame, color="nv12").array[0], wanted).max() <= 1


@pytest.mark.parametrize(
    ("frame", "color", "message"),
    [
        (random_frame(), "nv21", "source is nv12"),
        (random_frame(500), "nv12", r"needs \(540, 640\)"),
        (random_frame(552, 672), "nv12", r"needs \(540, 640\)"),
        (random_frame().astype(np.float32), "nv12", "float32"),
    ],
)
def test_a_frame_that_is_not_the_specs_is_refused(tmp_path, frame, color, message):
    with pytest.raises(preproc_guard.PreprocGuardError, match=message):
        preproc_guard.load(write_spec(tmp_path)).prepare(frame, color=color)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"height": 361}, "source.size.height"),
        ({"more": "stride: {width: 600, height: 360}"}, "source.stride.width"),
    ],
)
def test_an_impossible_source_is_refused(tmp_path, options, message):
    with pytest.raises(preproc_guard.PreprocGuardError, match=message):
        preproc_guard.load(write_spec(tmp_path, **options))


MISREADINGS = {
    "right": ("", {}, []),
    "right, with padding": (PADDED, {"pitch": 672, "chroma_row": 368}, []),
    "bt601 as bt709": ("", {"matrix": "bt709"}, ["color-space.matrix"]),
    "limited as full": ("", {"full": True}, ["color-space.range"]),
    "full as limited": ("range: full", {}, ["color-space.range"]),
    "nv12 as nv21": ("", {"swap": True}, ["color-space.chroma-order"]),
    "padded rows as packed": (PADDED, {}, ["stride.frame-rows"]),
    "three at once": (
        f"{PADDED}, matrix: bt709",
        {"pitch": 672, "swap": True},
        ["color-space.chroma-order", "color-space.matrix", "stride.chroma-plane"],
    ),
}


@pytest.mark.parametrize("name", MISREADINGS)
def test_each_misreading_is_named(tmp_path, name):
    more, options, codes = MISREADINGS[name]
    report = preproc_guard.check(
        write_spec(tmp_path, more), deploy=lambda f: letterbox(decode(f, **options))[None]
    )
    assert (report.verdict, errors(report)) == ("mismatch" if codes else "match", codes)
    assert (report.probes.sad.probes.total.max > 2) == bool(codes)


def test_chroma_read_at_the_height_instead_of_the_stride(tmp_path):
    def deploy(frame):
        return letterbox(cv2.cvtColor(frame[:1620], cv2.COLOR_YUV2RGB_NV12))[None]

    spec = write_spec(tmp_path, "stride: {width: 1920, height: 1088}", width=1920, height=1080)
    (finding,) = preproc_guard.check(spec, deploy=deploy).findings
    assert finding.code == "stride.chroma-plane"
    assert "1080" in finding.observed
    assert "1088" in finding.expected


def test_later_faults_are_named_beside_a_wrong_matrix(tmp_path):
    def deploy(frame):
        return letterbox(cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_NV12), pad=0)[None]

    report = preproc_guard.check(write_spec(tmp_path, "matrix: bt709"), deploy=deploy)
    assert errors(report) == ["channel-order.swapped", "color-space.matrix", "padding.value"]


def test_a_side_that_takes_images_is_still_given_images(tmp_path):
    report = preproc_guard.check(write_spec(tmp_path), deploy=lambda path: letterbox(cv2.imread(path))[None])
    assert errors(report) == ["channel-order.swapped"]


@pytest.mark.parametrize(("matrix", "codes"), [("bt601", []), ("bt709", ["color-space.matrix"])])
def test_frames_are_written_for_programs_elsewhere(tmp_path, matrix, codes):
    spec, frames, dumps = write_spec(tmp_path), tmp_path / "frames", tmp_path / "dumps"
    subprocess.run([sys.executable, "-m", "preproc_guard", "probes", frames, "--spec", spec], check=True)
    dumps.mkdir()
    for file in frames.glob("*.nv12"):
        letterbox(decode(file.read_bytes(), matrix)).tofile(dumps / f"{file.stem}.bin")
    report = preproc_guard.check(spec, deploy=str(dumps))
    assert (report.verdict, errors(report)) == ("mismatch" if codes else "match", codes)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_program_is_given_frames(tmp_path):
    (tmp_path / "app.c").write_text(FULL_RANGE_PROGRAM)
    subprocess.run(["cc", "-O1", "-o", tmp_path / "app", tmp_path / "app.c"], check=True)
    spec = write_spec(tmp_path, width=128, height=128)
    report = preproc_guard.check(spec, deploy=f"{tmp_path / 'app'} {{frame}} {{output}}")
    assert errors(report) == ["color-space.range"]


@pytest.mark.parametrize("resampler", ["opencv-linear", "pillow-bilinear"])
@pytest.mark.parametrize("format", ["nv12", "nv21"])
@pytest.mark.parametrize(
    ("matrix", "levels"), [("bt601", "limited"), ("bt709", "limited"), ("bt709", "full")]
)
def test_the_emitted_python_takes_frames(tmp_path, resampler, format, matrix, levels):
    file = write_spec(tmp_path, f"{PADDED}, matrix: {matrix}, range: {levels}", format)
    file.write_text(file.read_text().replace("opencv-linear", resampler))
    (source,) = generate_files(preproc_guard.load(file).spec, "python", ".").values()
    module = {}
    exec(source, module)
    frame = random_frame(552, 672)
    rgb = decode(frame, matrix, levels == "full", format == "nv21", pitch=672, chroma_row=368)
    wanted = letterbox(rgb, resize=pillow_resize if resampler.startswith("pillow") else None)
    for given in (frame, frame.tobytes()):
        assert cv2.absdiff(module["preprocess_image"](given, color=format)[0], wanted).max() <= 1
    assert ("import cv2" in source) != ("from PIL" in source)
    with pytest.raises(ValueError, match=r"\(552, 672\)"):
        module["preprocess_image"](random_frame(), color=format)
