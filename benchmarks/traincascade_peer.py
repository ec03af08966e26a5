"""Runs `opencv_traincascade` on the UIUC cars, from training files that vocus reads as well."""

import json
import os
import subprocess
from pathlib import Path

WINDOW = (30, 12)
POSITIVES, NEGATIVES, STAGES = 500, 1000, 14
BACKGROUND_SETS = ("extinguishers", "clocks", "balls-msl")


def background_paths(data):
    """The set's own negatives, and three sets of photos without cars."""
    photos = [path for name in BACKGROUND_SETS for path in sorted((data / "search" / name).glob("images/*"))]
    return sorted((data / "uiuc-cars").glob("images/neg-*")) + photos


def write_training_files(data, folder):
    """Write `cars.info` and `backgrounds.txt`."""
    folder.mkdir(parents=True, exist_ok=True)
    cars = sorted((data / "uiuc-cars").glob("images/pos-*"))
    lines = [f"{os.path.relpath(path.resolve(), folder.resolve())} 1 0 0 100 40\n" for path in cars]
    (folder / "cars.info").write_text("".join(lines))
    (folder / "backgrounds.txt").write_text("".join(f"{path.resolve()}\n" for path in background_paths(data)))


def measured(command, log):
    """Run a command to its end, and return its CPU seconds and peak megabytes."""
    environment = os.environ | {
        "OPENCV_FOR_THREADS_NUM": "1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    with open(log, "w") as output:
        child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed:\n{Path(log).read_text()[-2000:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def train_peer(program, folder):
    """Return CPU seconds, peak megabytes and the cascade's path. A finished run in `folder` is reused."""
    output, record = folder / "opencv", folder / "opencv-cost.json"
    if not record.exists():
        output.mkdir()
        window = ["-w", WINDOW[0], "-h", WINDOW[1]]
        sampler = [Path(program).with_name("opencv_createsamples"), "-info", folder / "cars.info"]
        measured([*sampler, "-vec", folder / "cars.vec", "-num", 550, *window], folder / "createsamples.log")
        files = ["-data", output, "-vec", folder / "cars.vec", "-bg", folder / "backgrounds.txt"]
        counts = ["-numPos", POSITIVES, "-numNeg", NEGATIVES, "-numStages", STAGES, "-numThreads", 1]
        method = ["-bt", "GAB", "-mode", "ALL", "-maxDepth", 2]
        cost = measured([program, *files, *counts, *window, *method], folder / "traincascade.log")
        record.write_text(json.dumps(cost))
    return (*json.loads(record.read_text()), output / "cascade.xml")
