"""Cascade detection beside OpenCV's detectMultiScale: equal boxes, speed, regions, grouping and loading."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import data as samples

import vocus
from benchmarks.common import parser, print_table, race
from vocus.cascade.grouping import group

STOCK = Path(cv2.data.haarcascades)
TIMED = {
    "haarcascade_frontalface_default": "stumps",
    "haarcascade_frontalface_alt2": "trees",
    "haarcascade_lefteye_2splits": "tilted trees",
    "lbpcascade_frontalface": "LBP",  # only with --cascades: the wheel has none
}
FACE = STOCK / "haarcascade_frontalface_default.xml"


def read_photos(data, count):
    """RGB photos from VOCUS_DATA, or those that come with scikit-image."""
    if data is None:
        return [samples.astronaut(), samples.coffee(), samples.chelsea(), samples.rocket()][:count]
    return [vocus.read_image(path) for path in sorted((data / "fixations").rglob("*.jpg"))[:count]]


def mosaic(photos, width, height):
    """Photos of 640×480 side by side, so that large images are as rich in detail as small ones."""
    columns, rows = -(-width // 640), -(-height // 480)
    tiles = [cv2.resize(photos[index % len(photos)], (640, 480)) for index in range(columns * rows)]
    whole = np.vstack([np.hstack(tiles[row * columns : (row + 1) * columns]) for row in range(rows)])
    return np.ascontiguousarray(whole[:height, :width])


def both(path):
    return vocus.Cascade.load(path), cv2.CascadeClassifier(str(path))


def agreement(paths, photos, trials):
    """Random photos, sizes and settings for each cascade."""
    rng, totals = np.random.default_rng(0), {"raw": np.zeros(3, int), "grouped": np.zeros(3, int)}
    for cascade, peer in map(both, paths):
        for _ in range(trials):
            photo, zoom = photos[rng.integers(len(photos))], rng.uniform(0.25, 0.8)
            image = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            factor, side = float(rng.choice([1.05, 1.1, 1.2, 1.41])), int(rng.choice([0, 0, 30, 45]))
            least, most = (side, side), (int(rng.choice([0, 0, 90])),) * 2
            for name, neighbors in (("raw", 0), ("grouped", int(rng.integers(1, 4)))):
                theirs = peer.detectMultiScale(image[..., ::-1].copy(), factor, neighbors, 0, least, most)
                expected = sorted([x, y, x + w, y + h] for x, y, w, h in np.reshape(theirs, (-1, 4)).tolist())
                found = cascade.detect(
                    image, scale_factor=factor, min_neighbors=neighbors, min_size=least, max_size=most
                )
                totals[name] += 1, len(expected), sorted(found.xyxy.tolist()) == expected
    header = ["Boxes", "Cascades", "Scans", "Boxes from OpenCV", "Scans with identical boxes"]
    print_table(header, [[name, len(paths), *counts.tolist()] for name, counts in totals.items()])


def speed(paths, photos, sizes, rounds):
    for path in (path for stem in TIMED for path in paths if path.stem == stem):
        (cascade, peer), name, kind = both(path), path.stem.partition("_")[2], TIMED[path.stem]
        for size in sizes:
            image = mosaic(photos, *size)
            (theirs,) = race(partial(peer.detectMultiScale, image[..., ::-1].copy()), rounds=min(rounds, 2))
            one, two = race(
                *(partial(cascade.detect, image, threads=count) for count in (1, 2)), rounds=rounds
            )
            yield f"{name} ({kind})", "{}×{}".format(*size), theirs * 1e3, one * 1e3, theirs / one, one / two


def regions(photos, rounds):
    cascade, image = vocus.Cascade.load(FACE), mosaic(photos, 1920, 1080)
    (whole,) = race(partial(cascade.detect, image, max_size=100), rounds=min(rounds, 3))
    yield "The whole image", 100.0, whole * 1e3, 100.0
    for side in (400, 100, 25):
        corners = np.array([[100, 100], [760, 100], [1400, 100], [400, 600], [1100, 600]])
        scan = partial(cascade.detect, image, max_size=100, regions=np.hstack([corners, corners + side]))
        (part,) = race(scan, rounds=rounds)
        yield f"Five of {side}×{side}", 500 * side**2 / image[..., 0].size, part * 1e3, 100 * part / whole


def foci(photos, rounds):
    cascade, seconds = vocus.Cascade.load(FACE), np.zeros(3)
    for photo in photos:
        image = cv2.resize(photo, (800, 600))
        peaks = vocus.search(image, foci=5).peak
        around = (vocus.Regions(np.hstack([peaks - reach, peaks + reach])) for reach in (0, 30))
        scans = (partial(cascade.classify, image, some) for some in around)
        seconds += race(partial(cascade.detect, image), *scans, rounds=min(rounds, 3))
    for name, total in zip(("Exhaustive", "Five bare peaks", "Five boxes of 60×60"), seconds, strict=True):
        yield name, total / len(photos) * 1e3, seconds[0] / total


def grouping(counts):
    rng = np.random.default_rng(0)
    for count in counts:
        centers = rng.integers(0, 20 * int(count**0.5), (count // 20, 2)).repeat(20, axis=0)
        sides = np.rint(24 * 1.1 ** rng.integers(0, 4, (count, 1))).astype(np.int64)
        hits = np.hstack([centers + rng.integers(0, 8, (count, 2)), sides, sides])
        (ours,) = race(partial(group, hits, np.zeros(count), 3), rounds=2)
        theirs = (
            race(partial(cv2.groupRectangles, hits, 3, 0.2), rounds=1)[0] * 1e3 if count <= 10_000 else ""
        )
        yield f"{count:,}", theirs, ours * 1e3


def first_calls():
    """A new process that loads a cascade and detects: with an empty compilation cache, then a filled one."""
    code = "import sys, numpy, vocus; vocus.Cascade.load(sys.argv[1]).detect(numpy.eye(99, dtype='u1'))"
    with tempfile.TemporaryDirectory() as cache:
        for name in ("First process ever, with compiling", "Any later process"):
            start, command = time.perf_counter(), [sys.executable, "-c", code, FACE]
            subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
            yield name, "", (time.perf_counter() - start) * 1e3


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--cascades", type=Path, help="a folder of more XML files to compare on")
    options = arguments.parse_args()
    quick, rounds = options.quick, 1 if options.quick else 7
    cv2.setNumThreads(1)
    vocus.set_threads(1)
    photos = read_photos(options.data, 1 if quick else 12)
    paths = sorted(STOCK.glob("*.xml")) + (sorted(options.cascades.glob("*.xml")) if options.cascades else [])
    agreement(paths[: 2 if quick else None], photos, 1 if quick else 8)
    sizes = [(160, 120)] if quick else [(160, 120), (640, 480), (1920, 1080)]
    header = ["Cascade", "Image", "OpenCV, ms", "vocus, ms", "Times faster", "Gain from a second thread"]
    print_table(header, speed(paths, photos, sizes, rounds))
    print_table(["Regions", "Area, %", "ms", "Time, %"], regions(photos, rounds))
    print_table(["Scan", "ms", "Times faster"], foci(photos, rounds))
    print_table(["Hits", "OpenCV, ms", "vocus, ms"], grouping([100] if quick else [100, 10_000, 1_000_000]))
    path = str(FACE)
    theirs, ours = race(
        partial(cv2.CascadeClassifier, path), partial(vocus.Cascade.load, path), rounds=rounds
    )
    starts = [["Loading the XML", theirs * 1e3, ours * 1e3], *([] if quick else first_calls())]
    print_table(["Start", "OpenCV, ms", "vocus, ms"], starts)


if __name__ == "__main__":
    main()
