"""Driving a Flask application with no socket."""

from __future__ import annotations

import itertools
from typing import Any, NoReturn

from . import job, services
from .patching import Importer, replace_function

# A video stream has no end.
_MOST_CHUNKS = 8


def install(importer: Importer) -> None:
    importer.after_import("werkzeug.serving", lambda it: replace_function(it, "run_simple", _run))


def is_app(value: Any) -> bool:
    return any(kind.__module__ == "flask.app" for kind in type(value).__mro__)


def _run(real: Any, hostname: str, port: int, application: Any, *args: Any, **kwargs: Any) -> Any:
    if is_app(application) and job.settings["image"]:
        drive(application)
    return real(hostname, port, application, *args, **kwargs)


def routes_of(app: Any) -> list[services.WebRoute]:
    rules = [
        (rule, app.view_functions[rule.endpoint]) for rule in app.url_map.iter_rules() if not rule.arguments
    ]
    return [
        services.WebRoute(method, rule.rule, handler, services.words_in(handler))
        for rule, handler in rules
        for method in sorted(rule.methods & {"GET", "POST", "PUT"})
    ]


def drive(app: Any, only: Any = None) -> NoReturn:
    def send(route: services.WebRoute, kind: str, body: bytes) -> str:
        reply = app.test_client().open(route.path, method=route.method, content_type=kind, data=body)
        content = b"".join(itertools.islice(reply.iter_encoded(), _MOST_CHUNKS))
        is_picture = "image" in reply.mimetype or "multipart" in reply.mimetype
        return f"{reply.status_code} {'' if is_picture else content.decode(errors='replace')}"

    services.before_serving()
    services.serve(routes_of(app), send, only)
