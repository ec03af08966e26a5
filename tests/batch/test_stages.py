"""The ordered stage: it sees each sequence whole and in order, wherever the batch runs."""

import shutil
import zlib

import pytest

import vocus
from vocus.batch.job import Stage
from vocus.batch.resuming import remaining
from vocus.batch.run import Batch
from vocus.io.journal import results_file
from vocus.io.results import JsonLines
from vocus.io.sources import find_sources, read_frames

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def running_checksum():
    class Checksum(Stage):  # local, so that a cluster's workers get its code
        value = 0

        def update(self, frame, scene, found):
            self.value = zlib.crc32(scene.image.tobytes(), self.value)
            return vocus.Regions([0, 0, 9, 9], id=self.value, score=len(found))

    return Checksum


@pytest.fixture
def sources(clip, photos, tmp_path):
    return [shutil.copy(clip, tmp_path / "a.mp4"), photos, shutil.copy(clip, tmp_path / "b.mp4")]


@pytest.mark.parametrize(
    "options",
    [{"threads": 1}, {"threads": 3}, {"threads": 2, "fork": True}, {"threads": 2, "cluster": "local"}],
)
def test_each_sequence_has_its_own_state(sources, options):
    if "cluster" in options:
        pytest.importorskip("distributed")
    expected = []
    for given in sources:
        value = 0
        for frame in (frame for source in find_sources(given) for frame in read_frames(source)):
            expected.append(value := zlib.crc32(frame.image.tobytes(), value))
    batch = Batch(**options)
    results = list(batch.results(vocus.Finder(), batch.plan(sources), running_checksum(), finds=False))
    assert [(one.regions.id[0], one.regions.score[0]) for one in results] == [
        (value, 0) for value in expected
    ]


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_a_resumed_run_equals_an_unbroken_one(sources, tmp_path, share):
    def write():
        batch = Batch(threads=2)
        with results_file(tmp_path / "out", JsonLines(), options="", resume=True) as stream:
            parts = remaining(batch.plan(sources), stream, staged=True)
            for result in batch.results(vocus.Finder(foci=2), parts, running_checksum()):
                assert result.regions.score == [2]
                stream.write(result)
        return (tmp_path / "out").read_bytes()

    whole = write()
    (tmp_path / "out").write_bytes(whole[: int(share * len(whole))])
    assert write() == whole


@pytest.mark.parametrize("fork", [False, True])
def test_more_sequences_than_spools_keep_their_results_apart(clip, tmp_path, fork, monkeypatch):
    monkeypatch.setattr("vocus.batch.spooling._PAGE", 4)
    parts = [
        part._replace(stop=30 - 2 * number)
        for number in range(12)
        for part in Batch().plan(shutil.copy(clip, tmp_path / f"{number}.mp4"))
    ]
    alone, side_by_side = (
        list(batch.results(vocus.Finder(), parts, running_checksum(), finds=False))
        for batch in (Batch(threads=1), Batch(threads=2, fork=fork))
    )
    assert side_by_side == alone
    assert len(alone) == sum(range(30, 6, -2))


def test_a_temporary_folder_that_cannot_be_used_is_named(sources, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    batch = Batch(threads=2)
    with pytest.raises(vocus.VocusError, match="Set TMPDIR"):
        list(batch.results(vocus.Finder(), batch.plan(sources), running_checksum()))
