"""The labelled sets of the finding benchmark, and a detector's figures on one of them."""

import math
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from PIL import Image

import vocus
from vocus.core.metrics import IGNORED, RIGHT, judge_boxes, score_detections
from vocus.demo.scenes import scenes

GROUPS = ("wide", "classes", "search")
HELD_OUT = ("elephants", "aerial-cars", "white-cells", "msl-robots")  # no setting was chosen on these
COLUMNS = ["AP50", "F1", "Best F1", "Count error", "Strangers"]
USUAL_PIXELS = 640 * 480


class Task(NamedTuple):
    """A set's lessons of five photos, its test photos, and a photo from each other set of varied objects."""

    group: str
    name: str
    lessons: list
    tests: list
    strangers: list


def read_tasks(data, groups, names, lessons):
    """The sets of these groups, or those of them that have these names. Photos are decoded on use.

    With 0 `lessons`, all training photos make one lesson.
    """
    read = cache(partial(vocus.read_examples, all_labels=True))
    unseen = HELD_OUT if names and set(names).isdisjoint(HELD_OUT) else ()  # not even as strangers
    paths = [path for path in sorted(data.glob("wide/*/teach-1.json")) if path.parent.name not in unseen]
    firsts = {path.parent.name: read(path)[0] for path in paths}
    folders = [path.parent for group in groups for path in sorted(data.glob(f"{group}/*/test.json"))]
    return [
        Task(
            folder.parent.name,
            folder.name,
            [read(path) for path in sorted(folder.glob("teach*.json"))[:lessons] or [folder / "train.json"]],
            read(folder / "test.json"),
            # The sets with classes show the objects of two of the others.
            [one for name, one in firsts.items() if name != folder.name and folder.parent.name != "classes"],
        )
        for folder in folders
        if not names or folder.name in names
    ]


def generated_tasks():
    small = {"shape": (240, 320), "size": (30, 44), "clutter": 12}
    balls, signs = (scenes(4, target=name, **small) for name in ("ball", "sign"))
    return [
        Task("wide", "balls", [balls[:2]], balls[2:], signs[:1]),
        Task("classes", "balls and signs", [[balls[0], signs[1]]], [balls[2], signs[3]], []),
    ]


def at_usual_size(example):
    """The example with as many pixels as 640×480, in its own proportions."""
    picture = Image.fromarray(example.image)
    factor = math.sqrt(USUAL_PIXELS / (picture.width * picture.height))
    image = np.asarray(picture.resize([round(side * factor) for side in picture.size]))
    return vocus.Example(image, example.regions.transformed(factor, (0, 0)), ignore=example.ignore * factor)


def figures(task, find, threshold):
    """`COLUMNS`, for a function from an example to its 100 best regions. AP50 is the mean over classes."""
    strange = [(find(one).score >= threshold).any() for one in task.strangers]
    found = [find(one) for one in task.tests]
    labels = np.unique(np.concatenate([one.regions.label for one in task.tests]))
    scores, verdicts, ap50s, miscount = [], [], [], 0
    for label in labels:
        own = [regions[regions.label == label] for regions in found]
        truths = [one.boxes[one.regions.label == label] for one in task.tests]
        judged = list(map(judge_boxes, (one.xyxy for one in own), truths, (one.ignore for one in task.tests)))
        scores.append(np.concatenate([one.score for one in own]))
        verdicts.append(np.concatenate(judged))
        ap50s.append(score_detections(scores[-1], verdicts[-1], sum(map(len, truths))).ap50)
        for regions, verdict, truth in zip(own, judged, truths, strict=True):
            miscount += abs(np.count_nonzero(regions.score[verdict != IGNORED] >= threshold) - len(truth))
    scores, verdicts = np.concatenate(scores), np.concatenate(verdicts)
    objects = sum(len(one.boxes) for one in task.tests)
    right = np.cumsum((verdicts == RIGHT)[verdicts != IGNORED][np.argsort(-scores[verdicts != IGNORED])])
    best = (2 * right / (np.arange(1, len(right) + 1) + objects)).max(initial=0)
    if math.isnan(threshold):
        return [np.mean(ap50s), math.nan, best, math.nan, math.nan]
    f1 = score_detections(scores, verdicts, objects, threshold).f1
    return [np.mean(ap50s), f1, best, miscount / objects, np.mean(strange) if strange else math.nan]
