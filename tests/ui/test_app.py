import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from vocus.ui.catalog import Shot

httpx = pytest.importorskip("httpx")

KEY = Shot("0.png").key


@pytest.fixture
def session(start, folder):
    (folder / "6 cut.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    return start(folder)


@pytest.fixture
def client(serve, session):
    with httpx.Client(base_url=serve(session).address, trust_env=False, timeout=None) as result:
        yield result


@pytest.fixture
def taught(client, session, balls):
    assert client.post("api/edit", json={"edits": [{"key": KEY, "add": [[balls[0], 1]]}]}).is_success
    session.worker.wait()
    return client


def test_least_certain_first(taught):
    state = taught.get("api/state").json()
    cards = [taught.get("api/state", params={"key": card["key"]}).json()["open"] for card in state["cards"]]
    threshold = state["target"]["threshold"]
    doubts = [abs(card["questions"][0]["score"] - threshold) for card in cards if card["asks"]]
    assert len(doubts) >= 5
    assert doubts == sorted(doubts)
    assert state["cards"][-1]["problem"].startswith("6 cut.jpg: ")
    assert taught.get("api/state", params={"seen": state["version"]}).json() is None


def test_an_edit_of_a_picture_that_has_since_changed_is_refused(client, session, folder):
    stamp = client.get("api/state").json()["open"]["stamp"]
    (folder / "0.png").write_bytes((folder / "1.png").read_bytes())
    answer = client.post("api/edit", json={"edits": [{"key": KEY, "stamp": stamp, "complete": True}]})
    assert "changed on disk" in answer.json()["error"]
    assert not session.standing.lesson.marks


def test_a_tab_that_is_behind_does_not_rename_a_class_by_adding_one(client, session):
    client.post("api/name-class", json={"id": 2, "name": "cup", "is_new": True})
    assert client.post("api/name-class", json={"id": 2, "name": "pen", "is_new": True}).status_code == 400
    assert session.standing.lesson.classes[2] == "cup"


def test_pictures_are_upright_and_reduced(client, folder, desks):
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = Image.fromarray(desks[0].image)
    upright.transpose(Image.Transpose.ROTATE_90).save(folder / "0.png", exif=exif)
    picture = Image.open(io.BytesIO(client.get(f"api/picture?key={KEY}&side=200").content))
    assert np.abs(np.asarray(picture, float) - upright.reduce(2)).mean() < 5


def test_marks_on_a_photo_that_was_damaged_can_be_removed(taught, folder, session):
    (folder / "0.png").write_bytes(b"")
    os.utime(folder / "0.png", (1, 1))
    assert "the file is empty" in taught.get(f"api/state?key={KEY}").json()["open"]["problem"]
    taught.post("api/clear", json={"key": KEY})
    assert not session.standing.lesson.marks


def test_listens_on_loopback_under_a_strict_policy(client):
    page = client.get("")
    assert client.base_url.host == "127.0.0.1"
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert client.get("", headers={"host": "localhost:9"}).text == page.text
    assert client.get(str(client.base_url).rstrip("/"), follow_redirects=True).text == page.text


@pytest.mark.parametrize("path", ["/", "/api/state", "/api/picture?key=0", "/main.js", "/é/api/state"])
def test_nothing_without_the_token(client, path):
    response = client.get(client.base_url.join(path))
    assert response.status_code == 403
    assert client.base_url.path.strip("/") not in response.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "example.org"}, 403),
        ({"host": "localhost.example.org"}, 403),
        ({"origin": "http://example.org"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"content-type": "text/plain"}, 415),
    ],
)
def test_other_sites_change_nothing(client, session, headers, status):
    assert (
        client.post("api/edit", json={"edits": [{"key": KEY, "complete": True}]}, headers=headers).status_code
        == status
    )
    assert not session.standing.lesson.marks


@pytest.mark.parametrize("path", ["0.png", "%2e%2e/app.py", "..%2f..%2fapp.py", "api/picture?key=../0.png"])
def test_no_path_reaches_the_disk(client, path):
    assert client.get(path).status_code in (400, 404)


def edit(file, box, class_id=1):
    return f'{{"edits": [{{"key": "{Shot(file).key}", "add": [[[{box}], {class_id}]]}}]}}'


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b" " * 600_000, 413),
        ([b"{}"], 413),
        (b"[" * 4000, 400),
        (b'{"key": "\xff"}', 400),
        (edit("0.png", "1, 2, 3"), 400),
        (edit("0.png", "1, 2, 1e999, 9"), 400),
        (edit("6 cut.jpg", "1, 2, 30, 40"), 400),
        (edit("0.png", "1, 2, 30, 40", class_id=7), 400),
    ],
    ids=[
        "large",
        "chunked",
        "nested",
        "not utf-8",
        "short box",
        "infinite",
        "damaged photo",
        "no such class",
    ],
)
def test_bad_requests(client, session, content, status):
    response = client.post("api/edit", content=content, headers={"content-type": "application/json"})
    assert response.status_code == status
    assert not session.standing.lesson.marks


def test_the_browser_gets_the_token_through_a_private_file(tmp_path, monkeypatch):
    from queue import Queue

    from vocus.ui.server import opened_in_browser

    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    with opened_in_browser("http://127.0.0.1:1/secret/"):
        (file,) = tmp_path.iterdir()
        assert opened.get() == file.as_uri()
        assert "/secret/" in file.read_text()
        assert file.stat().st_mode & 0o077 == 0
    assert not file.exists()
