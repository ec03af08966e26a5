"""The command line: start-up, speed on folders and video, counting and sorting, and memory. Needs no data."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path

import av
import numpy as np
from PIL import Image

import vocus
from benchmarks.common import parser, print_table, race
from vocus.batch.job import Job
from vocus.cli.main import run
from vocus.demo.scenes import scene, scenes
from vocus.io.sources import find_sources, read_frames
from vocus.io.video_writer import VideoWriter

TARGETS = {"Bottom-up": [], "Taught": ["--target", "ball.json"]}


def peak_memory(*arguments):
    """Run vocus as a process, and return its peak memory in MB."""
    # A child's peak starts from its parent's size, so a small process stands between.
    measure = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", measure, sys.executable, "-m", "vocus", *arguments]
    peak = subprocess.run(command, capture_output=True, check=True).stdout
    return int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def seconds_of(*arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, "-m", "vocus", *arguments]
    bytecode = {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": os.path.abspath("bytecode"),
    }  # as pip leaves it
    subprocess.run(command, env=os.environ | bytecode | environment, capture_output=True, check=True)
    return time.perf_counter() - start


@contextmanager
def working_in(folder):
    before = os.getcwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


@contextmanager
def cores(count):
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def desk(width, height):
    """A scene that fills the frame as it fills a 640×480 one, with a camera's noise."""
    pixels = np.asarray(Image.fromarray(scene(lookalikes=4).image).resize((width, height)), np.int16)
    return (
        (pixels + np.random.default_rng(0).integers(-3, 4, pixels.shape, np.int16))
        .clip(0, 255)
        .astype(np.uint8)
    )


def make_folder(name, width, height, frames):
    Image.fromarray(desk(width, height)).save("photo.jpg", quality=90)
    photo = Path("photo.jpg").read_bytes()
    for frame in range(frames):
        path = Path(name, f"{frame // 1000}", f"{frame}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        if frame % 1000:
            os.link(path.with_name(f"{frame - 1}.jpg"), path)
        else:
            path.write_bytes(photo)
    return name


def make_video(name, width, height, frames):
    image = desk(width, height)
    with VideoWriter(f"{name}.mp4") as video:
        for frame in range(frames):
            video.write(np.roll(image, 3 * frame, axis=1), frame / 30)
    return f"{name}.mp4"


def start_up(quick):
    make_folder("one", 640, 480, 1)
    commands = [["--help"], *(["search", "photo.jpg", *flags] for flags in TARGETS.values())]
    rows = [
        [f"`vocus {' '.join(words)}`", min(seconds_of(*words) for _ in range(1 if quick else 7))]
        for words in commands
    ]
    if not quick:
        vocus.learn(scenes(5, seed=100, lookalikes=4)).save("neural.json")
        commands += [["search", "photo.jpg", "--target", "neural.json"], ["demo"]]
    for number, words in enumerate([] if quick else commands[1:]):
        rows.append(
            [
                f"`vocus {' '.join(words)}`, first run ever",
                seconds_of(*words, NUMBA_CACHE_DIR=f"cache-{number}"),
            ]
        )
    print_table(["Command", "Seconds"], rows)


def bare_loop(path, target, spent):
    """Only decode and search, as the command does, and note the seconds of each."""
    reduction = Job(vocus.Finder(target)).reduction
    sources, searching, start = list(find_sources(path)), 0, time.perf_counter()
    for source in sources:
        for frame in read_frames(source, reduction=reduction, threads=1):
            image, decoded = frame.image, time.perf_counter()
            vocus.search(image, target)
            searching += time.perf_counter() - decoded
    spent.append((time.perf_counter() - start - searching, searching))


def command_line(path, flags, threads):
    with cores(threads), redirect_stderr(StringIO()):
        assert run(["search", path, *flags, "--threads", str(threads), "-o", "out.jsonl", "--force"]) == 0


def throughput(quick):
    inputs = [
        ("JPEG", make_folder, 640, 480, 1500),
        ("H.264", make_video, 640, 480, 1500),
        ("JPEG", make_folder, 1920, 1080, 300),
        ("H.264", make_video, 1920, 1080, 300),
        ("JPEG", make_folder, 4000, 3000, 60),
    ]
    rows = []
    for kind, make, width, height, frames in inputs[:2] if quick else inputs:
        frames = 20 if quick else frames
        path = make(f"{kind}-{width}", width, height, frames)
        for name, flags in TARGETS.items():
            spent, target = [], vocus.Target.load(flags[1]) if flags else None
            vocus.set_threads(1)
            runs = [partial(command_line, path, flags, threads) for threads in (2, 1)]
            two, one, _ = race(*runs, partial(bare_loop, path, target, spent), rounds=1 if quick else 2)
            decoding, searching = min(spent, key=sum)
            each = (1000 * seconds / frames for seconds in (decoding, searching, one))
            rows.append(
                [
                    f"{kind} {width}×{height}",
                    name,
                    *each,
                    f"{one / (decoding + searching) - 1:+.0%}",
                    f"{one / two:.2f}×",
                ]
            )
    vocus.set_threads(None)
    print_table(
        ["Input", "Search", "Decoding, ms", "Search, ms", "Command, ms", "Overhead", "Two cores"], rows
    )


def repeated(path, times):
    """A video played several times, without encoding it again."""
    with av.open(name := f"{times}-{path}", "w") as joined:
        for turn in range(times):
            with av.open(path) as once:
                own = once.streams.video[0]
                stream = joined.streams[0] if turn else joined.add_stream_from_template(own)
                for packet in filter(lambda packet: packet.size, once.demux(own)):
                    packet.pts, packet.dts = (time + turn * own.duration for time in (packet.pts, packet.dts))
                    packet.stream = stream
                    joined.mux(packet)
    return name


def on_cores(count, *arguments):
    with cores(count):
        return seconds_of(*arguments)


def one_video(quick):
    """One long video on one core and on two, as whole commands."""
    rows, rounds = [], 1 if quick else 3
    for width, height, times in [(320, 240, 4)] if quick else [(640, 480, 50), (1920, 1080, 15)]:
        clip = make_video(f"clip-{width}", width, height, 120)
        path, frames = repeated(clip, times), 120 * times
        for name, flags in list(TARGETS.items())[: 1 if quick else None]:
            words = [*flags, "-o", "out.jsonl", "--force"]
            start = min(
                seconds_of("search", clip, "--max-frames", "1", *words) for _ in range(1 if quick else 2)
            )
            runs = [[on_cores(count, "search", path, *words) for count in (1, 2)] for _ in range(rounds)]
            one, two = np.min(runs, 0)
            rows.append(
                [f"{frames:,} frames of {width}×{height}", name, start, one, two, f"{one / two:.2f}×"]
            )
    print_table(["H.264", "Search", "Start-up, s", "One core, s", "Two cores, s", "Gain"], rows)


def jobs(quick):
    """Counting and sorting, with the target loaded in Python, and as a whole process."""
    target, rows = vocus.Target.load("ball.json"), []
    for width, height, photos in [(640, 480, 1), (640, 480, 1000), (4000, 3000, 40)][: 1 if quick else None]:
        path = make_folder(f"job-{width}-{photos}", width, height, photos)
        for job, words in [(vocus.count, ["count"]), (vocus.matches, ["search", "--matches"])]:
            runs = [partial(job, path, target, fork=fork) for fork in (True, False)]
            times = race(
                *runs, partial(seconds_of, *words, path, "-t", "ball.json"), rounds=1 if quick else 2
            )
            rows.append(
                [f"`{' '.join(words)}`", f"{photos:,} of {width}×{height}", *(1000 * one for one in times)]
            )
    print_table(["Job", "Photos", "Python, ms", "With `fork=False`", "Command"], rows)


def memory(quick):
    counts = (20, 200) if quick else (1_000, 100_000)
    rows = []
    for kind, make in (("JPEG files", make_folder), ("H.264 video", make_video))[: 1 if quick else 2]:
        paths = [make(f"many-{kind}-{frames}", 128, 96, frames) for frames in counts]
        rows.append([kind, *(peak_memory("search", path, "-o", "many.jsonl", "--force") for path in paths)])
    print_table(["Input, 128×96", *(f"Peak MB, {frames:,} frames" for frames in counts)], rows)


def main():
    parts = {"start": start_up, "speed": throughput, "video": one_video, "jobs": jobs, "memory": memory}
    options = parser(__doc__)
    options.add_argument("--only", choices=parts)
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as folder, working_in(folder):
        vocus.learn(scenes(5, seed=100, lookalikes=4), method="appearance").save("ball.json")
        for name, part in parts.items():
            if arguments.only in (None, name):
                part(arguments.quick)


if __name__ == "__main__":
    main()
