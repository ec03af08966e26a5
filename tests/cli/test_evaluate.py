import json

import numpy as np

import vocus
from vocus.io.images import write_image


def test_a_search_is_reported_as_text_json_and_a_plot(command, taught, tmp_path):
    evaluate = ["evaluate", taught / "test.json", "--target", taught / "ball.json"]
    figures = json.loads(command(*evaluate, "--json", "--plot", tmp_path / "curve.png").out)
    assert (figures["images"], figures["detection_rate"], figures["average_hit_number"]) == (4, 1, 1)
    assert vocus.read_image(tmp_path / "curve.png").shape == (480, 720, 3)
    assert "first focus 100%" in " ".join(command(*evaluate).out.split())


def test_the_targets_class_is_taken_and_the_worst_images_are_named(command, taught, tmp_path):
    coco = json.loads((taught / "test.json").read_text())
    coco["categories"].append({"id": 2, "name": "cat"})
    coco["annotations"].append({"id": 9, "image_id": 1, "category_id": 2, "bbox": [5, 5, 9, 9]})
    coco["annotations"][2]["bbox"] = [0, 0, 3, 3]
    (tmp_path / "two.json").write_text(json.dumps(coco))
    ran = command("evaluate", tmp_path / "two.json", "-t", taught / "ball.json", "--images", taught)
    assert ran.out.split()[-4:-1] == ["Worst", "images", "missed"]
    assert ran.out.endswith("03.jpg\n")


def test_a_threshold_lifts_the_cap_of_ten_foci(command, taught, desks, tmp_path):
    x1, y1, x2, y2 = desks[3].boxes[0].astype(int)
    patch = desks[3].image[max(y1 - 12, 0) : y2 + 12, max(x1 - 12, 0) : x2 + 12]
    write_image(tmp_path / "crowd.png", np.tile(patch, (4, 6, 1)))
    box = np.array([x1, y1, x2, y2]) - np.tile([max(x1 - 12, 0), max(y1 - 12, 0)], 2)
    boxes = [box + np.tile(np.multiply(at, patch.shape[1::-1]), 2) for at in np.ndindex(6, 4)]
    rows = "".join(f"crowd.png,{','.join(map(str, one))}\n" for one in boxes)
    (tmp_path / "crowd.csv").write_text("file,x1,y1,x2,y2\n" + rows)
    for options in ([], ["--min-score", "auto"]):
        ran = command("evaluate", tmp_path / "crowd.csv", "-t", taught / "ball.json", "--json", *options)
        assert json.loads(ran.out)["detection"]["right"] == 24
        assert ran.err == ""


def test_the_sheet_of_mistakes_never_replaces_a_labelled_image(command, taught, tmp_path):
    evaluate = ["evaluate", taught / "test.json", "-t", taught / "ball.json", "--force", "--mistakes"]
    assert command(*evaluate, tmp_path / "sheet.png").status == 0
    assert vocus.read_image(tmp_path / "sheet.png").std() > 0
    assert "is also an input" in command(*evaluate, next((taught / "test").glob("*.jpg"))).err


def test_options_for_a_classifier_need_one(command, taught):
    assert "--classifier" in command("evaluate", taught / "test.json", "--tile", 100).err
