"""A neural target as version 2 of the format wrote it must keep loading, and give the same foci.

The sample was learned on a trunk of seeded numbers, which this test puts back: the pretrained weights are
not ours to ship. Never make it again. A changed layout needs a migration, and changed features a new name.
"""

import base64
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import vocus
from vocus.top_down.neural.features import CHANNELS, CROP_LENGTH
from vocus.top_down.neural.layers import Quantized
from vocus.top_down.neural.trunk import STAGES, WIDTHS, Trunk

STORED = Path(__file__).parents[2] / "stored"

# The first focus as x1 y1 x2 y2 score, by the source of the proposals.
FOCI = {"all": [208.28, 111.53, 237.54, 141.56, 1.581], "dense": [207.23, 112.79, 239.52, 139.59, 1.259]}


def seeded_trunk():
    """Weights from a hash, which no version of NumPy changes, at a scale that keeps the maps' strength."""
    shapes, inputs = [], 4
    for layer in (layer for stage in STAGES for layer in stage.values()):
        gain = 0.1 if layer.adds else 2 if layer.relu else 1
        shapes.append((layer.outputs, layer.side**2 * (1 if layer.depthwise else inputs), gain))
        inputs = layer.outputs
    shapes += zip(CHANNELS, WIDTHS, (1, 1, 1), strict=True)
    shapes += [(128, CROP_LENGTH, 1), (64, 128, 2), (5, 64, 1)]  # objectness
    layers = []
    for number, (outputs, length, gain) in enumerate(shapes):
        values = np.frombuffer(hashlib.shake_128(bytes([number])).digest(outputs * length), np.int8)
        factors = np.full((outputs, 2), (np.sqrt(gain / length) / 74, 0), np.float32)
        layers.append(Quantized(values.reshape(outputs, length), factors))
    return Trunk.of(layers)


def stored_target(**changes):
    document, trunk = json.loads((STORED / "v2" / "target-neural.json").read_bytes()), seeded_trunk()
    for name, checksum in document["method"]["trunk"].items():
        assert hashlib.sha256(getattr(trunk, name)).hexdigest() == checksum, "the trunk's layout has changed"
        document["method"]["trunk"][name] = base64.b64encode(getattr(trunk, name)).decode()
    document["method"] |= changes
    return vocus.Target.from_json(json.dumps(document).encode())


@pytest.mark.parametrize(("source", "changes"), [("all", {}), ("dense", {"templates": [], "sure": None})])
def test_the_stored_target_finds_what_it_found(source, changes):
    found = vocus.search(vocus.read_image(STORED / "v1" / "desk.jpg"), stored_target(**changes), foci=1)
    assert found.xyxy[0].tolist() == pytest.approx(FOCI[source][:4], abs=0.5)
    assert found.score[0] == pytest.approx(FOCI[source][4], abs=0.02)
