"""ROS Image, CompressedImage and PointCloud2 messages to pixels and Scans."""

import re
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from vocus.errors import FileError, InputError
from vocus.imaging.pixels import converted
from vocus.io.frames import Decoded, Reduction
from vocus.io.images import decode_image, stored_values
from vocus.kernels.arrays import Array
from vocus.laser.options import ScanOptions

KINDS = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/PointCloud2")

_DEPTH_ENCODINGS = ("16uc1", "32fc1")  # millimeters and meters, by ROS's convention
_PACKED_YUV = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}
_NAMED = re.compile(r"(mono|rgba?|bgra?|bayer_[rgb]{4})(8|16)")
_GENERIC = re.compile(r"(8|16|32|64)([usf])c([134])")
_FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8", 9: "i8", 10: "u8"}
_DEPTH_HEADER = 12  # bytes before the PNG: a format number and two floats


def deserialize(data: bytes, kind: str, encoding: str) -> Any:
    """Read a message by the standard definitions. A bag's own would be compiled to code, and run."""
    store = _typestore(encoding)
    return store.deserialize_ros1(data, kind) if encoding == "ros1" else store.deserialize_cdr(data, kind)


def decode_message(message: Any, name: str, reduction: Reduction | None, scan: ScanOptions | None) -> Decoded:
    """Pixels, or a Scan for a point cloud or a depth image. `name` goes into errors."""
    try:
        if hasattr(message, "fields"):
            return Decoded(_scan_type().from_fields(_points(message), scan))
        if hasattr(message, "format"):
            return _compressed(message, name, reduction, scan)
        values, layout = _image_values(message)
        if message.encoding.lower() in _DEPTH_ENCODINGS:
            return Decoded(_scan_type().from_depth(values, options=scan))
        return Decoded(converted(values, layout))
    except InputError as error:
        raise FileError(f"{name}: {error}") from error
    except (ValueError, TypeError) as error:
        raise FileError(f"{name}: the message's data do not fit its stated size ({error}).") from error


@cache
def _typestore(encoding: str) -> Any:
    return get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_HUMBLE)


def _scan_type() -> Any:
    from vocus.laser.scan import Scan  # slow to import, and images do not need it

    return Scan


def _image_values(message: Any) -> tuple[Array, str]:
    """The stored numbers, without the padding of rows, and their layout."""
    encoding, rows = message.encoding.lower(), message.height
    if named := _NAMED.fullmatch(encoding):
        family = named[1]
        kind, channels = f"u{int(named[2]) // 8}", len(family) if family[:3] in ("rgb", "bgr") else 1
        layout = "rgb" if family == "mono" else family.removesuffix("a")
    elif generic := _GENERIC.fullmatch(encoding):  # cv_bridge writes these for OpenCV's matrices
        kind = f"{generic[2].replace('s', 'i')}{int(generic[1]) // 8}"
        channels, layout = int(generic[3]), "bgr"
    elif encoding in _PACKED_YUV:
        kind, channels, layout = "u1", 2, _PACKED_YUV[encoding]
    elif encoding in ("nv12", "nv21"):
        kind, channels, layout, rows = "u1", 1, encoding, rows * 3 // 2
    else:
        raise InputError(f"the encoding {message.encoding!r} is not supported. Record it as rgb8 or mono16.")
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    # Some drivers get `step` wrong; the size of the data does not lie.
    pixel = channels * dtype.itemsize
    step = message.width * pixel if len(message.data) == rows * message.width * pixel else message.step
    if step < message.width * pixel:
        raise ValueError(f"{len(message.data)} bytes for {message.width}×{message.height} {encoding}")
    shape, strides = (rows, message.width, channels), (step, pixel, dtype.itemsize)
    values = np.ndarray(shape, dtype, message.data, strides=strides).astype(kind, copy=False)
    return values[..., 0] if channels == 1 else values, layout


def _compressed(message: Any, name: str, reduction: Reduction | None, scan: ScanOptions | None) -> Decoded:
    data, words = message.data.tobytes(), message.format.lower()
    if "compresseddepth" in words or words.startswith("16uc1; png"):
        depth = stored_values(data[_DEPTH_HEADER if "compresseddepth" in words else 0 :], name)
        if words.startswith("32fc1"):  # stored as quantized inverse depth
            gain, offset = np.frombuffer(data, "<f4", 2, 4)
            depth = np.divide(gain, depth - offset, out=np.zeros(depth.shape, np.float32), where=depth > 0)
        return Decoded(_scan_type().from_depth(depth, options=scan))
    if mosaic := re.match(r"bayer_[rgb]{4}", words):
        pixels = decode_image(data, None, name).image
        return Decoded(converted(pixels, mosaic[0]) if pixels.ndim == 2 else pixels)
    return decode_image(data, reduction, name)


def _points(message: Any) -> Array:
    """A structured (height, width) array over the message's bytes."""
    order = ">" if message.is_bigendian else "<"
    fields = {field.name: field for field in message.fields if field.datatype in _FIELD_TYPES}
    layout = {
        "names": list(fields),
        "formats": [order + _FIELD_TYPES[field.datatype] for field in fields.values()],
        "offsets": [field.offset for field in fields.values()],
        "itemsize": message.point_step,
    }
    row = message.width * message.point_step
    if len(message.data) != message.height * row:  # some drivers leave `row_step` unset, so trust it last
        row = max(row, message.row_step)
    dtype = np.dtype(layout)  # type: ignore[call-overload]
    return np.ndarray((message.height, message.width), dtype, message.data, strides=(row, message.point_step))
