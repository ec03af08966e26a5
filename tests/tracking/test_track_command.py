import csv
import json
import re
import shlex
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

import vocus
from tests.io.media import serving
from vocus.batch.tracking import TrackingStage
from vocus.cli.main import run
from vocus.core.boxes import centers
from vocus.io.images import write_image
from vocus.io.sources import find_sources, read_frames
from vocus.io.video_writer import VideoWriter

FRAMES = 24


def places(step):
    return (60 + 8 * step, 45), (260 - 6 * step, 115)


@pytest.fixture(scope="module")
def originals(tmp_path_factory, ball, film):
    folder = tmp_path_factory.mktemp("recordings")
    ball.save(folder / "ball.json")
    for name, steps in (("a.mp4", range(FRAMES)), ("b.mp4", range(FRAMES)[::-1])):
        with VideoWriter(folder / name) as video:
            for index, step in enumerate(steps):
                video.write(film(*places(step)), index / 25)
    for step in range(FRAMES):
        write_image(folder / "frames" / f"{step + 1}.jpg", film(*places(step)))
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "work"))


@pytest.fixture
def serve(monkeypatch):
    with serving(monkeypatch) as start:
        yield start


def command(line):
    return run(shlex.split(line))


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_summary_and_the_counts_of_videos_and_a_folder(capsys):
    line = "track a.mp4 b.mp4 frames -t ball.json --line 160,0,160,80 --summary s.csv -o t.csv --fps 25"
    assert command(line) == 0
    assert capsys.readouterr().out == "line 1, ball: 2 right, 1 left\n"
    rows = rows_of("s.csv")
    assert [(row["source"], row["id"]) for row in rows] == [
        (source, number) for source in ("a.mp4", "b.mp4", "frames") for number in "12"
    ]
    assert {(row["first_time"], row["last_time"], row["last_frame"]) for row in rows} == {
        ("0.0", "0.92", "23")
    }
    assert sorted(float(row["path_pixels"]) for row in rows) == pytest.approx([138] * 3 + [184] * 3, abs=6)
    assert {row["id"] for row in rows_of("t.csv")} == {"1", "2"}


@pytest.mark.parametrize(
    "options", [{"threads": 3}, {"threads": 2, "fork": True}, {"threads": 2, "cluster": "local"}]
)
def test_recordings_side_by_side_give_what_a_tracker_gives_alone(ball, options):
    if "cluster" in options:
        pytest.importorskip("distributed")
    expected = []
    for source in find_sources(["a.mp4", "b.mp4"]):
        tracker = vocus.Tracker(ball)
        expected += [tracker.update(frame.image, frame.time) for frame in read_frames(source)]
    assert [result.regions for result in vocus.track_all(["a.mp4", "b.mp4"], ball, **options)] == expected


@pytest.mark.parametrize(
    ("what", "name"),
    [
        ("a.mp4 b.mp4 -t ball.json", "t.jsonl"),
        ("a.mp4 frames -t ball.json", "t.csv"),
        ("a.mp4 --box 43,28,77,62 --label =ball", "t.csv"),
        ("a.mp4 -t ball.json", "t.txt"),
    ],
)
@pytest.mark.parametrize("share", [0.3, 0.8])
def test_a_resumed_run_equals_an_unbroken_one(what, name, share):
    line = f"track {what} -o {name} --line 160,0,160,160 --summary s.json --threads 1"
    assert command(line) == 0
    whole, summary = Path(name).read_bytes(), Path("s.json").read_bytes()
    Path(name).write_bytes(whole[: int(share * len(whole))])
    assert command(f"{line} --resume") == 0
    assert (Path(name).read_bytes(), Path("s.json").read_bytes()) == (whole, summary)


def test_a_mot_file_keeps_its_frame_numbers_past_a_broken_frame_and_teaches_again():
    Path("frames/5.jpg").write_bytes(b"broken")
    assert command("track frames -t ball.json -o frames.txt") != 0
    rows = np.loadtxt("frames.txt", delimiter=",")
    assert sorted(set(rows[:, 0])) == [number for number in range(1, FRAMES + 1) if number != 5]
    assert command("track a.mp4 -t ball.json -o a.txt") == 0
    assert command("learn a.txt -o again.json --method appearance") == 0


@pytest.mark.parametrize("source", ["a.mp4", "frames"])
def test_a_box_is_followed_from_its_frame_and_saved_as_a_target(source, capsys):
    assert (
        command(f"track {source} --box 123,28,157,62 --frame 10 --label toy --json --save-target t.json") == 0
    )
    records = [json.loads(line)["regions"] for line in capsys.readouterr().out.splitlines()]
    assert [len(regions) for regions in records] == [0] * 10 + [1] * 14
    assert records[-1][0]["peak"] == pytest.approx(places(FRAMES - 1)[0], abs=3)
    assert vocus.Target.load("t.json").labels == ("toy",)


def test_a_box_whose_frame_fails_is_not_tried_on_a_later_one():
    errors = []
    write_image("frames/1.jpg", np.zeros((20, 20, 3), np.uint8))
    assert list(vocus.track_all("frames", box=(43, 28, 77, 62), on_error=errors.append)) == []
    assert "outside" in str(errors[0])


def test_the_drawing_has_a_trail():
    assert command("track frames -t ball.json --draw drawn") == 0
    plain, drawn = (vocus.read_image(path) for path in ("frames/24.jpg", next(Path("drawn").rglob("24*"))))
    changed = abs(plain.astype(int) - drawn).max(2) > 40
    assert changed[40:50, 70:200].any(0).mean() > 0.8
    assert not changed[75:85, 20:100].any()


@pytest.mark.parametrize("source", ["a.mp4", "frames"])
def test_a_target_is_learned_from_frames_of_a_video(source, film):
    boxes = "--frame 20 --box 203,28,237,62 --frame 20 --box 123,98,157,132"
    assert command(f"learn {source} {boxes} -o t.json --method appearance") == 0
    found = vocus.search(film((90, 80)), vocus.Target.load("t.json"), foci=1)
    np.testing.assert_allclose(centers(found.xyxy), [(90, 80)], atol=4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("track a.mp4", "either --target"),
        ("track a.mp4 -t ball.json --box 1,1,9,9", "either --target"),
        ("track a.mp4 -t ball.json --frame 3", "go with --box"),
        ("track a.mp4 --box 1,1,9,9 --min-score 1", "only --mask"),
        ("track a.mp4 --box 50,50,20,20", "x2 > x1"),
        ("track a.mp4 --box 500,1,590,9", "outside"),
        ("track a.mp4 --box 1,1,9,9 --frame 99", "no frame 99"),
        ("track a.mp4 b.mp4 -t ball.json -o t.txt", "one video"),
        ("track a.mp4 -t ball.json -o t.json", "tracks are written"),
        ("track a.mp4 -t ball.json --line 1,2,3", "X1,Y1,X2,Y2"),
        ("track a.mp4 -t ball.json -o t.csv --summary t.csv", "of their own"),
        ("track a.mp4 -t ball.json --summary ball.json -f", "also an input"),
        ("track a.mp4 -t ball.json -o gt.txt -f", "something other"),
        ("learn a.mp4 --frame 99 --box 1,1,9,9 -o t.json", "no frame 99"),
        ("learn a.mp4 --frame 1 -o t.json", "where a --box lies"),
        ("learn a.mp4 b.mp4 --frame 1 --box 1,1,9,9 -o t.json", "one video"),
    ],
)
def test_a_bad_command_is_refused_before_anything_is_written(line, message, capsys):
    Path("gt.txt").write_text("1,1,43.00,28.00,34.00,34.00,1,-1,-1,-1\n", encoding="utf-8")
    before = {path: path.stat().st_mtime_ns for path in Path().iterdir()}
    assert command(line) != 0
    assert message in re.sub(r"\s+", " ", capsys.readouterr().err)
    assert {path: path.stat().st_mtime_ns for path in Path().iterdir()} == before


@pytest.mark.parametrize("what", ["-t ball.json", "--box 43,28,77,62"])
@pytest.mark.parametrize("comes_back", [True, False])
def test_tracks_carry_on_when_a_stream_drops_and_are_kept_if_it_stays_away(
    film, serve, monkeypatch, capsys, what, comes_back
):
    for name, seconds in (("RETRY_AFTER_DROP", 0.3), ("RETRY_AFTER_CLOSE", 0), ("_PAUSE", 0.01)):
        monkeypatch.setattr(f"vocus.io.live.{name}", seconds)
    tracked, update = threading.Semaphore(0), TrackingStage.update
    monkeypatch.setattr(TrackingStage, "update", lambda *given: (update(*given), tracked.release())[0])
    connections = [range(10), range(12, FRAMES)][: 1 + comes_back]

    def send(stream):
        """Each frame waits for the last to be tracked, or a busy machine would skip some."""
        steps = connections.pop(0) if connections else ()
        for step in steps:
            jpeg = Path(f"frames/{step + 1}.jpg").read_bytes()
            stream.write(b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
            stream.write(jpeg[:999] if step == 9 else jpeg + b"\r\n")
            assert step == 9 or tracked.acquire(timeout=60)

    status = command(f"track {serve(send)[0]} {what} --line 160,0,160,80 --summary s.csv -o t.csv")
    out, err = capsys.readouterr()
    assert (status, "Reconnecting" in err, "reconnected" in err) == (0 if comes_back else 3, True, comes_back)
    assert [int(row["frames"]) for row in rows_of("s.csv")] == [9 + 12 * comes_back] * (1 + ("-t" in what))
    assert f"{int(comes_back)} right, 0 left" in out
