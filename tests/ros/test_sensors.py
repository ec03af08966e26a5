import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.recfunctions import unstructured_to_structured

import vocus
from tests.io.media import photo
from tests.io.recorder import Recorder, depth_with_a_box, encoded
from vocus import ros
from vocus.demo.rooms import room
from vocus.errors import InputError

RGB, DEPTH = photo(120, 160), depth_with_a_box()


@pytest.fixture(params=["ros1", "ros2"], scope="module")
def sender(request):
    return Recorder(request.param, None)


def test_images_become_scenes(sender):
    messages = [
        sender.image(RGB, "rgb8"),
        sender.image(RGB[..., ::-1], "bgr8", padding=3),
        sender.message("CompressedImage", format="rgb8; png compressed bgr8", data=encoded(RGB, "PNG")),
    ]
    for message in messages:
        np.testing.assert_array_equal(ros.from_message(sender.received(message)).image, RGB)


def test_levels_fix_the_scale_of_deep_pictures(ros2):
    message = ros2.image(DEPTH, "mono16")
    assert np.unique(ros.from_message(message, levels=(0, 5100)).image).tolist() == [75, 150]
    with pytest.raises(InputError, match="black and white"):
        ros.from_message(message, levels=(9, 9))


def test_rgb_is_not_copied(ros2):
    message = ros2.received(ros2.image(RGB, "rgb8"))
    assert np.shares_memory(ros.from_message(message).image, np.frombuffer(message.data, np.uint8))


def test_a_cloud_becomes_a_scan_with_its_options(sender):
    scan = room(0, step=1.5).scan
    table = np.column_stack([scan.points, scan.reflectance]).astype("<f4")
    cloud = sender.cloud(unstructured_to_structured(table, names=["x", "y", "z", "intensity"]))
    got = ros.from_message(sender.received(cloud), max_range=5).to_scene()
    for mode, plane in vocus.Scan(table, max_range=5).to_scene().planes.items():
        np.testing.assert_array_equal(got.planes[mode], plane)


@pytest.mark.parametrize(
    "info",
    [
        {"focal": 100},
        {"focal": 100, "rectified": False},
        {"focal": 200, "shape": (240, 320), "binning": 2},
        {"focal": 100, "shape": (200, 200), "roi": (20, 40, 120, 160)},
    ],
)
def test_depth_with_its_camera_info_gives_positions(sender, info):
    forms = {"16UC1": DEPTH, "mono16": DEPTH, "32FC1": DEPTH / np.float32(1000), "64FC1": DEPTH / 1000}
    for message in map(sender.image, forms.values(), forms):
        scan = ros.from_message(sender.received(message), sender.received(sender.camera_info(**info)))
        np.testing.assert_allclose(scan.locate([100, 50, 120, 70]).position, [[0.45, 0, 1.5]], atol=1e-4)


def test_depth_takes_an_aligned_color_message(ros2):
    message = ros2.image(RGB[..., ::-1], "bgr8")
    for color in (message, ros.from_message(message), RGB):
        scan = ros.from_message(ros2.image(DEPTH, "mono16"), color=color)
        np.testing.assert_array_equal(scan.to_scene().planes["color"], RGB)


def test_a_depth_cameras_unordered_cloud_looks_along_z(ros2):
    down, right = np.mgrid[-60:60, -80:80] / 100
    points = (np.dstack([right, down, np.ones_like(down)]) * DEPTH[..., None] / 1000).reshape(-1, 3)
    for given, axes in ((points, "rdf"), (points[:, [2, 0, 1]] * (1, -1, -1), None)):  # or a simulator's
        cloud = ros2.cloud(unstructured_to_structured(given.astype("<f4"), names=["x", "y", "z"]))
        cloud.header.frame_id = "camera_depth_optical_frame"
        expected = vocus.Scan(given.astype("<f4"), axes=axes).to_scene().image
        np.testing.assert_array_equal(ros.from_message(cloud).to_scene().image, expected)


@pytest.mark.parametrize(
    ("encoding", "depth", "is_scan"),
    [("mono16", None, False), ("mono16", True, True), ("16UC1", None, True), ("16UC1", False, False)],
)
def test_the_caller_may_say_whether_it_is_depth(ros2, encoding, depth, is_scan):
    assert isinstance(ros.from_message(ros2.image(DEPTH, encoding), depth=depth), vocus.Scan) == is_scan


def test_bad_messages_are_refused_with_their_cause(ros2):
    depth = ros2.image(DEPTH, "16UC1")
    cases = {
        "must be an Image": lambda: ros.from_message(RGB),
        "no focal length": lambda: ros.from_message(depth, ros2.camera_info(0)),
        "must be a CameraInfo": lambda: ros.from_message(depth, np.eye(3)),
        "is for 160×90 pixels": lambda: ros.from_message(depth, ros2.camera_info(100, (90, 160))),
        "stated size": lambda: ros.from_message(ros2.image(RGB, "rgb8", height=121)),
        "color belongs to a depth image": lambda: ros.from_message(ros2.image(RGB, "rgb8"), color=RGB),
        "one channel of 16 bits": lambda: ros.from_message(ros2.image(RGB, "rgb8"), depth=True),
        "h264 are not supported": lambda: ros.from_message(
            ros2.message("CompressedImage", format="h264", data=b"\0\0\1")
        ),
        "not a JPEG": lambda: ros.from_message(
            ros2.message("CompressedImage", format="jpeg", data=b"nothing")
        ),
    }
    for cause, call in cases.items():
        with pytest.raises(InputError, match=cause):
            call()


def test_no_bag_library_or_opencv_is_imported():
    code = "import sys, vocus.ros; sys.exit(bool({'rosbags', 'mcap', 'cv2', 'cv_bridge'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
