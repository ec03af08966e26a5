"""Measure the trunk's features over everyday photos, and write the table that comes with the package.

    python tools/world_table.py FOLDER_OF_PHOTOS src/vocus/top_down/neural/world.npz

The shipped table comes from 60 photos of the OSIE set (Xu, Jiang, Wang, Kankanhalli and Zhao 2014,
github.com/NUS-VIP/predicting-human-gaze-beyond-pixels, MIT license). It holds means, principal axes and
cluster centers, and no picture. Targets store their own copy of what they use, so it may be made again;
if the axes change, run objectness.py after it.
"""

import sys
from pathlib import Path

import numpy as np

import vocus
from vocus.core.progress import silent
from vocus.imaging.octaves import Octaves
from vocus.top_down.neural.crops import EVENING, as_samples
from vocus.top_down.neural.features import CHANNELS, UNIT, crop_features
from vocus.top_down.neural.inputs import as_input, patches_of
from vocus.top_down.neural.layers import Quantized
from vocus.top_down.neural.pretrained import published_layers, weights_file, world
from vocus.top_down.neural.trunk import WIDTHS, Network

CROPS, CLUSTERS = 32, 256  # of each photo at each side; in all
WHITENING = 0.5  # full whitening makes weak axes, which are mostly noise, as loud as strong ones
LENGTH = 2048  # of a usual cell's vector, well within 16 bits


def crops_of(photos):
    random = np.random.default_rng(0)
    for path in photos:
        image = vocus.read_image(path)
        octaves, size = Octaves(image), np.array(image.shape[1::-1])
        for side in (64, 96):
            lengths = size.min() * np.exp(random.uniform(-3, -0.4, (CROPS, 1))).repeat(2, 1)
            poses = np.hstack([size * random.uniform(0.15, 0.85, (CROPS, 2)), lengths, np.zeros((CROPS, 1))])
            yield as_input(patches_of(octaves, poses, (side, side)), CROPS, evening=EVENING)


def projection(cells, channels):
    mean = cells.mean(0)
    variances, axes = np.linalg.eigh(np.cov(cells.T))
    weights = (axes * (variances + 0.05 * variances.mean()) ** (-WHITENING / 2)).T[::-1][:channels]
    weights *= LENGTH / np.sqrt((((cells - mean) @ weights.T) ** 2).sum(1).mean())
    return Quantized.of(weights, -weights @ mean)


def cluster_centers(vectors):
    """Spherical k-means."""
    centers = vectors[np.random.default_rng(0).permutation(len(vectors))[:CLUSTERS]]
    for _ in range(10):
        members = (centers @ vectors.T).argmax(0) == np.arange(CLUSTERS)[:, None]
        centers = members.astype(np.float32) @ vectors + 1e-3 * centers
        centers *= UNIT / np.linalg.norm(centers, axis=1, keepdims=True)
    return centers


def main(folder, output):
    layers, batches = published_layers(weights_file(silent)), list(crops_of(sorted(Path(folder).iterdir())))
    plain = Network(
        [*layers, *(Quantized.of(np.eye(width), np.zeros(width)) for width in WIDTHS), *world().objectness]
    )
    maps = zip(*map(plain, batches[1::2]), strict=True)
    cells = [np.concatenate(some).reshape(-1, some[0].shape[3]).astype(np.float32) for some in maps]
    projections = list(map(projection, cells, CHANNELS))
    network = Network([*layers, *projections, *world().objectness])
    vectors = np.concatenate([crop_features(network(batch)) for batch in batches]).astype(np.float32)
    table = {f"{name}{i}": part for i, one in enumerate(projections) for name, part in one._asdict().items()}
    np.savez_compressed(output, samples=as_samples(cluster_centers(vectors)), **table)


if __name__ == "__main__":
    main(*sys.argv[1:])
