"""Driving a FastAPI application with no socket, by calling it as its server would."""

from __future__ import annotations

import importlib
import sys
from typing import Any, NoReturn

from . import job, services
from .patching import Importer, replace_function, replace_method


def install(importer: Importer) -> None:
    importer.after_import("uvicorn.main", lambda it: replace_function(it, "run", _run))
    importer.after_import("uvicorn.server", lambda it: replace_method(it.Server, "run", _run_server))


def is_app(value: Any) -> bool:
    return any(kind.__module__ == "fastapi.applications" for kind in type(value).__mro__)


def _drive_if_known(app: Any) -> None:
    if isinstance(app, str):
        app = importlib.import_module("uvicorn.importer").import_from_string(app)
    if is_app(app) and job.settings["image"]:
        drive(app)


def _run(real: Any, app: Any, **kwargs: Any) -> Any:
    if kwargs.get("app_dir") is not None:
        sys.path.insert(0, kwargs["app_dir"])
    _drive_if_known(app)
    return real(app, **kwargs)


def _run_server(real: Any, server: Any, *args: Any, **kwargs: Any) -> Any:
    _drive_if_known(server.config.app)
    return real(server, *args, **kwargs)


def routes_of(app: Any) -> list[services.WebRoute]:
    described, routes = app.openapi(), []
    handlers = {getattr(each, "path", None): getattr(each, "endpoint", None) for each in app.routes}
    for path, methods in described["paths"].items():
        for method in () if "{" in path else sorted({"get", "post", "put"} & set(methods)):
            bodies = methods[method].get("requestBody", {}).get("content", {}).values()
            names = [each["schema"].get("$ref", "").rpartition("/")[2] for each in bodies]
            schemas = [described["components"]["schemas"][each] for each in names if each]
            fields = [name for each in schemas for name in each.get("properties", ())]
            handler = handlers.get(path)
            routes.append(
                services.WebRoute(method.upper(), path, handler, fields or services.words_in(handler))
            )
    return routes


def drive(app: Any, only: Any = None) -> NoReturn:
    import asyncio

    routes = routes_of(app)
    services.before_serving()
    loop, state = asyncio.new_event_loop(), {}  # type: ignore[var-annotated]
    asyncio.set_event_loop(loop)
    lifespan = app.router.lifespan_context(app)
    state.update(loop.run_until_complete(lifespan.__aenter__()) or {})

    def send(route: services.WebRoute, kind: str, body: bytes) -> str:
        return str(loop.run_until_complete(_request(app, route, kind, body, state)))

    services.serve(routes, send, only)


async def _request(app: Any, route: services.WebRoute, kind: str, body: bytes, state: dict[str, Any]) -> str:
    import asyncio

    headers = [
        (b"host", b"localhost"),
        (b"content-type", kind.encode()),
        (b"content-length", b"%d" % len(body)),
    ]
    scope = {
        "type": "http",
        "http_version": "1.1",
        "method": route.method,
        "scheme": "http",
        "path": route.path,
    }
    scope.update(
        query_string=b"", headers=headers, client=("localhost", 0), server=("localhost", 80), state=state
    )  # type: ignore[call-overload]
    waiting, replies = [{"type": "http.request", "body": body}], []

    async def receive() -> Any:
        return waiting.pop() if waiting else await asyncio.Future()

    async def send(message: dict[str, Any]) -> None:
        replies.append(
            f"{message['status']} " if "status" in message else message["body"].decode(errors="replace")
        )

    await app(scope, receive, send)
    return "".join(replies)
