"""How a batch scales over threads on decoded frames. It needs no data, and takes under a minute.

Forked processes, which do not share Python's lock, show what the machine itself allows.
"""

import multiprocessing
import time
from functools import partial
from itertools import cycle, takewhile

import vocus
from benchmarks.common import parser, print_table
from vocus.batch.ordered import Threads, ordered_map
from vocus.demo.scenes import scenes
from vocus.kernels.threads import thread_count


def on_threads(search, frames, count, seconds):
    """Frames per second."""
    start = time.perf_counter()
    in_time = takewhile(lambda _: time.perf_counter() - start < seconds, cycle(frames))
    return sum(1 for _ in ordered_map(Threads(search, count), in_time)) / (time.perf_counter() - start)


def on_processes(search, frames, count, seconds):
    forking = multiprocessing.get_context("fork")
    rates, ready = forking.SimpleQueue(), forking.Barrier(count)

    def work():
        on_threads(search, frames, 1, seconds / 10)
        ready.wait()
        rates.put(on_threads(search, frames, 1, seconds))

    for _ in range(count):
        forking.Process(target=work, daemon=True).start()
    return sum(rates.get() for _ in range(count))


def main():
    quick = parser(__doc__).parse_args().quick
    cores, seconds = thread_count(), 0.1 if quick else 0.8
    counts = sorted({n for n in (2, 4, 8, 16) if n < cores} | {cores})
    target = vocus.learn(scenes(5, seed=100), method="appearance")
    rows = []
    for height, width in [(480, 640)] if quick else [(480, 640), (1080, 1920), (2160, 3840)]:
        frames = [example.image for example in scenes(4, shape=(height, width))]
        for name, sought in (("Bottom-up", None), ("Taught", target)):
            search = partial(vocus.search, target=sought, foci=5)
            search(frames[0])
            alone = on_threads(search, frames, 1, seconds)
            rates = [on_threads(search, frames, count, seconds) for count in counts]
            rates.append(on_processes(search, frames, cores, seconds))
            rows.append([name, f"{width}×{height}", alone, *(f"{rate / alone:.1f}×" for rate in rates)])
    header = ["Search", "Frame", "Frames/s, one thread", *(f"{count} threads" for count in counts)]
    print_table([*header, f"{cores} processes"], rows)


if __name__ == "__main__":
    main()
