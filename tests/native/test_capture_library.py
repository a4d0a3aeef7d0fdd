"""The preloaded library, on x86-64 and on aarch64, and the format that it writes."""

import contextlib
import json
import subprocess
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from preproc_guard.cli.main import app
from preproc_guard.sides.buffers.files import UnreadableError
from preproc_guard.sides.captures.faults import PartialBufferError
from preproc_guard.sides.captures.format import CaptureError, parse_capture
from preproc_guard.sides.captures.library import SOURCE
from preproc_guard.sides.captures.reading import read_captures
from tests.capture_builds import COMPILERS, MODEL, SOURCES, WARNINGS, build, captures_in

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.fixture(scope="module", params=COMPILERS)
def built(request, tmp_path_factory):
    return build(tmp_path_factory.getbasetemp(), request.param)


@pytest.fixture(scope="module")
def image(photo, tmp_path_factory):
    file = tmp_path_factory.mktemp("capture") / "photo.ppm"
    Image.fromarray(photo).save(file)
    return file


def nearest(photo, width=168):
    return cv2.resize(photo, (width, 48), interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize(
    "options", ["apart,from-memory", "zero-copy", "as-float", "zero-copy,wild", "wild,as-nchw"]
)
def test_the_application_and_the_runtime_notice_nothing(built, image, tmp_path, options):
    alone, recorded = built.run(options, [image]), built.run(options, [image], tmp_path)
    assert alone.returncode in (0, 1) and alone.stdout and captures_in(tmp_path)
    assert (recorded.returncode, recorded.stdout, recorded.stderr) == (alone.returncode, alone.stdout, b"")


@pytest.mark.parametrize("options", ["together", "apart,from-memory"])
def test_inputs_are_recorded_with_their_declaration(built, image, photo, tmp_path, options):
    folder, name = tmp_path / "not" / "made", 'c\u00e4t "100%"\\\n.jpg'
    built.run(options, [image], folder, name=f"photos/{name}")
    pixels, box = captures_in(folder)
    assert pixels.data.tobytes() == nearest(photo).tobytes()
    assert box.data.view(np.float32).tolist() == [1, 2, 3, 4]
    header, declared, taken = pixels.header, pixels.header.declared, pixels.header.input
    assert (header.name, header.frame, box.header.frame, header.result) == (name, 0, 0, 0)
    assert (declared.type, declared.fmt, declared.pass_through) == ("uint8", "nhwc", False)
    assert (taken.name, taken.dims, taken.w_stride, taken.zp) == ("images", (1, 48, 168, 3), 176, -128)
    assert taken.scale == np.float32(1 / 255)
    assert (folder / header.model_copy_name).read_bytes() == MODEL


@pytest.mark.parametrize("habit", ["named", "nameless", "unmapped", "reshape"])
def test_bound_memory_is_read_at_the_run_and_outputs_are_not(built, image, photo, tmp_path, habit):
    built.run(f"zero-copy,{habit}", [image], tmp_path, model=built.folder / "absent.rknn")
    (capture,) = captures_in(tmp_path)
    width, stride = (100, 112) if habit == "reshape" else (168, 176)
    assert (capture.header.input.dims[2], capture.header.input.w_stride) == (width, stride)
    assert np.array_equal(capture.data.reshape(48, stride, 3)[:, :width], nearest(photo, width))


@pytest.mark.parametrize("api", ["copy", "zero-copy"])
def test_threads_and_duplicated_contexts_share_one_limit(built, image, tmp_path, api):
    done = built.run(f"threads,{api}", [image] * 5, tmp_path, skip=3, frames=9)
    pictures = [each for each in captures_in(tmp_path) if each.header.input.index == 0]
    assert done.stdout.count(b"run 0") == 20
    assert sorted(each.header.frame for each in pictures) == list(range(3, 12))
    assert len({each.data.tobytes() for each in pictures}) == 1


def test_an_endless_application_can_be_stopped(built, image, tmp_path):
    assert built.run("forever,zero-copy", [image], tmp_path, frames=2, stop=1).returncode == 0
    assert len(captures_in(tmp_path)) == 2


def test_the_model_is_not_copied_if_asked(built, image, tmp_path):
    built.run("copy", [image], tmp_path, prefix=["env", "PREPROC_GUARD_CAPTURE_MODEL=0"])
    assert {file.suffix for file in tmp_path.iterdir()} == {".rkcap"}


def test_a_capture_that_cannot_be_written_costs_one_warning(built, image, tmp_path):
    no_folder = built.run("copy", [image] * 2, image / "captures")
    no_room = built.run("copy", [image] * 2, tmp_path, prefix=["sh", "-c", 'ulimit -f 8; exec "$@"', "sh"])
    for done in (no_folder, no_room):
        assert done.returncode == 0 and done.stderr.count(b"cannot write") == 1


@pytest.mark.parametrize("compiler", [["cc", "-std=c99", "-DMOCK_OF_OLD_SDK"], ["g++", "-xc++"]])
def test_it_compiles_for_an_older_sdk_and_as_cpp(compiler):
    subprocess.run([*compiler, *WARNINGS, "-fsyntax-only", f"-I{SOURCES}", SOURCE], check=True)


def test_preload_keeps_an_edited_source(tmp_path):
    (tmp_path / SOURCE.name).write_text("mine")
    assert CliRunner().invoke(app, ["preload", str(tmp_path)]).exit_code == 2
    assert (tmp_path / SOURCE.name).read_text() == "mine"
    assert CliRunner().invoke(app, ["preload", str(tmp_path), "--force"]).exit_code == 0


@pytest.fixture(scope="module")
def content(image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("capture")
    build(tmp_path_factory.getbasetemp(), "x86-64").run("copy", [image], folder)
    return captures_in(folder)[0].file.read_bytes()


def parse(content):
    return parse_capture(content, Path("a.rkcap"))


def with_field(content, path, value):
    """With a checksum that is right."""
    version, line, rest = content.split(b"\n", 2)
    holder = header = json.loads(line)
    *outer, key = path.split(".")
    for name in outer:
        holder = holder[name]
    holder[key] = value
    body = b"\n".join([version, json.dumps(header).encode(), rest[:-4]])
    return body + zlib.crc32(body).to_bytes(4, "little")


@seeded
@given(length=st.integers(0, 700) | st.integers(-700, -1))
def test_a_truncated_capture_is_an_error(content, length):
    with pytest.raises(CaptureError, match="cut short"):
        parse(content[:length])


@seeded
@given(at=st.integers(-700, 700), change=st.integers(1, 255))
def test_a_changed_byte_is_an_error(content, at, change):
    damaged = bytearray(content)
    damaged[at] ^= change
    with pytest.raises(CaptureError):
        parse(bytes(damaged))


FIELDS = (
    "name bytes result call declared declared.type declared.fmt declared.pass_through declared.size "
    "declared.w_stride input.dims input.fmt input.type input.w_stride input.native_w_stride input.scale_bits"
)
numbers = st.sampled_from([0, 1, 3, 48, 168, 24192, 2**32 - 1]) | st.integers()
words = (
    st.sampled_from(["nchw", "nc1hwc2", "other", "int64", "float16", "int8", "rknn_set_io_mem"]) | st.text()
)


@seeded
@given(
    path=st.sampled_from(FIELDS.split()),
    value=numbers | words | st.booleans() | st.none() | st.lists(numbers, min_size=3, max_size=4),
)
def test_any_header_is_read_or_refused(content, path, value):
    with contextlib.suppress(CaptureError, UnreadableError, PartialBufferError):
        capture = parse(with_field(content, path, value))
        assert read_captures(capture.header, [capture.data]).output(capture.data).array.ndim == 4


def test_other_versions_sizes_and_paths_are_refused(content):
    for damaged, message in (
        (content.replace(b"CAPTURE 1", b"CAPTURE 2"), "format version 2"),
        (content + b"\0", "too long"),
        (with_field(content, "bytes", 2**40), "damaged header"),
        (with_field(content, "model", "../model"), "damaged header"),
        (with_field(content, "name", "x" * 9000), "no end"),
    ):
        with pytest.raises(CaptureError, match=message):
            parse(damaged)
