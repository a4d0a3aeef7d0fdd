"""Specs and functions as sides: how they are found, called and unwrapped."""

import functools
import sys
import textwrap
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import preproc_guard
from preproc_guard.errors import SideError
from preproc_guard.probes.photos import Photo
from preproc_guard.runtime.preprocessor import load
from preproc_guard.sides.base import Failure
from preproc_guard.sides.resolve import Hints, open_side
from preproc_guard.worker.images import InputImage

SIZE = (48, 32)


class Picture(InputImage):
    name = "picture"

    def __init__(self, folder, height=90, width=70):
        self.rgb = np.random.default_rng(1).integers(0, 256, (height, width, 3), np.uint8)
        self.file = folder / f"{height}x{width}.png"
        Image.fromarray(self.rgb).save(self.file)

    def path(self):
        return self.file

    def pixels(self):
        return self.rgb


@pytest.fixture
def picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Picture(tmp_path)


@pytest.fixture
def turned_photo(picture):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture.rgb).save("turned.jpg", exif=exif)
    return Photo(Path("turned.jpg"))


def write(name, source):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(source))


def run(given, stimulus, role="deploy", **options):
    side = open_side(given, role, **options)
    (result,) = side.run([stimulus])
    assert not isinstance(result, Failure), result
    return result.array, side.info


def small(array):
    return cv2.resize(array, SIZE)


def test_a_preset_gives_the_tensor_for_training_and_pixels_for_deployment(picture):
    resized = np.asarray(Image.fromarray(picture.rgb).resize((224, 224), Image.BILINEAR))
    tensor, _ = run("vit", picture, "train")
    pixels, info = run("vit", picture)
    np.testing.assert_allclose(tensor[0].transpose(1, 2, 0), resized / 127.5 - 1, atol=1e-5)
    np.testing.assert_array_equal(pixels[0], resized)
    assert (info.form, info.npu.mean, info.npu.std) == ("preset", (127.5,) * 3, (127.5,) * 3)


def test_a_spec_reads_the_orientation_of_a_photo(turned_photo):
    spec = load("vit").spec.model_copy(update={"exif": "apply"})
    upright = ImageOps.exif_transpose(Image.open("turned.jpg")).resize((224, 224), Image.BILINEAR)
    np.testing.assert_array_equal(run(spec, turned_photo)[0][0], upright)


def test_a_preset_wins_over_a_file_of_its_name(picture):
    write("vit", "version: 1\nsize: {height: 8, width: 9}\ncolor: rgb\nnormalize: {units: 0-1}\n")
    with Path("vit").open("a") as file:
        file.write("resize: {fit: stretch, interpolation: pillow-bilinear}\n")
    assert run("vit", picture)[0].shape == (1, 224, 224, 3)
    assert run("./vit", picture)[0].shape == (1, 8, 9, 3)


def zeros_on_failure(frame):
    try:
        return small(frame)
    except cv2.error:
        return np.zeros((32, 48, 3), np.uint8)


def annotated_pil(image: Image.Image):
    return small(np.asarray(image))


def annotated_array(frame: np.ndarray):
    return small(cv2.imread(frame) if isinstance(frame, str) else frame)


def like_albumentations(*args, force_apply=False, **data):
    if args:
        raise KeyError("Pass data as named arguments")
    return {"image": small(data["image"]), "bboxes": []}


@pytest.mark.parametrize(
    ("function", "called_with", "undecided"),
    [
        (lambda path: small(cv2.imread(path)[..., ::-1]), "a file path", False),
        (lambda path: small(np.asarray(Image.open(path.resolve()))), "a pathlib.Path", False),
        (lambda image: small(np.asarray(image.convert("RGB"))), "a PIL image", False),
        (annotated_pil, "a PIL image", False),
        (small, "an array", True),
        (lambda frame: small(np.asarray(frame)), "an array", True),
        (zeros_on_failure, "an array", True),
        (annotated_array, "an array", True),
        (like_albumentations, "`image=`", True),
        (lambda labels=None, image=None: small(image), "`image=`", True),
        (lambda *, frame: small(frame), "an array", True),
        (functools.partial(cv2.resize, dsize=SIZE), "an array", True),
    ],
)
def test_what_a_function_takes(picture, function, called_with, undecided):
    array, info = run(function, picture)
    np.testing.assert_array_equal(array, small(picture.rgb))
    assert called_with in info.form
    assert (info.color_undecided, info.reads_files) == (undecided, not undecided)
    assert [gap.text for gap in info.not_checked] == ["Any code that runs after the function."]


def test_array_order_can_be_stated_or_assumed(picture):
    bgr = small(cv2.imread(str(picture.file)))
    array, info = run(small, picture, takes="bgr")
    np.testing.assert_array_equal(array, bgr)
    assert not info.color_undecided
    side = open_side(small, "deploy")
    side.run([picture])
    side.assume_array_order("bgr")
    np.testing.assert_array_equal(side.run([picture])[0].array, bgr)
    assert side.info.form == "function, called with an array in BGR order (assumed)"


def test_a_branch_for_arrays_is_listed_as_not_checked(picture):
    def both(image):
        return small(image[..., ::-1] if isinstance(image, np.ndarray) else np.asarray(image))

    _, info = run(both, picture, "train")
    assert "PIL" in info.form
    assert "--train-takes" in info.not_checked[0].text


def test_a_pil_function_sees_exif_but_is_not_turned_by_it(turned_photo):
    assert run(lambda image: image.convert("RGB"), turned_photo)[0].shape == (90, 70, 3)
    assert run(ImageOps.exif_transpose, turned_photo)[0].shape == (70, 90, 3)


def test_buffers_are_never_shared(picture, tmp_path):
    buffer, before = np.empty((32, 48, 3), np.uint8), picture.rgb.copy()

    def reusing(frame):
        buffer[:] = small(frame)
        frame[:] = 0
        return buffer

    first, _ = open_side(reusing, "deploy").run([picture, Picture(tmp_path, 40, 40)])
    np.testing.assert_array_equal(first.array, small(before))
    np.testing.assert_array_equal(picture.rgb, before)


def test_a_function_for_one_camera_size_fails_only_on_the_others(picture, tmp_path):
    write(
        "camera.py",
        """\
        def crop(frame):
            if frame.shape != (48, 64, 3):
                raise ValueError("not our camera")
            return frame[:32, :32]
        """,
    )
    camera = Picture(tmp_path, 48, 64)
    before, good, after = open_side("camera.py:crop", "deploy").run([picture, camera, picture])
    assert "given a file path, it raised AttributeError" in before.reason
    assert "ValueError: not our camera (camera.py:3)" in before.reason
    np.testing.assert_array_equal(good.array, camera.rgb[:32, :32])
    assert after.reason == "it raised ValueError: not our camera (camera.py:3)"


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda image: sys.exit(3), "SystemExit: 3"),
        (lambda image: input(), "EOFError"),
        (lambda image: None, "returned None"),
        (lambda image: (0.5, np.zeros((20, 4))), "returned no image"),
        (lambda train: small, "If it builds the transform, call it"),
    ],
)
def test_failures_give_their_reason(picture, function, reason):
    assert reason in open_side(function, "deploy").run([picture])[0].reason


@pytest.mark.parametrize(
    "wrap",
    [
        lambda out, frame: Image.fromarray(out),
        lambda out, frame: (out, 0.5, (3, 4)),
        lambda out, frame: (frame, out),
        lambda out, frame: [frame[..., ::-1].copy(), np.eye(2, 3), np.ones((100, 4)), out],
        lambda out, frame: (np.zeros((32, 48), bool), out),
        lambda out, frame: {"meta": {"name": "a"}, "data": [out]},
        lambda out, frame: {"preview": out[::2, ::2], "pixel_values": out},
        lambda out, frame: out.tolist(),
    ],
)
def test_the_image_is_found_in_a_container(picture, wrap):
    np.testing.assert_array_equal(
        run(lambda frame: wrap(small(frame), frame), picture)[0], small(picture.rgb)
    )


def test_a_frame_is_declared_nhwc(picture):
    (result,) = open_side(load("yolov8").prepare, "deploy").run([picture])
    assert (result.array.shape, result.data_format) == ((1, 640, 640, 3), "nhwc")


def test_two_possible_inputs_are_refused(picture):
    side = open_side(lambda frame: (small(frame), small(frame) / 255), "deploy")
    with pytest.raises(SideError, match=r"several images.*\[0\] is uint8.*\[1\] is float64"):
        side.run([picture])


LIBRARY = """\
    import cv2

    def resize(image, size, flag=cv2.INTER_LINEAR):
        return cv2.resize(image, size, interpolation=flag)

    def pair(image):
        return resize(image, (20, 20)), resize(image, (48, 32))

    class Resize:
        def __init__(self, size=(48, 32)):
            self.size = size

        def __call__(self, image):
            return resize(image, self.size)

        def run(self, image):
            return self(image)

    def build(train):
        return Resize((9, 9) if train else (48, 32))

    def make():
        return Resize()

    ready = Resize()
    transforms = {"val": ready}
    """


@pytest.mark.parametrize(
    "reference",
    [
        "lib.py:ready",
        "lib:ready.run",
        "lib.py:resize({image}, (48, 32), 1)",
        "lib.py:resize(size=(48, 32), image={image})",
        "lib.py:build(train=False)",
        "lib.py:build(False)({image})",
        "lib.py:make",
        "lib.py:Resize",
        "lib.py:Resize((48, 32)).run",
        "lib.py:transforms['val']",
        "lib.py:pair({image})[1]",
    ],
)
def test_forms_of_reference(picture, reference):
    write("lib.py", LIBRARY)
    array, info = run(reference, picture)
    np.testing.assert_array_equal(array, small(picture.rgb))
    assert info.label == reference
    assert info.location.startswith("lib.py:")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("nowhere.py:f", "no file nowhere.py"),
        ("nowhere.yaml", "no such file"),
        ("no_such_module:f", "No module named 'no_such_module'"),
        ("lib.py", "lib.py:preprocess"),
        ("lib.py:redy", "Did you mean `ready`"),
        ("lib.py:resize", r"needs 2 arguments \(image, size\)"),
        ("lib.py:resize({image}, SIZE)", "`SIZE` is not a literal"),
        ("lib.py:resize({image}, ", "not a name or a call"),
        ("lib.py:transforms", "cannot be called"),
        ("lib.py:build()", "TypeError"),
        ("broken.py:f", r"SyntaxError.*\(broken.py:1\)"),
        ("quits.py:f", "SystemExit.*__main__"),
        ("imagnet", "Did you mean the preset imagenet"),
        ("", "A side is"),
        (42, "A side is"),
    ],
)
def test_bad_sides_are_refused(picture, given, message):
    write("lib.py", LIBRARY)
    write("broken.py", "def f(:\n")
    write("quits.py", "raise SystemExit(1)\n")
    with pytest.raises(SideError, match=f"as the train side.*{message}"):
        open_side(given, "train")


def test_files_and_siblings_of_the_same_name_are_kept_apart(picture):
    for folder, size in (("a", 16), ("b", 24)):
        write(f"{folder}/helpers_of_it.py", f"SIZE = {size}\n")
        write(f"{folder}/lazy/part.py", f"SIZE = {size + 1}\n")
        write(
            f"{folder}/pre.py",
            """\
            from helpers_of_it import SIZE

            def f(frame):
                import lazy.part
                return frame[:SIZE, :lazy.part.SIZE]
            """,
        )
    path = list(sys.path)
    sides = [open_side(f"{folder}/pre.py:f", "deploy") for folder in "ab"]
    assert [side.run([picture])[0].array.shape[:2] for side in sides * 2] == [(16, 17), (24, 25)] * 2
    assert sys.path == path
    assert "helpers_of_it" not in sys.modules


def test_a_relative_import_may_reach_a_folder_that_has_no_init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("src/sizes.py", "SIZE = 16\n")
    write("src/net/__init__.py", "")
    write(
        "src/net/pre.py",
        "import cv2\nfrom ..sizes import SIZE\ndef f(bgr): return cv2.resize(bgr, (SIZE, 12))",
    )
    report = preproc_guard.check(train="src/net/pre.py:f", deploy="src/net/pre.py:f")
    assert report.probes.tensor_statistics["deploy"].shape == (12, 16, 3)


@pytest.mark.parametrize("has_init", [True, False])
def test_relative_imports_and_dataclasses_work(picture, has_init):
    if has_init:
        write("project/__init__.py", "")
    write("project/sizes.py", "SIZE = 16\n")
    write(
        "project/pre.py",
        """\
        from __future__ import annotations
        import dataclasses
        from .sizes import SIZE

        @dataclasses.dataclass
        class Result:
            crop: object

        def f(frame):
            return Result(frame[:SIZE, :SIZE])
        """,
    )
    np.testing.assert_array_equal(run("project/pre.py:f", picture)[0], picture.rgb[:16, :16])


@pytest.mark.parametrize("name", ["json.py", "numpy.py", "my model.v2.py", "train/train.py", "rknn/infer.py"])
def test_awkward_file_names(picture, name):
    write(name, "def f(frame):\n    return frame[:16]\n")
    assert run(f"{name}:f", picture)[0].shape == (16, 70, 3)
    assert (sys.modules["numpy"], hasattr(sys.modules["json"], "loads")) == (np, True)


def test_a_file_runs_once_for_both_sides_and_again_when_edited(picture, tmp_path_factory):
    runs = tmp_path_factory.mktemp("notes") / "runs"
    source = f"open({str(runs)!r}, 'a').write('x')\n" + "def f(frame):\n    return frame[:{}]\n"
    write("both.py", source.format(16))
    hints = Hints()
    sides = [open_side("both.py:f", role, hints=hints) for role in ("train", "deploy")]
    assert (len(sides), runs.read_text()) == (2, "x")
    write("both.py", source.format("2 * 12"))
    assert run("both.py:f", picture)[0].shape[0] == 24


def test_a_script_sees_no_arguments_prints_nothing_and_keeps_its_own_folder(turned_photo, tmp_path, capfd):
    write(
        "app/noisy.py",
        """\
        import argparse, ctypes, os, cv2
        argparse.ArgumentParser().parse_args()
        os.chdir(os.path.dirname(__file__))
        print("loading")

        def f(path):
            assert os.path.exists("noisy.py")
            os.write(1, b"raw")
            ctypes.CDLL(None).printf(b"from C")
            return cv2.imread(path)
        """,
    )
    assert run("app/noisy.py:f", turned_photo)[0].shape == (70, 90, 3)
    assert tuple(capfd.readouterr()) == ("", "")
    assert Path.cwd() == tmp_path


@pytest.mark.extras
@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("style", ["v1", "v1 on floats", "v2", "v2 on tensors"])
def test_torchvision_pipelines_get_what_they_were_written_for(picture, style, wrapped):
    import torch
    from torchvision import transforms as v1
    from torchvision.transforms import v2

    pil = Image.fromarray(picture.rgb)
    tensor = v1.functional.pil_to_tensor(pil)
    to_float, normalize = v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5] * 3, [0.2] * 3)
    pipeline, argument = {
        "v1": (v1.Compose([v1.Resize(32), v1.ToTensor()]), pil),
        "v1 on floats": (v1.Compose([v1.Resize(32), v1.Normalize(0.5, 0.2)]), tensor / 255),
        "v2": (v2.Compose([v2.Resize(32), v2.ToImage(), v2.CenterCrop(32), to_float, normalize]), pil),
        "v2 on tensors": (v2.Compose([v2.Resize(32), to_float, normalize]), tensor),
    }[style]
    array, info = run((lambda image: pipeline(image)) if wrapped else pipeline, picture, "train")
    np.testing.assert_array_equal(array, pipeline(argument).numpy())
    assert info.color_undecided == (wrapped and argument is not pil)


@pytest.mark.extras
def test_torch_code_that_takes_frames_or_floats(picture):
    import torch
    from torchvision import transforms

    assert run(transforms.Compose([transforms.ToPILImage(), transforms.ToTensor()]), picture)[
        1
    ].color_undecided
    array, _ = run(lambda tensor: (tensor.flip(2) - 0.5) / 0.25, picture)
    assert (array.min(), array.max()) == (-2, 2)
    for dtype in (torch.bfloat16, torch.float16, torch.float64):
        array, _ = run(
            lambda frame, dtype=dtype: torch.tensor(small(frame), dtype=dtype, requires_grad=True), picture
        )
        np.testing.assert_array_equal(array, small(picture.rgb))


@pytest.mark.extras
def test_a_batch_feature_is_unwrapped(picture):
    from transformers import BatchFeature

    def processor(frame):
        return BatchFeature({"pixel_mask": [np.ones((32, 48))], "pixel_values": [small(frame)]})

    np.testing.assert_array_equal(run(processor, picture)[0], small(picture.rgb))


@pytest.mark.extras
def test_a_hugging_face_processor_takes_pil_images(picture):
    from transformers import ViTImageProcessor

    processor = ViTImageProcessor()
    array, info = run(processor, picture, "train")
    np.testing.assert_array_equal(array, processor(Image.fromarray(picture.rgb))["pixel_values"][0])
    assert not info.color_undecided
