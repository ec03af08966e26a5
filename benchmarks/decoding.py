"""Decoding images and video, and converting arrays, beside OpenCV. Everything runs on one thread."""

import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image
from skimage import data as samples

import vocus
from benchmarks.common import parser, print_table, race
from vocus.imaging.pixels import as_pixels
from vocus.io.images import decode_image
from vocus.io.sources import find_sources, read_frames

HEADER = ["vocus, ms", "OpenCV, ms", "OpenCV / vocus"]
REDUCED = {2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4}


def picture(width, height):
    """A photo, repeated so that large pictures have as much detail per pixel as small ones."""
    photo = samples.astronaut()
    return np.tile(photo, (height // 512 + 1, width // 512 + 1, 1))[:height, :width].copy()


def compared(name, ours, theirs, rounds, count=1):
    mine, other = race(ours, theirs, rounds=rounds)
    return [name, mine * 1e3 / count, other * 1e3 / count, other / mine]


def image_rows(folder, sizes, rounds):
    turned = Image.Exif()
    turned[0x0112] = 6
    for width, height in sizes:
        photo = Image.fromarray(picture(width, height))
        kinds = [
            ("JPEG", "a.jpg", {"quality": 90}),
            ("JPEG, turned", "b.jpg", {"quality": 90, "exif": turned}),
        ]
        for kind, name, options in kinds + [("PNG", "c.png", {})] * (width < 2000):
            path = str(folder / name)
            photo.save(path, **options)
            ours, theirs = partial(vocus.read_image, path), partial(cv2.imread, path, cv2.IMREAD_COLOR_RGB)
            yield compared(f"{width}×{height} {kind}", ours, theirs, rounds)
        for factor, flag in REDUCED.items():
            path = str(folder / "a.jpg")
            ours = partial(decode_image, path, lambda _, factor=factor: factor)
            yield compared(
                f"{width}×{height} JPEG at 1/{factor}", ours, partial(cv2.imread, path, flag), rounds
            )


def panning_video(path, width, height, count, rotation=0):
    scene = picture(width + 3 * count, height + count)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.width, stream.height = width, height
        if rotation:
            stream.set_display_rotation(rotation)
        for step in range(count):
            view = np.ascontiguousarray(scene[step : step + height, 3 * step : 3 * step + width])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, "rgb24")))
        container.mux(stream.encode(None))
    return path


def video_row(name, path, count, rounds):
    def ours():
        for frame in islice(read_frames(next(find_sources(path)), threads=1), count):
            _ = frame.image

    def theirs():
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        for _ in range(count):
            capture.read()

    return compared(name, ours, theirs, rounds, count)


def video_rows(folder, data, quick):
    count, rounds = (5, 1) if quick else (60, 3)
    for width, height, rotation in [(640, 480, 0)] + [(1920, 1080, 0), (1920, 1080, 90)] * (not quick):
        path = panning_video(folder / "a.mp4", width, height, count, rotation)
        yield video_row(f"{width}×{height} H.264{', turned' * bool(rotation)}", path, count, rounds)
    if data:
        yield video_row("1280×720 H.264 4:4:4, cockatoo.mp4", data / "videos/cockatoo.mp4", count, rounds)


def array_rows(rounds):
    rgb = picture(640, 480)
    forms = [
        ("RGB", rgb, "rgb", None),
        ("BGR", rgb, "bgr", cv2.COLOR_BGR2RGB),
        ("RGBA", cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), "rgb", cv2.COLOR_RGBA2RGB),
        ("YUYV", cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUYV), "yuyv", cv2.COLOR_YUV2RGB_YUYV),
        ("NV12", cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), "nv12", cv2.COLOR_YUV2RGB_NV12),
        ("Bayer", rgb[..., 1].copy(), "bayer_rggb", cv2.COLOR_BayerRGGB2RGB),
    ]
    for name, array, layout, code in forms:
        ours = partial(as_pixels, array, layout)
        if code is None:
            yield [name, race(ours, rounds=rounds)[0] * 1e3, "", ""]
        else:
            yield compared(name, ours, partial(cv2.cvtColor, array, code), rounds)
    for name, array in [("16-bit gray", rgb[..., 1] * np.uint16(16)), ("float32 RGB", rgb / np.float32(255))]:
        theirs = partial(cv2.normalize, array, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        yield compared(name, partial(as_pixels, array), theirs, rounds)


def main():
    options = parser(__doc__).parse_args()
    cv2.setNumThreads(1)
    sizes = [(640, 480)] + [(1920, 1080), (4032, 3024)] * (not options.quick)
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Image file", *HEADER], image_rows(Path(folder), sizes, 1 if options.quick else 5))
        print_table(["Video, per frame", *HEADER], video_rows(Path(folder), options.data, options.quick))
    print_table(["640×480 array", *HEADER], array_rows(1 if options.quick else 50))


if __name__ == "__main__":
    main()
