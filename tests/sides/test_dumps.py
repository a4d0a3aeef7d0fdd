"""Folders of dumps, made with OpenCV and Pillow from the files in probes/."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import preproc_guard
from preproc_guard.api.checking import recover_spec
from preproc_guard.errors import PreprocGuardError, SideError
from preproc_guard.probes.photos import Photo
from preproc_guard.probes.probe import BASE_SIZE, Probe
from preproc_guard.sides.base import Failure
from preproc_guard.sides.resolve import Hints, open_side
from tests import ROOT

PROBES = ROOT / "probes"
WIDTH, HEIGHT = 168, 48
NPU = {"mean_values": [0], "std_values": [255]}
NO_NPU = {"mean_values": [0], "std_values": [1]}


def pixels(path, size=(WIDTH, HEIGHT)):
    return cv2.resize(cv2.imread(str(path))[:, :, ::-1], size)


def training(path):
    return (pixels(path).astype(np.float32) / 255).transpose(2, 0, 1)[None]


def unit(image, dtype=np.float32):
    return (image / 255).astype(dtype)


def planes(image):
    return image.transpose(2, 0, 1)


def padded(image, stride=176):
    return np.pad(image, ((0, 0), (0, stride - image.shape[1]), (0, 0)))


def packed_in_padded(image):
    return np.pad(image.ravel(), (0, HEIGHT * 8 * 3))


def raw(change=np.asarray):
    return lambda image, stem: change(image).tofile(f"{stem}.bin")


def dump(folder, write, sizes=("333x500", "299x299"), size=(WIDTH, HEIGHT)):
    folder.mkdir(exist_ok=True)
    for path in PROBES.iterdir():
        if path.stem.endswith(sizes):
            write(pixels(path, size), folder / path.stem)
    return folder


def check(folder, **options):
    return preproc_guard.check(train=training, deploy=folder, **{**NPU, **options})


def codes(report):
    return sorted(finding.code for finding in report.findings)


def as_text(pattern, change=np.asarray):
    return lambda image, stem: np.savetxt(f"{stem}.txt", change(image).reshape(HEIGHT, -1), pattern, ", ")


RIGHT = {
    "uint8": (raw(), NPU),
    "float32": (raw(unit), NO_NPU),
    "float32 pixels": (raw(np.float32), NPU),
    "float16": (raw(lambda image: unit(image, np.float16)), NO_NPU),
    "int8": (raw(lambda image: (image - 128).view(np.int8)), {"mean_values": [-128]}),
    "declared planes": (raw(planes), {"data_format": "nchw"}),
    "declared stride": (raw(padded), {"dump_stride": 176}),
    "declared both": (raw(lambda image: planes(padded(image))), {"dump_stride": 176, "data_format": "nchw"}),
    "all stated": (raw(), {"dump_dtype": "deploy=uint8", "dump_size": "168x48x3", "dump_stride": 0}),
    "rounded up to a page": (raw(lambda image: np.pad(image.ravel(), (0, -image.size % 4096))), {}),
    "npy": (lambda image, stem: np.save(stem, image[None]), {}),
    "flat npy": (lambda image, stem: np.save(stem, image.ravel()), {}),
    "png": (lambda image, stem: Image.fromarray(image).save(f"{stem}.png"), {}),
    "imwrite": (lambda image, stem: cv2.imwrite(f"{stem}.bmp", image), {"dump_image_order": "bgr"}),
    "integers": (as_text("%d"), {}),
    "hex": (as_text("0x%02x"), {}),
    "floats": (as_text("%g", unit), NO_NPU),
}


@pytest.mark.parametrize(("write", "options"), RIGHT.values(), ids=RIGHT)
def test_a_right_buffer_matches_in_any_format(tmp_path, write, options):
    report = check(dump(tmp_path, write), **options)
    assert (report.verdict, codes(report)) == ("match", [])


def byte_aligned(image):
    return np.pad(image.reshape(HEIGHT, -1), ((0, 0), (0, 8)))


def with_garbage(image):
    return np.hstack([image, np.random.default_rng(image.sum()).integers(0, 256, (HEIGHT, 8, 3), np.uint8)])


WRONG = {
    "planes": (raw(planes), {}, "layout"),
    "float planes": (raw(lambda image: planes(unit(image))), NO_NPU, "layout"),
    "planes as text": (as_text("%d", planes), {}, "layout"),
    "interleaved, declared nchw": (raw(), {"data_format": "nchw"}, "layout"),
    "padded rows": (raw(padded), {}, "stride"),
    "garbage after each row": (raw(with_garbage), {}, "stride"),
    "rows padded to 64 bytes": (raw(byte_aligned), {}, "stride"),
    "packed into a padded buffer": (raw(packed_in_padded), {}, "stride"),
    "packed, declared padded": (raw(packed_in_padded), {"dump_stride": 176}, "stride"),
    "bgr": (raw(lambda image: image[:, :, ::-1]), {}, "channel-order"),
    "normalised twice": (raw(unit), {}, "normalization"),
    "shifted into int8": (raw(lambda image: image - 128), {}, "dtype"),
    "cut to integers": (raw(lambda image: unit(image, np.uint8)), NO_NPU, "dtype"),
    "doubles": (raw(lambda image: unit(image, np.float64)), NO_NPU, "dtype"),
}


@pytest.mark.parametrize(("write", "options", "family"), WRONG.values(), ids=WRONG)
def test_a_wrong_buffer_is_named(tmp_path, write, options, family):
    report = check(dump(tmp_path, write), **options)
    assert (report.verdict, [finding.family for finding in report.findings]) == ("mismatch", [family])


@pytest.mark.parametrize("size", [(128, 32), (HEIGHT, WIDTH), (2 * WIDTH, 2 * HEIGHT), (200, HEIGHT)])
def test_another_size_is_a_geometry_fault(tmp_path, size):
    (finding,) = check(dump(tmp_path, raw(), size=size)).findings
    assert finding.family == "geometry"
    assert f"{size[0]}x{size[1]}" in finding.observed


@pytest.mark.parametrize("dtype", ["uint8", "int8", "float16", "float32"])
@pytest.mark.parametrize(
    ("channels", "axes"), [(3, (0, 1, 2)), (3, (2, 0, 1)), (1, (0, 1, 2)), (4, (0, 1, 2))]
)
def test_content_alone_gives_the_format_of_a_letterbox(tmp_path, dtype, channels, axes):
    def buffer(image):
        image = np.pad(image, ((0, 0), (37, 38), (0, 0)), constant_values=114)
        image = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])[:, :, :channels].transpose(axes)
        return (image - 128).view(dtype) if dtype == "int8" else image.astype(dtype)

    side = open_side(dump(tmp_path, raw(buffer), sizes=("333x500",), size=(149, 224)), "train")
    (output,) = side.run([Probe("scene", BASE_SIZE, tmp_path)])
    assert output.array.dtype == dtype
    np.testing.assert_array_equal(output.array[0], buffer(pixels(PROBES / "scene-333x500.png", (149, 224))))


def test_two_raw_sides_need_no_spec(tmp_path):
    train = dump(tmp_path / "train", raw(lambda image: planes(unit(image))))
    deploy = dump(tmp_path / "deploy", raw(lambda image: image[:, :, ::-1]))
    report = preproc_guard.check(train=train, deploy=deploy, **NPU)
    assert [finding.family for finding in report.findings] == ["channel-order"]


def test_the_standard_set_is_enough_for_a_spec(tmp_path):
    spec = recover_spec(dump(tmp_path, raw(lambda image: planes(unit(image))), sizes=("",))).spec
    assert (spec.size.width, spec.size.height, spec.layout, spec.color) == (WIDTH, HEIGHT, "nchw", "rgb")
    assert spec.resize.fit == "stretch"


def test_probes_without_dumps_are_listed_as_not_checked(tmp_path):
    gaps = " ".join(check(dump(tmp_path, raw())).not_checked)
    assert "1829x1031" in gaps and "no dump" in gaps
    assert "read as uint8, 168x48x3 in NHWC order" in gaps
    (tmp_path / "red-333x500.bin").unlink()
    with pytest.raises(SideError, match=r"lacks dumps .* red-333x500"):
        check(tmp_path)


def test_flat_content_names_the_choices(tmp_path):
    dump(tmp_path, raw(lambda image: np.zeros(image.shape, np.float32)))
    with pytest.raises(SideError, match=r"int32 or float32\. Pass --dump-dtype"):
        check(tmp_path)
    with pytest.raises(SideError, match=r"may be .*x3.* Pass --dump-size"):
        preproc_guard.check(train=tmp_path, deploy=training, dump_dtype="float32")


@pytest.mark.parametrize(
    ("write", "options", "message"),
    [
        (raw(lambda image: image.ravel()[:-100]), {}, "cut short"),
        (raw(lambda image: unit(image)[: HEIGHT // 4]), {}, "one byte for each"),
        (raw(lambda image: image[:0]), {}, "is empty"),
        (raw(), {"dump_stride": 176}, "takes 25,344"),
        (raw(), {"dump_stride": 100}, "cannot be 100"),
        (raw(), {"dump_size": "big"}, "--dump-size must be"),
        (raw(), {"dump_dtype": "double"}, "--dump-dtype must be"),
        (raw(), {"dump_dtype": "board=uint8"}, "train=VALUE"),
        (lambda image, stem: np.save(stem, np.array([{}]), allow_pickle=True), {}, "never loaded"),
        (lambda image, stem: np.savez(stem, image), {}, "archive"),
        (lambda image, stem: cv2.imwrite(f"{stem}.jpg", image), {}, "JPEG"),
        (lambda image, stem: Path(f"{stem}.txt").write_text(str(image)), {}, "values left out"),
    ],
)
def test_an_unusable_dump_says_why(tmp_path, write, options, message):
    with pytest.raises(PreprocGuardError, match=message):
        check(dump(tmp_path, write), **options)


def test_a_flag_that_no_side_uses_is_refused():
    with pytest.raises(PreprocGuardError, match="--dump-stride is for programs"):
        preproc_guard.check("imagenet", dump_stride=256)
    with pytest.raises(PreprocGuardError, match="given with --rknn"):
        preproc_guard.check("imagenet", model="model.rknn")


def photo_side(folder, paths):
    photos = [Photo(path) for path in paths]
    return open_side(folder, "deploy", hints=Hints(photos=photos)), photos


@pytest.mark.parametrize("name", ["{}.bin", "{}.png.bin", "input_{}", "{}_168x48.rgb", "run0-{}.png-in.raw"])
def test_photos_are_paired_by_name(tmp_path, photo_paths, name):
    paths = [tmp_path / f"{stem}.png" for stem in ("1", "10", "a b", "a b_2")]
    for path, photo in zip(paths, photo_paths, strict=False):
        path.write_bytes(photo.read_bytes())
        pixels(path).tofile(tmp_path / name.format(path.stem))
    side, photos = photo_side(tmp_path, paths)
    assert not side.info.answers_probes
    for path, output in zip(paths, side.run(photos), strict=True):
        np.testing.assert_array_equal(output.array, pixels(path)[None])


def test_doubtful_pairs_are_refused(tmp_path):
    for name in ("cat_input.bin", "cat_output.bin"):
        (tmp_path / name).touch()
    with pytest.raises(SideError, match=r"Both cat_input\.bin and cat_output\.bin"):
        photo_side(tmp_path, [Path("cat.jpg")])
    with pytest.raises(SideError, match="give the photos with --images"):
        photo_side(tmp_path, [])
    (tmp_path / "dog.bin").touch()
    side, photos = photo_side(tmp_path, map(Path, ["a/cat.jpg", "b/cat.jpg", "dog.jpg", "cow.jpg"]))
    reasons = [result.reason for result in side.run(photos) if isinstance(result, Failure)]
    for reason, words in zip(reasons, ["several", "several", "is empty", "no dump"], strict=True):
        assert words in reason


def test_sizes_are_limited_before_anything_is_loaded(tmp_path):
    with (tmp_path / "large.bin").open("wb") as file:
        file.truncate(2**30)
    with (tmp_path / "lying.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
        )
    side, photos = photo_side(tmp_path, [Path("large.jpg"), Path("lying.jpg")])
    large, lying = side.run(photos)
    assert "larger than the limit" in large.reason and "cut short" in lying.reason
