import numpy as np
import pytest

from vocus import Regions, Scene
from vocus.attentive.adapter import CropClassifier
from vocus.core.classifier import without_size
from vocus.errors import ClassifierError, InputError

FOCUS = Regions([100, 100, 150, 150])  # its crop spans 75 to 175
GRAY = Scene(np.zeros((300, 300), np.uint8))


def in_reading_order(regions):
    return regions.xyxy[np.argsort(regions.xyxy[:, 0])]


def recording(function, shapes):
    return lambda crops: shapes.append(crops.shape) or function(crops)


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("size", [None, 96])
def test_boxes_come_back_in_image_pixels(squares, find_red, sized, size):
    image, boxes = squares
    foci = Regions(boxes + 6)
    found = CropClassifier(find_red, size=size).classify(Scene(image), foci if sized else without_size(foci))
    np.testing.assert_allclose(in_reading_order(found), boxes, atol=1)


def test_crops_have_one_size_and_come_in_batches():
    shapes = []
    foci = Regions(
        [[x, 0, x + side, side] for x, side in zip(range(0, 250, 50), range(5, 30, 5), strict=True)]
    )
    CropClassifier(recording(lambda crops: np.ones(len(crops)), shapes), size=32, batch=3).classify(
        GRAY, foci
    )
    assert shapes == [(3, 32, 32, 3), (2, 32, 32, 3)]


def test_a_focus_that_a_crop_shows_gets_no_second_crop(squares, find_red):
    image, boxes = squares
    shapes = []
    foci = Regions([boxes[0], boxes[0] + 10, boxes[0] + 1])
    assert len(CropClassifier(recording(find_red, shapes)).classify(Scene(image), foci)) == 1
    assert shapes == [(1, 224, 224, 3)]


def test_an_object_in_two_crops_is_reported_once(squares, find_red):
    image, boxes = squares
    shapes = []
    foci = Regions([boxes[0] - 12, boxes[0] + 20])
    found = CropClassifier(recording(find_red, shapes)).classify(Scene(image), foci)
    assert shapes[0][0] == 2
    np.testing.assert_allclose(found.xyxy, boxes[:1], atol=1)


def test_scores_judge_each_focus_by_its_own_crop(squares):
    image, boxes = squares
    foci = Regions([boxes[0] + 14, boxes[0], [300, 200, 330, 230]])  # the first crop shows the second focus
    classifier = CropClassifier(lambda crops: crops[:, 150, 150, 0] / 255, min_score=0.8, label="red")
    assert classifier.classify(Scene(image), foci) == Regions(boxes[0], score=230 / 255, label="red")


def as_supervision():
    sv = pytest.importorskip("supervision")
    return [
        sv.Detections(np.array([[10.0, 20, 30, 40]]), confidence=np.array([0.75]), class_id=np.array([1]))
    ]


def as_tensors():
    tensor = pytest.importorskip("torch").tensor
    return [
        {
            "boxes": tensor([[10.0, 20, 30, 40]], requires_grad=True),
            "scores": tensor([0.75]),
            "labels": tensor([1]),
        }
    ]


@pytest.mark.parametrize(
    ("answer", "score", "label"),
    [
        (lambda: [[[10, 20, 30, 40]]], 1, "thing"),
        (lambda: np.array([[10, 20, 30, 40]]), 1, "thing"),
        (lambda: np.array([[[10, 20, 30, 40, 0.75], [50, 50, 60, 60, 0.1]]]), 0.75, "thing"),
        (lambda: [np.array([[10, 20, 30, 40, 0.75, 1]])], 0.75, "dog"),
        (lambda: [Regions([10, 20, 30, 40], label="fox")], 1, "fox"),
        (as_supervision, 0.75, "dog"),
        (as_tensors, 0.75, "dog"),
    ],
)
def test_forms_of_boxes(answer, score, label):
    classifier = CropClassifier(lambda crops: answer(), size=100, label="thing", labels=("cat", "dog"))
    assert classifier.classify(GRAY, FOCUS) == Regions([85, 95, 105, 115], score=score, label=label)


@pytest.mark.parametrize("answer", [[1.0], [True], np.ones(1), np.ones((1, 1), np.float32)])
def test_forms_of_scores(answer):
    assert CropClassifier(lambda crops: answer).classify(GRAY, FOCUS) == FOCUS


@pytest.mark.parametrize("answer", [[[]], [None], [np.empty((0, 4))], [0.1]])
def test_forms_of_nothing(answer):
    assert len(CropClassifier(lambda crops: answer).classify(GRAY, FOCUS)) == 0


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "NoneType"),
        ([1.0, 1.0], "2 answers for 1 crops"),
        ([np.nan], "NaN"),
        ([[[1, 2, 3]]], r"shape \(1, 3\)"),
        ([[[1, 2, np.inf, 4]]], "finite"),
        ([[[50, 50, 10, 10]]], "not x y width height"),
        ([[[1, 2, 3, 4], [1, 2]]], "malformed"),
        (["ball"], "malformed"),
        ([[[0.25, 0.25, 0.75, 0.75, 0.9]]], "fractions"),
        (np.array([[0.1, 0.1, 0.2, 0.2, 0.4]]), "class probabilities"),
        ([{"box": []}], "'boxes'"),
    ],
)
def test_malformed_answers(answer, message):
    with pytest.raises(ClassifierError, match=message):
        CropClassifier(lambda crops: answer).classify(GRAY, FOCUS)


@pytest.mark.parametrize(("size", "shape"), [(None, (1, 480, 640, 3)), (320, (1, 320, 320, 3))])
def test_an_area_keeps_its_proportions(squares, find_red, size, shape):
    image, boxes = squares
    shapes = []
    found = CropClassifier(recording(find_red, shapes), size=size).scan(
        Scene(image), np.array([[0.0, 0, 640, 480]])
    )
    assert shapes == [shape]
    np.testing.assert_allclose(in_reading_order(found), boxes, atol=1)


@pytest.mark.parametrize(
    "options", [{"size": 0}, {"size": 10**6}, {"batch": 0}, {"context": -1}, {"span": 0}]
)
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        CropClassifier(len, **options)
