import threading

import pytest

from vocus.demo.scenes import scenes
from vocus.io.images import write_image
from vocus.ui.session import Session


@pytest.fixture(scope="session")
def desks():
    return scenes(6, shape=(240, 320), size=(30, 40), clutter=15)


@pytest.fixture
def folder(desks, tmp_path):
    """0.png to 5.png, in a folder whose name a shell would split."""
    place = tmp_path / "Jo's $photos; 1"
    for number, desk in enumerate(desks):
        write_image(place / f"{number}.png", desk.image)
    return place


@pytest.fixture
def start():
    """Open sessions, which are closed after the test."""
    sessions = []

    def call(*arguments, **options):
        sessions.append(Session(*arguments, **options))
        return sessions[-1]

    yield call
    for session in sessions:
        session.survey.close()


@pytest.fixture
def serve():
    """Serve sessions on free loopback ports, until the test ends."""
    pytest.importorskip("uvicorn")
    from vocus.ui.server import Server

    running = []

    def call(session):
        server = Server(session)
        running.append((server, threading.Thread(target=server.run)))
        running[-1][1].start()
        return server

    yield call
    for server, thread in running:
        server.stop()
        thread.join()
