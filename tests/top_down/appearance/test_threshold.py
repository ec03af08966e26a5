import pytest

from vocus.top_down.appearance.learning.threshold import threshold


@pytest.mark.parametrize(
    ("left_out", "background", "for_photos", "for_scans"),
    [(0.9, 0.3, 0.6, 0.6), (0.8, 0.7, 0.9, 0.8), (0.6, 0.7, 0.9, 0.75), (0.9, 0.98, 1, 1)],
)
def test_only_a_scans_margin_gives_way_to_the_objects(left_out, background, for_photos, for_scans):
    assert threshold(left_out, background) == for_photos
    assert threshold(left_out, background, is_scan=True) == for_scans
