import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vocus
from vocus import Regions, Scene
from vocus.attentive.loading import load_classifier
from vocus.cascade.agreement import Agreement
from vocus.errors import FileError, InputError

SCENE = Scene({"range": np.full((100, 100), 1, np.uint8), "reflectance": np.full((100, 100), 2, np.uint8)})


class Reports:
    def __init__(self, boxes, score=1.0):
        self.found, self.saw = Regions(boxes, score=score, label="chair"), []

    def classify(self, scene, regions):
        self.saw.append((list(scene.planes), scene.image[0, 0]))
        return self.found


def test_a_detection_needs_both_modes():
    near = Reports([[10, 10, 30, 30], [60, 60, 80, 80]], 4)
    shiny = Reports([[0, 70, 10, 80], [12, 12, 32, 32]], 2)
    found = Agreement({"range": near, "reflectance": shiny}).detect(SCENE)
    assert found == Regions([11, 11, 31, 31], score=3, label="chair")
    assert (near.saw, shiny.saw) == ([(["range"], 1)], [(["reflectance"], 2)])


def test_one_detection_confirms_only_one():
    twice, once = Reports([[10, 10, 30, 30], [12, 10, 32, 30]]), Reports([11, 10, 31, 30])
    assert len(Agreement({"range": twice, "reflectance": once}).detect(SCENE)) == 1


def test_the_second_mode_is_skipped_when_the_first_finds_nothing():
    second = Reports([10, 10, 30, 30])
    assert len(Agreement({"range": Reports([]), "reflectance": second}).detect(SCENE)) == 0
    assert not second.saw


def test_a_missing_mode_is_named():
    with pytest.raises(InputError, match="needs color, but this input has only range and reflectance"):
        Agreement({"range": Reports([]), "color": Reports([])}).detect(SCENE)


@pytest.fixture(scope="module")
def both():
    cv2 = pytest.importorskip("cv2")
    names = {"range": "haarcascade_frontalface_alt2.xml", "reflectance": "haarcascade_frontalface_alt.xml"}
    return Agreement(
        {mode: vocus.Cascade.load(Path(cv2.data.haarcascades, name)) for mode, name in names.items()}
    )


def test_cascades_of_one_window_must_pass_the_same_windows(both):
    face = pytest.importorskip("skimage.data").astronaut()[:240, 100:340, 1]
    first, second = (
        {*map(tuple, one.detect(face, min_neighbors=0).xyxy)} for one in both.classifiers.values()
    )
    found = both.with_settings(min_neighbors=0).detect(Scene({"range": face, "reflectance": face}))
    assert {*map(tuple, found.xyxy)} == first & second
    assert 0 < len(found) < min(len(first), len(second))


def test_the_size_in_meters_keeps_only_objects_at_the_right_distance(both):
    faces = np.tile(pytest.importorskip("skimage.data").astronaut()[:240, 100:340, 1], 2)
    near_then_far = np.tile(np.repeat([500, 100], 240), (240, 1))  # the faces are 0.2 m and 1 m wide
    scene = Scene({"range": faces, "reflectance": faces}, pixels_per_meter=near_then_far)
    sized, foci = replace(both, meters=(0.15, 0.25)), Regions([[120, 110] * 2, [360, 110] * 2])
    assert len(both.detect(scene)) == len(both.classify(scene, foci)) == 2
    assert (sized.detect(scene).peak[:, 0] < 240).tolist() == [True]
    assert (sized.classify(scene, foci).peak[:, 0] < 240).tolist() == [True]
    assert len(sized.detect(Scene({"range": faces, "reflectance": faces}))) == 2


def test_the_size_limits_other_classifiers_too():
    scene = Scene(SCENE.planes, pixels_per_meter=np.full((100, 100), 10))
    found = Agreement({"range": Reports([[0, 0, 10, 40], [50, 50, 90, 90]])}, meters=(1, 3)).detect(scene)
    assert found.xyxy.tolist() == [[0, 0, 10, 40]]
    with pytest.raises(InputError, match="meters must be"):
        Agreement({"range": Reports([])}, meters=(3, 1))


def test_cascades_save_as_one_file(both, tmp_path):
    face = pytest.importorskip("skimage.data").astronaut()[:240, 100:340, 1]
    scene = Scene({"range": face, "reflectance": face})
    both.save(tmp_path / "face.json")
    found = both.detect(scene)
    assert len(found) == 1
    assert load_classifier(tmp_path / "face.json").detect(scene) == found
    assert pickle.loads(pickle.dumps(both)).detect(scene) == found
    assert len(both.detect(Scene({"range": face, "reflectance": face[::-1]}))) == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"version":1', '"version":9', "version 9"), ('"range"', '"sonar"', "sonar"), ("0.3", '"a"', "damaged")],
)
def test_a_damaged_file_is_named(both, tmp_path, old, new, message):
    path = tmp_path / "face.json"
    both.save(path)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(FileError, match=f"face.json.*{message}"):
        Agreement.load(path)


@pytest.mark.parametrize(
    ("classifiers", "meters", "cause"),
    [
        ([Reports([])], None, "by mode"),
        ({"range": "a.xml"}, None, "needs a classifier"),
        ({"range": Reports([])}, 2, "least and"),
    ],
)
def test_arguments_of_the_wrong_type_are_refused(classifiers, meters, cause):
    with pytest.raises(InputError, match=cause):
        Agreement(classifiers, meters=meters)
