"""Rigid objects: all methods beside their peers, and the speed, limits and costs of method="appearance"."""

import time
import tracemalloc
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

import vocus
from benchmarks import search_peers
from benchmarks.common import methods_at_hand, parser, print_table, race
from vocus.core.boxes import areas, iou
from vocus.core.metrics import average_precision, hit_number, judge_peaks, precision_recall
from vocus.demo.scenes import scenes
from vocus.draw import draw_plot
from vocus.io.images import write_image

COLUMNS = ["first", "ten", "boxed", "AP", "ms"]

learn = partial(vocus.learn, method="appearance")


class Task(NamedTuple):
    name: str
    lessons: list
    tests: list


def loaded(path):
    return [vocus.Example(one.image, one.boxes, ignore=one.ignore) for one in vocus.read_examples(path)]


def read_tasks(data):
    folders = sorted(path.parent for path in data.glob("search/*/test.json"))
    return [
        Task(
            folder.name,
            [loaded(path) for path in sorted(folder.glob("teach-*.json"))],
            loaded(folder / "test.json"),
        )
        for folder in folders
    ]


def ours(**options):
    return lambda examples: partial(vocus.search, target=learn(examples, **options))


def score(task, teach):
    """first, ten, boxed, AP and the median milliseconds, as the mean over the task's lessons."""
    searches, found, seconds = [teach(lesson) for lesson in task.lessons], [], []
    for example in task.tests:
        start = time.process_time()
        first = searches[0](example.image)  # the others may reuse its features
        seconds.append(time.process_time() - start)
        found.append([first, *(search(example.image) for search in searches[1:])])
    rows = [judged(task.tests, results) for results in zip(*found, strict=True)]
    return [*np.mean(rows, 0), np.median(seconds) * 1e3]


def judged(tests, results):
    pairs = list(zip(tests, results, strict=True))
    present = [(one, foci) for one, foci in pairs if len(one.boxes)]
    hits = np.array([hit_number(foci.peak, one.boxes, one.ignore) for one, foci in present])
    boxed = [iou(foci.xyxy[:1], one.boxes).max(initial=0) >= 0.5 for one, foci in present]
    verdicts = np.concatenate([judge_peaks(foci.peak, one.boxes, one.ignore) for one, foci in pairs])
    scores, objects = np.concatenate([foci.score for foci in results]), sum(len(one.boxes) for one in tests)
    curve = precision_recall(scores, verdicts, objects)
    return (hits == 1).mean(), (hits > 0).mean(), np.mean(boxed), average_precision(*curve[:2])


def summary(rows):
    return [*np.mean(rows, 0)[:4], np.median(rows, 0)[4]]


def compare(tasks, methods, plot):
    results = {name: np.array([score(task, teach) for task in tasks]) for name, teach in methods.items()}
    print_table(["Method", *COLUMNS], [[name, *summary(rows)] for name, rows in results.items()])
    print_table(
        ["first", *(task.name for task in tasks)], [[name, *rows[:, 0]] for name, rows in results.items()]
    )
    if plot:
        points = {name: ([summary(rows)[4]], [summary(rows)[0]]) for name, rows in results.items()}
        labels = {"x_label": "milliseconds an image", "y_label": "found at the first focus"}
        write_image(plot, draw_plot(points, title="Taught search", y_range=(0, 1), log_x=True, **labels))


def speed(tasks):
    peer, rows, every = cv2.saliency.StaticSaliencyFineGrained_create(), [], []
    for task in tasks:
        search = ours()(task.lessons[0])
        pairs = [(partial(search, one.image), partial(peer.computeSaliency, one.image)) for one in task.tests]
        times = np.array([race(*pair, rounds=1) for pair in pairs]) * 1e3
        every.append(times)
        learning = race(partial(learn, task.lessons[0]), rounds=2)[0]
        rows.append([task.name, *np.median(times, 0), np.median(times[:, 1] / times[:, 0]), learning])
    times = np.concatenate(every)
    rows.append(["all images", *np.median(times, 0), np.median(times[:, 1] / times[:, 0]), ""])
    print_table(["Set", "search, ms", "FineGrained, ms", "Ratio", "Learning, s"], rows)


def resized(task, factor, least):
    """The test images whose largest target has at least `least` pixels, at another size."""
    tests = []
    for one in task.tests:
        if len(one.boxes) and areas(one.boxes).max() ** 0.5 >= least:
            size = [round(side * factor) for side in one.image.shape[1::-1]]
            tests.append(
                vocus.Example(np.asarray(Image.fromarray(one.image).resize(size)), one.boxes * factor)
            )
    return task._replace(tests=tests)


def variations(tasks):
    def lessons(pick):
        return (task._replace(lessons=pick(task.lessons)) for task in tasks)

    cases = {
        "1 example": (lessons(lambda all3: [[one] for lesson in all3 for one in lesson]), {}),
        "2 examples": (lessons(lambda all3: [lesson[:2] for lesson in all3]), {}),
        "5 examples": (tasks, {}),
        "5 examples, `select=True`": (tasks, {"select": True}),
        "15 examples": (lessons(lambda all3: [[one for lesson in all3 for one in lesson]]), {}),
        "Targets from 16 px up": ((resized(task, 1, 16) for task in tasks), {}),
        "The same at half size": ((resized(task, 0.5, 16) for task in tasks), {}),
        "Targets from 8 px up": ((resized(task, 1, 8) for task in tasks), {}),
        "The same at double size": ((resized(task, 2, 8) for task in tasks), {}),
    }
    rows = (
        [name, *summary([score(task, ours(**options)) for task in some])]
        for name, (some, options) in cases.items()
    )
    print_table(["Case", *COLUMNS], rows)


def other_targets(data):
    """Aerial views, and teaching from crops."""
    train, test = (loaded(data / f"large/aircraft/{part}.json") for part in ("train", "test"))
    crops = [one for one in loaded(data / "uiuc-cars/train.json") if len(one.boxes)]
    cars = Task("cars", [crops[start::100][:5] for start in range(3)], loaded(data / "uiuc-cars/test.json"))

    def many(**options):
        return lambda examples: partial(vocus.search, target=learn(examples, **options), foci=100)

    rows = [
        ["Gray cars, from five crops", *score(cars, ours())],
        ["Aircraft", *score(Task("", [train], test), many())],
        ["Aircraft, `rotate=True`", *score(Task("", [train], test), many(rotate=True))],
    ]
    print_table(["Target", *COLUMNS], rows)


def learning_cost(examples):
    rows = []
    for count in (5, 50, 100, 200):
        seconds = race(partial(learn, examples[:count]), rounds=1)[0]
        tracemalloc.start()
        learn(examples[:count])
        rows.append([count, seconds, tracemalloc.get_traced_memory()[1] / 2**20])
        tracemalloc.stop()
    print_table(["Photos", "Learning with decoding, s", "Peak memory, MB"], rows)


def brick_wall(height, width):
    """Bricks of 40×20 pixels, each in its own shade."""
    random, (y, x) = np.random.default_rng(0), np.ogrid[:height, :width]
    row = y // 20
    x = x + row % 2 * 20
    shades = random.normal(1, 0.08, (height // 20 + 1, width // 40 + 2, 1)) * (150, 70, 50)
    wall = shades.clip(8, 247).astype(np.uint8)[row, x // 40]
    wall[(y % 20 < 3) | (x % 40 < 3)] = (190, 185, 175)
    return wall + random.integers(8, size=(height, width, 1), dtype=np.uint8)


def crowds(shapes):
    """How the cost grows in an image that is all objects. The second shape has ten times the pixels."""
    walls, rows = [brick_wall(*shape) for shape in shapes], []
    target = learn(vocus.Example(walls[0][40:62, 80:122], [1, 1, 42, 22]))
    for name, options in {
        "One focus": {"foci": 1},
        "All": {"foci": None, "min_score": target.min_score},
    }.items():
        small, large = race(*(partial(vocus.search, wall, target, **options) for wall in walls), rounds=1)
        rows.append([name, small, large, large / small])
    print_table(["Bricks", *(f"{h * w / 1e6:.2g} MP, s" for h, w in shapes), "Ratio"], rows)


def main():
    options = parser(__doc__)
    options.add_argument(
        "--peers", action="store_true", help="compare with other methods; DINOv2 takes minutes"
    )
    options.add_argument("--plot", type=Path, help="where to save accuracy against time")
    args = options.parse_args()
    vocus.set_threads(1)
    cv2.setNumThreads(1)
    methods = {
        **{name: ours(method=name) for name in methods_at_hand()},
        "Back-projection": search_peers.back_projection,
        "matchTemplate": search_peers.match_template,
    }
    if args.quick or not args.data:
        tasks = [Task("generated", [scenes(2)], scenes(2, 10))]
        compare(tasks, methods, args.plot)
        speed(tasks)
        crowds([(100, 130), (316, 411)])
    elif args.peers:
        compare(read_tasks(args.data), {**methods, "DINOv2-small": search_peers.dinov2}, args.plot)
    else:
        tasks = read_tasks(args.data)
        speed(tasks)
        variations(tasks)
        other_targets(args.data)
        crowds([(950, 1265), (3000, 4000)])
        learning_cost(vocus.read_examples(args.data / "search/balls-humanoid/train.json"))


if __name__ == "__main__":
    main()
