"""Finding varied objects from five photos: all methods beside OWL-ViT, in quality, time and memory.

Times are CPU time on one thread. The parts:
  quality   AP50, F1, count error and strangers, with the time of a search at 640×480, and the plot
  learning  time and memory, from 5 and from 200 photos
  sharing   what each further class costs, and a further target on one Scene
  kernels   the pretrained network's layers beside ONNX Runtime
"""

import argparse
import json
import math
import time
import tracemalloc
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

import vocus
from benchmarks.common import methods_at_hand, parser, print_table
from benchmarks.finding_peers import onnx_trunk, owl_boxes, owl_vit
from benchmarks.finding_quality import (
    COLUMNS,
    GROUPS,
    HELD_OUT,
    at_usual_size,
    figures,
    generated_tasks,
    read_tasks,
)
from vocus.core.progress import silent
from vocus.draw import draw_plot
from vocus.io.images import write_image
from vocus.kernels.simd import REGISTER_LANES
from vocus.top_down.learn import METHODS
from vocus.top_down.neural.pretrained import pretrained_trunk
from vocus.top_down.neural.trunk import ONE, network_of

PEER = "owl-vit"
PARTS = ("quality", "learning", "sharing", "kernels")
TIMES = ["Search, ms", "All objects, ms", "FineGrained, ms"]
TIMED = 10  # photos of a set
MOST_PHOTOS = 200


def milliseconds(*contestants, rounds=2):
    """CPU time of each function: the best of interleaved rounds, after one to warm up."""
    spent = np.empty((rounds + 1, len(contestants)))
    for place in np.ndindex(spent.shape):
        start = time.process_time()
        contestants[place[1]]()
        spent[place] = time.process_time() - start
    return 1e3 * spent[1:].min(0)


def ours(method, lesson):
    target = vocus.learn(lesson, method=method)
    threshold = math.nan if target.min_score is None else target.min_score
    return lambda example: vocus.search(example.image, target, foci=100, min_score=-math.inf), threshold


def search_times(method, task):
    """`TIMES`: for the default ten foci, for all that reach the threshold, and for OpenCV's saliency."""
    yardstick = cv2.saliency.StaticSaliencyFineGrained_create().computeSaliency
    images = [at_usual_size(one).image for one in task.tests[:: -(-len(task.tests) // TIMED)]]
    if method == PEER:  # its time does not depend on what an image shows
        return milliseconds(partial(owl_boxes, images[0]), partial(yardstick, images[0]), rounds=1)[[0, 0, 1]]
    target = vocus.learn(map(at_usual_size, task.lessons[0]), method=method)
    search = partial(vocus.search, target=target)
    every = search if target.min_score is None else partial(search, foci=None, min_score=target.min_score)
    calls = ([partial(call, image) for call in (search, every, yardstick)] for image in images)
    return np.median([milliseconds(*some, rounds=1) for some in calls], 0)


def measured(method, task, keep):
    """A set's `COLUMNS` and `TIMES`. The peer is slow: it gets one lesson, and its rows stay in `keep`."""
    if method != PEER:
        rows = [figures(task, *ours(method, lesson)) for lesson in task.lessons]
        return [*np.mean(rows, 0), *search_times(method, task)]
    kept = json.loads(keep.read_text()) if keep and keep.exists() else {}
    if task.name not in kept:
        kept[task.name] = [*figures(task, *owl_vit(task.lessons[0])), *search_times(method, task)]
        if keep:
            keep.write_text(json.dumps(kept, indent=1))
    return kept[task.name]


def shown(row):
    return ["–" if math.isnan(value) else f"{value:.2f}" for value in row[: len(COLUMNS)]] + [
        float(value) for value in row[len(COLUMNS) :]
    ]


def summary(rows):
    """The mean quality, the median times, the slowest set's search, and the speed against FineGrained."""
    quality, times = np.hsplit(np.array(rows), [len(COLUMNS)])
    return [*quality.mean(0), *np.median(times, 0), times[:, 0].max(), np.median(times[:, 2] / times[:, 0])]


def quality(tasks, methods, keep, plot):
    results = {method: {task.name: measured(method, task, keep) for task in tasks} for method in methods}
    groups = {group: [task.name for task in tasks if task.group == group] for group in GROUPS}
    groups["wide, held out"] = [name for name in groups["wide"] if name in HELD_OUT]
    groups["wide, the others"] = groups["wide, held out"] and [x for x in groups["wide"] if x not in HELD_OUT]
    sums = {
        (group, method): summary([rows[name] for name in names])
        for group, names in groups.items()
        for method, rows in results.items()
        if names
    }
    header = ["Sets", "Method", *COLUMNS, *TIMES, "Slowest set, ms", "Times as fast as FineGrained"]
    print_table(header, ([f"{len(groups[key[0]])} {key[0]}", key[1], *shown(sums[key])] for key in sums))
    for method, rows in results.items():
        print_table([method, *COLUMNS, *TIMES], ([name, *shown(row)] for name, row in rows.items()))
    if plot and groups["wide"]:
        points = {name: ([sums["wide", name][len(COLUMNS)]], [sums["wide", name][0]]) for name in methods}
        labels = {"x_label": "milliseconds at 640×480, on one thread", "y_label": "AP50"}
        title = "Varied objects, from five photos"
        write_image(plot, draw_plot(points, title=title, y_range=(0, 1), log_x=True, **labels))


def learning(tasks, methods, many):
    """Decoding included. Memory is the peak of Python's and NumPy's allocations."""

    def cost(method, examples):
        start = time.process_time()
        vocus.learn(examples, method=method)
        seconds = time.process_time() - start
        tracemalloc.start()
        size = len(vocus.learn(examples, method=method).to_json())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return seconds, peak / 1e6, size / 1e6

    rows = []
    for method in methods:
        vocus.learn(tasks[0].lessons[0], method=method)  # loads the kernels
        few = [cost(method, task.lessons[0]) for task in tasks]
        rows.append([method, f"{len(tasks[0].lessons[0])}, median set", *np.median(few, 0)])
        rows.append([method, f"{len(tasks[0].lessons[0])}, worst set", *np.max(few, 0)])
        rows += [[method, len(some), *cost(method, some)] for some in many]
    print_table(["Method", "Photos", "Learning, s", "Peak memory, MB", "Target file, MB"], rows)


def sharing(tasks, methods):
    """For sets with classes: one class, all in one target, and one target for each on a shared Scene."""
    rows = []
    for task, method in ((task, method) for task in tasks for method in methods):
        lesson = list(map(at_usual_size, task.lessons[0]))
        together = vocus.learn(lesson, method=method)
        apart = [
            vocus.learn([x.replace(boxes=x.regions[x.regions.label == label]) for x in lesson], method=method)
            for label in together.labels
        ]
        images = [at_usual_size(one).image for one in task.tests[:TIMED]]
        calls = ([partial(vocus.search, image, x) for x in (together, apart, *apart)] for image in images)
        both, shared, *singles = np.median([milliseconds(*some, rounds=1) for some in calls], 0)
        mean, most = np.mean(singles), max(singles)
        pairs = (both, mean), (both, most), (shared, mean)
        further = (f"{(spent / single - 1) / (len(apart) - 1):+.0%}" for spent, single in pairs)
        rows.append([task.name, method, len(apart), mean, most, both, shared, *further])
    times = ["Mean class, ms", "Slowest class, ms", "All in one target, ms", "A target for each, ms"]
    shares = ["Each further class", "Over the slowest", "Each further target"]
    print_table(["Set", "Method", "Classes", *times, *shares], rows)


def kernels(rounds):
    trunk, rows = pretrained_trunk(None, silent), []
    network, peer = network_of(trunk), onnx_trunk(trunk)
    for count, height, width in [(1, 480, 640), (1, 240, 320), (16, 96, 96), (32, 64, 64)]:
        batch = np.random.default_rng(0).integers(-ONE, ONE, (count, height, width, 4), np.int16)
        floats = np.ascontiguousarray(batch[..., :3].transpose(0, 3, 1, 2) / ONE, np.float32)
        own, other = milliseconds(partial(network, batch), partial(peer, floats), rounds=rounds)
        pair = network(batch)[-1].transpose(0, 3, 1, 2).ravel(), peer(floats)[-1].ravel()
        rows.append(
            [f"{count} of {width}×{height}", own, other, other / own, f"{np.corrcoef(pair)[0, 1]:.4f}"]
        )
    header = [f"vocus, {32 * REGISTER_LANES}-bit registers, ms", "ONNX Runtime, float32, ms", "Ratio"]
    print_table(["Images", *header, "Correlation of the last maps"], rows)


def arguments():
    options = parser(__doc__)
    options.formatter_class = argparse.RawDescriptionHelpFormatter
    options.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options.add_argument("--methods", nargs="+", choices=[*METHODS, PEER], help="OWL-ViT takes 15 minutes")
    options.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS, help="folders of the data")
    options.add_argument("--sets", nargs="+", metavar="NAME", help="only these sets")
    options.add_argument("--lessons", type=int, default=3, help="of five photos each, or 0 for all photos")
    options.add_argument("--keep", type=Path, help="a JSON file that keeps OWL-ViT's results between runs")
    options.add_argument("--plot", type=Path, help="where to save AP50 against time")
    return options.parse_args()


def main():
    args = arguments()
    vocus.set_threads(1)
    cv2.setNumThreads(1)
    generated = args.quick or not args.data
    tasks = generated_tasks() if generated else read_tasks(args.data, args.groups, args.sets, args.lessons)
    if not tasks:
        raise SystemExit("There is no such set.")
    methods = args.methods or [
        *methods_at_hand(),
        *[PEER] * bool(not generated and find_spec("transformers")),
    ]
    own = [method for method in methods if method != PEER]
    single, several = ([one for one in tasks if (one.group == "classes") == x] for x in (False, True))
    if "quality" in args.parts:
        quality(tasks, methods, args.keep, args.plot)
    if "learning" in args.parts and own and single:
        many = [] if generated else vocus.read_examples(args.data / "search/balls-humanoid/train.json")
        learning(single, own, [many[:count] for count in (50, MOST_PHOTOS) if many])
    if "sharing" in args.parts and own and several:
        sharing(several, own)
    if "kernels" in args.parts and "neural" in own:
        if find_spec("onnx") and find_spec("onnxruntime"):
            kernels(1 if args.quick else 30)
        else:
            print("\nThe kernels' peer is left out: it needs onnx and onnxruntime.")


if __name__ == "__main__":
    main()
