import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import vocus
from vocus import Example, Regions, Scene
from vocus.attentive.embedding import Embedder
from vocus.attentive.loading import load_classifier
from vocus.attentive.verifier import Verifier
from vocus.attentive.verifier_training import _linear_decision, _spread
from vocus.core.boxes import contains, iou
from vocus.demo.scenes import scene, scenes
from vocus.errors import ClassifierError, FileError, InputError
from vocus.evaluation.detections import evaluate_detections

SMALL = {"shape": (240, 320), "size": (28, 40), "clutter": 14}


@pytest.fixture(scope="module")
def lesson():
    pytest.importorskip("transformers")
    return scenes(3, **SMALL)


@pytest.fixture(scope="module")
def verifier(lesson):
    return vocus.learn_verifier(lesson, vocus.learn(lesson, method="appearance"))


@pytest.fixture
def crops_seen(monkeypatch):
    counts, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda self, crops: counts.append(len(crops)) or embed(self, crops)
    )
    return counts


def test_it_finds_each_instance_and_nothing_else(verifier):
    examples = [scene(50 + count, count=count, **SMALL) for count in range(4)]
    result = evaluate_detections(examples, verifier, foci=10)
    assert (result.attentive.detections, result.attentive.false_detections) == (6, 0)
    assert result.exhaustive is None


def test_the_crops_overrule_attention(verifier):
    example = scene(60, **SMALL)
    foci = vocus.search(example.image, verifier.target, foci=2)
    misled = Regions(foci.xyxy, foci.peak, [0.45, 0.7], foci.label)
    assert iou(verifier.classify(Scene(example.image), misled).xyxy[:1], example.boxes) > 0.5


def test_only_foci_in_doubt_cost_a_crop(verifier, crops_seen):
    foci = Regions([[x, 10, x + 30, 40] for x in (0, 50, 100, 150)], score=[5, 0.7, 0.6, 0.1], label="ball")
    found = verifier.classify(Scene(scene(61, **SMALL).image), foci)
    assert crops_seen == [2]
    assert found[0] == foci[0]


@pytest.mark.parametrize("other", ["target", "top_down"])
def test_scores_of_another_search_are_not_trusted(verifier, crops_seen, other):
    signs = scenes(2, target="sign", **SMALL)
    options = (
        {"target": vocus.learn(signs, label="ball", method="appearance")}
        if other == "target"
        else {"top_down": 0.5}
    )
    assert len(vocus.detect(signs[0].image, verifier, foci=3, **options)) == 0
    assert crops_seen == [3]


def test_it_keeps_the_classes_of_a_target_that_has_several(lesson):
    examples = lesson + scenes(3, target="sign", **SMALL)
    verifier = vocus.learn_verifier(examples, vocus.learn(examples, method="appearance"))
    for name in ("ball", "sign"):
        example = scene(63, target=name, **SMALL)
        found = vocus.detect(example.image, verifier)
        assert found.label[iou(found.xyxy, example.boxes)[:, 0] > 0.5].tolist() == [name]


def test_it_gives_the_papers_method_a_box(lesson):
    verifier = vocus.learn_verifier(lesson, vocus.learn(lesson, method="paper"))
    example = scene(62, **SMALL)
    found = vocus.detect(example.image, verifier)
    assert contains(example.boxes, found.peak).tolist() == [[True]]
    assert iou(found.xyxy, example.boxes) > 0.3


def test_files_and_pickles_give_the_same_verifier(verifier, tmp_path):
    verifier.save(tmp_path / "ball.json")
    assert load_classifier(tmp_path / "ball.json") == verifier == pickle.loads(pickle.dumps(verifier))
    assert load_classifier(tmp_path / "ball.json", min_score=0.9) == replace(verifier, min_score=0.9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file.update(version=3), "version 3"),
        (lambda file: file.update(features="vit-patches-9"), "learned on the features"),
        (lambda file: file["decision"].update(sizes=[]), "damaged"),
        (lambda file: file["decision"].update(weights=["a"]), "damaged"),
        (lambda file: file.update(target={}), "target"),
    ],
)
def test_a_damaged_file_is_named(verifier, tmp_path, change, message):
    path = tmp_path / "ball.json"
    verifier.save(path)
    file = json.loads(path.read_text())
    change(file)
    path.write_text(json.dumps(file))
    with pytest.raises(FileError, match=f"ball.json.*{message}"):
        Verifier.load(path)


def test_it_cannot_search_without_attention(verifier, lesson):
    with pytest.raises(ClassifierError, match="only judges foci"):
        vocus.detect(lesson[0].image, verifier, exhaustive=True)


def test_a_folder_with_another_transformer_serves_and_a_convnet_is_refused(lesson, verifier, tmp_path):
    import transformers as hf

    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}
    hf.set_seed(0)
    hf.ViTForImageClassification(hf.ViTConfig(**sizes)).save_pretrained(tmp_path / "vit")
    hf.ResNetModel(hf.ResNetConfig(hidden_sizes=[8], depths=[1])).save_pretrained(tmp_path / "resnet")
    for name in ("vit", "resnet"):
        hf.ViTImageProcessor().save_pretrained(tmp_path / name)
    other = vocus.learn_verifier(lesson, verifier.target, model=tmp_path / "vit")
    assert other.classify(Scene(lesson[0].image), Regions(lesson[0].boxes)).score > 0.5
    with pytest.raises(InputError, match="not a plain vision transformer"):
        vocus.learn_verifier(lesson, verifier.target, model=tmp_path / "resnet")


@pytest.mark.parametrize(
    ("boxed", "empty", "kept"), [(5, 1950, (5, 195)), (400, 0, (200, 0)), (3, 4, (3, 4))]
)
def test_many_backgrounds_do_not_crowd_out_the_few_boxes(boxed, empty, kept):
    chosen = _spread([Example(None, (0, 0, 9, 9))] * boxed + [Example(None)] * empty)
    assert [len(example.boxes) for example in chosen] == [1] * kept[0] + [0] * kept[1]


def test_examples_need_a_box():
    with pytest.raises(InputError, match="no example has a box"):
        vocus.learn_verifier([Example(scene().image)], vocus.learn(scenes(1, **SMALL), method="appearance"))


def test_the_decision_scores_the_classes_0_and_1_and_ignores_shared_noise():
    random = np.random.default_rng(0)
    positives, negatives = (random.normal([mean, 0.3, 0], [0.02, 0.02, 0.5], (200, 3)) for mean in (0.6, 0.1))
    weights, bias = _linear_decision(positives, negatives)
    np.testing.assert_allclose(positives @ weights + bias, 1, atol=0.25)
    np.testing.assert_allclose(negatives @ weights + bias, 0, atol=0.25)


def test_a_target_without_false_foci_in_its_examples_still_teaches_a_verifier(lesson, verifier, monkeypatch):
    search = vocus.search
    monkeypatch.setattr(
        "vocus.attentive.verifier_training.search",
        lambda image, target, foci: search(image, target, foci=1 if target else foci),
    )
    example = scene(64, **SMALL)
    found = vocus.detect(example.image, vocus.learn_verifier(lesson, verifier.target))
    assert iou(found.xyxy[:1], example.boxes) > 0.5
