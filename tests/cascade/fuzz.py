"""Damage cascade files at random; each must be refused with a FileError, or scan cleanly.

Run as `python -m tests.cascade.fuzz ROUNDS` with NUMBA_BOUNDSCHECK=1 and a NUMBA_CACHE_DIR of its own.
It prints how many files were scanned and how many refused.
"""

import random
import re
import sys

import numpy as np

from tests.cascade.made import KINDS, old_xml, picture, random_cascade
from vocus import Cascade, Regions, Scene
from vocus.errors import FileError
from vocus.imaging.bilinear import resize_part

NUMBERS = (
    b"0 1 -1 2 3 5 -2 9 11 12 13 16 31 48 0.5 1024 1025 2147483647 -2147483648 4294967296 3e38 1e999 nan"
)


def damage(data, rng):
    pattern, replacements = rng.choices(
        [
            (rb"(?<=[> ])-?\d[\d.e+-]*", [*NUMBERS.split(), b"", b"1 1"]),
            (rb"(?<=<width>)\d+|(?<=<height>)\d+|(?<=<tilted>)\d", NUMBERS.split()),
            (rb"<(\w+)>[^<]*</\1>", [b"", rb"\g<0>\g<0>", rb"<\1/>", rb"<_>\g<0></_>"]),
            (rb"(?s)<(stages|features|trees|weakClassifiers|rects)>.*?</\1>", [rb"<\1/>", rb"<\1><_/></\1>"]),
            (rb"(?s).{1,40}", [b"", b"\0", b"\xff", b"<", b"<!--", b"&a;"]),
        ],
        weights=[8, 2, 2, 1, 1],
    )[0]
    places = list(re.finditer(pattern, data))
    if not places:
        return data
    place = rng.choice(places)
    return data[: place.start()] + place.expand(rng.choice(replacements)) + data[place.end() :]


def use(cascade, scene, rng):
    cascade.detect(scene, scale_factor=1.6, threads=1)
    x, y, side = rng.uniform(-20, scene.shape[1]), rng.uniform(-20, scene.shape[0]), rng.choice([0, 15, 40])
    cascade.classify(scene, Regions([x, y, x + side, y + side]))
    assert Cascade.from_xml(cascade.to_xml()).window == cascade.window


def bounds_are_checked():
    try:
        resize_part(Scene(picture(0)).image, (9, 9), (0, 0, 9, 1), np.empty(99, np.uint8)[:9], 0, 9)
    except IndexError:
        return True
    return False


def main(rounds):
    assert bounds_are_checked()
    rng = random.Random(0)
    cascades = [
        random_cascade(0, kind, stage_sizes=(2, 2), edge_threshold=edges)
        for kind in KINDS
        for edges in (None, 99)
    ]
    files = [cascade.to_xml() for cascade in cascades] + [old_xml(cascade) for cascade in cascades[:6:2]]
    shapes = [(10, 12), (33, 47), (14, 290), (160, 15), (40, 64)]
    scenes = [Scene(np.dstack([picture(1, shape)] * 3)) for shape in shapes] + [Scene(picture(2, (145, 280)))]
    scanned = 0
    for _ in range(rounds):
        data = rng.choice(files)
        for _ in range(rng.randint(1, 3)):
            data = damage(data, rng)
        try:
            cascade = Cascade.from_xml(data)
        except FileError:
            continue
        use(cascade, rng.choice(scenes), rng)
        scanned += 1
    sys.stdout.write(f"{scanned} {rounds - scanned}\n")


if __name__ == "__main__":
    main(int(sys.argv[1]))
