from vocus.io.images import write_image
from vocus.ui.catalog import Catalog, Shot
from vocus.ui.picture_cache import PictureCache


def test_keeps_the_first_that_fit(folder):
    catalog = Catalog(folder)
    cache, shots = PictureCache(catalog, budget=2 * 240 * 320 * 3), catalog.listing.shots
    first = [cache.exact(shot) for shot in shots]
    assert [cache.exact(shots[n]) is first[n] for n in range(3)] == [True, True, False]


def test_follows_the_reduction_and_the_file(tmp_path, desks):
    write_image(tmp_path / "0.jpg", desks[0].image)
    cache, shot = PictureCache(Catalog(tmp_path), budget=1 << 30), Shot("0.jpg")
    small = cache.exact(shot, lambda shape: 5)
    assert (small.scene.shape, small.size, small.scale.tolist()) == ((60, 80), (320, 240), [4, 4])
    assert cache.at_least(shot, lambda shape: 8) is small
    assert cache.at_least(shot, lambda shape: 2).scene.shape == (120, 160)
    assert cache.exact(shot, lambda shape: 4) is small
    write_image(tmp_path / "0.jpg", desks[1].image)
    assert abs(cache.exact(shot).scene.image - desks[1].image.astype(int)).mean() < 4
