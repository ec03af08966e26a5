"""`vocus evaluate`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from vocus.cli.classifiers import ClassifierFlags, PlaceFlags
from vocus.cli.options import AttentionFlags, Bands, Count, Force, Images, Json, Threads, band_numbers
from vocus.cli.output import counted, progress_bar, say, show, show_json, show_table, warn
from vocus.cli.parameter import Parameter
from vocus.cli.reading import image_files, labelled, with_scene_options
from vocus.cli.scan_flags import ScanFlags
from vocus.core.files import PICTURE, check_outputs
from vocus.core.text import one_line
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
    bands: Bands = None,
    foci: Annotated[Count | None, Parameter(alias="-n")] = None,
    iou: float = 0.5,
    no_exhaustive: bool = False,
    json: Json = False,
    plot: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    mistakes: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    force: Force = False,
    threads: Threads = None,
    attention: AttentionFlags | None = None,
    places: PlaceFlags | None = None,
    settings: ClassifierFlags | None = None,
    scan: ScanFlags | None = None,
) -> None:
    """Measure a target or a classifier on labelled images.

    For a target it gives each class's AP50, precision, recall and F1, and how soon a search hits an object.

    Examples:
      vocus evaluate test.json -t ball.json --mistakes mistakes.png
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
        How many places to try in each image: 10, all that reach --min-score, or with a classifier 5.
    iou
        With a classifier: the overlap with a labelled box that makes a detection right.
    no_exhaustive
        With a classifier: leave out the run without attention, which can be slow.
    plot
        Draw precision against recall in this picture, such as curve.png.
    mistakes
        Draw the worst false detections and misses in this picture, such as mistakes.png.
    """
    import vocus
    from vocus.finding.finder import resolved_min_score
    from vocus.io.images import write_image

    attention = attention or AttentionFlags()
    if classifier is None and (places or settings or no_exhaustive or iou != 0.5):
        raise InputError("some of these options are for a classifier. Add --classifier, or leave them out.")
    pictures = [path for path in (plot, mistakes) if path is not None]
    _check_pictures(pictures, classifier)
    vocus.set_threads(threads)
    sought = None if target is None else vocus.Target.load(target)
    if mistakes is not None and not (sought and sought.fits_boxes):
        raise InputError("--mistakes needs a target that fits boxes. Give one from the default method.")
    options = attention.search_options()
    options["min_score"] = resolved_min_score(options["min_score"], sought)
    read = partial(labelled, examples, scan=scan.options() if scan else None, images=images, split="val")
    read = partial(read, bands=band_numbers(bands))
    given = _of_class(read, label, sought)
    if bands is None and sought and sought.bands and _fit_bands(given, sought):
        given = _of_class(partial(read, bands=sought.bands), label, sought)
    inputs: Iterable[str | Path] = chain(examples, filter(None, [target, attention.mask]), image_files(given))
    check_outputs(pictures, PICTURE, force=force, inputs=inputs)
    given = with_scene_options(given, attention)
    vocus.Finder(sought, **attention.finder_options())  # it warns of settings that change nothing
    if classifier is None:
        with progress_bar() as progress:
            evaluation = vocus.evaluate(given, sought, foci=foci, progress=progress, **options)
        _show_search(evaluation, given, json, is_capped=foci is not None and options["min_score"] is not None)
        for path, draw in ((plot, evaluation.plot), (mistakes, evaluation.draw_mistakes)):
            if path is not None:
                write_image(path, draw())
                say(f"The {'curve is' if path is plot else 'worst mistakes are'} in {path}", "dim")
        return
    from vocus.evaluation.detections import evaluate_detections

    options |= {"foci": foci, "min_iou": iou, "exhaustive": not no_exhaustive, **vars(places or PlaceFlags())}
    loaded = (settings or ClassifierFlags()).load(classifier)
    with progress_bar() as progress:
        comparison = evaluate_detections(given, loaded, sought, progress=progress, **options)
    _show_detections(comparison, json)


def _of_class(read: Callable[..., list[Example]], label: str | None, target: Target | None) -> list[Example]:
    if target is not None and len(target.labels) > 1:
        if label is not None:
            raise InputError("a target with several classes gets figures for each. Leave out --label.")
        return read(None, all_labels=True)
    try:
        return read(label)
    except VocusError as error:
        if label is not None or target is None:
            raise
        try:  # the labels may hold several classes, with the target's among them
            return read(target.label)
        except VocusError:
            raise error from None


def _fit_bands(examples: list[Example], target: Target) -> bool:
    """Whether there are TIFFs among the images, all with as many bands as those that taught the target."""
    from vocus.io.tiff_tags import band_count

    counts = set(filter(None, map(band_count, image_files(examples))))
    return bool(counts) and counts <= set(target.band_counts)


def _check_pictures(paths: list[Path], classifier: str | None) -> None:
    if paths and classifier is not None:
        raise InputError("--plot and --mistakes draw a search. Leave them out, or --classifier.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--plot and --mistakes name one file. Give each its own.")
    for path in paths:
        if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
            raise InputError(f"{path}: --plot and --mistakes write pictures. End the name in .png.")


def _show_search(evaluation: Evaluation, examples: list[Example], json: bool, is_capped: bool) -> None:
    most = max(len(example.boxes) for example in examples)
    if most > evaluation.foci and (is_capped or (not evaluation.classes and evaluation.min_score is None)):
        warn(f"an image holds {most} objects, which {evaluation.foci} foci cannot all find. Raise --foci.")
    if json:
        show_json(evaluation.as_dict())
        return
    show(evaluation)
    if worst := evaluation.worst():
        show("\nWorst images")
        for name, hit in worst:
            show(f"  {f'focus {hit}' if hit else 'missed':<9} {one_line(name)}")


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
