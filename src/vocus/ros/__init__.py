"""ROS messages in and out: sensor messages to scenes and scans, and regions to vision_msgs detections.

Neither rosbags nor cv_bridge is needed. Only building detections imports ROS's own packages.
"""

from vocus.ros.detections import to_detections_2d, to_detections_3d
from vocus.ros.sensors import from_message

__all__ = ["from_message", "to_detections_2d", "to_detections_3d"]
