"""Every stream here is served by the test itself, on loopback."""

import hashlib
import http.server
import io
import re
import socket
import socketserver
import struct
import threading
import time
import traceback
from contextlib import closing, suppress
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from tests.io.media import number_in, numbered, serving, write_video
from vocus.cli.main import run
from vocus.errors import FileError
from vocus.io.sources import find_sources, read_frames

av = pytest.importorskip("av")

from vocus.io import live  # noqa: E402

AT_ONCE = {"tune": "zerolatency", "g": "10"}
HEVC = {"codec": "libx265", "options": {**AT_ONCE, "x265-params": "log-level=none:pools=none"}}
SENDERS = {"mpegts": {"codec": "libx264", "options": AT_ONCE}, "mpjpeg": {"codec": "mjpeg"}}


pytestmark = pytest.mark.filterwarnings("ignore:http.*(closed|lost|reconnected)")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    for name in ("RETRY_AFTER_DROP", "RETRY_AFTER_CLOSE", "_PAUSE"):
        monkeypatch.setattr(live, name, 0)


def once(send):
    """A sender that has nothing for later connections."""
    senders = [send]
    return lambda stream: senders and senders.pop()(stream)


def streamed(kind, numbers, settings=None):
    """The bytes that a live sender writes, and where each frame's begin."""
    pieces, starts = [], []
    sink = SimpleNamespace(write=lambda data: pieces.append(bytes(data)))
    noise = np.random.default_rng(0).integers(0, 40, (len(numbers), 48, 80, 3), np.uint8)
    pictures = (numbered(number) ^ grain for number, grain in zip(numbers, noise, strict=True))
    settings = settings or SENDERS.get(kind, SENDERS["mpegts"])
    write_video(sink, pictures, format=kind, pace=lambda _: starts.append(sum(map(len, pieces))), **settings)
    return b"".join(pieces), starts


@pytest.fixture
def serve(monkeypatch):
    with serving(monkeypatch) as start:
        yield start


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
    with frames_at(serve(once(send))[0]) as frames:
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


def test_resuming_does_not_write_a_recording_at_an_address_twice(serve, tmp_path, capsys):
    content = write_video(io.BytesIO(), map(numbered, range(5)), format="matroska").getvalue()
    address, results = (
        serve(lambda stream: stream.write(content), length=len(content))[0],
        tmp_path / "a.jsonl",
    )
    command = ["search", f"{address}/a.mkv", "-o", str(results)]
    assert run(command) == 0
    whole = results.read_bytes()
    assert run([*command, "--resume"]) != 0
    assert "written twice" in " ".join(capsys.readouterr().err.split())
    assert results.read_bytes() == whole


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

    with pytest.raises(FileError, match="silent"), frames_at(serve(once(send))[0]) as frames:
        list(frames)
    done.set()


@pytest.mark.parametrize("kind", ["mpjpeg", "mpegts", "flv"])
def test_a_drop_within_a_frame_is_an_error_and_gives_no_torn_frame(serve, kind):
    content, starts = streamed(kind, range(40))
    address, _ = serve(once(lambda stream: stream.write(content[: (starts[30] + starts[31]) // 2])))
    found = []
    with pytest.raises(FileError, match=r"lost for good.*within a frame"), frames_at(address) as frames:
        found.extend(frames)
    assert number_in(found[-1].image) == found[-1].index == 29


def whole_or_cut(address):
    """The numbers of the frames that came, and the error that ended them."""
    found = []
    try:
        with frames_at(address) as frames:
            found.extend(number_in(frame.image) for frame in frames)
    except FileError as error:
        return found, str(error)
    return found, None


def packet_spans(content):
    with av.open(io.BytesIO(content)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("matroska", None), ("mpegts", None), ("h264", None), ("mpegts", HEVC), ("hevc", HEVC), ("flv", None)],
    ids=["matroska", "h264-ts", "h264", "hevc-ts", "hevc", "flv"],
)
def test_any_cut_within_a_frame_is_an_error_and_a_clean_end_is_none(serve, kind, settings):
    content, _ = streamed(kind, range(30), settings)
    waiting, spans, random = [], packet_spans(content), np.random.default_rng(0)
    address, _ = serve(lambda stream: waiting and stream.write(waiting.pop()))
    for frame in range(21, 29):
        start, size = spans[frame]
        end = start + int(random.integers(16, size - 4))
        if kind == "mpegts" and frame % 2 and size > 200:  # as senders cut, between two of its packets
            end = start + 188
        waiting[:] = [content[:end]]
        found, error = whole_or_cut(address)
        assert "within a frame" in error
        assert max(found) < frame
        if kind not in ("matroska", "flv"):
            waiting[:] = [content[:start]]
            found, error = whole_or_cut(address)
            assert (found[-1], error) == (frame - 1, None)
    waiting[:] = [content]
    found, error = whole_or_cut(address)
    assert (found[-1], error) == (29, None)


@pytest.mark.parametrize("end", [b"0\r\n\r\n", b"", b"400\r\n"])
def test_a_chunked_answer_that_lacks_its_end_is_a_drop_even_between_frames(serve, end):
    content, _ = streamed("mpegts", range(20))
    chunks = b"%x\r\n%s\r\n%s" % (len(content), content, end)
    address, _ = serve(once(lambda out: out.write(chunks)), headers=[("Transfer-Encoding", "chunked")])
    found, error = whole_or_cut(address)
    assert found[-1] == 19
    assert error is None if end.startswith(b"0") else "before the server had finished" in error


def test_an_answer_shorter_than_announced_is_an_error_even_between_frames(serve):
    content, starts = streamed("mpegts", range(20))
    found, error = whole_or_cut(serve(lambda out: out.write(content[: starts[12]]), length=len(content))[0])
    assert found == list(range(12))
    assert "before the server had finished" in error


@pytest.mark.filterwarnings("ignore:tcp")
@pytest.mark.parametrize("missing", [0, 100])
def test_a_cut_is_seen_over_plain_tcp_too(missing):
    content, _ = streamed("matroska", range(20))

    def send():
        with server, server.accept()[0] as connection:
            connection.sendall(content[: len(content) - missing])

    server = socket.create_server(("127.0.0.1", 0))
    address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    threading.Thread(target=send, daemon=True).start()
    found, error = whole_or_cut(address)
    assert (found[-1], bool(error)) == (19 - bool(missing), bool(missing))


@pytest.mark.parametrize("login", ["Basic", "Digest"])
@pytest.mark.parametrize("most", [10**9, 20_000])
def test_a_recording_with_its_index_at_the_end_is_read_in_ranges_behind_a_login(
    tmp_path, monkeypatch, login, most
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    noise = np.random.default_rng(0).integers(0, 40, (40, 48, 80, 3), np.uint8)
    pictures = (numbered(number) ^ grain for number, grain in enumerate(noise))
    content = write_video(tmp_path / "a.mov", pictures, options={"qp": "1"}).read_bytes()
    assert content.index(b"moov") > 100_000

    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            digest = md5(md5("me", "camera", "p@ss"), "1", md5("GET", "/my%20clip?a=1"))
            if (digest if login == "Digest" else "bWU6cEBzcw==") not in self.headers.get("Authorization", ""):
                self.answer(401, "WWW-Authenticate", f'{login} realm="camera", nonce="1"', b"")
                return
            start = int(re.findall("[0-9]+", self.headers["Range"])[0])
            part = content[start : start + most]
            self.answer(206, "Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(content)}", part)

        def answer(self, status, header, value, body):
            self.send_response(status)
            self.send_header(header, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        read = whole_or_cut(f"http://me:p%40ss@127.0.0.1:{server.server_port}/my clip?a=1")
        server.shutdown()
    assert read == (list(range(40)), None)


def test_a_redirect_cannot_name_a_local_file(serve, tmp_path):
    path = write_video(tmp_path / "a.mp4", [numbered(1)])
    found, error = whole_or_cut(serve(lambda _: None, status=302, headers=[("Location", path.as_uri())])[0])
    assert (found, "302" in error) == ([], True)


@pytest.mark.parametrize("kind", SENDERS)
@pytest.mark.parametrize("cut", [0, 200], ids=["closed", "dropped"])
def test_a_stream_goes_on_after_a_gap_with_true_times(serve, monkeypatch, kind, cut):
    for name, seconds in (("RETRY_AFTER_DROP", 30), ("RETRY_AFTER_CLOSE", 1.5), ("_PAUSE", 0.05)):
        monkeypatch.setattr(live, name, seconds)
    monkeypatch.setattr(live, "_CLOCK_SLACK", 0.1)
    (before, _), (after, _) = streamed(kind, range(20)), streamed(kind, range(100, 120))
    times, is_sent = [], threading.Event()

    def send(stream):
        if not is_sent.is_set():
            is_sent.set()
            stream.write(before[: len(before) - cut])
        elif len(times) == 1 and time.monotonic() > times[0] + 0.6:
            times.append(time.monotonic())
            stream.write(after)

    with pytest.warns(UserWarning, match="#") as said, frames_at(serve(send)[0]) as frames:  # noqa: PT031
        for frame in frames:
            if number_in(frame.image) == 19 - bool(cut):  # on a busy machine, well after it was sent
                last = frame
                times.append(time.monotonic())
            elif number_in(frame.image) == 119:
                break
    assert (frame.index, last.index) == (39 - bool(cut), 19 - bool(cut))
    played = 19 / 25 if kind == "mpegts" else 0  # Motion JPEG is timed as it arrives
    assert frame.time - last.time - played == pytest.approx(times[1] - times[0], abs=0.4)
    messages = " ".join(str(one.message) for one in said)
    assert "reconnected" in messages
    assert ("Reconnecting" in messages) == bool(cut)


def test_a_recording_without_its_length_is_not_played_twice(serve):
    content, _ = streamed("mpegts", range(20))
    with (
        pytest.warns(UserWarning, match="closed"),
        frames_at(serve(lambda out: out.write(content))[0]) as frames,
    ):
        assert list(frames)[-1].index == 19


def test_a_sender_that_always_drops_at_once_is_given_up(serve):
    content, _ = streamed("mpjpeg", range(20))
    address, asked = serve(lambda stream: stream.write(content[:-200]))
    with pytest.raises(FileError, match="lost for good"), frames_at(address) as frames:
        list(frames)
    assert len(asked) == 6


def test_a_senders_clock_is_kept_if_it_ran_on_through_the_gap():
    timeline = live._Timeline()
    timeline.resume(500.0, 0)
    assert timeline.time(502.0) == 2
    timeline.resume(507.25, timeline.arrival + 5)
    assert timeline.time(507.25) == 7.25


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
