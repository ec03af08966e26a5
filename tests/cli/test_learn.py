import shutil

import pytest

import vocus
from vocus.demo.scenes import scene
from vocus.io.images import write_image


def corners(example):
    return ",".join(f"{value:g}" for value in example.boxes[0])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (
            ["--method", "appearance", "--no-mirror", "--seed", "3"],
            {"method": "appearance", "mirror": False, "seed": 3},
        ),
        (["--method", "paper", "--start", "2"], {"method": "paper", "start": 2}),
        (["--method", "paper", "--start", "02.jpg"], {"method": "paper", "start": 1}),
        (["--method", "paper", "--no-select"], {"method": "paper", "select": False}),
    ],
)
def test_the_target_equals_the_librarys(command, taught, tmp_path, flags, options):
    ran = command("learn", taught / "teach.json", "-o", tmp_path / "t.json", *flags)
    expected = vocus.learn(vocus.read_examples(taught / "teach.json"), **options)
    assert vocus.Target.load(tmp_path / "t.json") == expected
    assert ran.out == f"{expected}\n"


@pytest.mark.parametrize(
    ("flags", "labels"), [(["--all-labels"], {"a", "b", "c"}), (["--label", "c", "--label", "a"], {"a", "c"})]
)
def test_several_labels_give_one_target_of_several_classes(command, desks, tmp_path, flags, labels):
    rows = ["image,x1,y1,x2,y2,label"]
    for label, desk in zip("abc", desks, strict=False):
        write_image(tmp_path / f"{label}.png", desk.image)
        rows.append(f"{label}.png,{corners(desk)},{label}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    assert (
        command("learn", tmp_path / "labels.csv", *flags, "--method=paper", "-o", tmp_path / "t.json").status
        == 0
    )
    assert set(vocus.Target.load(tmp_path / "t.json").labels) == labels


def test_boxes_pair_up_with_images_and_the_file_names_the_target(command, taught, desks, tmp_path):
    photos = [taught / "teach" / name for name in ("01.jpg", "02.jpg")]
    words = [photos[0], "--box", corners(desks[0]), photos[1], "--box", corners(desks[1])]
    assert command("learn", *words, "-o", tmp_path / "toy.json", "--as-published", "--no-select").status == 0
    scenes = [vocus.Scene(vocus.read_image(photo), settings=vocus.Settings.published()) for photo in photos]
    examples = [vocus.Example(scene, desk.boxes) for scene, desk in zip(scenes, desks, strict=False)]
    assert vocus.Target.load(tmp_path / "toy.json") == vocus.learn(
        examples, method="paper", label="toy", select=False
    )


def test_a_crop_and_a_background_teach_the_object(command, desks, tmp_path):
    x1, y1, x2, y2 = desks[0].boxes[0].astype(int)
    write_image(tmp_path / "crop.png", desks[0].image[y1:y2, x1:x2])
    write_image(tmp_path / "empty" / "a.png", scene(count=0, shape=(240, 320), size=(30, 40)).image)
    ran = command(
        "learn",
        tmp_path / "crop.png",
        "--crops",
        "--method=appearance",
        "--background",
        tmp_path / "empty",
        "-o",
        tmp_path / "t.json",
    )
    assert "1 box in 2 images" in ran.err
    assert vocus.evaluate(desks[1:], vocus.Target.load(tmp_path / "t.json")).detection_rate(1) == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["teach/01.jpg"], "--box"),
        (["teach/01.jpg", "--box", "1,2,3"], "X1,Y1,X2,Y2"),
        (["teach/01.jpg", "--box", "50,50,20,20"], "is empty"),
        (["teach/01.jpg", "--box", "-90,-90,-20,-20"], "outside"),
        (["teach", "--box", "1,1,20,20"], "3 images and 1 box"),
        (["absent.jpg", "--box", "1,1,20,20"], "no such file"),
        (["teach.json", "--label", "cat"], "ball"),
        (["teach.json", "--label", "ball", "--all-labels"], "Leave out --label"),
        (["teach/01.jpg", "--crops", "--label", "a", "--label", "b"], "one --label"),
        (["teach.json", "--model", "weights"], "no pretrained network"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(command, taught, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(taught)
    ran = command("learn", *words, "--method=appearance", "-o", tmp_path / "t.json")
    assert (ran.status, list(tmp_path.iterdir())) == (1, [])
    assert cause in ran.err


def test_only_a_target_is_replaced_and_only_by_force(command, taught, tmp_path):
    target, labels = (shutil.copy(taught / name, tmp_path) for name in ("ball.json", "test.json"))
    learn = ["learn", taught / "teach.json", "--method", "paper", "-o"]
    assert "--force" in command(*learn, target).err
    assert "something other than a target" in command(*learn, labels, "--force").err
    assert [(tmp_path / n).read_bytes() == (taught / n).read_bytes() for n in ("ball.json", "test.json")] == [
        True
    ] * 2
    assert command(*learn, target, "--force").status == 0
    assert vocus.Target.load(target).method_name == "paper"


@pytest.mark.parametrize("name", ["learn", "train"])
def test_the_labelled_photos_are_refused_as_background(command, taught, tmp_path, name):
    ran = command(name, taught / "teach.json", "--background", taught / "teach", "-o", tmp_path / "a")
    assert ran.status == 1
    assert "has a box, so it is no background" in ran.err


def test_the_pages_boxes_are_not_replaced_by_a_target(command, taught, tmp_path):
    boxes = tmp_path / "vocus-boxes.json"
    boxes.write_text('{"format": "vocus-boxes", "version": 1}')
    assert "other than a target" in command("learn", taught / "teach.json", "-o", boxes, "--force").err
