"""What `scan` takes on a repository of 10,000 files. The target is under 5 s.

Run: python -m benchmarks.scan_speed
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_SECONDS = 5.0
REPEATS = 3
FILES = 10_000
EXAMPLES = 50
FILLER = "".join(
    f"def step_{at}(x, scale=2):\n    return [v * scale + {at} for v in x]\n\n" for at in range(100)
)
EXAMPLE = {
    "engine.py": "from rknnlite.api import RKNNLite\ndef infer(x):\n    return RKNNLite().inference([x])\n",
    "main.py": "import sys, cv2\nfrom engine import infer\ninfer(cv2.imread(sys.argv[1]))\n",
    "convert.py": "from rknn.api import RKNN\nr = RKNN()\nr.config()\nr.load_onnx('m.onnx')\nr.build()\n",
    "data.py": "val = Compose([Resize(256), ToTensor()])\n",
}
# The other files, in turn.
MIXES = {
    "a data set": (".jpg", ".txt"),
    "mixed": (".py", ".cpp", ".h", ".md", ".yaml", ".json", ".jpg", ".txt"),
    "all Python": (".py",),
}


def write_repository(root: Path, suffixes: tuple[str, ...]) -> None:
    files = {f"examples/{at}/{name}": code for at in range(EXAMPLES) for name, code in EXAMPLE.items()}
    for at in range(FILES - len(files)):
        files[f"lib/part{at // 100}/file{at}{suffixes[at % len(suffixes)]}"] = f"import os, file{at // 2}\n"
    for name, code in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(code + FILLER)


def seconds(folder: str) -> float:
    started = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-m", "preproc_guard", "scan", folder, "--json"])
    assert len(json.loads(printed)["checks"]) == EXAMPLES
    return time.perf_counter() - started


def main() -> int:
    print("| the other files | time |\n|---|---|")
    worst = 0.0
    for name, suffixes in MIXES.items():
        with tempfile.TemporaryDirectory() as folder:
            write_repository(Path(folder), suffixes)
            median = statistics.median(seconds(folder) for _ in range(REPEATS))
        print(f"| {name} | {median:.1f} s |")
        worst = max(worst, median)
    return int(worst > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
