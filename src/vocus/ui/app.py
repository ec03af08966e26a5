"""The page's requests: parse, call the session, answer."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from vocus.errors import InputError, VocusError
from vocus.ui.boxes_file import Options
from vocus.ui.guard import Guard
from vocus.ui.marks import Box
from vocus.ui.overview import Order, Overview
from vocus.ui.pictures import Reasons, jpeg
from vocus.ui.session import ExistsError, Session

Given = TypeVar("Given", bound=Struct)

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class _View(Struct):
    key: str = ""
    order: Order = "doubt"
    count: Annotated[int, Meta(ge=0)] = 60
    seen: int = -1  # the version that the page has of this view


class _Picture(Struct):
    key: str
    side: Annotated[int, Meta(ge=16, le=8192)] = 2048
    mode: str = ""


class _Why(Struct):
    key: str
    top_down: float = 1.0


class _Edit(Struct, forbid_unknown_fields=True):
    key: str
    add: Box | None = None
    reject: Box | None = None
    remove: Box | None = None
    complete: bool | None = None


class _Step(Struct):
    back: bool


class _Save(Struct):
    replace: bool = False


def build_app(session: Session, token: str) -> ASGIApp:
    """The page and its data, under /token/."""
    catalog, reasons = session.catalog, Reasons(session)

    def state(view: _View) -> Any:
        session.refresh()
        if view.seen == session.survey.changes:
            return None
        return Overview(session).as_json(catalog.shot(view.key) if view.key else None, view.order, view.count)

    def picture(one: _Picture) -> Response:
        content = jpeg(session, catalog.shot(one.key), one.side, one.mode)
        return Response(content, headers={"cache-control": "private, max-age=10"}, media_type="image/jpeg")

    def edit(one: _Edit) -> None:
        shot = catalog.shot(one.key)
        session.edit(shot, add=one.add, reject=one.reject, remove=one.remove, complete=one.complete)

    def step(one: _Step) -> Any:
        shot = session.step(back=one.back)
        return {"key": catalog.key(shot) if shot and shot in catalog else None}

    def save(one: _Save) -> Any:
        answer = {"target": str(session.target_path()), "boxes": str(session.store.coco.path), "saved": True}
        try:
            session.save_target(replace=one.replace)
        except ExistsError:
            answer["saved"] = False
        return answer | session.commands()

    routes = [
        _route("GET", "state", _View, state),
        _route("GET", "picture", _Picture, picture),
        _route("GET", "saliency", _Why, lambda why: reasons.saliency(catalog.shot(why.key), why.top_down)),
        _route("GET", "maps", _Why, lambda why: reasons.maps(catalog.shot(why.key))),
        _route("POST", "edit", _Edit, edit),
        _route("POST", "clear", _Picture, lambda one: session.clear(catalog.shot(one.key))),
        _route("POST", "options", Options, session.configure),
        _route("POST", "step", _Step, step),
        _route("POST", "save", _Save, save),
        *(_static(file) for file in _STATIC.iterdir() if file.suffix in _TYPES),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={VocusError: _report}), token)


def _route(method: str, name: str, kind: type[Given], answer: Callable[[Given], Any]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            if method == "GET":
                given = msgspec.convert(dict(request.query_params), kind, strict=False)
            else:
                given = msgspec.json.decode(await request.body(), type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"the request is malformed ({error}).") from error
        result = await run_in_threadpool(answer, given)
        return result if isinstance(result, Response) else _json(result)

    return Route(f"/api/{name}", endpoint, methods=[method])


def _static(file: Path) -> Route:
    """Each file has its own route, so no path from a request ever reaches the disk."""
    path = "/" if file.name == "index.html" else f"/{file.name}"
    return Route(path, lambda _: Response(file.read_bytes(), media_type=_TYPES[file.suffix]), name=file.name)


def _report(request: Request, error: Exception) -> Response:
    return _json({"error": str(error)}, 400)


def _json(value: Any, status: int = 200) -> Response:
    # Unlike msgspec, json can write file names that are not valid UTF-8.
    return Response(json.dumps(value, default=msgspec.to_builtins), status, media_type="application/json")
