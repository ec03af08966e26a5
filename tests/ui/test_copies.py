import os

from vocus.io.images import write_image
from vocus.ui.catalog import Catalog, Shot
from vocus.ui.copies import Copies


def test_keeps_the_first_that_fit(folder):
    catalog = Catalog(folder)
    copies = Copies(catalog, budget=2 * 240 * 320 * 3)
    first = [copies.get(shot) for shot in catalog.shots]
    assert [copies.get(shot) is copy for shot, copy in zip(catalog.shots, first, strict=True)] == [
        True
    ] * 2 + [False] * 4
    copies.keep_only(catalog.shots[1:])
    assert copies.get(catalog.shots[5]) is copies.get(catalog.shots[5])


def test_follows_the_reduction_and_the_file(folder, desks):
    copies, shot = Copies(Catalog(folder), budget=1 << 30), Shot("0.png")
    small = copies.get(shot, lambda shape: 4)
    assert (small.kept.shape, small.size, small.scale.tolist()) == ((60, 80), (320, 240), [4, 4])
    assert (copies.get(shot).kept.image == desks[0].image).all()
    write_image(folder / "0.png", desks[1].image)
    os.utime(folder / "0.png", (1, 1))
    assert (copies.get(shot).kept.image == desks[1].image).all()
