"""Read one topic of a ROS recording as frames, with what the rest of the recording says about it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from vocus.errors import FileError, InputError, naming_file
from vocus.imaging.levels import SAMPLED_FRAMES, Levels, fit_levels
from vocus.io.bag_files import Bag, Topic, open_bag
from vocus.io.frames import Decoded, Frame, Reduction
from vocus.io.messages import RawImage, decode_message, pinhole, raw_image
from vocus.laser.options import ScanOptions

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_CLOUD, _CAMERA_INFO = "sensor_msgs/msg/PointCloud2", "sensor_msgs/msg/CameraInfo"
# Words in a topic's name that say what its images hold. The last part that has one decides.
_CONTENT = re.compile(
    r"(?<![a-z])(depth(?!_?(cam|sensor))|(ir|infra|infrared|thermal|amplitude|confidence|intensity)(?![a-z]))"
)
_TRIED = 10  # messages, in case the first are bad


def bag_frames(
    name: str,
    path: str,
    topic: str | None = None,
    start: int = 0,
    reduction: Reduction | None = None,
    scan: ScanOptions | None = None,
) -> Iterator[Frame]:
    """Yield a topic's messages from number `start` on. Times are the sensor's stamps, in seconds."""
    with open_bag(name, path) as bag:
        topic = _chosen(bag.topics, topic)
        known = _known_about(bag, topic, scan or ScanOptions()) | {"reduction": reduction}
        for index, (recorded, data) in islice(enumerate(bag.read(topic, 0)), start, None):
            try:
                message = bag.topics[topic].deserialize(data)
                stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
            except InputError as error:  # it spoils only its own frame
                message, stamp = error, 0
            decode = partial(_decode, message, f"{name}, frame {index}", known)
            yield Frame(name, index, stamp or recorded / 1e9, decode)


def count_messages(name: str, path: str, topic: str | None = None) -> int:
    """How many frames `bag_frames` gives."""
    with open_bag(name, path) as bag:
        return bag.topics[_chosen(bag.topics, topic)].messages


def _chosen(topics: dict[str, Topic], wanted: str | None) -> str:
    usable = {
        name: topic
        for name, topic in sorted(topics.items())
        if topic.kind in (*_IMAGES, _CLOUD) and topic.encoding in ("ros1", "cdr") and topic.messages
    }
    if not usable:
        raise InputError("the bag holds no ROS Image, CompressedImage or PointCloud2 messages.")
    matches = [name for name in usable if wanted is None or name.lstrip("/") == wanted.lstrip("/")]
    if len(matches) == 1:
        return matches[0]
    cause = "the bag has several topics" if wanted is None else f"{wanted} holds no images or point clouds"
    choices = (f"{name} ({topic.messages} {topic.kind.split('/')[-1]})" for name, topic in usable.items())
    raise InputError(f"{cause}. Choose one with --topic: {', '.join(choices)}.")


def _decode(message: Any, name: str, known: dict[str, Any]) -> Decoded:
    with naming_file(name):
        if isinstance(message, InputError):
            raise message
        return decode_message(message, name, **known)


def _known_about(bag: Bag, topic: str, options: ScanOptions) -> dict[str, Any]:
    """The arguments of `decode_message` that hold for a whole topic, wherever reading starts."""
    message, raw = _first_image(bag, topic, 0)
    if raw is None or raw.values.itemsize == 1:
        return {"options": options}
    unit = getattr(message, "depth_units", 0)  # only RealSense's depth has one
    if not (raw.may_be_depth and (options.implies_depth or unit > 0 or _named_as_depth(topic, raw.is_depth))):
        return {"options": options, "depth": False, "levels": _levels(bag, topic)}
    return {
        "options": options.with_defaults(unit=unit if unit > 0 else _realsense_unit(bag, topic)),
        "depth": True,
        "camera_info": _camera_info(bag, topic, message.header.frame_id, raw),
    }


def _messages(bag: Bag, topic: str, start: int = 0) -> Iterator[Any]:
    """The readable ones among a topic's first messages from this time on."""
    for _, data in islice(bag.read(topic, start), _TRIED):
        with suppress(InputError):
            yield bag.topics[topic].deserialize(data)


def _first_image(bag: Bag, topic: str, start: int) -> tuple[Any, RawImage | None]:
    for message in _messages(bag, topic, start) if bag.topics[topic].kind in _IMAGES else ():
        with suppress(InputError, FileError):  # its own frame will report it
            return message, raw_image(message, topic)
    return None, None


def _levels(bag: Bag, topic: str) -> Levels | None:
    """One brightness scale for a topic of deep pictures, from frames at even times across the recording."""
    times = {bag.start + (bag.end - bag.start) * step // SAMPLED_FRAMES for step in range(SAMPLED_FRAMES)}
    samples = (_first_image(bag, topic, time)[1] for time in sorted(times))
    with suppress(InputError):  # all are NaN, as each frame will say
        return fit_levels(raw.values for raw in samples if raw is not None and raw.values.size)
    return None


def _named_as_depth(topic: str, default: bool) -> bool:
    """Drivers differ on encodings: RealSense records depth as mono16, and infrared as 16UC1."""
    for part in reversed(topic.lower().split("/")):
        if word := _CONTENT.search(part):
            return word[0] == "depth"
    return default


def _realsense_unit(bag: Bag, topic: str) -> float | None:
    """The meters in one step of depth, which older RealSense recordings give only as a sensor's option."""
    sensor = "/".join(topic.split("/")[:3])
    names = {f"{sensor}/option/Depth{gap}Units/value" for gap in " _"} & bag.topics.keys()
    return next((float(one.data) for name in names for one in _messages(bag, name) if one.data > 0), None)


def _camera_info(bag: Bag, topic: str, frame: str, raw: RawImage) -> Any:
    """The calibration in the topic's nearest namespace that has one for its frame and proportions."""
    namespaces = {
        name: PurePosixPath("/", name.replace("/info/", "/")).parent  # RealSense adds /info
        for name, held in bag.topics.items()
        if held.kind == _CAMERA_INFO
    }
    above = PurePosixPath("/", topic).parents
    for name in (name for folder in above for name in namespaces if namespaces[name] == folder):
        for info in _messages(bag, name):
            if info.header.frame_id.lstrip("/") in ("", frame.lstrip("/")):
                with suppress(InputError):
                    pinhole(info, raw.values.shape)
                    return info
    return None
