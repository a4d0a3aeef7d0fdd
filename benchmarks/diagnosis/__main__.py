"""Plant faults in real pipelines, and count how often `check` names exactly those."""

import argparse
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from . import tables
from .photos import find_photos
from .scoring import Outcome, missed_targets, score


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.diagnosis", description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--only", type=int, metavar="INDEX", help="run one pair, and print it")
    parser.add_argument("--show-misses", action="store_true", help="print faults and findings")
    parser.add_argument("--photos", type=Path, metavar="DIR", help="for the baselines")
    options = parser.parse_args(argv)
    if options.pairs < 1 or options.jobs < 1:
        parser.error("--pairs and --jobs must be at least 1")
    if not find_photos(options.photos):
        parser.error(f"no JPEG or PNG file in {options.photos}")
    return options


def _run(score_one: Callable[[int], Outcome], pairs: int, jobs: int) -> Iterator[Outcome]:
    if jobs == 1:
        yield from map(score_one, range(pairs))
        return
    # The workers already fill the cores. They are spawned since torch does not survive a fork.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        yield from pool.map(score_one, range(pairs))


def main(argv: Sequence[str] | None = None) -> int:
    options = _parse(argv)
    photos = find_photos(options.photos)
    score_one = partial(score, options.seed, photos)
    if options.only is not None:
        outcome = score_one(options.only)
        print(tables.describe(outcome))
        for name, value in outcome.pair.check_arguments(None).items():
            if value is not None:
                print(f"{name} = {value}")
        return 0 if outcome.exact else 1

    outcomes = []
    for outcome in _run(score_one, options.pairs, options.jobs):
        outcomes.append(outcome)
        if options.show_misses and not outcome.exact:
            print(tables.describe(outcome), end="\n\n", flush=True)
    print(f"{len(outcomes)} pairs, seed {options.seed}.")
    print(f"A baseline objects when any of {len(photos)} photos crosses its limit.")
    for table in (tables.summary, tables.by_kind, tables.by_code):
        print(f"\n{table(outcomes)}")
    missed = missed_targets(outcomes)
    for target in missed:
        print(f"\nTarget missed: {target}")
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
