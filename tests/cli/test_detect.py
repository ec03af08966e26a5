import json
from pathlib import Path

import pytest

import vocus
from vocus.demo.tour import save_examples
from vocus.io.results import regions_as_json

cv2 = pytest.importorskip("cv2")
data = pytest.importorskip("skimage.data")
FACES = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt.xml")


@pytest.fixture(scope="module")
def portrait(tmp_path_factory):
    """A folder with photos/01.jpg, photos.json and the target face.json."""
    folder = tmp_path_factory.mktemp("portrait")
    example = vocus.Example(data.astronaut()[::2, ::2], [88, 33, 136, 81], label="face")
    vocus.learn(vocus.read_examples(save_examples([example], folder / "photos"))).save(folder / "face.json")
    return folder


def test_an_exhaustive_run_gives_opencvs_boxes(command, portrait):
    photo = portrait / "photos" / "01.jpg"
    flags = ["--scale-factor", 1.2, "--min-neighbors", 0, "--min-size", "30", "--max-size", "55x55"]
    ran = command("detect", photo, "--classifier", FACES, "--exhaustive", "--json", *flags)
    gray = cv2.cvtColor(vocus.read_image(photo), cv2.COLOR_RGB2GRAY)
    expected = cv2.CascadeClassifier(str(FACES)).detectMultiScale(gray, 1.2, 0, 0, (30, 30), (55, 55))
    found = sorted(region["xyxy"] for region in json.loads(ran.out)["regions"])
    assert found == sorted([x, y, x + w, y + h] for x, y, w, h in expected) != []


@pytest.mark.parametrize(
    ("flags", "options"),
    [([], {}), (["--tile", 96, "--tiles", 1, "--recheck"], {"tile": 96, "tiles": 1, "recheck": True})],
)
def test_an_attentive_run_equals_the_library(command, portrait, flags, options):
    photo, target = portrait / "photos" / "01.jpg", portrait / "face.json"
    ran = command("detect", photo, "-c", FACES, "-t", target, "--json", *flags)
    expected = vocus.detect(vocus.read_image(photo), FACES, vocus.Target.load(target), **options)
    assert json.loads(ran.out)["regions"] == regions_as_json(expected) != []


def test_a_spent_budget_is_told(command, portrait):
    assert "not examined" in command("detect", portrait / "photos", "-c", FACES, "--budget", 0).out


def test_classifiers_and_targets_must_pair_up(command, portrait):
    ran = command("detect", portrait / "photos", *["-c", FACES] * 3, *["-t", portrait / "face.json"] * 2)
    assert "3 classifiers and 2 targets" in ran.err


def test_evaluate_compares_attentive_with_exhaustive(command, portrait):
    evaluate = ["evaluate", portrait / "photos.json", "-c", FACES, "-t", portrait / "face.json"]
    figures = json.loads(command(*evaluate, "--json").out)
    assert (figures["exhaustive"]["detections"], figures["attentive"]["misses"], figures["kept"]) == (1, 0, 1)
    assert "Attention keeps 100%" in command(*evaluate).out
