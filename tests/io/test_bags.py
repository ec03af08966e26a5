import io

import cv2
import numpy as np
import pytest
from PIL import Image

import vocus
from tests.io.media import number_in, numbered, photo
from vocus.errors import FileError
from vocus.io.sources import estimated_frames, find_sources, read_frames

pytest.importorskip("rosbags")

from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore


class Recorder:
    """Builds messages, and writes them as one kind of bag."""

    def __init__(self, kind, folder):
        self.kind, self.is_ros1, self.folder = kind, kind.startswith("ros1"), folder
        self.store = get_typestore(Stores.ROS1_NOETIC if self.is_ros1 else Stores.ROS2_HUMBLE)

    def message(self, kind, second=100, **fields):
        types = self.store.types
        stamp = types["builtin_interfaces/msg/Time"](second, 500_000_000)
        header = types["std_msgs/msg/Header"](*[0] * self.is_ros1, stamp, "sensor")
        fields["data"] = np.frombuffer(fields["data"], np.uint8)
        return types[f"sensor_msgs/msg/{kind}"](header=header, **fields)

    def image(self, values, encoding, *, second=100, padding=0, height=None):
        rows = np.pad(
            np.frombuffer(values.tobytes(), np.uint8).reshape(len(values), -1), ((0, 0), (0, padding))
        )
        size = {"height": height or len(values), "width": values.shape[1], "step": rows.shape[1]}
        big = int(values.dtype.byteorder == ">")
        return self.message("Image", second, encoding=encoding, is_bigendian=big, data=rows.tobytes(), **size)

    def write(self, topics):
        encode = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        records = {
            topic: (messages[0].__msgtype__, [bytes(encode(one, one.__msgtype__)) for one in messages])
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


@pytest.fixture
def recorder(tmp_path):
    return Recorder("ros1", tmp_path)


def frames_of(path, topic=None, **options):
    (source,) = find_sources(path, topic=topic)
    return list(read_frames(source, **options))


def encoded(values, kind):
    stream = io.BytesIO()
    Image.fromarray(values).save(stream, kind)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["ros1", "ros1 mcap", "ros2", "ros2 file", "ros2 mcap", "ros2 mcap file"])
def test_every_kind_of_bag_is_read_by_topic(tmp_path, kind):
    recorder = Recorder(kind, tmp_path)
    raw = [recorder.image(numbered(number), "rgb8", second=100 + number) for number in range(4)]
    jpeg = recorder.message("CompressedImage", format="jpeg", data=encoded(numbered(9), "JPEG"))
    path = recorder.write({"/raw": raw, "/jpeg": [jpeg]})
    found = [(frame.index, frame.time, number_in(frame.image)) for frame in frames_of(path, "raw", start=2)]
    assert found == [(2, 102.5, 2), (3, 103.5, 3)]
    (frame,) = frames_of(tmp_path, "/jpeg", reduction=lambda _: 2)
    assert (frame.scale, number_in(frame.full_image)) == ((2, 2), 9)
    assert estimated_frames(next(find_sources(path, topic="/raw"))) == 4
    for topic in (None, "/imu"):
        with pytest.raises(FileError, match=r"--topic: /jpeg \(1 CompressedImage\), /raw \(4 Image\)"):
            frames_of(path, topic)


RGB = photo(32, 48)
RGB[0, :2] = [[0], [255]]
YUYV, I420 = cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUYV), cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_I420)


@pytest.mark.parametrize(
    ("encoding", "values", "expected"),
    [
        ("bgr8", RGB[..., ::-1], RGB),
        ("8UC3", RGB[..., ::-1], RGB),
        ("bgra8", cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA), RGB),
        ("rgb16", RGB.astype(np.uint16) * 257, RGB),
        ("mono8", RGB[..., 0], RGB[..., 0]),
        ("mono16", (RGB[..., 0].astype(np.uint16) * 16).astype(">u2"), RGB[..., 0]),
        ("yuv422_yuy2", YUYV, cv2.cvtColor(YUYV, cv2.COLOR_YUV2RGB_YUYV)),
        ("yuv422", YUYV[..., ::-1], cv2.cvtColor(YUYV, cv2.COLOR_YUV2RGB_YUYV)),
        ("nv21", I420.clip(16), cv2.cvtColor(I420.clip(16), cv2.COLOR_YUV2RGB_NV21)),
        (
            "bayer_rggb8",
            np.tile(np.uint8([[200, 90], [90, 10]]), (16, 24)),
            np.full(RGB.shape, [200, 90, 10]),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_encodings_with_padded_rows(recorder, encoding, values, expected):
    (frame,) = frames_of(recorder.write({"/a": [recorder.image(values, encoding, padding=5, height=32)]}))
    assert np.abs(frame.image.astype(int) - expected).max() <= 1


def test_depth_gives_the_same_scan_raw_and_compressed(recorder):
    depth = np.full((40, 60), 4000, np.uint16)
    depth[10:20, 10:30] = 2000
    inverse = np.float32([0, 1e7 / 1000, 0]).tobytes() + encoded((1e7 / depth).astype(np.uint16), "PNG")
    forms = {
        "16UC1; png compressed": encoded(depth, "PNG"),
        "16UC1; compressedDepth png": bytes(12) + encoded(depth, "PNG"),
        "32FC1; compressedDepth png": inverse,
    }
    messages = [recorder.image(depth, "16UC1"), recorder.image(depth / np.float32(1000), "32FC1")]
    expected = vocus.Scan.from_depth(depth).to_scene().image
    compressed = [recorder.message("CompressedImage", format=form, data=data) for form, data in forms.items()]
    path = recorder.write({"/a": messages, "/b": compressed})
    for frame in frames_of(path, "/a") + frames_of(path, "/b"):
        np.testing.assert_array_equal(frame.image.to_scene().image, expected)


def test_a_point_cloud_gives_the_scan_of_its_points(recorder):
    layout = {"names": ["x", "y", "z"], "formats": ["f4"] * 3, "offsets": [0, 4, 12], "itemsize": 20}
    points = np.zeros((50, 50), layout)
    points["z"], points["y"] = np.mgrid[-1:1:50j, -1:1:50j]
    points["x"] = 4 - (points["y"] > 0.3)
    field = recorder.store.types["sensor_msgs/msg/PointField"]
    fields = [field(name, offset, 7, 1) for name, offset in zip("xyz", layout["offsets"], strict=True)]
    size = {"height": 50, "width": 50, "point_step": 20, "row_step": 0}
    cloud = recorder.message(
        "PointCloud2", fields=fields, is_bigendian=False, is_dense=True, data=points.tobytes(), **size
    )
    (frame,) = frames_of(recorder.write({"/points": [cloud]}))
    np.testing.assert_array_equal(
        frame.image.to_scene().image, vocus.Scan.from_fields(points).to_scene().image
    )


@pytest.mark.parametrize(("encoding", "cause"), [("h264", "not supported"), ("rgb8", "stated size")])
def test_a_bad_message_spoils_only_its_own_frame(recorder, encoding, cause):
    messages = [recorder.image(RGB[..., 0], encoding), recorder.image(RGB, "rgb8")]
    bad, good = frames_of(recorder.write({"/a": messages}))
    with pytest.raises(FileError, match=f"frame 0: .*{cause}"):
        _ = bad.image
    np.testing.assert_array_equal(good.image, RGB)


@pytest.mark.parametrize("kind", ["ros1", "ros1 mcap", "ros2 file"])
def test_a_bag_that_was_cut_off_is_reported(tmp_path, kind):
    recorder = Recorder(kind, tmp_path)
    path = recorder.write({"/a": [recorder.image(RGB, "rgb8")]})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FileError, match="cannot read the bag"):
        frames_of(path)


def test_sample_bags(data):
    topic = "/spot/camera/hand_color/image"
    (raw,) = frames_of(data / "bags/ctu_raw.bag", topic)
    (compressed,) = frames_of(data / "bags/ctu_compressed.bag", f"{topic}/compressed")
    assert np.abs(raw.image.astype(int) - compressed.image).mean() < 6
    clouds = frames_of(data / "bags/pointcloudset_test.mcap", "/os1_cloud_node/points")
    assert [type(frame.image) for frame in clouds] == [vocus.Scan] * 2
