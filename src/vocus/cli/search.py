"""`vocus search`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Group

from vocus.cli.batches import BatchCommand, BatchFlags, OutputFlags, Source
from vocus.cli.options import AttentionFlags, Count
from vocus.cli.output import Status, counted, printable, say
from vocus.cli.parameter import Parameter
from vocus.cli.scan_flags import ScanFlags
from vocus.core.files import FOLDER, RESULTS, check_outputs, write_atomically
from vocus.core.text import one_line
from vocus.errors import InputError

_MATCHES = Group("Matches", sort_key=3)
# A list of matches begins with a file's name, which may look like anything before its suffix.
_LIST = RESULTS._replace(start=rb"[^\n\0]+\.[A-Za-z]\w{1,4}[\n\0]|" + RESULTS.start)


def search(
    *sources: Source,
    target: Annotated[tuple[Path, ...], Parameter(alias="-t", metavar="FILE")] = (),
    foci: Annotated[Count | None, Parameter(alias="-n")] = None,
    matches: Annotated[bool, Parameter(group=_MATCHES)] = False,
    copy_to: Annotated[Path | None, Parameter(metavar="DIR", group=_MATCHES)] = None,
    null: Annotated[bool, Parameter(group=_MATCHES)] = False,
    attention: AttentionFlags | None = None,
    output: OutputFlags | None = None,
    reading: BatchFlags | None = None,
    scan: ScanFlags | None = None,
) -> Status:
    """Find targets, or whatever stands out, in images, rasters, video and scans.

    Examples:
      vocus search photo.jpg --draw found
      vocus search photos/ -t ball.json --min-score auto -o balls.csv
      vocus search photos/ -t ball.json --matches --copy-to with-ball
      vocus search ortho.tif -t tree.json --min-score auto -o trees.geojson
      vocus search match.mp4 -t ball.json -t goal.json --foci 1 --json

    Parameters
    ----------
    target
        A file from 'vocus learn'. Repeat it for several. Without one, it finds what stands out.
    foci
        How many places to give for each target: 10, or with --min-score all that reach it.
    matches
        List only the sources that hold the object, best first, one to a line.
    copy_to
        Also copy the matches to this folder. Nothing is replaced or moved.
    null
        End each match with a NUL and not a newline, for xargs -0.
    """
    from vocus.finding.finder import Finder
    from vocus.top_down.model import Target
    from vocus.top_down.options import SearchOptions

    attention, matches = attention or AttentionFlags(), matches or copy_to is not None
    if matches:
        _check_matching(bool(target or attention.min_score), output or OutputFlags(), copy_to)
        attention = attention.thresholded()
    elif null:
        raise InputError("--null is for the list of matches. Add --matches.")
    if foci is None and attention.min_score is None:
        foci = SearchOptions.foci
    finder = Finder([Target.load(path) for path in target], foci=foci, **attention.finder_options())
    keep, kind = [] if copy_to is None else [copy_to], _LIST if matches else RESULTS
    command = BatchCommand(sources, finder, target, attention, output, reading, scan, keep=keep, kind=kind)
    return _list_matches(command, copy_to, null) if matches else command.write_results(("search", foci))


def _check_matching(has_threshold: bool, output: OutputFlags, copy_to: Path | None) -> None:
    if not has_threshold:
        raise InputError("--matches lists the sources that hold an object. Name it with --target.")
    if output.resume:
        raise InputError("--matches sorts all sources at the end, so it cannot resume. Leave out --resume.")
    check_outputs(filter(None, [copy_to]), FOLDER, force=True)  # nothing in it is replaced


def _list_matches(command: BatchCommand, copy_to: Path | None, null: bool) -> Status:
    from vocus.batch.matching import best_first, copy_sources

    batch, format = command.batch, command.format()
    with command.watching(
        batch.results(command.finder, command.writable(batch.plan(command.sources)))
    ) as results:
        found = best_first(results)
    if command.status() == Status.FAILED:  # nothing could be read, so an earlier list stays
        return command.report()
    line = counted(len(found), "match", "matches")
    if copy_to is not None:  # before the list, whose reader may close the pipe
        line += f"; {copy_sources(found, command.sources, copy_to, batch):,} copied to {copy_to}"
    if command.output.format_name() == "text":
        text = "".join(f"{one.source}\0" if null else f"{one_line(one.source)}\n" for one in found)
    else:
        texts = (format.text(result, number, number == 1) for number, result in enumerate(found, 1))
        text = format.header + "".join(texts) + format.footer
    if command.output.output is not None:
        write_atomically(command.output.output, text.encode(errors="surrogateescape"))
    else:  # a pipe gets each name's very bytes, also where they are not UTF-8
        sys.stdout.buffer.write(
            os.fsencode(printable(text.replace("\r\n", "\n")) if sys.stdout.isatty() else text)
        )
        sys.stdout.flush()
    say(f"{line}.", "dim")
    return command.report()
