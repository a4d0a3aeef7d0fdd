"""llvm-mca's estimates for the generated C's hot loops, with NEON and in plain C. Nothing is timed.

python -m benchmarks.arm_cycles [--llvm-mca llvm-mca-19] [--only WORDS]

Needs gcc for aarch64 and armhf, qemu-user, and llvm-mca 17 or later. The estimates take every load to hit
the first cache and every branch to be predicted, so a board will be slower.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass

from benchmarks.arm_cycles.loops import LOOPS
from benchmarks.arm_cycles.tracing import AARCH64, ARMV7, Architecture, executed


@dataclass(frozen=True)
class Core:
    name: str
    architecture: Architecture
    stand_in: str | None = None
    """A similar core, for when LLVM has no model that llvm-mca can use."""


CORES = [
    Core("cortex-a76", AARCH64),
    # Derived from the A76, and unlike it has a model of its own.
    Core("neoverse-n1", AARCH64),
    Core("cortex-a55", AARCH64),
    # The A9 runs out of order, unlike the A7. The model of the in-order R52 lacks most of NEON.
    Core("cortex-a7", ARMV7, "cortex-a9"),
]
BUILDS = [(), ("-DPREPROCESS_NO_SIMD",)]


def analyse(mca: str, architecture: Architecture, cpu: str, lines: list[str], *views: str) -> str:
    """Raises CalledProcessError if there is no model."""
    triple = architecture.triple.replace("arm-", "armv7a-")
    command = [mca, f"-mtriple={triple}", f"-mcpu={cpu}", "-mattr=+neon", "-iterations=1", "-all-views=0"]
    source = "\n".join(lines) + "\n"
    return subprocess.run([*command, *views], input=source, capture_output=True, text=True, check=True).stdout


def choose_model(mca: str, core: Core) -> str:
    """Says whose model LLVM uses, which shows in the names of its execution units."""
    for cpu in filter(None, (core.name, core.stand_in)):
        try:
            report = analyse(mca, core.architecture, cpu, ["b ."], "-resource-pressure")
        except subprocess.CalledProcessError:
            print(f"{cpu}: LLVM has no model that llvm-mca can use.")
            continue
        model = re.findall(r"- (?:Cortex)?(\w+?)Unit", report)[0]
        is_own = core.name.endswith(model.lower())
        print(f"{core.name}: {'its own model' if is_own else f'the {model} model stands in'}.")
        return cpu
    sys.exit(f"{mca} cannot estimate {core.name}.")


def cycles(mca: str, architecture: Architecture, cpu: str, lines: list[str]) -> int:
    try:
        report = analyse(mca, architecture, cpu, lines, "-summary-view")
    except subprocess.CalledProcessError as error:
        sys.exit(error.stderr[:1000])
    # Older versions drop what they cannot read, and go on.
    if int(re.findall(r"Instructions: +(\d+)", report)[0]) != len(lines):
        sys.exit(f"{mca} left instructions out for {cpu}.")
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--llvm-mca", default="llvm-mca", metavar="PROGRAM")
    parser.add_argument("--only", default="", metavar="WORDS", help="the loops with these in their name")
    options = parser.parse_args()
    mca = options.llvm_mca
    print(re.findall(r".*LLVM version.*", subprocess.check_output([mca, "--version"], text=True))[0].strip())
    models = {core: choose_model(mca, core) for core in CORES}
    print("\nEstimated cycles for each pixel that the loop makes: NEON (plain C)")
    print(" " * 28 + "".join(f"{core.name:>16}" for core in CORES))
    for loop in (loop for loop in LOOPS if options.only in loop.name):
        traces = {each: [executed(loop, each, flags) for flags in BUILDS] for each in (AARCH64, ARMV7)}
        cells = []
        for core, cpu in models.items():
            neon, plain = (
                cycles(mca, core.architecture, cpu, lines) / loop.pixels
                for lines in traces[core.architecture]
            )
            cells.append(f"{neon:.1f} ({plain:.1f})")
        print(f"{loop.name:28}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
