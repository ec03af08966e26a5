import re
import shutil
import zlib
from contextlib import suppress
from fractions import Fraction

import cv2
import numpy as np
import pytest

from tests.io.media import number_in, numbered, photo, write_video
from vocus.errors import FileError
from vocus.io.sources import (
    Source,
    can_seek,
    entry_points,
    estimated_frames,
    find_sources,
    frame_count,
    read_frames,
)

av = pytest.importorskip("av")

from vocus.io import video  # noqa: E402
from vocus.io.video_writer import VideoWriter  # noqa: E402


def frames_of(path, **options):
    return list(read_frames(next(find_sources(path)), **options))


def x264(more=""):
    return {"options": {"x264-params": f"keyint=20:bframes=3:b-adapt=0:scenecut=0:{more}"}}


def x265(more=""):
    settings = f"keyint=22:scenecut=0:log-level=none:pools=none:{more}"
    return {"codec": "libx265", "options": {"x265-params": settings, "preset": "ultrafast"}}


def copy_packets(sources, target, keep=lambda number, packet: True, shift=0, **options):
    """Join videos without encoding them again. `keep` may change a packet, or leave it out."""
    with av.open(target, "w", **options) as output:
        stream = None
        for source in sources:
            with av.open(source) as container:
                stream = stream or output.add_stream_from_template(container.streams.video[0])
                packets = [packet for packet in container.demux() if packet.size]
                for number, packet in enumerate(packets):
                    ticks = round(shift / 25 / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + ticks, packet.dts + ticks, stream
                    if keep(number, packet):
                        output.mux(packet)
                shift += len(packets)
    return target


def content(path, **options):
    """What is read, up to any report of damage."""
    found = []
    with suppress(FileError):
        for frame in read_frames(next(find_sources(path)), **options):
            found.append((frame.index, frame.time, zlib.crc32(frame.image)))
    return found


def assert_seeking_equals_reading(path, starts, most_threads=2):
    whole = content(path, threads=1)
    for start in starts:
        expected = [frame for frame in whole if start <= frame[0] < start + 5]
        assert content(path, start=start, stop=start + 5, threads=1 + start % most_threads) == expected, start
    return whole


@pytest.mark.parametrize(
    ("name", "encoding", "seeks"),
    [
        ("a.mp4", x264(), True),
        ("a.mkv", x264(), True),
        ("a.ts", x264(), True),
        ("a.flv", x264(), True),
        ("a.h264", x264(), True),
        ("matrices.mp4", x264("cqm=jvt"), True),
        ("open.mkv", x264("keyint=22:open-gop=1"), False),
        ("refresh.mp4", x264("intra-refresh=1"), False),
        ("interlaced.mp4", x264("interlaced=1"), False),
        ("a.mov", x265(), True),
        ("leading.mkv", x265("open-gop=0:radl=2:min-keyint=22"), True),
        ("a.hevc", x265(), True),
        ("a.avi", {"codec": "mjpeg"}, True),
        ("a.mjpeg", {"codec": "mjpeg"}, True),
        ("vp8.webm", {"codec": "libvpx", "options": {"deadline": "realtime", "g": "20"}}, True),
        ("vp9.webm", {"codec": "libvpx-vp9", "options": {"cpu-used": "8", "g": "20"}}, True),
        ("mpeg4.avi", {"codec": "mpeg4"}, False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_frames_are_numbered_and_timed_alike_from_any_start(tmp_path, name, encoding, seeks):
    path = write_video(tmp_path / name, map(numbered, range(90)), **encoding)
    frames = frames_of(path, threads=2)
    assert [frame.index for frame in frames] == [number_in(frame.image) for frame in frames] == [*range(90)]
    assert [frame.time for frame in frames] == pytest.approx([index / 25 for index in range(90)])
    assert_seeking_equals_reading(path, (7, 20, 21, 22, 43, 65, 89, 90, 500))
    (source,) = find_sources(path)
    assert frame_count(source) == 90
    cuts = list(entry_points(source))
    assert bool(cuts) == can_seek(source) == seeks
    assert estimated_frames(source) in (None, 89, 90, 91, 92)
    for cut in cuts[:3]:
        (frame,) = read_frames(source, start=cut.frame, stop=cut.frame + 1, entry=cut)
        assert np.array_equal(frame.image, frames[cut.frame].image)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
def test_a_range_at_an_entry_point_decodes_no_earlier_frame(tmp_path, monkeypatch, name):
    path = write_video(tmp_path / name, map(numbered, range(200)), **x264())
    start = [*entry_points(next(find_sources(path)))][-1].frame
    frames_of(path, stop=1)
    seen, decode = [], video.decode_numbered
    monkeypatch.setattr(
        video, "decode_numbered", lambda *given: (seen.append(1) or x for x in decode(*given))
    )
    assert [number_in(frame.image) for frame in frames_of(path, start=start, stop=start + 2)] == [180, 181]
    assert len(seen) == 2


def test_the_ranges_of_an_mp4_open_it_without_decoding_a_frame(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", map(numbered, range(60)), **x264("b-pyramid=normal"))
    whole, opened, open_input = content(path), [], video.open_input
    monkeypatch.setattr(video, "open_input", lambda *given: opened.append(given[1]) or open_input(*given))
    assert content(path, start=40) == whole[40:]
    assert {options.get("skip_frame") for options in opened} == {"all"}


@pytest.mark.parametrize("encoding", [x264(), x265()], ids=["h264", "hevc"])
def test_a_trimmed_file_has_only_the_frames_that_players_show(tmp_path, encoding):
    whole = write_video(tmp_path / "whole.mp4", map(numbered, range(90)), **encoding)
    path = copy_packets([whole], tmp_path / "a.mp4", shift=-27)  # an edit list hides negative times
    assert [number_in(frame.image) for frame in frames_of(path)] == [*range(27, 90)]
    (source,) = find_sources(path)
    assert frame_count(source) == estimated_frames(source) == 63
    assert_seeking_equals_reading(path, range(0, 64, 7))


def test_a_live_recording_without_a_duration_or_index(tmp_path):
    whole = write_video(tmp_path / "b.webm", map(numbered, range(60)), codec="libvpx", options={"g": "10"})
    path = copy_packets([whole], tmp_path / "a.webm", container_options={"live": "1"})
    assert frame_count(next(find_sources(path))) == len(assert_seeking_equals_reading(path, (35, 59))) == 60


def test_parameter_sets_that_were_sent_once_reach_a_later_entry_point(tmp_path):
    parts = [
        write_video(tmp_path / f"{size}.h264", (photo(size, 80, n) for n in range(45)), **x264()).read_bytes()
        for size in (48, 64)
    ]
    units = [unit for part in parts for unit in dict.fromkeys(re.split(b"\0?\0\0\1", part))]  # each once
    (tmp_path / "a.h264").write_bytes(b"\0\0\0\1".join([b"", *filter(None, units)]))
    (source,) = find_sources(tmp_path / "a.h264")
    assert [entry.frame for entry in entry_points(source)] == [20, 40, 45, 65, 85]
    assert len(assert_seeking_equals_reading(tmp_path / "a.h264", (25, 45, 70, 86))) == 90


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
def test_a_recording_that_begins_within_a_gop(tmp_path, suffix):
    whole = write_video(tmp_path / "b.ts", map(numbered, range(90)), **x264("bframes=0"))
    path = copy_packets([whole], tmp_path / f"a.{suffix}", lambda number, _: number >= 7)
    assert number_in(frames_of(path)[0].image) == 20
    assert frame_count(next(find_sources(path))) == len(assert_seeking_equals_reading(path, (25, 69))) == 70


@pytest.mark.parametrize("broken", [20, 25, 39])
@pytest.mark.parametrize("offset", [0, 12])
def test_damage_shifts_no_frame_number(tmp_path, broken, offset):
    path = write_video(tmp_path / "a.mp4", map(numbered, range(90)), **x264())
    with av.open(path) as container:
        place = [packet.pos for packet in container.demux()][broken]
    with open(path, "r+b") as stream:
        stream.seek(place + offset)
        stream.write(b"\xff" * 4)
    whole = assert_seeking_equals_reading(path, (20, 23, 36, 40, 61), 1)  # threads patch differently
    assert [index for index, _, _ in whole] == [round(time * 25) for _, time, _ in whole]
    assert whole[-1][0] == 89


def test_deep_video_keeps_one_scale_from_any_start(tmp_path):
    stored = [photo(48, 80)[..., 0].astype(np.uint16) * gain for gain in (1, 2, 16, 16, 4, 1)]
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, {"g": "1"}, width=80, height=48, pix_fmt="gray16le")
        for frame in (*(av.VideoFrame.from_ndarray(values, "gray16le") for values in stored), None):
            container.mux(stream.encode(frame))
    for start in (4, 0):
        found = np.stack([frame.image for frame in frames_of(tmp_path / "a.mkv", start=start)])
        assert np.abs(found - np.stack(stored[start:]) * (255 / 4095)).max() <= 0.51


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.mp4", [numbered(3)])
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9t\xe9 "))
    assert number_in(frames_of(path)[0].image) == 3


def test_flv_as_nginx_sends_it(tmp_path):
    def announce(stream):
        stream.container.metadata["Server"] = "NGINX RTMP"

    data = write_video(tmp_path / "a.flv", map(numbered, range(5)), prepare=announce).read_bytes()
    start = data.index(b"\0\x08duration")  # FFmpeg knows the server only by a first entry
    entry = re.search(rb"(?s)\x00\x06Server.*?RTMP", data)
    moved = data[:start] + entry[0] + data[start : entry.start()] + data[entry.end() :]
    # nginx writes an object in the place of an array, which saves the four bytes of its length.
    (tmp_path / "a.flv").write_bytes(
        moved[:37] + b"\3" + moved[42 : entry.end()] + b"\0\0\x09\0" + moved[entry.end() :]
    )
    with av.open(tmp_path / "a.flv") as container:
        assert container.format.name == "live_flv"
    assert [number_in(frame.image) for frame in frames_of(tmp_path / "a.flv")] == [*range(5)]


def test_colors_that_cannot_be_converted_are_named_once(tmp_path):
    path = write_video(tmp_path / "a.mp4", [photo(48, 80)], **x264("colormatrix=YCgCo"))
    with pytest.raises(FileError, match=r"a\.mp4: its colors"):
        frames_of(path)


def test_the_shape_of_pixels_is_read_and_written(tmp_path):
    def turn(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(90)

    (frame,) = frames_of(write_video(tmp_path / "a.mp4", [photo(48, 80)], prepare=turn))
    assert frame.pixel_aspect == 0.75
    with VideoWriter(tmp_path / "b.mp4", pixel_aspect=frame.pixel_aspect) as writer:
        writer.write(frame.image)
    with av.open(tmp_path / "b.mp4") as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(3, 4)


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
    with pytest.raises(FileError, match="1 of 30 frames could not be decoded"):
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


def test_an_old_encoders_quirks_are_known_after_seeking(data):
    path = data / "videos/cockatoo.mp4"
    assert content(path, start=77, stop=79) == content(path, stop=79)[77:]
