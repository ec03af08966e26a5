"""Small pictures and videos whose content tells which frame they are."""

import http.server
import threading
from contextlib import contextmanager, suppress

import numpy as np


def photo(height=60, width=80, seed=0):
    """Smooth color blocks, which survive compression."""
    blocks = np.random.default_rng(seed).integers(0, 256, (-(-height // 16), -(-width // 16), 3), np.uint8)
    return np.ascontiguousarray(blocks.repeat(16, 0).repeat(16, 1)[:height, :width])


def numbered(number):
    """Ten black or white stripes that spell a number."""
    stripes = (number >> np.arange(10) & 1).astype(np.uint8) * 255
    return np.ascontiguousarray(np.broadcast_to(stripes.repeat(8)[None, :, None], (48, 80, 3)))


def number_in(pixels):
    return int((pixels[24, 4::8, 1] > 127) @ (1 << np.arange(10)))


def write_video(target, pictures, *, format=None, codec="libx264", options=None, prepare=None, pace=None):
    """Encode at 25 frames a second. `prepare` gets the stream, and `pace` each frame's number."""
    import av

    settings = {"flush_packets": "1", "packetsize": "1400" if format == "rtp" else "0"}
    if str(target).endswith(".mp4"):
        settings["movflags"] = "faststart"
    with av.open(target, "w", format, container_options=settings) as container:
        stream = container.add_stream(codec, 25, options or {})
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number, picture in enumerate(pictures):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                if prepare:
                    prepare(stream)
            if pace:
                pace(number)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))
    return target


@contextmanager
def serving(monkeypatch):
    """A function that serves `send(stream)` on loopback, and gives the address and the paths asked for."""
    import av

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(send, status=200, length=None, headers=()):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(status)
                if length:
                    self.send_header("Content-Length", str(length))
                for header in headers:
                    self.send_header(*header)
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
