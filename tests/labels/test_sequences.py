"""MOT labels and vocus's own results, whose examples are frames."""

import pickle

import numpy as np
import pytest

import vocus
from tests.io.media import number_in, numbered, write_video
from vocus.errors import FileError
from vocus.io.results import Csv, Result
from vocus.labels.formats.coco import CocoResults
from vocus.labels.formats.mot import MotResults

BOX = [10, 5, 30, 35]


def lines(*frames, rest=""):
    return "".join(f"{frame},1,10,5,20,30{rest}\n" for frame in frames)


@pytest.mark.parametrize("names", ["{1:06}.png", "frame_{0:06}.png", "{2}.png"])
@pytest.mark.parametrize("path", ["walk", "walk/gt/gt.txt", "."])
def test_frames_in_a_folder_count_from_one(make, names, path):
    for index in range(4):
        make("walk/img1/" + names.format(index, index + 1, 16500 + 40 * index), numbered(index))
    make("walk/gt/gt.txt", lines(4, 2, rest=",1,1,1.0"))
    make("walk/det/det.txt", lines(1, rest=",0.9,-1,-1,-1"))
    examples = vocus.read_examples(path, "walker")
    assert [(number_in(one.image), one.boxes.tolist()) for one in examples] == [(1, [BOX]), (3, [BOX])]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFrame, ID, x, y, w, h\r\n1,1,10.5,5,20,30,\r\n",
        "1;1;10,5;5;20;30",
        "1 1 10.5 5 20 30",
        "1.000e+00\t1\t10,5\t5\t20\t30",
        "1,1,10.5,5,20,30,1,1,1\n1,2,230,5,20,30,1,1,0",
    ],
)
def test_however_the_text_is_saved(make, read, text):
    make("img1/frame_0.png")
    assert read(make("gt.txt", text)) == {"img1/frame_0.png": [[10.5, 5, 30.5, 35]]}


def test_classes_and_flags(make):
    make("img1/000001.png")
    make("gt/gt.txt", "1, 1, 10, 5, 20, 30, 1, 2, 1\r\n1,2,50,5,20,30,0,2,1\r\n1,3,90,5,20,30,1,1,1\r\n")
    make("gt/labels.txt", "car\nperson\n")
    (example,) = vocus.read_examples(".", "person")
    assert (example.boxes.tolist(), example.ignore.tolist()) == ([BOX], [[50, 5, 70, 35]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines(0), "line 1: frames count from 1"),
        (lines(1) + "2,1,3", "line 2: it has 3"),
        ("1,1,n/a,5,20,30\n" + lines(2), "line 1: 'n/a' is not a number"),
        ("Walkers\n" + lines(1), "line 1: 'Walkers'"),
    ],
)
def test_a_bad_line_is_named(make, text, cause):
    make("img1/1.png")
    with pytest.raises(FileError, match=cause):
        vocus.read_examples(make("gt.txt", text))


def test_quotes_and_empty_rows_of_a_spreadsheet_change_nothing(make):
    make("img1/1.png")
    (example,) = vocus.read_examples(make("gt.txt", '"1","1","10","5","20","30"\n,,,,,\n'))
    assert example.boxes.tolist() == [BOX]


def test_missing_frames_ask_for_their_folder(make):
    make("elsewhere/1.png")
    with pytest.raises(FileError, match=r"no frames.*--images"):
        vocus.read_examples(make("gt.txt", lines(1)))
    assert len(vocus.read_examples("gt.txt", images="elsewhere")) == 1


@pytest.fixture
def video(make):
    pytest.importorskip("av")
    write_video("walk.mp4", map(numbered, range(160)))


@pytest.mark.parametrize("name", ["walk.txt", "gt/gt.txt"])
def test_a_videos_frames_load_in_any_order(make, video, name):
    frames = [0, 1, 2, 30, 150, 159]
    examples = vocus.read_examples(make(name, lines(*np.add(frames, 1))))
    assert examples[3].name == "walk.mp4, frame 30"
    for order in (range(6), [5, 0, 4, 2, 1, 3]):
        assert [number_in(examples[at].image) for at in order] == [frames[at] for at in order]
    assert number_in(pickle.loads(pickle.dumps(examples))[4].image) == 150


def test_a_frame_past_the_end_is_named(make, video):
    with pytest.raises(FileError, match="no frame 199"):
        vocus.learn(vocus.read_examples(make("walk.txt", lines(200))), method="appearance")


@pytest.mark.parametrize(("name", "format"), [("a.json", CocoResults(["ball"])), ("a.csv", Csv())])
def test_results_are_labels_even_in_another_folder(make, video, name, format):
    make("photos/a.png", numbered(500))
    regions = vocus.Regions(BOX, label="ball")
    results = [
        Result("photos/a.png", 0, regions),
        Result("walk.mp4", 0, regions),
        Result("walk.mp4", 7, regions),
    ]
    text = "".join(format.text(result, number, number == 1) for number, result in enumerate(results, 1))
    examples = vocus.read_examples(make(f"out/today/{name}", format.header + text + format.footer))
    assert [(number_in(one.image), one.regions) for one in examples] == [(n, regions) for n in (500, 0, 7)]


def test_tracks_are_written_as_mot():
    tracks = vocus.Regions(BOX, score=0.5, id=4)
    assert (
        MotResults().text(Result("a.mp4", 6, tracks), 1, True)
        == "7,4,10.00,5.00,20.00,30.00,0.5000,-1,-1,-1\n"
    )
