"""The same searches compiled for this processor and for AVX2 alone, in two processes that take turns."""

import multiprocessing
import os
import platform
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.common import parser, print_table, race

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
STOCK = {"frontalface_default": "stumps", "frontalface_alt2": "trees", "lefteye_2splits": "tilted trees"}
TEMPLATES = "Template search, "

_calls = {}  # of a worker: for each row, one call for each image


def prepare(data, quick):
    """Load a worker's images and models, and return the names of the rows."""
    import cv2

    import vocus
    from vocus.demo.scenes import scenes

    vocus.set_threads(1)
    photos = [one.image for one in scenes(4)]
    for folder in [] if quick or not data else sorted(data.glob("search/*/")):
        target = vocus.learn(vocus.read_examples(min(folder.glob("teach-*.json"))), method="appearance")
        images = [one.image for one in vocus.read_examples(folder / "test.json")[::8]]
        _calls[TEMPLATES + folder.name] = [partial(vocus.search, image, target) for image in images]
        photos = images[:4] if images[0].shape[:2] == (480, 640) else photos
    _calls["Bottom-up search, 640×480"] = [partial(vocus.search, photo) for photo in photos]
    for name, kind in {} if quick else STOCK.items():
        cascade = vocus.Cascade.load(Path(cv2.data.haarcascades, f"haarcascade_{name}.xml"))
        _calls[f"Cascade {name} ({kind}), 640×480"] = [partial(cascade.detect, photo) for photo in photos]
    return list(_calls)


def seconds(name):
    return race(*_calls[name], rounds=1)


def start(environment, arguments):
    worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with patch.dict(os.environ, environment):  # Numba reads it as it loads
        return worker, worker.submit(prepare, arguments.data, arguments.quick).result()


def main():
    arguments = parser(__doc__).parse_args()
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    (own, names), (narrow, _) = (start(one, arguments) for one in ({}, AVX2 if is_x86 else {}))
    rows = {}
    with own, narrow:
        for name in names:
            rounds = range(1 if arguments.quick else 5)
            times = [[one.submit(seconds, name).result() for one in (own, narrow)] for _ in rounds]
            rows[name] = 1e3 * np.median(np.min(times, 0), 1)
    if sets := [row for name, row in rows.items() if name.startswith(TEMPLATES)]:
        rows = {TEMPLATES + "median of the sets": np.median(sets, 0), **rows}
    header = ["Search", "This processor, ms", "AVX2, ms" if is_x86 else "Again, ms", "Ratio"]
    print_table(header, [[name, *row, row[1] / row[0]] for name, row in rows.items()])


if __name__ == "__main__":
    main()
