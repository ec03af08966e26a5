"""One bad input is named and skipped. Only what would hit every input ends a batch."""

import errno
import os
import shutil

import pytest

import vocus
from vocus.cli.main import run
from vocus.errors import FileError
from vocus.io.frames import Frame


def skipping(*arguments, **options):
    errors = []
    results = list(vocus.search_all(*arguments, **options, on_error=errors.append))
    return len(results), list(map(str, errors))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_video_that_cannot_be_decoded_takes_two_lines(clip, photos, monkeypatch, threads):
    image = Frame.image.fget

    def undecodable(frame):
        if frame.source == str(clip):
            raise NotImplementedError("odd colors")
        return image(frame)

    monkeypatch.setattr(Frame, "image", property(undecodable))
    assert skipping([clip, photos], threads=threads) == (
        6,
        [f"{clip}: NotImplementedError: odd colors.", f"{clip}, frames 1 to 29: likewise."],
    )


def test_a_drawing_without_enough_memory_skips_its_image(photos, tmp_path, monkeypatch):
    def write(path, picture):
        if path.endswith("2.png"):
            raise MemoryError

    monkeypatch.setattr("vocus.batch.job.write_image", write)
    done, errors = skipping(photos, draw=tmp_path / "drawn")
    assert (done, errors) == (5, [f"{photos / '2.png'}: there is not enough memory for it."])


@pytest.mark.skipif(os.name == "nt", reason="has other limits")
@pytest.mark.parametrize(("suffix", "folder"), [(".bmp", "draw"), (".png", "maps"), (".mov", "draw")])
def test_a_name_too_long_for_its_picture_is_skipped(clip, photos, tmp_path, suffix, folder):
    long = photos / f"1{'x' * (os.pathconf(photos, 'PC_NAME_MAX') - 5)}{suffix}"
    shutil.copy(clip if suffix == ".mov" else photos / "0.png", long)
    done, errors = skipping(photos, **{folder: tmp_path / "out"})
    assert (done >= 6, [long.name in error for error in errors]) == (True, [True])


def test_a_full_disk_ends_the_batch(photos, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(FileError, match="No space"):
        skipping(photos, draw=tmp_path / "drawn")


def test_no_secret_of_a_stream_is_written_or_shown(clip, tmp_path, monkeypatch, capsys):
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from threading import Thread

    av = pytest.importorskip("av")
    with av.open(str(clip)) as given, av.open(str(tmp_path / "clip.mkv"), "w") as copy:
        stream = copy.add_stream_from_template(given.streams.video[0])
        for packet in filter(lambda packet: packet.size, given.demux()):
            packet.stream = stream
            copy.mux(packet)

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            data = (tmp_path / "clip.mkv").read_bytes()
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    (tmp_path / "run").mkdir()
    monkeypatch.chdir(tmp_path / "run")
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        base = f"http://me:hunter2@127.0.0.1:{server.server_port}"
        addresses = [f"{base}/hunter2/{name}?p=hunter2" for name in ("a", "b", "absent")]
        status = run(["search", *addresses, "--max-frames", "2", "-o", "out.csv", "--draw", "drawn"])
        server.shutdown()
    files = [path for path in (tmp_path / "run").rglob("*") if path.is_file()]
    everything = "".join([*capsys.readouterr(), *(f"{path.name}{path.read_bytes()}" for path in files)])
    assert (status, len(files), "hunter2" in everything) == (3, 4, False)
    assert len({row.split(",")[0] for row in (tmp_path / "run/out.csv").read_text().splitlines()[1:]}) == 2
