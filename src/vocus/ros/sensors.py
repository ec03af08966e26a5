"""Sensor messages to what `search`, `detect` and trackers take."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from vocus.core.scene import Scene
from vocus.errors import FileError, InputError
from vocus.imaging.levels import Levels
from vocus.io.messages import decode_message
from vocus.laser.options import ScanOptions, merged

if TYPE_CHECKING:
    from vocus.laser.scan import Scan


def from_message(
    message: Any,
    camera_info: Any = None,
    *,
    color: Any = None,
    depth: bool | None = None,
    levels: tuple[float, float] | None = None,
    options: ScanOptions | None = None,
    **overrides: Any,
) -> Scene | Scan:
    """A `Scene` for an Image or CompressedImage, and a `Scan` for a PointCloud2 or a depth image.

    Parameters
    ----------
    message
        From ROS 2 or ROS 1. Its data are not copied where they can be used as they are.
    camera_info
        The CameraInfo of a depth image, which gives positions in the camera's optical frame.
    color
        The color image that is aligned with a depth image, as a message, a Scene or pixels.
    depth
        Whether an image with one channel of 16 bits or more holds distances. By default 16UC1 and
        32FC1 do, and so does any other that comes with `camera_info`, `color` or an option for depth.
    levels
        The values that are black and white in a picture of more than 8 bits, such as (0, 4095).
        By default each message is scaled by its own values.
    options, **overrides
        How to render a scan: `ScanOptions`, or its fields as keywords.
    """
    options = merged(options, overrides)
    if levels is not None and not (np.shape(levels) == (2,) and -np.inf < levels[0] < levels[1] < np.inf):
        raise InputError(f"levels must be the values for black and white, as in (0, 4095), not {levels!r}.")
    window = None if levels is None else Levels(*map(float, levels))
    if color is not None:
        color = _decoded(color, options, depth=False, levels=window) if hasattr(color, "header") else color
        color = color.image if isinstance(color, Scene) else color
    implied = True if depth is None and not (color is None and camera_info is None) else depth
    image = _decoded(message, options, depth=implied, camera_info=camera_info, color=color, levels=window)
    if depth and isinstance(image, np.ndarray):
        raise InputError("a depth image has one channel of 16 bits or more, and this message has not.")
    if color is not None and (isinstance(image, np.ndarray) or hasattr(message, "fields")):
        raise InputError("color belongs to a depth image, and this message is none. Leave it out.")
    return Scene(image) if isinstance(image, np.ndarray) else image


def _decoded(message: Any, options: ScanOptions, **known: Any) -> Any:
    if not (
        hasattr(message, "data") and any(hasattr(message, key) for key in ("encoding", "format", "fields"))
    ):
        raise InputError(
            f"message must be an Image, CompressedImage or PointCloud2, not {type(message).__name__}."
        )
    try:
        return decode_message(message, "the message", options, **known).image
    except FileError as error:  # to the caller, it is an argument and no file
        raise InputError(str(error)) from error
