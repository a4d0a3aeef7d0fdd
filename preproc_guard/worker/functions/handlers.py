"""Recognising a web application, or one of its handlers, among what a reference names."""

from __future__ import annotations

import functools
from typing import Any, Callable, Mapping, Sequence

from ..inside import fastapi_app, flask_app


def driver_of(module: Any, steps: Sequence[Mapping[str, Any]]) -> Callable[[], Any] | None:
    """What sends it requests, until the job ends."""
    named = getattr(module, steps[0]["attribute"], None) if len(steps) == 1 else None
    for library in (flask_app, fastapi_app) if named else ():
        if library.is_app(named):
            return functools.partial(library.drive, named)
        for app in filter(library.is_app, list(vars(module).values())):
            if any(route.handler is named for route in library.routes_of(app)):
                return functools.partial(library.drive, app, named)
    return None
