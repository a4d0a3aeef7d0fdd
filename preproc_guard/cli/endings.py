"""How a command ends early: on a signal, or on an error that no code of ours expected."""

import errno
import signal
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class _Signalled(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def ending_as_for_ctrl_c() -> Iterator[None]:
    """SIGTERM and SIGHUP then end children and remove temporary files. One that is ignored stays so."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [each for each in numbers if is_main and signal.getsignal(each) == signal.SIG_DFL]

    def interrupt(number: int, _: object) -> None:
        for each in numbers:  # A closing terminal sends more than one, and cleaning up must finish.
            signal.signal(each, lambda *_: None)
        raise _Signalled(number)

    for each in numbers:
        signal.signal(each, interrupt)
    try:
        yield
    finally:
        for each in numbers:
            signal.signal(each, signal.SIG_DFL)


def why_it_stopped(error: BaseException) -> str:
    number = getattr(error, "errno", None)
    # OpenCV reports a failed allocation as an error of its own.
    if isinstance(error, MemoryError) or number == errno.ENOMEM or "Insufficient memory" in str(error):
        return (
            "There is not enough memory. A check needs about 150 times the size of the model's uint8 input."
        )
    if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "No usable temporary directory" in str(error):
        folder = f" in {tempfile.tempdir}" if tempfile.tempdir else ""
        return f"There is no room for temporary files{folder}. Free 300 MB, or set TMPDIR to another folder."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Unexpected {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {error}\n"
        "This is probably a fault in preproc-guard, and says nothing about your preprocessing. "
        "--debug shows the traceback."
    )
