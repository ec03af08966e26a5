"""Regions and tracks to the Detection2DArray and Detection3DArray of vision_msgs 4 (ROS 2 Humble on)."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from vocus.core.regions import Regions
from vocus.errors import InputError, MissingExtraError
from vocus.kernels.arrays import Array

if TYPE_CHECKING:
    from vocus.laser.scan import Scan


def to_detections_2d(regions: Regions, header: Any, *, types: Mapping[str, Any] | None = None) -> Any:
    """A `vision_msgs/Detection2DArray` with each region's box in pixels, label, score and track id.

    `header` is that of the image that was searched. A region's `position`, if it has one, becomes
    the pose of its result. The message classes are ROS's own, unless `types` maps names such as
    "vision_msgs/msg/Detection2D" to others, as the `types` of a rosbags typestore does.
    """
    build = _Builder(regions, header, types)
    detections = []
    for row, (x1, y1, x2, y2) in enumerate(regions.xyxy.tolist()):
        middle = build("vision_msgs/Point2D", x=(x1 + x2) / 2, y=(y1 + y2) / 2)
        center = build("vision_msgs/Pose2D", position=middle, theta=0.0)
        box = build("vision_msgs/BoundingBox2D", center=center, size_x=x2 - x1, size_y=y2 - y1)
        position = np.zeros(3) if regions.position is None else np.nan_to_num(regions.position[row])
        detections.append(build.detection("vision_msgs/Detection2D", row, box, position))
    return build("vision_msgs/Detection2DArray", header=header, detections=detections)


def to_detections_3d(
    regions: Regions, header: Any, scan: Scan | None = None, *, types: Mapping[str, Any] | None = None
) -> Any:
    """A `vision_msgs/Detection3DArray` in meters, in the frame of the scan's message.

    Each box is aligned with the frame's axes, and encloses the object's points in `scan`. The pose of
    a result is the region's own `position`, as tracks have, or else the median of those points.
    A region with a position but no points gets a box of size 0, and one with neither is left out.
    `header` and `types` are as for `to_detections_2d`.
    """
    build = _Builder(regions, header, types)
    positions, clouds = regions.position, [np.empty((0, 3))] * len(regions)
    if scan is not None:
        if not hasattr(scan, "locate"):
            raise InputError("3D detections need a point cloud or a depth image, not a picture.")
        located, meters = scan.locate(regions), scan.to_scene().camera.meters_per_unit
        clouds, medians = [points * meters for points in located.points], located.position * meters
        positions = medians if positions is None else np.where(np.isnan(positions), medians, positions)
    elif positions is None and len(regions):
        raise InputError("these regions have no position. Pass the scan that they were found in.")
    detections = []
    for row, (position, points) in enumerate(
        zip(() if positions is None else positions, clouds, strict=True)
    ):
        if np.isfinite(position).all():
            low, high = (points.min(0), points.max(0)) if len(points) else (position, position)
            size = build.vector("geometry_msgs/Vector3", high - low)
            box = build("vision_msgs/BoundingBox3D", center=build.pose((low + high) / 2), size=size)
            detections.append(build.detection("vision_msgs/Detection3D", row, box, position))
    return build("vision_msgs/Detection3DArray", header=header, detections=detections)


class _Builder:
    """Makes messages with every field set, from Python's own numbers: rclpy refuses NumPy's."""

    def __init__(self, regions: Regions, header: Any, types: Mapping[str, Any] | None) -> None:
        if not isinstance(regions, Regions):
            raise InputError(f"regions must be vocus.Regions, not {type(regions).__name__}.")
        if not (hasattr(header, "stamp") and hasattr(header, "frame_id")):
            raise InputError(f"header must be a message's header, not {type(header).__name__}.")
        self.regions, self.header, self.types = regions, header, types

    def __call__(self, kind: str, /, **fields: Any) -> Any:
        package, name = kind.split("/")
        if self.types is not None:
            if (full_name := f"{package}/msg/{name}") not in self.types:
                raise InputError(f"types has no {full_name}. Register the definitions of vision_msgs 4.")
            return self.types[full_name](**fields)
        try:
            message_type = getattr(import_module(f"{package}.msg"), name)
        except (ImportError, AttributeError) as error:
            raise MissingExtraError(
                f"Detections need {kind} of ROS 2 Humble or later ({error}). Source ROS's setup file, "
                "after: apt install ros-$ROS_DISTRO-vision-msgs"
            ) from error
        return message_type(**fields)

    def vector(self, kind: str, xyz: Array) -> Any:
        return self(kind, **dict(zip("xyz", map(float, xyz), strict=True)))

    def pose(self, position: Array) -> Any:
        unturned = self("geometry_msgs/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
        point = self.vector("geometry_msgs/Point", position)
        return self("geometry_msgs/Pose", position=point, orientation=unturned)

    def detection(self, kind: str, row: int, box: Any, position: Array) -> Any:
        label, score, ids = str(self.regions.label[row]), float(self.regions.score[row]), self.regions.id
        result = self(
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=self("vision_msgs/ObjectHypothesis", class_id=label, score=score),
            pose=self("geometry_msgs/PoseWithCovariance", pose=self.pose(position), covariance=np.zeros(36)),
        )
        track = "" if ids is None or ids[row] < 0 else str(ids[row])
        return self(kind, header=self.header, results=[result], bbox=box, id=track)
