"""Compiling generated C, and feeding it frames through tests/c/frames.c."""

import io
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from preproc_guard.codegen.c import generate
from preproc_guard.runtime.fitting import pixel_type
from preproc_guard.spec.model import Spec

DRIVERS = Path(__file__).parent / "c"
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wvla", "-Wundef", "-Werror"]
SANITIZE = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
CORTEX_A7 = ["-mcpu=cortex-a7", "-mfpu=neon-vfpv4", "-mfloat-abi=hard"]
COMPILERS = {
    "native": ["gcc", "-std=c99", "-O2"],
    "plain": ["gcc", "-std=c99", "-O0", "-DPREPROCESS_NO_SIMD"],
    "sanitized": ["gcc", "-std=c99", "-O0", *SANITIZE],
    "c++": ["g++", "-x", "c++", "-std=c++11", "-O2"],
    # GNU C fuses multiplications with additions wherever it can, and is what users build with.
    "aarch64": ["aarch64-linux-gnu-gcc", "-std=gnu99", "-O2", "-static"],
    "armv7": ["arm-linux-gnueabihf-gcc", "-std=gnu99", "-O2", "-static", *CORTEX_A7],
}
# qemu's default processor would accept instructions that the boards lack.
EMULATORS = {"aarch64": ["qemu-aarch64"], "armv7": ["qemu-arm", "-cpu", "cortex-a7"]}
FORMATS = {"rgb": 1, "bgr": 2, "gray": 3}
UNTOUCHED = 0xA5
BOX = (41.5, 3.25, 7.0, 900.0)


@dataclass(frozen=True)
class Request:
    pixels: np.ndarray
    color: str
    row_gap: int = 0
    output_gap: int = 0


@dataclass(frozen=True)
class Answer:
    array: np.ndarray
    box: np.ndarray
    point: np.ndarray


def make_spec(resize, **fields):
    """Small, with sides that are a multiple of no vector's width."""
    plain = {"version": 1, "size": {"height": 37, "width": 53}, "color": "rgb", "normalize": {"units": "0-1"}}
    return Spec.model_validate(plain | fields | {"resize": resize})


def write_sources(spec, folder, name="preprocess"):
    for file, text in generate(spec, name=name).items():
        (folder / file).write_text(text)
    return folder / f"{name}.c"


def run(command, **options):
    done = subprocess.run(command, capture_output=True, check=False, **options)
    assert done.returncode == 0 and not done.stderr, done.stderr.decode()
    return done.stdout


def compile_command(kind, folder):
    return [*COMPILERS[kind], *WARNINGS, f"-I{folder}", f"-I{DRIVERS}"]


def launcher(kind, program):
    return [*EMULATORS.get(kind, []), str(program)]


def build(spec, folder, kind, driver="frames.c", flags=(), defines=()):
    """The command that runs the driver. No library is linked, not even libm. A folder serves one spec."""
    command, compiled = compile_command(kind, folder), folder / f"{kind}.o"
    if not compiled.exists():
        run([*command, *defines, "-c", write_sources(spec, folder), "-o", compiled])
    program = folder / f"{Path(driver).stem}-{kind}"
    run([*command, DRIVERS / driver, "-x", "none", compiled, *flags, "-o", program])
    return launcher(kind, program)


def feed(command, spec, requests):
    """All that the driver wrote."""
    return run(command, input=b"".join(_encoded(request, spec) for request in requests))


def answers(written, spec, requests):
    """One for each request, and None where it was refused."""
    dtype = np.float32 if spec.rknn.normalize_on == "host" else pixel_type(spec)
    stream, found = io.BytesIO(written), []
    for request in requests:
        if stream.read(4) != bytes(4):
            found.append(None)
            continue
        mapped = np.frombuffer(stream.read(24), np.float32)
        shape = (spec.size.height, spec.size.width + request.output_gap, spec.channels)
        rows = np.frombuffer(stream.read(np.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(shape)
        assert set(rows[:, spec.size.width :].tobytes()) <= {UNTOUCHED}
        found.append(Answer(rows[:, : spec.size.width], mapped[:4], mapped[4:]))
    assert not stream.read()
    return found


def prepared(command, spec, requests):
    return answers(feed(command, spec, requests), spec, requests)


def _encoded(request, spec):
    height, width = request.pixels.shape[:2]
    rows = np.pad(request.pixels.reshape(height, -1), ((0, 0), (0, request.row_gap)), constant_values=77)
    stride = rows.shape[1] if request.row_gap else 0
    w_stride = spec.size.width + request.output_gap if request.output_gap else 0
    heading = struct.pack("=5i4f", width, height, stride, FORMATS[request.color], w_stride, *BOX)
    return heading + rows.tobytes()[: rows.size - request.row_gap]


def random_requests(seed, count, largest):
    """Noise of every format and stride, from 1x1 up, with small sides as likely as large ones."""
    rng = np.random.default_rng(seed)
    sizes = [(1, 1), (1, 2), (2, 1), (largest, 1), (1, largest)]
    sizes += np.exp(rng.uniform(0, np.log(largest), (count // 2, 2))).astype(int).tolist()
    sizes += rng.integers(1, largest, (count // 2, 2)).tolist()
    # The same size twice running uses the kept coefficients.
    return [noise_request(rng, *size) for size in [*sizes, sizes[-1]]]


def noise_request(rng, width, height):
    color = str(rng.choice(["rgb", "rgb", "bgr", "bgr", "gray"]))
    pixels = rng.integers(0, 256, (height, width, 1 if color == "gray" else 3), dtype=np.uint8)
    if rng.random() < 0.25:
        # Black and white drive the filters with negative lobes past both ends.
        pixels = (pixels > 127).astype(np.uint8) * np.uint8(255)
    return Request(pixels, color, *(int(gap) for gap in rng.choice([0, 0, 1, 13], 2)))
