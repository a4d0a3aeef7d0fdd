"""Paying for the script's start-up once: it waits at a checkpoint, and forks for each image.

The checkpoint is the first image read, or the moment before the script makes a thread, a process or something
that processes share, since none of those survives a fork. Where it is too late, the script simply runs on.

The script starts afresh for each image if it already has a thread, a child process, a socket (asyncio has
one), shared memory or CUDA, or if a fork fails where a fresh start works. Native libraries are held to one
thread, and each fork gets new random seeds.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import select
import signal
import stat
import sys
import threading
import warnings
from contextlib import suppress
from typing import Any

from . import callers, chance, job
from .patching import Importer, replace_function, replace_method

_DATA_LOADER = os.path.join("torch", "utils", "data")
# Only where a fork's own children outlive it, and keep its pipe open.
_MILLISECONDS_BETWEEN_LOOKS = 5
_is_passed = False
_modules_at_the_fork: set[str] = set()


def install(importer: Importer) -> None:
    def before(module: str, owner: str, method: str) -> None:
        importer.after_import(module, lambda it: replace_method(getattr(it, owner), method, _reach_first))

    before("threading", "Thread", "__init__")  # Python 3.13 cannot start a thread made before a fork.
    before("concurrent.futures.thread", "ThreadPoolExecutor", "__init__")
    before("multiprocessing.process", "BaseProcess", "start")
    before("multiprocessing.synchronize", "SemLock", "__init__")
    before("multiprocessing.heap", "BufferWrapper", "__init__")
    importer.after_import("multiprocessing.connection", lambda it: replace_function(it, "Pipe", _reach_first))
    importer.after_import("tqdm.std", _keep_tqdm_in_one_thread)


def report_imports() -> None:
    """Libraries import much on first use. The checkpoint does that once, for the later forks."""
    names = [each for each in sys.modules.copy() if _modules_at_the_fork and each not in _modules_at_the_fork]
    files = {name: getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in names}
    if installed := [
        name for name, file in files.items() if isinstance(file, str) and not callers.is_users(file)
    ]:
        job.report("imported", names=installed)


def reach() -> None:
    """Returns once in each fork, with `job.settings` those of that fork's job."""
    global _is_passed
    if _is_passed or job.settings["image"] is None:
        return
    _is_passed = True
    generators = chance.generators()
    offsets = _file_offsets() if job.settings["may_fork"] and _is_alone() else None
    if offsets is not None:
        _serve(generators)
        for descriptor, offset in offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)
    chance.reseed(generators)


def _reach_first(real: Any, /, *args: Any, **kwargs: Any) -> Any:
    # A library's threads are mostly gone by the first read, which is the better checkpoint.
    caller = None if _is_passed else next(callers.frames(), None)
    is_the_scripts = caller and (
        not callers.is_installed(caller) or _DATA_LOADER in caller.f_code.co_filename
    )
    # An executor makes its threads under a lock that forking takes too.
    if is_the_scripts and not callers.is_called_from("thread.py"):
        reach()
    return real(*args, **kwargs)


def _keep_tqdm_in_one_thread(module: Any) -> None:
    module.tqdm.monitor_interval = 0
    module.TqdmDefaultWriteLock.mp_lock = None


def _is_alone() -> bool:
    if os.getpid() != job.settings["root"] or threading.active_count() > 1 or sys.platform != "linux":
        return False
    if threading.get_ident() != threading.main_thread().ident:
        return False
    cuda = sys.modules.get("torch.cuda")
    if cuda and getattr(cuda, "_initialized", False):
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        with suppress(OSError), open("/proc/self/maps", "rb") as maps:
            return b" rw-s " not in maps.read()
    return False


def _file_offsets() -> dict[int, int] | None:
    """Forks share their place in each open file. None if they would share a pipe or a socket."""
    offsets = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):
            mode = os.fstat(descriptor).st_mode
            if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                return None
            if stat.S_ISREG(mode):
                offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return offsets


def _serve(generators: list[Any]) -> None:
    """Returns only in a fork."""
    job.report("forking")
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with open(os.path.join(job.settings["launch"], job.REQUESTS), "rb") as requests:
        request = dict(job.settings)
        _modules_at_the_fork.update(sys.modules)
        while True:
            alive, held = os.pipe()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                child = os.fork()
            if child == 0:
                gc.freeze()  # A collection would touch, and so copy, every page of the libraries' objects.
                os.close(alive)
                os.setpgid(0, 0)
                signal.signal(signal.SIGCHLD, on_child or signal.SIG_DFL)
                job.adopt({**request, "root": os.getpid(), "group": os.getpid(), "fork": os.getpid()})
                return
            os.close(held)
            status = _status_of(child, alive, request["folder"])
            os.close(alive)
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
            job.report("ended", status=status)
            line = requests.readline()
            if not line:
                os._exit(0)
            request = json.loads(line)
            if names := [each for each in request.pop("preload") if each not in _modules_at_the_fork]:
                _preload(names)
                generators[:] = chance.generators()


def _status_of(child: int, alive: int, folder: str) -> int:
    """A fork that has closed its files to leave is not waited for: freeing PyTorch's memory takes 25 ms."""
    watch = select.poll()
    watch.register(alive, select.POLLIN)
    while True:
        has_closed = bool(watch.poll(_MILLISECONDS_BETWEEN_LOOKS))
        if has_closed and os.path.exists(os.path.join(folder, job.LEAVING)):
            return -signal.SIGKILL
        # This also clears the earlier forks away.
        found, status = os.waitpid(-1, 0 if has_closed else os.WNOHANG)
        if found == child:
            return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _preload(names: list[str]) -> None:
    for name in names:
        with suppress(Exception):  # The script's own import will say why.
            importlib.import_module(name)
    _modules_at_the_fork.update(sys.modules, names)
