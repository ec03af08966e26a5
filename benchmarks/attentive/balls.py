"""The ball experiment: Tables 1 to 3 of the Attentive Classification paper, on public photos."""

import numpy as np

import vocus
from benchmarks.attentive.sets import arguments, labelled_sets, share, trained_cascade
from benchmarks.common import print_table
from vocus.evaluation.detections import DetectionCounts, tally

WINDOW = (16, 16)
FOCI = 5
LEAST_RATE = 0.7
LEFT_OUT = 1


def counted(examples, find):
    """The tally over examples, and which of the balls that count were found."""
    results = [tally(find(example.image), example, min_size=WINDOW) for example in examples]
    return sum((counts for counts, _ in results), DetectionCounts()), np.concatenate(
        [found for _, found in results]
    )


def choose_stages(cascade, sets):
    """Table 1: drop stages until the exhaustive scan finds enough. Returns the cascade and its results."""
    rows = []
    for stages in range(len(cascade.stages), 0, -1):
        shortened = cascade.with_settings(stages=stages)
        results = [counted(one.test, shortened.detect) for one in sets]
        total = sum((counts for counts, _ in results), DetectionCounts())
        rate = total.detections / (total.detections + total.misses)
        rows.append([stages, total.detections, total.misses, total.false_detections, f"{rate:.1%}"])
        if rate >= LEAST_RATE:
            break
    print_table(["Stages", "Detections", "Not detected", "False detections", "Detection rate"], rows)
    return shortened, results


def teach(one):
    """The paper's method chooses among ten images; the appearance method takes five."""
    pictured = [example for example in one.train if len(example.boxes)]
    ten = pictured[:: max(1, len(pictured) // 10)][:10]
    return {
        "paper": vocus.learn(ten, method="paper", select=True),
        "appearance": vocus.learn(one.lessons[0], method="appearance"),
    }


def attention_table(sets, targets):
    """Table 2, for balls of every size."""
    rows = []
    for one, taught in zip(sets, targets, strict=True):
        for method, target in taught.items():
            result = vocus.evaluate(one.test, target, foci=FOCI)
            rows.append([one.name, method, f"{result.detection_rate(FOCI):.1%}", result.average_hit_number])
    print_table(["Ball", "Method", "Reached by five foci", "Average hit number"], rows)


def attentive_table(cascade, sets, targets, exhaustive):
    """Table 3."""
    rows = []
    for method in targets[0]:
        results = []
        for one, taught, (everywhere, reached) in zip(sets, targets, exhaustive, strict=True):
            target = taught[method]
            attentive, found = counted(
                one.test, lambda image, t=target: vocus.detect(image, cascade, t, foci=FOCI)
            )
            before, after = ([part.detections, part.false_detections] for part in (everywhere, attentive))
            results.append([*before, *after, (reached & found).sum()])
        names = [one.name for one in sets]
        for name, (right, false, *after, both) in zip(
            [*names, "all"], [*results, np.sum(results, 0)], strict=True
        ):
            rows.append(
                [method, name, right, false, *after, share(both, right), share(false - after[1], false)]
            )
    header = ["Exhaustive: detections", "false", "Attentive: detections", "false", "Kept", "False removed"]
    print_table(["Method", "Ball", *header], rows)


def main():
    args = arguments(__doc__)
    sets = labelled_sets(args, "balls-*")
    targets = [teach(one) for one in sets]
    attention_table(sets, targets)
    others = [one for one in sets if one is not sets[LEFT_OUT]]
    for name, training in (("balls", sets), (f"without-{sets[LEFT_OUT].name}", others)):
        print(f"\nTrained on {', '.join(one.name for one in training)}:")
        examples = [example for one in training for example in one.train]
        cascade, exhaustive = choose_stages(
            trained_cascade(args, name, examples, window=WINDOW, edges=True), sets
        )
        attentive_table(cascade, sets, targets, exhaustive)


if __name__ == "__main__":
    main()
