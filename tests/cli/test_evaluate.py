import json

import vocus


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


def test_options_for_a_classifier_need_one(command, taught):
    assert "--classifier" in command("evaluate", taught / "test.json", "--tile", 100).err
