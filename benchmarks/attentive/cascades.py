"""Attention plus cascades: one against OpenCV, several in exploration, and under a time budget."""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import vocus
from benchmarks.attentive.sets import arguments, labelled_sets, share, trained_cascade
from benchmarks.common import print_table, race
from vocus.core.classifier import without_size
from vocus.evaluation.detections import tally

FOCI = 5
TIMED = 6  # images of each set
STOCK = ["haarcascade_frontalface_alt2.xml", "haarcascade_upperbody.xml"]


def is_wide(one):
    return max(one.test[0].image.shape) >= 800


def timed_images(one, count=TIMED):
    return [example.image for example in one.test[:: max(1, len(one.test) // count)][:count]]


def milliseconds(images, *finders):
    """Each finder's mean time for an image."""
    times = [race(*(lambda f=find, i=image: f(i) for find in finders), rounds=2) for image in images]
    return 1000 * np.mean(times, axis=0)


def outcome(examples, find, cascade):
    """Which objects were found, and how many detections were false."""
    results = [tally(find(example.image), example, min_size=cascade.window) for example in examples]
    return np.concatenate([found for _, found in results]), sum(
        counts.false_detections for counts, _ in results
    )


def in_opencv(cascade):
    with tempfile.TemporaryDirectory() as folder:
        cascade.save(Path(folder, "cascade.xml"))
        peer = cv2.CascadeClassifier(str(Path(folder, "cascade.xml")))

    def find(image):
        boxes = np.reshape(peer.detectMultiScale(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), 1.1, 3), (-1, 4))
        return vocus.Regions(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))

    return find


def top_down_row(one, cascade):
    target, peer = vocus.learn(one.lessons[0], method="appearance"), in_opencv(cascade)

    def attentive(image):
        return vocus.detect(image, cascade, target, foci=FOCI)

    times = milliseconds(timed_images(one), peer, cascade.detect, attentive)
    (theirs, their_false), (ours, our_false) = (
        outcome(one.test, find, cascade) for find in (peer, attentive)
    )
    return times, [theirs.sum(), (theirs & ours).sum(), ours.sum(), their_false, our_false]


def top_down_table(sets, cascades):
    times, counts = zip(*(top_down_row(one, cascades[one.name]) for one in sets), strict=True)
    names = [*(one.name for one in sets), "all"]
    rows = [
        [name, *ms, ms[0] / ms[2], ms[1] / ms[2], true, found, share(kept, true), *false]
        for name, ms, (true, kept, found, *false) in zip(
            names, [*times, np.mean(times, 0)], [*counts, np.sum(counts, 0)], strict=True
        )
    ]
    speed = ["OpenCV, ms", "Exhaustive, ms", "Attentive, ms", "× OpenCV", "× exhaustive"]
    print_table(["Set", *speed, "True: OpenCV", "attentive", "Kept", "False: OpenCV", "attentive"], rows)


def exploration_table(images, cascades):
    rows = []
    for count in (1, 2, 5, 10):
        chosen = cascades[:count]
        exhaustive, attentive = milliseconds(
            images,
            lambda image, c=chosen: vocus.detect(image, c, exhaustive=True),
            lambda image, c=chosen: vocus.detect(image, c, foci=FOCI),
        )
        rows.append([len(chosen), exhaustive, attentive, exhaustive / attentive])
    print_table(["Cascades", "Exhaustive, ms", "Five foci, ms", "Times faster"], rows)


def found_row(one, cascade, random):
    def at_random(image):
        peaks = random.uniform(0, image.shape[1::-1], (FOCI, 2))
        return cascade.classify(vocus.Scene(image), without_size(vocus.Regions(np.tile(peaks, 2))))

    finders = (cascade.detect, lambda image: vocus.detect(image, cascade, foci=FOCI), at_random)
    reached = [outcome(one.test, find, cascade)[0] for find in finders]
    return [len(reached[0]), *(found.sum() for found in reached)]


def found_table(sets, cascades):
    random = np.random.default_rng(0)
    counts = {one.name: found_row(one, cascades[one.name], random) for one in sets}
    counts["all"] = np.sum(list(counts.values()), 0)
    rows = [
        [name, objects, *(share(n, objects) for n in found)] for name, (objects, *found) in counts.items()
    ]
    print_table(["Set", "Objects", "Exhaustive", "Five salient foci", "Five random foci"], rows)


class Timed:
    """Notes how long each call of a classifier takes."""

    def __init__(self, classifier, calls):
        self.classifier, self.calls = classifier, calls

    def classify(self, scene, regions):
        start = time.perf_counter()
        found = self.classifier.classify(scene, regions)
        self.calls.append(1000 * (time.perf_counter() - start))
        return found


def budget_row(images, cascades, budget):
    spent, calls, examined = [], [0.0], []
    classifiers = [Timed(cascade, calls) for cascade in cascades]
    for image in images:
        start = time.perf_counter()
        found = vocus.detect(image, classifiers, budget=budget / 1000)
        spent.append(1000 * (time.perf_counter() - start))
        examined.append(len(found.examined) / len(cascades))
    return [budget, np.median(spent), max(spent), max(calls), np.mean(examined)]


def main():
    args = arguments(__doc__)
    cv2.setNumThreads(1)
    sets = labelled_sets(args, "*")
    cascades = {one.name: trained_cascade(args, one.name, one.train) for one in sets}
    wide = [one for one in sets if is_wide(one)] or sets
    top_down_table(wide, cascades)
    images = [image for one in wide for image in timed_images(one, 2)]
    ten = [*cascades.values(), *(vocus.Cascade.load(Path(cv2.data.haarcascades, name)) for name in STOCK)]
    exploration_table(images, ten)
    found_table(sets, cascades)
    header = [
        "Budget, ms",
        "Median, ms",
        "Longest, ms",
        "Longest classifier call, ms",
        "Foci examined by each",
    ]
    print_table(header, [budget_row(images * 3, ten, budget) for budget in (5, 20, 50, 100)])


if __name__ == "__main__":
    main()
