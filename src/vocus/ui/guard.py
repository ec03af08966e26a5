"""Answers only the page itself: on this machine, at the secret address, and from no other site."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BODY_BYTES = 1 << 19  # enough to accept all boxes of a crowd at once
_MOST_IMPORTED_BYTES = 90 << 20  # the 64 MB of labels that the page sends at most, in Base64

# Any port, so that an SSH tunnel works. Another name for this address would be another site's.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class Guard:
    """Passes on requests whose path begins with `token`.

    The token is not a cookie, since browsers send those to every port, and so to other users' servers.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._prefix = app, f"/{token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._refusal(scope) or self._app
        await app({**scope, "root_path": self._prefix}, receive, send_guarded)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("vocus ui answers only its own page on this machine.", 403)
        given = "/".join(scope["path"].split("/")[:2])
        if not secrets.compare_digest(given.encode(errors="replace"), self._prefix.encode()):
            return PlainTextResponse("Open the whole address that vocus ui printed when it started.", 403)
        length = headers.get("content-length", "0")
        most = _MOST_IMPORTED_BYTES if scope["path"] == f"{self._prefix}/api/import" else MOST_BODY_BYTES
        if "transfer-encoding" in headers or not length.isdecimal() or int(length) > most:
            return PlainTextResponse(f"A request must state its size, of at most {most} bytes.", 413)
        if scope["method"] == "POST" and headers.get("content-type") != "application/json":
            return PlainTextResponse("A change must be sent as application/json.", 415)
        return None
