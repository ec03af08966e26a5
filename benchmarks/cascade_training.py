"""Cascade training: cost and quality beside opencv_traincascade, and a large run.

Each trainer runs as its own one-thread process, so CPU time and memory include start-up and decoding.
"""

import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

import vocus
from benchmarks import traincascade_peer as peer
from benchmarks.common import parser, print_table
from vocus.core.metrics import RIGHT, average_precision, judge_boxes, precision_recall
from vocus.demo.scenes import scenes

ROWS = ("peer", "best", "large", "few")
BALL_SETS = ("balls-humanoid", "balls-msl", "balls-ssl")
FEW_SETS = ("clocks", "crossing-signs", "exit-signs", "extinguishers", "plates")
LARGE_RUN = "--window 24,24 --positives 5000 --negatives 5000 --stages 15 --false-alarm 0.5"
ALL_FEATURES = 263_728  # of a 24×24 window


def train(examples, output, *options, threads=1):
    """Run `vocus train`; return CPU seconds, peak megabytes and the cascade's path."""
    command = [
        sys.executable,
        "-m",
        "vocus",
        "train",
        examples,
        "-o",
        output,
        "--force",
        "--threads",
        threads,
    ]
    return (*peer.measured([*command, *options], output.with_suffix(".log")), output)


def best_f_measure(cascade, cars):
    """The UIUC rule, at the best `min_neighbors` from 1 to 12."""
    scores, right = [], []
    for example in cars:
        sizes = {"min_size": (85, 1), "max_size": (120, 999)}
        found = cascade.detect(example.image, scale_factor=1.05, min_neighbors=1, **sizes)
        free = vocus.Regions(example.boxes).peak
        for center, score in zip(found.peak, found.score, strict=True):
            near = np.flatnonzero((((free - center) / (25, 10)) ** 2).sum(1) <= 1)[:1]
            free = np.delete(free, near, axis=0)
            scores.append(score)
            right.append(len(near))
    kept = np.array(scores) >= np.arange(2, 14)[:, None]
    return float((2 * (kept @ right) / (kept.sum(1) + _count(cars))).max())


def car_row(name, runs, cars, photos):
    """Medians over the runs, and the range of the F-measure."""
    cascades = [vocus.Cascade.load(path) for *_, path in runs]
    measures = [best_f_measure(cascade, cars) for cascade in cascades]
    spread = f" ({min(measures):.3f} to {max(measures):.3f})" if len(runs) > 1 else ""
    counts = [(len(cascade.stages), len(cascade.stages.tree_sizes)) for cascade in cascades]
    costs = np.median([run[:2] for run in runs], axis=0).tolist()
    start = time.process_time()
    for cascade, photo in product(cascades, photos):
        cascade.detect(photo)
    scan = (time.process_time() - start) / len(cascades) / len(photos)
    return [
        name,
        *np.median(counts, axis=0).astype(int).tolist(),
        *costs,
        f"{np.median(measures):.3f}{spread}",
        1000 * scan,
    ]


def cars_table(arguments, folder):
    cars, rows = vocus.read_examples(arguments.data / "uiuc-cars/test.json"), []
    photos = [one.image for one in vocus.read_examples(arguments.data / "search/plates/test.json")[:20]]
    peer.write_training_files(arguments.data, folder)
    backgrounds, seeds = ["--background", folder / "backgrounds.txt"], range(arguments.seeds)
    if "peer" in arguments.rows:
        if arguments.opencv:
            rows.append(
                car_row("opencv_traincascade", [peer.train_peer(arguments.opencv, folder)], cars, photos)
            )
        samples = folder / ("cars.vec" if arguments.opencv else "cars.info")
        same = ["--window", "{},{}".format(*peer.WINDOW), "--stages", peer.STAGES, "--false-alarm", 0.5]
        same += ["--positives", peer.POSITIVES, "--negatives", peer.NEGATIVES, *backgrounds]
        runs = [train(samples, folder / f"same-{seed}.xml", *same, "--seed", seed) for seed in seeds]
        rows.append(car_row("vocus, same files and settings", runs, cars, photos))
    if "best" in arguments.rows:
        samples = folder / "cars.info"
        runs = [train(samples, folder / f"best-{seed}.xml", *backgrounds, "--seed", seed) for seed in seeds]
        rows.append(car_row("vocus, default settings", runs, cars, photos))
    print_table(["Trainer", "Stages", "Trees", "CPU s", "Peak MB", "Best F-measure", "Scan ms"], rows)
    if arguments.opencv and "peer" in arguments.rows:
        print(f"\n{rows[0][3] / rows[1][3]:.0f}× faster, in {rows[1][4] / rows[0][4]:.0%} of the memory.")


def large_table(data, folder):
    lines = [
        " ".join(map(str, [(data / "search" / name / one.name).resolve(), len(one.boxes), *_xywh(one.boxes)]))
        for name in BALL_SETS
        for one in vocus.read_examples(data / "search" / name / "train.json")
    ]
    (folder / "balls.info").write_text("\n".join(lines))
    options = LARGE_RUN.split()
    rows = []
    for name, more in (("1,000 at random (default)", []), ("all 263,728", ["--features", ALL_FEATURES])):
        start = time.perf_counter()
        *costs, path = train(folder / "balls.info", folder / "balls.xml", *options, *more, threads=2)
        stages = vocus.Cascade.load(path).stages
        rows.append([name, len(stages), len(stages.tree_sizes), time.perf_counter() - start, *costs])
    print_table(
        ["Features tried at a node", "Stages", "Trees", "Wall s, 2 threads", "CPU s", "Peak MB"], rows
    )


def _xywh(boxes):
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).ravel().round(2).tolist()


def few_row(name, examples, tests, **options):
    """Train with the defaults, and detect with them too."""
    start = time.process_time()
    cascade = vocus.train_cascade(examples, **options)
    seconds, scores, verdicts = time.process_time() - start, [], []
    for example in tests:
        found = cascade.detect(example.image, min_neighbors=1)
        scores.append(found.score)
        verdicts.append(judge_boxes(found.xyxy, example.boxes, example.ignore, min_iou=0.4))
    scores, verdicts, objects = np.concatenate(scores), np.concatenate(verdicts), _count(tests)
    right, reported = np.sum(verdicts[scores >= 4] == RIGHT), np.sum(scores >= 4)
    quality = average_precision(*precision_recall(scores, verdicts, objects)[:2])
    figures = [f"{value:.2f}" for value in (right / objects, (reported - right) / len(tests), quality)]
    return [name, len(examples), _count(examples), "{}×{}".format(*cascade.window), seconds, *figures]


def _count(examples):
    return sum(len(example.boxes) for example in examples)


def few_table(data):
    if data:
        sets = [(name, data / "search" / name) for name in FEW_SETS]
        rows = [
            few_row(n, *(vocus.read_examples(f / p) for p in ("train.json", "test.json"))) for n, f in sets
        ]
    else:
        rows = [few_row("generated", scenes(10), scenes(10, seed=10))]
    header = ["Set", "Photos", "Boxes", "Window", "CPU s", "Recall", "False per photo", "Average precision"]
    print_table(header, rows)


def main():
    options = parser(__doc__)
    options.add_argument(
        "--opencv", type=Path, help="opencv_traincascade, with opencv_createsamples beside it"
    )
    options.add_argument("--keep", type=Path, help="a folder for the files; OpenCV's run in it is reused")
    options.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    options.add_argument("--seeds", type=int, default=3, help="runs of each vocus row on the cars")
    arguments = options.parse_args()
    vocus.set_threads(1)
    few_row("to compile", scenes(2), scenes(1), stages=2, positives=100, negatives=100)
    if arguments.quick or not arguments.data:
        return few_table(None)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if {"peer", "best"} & set(arguments.rows):
            cars_table(arguments, folder)
        if "large" in arguments.rows:
            large_table(arguments.data, folder)
    return few_table(arguments.data) if "few" in arguments.rows else None


if __name__ == "__main__":
    main()
