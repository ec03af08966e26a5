"""The experiments of "Selecting what is Important: Training Visual Attention", with method="paper"."""

from functools import partial

import numpy as np
from PIL import Image, ImageDraw

import vocus
from benchmarks.common import parser, print_table
from vocus.core.metrics import hit_number
from vocus.demo.popouts import Bar
from vocus.demo.scenes import scene

learn = partial(vocus.learn, method="paper")


def with_features(examples):
    """The examples that have a box, as Scenes, so that each image's maps are computed once."""
    return [
        vocus.Example(vocus.Scene(one.image), one.boxes, ignore=one.ignore, name=one.name)
        for one in examples
        if len(one.boxes)
    ]


def hit_numbers(target, examples):
    return np.array(
        [hit_number(vocus.search(one.image, target).peak, one.boxes, one.ignore) for one in examples]
    )


def cell(hits):
    """The average hit number, and the detection rate within ten foci."""
    return f"{hits[hits > 0].mean():.2f} ({np.mean(hits > 0):.0%})" if hits.any() else "none"


def step_rows(name, train, test, **options):
    """The result after each step of the choice, on both sets. The chosen step is bold."""
    steps = learn(train, **options).steps
    chosen = sum(step.kept for step in steps)
    targets = [
        learn([train[step.index] for step in steps[:n]], select=False) for n in range(1, len(steps) + 1)
    ]
    for part, examples in (("train", train), ("test", test)):
        cells = [cell(hit_numbers(target, examples)) for target in targets]
        cells[chosen - 1] = f"**{cells[chosen - 1]}**"
        yield [name, f"{part}, {len(examples)}", *cells]


def print_steps(title, rows):
    width = max(map(len, rows))
    header = [title, "Images", *(f"Step {n}" for n in range(1, width - 1))]
    print_table(header, [row + [""] * (width - len(row)) for row in rows])


def one_chosen_all(train, test, starts):
    """Test hit numbers for each start image alone, for the choice from each, and for all images."""
    chosen = [learn(train, seed=seed) for seed in range(starts)]
    singles = [learn(train[target.steps[0].index]) for target in chosen]
    groups = singles, chosen, [learn(train, select=False)]
    sizes = [sum(step.kept for step in target.steps) for target in chosen]
    return [np.concatenate([hit_numbers(target, test) for target in group]) for group in groups], np.mean(
        sizes
    )


def photos(data, quick):
    steps, summary, results = [], [], []
    for folder in sorted((data / "search").iterdir())[: 1 if quick else None]:
        train, test = (
            with_features(vocus.read_examples(folder / f"{part}.json")[: 12 if quick else None])
            for part in ("train", "test")
        )
        steps += step_rows(folder.name, train, test)
        hits, size = one_chosen_all(train, test, 1 if quick else 10)
        summary.append([folder.name, *map(cell, hits), f"{size:.1f} of {len(train)}"])
        results.append([[np.mean(one == 1), np.mean(one > 0)] for one in hits])
    for name, shares in zip(("first focus", "ten foci"), np.mean(results, 0).T, strict=True):
        summary.append([f"Mean, {name}", *(f"{share:.0%}" for share in shares), ""])
    print_steps("Target", steps)
    print_table(["Test images", "One image", "Chosen", "All", "Images chosen"], summary)


def highlighter(seed, desk):
    """A pale yellow pen, at any angle, among colored toys."""
    chance = np.random.default_rng(seed)
    image = Image.fromarray(scene(seed, count=0, desk=desk).image)
    color = tuple(int(part * light) for light in [chance.uniform(0.8, 1)] for part in (235, 240, 110))
    pen = Bar(*chance.uniform(60, (580, 420)), chance.uniform(70, 100), 16, chance.uniform(0, 180), color)
    ImageDraw.Draw(image).polygon(pen.corners(), pen.color)
    return vocus.Example(np.array(image), pen.box())


def two_backgrounds(quick):
    counts = (2, 2) if quick else (10, 30)
    train, test = (
        with_features(
            [highlighter(seed + n, desk) for n, desk in enumerate(["bright"] * count + ["dark"] * count)]
        )
        for count, seed in zip(counts, (0, 1000), strict=True)
    )
    rows = [*step_rows("bright", train, test, start=0), *step_rows("dark", train, test, start=counts[0])]
    print_steps("Start image", rows)


def main():
    arguments = parser(__doc__).parse_args()
    if arguments.data:
        photos(arguments.data, arguments.quick)
    two_backgrounds(arguments.quick)


if __name__ == "__main__":
    main()
