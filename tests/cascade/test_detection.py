import cv2
import numpy as np
import pytest
from skimage import data as photos

from tests.cascade.made import KINDS, STOCK, boxes, in_opencv, opencv_boxes, picture, random_cascade
from vocus import Cascade, Regions, Scene
from vocus.errors import InputError
from vocus.imaging.gray import to_gray


@pytest.mark.parametrize("path", sorted(STOCK.glob("*.xml")), ids=lambda path: path.stem)
def test_stock_cascades_give_opencvs_boxes(path):
    cascade, peer = Cascade.load(path), cv2.CascadeClassifier(str(path))
    image = photos.astronaut()[20:220, 130:330]
    for neighbors in (0, 2):
        expected = opencv_boxes(peer, image[..., ::-1].copy(), 1.2, neighbors)
        assert boxes(cascade.detect(image, scale_factor=1.2, min_neighbors=neighbors)) == expected


def test_the_astronauts_face_is_the_best_detection():
    found = Cascade.load(STOCK / "haarcascade_frontalface_default.xml").detect(photos.astronaut())
    np.testing.assert_allclose(found.peak[0], (224, 113), atol=5)
    assert found.label[0] == "haarcascade_frontalface_default"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_random_cascades_give_opencvs_boxes(kind, seed, tmp_path):
    rng = np.random.default_rng(seed)
    cascade = random_cascade(seed, kind, tuple(rng.integers(5, 34, 2)), (3, 4, 5, 3, 6, 4, 5))
    peer = in_opencv(cascade, tmp_path)
    image = picture(seed, [(61, 600), (300, 50), (97, 113)][seed % 3])
    factor = (1.1, 1.37, 2.0, 1.25, 1.5, 1.04)[seed]
    assert len(cascade.detect(image, scale_factor=factor, min_neighbors=0)) > 3
    for neighbors in (0, 1, 3):
        found = cascade.detect(image, scale_factor=factor, min_neighbors=neighbors)
        assert boxes(found) == opencv_boxes(peer, image, factor, neighbors)


@pytest.mark.parametrize(
    ("least", "most"),
    [((20, 20), (0, 0)), ((0, 0), (30, 40)), ((26, 10), (60, 31)), ((41, 41), (41, 41)), ((0, 0), (5, 5))],
)
def test_size_limits_are_opencvs(least, most, tmp_path):
    cascade, image = random_cascade(0), picture(0)
    expected = opencv_boxes(in_opencv(cascade, tmp_path), image, 1.2, 0, least, most)
    assert expected
    assert (
        boxes(cascade.detect(image, scale_factor=1.2, min_neighbors=0, min_size=least, max_size=most))
        == expected
    )


@pytest.mark.parametrize("shape", [(1, 1), (9, 40), (40, 11), (10, 12), (11, 13), (12, 15), (13, 47)])
def test_images_about_as_small_as_the_window(shape, tmp_path):
    cascade = random_cascade(3, stage_sizes=(2,))
    peer = in_opencv(cascade, tmp_path)
    for image in np.random.default_rng(0).integers(0, 256, (8, *shape), np.uint8):
        assert boxes(cascade.detect(image, min_neighbors=0)) == opencv_boxes(peer, image, 1.1, 0)


def test_a_min_size_larger_than_the_image_gives_nothing():
    cascade = random_cascade(0, stage_sizes=(1,))
    assert len(cascade.detect(picture(0), min_size=50, min_neighbors=0))
    assert not len(cascade.detect(picture(0), min_size=(50, 91), min_neighbors=0))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_stage_limit_is_the_shorter_cascade(count, tmp_path):
    cascade, image = random_cascade(1), picture(1)
    peer = in_opencv(Cascade(cascade.window, cascade.stages.first(count)), tmp_path)
    assert boxes(cascade.detect(image, stages=count, min_neighbors=0)) == opencv_boxes(peer, image, 1.1, 0)


def test_raw_scores_follow_opencvs_level_weights(tmp_path):
    cascade, image = random_cascade(2), picture(2)
    _, _, sums = in_opencv(cascade, tmp_path).detectMultiScale3(image, 1.1, 0, outputRejectLevels=True)
    margins = np.sort(np.ravel(sums))[::-1] - (cascade.stages.stage_thresholds[-1] - np.float32(1e-5))
    np.testing.assert_array_equal(cascade.detect(image, min_neighbors=0).score, 1 + margins / (1 + margins))


def test_scores_count_opencvs_neighbors(tmp_path):
    cascade, image = random_cascade(2), picture(2)
    _, counts = in_opencv(cascade, tmp_path).detectMultiScale2(image, 1.1, 2)
    assert len(counts) > 2
    assert np.floor(cascade.detect(image, min_neighbors=2).score).tolist() == sorted(counts, reverse=True)


def test_threads_change_nothing():
    cascade, image = random_cascade(4, stage_sizes=(3,) * 7), picture(4, (300, 560))
    assert cascade.detect(image, min_neighbors=0, threads=1) == cascade.detect(
        image, min_neighbors=0, threads=3
    )


def _centered_in(hits, regions):
    inside = (hits.peak[:, None] >= regions[..., :2]) & (hits.peak[:, None] < regions[..., 2:])
    return inside.all(axis=2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_regions_give_the_exhaustive_hits_centered_in_them(kind, seed):
    rng = np.random.default_rng(seed)
    cascade = random_cascade(seed, kind, edge_threshold=(None, 90)[seed % 2]).with_settings(min_neighbors=0)
    image = np.dstack([picture(seed + channel, (170, 330)) for channel in range(3)])
    starts = rng.integers(-30, 300, (9, 2)) * [1, 0.5]
    regions = np.hstack([starts, starts + rng.integers(0, 90, (9, 2))])
    everywhere = cascade.detect(image)
    expected = everywhere[_centered_in(everywhere, regions).any(axis=1)]
    assert 0 < len(expected) < len(everywhere)
    assert boxes(cascade.detect(image, regions=regions)) == boxes(expected)


def test_the_skip_rule_reaches_back_over_long_runs_of_failures(tmp_path):
    cascade = Cascade.load(STOCK / "haarcascade_frontalface_default.xml")
    cascade = Cascade(cascade.window, cascade.stages.first(1)).with_settings(min_neighbors=0, max_size=24)
    peer, stripes = in_opencv(cascade, tmp_path), np.arange(24)[:, None] * 10
    assert not len(cascade.detect(np.tile(255 - stripes, 99).astype(np.uint8)))
    for length in range(590, 598):
        image = np.hstack([np.tile(255 - stripes, length), picture(length, (24, 60))]).astype(np.uint8)
        everywhere = cascade.detect(image)
        assert boxes(everywhere) == opencv_boxes(peer, image, 1.1, 0, max_size=(24, 24))
        for x in range(length - 10, length + 50, 2):
            region = np.array([[x, 0, x + 2, 24]])
            expected = everywhere[_centered_in(everywhere, region)[:, 0]]
            assert boxes(cascade.detect(image, regions=region)) == boxes(expected)


def test_classify_widens_fitted_boxes_and_limits_their_scales():
    cascade, scene = random_cascade(5).with_settings(min_neighbors=0), Scene(picture(5, (150, 200)))
    everywhere = cascade.detect(scene)
    side = np.sqrt(np.prod(everywhere.xyxy[:, 2:] - everywhere.xyxy[:, :2], axis=1) / (50 * 40))
    away, sizes = abs(everywhere.peak - [105.13, 80.13]), everywhere.xyxy[:, 2:] - everywhere.xyxy[:, :2]
    same = (
        _centered_in(everywhere, np.array([[55, 40, 155, 120]]) + 0.13)[:, 0]
        & (side >= 1 / 1.45)
        & (side <= 1.45)
    )
    inside = (away + sizes / 2 < 0.65 * np.array([50, 40])).all(1) & (side >= 1 / 2.9) & (side < 1 / 1.45)
    around = (away < 0.3 * sizes).all(1) & (side > 1.45) & (side <= 2.9)
    assert (same.any(), inside.any(), around.any()) == (True, True, True)
    found = cascade.classify(scene, Regions(np.add([[80, 60, 130, 100]] * 2, 0.13)))
    assert boxes(found) == boxes(everywhere[same | inside | around])


def test_classify_expects_each_scales_window_around_a_bare_peak():
    cascade = random_cascade(5).with_settings(min_neighbors=0, max_size=50)
    scene, peak = Scene(picture(5, (150, 200))), np.array([90.25, 70.25])
    everywhere = cascade.detect(scene)
    near = (abs(everywhere.peak - peak) < everywhere.xyxy[:, 2:] - everywhere.xyxy[:, :2]).all(axis=1)
    assert near.any()
    assert boxes(cascade.classify(scene, Regions([*peak, *peak]))) == boxes(everywhere[near])


def test_no_regions_give_nothing():
    cascade, image = random_cascade(0), picture(0)
    assert cascade.detect(image, regions=[]) == cascade.classify(Scene(image), Regions()) == Regions()
    assert cascade.detect(image, regions=[[500, 0, 600, 50], [-1e300, -9, -5, -1]]) == Regions()


def test_an_edge_cascade_scans_the_edge_image():
    image = np.dstack([picture(channel) for channel in range(3)])
    found = random_cascade(0, edge_threshold=150).detect(image, min_neighbors=0)
    assert len(found)
    assert found == random_cascade(0).detect(to_gray(image, 150), min_neighbors=0)


def test_a_lower_contrast_floor_finds_the_same_in_a_faint_image():
    faint = picture(0) // 16
    assert not len(random_cascade(0).detect(faint, min_neighbors=0))
    found = random_cascade(0, min_contrast=10 / 16).detect(faint, min_neighbors=0, max_size=(12, 10))
    assert len(found)
    assert boxes(found) == boxes(random_cascade(0).detect(faint * 16, min_neighbors=0, max_size=(12, 10)))


def test_a_cascade_looks_at_its_own_mode():
    scene = Scene({"range": picture(1), "reflectance": picture(2)})
    plain, second = (
        random_cascade(0, mode=mode).with_settings(min_neighbors=0) for mode in (None, "reflectance")
    )
    assert plain.detect(scene) == plain.detect(picture(1)) != second.detect(scene)
    assert second.detect(scene) == plain.detect(picture(2)) == second.detect(picture(2))
    with pytest.raises(InputError, match="looks at reflectance, but this scene has only range"):
        second.detect(Scene({"range": picture(1)}))


def test_squared_sums_of_a_huge_window_wrap_as_opencvs_do(tmp_path):
    cascade, image = random_cascade(1, "tilted", (400, 330), (3, 3, 3)), picture(1, (700, 900)) | 128
    expected = opencv_boxes(in_opencv(cascade, tmp_path), image, 1.3, 0)
    assert expected
    assert boxes(cascade.detect(image, scale_factor=1.3, min_neighbors=0)) == expected


def test_what_a_mask_hides_is_not_reported_but_a_hole_does_no_harm():
    cascade, image = Cascade.load(STOCK / "haarcascade_frontalface_default.xml"), photos.astronaut()[:256]
    mask = np.ones(image.shape[:2], bool)
    mask[100:125, 210:240] = False
    assert cascade.detect(Scene(image, mask=mask)) == cascade.detect(image)
    mask[:200] = False
    assert not len(cascade.detect(Scene(image, mask=mask)))
