"""Bottom-up quality: generated and published pop-outs, and human fixations."""

import csv
from collections import defaultdict
from functools import partial

import cv2
import numpy as np

import vocus
from benchmarks.common import parser, print_table
from vocus.core.metrics import hit_number
from vocus.demo.popouts import KINDS, popout

SHAPES = [(240, 320), (300, 400), (480, 640), (600, 800), (720, 1280), (1080, 1920)]
NO_BOXES = np.empty((0, 4))


def generated(kind, count, first_seed=0):
    seeds = range(first_seed, first_seed + count)
    return [popout(kind, seed, shape=SHAPES[seed % len(SHAPES)]) for seed in seeds]


def published(data):
    """The displays that should pop out, at most 640 px long, with their boxes 8 px wider."""
    boxes = defaultdict(list)
    with open(data / "popout/targets.csv") as file:
        for row in csv.DictReader(file):
            if not row["kind"].startswith(("hard", "weak")):
                x, y, width, height = (float(row[key]) for key in "xywh")
                boxes[row["image"]].append([x, y, x + width, y + height])
    examples = []
    for name, found in boxes.items():
        image = vocus.read_image(data / "popout/images" / name)
        scale = min(640 / max(image.shape), 1)
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        examples.append(vocus.Example(small, np.array(found) * scale + [-8, -8, 8, 8], name=name))
    return examples


def fixations(data):
    points = defaultdict(list)
    with open(data / "fixations/fixations.csv") as file:
        for row in csv.DictReader(file):
            points[row["image"]].append((float(row["x"]), float(row["y"])))
    return [(vocus.read_image(data / "fixations/images" / name), np.array(xy)) for name, xy in points.items()]


def auc(saliency, points):
    """The chance that a fixated pixel of the blurred map beats any pixel."""
    blurred = cv2.GaussianBlur(saliency.astype(np.float32), (0, 0), 20)
    x, y = points.astype(int).clip(0, np.array(blurred.shape[::-1]) - 1).T
    ranked = np.sort(blurred, axis=None)
    below, up_to = (np.searchsorted(ranked, blurred[y, x], side) for side in ("left", "right"))
    return (below + up_to).mean() / 2 / ranked.size


class Vocus:
    def __init__(self, settings):
        self.scene = partial(vocus.Scene, settings=settings)

    def saliency(self, image):
        return vocus.saliency(self.scene(image))

    def peaks(self, image):
        return vocus.search(self.scene(image), foci=3).peak


class OpenCV:
    def __init__(self, create):
        self.create = create

    def saliency(self, image):
        return self.create().computeSaliency(np.ascontiguousarray(image[..., ::-1]))[1]

    def peaks(self, image):
        """OpenCV has no foci: take maxima, and inhibit a disc around each."""
        saliency, peaks = cv2.GaussianBlur(self.saliency(image), (0, 0), 3), []
        for _ in range(3):
            peaks.append(cv2.minMaxLoc(saliency)[3])
            cv2.circle(saliency, peaks[-1], image.shape[1] // 16, 0, -1)
        return np.array(peaks)


def hits(model, examples):
    return np.array([hit_number(model.peaks(one.image), one.boxes, NO_BOXES) for one in examples])


def main():
    arguments = parser(__doc__).parse_args()
    cv2.setNumThreads(1)
    models = {
        "vocus": Vocus(vocus.Settings()),
        "vocus, border=0": Vocus(vocus.Settings(border=0)),
        "vocus, as published": Vocus(vocus.Settings.published()),
        "OpenCV SpectralResidual": OpenCV(cv2.saliency.StaticSaliencySpectralResidual_create),
        "OpenCV FineGrained": OpenCV(cv2.saliency.StaticSaliencyFineGrained_create),
    }
    rows = defaultdict(list)
    for kind in KINDS:
        displays = generated(kind, 2 if arguments.quick else 120)
        for name in list(models)[:-1]:
            rows[name].append(f"{np.mean(hits(models[name], displays) == 1):.0%}")
    print_table(["First focus on generated pop-outs", *KINDS], [[name, *row] for name, row in rows.items()])
    if arguments.data:
        step = 20 if arguments.quick else 1
        displays, photos = published(arguments.data)[::step], fixations(arguments.data)[::step]
        rows = []
        for name, model in models.items():
            found = hits(model, displays)
            area = np.mean([auc(model.saliency(image), points) for image, points in photos])
            rows.append([name, int((found == 1).sum()), int((found > 0).sum()), float(area)])
        print_table(["Model", f"First focus, of {len(displays)}", "Within three", "Fixation AUC"], rows)


if __name__ == "__main__":
    main()
