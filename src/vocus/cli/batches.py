"""What `search` and `detect` share: their input and output options, and the loop over results."""

from __future__ import annotations

import codecs
import hashlib
import logging
import os
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from vocus.cli.options import AttentionFlags, Count, Force, Threads, check_output
from vocus.cli.output import Status, counted, printable, progress_bar, say
from vocus.errors import FileError, InputError, VocusError

if TYPE_CHECKING:
    from vocus.batch.finders import Finder
    from vocus.batch.run import Batch
    from vocus.io.journal import ResultStream
    from vocus.io.results import Format, Result
    from vocus.laser.options import ScanOptions

Source = Annotated[
    str,
    Parameter(
        required=True,
        help="Images, folders, patterns, videos, scans, ROS bags, cameras (camera:0) or stream addresses.",
    ),
]

_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".json": "coco", ".txt": "text"}


@Parameter(name="*", group=Group("Output", sort_key=4))
@dataclass(kw_only=True)
class OutputFlags:
    """Where results and pictures go.

    Parameters
    ----------
    json
        Print one line of JSON per image or frame.
    output
        Write the results to a file as they come: .jsonl, .csv, or .json for COCO.
    format
        The format, where the file's suffix does not tell.
    ids_from
        A COCO label file whose image and category ids the COCO results take.
    resume
        Continue the --output file of an earlier run.
    draw
        A folder for the images and videos with their regions drawn in.
    maps
        A folder for the saliency and feature maps of each image.
    """

    json: bool = False
    output: Annotated[Path | None, Parameter(alias="-o")] = None
    format: Literal["text", "jsonl", "csv", "coco"] | None = None
    ids_from: Path | None = None
    resume: bool = False
    draw: Annotated[Path | None, Parameter(metavar="DIR")] = None
    maps: Annotated[Path | None, Parameter(metavar="DIR")] = None
    force: Force = False

    def format_name(self) -> str:
        """The format that was asked for, one way or another."""
        suffix = "" if self.output is None else self.output.suffix.lower()
        if self.json and (self.format or "jsonl") != "jsonl":
            raise InputError(f"--json and --format {self.format} ask for two formats. Leave one out.")
        if self.json or self.format or self.output is None:
            return "jsonl" if self.json else self.format or "text"
        if suffix not in _FORMAT_OF_SUFFIX:
            raise InputError(
                f"{self.output}: --output is a file for the results, ending in .jsonl, .csv or .json. "
                "For another ending add --format, and for pictures use --draw DIR."
            )
        return _FORMAT_OF_SUFFIX[suffix]

    def check(self, inputs: Sequence[str | Path]) -> None:
        """Refuse, before any work, what would lose data or fail later."""
        if self.ids_from and self.format_name() != "coco":
            raise InputError("--ids-from is for COCO results. Add --output results.json.")
        if self.resume and (self.output is None or self.force):
            raise InputError(
                "--resume continues a file of results. Name it with --output, and leave out --force."
            )
        if self.output is not None:
            _refuse_media(self.output)
            check_output(self.output, force=True, inputs=inputs)
            _refuse_labels_and_models(self.output)
            if self.output.is_file() and self.output.stat().st_size and not (self.force or self.resume):
                raise FileError(
                    f"{self.output} already exists. Add --resume to continue it, or --force to replace it."
                )


@Parameter(name="*", group=Group("Batch", sort_key=5))
@dataclass(kw_only=True)
class BatchFlags:
    """How the sources are read.

    Parameters
    ----------
    topic
        The topic to read from ROS bags that have several.
    max_frames
        Stop each video, bag, camera or stream after this many frames.
    full_size
        Decode large images in full, even where the search needs fewer pixels.
    cluster
        Run on the Dask scheduler at this address. 'local' starts worker processes here.
    """

    topic: str | None = None
    max_frames: Count | None = None
    full_size: bool = False
    threads: Threads = None
    cluster: Annotated[str | None, Parameter(metavar="ADDRESS")] = None


def run_batch(
    sources: list[str],
    finder: Finder,
    *,
    models: Sequence[str | Path],
    options: object,
    attention: AttentionFlags,
    output: OutputFlags,
    reading: BatchFlags,
    scan: ScanOptions | None,
) -> Status:
    """Run `finder` over the sources. A resumed run must have the same `models` and `options`."""
    from vocus.batch.finders import Searching
    from vocus.batch.resuming import remaining
    from vocus.batch.run import Batch
    from vocus.kernels.threads import set_threads

    read = [*models, *filter(None, [attention.mask, output.ids_from])]
    output.check([*sources, *read])
    set_threads(reading.threads)
    logging.getLogger("distributed.client").disabled = True  # its tracebacks precede the plain message
    tally = _Tally()
    continues = output.resume and output.output is not None and output.output.exists()
    batch = Batch(
        **vars(reading),
        **attention.scene_options(),
        scan=scan,
        fork=isinstance(finder, Searching),  # a classifier's PyTorch would not survive it
        draw=output.draw,
        maps=output.maps,
        force=output.force or continues,
        keep=[*read, *filter(None, [output.output])],
        on_error=tally.skip,
    )
    parts = batch.plan(sources)
    finding = (
        options,
        attention.search_options(),
        attention.as_published,
        *attention.setting,
        reading.topic,
        reading.full_size,
        scan,
    )
    writing = (
        output.format_name(),
        *(folder and folder.resolve().name for folder in (output.draw, output.maps)),
    )
    with (
        _opened(output, _format(output, finder), _digest(read, (finding, writing))) as stream,
        progress_bar(output.output is not None or not sys.stdout.isatty()) as progress,
        closing(batch.results(finder, remaining(parts, stream))) as results,
    ):
        total, earlier = _total(batch, sources), stream.count
        try:
            for result in results:
                stream.write(result)
                tally.add(result)
                progress("searching", earlier + tally.done, total)
        except KeyboardInterrupt:
            if output.output is not None and tally.done:
                say(f"The results so far are in {output.output}. To continue, add --resume.")
            raise
    return tally.report(output, earlier)


class _Tally:
    def __init__(self) -> None:
        self.done = self.skipped = 0
        self.noun = "image"
        self.start = time.perf_counter()

    def add(self, result: Result) -> None:
        self.done += 1
        if result.frame:
            self.noun = "frame"

    def skip(self, error: VocusError) -> None:
        self.skipped += 1
        say(f"Skipped {error}", "yellow")

    def report(self, output: OutputFlags, earlier: int) -> Status:
        places = dict.fromkeys(str(path) for path in (output.output, output.draw, output.maps) if path)
        if self.done + self.skipped > 1 or (places and not self.skipped):
            line = f"{counted(self.done, self.noun)} in {time.perf_counter() - self.start:.1f} s"
            line += f", after {earlier:,} in earlier runs" if earlier else ""
            line += f"; {self.skipped:,} skipped" if self.skipped else ""
            say(
                f"{line}. See {' and '.join(places)}" if places and self.done + earlier else f"{line}.", "dim"
            )
        if self.skipped:
            return Status.SOME_SKIPPED if self.done + earlier else Status.FAILED
        return Status.DONE


def _refuse_media(path: Path) -> None:
    """It may be among the sources that a folder or a pattern stands for."""
    from vocus.io.sources import is_media

    if is_media(str(path)):
        raise InputError(
            f"{path}: --output is a file for the results. For pictures and video, use --draw DIR."
        )


def _refuse_labels_and_models(path: Path) -> None:
    """They must survive a slip of -o for -t, even with --force. No file of results begins as they do."""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(64).removeprefix(codecs.BOM_UTF8).lstrip()
        if start.startswith((b"{", b"<")) and not start.startswith(b'{"source"'[: len(start)]):
            raise FileError(
                f"{path} holds something other than results. Choose another --output; "
                "a target is given with --target."
            )


def _total(batch: Batch, sources: list[str]) -> int:
    return (batch.count_frames(sources) or 0) if sys.stderr.isatty() else 0


def _format(output: OutputFlags, finder: Finder) -> Format:
    from vocus.io.results import Csv, JsonLines, Readable

    if output.format_name() != "coco":
        return {"text": Readable, "jsonl": JsonLines, "csv": Csv}[output.format_name()]()
    from vocus.io.coco_results import Coco, CocoWithIds

    return Coco(finder.labels) if output.ids_from is None else CocoWithIds(finder.labels, output.ids_from)


def _opened(output: OutputFlags, format: Format, digest: str) -> AbstractContextManager[ResultStream]:
    from vocus.io.journal import results_file, stream_results

    if output.output is not None:
        return results_file(output.output, format, options=digest, resume=output.resume)
    exact = output.format_name() != "text" and not sys.stdout.isatty()
    return stream_results(lambda text: print(text if exact else _for_eyes(text), end="", flush=True), format)


def _for_eyes(text: str) -> str:
    return printable(text.replace("\r\n", "\n"))


def _digest(files: Sequence[str | Path], options: Any) -> str:
    """Changes whenever the results would. A name that is no file stands for itself."""
    digest = hashlib.sha256(repr(options).encode())
    for name in files:
        digest.update(Path(name).read_bytes() if os.path.isfile(name) else os.fsencode(name))
    return digest.hexdigest()
