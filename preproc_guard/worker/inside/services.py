"""What the stand-ins for web servers share: which routes to ask, and the requests that carry an image."""

from __future__ import annotations

import base64
import inspect
import json
import re
import threading
import time
from typing import Any, Callable, Iterator, NamedTuple, NoReturn, Sequence

from . import checkpoint, job

# No other route is asked, since one may well restart the machine.
_INFERS = re.compile(r"detect|predict|infer|classif|recogn|segment|ocr", re.IGNORECASE)
_ABOUT_IMAGES = re.compile(
    rf"{_INFERS.pattern}|upload|image|img|photo|picture|frame|video|stream|feed", re.IGNORECASE
)
HARMFUL = re.compile(
    r"delete|remove|clear|clean|purge|erase|wipe|flush|reset|stop|shutdown|reboot|restart", re.IGNORECASE
)
_DECODERS = {"imdecode", "imread", "b64decode", "BytesIO", "files", "frombuffer"}
_HOLDS_AN_IMAGE = re.compile(r"image|img|file|frame|photo|pic|b64|base64|data", re.IGNORECASE)
_UPLOAD_SIDE = 32
_BOUNDARY = "preproc-guard-4f1c9a"
# For a thread of the service's own to reach an inference.
_SECONDS_FOR_A_THREAD = 3


class WebRoute(NamedTuple):
    method: str
    path: str
    handler: Any
    fields: Sequence[str] = ()


Sender = Callable[[WebRoute, str, bytes], str]
"""Takes the content's type and the body, and gives the reply's status and text."""


def words_in(handler: Any) -> list[str]:
    """Its strings, among which are the names of the fields that it reads."""
    return [each for each in _of_code(handler, "co_consts") if isinstance(each, str) and each.isidentifier()]


def _of_code(handler: Any, part: str) -> Sequence[Any]:
    return getattr(getattr(inspect.unwrap(handler), "__code__", None), part, ())


def before_serving() -> None:
    """The forks start here, since an event loop's sockets would not survive one."""
    if threading.current_thread() is not threading.main_thread():
        threading.Event().wait()  # The main thread has its own source of images.
    checkpoint.reach()


def serve(routes: Sequence[WebRoute], send: Sender, only: Any = None) -> NoReturn:
    """Ask each likely route, or that of the `only` handler. A job mostly ends at the first inference."""
    import numpy as np

    from ..images import encode_png

    # Its decoder is given the probe in place of this, and a parser would take long over a large one.
    image = encode_png(np.zeros((_UPLOAD_SIDE, _UPLOAD_SIDE, 3), np.uint8))
    likely = [each for each in routes if (each.handler is only if only else is_likely(each))]
    inferring: set[str] = set()
    for route in sorted(likely, key=lambda each: each.method == "GET"):
        before = job.total("later calls")
        is_passed_over = route.path in inferring or (job.has_counted(job.PAST) and not _surely_infers(route))
        for kind, body in () if is_passed_over else _requests(route, image):
            try:
                reply = send(route, kind, body)
            except Exception as error:  # The next form of request may be the one that it takes.
                reply = f"500 {type(error).__name__}: {error}"
            if job.has_counted(job.PAST) and not job.settings.get("goes_on"):
                job.report("returned", text=reply.partition(" ")[2])
                job.stop("after one request")
            if job.total("later calls") > before:
                inferring.add(route.path)
                break
            job.report_once("replied", text=f"{route.method} {route.path}: {reply[:200]}")
    if job.has_counted(job.PAST):
        for route in (each for each in likely if each.path not in inferring):
            job.assume("route", route.path)
        job.stop("after its requests")
    if threading.active_count() > 1:
        time.sleep(_SECONDS_FOR_A_THREAD)
    job.report("served")
    job.stop("once its routes had been asked")


def is_likely(route: WebRoute) -> bool:
    names = " ".join([route.path, getattr(route.handler, "__name__", "")])
    is_posted = route.method != "GET" and _ABOUT_IMAGES.search(
        " ".join([*route.fields, *_of_code(route.handler, "co_names")])
    )
    return bool((_ABOUT_IMAGES.search(names) or is_posted) and not HARMFUL.search(names))


def _surely_infers(route: WebRoute) -> bool:
    """Once one route has inferred, a likely name is too little reason to run another's code."""
    names = _of_code(route.handler, "co_names")
    takes_a_file = _DECODERS.intersection(names) or _HOLDS_AN_IMAGE.search(" ".join(route.fields))
    return route.method != "GET" and bool(takes_a_file and _INFERS.search(" ".join([route.path, *names])))


def _requests(route: WebRoute, image: bytes) -> Iterator[tuple[str, bytes]]:
    if route.method == "GET":
        yield "text/plain", b""
        return
    fields = [each for each in route.fields if _HOLDS_AN_IMAGE.search(each)] or [
        *route.fields,
        "image",
        "file",
    ]
    head = (
        '--{}\r\nContent-Disposition: form-data; name="{}"; '
        'filename="image.jpg"\r\nContent-Type: image/jpeg\r\n\r\n'
    )
    parts = [head.format(_BOUNDARY, each).encode() + image + b"\r\n" for each in dict.fromkeys(fields)]
    yield f"multipart/form-data; boundary={_BOUNDARY}", b"".join([*parts, f"--{_BOUNDARY}--\r\n".encode()])
    text = base64.b64encode(image).decode()
    yield "application/json", json.dumps(dict.fromkeys(fields, text)).encode()
    yield "application/json", json.dumps(dict.fromkeys(fields, f"data:image/jpeg;base64,{text}")).encode()
    yield "image/jpeg", image
