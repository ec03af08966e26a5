"""Choose the appearance method's constants with each set left out, and score that set with them."""

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

import vocus
from benchmarks.common import parser, print_table
from benchmarks.taught_search import COLUMNS, Task, ours, read_tasks, score
from vocus.demo.scenes import scenes
from vocus.top_down.appearance import proposals

OTHER_VALUES = {
    "proposals._CELLS": (4.25, 6.0),
    "descriptor.SPAN": (24, 31),
    "colors._DOUBT": (1.0, 10.0),
    "sizes._BELOW": (0.25, 0.5),
    "sizes._UNUSUAL_COST": (0.0, 0.15),
    "rescoring._PROPOSER_SHARE": (0.0, 0.35),
    "learning.coarse._SHRINKAGE": (0.15, 1.5),
    "learning.fine._SHRINKAGE": (0.5, 5.0),
    "learning.fine._CORRECTION_SHRINKAGE": (0.15, 1.5),
}


def scored(tasks, changes):
    """(tasks, 4): first, ten, boxed and AP with these constants changed."""
    with ExitStack() as stack:
        for name, value in changes.items():
            stack.enter_context(patch(f"vocus.top_down.appearance.{name}", value))
        proposals._bonuses.cache_clear()  # they depend on the constants
        return np.array([score(task, ours())[:4] for task in tasks])


def main():
    args = parser(__doc__).parse_args()
    vocus.set_threads(1)
    if args.quick or not args.data:
        tasks, values = (
            [Task(str(seed), [scenes(1, seed)], scenes(1, 9)) for seed in (0, 1)],
            {"colors._DOUBT": [1]},
        )
    else:
        tasks, values = read_tasks(args.data), OTHER_VALUES
    present = scored(tasks, {})
    gains = {
        (name, value): (scored(tasks, {name: value}) - present).mean(1)
        for name in values
        for value in values[name]
    }
    print_table(
        ["Constant", "Value", "Gain over all sets"],
        [[*key, f"{gain.mean():+.3f}"] for key, gain in gains.items()],
    )
    rows = []
    for place, task in enumerate(tasks):
        elsewhere = {key: np.delete(gain, place).mean() for key, gain in gains.items()}
        chosen = dict(key for key in sorted(elsewhere, key=elsewhere.get) if elsewhere[key] > 0)
        rows.append([task.name, *scored([task], chosen)[0]])
    rows += [
        ["Mean", *np.mean([row[1:] for row in rows], 0)],
        ["Mean with the present constants", *present.mean(0)],
    ]
    print_table(["Left out", *COLUMNS[:4]], rows)


if __name__ == "__main__":
    main()
