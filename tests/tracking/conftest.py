import numpy as np
import pytest
from PIL import Image

import vocus
from vocus.demo.scenes import TARGETS, scene, scenes, turned_toy


@pytest.fixture(scope="session")
def ball():
    return vocus.learn(scenes(3, shape=(240, 320), size=(30, 40), clutter=15), method="appearance")


@pytest.fixture(scope="session")
def film():
    """Makes a frame of a desk with a toy at each x y. `view` moves the camera, and `post` hides columns."""
    desks = {}

    def frame(*places, view=(0, 0), shape=(160, 320), post=None, kinds=("ball",) * 9, side=34, turn=0):
        if shape not in desks:
            world = (shape[0] + 100, shape[1] + 100)
            desks[shape] = Image.fromarray(scene(5, count=0, shape=world, size=(30, 40), clutter=14).image)
        picture = desks[shape].copy()
        for (x, y), kind in zip(places, kinds, strict=False):
            toy = turned_toy(kind, TARGETS[kind], side, turn)
            picture.paste(toy, (round(x - toy.width / 2), round(y - toy.height / 2)), toy)
        pixels = np.array(picture)
        if post:
            pixels[:, post[0] : post[1]] = 90
        return pixels[view[1] : view[1] + shape[0], view[0] : view[0] + shape[1]]

    return frame
