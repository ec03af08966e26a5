"""Real ROS messages and bags, made with rosbags."""

import io
from array import array

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("rosbags")

from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore


class Recorder:
    """Builds messages, and writes them as one kind of bag."""

    def __init__(self, kind, folder):
        self.kind, self.is_ros1, self.folder = kind, kind.startswith("ros1"), folder
        self.store = get_typestore(Stores.ROS1_NOETIC if self.is_ros1 else Stores.ROS2_HUMBLE)

    def message(self, kind, second=100, frame="sensor", **fields):
        types = self.store.types
        stamp = types["builtin_interfaces/msg/Time"](second, 500_000_000)
        header = types["std_msgs/msg/Header"](*[0] * self.is_ros1, stamp, frame)
        if "data" in fields:
            fields["data"] = np.frombuffer(fields["data"], np.uint8)
        return types[f"sensor_msgs/msg/{kind}"](header=header, **fields)

    def image(self, values, encoding, *, second=100, padding=0, height=None):
        rows = np.pad(
            np.frombuffer(values.tobytes(), np.uint8).reshape(len(values), -1), ((0, 0), (0, padding))
        )
        size = {"height": height or len(values), "width": values.shape[1], "step": rows.shape[1]}
        big = int(values.dtype.byteorder == ">")
        return self.message("Image", second, encoding=encoding, is_bigendian=big, data=rows.tobytes(), **size)

    def cloud(self, points):
        """A PointCloud2 of a structured array of float32."""
        field = self.store.types["sensor_msgs/msg/PointField"]
        fields = [field(name, offset, 7, 1) for name, (_, offset) in points.dtype.fields.items()]
        height, width = np.atleast_2d(points).shape
        size = {"height": height, "width": width, "point_step": points.itemsize, "row_step": 0}
        return self.message(
            "PointCloud2", fields=fields, is_bigendian=False, is_dense=True, data=points.tobytes(), **size
        )

    def camera_info(
        self, focal, shape=(120, 160), *, frame="sensor", rectified=True, binning=0, roi=(0,) * 4
    ):
        """A camera that looks through its image's middle. `roi` is x, y, height and width."""
        matrix = np.array(
            [[focal, 0, shape[1] / 2 - 0.5, 0], [0, focal, shape[0] / 2 - 0.5, 0], [0, 0, 1, 0]]
        )
        raw = matrix[:, :3] * (1.1 if rectified else 1)
        arrays = {"d": np.zeros(5), "k": raw.ravel(), "r": np.eye(3).ravel(), "p": matrix.ravel() * rectified}
        return self.message(
            "CameraInfo",
            frame=frame,
            height=shape[0],
            width=shape[1],
            distortion_model="plumb_bob",
            binning_x=binning,
            binning_y=binning,
            roi=self.store.types["sensor_msgs/msg/RegionOfInterest"](*roi, False),
            **{name.upper() if self.is_ros1 else name: values for name, values in arrays.items()},
        )

    def serialized(self, message):
        encode = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        return bytes(encode(message, message.__msgtype__))

    def received(self, message):
        """The message after a trip over the wire, with its bytes held as rclpy and rospy hold them."""
        decode = self.store.deserialize_ros1 if self.is_ros1 else self.store.deserialize_cdr
        copy = decode(self.serialized(message), message.__msgtype__)
        if hasattr(copy, "data"):
            copy.data = copy.data.tobytes() if self.is_ros1 else array("B", copy.data.tobytes())
        return copy

    def write(self, topics, change=lambda topic, number, data: data):
        """`change` may alter each serialized message."""
        records = {
            topic: (
                messages[0].__msgtype__,
                [change(topic, number, self.serialized(one)) for number, one in enumerate(messages)],
            )
            for topic, messages in topics.items()
        }
        return self._write_mcap(records) if self.kind == "ros1 mcap" else self._write_rosbag(records)

    def _write_mcap(self, records):
        with open(self.folder / "run.mcap", "wb") as stream:
            writer = McapWriter(stream)
            writer.start("ros1")
            for topic, (kind, messages) in records.items():
                schema = writer.register_schema(kind.replace("/msg", ""), "ros1msg", b"")
                channel = writer.register_channel(topic, "ros1", schema)
                for time, data in enumerate(messages):
                    writer.add_message(channel, time, data, time)
            writer.finish()
        return self.folder / "run.mcap"

    def _write_rosbag(self, records):
        path = self.folder / ("run.bag" if self.is_ros1 else "run")
        plugin = rosbag2.StoragePlugin.MCAP if "mcap" in self.kind else rosbag2.StoragePlugin.SQLITE3
        writer = (
            rosbag1.Writer(path) if self.is_ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin)
        )
        with writer:
            for topic, (kind, messages) in records.items():
                connection = writer.add_connection(topic, kind, typestore=self.store)
                for time, data in enumerate(messages):
                    writer.write(connection, time + 1, data)
        return next(path.glob("run*")) if self.kind.endswith("file") else path


def encoded(values, kind):
    stream = io.BytesIO()
    Image.fromarray(values).save(stream, kind)
    return stream.getvalue()


def depth_with_a_box():
    """Millimeters: a wall at 3 m, and at 1.5 m a box of 20×20 pixels, 30 right of the center."""
    depth = np.full((120, 160), 3000, np.uint16)
    depth[50:70, 100:120] = 1500
    return depth
