import numpy as np
import pytest

import vocus
from vocus.core.boxes import contains
from vocus.demo.popouts import Bar, draw_bars
from vocus.top_down.paper.learner import geometric_mean

RED, GREEN, BLACK, WHITE = (255, 0, 0), (0, 130, 0), (0, 0, 0), (255, 255, 255)
PUBLISHED = vocus.Settings.published()
both_settings = pytest.mark.parametrize(
    "settings", [PUBLISHED, vocus.Settings()], ids=["published", "default"]
)

# Table 2 of Frintrop, Backer and Rome (2005): vertical and horizontal on bright, then on dark; the average.
TABLE_2 = {
    "intensity_on": (0.00, 0.01, 8.34, 9.71, 0.14),
    "intensity_off": (14.08, 10.56, 0.01, 0.04, 0.42),
    "orientation_0": (1.53, 21.43, 0.49, 10.52, 3.61),
    "orientation_45": (2.66, 1.89, 1.99, 2.10, 2.14),
    "orientation_90": (6.62, 0.36, 5.82, 0.32, 1.45),
    "orientation_135": (2.66, 1.89, 1.99, 2.10, 2.14),
    "green": (0.00, 0.00, 0.00, 0.00, 0.00),
    "blue": (0.00, 0.00, 0.01, 0.01, 0.00),
    "red": (18.87, 17.01, 24.13, 24.56, 20.88),
    "yellow": (16.95, 14.87, 21.21, 21.66, 18.45),
    "intensity": (7.45, 5.56, 3.93, 4.59, 5.23),
    "orientation": (4.34, 7.99, 2.87, 5.25, 4.78),
    "color": (4.58, 4.08, 5.74, 5.84, 5.00),
}


def display(angle, others, background, settings, place=6):
    """A red bar at this angle among vertical bars of the color `others`."""
    bars = [Bar(40 + 80 * (i % 5), 38 + 75 * (i // 5), 60, 6, 90, others) for i in range(20)]
    bars[place] = bars[place]._replace(angle=angle, color=RED)
    scene = vocus.Scene(draw_bars(bars, (300, 400), background), settings=settings)
    return vocus.Example(scene, bars[place].box(margin=8))


def weights(*examples):
    method = vocus.learn(examples, method="paper", select=False).method
    return dict(zip(method.maps, method.weights, strict=True))


def table_2_displays(settings):
    looks = [(GREEN, WHITE), (GREEN, BLACK)]
    return [display(angle, others, background, settings) for others, background in looks for angle in (90, 0)]


@pytest.mark.parametrize("row", TABLE_2.values(), ids=TABLE_2)
def test_the_last_column_of_table_2_is_the_geometric_mean(row):
    low, high = (
        geometric_mean((np.array(row[:4])[:, None] + error).clip(1e-9))[0] for error in (-0.005, 0.005)
    )
    assert low - 0.005 <= row[4] <= high + 0.005


@both_settings
@pytest.mark.parametrize("column", range(4))
def test_red_bars_give_the_pattern_of_table_2(column, settings):
    found = weights(table_2_displays(settings)[column])
    for name, row in TABLE_2.items():
        if not 1 / 3 < row[column] < 3:  # the paper's clear cases
            assert (found[name] > 1) == (row[column] > 1), name
    along, across = ("orientation_90", "orientation_0")[:: -1 if column % 2 else 1]
    assert found[along] > found["orientation_45"] > found[across]
    assert found["orientation_45"] == pytest.approx(found["orientation_135"], rel=0.25)
    assert min(found["red"], found["yellow"]) > 4
    assert max(found["green"], found["blue"]) < 0.2


@both_settings
def test_only_color_is_stable_in_the_average_of_table_2(settings):
    examples = table_2_displays(settings)
    average = weights(*examples)
    singles = np.array([list(weights(one).values()) for one in examples])
    np.testing.assert_allclose(list(average.values()), singles.prod(0) ** 0.25, rtol=1e-4)
    others = [weight for name, weight in average.items() if "_" in name]
    assert min(average["red"], average["yellow"]) > 1.4 * max(others)
    assert max(average["intensity_on"], average["intensity_off"]) < 1


@both_settings
def test_the_background_decides_between_color_and_orientation_as_in_figure_3(settings):
    among_black, among_red = (weights(display(0, others, WHITE, settings)) for others in (BLACK, RED))
    assert max(among_black, key=among_black.get) in ("red", "yellow", "color")
    assert max(among_red, key=among_red.get) == "orientation_0"
    assert among_black["red"] > 3 * among_red["red"]
    assert among_black["color"] > among_black["orientation"]
    assert among_red["orientation"] > among_red["color"]


def test_weights_are_the_ratio_of_means_in_and_outside_the_most_salient_region():
    example = display(0, BLACK, WHITE, PUBLISHED)
    region, maps = vocus.explain(example.image, foci=1).regions == 1, example.image.maps
    expected = [np.clip(one[region].mean() / one[~region].mean(), 1e-4, 1e4) for one in maps.values()]
    np.testing.assert_allclose(list(weights(example).values()), expected, rtol=1e-3)


def test_search_follows_the_equations():
    target = vocus.learn(display(0, BLACK, WHITE, PUBLISHED), method="paper")
    scene = display(0, RED, WHITE, PUBLISHED, place=13).image
    pairs = list(zip(target.method.weights, scene.maps.values(), strict=True))
    excitation, inhibition = sum(w * x for w, x in pairs if w > 1), sum(x / w for w, x in pairs if w < 1)
    top_down, bottom_up = (excitation - inhibition).clip(0), scene.maps.saliency
    found = vocus.explain(scene, target, top_down=0.7)
    np.testing.assert_allclose(found.excitation, excitation, rtol=1e-4)
    np.testing.assert_allclose(found.inhibition, inhibition, rtol=1e-4)
    np.testing.assert_allclose(found.top_down, top_down / top_down.max(), atol=1e-4)
    blend = 0.3 * bottom_up / bottom_up.max() + 0.7 * top_down / top_down.max()
    np.testing.assert_allclose(found.saliency, blend / blend.max(), atol=1e-4)


def test_a_target_keeps_its_settings_for_plain_images():
    example = display(0, BLACK, WHITE, PUBLISHED)
    target = vocus.learn(example, method="paper")
    assert vocus.search(example.image.image, target) == vocus.search(example.image, target)


def test_a_target_from_a_clean_drawing_survives_noise():
    target = vocus.learn(display(0, BLACK, WHITE, vocus.Settings()), method="paper")
    other = display(0, BLACK, (200, 200, 200), vocus.Settings(), place=13)
    noisy = (other.image.image + np.random.default_rng(0).normal(0, 25, (300, 400, 3))).clip(0, 255)
    assert contains(other.boxes, vocus.search(noisy.astype(np.uint8), target, foci=1).peak).any()


def test_ignored_boxes_are_not_background():
    example = display(0, RED, WHITE, PUBLISHED)
    ignoring = vocus.Example(example.image, example.boxes, ignore=[[-5, 150, 400, 300], [160, 0, 400, 150]])
    assert weights(ignoring)["red"] != pytest.approx(weights(example)["red"], rel=0.02)


def two_modes(in_range, in_reflectance):
    planes = {"range": np.full((120, 400), 90, np.uint8), "reflectance": np.full((120, 400), 90, np.uint8)}
    planes["range"][50:70, in_range : in_range + 20] = 105
    planes["reflectance"][50:70, in_reflectance : in_reflectance + 20] = 250
    return vocus.Scene(planes)


@pytest.mark.parametrize(("taught", "expected"), [(50, 300), (200, 100)])
def test_each_mode_gets_its_own_weights(taught, expected):
    target = vocus.learn(vocus.Example(two_modes(50, 200), [taught, 50, taught + 20, 70]), method="paper")
    assert len(target.method.weights) == 16
    assert expected <= vocus.search(two_modes(300, 100), target).peak[0, 0] <= expected + 20
    with pytest.raises(vocus.VocusError, match="modes"):
        vocus.search(np.zeros((50, 50), np.uint8), target)


def test_a_tiny_object_in_a_large_image_gets_finer_levels():
    def field(x, y):
        image = np.full((1080, 1920, 3), 120, np.uint8)
        image[y : y + 8, x : x + 8], image[500:600, 900:1000] = RED, (150, 100, 100)
        return vocus.Example(image, [x, y, x + 8, y + 8])

    target, other = vocus.learn(field(301, 203), method="paper"), field(1507, 809)
    assert contains(other.boxes, vocus.search(other.image, target, foci=1).peak).any()
