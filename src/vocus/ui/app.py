"""The page's HTTP requests. Each is parsed into a typed value, handed to the session and answered as JSON."""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from vocus.errors import InputError, VocusError
from vocus.labels.writing import DataSetFormat
from vocus.ui.explanation import explain_place
from vocus.ui.exporting import counts_csv, zipped_labels
from vocus.ui.following import follow
from vocus.ui.guard import Guard
from vocus.ui.importing import import_sent
from vocus.ui.lesson import Lesson
from vocus.ui.marks import Box
from vocus.ui.overview import Overview, VerdictCache, ViewRequest
from vocus.ui.saving import TargetSaver
from vocus.ui.session import PictureEdit, TeachingSession
from vocus.ui.store import UnsavedError
from vocus.ui.views import bottom_up, jpeg

Given = TypeVar("Given", bound=Struct)

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ClassId = Annotated[int, Meta(ge=0, lt=2**31)]


class _PictureRequest(Struct):
    key: str
    side: Annotated[int, Meta(ge=16, le=8192)] = 2048
    mode: str = ""


class _SaliencyRequest(Struct):
    key: str
    top_down: float = 0.0
    maps: bool = False


class _PlaceRequest(Struct):
    key: str
    box: Box


class _EditRequest(Struct):
    edits: list[PictureEdit]


class _NameRequest(Struct):
    id: _ClassId
    name: Annotated[str, Meta(max_length=100)] = ""
    is_new: bool = False


class _OptionsRequest(Struct, forbid_unknown_fields=True):
    """Only what is named changes, so a tab that is behind cannot undo another's choice."""

    rotate: bool | UnsetType = UNSET
    mirror: bool | UnsetType = UNSET
    min_score: float | UnsetType | None = UNSET


class _RevertRequest(Struct):
    change: str


class _SaveRequest(Struct):
    force: bool = False


class _ImportRequest(Struct):
    files: dict[str, bytes]


class _LabelsRequest(Struct):
    format: DataSetFormat
    only_complete: bool = False


def build_app(session: TeachingSession, token: str) -> ASGIApp:
    """The page and its data, under /token/."""
    routes = [*_reading_routes(session), *_changing_routes(session), *_download_routes(session)]
    routes += (_static(file) for file in _STATIC.iterdir() if file.suffix in _TYPES)
    return Guard(Starlette(routes=routes, exception_handlers={VocusError: _report}), token)


def _reading_routes(session: TeachingSession) -> list[Route]:
    shot, saver = session.catalog.shot, TargetSaver(session)
    verdicts: VerdictCache = {}

    def state(view: ViewRequest) -> Response:
        session.refresh()
        is_known = view.seen == session.worker.version
        response = _json(None if is_known else Overview(session, verdicts).as_json(view, saver))
        response.background = BackgroundTask(session.rescan, if_due=True)
        return response

    def picture(one: _PictureRequest) -> Response:
        content = jpeg(session, shot(one.key), one.side, one.mode)  # its address holds the file's stamp
        return Response(content, headers={"cache-control": "private, max-age=600"}, media_type="image/jpeg")

    def save(one: _SaveRequest) -> Any:
        answer = {"saved": saver.save(force=one.force), "boxes": str(session.store.file.path)}
        return answer | {"target": str(saver.path()), "commands": saver.commands()}

    return [
        _route("GET", "state", ViewRequest, state),
        _route("GET", "picture", _PictureRequest, picture),
        _route(
            "GET", "saliency", _SaliencyRequest, lambda x: bottom_up(session, shot(x.key), x.top_down, x.maps)
        ),
        _route("POST", "explain", _PlaceRequest, lambda one: explain_place(session, shot(one.key), one.box)),
        _route("POST", "follow", _PlaceRequest, lambda one: follow(session, shot(one.key), one.box)),
        _route("POST", "save", _SaveRequest, save),
    ]


def _changing_routes(session: TeachingSession) -> list[Route]:
    """Each answers with the id of its change, which the tab keeps for undoing it."""
    shot = session.catalog.shot

    def changing(name: str, kind: type[Given], change: Callable[[Given], str | None]) -> Route:
        return _route("POST", name, kind, lambda given: {"change": change(given)})

    def name_class(one: _NameRequest) -> str | None:
        def update(lesson: Lesson) -> Lesson:
            named = lesson.with_name(one.id, one.name)
            if one.is_new == (one.id in lesson.classes) and named != lesson:
                raise InputError("another tab has just changed the classes. Try again.")
            return named

        return session.change(update)

    def configure(options: _OptionsRequest) -> str | None:
        return session.change(lambda lesson: replace(lesson, **msgspec.to_builtins(options)))

    def revert(one: _RevertRequest) -> Any:
        change, concerned = session.revert(one.change)
        return {"change": change, "key": concerned and concerned.key}

    return [
        changing("edit", _EditRequest, lambda one: session.edit(one.edits)),
        changing("keep", _PictureRequest, lambda one: session.keep_marks(shot(one.key))),
        changing("clear", _PictureRequest, lambda one: session.clear([shot(one.key)])),
        changing("clear-missing", Struct, lambda _: session.clear(session.standing.missing)),
        changing("name-class", _NameRequest, name_class),
        changing("remove-class", _NameRequest, lambda one: session.change(lambda x: x.without_class(one.id))),
        changing("options", _OptionsRequest, configure),
        _route("POST", "import", _ImportRequest, lambda one: import_sent(session, one.files)._asdict()),
        _route("POST", "revert", _RevertRequest, revert),
    ]


def _download_routes(session: TeachingSession) -> list[Route]:
    def counts(_: Struct) -> Response:
        return Response(counts_csv(session).encode(errors="surrogateescape"), media_type="text/csv")

    def labels(one: _LabelsRequest) -> Response:
        place = Path(tempfile.mkdtemp(prefix="vocus-labels-"))
        try:
            file = zipped_labels(session, one.format, one.only_complete, place)
        except BaseException:
            shutil.rmtree(place)
            raise
        return FileResponse(file, background=BackgroundTask(shutil.rmtree, place))

    return [_route("GET", "counts", Struct, counts), _route("GET", "labels", _LabelsRequest, labels)]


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
    return _json({"error": str(error)}, 507 if isinstance(error, UnsavedError) else 400)


def _json(value: Any, status: int = 200) -> Response:
    # Unlike msgspec, json can write file names that are not valid UTF-8.
    return Response(json.dumps(value, default=msgspec.to_builtins), status, media_type="application/json")
