"""Finding images, choosing a class, and placing boxes."""

import json

import numpy as np
import pytest
from PIL import Image

import vocus
from vocus.errors import FileError
from vocus.labels import locating

BOX = [10, 20, 50, 80]
LINE = "0 0.15 0.5 0.2 0.6\n"


def table(*names):
    return "file,x1,y1,x2,y2\n" + "".join(f"{name},10,20,50,80\n" for name in names)


def voc(name):
    box = "<bndbox><xmin>10</xmin><ymin>20</ymin><xmax>50</xmax><ymax>80</ymax></bndbox>"
    return f"<annotation><filename>{name}</filename><object><name>ball</name>{box}</object></annotation>"


@pytest.mark.parametrize(
    ("labels", "written", "image", "decoy"),
    [
        ("annotations/instances_val2017.csv", "a.png", "val2017/a.png", "train2017/a.png"),
        ("annotations/instances_day.csv", "a.png", "images/day/a.png", "images/night/a.png"),
        ("export/boxes.csv", "a.png", "images/a.png", "other/a.png"),
        ("boxes.csv", r"C:\Users\me\day\A.PNG", "photos/day/a.png", "photos/night/a.png"),
        ("boxes.csv", "https://example.invalid/x/a%20b.png?s=1", "images/a b.png", "a.png"),
        ("boxes.csv", "a.jpg", "a.png", "b.jpg"),
        ("boxes.csv", "a.png", "images/a.png", "found/a.png"),
        ("boxes.csv", "a.png", "photos/a.png", "photos/thumbnails/a.png"),
        ("meta/boxes.csv", "data/x/a.png", "data/x/a.png", "data/y/a.png"),
        ("boxes.csv", "# 1.png", "# 1.png", "1.png"),
        ("boxes.csv", "1.25", "1.25.png", "1.png"),
        ("boxes.csv", "\u00e4.png", "a\u0308.png", "a.png"),
    ],
)
def test_images_are_found_where_tools_put_them(make, read, labels, written, image, decoy):
    make(image)
    make(decoy)
    assert read(make(labels, table(written))) == {image: [BOX]}


@pytest.mark.parametrize(("labels", "written"), [("val.csv", "a.png"), ("boxes.csv", "val/a.png")])
def test_an_image_of_another_split_is_not_taken(make, labels, written):
    make("train/a.png")
    with pytest.raises(FileError, match="found none of its 1 images"):
        vocus.read_examples(make(labels, table(written)))


def test_missing_images_are_counted_and_named_and_not_replaced_by_namesakes(make):
    make("day/a.png")
    with pytest.warns(UserWarning, match=r"2 of 3 images are missing and left out: night/a.png, b.png\."):
        (example,) = vocus.read_examples(make("a.csv", table("day/a.png", "night/a.png", "b.png")))
    assert example.name == "day/a.png"


@pytest.mark.parametrize(
    ("folder", "missing", "namesake"), [("", "a.jpg", "masks/a.png"), ("day/", "a.jpg", "night/a.jpg")]
)
def test_a_mask_or_another_days_photo_does_not_stand_in(make, read, folder, missing, namesake):
    make("day/b.jpg")
    make(namesake)
    labels = make("boxes.csv", table(folder + missing, folder + "b.jpg"))
    assert read(labels, warns=["1 of 2 images are missing"]) == {"day/b.jpg": [BOX]}


def labelme(name):
    return json.dumps({"imagePath": name, "shapes": [{"label": "ball", "points": [BOX[:2], BOX[2:]]}]})


@pytest.mark.parametrize(("suffix", "labels"), [(".xml", voc), (".json", labelme)])
def test_a_stale_name_inside_does_not_put_boxes_on_another_photo(make, read, suffix, labels):
    make("a.png")
    make("b.png")
    for stem in ("a", "b"):
        make(stem + suffix, labels("a.png"))
    make("lost" + suffix, labels("a.png").replace("10", "30"))
    assert read(".", warns=["missing and left out: lost"]) == {"a.png": [BOX], "b.png": [BOX]}


@pytest.mark.parametrize("labels", ["labels", "boxes.csv"])
def test_frames_of_one_name_in_many_clips_are_not_compared_in_pairs(make, read, monkeypatch, labels):
    clips = [f"clip{number}/1" for number in range(30)]
    for clip in clips:
        make(f"images/{clip}.png")
        make(f"labels/{clip}.txt", LINE)
    make("boxes.csv", table(*(f"D:/data/{clip}.png" for clip in clips)))
    compared = []
    monkeypatch.setattr(locating, "_suits", lambda *pair: compared.append(pair) or True)
    assert list(read(labels)) == [f"images/{clip}.png" for clip in clips]
    assert len(compared) == len(clips)


def test_corners_in_the_place_of_sizes_are_refused_but_a_cut_off_object_is_not(make, read):
    make("a.png")
    header = "file,x,y,width,height\n"
    with pytest.raises(FileError, match="right and bottom edges"):
        vocus.read_examples(make("corners.csv", header + "a.png,10,20,50,80\na.png,120,50,180,95"))
    assert read(make("cut.csv", header + "a.png,170,50,60,20")) == {"a.png": [[170, 50, 230, 70]]}


def test_a_photo_whose_object_is_only_a_point_is_no_background(make, read):
    for name in ("a.png", "point.png", "none.png"):
        make(name)
    labels = make("boxes.csv", table("a.png") + "point.png,30,30,30,30\nnone.png,0,0,0,0")
    assert read(labels, warns=["thinner than a pixel"]) == {"a.png": [BOX], "none.png": []}


def test_a_pattern_may_lie_in_a_folder_with_brackets(make, read):
    make("trip [2024]/a.png")
    make("trip [2024]/a.xml", voc("a.png"))
    assert read("trip [2024]/*.xml") == {"a.png": [BOX]}


def test_an_ambiguous_name_needs_the_folder(make, read):
    make("day/a.png")
    make("night/a.png")
    with pytest.raises(FileError, match=r"could be any of.*--images"):
        vocus.read_examples(make("a.csv", table("a.png")))
    assert read("a.csv", images="night") == {"night/a.png": [BOX]}


def test_a_damaged_image_is_left_out(make, read):
    make("a.png")
    make("b.png", "nonsense")
    assert read(make("a.csv", table("a.png", "b.png")), warns=["b.png: this is not"]) == {"a.png": [BOX]}


def test_voc_files_pair_by_their_own_name_and_unlabelled_images_are_no_background(make, read):
    for name in ("new", "old"):
        make(f"JPEGImages/{name}.jpg")
    make("Annotations/new.xml", voc("old.jpg"))
    assert read(".", warns=["left out (1): JPEGImages/old.jpg"]) == {"JPEGImages/new.jpg": [BOX]}


def test_a_folder_with_two_sets_asks_and_a_list_joins_them(make, read):
    make("a.png")
    make("b.png")
    files = [make("one.csv", table("a.png")), make("b.xml", voc("b.png").replace("ball", ""))]
    with pytest.raises(FileError, match=r"several sets of labels.*\*\.xml.*one\.csv"):
        vocus.read_examples(".")
    assert read(files) == {"a.png": [BOX], "b.png": [BOX]}
    assert read("*.xml") == {"b.png": [BOX]}


def test_one_damaged_file_in_a_folder_is_not_passed_over(make):
    make("a.png")
    make("a.xml", voc("a.png"))
    make("b.xml", voc("b.png")[:50])
    with pytest.raises(FileError, match=r"b\.xml: this is not valid XML"):
        vocus.read_examples(".")


@pytest.mark.parametrize(
    "settings",
    [
        "train: ../train/images\nval: ../valid/images\nnames: ['no', cone]",
        "\ufeffPath: C:\\data\\set\r\nTrain: Train\\Images\r\nVal: [valid/images]\r\nNames:\r\n  0: no\r\n",
        "path: /content/data\ntrain: train.txt\nval: valid\ntest:\nnames: {0: no}",
    ],
)
def test_data_yaml(make, read, settings):
    for name in ("train/images/a.jpg", "train/images/empty.jpg", "valid/images/a.jpg"):
        make(name)
    make("train/labels/a.txt", LINE)
    make("valid/labels/a.txt", "0 0.5 0.5 1 1")
    make("train.txt", "./train/images/a.jpg\ndata/train/images/empty.jpg\n")
    make("data.yaml", settings)
    train, val = (
        {"train/images/a.jpg": [BOX], "train/images/empty.jpg": []},
        {"valid/images/a.jpg": [[0, 0, 200, 100]]},
    )
    assert read("data.yaml", "no") == read(".") == train | val
    assert (read("data.yaml", split="train"), read("data.yaml", split="val")) == (train, val)
    assert list(read("valid/images", "no").values()) == list(val.values())


@pytest.mark.parametrize("path", [".", "obj.data", "obj.names", "train.txt", "obj/a.txt"])
def test_darknet(make, read, path):
    make("obj/a.jpg")
    make("obj/a.txt", LINE + "1 .5 .5 .1 .1")
    make("obj.names", "ball\r\ngoal post\r\n\r\n")
    make("train.txt", "data/obj/a.jpg\n")
    make("obj.data", "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\nbackup = backup/\n")
    assert list(read(path, "ball").values()) == [[BOX]]


def test_several_classes_are_listed_and_spellings_joined(make, read):
    make("a.png")
    make("b.png")
    rows = ["a.png,Ball,10,20,50,80", "a.png,ball ,1,2,5,8", "b.png,cone,1,2,5,8", "b.png,,2,2,5,8"]
    make("a.csv", "file,label,x1,y1,x2,y2\n" + "\n".join(rows))
    for label, cause in ((None, "has 2 classes"), ("goal", "no class called 'goal'")):
        with pytest.raises(FileError, match=rf"{cause}. Choose one with --label: Ball \(2\), cone \(1\)"):
            vocus.read_examples("a.csv", label)
    found = read("a.csv", "BALL", warns=["taken as one class", "without a class"])
    assert found == {"a.png": [BOX, [1, 2, 5, 8]], "b.png": []}


def test_several_classes_keep_their_labels(make):
    make("a.png")
    make("b.png")
    rows = [
        "a.png,cone,10,20,50,80,0",
        "a.png,Cube,1,2,5,8,0",
        "a.png,cube,2,2,9,9,1",
        "b.png,goal,1,2,5,8,0",
    ]
    make("a.csv", "file,label,x1,y1,x2,y2,difficult\n" + "\n".join(rows))
    first, second = vocus.read_examples("a.csv", ["cone", "CUBE"], warn=lambda note: None)
    assert first.regions == vocus.Regions([BOX, [1, 2, 5, 8]], label=["cone", "Cube"])
    assert (first.ignore.tolist(), len(second.boxes)) == ([[2, 2, 9, 9]], 0)
    everything = vocus.read_examples("a.csv", all_labels=True, warn=lambda note: None)
    assert [one.regions.label.tolist() for one in everything] == [["cone", "Cube"], ["goal"]]
    with pytest.raises(FileError, match="no class called 'ball'"):
        vocus.read_examples("a.csv", ["cone", "ball"])
    with pytest.raises(FileError, match="no classes to choose from"):
        vocus.read_examples(make("plain.csv", table("a.png")), ["cone", "cube"])


def test_images_come_from_one_folder_and_never_from_another_sets(make, read):
    for name in (
        "export/a.png",
        "export/b.png",
        "images/c.png",
        "monday_images/a.png",
        "friday_images/b.png",
    ):
        make(name)
    labels = make("export/boxes.csv", table("a.png", "b.png", "c.png"))
    assert list(read(labels, warns=["left out: c.png. If they are in another folder"])) == ["a.png", "b.png"]
    assert list(read(make("monday_labels/boxes.csv", table("a.png")))) == ["monday_images/a.png"]
    with pytest.raises(FileError, match=r"found none.*--images"):
        vocus.read_examples(make("sunday_labels/boxes.csv", table("a.png", "b.png")))


def test_several_label_files_may_describe_one_image(make, read):
    make("images/a.png")
    make("ball_labels/a.txt", LINE)
    make("more_labels/a.txt", "0 .5 .5 1 1")
    make("a.csv", table("images/a.png") + "./images/a.png,1,1,5,5\nImages/A.PNG,2,2,6,6")
    assert len(read(["ball_labels", "more_labels"])["images/a.png"]) == 2
    assert len(read("a.csv")["images/a.png"]) == 3


def test_results_beside_labels_are_passed_over(make, read):
    make("a.png")
    make("found.json", '[{"image_id": 1, "bbox": [1, 2, 3, 4], "file_name": "a.png"}]')
    assert read(".") == {"a.png": [[1, 2, 4, 6]]}
    make("a.txt", LINE)
    make("tracks.txt", "1,1,10,10,20,20,1,-1,-1,-1")
    assert read(".") == {"a.png": [BOX]}


def test_another_clips_frame_does_not_stand_in(make, read):
    make("images/clip1/1.png")
    make("labels/clip1/1.txt", LINE)
    make("labels/clip2/1.txt", "0 .5 .5 1 1")
    for options in ({}, {"images": "images"}):
        assert read("labels", warns=["1 of 2 images are missing"], **options) == {"images/clip1/1.png": [BOX]}


def test_label_studios_prefix_is_dropped_unless_two_uploads_share_a_name(make, read):
    make("photos/my ball.jpg")
    make("photos/b.jpg")
    for name in ("1a2b3c4d-my_ball", "00000001-b", "00000002-b"):
        make(f"export/labels/{name}.txt", LINE)
    assert read("export", images="photos", warns=["2 of 3 images are missing"]) == {
        "photos/my ball.jpg": [BOX]
    }


@pytest.mark.parametrize(
    ("name", "settings"),
    [("data.yaml", "train: images/train\nnames: [a]"), ("obj.data", "train = data/train.txt")],
)
def test_an_export_without_images_is_paired_with_the_named_folder(make, read, name, settings):
    make("photos/a.jpg")
    make("export/labels/train/a.txt", LINE)
    make("export/train.txt", "data/images/train/a.jpg")
    labels = make(f"export/{name}", settings)
    assert read(labels, images="photos") == {"photos/a.jpg": [BOX]}
    with pytest.raises(FileError, match="--images"):
        vocus.read_examples(labels)


def test_evaluation_never_gets_the_training_images(make, read):
    for part in ("train", "test"):
        make(f"images/{part}/a.jpg")
        make(f"labels/{part}/a.txt", LINE)
    assert list(read("labels", split="val")) == ["images/test/a.jpg"]
    both = make("both.yaml", "train: images/train\ntest: images/test")
    assert list(read(both, split="val", warns=["its test part is read"])) == ["images/test/a.jpg"]
    read(
        make("same.yaml", "train: images/train\nval: images/train"), split="val", warns=["is its train part"]
    )
    with pytest.raises(FileError, match="no val part"):
        vocus.read_examples(make("only.yaml", "train: images/train"), split="val")


def parts(make, *names):
    for part in names:
        make(f"images/{part}/a.jpg")
        make(f"labels/{part}/a.txt", LINE)


def test_a_folders_parts_are_kept_apart_without_a_data_yaml(make, read):
    parts(make, "train")
    assert list(read(".", split="val", warns=["all its labels are for training"])) == ["images/train/a.jpg"]
    parts(make, "val", "more")
    assert list(read(".", split="train")) == ["images/more/a.jpg", "images/train/a.jpg"]
    assert "images/train/a.jpg" not in read(".", split="val")
    assert len(read(".")) == 3


@pytest.mark.parametrize("val", ["./images/train/", "/gone/data/images/train", "[images/train]"])
def test_the_training_images_are_known_under_another_spelling(make, read, val):
    parts(make, "train")
    read(make("data.yaml", f"train: images/train\nval: {val}"), split="val", warns=["is its train part"])


@pytest.mark.parametrize("val", ["images", "[images/train, images/val]"])
def test_training_images_within_the_val_part_are_left_out(make, read, val):
    parts(make, "train", "val")
    assert list(read(make("data.yaml", f"train: images/train\nval: {val}"), split="val")) == [
        "images/val/a.jpg"
    ]


def test_paths_may_start_at_the_working_folder_or_at_home(make, read, monkeypatch, tmp_path):
    make("pens/images/a.jpg")
    make("pens/labels/a.txt", LINE)
    monkeypatch.setenv("HOME", str(tmp_path))
    for settings in ("train: pens/images\nval: None", "path: ~/set/pens\ntrain: images"):
        assert list(read(make("cfg/pens.yaml", settings)).values()) == [[BOX]]


@pytest.mark.parametrize("written", ["datasets/pens", "pens"])
def test_a_data_sets_path_may_start_at_the_working_folder(make, read, written):
    make("datasets/pens/images/a.jpg")
    make("datasets/pens/labels/a.txt", LINE)
    assert list(read(make("cfg/pens.yaml", f"path: {written}\ntrain: images")).values()) == [[BOX]]


def test_a_few_slips_are_left_out_and_named(make, read):
    names = [make(f"{number}.png").name for number in range(12)]
    make("a.csv", table(*names) + "0.png,300,0,310,10\n1.png,5,5,5,5\n")
    found = read("a.csv", warns=["of 0.png lies outside", "thinner than a pixel are left out (1): 1.png"])
    assert found == {name: [BOX] for name in names[1:]}


def coco(*images):
    """Images as name, stated size and box."""
    return json.dumps(
        {
            "images": [
                {"id": name, "file_name": name, "width": w, "height": h} for name, (w, h), _ in images
            ],
            "annotations": [
                {"image_id": name, "bbox": [x, y, r - x, b - y]} for name, _, (x, y, r, b) in images
            ],
        }
    )


@pytest.mark.parametrize("size", [(100, 200), (0, 0), (640, 480), (None, "")])
def test_the_true_size_outranks_a_wrong_one(make, read, size):
    make("a.png")
    assert read(make("a.json", coco(("a.png", size, (150, 20, 190, 80))))) == {"a.png": [[150, 20, 190, 80]]}


def test_images_that_were_resized_after_labelling_are_noticed(make, read):
    make("a.png")
    assert read(make("a.json", coco(("a.png", (400, 200), BOX))), warns=["stated size"]) == {"a.png": [BOX]}
    with pytest.raises(FileError, match="which the labels call 400×200"):
        vocus.read_examples(make("a.json", coco(("a.png", (400, 200), (150, 20, 300, 80)))))


def white_box(pixels):
    rows, columns = np.nonzero(np.atleast_3d(pixels)[..., 0])
    return [int(value) for value in (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)]


def turned_photo(make, name, orientation, box):
    stored, exif = np.zeros((100, 200), np.uint8), Image.Exif()
    stored[box[1] : box[3], box[0] : box[2]], exif[0x0112] = 255, orientation
    return white_box(vocus.read_image(make(name, stored, exif=exif)))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("tool", ["obeys EXIF", "ignores EXIF", "obeys EXIF, but states stored sizes"])
def test_boxes_stay_on_their_objects_in_turned_photos(make, tool, orientation):
    photos = []
    for name, turn, box in (("a.png", orientation, BOX), ("b.png", 6, [150, 20, 190, 60])):
        upright = turned_photo(make, name, turn, box)
        size = (100, 200) if turn > 4 and tool == "obeys EXIF" else (200, 100)
        photos.append((name, size, box if tool == "ignores EXIF" else upright))
    examples = vocus.read_examples(make("a.json", coco(*photos)), warn=lambda note: None)
    assert [one.boxes.tolist() for one in examples] == [[white_box(one.image)] for one in examples]
    assert len(examples) == 2


def test_yolo_fractions_are_of_the_upright_photo(make, read):
    left, top, right, bottom = turned_photo(make, "a.png", 6, BOX)
    line = f"0 {(left + right) / 200} {(top + bottom) / 400} {(right - left) / 100} {(bottom - top) / 200}"
    assert read(make("a.txt", line)) == {"a.png": [[left, top, right, bottom]]}
