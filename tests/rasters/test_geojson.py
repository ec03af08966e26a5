"""Map coordinates in results."""

import csv
import json

import numpy as np
import pytest
import rasterio
import rasterio.warp
from rasterio import Affine

import vocus
from vocus.io.geojson import features
from vocus.io.grids import Grid
from vocus.io.images import write_image
from vocus.io.results import Result

GRIDS = {
    "projected": ("EPSG:32632", Affine(0.1, 0, 500_000, 0, -0.1, 5_400_000)),
    "geographic": ("EPSG:4326", Affine(1e-6, 0, -70.5, 0, -1e-6, -12.25)),
    "rotated": ("EPSG:32755", Affine(0.08, 0.06, 320_000, 0.06, -0.08, 5_800_000)),
    "south up": ("EPSG:3857", Affine(0.1, 0, 1000, 0, 0.1, 2000)),
    "northing first, another datum": ("EPSG:31467", Affine(0.1, 0, 3_500_000, 0, -0.1, 5_400_000)),
}


def area(ring):
    x, y = (np.array(ring) - ring[0]).T
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


@pytest.fixture
def target(ball, tmp_path):
    ball.save(tmp_path / "ball.json")
    return ["-t", tmp_path / "ball.json", "--min-score", "auto"]


@pytest.mark.usefixtures("small_windows")
@pytest.mark.parametrize("grid", GRIDS)
def test_polygons_lie_where_rasterio_puts_the_boxes(grid, write, field, target, command, tmp_path):
    crs, transform = GRIDS[grid]
    path = write(tmp_path / "a.tif", field.image[:500, :600], crs=crs, transform=transform)
    assert command("search", path, *target, "-o", tmp_path / "a.geojson")[0] == 0
    layer = json.loads((tmp_path / "a.geojson").read_text())
    assert set(layer) == {"type", "features"}
    assert len(layer["features"]) > 5
    with rasterio.open(path) as raster:
        for feature in layer["features"]:
            x1, y1, x2, y2 = (feature["properties"][name] for name in ("x1", "y1", "x2", "y2"))
            (ring,) = feature["geometry"]["coordinates"]
            assert (len(ring), ring[0], area(ring) > 0) == (5, ring[-1], True)
            (own,) = rasterio.warp.transform_geom("EPSG:4326", crs, feature["geometry"])["coordinates"]
            corners = np.transpose(
                rasterio.transform.rowcol(raster.transform, *zip(*own, strict=True), op=float)[::-1]
            )
            for corner in [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]:
                assert np.linalg.norm(corners - corner, axis=1).min() < 0.05


def test_longitude_comes_first():
    grid = Grid((1, 0, 500_000, 0, -1, 0), "EPSG:32632")  # the zone's central meridian is 9° east
    assert grid.to_lonlat([(0, 0)]) == pytest.approx(np.array([(9, 0)]), abs=1e-9)


@pytest.mark.parametrize(
    "grid",
    [
        Grid((1e-3, 0, 179.95, 0, -1e-3, -17), "EPSG:4326"),
        Grid((100, 0, 815_000, 0, -100, 8_118_000), "EPSG:32760"),
    ],
)
def test_a_box_across_the_antimeridian_is_cut(grid):
    (feature,) = features(Result("a", 0, vocus.Regions([(0, 0, 100, 100)]), grid=grid))
    rings = [np.array(ring) for (ring,) in feature["geometry"]["coordinates"]]
    assert feature["geometry"]["type"] == "MultiPolygon"
    assert sorted(ring[:, 0].mean().round() for ring in rings) == [-180, 180]
    assert all(area(ring) > 0 and abs(ring[:, 0]).max() == 180 for ring in rings)
    assert grid.to_pixels(grid.to_lonlat([(0, 0), (100, 100)])) == pytest.approx(
        np.array([(0, 0), (100, 100)]), abs=1e-3
    )


def test_a_box_past_the_edge_of_the_earth_has_no_geometry():
    disk = Grid((1e5, 0, -55e5, 0, -1e5, 55e5), "+proj=geos +h=35786023 +lon_0=-75 +datum=WGS84")
    result = Result("a", 0, vocus.Regions([(0, 0, 5, 5), (50, 50, 60, 60)] * 30), grid=disk)
    assert [one["geometry"] is None for one in features(result)] == [True, False] * 30
    assert [one["lonlat"] for one in result.as_dict()["regions"]] == [None, [-75, 0]] * 30


def test_tables_carry_map_coordinates(write, field, target, command, tmp_path):
    path = write(tmp_path / "a.tif", field.image[:300, :300])
    write_image(tmp_path / "b.png", field.image[:300, :300])
    record = json.loads(command("search", path, *target, "--json")[1])
    region = record["regions"][0]
    x, y = np.reshape(region["xyxy"], (2, 2)).mean(0)
    assert (record["crs"], region["map"]) == (
        "EPSG:32632",
        pytest.approx([5e5 + x / 10, 54e5 - y / 10], abs=1e-3),
    )
    rows = list(csv.DictReader(command("search", tmp_path, *target, "--format", "csv")[1].splitlines()))
    columns = ("map_x", "map_y", "longitude", "latitude")
    assert [float(rows[0][name]) for name in columns] == region["map"] + region["lonlat"]
    assert [rows[-1][name] for name in columns] == [""] * 4
    assert "map_x" not in command("search", tmp_path / "b.png", *target, "--format", "csv")[1]


def test_what_has_no_place_is_skipped_and_the_file_stays_valid(write, field, target, command, tmp_path):
    write(tmp_path / "1-empty.tif", np.zeros((50, 50), np.uint8))
    write_image(tmp_path / "2.png", field.image[:300, :300])
    write(tmp_path / "3.tif", field.image[:300, :300], crs=None)
    for name in ("4.tif", "5.tif"):
        write(tmp_path / name, field.image[:300, :300])
    status, _, message = command("search", tmp_path, *target, "-o", tmp_path / "a.geojson")
    assert (status, message.count("has no place")) == (3, 2)
    found = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert {one["properties"]["source"][-5:] for one in found} == {"4.tif", "5.tif"}


def test_force_replaces_results_but_never_a_drawn_layer(write, field, command, tmp_path):
    words = ["search", write(tmp_path / "a.tif", field.image[:99, :99]), "-o", tmp_path / "a.geojson"]
    assert [command(*words, *more)[0] for more in ([], [], ["--force"])] == [0, 1, 0]
    drawn = json.dumps({"type": "FeatureCollection", "features": [{"type": "Feature", "properties": {}}]})
    (tmp_path / "a.geojson").write_text(drawn)
    assert command(*words, "--force")[0] == 1
    assert (tmp_path / "a.geojson").read_text() == drawn
