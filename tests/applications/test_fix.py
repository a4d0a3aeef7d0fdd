"""`fix` for C: edits that a rebuild confirms."""

import subprocess
from pathlib import Path

from preproc_guard import check
from preproc_guard.mock.sdk import write_sdk
from tests.applications.conftest import PROJECT, write_detector
from tests.repair.conftest import added, fix

DECLARED = (
    "rknn_input input = {0, malloc(attr.n_elems), attr.n_elems, 0, RKNN_TENSOR_UINT8, RKNN_TENSOR_NHWC};"
)
FAULTY = """rknn_input input = {0};
    input.buf = malloc(attr.n_elems);
    input.size = attr.n_elems;
    /* input.fmt = RKNN_TENSOR_UNDEFINED; */
    input.fmt = RKNN_TENSOR_NCHW;"""


def test_fields_and_the_pad_are_patched_and_called_unverified():
    write_sdk(Path("sdk"), None, "rk3588", overwrite=False)
    source = (PROJECT / "detector.c").read_text().replace(DECLARED, FAULTY)
    source = source.replace('    if (has("nchw")) input.fmt = RKNN_TENSOR_NCHW;\n', "")
    Path("app.c").write_text(
        source.replace('memset(to, has("black") ? 0 : 114', "int pad_value = 128;\n    memset(to, pad_value")
    )
    build = ["sdk/bin/cc", "app.c", "-lrknnrt", "-lrga", "-lm", "-o", "app"]
    subprocess.run(build, check=True)
    arguments = {"spec": write_detector((128, 256)), "deploy": "./app m.rknn - {ppm}"}
    report = fix(arguments, write=True)
    assert added(report) == [
        "int pad_value = 114;",
        "input.fmt = RKNN_TENSOR_NHWC;",
        "input.type = RKNN_TENSOR_UINT8;",
    ]
    assert (report.exit_code, report.fixed, len(report.unverified)) == (1, (), 3)
    subprocess.run(build, check=True)
    assert check(**arguments).verdict == "match"
