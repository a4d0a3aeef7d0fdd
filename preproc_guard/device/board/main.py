"""One run of a bundle: drive the deployed side, send arrays through the NPU, and write the results."""

from __future__ import annotations

import argparse
import json
import os
import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ...worker.errors import WorkerError
from . import machine, npu
from .formats import MANIFEST, RESULTS, VERSION, checksum, damaged_files
from .pictures import BundledImage
from .recorder import Recorder
from .store import Store

_NPU_SECONDS = 600


def main(bundle: Path) -> int:
    parser = argparse.ArgumentParser(description="Record what the deployed side does on this machine.")
    parser.add_argument("--workdir", default=".", help="the folder that the deployed side runs in")
    parser.add_argument("--output", default=bundle / RESULTS, help=f"default: {RESULTS} in the bundle")
    arguments = parser.parse_args()
    output = Path(arguments.output).absolute()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, signal.default_int_handler)
    try:
        if output == bundle / RESULTS:
            output.unlink(missing_ok=True)  # After a failure, an earlier run's must not pass for this one's.
        elif output.exists():
            raise WorkerError(f"{output} already exists. Remove it, or choose another name.")
        os.chdir(Path(arguments.workdir).expanduser())
        with closing(Store(output)) as store:
            store.finish(_run(bundle, store))
    except KeyboardInterrupt:
        return 130
    except (WorkerError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"Wrote {output}. Take it to the PC, and run `preproc-guard device report` there.")
    return 0


def _run(bundle: Path, store: Store) -> dict[str, Any]:
    manifest = _manifest(bundle)
    record: dict[str, Any] = {
        "version": VERSION,
        "bundle": checksum(bundle / MANIFEST),
        "folder": str(Path.cwd()),
        "machine": machine.describe(),
        "npu": None,
        "tap": [],
        "model": [],
    }
    # The NPU comes first, so that a board without one says so at once.
    for name in ("tap", "model"):
        if manifest[name]:
            feeds = [_reference(bundle / file, store) for file in manifest[name]["inputs"]]
            record[name], record["npu"] = npu.infer(
                bundle / manifest[name]["file"], feeds, store, _NPU_SECONDS
            )
    side = manifest["side"]
    with ExitStack() as stack:
        recorder = Recorder(side, store, stack)
        record["answers"], record["side"] = _answers(bundle, manifest, recorder), recorder.facts()
        record["machine"]["libraries"].update(recorder.libraries())
    if tap := manifest["tap"]:
        chosen = {each["image"]: each for each in record["answers"] if each["image"] in tap["images"]}
        shape, layout = tap["shape"], side["data_format"]
        feeds = [feed for each in chosen.values() for feed in npu.feeds_of(each, shape, layout, store)]
        if feeds:
            record["tap"] += npu.infer(bundle / tap["file"], feeds, store, _NPU_SECONDS)[0]
    return record


def _manifest(bundle: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((bundle / MANIFEST).read_bytes())
        damaged = damaged_files(bundle, manifest["checksums"])
    except (OSError, ValueError, KeyError):
        damaged = [MANIFEST]
    if damaged:
        raise WorkerError(f"The bundle is not whole: {damaged[0]} is missing or changed. Copy it again.")
    return manifest


def _reference(file: Path, store: Store) -> dict[str, Any]:
    member = store.add(file.read_bytes(), ".npy")
    declared = {"data_format": "nhwc", "data_type": None}
    return {"name": file.stem, "input": member, **declared, "is_reference": True}


def _answers(bundle: Path, manifest: dict[str, Any], recorder: Recorder) -> list[dict[str, Any]]:
    def ask(name: str) -> dict[str, Any]:
        image = manifest["images"][name]
        bundled = BundledImage(bundle / image["file"], bundle / image["plain"], image["pitch"])
        return {"image": name, **recorder.answer(bundled)}

    # Code for one camera refuses other sizes. Code that refuses all of these is not worth a hundred runs.
    failures = []
    for name in manifest["openers"]:
        failures.append(ask(name).get("failure"))
        if failures[-1] is None:
            return [ask(name) for name in manifest["sequence"]]
    raise WorkerError(f"The deploy side, {manifest['side']['label']}, failed on a probe image: {failures[0]}")
