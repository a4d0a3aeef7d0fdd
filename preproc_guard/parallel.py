"""Mapping a function over items beside the caller, in order, with nothing left running afterwards.

Users' functions need be neither picklable nor thread-safe, so forking is the only way to run several at once.
"""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing
from contextvars import copy_context
from multiprocessing import get_context
from multiprocessing.connection import Connection
from threading import Event, Thread
from typing import TypeVar

from preproc_guard.expected_warnings import EXPECTED_WARNINGS_OFF

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_PER_WORKER = 4
_GRACE_SECONDS = 10
# After Ctrl-C or an error. A side that is still running then is ended by closing it.
_SECONDS_TO_FINISH = 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 1
) -> Generator[Result, None, None]:
    """Threads work on the next items, one at a time, while the caller uses the last. Close it after use."""
    if not ahead:
        yield from map(function, items)
        return

    def start(item: Item, before: Sequence[Future[Result]]) -> Future[Result]:
        def work() -> None:
            try:
                for each in before:
                    each.result()
                if is_closed.is_set():
                    raise CancelledError
                future.set_result(function(item))
            except BaseException as error:
                future.set_exception(error)

        future = Future[Result]()
        # An executor would wait at exit for a side that hangs.
        Thread(target=copy_context().run, args=[work], daemon=True).start()
        return future

    running: list[Future[Result]] = []
    is_closed = Event()
    try:
        for item in items:
            running.append(start(item, running[-1:]))
            if len(running) > ahead:
                yield running.pop(0).result()
        while running:
            yield running.pop(0).result()
    finally:
        is_closed.set()
        wait(running, _SECONDS_TO_FINISH)


def forked_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Generator[Result, None, None]:
    """Whatever a worker fails to deliver is done here instead, so that errors surface as they would alone."""
    if not items:
        return
    started = time.monotonic()
    yield function(items[0])
    patience = _GRACE_SECONDS + 50 * (time.monotonic() - started)
    done, jobs = 1, min(jobs, len(items) // _ITEMS_PER_WORKER)
    if jobs > 1 and sys.platform == "linux":
        with closing(_from_workers(function, items[1:], jobs, patience)) as results:
            for result in results:
                done += 1
                yield result
    yield from map(function, items[done:])


def _from_workers(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int, patience: float
) -> Generator[Result, None, None]:
    context, workers, pipes = get_context("fork"), [], []
    # A worker that is killed cannot remove its temporary files, so they lie in a folder of ours.
    folder = tempfile.TemporaryDirectory(prefix="preproc-guard-", ignore_cleanup_errors=True)
    try:
        for first in range(jobs):
            reading, writing = context.Pipe(duplex=False)
            pipes.append(reading)
            share = items[first::jobs]
            worker = context.Process(target=_work, args=(function, share, writing, pipes, folder.name))
            with EXPECTED_WARNINGS_OFF, writing:
                worker.start()
            workers.append(worker)
        for index in range(len(items)):
            # A library's thread pool does not survive a fork, and then waits for ever.
            if not pipes[index % jobs].poll(patience):
                return
            yield pipes[index % jobs].recv()
    except (EOFError, OSError):
        return
    finally:
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.join()
        for pipe in pipes:
            pipe.close()
        folder.cleanup()


def _work(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    results: Connection,
    others: Sequence[Connection],
    folder: str,
) -> None:
    tempfile.tempdir = folder
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        # With the reading ends closed here, a write fails as soon as the parent has gone.
        for pipe in others:
            pipe.close()
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
        for item in items:
            results.send(function(item))
    finally:
        os._exit(0)
