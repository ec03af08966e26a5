import base64
import json
import pickle

import globox
import numpy as np
import pytest
from PIL import Image

import vocus
from vocus.demo.scenes import scenes
from vocus.errors import FileError

BOX = [10, 20, 50, 80]
VOC = "<bndbox><xmin>10</xmin><ymin>20</ymin><xmax>50</xmax><ymax>80</ymax></bndbox>"


def coco(*annotations, **image):
    return json.dumps(
        {
            "images": [{"id": 0, "file_name": "a.png", **image}],
            "annotations": [{"image_id": "0", "category_id": 1.0, **one} for one in annotations],
            "categories": [{"id": 0, "name": "unused"}, {"id": 1, "name": "ball"}],
        }
    )


def labelme(*shapes, **more):
    shapes = [
        {"label": "ball", "shape_type": kind, "points": points, "group_id": 1} for kind, points in shapes
    ]
    return json.dumps({"imagePath": "a.png", "shapes": shapes, **more})


def via(**shape):
    region = {"shape_attributes": shape, "region_attributes": {"kind": {"ball": True, "cone": False}}}
    return json.dumps({"a.png1": {"filename": "a.png", "regions": {"0": region}}})


def label_studio(*more_tasks, **value):
    result = {"id": "x", "original_width": 200, "original_height": 100, "value": value}
    annotations = [{"result": []}, {"result": [result]}, {"result": [], "was_cancelled": True}]
    task = {"id": 1, "data": {"image": "/data/upload/1/0a1b2c3d-a.png"}, "annotations": annotations}
    return json.dumps([task, *more_tasks])


def cvat(shape):
    return f'<annotations><image name="a.png">{shape}</image></annotations>'


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The same boxes as globox writes them in each format, listed in another order."""
    folder = tmp_path_factory.mktemp("formats")
    (folder / "images").mkdir()
    examples, annotations = scenes(3, shape=(240, 320), clutter=10), []
    for number, example in enumerate(examples):
        Image.fromarray(example.image).save(folder / f"images/{number}.png")
        boxes = [
            globox.BoundingBox.create(label="ball", coords=tuple(box))
            for box in example.boxes.round().tolist()
        ]
        annotations.insert(0, globox.Annotation(f"{number}.png", (320, 240), boxes))
    labels = globox.AnnotationSet(annotations)
    labels.save_coco(folder / "coco.json", auto_ids=True)
    labels.save_cvat(folder / "cvat.xml")
    labels.save_via_json(folder / "via.json", image_folder=folder / "images")
    labels.save_pascal_voc(folder / "voc")
    labels.save_labelme(folder / "labelme")
    labels.save_yolo_darknet(folder / "labels", label_to_id={"ball": 0})
    (folder / "data.yaml").write_text("train: images\nnames: [ball]\n")
    rows = (
        f"{one.image_id},ball,{','.join(map(str, box.ltrb))}\n" for one in annotations for box in one.boxes
    )
    (folder / "boxes.csv").write_text("filename,class,xmin,ymin,xmax,ymax\n" + "".join(rows))
    truth = [vocus.Example(example.image, example.boxes.round(), label="ball") for example in examples]
    return folder, truth, vocus.learn(truth, method="appearance")


@pytest.mark.parametrize(
    "name", ["coco.json", "cvat.xml", "via.json", "voc", "labelme", "labels", "data.yaml", "boxes.csv"]
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_every_format_gives_the_same_examples_and_target(saved, name):
    folder, truth, target = saved
    examples = pickle.loads(pickle.dumps(vocus.read_examples(folder / name)))
    assert [(one.name, one.label) for one in examples] == [(f"images/{n}.png", "ball") for n in range(3)]
    assert [one.boxes.tolist() for one in examples] == [one.boxes.tolist() for one in truth]
    assert vocus.learn(examples, method="appearance").to_json() == target.to_json()


SHAPES = {
    "coco outline.json": coco({"segmentation": [[10, 20, 50, 30], [30, 80]]}),
    "coco text.JSON": coco({"BBox": ["10", "20,0", 40, 60]}),
    "labelme backwards.json": labelme(("rectangle", [[50, 80], [10, 20]])),
    "labelme parts.json": labelme(("polygon", [[10, 20], [15, 30]]), ("polygon", [[40, 70], [50, 80]])),
    "via polygon.json": via(name="polygon", all_points_x=[10, 50, 30], all_points_y=[20, 20, 80]),
    "via ellipse.json": via(name="ellipse", cx=30, cy=50, rx=30, ry=20, theta=np.pi / 2),
    "via.csv": '#filename,region_shape_attributes,region_attributes\na.png,"{""name"":""rect"",""x"":10,'
    '""y"":20,""width"":40,""height"":60}","{""name"":""ball""}"',
    "cvat turned.xml": cvat('<box label="ball" xtl="0" ytl="30" xbr="60" ybr="70" rotation="90"/>'),
    "cvat polygon.xml": cvat('<polygon label="ball" points="10,20;50,20.5;30,80"/>'),
    "cvat mask.xml": cvat('<mask label="ball" left="10" top="20" width="40" height="60"/>'),
    "a.xml": f"<Annotation><Object><Name>ball</Name><part>{VOC.replace('50', '15')}</part>{VOC}"
    "</Object></Annotation>",
    "coco turned by cvat.json": coco({"bbox": [0, 30, 60, 40], "attributes": {"rotation": 90}}),
    "coco mask by cvat.json": coco(
        {
            "bbox": [10, 20, 40, 60],
            "iscrowd": 1,
            "segmentation": {"counts": [1]},
            "attributes": {"occluded": 0},
        }
    ),
    "cvat cuboid.xml": cvat(
        '<cuboid label="ball" xtl1="10" ytl1="30" xbl1="10" ybl1="80" xtr1="40" ytr1="30" xbr1="40" '
        'ybr1="80" xtl2="20" ytl2="20" xbl2="20" ybl2="70" xtr2="50" ytr2="20" xbr2="50" ybr2="70"/>'
    ),
    "cvat skeleton.xml": cvat(
        '<skeleton label="ball"><points points="10,20"/><points points="50,80"/>'
        '<points outside="1" points="0,0"/></skeleton>'
    ),
    "a.XML": "<annotation><object><name>ball</name><bndbox><xmin>0</xmin><ymin>30</ymin><xmax>60</xmax>"
    "<ymax>70</ymax></bndbox><attributes><attribute><name>rotation</name><value>90</value></attribute>"
    "</attributes></object></annotation>",
    "label studio.json": label_studio(x=5, y=20, width=20, height=60, rectanglelabels=["ball"]),
    "label studio turned.json": label_studio(x=25, y=20, width=30, height=40, rotation=90, labels=["ball"]),
    "label studio polygon.json": label_studio(points=[[5, 20], [25, 30], [9, 80]], polygonlabels=["ball"]),
    "label studio ellipse.json": label_studio(x=15, y=50, radiusX=15, radiusY=20, rotation=90),
    "label studio min.json": json.dumps(
        [
            {
                "img": "/data/local-files/?d=set%2Fa.png",
                "annotation_id": 1,
                "tag": [{"x": 5, "y": 20, "width": 20, "height": 60, "original_width": 200}],
            }
        ]
    ),
    "a.txt": "ball 0.05 0.2 0.25 0.2 0.15 0.8",
    "a.TXT": "\r\nball 0,15 0,5 0,2 0,6 \r\n\r\n",
}


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_shapes_become_their_bounding_boxes(make, read, name, start):
    make("a.png")
    make(name, start + SHAPES[name])
    make("._" + name, b"\0\5\26\7")
    make("target.json", '{"format": "something else"}')
    assert read(name, "ball") == read(".") == {"a.png": [BOX]}


def test_a_circle_and_the_image_inside_a_labelme_file(make):
    image = make("a.png")
    make(
        "a.json",
        labelme(("circle", [[30, 40], [33, 44]]), imageData=base64.b64encode(image.read_bytes()).decode()),
    )
    image.unlink()
    (example,) = pickle.loads(pickle.dumps(vocus.read_examples("a.json")))
    assert (example.boxes.tolist(), example.image.shape) == ([[25, 35, 35, 45]], (100, 200, 3))


def test_unlabelled_tasks_and_unread_shapes_are_no_background(make, read):
    for name in ("a.png", "b.png", "c.png"):
        make(name)
    brush = {"id": 3, "data": {"image": "c.png"}, "annotations": [{"result": [{"value": {"rle": [0]}}]}]}
    tasks = label_studio(
        {"id": 2, "data": {"image": "b.png"}, "annotations": []}, brush, x=5, y=20, width=20, height=60
    )
    assert read(make("a.json", tasks), warns=["left out (1): b.png", "c.png (brush mask)"]) == {
        "a.png": [BOX]
    }


@pytest.mark.parametrize(
    "rest",
    [
        *(".1 .3", ".1 .3 .2 .7", ".1 .3 0 0 .2 .7", ".1 .3 -1 -1"),
        *(
            ".1 .3 2",
            ".1 .3 2 0 0 0",
            ".1 .3 2 .2 .7 1 0 0 0",
            ".1 .3 1 .2 .7 1",
            ".1 .3 1 0 0 0",
        ),  # visibility
        *(".1 .3 .9", ".1 .3 .91 .2 .7 .85"),  # a model's confidence
    ],
)
def test_key_points_are_no_outline(make, read, rest):
    make("a.png")
    make("b.png")
    make("b.txt", f"0 .15 .35 .3 .1 {rest.replace('.7', '.4')}")
    assert read([make("a.txt", f"0 .15 .5 .2 .6 {rest}"), "b.txt"]) == {
        "a.png": [BOX],
        "b.png": [[0, 30, 60, 40]],
    }


def test_cvat_turns_its_boxes_in_the_labelme_web_format_too(make, read):
    make("a.png")
    corners = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x in (0, 60) for y in (30, 70))
    shape = f"<polygon>{corners}</polygon><attributes>occluded=False, rotation=90.0</attributes>"
    assert read(make("a.xml", f"<annotation><object>{shape}</object></annotation>")) == {"a.png": [BOX]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "10,20,40,60,1,4,0,0\n60,20,40,60,1,4,0,1"),  # VisDrone
        ("wider.txt", "a.png\n1\n10 20 40 60 0 0 0 0 0 0"),
        ("keras.txt", "a.png 10,20,50,80,0"),
        ("captions.json", '{"images": [], "annotations": [{"image_id": 1, "caption": "a ball"}]}'),
        ("panoptic.json", '{"images": [], "annotations": [{"image_id": 1, "segments_info": []}]}'),
    ],
)
def test_a_foreign_format_is_not_taken_for_a_known_one(make, name, content):
    make("a.png")
    with pytest.raises(FileError, match="in no format that vocus reads"):
        vocus.read_examples(make(name, content), images=".")


def test_a_quoted_thousand_does_not_shift_the_cells_of_mot_text(make):
    make("img1/1.png")
    with pytest.raises(FileError, match="line 2: '1,010' may mean"):
        vocus.read_examples(make("gt.txt", '1,1,10,20,40,60,1,1,1\n1,2,"1,010",20,40,60,1,1,1'))


def test_a_line_that_may_be_either_needs_a_word_in_data_yaml(make, read):
    make("a.png")
    make("a.txt", "0 .4 .4 .6 .4 .5 .6")
    with pytest.raises(FileError, match="outline, or a box with key points"):
        vocus.read_examples("a.txt")
    assert read(make("data.yaml", "train: .\ntask: segment")) == {"a.png": [[80, 40, 120, 60]]}
    assert read(make("data.yaml", "train: .\nkpt_shape: [1, 2]")) == {"a.png": [[20, 20, 140, 60]]}


@pytest.mark.parametrize("seed", range(20))
def test_random_outlines_and_turned_boxes_stay_outlines(make, read, seed):
    random, count = np.random.default_rng(seed), 4 + seed % 3
    angles = np.sort(random.uniform(0, 2 * np.pi, count)) if seed % 3 else np.pi / 2 * np.arange(4) + seed
    shapes = random.uniform(0.2, 0.8, (8, 1, 2)) + 0.15 * np.column_stack([np.cos(angles), np.sin(angles)])
    make("a.png")
    make("a.txt", "".join(f"0 {' '.join(map(str, shape.ravel()))}\n" for shape in shapes))
    expected = np.hstack([shapes.min(1), shapes.max(1)]) * [200, 100, 200, 100]
    np.testing.assert_allclose(read("a.txt")["a.png"], expected, atol=0.01)


def test_cvat_tracks(make, read):
    make("images/frame_000007.PNG")
    box = '<box frame="{}" outside="{}" xtl="10" ytl="20" xbr="50" ybr="80"/>'
    make(
        "a.xml",
        f'<annotations><track label="ball">{box.format(7, 0)}{box.format(8, 1)}</track></annotations>',
    )
    assert read("a.xml") == {"images/frame_000007.PNG": [BOX]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", coco({"bbox": [10, 20, 40, 60], "iscrowd": 1})),
        (
            "a.xml",
            f"<annotation><object><name>ball</name><Difficult>1</Difficult>{VOC}</object></annotation>",
        ),
        ("a.csv", "image,x1,y1,x2,y2,difficult\na.png,10,20,50,80,TRUE"),
    ],
    ids=["coco", "voc", "csv"],
)
def test_crowds_and_difficult_objects_are_ignored(make, name, content):
    make("a.png")
    (example,) = vocus.read_examples(make(name, content))
    assert (example.boxes.tolist(), example.ignore.tolist()) == ([], [BOX])


def test_opencv_info_files(make, read):
    make("a.png")
    assert list(read(make("info.dat", "a.png 1 10 20 40 60\n"), "ball").values()) == [[BOX]]


BAD = [
    ("a.json", "Labels\n" + coco(), "line 1, column 1: this is not valid JSON"),
    ("a.json", coco({"bbox": [10, 5, 20, 5, 40, 60]}), "not the four numbers"),
    ("a.json", coco({"bbox": [10, 20, 40, "1,234"]}), "may mean 1.234 or 1234"),
    ("a.json", coco({"bbox": [10, 20, 40, None]}), "None is not a number"),
    ("a.json", coco({"bbox": [0.1, 0.2, 0.4, 0.6]}), "thinner than a pixel"),
    ("a.json", coco({"bbox": BOX, "image_id": 5}), "image_id 5, which no image has"),
    ("a.json", coco({"bbox": BOX, "category_id": 5}), "category_id 5"),
    ("a.json", coco({}), "lacks 'bbox'"),
    ("a.json", '{"images": 5, "annotations": []}', "wrong structure"),
    ("a.json", '[{"image_id": 1, "bbox": [1, 2, 3, 4], "score": 1}]', "give each image only a number"),
    ("a.json", "[" * 200_000, "nested"),
    ("a.xml", "Labels\n<annotation/>", "not valid XML"),
    ("a.xml", "<opencv_storage/>", "in no format that vocus reads"),
    ("a.xml", "<annotation><object><name>a</name></object></annotation>", "no bndbox, is in no format"),
    ("a.xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "a.png">]><annotation>&e;</annotation>', "not valid XML"),
    ("a.txt", "0 30 50 40 60", "line 1: 60 is not between 0 and 1"),
    ("a.txt", "0 .5 .5 .1 .1\n0 0.9 .5 .5 .1 .1", "line 2: it has 6 values"),
    ("a.txt", "My labels\n0 .5 .5 .1 .1", "line 1: it has 2 values"),
    ("data.yaml", "My labels\ntrain: .\n", "not valid YAML"),
    ("data.yaml", "train: .\nnames: [a]", "none of its images has a box"),
    ("a.txt", "Car 0.00 0 -1.2 80 60 144 108 1.5 1.6 3.9 1.1 1.6 8.4 -1.1", "no format that vocus reads"),
    ("a.txt", "gsd:0.1\n10 20 50 20 50 80 10 80 plane 0", "in no format that vocus"),
    ("a.txt", "10 20 50 20 50 80 10 80 plane 0", "is in no format"),
    ("a.json", '[{"image": "a.png", "annotations": [{"label": "CreateML"}]}]', "JSON is in no format"),
    ("a.xlsx", "", "Save the sheet as CSV"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BAD, ids=[cause for *_, cause in BAD])
def test_bad_files_are_refused_with_the_cause(make, name, content, cause):
    make("a.png")
    with pytest.raises(FileError, match=f"{name}.*{cause}"):
        vocus.read_examples(make(name, content))


@pytest.mark.parametrize("name", ["a.json", "a.xml", "a.csv", "a.txt", "data.yaml"])
def test_a_file_past_the_limit_is_refused(make, name):
    with open(make(name, ""), "wb") as stream:
        stream.truncate(2**30 + 2**20)
    with pytest.raises(FileError, match="limit for a label file"):
        vocus.read_examples(name)


@pytest.mark.parametrize(
    ("name", "label", "images", "boxes"),
    [
        ("coco-toy", None, 10, 12),
        ("csv-tensorflow", None, 3, 3),
        ("cvat", "person", 3, 3),
        ("labelme-rectangles", "person", 3, 6),
        ("via", "car", 6, 3),
        ("voc-humanoid", None, 3, 3),
        ("voc-tut", None, 3, 6),
        ("yolo-darknet", "ball", 3, 3),
        ("yolo-ultralytics", None, 3, 3),
    ],
)
def test_sample_exports(data, name, label, images, boxes):
    examples = vocus.read_examples(data / "annotation-files" / name, label, warn=lambda note: None)
    assert (len(examples), sum(len(one.boxes_within(one.image.shape)) for one in examples)) == (images, boxes)
