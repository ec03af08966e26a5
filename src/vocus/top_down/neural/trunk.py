"""The frozen network that turns pixels into feature maps: MobileNetV4-Conv-Small without its head.

Its architecture (Qin et al. 2024, arXiv:2404.10518) is fixed here, and a target stores only its numbers.
After each of three stages, a projection decorrelates the map's channels and drops the weakest ones. The
objectness network is the same for all targets too, so its numbers are stored with these.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

import msgspec
import numpy as np

from vocus.core.stored import numbers_in
from vocus.kernels.arrays import Array
from vocus.top_down.neural.features import CHANNELS, CROP_LENGTH
from vocus.top_down.neural.layers import Layer, Quantized, Sequential
from vocus.top_down.neural.objectness import LAYERS, Objectness

ONE = 128  # the integer that stands for an activation of 1

# Inverted bottlenecks: the first depthwise filter's side, the inner channels and the second filter's side.
_BLOCKS = (
    [(5, 192, 5), (0, 192, 3), (0, 192, 3), (0, 192, 3), (0, 192, 3), (3, 384, 0)],
    [(3, 576, 3), (5, 512, 5), (0, 512, 5), (0, 384, 5), (0, 512, 3), (0, 512, 3)],
)
WIDTHS = (64, 96, 128)  # of each stage's output


def _bottlenecks(stage: int) -> Iterator[tuple[str, Layer]]:
    for index, (first, inner, second) in enumerate(_BLOCKS[stage - 1]):
        parts = {
            "dw_start": Layer(WIDTHS[stage - (index == 0)], first, depthwise=True, saves=True),
            "pw_exp": Layer(inner, relu=True, saves=not first),
            "dw_mid": Layer(inner, second, 1 if index else 2, depthwise=True, relu=True),
            "pw_proj": Layer(WIDTHS[stage], adds=index > 0),
        }
        yield from ((f"blocks.{stage + 1}.{index}.{name}", one) for name, one in parts.items() if one.side)


# By the names that the published weights have.
STAGES = (
    {
        "stem": Layer(32, 3, 2, relu=True),
        "blocks.0.0": Layer(32, 3, 2, relu=True),
        "blocks.0.1": Layer(32, relu=True),
        "blocks.1.0": Layer(96, 3, 2, relu=True),
        "blocks.1.1": Layer(WIDTHS[0], relu=True),
    },
    dict(_bottlenecks(1)),
    dict(_bottlenecks(2)),
)


class Trunk(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `Quantized` numbers of the layers, the projections and objectness, in little-endian bytes."""

    weights: bytes
    factors: bytes

    def __post_init__(self) -> None:
        self.layers()

    @classmethod
    def of(cls, layers: Sequence[Quantized]) -> Trunk:
        """The inverse of `layers`."""
        weights = b"".join(one.weights.astype("<i2").tobytes() for one in layers)
        return cls(weights, b"".join(one.factors.astype("<f4").tobytes() for one in layers))

    def layers(self) -> list[Quantized]:
        """The numbers of each layer."""
        convolutions = _shapes([layer for stage in STAGES for layer in stage.values()], 4)
        projections = zip(CHANNELS, WIDTHS, strict=True)
        outputs, lengths = np.array([*convolutions, *projections, *_shapes(LAYERS, CROP_LENGTH)]).T
        weights = numbers_in("weights", self.weights, "<i2", (outputs @ lengths,))
        factors = numbers_in("factors", self.factors, "<f4", (outputs.sum(), 2))
        pairs = np.split(weights, np.cumsum(outputs * lengths)[:-1]), np.split(factors, outputs.cumsum()[:-1])
        return [Quantized(flat.reshape(len(own), -1), own) for flat, own in zip(*pairs, strict=True)]


def _shapes(layers: Sequence[Layer], inputs: int) -> Iterator[tuple[int, int]]:
    """The shapes of the weights of layers that follow each other."""
    for layer in layers:
        yield layer.outputs, layer.side**2 * (1 if layer.depthwise else inputs)
        inputs = layer.outputs


class Network:
    """A trunk that is ready to run. Targets with the same trunk share one, from `network_of`."""

    def __init__(self, layers: Sequence[Quantized]) -> None:
        numbers = iter(layers)
        self._stages = [Sequential([*one.values()], [next(numbers) for _ in one]) for one in STAGES]
        self._projections = [
            Sequential([Layer(len(own.weights))], [own]) for own in islice(numbers, len(STAGES))
        ]
        self.objectness = Objectness(list(numbers))

    def __call__(self, batch: Array) -> list[Array]:
        """The int16 maps (images, rows, columns, channels) at each of `STRIDES`, of a batch from `inputs`."""
        maps = []
        for stage, projection in zip(self._stages, self._projections, strict=True):
            batch = stage(batch)
            maps.append(projection(batch))
        return maps


@lru_cache(maxsize=4)
def network_of(trunk: Trunk) -> Network:
    """The trunk's network."""
    return Network(trunk.layers())
