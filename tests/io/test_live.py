"""Every stream here is served by the test itself, on loopback."""

import http.server
import io
import socketserver
import struct
import threading
import time
import traceback
from contextlib import closing, suppress
from itertools import count

import pytest

from tests.io.media import number_in, numbered, write_video
from vocus.errors import FileError
from vocus.io.sources import find_sources, read_frames

av = pytest.importorskip("av")

from vocus.io import live  # noqa: E402

AT_ONCE = {"tune": "zerolatency", "g": "10"}
SENDERS = {"mpegts": {"codec": "libx264", "options": AT_ONCE}, "mpjpeg": {"codec": "mjpeg"}}


@pytest.fixture
def serve(monkeypatch):
    """Serve `send(stream)` over HTTP. Gives the address, and a list of the paths that were asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(send, status=200, length=None):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(status)
                if length:
                    self.send_header("Content-Length", str(length))
                self.end_headers()
                with suppress(OSError, av.FFmpegError):  # the reader has left
                    send(self.wfile)

            def log_message(self, *_):
                pass

        asked = []
        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}", asked

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def frames_at(address):
    return closing(read_frames(next(find_sources(address))))


@pytest.mark.parametrize("kind", SENDERS)
def test_a_slow_reader_gets_the_newest_frame_and_no_backlog(serve, kind):
    is_reading, all_sent = threading.Event(), threading.Event()
    sent, began = [], time.monotonic()

    def pictures():
        for number in count():
            if is_reading.is_set() and len(sent) > 100:
                return
            time.sleep(0 if is_reading.is_set() else 0.01)
            sent.append(number % 1024)
            yield numbered(sent[-1])

    def send(stream):
        write_video(stream, pictures(), format=kind, **SENDERS[kind])
        all_sent.set()

    earlier = set(threading.enumerate())
    with frames_at(serve(send)[0]) as frames:
        next(frames)
        (receiver,) = (
            thread for thread in set(threading.enumerate()) - earlier if thread.name == "vocus-live"
        )
        is_reading.set()
        assert all_sent.wait(30)
        receiver.join(30)
        (last,) = frames
    assert number_in(last.image) == sent[-1]
    assert last.index == len(sent) - 1
    if kind == "mpegts":
        assert last.time == pytest.approx(last.index / 25)
    else:  # it has no clock, so frames are timed as they arrive
        assert 0 < last.time <= time.monotonic() - began


def test_closing_the_reader_hangs_up(serve):
    hung_up = threading.Event()

    def send(stream):
        try:
            pictures = map(numbered, count())
            write_video(stream, pictures, format="mpjpeg", codec="mjpeg", pace=lambda _: time.sleep(0.005))
        finally:
            hung_up.set()

    with frames_at(serve(send)[0]) as frames:
        assert next(frames).shape == (48, 80)
    assert hung_up.wait(30)


def test_a_recording_at_an_address_loses_no_frame(serve):
    content = write_video(io.BytesIO(), map(numbered, range(40)), format="matroska").getvalue()
    with frames_at(serve(lambda stream: stream.write(content), length=len(content))[0] + "/a.mkv") as frames:
        first = next(frames)
        time.sleep(0.2)
        assert [number_in(frame.image) for frame in (first, *frames)] == list(range(40))


def test_a_served_playlist_is_not_followed(serve):
    content = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n"
    address, asked = serve(lambda stream: stream.write(content))
    with pytest.raises(FileError, match="Playlists"), frames_at(f"{address}/a.m3u8") as frames:
        next(frames)
    assert asked == ["/a.m3u8"]


def test_errors_do_not_show_the_password(serve):
    address = serve(lambda stream: None, status=401)[0].replace("//", "//admin:" + "hunter2@")
    with pytest.raises(FileError, match="401") as caught, frames_at(address) as frames:
        next(frames)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_stream_that_falls_silent_is_reported(serve, monkeypatch):
    monkeypatch.setattr(live, "PATIENCE", 0.3)
    done = threading.Event()

    def send(stream):
        write_video(stream, map(numbered, range(50)), format="mpegts", options=AT_ONCE)
        done.wait(30)

    with pytest.raises(FileError, match="silent"), frames_at(serve(send)[0]) as frames:
        list(frames)
    done.set()


def test_an_address_cannot_name_a_local_file(tmp_path):
    path = write_video(tmp_path / "a.mp4", [numbered(1)])
    with pytest.raises(FileError, match="must begin with"), frames_at(path.as_uri()) as frames:
        next(frames)


@pytest.mark.parametrize(
    ("device", "platform", "expected"),
    [
        ("1", "linux", ("/dev/video1", "v4l2")),
        ("0", "darwin", ("0:none", "avfoundation")),
        ("USB Camera", "win32", ("video=USB Camera", "dshow")),
    ],
)
def test_cameras_are_named_as_each_platform_wants(device, platform, expected):
    assert live.camera_input(device, platform)[:2] == expected


def test_a_missing_camera_is_reported(tmp_path):
    with pytest.raises(FileError, match="camera"), frames_at(f"camera:{tmp_path}/video9") as frames:
        next(frames)


class RtspCamera(socketserver.StreamRequestHandler):
    """The least that an IP camera does: H.264 over RTP, interleaved on the RTSP connection."""

    DESCRIPTION = (
        "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
        "a=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
    )

    def handle(self):
        while lines := list(iter(lambda: self.rfile.readline().decode().strip(), "")):
            method = lines[0].split()[0]
            headers = [line for line in lines if line.startswith(("CSeq", "Transport"))]
            body = self.DESCRIPTION * (method == "DESCRIBE")
            reply = ["RTSP/1.0 200 OK", *headers, "Session: 1", f"Content-Length: {len(body)}", "", body]
            self.wfile.write("\r\n".join(reply).encode())
            if method == "PLAY":
                with suppress(OSError, av.FFmpegError):  # the reader has left
                    pictures = map(numbered, range(1000))
                    write_video(
                        self, pictures, format="rtp", options=AT_ONCE, pace=lambda _: time.sleep(0.005)
                    )
                return

    def write(self, packet):
        is_control = 200 <= packet[1] <= 204
        self.wfile.write(struct.pack(">cBH", b"$", is_control, len(packet)) + packet)


def test_an_rtsp_camera():
    with socketserver.TCPServer(("127.0.0.1", 0), RtspCamera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with frames_at(f"rtsp://127.0.0.1:{server.server_address[1]}/live") as frames:
            first = next(frames)
            later = next(frame for frame in frames if frame.index > first.index + 5)
    assert number_in(later.image) - number_in(first.image) == later.index - first.index
    assert later.time > (first.time or 0)
