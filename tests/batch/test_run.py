import socket
import threading
import time
from contextlib import closing, suppress
from itertools import cycle, islice

import numpy as np
import pytest
from PIL import Image

import vocus
from vocus.batch.run import Batch
from vocus.core.boxes import contains
from vocus.demo.scenes import scene
from vocus.io.images import write_image
from vocus.io.sources import find_sources, read_frames


def frames_of(path):
    return [(frame.time, frame.image) for source in find_sources(path) for frame in read_frames(source)]


@pytest.mark.parametrize("threads", [1, 3])
def test_results_equal_one_search_per_file(photos, desks, ball, threads):
    results = list(vocus.search_all(photos, ball, foci=3, threads=threads))
    assert [result.source for result in results] == [str(photos / f"{n}.png") for n in range(6)]
    assert [result.regions for result in results] == [vocus.search(d.image, ball, foci=3) for d in desks]


def test_a_bad_file_is_reported_and_skipped(photos):
    (photos / "2.png").write_bytes(b"not a picture")
    with pytest.warns(UserWarning, match=r"2\.png|absent\.jpg") as caught:
        assert len(list(vocus.search_all([photos, photos / "absent.jpg"]))) == 5
    assert len(caught) == 2


@pytest.mark.parametrize("options", [{"foci": -1}, {"min_score": "auto"}, {"top_down": 2}, {"mask": [1, 0]}])
def test_bad_options_are_refused_at_the_call(options):
    with pytest.raises(vocus.VocusError):
        vocus.search_all("nowhere", **options)


def test_a_mask_scales_to_each_image_of_its_proportions(photos):
    write_image(photos / "square.png", np.zeros((50, 50), np.uint8))
    errors = []
    results = list(vocus.search_all(photos, mask=[[1, 1, 0, 0]] * 3, on_error=errors.append))
    assert 60 < max(result.regions.peak[:, 0].max() for result in results) <= 80
    assert [("square.png" in str(error), "proportions" in str(error)) for error in errors] == [(True, True)]


def test_a_reduced_photo_gives_full_size_coordinates_and_drawings(tmp_path):
    small = scene(1, shape=(240, 320), size=(14, 14), clutter=0, desk="dark")
    Image.fromarray(small.image).resize((1600, 1200)).save(tmp_path / "large.jpg")
    plain, drawn, full = (
        next(vocus.search_all(tmp_path / "large.jpg", foci=1, **options)).regions
        for options in ({}, {"draw": tmp_path / "drawn"}, {"full_size": True})
    )
    assert contains(small.boxes * 5, plain.peak).all()
    assert plain == drawn != full == vocus.search(vocus.read_image(tmp_path / "large.jpg"), foci=1)
    assert vocus.read_image(tmp_path / "drawn" / "large.jpg").shape == (1200, 1600, 3)


def test_a_recording_becomes_an_annotated_video_with_its_timestamps(clip, ball, tmp_path):
    results = list(vocus.search_all(clip, ball, foci=1, draw=tmp_path, threads=2))
    original, drawn = frames_of(clip), frames_of(tmp_path / "clip.mp4")
    assert [result.regions for result in results] == [
        vocus.search(image, ball, foci=1) for _, image in original
    ]
    assert [result.time for result in results] == pytest.approx(np.arange(30) / 10)
    assert [stamp for stamp, _ in drawn] == pytest.approx(np.arange(30) / 10)
    assert all(np.abs(a[1].astype(int) - b[1]).max() > 100 for a, b in zip(original, drawn, strict=True))


def test_only_a_few_huge_images_are_in_memory_at_once(photos, monkeypatch):
    monkeypatch.setattr("vocus.batch.parts._HUGE_PIXELS", 100)
    monkeypatch.setattr("vocus.batch.parts._HUGE_BYTES", 100)
    held, most = [], []

    def watch(crops):
        held.append(None)
        time.sleep(0.02)
        most.append(len(held))
        held.pop()
        return np.zeros(len(crops))

    assert len(list(vocus.detect_all([photos] * 3, watch, foci=1, threads=8))) == 18
    assert max(most) <= 4


def test_max_frames_limits_each_source(clip, photos):
    assert [result.frame for result in vocus.search_all([clip, photos / "0.png"], max_frames=2)] == [0, 1, 0]
    assert Batch(max_frames=20).count_frames([clip, photos]) == 26


def test_detect_all_runs_a_function_over_crops(photos, desks, ball):
    def redness(crops):
        return np.array([(crop[..., 0] > 3.0 * crop[..., 1]).mean() * 10 for crop in crops])

    found = [result.regions for result in vocus.detect_all(photos, redness, ball, foci=2, threads=2)]
    assert [one.xyxy.tolist() for one in found] == [
        vocus.detect(desk.image, redness, ball, foci=2).xyxy.tolist() for desk in desks
    ]
    assert any(map(len, found))


def test_regions_of_a_scan_have_their_place(tmp_path):
    depth = np.full((120, 160), 4000, np.uint16)
    depth[50:70, 70:90] = 2000
    Image.fromarray(depth).save(tmp_path / "depth.png")
    from vocus.laser.options import ScanOptions

    options = ScanOptions(depth=True, camera=(150, 150, 80, 60))
    (result,) = vocus.search_all(tmp_path, foci=1, scan=options)
    assert result.places.distance == pytest.approx([2], abs=0.05)


def test_a_slow_reader_of_a_live_stream_gets_fresh_frames_without_lag(clip):
    av = pytest.importorskip("av")
    sent, server = [], socket.create_server(("127.0.0.1", 0))

    def serve():
        with (
            suppress(OSError, av.FFmpegError),
            server,
            server.accept()[0] as peer,
            av.open(peer.makefile("wb", 0), "w", "mpegts") as output,
        ):
            stream = output.add_stream(
                "libx264", 50, {"tune": "zerolatency", "g": "5"}, width=160, height=120
            )
            for _, image in islice(cycle(frames_of(clip)), 2000):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(image.copy())))
                sent.append(len(sent))
                time.sleep(0.02)

    threading.Thread(target=serve, daemon=True).start()
    with closing(vocus.search_all(f"tcp://127.0.0.1:{server.getsockname()[1]}", threads=4)) as results:
        first, goal = next(results), len(sent) + 30
        while len(sent) < goal:
            time.sleep(0.01)
        assert next(results).frame > first.frame + 10
