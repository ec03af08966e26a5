import numpy as np
import pytest

import vocus
from vocus.demo.scenes import scene
from vocus.io.images import write_image
from vocus.ui.catalog import Shot

pytest.importorskip("filelock")

from vocus.ui.explanation import explain_place, occlusion


def test_a_part_that_is_hidden_already_does_not_count(desks):
    target = vocus.learn(desks[:3], method="appearance")
    bare = scene(8, shape=(240, 320), size=(36, 36), clutter=0)
    image, (left, top, _, bottom) = bare.image.copy(), bare.boxes[0].astype(int)
    image[top:bottom, left : left + 8] = np.median(image, axis=(0, 1))
    whole, drops = occlusion(vocus.Scene(image), bare.boxes, target)
    assert whole.score[0] == pytest.approx(vocus.search(image, target).score[0], abs=0.1)
    assert drops[:, 1:].mean() > 2 * abs(drops[:, 0]).mean()


def test_a_place_resembles_its_own_copy_most(start, folder, desks, balls):
    write_image(folder / "copy.png", np.roll(desks[2].image, 1, 0))
    session = start(folder)
    for number in range(4):
        session.mark(f"{number}.png", balls[number], reject=((0, 0, 30, 30),) if number == 3 else ())
    found = session.verdict("copy.png").found
    why = explain_place(session, Shot("copy.png"), tuple(np.add(balls[2], [0, 1, 0, 1]).tolist()))
    assert why["score"] == found.score[0]
    assert [one["title"] for one in (why["examples"][0], *why["rejections"])] == ["2.png", "3.png"]
    assert why["examples"][0]["likeness"] > 0.9 > why["rejections"][0]["likeness"]
