"""`vocus train`."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group

from vocus.cli.options import Bands, Force, Images, Json, Threads, band_numbers, window_size
from vocus.cli.output import counted, progress_bar, say, show, show_json
from vocus.cli.parameter import Parameter
from vocus.cli.reading import labelled, unboxed
from vocus.cli.scan_flags import ScanFlags
from vocus.core.files import CASCADE, check_outputs

if TYPE_CHECKING:
    from vocus.cascade.training.trainer import StageReport
    from vocus.core.examples import Example
    from vocus.laser.options import ScanOptions


@Parameter(name="*", group=Group("Training", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class TrainingFlags:
    """How each stage is learned.

    Parameters
    ----------
    stages
        The most stages. By default, until false detections are rare. Fewer if backgrounds run out.
    depth
        Levels of each tree: 2. 1 gives stumps.
    hit_rate
        The share of objects that each stage should keep: 0.995.
    false_alarm
        The share of backgrounds that each stage may pass: 0.25.
    positives
        Object samples for each stage. Any count works with any number of boxes.
    negatives
        Background samples for each stage.
    max_trees
        The most trees in a stage: 150.
    features
        Random features that each node tries: 1000.
    jitter
        How far copies of a box are moved, scaled and turned: 1. 0 takes boxes as they are.
    memory
        Megabytes for samples and decoded images: 1024.
    seed
        Fixes the result, whatever the number of threads: 0.
    mode
        The one plane of scans to learn from.
    views
        Virtual views to render of each scan.
    """

    stages: int | None = None
    depth: int | None = None
    hit_rate: float | None = None
    false_alarm: float | None = None
    positives: int | None = None
    negatives: int | None = None
    max_trees: int | None = None
    features: int | None = None
    jitter: float | None = None
    memory: float | None = None
    seed: int | None = None
    mode: Literal["color", "range", "reflectance"] | None = None
    views: int | None = None


def train(
    examples: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", metavar="FILE")],
    label: str | None = None,
    backgrounds: Annotated[
        tuple[str, ...], Parameter(name=("--background", "--backgrounds"), metavar="IMAGES")
    ] = (),
    images: Images = None,
    bands: Bands = None,
    window: Annotated[str | None, Parameter(metavar="W,H")] = None,
    edges: bool = False,
    edge_threshold: float | None = None,
    no_mirror: bool = False,
    upright: bool = False,
    json: Json = False,
    force: Force = False,
    threads: Threads = None,
    training: TrainingFlags | None = None,
    scan: ScanFlags | None = None,
) -> None:
    """Train a cascade from images with boxes.

    Examples:
      vocus train labels.json -o ball.xml
      vocus train labels.json --background rooms/ --edges -o ball.xml
      vocus train faces.vec --background bg.txt -o face.xml

    Each stage is saved to NAME.partial.xml. After an interruption, that
    file can be used, and the same command goes on from it.

    Parameters
    ----------
    examples
        A label file or folder, as for learn, or OpenCV's info or vec file.
    output
        The cascade to write, as in ball.xml.
    label
        The class to learn, if the examples have several.
    backgrounds
        More images without the object: folders, files, patterns or OpenCV's background list.
    window
        The shape of detections and the least size found, in pixels. By default it follows the boxes.
    edges
        Learn on the edge image, so that the object's colors do not matter.
    edge_threshold
        Learn on the edge image, with this Sobel threshold in place of 100.
    no_mirror
        Do not learn mirrored copies: for letters, arrows and the like.
    upright
        Use no features at 45°.
    """
    import vocus

    check_outputs([output], CASCADE, force=force, inputs=[examples, *backgrounds])
    vocus.set_threads(threads)
    shape, reading = window_size(window, "--window"), scan.options() if scan else None
    given, shape = _read_examples(examples, label, images, shape, reading, band_numbers(bands))
    options: dict[str, Any] = {k: v for k, v in vars(training or TrainingFlags()).items() if v is not None}
    checkpoints = _Checkpoints(output)
    with progress_bar() as progress, checkpoints:
        cascade = vocus.train_cascade(
            given,
            window=shape,
            backgrounds=unboxed(backgrounds, given, reading, band_numbers(bands)),
            edges=edges if edge_threshold is None else edge_threshold,
            mirror=not no_mirror,
            tilted=not upright,
            resume=[vocus.Cascade.load(path) for path in checkpoints.existing()],
            on_stage=partial(_on_stage, checkpoints, json),
            on_note=say,
            progress=progress,
            **options,
        )
        cascade.save(output)
    say(
        f"Wrote {output}. Try it:\n  vocus detect IMAGES --exhaustive --classifier {shlex.quote(str(output))}"
    )


class _Checkpoints:
    """The cascades so far, one for each mode. They go once the output is written, and stay otherwise."""

    def __init__(self, output: Path) -> None:
        modes = {None: "", "color": "", "range": ".range", "reflectance": ".reflectance"}
        self.paths = {
            mode: output.with_name(f"{output.stem}{part}.partial.xml") for mode, part in modes.items()
        }

    def existing(self) -> list[Path]:
        return sorted({path for path in self.paths.values() if path.is_file()})

    def __enter__(self) -> None:
        pass

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for path in self.existing():
            if error is None:
                path.unlink()
            elif error is KeyboardInterrupt:
                say(f"{path} holds the stages so far. Use it as it is, or run the same command to go on.")


def _on_stage(checkpoints: _Checkpoints, json: bool, report: StageReport) -> None:
    cascade = report.cascade
    if not report.resumed:
        cascade.save(checkpoints.paths[cascade.mode])
    stage = len(cascade.stages)
    if json:
        figures = {name: value for name, value in vars(report).items() if name != "cascade"}
        show_json({"stage": stage, "mode": cascade.mode, "window": cascade.window, **figures})
        return
    if stage == 1:
        width, height = cascade.window
        samples = f"{counted(report.positives, 'positive')} and {counted(report.negatives, 'negative')}"
        show(f"{width}×{height} {cascade.mode or 'image'} window, {samples}. Rates are on held-back samples.")
        show("Stage  Trees  Hit rate  False alarms")
    show(f"{stage:5}  {report.trees:5}  {report.hit_rate:8.1%}  {report.false_alarm:12.1%}")


def _read_examples(
    path: Path,
    label: str | None,
    images: Path | None,
    window: tuple[int, int] | None,
    scan: ScanOptions | None,
    bands: tuple[int, ...] | None,
) -> tuple[list[Example], tuple[int, int] | None]:
    """The examples, and the window: a vec file's samples have their own."""
    from vocus.labels.formats.opencv import read_vec

    if path.suffix.lower() == ".vec":
        samples = read_vec(path, window, label=label or "")
        height, width = samples[0].image.shape
        return samples, (width, height)
    return labelled([str(path)], label, scan, images=images, bands=bands), window
