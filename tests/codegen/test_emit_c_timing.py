"""The timing program of `emit --to c --timing`. No test judges a speed."""

import re
import subprocess
from pathlib import Path

import pytest

from preproc_guard.codegen.c import generate_with_timing
from preproc_guard.errors import SpecError
from tests.c_builds import compile_command, launcher, make_spec, run

LINEAR = make_spec({"fit": "letterbox", "interpolation": "opencv-linear"})
CAMERA = make_spec(
    {"fit": "letterbox", "interpolation": "opencv-nearest"},
    source={"format": "nv21", "size": {"width": 94, "height": 62}},
)


def build(spec, folder, kind, *flags):
    for file, text in generate_with_timing(spec, name="model").items():
        (folder / file).write_text(text)
    run([*compile_command(kind, folder), *flags, folder / "model_timing.c", "-o", folder / "timing"])
    return launcher(kind, folder / "timing")


def native_vectors():
    return "AVX2" if "avx2" in Path("/proc/cpuinfo").read_text() else "none, as this processor lacks AVX2"


@pytest.mark.parametrize(
    ("kind", "flags", "vectors"),
    [
        ("native", [], None),
        ("c++", [], None),
        ("plain", ["-DMODEL_NO_SIMD"], "none"),
        ("aarch64", [], "NEON, 64-bit"),
        ("armv7", [], "NEON, 32-bit"),
        ("armv7", ["-mfpu=vfpv3-d16"], "none; if the processor has NEON, build with -mfpu=neon-vfpv4"),
    ],
)
def test_prints_the_median_and_the_vector_code(kind, flags, vectors, tmp_path):
    sizes, code, times, *notes = (
        run([*build(LINEAR, tmp_path, kind, *flags), "320", "240"]).decode().splitlines()
    )
    assert (sizes, code) == ("320x240 BGR to 53x37", f"vector code: {vectors or native_vectors()}")
    median, fastest, slowest, runs = map(float, re.findall(r"[\d.]+", times))
    assert fastest <= median <= slowest and slowest > 0 and runs == 101
    assert notes == ["This was built without optimisation. Add -O2."] * (kind == "plain")


def test_a_spec_without_vector_loops_says_so(tmp_path):
    command = build(make_spec({"fit": "none"}, color="gray"), tmp_path, "native")
    assert b"this spec has no vector loop" in run([*command, "53", "37", "1"])


def test_a_cameras_format_is_timed_and_bad_arguments_are_refused(tmp_path):
    command = build(CAMERA, tmp_path, "sanitized")
    assert re.match(rb"(?s)94x62 NV21 to 53x37\n.*runs 4\)", run([*command, "94", "62", "4"]))
    for arguments in ("", "94", "94x62 3", "0 62", "94 -2", "65536 2", "94 62 0", "94 62 1 1", "94 61"):
        done = subprocess.run([*command, *arguments.split()], capture_output=True, check=False)
        code, words = (1, b"odd-sized") if arguments == "94 61" else (2, b"usage")
        assert (done.returncode, done.stdout) == (code, b"") and words in done.stderr, arguments


@pytest.mark.parametrize("name", ["time", "timer"])
def test_a_name_that_clashes_with_the_clock_is_refused(name):
    with pytest.raises(SpecError, match=r"time\.h"):
        generate_with_timing(LINEAR, name=name)
