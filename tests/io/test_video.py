import shutil

import cv2
import numpy as np
import pytest

from tests.io.media import number_in, numbered, photo, write_video
from vocus.errors import FileError
from vocus.io.sources import Source, can_seek, estimated_frames, find_sources, read_frames

av = pytest.importorskip("av")

from vocus.io import video  # noqa: E402
from vocus.io.video_writer import VideoWriter  # noqa: E402


def frames_of(path, **options):
    return list(read_frames(next(find_sources(path)), **options))


@pytest.mark.parametrize(
    ("name", "codec", "options", "seeks"),
    [
        ("a.mp4", "libx264", {"x264-params": "keyint=20:bframes=3:b-adapt=0:scenecut=0"}, True),
        ("a.mkv", "libx264", {"x264-params": "keyint=22:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}, True),
        ("a.mov", "libx265", {"x265-params": "keyint=22:log-level=none", "preset": "ultrafast"}, True),
        ("a.ts", "libx264", {}, False),
        ("a.h264", "libx264", {}, False),
        ("a.avi", "mjpeg", {}, False),
        ("a.webm", "libvpx", {"deadline": "realtime"}, False),
    ],
)
def test_frames_are_numbered_and_timed_alike_from_any_start(tmp_path, name, codec, options, seeks):
    path = write_video(tmp_path / name, map(numbered, range(200)), codec=codec, options=options)
    for start in (0, 7, 110, 131, 199, 200, 500):
        frames = frames_of(path, start=start, threads=2)
        expected = list(range(start, 200))
        assert [frame.index for frame in frames] == [number_in(frame.image) for frame in frames] == expected
        assert [frame.time for frame in frames] == pytest.approx([index / 25 for index in expected])
    (source,) = find_sources(path)
    assert can_seek(source) == seeks
    assert estimated_frames(source) in (None, 199, 200)


def test_resuming_does_not_decode_from_the_beginning(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", map(numbered, range(500)), options={"g": "20"})
    seen, decoded = [], video.decoded
    monkeypatch.setattr(video, "decoded", lambda *given: (seen.append(1) or one for one in decoded(*given)))
    assert number_in(frames_of(path, start=480, stop=481)[0].image) == 480
    assert len(seen) < 100


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_rotation_tags_are_applied(tmp_path, quarters, mirror):
    def tag(stream):  # counterclockwise, and then mirrored
        stream.set_display_rotation(90 * quarters, hflip=mirror)

    (frame,) = frames_of(write_video(tmp_path / "a.mp4", [photo(48, 80)], options={"crf": "5"}, prepare=tag))
    expected = np.rot90(photo(48, 80), quarters)[:, :: -1 if mirror else 1]
    assert np.abs(frame.image.astype(int) - expected).mean() < 10


def test_good_frames_come_before_the_report_of_damage(tmp_path):
    path = write_video(tmp_path / "a.mp4", map(numbered, range(30)), options={"g": "1"})
    with av.open(path) as container:
        place = [packet.pos for packet in container.demux()][10]
    with open(path, "r+b") as stream:
        stream.seek(place)
        stream.write(b"\xff" * 8)
    assert len(frames_of(path, start=15, threads=1)) == 15
    with pytest.raises(FileError, match="damaged"):
        frames_of(path, start=5, stop=15, threads=1)
    found = []
    with pytest.raises(FileError, match="1 of 30 frames are damaged"):
        found.extend(read_frames(next(find_sources(path)), threads=1))
    assert [(frame.index, number_in(frame.image)) for frame in found] == [
        (n, n) for n in range(30) if n != 10
    ]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_file_that_was_cut_off_is_reported_after_its_frames(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", map(numbered, range(30)), options={"g": "1"})
    with av.open(path) as container:
        place = [packet.pos for packet in container.demux()][20]
    path.write_bytes(path.read_bytes()[:place])
    found = []
    with pytest.raises(FileError, match="cut off after 20 frames"):
        found.extend(read_frames(next(find_sources(path))))
    assert [number_in(frame.image) for frame in found] == list(range(20))


@pytest.mark.parametrize(
    "content",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_a_playlist_is_never_followed(tmp_path, name, content):
    write_video(tmp_path / "other.ts", map(numbered, range(5)))
    (tmp_path / name).write_text(content)
    with pytest.raises(FileError, match="playlist"):
        frames_of(tmp_path / name)
    with pytest.raises(FileError, match="playlist"):
        next(read_frames(Source(name, str(tmp_path / name), "video")))


def test_names_that_ffmpeg_would_interpret_are_plain_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with VideoWriter("run:12%03d.mp4") as writer:
        writer.write(numbered(5))
    assert [number_in(frame.image) for frame in frames_of("run:12%03d.mp4")] == [5]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_the_writer_keeps_colors_and_uneven_times(tmp_path, suffix):
    with VideoWriter(tmp_path / "new" / f"a.{suffix}") as writer:
        for time in (1e9, 1e9 + 0.1, 1e9 + 2.5, 7.0, 7.5, None):  # a clock that jumps back, and none
            writer.write(photo(63, 95), time)
        writer.write(photo(30, 40)[..., 0])
    frames = frames_of(tmp_path / "new")
    expected = [0, 0.1, 2.5, 2.5 + 1 / 30, 3 + 1 / 30, 3 + 2 / 30, 3.1]
    assert [frame.time for frame in frames] == pytest.approx(expected, abs=1e-3)
    assert {frame.shape for frame in frames} == {(64, 96)}
    assert np.abs(frames[0].image[8::16, 8::16].astype(int) - photo(63, 95)[8::16, 8::16]).max() <= 6


def test_an_unfinished_video_can_be_read(tmp_path):
    with VideoWriter(tmp_path / "a.mp4") as writer:
        for number in range(250):
            writer.write(numbered(number))
        shutil.copy(tmp_path / "a.mp4", tmp_path / "killed.mp4")
    numbers = [number_in(frame.image) for frame in frames_of(tmp_path / "killed.mp4")]
    assert numbers[:120] == list(range(120))


@pytest.mark.parametrize(("name", "cause"), [("a.gif", "must end in"), ("file/a.mp4", "cannot write")])
def test_the_writer_names_what_is_wrong(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(FileError, match=cause), VideoWriter(tmp_path / name) as writer:
        writer.write(photo())


def test_sample_videos_agree_with_opencv(data):
    for name, count in (("realshort.mp4", 36), ("cockatoo.mp4", 280)):
        (source,) = find_sources(data / "videos" / name)
        expected = cv2.VideoCapture(source.location).read()[1][..., ::-1]
        assert np.abs(next(read_frames(source)).image.astype(int) - expected).mean() < 2
        assert estimated_frames(source) == count
    assert frames_of(data / "videos/sample_rotate_and_reflect.mp4", stop=1)[0].shape == (1080, 720)
