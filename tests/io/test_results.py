import csv
import io
import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus.core.regions import Regions
from vocus.errors import FileError
from vocus.io.results import Csv, JsonLines, Places, Readable, Result
from vocus.labels.formats.coco import CocoResults

REGIONS = Regions([[1, 2, 11, 22], [5, 5, 6, 6]], [[3, 4], [5, 6]], [0.5, -0.25], ["ball", "goal"])


def written(format, *results):
    texts = []
    for number, result in enumerate(results, 1):
        texts.append(format.text(result, number, not any(texts)))
    return format.header + "".join(texts) + format.footer


def test_a_json_line_has_the_documented_shape():
    assert json.loads(written(JsonLines(), Result("a.jpg", 0, REGIONS[:1]))) == {
        "source": "a.jpg",
        "frame": 0,
        "regions": [{"xyxy": [1, 2, 11, 22], "peak": [3, 4], "score": 0.5, "label": "ball"}],
    }


def test_a_region_without_points_has_no_position():
    places = Places(np.array([[3, 4, 0], [np.nan] * 3]), np.array([5, np.nan]), np.array([70, 0]))
    result = Result("a.pcd", 0, REGIONS, places=places)
    near, nowhere = json.loads(written(JsonLines(), result))["regions"]
    assert (near["position"], near["distance"], near["points"]) == ([3, 4, 0], 5, 70)
    assert (nowhere["position"], nowhere["distance"]) == (None, None)
    assert written(Readable(), result).count("m away") == 1


def test_optional_columns_reach_every_format():
    tracks = REGIONS.replace(
        id=[7, -1], angle=[30, np.nan], position=[[1, 2, 3], [np.nan] * 3], velocity=[[3, 4, 0], [np.nan] * 3]
    )
    result, names = Result("a.bag", 0, tracks), ("id", "angle", "position", "velocity")
    known, unknown = json.loads(written(JsonLines(), result))["regions"]
    assert [known[name] for name in names] == [7, 30, [1, 2, 3], [3, 4, 0]]
    assert [unknown[name] for name in names] == [None] * 4
    known, unknown = csv.DictReader(io.StringIO(written(Csv(names), result), newline=""))
    columns = ("id", "angle", "x", "y", "z", "vx", "vy", "vz")
    assert [float(known[name]) for name in columns] == [7, 30, 1, 2, 3, 3, 4, 0]
    assert {unknown[name] for name in columns} == {""}
    assert "id 7, turned 30°, position 1.00,2.00,3.00 m, 5.00 m/s" in written(Readable(), result)


@given(st.text("a\n\r\x0b\x1c\x85\u2028\x1b", min_size=1, max_size=4))
def test_no_name_adds_a_line_to_the_text(name):
    assert len(written(Readable(), Result(name, 0, REGIONS.with_label(name))).splitlines()) == 3


def test_csv_has_a_row_per_region_and_one_for_a_frame_without():
    text = written(Csv(), Result("a,b.mp4", 7, REGIONS, time=0.25), Result("c.jpg", 0, Regions()))
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert [(row["source"], row["frame"], row["time"], row["score"], row["y2"]) for row in rows] == [
        ("a,b.mp4", "7", "0.25", "0.5", "22.0"),
        ("a,b.mp4", "7", "0.25", "-0.25", "6.0"),
        ("c.jpg", "0", "", "", ""),
    ]
    assert all(None not in row and None not in row.values() for row in rows)


@given(st.text('=+-@;,"\t\r\n a1', min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_no_name_becomes_a_formula_in_a_spreadsheet(name, separator):
    text = written(Csv(), Result(name, 0, REGIONS[:1].with_label(name)))
    cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
    assert not any(re.match(r" *[=+\-@]", cell) for cell in cells)


def test_coco_is_one_array_also_when_it_begins_with_an_empty_frame():
    results = [Result("a.jpg", 0, Regions()), Result("b.jpg", 0, REGIONS), Result("c.jpg", 0, REGIONS[1:])]
    entries = json.loads(written(CocoResults(["ball", "goal"]), *results))
    assert [(e["image_id"], e["category_id"], e["file_name"]) for e in entries] == [
        (2, 1, "b.jpg"),
        (2, 2, "b.jpg"),
        (3, 2, "c.jpg"),
    ]
    assert entries[0]["bbox"] == [1, 2, 10, 20]
    assert json.loads(written(CocoResults([]))) == []


def test_coco_takes_ids_from_a_label_file(tmp_path):
    labels = tmp_path / "labels.json"
    images = [{"id": 7, "file_name": "day/a.jpg"}, {"id": 9, "file_name": "night\\a.jpg"}]
    labels.write_text(json.dumps({"images": images, "categories": [{"id": 37, "name": "sports ball"}]}))
    format = CocoResults(["ball"], labels)
    (entry,) = json.loads(written(format, Result("x/night/a.jpg", 0, REGIONS[:1])))
    assert (entry["image_id"], entry["category_id"]) == (9, 37)
    with pytest.raises(FileError, match="no single entry for dusk"):
        written(format, Result("dusk/a.jpg", 0, REGIONS[:1]))
    with pytest.raises(FileError, match="no category named 'cat' or 'dog'"):
        CocoResults(["cat", "dog"], labels)


def test_a_class_that_the_label_file_lacks_gets_an_unused_id(tmp_path):
    labels, categories = tmp_path / "labels.json", [{"id": 1, "name": "goal"}, {"id": 2, "name": "post"}]
    labels.write_text(json.dumps({"images": [{"id": 7, "file_name": "a.jpg"}], "categories": categories}))
    entries = json.loads(written(CocoResults(["ball", "goal"], labels), Result("a.jpg", 0, REGIONS)))
    assert [entry["category_id"] for entry in entries] == [3, 1]
