"""Who may ask the server, and what a browser may do with its answers.

The token is never a cookie, because a browser sends a cookie of 127.0.0.1 to every port there. The page keeps it in
storage, which belongs to one port, and sends it in a header, which no other site can make a browser do.
"""

import re
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# With any port, so that a forwarded one works. It is the name that gives DNS rebinding away.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "cache-control": "no-store",  # What is forgotten must not live on in a browser's cache.
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


def has_token(request: Request, token: str) -> bool:
    """Whether the request carries the token, in its query or as a bearer token."""
    given = request.query_params.get("token") or request.headers.get("authorization", "").removeprefix("Bearer ")
    return compare_digest(given.encode(), token.encode())


def _refusal(headers: Headers) -> str:
    """Says why a request's Host or Origin is refused, or returns ""."""
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return "This server answers only as 127.0.0.1 or localhost. Open the address that `hookledger web` printed."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return "This server answers only its own page."
    return ""


def gated(app: ASGIApp) -> ASGIApp:
    """Wraps `app` so that Host and Origin are checked first, and every answer has the security headers."""

    async def gate(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope)) if scope["type"] == "http" else ""
        if refusal:
            await PlainTextResponse(refusal, 403)(scope, receive, send_with_policy)
        else:
            await app(scope, receive, send_with_policy)

    return gate
