"""`vocus search`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from vocus.cli.batches import BatchFlags, OutputFlags, Source, run_batch
from vocus.cli.options import AttentionFlags, Count
from vocus.cli.output import Status
from vocus.cli.render import ScanFlags


def search(
    *sources: Source,
    target: Annotated[tuple[Path, ...], Parameter(alias="-t", metavar="FILE")] = (),
    foci: Annotated[Count | None, Parameter(alias="-n")] = None,
    attention: AttentionFlags | None = None,
    output: OutputFlags | None = None,
    reading: BatchFlags | None = None,
    scan: ScanFlags | None = None,
) -> Status:
    """Find targets, or whatever stands out, in images, video and scans.

    Examples:
      vocus search photo.jpg --draw found
      vocus search photos/ -t ball.json --min-score auto -o balls.csv
      vocus search match.mp4 -t ball.json -t goal.json --foci 1 --json

    Parameters
    ----------
    target
        A file from 'vocus learn'. Repeat it for several. Without one, it finds what stands out.
    foci
        How many places to give for each target: 10, or with --min-score all that reach it.
    """
    from vocus.batch.finders import Searching
    from vocus.top_down.model import Target

    attention = attention or AttentionFlags()
    if foci is None and attention.min_score is None:
        foci = 10
    finder = Searching([Target.load(path) for path in target], foci=foci, **attention.search_options())
    return run_batch(
        list(sources),
        finder,
        models=target,
        options=("search", foci),
        attention=attention,
        output=output or OutputFlags(),
        reading=reading or BatchFlags(),
        scan=scan.options() if scan else None,
    )
