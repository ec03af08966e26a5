"""AP50, precision, recall and F1 beside pycocotools, and the worst mistakes."""

from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import vocus
from vocus import Example, Regions
from vocus.attentive.conversions import to_coco
from vocus.demo.scenes import scenes

IDS = {"cone": 1, "cube": 2, "unseen": 3}


@pytest.fixture(scope="module")
def target():
    learned = vocus.learn(scenes(2, shape=(240, 320), size=(30, 40), clutter=5), method="appearance")
    return replace(learned, labels=tuple(IDS), min_score=0.5)


@pytest.fixture
def evaluate(target, monkeypatch):
    """Evaluate a search that gives known regions. An image's gray level is its number."""

    def run(truths, found, crowds, **options):
        def search(scene, _, foci, min_score, **__):
            regions = found[scene.image.flat[0]].best_first()
            return regions[regions.score >= (min_score or 0)][:foci]

        monkeypatch.setattr("vocus.evaluation.search.search", search)
        images = [np.full((300, 300), level, np.uint8) for level in range(len(truths))]
        examples = [Example(*pair, ignore=crowd) for *pair, crowd in zip(images, truths, crowds, strict=True)]
        return vocus.evaluate(examples, target, **options)

    return run


def random_regions(random, count, labels):
    corners = random.uniform(0, 220, (count, 2))
    boxes = np.hstack([corners, corners + random.uniform(20, 80, (count, 2))])
    return Regions(boxes, label=random.choice(labels, count))


def by_pycocotools(truths, found, crowds):
    labelled, annotations = COCO(), []
    for image, (truth, crowd) in enumerate(zip(truths, crowds, strict=True)):
        annotations += [one | {"iscrowd": 0} for one in to_coco(truth, image, IDS)]
        annotations += [
            one | {"iscrowd": 1} for label in IDS for one in to_coco(crowd.with_label(label), image, IDS)
        ]
    labelled.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(truths))],
        "categories": [{"id": number} for number in IDS.values()],
        "annotations": [one | {"id": number, "area": 1} for number, one in enumerate(annotations, 1)],
    }
    labelled.createIndex()
    results = labelled.loadRes([one for image, some in enumerate(found) for one in to_coco(some, image, IDS)])
    scorer = COCOeval(labelled, results, "bbox")
    scorer.params.iouThrs, scorer.params.areaRng = [0.5], [[0, 1e10]]
    scorer.evaluate()
    scorer.accumulate()
    return scorer


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_are_those_of_pycocotools(evaluate, seed):
    random = np.random.default_rng(seed)
    truths = [random_regions(random, count, ["cone", "cube"]) for count in (0, 1, 5, 14, 30)]
    crowds = [random_regions(random, count, [""]) for count in (1, 0, 2, 0, 1)]
    found = []
    for truth in truths:
        near = (truth.replace(xyxy=truth.xyxy + random.normal(0, 4, truth.xyxy.shape)) for _ in range(2))
        some = Regions.concatenate([*near, random_regions(random, 12, list(IDS))])
        found.append(some.replace(score=random.integers(0, 20, len(some)) / 20))  # with ties
    result, scorer = evaluate(truths, found, crowds), by_pycocotools(truths, found, crowds)
    expected = scorer.eval["precision"][0, :, :2, 0, -1].mean(0)
    assert [result.classes[label].ap50 for label in ("cone", "cube")] == pytest.approx(expected)
    assert result.detection.ap50 == pytest.approx(expected.mean())
    for label, number in IDS.items():
        images = [one for one in scorer.evalImgs if one and one["category_id"] == number]
        counted = [(np.array(one["dtScores"]) >= 0.5) & ~one["dtIgnore"][0].astype(bool) for one in images]
        right = sum(
            np.count_nonzero(one["dtMatches"][0][kept]) for one, kept in zip(images, counted, strict=True)
        )
        scores = result.classes[label]
        assert (scores.detections, scores.right) == (sum(kept.sum() for kept in counted), right)
    assert result.as_dict()["classes"]["unseen"]["ap50"] is None
    assert "All" in str(result)


def test_mistakes_are_told_apart_and_drawn(evaluate):
    cone, other = [10, 10, 50, 50], [200, 200, 260, 290]
    truth = Regions([cone, other], label="cone")
    found = [
        Regions([cone, cone, [100, 100, 140, 140]], score=[0.99, 0.9, 0.8], label="cone"),
        Regions([cone, [200, 200, 230, 240]], score=[0.7, 0.6], label=["cube", "cone"]),
    ]
    result = evaluate([truth, truth], found, [(), ()])
    kinds = ["duplicate", "missed", "false", "wrong class", "poor box"]
    assert [one.kind for one in result.mistakes] == kinds
    assert result.mistakes[1].region.xyxy.tolist() == [other]
    colors = set(map(tuple, result.draw_mistakes()[::3].reshape(-1, 3).tolist()))
    assert {(255, 60, 60), (255, 225, 50)} <= colors


def test_examples_of_other_classes_are_refused(evaluate):
    with pytest.raises(vocus.VocusError, match="show 'ball', but the target finds 'cone'"):
        evaluate([Regions([1, 1, 9, 9], label="ball")], [Regions()], [()])


@pytest.mark.parametrize(("count", "searches"), [(2, 3), (14, 6)])
def test_one_search_serves_all_figures_unless_the_image_is_crowded(count, searches, monkeypatch):
    style = {"shape": (240, 320), "size": (26, 34), "clutter": 5}
    target, examples = (
        vocus.learn(scenes(3, **style), method="appearance"),
        scenes(3, 9, count=count, **style),
    )
    calls = []
    monkeypatch.setattr(
        "vocus.evaluation.search.search", lambda *a, **k: calls.append(k) or vocus.search(*a, **k)
    )
    result = vocus.evaluate(examples, target)
    assert len(calls) == searches
    scores = np.concatenate([vocus.search(example.image, target).score for example in examples])
    assert result.thresholds.tolist() == np.unique(scores)[::-1].tolist()
