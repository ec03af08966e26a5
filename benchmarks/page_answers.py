"""What the page's questions teach. A scripted user answers them from the training photos' labels."""

import random
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path
from shutil import copyfile

import numpy as np

import vocus
from benchmarks.common import parser, print_table
from vocus.core.boxes import contains, iou
from vocus.ui.marks import ClassBox
from vocus.ui.overview import Overview, ViewRequest
from vocus.ui.session import PictureEdit, TeachingSession
from vocus.ui.teaching import MethodChoice

_SETS = ("frc-cubes", "msl-robots", "white-cells")
_PATIENCE = 4  # answers in one picture, after which the user goes on
_FITS = 0.6  # the IoU from which a focus is accepted as it is


def answer(shot, overview, truth):
    """Yes, No or a corrected box. Without a question: a box that is missing, or else Done."""
    marks, asked = overview.standing.usable.get(shot), overview.verdict(shot).questions[:1]
    if marks:
        truth = truth[iou(truth, marks.regions().xyxy).max(1, initial=0) < _FITS]
    if not len(truth):
        return PictureEdit(shot.key, complete=True)
    if asked:
        truth = truth[contains(truth, asked.peak)[0]]
        if not len(truth):
            return PictureEdit(shot.key, reject=(tuple(asked.xyxy[0].tolist()),))
        overlaps = iou(asked.xyxy, truth)[0]
        truth = asked.xyxy if overlaps.max() >= _FITS else truth[[overlaps.argmax()]]
    return PictureEdit(shot.key, add=(ClassBox(tuple(truth[0].tolist()), 1),))


def answering(session, truth, start):
    """Yield the target after one box and after each answer. Pictures come as the page offers them.

    `start` seeds the choice of the first picture.
    """
    shot = random.Random(start).choice([shot for shot in session.standing.shots if len(truth[shot.file])])
    seen = set()
    while shot:
        seen.add(shot)
        for _ in range(_PATIENCE):
            session.worker.search_now(shot, session.standing.listing.stamps[shot.file])
            session.edit([edit := answer(shot, Overview(session), truth[shot.file])])
            yield session.taught().target
            if edit.complete:
                break
        session.worker.wait()
        shot = next((one for one in Overview(session).ranked(ViewRequest()) if one not in seen), None)


def measure(place, answers, method, starts, lessons):
    """F1 after one box and after the answers, for each start, and that of each set of boxed photos."""
    train = vocus.read_examples(place / "train.json")
    test = [one.replace(image=one.image) for one in vocus.read_examples(place / "test.json")]
    truth = {f"{index}{Path(one.name).suffix}": one.boxes for index, one in enumerate(train)}

    def f1(target):
        return vocus.evaluate(test, target, min_score=target.min_score).detection.f1

    def run(start):
        with tempfile.TemporaryDirectory() as folder:
            for name, example in zip(truth, train, strict=True):
                copyfile(place / example.name, Path(folder, name))
            with closing(TeachingSession(folder, choice=MethodChoice(method))) as session:
                first, *_, last = islice(answering(session, truth, start), answers + 1)
        return f1(first), f1(last)

    paths = sorted(place.glob("teach-*.json"))[:lessons]
    boxed = [f1(vocus.learn(vocus.read_examples(path), method=method)) for path in paths]
    return *zip(*map(run, range(starts)), strict=True), boxed


def spread(values):
    return f"{np.mean(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", choices=["neural", "appearance"])
    arguments.add_argument("--sets", nargs="+", default=_SETS)
    arguments.add_argument("--starts", type=int, default=3)
    given = arguments.parse_args()
    if given.data is None:
        print("This needs the public data: set VOCUS_DATA.")
        return
    names, answers, starts, lessons = given.sets, 20, given.starts, 3
    if given.quick:
        names, answers, starts, lessons = names[-1:], 1, 1, 1
    method = given.method or ("appearance" if given.quick else "neural")
    rows = ((name, measure(given.data / "wide" / name, answers, method, starts, lessons)) for name in names)
    header = ["F1", "One box", f"{answers} answers", "Five fully boxed photos"]
    print_table(header, ([name, *map(spread, row)] for name, row in rows))


if __name__ == "__main__":
    main()
