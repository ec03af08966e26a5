"""Teaching from shapes on the map, and the guide that shows it."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import rasterio.warp
from rasterio import Affine

import vocus
from vocus.core.boxes import iou
from vocus.demo.surveys import write_survey
from vocus.errors import FileError
from vocus.labels.chips import raster_examples

UTM = Affine(0.1, 0, 500_000, 0, -0.1, 5_400_000)
BOXES = np.array([(10, 20, 50, 45), (120, 60, 150, 100.5)])


def save_layer(path, boxes, crs="EPSG:4326", fields=None, transform=UTM, kind="Polygon"):
    """Draw a diamond in each box, and save the layer as QGIS does."""
    shapes = []
    for number, (x1, y1, x2, y2) in enumerate(boxes):
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        ring = list(
            zip(
                *rasterio.transform.xy(transform, [y, y1, y, y2, y], [x1, x, x2, x, x1], offset="ul"),
                strict=True,
            )
        )
        geometry = {"type": kind, "coordinates": [ring] if kind == "Polygon" else [[ring]]}
        geometry = rasterio.warp.transform_geom("EPSG:32632", crs, geometry)
        shapes.append({"type": "Feature", "properties": fields and fields[number], "geometry": geometry})
    name = "urn:ogc:def:crs:OGC:1.3:CRS84" if crs == "EPSG:4326" else f"urn:ogc:def:crs:EPSG::{crs[5:]}"
    layer = {"type": "FeatureCollection", "crs": {"type": "name", "properties": {"name": name}}}
    shapes.append({"type": "Feature", "properties": {}, "geometry": None})
    path.write_text(json.dumps(layer | {"features": shapes}), encoding="utf-8-sig")
    return path


@pytest.fixture
def ortho(write, field, tmp_path):
    return write(tmp_path / "ortho.tif", field.image[:200, :300])


@pytest.mark.parametrize(
    "transform", [UTM, Affine(0.08, 0.06, 5e5, 0.06, -0.08, 54e5)], ids=["north", "turned"]
)
@pytest.mark.parametrize(("crs", "kind"), [("EPSG:4326", "Polygon"), ("EPSG:3857", "MultiPolygon")])
def test_shapes_become_boxes_on_their_raster(crs, kind, transform, write, field, tmp_path):
    write(tmp_path / "ortho.tif", field.image[:200, :300], transform=transform)
    write(tmp_path / "elsewhere.tif", field.image[:9, :9], transform=Affine(1, 0, 6e5, 0, -1, 54e5))
    layer = save_layer(tmp_path / "drawn.geojson", BOXES, crs, transform=transform, kind=kind)
    for path in (layer, tmp_path, layer.with_suffix(".json")):
        if path.suffix == ".json":
            layer.rename(path)
        (example,) = vocus.read_examples(path)
        assert (example.name, example.boxes) == ("ortho.tif", pytest.approx(BOXES, abs=0.02))
        assert example.image.pixels_per_meter.mean() == pytest.approx(10, rel=0.001)


def test_fields_give_classes_and_ignore_boxes(ortho, tmp_path):
    fields = [
        {"id": 1, "Class": "tree"},
        {"Class": "car"},
        {"Class": "tree", "ignore": True},
        {"Class": "car"},
    ]
    boxes = [*BOXES, (200, 9, 230, 40), (900, 9, 930, 40)]
    with pytest.warns(UserWarning, match=r"beside the raster are left out \(1\)"):
        (example,) = vocus.read_examples(
            save_layer(tmp_path / "a.geojson", boxes, fields=fields), all_labels=True
        )
    assert (example.regions.label.tolist(), example.ignore.tolist()) == (["tree", "car"], [[200, 9, 230, 40]])


def test_of_two_rasters_of_one_place_the_user_names_one(ortho, write, tmp_path):
    write(tmp_path / "height.tif", np.zeros((200, 300), np.float32))
    layer = save_layer(tmp_path / "drawn.geojson", BOXES)
    with pytest.raises(FileError, match="Name one of them with --images"):
        vocus.read_examples(layer)
    assert vocus.read_examples(layer, images=ortho)[0].name == "ortho.tif"
    assert vocus.read_examples(layer.rename(tmp_path / "ortho.geojson"))[0].name == "ortho.tif"


def test_an_outline_beside_other_labels_is_passed_over(ortho, tmp_path):
    save_layer(tmp_path / "outline.geojson", [(0, 0, 300, 200)])
    (tmp_path / "boxes.csv").write_text("image,xmin,ymin,xmax,ymax\northo.tif,1,2,30,40\n")
    assert vocus.read_examples(tmp_path)[0].boxes.tolist() == [[1, 2, 30, 40]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"crs": None}, "not longitude and latitude"),
        ({"crs": {"properties": {"name": "site.prj"}}}, "no EPSG code"),
        ({"crs": {"properties": {"name": "EPSG:999999"}}}, "999999"),
        ({"crs": {"properties": {"name": "EPSG:32633"}}}, "none of its shapes lies on ortho.tif"),
        ({"features": []}, "no shapes"),
        (
            {"features": [{"geometry": {"type": "Point", "coordinates": [500_005, 5_399_995]}}]},
            "thinner than",
        ),
        ({"features": [{"geometry": {"type": "Polygon", "coordinates": [[["a", 1]]]}}]}, "not a number"),
    ],
)
def test_a_bad_layer_gets_its_cause(change, message, ortho, tmp_path):
    layer = save_layer(tmp_path / "a.geojson", BOXES, "EPSG:32632")
    layer.write_text(json.dumps(json.loads(layer.read_bytes()) | change))
    with pytest.raises(FileError, match=message):
        vocus.read_examples(layer)


@pytest.mark.usefixtures("small_windows")
def test_a_large_raster_gives_chips_with_each_object_once(write, field, tmp_path):
    write(tmp_path / "ortho.tif", field.image)
    examples = vocus.read_examples(save_layer(tmp_path / "a.geojson", field.boxes), bands=[2])
    placed = []
    for example in examples:
        left, top = map(int, example.name.split(" at ")[1].split(","))
        assert np.array_equal(example.image.image, field.image[top : top + 300, left : left + 300, 1])
        assert np.array_equal(example.boxes, example.boxes_within((300, 300)))
        shown = iou(field.boxes, np.array([[left, top, left + 300, top + 300]])) > 1e-9
        assert len(example.boxes) + len(example.ignore) == shown.sum()
        placed += (example.boxes + np.array([left, top] * 2)).tolist()
    assert sorted(placed) == sorted(field.boxes.tolist())


@pytest.mark.usefixtures("small_windows")
def test_chips_keep_their_rejections(write, field, tmp_path):
    rejected = [(800, 600, 830, 640), (0, 0, 20, 20)]
    example = vocus.Example(None, (900, 700, 940, 740), rejected=rejected, name="a")
    (chip,) = raster_examples(example, str(write(tmp_path / "ortho.tif", field.image)))
    assert (chip.name, chip.rejected.tolist()) == ("a at 700,500", [[100, 100, 130, 140]])


def test_a_box_on_the_command_line_teaches_the_size_in_meters(ortho, command, tmp_path):
    words = ["learn", ortho, "--box", "10,20,50,60", "--method", "appearance", "--bands", "3,2,1"]
    assert command(*words, "-o", tmp_path / "a.json")[0] == 0
    assert vocus.Target.load(tmp_path / "a.json").method.sizes.meters == pytest.approx((4, 4), rel=0.01)


def test_the_commands_of_the_guide_find_every_ball(command, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "rasters.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    write_survey("north")
    write_survey("south", seed=1, pixel=0.16)
    for words in map(shlex.split, re.findall(r"^    vocus (.*)", page, re.MULTILINE)):
        assert command(*words, *["--method", "appearance"] * (words[0] == "learn"))[0] == 0, words
    (found,) = vocus.read_examples("found.geojson", images="south")  # results are labels too
    overlaps = iou(found.boxes, vocus.read_examples("south/balls.geojson")[0].boxes)
    assert overlaps.shape == (8, 8)
    assert overlaps.max(0).min() > 0.7


@pytest.mark.usefixtures("small_windows")
def test_a_large_raster_is_labelled_in_chips(write, field, ball, tmp_path):
    path, placed = write(tmp_path / "ortho.tif", field.image), []
    for _ in range(2):  # the second run replaces the first one's chips
        written = vocus.label_all(path, ball, tmp_path / "set", format="coco", force=True)
    examples = vocus.read_examples(tmp_path / "set")
    assert len(examples) == written.images > 4
    for example in examples:
        left, top = map(int, re.findall(r"_[xy](\d+)", example.name))
        height, width = example.image.shape[:2]
        assert np.array_equal(example.image, field.image[top : top + height, left : left + width])
        placed += (example.boxes + np.array([left, top] * 2)).tolist()
    found = next(vocus.search_all(path, ball, foci=None, min_score="auto")).regions
    assert iou(found.xyxy, np.array(placed)).max(1).min() > 0.99
