"""`vocus render`: write the pictures of scans, to look at or to label."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from vocus.cli.options import Force
from vocus.cli.output import Status, complain, show
from vocus.cli.parameter import Parameter
from vocus.cli.scan_flags import ScanFlags
from vocus.core.files import PICTURE, check_outputs
from vocus.errors import FileError
from vocus.laser.options import ScanOptions

if TYPE_CHECKING:
    from vocus.io.sources import Source
    from vocus.laser.scan import Scan


def render(
    *scans: str,
    output: Annotated[Path, Parameter(alias="-o")],
    topic: str | None = None,
    force: Force = False,
    scan: ScanFlags | None = None,
) -> Status:
    """Write the range, reflectance and color pictures of scans, as NAME.range.png and so on.

    Each picture remembers its scan. Draw boxes on them in any label tool, and vocus learn and
    vocus train use all modes of the scans.

    Parameters
    ----------
    scans
        Point clouds, depth images, bags, or folders of them.
    output
        The folder for the pictures.
    topic
        The topic of a bag that has several.
    """
    from vocus.io.sources import find_sources

    options = scan.options() if scan else ScanOptions()
    names: set[str] = set()
    done = failed = 0
    sources = list(find_sources(scans, topic=topic, scan=options, skip=[output]))
    folder = output.resolve()
    at_risk = [
        one.location
        for one in sources
        if one.kind == "scan" and Path(one.location).resolve().parent == folder
    ]
    for source in sources:
        named = any(Path(given).absolute() == Path(source.location) for given in scans)
        if source.kind not in ("scan", "bag", "missing"):
            if not named:
                continue  # a photo that lies among the scans
            source = replace(source, kind="scan")
        try:
            for name, frame in _named_scans(source, names):
                _write_planes(frame, output, name, source, force, at_risk)
                done += 1
        except FileError as error:
            complain(str(error))
            failed += 1
    if not done + failed:
        raise FileError("found no scan. Name a point cloud, or add --depth for a folder of depth images.")
    return Status.DONE if not failed else Status.SOME_SKIPPED if done else Status.FAILED


def _named_scans(source: Source, taken: set[str]) -> Iterator[tuple[str, Scan]]:
    """Each scan of a source, with a name that no other has in this run."""
    from vocus.io.sources import read_frames
    from vocus.laser.scan import Scan

    stem, count = Path(source.location).stem, 1
    while (name := stem if count == 1 else f"{stem}-{count}").casefold() in taken:
        count += 1
    taken.add(name.casefold())
    for frame in read_frames(source):
        if not isinstance(frame.image, Scan):
            raise FileError(f"{source.name} holds pictures, not scans. Choose another topic with --topic.")
        yield f"{name}.{frame.index:06d}" if source.kind == "bag" else name, frame.image


def _write_planes(
    scan: Scan, folder: Path, name: str, source: Source, force: bool, inputs: list[str]
) -> None:
    from vocus.io.clouds import write_rendering
    from vocus.io.images import write_image

    options = source.scan or ScanOptions()
    planes = {folder / f"{name}.{mode}.png": plane for mode, plane in scan.to_scene().planes.items()}
    read = filter(None, [source.location, options.color, options.reflectance, *inputs])
    check_outputs(planes, PICTURE, force=force, inputs=read)
    for path, plane in planes.items():
        if source.kind == "bag":
            write_image(path, plane)
        else:
            write_rendering(path, plane, source.location, options)
        show(path)
