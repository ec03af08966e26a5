import json
import os
import shutil
from pathlib import Path

import pytest

from vocus.core.regions import Regions
from vocus.errors import FileError
from vocus.io.journal import journal_of, results_file
from vocus.io.results import Csv, JsonLines, Result
from vocus.labels.formats.coco import CocoResults

FORMATS = [JsonLines(), Csv(), CocoResults([""])]
RESULTS = [
    Result(source, frame, Regions([[0, 0, 1 + frame, 1]] * count))
    for source, frame, count in [
        ("a.jpg", 0, 0),
        ("b\n\udcff.mp4", 0, 2),
        ("b\n\udcff.mp4", 1, 0),
        ("c.jpg", 0, 1),
    ]
]


def write(path, format, results=RESULTS, resume=True, options="same"):
    with results_file(path, format, options=options, resume=resume) as stream:
        for result in results:
            if result.frame >= stream.next_frame(result.source):
                stream.write(result)


@pytest.mark.parametrize("format", FORMATS)
def test_a_run_cut_at_any_byte_resumes_to_the_same_file(tmp_path, format):
    path = tmp_path / "results"
    write(path, format)
    whole, journal = path.read_bytes(), journal_of(path).read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        journal_of(path).write_bytes(journal)
        write(path, format)
        assert path.read_bytes() == whole
        assert journal_of(path).read_bytes() == journal


@pytest.mark.filterwarnings("ignore:.*the last that its journal confirms")
@pytest.mark.parametrize("format", FORMATS)
def test_a_journal_that_lost_its_tail_resumes_from_its_last_good_entry(tmp_path, format):
    path = tmp_path / "results"
    write(path, format)
    whole, journal = path.read_bytes(), journal_of(path).read_bytes()
    for size in range(journal.index(b"\n") + 1, len(journal), 7):
        path.write_bytes(whole)
        journal_of(path).write_bytes(journal[:size] + b"\0" * (size % 3))
        write(path, format)
        assert path.read_bytes() == whole


@pytest.mark.parametrize("size", [10**15, 10**400, -5, 1e300, None])
def test_an_absurd_size_in_the_journal_costs_only_what_follows_and_that_is_kept(tmp_path, size):
    write(path := tmp_path / "results", JsonLines())
    whole, lines = path.read_bytes(), journal_of(path).read_text().splitlines()
    entry = json.loads(lines[3])
    lines[3] = json.dumps([*entry[:2], size, *entry[3:]])
    journal_of(path).write_text("\n".join([*lines, ""]))
    with pytest.warns(UserWarning, match="after result 2"):
        write(path, JsonLines())
    assert path.read_bytes() == whole
    assert [cut.read_bytes().splitlines() for cut in tmp_path.glob(".*.cut")] == [whole.splitlines()[2:]]


def test_results_of_two_versions_of_vocus_are_not_mixed(tmp_path, monkeypatch):
    write(tmp_path / "results", Csv(), RESULTS[:1])
    monkeypatch.setattr("vocus.io.journal.build_checksum", lambda: "later")
    with pytest.raises(FileError, match="another version of vocus"):
        write(tmp_path / "results", Csv())


@pytest.mark.filterwarnings("ignore:.*an earlier vocus began it")
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_stored_journal_opens_whole_and_goes_on_twice(tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vocus.io.journal.build_checksum", lambda: "00000000")
    for name in ("results.jsonl", ".results.jsonl.journal"):
        shutil.copy(Path(__file__).parents[1] / "stored" / version / name, name)
    earlier = Path("results.jsonl").read_text()
    for frames in (2, 3):
        results = [Result("desk.jpg", frame, Regions()) for frame in range(frames)]
        write(Path("results.jsonl"), JsonLines(), results, options="digest")
    first, *later = Path("results.jsonl").read_text().splitlines(keepends=True)
    assert (first, [json.loads(line)["frame"] for line in later]) == (earlier, [1, 2])


def test_a_csv_file_is_continued_with_the_columns_that_it_has(tmp_path):
    write(tmp_path / "whole", Csv())
    write(tmp_path / "cut", Csv(), RESULTS[:2])
    write(tmp_path / "cut", Csv(["angle"]))
    assert (tmp_path / "cut").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize("format", FORMATS)
def test_a_half_written_journal_line_is_dropped(tmp_path, format):
    write(tmp_path / "whole", format)
    write(tmp_path / "cut", format, RESULTS[:2])
    with journal_of(tmp_path / "cut").open("ab") as journal:
        journal.write(b'["c.jpg", 0, 4')
    write(tmp_path / "cut", format)
    assert (tmp_path / "cut").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda path: None, "other", "other options"),
        (lambda path: journal_of(path).unlink(), "same", "journal is missing"),
        (lambda path: path.write_bytes(path.read_bytes() + b"my note"), "same", "changed"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"a.jpg", b"x.jpg")), "same", "changed"),
    ],
)
def test_what_cannot_be_continued_is_left_untouched(tmp_path, change, options, cause):
    path = tmp_path / "results.csv"
    write(path, Csv())
    change(path)
    before = path.read_bytes()
    with pytest.raises(FileError, match=cause):
        write(path, Csv(), options=options)
    assert path.read_bytes() == before


def test_a_run_without_results_replaces_and_leaves_nothing(tmp_path):
    (tmp_path / "old.csv").write_text("earlier")
    write(tmp_path / "old.csv", Csv(), [], resume=False)
    write(tmp_path / "new.csv", Csv(), [], resume=False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.csv": "earlier"}


def test_sources_are_recognized_however_they_are_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "out" / "results", JsonLines())
    with results_file(tmp_path / "out" / "results", JsonLines(), options="same", resume=True) as stream:
        assert [stream.next_frame(name) for name in ("./a.jpg", str(tmp_path / "a.jpg"), "x/a.jpg")] == [
            1,
            1,
            0,
        ]


@pytest.mark.skipif(os.name == "nt", reason="needs flock")
def test_two_runs_cannot_write_one_file(tmp_path):
    with results_file(tmp_path / "results", Csv(), options="same", resume=False) as stream:
        with pytest.raises(FileError, match="another run"):
            write(tmp_path / "results", Csv())
        stream.write(RESULTS[0])
    assert "a.jpg" in (tmp_path / "results").read_text()
