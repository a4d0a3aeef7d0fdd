"""Check every pair of presets, and specs against their own generated code. Nothing may be unexplained."""

import argparse
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hypothesis import HealthCheck, Phase, given, seed, settings

import preproc_guard
from preproc_guard.spec.loading import preset_names, preset_text
from preproc_guard.spec.model import CheckSettings, Spec
from preproc_guard.spec.writing import spec_to_yaml
from tests.spec_strategies import specs

_DRIVER = Path(__file__).parents[2] / "tests/c/dump.c"


def _objections(train: str, **arguments: Any) -> list[str]:
    report = preproc_guard.check(train, **arguments)
    is_own = arguments["deploy"] not in preset_names()
    found = [
        each
        for each in report.findings
        if each.family == "unexplained" or (is_own and each.severity == "error")
    ]
    return [*(f"{each.code}: {each.summary}" for each in found), *report.undecided]


def _between(presets: tuple[str, str]) -> list[str]:
    return [f"{' against '.join(presets)}: {each}" for each in _objections(presets[0], deploy=presets[1])]


def _emit(spec: Path, form: str, output: Path) -> bool:
    """False where the form cannot hold the spec, such as standalone Python with one of torch's resamplers."""
    command = [sys.executable, "-m", "preproc_guard", "emit", str(spec), "--to", form, "-o", str(output)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(f"Not emitted as {form}: {' '.join(result.stderr.split())}", flush=True)
    return result.returncode == 0


def _against_its_own_code(text: str) -> list[str]:
    with TemporaryDirectory() as folder:
        spec, program, sides = Path(folder, "spec.yaml"), f"{folder}/dump", {}
        spec.write_text(text)
        if _emit(spec, "python", Path(folder, "preprocess.py")):
            sides["Python"] = f"{folder}/preprocess.py:preprocess_image"
        if _emit(spec, "c", Path(folder)):
            subprocess.run(
                ["cc", "-O1", f"-I{folder}", "-o", program, _DRIVER, f"{folder}/preprocess.c"], check=True
            )
            sides["C"] = f"{program} {{bgr}} {{width}} {{height}} {{output}}"
        config = preproc_guard.load(spec).rknn_config()
        npu = {name: config[name] for name in ("mean_values", "std_values")}
        found = []
        for name, side in sides.items():
            try:
                found += [f"{name}: {each}" for each in _objections(str(spec), deploy=side, **npu)]
            except preproc_guard.PreprocGuardError as error:
                found.append(f"{name}: {error}")
        return [*found, text] if found else []


def _random_specs(count: int, number: int) -> list[str]:
    texts: dict[str, None] = {}

    @seed(number)
    @settings(
        max_examples=5 * count,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    @given(specs(min_side=32, max_side=256))
    def draw(spec: Spec) -> None:
        texts[spec_to_yaml(spec.model_copy(update={"check": CheckSettings()}))] = None

    draw()
    # Hypothesis makes neighbouring examples alike.
    return list(texts)[::5]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.diagnosis.own_sides", description=__doc__)
    parser.add_argument("--specs", type=int, default=40, help="random ones, beside the presets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-pairs", action="store_true")
    options = parser.parse_args()
    pairs = [] if options.no_pairs else list(permutations(preset_names(), 2))
    texts = [*map(preset_text, preset_names()), *_random_specs(options.specs, options.seed)]
    with ProcessPoolExecutor() as pool:
        misses = [
            each for each in (*pool.map(_between, pairs), *pool.map(_against_its_own_code, texts)) if each
        ]
    for miss in misses:
        print(*miss, sep="\n", end="\n\n")
    print(
        f"{len(pairs)} pairs of presets, and {len(texts)} specs against their own code: {len(misses)} missed."
    )
    return 1 if misses else 0


if __name__ == "__main__":
    raise SystemExit(main())
