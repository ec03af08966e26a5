import csv
import json
import shutil

import numpy as np
import pytest

import vocus
from vocus.io.images import write_image
from vocus.io.results import regions_as_json


def lines(ran):
    return [json.loads(line) for line in ran.out.splitlines()]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--foci", "2", "--top-down", "0.5"], {"foci": 2, "top_down": 0.5}),
        (["--size", "25,50"], {"size": (25, 50)}),
        (["--min-score", "-0.5"], {"foci": None, "min_score": -0.5}),
    ],
)
def test_json_equals_the_library(command, taught, flags, options):
    photo = taught / "test" / "01.jpg"
    ran = command("search", photo, "--target", taught / "ball.json", "--json", *flags)
    expected = vocus.search(vocus.read_image(photo), vocus.Target.load(taught / "ball.json"), **options)
    assert lines(ran) == [{"source": str(photo), "frame": 0, "regions": regions_as_json(expected)}]


def test_auto_is_the_targets_suggestion(command, taught):
    search = ["search", taught / "test", "-t", taught / "ball.json", "--json", "--min-score"]
    found = lines(command(*search, "auto"))
    assert found == lines(command(*search, vocus.Target.load(taught / "ball.json").min_score))
    assert [len(line["regions"]) for line in found] == [1, 1, 1, 1]


def test_a_mask_and_the_published_settings_reach_the_scene(command, taught, tmp_path):
    mask = np.zeros((240, 320), np.uint8)
    mask[100:] = 1
    write_image(tmp_path / "mask.png", mask)
    photo = taught / "test" / "01.jpg"
    (line,) = lines(command("search", photo, "--json", "--mask", tmp_path / "mask.png", "--as-published"))
    scene = vocus.Scene(vocus.read_image(photo), mask=mask, settings=vocus.Settings.published())
    assert line["regions"] == regions_as_json(vocus.search(scene))


def test_single_settings_reach_a_search_and_a_paper_target(command, taught, tmp_path):
    photo, flags = taught / "test" / "01.jpg", ["--setting", "level=3", "--setting", "radii=2,5"]
    settings = vocus.Settings(level=3, radii=(2, 5))
    (line,) = lines(command("search", photo, "--json", *flags))
    scene = vocus.Scene(vocus.read_image(photo), settings=settings)
    assert line["regions"] == regions_as_json(vocus.search(scene))
    learn = ["learn", photo, "--box", "10,10,60,60", "-o", tmp_path / "thing.json", *flags]
    assert "--method paper" in command(*learn).err
    assert command(*learn, "--method", "paper").status == 0
    assert vocus.Target.load(tmp_path / "thing.json").method.settings == settings


@pytest.mark.parametrize(("top_down", "is_idle"), [(1, True), (0.5, False)])
def test_a_setting_that_changes_nothing_is_named(command, taught, top_down, is_idle):
    search = ["search", taught / "test" / "01.jpg", "-t", taught / "ball.json", "--top-down", top_down]
    ran = command(*search, "--setting", "level=3")
    assert (ran.out == command(*search).out, "do not change the search" in ran.err) == (is_idle, is_idle)


def test_a_wrong_setting_names_the_cause(command, taught):
    for text, cause in [
        ("size=3", "radii"),
        ("level", "level=1"),
        ("equalize=no", "false"),
        ("scales=99", "1 to 8"),
    ]:
        ran = command("search", taught / "test" / "01.jpg", "--setting", text)
        assert ran.status == 1
        assert cause in " ".join(ran.err.split())


def test_a_bad_file_is_skipped_and_the_status_says_so(command, taught, tmp_path):
    shutil.copy(taught / "test" / "01.jpg", tmp_path / "[bold]good.jpg")
    (tmp_path / "bad.jpg").write_text("no picture")
    ran = command("search", tmp_path)
    assert ran.status == 3
    assert "[bold]good.jpg" in ran.out
    assert "bad.jpg" in ran.err
    assert "bad.jpg" not in ran.out


def test_results_are_kept_unless_forced(command, taught, tmp_path):
    output = tmp_path / "results.csv"
    search = ["search", taught / "test", "-o", output, "--foci"]

    def rows():
        return len(list(csv.DictReader(output.read_text().splitlines())))

    assert (command(*search, 1).status, rows()) == (0, 4)
    assert (command(*search, 2).status, rows()) == (1, 4)
    assert (command(*search, 2, "--resume").status, rows()) == (1, 4)
    assert (command(*search, 1, "--resume").status, rows()) == (0, 4)
    assert (command(*search, 2, "--force").status, rows()) == (0, 8)


def test_results_never_replace_the_target(command, taught):
    target = taught / "ball.json"
    before = target.read_bytes()
    assert "also an input" in command("search", taught / "test", "-t", target, "-o", target, "--force").err
    assert target.read_bytes() == before


def test_coco_results_lie_on_the_labelled_boxes(command, taught):
    photos = [taught / "test" / name for name in ("04.jpg", "02.jpg")]
    ran = command(
        "search",
        *photos,
        "-t",
        taught / "ball.json",
        "-n",
        1,
        "--format",
        "coco",
        "--ids-from",
        taught / "test.json",
    )
    truth = {
        one["image_id"]: one["bbox"] for one in json.loads((taught / "test.json").read_text())["annotations"]
    }
    entries = json.loads(ran.out)
    assert [entry["image_id"] for entry in entries] == [4, 2]
    for entry in entries:
        assert entry["bbox"] == pytest.approx(truth[entry["image_id"]], abs=8)


@pytest.mark.parametrize("name", ["ball.json", "test.json"])
def test_results_replace_no_target_or_labels_named_by_a_slip(command, taught, tmp_path, name):
    content = (taught / name).read_bytes()
    (tmp_path / name).write_bytes(content)
    assert "other than results" in command("search", taught / "test", "-o", tmp_path / name, "--force").err
    assert (tmp_path / name).read_bytes() == content
