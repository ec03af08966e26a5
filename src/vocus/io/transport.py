"""The bytes of an HTTP or TCP stream, as a file for FFmpeg that remembers how the connection ended.

FFmpeg's own HTTP reader reports a finished stream and a broken one alike, so urllib takes its place.
"""

import http.client
import os
import urllib.request
from collections.abc import Callable, Generator
from contextlib import closing
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

import av

from vocus.io.decoding import open_input
from vocus.io.truncation import Framing

BYTE_SCHEMES = ("http", "https", "tcp")

_PIECE = 2**15  # bytes; FFmpeg's buffer holds as many
_Pieces = Generator[bytes, None, None]


class ByteStream:
    """One connection, or one for each seek in a recording. It gives up after `patience` seconds of silence.

    Reading raises nothing: the bytes just end, and `failure` says why. `length` is what the server announced.
    """

    def __init__(self, address: str, patience: float) -> None:
        self._address, self._patience = address, patience
        self._connect: Callable[[], _Pieces] = self._tcp if address.startswith("tcp:") else self._http
        self._pieces, self._unread = self._connect(), b""
        self._position = self._received = 0
        self._has_ranges = self.has_ended = False
        self.length: int | None = None
        self.failure: str | None = None
        self.framing = Framing()
        self._receive()  # the headers tell whether it can seek

    def read(self, size: int) -> bytes:
        """Whatever has arrived, up to `size` bytes. It waits only while there is none."""
        if self._position != self._received - len(self._unread):
            self.close()
            self._pieces, self._unread, self._received = self._connect(), b"", self._position
        if not self._unread and not self.failure:
            self._receive()
        data, self._unread = self._unread[:size], self._unread[size:]
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        """Whether the server gives ranges of a recording."""
        return self._has_ranges

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Only the next read asks the server, since FFmpeg also seeks just to learn the length."""
        self._position = offset + (0, self._position, self.length or 0)[whence]
        return self._position

    def tell(self) -> int:
        """The place of the next byte."""
        return self._position

    def close(self) -> None:
        """Hang up."""
        self._pieces.close()

    def _receive(self) -> None:
        try:
            self._unread = next(self._pieces, b"")
        except (OSError, ValueError, http.client.HTTPException, av.FFmpegError) as error:
            self.failure = cause_of(error, self._patience)
        self.framing.take(self._received, self._unread)
        self._received += len(self._unread)
        self.has_ended = not self._unread

    def _http(self) -> _Pieces:
        start = self._received
        if self.length is not None and start >= self.length:
            return
        with _request(self._address, start, self._patience) as response:
            is_range = response.status == http.HTTPStatus.PARTIAL_CONTENT
            if not start:
                whole = response.headers.get("Content-Range", "").rpartition("/")[2]
                self.length = int(whole) if whole.isdecimal() else response.length
                self._has_ranges = is_range and bool(self.length)
            elif not is_range:
                raise HTTPError(
                    "", http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, "", response.headers, None
                )
            yield from iter(lambda: response.read1(_PIECE), b"")
            if response.length:
                raise http.client.IncompleteRead(b"")
        if self._has_ranges and self._received > start:  # a server may give less than was asked for
            self._pieces = self._http()
            yield next(self._pieces, b"")

    def _tcp(self) -> _Pieces:
        options = {"protocol_whitelist": "tcp", "raw_packet_size": str(_PIECE)}
        with closing(open_input(self._address, options, "data", self._patience)) as container:
            yield from (bytes(packet) for packet in container.demux() if packet.size)


def cause_of(error: Exception, patience: float) -> str:
    """Why a connection failed. The errors' own texts may quote the address with its password."""
    if isinstance(error, HTTPError):
        return f"the server answered {error.code} {http.client.responses.get(error.code, '')}".strip()
    if isinstance(error, URLError) and isinstance(error.reason, Exception):
        error = error.reason
    if isinstance(error, TimeoutError | av.ExitError):
        return f"silent for {patience:g} s"
    if isinstance(error, http.client.IncompleteRead | http.client.RemoteDisconnected):
        return "the connection broke before the server had finished"
    return str(getattr(error, "strerror", None) or "the address or the server's answer is not understood")


def _request(address: str, start: int, patience: float) -> http.client.HTTPResponse:
    """GET from a byte on. The login goes only to the address's own host, and redirects only to HTTP."""
    parts = urlsplit(address)
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if parts.username is not None:
        logins.add_password(None, origin, unquote(parts.username), unquote(parts.password or ""))
    opener = urllib.request.OpenerDirector()
    for handler in (
        urllib.request.ProxyHandler(),
        urllib.request.HTTPHandler(),
        urllib.request.HTTPSHandler(),
        urllib.request.UnknownHandler(),
        urllib.request.HTTPRedirectHandler(),
        urllib.request.HTTPDigestAuthHandler(logins),
        urllib.request.HTTPBasicAuthHandler(logins),
        urllib.request.HTTPErrorProcessor(),
        urllib.request.HTTPDefaultErrorHandler(),
    ):
        opener.add_handler(handler)
    path = quote(parts._replace(scheme="", netloc="", fragment="").geturl(), "%/:=&?~+!$,;'@()*[]|")
    request = urllib.request.Request(origin + path, headers={"Range": f"bytes={start}-", "Accept": "*/*"})
    response: http.client.HTTPResponse = opener.open(request, timeout=patience)
    return response
