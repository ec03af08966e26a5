"""Damage vec files at random; each must be refused with a VocusError, or train cleanly.

Run as `python -m tests.labels.vec_fuzz ROUNDS` with NUMBA_BOUNDSCHECK=1 and a NUMBA_CACHE_DIR of its own.
It prints how many files were trained on and how many refused.
"""

import struct
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.cascade.training.made import draw_ring, ground
from vocus.cascade.training.train import train_cascade
from vocus.errors import VocusError
from vocus.labels.formats.opencv import read_vec

NUMBERS = [0, 1, -1, 2, 15, 16, 20, 60, 120, 240, 241, 481, 2**20, 2**20 + 1, 2**31 - 1, -(2**31)]


def ring_patches(count=12, width=20, height=12):
    rng = np.random.default_rng(0)
    patches = np.array([ground(rng, (24, 24))[:height, :width] for _ in range(count)])
    for patch in patches:
        draw_ring(patch, (width / 2, height / 2), height / 2)
    return patches


def vec_bytes(patches, count=None):
    records = b"".join(b"\0" + patch.astype("<i2").tobytes() for patch in patches)
    return struct.pack("<iihh", count or len(patches), patches[0].size, 0, 0) + records


def damage(data, rng):
    at, kind = int(rng.integers(len(data))), rng.integers(6)
    if kind < 2:
        return data[: 4 * kind] + struct.pack("<i", rng.choice(NUMBERS)) + data[4 * kind + 4 :]
    if kind == 2:
        return data[:at] + rng.bytes(1) + data[at + 1 :]
    if kind == 3:
        return data[: rng.choice([at, at % 13, 12 + at // 481 * 481])]
    if kind == 4:
        return data[:at] + rng.bytes(int(rng.integers(1, 9))) + data[at:]
    return vec_bytes(rng.integers(0, rng.choice([1, 2, 256]), (rng.integers(1, 4), *rng.integers(1, 25, 2))))


def main(rounds):
    rng, trained, clean = np.random.default_rng(0), 0, vec_bytes(ring_patches())
    options = {"stages": 1, "positives": 20, "negatives": 20, "features": 20, "max_trees": 3, "on_note": len}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "damaged.vec"
        for _ in range(rounds):
            path.write_bytes(damage(clean, rng))
            try:
                samples = read_vec(path, [None, (20, 12), (4, 60)][rng.integers(3)])
                window = samples[0].image.shape[::-1]
                train_cascade(samples, window=window, backgrounds=[ground(rng, (66, 30))], **options)
                trained += 1
            except VocusError:
                pass
    sys.stdout.write(f"{trained} {rounds - trained}\n")


if __name__ == "__main__":
    main(int(sys.argv[1]))
