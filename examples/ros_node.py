"""A ROS 2 node that publishes where a target is, in a camera's images or a lidar's clouds.

    python ros_node.py --ros-args -p target:=cone.json -r image:=/camera/color/image_raw
    python ros_node.py --ros-args -p target:=car.json -r points:=/velodyne_points

It was tested against a stand-in for rclpy, and has not been run under ROS.
"""

from contextlib import suppress

import rclpy
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection2DArray, Detection3DArray

import vocus
from vocus import ros

# A queue of one: a frame that arrives during a search replaces the one that waits.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class TargetNode(Node):
    def __init__(self):
        super().__init__("vocus")
        target = vocus.Target.load(self.declare_parameter("target", "target.json").value)
        self.finder = vocus.Finder(target, min_score="auto")  # all objects that reach its threshold
        self.boxes = self.create_publisher(Detection2DArray, "detections", 10)
        self.objects = self.create_publisher(Detection3DArray, "detections_3d", 10)
        self.create_subscription(Image, "image", self.on_message, NEWEST)
        self.create_subscription(PointCloud2, "points", self.on_message, NEWEST)

    def on_message(self, message):
        try:
            view = ros.from_message(message)
            found = self.finder.find(view)
        except vocus.VocusError as error:  # such as an empty cloud; the next message may be fine
            self.get_logger().warning(str(error), throttle_duration_sec=5)
            return
        # The sensor's header says when and in which frame the objects were seen.
        if isinstance(message, PointCloud2):
            self.objects.publish(ros.to_detections_3d(found, message.header, view))
        else:
            self.boxes.publish(ros.to_detections_2d(found, message.header))


rclpy.init()
with suppress(KeyboardInterrupt):
    rclpy.spin(TargetNode())
