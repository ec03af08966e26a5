import cv2
import numpy as np
import pytest

import vocus
from tests.io.media import number_in, numbered, photo
from tests.io.recorder import Recorder, depth_with_a_box, encoded
from vocus.errors import FileError
from vocus.io.sources import estimated_frames, find_sources, read_frames


@pytest.fixture
def recorder(tmp_path):
    return Recorder("ros1", tmp_path)


def frames_of(path, topic=None, scan=None, **options):
    (source,) = find_sources(path, topic=topic, scan=scan)
    return list(read_frames(source, **options))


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
        ("rgba8", np.dstack([RGB, np.zeros_like(RGB[..., 0])]), RGB),
        ("bgra8", np.dstack([RGB[..., ::-1], RGB[..., 0]]), RGB),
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
    (frame,) = frames_of(recorder.write({"/points": [recorder.cloud(points)]}))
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


def test_a_message_that_cannot_be_deserialized_spoils_only_its_own_frame(recorder):
    topics = {"/a": [recorder.image(RGB, "rgb8")] * 2}
    bad, good = frames_of(recorder.write(topics, lambda _, number, data: data if number else data[:30]))
    with pytest.raises(FileError, match=r"frame 0: .*does not fit the standard"):
        _ = bad.image
    np.testing.assert_array_equal(good.image, RGB)


@pytest.mark.parametrize(
    ("form", "given"),  # as OpenCV's encoder gets the pixels
    [
        ("rgb8; jpeg compressed rgb8", [230, 20, 90]),
        ("rgb8; jpeg compressed bgr8", [90, 20, 230]),
        ("bgr8; png compressed rgb8", [230, 20, 90]),
        ("bgra8; png compressed bgra8", [90, 20, 230, 0]),
        ("rgba8; png compressed rgba8", [230, 20, 90, 0]),
        ("jpeg", [90, 20, 230]),
    ],
)
def test_compressed_colors_follow_the_format(recorder, form, given):
    pixels = np.full((16, 16, len(given)), given, np.uint8)
    data = cv2.imencode(".png" if "png" in form else ".jpg", pixels)[1].tobytes()
    (frame,) = frames_of(
        recorder.write({"/a": [recorder.message("CompressedImage", format=form, data=data)]})
    )
    np.testing.assert_allclose(frame.image[8, 8], [230, 20, 90], atol=3)


@pytest.mark.parametrize("kind", ["ros2 file", "ros2 mcap file"])
def test_a_lone_file_may_be_compressed_by_message_or_whole(tmp_path, kind):
    import zstandard

    recorder = Recorder(kind, tmp_path)
    path = recorder.write({"/a": [recorder.image(RGB, "rgb8")]}, lambda *at: zstandard.compress(at[2]))
    (packed := tmp_path / f"{path.name}.zstd").write_bytes(zstandard.compress(path.read_bytes()))
    for file in (path, packed):
        np.testing.assert_array_equal(frames_of(file)[0].image, RGB)


@pytest.mark.parametrize("kind", ["ros1", "ros1 mcap", "ros2"])
@pytest.mark.parametrize("form", ["mono16", "bayer_rggb16", "bgr16", "mono16; png compressed", "bgr16; png"])
def test_deep_pictures_share_one_scale_wherever_reading_starts(tmp_path, kind, form):
    recorder, messages = Recorder(kind, tmp_path), []
    for number in range(20):  # 12 bits: a dim scene, in which a lamp comes on, and later a glint
        values = np.tile(np.linspace(0, 800, 64).astype(np.uint16), (64, 1))
        values[:20] += np.uint16(3200 * (number >= 10))
        values[0, :3] = 65535 * (number >= 15)
        values = np.dstack([values] * 3) if "bgr" in form else values
        data = cv2.imencode(".png", values)[1].tobytes()
        packed = recorder.message("CompressedImage", format=form, data=data)
        messages.append(packed if "png" in form else recorder.image(values, form))
    path = recorder.write({"/a": messages})
    for frame in frames_of(path) + frames_of(path, start=17) + frames_of(path, stop=2):
        assert frame.image[40, -1].max() == round(800 / 4095 * 255)


BOX = [100, 50, 120, 70]
DEPTH, SENSOR = depth_with_a_box(), "/device_0/sensor_0"


def position_in(path, topic, scan=None):
    return frames_of(path, topic, scan)[0].image.locate(BOX).position[0]


@pytest.mark.parametrize("unit_in_message", [True, False])
def test_a_realsense_recording_gives_its_unit_and_camera(recorder, unit_in_message):
    depth, color, infrared = (f"{SENSOR}/{name}/image/data" for name in ("Depth_0", "Color_0", "Infrared_1"))
    topics = {
        depth: [recorder.image(DEPTH * 4, "mono16")],
        color: [recorder.image(RGB, "rgb8")],
        infrared: [recorder.image(DEPTH, "16UC1")],
        f"{SENSOR}/Color_0/info/camera_info": [recorder.camera_info(300, frame="", rectified=False)],
        f"{SENSOR}/Depth_0/info/camera_info": [recorder.camera_info(100, frame="", rectified=False)],
    }
    units = {depth: 0.00025, color: 0, infrared: 0} if unit_in_message else {}
    if not unit_in_message:
        topics[f"{SENSOR}/option/Depth Units/value"] = [recorder.store.types["std_msgs/msg/Float32"](0.00025)]
    path = recorder.write(
        topics, lambda topic, _, data: data + np.float32(units[topic]).tobytes() if topic in units else data
    )
    np.testing.assert_allclose(position_in(path, depth), [0.45, 0, 1.5], atol=1e-4)
    np.testing.assert_array_equal(frames_of(path, color)[0].image, RGB)
    assert frames_of(path, infrared)[0].shape == DEPTH.shape


@pytest.mark.parametrize(
    ("topic", "options", "is_depth"),
    [
        ("/camera/depth/image_raw", {}, True),
        ("/camera/aligned_depth_to_color/image_raw", {}, True),
        ("/depth_camera/image_raw", {}, False),
        ("/depth/ir/image_raw", {}, False),
        ("/thermal", {}, False),
        ("/kinect2/sd/image_depth", {}, True),
        ("/camera/aligned_depth_to_infra1/image_raw", {}, True),
        ("/tof", {"depth": True}, True),
        ("/tof", {"camera": (100, 100, 80, 60)}, True),
    ],
)
def test_mono16_is_depth_by_its_topic_or_the_options(recorder, topic, options, is_depth):
    path = recorder.write({topic: [recorder.image(DEPTH, "mono16")]})
    (frame,) = frames_of(path, scan=vocus.ScanOptions(**options))
    assert isinstance(frame.image, vocus.Scan) == is_depth


@pytest.mark.parametrize(
    ("topic", "is_depth"),
    [("/kinect2/sd/image_ir", False), ("/thermal/image", False), ("/chair/image", True)],
)
def test_16uc1_is_a_picture_by_its_topic(recorder, topic, is_depth):
    (frame,) = frames_of(recorder.write({topic: [recorder.image(DEPTH, "16UC1")]}))
    assert isinstance(frame.image, vocus.Scan) == is_depth


@pytest.mark.parametrize("kind", ["ros1", "ros1 mcap", "ros2", "ros2 mcap file"])
def test_depth_takes_its_own_camera_info_unless_a_camera_is_given(tmp_path, kind):
    recorder = Recorder(kind, tmp_path)
    packed = recorder.message(
        "CompressedImage", format="16UC1; compressedDepth png", data=bytes(12) + encoded(DEPTH, "PNG")
    )
    path = recorder.write(
        {
            "/camera/depth/image/compressedDepth": [packed],
            "/camera/tof/image": [recorder.image(DEPTH, "16UC1")],
            "/camera/camera_info": [recorder.camera_info(300, frame="color")],
            "/camera/depth/camera_info": [recorder.camera_info(100)],
            "/other/camera_info": [recorder.camera_info(400)],
        }
    )
    topic = "/camera/depth/image/compressedDepth"
    np.testing.assert_allclose(position_in(path, topic), [0.45, 0, 1.5], atol=1e-4)
    given = vocus.ScanOptions(camera=(200, 200, 79.5, 59.5))
    np.testing.assert_allclose(position_in(path, topic, given), [0.225, 0, 1.5], atol=1e-4)
    assert not frames_of(path, "/camera/tof/image")[0].image.has_geometry


def test_sample_bags(data):
    topic = "/spot/camera/hand_color/image"
    (raw,) = frames_of(data / "bags/ctu_raw.bag", topic)
    (compressed,) = frames_of(data / "bags/ctu_compressed.bag", f"{topic}/compressed")
    assert np.abs(raw.image.astype(int) - compressed.image).mean() < 6
    clouds = frames_of(data / "bags/pointcloudset_test.mcap", "/os1_cloud_node/points")
    assert [type(frame.image) for frame in clouds] == [vocus.Scan] * 2
