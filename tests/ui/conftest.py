import threading
from contextlib import contextmanager

import pytest

from vocus.demo.scenes import scenes
from vocus.io.images import write_image


@pytest.fixture(scope="session")
def desks():
    return scenes(6, shape=(240, 320), size=(30, 40), clutter=15)


@pytest.fixture(scope="session")
def balls(desks):
    """The box of each desk's ball."""
    return [tuple(desk.boxes[0].tolist()) for desk in desks]


@pytest.fixture
def folder(desks, tmp_path):
    """0.png to 5.png, in a folder whose name a shell would split."""
    place = tmp_path / "Jo's $photos; 1"
    for number, desk in enumerate(desks):
        write_image(place / f"{number}.png", desk.image)
    return place


@pytest.fixture
def start():
    """Open sessions, which are closed after the test. Each has shortcuts for marking and looking."""
    pytest.importorskip("filelock")
    from vocus.ui.catalog import Shot
    from vocus.ui.marks import ClassBox
    from vocus.ui.overview import Overview
    from vocus.ui.session import PictureEdit, TeachingSession
    from vocus.ui.teaching import MethodChoice

    class Driven(TeachingSession):
        def mark(self, file, *boxes, frame=None, class_id=1, **edit):
            add = tuple(ClassBox(tuple(box), class_id) for box in boxes)
            return self.edit([PictureEdit(Shot(file, frame).key, add=add, **edit)])

        def marks(self, file, frame=None):
            return self.standing.lesson.marks.get(Shot(file, frame))

        def boxes(self, file, frame=None):
            return [one.box for one in getattr(self.marks(file, frame), "boxes", ())]

        def verdict(self, file, frame=None):
            self.worker.wait()
            return Overview(self).verdict(Shot(file, frame))

        @contextmanager
        def learning_held(self):
            """Learning does not end within the block, as if it were slow."""
            gate, teach = threading.Event(), self.teacher.teach
            self.teacher.teach = lambda material: gate.wait() and teach(material)
            try:
                yield
            finally:
                gate.set()

    sessions = []

    def call(folder, boxes=None, *, method="appearance", model=None, **options):
        sessions.append(Driven(folder, boxes, MethodChoice(method, model), **options))
        return sessions[-1]

    yield call
    for session in sessions:
        session.close()


@pytest.fixture
def serve():
    """Serve sessions on free loopback ports, until the test ends or the server's `end` is called."""
    pytest.importorskip("uvicorn")
    from vocus.ui.server import PageServer

    running = []

    def call(session):
        server = PageServer(session)
        thread = threading.Thread(target=server.run)
        server.end = lambda: (server.stop(), thread.join())
        running.append(server)
        thread.start()
        return server

    yield call
    for server in running:
        server.end()


@pytest.fixture
def film(desks):
    """Write a video of a desk that slides by one pixel a frame, and return the ball's box in each."""
    av = pytest.importorskip("av")
    import numpy as np

    def call(path, frames, codec="libx264", container=None, options=None):
        with av.open(str(path), "w", format=container, options=options or {}) as file:
            stream = file.add_stream(codec, rate=25)
            stream.width, stream.height = 320, 240
            stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            for number in range(frames):
                picture = av.VideoFrame.from_ndarray(np.roll(desks[0].image, step * number, 1), "rgb24")
                file.mux(stream.encode(picture))
            file.mux(stream.encode())
        return [desks[0].boxes[0] + step * number * np.array([1, 0, 1, 0]) for number in range(frames)]

    step = 1 if desks[0].boxes[0, 0] < 160 else -1
    return call


@pytest.fixture(params=["raw.h264", "raw.mjpeg", "live.webm", "trimmed.mp4"])
def odd_video(request, film, tmp_path):
    """A video whose header has no length or a wrong one, alone in its folder, and its number of frames."""
    import av

    path = tmp_path / "videos" / request.param
    path.parent.mkdir()
    formats = {
        ".h264": ("libx264", "h264"),
        ".mjpeg": ("mjpeg", "mjpeg"),
        ".webm": ("libvpx", "webm", {"live": "1"}),
    }
    if path.suffix in formats:
        return path, len(film(path, 8, *formats[path.suffix]))
    film(tmp_path / "whole.mp4", 20)
    with av.open(str(tmp_path / "whole.mp4")) as whole, av.open(str(path), "w") as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        for packet in (one for one in whole.demux() if one.dts is not None):
            shift = 6 * packet.duration  # frames before time 0 stay in the file, and an edit list hides them
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            cut.mux(packet)
    return path, 14
