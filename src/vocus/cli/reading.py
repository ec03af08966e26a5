"""Labelled examples, as the commands that learn and evaluate get them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vocus.errors import InputError

if TYPE_CHECKING:
    from vocus.cli.options import AttentionFlags
    from vocus.core.examples import Example
    from vocus.laser.options import ScanOptions


def labelled(
    inputs: Sequence[str],
    label: str | Sequence[str] | None,
    scan: ScanOptions | None,
    *,
    all_labels: bool = False,
    images: Path | None = None,
    split: str = "train",
    bands: Sequence[int] | None = None,
) -> list[Example]:
    """Read label files or folders. `split` picks a part of a YOLO data set that has several."""
    from vocus.io.images import IMAGE_SUFFIXES
    from vocus.labels import read_examples

    for name in inputs:
        if Path(name).suffix.lower() in IMAGE_SUFFIXES and not Path(name).is_dir():
            raise InputError(
                f"{name} is an image, and does not say where the object is. Give a file of labels. "
                "To learn, you can also add --box X1,Y1,X2,Y2, or draw boxes with: vocus ui FOLDER"
            )
    return read_examples(
        inputs, label, all_labels=all_labels, images=images, split=split, scan=scan, bands=bands
    )


def unboxed(
    inputs: Sequence[str],
    examples: list[Example],
    scan: ScanOptions | None,
    bands: Sequence[int] | None = None,
) -> list[Example]:
    """Read what --background names. A photo in which one of the examples has a box is refused."""
    from vocus.core.scene import as_scene
    from vocus.labels.chips import raster_examples
    from vocus.labels.formats.opencv import read_backgrounds

    backgrounds = [one for name in inputs for one in read_backgrounds(name, scan=scan)]
    backgrounds = [
        chip for one in backgrounds for chip in raster_examples(one, next(image_files([one]), ""), bands)
    ]
    boxed = {Path(one.name).name: one for one in examples if len(one.boxes)}
    for background in backgrounds:
        if namesake := boxed.get(Path(background.name).name):
            first, second = (as_scene(one.image).image for one in (background, namesake))
            if first.shape == second.shape and (first == second).all():
                raise InputError(
                    f"{background.name} has a box, so it is no background. "
                    "Give --background only images without the object."
                )
    return backgrounds


def image_files(examples: list[Example]) -> Iterator[str]:
    """The files that `labelled`'s examples load, which no output may replace."""
    for example in examples:
        if isinstance(example.source, partial):
            yield from (str(one) for one in example.source.args[:1] if isinstance(one, str | Path))


def with_scene_options(examples: list[Example], attention: AttentionFlags) -> list[Example]:
    """The same examples, whose images load with the mask and settings that were asked for."""
    options = attention.scene_options()
    if all(option is None for option in options.values()):
        return examples
    return [one.replace(image=partial(_scene, one, **options)) for one in examples]


def _scene(example: Example, mask: Any, settings: Any) -> Any:
    from vocus.finding.scenes import prepared

    try:
        return prepared(example.image, mask, settings)
    except InputError as error:
        raise InputError(f"{example.name}: {error}") from error
