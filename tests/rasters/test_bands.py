"""A target keeps the bands that taught it."""

import json

import numpy as np
import pytest
from PIL import Image

import vocus
from vocus.demo.scenes import scene
from vocus.errors import FileError, InputError

ALL = {"foci": None, "min_score": "auto"}


@pytest.fixture(scope="module")
def desk():
    return scene(2, count=8, size=(30, 40), desk="green")


@pytest.fixture(scope="module")
def five_bands(write, desk, tmp_path_factory):
    """The picture is in bands 5, 4 and 3, so the first three show nothing of it."""
    noise = np.random.default_rng(0).integers(256, size=(*desk.image.shape[:2], 2), dtype=np.uint8)
    return write(tmp_path_factory.mktemp("five") / "a.tif", np.dstack([noise, desk.image[..., ::-1]]))


@pytest.fixture(scope="module")
def target(five_bands, desk):
    example = vocus.Example(vocus.Raster(five_bands, (5, 4, 3)), desk.boxes, label="ball")
    return vocus.Target.from_json(vocus.learn(example, method="appearance").to_json())


@pytest.mark.parametrize("in_windows", [False, True])
def test_a_batch_reads_the_bands_that_taught(in_windows, target, five_bands, request):
    if in_windows:
        request.getfixturevalue("small_windows")
    assert (target.bands, target.band_counts) == ((5, 4, 3), (5,))
    assert vocus.count(five_bands, target).totals == {"ball": 8}
    assert vocus.count(five_bands, target, bands=(1, 2, 1)).totals == {"ball": 0}


def test_commands_learn_evaluate_and_label_in_the_same_bands(five_bands, desk, command, tmp_path):
    rows = (f"{five_bands},{','.join(map(str, box))},ball" for box in desk.boxes.tolist())
    (labels := tmp_path / "boxes.csv").write_text("\n".join(["image,xmin,ymin,xmax,ymax,label", *rows]))
    file = tmp_path / "ball.json"
    status, text, _ = command("learn", labels, "--bands", "5,4,3", "--method", "appearance", "-o", file)
    assert status == 0
    assert "5,4,3" in text
    assert json.loads(command("evaluate", labels, "-t", file, "--json")[1])["detection_rate"] == 1
    assert command("label", five_bands, "-t", file, "-o", tmp_path / "set")[0] == 0
    (example,) = vocus.read_examples(tmp_path / "set")
    assert len(example.boxes) == 8
    assert np.array_equal(example.image, desk.image)


def test_another_sensor_needs_its_own_bands_but_a_photo_none(target, desk, write, tmp_path):
    errors, raster = [], write(tmp_path / "rgb.tif", desk.image)
    Image.fromarray(desk.image).save(tmp_path / "photo.tif")
    results = list(vocus.search_all(tmp_path, target, on_error=errors.append, **ALL))
    assert [(one.source[-9:], len(one.regions)) for one in results] == [("photo.tif", 8)]
    assert "taught on bands 5,4,3 of 5, but this raster has 3" in str(*errors)
    assert vocus.count(raster, target, bands=(1, 2, 3)).totals == {"ball": 8}


def test_targets_of_different_bands_are_not_searched_together(target, ball, five_bands):
    errors = []
    assert not list(vocus.search_all(five_bands, [ball, target], on_error=errors.append))
    assert "different bands" in str(*errors)


def test_a_search_refuses_default_bands_that_did_not_teach(target, ball, five_bands):
    assert ball.bands is None
    for call in (vocus.search, vocus.saliency):
        with pytest.raises(InputError, match=r"bands=target\.bands"):
            call(vocus.Raster(five_bands), target)
    assert len(vocus.search(vocus.Raster(five_bands, target.bands), target, foci=8)) == 8


@pytest.mark.parametrize("bands", [[], [1, 2], [0], [6]])
def test_impossible_bands_in_a_file_are_damage(bands, target):
    with pytest.raises(FileError, match="damaged"):
        vocus.Target.from_json(json.dumps(json.loads(target.to_json()) | {"bands": bands}).encode())
