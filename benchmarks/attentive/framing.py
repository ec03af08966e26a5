"""Attention with cascades that frame their object more loosely or tightly than the taught boxes do."""

import numpy as np

import vocus
from benchmarks.attentive.cascades import FOCI, milliseconds, timed_images
from benchmarks.attentive.sets import arguments, labelled_sets, share, trained_cascade
from benchmarks.common import print_table
from vocus.core.boxes import around, centers, sides
from vocus.evaluation.detections import tally

PADDINGS = (0.6, 1.0, 1.5, 2.0)  # the cascade's boxes, as multiples of the taught ones


def padded(examples, padding):
    return [
        vocus.Example(one.source, around(centers(one.boxes), padding * sides(one.boxes)), ignore=one.ignore)
        for one in examples
    ]


def measure(args, one, target, padding):
    """True detections without attention and those kept with it, false ones likewise, and both times."""
    cascade = trained_cascade(args, f"{one.name}-{padding}", padded(one.train, padding))
    finders = (cascade.detect, lambda image: vocus.detect(image, cascade, target, foci=FOCI))
    counts = np.zeros(4)
    for example in padded(one.test, padding):
        image = example.image
        (everywhere, true), (attentive, kept) = (tally(find(image), example) for find in finders)
        counts += true.sum(), (true & kept).sum(), everywhere.false_detections, attentive.false_detections
    return [*counts, *milliseconds(timed_images(one), *finders)]


def main():
    args = arguments(__doc__)
    sets = labelled_sets(args, "*")[: 1 if args.quick else None]
    targets = [vocus.learn(one.lessons[0], method="appearance") for one in sets]
    rows = []
    for padding in PADDINGS[-1:] if args.quick else PADDINGS:
        results = np.array([measure(args, *pair, padding) for pair in zip(sets, targets, strict=True)])
        (true, kept, *false), times = results[:, :4].sum(0).astype(int), results[:, 4:].mean(0)
        rows.append([padding, true, share(kept, true), *false, *times])
    counts = ["True: exhaustive", "Kept", "False: exhaustive", "attentive"]
    print_table(["Cascade's box", *counts, "Exhaustive, ms", "Attentive, ms"], rows)


if __name__ == "__main__":
    main()
