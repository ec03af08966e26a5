"""ROS 1, ROS 2 and MCAP recordings to frames, one topic at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2

from vocus.errors import FileError, InputError
from vocus.io.folders import suffix_of
from vocus.io.frames import Frame, Reduction
from vocus.io.messages import KINDS, decode_message, deserialize
from vocus.laser.options import ScanOptions


class _Topic(NamedTuple):
    kind: str  # as in "sensor_msgs/msg/Image"
    encoding: str  # "ros1" or "cdr"
    messages: int


class _Bag(NamedTuple):
    topics: dict[str, _Topic]
    read: Callable[[str], Iterator[tuple[int, bytes]]]  # a topic's messages: nanoseconds and bytes


def bag_frames(
    name: str,
    path: str,
    topic: str | None = None,
    start: int = 0,
    reduction: Reduction | None = None,
    scan: ScanOptions | None = None,
) -> Iterator[Frame]:
    """Yield a topic's messages from number `start` on. Times are the sensor's stamps, in seconds."""
    with _opened(name, path) as bag:
        topic = _chosen(bag.topics, topic)
        kind, encoding, _ = bag.topics[topic]
        for index, (recorded, data) in islice(enumerate(bag.read(topic)), start, None):
            message = deserialize(data, kind, encoding)
            stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
            decode = partial(decode_message, message, f"{name}, frame {index}", reduction, scan)
            yield Frame(name, index, stamp or recorded / 1e9, decode)


def count_messages(name: str, path: str, topic: str | None = None) -> int:
    """How many frames `bag_frames` gives."""
    with _opened(name, path) as bag:
        return bag.topics[_chosen(bag.topics, topic)].messages


def _chosen(topics: dict[str, _Topic], wanted: str | None) -> str:
    usable = {
        name: topic
        for name, topic in sorted(topics.items())
        if topic.kind in KINDS and topic.encoding in ("ros1", "cdr") and topic.messages
    }
    if not usable:
        raise InputError("the bag holds no ROS Image, CompressedImage or PointCloud2 messages.")
    matches = [name for name in usable if wanted is None or name.lstrip("/") == wanted.lstrip("/")]
    if len(matches) == 1:
        return matches[0]
    cause = "the bag has several topics" if wanted is None else f"{wanted} holds no images or point clouds"
    choices = (f"{name} ({topic.messages} {topic.kind.split('/')[-1]})" for name, topic in usable.items())
    raise InputError(f"{cause}. Choose one with --topic: {', '.join(choices)}.")


@contextmanager
def _opened(name: str, path: str) -> Iterator[_Bag]:
    """Open a bag, and turn every failure in the block into a FileError."""
    open_bag: Callable[[str], AbstractContextManager[_Bag]]
    open_bag = _mcap if suffix_of(path) == ".mcap" and Path(path).is_file() else _rosbag
    try:
        with open_bag(path) as bag:
            yield bag
    except InputError as error:
        raise FileError(f"{name}: {error}") from error
    except Exception as error:  # two readers, SQLite and three decompressors each have their own
        raise FileError(
            f"{name}: cannot read the bag ({str(error).rstrip('.') or type(error).__name__}). If the "
            "recording was cut off, repair it with 'rosbag reindex', 'ros2 bag reindex' or 'mcap recover'."
        ) from error


@contextmanager
def _rosbag(path: str) -> Iterator[_Bag]:
    is_ros1 = suffix_of(path) == ".bag" and not Path(path).is_dir()
    with (rosbag1.Reader if is_ros1 else rosbag2.Reader)(Path(path)) as reader:

        def read(topic: str) -> Iterator[tuple[int, bytes]]:
            connections = [connection for connection in reader.connections if connection.topic == topic]
            return ((time, data) for _, time, data in reader.messages(connections))

        encoding = "ros1" if is_ros1 else "cdr"
        topics = reader.topics.items()
        yield _Bag({name: _Topic(info.msgtype or "", encoding, info.msgcount) for name, info in topics}, read)


@contextmanager
def _mcap(path: str) -> Iterator[_Bag]:
    with open(path, "rb") as stream:
        reader = make_reader(stream)
        summary = reader.get_summary()
        counts: Counter[tuple[str, str, str]] = Counter()
        if summary and summary.statistics and summary.channels and summary.schemas:
            for number, count in summary.statistics.channel_message_counts.items():
                channel = summary.channels[number]
                if schema := summary.schemas.get(channel.schema_id):
                    counts[channel.topic, schema.name, channel.message_encoding] += count
        else:
            everything = reader.iter_messages(log_time_order=False)
            counts.update((to.topic, kind.name, to.message_encoding) for kind, to, _ in everything if kind)

        def read(topic: str) -> Iterator[tuple[int, bytes]]:
            # Without an index, sorting by time would hold the whole file in memory.
            found = reader.iter_messages([topic], log_time_order=bool(summary and summary.chunk_indexes))
            return ((message.log_time, message.data) for _, _, message in found)

        topics = {
            topic: _Topic(kind if "/msg/" in kind else kind.replace("/", "/msg/"), encoding, count)
            for (topic, kind, encoding), count in counts.items()
        }
        yield _Bag(topics, read)
