"""Plant one fault or none in plain decoders, and count how often `check --outputs` names exactly that."""

import argparse
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import preproc_guard

from .cases import DecoderCase, draw_case

TARGET_SHARE, TARGET_RATIO = 0.98, 1.5
_TIMED_EVERY = 5


@dataclass(frozen=True)
class DecoderOutcome:
    index: int
    case: DecoderCase
    codes: set[str]
    verdict: str
    ratio: float | None
    """Of its time to that of the same check without --outputs."""

    @property
    def is_exact(self) -> bool:
        return self.codes == self.case.truth and (bool(self.codes) or self.verdict == "match")


def score(seed: int, index: int) -> DecoderOutcome:
    case, ratio = draw_case(seed, index), None
    with TemporaryDirectory() as folder:
        arguments = case.write(Path(folder))
        os.chdir(folder)
        started = time.perf_counter()
        report = preproc_guard.check(**arguments)
        middle = time.perf_counter()
        if index % _TIMED_EVERY == 0 and not arguments["deploy_takes"]:
            preproc_guard.check(**arguments | {"outputs": False, "onnx": None})
            ratio = (middle - started) / (time.perf_counter() - middle)
        os.chdir(Path(folder).parent)
    return DecoderOutcome(index, case, {each.code for each in report.findings}, report.verdict, ratio)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decoding", description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    options, outcomes = parser.parse_args(), []
    with ProcessPoolExecutor(options.jobs) as pool:
        for each in pool.map(partial(score, options.seed), range(options.cases)):
            outcomes.append(each)
            if not each.is_exact:
                print(f"case {each.index}: {each.verdict}, {sorted(each.codes)} for {each.case}", flush=True)
    right, faulty = (
        [each for each in outcomes if bool(each.case.truth) == wanted] for wanted in (False, True)
    )
    exact, alarms = sum(each.is_exact for each in outcomes), sum(each.verdict == "mismatch" for each in right)
    passed = sum(each.verdict == "match" and not each.codes for each in faulty)
    print(f"Seed {options.seed}: {exact} of {len(outcomes)} exact (target: {TARGET_SHARE:.0%}).")
    print(
        f"Errors on right decoders: {alarms} of {len(right)}. Faulty ones passed in silence: "
        f"{passed} of {len(faulty)}."
    )
    medians = []
    for name, group in (("right", right), ("faulty", faulty)):
        if ratios := [each.ratio for each in group if each.ratio]:
            medians.append(statistics.median(ratios))
            print(
                f"Time over a plain check, {len(ratios)} {name} decoders: median {medians[-1]:.2f}, "
                f"at most {max(ratios):.2f}."
            )
    return int(exact < TARGET_SHARE * len(outcomes) or alarms > 0 or max(medians, default=0) > TARGET_RATIO)


if __name__ == "__main__":
    raise SystemExit(main())
