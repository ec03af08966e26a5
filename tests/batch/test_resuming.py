import json
import os
import shutil
import time
from pathlib import Path

import pytest

from vocus.batch.parts import Part
from vocus.batch.pictures import Destination
from vocus.batch.resuming import remaining
from vocus.cli.main import run
from vocus.core.regions import Regions
from vocus.errors import FileError
from vocus.io.journal import results_file
from vocus.io.results import JsonLines, Result
from vocus.io.sources import Source, find_sources, read_frames


@pytest.mark.parametrize("drawing", [[], ["--draw", "drawn"]])
def test_a_recording_goes_on_where_it_was_cut(clip, tmp_path, monkeypatch, drawing):
    monkeypatch.chdir(tmp_path)
    command = ["search", shutil.copy(clip, "a.mp4"), shutil.copy(clip, "b.mp4"), "-o", "out.jsonl", *drawing]
    assert run(command) == 0
    whole = (tmp_path / "out.jsonl").read_bytes()
    (tmp_path / "out.jsonl").write_bytes(whole[: len(whole) * 3 // 4])
    for video in tmp_path.glob("drawn/*"):
        video.write_bytes(b"untouched")
    assert run([*command, "--resume"]) == 0
    assert (tmp_path / "out.jsonl").read_bytes() == whole
    if drawing:
        assert (tmp_path / "drawn" / "a.mp4").read_bytes() == b"untouched"
        assert len(list(read_frames(next(find_sources("drawn/b.mp4"))))) == 30


def test_the_video_of_a_live_source_is_not_replaced(tmp_path):
    part = Part(Source("camera:0", "0", "camera"), Destination(str(tmp_path / "camera-0.mp4")))
    with results_file(tmp_path / "out", JsonLines(), options="", resume=False) as stream:
        stream.write(Result("camera:0", 5, Regions()))
    with results_file(tmp_path / "out", JsonLines(), options="", resume=True) as stream:
        assert list(remaining([part], stream)) == [part]
        (tmp_path / "camera-0.mp4").touch()
        with pytest.raises(FileError, match="live source"):
            list(remaining([part], stream))


def searched(*arguments):
    return run(["search", "photos", "-o", "out.json", *arguments])


@pytest.mark.parametrize("drawing", [[], ["--draw", "drawn"]])
def test_a_changed_file_is_searched_again_as_in_an_unbroken_run(photos, monkeypatch, drawing):
    monkeypatch.chdir(photos.parent)
    assert searched(*drawing) == 0
    stale = Path("out.json").read_bytes()
    shutil.copy(photos / "5.png", photos / "2.png")
    assert searched(*drawing, "--resume") == 0
    resumed = Path("out.json").read_bytes()
    assert not drawing or Path("drawn/2.png").read_bytes() == Path("drawn/5.png").read_bytes()
    assert searched(*drawing, "--force") == 0
    assert stale != resumed == Path("out.json").read_bytes()


def test_results_that_cannot_be_made_again_are_not_dropped(photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    assert searched() == 0
    before = Path("out.json").read_bytes()
    (photos / "5.png").replace(photos / "2.png")
    assert (searched("--resume"), Path("out.json").read_bytes()) == (1, before)


@pytest.mark.parametrize("has_run", [False, True])
def test_resuming_replaces_no_picture_that_the_run_did_not_draw(photos, monkeypatch, has_run):
    monkeypatch.chdir(photos.parent)
    Path("out.json").touch()
    assert not has_run or searched("--draw", "photos/best") == 0
    (photos / "best").mkdir(exist_ok=True)
    shutil.copy(photos / "0.png", photos / "new.png")
    original = Path(shutil.copy(photos / "1.png", photos / "best" / "new.png"))
    assert searched("--draw", "photos/best", "--resume") == 1
    assert original.read_bytes() == (photos / "1.png").read_bytes()


def test_a_journal_of_version_1_goes_on_with_its_pictures_and_notices_a_change(photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    assert searched("--draw", "drawn") == 0
    whole, journal = Path("out.json").read_bytes(), Path(".out.json.journal")
    heading, *lines = map(json.loads, journal.read_text().splitlines())
    entries = [line[:4] for line in lines if isinstance(line, list)][:3]
    old = [{"version": 1, "options": heading["options"]}, *entries]
    journal.write_text("".join(json.dumps(line) + "\n" for line in old))
    Path("out.json").write_bytes(whole[: entries[-1][2]])
    shutil.copy(photos / "5.png", photos / "1.png")
    os.utime(photos / "1.png", (time.time() + 5,) * 2)
    assert searched("--draw", "drawn", "--resume") == 0
    resumed = Path("out.json").read_bytes()
    assert searched("--draw", "drawn", "--force") == 0
    assert whole != resumed == Path("out.json").read_bytes()
