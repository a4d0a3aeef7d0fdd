"""One command for a C program: what it feeds the mock runtime, and what it asks of the mock RGA."""

import shutil
import subprocess
from pathlib import Path

import pytest

from preproc_guard import check
from preproc_guard.errors import SideError
from preproc_guard.mock.sdk import write_sdk
from tests.applications.conftest import PROJECT, line_of, needs, write_detector
from tests.outputs_helpers import codes, way_back, write_rknn, write_spec

SMALL = (128, 256)


def finding(report, code):
    return next(each for each in report.findings if each.code == code)


@pytest.mark.parametrize("options", ["-", "zero-copy,heap"])
def test_a_right_program_matches_and_rga_is_not_vouched_for(detector, options):
    report = check(write_detector(SMALL), deploy=detector(options))
    assert (report.verdict, codes(report)) == ("match", set())
    assert any("RGA's exact resampling" in each for each in report.not_checked)
    assert any("mock" in each for each in report.not_checked)


def test_faults_get_their_line_and_a_fix_in_c(detector):
    report = check(write_detector(SMALL), deploy=detector("bgr,black,nchw"))
    assert codes(report) == {"channel-order.swapped", "padding.value", "layout.declared"}
    assert all(each.location.endswith(line_of("detector.c", "FEEDS")) for each in report.findings)
    assert "cv::COLOR_BGR2RGB" in finding(report, "channel-order.swapped").fix
    assert "memset(buffer, 114" in finding(report, "padding.value").fix
    assert "emit SPEC --to c" in finding(report, "padding.value").fix


def test_rga_against_another_resampler_is_a_warning_on_photos_too(detector, photo_paths, tmp_path):
    shutil.copy(photo_paths[0], tmp_path)
    spec = write_detector(SMALL, "opencv-linear")
    report = check(spec, deploy=detector(), images=[photo_paths[0].name], source_size="1280x720")
    assert (report.verdict, codes(report)) == ("match", {"interpolation.rga"})


@pytest.mark.parametrize(("size", "severity"), [(None, "warning"), ("1000x700", "error"), ("1280x720", None)])
def test_a_stride_that_rga_refuses_counts_at_the_named_size(detector, size, severity):
    report = check(write_detector(SMALL), deploy=detector("unaligned"), source_size=size)
    assert {each.code: each.severity for each in report.findings} == (
        {"stride.rga": severity} if severity else {}
    )


def test_a_program_that_copes_with_the_refusal_is_checked_on_its_cpu_code(detector):
    report = check(write_detector(SMALL), deploy=detector("unaligned,copes"))
    assert codes(report) == {"interpolation.kernel"}
    assert "uses RGA for 848x592" in finding(report, "interpolation.kernel").evidence


def test_cpu_code_that_stands_in_for_a_missing_rga_is_not_held_against_the_board(detector):
    report = check(write_detector(SMALL), deploy=detector("own-rga,cpu"))
    assert codes(report) == {"interpolation.fallback", "interpolation.kernel"}
    assert {each.severity for each in report.findings} == {"warning"}


def test_zero_copy_rows_follow_the_models_stride(detector):
    spec = write_detector((64, 100), "opencv-nearest")
    assert codes(check(spec, deploy=detector("zero-copy,cpu"))) == set()
    assert codes(check(spec, deploy=detector("zero-copy,cpu,packed"))) == {"stride.packed"}


@pytest.mark.parametrize(
    ("platform", "options", "expected"),
    [("rv1106", "cpu", ["error"] * 2), ("rv1106", "cpu,zero-copy", []), ("rk3566", "cpu,cores", ["warning"])],
)
def test_a_call_that_the_chip_has_not_got(detector, platform, options, expected):
    report = check(write_detector(SMALL, "opencv-nearest", platform), deploy=detector(options))
    assert [(each.code, each.severity) for each in report.findings] == [("model.call", s) for s in expected]


def test_a_function_that_the_mock_lacks_is_named(detector):
    with pytest.raises(SideError, match=r"calls rknn_matmul_run .* lacks"):
        check(write_detector(SMALL), deploy=detector("matmul"))


@pytest.mark.parametrize("content", [None, b"CYPTRKNN" + bytes(200)])
def test_the_spec_describes_a_model_that_is_missing_or_encrypted(detector, content):
    spec = write_detector(SMALL)
    Path("m.rknn").write_bytes(content) if content else Path("m.rknn").unlink()
    assert codes(check(spec, deploy=detector("bgr"))) == {"channel-order.swapped", "model.unreadable"}
    assert Path("m.rknn").exists() == bool(content)


def test_the_models_own_size_is_what_the_program_is_told(detector):
    spec = write_detector(SMALL)
    write_rknn([((24, 96 // stride, 96 // stride), (0, 1)) for stride in (8, 16, 32)], (96, 96))
    assert {"model.input", "geometry.size"} & codes(check(spec, deploy=detector("cpu")))


def test_what_the_program_saves_changes_no_file(detector, tmp_path_factory, monkeypatch):
    outside = tmp_path_factory.mktemp("elsewhere") / "log.dat"
    outside.write_text("mine")
    monkeypatch.setenv("RESULT", str(outside))
    spec = write_detector(SMALL)
    before = sorted(Path().iterdir())
    assert check(spec, deploy=detector()).verdict == "match"
    assert (outside.read_text(), sorted(Path().iterdir())) == ("mine", before)


@pytest.mark.parametrize(
    ("arch", "tools", "sysroot"),
    [
        ("aarch64", ("aarch64-linux-gnu-gcc", "qemu-aarch64"), None),
        ("armhf", ("arm-linux-gnueabihf-gcc", "qemu-arm"), "/usr/arm-linux-gnueabihf"),
    ],
)
def test_the_boards_own_binary_runs_under_qemu(board_detector, arch, tools, sysroot):
    needs(*tools)
    deploy = f"{board_detector(arch)} m.rknn bgr,zero-copy,heap,no-pad {{ppm}}"
    report = check(write_detector((256, 256)), deploy=deploy, sysroot=sysroot, outputs=True)
    assert codes(report) == {"channel-order.swapped", "mapping.pad"}
    assert "detector.c:" in report.findings[0].location


def test_what_the_boards_binary_lacks_here_gets_the_line_that_brings_it(
    board_detector, tmp_path, monkeypatch
):
    needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
    spec, deploy = write_detector(SMALL), f"{board_detector('aarch64')} m.rknn - {{ppm}}"
    with pytest.raises(SideError, match="does not hold /lib/ld-linux-aarch64"):
        check(spec, deploy=deploy, sysroot=tmp_path)
    qemu = shutil.which("qemu-aarch64")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SideError, match="apt install qemu-user"):
        check(spec, deploy=deploy)
    (tmp_path / "qemu-aarch64").symlink_to(qemu)
    with pytest.raises(SideError, match="apt install gcc-aarch64-linux-gnu"):
        check(spec, deploy=deploy)


def test_a_picture_that_is_lost_at_most_sizes_is_no_match(detector):
    report = check(write_detector((128, 128), "opencv-linear"), deploy=detector("exchanged"))
    assert report.verdict != "match"


def test_a_model_that_a_library_loads_before_main_is_answered_too(sanitized, tmp_path):
    write_sdk(tmp_path / "sdk", None, "rk3588", overwrite=False)
    early = "static rknn_context context;\n__attribute__((constructor)) static void load(void) "
    early += '{ rknn_init(&context, "m.rknn", 0, 0, NULL); }\n'
    source = (PROJECT / "detector.c").read_text().replace("int main(", f"{early}int run(")
    source = source.replace("    rknn_context context;\n", "").replace(
        " || rknn_init(&context, argv[1], 0, 0, NULL) < 0", ""
    )
    Path("own.c").write_text(source)
    Path("main.c").write_text(
        "int run(int, char **);\nint main(int count, char **words) { return run(count, words); }"
    )
    for words in (
        "-shared -fPIC own.c -lrknnrt -lrga -lm -o libown.so",
        f"main.c {tmp_path}/libown.so -o app",
    ):
        subprocess.run(["sdk/bin/cc", *words.split()], check=True)
    report = way_back(spec=write_detector(), deploy="./app m.rknn cpu,no-pad {ppm}")
    assert codes(report) == {"mapping.pad"}


TWO_INPUTS = """
#include "rknn_api.h"
int run(void) {
    rknn_context context;
    rknn_tensor_attr second = {.index = 1};
    rknn_init(&context, "m.rknn", 0, 0, 0);
    return rknn_query(context, RKNN_QUERY_INPUT_ATTR, &second, sizeof second);
}
"""


def test_a_call_that_fits_no_model_is_a_fault_only_if_the_model_is_known():
    write_sdk(Path("sdk"), None, "rk3588", overwrite=False)
    Path("net.c").write_text(TWO_INPUTS)
    Path("main.c").write_text("int run(void); int main(void) { return run(); }")
    build = "sdk/bin/cc -shared -fPIC net.c -Lsdk/lib -lrknnrt -o libnet.so"
    subprocess.run(f"{build} && cc main.c -L. -lnet -Wl,-rpath,$PWD -o app", shell=True, check=True)
    spec = write_detector(SMALL, "opencv-nearest")
    assert codes(check(spec, deploy="./app")) == {"model.call"}
    Path("m.rknn").unlink()
    with pytest.raises(SideError, match=r"make up the model.*no file m\.rknn"):
        check(spec, deploy="./app")


def test_what_lies_only_on_the_board_is_made_up_and_a_wait_for_a_refused_job_is_ended(monkeypatch):
    monkeypatch.setenv("PREPROC_GUARD_TIMEOUT", "2")
    write_sdk(Path("sdk"), None, "rk3588", overwrite=False)
    subprocess.run(["sdk/bin/cc", PROJECT / "folder.c", "-lrknnrt", "-lrga", "-o", "app"], check=True)
    spec = write_spec("", "{height: 64, width: 64}", "{fit: stretch, interpolation: opencv-linear}")
    report = check(spec, deploy="./app", source_size="333x500")
    assert codes(report) >= {"channel-order.swapped", "stride.rga"}
    for words in ("folder /board/images", "labels in /board/labels.txt", "real model's outputs"):
        assert any(words in each for each in report.not_checked)


def build_app(source):
    write_sdk(Path("sdk"), None, "rk3588", overwrite=False)
    Path("main.c").write_text(source)
    subprocess.run(["sdk/bin/cc", "main.c", "-lrknnrt", "-o", "app"], check=True)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("RKNN_QUERY_INPUT_ATTR, &attr, (char *)&attr.w_stride - (char *)&attr", "older than SDK 1.3"),
        ("RKNN_QUERY_DEVICE_MEM_INFO, &attr, sizeof attr", "make up the model's tensors or chip"),
    ],
)
def test_a_program_for_another_runtime_gets_no_verdict(query, cause):
    build_app(
        '#include "rknn_api.h"\nint main(void) { rknn_context npu; rknn_tensor_attr attr = {0};'
        f'rknn_init(&npu, "m.rknn", 0, 0, 0); if (rknn_query(npu, {query})) rknn_destroy(npu);'
        "return rknn_run(npu, 0); }"
    )
    with pytest.raises(SideError, match=cause):
        check("imagenet", deploy="./app")


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ('open("/dev/no-such-screen", O_RDWR) < 0', "opens /dev/no-such-screen, which this machine lacks"),
        ("!digitalRead(3)", "opened no image file"),
    ],
)
def test_a_program_that_needs_the_boards_devices_is_not_told_to_change_its_image(test, cause):
    build_app(
        '#include <wiringPi.h>\n#include <wiringSerial.h>\n#include "rknn_api.h"\nint main(void) {'
        f'if (wiringPiSetup() || serialOpen("/dev/ttyS9", 9600) < 0) return 5; delay(100000);'
        f"return {test} ? 7 : rknn_run(0, 0); }}"
    )
    with pytest.raises(SideError, match=f"(?s)code 7.*{cause}.*second main") as caught:
        check("imagenet", deploy="./app")
    assert "--source-size" not in str(caught.value)
