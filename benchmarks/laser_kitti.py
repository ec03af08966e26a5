"""Cars in KITTI scans: bottom-up and taught attention, and cascades over modes."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

import vocus
from benchmarks.common import methods_at_hand, parser, print_table
from benchmarks.finding_quality import Task
from benchmarks.finding_quality import figures as finding_figures
from vocus.core.boxes import contains
from vocus.core.metrics import RIGHT, WRONG, hit_number, judge_boxes
from vocus.demo.rooms import room

FOCI = 5
MIN_IOU = 0.5
RECALLS = (0.4, 0.5, 0.6, 0.7)
FEWEST_STAGES = 5


def read_cars(data):
    """Training and test examples, in memory: cars of 100 points or more, with other cars and vans ignored."""
    options = vocus.ScanOptions(min_points=100, ignore_labels=("Van",))
    lazy = vocus.read_examples(data / "laser/kitti/boxes.csv", "Car", scan=options)
    examples = [with_image(example, example.image) for example in lazy]
    return examples[:50], examples[50:]


def with_image(example, image):
    return vocus.Example(image, example.boxes, ignore=example.ignore, name=example.name, label=example.label)


def in_modes(examples, modes):
    return [with_image(example, example.image.with_options(modes=modes)) for example in examples]


def having_objects(examples):
    return [example for example in examples if len(example.boxes)]


def teaching(train):
    """The first five scans with an object."""
    return having_objects(train)[:5]


def attention_row(name, test, peaks_of):
    """Shares of scans whose first focus is on a car, and of cars that any focus is on."""
    first, strictly_first, reached = [], [], []
    for example in having_objects(test):
        peaks = peaks_of(example.image)
        hits = contains(example.boxes, peaks)
        first.append(hit_number(peaks, example.boxes, example.ignore) == 1)
        strictly_first.append(hits[:1].any())
        reached += hits.any(0).tolist()
    return [name, *(f"{np.mean(shares):.0%}" for shares in (first, strictly_first, reached))]


def searched(scan, target=None):
    return vocus.search(scan, target, foci=FOCI).peak


def random_peaks(random, scan):
    """Anywhere that the scan has a return."""
    return random.choice(np.argwhere(scan.to_scene().mask), FOCI)[:, ::-1] + 0.5


def attention_rows(train, test, methods):
    yield attention_row("Random foci", test * 20, partial(random_peaks, np.random.default_rng(0)))
    for modes in ("range", "reflectance", "range,reflectance"):
        name, shown = "both" if "," in modes else modes, in_modes(test, modes)
        yield attention_row(f"Bottom-up, {name}", shown, searched)
        for method in methods:
            target = vocus.learn(in_modes(teaching(train), modes), method=method)
            yield attention_row(f"Taught ({method}), {name}", shown, partial(searched, target=target))


def finding_rows(train, test, methods, lessons):
    """The methods that fit boxes, as detectors: means over lessons of five scans. Times include rendering."""

    def measure(lesson, method, modes):
        target, shown = vocus.learn(in_modes(lesson, modes), method=method), in_modes(test, modes)
        start = time.process_time()
        found = {example: vocus.search(example.image, target, foci=30) for example in shown}
        seconds = (time.process_time() - start) / len(shown)
        return [*finding_figures(Task("", "", [], shown, []), found.get, target.min_score)[:2], 1e3 * seconds]

    some = [having_objects(train)[start : start + 5] for start in range(0, 5 * lessons, 5)]
    for modes in ("range", "reflectance", "range,reflectance"):
        for method in (method for method in methods if method != "paper"):
            yield [method, modes, *np.mean([measure(lesson, method, modes) for lesson in some], 0)]


def judged(test, detect):
    """Verdicts on all detections, best first, and CPU seconds a scan."""
    start = time.process_time()
    found = [detect(example.image.with_options()) for example in test]  # a copy, which renders again
    seconds = (time.process_time() - start) / len(test)
    pairs = zip(found, test, strict=True)
    verdicts = np.concatenate([judge_boxes(one.xyxy, of.boxes, of.ignore, MIN_IOU) for one, of in pairs])
    return verdicts[np.argsort(-np.concatenate([one.score for one in found]), kind="stable")], seconds


def false_at_recalls(verdicts, objects):
    """The false detections that score above the one with which each recall is reached, or NaN."""
    recall, false = np.cumsum(verdicts == RIGHT) / objects, np.cumsum(verdicts == WRONG)
    return [false[recall >= goal][0] if (recall >= goal).any() else np.nan for goal in RECALLS]


def figures(test, classifier, every_length=False, **options):
    """Recall, false detections and ms with the defaults; then false detections at equal recall."""
    objects = sum(len(example.boxes) for example in test)
    verdicts, seconds = judged(test, partial(vocus.detect, classifier=classifier, **options))
    longest = min(len(cascade.stages) for cascade in classifier.classifiers.values())
    curves = []
    for stages in range(min(FEWEST_STAGES, longest), longest + 1) if every_length else [None]:
        lenient = classifier.with_settings(stages=stages, min_neighbors=1)
        curves.append(
            false_at_recalls(judged(test, partial(vocus.detect, classifier=lenient, **options))[0], objects)
        )
    return [
        (verdicts == RIGHT).sum() / objects,
        (verdicts == WRONG).sum(),
        1e3 * seconds,
        *np.fmin.reduce(curves),
    ]


def cascade_figures(train, test, target, **training):
    learn = partial(vocus.train_cascade, train, on_note=lambda _: None, **training)
    both = learn()
    return {
        "Range alone": figures(test, learn(mode="range"), every_length=True, exhaustive=True),
        "Reflectance alone": figures(test, learn(mode="reflectance"), every_length=True, exhaustive=True),
        "Both": figures(test, both, exhaustive=True),
        "Both, size unused": figures(test, replace(both, meters=None), exhaustive=True),
        "Both, at bottom-up foci": figures(test, both, foci=FOCI),
        "Both, at taught foci": figures(test, both, target=target, foci=FOCI),
    }


def cascade_rows(train, test, seeds, **training):
    """Means over seeds. A recall that not every seed reaches has no figure."""
    target = vocus.learn(teaching(train), method="appearance")
    for views in (0, 4):
        runs = [
            cascade_figures(train, test, target, views=views, seed=seed, **training) for seed in range(seeds)
        ]
        for name in runs[0]:
            recall, *rest = np.mean([run[name] for run in runs], axis=0)
            yield [
                name,
                views,
                f"{recall:.0%}",
                *("–" if np.isnan(value) else f"{value:.1f}" for value in rest),
            ]


def main():
    arguments = parser(__doc__).parse_args()
    vocus.set_threads(1)
    if arguments.data and not arguments.quick:
        (train, test), seeds, training = read_cars(arguments.data), 3, {}
    else:
        print("Chairs in generated rooms stand in for the cars.")
        chairs = [room(seed, crates=2, step=0.8).example() for seed in range(8)]
        train, test, seeds, training = chairs[:5], chairs[5:], 1, {"stages": 1, "features": 100}
    header = ["Foci", "First on a car", "The same, ignored cars as misses", f"Cars reached in {FOCI}"]
    methods = methods_at_hand()
    print_table(header, attention_rows(train, test, methods))
    print_table(["Taught", "Modes", "AP50", "F1", "ms a scan"], finding_rows(train, test, methods, seeds))
    header = [
        "Cascade",
        "Views",
        "Recall",
        "False",
        "ms a scan",
        *(f"False at {goal:.0%}" for goal in RECALLS),
    ]
    print_table(header, cascade_rows(train, test, seeds, **training))


if __name__ == "__main__":
    main()
