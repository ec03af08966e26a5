import numpy as np
import pytest


@pytest.fixture(scope="session")
def squares():
    """A gray picture with three red squares, and their boxes."""
    image = np.full((480, 640, 3), 128, np.uint8)
    boxes = np.array([[100, 80, 130, 110], [400, 300, 430, 330], [520, 60, 550, 90]], float)
    for x1, y1, x2, y2 in boxes.astype(int):
        image[y1:y2, x1:x2] = (230, 20, 20)
    return image, boxes


@pytest.fixture(scope="session")
def find_red():
    """A detector over crops: the box of each connected red patch."""
    measure = pytest.importorskip("skimage.measure")

    def find_red(crops):
        patches = (
            measure.regionprops(measure.label((crop[..., 0] > 179) & (crop[..., 1] < 74))) for crop in crops
        )
        return [[np.array(patch.bbox)[[1, 0, 3, 2]] for patch in found] for found in patches]

    return find_red
