"""What finding the faulty line adds to a check. The target is 20%.

Run: python -m benchmarks.fixing.tracing_speed
"""

import os
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.fixing.scripts import generate
from preproc_guard.api import checking

TARGET, SCRIPTS = 0.2, 12


def added_share(seed: int, start_up: str) -> float:
    project, here = generate(seed), Path.cwd()
    locate, spent = vars(checking)["locate"], []

    def timed(*arguments: Any) -> Any:
        started = time.perf_counter()
        result = locate(*arguments)
        spent.append(time.perf_counter() - started)
        return result

    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, content in project.files.items():
            Path(name).write_bytes(
                content.replace(b"import cv2", start_up.encode() + b"import cv2", name == "infer.py")
            )
        with patch.object(checking, "locate", timed):
            started = time.perf_counter()
            checking.check(project.preset, deploy="python infer.py", convert="python convert.py")
            whole = time.perf_counter() - started
        os.chdir(here)
    return sum(spent) / (whole - sum(spent))


def main() -> int:
    print("| script | median | worst |\n|---|---|---|")
    worst = 0.0
    for name, start_up in (("as generated", ""), ("2 s to start", "import time; time.sleep(2); ")):
        shares = [added_share(seed, start_up) for seed in range(SCRIPTS)]
        print(f"| {name} | {statistics.median(shares):.0%} | {max(shares):.0%} |")
        worst = max(worst, *shares)
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
