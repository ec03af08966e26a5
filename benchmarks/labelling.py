"""What `vocus label` costs beyond the search, through Python and the command line."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import vocus
from benchmarks.common import parser, print_table
from vocus.demo.scenes import scenes
from vocus.io.images import write_image


def cpu_seconds(call):
    def used():
        return sum(
            sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )

    start = used()
    call()
    return used() - start


def measure(folder, target):
    """CPU seconds of counting, which only searches, and of labelling in both ways."""
    output = f"{folder}-set"
    command = [
        sys.executable,
        "-m",
        "vocus",
        "label",
        folder,
        "-t",
        target,
        "-o",
        output,
        "-f",
        "--threads",
        "1",
    ]
    loaded = vocus.Target.load(target)
    calls = [
        lambda: vocus.count(folder, loaded, threads=1),
        lambda: vocus.label_all(folder, loaded, output, force=True, threads=1),
        lambda: subprocess.run(command, check=True, capture_output=True),
    ]
    return [min(cpu_seconds(call) for _ in range(2)) for call in calls]


def main():
    quick = parser(__doc__).parse_args().quick
    desks, turned = scenes(10), Image.Exif()
    turned[0x0112] = 6
    with tempfile.TemporaryDirectory() as top:
        target, rows = Path(top, "ball.json"), []
        vocus.learn(desks[:5], method="appearance").save(target)
        for count in [1] if quick else [1, 500]:
            for number in range(count):
                write_image(Path(top, str(count), f"{number}.jpg"), desks[number % 10].image)
            rows.append([f"{count} of 640×480", *measure(Path(top, str(count)), target)])
        if not quick:
            Path(top, "turned").mkdir()
            for number, desk in enumerate(desks):
                large = Image.fromarray(np.rot90(desk.image)).resize((3000, 4000))
                large.save(Path(top, "turned", f"{number}.jpg"), exif=turned)
            rows.append(["10 of 12 MP, with an EXIF rotation", *measure(Path(top, "turned"), target)])
    print_table(["Photos", "`count`: CPU s", "`label_all`", "`vocus label`"], rows)


if __name__ == "__main__":
    main()
