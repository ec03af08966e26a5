import shutil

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
