"""Decode ROS Image, CompressedImage and PointCloud2 messages to pixels and Scans.

Only the messages' attributes are used, so they may come from rclpy, rospy or a bag library.
Both `vocus.ros` and the bag reader decode through this module.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from vocus.errors import InputError
from vocus.imaging.levels import Levels
from vocus.imaging.pixels import converted
from vocus.io.frames import Decoded, Reduction, Shape
from vocus.io.images import decode_image, deep_values, stored_values
from vocus.kernels.arrays import Array
from vocus.laser.options import ScanOptions

_DEPTH_ENCODINGS = ("16uc1", "32fc1")  # millimeters and meters, by ROS's convention
_PACKED_YUV = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}
_NAMED = re.compile(r"(mono|rgba?|bgra?|bayer_[rgb]{4})(8|16)")
_GENERIC = re.compile(r"(8|16|32|64)([usf])c([134])")
_FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8", 9: "i8", 10: "u8"}
_DEPTH_HEADER = 12  # bytes before the PNG: a format number and two floats
_PNG, _PNG_RGBA = b"\x89PNG", 6
_PNG_BITS, _PNG_COLOR_TYPE = 24, 25  # places in its header
_SAME_PROPORTIONS = 0.02


class RawImage(NamedTuple):
    """An image message's numbers as the camera gave them, and their layout as `as_pixels` names it."""

    values: Array
    layout: str
    is_depth: bool  # by its encoding

    @property
    def may_be_depth(self) -> bool:
        """Whether it has one channel of more than 8 bits."""
        return self.values.ndim == 2 and self.values.itemsize > 1 and not self.layout.startswith("bayer")


def decode_message(
    message: Any,
    name: str,
    options: ScanOptions,
    *,
    depth: bool | None = None,
    camera_info: Any = None,
    color: Any = None,
    levels: Levels | None = None,
    reduction: Reduction | None = None,
) -> Decoded:
    """Pixels, or a Scan for a point cloud or a depth image. `name` goes into a decoder's errors.

    `depth` says whether an image that may be depth is; by default its encoding and `options` do.
    `camera_info` and the aligned `color` pixels complete a depth image. `levels` fix the
    brightness scale of a picture with more than 8 bits.
    """
    if hasattr(message, "fields"):
        points = _points(message)
        # ROS names a frame "optical" if z points forward, as in a depth camera. Simulators misuse the word.
        is_optical = "optical" in message.header.frame_id and "z" in (points.dtype.names or ())
        if is_optical and len(points) == 1 and not (points["z"] < 0).any():  # a grid shows its own axes
            options = options.with_defaults(axes="rdf")
        return Decoded(_scan_type().from_fields(points, options))
    raw = raw_image(message, name)
    if raw is None:
        return decode_image(bytes(message.data), reduction, name)
    if not (raw.may_be_depth and (raw.is_depth or options.implies_depth if depth is None else depth)):
        return Decoded(converted(raw.values, raw.layout, levels))
    if camera_info is not None and not (options.fov or options.elevation or options.camera):
        options = options.with_defaults(camera=pinhole(camera_info, raw.values.shape))
    return Decoded(_scan_type().from_depth(raw.values, color, options))


def raw_image(message: Any, name: str) -> RawImage | None:
    """The numbers of an Image or CompressedImage, or None for one that is an ordinary picture file."""
    raw = _decompressed(message, name) if hasattr(message, "format") else _uncompressed(message)
    if raw is not None and raw.values.shape[2:] == (4,):  # cameras leave anything in the alpha channel
        return raw._replace(values=raw.values[..., :3])
    return raw


def pinhole(info: Any, shape: tuple[int, ...]) -> tuple[float, float, float, float]:
    """fx, fy, cx and cy from a CameraInfo, for a rectified image of this shape, binned or not."""
    if not hasattr(info, "roi"):
        raise InputError(f"camera_info must be a CameraInfo, not {type(info).__name__}. Or set camera=.")
    projection, intrinsic = (info.p, info.k) if hasattr(info, "k") else (info.P, info.K)  # ROS 2 or 1
    matrix = np.reshape(projection, (3, 4)) if projection[0] else np.reshape(intrinsic, (3, 3))
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise InputError("the CameraInfo has no focal length. Calibrate the camera.")
    width, height = info.roi.width or info.width or shape[1], info.roi.height or info.height or shape[0]
    across, down = shape[1] / width, shape[0] / height
    if abs(across / down * max(info.binning_x, 1) / max(info.binning_y, 1) - 1) > _SAME_PROPORTIONS:
        raise InputError(
            f"the CameraInfo is for {width}×{height} pixels, but the depth image has {shape[1]}×{shape[0]}. "
            "Use the one that belongs to the depth topic."
        )
    return (
        float(matrix[0, 0] * across),
        float(matrix[1, 1] * down),
        float((matrix[0, 2] - info.roi.x_offset + 0.5) * across - 0.5),
        float((matrix[1, 2] - info.roi.y_offset + 0.5) * down - 0.5),
    )


def _scan_type() -> Any:
    from vocus.laser.scan import Scan  # slow to import, and images do not need it

    return Scan


def _uncompressed(message: Any) -> RawImage:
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
        raise InputError(f"the encoding {message.encoding!r} is not supported. Use rgb8 or mono16.")
    item = (">" if message.is_bigendian else "<") + kind
    values = _grid(message.data, (rows, message.width), message.step, (item, (channels,)))
    values = values.astype(kind, copy=False)
    return RawImage(values[..., 0] if channels == 1 else values, layout, encoding in _DEPTH_ENCODINGS)


def _decompressed(message: Any, name: str) -> RawImage | None:
    """image_transport's format reads "ENCODING; CODEC compressed [STORED ENCODING]"."""
    data, words = memoryview(message.data), message.format.lower()
    encoding = words.partition(";")[0].strip()
    if codec := re.search("rvl|h26[45]|hevc|av1|vp[89]|zstd", words):
        raise InputError(f"images compressed with {codec[0]} are not supported. Use JPEG or PNG.")
    if "compresseddepth" in words:
        has_header = data[:4] != _PNG  # some drivers leave it out
        depth = stored_values(bytes(data[_DEPTH_HEADER * has_header :]), name)
        if encoding == "32fc1" and has_header:  # stored as quantized inverse depth
            gain, offset = np.frombuffer(data, "<f4", 2, 4)
            depth = np.divide(gain, depth - offset, out=np.zeros(depth.shape, np.float32), where=depth > 0)
        return RawImage(depth, "rgb", True)
    # OpenCV's encoders take blue first, so a file made from RGB holds red and blue swapped.
    layout = "bgr" if "compressed rgb" in words else "rgb"
    mosaic = re.match(r"bayer_[rgb]{4}", encoding)
    is_png = data[:4] == _PNG and len(data) > _PNG_COLOR_TYPE
    is_deep_or_rgba = is_png and (data[_PNG_BITS] == 16 or data[_PNG_COLOR_TYPE] == _PNG_RGBA)
    if is_deep_or_rgba or "tiff" in words:
        deep = deep_values(bytes(data), name)
        values = stored_values(bytes(data), name) if deep is None else deep
    elif mosaic or layout == "bgr":
        values = decode_image(bytes(data), None, name).image
    else:
        return None
    return RawImage(
        values, mosaic[0] if mosaic and values.ndim == 2 else layout, encoding in _DEPTH_ENCODINGS
    )


def _points(message: Any) -> Array:
    """A structured (height, width) array over the message's bytes."""
    order = ">" if message.is_bigendian else "<"
    fields = {one.name: one for one in message.fields if one.datatype in _FIELD_TYPES and one.name != "_"}
    layout = {
        "names": list(fields),
        "formats": [order + _FIELD_TYPES[field.datatype] for field in fields.values()],
        "offsets": [field.offset for field in fields.values()],
        "itemsize": message.point_step,
    }
    return _grid(message.data, (message.height, message.width), message.row_step, layout)


def _grid(data: Any, shape: Shape, step: int, item: Any) -> Array:
    """A view of a message's bytes as rows of items, without the padding at the ends of rows."""
    try:
        dtype = np.dtype(item)
        row = shape[1] * dtype.itemsize
        if len(data) != shape[0] * row:  # some drivers get the step wrong, so the data's size goes first
            row = max(row, step)
        if len(data) < (shape[0] - 1) * row + shape[1] * dtype.itemsize:
            raise ValueError(f"{len(data):,} bytes for {shape[1]}×{shape[0]}")
        return np.ndarray(shape, dtype, data, strides=(row, dtype.itemsize))
    except (ValueError, TypeError) as error:
        raise InputError(f"the message's data do not fit its stated size ({error}).") from error
