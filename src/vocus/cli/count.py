"""`vocus count`."""

from pathlib import Path
from typing import Annotated

from vocus.cli.batches import BatchCommand, BatchFlags, OutputFlags, Source
from vocus.cli.options import AttentionFlags, Force
from vocus.cli.output import Status, say, show
from vocus.cli.parameter import Parameter
from vocus.cli.scan_flags import ScanFlags
from vocus.core.text import one_line
from vocus.errors import InputError


def count(
    *sources: Source,
    target: Annotated[tuple[Path, ...], Parameter(alias="-t", metavar="FILE")],
    output: Annotated[Path | None, Parameter(alias="-o", metavar="FILE")] = None,
    json: bool = False,
    resume: bool = False,
    draw: Annotated[Path | None, Parameter(metavar="DIR")] = None,
    force: Force = False,
    attention: AttentionFlags | None = None,
    reading: BatchFlags | None = None,
    scan: ScanFlags | None = None,
) -> Status:
    """Count a target's objects in each image or frame.

    It gives a row of CSV for each image or frame and class, and then the totals.
    An object counts if it reaches the target's own threshold, or --min-score.

    Examples:
      vocus count slides/ -t cell.json -o counts.csv
      vocus count lot.mp4 -t car.json -t van.json --draw counted

    Parameters
    ----------
    target
        A file from 'vocus learn'. Repeat it for several.
    output
        Write the rows to a file as they come: .csv or .jsonl.
    json
        Give JSON Lines, not CSV.
    resume
        Continue the --output file of an earlier run.
    draw
        A folder for the images and videos with the counted objects drawn in.
    """
    from vocus.batch.counting import Tally
    from vocus.finding.finder import Finder
    from vocus.top_down.model import Target

    suffix = ".csv" if output is None else output.suffix.lower()
    if not json and suffix not in (".csv", ".jsonl", ".ndjson"):
        raise InputError(
            f"{output}: counts are written as CSV or JSON Lines. End the name in .csv or .jsonl."
        )
    json = json or suffix != ".csv"
    flags = OutputFlags(
        output=output, format="jsonl" if json else "csv", resume=resume, draw=draw, force=force
    )
    attention = (attention or AttentionFlags()).thresholded()
    finder = Finder([Target.load(path) for path in target], **attention.finder_options())
    sources = tuple(dict.fromkeys(sources))  # the shell repeats a file that two patterns match
    command = BatchCommand(sources, finder, target, attention, flags, reading, scan)
    tally = Tally(finder.labels, as_json=json)
    status = command.write_results("count", tally, on_earlier=tally.add_text)
    for label, total in tally.totals.items() if status != Status.FAILED else ():
        (say if output is None else show)(f"{one_line(label)}: {total} in all")  # never among the rows
    return status
