import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest

import vocus
from vocus.batch.run import Batch

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


def test_counting_forks_unless_the_user_has_threads(photos, tmp_path):
    script = (
        "import os, sys, threading, time, vocus\n"
        "forks = []; os.register_at_fork(after_in_parent=lambda: forks.append(1))\n"
        "def counted(): return vocus.count([sys.argv[1]] * 4, None, min_score=0, foci=1, threads=2).totals\n"
        "print(counted(), len(forks))\n"
        "threading.Thread(target=time.sleep, args=(99,), daemon=True).start()\n"
        "print(counted(), len(forks))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, photos], text=True) == "{'': 24} 2\n" * 2


class Watched(vocus.Finder):
    """Notes the processes that search, and can end those that are workers."""

    def __init__(self, folder, fatal=""):
        super().__init__(foci=3)
        self.folder, self.fatal, self.parent = folder, fatal, os.getpid()

    def find_in(self, scene, name):
        (self.folder / f"{os.getpid()}.pid").touch()
        if os.path.basename(name) == self.fatal and os.getpid() != self.parent:
            os._exit(9)
        return super().find_in(scene, name)


@pytest.mark.parametrize("fatal", ["", "4.png"])
def test_processes_give_the_results_of_threads_even_if_one_is_killed(photos, clip, tmp_path, fatal):
    (photos / "2.png").write_bytes(b"damaged")
    sources, errors, before = [*[photos] * 5, clip, photos], [], multiprocessing.active_children()
    batch = Batch(fork=True, threads=2, on_error=errors.append)
    results = list(batch.results(Watched(tmp_path, fatal), batch.plan(sources)))
    assert results == list(vocus.search_all(sources, foci=3, on_error=lambda error: None))
    assert (len(results), len(errors)) == (60, 6)
    assert len(list(tmp_path.glob("*.pid"))) > 1
    assert set(multiprocessing.active_children()) <= set(before)


@pytest.mark.parametrize(
    "options", ["keyint=20:bframes=3", "keyint=20:open-gop=1", "keyint=20:intra-refresh=1"]
)
def test_ranges_of_a_long_video_give_the_results_of_reading_it(desks, tmp_path, options):
    av = pytest.importorskip("av")
    with av.open(str(path := tmp_path / "long.mp4"), "w") as video:
        stream = video.add_stream("libx264", 25, {"x264-params": options}, width=160, height=120)
        for shift in range(200):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(desks[0].image, shift, 1))))
        video.mux(stream.encode(None))
    read = list(vocus.search_all(path, foci=3, threads=1))
    assert [result.frame for result in read] == list(range(200))
    for frames in (None, 170):
        forked = vocus.find_all(path, Watched(tmp_path), fork=True, threads=2, max_frames=frames)
        assert list(forked) == read[:frames]
    assert "bframes" not in options or len(list(tmp_path.glob("*.pid"))) > 1


def test_an_interrupt_during_a_fork_is_not_lost(photos):
    script = (
        "import os, signal, sys, threading, time, vocus\n"
        "threading.Thread(target=time.sleep, args=(99,), daemon=True).start()  # it takes the signal\n"
        "def interrupt(): os.kill(os.getpid(), signal.SIGINT); time.sleep(0.2)\n"
        "os.register_at_fork(after_in_parent=interrupt)\n"
        "try: list(vocus.search_all([sys.argv[1]] * 4, threads=2, fork=True))\n"
        "except KeyboardInterrupt: print('interrupted')"
    )
    ran = subprocess.run([sys.executable, "-c", script, photos], capture_output=True, text=True, timeout=60)
    assert (ran.returncode, ran.stdout, "Traceback" in ran.stderr) == (0, "interrupted\n", False)
