"""How long the teaching page keeps its user waiting. It starts `vocus ui` and asks what the page asks."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import psutil
from PIL import Image

from benchmarks.common import parser, print_table
from vocus.core.boxes import contains
from vocus.demo.scenes import scenes
from vocus.io.images import write_image
from vocus.ui.catalog import Shot

_DISTINCT = 10  # photos in a folder; the other files are links to them
_THUMBNAILS = 15  # on the first screen
_POLL_SECONDS = 0.08  # as the page does


class Page:
    """A client of one running `vocus ui`."""

    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()

    def ask(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.address + path, data, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request) as response:
            return response.read()

    def open(self, key):
        """The state with this picture open, once the picture itself has come too."""
        state = json.loads(self.ask(f"api/state?count=50&key={key}"))
        self.ask(f"api/picture?key={key}")
        return state

    def draw(self, number, box, complete=True):
        edit = {"key": _key(number), "add": [[box.tolist(), 1]], "complete": complete}
        self.ask("api/edit", {"edits": [edit]})

    def wait_until(self, is_done=lambda state: state["phase"] == "idle"):
        while not is_done(state := json.loads(self.ask("api/state?count=50"))):
            time.sleep(_POLL_SECONDS)
        return state

    def cpu_seconds(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def megabytes(self):
        return psutil.Process(self.process.pid).memory_info().rss >> 20


@contextmanager
def started(folder, method):
    command = [sys.executable, "-m", "vocus", "ui", folder, "--no-browser", "--method", method]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()


@contextmanager
def photos(count, zoom=1.0, shape=(480, 640), size=(40, 60)):
    """A folder of generated scenes, enlarged and with a camera's noise, and each file's true box."""
    examples = scenes(min(count, _DISTINCT), seed=700, shape=shape, size=size)
    height, width = (round(side * zoom) for side in shape)
    noise = np.random.default_rng(0).integers(0, 7, (height, width, 1), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.jpg") for number in range(count)]
        for path, example in zip(paths, examples, strict=False):
            large = np.asarray(
                Image.fromarray(example.image).resize((width, height), Image.Resampling.BILINEAR)
            )
            write_image(path, np.minimum(large, 249) + noise)
        for number in range(_DISTINCT, count):
            os.link(paths[number % _DISTINCT], paths[number])
        yield folder, [examples[number % _DISTINCT].boxes * zoom for number in range(count)]


def teaching(name, count, rounds, method, looking, complete=True, **options):
    with photos(count, **options) as (folder, boxes), started(folder, method) as page:
        state = page.wait_until()
        time.sleep(looking)
        questions, waits, work = [], [], []
        for number in range(rounds):
            page.open(_key(number))
            start, used = time.perf_counter(), page.cpu_seconds()
            page.draw(number, boxes[number][0], complete)
            if number:  # the first box has no earlier target whose foci could be asked about
                following = next(card for card in state["cards"] if card["key"] != _key(number))
                assert page.open(following["key"])["open"]["questions"]
                questions.append(time.perf_counter() - start)
            state = page.wait_until()
            waits.append(time.perf_counter() - start)
            work.append(page.cpu_seconds() - used)
            if number == 0:
                others = [other for other in range(count) if other % _DISTINCT][: _DISTINCT - 1]
                right = statistics.mean(_is_right(page.open(_key(other)), boxes[other]) for other in others)
        picks = (itemgetter(0), statistics.median, max)
        figures = [f"{pick(questions):.2f}" for pick in picks[1:]]
        figures += (f"{pick(waits):.2f} ({pick(work):.2f})" for pick in picks)
        return name, *figures, f"{right:.0%}", page.megabytes()


def _key(number):
    return Shot(f"{number}.jpg").key


def _is_right(state, boxes):
    centers = np.reshape([focus["box"] for focus in state["open"]["questions"][:1]], (-1, 2, 2)).mean(1)
    return bool(contains(boxes, centers).any())


def opening(count, method):
    with photos(count) as (folder, boxes):
        start = time.perf_counter()
        with started(folder, method) as page:
            page.ask("")
            cards = page.wait_until(bool)["cards"]
            page.ask(f"api/picture?key={_key(0)}")
            for card in cards[:_THUMBNAILS]:
                page.ask(f"api/picture?key={card['key']}&side=400")
            opened = f"{time.perf_counter() - start:.2f} ({page.cpu_seconds():.2f})"
            page.wait_until()
            start = time.perf_counter()
            page.draw(0, boxes[0][0])
            page.wait_until(lambda state: state["totals"]["searched"] >= min(count, 50))
            return f"{count:,}", opened, time.perf_counter() - start


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["teaching", "opening"])
    arguments.add_argument("--method", choices=["neural", "appearance"])
    arguments.add_argument("--cases", type=int, nargs="+", default=range(5), help="the rows to time, from 0")
    arguments.add_argument("--looking", type=float, default=5, help="seconds before the first box is drawn")
    given = arguments.parse_args()
    method = given.method or ("appearance" if given.quick else "neural")
    count, rounds, looking = (4, 2, 0) if given.quick else (50, 10, given.looking)
    cases = {
        "640×480, object 50 px": {},
        "The same, left unfinished": {"complete": False},
        "1920×1440, object 150 px": {"zoom": 3},
        "4000×3000, object 310 px": {"zoom": 6.25},
        "4000×3000, object 100 px": {"zoom": 6.25, "size": (13, 19)},
    }
    if given.only != "opening":
        header = [
            f"{count} photos",
            "Next question, s",
            "Slowest, s",
            "All up to date: first box, s",
            "Median, s",
            "Slowest, s",
            "Right after one box",
            "MB",
        ]
        chosen = [list(cases.items())[row] for row in ([0] if given.quick else given.cases)]
        print_table(
            header, (teaching(name, count, rounds, method, looking, **options) for name, options in chosen)
        )
    if given.only != "teaching":
        header = ["Photos", "Command to first screen, s", "Box to the first 50 results, s"]
        print_table(header, (opening(size, method) for size in ([20] if given.quick else [50, 1000, 10_000])))


if __name__ == "__main__":
    main()
