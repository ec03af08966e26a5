import io
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from PIL import Image

import vocus
from vocus.demo.rooms import room
from vocus.demo.scenes import scene
from vocus.draw.templates import draw_template

LABEL = "<script>a&b</script>"


def shown(value):
    return np.asarray(Image.open(io.BytesIO(value._repr_png_())))


def test_a_scene_shows_its_picture_at_a_notebooks_size():
    image = scene(shape=(120, 160), size=(20, 30), clutter=5).image
    assert (shown(vocus.Scene(image)) == image).all()
    assert shown(vocus.Scene(np.zeros((1000, 2000), np.uint8))).shape == (480, 960, 3)


def test_a_scan_shows_each_mode():
    scan = room().scan
    only_range = vocus.Scene({"range": scan.to_scene().image, "reflectance": scan.to_scene().image})
    assert shown(scan).shape == shown(only_range).shape
    assert (shown(scan) != shown(only_range)).any()


@pytest.mark.parametrize(
    ("count", "caption"), [(0, "0 regions"), (1, "1 region"), (5000, "the first 20 shown")]
)
def test_regions_are_a_table(count, caption):
    table = fromstring(vocus.Regions([[1, 2, 3, 4]] * count, score=0.5, label=LABEL)._repr_html_())
    assert table.find("caption").text.endswith(caption)
    rows = [[cell.text for cell in row][1:] for row in table.find("tbody")]
    assert rows == [[LABEL, "0.5", "1.0", "2.0", "3.0", "4.0", "2.0", "3.0"]] * min(count, 20)


@pytest.mark.parametrize(("method", "part"), [("appearance", "<img"), ("paper", "<td>orientation_45")])
def test_a_target_shows_what_it_learned(method, part):
    example = scene(shape=(240, 320), size=(30, 40), clutter=15)
    html = vocus.learn(example, method=method, label=LABEL)._repr_html_()
    assert part in html
    assert "<script" not in html
    assert "&lt;script&gt;a&amp;b" in html


@pytest.mark.parametrize(("direction", "slope"), [(0, 90), (3, 0), (9, 0), (1, 120)])
def test_a_templates_stroke_lies_across_its_gradient(direction, slope):
    weights = np.full((1, 1, 12), -1, np.float32)
    weights[0, 0, direction] = 1
    y, x = np.nonzero(draw_template(weights).min(2) > 100)
    across, down = np.linalg.eigh(np.cov(x, y))[1][:, 1]
    assert abs(np.cos(np.arctan2(down, across) - np.radians(slope))) > 0.999
