"""Checking a C++ program, beside checking the same pipeline as a Python script. The target is a ratio of 2.

Run: python -m benchmarks.application_speed. It needs g++ and libopencv-dev.
"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.script_speed import FILE, PREPARE

TARGET_RATIO = 2.0
REPEATS = 5
PROGRAM = """
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include "rknn_api.h"

int main(int, char **argv) {
    rknn_context npu;
    rknn_init(&npu, argv[1], 0, 0, nullptr);
    cv::Mat bgr = cv::imread(argv[2]), canvas(640, 640, CV_8UC3, cv::Scalar::all(114));
    double ratio = std::min(640.0 / bgr.rows, 640.0 / bgr.cols);
    cv::Size size(cvRound(bgr.cols * ratio), cvRound(bgr.rows * ratio));
    cv::resize(bgr, canvas(cv::Rect({(640 - size.width) / 2, (640 - size.height) / 2}, size)), size);
    cv::cvtColor(canvas, canvas, cv::COLOR_BGR2RGB);
    rknn_input input = {0, canvas.data, 640 * 640 * 3, 0, RKNN_TENSOR_UINT8, RKNN_TENSOR_NHWC};
    rknn_inputs_set(npu, 1, &input);
    return rknn_run(npu, nullptr);
}
"""
LIBRARIES = ["-lrknnrt", "-lopencv_core", "-lopencv_imgproc", "-lopencv_imgcodecs"]


def seconds(command: list[str], folder: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> int:
    tool = [sys.executable, "-m", "preproc_guard"]
    check = [*tool, "check", "yolov8", "--deploy"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as caches:
        os.environ["XDG_CACHE_HOME"] = caches
        Path(folder, "infer.py").write_text(PREPARE + FILE)
        Path(folder, "app.cc").write_text(PROGRAM)
        seconds([*tool, "mock-sdk", "sdk"], folder)
        build = ["sdk/bin/c++", "-O2", "-I/usr/include/opencv4", "app.cc", *LIBRARIES, "-o", "app"]
        subprocess.run(build, cwd=folder, check=True)
        script, program = [*check, shlex.join([sys.executable, "infer.py"])], [*check, "./app m.rknn {image}"]
        rounds = [
            [
                seconds(each, folder)
                for each in (script, program, ["env", f"XDG_CACHE_HOME={caches}/{at}", *program])
            ]
            for at in range(REPEATS)
        ]
    python, warm, cold = map(statistics.median, zip(*rounds, strict=True))
    print("| check of | time | ratio |\n|---|---|---|")
    rows = {"the script": python, "the program": warm, "the program, compiling the mocks first": cold}
    for name, taken in rows.items():
        print(f"| {name} | {taken:.1f} s | {taken / python:.2f} |")
    return int(cold > TARGET_RATIO * python)


if __name__ == "__main__":
    sys.exit(main())
