"""The generated C's interface: names, refusals, errors, memory, threads, C++ and rknn_input."""

import subprocess

import pytest

from preproc_guard.codegen.c import generate
from preproc_guard.errors import SpecError
from preproc_guard.spec.fingerprint import fingerprint
from preproc_guard.spec.loading import load_spec
from tests.c_builds import COMPILERS, DRIVERS, WARNINGS, build, make_spec, run, write_sources

EVERY_ENGINE = {"fit": "letterbox", "interpolation": "opencv-area", "enlarge_with": "pillow-lanczos"}


@pytest.mark.parametrize(
    ("resize", "wanted"),
    [
        ({"fit": "crop", "interpolation": "pillow-bilinear"}, "UINT8"),
        (EVERY_ENGINE | {"pad_value": 127.5}, "FLOAT32"),
    ],
)
def test_the_header_keeps_its_promises(resize, wanted, tmp_path):
    flags = [f"-DWANTED_TYPE=RKNN_TENSOR_{wanted}", "-Wl,--wrap=calloc", "-pthread"]
    assert run(build(make_spec(resize), tmp_path, "sanitized", "contract.c", flags)) == b"kept\n"


def test_two_models_share_a_cpp_program_and_no_writable_state(tmp_path):
    """One is compiled as C and the other as C++."""
    objects = {"detector": ("plain", load_spec("yolov8")), "Text_line": ("c++", make_spec(EVERY_ENGINE))}
    for name, (kind, spec) in objects.items():
        run([*COMPILERS[kind], *WARNINGS, "-c", write_sources(spec, tmp_path, name)], cwd=tmp_path)
        symbols = [
            line.split() for line in run(["nm", "--defined-only", f"{name}.o"], cwd=tmp_path).splitlines()
        ]
        assert {kind for _, kind, _ in symbols} <= {b"T", b"t", b"r"}
        assert all(symbol.startswith(f"{name}_".encode()) for _, kind, symbol in symbols if kind == b"T")
    (tmp_path / "main.cpp").write_text("""
        #include "detector.h"
        #include "Text_line.h"
        #include "rknn_api.h"
        #include <cstdio>
        int main() {
            static Text_line_value line[TEXT_LINE_OUTPUT_BYTES(0)];
            rknn_input input;
            TEXT_LINE_FILL_RKNN_INPUT(&input, line);
            float box[4] = {0, 140, 320, 500};
            detector_box_to_source(1920, 1080, box);
            std::printf("%u %g %g %g %g", input.size, box[0], box[1], box[2], box[3]);
            Text_line_destroy(Text_line_create());
        }
    """)
    run(["g++", *WARNINGS, f"-I{DRIVERS}", "main.cpp", "detector.o", "Text_line.o"], cwd=tmp_path)
    assert run([tmp_path / "a.out"]) == b"5883 0 0 960 1080"


def test_fast_math_is_refused(tmp_path):
    source = write_sources(load_spec("yolov8"), tmp_path)
    command = ["gcc", "-Ofast", "-fsyntax-only", "-DPREPROCESS_NO_SIMD", source]
    assert b"Add -fno-fast-math" in subprocess.run(command, capture_output=True, check=False).stderr
    run([*command, "-fno-fast-math"])


def test_both_files_start_with_the_fingerprint():
    spec = load_spec("clip")
    files = generate(spec, name="clip")
    assert list(files) == ["clip.h", "clip.c"]
    assert all(fingerprint(spec) in text.splitlines()[1] for text in files.values())


def test_only_what_the_spec_needs_is_written():
    assert "pillow" not in generate(load_spec("yolov8"))["preprocess.c"].lower()
    assert "opencv" not in generate(load_spec("imagenet"))["preprocess.c"].lower()


@pytest.mark.parametrize("name", ["", "2d", "a-b", "_a", "a__b", "a_", "é", "a\n", "../a", "rknn", "stdint"])
def test_a_name_that_c_cannot_use_is_refused(name):
    with pytest.raises(SpecError, match="`preprocess`"):
        generate(load_spec("yolov8"), name=name)


def test_a_fractional_pad_that_would_be_resized_is_refused():
    with pytest.raises(SpecError, match=r"fractional `resize.pad_value`.*fit-first"):
        generate(make_spec(EVERY_ENGINE | {"order": "fit-first", "pad_value": 127.5}))
