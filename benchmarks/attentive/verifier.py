"""The appearance and the neural method with and without the verifier, and its time beside dense DINOv2."""

import time
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

import vocus
from benchmarks.attentive.sets import arguments, labelled_sets, uses_data
from benchmarks.common import print_table
from benchmarks.finding_quality import figures, generated_tasks, read_tasks
from vocus.attentive.cropping import cut_crops
from vocus.attentive.pretrained import load_pretrained
from vocus.core.boxes import contains, iou

FOCI = 10
DENSE_SIDE = 644
PATCH = 14
VARIED = ("boats", "parcels", "playing-cards", "raccoons", "reef-fish", "thermal-people")


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def first_and_boxed(found, boxes):
    return contains(boxes, found.peak[:1]).any(), (iou(found.xyxy[:1], boxes) >= 0.5).any()


def dense_seconds(image, model):
    """One forward pass over the whole image, which is all but the last step of a dense search."""
    size = np.array(image.shape[1::-1])
    width, height = (size * DENSE_SIDE / size.max() / PATCH).round().astype(int) * PATCH
    pixels = cut_crops(image, np.array([[0, 0, *size]], float), width, height)
    return timed(load_pretrained("AutoModel", model, "cpu").run, pixels)[1]


def measure(one):
    hits, alarms, seconds, learning = [], [], [], []
    for lesson in one.lessons:
        target = vocus.learn(lesson, method="appearance")
        verifier, spent = timed(vocus.learn_verifier, lesson, target, device="cpu")
        learning.append(spent)
        for example in one.test:
            image = example.image
            found, spent = timed(vocus.detect, image, verifier, foci=FOCI)
            if len(example.boxes):
                foci = vocus.search(image, target, foci=FOCI)
                hits.append([*first_and_boxed(foci, example.boxes), *first_and_boxed(found, example.boxes)])
                seconds.append(spent)
            else:
                alarms.append(len(found) > 0)
    dense = min(dense_seconds(example.image, verifier.decision.model) for example in one.test[:2])
    return [*np.mean(hits, 0), 1000 * np.mean(seconds), 1000 * dense, np.median(learning)], alarms


def on_top_of_neural(task):
    """AP50, F1 and milliseconds from ten foci, each without and with the verifier."""
    target = vocus.learn(task.lessons[0])
    verifier = vocus.learn_verifier(task.lessons[0], target, device="cpu")
    lenient, rows = replace(verifier, min_score=-np.inf), []
    for find, given, threshold in (
        (vocus.search, target, target.min_score),
        (vocus.detect, lenient, verifier.min_score),
    ):
        results = {one: timed(find, one.image, given, foci=FOCI) for one in task.tests}
        found, seconds = ({one: pair[part] for one, pair in results.items()} for part in (0, 1))
        quality = figures(task._replace(strangers=[]), found.get, threshold)[:2]
        rows.append([*quality, 1000 * np.mean([*seconds.values()])])
    return np.transpose(rows).ravel()


def main():
    args = arguments(__doc__)
    if not find_spec("transformers"):
        print("This benchmark needs the models extra.")
        return
    import torch

    torch.set_num_threads(1)
    results = {one.name: measure(one) for one in labelled_sets(args, "*")}
    each, alarms = zip(*results.values(), strict=True)
    results["mean"] = np.mean(each, 0), np.concatenate(alarms)
    rows = [
        [name, *row[:6], row[5] / row[4], row[6], f"{int(sum(empty))} of {len(empty)}"]
        for name, (row, empty) in results.items()
    ]
    quality = ["Attention: first", "boxed", "With verifier: first", "boxed"]
    speed = ["Mean ms", "Dense DINOv2, ms", "Times faster", "Learning, s"]
    print_table(["Set", *quality, *speed, "Empty images with a detection"], rows)
    tasks = read_tasks(args.data, ["wide"], VARIED, 1) if uses_data(args) else generated_tasks()[:1]
    varied = {task.name: on_top_of_neural(task) for task in tasks}
    varied["mean"] = np.mean([*varied.values()], 0)
    header = [f"{name}{how}" for name in ("AP50", "F1", "ms") for how in ("", ", verified")]
    print_table(["Neural method", *header], ([name, *row] for name, row in varied.items()))


if __name__ == "__main__":
    main()
