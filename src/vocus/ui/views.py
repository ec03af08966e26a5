"""Pictures for the browser. They are always encoded anew: upright, and in a format that it knows."""

from typing import Any

import numpy as np
import simplejpeg
from PIL import Image

from vocus.draw.notebook import data_address
from vocus.draw.overlays import colored, heat_levels
from vocus.imaging.pixels import as_rgb
from vocus.io.frames import Shape
from vocus.kernels.arrays import Array, Pixels
from vocus.top_down.search import explain
from vocus.ui.catalog import Shot
from vocus.ui.marks import Box
from vocus.ui.session import TeachingSession

_HEAT_SIDE, _MAP_SIDE, _CROP_SIDE = 640, 160, 128
_CONTEXT = 1.3  # a crop's side over its box's longer one
_FOCI = 5


def jpeg(session: TeachingSession, shot: Shot, side: int, mode: str = "") -> bytes:
    """One mode of a picture, reduced until its longer side is at most `side`."""
    scene = session.picture(shot, side // 2).scene
    pixels = scene.planes.get(mode, scene.image)
    if (factor := -(-max(scene.shape) // side)) > 1:
        pixels = np.asarray(Image.fromarray(pixels).reduce(factor))
    return bytes(simplejpeg.encode_jpeg(as_rgb(pixels), quality=88))


def crop(image: Pixels, box: Box) -> dict[str, Any]:
    """A small square picture around a box, and where the box lies in it, in shares of its side."""
    corners = np.reshape(box, (2, 2))
    side = max(round(_CONTEXT * np.ptp(corners, axis=0).max()), 1)
    x, y = (corners.mean(0) - side / 2).round().astype(int).tolist()
    square = Image.fromarray(image).crop((x, y, x + side, y + side))
    return {
        "picture": data_address(square.resize((_CROP_SIDE, _CROP_SIDE), Image.Resampling.BICUBIC)),
        "inner": ((corners - (x, y)) / side).ravel().tolist(),
    }


def bottom_up(session: TeachingSession, shot: Shot, top_down: float, with_maps: bool) -> dict[str, Any]:
    """The saliency map with the target blended in by `top_down`, its first foci, and the feature maps."""
    picture, taught = session.picture(shot), session.worker.round.taught
    scene = picture.scratch_scene()
    attention = explain(scene, taught.target if taught and top_down else None, foci=_FOCI, top_down=top_down)
    maps = scene.maps.items() if with_maps else ()
    return {
        "heat": _heat(attention.saliency, scene.shape, _HEAT_SIDE),
        "foci": attention.foci.transformed(picture.scale).xyxy.tolist(),
        "maps": [{"name": name, "picture": _heat(values, scene.shape, _MAP_SIDE)} for name, values in maps],
    }


def _heat(values: Array, shape: Shape, side: int) -> str:
    width, height = (max(round(length * side / max(shape)), 1) for length in shape[::-1])
    return data_address(colored(heat_levels(values, (width, height))))
