"""How a batch scales over threads on decoded frames. It needs no data, and takes under a minute."""

import time
from functools import partial
from itertools import count, takewhile

import vocus
from benchmarks.common import parser, print_table
from vocus.batch.ordered import ordered_map
from vocus.demo.scenes import scenes
from vocus.threads import thread_count


def frames_per_second(search, frames, threads, seconds):
    start = time.perf_counter()
    in_time = takewhile(lambda _: time.perf_counter() - start < seconds, count())
    done = sum(1 for _ in ordered_map(search, (frames[n % len(frames)] for n in in_time), threads))
    return done / (time.perf_counter() - start)


def main():
    quick = parser(__doc__).parse_args().quick
    cores = thread_count()
    counts = sorted({n for n in (1, 2, 4, 8, 16) if n < cores} | {cores})
    target = vocus.learn(scenes(5, seed=100))
    rows = []
    for height, width in [(480, 640)] if quick else [(480, 640), (1080, 1920)]:
        frames = [example.image for example in scenes(2 if quick else 8, shape=(height, width))]
        for name, sought in (("Bottom-up", None), ("Taught", target)):
            search = partial(vocus.search, target=sought, foci=5)
            search(frames[0])
            rates = [frames_per_second(search, frames, n, 0.1 if quick else 1.0) for n in counts]
            rows.append([name, f"{width}×{height}", *(f"{r:.0f} ({r / rates[0]:.1f}×)" for r in rates)])
    print_table(["Search", "Frame", *(f"Frames/s, {n} thread{'s' * (n > 1)}" for n in counts)], rows)


if __name__ == "__main__":
    main()
