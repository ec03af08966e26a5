"""`vocus track`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group

from vocus.cli.batches import BatchCommand, BatchFlags, OutputFlags, Source
from vocus.cli.classifiers import ClassifierFlags, Classifiers, paired
from vocus.cli.options import AttentionFlags, Count, Force, numbers
from vocus.cli.output import Status, counted, say, show
from vocus.cli.parameter import Parameter
from vocus.cli.scan_flags import ScanFlags
from vocus.core.files import TARGET, OutputKind, check_outputs, write_atomically
from vocus.core.text import one_line
from vocus.errors import InputError

if TYPE_CHECKING:
    from vocus.batch.summaries import TrackSummary
    from vocus.batch.tracking import Tracking, TrackingStage
    from vocus.io.results import Format

_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".txt": "mot"}
_CORNERS = Parameter(metavar="X1,Y1,X2,Y2", allow_leading_hyphen=True)
_SUMMARY = OutputKind(
    "a summary of tracks", rb'source,id,label,|\[\]$|\[?\s*\{\s*"source": [^{]*"first_frame"'
)


@Parameter(name="*", group=Group("Output", sort_key=4))
@dataclass(kw_only=True)
class TrackOutputFlags:
    """Where tracks and pictures go.

    Parameters
    ----------
    json
        Print one line of JSON per frame.
    output
        Write the tracks to a file as they come: .jsonl, .csv, or .txt for the MOT Challenge's format.
    format
        The format, where the file's suffix does not tell.
    resume
        Continue the --output file of an earlier run.
    draw
        A folder for the videos and frames with ids and trails drawn in.
    """

    json: bool = False
    output: Annotated[Path | None, Parameter(alias="-o", metavar="FILE")] = None
    format: Literal["text", "jsonl", "csv", "mot"] | None = None
    resume: bool = False
    draw: Annotated[Path | None, Parameter(metavar="DIR")] = None
    force: Force = False

    def for_batch(self) -> OutputFlags:
        """The same flags, with the format that the file's suffix stands for."""
        suffix = None if self.output is None or self.json or self.format else self.output.suffix.lower()
        if suffix is not None and suffix not in _FORMAT_OF_SUFFIX:
            raise InputError(
                f"{self.output}: tracks are written to .jsonl, .csv, or .txt for MOT's format. "
                "For another ending add --format, and for pictures use --draw DIR."
            )
        flags: dict[str, Any] = vars(self) | ({"format": _FORMAT_OF_SUFFIX[suffix]} if suffix else {})
        return OutputFlags(**flags)


def track(
    *sources: Source,
    target: Annotated[tuple[Path, ...], Parameter(alias="-t", metavar="FILE")] = (),
    box: Annotated[str | None, _CORNERS] = None,
    frame: int = 0,
    label: str | None = None,
    save_target: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    classifier: Classifiers = (),
    foci: Annotated[Count | None, Parameter(alias="-n")] = None,
    line: Annotated[tuple[str, ...], _CORNERS] = (),
    summary: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    fps: float | None = None,
    patience: Annotated[float, Parameter(metavar="SECONDS")] = 3.0,
    sweep: Annotated[Count | None, Parameter(metavar="FRAMES")] = None,
    attention: AttentionFlags | None = None,
    settings: ClassifierFlags | None = None,
    writing: TrackOutputFlags | None = None,
    reading: BatchFlags | None = None,
    scan: ScanFlags | None = None,
) -> Status:
    """Follow objects through video, with an id for each.

    Each video, bag, camera, stream and folder of frames is tracked by itself.

    Examples:
      vocus track match.mp4 -t ball.json --draw tracked
      vocus track match.mp4 --box 310,180,362,231 --frame 120 -o ball.csv
      vocus track gate.mp4 -t person.json --line 400,0,400,576 --summary people.csv

    Parameters
    ----------
    target
        A file from 'vocus learn'. All its objects are followed. Repeat it for several.
    box
        In place of a target: the corners of the one object to follow.
    frame
        The frame, from 0, in which the --box lies.
    label
        The name of the object in the --box.
    save_target
        Save what was learned about the object in the --box, as a target.
    foci
        The most places to examine in a frame. With --classifier, 5 by default.
    line
        Count the objects that cross this line, in each direction. Repeat it for several.
    summary
        Write each track's class, times, path length and crossings to a .csv, .json or .jsonl file.
    fps
        The frames a second of a folder of images or scans, which have no times of their own.
    patience
        How long an object may stay hidden and keep its id.
    sweep
        Search each place for newcomers once in so many frames: 1, or 5 from a million pixels on.
    """
    from vocus.batch.summaries import Summarizing, TrackSummary
    from vocus.batch.tracking import Tracking
    from vocus.top_down.model import Target
    from vocus.tracking.tracker import tracking_finder

    attention, settings = attention or AttentionFlags(), settings or ClassifierFlags()
    output = (writing or TrackOutputFlags()).for_batch()
    models: list[str | Path] = [*classifier, *target]
    if bool(models) == (box is not None):
        raise InputError("say what to follow: either --target FILE, or one object with --box X1,Y1,X2,Y2.")
    if box is None and (frame or label or save_target):
        raise InputError("--frame, --label and --save-target go with --box. Leave them out.")
    if box is not None and (foci or sweep or attention != AttentionFlags(mask=attention.mask)):
        raise InputError("of the options for a search, --box takes only --mask. Leave the others out.")
    options: dict[str, Any] = attention.finder_options() | ({"foci": foci} if foci else {})
    if classifier:
        finder = tracking_finder(None, paired(classifier, target, settings), **options)
    else:
        finder = tracking_finder([Target.load(path) for path in target], **options)
    corners = None if box is None else numbers(box, "--box", "X1,Y1,X2,Y2")
    tracking = Tracking(finder, corners, frame, label or "target", fps, patience, sweep)
    totals = TrackSummary(lines=[numbers(text, "--line", "X1,Y1,X2,Y2") for text in line])
    _check_files(output, summary, save_target, [*sources, *models, *filter(None, [attention.mask])])
    command = BatchCommand(sources, finder, models, attention, output, reading, scan)
    if save_target:
        _require_one_sequence(command, "--save-target learns from")
        if output.resume or command.batch.cluster:
            raise InputError(
                "--save-target needs one whole run on this machine. Leave out --resume and --cluster."
            )
    stages: list[TrackingStage] = []

    def kept_stage() -> TrackingStage:
        stages.append(tracking())
        return stages[-1]

    format, summed = _format(command), bool(summary or line)
    if box is not None:
        _check_box(command, tracking)
    try:
        with _earlier_results(command, tracking, format, totals) as on_earlier:
            status = command.write_results(
                ("track", corners, frame, label, fps, patience, sweep, foci, settings),
                Summarizing(format, totals) if summed else format,
                stage=kept_stage if save_target else tracking,
                finds=False,
                on_earlier=on_earlier if summed else None,
            )
    except KeyboardInterrupt:  # the only way that a camera ends
        _conclude(totals, summary, stages, save_target, output)
        raise
    if status != Status.FAILED:
        _conclude(totals, summary, stages, save_target, output)
    return status


def _check_files(
    output: OutputFlags, summary: Path | None, save_target: Path | None, inputs: Sequence[str | Path]
) -> None:
    written = [os.path.realpath(path) for path in (output.output, summary, save_target) if path]
    if len(set(written)) < len(written):
        raise InputError("--output, --summary and --save-target each need a file of their own.")
    if summary and summary.suffix.lower() not in (".csv", ".json", ".jsonl"):
        raise InputError(f"{summary}: end the name of a summary in .csv, .json or .jsonl.")
    check_outputs(filter(None, [summary]), _SUMMARY, force=output.force or output.resume, inputs=inputs)
    check_outputs(filter(None, [save_target]), TARGET, force=output.force, inputs=inputs)


def _require_one_sequence(command: BatchCommand, what: str) -> list[str]:
    """The names of the sources."""
    from vocus.batch.parts import Part, sequences

    found = list(sequences(map(Part, command.batch.sources(command.sources))))
    if len(found) > 1:
        raise InputError(f"{what} one video or folder of frames, not {len(found)}. Run it for each.")
    return [part.source.name for sequence in found for part in sequence]


def _check_box(command: BatchCommand, tracking: Tracking) -> None:
    """Refuse a box that the first sequence does not have, before its frames are worked through."""
    from vocus.batch.parts import Part, sequences
    from vocus.batch.tracking import sequence_frame
    from vocus.core.examples import Example
    from vocus.core.scene import as_scene

    first = [part.source for part in next(sequences(map(Part, command.batch.sources(command.sources))))]
    if not first[0].live and first[0].kind != "missing" and tracking.box is not None:
        shape = as_scene(sequence_frame(first, tracking.frame).image).shape
        Example(None, tracking.box, name=first[0].name).boxes_within(shape)


def _format(command: BatchCommand) -> Format:
    from vocus.labels.formats.mot import MotResults

    if command.output.format_name() != "mot":
        return command.format(["id", "velocity"])
    return MotResults(_require_one_sequence(command, "a MOT file holds"))


@contextmanager
def _earlier_results(
    command: BatchCommand, tracking: Tracking, format: Format, totals: TrackSummary
) -> Iterator[Callable[[str], None]]:
    """Adds a resumed file's results to the summary. What its format cannot give back is tracked again."""
    batch = replace(command.batch, draw=None, on_error=lambda _: None)
    again = batch.results(tracking.finder, batch.plan(command.sources), tracking, finds=False)

    def add(text: str) -> None:
        result = format.parsed(text)
        if result is None and any(source.live for source in batch.sources(command.sources)):
            raise InputError("the summary of a live source can only be resumed from .jsonl or .csv results.")
        totals.add(result or next(again))

    with closing(again):
        yield add


def _conclude(
    totals: TrackSummary,
    summary: Path | None,
    stages: list[TrackingStage],
    save_target: Path | None,
    output: OutputFlags,
) -> None:
    tell = say if output.output is None else show  # never among the results
    for place, (line, classes) in enumerate(zip(totals.lines, totals.crossings, strict=True), 1):
        for label, ways in classes.items() or [("", dict.fromkeys(line.directions, 0))]:
            name = f"line {place}" + (f", {one_line(label)}" if label else "")
            tell(f"{name}: " + ", ".join(f"{count} {way}" for way, count in ways.items()))
    if summary:
        write_atomically(summary, totals.text(summary.suffix.lower()).encode(errors="backslashreplace"))
        say(f"{counted(len(totals.rows), 'track')}. See {summary}", "dim")
    if save_target and stages and stages[0].tracker:
        stages[0].tracker.to_target().save(save_target)
        say(f"Learned from {counted(len(stages[0].tracker.examples), 'frame')}. See {save_target}", "dim")
