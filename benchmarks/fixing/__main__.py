"""`check`'s lines and `fix --write` on generated scripts. The targets are 95%, 90%, and none made worse.

Run: python -m benchmarks.fixing [COUNT] [FIRST_SEED]
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.fixing.judging import judge
from benchmarks.fixing.scripts import generate
from preproc_guard.parallel import usable_cores

# Two resamplers of one class differ by under a level. A drawn line is 2 px thick, and a model pixel is 1.7.
_SAME_LEVELS, _SAME_PIXELS = 0.5, 5


class Result(NamedTuple):
    lines: list[bool]
    is_fixed: bool
    is_worse: bool
    notes: list[str]


def run(seed: int) -> Result:
    project = generate(seed)
    with TemporaryDirectory() as name:
        folder = Path(name)
        for file, content in project.files.items():
            (folder / file).write_bytes(content)
        before = judge(folder, project.preset)
        sides = [project.preset, "--deploy", "python infer.py", "--convert", "python convert.py", "--json"]
        sides += ["--outputs"] * (project.preset == "yolov8")
        checked, fixed = (
            json.loads(
                subprocess.run(
                    [sys.executable, "-m", "preproc_guard", *command, *sides],
                    cwd=folder,
                    capture_output=True,
                    check=False,
                ).stdout
                or "{}"
            )
            for command in (["check"], ["fix", "--write"])
        )
        after = judge(folder, project.preset)
    errors = [each for each in checked.get("findings", ()) if each["severity"] == "error"]
    lines = [each["location"] in project.lines.get(each["family"], ()) for each in errors]
    notes = [
        f"{each['code']} at {each['location']}, not {project.lines.get(each['family'])}"
        for each, is_right in zip(errors, lines, strict=True)
        if not is_right
    ]
    notes += [f"{each['code']}: {each['reason']}" for each in fixed.get("withheld", ())]
    is_fixed = (
        fixed.get("verdict") == "match" and after.levels < _SAME_LEVELS and after.pixels <= _SAME_PIXELS
    )
    is_worse = after.levels > before.levels + _SAME_LEVELS or after.pixels > max(before.pixels, _SAME_PIXELS)
    is_worse |= before.keeps_colours > after.keeps_colours
    return Result(
        lines,
        is_fixed,
        is_worse,
        notes + [f"{fixed.get('verdict')}: {before} became {after}"] * (is_worse or not is_fixed),
    )


def main(count: int = 100, first: int = 0) -> int:
    seeds, results = range(first, first + count), []
    with ThreadPoolExecutor(usable_cores()) as pool:
        for seed, result in zip(seeds, pool.map(run, seeds), strict=True):
            results.append(result)
            for note in result.notes:
                print(f"seed {seed}: {note}", flush=True)
    lines = [each for result in results for each in result.lines]
    fixed, worse = sum(each.is_fixed for each in results), sum(each.is_worse for each in results)
    print(f"right line: {sum(lines)} of {len(lines)}; fixed: {fixed} of {count}; made worse: {worse}")
    return int(sum(lines) < 0.95 * len(lines) or fixed < 0.9 * count or worse > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
