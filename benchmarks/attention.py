"""Speed and memory of bottom-up and paper-method search, on one thread, without decoding."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

import cv2
import numpy as np

import vocus
from benchmarks.common import parser, print_table, race
from vocus.bottom_up.foci import Fixations
from vocus.demo.scenes import scene

SIZES = [(160, 120), (400, 300), (640, 480), (1280, 720), (1920, 1080), (4000, 3000)]
PUBLISHED = vocus.Settings.published()
FIRST_SEARCH = """
import time, numpy, vocus
start = time.perf_counter()
vocus.search(numpy.eye(300, dtype="uint8")[..., None].repeat(3, 2) * 255)
print(time.perf_counter() - start)
"""


def best_ms(function, rounds):
    return 1000 * race(function, rounds=rounds)[0]


def beside_peers(example, sizes, rounds):
    peers = cv2.saliency.StaticSaliencyFineGrained_create, cv2.saliency.StaticSaliencySpectralResidual_create
    for size in sizes:
        image = cv2.resize(example.image, size)
        ours = best_ms(partial(vocus.search, image, foci=5), rounds)
        full_map = best_ms(partial(vocus.saliency, image), rounds)
        published = best_ms(
            lambda image=image: vocus.search(vocus.Scene(image, settings=PUBLISHED), foci=5), 5
        )
        fine, spectral = (best_ms(partial(create().computeSaliency, image), 3) for create in peers)
        yield ["{}×{}".format(*size), ours, full_map, published, fine, f"{fine / ours:.0f}×", spectral]


def further_targets(example, sizes, rounds):
    for size in sizes:
        image = cv2.resize(example.image, size)
        boxes = example.boxes * np.tile(np.divide(size, example.image.shape[1::-1]), 2)
        target = vocus.learn(vocus.Example(image, boxes), method="paper")
        first, further = (
            best_ms(partial(vocus.search, one, target), rounds) for one in (image, vocus.Scene(image))
        )
        yield ["{}×{}".format(*size), first, further, f"{further / first:.0%}"]


def many_foci(sides):
    for side in sides:
        saliency = cv2.blur(np.random.default_rng(0).random((side, side), np.float32) ** 30, (3, 3))
        count = side**2 // 200

        def take(saliency=saliency, count=count):
            return Fixations(saliency, saliency.shape, vocus.Settings()).take(count)

        milliseconds = best_ms(take, 5)
        yield [f"{side}×{side}", len(take()), milliseconds, 1e6 * milliseconds / side**2]


def memory(example, size):
    image = cv2.resize(example.image, size)
    mask = np.tri(*image.shape[:2], 1000, bool)
    calls = {
        "search": lambda: vocus.search(image),
        "search for 8 to 16 px": lambda: vocus.search(image, size=(8, 16)),
        "search with a mask": lambda: vocus.search(vocus.Scene(image, mask=mask)),
        "saliency": lambda: vocus.saliency(image),
        "search, as published": lambda: vocus.search(vocus.Scene(image, settings=PUBLISHED)),
    }
    for name, call in calls.items():
        milliseconds = best_ms(call, 1)
        tracemalloc.start()  # it sees Numba's arrays too
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [name, milliseconds, f"{1 + peak / image.nbytes:.2f}×"]


def first_search(cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    return float(subprocess.check_output([sys.executable, "-c", FIRST_SEARCH], env=environment))


def main():
    quick = parser(__doc__).parse_args().quick
    vocus.set_threads(1)
    cv2.setNumThreads(1)
    example = scene(0)
    sizes, rounds = (SIZES[:2], 3) if quick else (SIZES, 50)
    header = ["Image, ms", "search", "saliency", "search, as published", "FineGrained", "Ratio to search"]
    print_table([*header, "SpectralResidual"], beside_peers(example, sizes, rounds))
    print_table(
        ["Image, ms", "First target", "Each further one", "Share"],
        further_targets(example, sizes[1:], rounds),
    )
    print_table(["Map", "Foci", "ms", "ns per cell"], many_foci([100] if quick else [100, 300, 1000, 2000]))
    width, height = (2000, 1500) if quick else (8192, 6144)
    print_table([f"{width}×{height}", "ms", "Peak memory, with the input"], memory(example, (width, height)))
    if not quick:
        with tempfile.TemporaryDirectory() as cache:
            rows = [[name, first_search(cache)] for name in ("compiling", "from the cache")]
        print_table(["First search of a process, with imports", "s"], rows)


if __name__ == "__main__":
    main()
