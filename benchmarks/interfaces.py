"""Every feature from files, through Python and the command line, on small, usual and large inputs."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import skimage.data
from PIL import Image

import vocus
from benchmarks.batches import working_in
from benchmarks.common import methods_at_hand, parser, print_table, race
from vocus.demo.rooms import room
from vocus.demo.scenes import scenes
from vocus.demo.tour import save_examples
from vocus.io.images import write_image
from vocus.io.video_writer import VideoWriter

FACES = cv2.data.haarcascades + "haarcascade_frontalface_default.xml"


class Size(NamedTuple):
    pixels: tuple[int, int]
    degrees: float  # between a scanner's beams


SIZES = {"Small": Size((320, 240), 1.2), "Usual": Size((1280, 960), 0.38), "Large": Size((4000, 3000), 0.12)}


def prepare(size, method):
    """Write the inputs of one size to the working folder."""
    zoom = size.pixels[0] / 640
    signs = [
        vocus.Example(
            np.asarray(Image.fromarray(one.image).resize(size.pixels)), one.boxes * zoom, label="sign"
        )
        for one in scenes(15, seed=9000, target="sign")
    ]
    save_examples(signs[:5], Path("teach"))
    save_examples(signs[5:], Path("test"))
    write_image("photo.jpg", signs[5].image)
    write_image("face.jpg", np.asarray(Image.fromarray(skimage.data.astronaut()[:384]).resize(size.pixels)))
    with VideoWriter("clip.mp4") as video:
        for shift in range(30):
            video.write(np.roll(signs[5].image, 4 * shift, 1), None)
    points = room(9000, step=size.degrees).scan.points
    np.column_stack([points, np.full(len(points), 0.5)]).astype(np.float32).tofile("room.bin")
    for name, own in (("sign.json", method), ("fast.json", "appearance")):
        vocus.learn(vocus.read_examples("teach.json"), method=own).save(name)
    vocus.train_cascade(vocus.read_examples("teach.json"), stages=5).save("sign.xml")


def features(method):
    """Each feature as a function and as a command. The functions have their models loaded."""
    photo, labels = vocus.read_image, vocus.read_examples
    target, signs, faces = vocus.Target.load("sign.json"), *map(vocus.Cascade.load, ("sign.xml", FACES))
    fast = vocus.Target.load("fast.json")
    return {
        "Bottom-up search": (lambda: vocus.search(photo("photo.jpg")), "search photo.jpg"),
        "Taught search": (lambda: vocus.search(photo("photo.jpg"), target), "search photo.jpg -t sign.json"),
        "The same, with maps and drawing saved": (None, "search photo.jpg -t sign.json --maps m --draw d -f"),
        "Taught search, appearance method": (
            lambda: vocus.search(photo("photo.jpg"), fast),
            "search photo.jpg -t fast.json",
        ),
        "Learn from 5": (
            lambda: vocus.learn(labels("teach.json"), method=method),
            f"learn teach.json --method {method} -fo out.json",
        ),
        "Learn from 5, appearance method": (
            lambda: vocus.learn(labels("teach.json"), method="appearance"),
            "learn teach.json --method appearance -fo out.json",
        ),
        "Learn from 5, paper method": (
            lambda: vocus.learn(labels("teach.json"), method="paper"),
            "learn teach.json --method paper -fo out.json",
        ),
        "Evaluate on 10": (
            lambda: vocus.evaluate(labels("test.json"), target),
            "evaluate test.json -t sign.json",
        ),
        "Video, 30 frames": (
            lambda: list(vocus.search_all("clip.mp4", target)),
            "search clip.mp4 -t sign.json",
        ),
        "Exhaustive face cascade": (
            lambda: faces.detect(photo("face.jpg")),
            f"detect face.jpg --exhaustive -c {FACES}",
        ),
        "Attention and a cascade": (
            lambda: vocus.detect(photo("photo.jpg"), signs, target),
            "detect photo.jpg -c sign.xml -t sign.json",
        ),
        "Train 5 stages from 5": (
            lambda: vocus.train_cascade(labels("teach.json"), stages=5),
            "train teach.json --stages 5 -fo out.xml",
        ),
        "Search a scan": (lambda: vocus.search(vocus.read_scan("room.bin")), "search room.bin"),
        "Render a scan": (lambda: vocus.read_scan("room.bin").to_scene(), "render room.bin -fo r"),
    }


def milliseconds(function, command, rounds):
    def run():
        subprocess.run([sys.executable, "-m", "vocus", *command.split()], capture_output=True, check=True)

    return [race(one, rounds=rounds)[0] * 1e3 if one else "" for one in (function, run)]


def main():
    quick = parser(__doc__).parse_args().quick
    sizes, times = {"Small": SIZES["Small"]} if quick else SIZES, {}
    method = methods_at_hand()[0]  # the default, unless it is left out
    for size in sizes.values():
        with tempfile.TemporaryDirectory() as folder, working_in(folder):
            prepare(size, method)
            for name, feature in list(features(method).items())[: 2 if quick else None]:
                times.setdefault(name, []).append(milliseconds(*feature, rounds=1 if quick else 2))
    header = [f"{interface}, {name.lower()}" for interface in ("Python", "Command") for name in sizes]
    rows = [[name, *(pair[side] for side in (0, 1) for pair in pairs)] for name, pairs in times.items()]
    print_table(["Milliseconds", *header], rows)


if __name__ == "__main__":
    main()
