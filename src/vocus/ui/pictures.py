"""What the browser gets to see. Pictures are always encoded anew: upright, and in a format it knows."""

import math
from typing import Any

import simplejpeg

from vocus.core.examples import Example
from vocus.draw.notebook import data_address
from vocus.draw.overlays import colored, heat_levels
from vocus.imaging.pixels import as_rgb
from vocus.io.frames import Shape
from vocus.kernels.arrays import Array
from vocus.top_down.display import template_pictures
from vocus.top_down.learn import learn
from vocus.top_down.paper.weights import Weights
from vocus.top_down.search import explain
from vocus.ui.catalog import Shot
from vocus.ui.copies import reduced
from vocus.ui.session import Session
from vocus.ui.teaching import Taught

_HEAT_SIDE, _MAP_SIDE = 640, 160
_FOCI = 5
_MOST_WEIGHED = 20  # pictures that the papers' weights are learned from


def jpeg(session: Session, shot: Shot, side: int, mode: str = "") -> bytes:
    """One mode of a picture, halved until its longer side is at most `side`."""

    def reduction(shape: Shape) -> int:
        return 1 << max(math.ceil(math.log2(max(shape) / side)), 0)

    copy = session.copy(shot)  # saves decoding it twice, which in a video is slow
    shape = copy.size[::-1]
    pixels = copy.kept.planes.get(mode, copy.kept.image)
    if copy.factor > reduction(shape):
        pixels = session.catalog.frame(shot, reduction).image
    return bytes(simplejpeg.encode_jpeg(as_rgb(reduced(pixels, shape, reduction).kept.image), quality=88))


class Reasons:
    """Why attention goes where it does."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._weighed: tuple[Taught | None, dict[str, float]] = None, {}

    def saliency(self, shot: Shot, top_down: float) -> dict[str, Any]:
        """The map that the foci come from at this top-down factor, and the first of them."""
        copy, scene = self._session.opened(shot)
        taught = self._session.survey.taught
        attention = explain(scene, taught and taught.target, foci=_FOCI, top_down=top_down)
        return {
            "heat": _heat(attention.saliency, scene.shape, _HEAT_SIDE),
            "foci": attention.foci.transformed(copy.scale).xyxy.tolist(),
        }

    def maps(self, shot: Shot) -> dict[str, Any]:
        """The feature and conspicuity maps with the papers' weight for each, and the templates."""
        scene = self._session.opened(shot)[1]
        taught = self._session.survey.taught
        weights, method = (self._weights(taught), taught.target.method) if taught else ({}, None)
        return {
            "maps": [
                {"name": name, "picture": _heat(values, scene.shape, _MAP_SIDE), "weight": weights.get(name)}
                for name, values in scene.maps.items()
            ],
            "templates": [
                {"name": mode, "picture": data_address(picture)}
                for mode, picture in template_pictures(method).items()
            ],
            "facts": method.describe() if method else [],
        }

    def _weights(self, taught: Taught) -> dict[str, float]:
        if self._weighed[0] is not taught:
            boxed = [Example(one.source, one.boxes) for one in taught.examples if len(one.boxes)]
            method = learn(boxed[:_MOST_WEIGHED], method="paper", select=False).method
            assert isinstance(method, Weights)
            self._weighed = taught, dict(zip(method.maps, method.weights, strict=True))
        return self._weighed[1]


def _heat(values: Array, shape: Shape, side: int) -> str:
    width, height = (max(round(length * side / max(shape)), 1) for length in shape[::-1])
    return data_address(colored(heat_levels(values, (width, height))))
