import signal
import socket
import subprocess
import sys

import pytest

from vocus.cli.scan_flags import ScanFlags
from vocus.cli.ui import _as_words

httpx = pytest.importorskip("httpx")
pytest.importorskip("uvicorn")


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "a.jpg").touch()
    return tmp_path


def test_serves_the_present_folder_until_interrupted(photos):
    command = [sys.executable, "-m", "vocus", "ui", "--no-browser", "--method", "appearance"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=photos, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            state = httpx.get(f"{process.stdout.readline().strip()}api/state", trust_env=False, timeout=60)
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert (state.json()["open"]["name"], process.returncode) == ("a.jpg", 0)
    assert [path.name for path in photos.iterdir()] == ["a.jpg"]


@pytest.mark.parametrize(
    ("name", "cause"), [("empty", "holds no images"), ("absent", "no such folder"), ("a.jpg", "is a file")]
)
def test_unusable_folders(command, photos, name, cause):
    (photos / "empty").mkdir()
    status, _, err = command("ui", photos / name)
    assert status == 1
    assert cause in err


def test_a_read_only_folder(command, photos, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, mode: not mode & 2)  # permissions do not bind root
    status, _, err = command("ui", photos)
    assert status == 1
    assert "cannot be written" in err
    assert "--boxes" in err


def test_a_busy_port(command, photos):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = command("ui", photos, "--port", taken.getsockname()[1])
    assert status == 1
    assert "in use" in err
    assert "--port" in err


def test_scan_flags_go_into_the_copied_commands():
    words = _as_words(ScanFlags(origin="-1,0,0", max_range=30.0, depth=True))
    assert words == ["--origin=-1,0,0", "--max-range=30.0", "--depth"]


def test_paths_in_the_copied_commands_are_absolute(photos, monkeypatch):
    monkeypatch.chdir(photos)
    assert _as_words(ScanFlags(color="a.jpg")) == [f"--color={photos / 'a.jpg'}"]
