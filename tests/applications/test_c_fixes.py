"""The C in a geometry fix computes what the spec does."""

import subprocess

from preproc_guard import load
from preproc_guard.explain.geometry_fixes import C, geometry_lines
from preproc_guard.probes.probe import STANDARD_SIZES
from preproc_guard.spec.geometry import plan_geometry

SHOW = r'printf("%d %d %d %d\n", new_w, new_h, left, top);'


def test_it_compiles_and_gives_the_specs_sizes_and_offsets():
    blocks, expected = [], []
    for name in ("yolov8", "yolox", "imagenet", "clip", "ppocr-rec", "retinaface"):
        spec = load(name).spec
        lines = "\n".join(geometry_lines(spec.resize, spec.size, C))
        for width, height in STANDARD_SIZES:
            blocks.append(f"{{int w = {width}, h = {height};\n{lines}\n{SHOW}}}")
            plan = plan_geometry(spec.resize, spec.size, width, height)
            expected.append(f"{plan.x.resized} {plan.y.resized} {abs(plan.x.offset)} {abs(plan.y.offset)}")
    source = f"#include <math.h>\n#include <stdio.h>\nint main(void) {{{''.join(blocks)}}}"
    subprocess.run(
        ["cc", "-Wall", "-Werror", "-xc", "-", "-lm", "-o", "sizes"], input=source.encode(), check=True
    )
    assert (
        subprocess.run(["./sizes"], capture_output=True, text=True, check=True).stdout.splitlines()
        == expected
    )
