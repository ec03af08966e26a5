import json
import pickle

import numpy as np
import pytest

import vocus
from vocus.cli.main import run
from vocus.demo.rooms import room
from vocus.errors import FileError

ROOMS = [room(seed, step=0.8) for seed in range(2)]
HEADER = "frame,class,cx,cy,cz,length,width,height,yaw\n"


def row(frame, label, box):
    return f"{frame},{label}," + ",".join(f"{value:.4f}" for value in box) + "\n"


TEXT = HEADER + "".join(
    row(f"{index:06d}", "Chair", made.chairs[0]) + row(f"{index:06d}", "Sign", made.signs[0])
    for index, made in enumerate(ROOMS)
)


@pytest.fixture
def read(tmp_path):
    (tmp_path / "scans").mkdir()
    for index, made in enumerate(ROOMS):
        np.column_stack([made.scan.points, made.scan.reflectance]).tofile(tmp_path / f"scans/{index:06d}.bin")

    def examples(text, label="Chair", **options):
        (tmp_path / "boxes.csv").write_text(text)
        return vocus.read_examples(tmp_path / "boxes.csv", label, scan=vocus.ScanOptions(**options))

    return examples


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "Labels of May\n\n" + TEXT.replace(",", ";").replace(".", ",").upper(),
        TEXT.replace("000000,", "0,").replace("000001,", "1,"),
        TEXT.replace("000000,", "scans/000000.bin,").replace("cx,cy,cz", "x,y,z"),
    ],
)
def test_each_scan_gives_an_example(read, text):
    examples = read(text)
    for example, made in zip(examples, ROOMS, strict=True):
        np.testing.assert_allclose(example.boxes, made.example("chair").boxes, atol=0.1)
        assert len(example.ignore) == 0
    assert np.array_equal(pickle.loads(pickle.dumps(examples[1])).image.points, ROOMS[1].scan.points)


def test_other_classes_and_sparse_boxes_can_be_ignored(read):
    assert [len(example.ignore) for example in read(TEXT, ignore_labels="sign")] == [1, 1]
    counted = HEADER.replace("\n", ",points\n") + row(0, "Chair", [*ROOMS[0].chairs[0], 49])
    first, second = read(counted + row(1, "Chair", [*ROOMS[1].chairs[0], 50]))
    assert (len(first.boxes), len(first.ignore), len(second.boxes)) == (0, 1, 1)


@pytest.mark.filterwarnings("error")
def test_a_row_without_a_box_names_a_background(read):
    examples = read(HEADER + row(0, "Chair", ROOMS[0].chairs[0]) + "1,,,,,,,,\n")
    assert [len(example.boxes) for example in examples] == [1, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,Chair,3,0,0,1,1,1,90\n", "line 2: yaw seems to be in degrees"),
        ("0,Chair,3,0,0,1,,1,0\n", "line 2: a cell of the box is empty"),
        ("0,Chair,3,0,0,1,-1,1,0\n", "must be above 0"),
        ("7,Chair,3,0,0,1,1,1,0\n", "found none of its scans: 7"),
        ("0,Chair,-30,0,0,1,1,1,0\n", "no box of Chair holds 50 points"),
        ("0,Sofa,3,0,0,1,1,1,0\n", "--label: Sofa"),
        ("", "lists no box"),
    ],
)
def test_faults_are_named(read, rows, message):
    with pytest.raises(FileError, match=message):
        read(HEADER + rows)


def test_boxes_drawn_on_a_rendering_teach_all_modes(read, tmp_path):
    run(["render", str(tmp_path / "scans"), "-o", str(tmp_path / "pictures")])
    labels = {
        "images": [{"id": 1, "file_name": "000000.range.png"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 20, 30, 40]}],
        "categories": [{"id": 1, "name": "chair"}],
    }
    (tmp_path / "pictures/labels.json").write_text(json.dumps(labels))
    (example,) = vocus.read_examples(tmp_path / "pictures/labels.json")
    assert list(example.image.to_scene().planes) == ["range", "reflectance"]


def test_kitti_has_its_cars(data):
    options = vocus.ScanOptions(min_points=100)
    counts = [
        len(one.boxes) for one in vocus.read_examples(data / "laser/kitti/boxes.csv", "Car", scan=options)
    ]
    assert (sum(counts[:50]), sum(counts[50:])) == (71, 88)
