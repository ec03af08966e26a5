"""Runs the web server on the loopback address, and opens the browser there."""

import os
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

from vocus.errors import InputError
from vocus.ui.app import build_app
from vocus.ui.session import TeachingSession

_HOST = "127.0.0.1"
_LAUNCH_SECONDS = 60


class PageServer:
    """The page of a session. Port 0 takes any free one. `address` holds the secret token."""

    def __init__(self, session: TeachingSession, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            raise InputError(
                f"cannot listen on port {port} ({os.strerror(error.errno or 0)}). "
                "Choose another with --port, or leave that out to take a free one."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        token = secrets.token_urlsafe(24)
        self.address = f"http://{_HOST}:{self._socket.getsockname()[1]}/{token}/"
        config = uvicorn.Config(
            build_app(session, token),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Answer until Ctrl-C or `stop`."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        """Make `run` return."""
        self._server.should_exit = True


def has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Open a private file that forwards to the address, as all users can read a command's arguments.

    It lies in the home folder for a minute, since browsers installed as snaps cannot read /tmp.
    """
    try:
        handle, name = tempfile.mkstemp(".html", "vocus-ui-", Path.home())
    except OSError:  # the address is printed too
        yield
        return

    def remove() -> None:
        with suppress(OSError):
            os.unlink(name)

    with open(handle, "w") as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">')
    threading.Thread(target=webbrowser.open, args=[Path(name).as_uri()], daemon=True).start()
    timer = threading.Timer(_LAUNCH_SECONDS, remove)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        remove()
