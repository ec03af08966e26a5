"""Names streams without their secrets, which may be anywhere in an address's login, path or query."""

import re
import threading

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp", "rtp")

# With a slash too few, an address is still no path that could be shown.
_ADDRESS = re.compile(
    rf"\s*([a-z][a-z0-9+]+(?=://)|{'|'.join(SCHEMES)}):[/\\]+(.*)", re.IGNORECASE | re.DOTALL
)
_PORT = "(:[0-9]{1,5})?"
_HOST = re.compile(rf"(\[[\w:.%]+\]|[\w.-]+){_PORT}")
_NUMERIC_HOST = re.compile(rf"(\[[\w:.%]+\]|[0-9]+(\.[0-9]+){{3}}|localhost){_PORT}")

_numbers: dict[str, dict[str, int]] = {}
_numbering = threading.Lock()


def is_address(text: str) -> bool:
    """Whether an input names a stream."""
    return bool(_ADDRESS.match(text))


def public_name(address: str) -> str:
    """The scheme, host and port, and a number, as in "rtsp://camera:554#1". Other text stays as it is.

    The streams of one host are numbered as this process first meets them. A hash of the rest would be
    steadier, but would let anyone with the results test guesses at the password.
    """
    if not (parts := _ADDRESS.match(address)):
        return address
    origin = f"{parts[1].lower()}://{_host(parts[2])}"
    with _numbering:
        known = _numbers.setdefault(origin, {})
        return f"{origin}#{known.setdefault(address.strip(), len(known) + 1)}"


def _host(rest: str) -> str:
    """The host and port, or stars where a password that holds "/" or "?" could be taken for them."""
    authority, after_last_at = (re.split("[/?#]", text)[0] for text in (rest, rest.rpartition("@")[2]))
    host = authority.rpartition("@")[2]
    if rest.count("@") == authority.count("@") or ":" not in authority:
        return host if _HOST.fullmatch(host) else "***"
    return next((one for one in (host, after_last_at) if _NUMERIC_HOST.fullmatch(one)), "***")
