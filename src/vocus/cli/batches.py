"""What the commands that work through sources share: their options, and the loop over results."""

from __future__ import annotations

import hashlib
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group

from vocus.cli.options import AttentionFlags, Bands, Count, Force, Threads, band_numbers
from vocus.cli.output import Status, counted, printable, progress_bar, say
from vocus.cli.parameter import Parameter
from vocus.core.files import RESULTS, ExistingOutputError, OutputKind, check_outputs
from vocus.core.progress import Progress, silent
from vocus.core.text import one_line
from vocus.errors import FileError, InputError, VocusError, needs_extra

if TYPE_CHECKING:
    from vocus.batch.job import Stage
    from vocus.batch.parts import Part
    from vocus.batch.run import Results
    from vocus.cli.scan_flags import ScanFlags
    from vocus.finding.finder import Finder
    from vocus.io.journal import ResultStream
    from vocus.io.results import Format, Result

Source = Annotated[
    str,
    Parameter(
        required=True,
        help="Images, rasters, folders, patterns, videos, scans, ROS bags, cameras (camera:0) or streams.",
    ),
]

_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".json": "coco", ".txt": "text"}
_FORMAT_OF_SUFFIX[".geojson"] = "geojson"


@Parameter(name="*", group=Group("Output", sort_key=4))
@dataclass(kw_only=True)
class OutputFlags:
    """Where results and pictures go.

    Parameters
    ----------
    json
        Print one line of JSON per image or frame.
    output
        Write the results to a file as they come: .jsonl, .csv, .json for COCO, or .geojson for rasters.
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
    format: Literal["text", "jsonl", "csv", "coco", "geojson"] | None = None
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
                f"{self.output}: --output is a file for the results, ending in .jsonl, .csv, .json or "
                ".geojson. For another ending add --format, and for pictures use --draw DIR."
            )
        return _FORMAT_OF_SUFFIX[suffix]

    def check(self, inputs: Sequence[str | Path], kind: OutputKind = RESULTS) -> None:
        """Refuse, before any work, what would lose data or fail later."""
        if self.ids_from and self.format_name() != "coco":
            raise InputError("--ids-from is for COCO results. Add --output results.json.")
        if self.resume and (self.output is None or self.force):
            raise InputError(
                "--resume continues a file of results. Name it with --output, and leave out --force."
            )
        if self.format_name() == "geojson":
            with needs_extra("geo", "writing GeoJSON"):
                import_module("rasterio")
            from vocus.io.geojson import GEOJSON_RESULTS as kind
        if self.output is not None:
            _refuse_media(self.output)
            try:
                check_outputs([self.output], kind, force=self.force or self.resume, inputs=inputs)
            except ExistingOutputError:
                raise FileError(
                    f"{self.output} already exists. Add --resume to continue it, or --force to replace it."
                ) from None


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
    bands: Bands = None
    max_frames: Count | None = None
    full_size: bool = False
    threads: Threads = None
    cluster: Annotated[str | None, Parameter(metavar="ADDRESS")] = None


class BatchCommand:
    """One run of a finder over sources, as a command sets it up.

    `models` are the files that it loaded, and `kind` is what --force may replace as its output.
    """

    def __init__(
        self,
        sources: Sequence[str],
        finder: Finder,
        models: Sequence[str | Path],
        attention: AttentionFlags,
        output: OutputFlags | None,
        reading: BatchFlags | None,
        scan: ScanFlags | None,
        *,
        keep: Sequence[Path] = (),
        kind: OutputKind = RESULTS,
    ) -> None:
        from vocus.batch.heap import keep_freed_memory
        from vocus.batch.run import Batch
        from vocus.kernels.threads import set_threads

        self.sources, self.finder, self._attention = sources, finder, attention
        self.output = output = output or OutputFlags()
        reading = reading or BatchFlags()
        self._read = [*models, *filter(None, [attention.mask, output.ids_from])]
        output.check([*sources, *self._read], kind)
        set_threads(reading.threads)
        keep_freed_memory()
        logging.getLogger("distributed.client").disabled = True  # its tracebacks precede the plain message
        self._done = self._skipped = self._earlier = 0
        self._noun, self._start = "image", time.perf_counter()
        self._progress: Progress = silent
        self._raster_bar = ExitStack()
        self._is_in_raster = False
        flags: dict[str, Any] = {**vars(reading), "bands": band_numbers(reading.bands)}
        self.batch = Batch(
            **flags,
            scan=scan.options() if scan else None,
            fork=finder.forks_safely,
            draw=output.draw,
            maps=output.maps,
            force=output.force,
            keep=[*self._read, *keep, *filter(None, [output.output])],
            on_error=self.skip,
            on_window=self._show_window,
        )

    def write_results(
        self,
        options: object,
        format: Format | None = None,
        *,
        stage: Callable[[], Stage] | None = None,
        finds: bool = True,
        on_earlier: Callable[[str], object] | None = None,
    ) -> Status:
        """Write each result as it comes. A resumed run must have the same models and `options`.

        `stage` and `finds` are those of `Job`. `on_earlier` gets the text of each result that is resumed.
        """
        from vocus.batch.checkpoints import Checkpoint
        from vocus.batch.resuming import drop_stale_results, remaining

        if (file := self.output.output) and (file.is_file() or not file.exists()):
            self.batch = replace(self.batch, checkpoint=Checkpoint(file, self._digest(options)))
        with self.opened(format or self.format(), options) as stream:
            parts = self.batch.plan(self.sources, stream.has_drawn)
            drop_stale_results(stream, self.batch.sources(self.sources))
            for text in stream.earlier_texts() if on_earlier else ():
                on_earlier(text)  # type: ignore[misc]
            self._earlier = stream.count
            parts = remaining(parts, stream, staged=stage is not None)
            results = self.batch.results(self.finder, self.writable(parts), stage, finds=finds)
            try:
                with self.watching(results, quiet=self.output.output is None and sys.stdout.isatty()) as each:
                    for result in each:
                        stream.write(result)
            except KeyboardInterrupt:
                if self.output.output is not None and (self._done or self._is_in_raster):
                    kept = f"are in {self.output.output}" if self._done else "are kept"
                    say(f"The results so far {kept}. To continue, add --resume.")
                raise
        return self.report()

    @contextmanager
    def watching(self, results: Results, *, quiet: bool = False) -> Iterator[Iterator[Result]]:
        """The same results, counted on a progress bar. They are closed at the end of the block."""
        from vocus.cli.background import helping_first_search

        def each(progress: Progress) -> Iterator[Result]:
            total = (self.batch.count_frames(self.sources) or 0) if progress is not silent else 0
            for result in results:
                yield result
                self._done += 1
                self._noun = "frame" if result.frame else self._noun
                progress("searching", self._earlier + self._done, total)

        helping = helping_first_search(self.finder.targets)
        with helping, progress_bar(not quiet) as self._progress, self._raster_bar, closing(results):
            yield each(self._progress)

    def writable(self, parts: Iterator[Part]) -> Iterator[Part]:
        """For GeoJSON, skip the sources that have no place on the Earth, before they are searched."""
        from vocus.io.geojson import check_placed

        for part in parts:
            try:
                if self.output.format_name() == "geojson" and not part.start:
                    check_placed(part.source)
            except VocusError as error:
                self.skip(error)
            else:
                yield part

    def _show_window(self, name: str, done: int, total: int) -> None:
        """A raster prints nothing until its end, so it has a bar also where the results go to the screen."""
        if self._progress is silent and not self._is_in_raster:
            self._progress = self._raster_bar.enter_context(progress_bar())
            self._raster_bar.callback(setattr, self, "_progress", silent)
        self._progress(f"windows of {name}", done, total)
        self._is_in_raster = done < total
        if done == total:
            self._raster_bar.close()

    def skip(self, error: VocusError) -> None:
        """Report an input that is left out."""
        self._skipped += 1
        say(f"Skipped {one_line(error)}", "yellow")

    def report(self) -> Status:
        """Say how much was done, and where it is."""
        output, done, skipped, earlier = self.output, self._done, self._skipped, self._earlier
        places = dict.fromkeys(str(path) for path in (output.output, output.draw, output.maps) if path)
        if done + skipped > 1 or (places and not skipped):
            line = f"{counted(done, self._noun)} in {time.perf_counter() - self._start:.1f} s"
            line += f", after {earlier:,} in earlier runs" if earlier else ""
            line += f"; {skipped:,} skipped" if skipped else ""
            say(f"{line}. See {' and '.join(places)}" if places and done + earlier else f"{line}.", "dim")
        return self.status()

    def status(self) -> Status:
        """The exit status, by what was done and skipped so far."""
        if self._skipped:
            return Status.SOME_SKIPPED if self._done + self._earlier else Status.FAILED
        return Status.DONE

    def format(self, columns: Sequence[str] = ()) -> Format:
        """The format that the flags ask for. `columns` are optional ones that a stage adds."""
        from vocus.io.geojson import GeoJson
        from vocus.io.results import Csv, JsonLines, Readable
        from vocus.io.tiff_tags import raster_shape

        name, labels, ids = self.output.format_name(), self.finder.labels, self.output.ids_from
        if name == "csv":
            sources = self.batch.sources(self.sources)
            has_rasters = any(one.may_be_raster and raster_shape(one.location) for one in sources)
            return Csv([*self.finder.columns, *columns, *["map"] * has_rasters])
        if name != "coco":
            return {"text": Readable, "jsonl": JsonLines, "geojson": GeoJson}[name]()
        from vocus.labels.formats.coco import CocoResults

        return CocoResults(labels, ids)

    def opened(self, format: Format, options: object) -> AbstractContextManager[ResultStream]:
        """The file of results, or standard output."""
        from vocus.io.journal import results_file, stream_results

        output = self.output
        if output.output is not None:
            return results_file(output.output, format, options=self._digest(options), resume=output.resume)
        exact = output.format_name() != "text" and not sys.stdout.isatty()
        return stream_results(
            lambda text: print(text if exact else _for_eyes(text), end="", flush=True), format
        )

    def _digest(self, options: object) -> str:
        """Changes whenever the results would. Journals hold it, so what goes into it must not change."""
        attention, batch = self._attention, self.batch
        finding = (options, attention.search_options(), attention.as_published, *attention.setting)
        folders = (folder and folder.resolve().name for folder in (self.output.draw, self.output.maps))
        parts = ((*finding, batch.topic, batch.full_size, batch.scan), (self.output.format_name(), *folders))
        digest = hashlib.sha256(repr(parts).encode() + (repr(batch.bands).encode() if batch.bands else b""))
        for name in self._read:  # a name that is no file stands for itself
            digest.update(Path(name).read_bytes() if os.path.isfile(name) else os.fsencode(name))
        return digest.hexdigest()


def _refuse_media(path: Path) -> None:
    """It may be among the sources that a folder or a pattern stands for."""
    from vocus.io.sources import is_media

    if is_media(str(path)):
        raise InputError(
            f"{path}: --output is a file for the results. For pictures and video, use --draw DIR."
        )


def _for_eyes(text: str) -> str:
    return printable(text.replace("\r\n", "\n"))
