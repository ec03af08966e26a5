"""`vocus detect`."""

from pathlib import Path
from typing import Annotated

from vocus.cli.batches import BatchCommand, BatchFlags, OutputFlags, Source
from vocus.cli.classifiers import ClassifierFlags, Classifiers, PlaceFlags, paired
from vocus.cli.options import AttentionFlags, Count
from vocus.cli.output import Status
from vocus.cli.parameter import Parameter
from vocus.cli.scan_flags import ScanFlags


def detect(
    *sources: Source,
    classifier: Classifiers,
    target: Annotated[tuple[Path, ...], Parameter(alias="-t", metavar="FILE")] = (),
    foci: Annotated[Count | None, Parameter(alias="-n")] = None,
    exhaustive: bool = False,
    attention: AttentionFlags | None = None,
    places: PlaceFlags | None = None,
    settings: ClassifierFlags | None = None,
    output: OutputFlags | None = None,
    reading: BatchFlags | None = None,
    scan: ScanFlags | None = None,
) -> Status:
    """Run classifiers where attention points.

    Examples:
      vocus detect photos/ -c ball.xml -t ball.json --draw found
      vocus detect photo.jpg -c face.xml --exhaustive --min-neighbors 5
      vocus detect camera:0 -c chair.xml -c robot.xml --budget 0.02 --json
      vocus detect aerial.tif -c facebook/detr-resnet-50 -t plane.json --tile 320

    Parameters
    ----------
    target
        What attention looks for; without it, what stands out. Several pair up with the classifiers.
    foci
        Places to examine for each target: 5, with --budget 30, with --min-score all that reach it.
    exhaustive
        Use no attention, and examine the whole image.
    """
    from vocus.finding.finder import Finder

    attention, settings = attention or AttentionFlags(), settings or ClassifierFlags()
    options = {"foci": foci, "exhaustive": exhaustive, **vars(places or PlaceFlags())}
    finder = Finder(None, paired(classifier, target, settings), **options, **attention.finder_options())
    command = BatchCommand(sources, finder, [*classifier, *target], attention, output, reading, scan)
    return command.write_results(("detect", options, settings))
