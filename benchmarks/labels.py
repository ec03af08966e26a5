"""How the CPU time of reading labels, scoring and taking COCO ids grows with ten times the input."""

import json
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from PIL import Image

import vocus
from benchmarks.common import parser, print_table
from vocus.core.metrics import judge_boxes, judge_peaks
from vocus.io.results import Result
from vocus.labels.formats.coco import CocoResults

STEP = 40  # pixels from one object of a crowd to the next


def ids_from(folder, count):
    """Results for clips that each have a 0.jpg to 9.jpg, with the ids of a label file."""
    names = [f"clip{number // 10}/{number % 10}.jpg" for number in range(count)]
    images = [{"id": number, "file_name": name} for number, name in enumerate(names)]
    path = folder / "ids.json"
    path.write_text(json.dumps({"images": images, "categories": [{"id": 1, "name": "ball"}]}))
    results = [Result(name, 0, vocus.Regions([1, 1, 9, 9], label="ball")) for name in names]

    def write():
        format = CocoResults(["ball"], path)
        return [format.text(result, 1, False) for result in results]

    return write


def reading(folder, count):
    """YOLO files of such clips, without data.yaml, whose images are found by name."""
    Image.new("L", (64, 48)).save(folder / "one.png")
    for number in range(count):
        image, text = (folder / kind / f"clip{number // 10}" for kind in ("images", "labels"))
        image.mkdir(parents=True, exist_ok=True)
        text.mkdir(parents=True, exist_ok=True)
        (image / f"{number % 10}.png").write_bytes((folder / "one.png").read_bytes())
        (text / f"{number % 10}.txt").write_text("0 .5 .5 .2 .2\n")
    return lambda: vocus.read_examples(folder / "labels")


def crowd(count):
    """One image with about this many red discs."""
    side = round(count**0.5)
    down, across = np.indices((STEP, STEP)) - STEP / 2 + 0.5
    cell = np.where((np.hypot(down, across) < 10)[..., None], (200, 40, 40), (120, 130, 120))
    image = np.tile(cell.astype(np.uint8), (side, side, 1))
    image += np.random.default_rng(0).integers(0, 16, (*image.shape[:2], 1), np.uint8)
    corners = np.indices((side, side)).reshape(2, -1).T * STEP
    return vocus.Example(image, np.hstack([corners + 10, corners + 30]))


def matching(_, count):
    boxes = crowd(count).boxes
    found = np.random.default_rng(0).permutation(boxes + 1.0)
    return lambda: (judge_boxes(found, boxes, boxes[:0]), judge_peaks(found[:, :2] + 9, boxes, boxes[:0]))


def searching(_, count):
    example, target = crowd(count), vocus.learn(crowd(16), method="appearance")
    return lambda: vocus.search(example.image, target, foci=None, min_score=target.min_score)


def evaluating(_, count):
    example, target = crowd(count), vocus.learn(crowd(16), method="appearance")
    return lambda: vocus.evaluate([example], target, min_score=target.min_score)


def cpu_seconds(call, times):
    start = time.process_time()
    for _ in range(times):
        call()
    return (time.process_time() - start) / times


def measure(case, count, rounds):
    """CPU seconds of the small and the large input, timed in turn and equally long, and the latter's MB."""
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        small, large = case(Path(one), count), case(Path(other), 10 * count)
        small()
        tracemalloc.start()
        large()
        megabytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        seconds = np.min([[cpu_seconds(small, 10), cpu_seconds(large, 1)] for _ in range(rounds)], 0)
    return *seconds.tolist(), megabytes


def main():
    arguments = parser(__doc__).parse_args()
    count, rounds = (10, 1) if arguments.quick else (1000, 3)
    vocus.set_threads(1)
    cases = {
        "`--ids-from`, images": ids_from,
        "`read_examples`, images": reading,
        "`evaluate --min-score auto`, objects in one image": evaluating,
        "Its search alone": searching,
        "Its matching alone": matching,
    }
    rows = []
    for name, case in cases.items():
        small, large, megabytes = measure(case, count, rounds)
        rows.append([name, small, large, large / small, megabytes])
    print_table(["", f"{count:,}: CPU s", f"{10 * count:,}: CPU s", "Ratio", "MB"], rows)


if __name__ == "__main__":
    main()
