"""Image files to upright pixels."""

import numpy as np
from PIL import Image, ImageOps

from vocus.arrays import Pixels
from vocus.errors import FileError
from vocus.files import PathLike


def read_image(path: PathLike) -> Pixels:
    """Read an image file as upright RGB uint8 (H, W, 3)."""
    try:
        with Image.open(path) as picture:
            return np.array(ImageOps.exif_transpose(picture).convert("RGB"))
    except OSError as error:
        raise FileError(f"{path}: cannot read the image ({error}).") from error
