"""The Python that `emit` writes, run and held against the library and against `check`."""

import ast
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st
from PIL import Image

import preproc_guard
from preproc_guard.codegen.generated_files import write_generated
from preproc_guard.codegen.targets import generate_files
from preproc_guard.errors import SpecError
from preproc_guard.pixels.orientation import axes_of
from preproc_guard.runtime.preprocessor import Preprocessor
from preproc_guard.spec.geometry import plan_geometry
from preproc_guard.spec.loading import load_spec, preset_names
from preproc_guard.spec.model import Spec
from preproc_guard.spec.resamplers import RESAMPLERS
from tests.spec_strategies import specs

PYTHON = shlex.quote(sys.executable)
RANDOM = settings(max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


def emitted(spec, target, folder):
    files = generate_files(spec, target, str(folder))
    write_generated(files, force=False)
    return next(iter(files))


def imported(spec, target):
    (text,) = generate_files(spec, target, ".").values()
    names = {}
    exec(text, names)
    return SimpleNamespace(**names)


def imported_or_rejected(spec, target):
    try:
        return imported(spec, target)
    except SpecError:
        reject()


def stretch(resampler, **fields):
    resize = {"fit": "stretch", "interpolation": resampler}
    base = {"version": 1, "size": {"height": 37, "width": 53}, "color": "rgb", "normalize": {"units": "0-1"}}
    return Spec.model_validate({**base, "resize": resize, **fields})


def noise(spec, seed):
    random = np.random.default_rng(seed)
    for height, width in [(spec.size.height, spec.size.width), *random.integers(1, 70, (5, 2)).tolist()]:
        yield random.integers(0, 256, (height, width, 3), np.uint8)
        if spec.resize.fit == "none":
            return


def assert_same_levels(spec, found, wanted):
    """Rounding a float result can tip either way."""
    assert found.shape == wanted.shape
    std = np.array(spec.std_values) if spec.layout == "nhwc" else np.array(spec.std_values)[:, None, None]
    assert (np.abs(found - wanted) * std).max() <= (1.01 if spec.resize.round_pixels else 0.01)


@RANDOM
@given(specs(max_side=24), st.integers(0, 1 << 30))
def test_the_shared_module_equals_the_library_for_any_spec(spec, seed):
    module, library = imported_or_rejected(spec, "python"), Preprocessor(spec)
    boxes = np.random.default_rng(seed).uniform(-3, 30, (5, 6))
    for image in noise(spec, seed):
        if spec.resize.fit == "none" and spec.orientation in (
            "rotate-90",
            "rotate-270",
            "transpose",
            "transverse",
        ):
            image = image.swapaxes(0, 1)
        for pixels, color in ((image, "bgr"), (Image.fromarray(image), None), (image[:, :, 0], "gray")):
            assert_same_levels(spec, module.training_tensor(pixels, color), library.tensor(pixels, color)[0])
        frame, array = library.prepare(image, "rgb"), module.preprocess_image(image, "rgb")
        assert array.flags.c_contiguous and array.flags.writeable and not np.shares_memory(array, image)
        assert array.shape == frame.array.shape
        np.testing.assert_allclose(
            array, frame.array.astype(float), atol=1.01 if spec.resize.round_pixels else 0.01
        )
        size = {"width": image.shape[1], "height": image.shape[0]}
        np.testing.assert_allclose(
            module.boxes_to_source(boxes, **size), frame.boxes_to_source(boxes), atol=1e-9
        )
        np.testing.assert_allclose(
            module.points_to_source(boxes, **size), frame.points_to_source(boxes), atol=1e-9
        )


@pytest.mark.extras
@RANDOM
@given(specs(max_side=24, fits=("stretch", "letterbox", "crop")), st.integers(0, 1 << 30))
def test_the_transform_equals_the_library_for_any_spec(spec, seed):
    transform, library = imported_or_rejected(spec, "torchvision").transform, Preprocessor(spec)
    for image in map(Image.fromarray, noise(spec, seed)):
        # torch 2.4 antialiases a picture that ends up one pixel wide wrongly, and the transform calls torch.
        size = image.size[::-1] if axes_of(spec.orientation)[0] else image.size
        is_one_pixel_wide = plan_geometry(spec.resize, spec.size, *size).x.resized == 1
        if is_one_pixel_wide and "antialias" in f"{spec.resize.interpolation} {spec.resize.enlarge_with}":
            continue
        assert_same_levels(spec, transform(image).numpy(), library.tensor(image)[0])


@pytest.mark.parametrize("resampler", RESAMPLERS)
def test_every_resampler_on_photos(resampler, photos):
    spec = stretch(resampler)
    module, library = imported(spec, "python"), Preprocessor(spec)
    for photo in (photos[0], photos[0][:20, :31], photos[0][:20]):
        found, wanted = module.preprocess_image(photo, "rgb"), library.prepare(photo, "rgb").array
        assert found.dtype == wanted.dtype
        np.testing.assert_allclose(found, wanted.astype(float), atol=0.01)


@pytest.mark.parametrize("exif", ["apply", "ignore"])
@pytest.mark.parametrize("resampler", ["opencv-linear", "pillow-bilinear"])
def test_files_of_every_kind(resampler, exif, photo, tmp_path):
    spec, image = stretch(resampler, exif=exif), Image.fromarray(photo)
    module, library = imported(spec, "python"), Preprocessor(spec)
    tag = Image.Exif()
    tag[0x0112] = 6
    image.save(tmp_path / "turned é.jpg", exif=tag, quality=95, subsampling=0)
    Image.fromarray(photo[:, :, 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    for mode in ("L", "P", "RGBA"):
        image.convert(mode).save(tmp_path / f"{mode}.png")
    for path in tmp_path.iterdir():
        wanted = library.prepare(path).array.astype(int)
        with Image.open(path) as opened:
            for source in (path, str(path), opened):
                np.testing.assert_allclose(module.preprocess_image(source), wanted, atol=1, err_msg=path.name)


@pytest.mark.parametrize("preset", ["imagenet", "yolov8"])
def test_bad_images_are_refused(preset, photo, tmp_path):
    module = imported(load_spec(preset), "python")
    (tmp_path / "empty.jpg").touch()
    for arguments, words in [
        ((photo,), "needs color"),
        ((photo / 255, "rgb"), "float64"),
        ((photo[:0], "rgb"), r"\(0, 333, 3\)"),
        ((photo[:, :, 0], "bgr"), r"\(500, 333\)"),
        ((None,), "NoneType"),
        ((Image.fromarray(photo), "bgr"), "Leave out color"),
        ((tmp_path / "empty.jpg",), "empty.jpg"),
        ((tmp_path / "absent.jpg",), "absent.jpg"),
    ]:
        with pytest.raises((ValueError, OSError), match=words):
            module.preprocess_image(*arguments)
    assert module.boxes_to_source([], width=9, height=9).shape == (0, 4)


def test_what_cannot_be_honoured_is_refused():
    resize = {
        "fit": "letterbox",
        "interpolation": "pillow-bilinear",
        "order": "fit-first",
        "pad_value": 127.5,
    }
    with pytest.raises(SpecError, match="fractional `pad_value`"):
        generate_files(stretch("pillow-bilinear", resize=resize), "python", ".")


@pytest.mark.parametrize(("preset", "absent"), [("imagenet", "cv2"), ("yolov8", "PIL")])
def test_one_image_library_is_enough(preset, absent, photo_paths, tmp_path):
    emitted(load_spec(preset), "python", tmp_path)
    program = (
        f"import sys; sys.modules['{absent}'] = sys.modules['preproc_guard'] = None\n"
        "import preprocess; print(preprocess.preprocess_image(sys.argv[1]).dtype)"
    )
    found = subprocess.check_output([sys.executable, "-c", program, photo_paths[0]], cwd=tmp_path, text=True)
    assert found == "uint8\n"


@pytest.mark.parametrize("preset", ["imagenet", "ppocr-rec"])
def test_the_shared_module_passes_check_through_its_rknnlite_call(preset, photo_paths, tmp_path, monkeypatch):
    """The script reads a frame with OpenCV, as on a board. Its training tensor is the other side."""
    monkeypatch.chdir(tmp_path)
    spec = load_spec(preset)
    emitted(spec, "python", tmp_path)
    Path("m.rknn").touch()
    flags = "cv2.IMREAD_COLOR" + " | cv2.IMREAD_IGNORE_ORIENTATION" * (spec.exif == "ignore")
    Path("infer.py").write_text(
        "import sys, cv2, preprocess\n"
        "rknn = preprocess.load_model('m.rknn', verify=False)\n"
        f"preprocess.infer(rknn, cv2.imread(sys.argv[1], {flags}), 'bgr')\n"
    )
    report = preproc_guard.check(
        preset,
        train=imported(spec, "python").training_tensor,
        deploy=f"{PYTHON} infer.py {shlex.quote(str(photo_paths[0]))}",
        mean_values=spec.mean_values,
        std_values=spec.std_values,
    )
    assert (report.verdict, report.findings) == ("match", ())


@pytest.mark.extras
@pytest.mark.parametrize("preset", preset_names())
def test_all_three_forms_pass_check(preset, photo_folder, tmp_path):
    from tests.source_models import write_identity

    spec = load_spec(preset)
    model = write_identity(tmp_path / "m.onnx", [1, 3, spec.size.height, spec.size.width])
    script = emitted(spec, "rknn", tmp_path)
    command = [sys.executable, script, model, tmp_path / "m.rknn", "--images", photo_folder]
    report = preproc_guard.check(
        preset,
        train=imported(spec, "torchvision").transform,
        deploy=imported(spec, "python").preprocess_image,
        convert=shlex.join(map(str, command)),
    )
    assert (report.verdict, report.findings) == ("match", ())
    assert report.sides["deploy"].npu.std_values == spec.std_values
    assert not report.sides["deploy"].npu.assumed


def test_every_preset_runs_on_python_38(python38, photo_paths, tmp_path):
    uv = os.environ.get("UV") or shutil.which("uv")
    install = [uv, "pip", "install", "--python", python38] if uv else [python38, "-m", "pip", "install"]
    subprocess.run([*install, "-q", "--only-binary", ":all:", "--target", tmp_path, "pillow"], check=True)
    for preset in preset_names():
        emitted(load_spec(preset), "python", tmp_path / f"{preset}.py")
        for target in ("rknn", "torchvision"):
            ast.parse(*generate_files(load_spec(preset), target, ".").values(), feature_version=(3, 8))
    program = (
        "import importlib, sys, numpy\n"
        "for name in sys.argv[2:]:\n"
        "    numpy.save(name, importlib.import_module(name).preprocess_image(sys.argv[1]))\n"
    )
    subprocess.run([python38, "-c", program, photo_paths[0], *preset_names()], cwd=tmp_path, check=True)
    for preset in preset_names():
        wanted = preproc_guard.load(preset).prepare(photo_paths[0]).array
        np.testing.assert_allclose(np.load(tmp_path / f"{preset}.npy"), wanted.astype(float), atol=1)


@pytest.mark.extras
def test_emitted_code_passes_ruff(tmp_path):
    everything = [load_spec(preset) for preset in preset_names()]
    settings(RANDOM, max_examples=60)(given(specs())(lambda spec: everything.append(spec)))()
    for index, spec in enumerate(everything):
        for target in ("python", "rknn", "torchvision"):
            try:
                emitted(
                    spec,
                    target,
                    tmp_path / ("presets" if index < len(preset_names()) else "any") / str(index),
                )
            except SpecError:
                continue
    ruff = [sys.executable, "-m", "ruff"]
    shared = ["--isolated", "--no-cache", "--target-version", "py38"]
    rules = ["--select", "E,F,W,I,B,UP,SIM,C4,RUF,PTH", "--line-length", "110"]
    for arguments in (["check", *rules, tmp_path], ["format", "--diff", tmp_path / "presets"]):
        result = subprocess.run([*ruff, *arguments, *shared], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[:3000]
