import pytest

RESULTS = "std_msgs/Header header; ObjectHypothesisWithPose[] results"
# The fields of vision_msgs 4.1, in the order in which they are serialized.
VISION_MSGS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": f"{RESULTS}; BoundingBox2D bbox; string id",
    "Detection3D": f"{RESULTS}; BoundingBox3D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
}


@pytest.fixture(scope="session")
def ros2():
    """Makes ROS 2 messages, those of vision_msgs too."""
    get_types_from_msg = pytest.importorskip("rosbags.typesys").get_types_from_msg
    from tests.io.recorder import Recorder

    recorder = Recorder("ros2", None)
    for name, fields in VISION_MSGS.items():
        recorder.store.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
    return recorder
