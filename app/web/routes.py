"""The page's own routes. Each reads the store afresh, in a thread, so it sees whatever has come or gone."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
import trio
from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from hookledger.events import limits
from hookledger.events.errors import BadInput, Failure
from hookledger.history.replay.why import why, why_call
from hookledger.history.search.words import split_words
from hookledger.ledger.store import Store, Stream
from hookledger.web.contents import details, search
from hookledger.web.gate import gated, has_token
from hookledger.web.listing import FILTERS, SessionGone, list_sessions, locate
from hookledger.web.rows import Pager
from hookledger.web.views import Machine, SearchProgress, call_state, hits_view, report_view, rules_view

Opener = Callable[[], AbstractContextManager[Store]]
ApiHandler = Callable[[Store, QueryParams], object]
Endpoint = Callable[[Request], Awaitable[Response]]

_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_CHALLENGE = {"www-authenticate": "Bearer"}
_READERS = 4  # Threads, each with a connection to the store.


def _text_parameter(query: QueryParams, name: str) -> str:
    if len(text := query.get(name, "")) > limits.WEB_QUERY or "\0" in text:
        raise BadInput(f"Give at most {limits.WEB_QUERY:,} characters, and no NUL.")
    return text


def _number_parameter(query: QueryParams, name: str) -> int:
    text = query.get(name, "0")
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise BadInput(f"`{name}` must be a whole number.")
    return int(text)


def _search_words(query: QueryParams) -> list[str]:
    return split_words(_text_parameter(query, "q").casefold())


def _requested_stream(store: Store, query: QueryParams) -> Stream:
    return locate(store, _text_parameter(query, "stream"), _text_parameter(query, "session"), bool(query.get("exact")))


def _filters(query: QueryParams) -> dict[str, str]:
    return {name: value for name in FILTERS if (value := _text_parameter(query, name))}


def _why(store: Store, query: QueryParams) -> object:
    """Explains one rule's fate at a call or, if the query names no rule, the whole call."""
    stream, position, rule = (
        _requested_stream(store, query),
        _number_parameter(query, "at"),
        _text_parameter(query, "rule"),
    )
    return why(store, stream, rule, position) if rule else why_call(store, stream, position)


def _json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, _CHALLENGE if status == 401 else None, "application/json")


def _endpoint(opener: Opener, token: str, threads: trio.CapacityLimiter, handler: ApiHandler) -> Endpoint:
    """Makes a route that checks the token, runs `handler` on a thread, and answers with its result as JSON."""

    def read(query: QueryParams) -> Response:
        try:
            with opener() as store:
                return _json_response(handler(store, query))
        except BadInput as error:
            return _json_response({"error": str(error)}, 404 if isinstance(error, SessionGone) else 400)
        except (Failure, OSError) as error:
            return _json_response({"error": str(error)}, 503)

    async def endpoint(request: Request) -> Response:
        if not has_token(request, token):
            return _json_response({"error": "Open the address that `hookledger web` printed. It holds the token."}, 401)
        return await trio.to_thread.run_sync(read, request.query_params, limiter=threads, abandon_on_cancel=True)

    return endpoint


def _quick_handlers(progress: SearchProgress) -> dict[str, ApiHandler]:
    """Returns the routes that read at most a page of a session, by name."""
    pager = Pager()
    return {
        "sessions": lambda store, query: list_sessions(store, _search_words(query), pager.titles, _filters(query)),
        "timeline": lambda store, query: pager.page(
            store, _requested_stream(store, query), _number_parameter(query, "from")
        ),
        "search": lambda store, query: search(
            store, _requested_stream(store, query), _search_words(query), _number_parameter(query, "from")
        ),
        "call": lambda store, query: details(store, _requested_stream(store, query), _number_parameter(query, "index")),
        "progress": lambda store, query: progress,
    }


def _engine_handlers(machine: Machine, progress: SearchProgress) -> dict[str, ApiHandler]:
    """Returns the routes that read whole sessions and use the engine, by name."""
    return {
        "why": _why,
        "state": lambda store, query: call_state(
            store, _requested_stream(store, query), _number_parameter(query, "index")
        ),
        "report": lambda store, query: report_view(store, _requested_stream(store, query)),
        "rules": lambda store, query: rules_view(
            store, _requested_stream(store, query), _text_parameter(query, "scope"), machine
        ),
        "hits": lambda store, query: hits_view(
            store, split_words(_text_parameter(query, "q")), _text_parameter(query, "when"), machine, progress
        ),
    }


def build_app(opener: Opener, token: str, machine: Machine) -> ASGIApp:
    """Returns the web application: the page, its static files and the API. `opener` opens the store for a request."""
    files, progress = {path.name: path.read_bytes() for path in _STATIC.iterdir()}, SearchProgress()

    async def page(request: Request) -> Response:
        # The page holds nothing recorded. A link without the token gets it too, since the browser may have one stored.
        status, headers = (200, None) if has_token(request, token) else (401, _CHALLENGE)
        return Response(files["index.html"], status, headers, "text/html")

    async def static(request: Request) -> Response:
        name = request.path_params["name"]
        if name in files and (media_type := _MEDIA_TYPES.get(Path(name).suffix)):
            return Response(files[name], media_type=media_type)
        return Response(status_code=404)

    groups = [
        (_quick_handlers(progress), trio.CapacityLimiter(_READERS)),
        (_engine_handlers(machine, progress), trio.CapacityLimiter(1)),  # Compiled rules are for one thread at a time.
    ]
    routes = [
        Route(f"/api/{name}", _endpoint(opener, token, threads, handler))
        for handlers, threads in groups
        for name, handler in handlers.items()
    ]
    return gated(Starlette(routes=[Route("/", page), Route("/static/{name}", static), *routes]))
