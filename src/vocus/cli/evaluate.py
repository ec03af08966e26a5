"""`vocus evaluate`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from vocus.cli.classifiers import ClassifierFlags, PlaceFlags
from vocus.cli.options import AttentionFlags, Count, Force, Images, Json, Threads, check_output
from vocus.cli.output import counted, progress_bar, say, show, show_json, show_table, warn
from vocus.cli.reading import labelled, with_scene_options
from vocus.cli.render import ScanFlags
from vocus.errors import InputError, VocusError

if TYPE_CHECKING:
    from vocus.core.examples import Example
    from vocus.evaluation.detections import Comparison
    from vocus.evaluation.search import Evaluation
    from vocus.top_down.model import Target


def evaluate(
    *examples: Annotated[str, Parameter(required=True)],
    target: Annotated[Path | None, Parameter(alias="-t", metavar="FILE")] = None,
    classifier: Annotated[str | None, Parameter(alias="-c", metavar="FILE|NAME")] = None,
    label: str | None = None,
    images: Images = None,
    foci: Annotated[Count | None, Parameter(alias="-n")] = None,
    iou: float = 0.5,
    no_exhaustive: bool = False,
    json: Json = False,
    plot: Path | None = None,
    force: Force = False,
    threads: Threads = None,
    attention: AttentionFlags | None = None,
    places: PlaceFlags | None = None,
    settings: ClassifierFlags | None = None,
    scan: ScanFlags | None = None,
) -> None:
    """Measure a target or a classifier on labelled images.

    Examples:
      vocus evaluate test.json -t ball.json --plot curve.png
      vocus evaluate test.json -t ball.json -c ball.xml

    Parameters
    ----------
    examples
        Labels, as for 'vocus learn'. Use other images than those that it learned from.
    target
        A file from 'vocus learn'. Without one, it measures attention to whatever stands out.
    classifier
        Count this classifier's detections, with attention and without.
    label
        The class to look for, where the labels have several. By default the target's.
    foci
        How many places to try in each image: 10, or with a classifier 5.
    iou
        With a classifier: the overlap with a labelled box that makes a detection right.
    no_exhaustive
        With a classifier: leave out the run without attention, which can be slow.
    plot
        Draw precision against recall in this picture, such as curve.png.
    """
    import vocus
    from vocus.batch.finders import resolved_min_score

    attention = attention or AttentionFlags()
    if classifier is None and (places or settings or no_exhaustive or iou != 0.5):
        raise InputError("some of these options are for a classifier. Add --classifier, or leave them out.")
    if plot is not None:
        _check_plot(plot, force, classifier, [*examples, *filter(None, [target, attention.mask])])
    vocus.set_threads(threads)
    sought = None if target is None else vocus.Target.load(target)
    options = attention.search_options()
    options["min_score"] = resolved_min_score(options["min_score"], sought)
    read = partial(labelled, examples, scan=scan.options() if scan else None, images=images, split="val")
    given = with_scene_options(_of_class(read, label, sought), attention)
    if plot is not None and plot.exists() and any(Path(one.name).name == plot.name for one in given):
        raise InputError(f"{plot} has the name of a labelled image. Choose another for the plot.")
    if classifier is None:
        with progress_bar() as progress:
            evaluation = vocus.evaluate(given, sought, foci=foci or 10, progress=progress, **options)
        _show_search(evaluation, sought, given, json)
        if plot is not None:
            _save_plot(evaluation, plot)
        return
    from vocus.evaluation.detections import evaluate_detections

    options |= {"foci": foci, "min_iou": iou, "exhaustive": not no_exhaustive, **vars(places or PlaceFlags())}
    loaded = (settings or ClassifierFlags()).load(classifier)
    with progress_bar() as progress:
        comparison = evaluate_detections(given, loaded, sought, progress=progress, **options)
    _show_detections(comparison, json)


def _of_class(
    read: Callable[[str | None], list[Example]], label: str | None, target: Target | None
) -> list[Example]:
    try:
        return read(label)
    except VocusError as error:
        if label is not None or target is None:
            raise
        try:  # the labels may hold several classes, with the target's among them
            return read(target.label)
        except VocusError:
            raise error from None


def _check_plot(plot: Path, force: bool, classifier: str | None, inputs: list[str | Path]) -> None:
    if classifier is not None:
        raise InputError("--plot draws the curve of a search. Leave out --classifier, or --plot.")
    if plot.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise InputError(f"{plot}: --plot writes a picture. End its name in .png.")
    check_output(plot, force=force, inputs=inputs)


def _save_plot(evaluation: Evaluation, path: Path) -> None:
    from vocus.io.images import write_image

    write_image(path, evaluation.plot())
    say(f"The curve is in {path}", "dim")


def _show_search(evaluation: Evaluation, target: Target | None, examples: list[Example], json: bool) -> None:
    most = max(len(example.boxes) for example in examples)
    if most > evaluation.foci:
        warn(f"an image holds {most} objects, which {evaluation.foci} foci cannot all find. Raise --foci.")
    if json:
        show_json(evaluation.as_dict())
        return
    show(evaluation)
    if target is not None and target.min_score is not None:
        precision, recall = evaluation.at_score(target.min_score)
        right = f", and {precision:.0%} of the foci are right" if recall else ""
        show(f"\nWith --min-score auto ({target.min_score:.3g}) it finds {recall:.0%} of the objects{right}.")
    if worst := evaluation.worst():
        show("\nWorst images")
        for name, hit in worst:
            show(f"  {f'focus {hit}' if hit else 'missed':<9} {name}")


def _show_detections(comparison: Comparison, json: bool) -> None:
    import msgspec

    if json:
        show_json(msgspec.to_builtins(comparison))
        return
    runs = {"Exhaustive": comparison.exhaustive, "Attentive": comparison.attentive}
    rows: list[list[Any]] = [
        [
            name,
            run.detections,
            run.misses,
            run.false_detections,
            f"{1000 * run.seconds / comparison.images:.1f} ms",
        ]
        for name, run in runs.items()
        if run is not None
    ]
    show_table([counted(comparison.images, "image"), "Detections", "Misses", "False", "Time per image"], rows)
    if comparison.exhaustive is not None and comparison.kept is not None:
        speed = comparison.exhaustive.seconds / comparison.attentive.seconds
        show(f"\nAttention keeps {comparison.kept:.0%} of the detections, at {speed:.1f} times the speed.")
