"""The appearance method as users meet it, on generated scenes."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vocus
from vocus.core.boxes import contains, iou
from vocus.demo.rooms import room
from vocus.demo.scenes import scene, scenes
from vocus.errors import FileError, InputError
from vocus.top_down.appearance import pyramids, rescoring, strips
from vocus.top_down.appearance.learning import loading
from vocus.top_down.search import reduction

learn = partial(vocus.learn, method="appearance")


@pytest.fixture(scope="module")
def taught():
    return scenes(5, target="sign")


@pytest.fixture(scope="module")
def target(taught):
    return learn(taught)


@pytest.fixture(scope="module")
def unseen():
    return scenes(6, 100, target="sign")


def first_overlaps(examples, target, **options):
    found = [vocus.search(one.image, target, foci=1, **options) for one in examples]
    return np.array([iou(foci.xyxy, one.boxes).max() for foci, one in zip(found, examples, strict=True)])


def resized(example, factor):
    height, width = example.image.shape[:2]
    picture = Image.fromarray(example.image).resize((round(width * factor), round(height * factor)))
    return vocus.Example(np.asarray(picture), example.boxes * factor)


def pasted(seed, sprites):
    """An empty scene with RGBA sprites side by side."""
    picture, boxes = Image.fromarray(scene(seed, count=0).image), []
    for place, sprite in enumerate(sprites):
        sprite = sprite.crop(sprite.getbbox())
        x, y = 60 + 250 * place + seed % 7 * 20, 60 + seed % 5 * 60
        picture.paste(sprite, (x, y), sprite)
        boxes.append((x, y, x + sprite.width, y + sprite.height))
    return np.asarray(picture), np.array(boxes, float)


def flag(angle=0):
    """An elongated thing that differs from its mirror image."""
    sprite = Image.new("RGBA", (72, 36), "white")
    sprite.paste("black", (4, 4, 26, 32))
    sprite.paste("black", (26, 4, 60, 12))
    return sprite.rotate(angle, Image.BILINEAR, expand=True)


def test_five_examples_give_tight_boxes_at_the_first_focus(target, unseen):
    assert target.method_name == "appearance"
    assert first_overlaps(unseen, target).min() > 0.75


def test_one_example_is_enough(taught, unseen):
    assert first_overlaps(unseen, learn(taught[:1])).min() > 0.6


def test_a_crop_teaches_for_the_full_image(taught, unseen):
    left, top, right, bottom = taught[0].boxes[0].astype(int)
    crop = vocus.Example(taught[0].image[top:bottom, left:right], [0, 0, right - left, bottom - top])
    learned = learn(crop)
    assert first_overlaps(unseen, learned).min() > 0.5
    assert reduction((4000, 6000), learned) == 1


@pytest.mark.parametrize("size", [(20, 22), (115, 120)])
def test_half_and_twice_the_taught_size(target, size):
    assert first_overlaps(scenes(4, 200, target="sign", size=size), target).min() > 0.6


def test_phone_photos_and_video_teach_for_each_other(taught, target, unseen):
    assert first_overlaps([resized(one, 6.25) for one in unseen[:2]], target).min() > 0.7
    from_phone = learn([resized(one, 6.25) for one in taught[:2]])
    assert first_overlaps(unseen, from_phone).min() > 0.7
    factor = reduction((3000, 4000), from_phone)
    assert factor > 1
    assert first_overlaps([resized(one, 6.25 / factor) for one in unseen[:2]], from_phone).min() > 0.7


def test_objects_of_eight_pixels():
    tiny = scenes(11, size=(8, 9))
    assert (first_overlaps(tiny[5:], learn(tiny[:5])) > 0.4).sum() >= 5


def test_the_suggested_threshold_counts_instances_and_says_not_here(target):
    for count in (0, 1, 7):
        example = scene(300 + count, target="sign", count=count)
        found = vocus.search(example.image, target, foci=None, min_score=target.min_score)
        assert len(found) == count
        assert (contains(example.boxes, found.peak).sum(0) == 1).all()


@pytest.mark.parametrize("rotate", [False, True])
def test_a_crops_threshold_passes_little_in_other_images_gray_or_not(taught, rotate):
    left, top, right, bottom = taught[0].boxes[0].astype(int)
    crop = vocus.Example(taught[0].image[top:bottom, left:right], [0, 0, right - left, bottom - top])
    learned = learn(crop, rotate=rotate)
    find = partial(vocus.search, target=learned, foci=None, min_score=learned.min_score)
    assert contains(taught[0].boxes, find(taught[0].image).peak).any()
    empty = [scene(seed, count=0).image for seed in range(3)]
    assert sum(len(find(image)) for image in [*empty, *(image[..., 1] for image in empty)]) <= 2
    assert "One image" in str(learned)


def test_a_few_foci_of_a_crowd_do_not_cost_the_rescoring_of_all(monkeypatch):
    tile = np.pad(np.asarray(flag().convert("RGB").reduce(2)), [(5, 5), (4, 4), (0, 0)], constant_values=90)
    learned, crowd = learn(vocus.Example(*pasted(0, [flag().reduce(2)]))), np.tile(tile, (60, 40, 1))
    scored, project = [], rescoring.project
    monkeypatch.setattr(rescoring, "project", lambda *x: scored.append(len(x[1])) or project(*x))
    (box,) = vocus.search(crowd, learned, foci=1).xyxy
    assert (
        iou(np.array([box - np.tile(box[:2] // (44, 28) * (44, 28), 2)]), np.array([[4, 5, 40, 23.0]])) > 0.7
    )
    assert sum(scored) < 60 * 40


def test_hundreds_of_instances_get_one_focus_each():
    tile = np.pad(np.asarray(flag().convert("RGB").reduce(2)), [(5, 5), (4, 4), (0, 0)], constant_values=90)
    learned = learn(vocus.Example(*pasted(0, [flag().reduce(2)])))
    found = vocus.search(np.tile(tile, (20, 20, 1)), learned, foci=None, min_score=learned.min_score)
    assert len(found) == len({(x // 44, y // 28) for x, y in found.peak}) == 400


def test_a_huge_image_in_strips_gives_the_same_objects(monkeypatch, target):
    small, large = scene(7, target="sign", count=9), scene(8, target="sign", size=(100, 110))
    image = np.vstack([small.image, large.image, small.image[:, ::-1], small.image])
    whole = vocus.search(image, target, foci=None, min_score=target.min_score)
    monkeypatch.setattr(strips, "_HUGE", 0)
    monkeypatch.setattr(strips, "_STRIP", 0)
    in_parts = vocus.search(image, target, foci=None, min_score=target.min_score)
    assert len(in_parts) == len(whole) == 28
    assert iou(whole.xyxy, in_parts.xyxy).max(1).min() > 0.7


def test_a_size_range_limits_the_boxes(target, unseen):
    assert first_overlaps(unseen, target, size=(38, 62)).min() > 0.7
    boxes = vocus.search(unseen[0].image, target, size=(100, 150)).xyxy
    whole = boxes[((boxes[:, :2] > 0) & (boxes[:, 2:] < (640, 480))).all(1)]
    longer = (whole[:, 2:] - whole[:, :2]).max(1)
    assert 99.9 <= longer.min() <= longer.max() <= 150.1


def test_a_rotating_target_is_found_and_boxed_at_any_angle():
    examples = [vocus.Example(*pasted(seed, [flag(angle)])) for seed, angle in enumerate((0, 20, 75))]
    turned = [vocus.Example(*pasted(angle, [flag(angle)])) for angle in range(11, 360, 43)]
    overlaps = first_overlaps(turned, learn(examples, rotate=True))
    assert overlaps.min() > 0.5
    assert overlaps.mean() > 0.7


@pytest.mark.parametrize("first", [0, 130])
def test_a_rotating_target_tells_the_angle_clockwise_from_the_first_example(first):
    examples = [vocus.Example(*pasted(seed, [flag(first + turn)])) for seed, turn in enumerate((0, 20, 75))]
    learned = learn(examples, rotate=True, mirror=False)
    for turn in range(0, 360, 50):  # Pillow turns counterclockwise
        (angle,) = vocus.search(pasted(turn, [flag(first - turn)])[0], learned, foci=1).angle
        assert abs((angle - turn + 180) % 360 - 180) < 12


def test_mirror_images_count_unless_forbidden():
    examples = [vocus.Example(*pasted(seed, [flag()])) for seed in range(3)]
    image, boxes = pasted(9, [flag(), flag().transpose(Image.FLIP_LEFT_RIGHT)])
    for mirror, expected in [(True, [1, 1]), (False, [1, 0])]:
        learned = learn(examples, mirror=mirror)
        found = vocus.search(image, learned, foci=None, min_score=learned.min_score)
        assert contains(boxes, found.peak).sum(0).tolist() == expected


def test_images_without_boxes_teach_background():
    lookalike = flag()
    lookalike.paste("black", (40, 20, 68, 32))
    examples = [vocus.Example(*pasted(seed, [flag()])) for seed in range(3)]
    backgrounds = [vocus.Example(pasted(seed, [lookalike] * 2)[0]) for seed in range(3, 6)]
    image = pasted(9, [lookalike])[0]
    before, after = (vocus.search(image, learn(examples + more)).score[0] for more in ([], backgrounds))
    assert after < before - 0.05


def test_the_mask_keeps_foci_off_the_object(target, unseen):
    left, top, right, bottom = unseen[0].boxes[0].astype(int)
    mask = np.ones((480, 640), bool)
    mask[top:bottom, left:right] = False
    peaks = vocus.search(vocus.Scene(unseen[0].image, mask=mask), target).peak.astype(int)
    assert len(peaks) == 10
    assert mask[peaks[:, 1], peaks[:, 0]].all()


def test_scans_teach_the_height_in_meters():
    learned = learn([room(seed).example("chair") for seed in range(5)])
    assert 0.5 < learned.method.sizes.meters[0] < learned.method.sizes.meters[1] < 1.5
    other = room(50).example("chair")
    seen = other.image.to_scene()
    assert contains(other.boxes, vocus.search(seen, learned, foci=1).peak).any()
    assert contains(other.boxes, vocus.search({"range": seen.planes["range"]}, learned, foci=1).peak).any()
    too_near = vocus.Scene(seen.planes, mask=seen.mask, pixels_per_meter=seen.pixels_per_meter * 3)
    assert not len(vocus.search(too_near, learned, min_score=learned.min_score))
    with pytest.raises(InputError, match="taught on range and reflectance"):
        vocus.search(seen.image, learned)


def test_leaving_out_rows_that_are_too_near_loses_no_detection(monkeypatch):
    learned = learn([room(seed).example("chair") for seed in range(3)])
    scans = [room(seed, crates=2).scan for seed in range(50, 54)]

    def detections():
        found = [vocus.search(scan, learned, foci=None, min_score=learned.min_score) for scan in scans]
        return np.concatenate([one.xyxy for one in found])

    quick = detections()
    monkeypatch.setattr("vocus.top_down.appearance.proposals._FAR_TOO_LOW", 1e-9)
    assert len(quick) >= 3
    np.testing.assert_allclose(quick, detections(), atol=0.05)


def test_targets_share_a_scene_s_channels(monkeypatch, target, unseen):
    shared, ball = vocus.Scene(unseen[0].image), learn(scenes(5))
    alone = vocus.search(unseen[0].image, ball)
    vocus.search(shared, target, size=(10, 400))
    monkeypatch.delattr(pyramids, "Channels")
    assert vocus.search(shared, ball) == alone


def test_threads_and_memory_change_nothing(monkeypatch, taught, target, unseen):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: vocus.search(unseen[0].image, target), range(8)))
    assert all(result == results[0] for result in results)
    monkeypatch.setattr(loading, "_KEPT_BYTES", 0)
    monkeypatch.setattr(vocus.kernels.threads, "_limit", 1)
    assert learn(taught) == target


def test_the_choice_of_training_images(taught, unseen):
    chosen = learn(taught, select=True, start=2)
    assert chosen.steps[0].index == 2
    assert first_overlaps(unseen, chosen).min() > 0.6


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 255))
def test_blank_images_of_any_size_give_no_foci(target, height, width, shade):
    blank = np.full((height, width), shade, np.uint8)
    assert not len(vocus.search(blank, target))
    assert not vocus.saliency(blank, target).any()


@given(st.integers(1, 60), st.integers(1, 200), st.floats(0.01, 1), st.floats(0.01, 1), st.booleans())
def test_any_box_in_any_image_gives_a_usable_target(height, width, wide, tall, flat):
    image = np.random.default_rng(0).integers(0, 1 if flat else 256, (height, width, 3), np.uint8)
    learned = learn(vocus.Example(image, [0, 0, 1 + width * wide, height * tall]))
    found = vocus.search(image, vocus.Target.from_json(learned.to_json()))
    assert np.isfinite(found.score).all()
    assert ((found.xyxy >= 0) & (found.xyxy <= (width, height, width, height))).all()


def test_files_and_pickles_keep_the_target(tmp_path, target):
    target.save(tmp_path / "sign.json")
    assert vocus.Target.load(tmp_path / "sign.json") == pickle.loads(pickle.dumps(target)) == target


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda method: method.update(aspect=9), "coarse must hold"),
        (lambda method: method.update(stretch=[0, 0]), "coarse must hold"),
        (lambda method: method.update(aspect=1e9), "aspect"),
        (lambda method: method.update(templates=[]), "modes must be"),
        (lambda method: method["sizes"].update(pixels=[0, 5]), "pixels"),
        (lambda method: method["templates"][0].update(colors="/" * 18432), "finite"),
    ],
)
def test_a_damaged_file_names_the_cause(target, damage, cause):
    stored = json.loads(target.to_json())
    damage(stored["method"])
    with pytest.raises(FileError, match=cause):
        vocus.Target.from_json(json.dumps(stored).encode())


def test_real_clocks_which_have_no_color_to_go_by(data):
    learned = learn(vocus.read_examples(data / "search/clocks/teach-1.json"))
    assert (
        vocus.evaluate(vocus.read_examples(data / "search/clocks/test.json"), learned).detection_rate(1)
        > 0.85
    )
