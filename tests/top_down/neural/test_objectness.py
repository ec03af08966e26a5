"""The shipped objectness network, on shapes that it was not trained on."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from vocus.core.boxes import iou
from vocus.core.progress import silent
from vocus.imaging.octaves import Octaves
from vocus.top_down.neural.crops import Cropping
from vocus.top_down.neural.features import CROP_LENGTH, UNIT
from vocus.top_down.neural.learning.augmentation import jittered
from vocus.top_down.neural.objectness import OUTPUT_UNIT, Objectness
from vocus.top_down.neural.pretrained import pretrained_trunk, world
from vocus.top_down.neural.regression import changed
from vocus.top_down.neural.trunk import network_of

BOX = (70, 60, 150, 130)


def test_it_is_a_perceptron():
    features = np.random.default_rng(0).normal(0, UNIT / CROP_LENGTH**0.5, (7, CROP_LENGTH)).astype(np.int16)
    values = [features.astype(float)]
    for weights, factors in world().objectness:
        inputs = values[-1].clip(0) if len(values) > 1 else values[0]
        values.append(inputs @ weights.T * factors[:, 0] + factors[:, 1])
    guess = Objectness(world().objectness)(features)
    np.testing.assert_allclose(guess.outline, values[1].clip(0) / OUTPUT_UNIT, atol=0.001)
    np.testing.assert_allclose(guess.tightness, (values[3][:, 0] / OUTPUT_UNIT).clip(0, 1), atol=0.003)
    np.testing.assert_allclose(guess.changes, values[3][:, 1:] / OUTPUT_UNIT, atol=0.003)


@pytest.mark.usefixtures("network")
@pytest.mark.parametrize("side", [64, 96])
@pytest.mark.parametrize(
    ("shape", "gain", "correlation"),
    [("ellipse", 0.2, 0.9), ("rectangle", 0.03, 0.5)],  # a crop shows little of what lies around a rectangle
)
def test_it_moves_boxes_onto_an_unknown_object_and_prefers_tight_ones(shape, gain, correlation, side):
    random = np.random.default_rng(0)
    picture = Image.fromarray(random.integers(90, 130, (20, 22, 3), np.uint8)).resize((220, 200))
    getattr(ImageDraw.Draw(picture), shape)(BOX, (220, 170, 60))
    truth, network = np.array([BOX], float), network_of(pretrained_trunk(None, silent))
    boxes = jittered(truth.repeat(60, 0), np.full((60, 1), 0.13), random)
    guess = network.objectness(Cropping(side, 8 / 7).features(network, Octaves(np.asarray(picture)), boxes))
    before, after = (iou(some, truth)[:, 0] for some in (boxes, changed(boxes, guess.changes)))
    assert after.mean() > before.mean() + gain
    assert np.corrcoef(guess.tightness, before)[0, 1] > correlation
