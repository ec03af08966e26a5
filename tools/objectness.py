"""Train the objectness network on generated scenes, and write the table that comes with the package.

    python tools/objectness.py src/vocus/top_down/neural/objectness.npz

It needs OpenCV and PyTorch, and takes about five minutes on one core. Beside a crop's tightness and the
changes of its box, the network learns the object's mask. That output is dropped, but it makes the hidden
layer describe outlines. Targets store their own copy of the numbers, so they may be made again.
"""

import sys
from itertools import pairwise

import numpy as np
import torch
from generated_scenes import Scenes

from vocus.core.boxes import iou, sides
from vocus.core.progress import silent
from vocus.imaging.octaves import Octaves
from vocus.top_down.neural.crops import EVENING, Cropping
from vocus.top_down.neural.features import CROP_LENGTH, UNIT, crop_features
from vocus.top_down.neural.inputs import as_input, patches_of
from vocus.top_down.neural.layers import Quantized
from vocus.top_down.neural.learning.augmentation import jittered, random_tones
from vocus.top_down.neural.objectness import LAYERS, OUTPUT_UNIT
from vocus.top_down.neural.pretrained import pretrained_trunk
from vocus.top_down.neural.regression import changes_to, within
from vocus.top_down.neural.trunk import network_of

SCENES, CROPS = 16_000, 16  # in all; of each scene
SPREADS = (0.04, 0.08, 0.13, 0.2, 0.35)
MISSED, NEAR, MATCHED = 0.2, 0.25, 0.85  # IoUs: a tightness of 0, a box worth correcting, a tightness of 1
MASK_SIDE = 8
GAIN = 30 / UNIT  # brings features to about the strength that the initial weights expect
EPOCHS, BATCH = 10, 512


def crops_of(scene, network, random):
    """Features of crops around a scene's objects, and for each its IoU, changes and mask in one row."""
    picture, owners, truth, numbers = scene
    some = truth[random.integers(len(truth), size=CROPS)]
    boxes = within(jittered(some, random.choice(SPREADS, (CROPS, 1)), random), owners.shape)
    overlaps, side = iou(boxes, truth), random.choice([64, 64, 96])
    nearest = overlaps.argmax(1)
    aspects = np.divide(*sides(truth[nearest]).T) * random.lognormal(0, 0.24, CROPS)
    poses = np.vstack(
        [Cropping(side, aspect).poses(box[None]) for aspect, box in zip(aspects, boxes, strict=True)]
    )
    patches = patches_of(Octaves(picture), poses, (side, side))
    features = crop_features(network(as_input(patches, CROPS, random_tones(CROPS, random), EVENING)))

    steps = (np.arange(2 * MASK_SIDE) + 0.5) / (2 * MASK_SIDE) - 0.5
    places = (poses[:, :2, None] + poses[:, 2:4, None] * steps).astype(int)
    x, y = (places[:, axis].clip(0, owners.shape[1 - axis] - 1) for axis in (0, 1))
    masks = owners[y[:, :, None], x[:, None]] == numbers[nearest, None, None]
    masks = masks.reshape(CROPS, MASK_SIDE, 2, MASK_SIDE, 2).mean((2, 4)).reshape(CROPS, -1)
    return features, np.column_stack(
        [overlaps.max(1), changes_to(boxes, truth[nearest]).clip(-0.9, 0.9), masks]
    )


def loss_of(outputs, goals):
    tightness, near = ((goals[:, 0] - MISSED) / (MATCHED - MISSED)).clip(0, 1), goals[:, :1] > NEAR
    changes = torch.nn.functional.smooth_l1_loss(outputs[:, 1:5], goals[:, 1:5], reduction="none", beta=0.1)
    masks = (outputs[:, 5:] - goals[:, 5:]) ** 2
    return ((outputs[:, 0] - tightness) ** 2).mean() + 2 * (near * changes).mean() + 2 * (near * masks).mean()


def trained(features, goals):
    """The (weights, biases) of each layer, for features that were multiplied by `GAIN`."""
    widths = [CROP_LENGTH, LAYERS[0].outputs, LAYERS[1].outputs, goals.shape[1]]
    layers = [torch.nn.Linear(*pair) for pair in pairwise(widths)]
    model = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 3e-3, EPOCHS * len(goals) // BATCH, pct_start=0.1
    )
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(goals)).view(-1, BATCH):
            loss = loss_of(model(features[rows] * GAIN), goals[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    return [(layer.weight.detach().numpy(), layer.bias.detach().numpy()) for layer in layers]


def quantized(layers, features):
    """In fixed point. Each hidden layer is scaled so that it varies by 1, and keeps 8 bits of its weights."""
    values, before = features * GAIN, 1 / GAIN  # `before` is the integer that stands for 1 in a layer's input
    for (weights, biases), layer in zip(layers, LAYERS, strict=True):
        values = np.maximum(values @ weights.T + biases, 0)
        after = OUTPUT_UNIT / (np.sqrt(values.var(0).sum()) if layer.relu else 1)
        weights, biases = weights[: layer.outputs] * after / before, biases[: layer.outputs] * after
        steps = abs(weights).max(1) / 127
        factors = np.column_stack([steps, biases]).astype(np.float32)
        yield Quantized(np.round(weights / steps[:, None]).astype(np.int8), factors)
        before = after


def main(output):
    torch.manual_seed(0)
    random, network = np.random.default_rng(0), network_of(pretrained_trunk(None, silent))
    scenes = Scenes(random)
    crops = [crops_of(scenes(), network, random) for _ in range(SCENES)]
    features, goals = map(np.concatenate, zip(*crops, strict=True))
    layers = quantized(trained(torch.from_numpy(features), torch.from_numpy(goals).float()), features[:4096])
    table = {f"{name}{i}": part for i, one in enumerate(layers) for name, part in one._asdict().items()}
    np.savez_compressed(output, **table)


if __name__ == "__main__":
    main(*sys.argv[1:])
