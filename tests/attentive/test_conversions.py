import sys

import numpy as np
import pytest

from vocus import Regions
from vocus.attentive.conversions import from_supervision, to_coco, to_supervision
from vocus.errors import InputError, MissingExtraError

FOUND = Regions([[10, 20, 40, 60], [0, 0, 5, 5]], score=[0.9, 0.4], label=["goal", "ball"])


@pytest.mark.parametrize("regions", [FOUND, Regions()])
def test_supervision_round_trip(regions):
    pytest.importorskip("supervision")
    assert from_supervision(to_supervision(regions)) == regions


def test_supervision_can_draw_the_result():
    sv = pytest.importorskip("supervision")
    assert sv.BoxAnnotator().annotate(np.zeros((80, 80, 3), np.uint8), to_supervision(FOUND))[20, 25].any()


def test_class_ids():
    sv = pytest.importorskip("supervision")
    assert to_supervision(FOUND).class_id.tolist() == [1, 0]
    assert to_supervision(FOUND, {"goal": 7, "ball": 3}).class_id.tolist() == [7, 3]
    unnamed = sv.Detections(FOUND.xyxy, class_id=np.array([17, 2]))
    assert to_supervision(from_supervision(unnamed)).class_id.tolist() == [17, 2]


def test_missing_supervision_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(MissingExtraError, match="pip install supervision"):
        to_supervision(FOUND)


def test_coco_boxes_are_corner_and_size():
    assert to_coco(FOUND[:1], 4) == [
        {"image_id": 4, "category_id": 1, "bbox": [10, 20, 30, 40], "score": 0.9}
    ]
    assert [entry["category_id"] for entry in to_coco(FOUND, 4, {"ball": 37, "goal": 2})] == [2, 37]


@pytest.mark.parametrize("categories", [None, {"goal": 1}])
def test_coco_needs_an_id_for_each_of_several_labels(categories):
    with pytest.raises(InputError, match="ball"):
        to_coco(FOUND, 1, categories)
