"""`vocus render`, and the options for scans that other commands share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from vocus.cli.options import Force, check_output
from vocus.cli.output import Status, complain, show
from vocus.errors import FileError
from vocus.laser.options import ScanOptions

if TYPE_CHECKING:
    from vocus.io.sources import Source
    from vocus.laser.scan import Scan

_Numbers = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group="Scans and depth images")
@dataclass(frozen=True, kw_only=True)
class ScanFlags:
    """How to read and render scans.

    Parameters
    ----------
    axes
        Where x, y and z point: flu is forward, left, up; rdf is right, down, forward.
    unit
        m, cm, mm, ft, in, or the meters in one unit.
    origin
        The scanner's position X,Y,Z in the file's coordinates.
    fields
        Unusual field names, as in reflectance=signal,x=east.
    columns
        The columns of a .bin or text file, as in x,y,z,_,intensity.
    station
        Which scan of an E57 file to read, from 0.
    min_range
        Leave out points nearer than this many meters.
    max_range
        Leave out points farther than this many meters.
    view
        panorama (the default) or perspective.
    resolution
        Degrees per pixel. By default it follows the scan's density.
    heading
        The picture's middle, in degrees left of forward.
    fov
        The picture's width in degrees.
    span
        NEAR,FAR: the meters that are white and black in the range picture.
    modes
        Use only these of range,reflectance,color.
    depth
        Image files are depth images.
    color
        The color image of a depth image, or a folder with one of the same name.
    reflectance
        The reflectance image of a range image, or a folder with one of the same name.
    camera
        FX,FY,CX,CY of a depth image, in pixels.
    elevation
        TOP,BOTTOM of a panoramic range image, in degrees above the horizon.
    min_points
        3D boxes with fewer points are neither object nor background.
    ignore_labels
        Classes of 3D boxes that are neither object nor background, as in Van,Truck.
    """

    axes: str | None = None
    unit: str | None = None
    origin: _Numbers = None
    fields: str | None = None
    columns: str | None = None
    station: int | None = None
    min_range: float | None = None
    max_range: float | None = None
    view: str | None = None
    resolution: float | None = None
    heading: float | None = None
    fov: float | None = None
    span: str | None = None
    modes: str | None = None
    depth: bool = False
    color: str | None = None
    reflectance: str | None = None
    camera: str | None = None
    elevation: _Numbers = None
    min_points: int = ScanOptions.min_points
    ignore_labels: str | None = None

    def options(self) -> ScanOptions:
        """The checked options. `ScanOptions` reads the comma-separated lists."""
        return ScanOptions(**{name: value for name, value in vars(self).items() if value is not None})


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
    for source in find_sources(scans, topic=topic, scan=options, skip=[output]):
        named = any(Path(given).absolute() == Path(source.location) for given in scans)
        if source.kind not in ("scan", "bag", "missing"):
            if not named:
                continue  # a photo that lies among the scans
            source = replace(source, kind="scan")
        try:
            for name, frame in _named_scans(source, names):
                _write_planes(frame, output, name, source, force)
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


def _write_planes(scan: Scan, folder: Path, name: str, source: Source, force: bool) -> None:
    from vocus.io.clouds import write_rendering
    from vocus.io.images import write_image

    options = source.scan or ScanOptions()
    planes = {folder / f"{name}.{mode}.png": plane for mode, plane in scan.to_scene().planes.items()}
    for path in planes:
        check_output(
            path, force=force, inputs=filter(None, [source.location, options.color, options.reflectance])
        )
    for path, plane in planes.items():
        if source.kind == "bag":
            write_image(path, plane)
        else:
            write_rendering(path, plane, source.location, options)
        show(path)
