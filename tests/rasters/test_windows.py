"""A large raster is searched window by window, and gives what one search of all of it gives."""

import json

import numpy as np
import pytest
import rasterio

import vocus
from vocus.attentive.merging import merge_looks
from vocus.batch import job
from vocus.batch.windowing import Windowing
from vocus.core.boxes import areas, intersections, iou
from vocus.demo.scenes import scene
from vocus.io.images import image_shape

pytestmark = pytest.mark.usefixtures("small_windows")
TILED = {"tiled": True, "blockxsize": 128, "blockysize": 128}


@pytest.fixture
def ortho(write, field, tmp_path):
    return write(tmp_path / "ortho.tif", field.image, compress="deflate", zlevel=1, **TILED)


def search(path, target, **options):
    (result,) = vocus.search_all(path, target, **{"foci": None, "min_score": "auto", "threads": 1, **options})
    return result.regions


def assert_same_objects(boxes, others, least=0.7):
    assert len(boxes) == len(others) > 0
    overlaps = iou(boxes, others)
    assert overlaps.max(0).min() > least
    assert overlaps.max(1).min() > least


@pytest.mark.parametrize("layout", [TILED, {}], ids=["tiled", "striped"])
def test_windows_give_the_objects_of_a_whole_search(layout, write, field, ball, tmp_path):
    raster = vocus.Raster(write(tmp_path / "a.tif", field.image, **layout))
    windows = Windowing(raster, vocus.Finder(ball)).windows
    shares = intersections(field.boxes, np.array([one.box for one in windows])) / areas(field.boxes)[:, None]
    assert ((shares > 0) & (shares < 1)).any(1).sum() > 2  # some window cuts them
    found = search(raster.path, ball)
    assert_same_objects(found.xyxy, vocus.search(raster, ball, foci=None, min_score=ball.min_score).xyxy)
    assert_same_objects(found.xyxy, field.boxes)
    assert (np.diff(found.score) <= 0).all()


def test_an_object_is_found_once_wherever_it_lies_on_a_seam(write, ball, tmp_path):
    desk = scene(3, size=(36, 36), shape=(64, 64), clutter=0, desk="green")
    image, boxes = np.empty((1400, 1400, 3), np.uint8), []
    image[:] = desk.image[0, 0]
    for x, y in np.ndindex(14, 14):  # a step that the windows do not share visits every place on a seam
        image[97 * y : 97 * y + 64, 97 * x : 97 * x + 64] = desk.image
        boxes.append(desk.boxes[0] + 97 * np.array([x, y, x, y]))
    assert_same_objects(search(write(tmp_path / "a.tif", image, **TILED), ball).xyxy, np.array(boxes))


def test_foci_and_counts_are_those_of_the_whole_raster(ortho, ball):
    assert search(ortho, ball, foci=3) == search(ortho, ball)[:3]
    assert [row.count for row in vocus.count(ortho, ball, fork=False).rows] == [40]


def test_what_stands_out_is_judged_on_the_whole_view(write, tmp_path, monkeypatch):
    monkeypatch.setattr("vocus.batch.windowing.WHOLE_PIXELS", 1300**2)
    image = np.full((2400, 2400, 3), 90, np.uint8)
    image[1500:1700, 400:600] = (250, 20, 20)
    path = write(tmp_path / "a.tif", image, **TILED)
    assert len(Windowing(vocus.Raster(path), vocus.Finder()).windows) == 1
    assert abs(search(path, None, foci=1, min_score=None).peak[0] - (500, 1600)).max() < 120


@pytest.mark.parametrize(("factor", "is_shrunk"), [(0.5, False), (3, False), (20, True)])
def test_the_size_in_meters_carries_a_target_to_another_resolution(factor, is_shrunk, write, ball, tmp_path):
    side = round(110 * factor) if is_shrunk else round(300 * factor)
    desk = scene(4, count=2, size=(32 * factor, 38 * factor), shape=(side, side), clutter=3, desk="green")
    grid = rasterio.Affine(0.1 / factor, 0, 500_000, 0, -0.1 / factor, 5_400_000)
    path = write(tmp_path / "a.tif", desk.image, transform=grid, **TILED)
    assert (Windowing(vocus.Raster(path), vocus.Finder(ball)).windows[0].reduction > 1) == is_shrunk
    assert_same_objects(search(path, ball).xyxy, desk.boxes, 0.6)


def test_a_look_alike_of_the_wrong_size_in_meters_is_passed_over(write, field, ball, tmp_path):
    path = write(tmp_path / "a.tif", field.image, transform=rasterio.Affine(0.025, 0, 5e5, 0, -0.025, 54e5))
    assert len(search(path, ball)) == 0


def test_no_data_and_the_users_mask_hide_their_parts(write, field, ball, tmp_path):
    image = field.image.copy()
    image[:, :500] = 0
    found = search(
        write(tmp_path / "a.tif", image, nodata=0, **TILED), ball, mask=np.arange(8)[:, None] < [4] * 10
    )
    assert ((found.peak >= (500, 0)) & (found.peak < (1000, 400))).all()
    inside = field.boxes[(field.boxes[:, 0] > 500) & (field.boxes[:, 3] < 400)]
    assert iou(inside, found.xyxy).max(1).min() > 0.7


@pytest.mark.parametrize("options", [{"threads": 2}, {"threads": 2, "fork": True}], ids=["threads", "forks"])
def test_workers_give_the_same_results_in_order(options, ortho, ball, write, field, tmp_path):
    sources = [ortho, write(tmp_path / "small.tif", field.image[:300, :300]), ortho, ortho]
    alone, shared = (list(vocus.search_all(sources, ball, **how)) for how in ({"threads": 1}, options))
    assert [one.source for one in alone] == list(map(str, sources))
    assert shared == alone


def test_a_cluster_gives_the_same_result(ortho, ball):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None
    ) as client:
        assert search(ortho, ball, cluster=client) == search(ortho, ball)


class Bright:
    """A classifier that reports the white square in each area, or the part of it that it sees."""

    def classify(self, scene, regions):
        looks = []
        for area in regions.xyxy:
            left, top, right, bottom = area.astype(int)
            y, x = np.nonzero(scene.image[top:bottom, left:right] == 255)
            boxes = [(left + x.min(), top + y.min(), left + x.max() + 1, top + y.max() + 1)] if len(x) else []
            looks.append((vocus.Regions(boxes, label="square"), area[None]))
        return merge_looks(looks, scene.shape)


@pytest.mark.parametrize("how", [{"exhaustive": True}, {"size": (20, 40)}], ids=["all", "attended"])
def test_detect_with_tiles_finds_each_object_once(how, write, tmp_path):
    image, corners = np.full((1700, 1700), 60, np.uint8), 40 + 263 * np.array(list(np.ndindex(7, 7)))
    for x, y in corners:
        image[y : y + 30, x : x + 30] = 255
    path, options = write(tmp_path / "a.tif", image, **TILED), {"tile": 96, **how}
    assert len(Windowing(vocus.Raster(path), vocus.Finder(None, Bright(), **options)).windows) > 3
    (result,) = vocus.detect_all(path, Bright(), threads=1, **options)
    assert_same_objects(result.regions.xyxy, np.hstack([corners, corners + 30.0]), 0.99)


def test_a_number_of_tiles_holds_for_the_whole_raster(ortho):
    assert len(Windowing(vocus.Raster(ortho), vocus.Finder(None, Bright(), tile=96, tiles=4)).windows) == 1


@pytest.mark.parametrize("change", [None, "raster", "options"])
def test_an_interrupted_search_goes_on_after_its_last_window(
    change, ortho, ball, command, tmp_path, monkeypatch
):
    ball.save(tmp_path / "ball.json")
    words = ["search", ortho, "-t", tmp_path / "ball.json", "--min-score", "auto", "--threads", 1, "-o"]
    searched, stop, original = [], [], job.window_scene

    def counting(finder, window, scene):
        if len(searched) in stop:
            raise KeyboardInterrupt
        searched.append(window.box)
        return original(finder, window, scene)

    monkeypatch.setattr(job, "window_scene", counting)
    assert command(*words, tmp_path / "unbroken.geojson")[0] == 0
    windows, searched[:], stop[:] = searched.copy(), [], [4]
    status, _, message = command(*words, tmp_path / "found.geojson")
    assert (status, "--resume" in message) == (130, True)
    with open(tmp_path / ".found.geojson.windows", "a") as checkpoint:
        checkpoint.write('[{"xyxy": [[1, 2')  # as after a power cut
    searched[:], stop[:] = [], []
    if change == "raster":
        ortho.write_bytes(ortho.read_bytes())
    more = ["--bands", "1,2,3"] * (change == "options")
    assert command(*words, tmp_path / "found.geojson", "--resume", *more)[0] == 0
    assert searched == windows[0 if change else 4 :]
    assert (tmp_path / "found.geojson").read_text() == (tmp_path / "unbroken.geojson").read_text()
    assert not list(tmp_path.glob(".*.windows"))
    searched.clear()
    assert command(*words, tmp_path / "found.geojson", "--resume", *more)[0] == 0
    assert (searched, len(json.loads((tmp_path / "found.geojson").read_text())["features"])) == ([], 40)


def test_progress_counts_the_windows(ortho, ball):
    steps = []
    search(ortho, ball, on_window=lambda *step: steps.append(step))
    assert steps == [(str(ortho), done, len(steps)) for done in range(1, len(steps) + 1)]
    assert len(steps) > 5


def test_a_damaged_block_costs_only_its_windows(ortho, field, ball):
    data = bytearray(ortho.read_bytes())
    with rasterio.open(ortho) as raster:
        start = int(raster.get_tag_item("BLOCK_OFFSET_0_0", "TIFF", 1))
    data[start : start + 100] = bytes(100)
    ortho.write_bytes(data)
    with pytest.warns(
        UserWarning, match=r"cannot be read.* 1 of \d+ windows are left out, the first at 0,0,"
    ):
        found = search(ortho, ball)
    assert iou(field.boxes[field.boxes[:, 1] > 400], found.xyxy).max(1).min() > 0.7


def test_the_drawing_is_an_overview(write, ball, tmp_path):
    path = write(tmp_path / "strip.tif", np.full((100, 8192), 90, np.uint8))
    search(path, ball, draw=tmp_path / "drawn")
    assert image_shape(tmp_path / "drawn" / "strip.tif.jpg") == (50, 4096)
