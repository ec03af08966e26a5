import dataclasses
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from numpy.lib.recfunctions import unstructured_to_structured

import vocus
from tests.io.recorder import depth_with_a_box
from vocus import Regions, ros
from vocus.demo.rooms import room
from vocus.demo.scenes import scene, scenes
from vocus.errors import InputError, MissingExtraError

NOWHERE = [np.nan] * 3


@pytest.fixture
def header(ros2):
    return ros2.camera_info(1, frame="optical").header


@pytest.fixture
def installed(ros2, monkeypatch):
    """The message packages are importable, as they are under ROS."""
    for package in ("vision_msgs", "geometry_msgs", "sensor_msgs"):
        own = {name.split("/")[-1]: kind for name, kind in ros2.store.types.items() if package in name}
        monkeypatch.setitem(sys.modules, f"{package}.msg", SimpleNamespace(**own))


def xyz(vector):
    return [vector.x, vector.y, vector.z]


def assert_plain_numbers(message):
    """rclpy's setters refuse an int or a float32 for a float."""
    for field in dataclasses.fields(message):
        value = getattr(message, field.name)
        if field.type in ("float", "str"):
            assert type(value).__name__ == field.type
        for part in value if isinstance(value, list) else [value]:
            if dataclasses.is_dataclass(part):
                assert_plain_numbers(part)


def test_tracks_keep_their_box_label_score_id_and_position(ros2, header, installed):
    boxes, positions = [[10, 20, 40, 80], [0, 0, 2, 2]], [[1, 2, 3], NOWHERE]
    tracks = Regions(boxes, score=[0.75, 2], label=["cône", ""], id=[7, -1], position=positions)
    sent = ros.to_detections_2d(tracks, header)
    assert_plain_numbers(sent)
    got = ros2.received(sent)
    first, second = got.detections
    assert got.header == first.header == header
    box, (result,) = first.bbox, first.results
    assert (box.center.position.x, box.center.position.y, box.size_x, box.size_y) == (25, 50, 30, 60)
    assert (result.hypothesis.class_id, result.hypothesis.score, first.id) == ("cône", 0.75, "7")
    assert (xyz(result.pose.pose.position), result.pose.pose.orientation.w) == ([1, 2, 3], 1)
    assert (second.id, xyz(second.results[0].pose.pose.position)) == ("", [0, 0, 0])


@pytest.mark.parametrize("unit", ["depth image", "m", "mm"])
def test_a_3d_box_encloses_the_objects_points_in_meters(ros2, header, unit):
    scan = vocus.Scan.from_depth(depth_with_a_box(), camera=(100, 100, 79.5, 59.5))
    if unit != "depth image":
        scan = vocus.Scan(scan.points * (1000 if unit == "mm" else 1), unit=unit, axes="rdf")
    corners = np.array([[0.3, -0.15, 1.5], [0.6, 0.15, 1.5]]) * (1000 if unit == "mm" else 1)
    found = Regions([scan.project(corners).ravel() + np.array([-3, -3, 3, 3]), [-90, -90, -50, -50]])
    sent = ros.to_detections_3d(found, header, scan, types=ros2.store.types)
    assert_plain_numbers(sent)
    (detection,) = ros2.received(sent).detections
    assert xyz(detection.bbox.center.position) == pytest.approx([0.45, 0, 1.5], abs=1e-3)
    assert xyz(detection.bbox.size) == pytest.approx([0.285, 0.285, 0], abs=1e-3)
    assert xyz(detection.results[0].pose.pose.position) == pytest.approx([0.45, 0, 1.5], abs=1e-3)


def test_a_track_without_points_keeps_its_own_position(ros2, header, installed):
    tracks = Regions([[0, 0, 9, 9]] * 2, id=[3, 4], position=[NOWHERE, [5, 1, 0]], velocity=0)
    (detection,) = ros2.received(ros.to_detections_3d(tracks, header)).detections
    assert detection.id == "4"
    assert (xyz(detection.bbox.center.position), xyz(detection.bbox.size)) == ([5, 1, 0], [0, 0, 0])


@pytest.mark.parametrize("convert", [ros.to_detections_2d, ros.to_detections_3d])
def test_nothing_found_is_an_empty_message(ros2, header, installed, convert):
    assert ros2.received(convert(Regions(), header)).detections == []


def test_what_is_missing_is_named(header, monkeypatch):
    monkeypatch.setitem(sys.modules, "vision_msgs.msg", None)
    with pytest.raises(MissingExtraError, match="vision-msgs"):
        ros.to_detections_2d(Regions(), header)
    with pytest.raises(InputError, match="Pass the scan"):
        ros.to_detections_3d(Regions([0, 0, 9, 9]), header)
    with pytest.raises(InputError, match="header"):
        ros.to_detections_2d(Regions(), "camera")


@pytest.fixture
def node(ros2, installed, monkeypatch, tmp_path):
    """Runs the example on a stand-in for rclpy: what it publishes and logs for these messages."""
    callbacks, published, rclpy = {}, [], MagicMock()

    class Node:
        def __init__(self, name):
            self.get_logger = rclpy.get_logger

        def declare_parameter(self, name, default):
            return SimpleNamespace(value=str(tmp_path / "target.json"))

        def create_publisher(self, kind, topic, qos):
            return SimpleNamespace(publish=lambda message: published.append(ros2.received(message)))

        def create_subscription(self, kind, topic, callback, qos):
            callbacks[topic] = callback

    for name, module in {
        "rclpy": rclpy,
        "rclpy.qos": rclpy,
        "rclpy.node": SimpleNamespace(Node=Node),
    }.items():
        monkeypatch.setitem(sys.modules, name, module)

    def run(examples, topic, messages):
        vocus.learn(examples, method="appearance").save(tmp_path / "target.json")
        runpy.run_path(str(Path(__file__).parents[2] / "examples/ros_node.py"), run_name="__main__")
        for message in messages:
            callbacks[topic](ros2.received(message))
        return published, [call.args[0] for call in rclpy.get_logger().warning.call_args_list]

    return run


def test_the_example_node_boxes_an_object_under_the_images_header(ros2, node):
    shown = scene(50)
    image = ros2.image(shown.image, "rgb8", second=7)
    (answer,), _ = node(scenes(3), "image", [image])
    assert answer.header == image.header
    center = answer.detections[0].bbox.center.position
    assert [center.x, center.y] == pytest.approx(shown.boxes[0].reshape(2, 2).mean(0), abs=5)


def test_the_example_node_places_an_object_and_outlives_an_empty_cloud(ros2, node):
    made = room(20)
    table = np.column_stack([made.scan.points, made.scan.reflectance]).astype("<f4")
    cloud = unstructured_to_structured(table, names=["x", "y", "z", "intensity"])
    messages = [ros2.cloud(cloud[:0]), ros2.cloud(cloud)]
    (answer,), (warning,) = node([room(seed).example() for seed in range(5)], "points", messages)
    assert "no point" in warning
    assert xyz(answer.detections[0].bbox.center.position) == pytest.approx(made.chairs[0, :3], abs=0.4)
