"""What the page's questions teach. A scripted user answers them from the training photos' labels."""

import tempfile
from contextlib import closing
from pathlib import Path
from shutil import copyfile

import numpy as np

import vocus
from benchmarks.common import parser, print_table
from vocus.core.boxes import contains, iou
from vocus.ui.catalog import Shot
from vocus.ui.overview import Overview
from vocus.ui.session import Session

_SETS = ("balls-msl", "balls-humanoid", "extinguishers", "clocks", "exit-signs", "crossing-signs", "plates")
_PHOTOS = 30


def answer(session, truth):
    """Say yes or no to the first question, and correct a box that is on the object but fits badly."""
    card = Overview(session).as_json(None, "doubt", 1)["open"]
    if card["foci"]:
        shot, box, boxes = Shot(card["name"]), np.array([card["foci"][0]["box"]]), truth[card["name"]]
        hits = boxes[contains(boxes, vocus.Regions(box).peak)[0]]
        if not len(hits):
            session.edit(shot, reject=box[0].tolist())
        else:
            session.edit(shot, add=(box if iou(box, hits).max() > 0.6 else hits)[0].tolist())


def measure(place, stops):
    train = vocus.read_examples(place / "train.json")
    train = [train[index] for index in np.linspace(0, len(train) - 1, _PHOTOS).astype(int)]
    test = [vocus.Example(one.image, one.boxes) for one in vocus.read_examples(place / "test.json")]
    truth = {f"{index}{Path(one.name).suffix}": one.boxes for index, one in enumerate(train)}
    rates = []
    with tempfile.TemporaryDirectory() as folder:
        for name, example in zip(truth, train, strict=True):
            copyfile(place / example.name, Path(folder, name))
        session = Session(folder)
        with closing(session.survey):
            first = next(name for name, boxes in truth.items() if len(boxes))
            session.edit(Shot(first), add=truth[first][0].tolist())
            for count in range(stops[-1] + 1):
                session.survey.wait()
                if count in stops:
                    rates.append(vocus.evaluate(test, session.taught().target).detection_rate(1))
                if count < stops[-1]:
                    answer(session, truth)
    return [*rates, vocus.evaluate(test, vocus.learn(train)).detection_rate(1)]


def main():
    given = parser(__doc__).parse_args()
    if given.data is None:
        print("This needs the public data: set VOCUS_DATA.")
        return
    names, stops = (_SETS[-1:], (0, 1)) if given.quick else (_SETS, (0, 10, 20))
    rates = {name: measure(given.data / "search" / name, stops) for name in names}
    rates["mean"] = np.mean(list(rates.values()), 0)
    header = ["First focus right", "One box", *(f"{count} answers" for count in stops[1:]), "All 30 labelled"]
    print_table(header, ([name, *(f"{rate:.0%}" for rate in row)] for name, row in rates.items()))


if __name__ == "__main__":
    main()
