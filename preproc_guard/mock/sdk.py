"""The folder that `mock-sdk` writes: the mocks, their headers, and compilers that lead a build to them."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from preproc_guard.errors import SideError
from preproc_guard.files import refuse_to_overwrite, replacing
from preproc_guard.mock.building import HARNESS, NATIVE, place_libraries
from preproc_guard.mock.machines import Processor
from preproc_guard.mock.rga import limits_of

TOOLCHAIN = "toolchain.cmake"
_FILES = Path(__file__).with_name("sdk_files")
PLAIN_PROJECT = "plain"
_RGA_HEADERS = (
    *(f"im2d{each}.h" for each in ("", "_type", "_buffer", "_common", "_single", "_task")),
    *("im2d.hpp", "rga.h", "drmrga.h", "RgaApi.h", "RgaUtils.h"),
)
# Other names under which projects include the mocks' headers.
_ALIASES = {
    **dict.fromkeys(_RGA_HEADERS, "rga/im2d.h"),
    **{f"rga/{name}": "im2d.h" for name in _RGA_HEADERS[1:]},
    **{f"{folder}/rknn_api.h": "../rknn_api.h" for folder in ("rknn", "rockchip")},
    **dict.fromkeys(("wiringSerial.h", "softPwm.h"), "wiringPi.h"),
}
_PLACES = {
    "compile.sh": "bin/",
    "CMakeLists.txt": f"{PLAIN_PROJECT}/",
    "opencv.hpp": "include/first/opencv2/",
    "log.h": "include/android/",
    **dict.fromkeys(("arm_neon.h", "implied.h", "rknn_matmul_api.h", "wiringPi.h"), "include/"),
    **dict.fromkeys(("librga.pc", "opencv.pc"), "lib/pkgconfig/"),
}
HEADERS = frozenset(
    [*_ALIASES, "rknn_api.h", "rknn_matmul_api.h", "rga/im2d.h", "android/log.h", "wiringPi.h"]
)
"""Those that a program finds in the SDK."""
_SCRIPT = b"#!/bin/sh"
# As Rockchip's CMake files name them.
_SOC_NAMES = {"rk3562": "rk356x", "rk3566": "rk356x", "rk3568": "rk356x", "rk3588s": "rk3588"}


def write_sdk(folder: Path, arch: str | None, platform: str, overwrite: bool) -> None:
    """Nothing is written if a file that holds something else is in the way."""
    files = {folder / name: content for name, content in _contents(arch, platform)}
    for path, content in files.items():
        if not overwrite and not (path.is_file() and path.read_bytes() == content):
            refuse_to_overwrite(path)
    for path, content in files.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
            if content.startswith(_SCRIPT):
                draft.chmod(0o755)


def _contents(arch: str | None, platform: str) -> Iterator[tuple[str, bytes]]:
    machine = Processor.named(arch)
    with TemporaryDirectory(prefix="preproc-guard-") as built:
        place_libraries(machine, Path(built))
        yield from ((f"lib/{f.name}", f.read_bytes()) for f in Path(built).iterdir() if f.name != HARNESS)
    yield "lib/rga-limits", limits_of(platform)
    describer = shlex.join([sys.executable, "-m", "preproc_guard.mock.describing", platform])
    yield "lib/describe-model", _script(f"exec {describer}")
    yield "include/rknn_api.h", (NATIVE / "include/rknn_api.h").read_bytes()
    yield "include/rga/im2d.h", (NATIVE / "include/im2d.h").read_bytes()
    yield from ((f"include/{name}", f'#include "{own}"\n'.encode()) for name, own in _ALIASES.items())
    yield from ((_PLACES.get(f.name, "") + f.name, f.read_bytes()) for f in _FILES.iterdir())
    # Projects choose their libraries' folder by the compiler's name.
    prefix, cpp = f"{arch}-" if arch else "", [f"{machine.arch.triplet}-g++" if machine.arch else "c++"]
    with suppress(SideError):  # A project in C needs none.
        cpp = machine.compiler(is_cpp=True)
    for name, compiler in (("cc", machine.compiler()), ("c++", cpp)):
        yield f"bin/{prefix}{name}", _script(f'set -- {shlex.join(compiler)} "$@"\n. "${{0%/*}}/compile.sh"')
    settings = {"PREFIX": prefix, "ARCH": arch or "", "SOC": _SOC_NAMES.get(platform, platform)}
    yield "settings.cmake", "".join(f'set(MOCK_SDK_{k} "{v}")\n' for k, v in settings.items()).encode()


def _script(lines: str) -> bytes:
    return _SCRIPT + f"\n{lines}\n".encode(errors="surrogateescape")
