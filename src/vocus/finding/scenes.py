"""Applies one mask and one set of settings to images of any size."""

import math
from typing import Any

import numpy as np
from PIL import Image

from vocus.bottom_up.settings import Settings
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError
from vocus.kernels.arrays import Mask


def prepared(image: Any, mask: Mask | None, settings: Settings | None) -> Scene:
    """The scene of an image or a scan, with the mask scaled to it."""
    scene = as_scene(image)
    if mask is None and settings is None:
        return scene
    if mask is not None and not getattr(scene, "steady", True):
        raise InputError(
            "a full turn's cut moves from scan to scan. Render and search with --heading 0 to use a mask."
        )
    return scene.with_options(mask=None if mask is None else _fitted(mask, scene.shape), settings=settings)


def _fitted(mask: Mask, shape: tuple[int, int]) -> Mask:
    if mask.shape == shape:
        return mask
    check_proportions(mask, shape)
    return np.asarray(Image.fromarray(mask).resize(shape[::-1], Image.Resampling.NEAREST))


def check_proportions(mask: Mask, shape: tuple[int, int]) -> None:
    """Refuse a mask that does not scale to this (height, width)."""
    if not math.isclose(mask.shape[1] / mask.shape[0], shape[1] / shape[0], rel_tol=0.02):
        raise InputError(
            f"the mask is {mask.shape[1]}×{mask.shape[0]}, which does not scale to {shape[1]}×{shape[0]}. "
            "Give a mask with the image's proportions."
        )
