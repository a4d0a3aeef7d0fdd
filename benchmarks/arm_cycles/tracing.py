"""Which instructions a loop executes, in order.

A run under qemu finds the inner loops and their counts, however the compiler unrolled or nested them.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.arm_cycles.loops import Loop
from preproc_guard.codegen.c import generate


@dataclass(frozen=True)
class Architecture:
    triple: str
    qemu: str
    flags: tuple[str, ...] = ()


AARCH64 = Architecture("aarch64-linux-gnu", "qemu-aarch64")
# Not Thumb, whose conditional blocks cannot be assembled again from a trace.
ARMV7 = Architecture("arm-linux-gnueabihf", "qemu-arm", ("-marm", "-mcpu=cortex-a7", "-mfpu=neon-vfpv4"))
# The setting was renamed in qemu 8.1.
_ONE_AT_A_TIME = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}


def executed(loop: Loop, architecture: Architecture, flags: tuple[str, ...]) -> list[str]:
    """Without those of the C library."""
    with TemporaryDirectory() as folder:

        def run(*command: str) -> str:
            environment = os.environ | _ONE_AT_A_TIME
            return subprocess.check_output(command, cwd=folder, env=environment, text=True)

        for name, text in generate(loop.spec).items():
            Path(folder, name).write_text(text)
        tool, (width, height) = architecture.triple, loop.source
        defines = (f"-DCALL={loop.call}", f"-DSOURCE_WIDTH={width}", f"-DSOURCE_HEIGHT={height}")
        driver = str(Path(__file__).with_name("driver.c"))
        run(f"{tool}-gcc", "-O2", "-I.", *architecture.flags, *flags, *defines, "-c", driver)
        run(f"{tool}-gcc", "-static", "driver.o", "-o", "driver")
        run(architecture.qemu, "-d", "exec,nochain", "-D", "log", "./driver")
        own = set(re.findall(r" [tT] (\S+)", run(f"{tool}-nm", "driver.o"))) - {"main"}
        steps = re.findall(r"\[\w+/(\w+)/.*\] (\S+)", Path(folder, "log").read_text())
        listing = run(f"{tool}-objdump", "-d", "--no-show-raw-insn", "driver")
    text_at = {int(at, 16): text for at, text in re.findall(r"(?m)^ *(\w+):\t(.*)", listing)}
    marks = [index for index, (_, function) in enumerate(steps) if function == "mark"]
    between = steps[marks[0] : marks[-1]]
    lines = (text_at[int(at, 16)] for at, function in between if function in own and function != "mark")
    return [part for line in lines for part in _for_mca(line)]


def _for_mca(line: str) -> list[str]:
    line = re.sub(r"\s(//|@|;)\s.*", "", line)
    line = re.sub(r"\w+ <.*>", ".", line)
    # The 32-bit model lacks moves of several registers at once, and vswp.
    if moved := re.match(r"v(push|pop|stm|ldm).*\{d(\d+)(?:-d(\d+))?\}", line):
        operation = "vstr" if moved[1] in ("push", "stm") else "vldr"
        return [f"{operation} d{n}, [sp]" for n in range(int(moved[2]), int(moved[3] or moved[2]) + 1)]
    if moved := re.match(r"(push|pop|stm|ldm).*\{(.*)\}", line):
        operation = "str" if moved[1] in ("push", "stm") else "ldr"
        return [f"{operation} {register}, [sp]" for register in moved[2].split(", ")]
    line = line.replace("vswp", "vtrn.32")
    # llvm-mca charges 100 cycles for a call, whose body is in the trace already.
    return [re.sub(r"^blx?\t", "b\t", line)]
