"""What really ran. Only this module may say "on device", and only on the evidence that a run recorded.

Host preprocessing ran on device if the device tree names a Rockchip SoC, and Python is an ARM build that
is not emulated. The NPU's stages did if the process also had Rockchip's runtime library mapped and a
`/dev/rknpu` or `/dev/dri` node open, and a driver version was found.
"""

import re
from dataclasses import dataclass

from preproc_guard.records import Record

_SOC = re.compile(r"rockchip,(r[kv]\d{4}[a-z]?)")


class Machine(Record):
    compatible: list[str]
    model: str | None
    architecture: str
    emulated: bool
    kernel: str
    python: str
    libraries: dict[str, str]


class Npu(Record):
    runtime: str | None
    driver: str | None
    library: str | None
    node: str | None


@dataclass(frozen=True)
class RunOrigin:
    machine: Machine
    npu: Npu | None

    @property
    def soc(self) -> str | None:
        return next((found[1] for found in map(_SOC.fullmatch, self.machine.compatible[::-1]) if found), None)

    @property
    def is_board(self) -> bool:
        machine = self.machine
        return bool(self.soc) and machine.architecture.startswith(("aarch64", "arm")) and not machine.emulated

    @property
    def is_npu(self) -> bool:
        npu = self.npu
        return self.is_board and npu is not None and bool(npu.library and npu.node and npu.driver)

    @property
    def host_place(self) -> str:
        if self.is_board:
            return f"on device ({self.soc})"
        kind = (
            "an emulated" if self.machine.emulated else "an" if self.machine.architecture[:1] in "ax" else "a"
        )
        return f"on {kind} {self.machine.architecture} machine, not a Rockchip board"

    @property
    def npu_place(self) -> str:
        return f"on device ({self.soc})" if self.is_npu else "in an RKNNLite with no sign of an NPU behind it"

    @property
    def versions(self) -> str:
        machine, npu = self.machine, self.npu
        stated = {"kernel": machine.kernel, "Python": machine.python}
        stated |= sorted(machine.libraries.items())
        if npu:
            stated |= {"NPU driver": npu.driver or "unknown", "runtime": npu.runtime or "unknown"}
        return ", ".join(
            filter(None, [machine.model, *(f"{name} {value}" for name, value in stated.items())])
        )
