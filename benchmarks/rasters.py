"""Time and memory of `vocus search` on large rasters, and whether windows find what a whole search finds."""

import json
import os
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image

import vocus
from benchmarks.common import parser, print_table, race
from vocus.core.boxes import sides as sides_of
from vocus.core.metrics import overlap_any
from vocus.demo.scenes import scene

TILE, PERIOD = 256, 1280  # pixels; the period fits no window, so that objects lie on every kind of seam
MOSAIC_SETS, MOSAIC_SIDE = ("aerial-cars", "oil-palms", "pcb-copper"), 18 * TILE
SHIFT = 7  # pixels


def write_repeating(path, image, side):
    """A deflated, tiled GeoTIFF with 10 cm pixels, in which `image` repeats.

    Equal tiles share their bytes, so it is written at once, but costs as much to decode as any other.
    """
    count, across = len(image) // TILE, -(-side // TILE)
    tiles = image.reshape(count, TILE, count, TILE, 3).swapaxes(1, 2).reshape(count**2, -1)
    packed = [zlib.compress(tile.tobytes()) for tile in tiles]
    sizes = np.array([len(one) for one in packed])
    which = np.add.outer(np.arange(across) % count * count, np.arange(across) % count).ravel()
    short, long, double = (3, "<u2"), (4, "<u4"), (12, "<f8")
    tags = {
        256: (long, [side]),
        257: (long, [side]),
        258: (short, [8] * 3),
        259: (short, [8]),
        262: (short, [2]),
        277: (short, [3]),
        322: (short, [TILE]),
        323: (short, [TILE]),
        324: (long, (8 + sizes.cumsum() - sizes)[which]),
        325: (long, sizes[which]),
        33550: (double, [0.1, 0.1, 0]),
        33922: (double, [0, 0, 0, 500_000, 5_400_000, 0]),
        34735: (short, [1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32632]),
    }
    body, entries = b"".join(packed) + bytes(int(sizes.sum()) % 2), b""
    for tag, ((kind, dtype), values) in tags.items():
        data = np.array(values, dtype).tobytes()
        if len(data) > 4:
            body, data = body + data, struct.pack("<I", 8 + len(body))
        entries += struct.pack("<HHI4s", tag, kind, len(values), data)
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory)
    return path


def memory_of(process):
    """Megabytes of a process and its children together, with shared pages counted once."""
    total = 0.0
    with suppress(OSError, IndexError):
        total += int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            total += sum(map(memory_of, children.read_text().split()))
    return total


def run(*words):
    """Seconds, CPU seconds and the most megabytes of one command."""
    before, start, most = os.times(), time.perf_counter(), 0.0
    process = subprocess.Popen([sys.executable, "-m", "vocus", *map(str, words)], stderr=subprocess.DEVNULL)
    while process.poll() is None:
        most = max(most, memory_of(process.pid))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.5)  # reading the memory more often would take a tenth of a core
    if process.returncode:
        raise SystemExit(f"vocus {' '.join(map(str, words))} failed.")
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4]), most


def objects_in(boxes, side):
    """How many of the repeated boxes have their center in the raster."""
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    return int(np.ceil((side - middles) / PERIOD).clip(0).prod(1).sum())


def growth(folder, desk, sides, cores):
    rows, found = [], folder / "found.geojson"
    words = ["-t", folder / "ball.json", "--min-score", "auto", "-o", found, "--force"]
    run("search", write_repeating(folder / "warm.tif", desk.image, 4200), *words)
    for side in sides:
        path, first = write_repeating(folder / "large.tif", desk.image, side), None
        for threads in cores:
            seconds, work, memory = run("search", path, *words, "--threads", threads)
            first, count = first or seconds, len(json.loads(found.read_text())["features"])
            figures = (seconds, work, 1e9 * work / side**2, first / seconds, memory)
            rows.append((f"{side:,}", threads, *figures, count, objects_in(desk.boxes, side)))
    header = ("Side", "Cores", "Seconds", "CPU s", "CPU ns a pixel", "Speed-up", "MB", "Found", "Objects")
    print_table(header, rows)


def in_both(some, others):
    return int(overlap_any(some, others, 0.5).sum())


def agreement(folder, desk, target, sides):
    rows, options = [], {"foci": None, "min_score": target.min_score}
    vocus.set_threads(1)
    for side in sides:
        path, found = write_repeating(folder / "a.tif", desk.image, side), {}

        def windows(path=path, found=found):
            found["windows"] = next(vocus.search_all(path, target, threads=1, **options)).regions

        def whole(path=path, found=found):
            found["whole"] = vocus.search(vocus.Raster(path), target, **options)

        times = race(whole, windows, rounds=1)
        command = run(
            "search", path, "-t", folder / "ball.json", "-n", 1, "--threads", 1, "-f", "-o", folder / "a.csv"
        )
        same = in_both(found["whole"].xyxy, found["windows"].xyxy)
        rows.append((f"{side:,}", len(found["whole"]), len(found["windows"]), same, *times, command[0]))
    header = (
        "Side",
        "Found whole",
        "By `search_all`",
        "In both",
        "Whole, s",
        "`search_all`, s",
        "Command, s",
    )
    print_table(header, rows)


def mosaic(examples):
    """A square of photos in rows, and their boxes."""
    image, boxes, examples, top = Image.new("RGB", (MOSAIC_SIDE,) * 2), [], cycle(examples), 0
    while top < MOSAIC_SIDE:
        left = tallest = 0
        while left < MOSAIC_SIDE:
            photo = Image.fromarray((example := next(examples)).image)
            image.paste(photo, (left, top))
            boxes.append(example.boxes + (left, top) * 2)
            left, tallest = left + photo.width, max(tallest, photo.height)
        top += tallest
    boxes = np.concatenate(boxes)
    return np.asarray(image), boxes[(boxes < MOSAIC_SIDE).all(1)]


def real_agreement(folder, data, method):
    """Beside the windows stands a whole search of the same raster without its first few rows and columns."""
    rows = []
    for name in MOSAIC_SETS:
        lesson, tests = (vocus.read_examples(data / "wide" / name / x) for x in ("teach-1.json", "test.json"))
        target, (image, truth) = vocus.learn(lesson, method=method), mosaic(tests)
        longer = sides_of(np.concatenate([one.boxes for one in lesson])).max(1)
        options = {"foci": None, "min_score": target.min_score, "size": (longer.min() / 2, longer.max() * 2)}
        path = write_repeating(folder / "mosaic.tif", image, MOSAIC_SIDE)
        windows = next(vocus.search_all(path, target, **options)).regions.xyxy
        whole, shifted = (
            vocus.search(image[shift:, shift:], target, **options).xyxy + shift for shift in (0, SHIFT)
        )
        pairs = (whole, windows), (whole, shifted), (truth, whole), (truth, windows)
        rows.append((name, len(truth), len(whole), len(windows), *(in_both(*pair) for pair in pairs)))
    header = ["Mosaic", "Objects", "Found whole", "By windows", "In both", "Whole and shifted"]
    print_table([*header, "Right, whole", "Right, by windows"], rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="appearance")
    arguments.add_argument("--only", choices=["growth", "agreement"])
    arguments.add_argument("--sides", type=int, nargs="+", default=[10_000, 20_000, 40_000])
    arguments.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    given = arguments.parse_args()
    taught, desk = (
        scene(seed, count=count, size=(30, 44), shape=(PERIOD, PERIOD), clutter=200, desk="green")
        for seed, count in ((1, 10), (2, 12))
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        raster = vocus.Raster(write_repeating(folder / "taught.tif", taught.image, PERIOD))
        target = vocus.learn(vocus.Example(raster, taught.boxes, label="ball"), method=given.method)
        target.save(folder / "ball.json")
        if given.only != "growth":
            agreement(folder, desk, target, [PERIOD] if given.quick else [PERIOD, 6 * PERIOD])
            if given.data and not given.quick:
                real_agreement(folder, given.data, given.method)
        if given.only != "agreement":
            growth(
                folder,
                desk,
                [4200] if given.quick else given.sides,
                given.cores[: 1 if given.quick else None],
            )


if __name__ == "__main__":
    main()
