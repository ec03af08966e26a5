import numpy as np
import pytest

import vocus
from vocus.demo.scenes import scenes
from vocus.io.images import write_image


@pytest.fixture(scope="session")
def desks():
    return scenes(6, shape=(120, 160), size=(20, 26), clutter=8)


@pytest.fixture(scope="session")
def ball(desks):
    return vocus.learn(desks[:2], method="paper")


@pytest.fixture
def photos(desks, tmp_path):
    for number, desk in enumerate(desks):
        write_image(tmp_path / "photos" / f"{number}.png", desk.image)
    return tmp_path / "photos"


@pytest.fixture(scope="session")
def clip(desks, tmp_path_factory):
    """Thirty frames of H.264 that all differ."""
    pytest.importorskip("av")
    from vocus.io.video_writer import VideoWriter

    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    with VideoWriter(path) as video:
        for frame in range(30):
            video.write(np.roll(desks[0].image, 4 * frame, axis=1), frame / 10)
    return path
