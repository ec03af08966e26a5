import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import vocus
from tests.io.media import number_in, numbered, photo
from vocus.errors import FileError
from vocus.io.images import write_image
from vocus.io.sources import entry_points, estimated_frames, find_sources, read_frames


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["f10.jpg", "f2.JPG", "sub/a.png", "sub [1]/b.png", "out/drawn.jpg", ".cache/c.jpg"]:
        write_image(f"in/{name}", photo())
    for name in ["._f2.JPG", ".DS_Store", "Thumbs.db", "notes.txt", "clip.MP4", "room.pcd"]:
        (tmp_path / "in" / name).write_bytes(b"\0\5\26\7")
    return tmp_path / "in"


def names(inputs, **options):
    return [source.name.replace("\\", "/") for source in find_sources(inputs, **options)]


EVERYTHING = ["in/clip.MP4", "in/f2.JPG", "in/f10.jpg", "in/room.pcd", "in/sub/a.png", "in/sub [1]/b.png"]


@pytest.mark.parametrize("given", ["in", "in/*", "in/**"])
def test_folders_are_listed_in_natural_order_without_strays_or_outputs(folder, given):
    assert names(given, skip=["in/out"]) == EVERYTHING


def test_patterns_and_names_that_look_like_them(folder):
    assert names("in/**/*.png") == ["in/sub/a.png", "in/sub [1]/b.png"]
    assert names("in/sub [1]") == ["in/sub [1]/b.png"]


def test_inputs_that_overlap_give_each_file_once(folder):
    assert names(["in", "in/sub", "./in/f10.jpg", "in/*.JPG"], skip=["in/out"]) == EVERYTHING


def test_a_link_back_to_the_folder_is_not_followed_twice(folder):
    (folder / "sub" / "loop").symlink_to(folder)
    assert names("in", skip=["in/out"]) == EVERYTHING


@pytest.mark.parametrize(
    ("given", "kind", "name"),
    [
        ("0", "camera", "0"),
        ("camera:2", "camera", "camera:2"),
        ("/dev/video1", "camera", "/dev/video1"),
        ("in/clip.MP4", "video", "in/clip.MP4"),
        ("in/room.pcd", "scan", "in/room.pcd"),
    ],
)
def test_kinds(folder, given, kind, name):
    (source,) = find_sources(given)  # which opens nothing
    assert (source.kind, source.name) == (kind, name)


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ("rtsp://admin:p@ss@camera.test:554/live", "rtsp://camera.test:554"),
        ("rtsp://admin:p@ss/1@127.0.0.1/live", "rtsp://127.0.0.1"),
        ("rtsp://admin:123/ss@camera.test/live", "rtsp://***"),
        ("rtsp://[::1]:554/user=admin_password=ss_channel=1", "rtsp://[::1]:554"),
        ("RTMP://127.0.0.1/live/key app=ss", "rtmp://127.0.0.1"),
        ("http://camera.test?u=a&p=p@ss.word", "http://camera.test"),
        ("http://127.0.0.1:80/v?p=p@ss#ss", "http://127.0.0.1:80"),
        (" rtsp:/admin:p@ss@camera.test/live", "rtsp://camera.test"),
    ],
)
def test_a_streams_name_keeps_only_its_scheme_host_and_port(given, origin):
    one, other, again = find_sources([given, given + "2", given])  # which opens nothing
    assert re.fullmatch(re.escape(origin) + "#[0-9]+", one.name)
    assert one.name == again.name != other.name
    assert "ss" not in repr(one)


@pytest.mark.parametrize(
    ("given", "cause"), [("nope.jpg", "no such file"), ("in/*.gif", "matches"), ("empty", "holds no images")]
)
def test_an_input_that_names_nothing_fails_only_when_read(folder, given, cause):
    (folder.parent / "empty").mkdir()
    bad, good = find_sources([given, "in/f10.jpg"])
    with pytest.raises(FileError, match=cause):
        next(read_frames(bad))
    assert (estimated_frames(bad), estimated_frames(good), [*entry_points(good)]) == (None, 1, [])


def test_a_source_can_be_read_elsewhere_and_at_reduced_size(folder, monkeypatch):
    sent = pickle.dumps(next(find_sources("in/f10.jpg")))
    monkeypatch.chdir(folder)
    (frame,) = read_frames(pickle.loads(sent), reduction=lambda shape: shape[1] / 20)
    assert (frame.source, frame.index, frame.time) == ("in/f10.jpg", 0, None)
    assert (frame.image.shape, frame.shape, frame.scale) == ((15, 20, 3), (60, 80), (4, 4))
    np.testing.assert_array_equal(frame.full_image, vocus.read_image("f10.jpg"))


def test_a_damaged_image_fails_where_it_is_decoded(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"nonsense")
    (source,) = find_sources(tmp_path)
    assert not list(read_frames(source, start=1))
    (frame,) = read_frames(source)
    with pytest.raises(FileError, match=r"a\.jpg"):
        _ = frame.image


@pytest.mark.parametrize("suffix", ["tif", "gif", "webp"])
def test_pages_are_frames(tmp_path, suffix):
    first, *others = (Image.fromarray(numbered(number)) for number in range(1, 6))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=others)
    (source,) = find_sources(tmp_path)
    frames = list(read_frames(source, start=2, stop=4))
    assert [(frame.index, number_in(frame.image)) for frame in frames] == [(2, 3), (3, 4)]
    assert estimated_frames(source) == 5


def test_scan_files_give_scans(tmp_path):
    y, z = np.mgrid[-1:1:60j, -1:1:60j].reshape(2, -1)
    np.savetxt(tmp_path / "wall.xyz", np.c_[np.full_like(y, 4), y, z])
    (frame,) = read_frames(next(find_sources(tmp_path)))
    assert isinstance(frame.image, vocus.Scan)
    assert (frame.shape, frame.scale) == (None, (1, 1))


def test_a_missing_extra_is_named(folder):
    script = (
        "import sys; sys.modules['av'] = None; from vocus.io.sources import *;"
        "next(read_frames(next(find_sources('in/clip.MP4'))))"
    )
    message = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "in/clip.MP4: reading video needs the 'video' extra" in message


def test_a_pattern_may_lie_in_a_folder_with_brackets_or_below_the_output(tmp_path):
    folder = tmp_path / "trip [2024]"
    (folder / "found").mkdir(parents=True)
    for name in ("a.jpg", "found/a.jpg"):
        (folder / name).touch()
    sources = find_sources(f"{folder}/**/*.jpg", skip=[tmp_path, folder / "found"])
    assert [source.name for source in sources] == [str(folder / "a.jpg")]
