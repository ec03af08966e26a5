import pickle
import shutil
import sys

import numpy as np
import pytest

import vocus
from vocus import Regions, Scene
from vocus.attentive.loading import load_classifier
from vocus.core.boxes import iou
from vocus.errors import FileError, InputError, MissingExtraError

DETR = "facebook/detr-resnet-50"


@pytest.fixture
def transformers():
    pytest.importorskip("timm")
    return pytest.importorskip("transformers")


@pytest.fixture
def room():
    """A small picture of a cat on a large wall, and its box."""
    image = np.full((900, 1200, 3), 200, np.uint8)
    image[500:600, 700:851] = pytest.importorskip("skimage.data").chelsea()[::3, ::3]
    return image, np.array([[700.0, 500, 851, 600]])


@pytest.fixture
def tiny(transformers, tmp_path):
    """A folder with an untrained detector."""
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.YolosConfig(**sizes, num_detection_tokens=3, id2label={0: "cup", 1: "Mug"})
    transformers.YolosForObjectDetection(config).save_pretrained(tmp_path)
    transformers.YolosImageProcessor().save_pretrained(tmp_path)
    return tmp_path


@pytest.mark.usefixtures("transformers")
def test_detr_finds_a_cat_at_a_focus_and_in_a_tile(room):
    image, box = room
    detector = load_classifier(DETR, classes=["Cat"])
    for found in (
        detector.classify(Scene(image), Regions(box)),
        vocus.detect(image, detector, tile=224, tiles=1),
    ):
        assert set(found.label) == {"cat"}
        assert iou(found.xyxy[:1], box) > 0.6


def test_a_folder_loads_and_pickles_without_weights(tiny, room):
    detector = load_classifier(tiny, min_score=0, crop=64)
    assert detector.labels == ("cup", "Mug")
    stored = pickle.dumps(detector)
    assert len(stored) < 1000
    found = vocus.detect(room[0], detector, foci=1)
    assert len(found) == 3
    assert vocus.detect(room[0], pickle.loads(stored), foci=1) == found


def test_a_detector_trained_with_padding_gives_the_same_boxes(tiny, transformers, room, tmp_path_factory):
    padded = tmp_path_factory.mktemp("padded")
    shutil.copytree(tiny, padded, dirs_exist_ok=True)
    sizes = {"size": {"max_height": 96, "max_width": 96}, "pad_size": {"height": 96, "width": 96}}
    transformers.YolosImageProcessor(**sizes, do_pad=True).save_pretrained(padded)
    assert load_classifier(padded).size == 96
    for crop, options in ((64, {"foci": 1}), (128, {"tile": 320, "tiles": 1})):
        plain, same = (load_classifier(folder, min_score=0, crop=crop) for folder in (tiny, padded))
        assert vocus.detect(room[0], same, **options) == vocus.detect(room[0], plain, **options) != Regions()


def test_pickled_weights_are_refused(tiny):
    weights = pytest.importorskip("safetensors.torch").load_file(tiny / "model.safetensors")
    pytest.importorskip("torch").save(weights, tiny / "pytorch_model.bin")
    (tiny / "model.safetensors").unlink()
    with pytest.raises(FileError, match="safetensors"):
        load_classifier(tiny)


def test_code_in_a_folder_is_not_run(tiny):
    (tiny / "own.py").write_text(f"open({str(tiny / 'ran')!r}, 'w')")
    classes = '{"AutoConfig": "own.Config", "AutoModelForObjectDetection": "own.Model"}'
    (tiny / "config.json").write_text(f'{{"model_type": "own", "auto_map": {classes}}}')
    with pytest.raises(FileError, match="remote code"):
        load_classifier(tiny)
    assert not (tiny / "ran").exists()


def test_a_backbone_without_a_detection_head_is_refused(tiny, transformers):
    transformers.YolosModel.from_pretrained(tiny).save_pretrained(tiny)
    with pytest.raises(FileError, match="the weights lack"):
        load_classifier(tiny)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": "jug"}, "Choose from: Mug, cup"),
        ({"device": "abacus"}, "abacus"),
        ({"classes": []}, "empty"),
        ({"crop": 0}, "crop size"),
        ({"stages": 3}, "no stages"),
    ],
)
def test_bad_options(tiny, options, message):
    with pytest.raises(InputError, match=message):
        load_classifier(tiny, **options)


def test_a_missing_extra_gives_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r'pip install ".\[models\]"'):
        load_classifier(tmp_path)
