"""`vocus label`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from vocus.cli.batches import BatchCommand, BatchFlags, Source
from vocus.cli.options import AttentionFlags, Force
from vocus.cli.output import Status, counted, say, show
from vocus.cli.parameter import Parameter
from vocus.cli.scan_flags import ScanFlags
from vocus.core.text import one_line


def label(
    *sources: Source,
    target: Annotated[tuple[Path, ...], Parameter(alias="-t", metavar="FILE")],
    output: Annotated[Path, Parameter(alias="-o", metavar="DIR")],
    format: Literal["yolo", "coco", "voc"] = "yolo",
    every: Annotated[float, Parameter(metavar="SECONDS")] = 0.5,
    force: Force = False,
    attention: AttentionFlags | None = None,
    reading: BatchFlags | None = None,
    scan: ScanFlags | None = None,
) -> Status:
    """Write a data set of images with a target's boxes, to correct or to train on.

    An object gets a box if it reaches the target's own threshold, or --min-score.
    The data set is marked as model-labelled.

    Examples:
      vocus label photos/ -t ball.json -o ball-set
      vocus label match.mp4 -t ball.json -o ball-set --format coco --every 2

    Parameters
    ----------
    target
        A file from 'vocus learn'. Repeat it for several.
    output
        A new folder for the images and their labels.
    format
        The format of the labels.
    every
        The least time between the frames taken from a recording. They must also differ visibly.
    """
    from vocus.batch.labelling import Labelling
    from vocus.finding.finder import Finder
    from vocus.top_down.model import Target

    attention = (attention or AttentionFlags()).thresholded()
    finder = Finder([Target.load(path) for path in target], **attention.finder_options())
    command = BatchCommand(sources, finder, target, attention, None, reading, scan, keep=[output])
    labelling = Labelling(sources, finder, replace(command.batch, force=force), output, format, every)
    data = labelling.data
    try:
        with command.watching(labelling.results()) as results:
            for _ in results:
                pass
    except KeyboardInterrupt:
        if data.images and not data.is_draft:
            say(f"The {counted(data.images, 'image')} so far make a whole data set in {output}.")
        raise
    finally:
        if data.is_draft:
            say(f"The earlier data set in {output} is unchanged.")
    status = command.report()
    if data.images:
        for name, total in data.totals.items():
            show(f"{one_line(name)}: {counted(total, 'box', 'boxes')}")
        say(
            f"Wrote {counted(data.images, 'image')} to {output}. A model drew the boxes, so check them. Then:"
        )
        classes = " --all-labels" * (len(data.totals) > 1)
        say(f"  vocus learn {shlex.quote(str(output))}{classes} -o better.json", "bold")
    return status
