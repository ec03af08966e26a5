"""Open ROS 1, ROS 2 and MCAP recordings behind one interface, and deserialize their messages."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from zstandard import ZstdDecompressor

from vocus.errors import FileError, InputError, naming_file
from vocus.io.folders import suffix_of

_ZSTD = b"\x28\xb5\x2f\xfd"  # how a compressed message starts, and no ROS 2 message does
_IMAGE, _REALSENSE_IMAGE = "sensor_msgs/msg/Image", "vocus/msg/RealSenseImage"
_REALSENSE_FIELDS = (
    *("std_msgs/Header header", "uint32 height", "uint32 width", "string encoding", "uint8 is_bigendian"),
    *("uint32 step", "uint8[] data", "float32 depth_units"),
)


class Topic(NamedTuple):
    """What a topic holds."""

    kind: str  # as in "sensor_msgs/msg/Image"
    encoding: str  # "ros1" or "cdr"
    messages: int

    def deserialize(self, data: bytes) -> Any:
        """Read a message by the standard definitions. A bag's own would be compiled to code, and run."""
        store = _typestore(self.encoding)
        try:
            if self.encoding == "cdr":
                # A ROS 2 bag's metadata.yaml says whether messages are compressed, but a lone file has none.
                plain = ZstdDecompressor().decompressobj().decompress(data) if data[:4] == _ZSTD else data
                return store.deserialize_cdr(plain, self.kind)
            if self.kind == _IMAGE:
                with suppress(Exception):  # RealSense appends a number, without declaring it
                    return store.deserialize_ros1(data, _REALSENSE_IMAGE)
            return store.deserialize_ros1(data, self.kind)
        except MemoryError:
            raise
        except Exception as error:  # generated code raises whatever it runs into
            cause = str(error).rstrip(".") or type(error).__name__
            raise InputError(f"the message does not fit the standard {self.kind} ({cause}).") from error


class Bag(NamedTuple):
    """An open recording. Times are nanoseconds on the recorder's clock."""

    topics: dict[str, Topic]
    read: Callable[[str, int], Iterator[tuple[int, bytes]]]  # a topic's times and messages, from a time on
    start: int
    end: int


@cache
def _typestore(encoding: str) -> Any:
    store = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg("\n".join(_REALSENSE_FIELDS), _REALSENSE_IMAGE))
    return store


@contextmanager
def open_bag(name: str, path: str) -> Iterator[Bag]:
    """Open a bag, and turn every failure in the block into a FileError."""
    try:
        with naming_file(name), ExitStack() as stack:
            if suffix_of(path) == ".zstd" and Path(path).is_file():  # the readers need to seek
                unpacked = Path(stack.enter_context(TemporaryDirectory()), Path(path).stem)
                with open(path, "rb") as source, unpacked.open("wb") as copy:
                    ZstdDecompressor().copy_stream(source, copy)
                path = str(unpacked)
            is_mcap = suffix_of(path) == ".mcap" and Path(path).is_file()
            yield stack.enter_context(_mcap(path) if is_mcap else _rosbag(path))
    except (FileError, MemoryError):
        raise
    except Exception as error:  # two readers, SQLite and three decompressors each have their own
        raise FileError(
            f"{name}: cannot read the bag ({str(error).rstrip('.') or type(error).__name__}). If the "
            "recording was cut off, repair it with 'rosbag reindex', 'ros2 bag reindex' or 'mcap recover'."
        ) from error


@contextmanager
def _rosbag(path: str) -> Iterator[Bag]:
    is_ros1 = suffix_of(path) == ".bag" and not Path(path).is_dir()
    with (rosbag1.Reader if is_ros1 else rosbag2.Reader)(Path(path)) as reader:

        def read(topic: str, start: int) -> Iterator[tuple[int, bytes]]:
            connections = [connection for connection in reader.connections if connection.topic == topic]
            return ((time, data) for _, time, data in reader.messages(connections, start))

        encoding = "ros1" if is_ros1 else "cdr"
        topics = {
            name: Topic(one.msgtype or "", encoding, one.msgcount) for name, one in reader.topics.items()
        }
        yield Bag(topics, read, reader.start_time, reader.end_time)


@contextmanager
def _mcap(path: str) -> Iterator[Bag]:
    with open(path, "rb") as stream:
        reader = make_reader(stream)
        summary = reader.get_summary()
        counts: Counter[tuple[str, str, str]] = Counter()
        if summary and summary.statistics and summary.channels and summary.schemas:
            for number, count in summary.statistics.channel_message_counts.items():
                channel = summary.channels[number]
                if schema := summary.schemas.get(channel.schema_id):
                    counts[channel.topic, schema.name, channel.message_encoding] += count
            first, last = summary.statistics.message_start_time, summary.statistics.message_end_time
        else:
            first, last = 1 << 64, 0
            for schema, channel, message in reader.iter_messages(log_time_order=False):
                counts[channel.topic, schema.name if schema else "", channel.message_encoding] += 1
                first, last = min(first, message.log_time), max(last, message.log_time)

        def read(topic: str, start: int) -> Iterator[tuple[int, bytes]]:
            # Without an index, sorting by time would hold the whole file in memory.
            found = reader.iter_messages(
                [topic], starting_at=start, log_time_order=bool(summary and summary.chunk_indexes)
            )
            return ((message.log_time, message.data) for _, _, message in found)

        topics = {
            topic: Topic(kind if "/msg/" in kind else kind.replace("/", "/msg/"), encoding, count)
            for (topic, kind, encoding), count in counts.items()
        }
        yield Bag(topics, read, first, last)
