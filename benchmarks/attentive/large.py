"""Large images: aircraft in the tiles that attention chooses, and DETR on them beside SAHI."""

import time
from pathlib import Path

import numpy as np

import vocus
from benchmarks.attentive import sliced_peer
from benchmarks.attentive.sets import arguments, kept_file, share, uses_data
from benchmarks.attentive.sliced_peer import TILE
from benchmarks.common import print_table
from vocus.attentive.detector import load_detector
from vocus.demo.scenes import scenes
from vocus.draw import draw_plot
from vocus.evaluation.detections import tally
from vocus.io.images import write_image

COUNTS = (1, 2, 4, 8, 12, 16, 24, 32)
RANDOM_DRAWS = 50
CLASS = "airplane"


def examples(args):
    if uses_data(args):
        return [
            vocus.read_examples(args.data / "large/aircraft" / name) for name in ("train.json", "test.json")
        ]
    return scenes(3), scenes(1, seed=9, count=4, shape=(960, 1280))


def held(boxes, tiles):
    """How many boxes lie wholly inside one of the tiles."""
    return ((tiles[:, :2] <= boxes[:, None, :2]) & (boxes[:, None, 2:] <= tiles[:, 2:])).all(2).any(1).sum()


class Idle:
    """A classifier that does nothing."""

    def classify(self, scene, regions):
        return vocus.Regions()


def tiles_for(scene, target, count):
    return vocus.detect(scene, Idle(), target, tile=TILE, tiles=count).examined.xyxy


def held_by_each_choice(example, target, random):
    """For each way to choose tiles, the objects held at each number of tiles."""
    scene = vocus.Scene(example.image)
    boxes = example.boxes_within(scene.shape)

    def at_random(count):
        corners = random.integers(0, np.array(scene.shape[::-1]) - TILE + 1, (RANDOM_DRAWS, count, 2))
        return np.mean([held(boxes, np.hstack([draw, draw + TILE])) for draw in corners])

    choices = {
        "Taught": lambda count: held(boxes, tiles_for(scene, target, count)),
        "Bottom-up": lambda count: held(boxes, tiles_for(scene, None, count)),
        "Random": at_random,
    }
    return {name: [choice(count) for count in COUNTS] for name, choice in choices.items()}


def coverage(tests, target, plot):
    random = np.random.default_rng(0)
    counts = [held_by_each_choice(example, target, random) for example in tests]
    objects = sum(len(example.boxes) for example in tests)
    recalls = {name: np.sum([one[name] for one in counts], 0) / objects for name in counts[0]}
    print_table(
        ["Tiles", *map(str, COUNTS)], [[name, *(f"{r:.0%}" for r in row)] for name, row in recalls.items()]
    )
    if plot:
        series = {name: (COUNTS, row) for name, row in recalls.items()}
        labels = {
            "title": "Aircraft wholly inside a tile",
            "x_label": f"Tiles of {TILE} px examined",
            "y_label": "Recall",
        }
        write_image(plot, draw_plot(series, x_range=(0, max(COUNTS)), y_range=(0, 1), **labels))


def attentive_detections(image, detector, target, recheck):
    start = time.process_time()
    found = vocus.detect(image, detector, target, tile=TILE, recheck=recheck)
    return found, time.process_time() - start


def compared(args, example, detector, target):
    """CPU seconds, true and false detections, and SAHI's true ones among them, for each contestant."""
    image = example.image
    sliced, seconds = sliced_peer.sliced_detections(image, kept_file(args, f"{Path(example.name).stem}.json"))
    runs = [(sliced[sliced.label == CLASS], seconds)]
    runs += [attentive_detections(image, detector, target, recheck) for recheck in (False, True)]
    tallies = [tally(found, example) for found, _ in runs]
    return [
        [seconds, counts.detections, counts.false_detections, (reached & tallies[0][1]).sum()]
        for (_, seconds), (counts, reached) in zip(runs, tallies, strict=True)
    ]


def detector_table(args, tests, target):
    import torch

    torch.set_num_threads(1)
    detector = load_detector(
        sliced_peer.DETECTOR, classes=CLASS, min_score=sliced_peer.MIN_SCORE, device="cpu"
    )
    vocus.detect(tests[0].image, detector, target, tile=TILE, tiles=1)
    totals = np.sum([compared(args, example, detector, target) for example in tests], 0)
    names = ("SAHI", "vocus", "vocus, with recheck")
    rows = [
        [
            name,
            seconds / len(tests),
            totals[0, 0] / seconds,
            int(right),
            int(false),
            share(kept, totals[0, 1]),
        ]
        for name, (seconds, right, false, kept) in zip(names, totals, strict=True)
    ]
    print_table(
        ["Tiles by", "CPU seconds an image", "Times faster", "True", "False", "SAHI's true ones kept"], rows
    )


def main():
    args = arguments(__doc__, plot="draw recall against tiles into this PNG file")
    train, tests = examples(args)
    target = vocus.learn(train, rotate=True, method="appearance")
    coverage(tests, target, args.plot)
    if uses_data(args):
        detector_table(args, tests, target)


if __name__ == "__main__":
    main()
